"""Neighbours in any number of coordinates. SciPy's k-d tree proposes candidates, and exact distances decide."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.compiled import in_parallel
from ..kernels import CONSTANT, Kernel
from ..memory import require_memory
from ..rows import NOTHING, Rows
from .brute import BruteForce, pair_squares, scan
from .edges import apply_profile
from .pieces import shortest_steps
from .reach import Reach
from .tree import Tree

AXES = 10
"""A k-d tree searches this many principal axes at most. Distances along them are lower bounds."""

BLOCK = 2048


class Cloud:
    """Points in an order that keeps neighbours close. Indices are in that order, except those from `nearest`."""

    def __init__(self, points: Array) -> None:
        from scipy.spatial import KDTree

        (self.n, self.coordinates), self._centre = points.shape, points.mean(axis=0)
        self.given = points
        self.magnitude = float(max(points.max(), -points.min()))
        self._axes = _principal_axes(points, self._centre) if points.shape[1] > AXES else None
        shadows = self._project(points)
        self.order = (Tree(points).order if points.shape[1] <= 3 else KDTree(shadows).indices).astype(np.intp)
        self.points = points[self.order]
        self._tree = KDTree(shadows[self.order], balanced_tree=False, compact_nodes=False)
        self._extent = float(np.sqrt((np.ptp(points, axis=0) ** 2).sum()))

    def nearest(self, points: Array) -> Array:
        """The caller's index of the nearest point to each of `points`."""
        return nearest_nodes(self.points, points, self.order)

    def k_nearest(self, targets: Array, k: int) -> tuple[Array, Array]:
        """The k nearest points to each target, and their distances, nearest first."""
        found, distances = np.empty((len(targets), k), np.int32), np.empty((len(targets), k))
        spare, useful = min(self.n, 2 * k + 8), True
        for rows in _blocks(len(targets), 16 * BLOCK if self._axes is None else min(BLOCK, 1 + len(targets) // 32)):
            if self._axes is None:
                distances[rows], found[rows] = self._query(targets[rows], k)
                continue
            if useful:
                bounds, near = self._query(self._project(targets[rows]), spare)
                found[rows], distances[rows] = self._closest(targets[rows], near, k)
                unsure = distances[rows, -1] > bounds[:, -1]
                rows, useful = rows[unsure], unsure.mean() < 0.7
            if len(rows):
                found[rows], distances[rows] = self._brute.k_nearest(targets[rows], k)
        return found, distances

    def edges(self, kernel: Kernel, reach: Reach, targets: Array | None = None) -> Rows:
        """The weights from `targets` to the points, or between the points without the diagonal."""
        points = self.points if targets is None else targets
        sample = points[:: max(1, len(points) // 128)]
        shadows = self._tree.query_ball_point(self._project(sample), np.sqrt(reach.bound), return_length=True)
        brute = self._axes is not None and shadows.mean() > self.n / 20
        neighbours = len(self._within(sample, reach.bound, brute)[0]) / len(sample)
        size = len(points) * neighbours
        require_memory(24 * size, f"Storing the {size:.2g} edges of this graph", "Use a smaller eps or Graph.knn.")
        counts, columns, values = np.zeros(len(points) + 1, np.int64), [], []
        for rows in _blocks(len(points), min(BLOCK, 1 + int(2e6 / (1 + (neighbours if brute else shadows.mean()))))):
            own, others, squares = self._within(points[rows], reach.bound, brute)
            kept = rows[own] != others if targets is None else slice(None)
            counts[rows + 1] = np.bincount(own[kept], minlength=len(rows))
            columns.append(others[kept].astype(np.uint32))
            values.append(NOTHING if kernel.shape == CONSTANT else squares[kept])
            apply_profile(kernel, reach, values[-1])
        return Rows(counts.cumsum(), np.concatenate(columns), np.concatenate(values))

    def nearest_foreign(self, nodes: Array, pieces: Array) -> tuple[Array, Array]:
        """As `Tree.nearest_foreign`. Brute force is left for nodes whose close neighbours decide nothing."""
        near, lengths = self.k_nearest(self.points[nodes], min(self.n, 12))
        foreign = np.where(pieces[near] != pieces[nodes, None], lengths, np.inf)
        found, distances = near[np.arange(len(nodes)), foreign.argmin(axis=1)], foreign.min(axis=1)
        unsure = np.flatnonzero(lengths[:, -1] < shortest_steps(pieces, nodes, distances))
        if len(unsure):
            labels = pieces[nodes[unsure]], pieces
            others, gaps = self._brute.k_nearest(self.points[nodes[unsure]], 1, apart=labels)
            found[unsure], distances[unsure] = others[:, 0], gaps[:, 0]
        return found, distances

    def _query(self, shadows: Array, k: int) -> tuple[Array, Array]:
        distances, found = zip(*_in_chunks(self._tree.query, shadows, range(1, k + 1)), strict=True)
        return np.concatenate(distances), np.concatenate(found)

    def _within(self, targets: Array, bound: float, brute: bool) -> tuple[Array, Array, Array]:
        """Each pair of a target and a point with a squared distance below `bound`, and that distance."""
        if brute:
            own, others, squares = self._brute.within(targets, bound)
        else:
            radius = np.sqrt(bound) * (1 + 1e-12) + 1e-12 * self._extent  # Covers the rounding of the projection.
            lists = np.concatenate(_in_chunks(self._tree.query_ball_point, self._project(targets), radius))
            own = np.repeat(np.arange(len(targets)), [len(row) for row in lists])
            others = np.fromiter(chain.from_iterable(lists), np.intp)
            squares = pair_squares(targets, self.points, own, others)
        near = squares < bound
        return own[near], others[near], squares[near]

    def _closest(self, targets: Array, candidates: Array, k: int) -> tuple[Array, Array]:
        own = np.repeat(np.arange(len(targets)), candidates.shape[1])
        squares = pair_squares(targets, self.points, own, candidates.ravel()).reshape(candidates.shape)
        best = squares.argsort(axis=1, kind="stable")[:, :k]
        return np.take_along_axis(candidates, best, 1), np.sqrt(np.take_along_axis(squares, best, 1))

    def _project(self, points: Array) -> Array:
        return points if self._axes is None else (points - self._centre) @ self._axes

    @cached_property
    def _brute(self) -> BruteForce:
        return BruteForce(self.points)


def nearest_nodes(nodes: Array, targets: Array, names: Array | None = None) -> Array:
    """The index of the nearest of `nodes` to each target, the lowest of several that are equally near.

    A few targets take one pass over the nodes and no tree. `names` replaces the indices 0, 1, 2, …
    """
    names = np.arange(len(nodes)) if names is None else names
    if len(targets) <= 40:
        return scan(nodes, targets, names)
    if nodes.shape[1] <= 3:
        return Tree(nodes[np.argsort(names)]).nearest(targets)
    return names[BruteForce(nodes).k_nearest(targets, 1, names)[0][:, 0]]


def _in_chunks(query: Callable[..., Any], targets: Array, argument: Any) -> list[Any]:
    """A k-d tree's query, on our threads. After Ctrl-C, SciPy's own workers go on writing to freed memory."""
    chunk = min(2048, max(64, len(targets) // 8))
    return in_parallel(lambda start, stop: query(targets[start:stop], argument), len(targets), chunk=chunk)


def _blocks(count: int, size: int) -> Iterator[Array]:
    return (np.arange(start, min(start + size, count)) for start in range(0, count, size))


def _principal_axes(points: Array, centre: Array) -> Array:
    """Orthonormal directions that hold most of the variance, by subspace iteration on a sample."""
    sample = points[:: max(1, len(points) // 1000)] - centre
    axes = np.random.default_rng(0).normal(size=(points.shape[1], AXES))
    for _ in range(4):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    return axes @ np.linalg.eigh((sample @ axes).T @ (sample @ axes))[1]
