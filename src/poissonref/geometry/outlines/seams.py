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
    rounding = CLEARANCE * arcs.errors.max()  # A curve that goes on beyond the seam meets both sides within this.
    ends = np.stack([arcs.starts, arcs.ends])
    sides = np.where(ends[..., axis] < corners[:, axis].mean(), *corners[:, axis])
    is_on_seam = abs(ends[..., axis] - sides) <= rounding
    is_along_seam = is_on_seam.all(axis=0) & (sides[0] == sides[1]) & (arcs.owners == BOUNDARY)

    places = np.unique(ends[is_on_seam][:, along])
    firsts = places[np.diff(places, prepend=-np.inf) > rounding]
    stops = np.concatenate([corners[:1, along], firsts[1:-1], corners[1:, along]])
    ends[is_on_seam, along] = stops[np.searchsorted(firsts, ends[is_on_seam][:, along], side="right") - 1]
    ends[is_on_seam, axis] = sides[is_on_seam]

    is_kept = ~is_along_seam & (ends[0] != ends[1]).any(axis=1)
    parts = [arcs._replace(starts=ends[0], ends=ends[1]).only(is_kept)]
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
