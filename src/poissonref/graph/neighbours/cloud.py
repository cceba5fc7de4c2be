"""Neighbours in any number of coordinates. SciPy's k-d tree proposes candidates, and exact distances decide."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.compiled import in_parallel
from ...base.periodic import periodic_axes, shortest
from ..kernels import CONSTANT, Kernel
from ..memory import require_memory
from ..rows import NOTHING, Rows
from .brute import BruteForce, pair_squares, scan
from .edges import apply_profile
from .periodic import PeriodicSearch, nearest_periodic
from .pieces import shortest_steps
from .reach import Reach
from .sieve import sieve
from .tree import Tree

AXES = 10
"""A k-d tree searches this many principal axes at most. Distances along them are lower bounds."""

AXES_SAMPLE = 1000
AXES_ITERATIONS = 4
"""Rough axes will do, since any orthonormal ones give lower bounds."""

BLOCK = 2048
"""The targets that are searched together, which bounds the memory of their candidates."""

PLAIN_BLOCK = 16 * BLOCK
"""A query without a projection has no candidates to spare, and takes more."""

BLOCK_PAIRS = 2e6
"""A block is smaller if it would have more candidates than this."""

NEAREST_PROBES = 32
"""The targets on which the work of the tree is counted. So few cost little even where it is of no use."""

# The measured costs of a search for the nearest points, in nanoseconds.
TREE_COST = 80  # For each point in the cube around a target's ball, which grows with the dimension as the work does.
PERIODIC_TREE_COST = 350
PAIR_COST = 0.12  # The sieve's, for each pair, and then for each of its coordinates.
AXIS_COST = 0.011
HEAP_COST = 80  # The sieve's, for each point that is among the k nearest so far when it is met.
COMPILING_COST = 5e8  # A search this short stays with the tree, which needs no compiled loop.

CROWDED = 20
"""Matrix products are quicker than the tree once it proposes more than one point in this many."""

PROBES = 128
"""The targets on which the number of neighbours is estimated."""

EDGE_BYTES = 24
"""A column and a weight, held twice while the blocks are joined."""

PROJECTION_ROUNDING = 1e-12
"""A search among the projections is widened by this share of the radius and of the cloud, to miss no pair."""

CLOSE_NEIGHBOURS = 12
"""A piece nearly always has a node with another piece among this many nearest."""

FEW_TARGETS = 40
"""Building a tree costs about as much as this many passes over the nodes."""

QUERY_CHUNKS = 8
LEAST_QUERY = 64
"""A query is cut into so many chunks for the threads, but none so small that the call itself costs more."""


class Cloud:
    """Points in an order that keeps neighbours close. Indices are in that order, except those from `nearest`."""

    def __init__(self, points: Array, period: Array | None = None) -> None:
        self.given = points
        self.period = period
        self.n, self.coordinates = points.shape
        self.magnitude = float(max(points.max(), -points.min()))
        self._extent = float(np.sqrt((np.ptp(points, axis=0) ** 2).sum()))
        self._centre = points.mean(axis=0)
        is_projected = self.coordinates > AXES and period is None  # A projection would mix up the periods.
        self._axes = _principal_axes(points, self._centre) if is_projected else None

        shadows = self._project(points)
        self.order = self._sort(shortest(shadows, period)).astype(np.intp)
        self.points = points[self.order]
        self._shadows = shadows[self.order] if is_projected else self.points

    def nearest(self, points: Array) -> Array:
        """The caller's index of the nearest point to each of `points`."""
        return nearest_nodes(self.points, points, self.order, self.period)

    def k_nearest(self, targets: Array, k: int) -> tuple[Array, Array]:
        """The k nearest points to each target, and their distances, nearest first."""
        if self._is_sieve_quicker(targets, k):
            return sieve(self.points, targets, k, self.period)
        found = np.empty((len(targets), k), np.int32)
        distances = np.empty((len(targets), k))
        unsure = np.empty(len(targets), bool)
        for rows in _blocks(len(targets), PLAIN_BLOCK if self._axes is None else BLOCK):
            found[rows], distances[rows], unsure[rows], _ = self._nearest_by_tree(targets[rows], k)
        if unsure.any():
            found[unsure], distances[unsure] = sieve(self.points, targets[unsure], k, self.period)
        return found, distances

    def edges(self, kernel: Kernel, reach: Reach, targets: Array | None = None) -> Rows:
        """The weights from `targets` to the points, or between the points without the diagonal."""
        points = self.points if targets is None else targets
        brute, block = self._plan(points, reach.bound)
        counts = np.zeros(len(points) + 1, np.int64)
        columns = []
        values = []
        for rows in _blocks(len(points), block):
            own, others, squares = self._within(points[rows], reach.bound, brute)
            kept = rows[own] != others if targets is None else slice(None)
            counts[rows + 1] = np.bincount(own[kept], minlength=len(rows))
            columns.append(others[kept].astype(np.uint32))
            values.append(NOTHING if kernel.shape == CONSTANT else squares[kept])
            apply_profile(kernel, reach, values[-1])
        return Rows(counts.cumsum(), np.concatenate(columns), np.concatenate(values))

    def nearest_foreign(self, nodes: Array, pieces: Array) -> tuple[Array, Array]:
        """As `Tree.nearest_foreign`. The sieve is left for nodes whose close neighbours decide nothing."""
        near, lengths = self.k_nearest(self.points[nodes], min(self.n, CLOSE_NEIGHBOURS))
        foreign_lengths = np.where(pieces[near] != pieces[nodes, None], lengths, np.inf)
        found = near[np.arange(len(nodes)), foreign_lengths.argmin(axis=1)]
        distances = foreign_lengths.min(axis=1)
        unsure = np.flatnonzero(lengths[:, -1] < shortest_steps(pieces, nodes, distances))
        if len(unsure):
            labels = pieces[nodes[unsure]], pieces
            others, gaps = sieve(self.points, self.points[nodes[unsure]], 1, self.period, apart=labels)
            found[unsure] = others[:, 0]
            distances[unsure] = gaps[:, 0]
        return found, distances

    def _sort(self, shadows: Array) -> Array:
        """An order of the points in which neighbours are close."""
        from scipy.spatial import KDTree

        return Tree(shadows).order if self.coordinates <= 3 else KDTree(shadows).indices

    def _is_sieve_quicker(self, targets: Array, k: int) -> bool:
        """To judge by the tree's work on a few targets. It is counted and not timed, since ties go by the choice."""
        if self.coordinates <= 3:
            return False
        probes = targets[:: 1 + len(targets) // NEAREST_PROBES]
        _, _, unsure, radii = self._nearest_by_tree(probes, k)
        in_cubes = self._tree.query_ball_point(self._project(probes), radii, p=np.inf, return_length=True).mean()
        axes = self.coordinates + len(periodic_axes(self.period))
        sieve_cost = self.n * (PAIR_COST + AXIS_COST * axes) + HEAP_COST * k * (1 + np.log(self.n / k))
        tree_cost = in_cubes * (TREE_COST if self.period is None else PERIODIC_TREE_COST) + unsure.mean() * sieve_cost
        return bool(tree_cost > sieve_cost and (unsure.any() or tree_cost * len(targets) > COMPILING_COST))

    def _nearest_by_tree(self, targets: Array, k: int) -> tuple[Array, Array, Array, Array]:
        """As `k_nearest`, and for each target whether the projection leaves it in doubt and how far the tree looked."""
        if self._axes is None:
            distances, found = self._query(targets, k)
            return found, distances, np.zeros(len(targets), bool), distances[:, -1]
        candidate_count = min(self.n, 2 * k + 8)  # The projection mixes up the order, so ask for some to spare.
        lower_bounds, candidates = self._query(self._project(targets), candidate_count)
        found, distances = self._closest(targets, candidates, k)
        radii = lower_bounds[:, -1]
        unsure = distances[:, -1] > np.maximum(radii - PROJECTION_ROUNDING * self._extent, 0)
        return found, distances, unsure, radii

    def _plan(self, targets: Array, bound: float) -> tuple[bool, int]:
        """Whether to list edges by brute force, and for how many targets at a time. Too many edges are refused."""
        probes = targets[:: max(1, len(targets) // PROBES)]
        proposed = self._tree.query_ball_point(self._project(probes), np.sqrt(bound), return_length=True).mean()
        brute = self._axes is not None and proposed > self.n / CROWDED
        own, _, _ = self._within(probes, bound, brute)
        neighbours = len(own) / len(probes)

        edges = len(targets) * neighbours
        what = f"Storing the {edges:.2g} edges of this graph"
        require_memory(EDGE_BYTES * edges, what, "Use a smaller eps or Graph.knn.")
        candidates = neighbours if brute else proposed
        return brute, min(BLOCK, 1 + int(BLOCK_PAIRS / (1 + candidates)))

    def _query(self, shadows: Array, k: int) -> tuple[Array, Array]:
        distances, found = zip(*_in_chunks(self._tree.query, shadows, range(1, k + 1)), strict=True)
        return np.concatenate(distances), np.concatenate(found)

    def _within(self, targets: Array, bound: float, brute: bool) -> tuple[Array, Array, Array]:
        """Each pair of a target and a point with a squared distance below `bound`, and that distance."""
        if brute:
            own, others, squares = self._brute.within(targets, bound)
        else:
            size = self._extent if self.period is None else self._extent + abs(targets).max()
            radius = np.sqrt(bound) * (1 + PROJECTION_ROUNDING) + PROJECTION_ROUNDING * size
            lists = np.concatenate(_in_chunks(self._tree.query_ball_point, self._project(targets), radius))
            own = np.repeat(np.arange(len(targets)), [len(row) for row in lists])
            others = np.fromiter(chain.from_iterable(lists), np.intp)
            squares = pair_squares(targets, self.points, own, others, self.period)
        near = squares < bound
        return own[near], others[near], squares[near]

    def _closest(self, targets: Array, candidates: Array, k: int) -> tuple[Array, Array]:
        """The k nearest of each target's candidates, and their exact distances."""
        own = np.repeat(np.arange(len(targets)), candidates.shape[1])
        squares = pair_squares(targets, self.points, own, candidates.ravel(), self.period).reshape(candidates.shape)
        best = squares.argsort(axis=1, kind="stable")[:, :k]
        return np.take_along_axis(candidates, best, 1), np.sqrt(np.take_along_axis(squares, best, 1))

    def _project(self, points: Array) -> Array:
        return points if self._axes is None else (points - self._centre) @ self._axes

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        if self.period is not None:
            return PeriodicSearch(self.points, self.period, self.magnitude)
        return KDTree(self._shadows, balanced_tree=False, compact_nodes=False)

    @cached_property
    def _brute(self) -> BruteForce:
        return BruteForce(self.points)


def nearest_nodes(nodes: Array, targets: Array, names: Array | None = None, period: Array | None = None) -> Array:
    """The index of the nearest of `nodes` to each target, the lowest of several that are equally near.

    A few targets take one pass over the nodes and no tree. `names` replaces the indices 0, 1, 2, …
    """
    names = np.arange(len(nodes)) if names is None else names
    if period is not None:
        return nearest_periodic(nodes, targets, names, period)
    if len(targets) <= FEW_TARGETS:
        return scan(nodes, targets, names)
    if nodes.shape[1] <= 3:
        return Tree(nodes[np.argsort(names)]).nearest(targets)
    found, _ = sieve(nodes, targets, 1, names=names)
    return found[:, 0].astype(np.intp)


def _in_chunks(query: Callable[..., Any], targets: Array, argument: Any) -> list[Any]:
    """A k-d tree's query, on our threads. After Ctrl-C, SciPy's own workers go on writing to freed memory."""
    chunk = min(BLOCK, max(LEAST_QUERY, len(targets) // QUERY_CHUNKS))
    return in_parallel(lambda start, stop: query(targets[start:stop], argument), len(targets), chunk=chunk)


def _blocks(count: int, size: int) -> Iterator[Array]:
    return (np.arange(start, min(start + size, count)) for start in range(0, count, size))


def _principal_axes(points: Array, centre: Array) -> Array:
    """Orthonormal directions that hold most of the variance, by subspace iteration on a sample."""
    sample = points[:: max(1, len(points) // AXES_SAMPLE)] - centre
    axes = np.random.default_rng(0).normal(size=(points.shape[1], AXES))
    for _ in range(AXES_ITERATIONS):
        axes = np.linalg.qr(sample.T @ (sample @ axes)).Q
    covariance = (sample @ axes).T @ (sample @ axes)
    return axes @ np.linalg.eigh(covariance).eigenvectors
