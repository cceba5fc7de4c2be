"""The lengths of the arcs of a network, and the points between them, for triangles of a good shape.

Only the gap between two curves that run side by side sets no length. The triangles in a thin wall are long, as the
solution there allows, and so its thinness costs next to nothing. A library's refinement would make them round.
"""

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ...base.arrays import Array
from .arcs import MOST_ARCS, TINY, Arcs, Unmeshable
from .network import chords
from .seams import with_opposites

_LONGEST = 0.6  # Of an arc, or of the side of a square between them. The domain's longest side is 2.
_OF_PERIOD = 0.2  # With arcs and squares up to this share of a period, triangles stay well below half of it.
_RATIO = 2.5  # An arc may be so many times as long as another, and longer by its distance from it.
_SEPARATION = 2.5  # Two chords are at least so many times their sagittas apart, so a cell between them does not fold.
_CORNER = 0.94  # The cosine of a turn of 20°. From there on, a vertex is a corner.
_CORNER_GAP = 0.25  # Of its length. An arc that passes closer to a corner would make a flat triangle with it.
_GROWTH = 0.9  # The squares grow by this share of their distance from an arc.
_NEIGHBOURS = 6  # The arcs that a square is measured against.
_CLEAR_OF_ARC = 0.45  # A point is left out if it is closer to an arc than this share of the arc's length.


def graded(arcs: Arcs, period: Array | None = None) -> Arcs:
    """The arcs, halved until none is too long for what lies around it."""
    while (is_too_long := _is_too_long(arcs, _longest(period))).any():
        if arcs.count > MOST_ARCS:
            raise Unmeshable("two curves run together too closely", arcs.starts[is_too_long.argmax()])
        arcs = arcs.halved(with_opposites(arcs, is_too_long, period))
    return arcs


def _longest(period: Array | None) -> float:
    return _LONGEST if period is None else min(_LONGEST, _OF_PERIOD * float(period.min()))


def _is_too_long(arcs: Arcs, longest: float) -> Array:
    lengths = arcs.lengths
    if (lengths > longest).any():
        return lengths > longest
    sagittas = arcs.sagittas
    points, ends = arcs.vertices()
    lines = chords(arcs.starts, arcs.ends)
    tree = shapely.STRtree(lines)
    is_too_long = np.zeros(arcs.count, bool)

    own, other = tree.query(lines, "dwithin", lengths)
    gaps = shapely.distance(lines[own], lines[other])
    are_joined = (ends[own, :, None] == ends[other, None, :]).any(axis=(1, 2))
    may_fold = ~are_joined & (gaps < _SEPARATION * (sagittas[own] + sagittas[other]))
    is_too_long[own[may_fold & (sagittas[own] > sagittas[other] / 4)]] = True
    is_too_long[own[lengths[own] > _RATIO * lengths[other] + gaps]] = True
    are_twins = (own != other) & (np.sort(ends[own]) == np.sort(ends[other])).all(axis=1)
    is_too_long[own[are_twins & (sagittas[own] > 0)]] = True

    corners = _corners(arcs, ends)
    own, corner = shapely.STRtree(shapely.points(points[corners])).query(lines, "dwithin", _CORNER_GAP * lengths)
    is_too_long[own[(ends[own] != corners[corner, None]).all(axis=1)]] = True
    return is_too_long & (lengths > TINY / 100)


def _corners(arcs: Arcs, ends: Array) -> Array:
    """The vertices at which one curve does not simply go on."""
    directions = (arcs.ends - arcs.starts) / arcs.lengths[:, None]
    leaving = np.stack([directions, -directions], axis=1).reshape(-1, 2)
    sums = np.column_stack([np.bincount(ends.ravel(), axis) for axis in leaving.T])
    cosines = 1 - (sums**2).sum(axis=1) / 2
    return np.flatnonzero((np.bincount(ends.ravel()) != 2) | (cosines < _CORNER))


def free_points(arcs: Arcs, period: Array | None = None) -> Array:
    """The middles of the squares of a quadtree that is as fine as the arcs beside it, without those on the arcs."""
    lengths = arcs.lengths
    tree = cKDTree((arcs.starts + arcs.ends) / 2)
    longest = _longest(period)
    lower = arcs.starts.min(axis=0) - longest
    upper = arcs.starts.max(axis=0) + longest
    quarters = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) / 4
    side = 4.0
    middles = np.zeros((1, 2))
    leaves = []
    while len(middles):
        distances, nearest = tree.query(middles, range(1, min(_NEIGHBOURS, arcs.count) + 1))
        wanted = (lengths[nearest] + _GROWTH * np.maximum(distances - side / 2, 0)).min(axis=1)
        is_split = side > np.minimum(np.sqrt(2) * wanted, longest)
        is_split &= ((middles + side / 2 > lower) & (middles - side / 2 < upper)).all(axis=1)
        leaves.append(middles[~is_split])
        middles = (middles[is_split, None] + side * quarters).reshape(-1, 2)
        side /= 2
    points = np.concatenate(leaves)
    points = points[((points > lower) & (points < upper)).all(axis=1)]

    reach = _CLEAR_OF_ARC * lengths + _SEPARATION * arcs.sagittas
    too_close = shapely.STRtree(shapely.points(points)).query(chords(arcs.starts, arcs.ends), "dwithin", reach)[1]
    return np.delete(points, too_close, axis=0)
