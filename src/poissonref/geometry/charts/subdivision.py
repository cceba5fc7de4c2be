"""Conforming refinement of a chart's roots, by bisection of longest edges, in any dimension."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.compiled import bare, in_parallel
from ..ties import TIE
from .chart import Chart, Frames, frames
from .simplex import gauss_rule

SMALLEST = 1e-12  # No edge is split below this length, where rounding takes over.
HALVING = 0.6  # Asking for this share of a cell's size halves its long edges once, and leaves the halves alone.
_NEARLY_LARGEST = 0.8  # Above 1/√2, so the halves of a right triangle wait for the cells that are still whole.
_UNSPLIT = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class Subdivision:
    """A simplicial mesh on the exact geometry. Each cell is a flat simplex in the barycentric coordinates of a root.

    The bisections form a binary tree over each root, which locates points.
    """

    chart: Chart
    points: Array  # (vertices, 3)
    cells: Array  # (cells, dim + 1), each row ascending.
    roots: Array  # (cells,)
    corners: Array  # (cells, 4, 4): row j holds vertex j in the root's coordinates.
    inverses: Array  # (cells, 4, 4), from the root's coordinates to the cell's.
    nodes: Array  # (cells,) the leaves of the tree.
    children: Array  # (nodes,) the first of two children, or −1 − cell for a leaf.
    planes: Array  # (nodes, 4): the second child lies where this has a negative product with the coordinates.

    @classmethod
    def of_roots(cls, chart: Chart, points: Array, cells: Array) -> "Subdivision":
        """The mesh that is not refined at all."""
        each, whole = np.arange(len(cells)), np.tile(np.eye(4), (len(cells), 1, 1))
        return cls(chart, points, cells, each, whole, whole, each, -1 - each, np.zeros((len(cells), 4)))

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def dim(self) -> int:
        return self.chart.dim

    @functools.cached_property
    def _ends(self) -> Array:
        """(cells, edges, 2) the vertices of each edge."""
        return self.cells.take(edges_of(self.dim), axis=1)

    @functools.cached_property
    def lengths(self) -> Array:
        """(cells, edges), in the order of `edges_of`."""
        edges = self.points.take(self._ends[..., 0], axis=0) - self.points.take(self._ends[..., 1], axis=0)
        return np.sqrt(np.einsum("cei,cei->ce", edges, edges))

    @functools.cached_property
    def sizes(self) -> Array:
        """The longest edge of each cell."""
        return functools.reduce(np.maximum, self.lengths.T)

    @functools.cached_property
    def centres(self) -> Array:
        """The position of each cell's barycentre."""
        return self.frames_on(np.arange(len(self)), gauss_rule(self.dim, 1)[0]).x

    @functools.cached_property
    def volumes(self) -> Array:
        """The measure of each cell, to a few digits if it is curved."""
        return self.integrals(3 if self.chart.bulge.any() else 1)

    def integrals(self, order: int, function: Callable[[Array], Array] | None = None) -> Array:
        """The integral over each cell of a function of position, or of 1, by the Gauss rule of this order."""
        points, weights = gauss_rule(self.dim, order)

        def integrate(cells: Array) -> Array:
            x, _, volume = self.frames_on(cells, points)
            return (volume if function is None else volume * function(x)).reshape(len(cells), -1) @ weights

        return np.concatenate(self.in_chunks(integrate, len(weights)))

    def in_chunks(self, work: Callable[[Array], Any], points_each: int) -> list[Any]:
        """Call `work` on runs of cells, in threads, with runs short enough for the cache."""
        chunk = max(1, 16384 // points_each)
        return in_parallel(lambda start, stop: work(np.arange(start, stop)), len(self), chunk=chunk)

    def frames(self, cells: Array, points: Array) -> Frames:
        """The geometry at one barycentric point for each entry of `cells`."""
        return frames(self.chart, self.roots, self.corners, cells, points)

    def frames_on(self, cells: Array, points: Array) -> Frames:
        """The geometry at the same barycentric points in each of the cells, cell by cell."""
        return self.frames(*each_with_each(cells, points))

    def descend(self, roots: Array, points: Array) -> tuple[Array, Array]:
        """The cells that hold points of roots, and their barycentric coordinates there."""
        cells, local = np.empty(len(roots), np.int64), np.empty((len(roots), 4))
        _descend(self.children, self.planes, self.inverses, roots, points, cells, local)
        return cells, local

    def ascend(self, cells: Array, points: Array) -> tuple[Array, Array]:
        """The inverse of `descend`."""
        return self.roots[cells], np.einsum("nj,njk->nk", points, self.corners[cells])

    def refined(
        self,
        sizes: Array | float = math.inf,
        foci: tuple[Array, Array, Array] | None = None,
        most: float = math.inf,
    ) -> "Subdivision":
        """Bisect until no edge is longer than the size for its cell, or there are `most` cells.

        `foci` are roots, points in them, and the sizes for the cells that hold these points.
        """
        mesh = self
        sizes = np.broadcast_to(sizes, len(self))
        while len(mesh) < most:
            wanted = np.array(sizes)
            if foci is not None:
                np.minimum.at(wanted, mesh.descend(foci[0], foci[1])[0], foci[2])
            marked = mesh.lengths > (1 + TIE) * np.maximum(wanted, SMALLEST)[:, None]
            if not marked.any():
                break
            mesh, parents = mesh.split(marked)
            sizes = sizes[parents]
        return mesh

    def bisected(self, marked: Array) -> "Subdivision":
        """Split the longest edge of each marked cell."""
        return self.refined(np.where(marked, 0.999 * self.sizes, math.inf))

    def even(self, count: int) -> "Subdivision":
        """At least `count` cells, as even in size as the roots allow."""
        mesh = self
        while len(mesh) < count:
            mesh = mesh.bisected(mesh.sizes > (1 + TIE) * _NEARLY_LARGEST * mesh.sizes.max())
        return mesh

    def _new_vertices(self, marked: Array, keep_shapes: bool) -> Array:
        """The new vertex on each edge of each cell. Longer edges get lower numbers and are split first.

        To `keep_shapes` good, a triangle or a cell with a split edge has its longest edge split too.
        """
        keys = self._ends[..., 0] * len(self.points) + self._ends[..., 1]
        _, first, edges = np.unique(keys, return_index=True, return_inverse=True)
        rank = np.empty(len(first), np.int64)
        lengths = self.lengths.ravel()[first].astype(np.float32)  # Equal edges go by their vertices, not by rounding.
        rank[np.argsort(-lengths, kind="stable")] = np.arange(len(first))
        edges = rank[edges].reshape(keys.shape)
        groups = (
            [edges] if self.dim < 3 else [edges, edges[:, [[0, 1, 3], [0, 2, 4], [1, 2, 5], [3, 4, 5]]].reshape(-1, 3)]
        )
        longest = [group.min(axis=1) for group in groups]
        split, count = np.zeros(len(first), bool), 0
        split[edges[marked]] = True
        while keep_shapes and count < (count := int(split.sum())):
            for group, leaders in zip(groups, longest, strict=True):
                split[leaders[split[group].any(axis=1)]] = True
        return np.where(split, len(self.points) - 1 + np.cumsum(split), _UNSPLIT)[edges]

    def split(self, marked: Array, t: float = 0.5, keep_shapes: bool = True) -> tuple["Subdivision", Array]:
        """Split the marked edges (cells, edges) at the fraction t from their lower ends. Also returns the parents."""
        middles = self._new_vertices(marked, keep_shapes)
        dim, pairs = self.dim, edges_of(self.dim)
        points = np.empty((middles[middles < _UNSPLIT].max() + 1, 3))
        points[: len(self.points)] = self.points
        children, planes, finished = self.children.copy(), self.planes.copy(), []
        state = [np.arange(len(self)), self.cells, self.corners, self.inverses, self.nodes]
        while True:
            busy = functools.reduce(np.minimum, middles.T) < _UNSPLIT
            finished.append([array.compress(~busy, axis=0) for array in state])
            if not busy.any():
                break
            parents, cells, corners, inverses, nodes, middles = (a.compress(busy, axis=0) for a in (*state, middles))
            each, edge = np.arange(len(cells)), middles.argmin(axis=1)
            (a, b), new = pairs[edge].T, middles[each, edge]
            place = (1 - t) * np.eye(4)[a] + t * np.eye(4)[b]
            points[new] = frames(self.chart, self.roots[parents], corners, each, place).x
            firsts = len(children) + 2 * each
            children[nodes], planes[nodes] = firsts, t * inverses[each, a] - (1 - t) * inverses[each, b]
            children, planes = np.pad(children, (0, 2 * len(each))), np.pad(planes, ((0, 2 * len(each)), (0, 0)))

            # Each half drops one end of the edge and takes the midpoint as its last vertex, so rows stay ascending.
            twice, kept, dropped = np.tile(each, 2), np.concatenate([a, b]), np.concatenate([b, a])
            halves, rows = np.arange(len(twice)), _without(dim)[dropped]
            cells, corners, inverses = (np.concatenate([array, array]) for array in (cells, corners, inverses))
            cells[halves, dropped] = new[twice]
            share = np.repeat([t, 1 - t], len(each))[:, None]
            corners[halves, dropped] = share * corners[halves, dropped] + (1 - share) * corners[halves, kept]
            inverses[halves, dropped] /= share
            inverses[halves, kept] -= (1 - share) * inverses[halves, dropped]
            state = [parents[twice], np.take_along_axis(cells, rows[:, : dim + 1], axis=1)]
            state += [array.reshape(-1, 4).take(4 * halves[:, None] + rows, axis=0) for array in (corners, inverses)]
            state.append(np.concatenate([firsts, firsts + 1]))
            middles = np.where(pairs[:, 1] < dim, middles[twice[:, None], _edges_without(dim)[dropped]], _UNSPLIT)

        parents, cells, corners, inverses, nodes = map(np.concatenate, zip(*finished, strict=True))
        children[nodes] = -1 - np.arange(len(nodes))
        mesh = Subdivision(self.chart, points, cells, self.roots[parents], corners, inverses, nodes, children, planes)
        return mesh, parents


def each_with_each(cells: Array, points: Array) -> tuple[Array, Array]:
    """Every barycentric point in every cell, cell by cell."""
    return np.repeat(cells, len(points)), np.tile(points, (len(cells), 1))


@functools.cache
def edges_of(dim: int) -> Array:
    """The pairs of vertices of a cell."""
    return np.array(list(itertools.combinations(range(dim + 1), 2)))


@functools.cache
def _without(dim: int) -> Array:
    """For each vertex, the order of four rows that moves it to position `dim`."""
    return np.array([[*range(j), *range(j + 1, dim + 1), j, *range(dim + 1, 4)] for j in range(dim + 1)])


@functools.cache
def _edges_without(dim: int) -> Array:
    """For each order of `_without`, the earlier number of each edge."""
    numbers = {tuple(pair): number for number, pair in enumerate(edges_of(dim))}
    return np.array([[numbers[tuple(sorted(pair))] for pair in order[edges_of(dim)]] for order in _without(dim)])


@bare(fastmath={"contract"})
def _descend(
    children: Array, planes: Array, inverses: Array, roots: Array, points: Array, cells: Array, local: Array
) -> None:
    for i in range(len(roots)):
        a, b, c, d = points[i, 0], points[i, 1], points[i, 2], points[i, 3]
        node = np.uintp(roots[i])
        while children[node] >= 0:
            side = (planes[node, 0] * a + planes[node, 1] * b) + (planes[node, 2] * c + planes[node, 3] * d)
            node = np.uintp(children[node] + (side < 0))
        cell = cells[i] = -1 - children[node]
        for row in range(4):
            m = inverses
            local[i, row] = m[cell, row, 0] * a + m[cell, row, 1] * b + m[cell, row, 2] * c + m[cell, row, 3] * d


def threshold(errors: Array, allowed: float) -> float:
    """The level τ at which Σ min(errors, τ) = allowed. Refining the cells above it reaches `allowed` most cheaply."""
    ordered = np.sort(errors)
    levels = (allowed - (np.cumsum(ordered) - ordered)) / np.arange(len(ordered), 0, -1)
    return float(levels.max())
