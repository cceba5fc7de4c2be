"""The arcs along the seams of a periodic rectangle. The two sides of a seam need the same vertices."""

import numpy as np

from ...base.arrays import Array
from ...base.periodic import periodic_axes, periodic_tree
from .arcs import BOUNDARY, Arcs, joined, straight
from .network import CLEARANCE

_SAME = 1e-13  # The middles of two opposite arcs agree to this distance.


def matched(arcs: Arcs, corners: Array, period: Array) -> Arcs:
    """The arcs, with each vertex of a seam on both its sides. `corners` (2, 2) are those of the rectangle."""
    for axis in periodic_axes(period):
        arcs = _matched_across(arcs, corners, axis)
    return arcs


def _matched_across(arcs: Arcs, corners: Array, axis: int) -> Arcs:
    along = 1 - axis
    points, ends = arcs.vertices()
    doubts = np.zeros(len(points))  # A curve that goes on beyond the seam meets its two sides within this.
    np.maximum.at(doubts, ends, CLEARANCE * arcs.errors[:, None])
    sides = np.where(points[:, axis] < corners[:, axis].mean(), *corners[:, axis])
    is_on_seam = abs(points[:, axis] - sides) <= doubts

    rows = np.flatnonzero(is_on_seam)
    rows = rows[np.argsort(points[rows, along])]
    is_apart = np.diff(points[rows, along]) > np.maximum(doubts[rows[:-1]], doubts[rows[1:]])
    is_first = np.append(True, is_apart)
    stops = points[rows[is_first], along]
    stops[[0, -1]] = corners[:, along]
    points[rows, along] = stops[np.cumsum(is_first) - 1]
    points[rows, axis] = sides[rows]

    first, last = ends.T
    is_along_seam = is_on_seam[first] & is_on_seam[last] & (sides[first] == sides[last]) & (arcs.owners == BOUNDARY)
    is_kept = ~is_along_seam & (points[first] != points[last]).any(axis=1)
    parts = [arcs._replace(starts=points[first], ends=points[last]).only(is_kept)]
    for side in corners[:, axis]:
        vertices = np.insert(stops[:, None], axis, side, axis=1)
        parts.append(straight(vertices[:-1], vertices[1:]))
    return joined(parts)


def with_opposites(arcs: Arcs, marked: Array, period: Array | None) -> Array:
    """The marks, and one on each arc that lies opposite to a marked one."""
    if period is None:
        return marked
    middles = (arcs.starts + arcs.ends) / 2
    first, second = periodic_tree(middles, period[:2]).query_pairs(_SAME, output_type="ndarray").T
    marked = marked.copy()
    marked[first] = marked[second] = marked[first] | marked[second]
    return marked
