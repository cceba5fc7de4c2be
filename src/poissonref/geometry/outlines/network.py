"""Arcs of several curves, cut so that they meet only at their ends."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from ...base.arrays import Array
from ...base.groups import groups
from .arcs import BOUNDARY, MOST_ARCS, Arcs, Unmeshable, follow, joined, turned
from .clusters import clusters, greatest
from .tracing import Level, onto_level

CLEARANCE = 100.0
"""So many times its error away from an arc, a point is clearly on one side of the curve. Closer curves are one."""

_PROBES = np.array([0.21, 0.5, 0.83])  # Two analytic curves that agree at these shares of an arc are the same.
_PIECES = 8  # Into which the more curved of two arcs is cut at each step of the search for their common points.
_TOUCHING = 3.0  # Arcs touch if they come within this many times their errors.
_TANGENT_RADIUS = 1e-5  # Two curves that are tangent touch along about this length.
_PROJECTION_STEPS = 4
_STUB = 0.4  # An arc that is shorter than this share of the next was cut off by chance, and would need small cells.
_SMOOTH = 1e-6  # The sine of a turn that is rounding, and no corner.


class _Pieces(NamedTuple):
    """Pairs of parts of two arcs. Each array has the shape (pairs, 2)."""

    arcs: Array
    low: Array
    width: Array


def network(arcs: Arcs, levels: Sequence[Level], is_wanted: Callable[[Arcs], Array]) -> Arcs:
    """The boundary's arcs, and the parts of the others that are wanted. That is asked once between two junctions."""
    pairs = _close_pairs(arcs)
    is_same_curve = _lies_on_level(arcs, levels, pairs)
    is_repeated = _is_repeated(arcs, pairs[is_same_curve, 0])
    is_along_boundary = is_same_curve & (arcs.owners[pairs[:, 0]] == BOUNDARY)
    pairs = pairs[~is_along_boundary & ~is_repeated[pairs].any(axis=1)]
    renumbered = np.cumsum(~is_repeated) - 1
    arcs = arcs.only(~is_repeated)

    arcs = _cut(arcs, *_common_points(arcs, renumbered[pairs]))
    runs = _runs(arcs)
    is_wanted_run = is_wanted(arcs.only(greatest(arcs.lengths, runs)))
    return _without_stubs(arcs.only((arcs.owners == BOUNDARY) | is_wanted_run[runs]), levels)


def chords(starts: Array, ends: Array) -> Array:
    return shapely.linestrings(np.stack([starts, ends], axis=1))


def _close_pairs(arcs: Arcs) -> Array:
    """Pairs of arcs of different curves that may meet. The first has the lower owner."""
    margins = (arcs.sagittas + CLEARANCE * arcs.errors)[:, None]
    lower = np.minimum(arcs.starts, arcs.ends) - margins
    upper = np.maximum(arcs.starts, arcs.ends) + margins
    boxes = shapely.box(*lower.T, *upper.T)
    pairs = shapely.STRtree(boxes).query(boxes).T
    return pairs[arcs.owners[pairs[:, 0]] < arcs.owners[pairs[:, 1]]]


def _lies_on_level(arcs: Arcs, levels: Sequence[Level], pairs: Array) -> Array:
    """Whether the first arc of each pair lies on the level of the second."""
    lies_on = np.zeros(len(pairs), bool)
    owners = arcs.owners[pairs[:, 1]]
    for owner in np.unique(owners):
        rows = np.flatnonzero(owners == owner)
        distances = CLEARANCE * arcs.errors[pairs[rows]].max(axis=1)
        left, right = arcs.only(pairs[rows, 0]).beside(_PROBES, distances)
        signs = np.sign(levels[owner].values(left.reshape(-1, 2))) * np.sign(levels[owner].values(right.reshape(-1, 2)))
        lies_on[rows] = (signs < 0).reshape(len(rows), -1).all(axis=1)
    return lies_on


def _is_repeated(arcs: Arcs, on_other_level: Array) -> Array:
    """Whether each arc is in a run that mostly lies on another level. A run that only touches one does so briefly."""
    runs = _runs(arcs)
    shared = np.bincount(runs, arcs.lengths * np.isin(np.arange(arcs.count), on_other_level))
    return (shared > np.bincount(runs, arcs.lengths) / 2)[runs] & (arcs.owners != BOUNDARY)


def _common_points(arcs: Arcs, pairs: Array) -> tuple[Array, Array, Array]:
    """The points at which pairs of arcs touch or cross, those pairs, and how uncertain each point is along them.

    The parts that may meet are cut smaller and smaller, until they are straight.
    """
    # A part that has the share w of an arc leaves its own chord by at most w² max|x″| / 8.
    t = np.linspace(0, 1, 9)
    curvatures = np.linalg.norm(np.diff(arcs.tangents(t), axis=1), axis=2).max(axis=1) / (t[1] - t[0])
    bulges = np.where(arcs.sagittas > 0, curvatures / 6, 0.0)

    pieces = _Pieces(pairs, np.zeros(pairs.shape), np.ones(pairs.shape))
    found = [(np.zeros((0, 2)), pairs[:0], np.zeros(0))]
    while len(pieces.arcs):
        ends = arcs.only(pieces.arcs.ravel()).at(pieces.low.reshape(-1, 1) + pieces.width.reshape(-1, 1) * [0, 1])
        if len(ends) > 10 * MOST_ARCS:
            raise Unmeshable("two curves run together too closely", ends[0, 0])
        first, second = shapely.linestrings(ends).reshape(-1, 2).T
        slack = bulges[pieces.arcs] * pieces.width**2
        errors = arcs.errors[pieces.arcs].max(axis=1)
        may_meet = shapely.distance(first, second) <= slack.sum(axis=1) + _TOUCHING * errors
        is_straight = slack.max(axis=1) < errors / 8

        met = may_meet & is_straight
        points = shapely.get_coordinates(shapely.shortest_line(first[met], second[met]))[::2]
        directions = np.diff(ends.reshape(-1, 2, 2, 2)[met], axis=2)[:, :, 0]
        directions /= np.linalg.norm(directions, axis=2, keepdims=True)
        sines = abs((turned(directions[:, 0]) * directions[:, 1]).sum(axis=1))
        sines *= arcs.lengths[pieces.arcs[met]].min(axis=1) > _TANGENT_RADIUS  # Shorter arcs are at a singular point.
        found.append((points, pieces.arcs[met], np.minimum(CLEARANCE * errors[met] / sines, _TANGENT_RADIUS)))

        going = may_meet & ~is_straight
        pieces = _smaller(_Pieces(*(array[going] for array in pieces)), slack[going].argmax(axis=1))
    points, pairs, radii = map(np.concatenate, zip(*found, strict=True))
    return points, pairs, radii


def _smaller(pieces: _Pieces, sides: Array) -> _Pieces:
    """Each pair, with the part on this side cut up."""
    arcs, low, width = (np.repeat(array, _PIECES, axis=0) for array in pieces)
    cut = np.arange(len(arcs)), np.repeat(sides, _PIECES)
    width[cut] /= _PIECES
    low[cut] += width[cut] * np.tile(np.arange(_PIECES), len(sides))
    return _Pieces(arcs, low, width)


def _cut(arcs: Arcs, points: Array, pairs: Array, radii: Array) -> Arcs:
    """The arcs, cut at these points of these pairs. Points that are within their uncertainty of each other are one."""
    each = np.arange(arcs.count)
    places = np.vstack([arcs.starts, arcs.ends, points])
    vertices = clusters(places, np.concatenate([np.zeros(2 * arcs.count), radii]))
    # A vertex of the boundary stays where it is. Otherwise the best known point stands for the cluster.
    on_boundary = np.tile(arcs.owners == BOUNDARY, 2)
    positions = places[greatest(np.concatenate([np.where(on_boundary, 1.0, -1.0), -radii]), vertices)]

    # From here on there is a row for each vertex of each arc.
    rows = np.concatenate([each, each, *pairs.T])
    numbers = np.concatenate([vertices, vertices[2 * arcs.count :]])
    rows, numbers = np.unique(np.column_stack([rows, numbers]), axis=0).T
    t = _parameters(arcs.only(rows), positions[numbers])
    order = np.lexsort((t, rows))
    is_part = rows[order[:-1]] == rows[order[1:]]
    low = order[:-1][is_part]
    high = order[1:][is_part]
    return arcs.only(rows[low]).parts(t[low], t[high], positions[numbers[low]], positions[numbers[high]])


def _parameters(arcs: Arcs, points: Array) -> Array:
    """The t of a point on each arc, by Gauss–Newton from the foot on the chord."""
    chord = arcs.ends - arcs.starts
    t = (((points - arcs.starts) * chord).sum(axis=1) / (chord**2).sum(axis=1))[:, None]
    for _ in range(_PROJECTION_STEPS):
        tangents = arcs.tangents(t)
        t = t + ((points[:, None] - arcs.at(t)) * tangents).sum(axis=2) / (tangents**2).sum(axis=2)
    return t[:, 0]


def _joints(arcs: Arcs) -> tuple[Array, Array]:
    """The pairs of arcs of one curve that are alone at a vertex."""
    ends = arcs.vertices()[1].ravel()
    plain = np.flatnonzero(np.bincount(ends)[ends] == 2)
    first, second = plain[np.argsort(ends[plain], kind="stable")].reshape(-1, 2).T // 2
    is_same_curve = arcs.owners[first] == arcs.owners[second]
    return first[is_same_curve], second[is_same_curve]


def _runs(arcs: Arcs) -> Array:
    """The number of each arc's run, which is a part of one curve between two junctions."""
    return groups(arcs.count, *_joints(arcs))


def _without_stubs(arcs: Arcs, levels: Sequence[Level]) -> Arcs:
    """Each short arc of a level is fitted again together with a neighbour that it goes on from."""
    first, second = _joints(arcs)
    is_reversed = (arcs.ends[first] != arcs.starts[second]).any(axis=1)
    first, second = np.where(is_reversed, [second, first], [first, second])
    lengths = arcs.lengths
    tangents = arcs.tangents(np.array([0.0, 1.0])) / lengths[:, None, None]
    is_smooth = abs((turned(tangents[first, 1]) * tangents[second, 0]).sum(axis=1)) < _SMOOTH
    is_smooth &= (arcs.ends[first] == arcs.starts[second]).all(axis=1) & (arcs.owners[first] != BOUNDARY)
    ratios = np.minimum(lengths[first] / lengths[second], lengths[second] / lengths[first])

    is_merged = np.zeros(arcs.count, bool)
    merges = []
    for joint in np.argsort(ratios, kind="stable")[: np.count_nonzero(ratios < _STUB)]:
        pair = [first[joint], second[joint]]
        if is_smooth[joint] and not is_merged[pair].any():
            is_merged[pair] = True
            merges.append(pair)

    parts = [arcs.only(~is_merged)]
    first, second = np.array(merges, int).reshape(-1, 2).T
    for owner in np.unique(arcs.owners[first]):
        own = arcs.owners[first] == owner
        project = functools.partial(onto_level, levels[owner])
        parts.append(follow(project, arcs.starts[first[own]], arcs.ends[second[own]], owner, arcs.errors.min()))
    return joined(parts)
