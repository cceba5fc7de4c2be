"""Where two triangles, or two segments, meet in space. Either may be curved, and they may share corners.

Each is given by the positions (pairs, nodes, 3) of a lattice on it.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ..charts.simplex import bernstein, lattice, to_bernstein
from .soundness import orientations

_BATCH = 2048  # Pairs, each of which has sixteen pairs of children.
_LEVELS = 5  # Each halving brings the flat pieces four times closer, so these see a thousandth of a cell's bulge.
_CORNER_LEVELS = 2  # Pieces at a shared corner never part. After this they are small, and are let be if still bent.
_SAME_CORNER = 1e-5  # Of the size of a piece. Neighbours may differ by a tenth of this in how they bend a shared edge.
_SAME_PLACE = 4  # Roundings. Corners are shared before they can touch, so that no edge this short makes a contact.
_NEARLY_FLAT = 0.02  # A piece that bulges by this part of its least height leaves its corners at nearly its own angles.
_TANGENT = 0.1  # The sine below which curved neighbours form a cusp. The cells of a true cusp cross by a hair.
_POINT = 1e-6  # A contact shorter than this part of a triangle's size is a point, through which nothing flows.
_GRAZING = 100  # A corner that rests on a triangle at half a degree is within rounding of it for this many roundings.


class Tolerances(NamedTuple):
    rounding: float  # Of the coordinates. Things that are this close touch.
    margin: float  # How far within the edges of a triangle a contact must be.


def _corners(nodes: Array, dim: int, degree: int) -> Array:
    return nodes if degree == 1 else nodes[:, lattice(dim, degree).argmax(axis=0)]


def bulges(nodes: Array, dim: int, degree: int) -> Array:
    """A bound on the distance of each simplex from the flat one on its corners: that of its control points."""
    if degree == 1:
        return np.zeros(len(nodes))
    return _lengths(_departures(dim, degree) @ (nodes - nodes[:, :1])).max(axis=1)


def contacts(first: Array, second: Array, dim: int, degree: int, within: Tolerances) -> Iterator[tuple[Array, Array]]:
    """The pairs that meet elsewhere than in shared corners and edges, and a place where each does, in batches.

    A curved pair is halved for as long as its flat pieces are too close to tell.
    """
    rows: Array = np.arange(len(first))
    waiting: list[tuple[int, Array, Array, Array, Array]] = [(0, rows, np.zeros(len(first), dtype=bool), first, second)]
    while waiting:
        level, rows, from_neighbours, first, second = waiting.pop()
        ours = _corners(first, dim, degree)
        theirs = _corners(second, dim, degree)
        size = np.minimum(_size(ours), _size(theirs))
        gaps = _lengths(ours[:, :, None] - theirs[:, None])
        shared = gaps <= (_SAME_CORNER * size + _SAME_PLACE * within.rounding)[:, None, None]
        neighbours = shared.any(axis=(1, 2))
        bulge = bulges(first, dim, degree) + bulges(second, dim, degree)
        flat = bulge <= within.rounding
        settled = flat
        if degree > 1:
            from_neighbours = from_neighbours | (neighbours & ~flat)
            nearly_flat = bulge <= _NEARLY_FLAT * np.minimum(_least_height(ours), _least_height(theirs))
            settled = flat | np.where(neighbours, nearly_flat, level == _LEVELS)

        can_cross = shared.sum(axis=(1, 2)) < 2  # Two with an edge in common could only be folded.
        tested = np.flatnonzero(settled & can_cross)
        met, places = _flat_contacts(ours[tested], theirs[tested], shared[tested], within)
        met = tested[met]
        crossing = ~from_neighbours[met] | (_sines(ours[met], theirs[met]) > _TANGENT)
        if crossing.any():
            yield rows[met[crossing]], places[crossing]

        doubtful = np.flatnonzero(~settled & can_cross & (level < np.where(neighbours, _CORNER_LEVELS, _LEVELS)))
        reach = bulge[doubtful] + within.rounding
        near = _meeting(ours[doubtful], theirs[doubtful], np.zeros_like(shared[doubtful]), reach, -reach)[0]
        doubtful = doubtful[np.isfinite(near[:, 0])]
        for start in range(0, len(doubtful), _BATCH):
            batch = doubtful[start : start + _BATCH]
            parents, one, other = _children_that_are_near(first[batch], second[batch], dim, degree, within.rounding)
            waiting.append((level + 1, rows[batch[parents]], from_neighbours[batch[parents]], one, other))


def _flat_contacts(first: Array, second: Array, shared: Array, within: Tolerances) -> tuple[Array, Array]:
    """The indices of the pairs of flat simplices that meet, and the middle of each contact."""
    are_triangles = first.shape[1] == 3
    reach = np.full(len(first), within.rounding)
    lower, upper = _meeting(
        first, second, shared, reach, np.full_like(reach, within.margin) if are_triangles else -reach
    )
    met = np.flatnonzero(np.isfinite(lower[:, 0]))
    met = met[(_least_height(first[met]) > 0) & (_least_height(second[met]) > 0)]
    if are_triangles:  # A contact that a shared corner is no part of reaches back to that corner.
        size = np.minimum(_size(first[met]), _size(second[met]))
        is_long = _lengths(upper[met] - lower[met]) > _POINT * size + _GRAZING * within.rounding
        met = met[is_long | shared[met].any(axis=(1, 2))]
    return met, (lower[met] + upper[met]) / 2


def _meeting(first: Array, second: Array, shared: Array, reach: Array, margin: Array) -> tuple[Array, Array]:
    """The box around the parts of each one's edges that are in the other, or an infinite, empty one.

    Two simplices meet beyond their shared corners only if an edge without such a corner meets the other simplex.
    """
    lower = np.full((len(first), 3), np.inf)
    upper = -lower
    for edged, other, axis in ((first, second, 2), (second, first, 1)):
        is_shared = np.asarray(shared.any(axis=axis))
        depths = _depths(edged, other, reach, margin)
        for start, stop in itertools.combinations(range(first.shape[1]), 2):
            outside = ((depths[:, :, start] < 0) & (depths[:, :, stop] < 0)).any(axis=1)
            rows = np.flatnonzero(~(outside | is_shared[:, start] | is_shared[:, stop]))
            enter, leave = _clipped(depths[rows, :, start], depths[rows, :, stop])
            hit = enter <= leave
            rows = rows[hit]
            for along in (enter[hit], leave[hit]):
                place = edged[rows, start] + along[:, None] * (edged[rows, stop] - edged[rows, start])
                lower[rows] = np.minimum(lower[rows], place)
                upper[rows] = np.maximum(upper[rows], place)
    return lower, upper


def _depths(points: Array, corners: Array, reach: Array, margin: Array) -> Array:
    """How far each point is within each wall (pairs, walls, points) of a thin prism around the simplex.

    The prism extends by `reach` to each side of the simplex, and stops `margin` short of its edges or ends.
    """
    along = _units(np.roll(corners, -1, axis=1) - corners)
    if corners.shape[1] == 3:
        across = _units(np.cross(along[:, :1], along[:, 1:2]))
        inward = np.cross(across, along)
    else:
        one = _units(np.cross(along[:, :1], np.eye(3)[abs(along[:, :1]).argmin(axis=2)]))
        across = np.concatenate([one, np.cross(along[:, :1], one)], axis=1)
        inward = along
    offsets = (points - corners[:, :1]).swapaxes(1, 2)
    heights = across @ offsets
    insets = inward @ offsets - np.einsum("pwa,pwa->pw", inward, corners - corners[:, :1])[:, :, None]
    reach = reach[:, None, None]
    return np.concatenate([reach + heights, reach - heights, insets - margin[:, None, None]], axis=1)


def _clipped(start: Array, stop: Array) -> tuple[Array, Array]:
    """From 0 to 1 along a segment, where it has entered all the walls, and where it leaves the first."""
    passing = np.divide(start, start - stop, out=np.zeros_like(start), where=(start < 0) != (stop < 0))
    return np.where(start < 0, passing, 0).max(axis=1), np.where(stop < 0, passing, 1).min(axis=1)


def _children_that_are_near(
    first: Array, second: Array, dim: int, degree: int, rounding: float
) -> tuple[Array, Array, Array]:
    """The pairs of halved pieces whose boxes overlap: the pair that each came from, and its two pieces."""
    children = []
    boxes = []
    for nodes in (first, second):
        halves = nodes[:, None, :1] + _halvings(dim, degree) @ (nodes - nodes[:, :1])[:, None]
        listed = halves.reshape(-1, *nodes.shape[1:])
        corners = _corners(listed, dim, degree)
        reach = bulges(listed, dim, degree)[:, None] + rounding
        children.append(halves)
        boxes.append(np.reshape([corners.min(axis=1) - reach, corners.max(axis=1) + reach], (2, len(nodes), -1, 3)))
    (our_lower, our_upper), (their_lower, their_upper) = boxes
    overlap = (our_lower[:, :, None] <= their_upper[:, None]) & (their_lower[:, None] <= our_upper[:, :, None])
    parents, ours, theirs = np.nonzero(overlap.all(axis=3))
    return parents, children[0][parents, ours], children[1][parents, theirs]


@functools.cache
def _departures(dim: int, degree: int) -> Array:
    """The matrix from the nodes to the offsets of the control points from the flat simplex."""
    indices = lattice(dim, degree)
    return to_bernstein(dim, degree) - indices / degree @ np.eye(len(indices))[indices.argmax(axis=0)]


@functools.cache
def _halvings(dim: int, degree: int) -> Array:
    """For each of the two or four pieces with half the size, the matrix from the simplex's nodes to the piece's."""
    corners = np.eye(dim + 1)
    pieces = [(corners + corner) / 2 for corner in corners]
    if dim == 2:
        pieces.append((1 - corners) / 2)
    weights = lattice(dim, degree) / degree
    return np.array([bernstein(dim, degree, weights @ piece) @ to_bernstein(dim, degree) for piece in pieces])


def _lengths(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...a,...a->...", vectors, vectors))


def _units(vectors: Array) -> Array:
    lengths = _lengths(vectors)[..., None]
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 0)


def _directions(corners: Array) -> Array:
    """The tangent of a segment, or the normal of a triangle."""
    return orientations(corners[:, 1:] - corners[:, :1])


def _size(corners: Array) -> Array:
    """The longest edge."""
    return _lengths(np.roll(corners, 1, axis=1) - corners).max(axis=1)


def _least_height(corners: Array) -> Array:
    content = _lengths(_directions(corners))
    return content if corners.shape[1] == 2 else content / np.maximum(_size(corners), np.finfo(float).tiny)


def _sines(first: Array, second: Array) -> Array:
    return _lengths(np.cross(_units(_directions(first)), _units(_directions(second))))
