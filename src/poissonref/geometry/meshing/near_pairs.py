"""The pairs of triangles or segments that might meet, from a binary tree of boxes that is held against itself.

This is NumPy and not a compiled loop so that reading a mesh compiles nothing. shapely's tree has two dimensions only.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array

NO_PATCH = -1

_NO_HUB = -1
_BATCH = 2**15  # Pairs whose arrays fit in the cache.
_FAN = 32  # A vertex in more cells than this is the hub of a fan. An ordinary one is in six.
_CROWDED = 12  # Among well-shaped cells, a box overlaps fewer than this many that come after it.


def near_pairs(points: Array, cells: Array, reach: Array, patch: Array) -> Iterator[tuple[Array, Array]]:
    """Batches of pairs of cells, among which are all that are in different patches and meet elsewhere than at a corner.

    Each cell extends by its `reach` beyond the flat simplex on its corners.
    """
    if patch[0] != NO_PATCH and (patch == patch[0]).all():
        return
    tree = _Tree(points, cells, reach, patch)
    root: Array = np.zeros(1, dtype=np.int64)
    waiting: list[tuple[int, Array, Array]] = [(len(tree.levels) - 1, root, root)]
    while waiting:
        level, first, second = waiting.pop()
        if level == 0:
            yield tree.order[first[first < second]], tree.order[second[first < second]]
            continue
        first = (2 * first[:, None] + [0, 0, 1, 1]).ravel()
        second = (2 * second[:, None] + [0, 1, 0, 1]).ravel()
        first, second = tree.meeting(level - 1, first, second)
        for start in range(0, len(first), _BATCH):
            waiting.append((level - 1, first[start : start + _BATCH], second[start : start + _BATCH]))


class _Level(NamedTuple):
    """Node k of level l holds the cells from k·2^l to (k + 1)·2^l in the tree's order."""

    boxes: Array  # (6, nodes): the lower ends and minus the upper ends, so that a union is a minimum.
    patch: Array  # That of all its cells, or `NO_PATCH`.


class _TurnedBoxes(NamedTuple):
    axes: Array  # (nodes, 3, 3), one a row.
    centres: Array
    halves: Array  # Half the length along each axis.


class _Tree:
    """Upright boxes are quick, but those of long slanted slivers all overlap, and so do any boxes around a fan.

    Machined parts are full of both. So a level that proves crowded also gets boxes that are turned to fit.
    """

    def __init__(self, points: Array, cells: Array, reach: Array, patch: Array) -> None:
        from scipy.spatial import KDTree

        lower = functools.reduce(np.minimum, points[cells.T]) - reach[:, None]
        upper = functools.reduce(np.maximum, points[cells.T]) + reach[:, None]
        order = KDTree(lower + upper, leafsize=4, balanced_tree=False, compact_nodes=False).indices
        uses = np.bincount(cells.ravel())
        self._hubs = np.full(len(cells), _NO_HUB)
        if uses.max() > _FAN:
            busiest = cells[np.arange(len(cells)), uses[cells].argmax(axis=1)]
            self._hubs = np.where(uses[busiest] > _FAN, busiest, _NO_HUB)
            order = order[np.argsort(self._hubs[order], kind="stable")]
        self.order = order
        self._points = points
        self._cells = cells
        self._reach = reach
        self._turned: dict[int, tuple[_TurnedBoxes, _TurnedBoxes, Array]] = {}
        self.levels = _levels(_Level(np.hstack([lower, -upper])[order].T, patch[order]))
        self._pairs_seen = [0] * len(self.levels)

    def meeting(self, level: int, first: Array, second: Array) -> tuple[Array, Array]:
        """Those of these pairs of nodes whose cells might meet, each pair once."""
        boxes, patch = self.levels[level]
        kept = (first <= second) & ((patch[first] != patch[second]) | (patch[first] == NO_PATCH))
        for lower, minus_upper in zip(*np.split(boxes, 2), strict=True):
            first = first[kept]
            second = second[kept]
            kept = (lower[first] + minus_upper[second] <= 0) & (lower[second] + minus_upper[first] <= 0)
        first = first[kept]
        second = second[kept]
        self._pairs_seen[level] += len(first)
        if self._pairs_seen[level] <= _CROWDED * len(patch):
            return first, second

        if level not in self._turned:
            self._turned[level] = self._turned_boxes(level)
        whole, rims, hubs = self._turned[level]
        kept = _overlap(whole, first, whole, second)
        # Two triangles with a common corner meet elsewhere only if the far edge of one meets the other.
        in_a_fan = np.flatnonzero(kept & (hubs[first] == hubs[second]) & (hubs[first] != _NO_HUB))
        ours = first[in_a_fan]
        theirs = second[in_a_fan]
        kept[in_a_fan] = _overlap(rims, ours, whole, theirs) | _overlap(whole, ours, rims, theirs)
        return first[kept], second[kept]

    def _turned_boxes(self, level: int) -> tuple[_TurnedBoxes, _TurnedBoxes, Array]:
        """For each node, the box of its cells, the box of their corners other than hubs, and their common hub."""
        count = len(self.levels[level].patch)
        members = np.pad(self.order, (0, count * 2**level - len(self.order)), mode="edge").reshape(count, -1)
        corners = self._cells[members]
        hubs = self._hubs[members]
        far_corners = np.where(corners == hubs[:, :, None], np.roll(corners, 1, axis=2), corners)
        reach = self._reach[members].max(axis=1)
        whole, rims = (_fitted(self._points[rows.reshape(count, -1)], reach) for rows in (corners, far_corners))
        return whole, rims, np.where(np.ptp(hubs, axis=1) == 0, hubs[:, 0], _NO_HUB)


def _levels(leaves: _Level) -> list[_Level]:
    levels = []
    boxes, patch = leaves
    while len(patch) > 1:
        if len(patch) % 2:  # An empty box completes the last pair.
            boxes = np.hstack([boxes, np.full((len(boxes), 1), np.inf)])
            patch = np.append(patch, patch[-1])
        levels.append(_Level(np.ascontiguousarray(boxes), patch))
        boxes = np.minimum(boxes[:, ::2], boxes[:, 1::2])
        patch = np.where(patch[::2] == patch[1::2], patch[::2], NO_PATCH)
    return [*levels, _Level(boxes, patch)]


def _fitted(clouds: Array, reach: Array) -> _TurnedBoxes:
    """A box around each cloud of points, along its principal axes."""
    means = clouds.mean(axis=1)
    offsets = clouds - means[:, None]
    axes = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets).eigenvectors.swapaxes(1, 2)
    along = axes @ offsets.swapaxes(1, 2)
    lower = along.min(axis=2)
    upper = along.max(axis=2)
    centres = means + np.einsum("nk,nka->na", (lower + upper) / 2, axes)
    return _TurnedBoxes(axes, centres, (upper - lower) / 2 + reach[:, None])


def _overlap(ours: _TurnedBoxes, first: Array, theirs: _TurnedBoxes, second: Array) -> Array:
    """Whether no axis of either box separates the two."""
    our_axes = ours.axes[first]
    their_axes = theirs.axes[second]
    cosines = abs(our_axes @ their_axes.swapaxes(1, 2))
    gap = ours.centres[first] - theirs.centres[second]
    along_ours = ours.halves[first] + np.einsum("pij,pj->pi", cosines, theirs.halves[second])
    along_theirs = theirs.halves[second] + np.einsum("pij,pi->pj", cosines, ours.halves[first])
    apart = abs(np.einsum("pia,pa->pi", our_axes, gap)) > along_ours
    apart |= abs(np.einsum("pia,pa->pi", their_axes, gap)) > along_theirs
    return ~apart.any(axis=1)
