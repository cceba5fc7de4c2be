"""How far points are from the sources."""

import numpy as np

from ...base.arrays import Array
from ...base.periodic import periodic_tree
from ...problem.labels.measure import Measure
from ...problem.labels.sources import Sources

LINE_POINTS = 2000
"""So many points stand for a polyline, which gives distances to a four-thousandth of its length."""

NEAR_SOURCES = 0.25
"""This share of the nodes, nearest to the sources, is left out of fits. A graph is far from its limit there."""


def source_gaps(sources: Sources | Measure, points: Array, period: Array | None) -> Array | None:
    """The distance of each point from the nearest atom or polyline, or None if the sources have neither."""
    places = [sources.points.reshape(-1, points.shape[1])]
    for vertices, _ in getattr(sources, "polylines", ()):
        along = np.append(0, np.cumsum(np.linalg.norm(np.diff(vertices, axis=0), axis=1)))
        steps = np.linspace(0, along[-1], LINE_POINTS)
        places.append(np.stack([np.interp(steps, along, coordinate) for coordinate in vertices.T], axis=1))
    if not any(map(len, places)):
        return None
    distances, _ = periodic_tree(np.concatenate(places), period).query(points)
    return distances


def away_from_sources(sources: Sources | Measure, points: Array, rows: Array, period: Array | None) -> Array:
    """These rows of the points, without the share that is nearest to the sources."""
    gaps = source_gaps(sources, points[rows], period) if len(rows) else None
    return rows if gaps is None else rows[gaps >= np.quantile(gaps, NEAR_SOURCES)]
