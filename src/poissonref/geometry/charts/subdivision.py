"""Conforming refinement of a chart's roots, by bisection of longest edges, in any dimension."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.compiled import bare, in_parallel
from ...base.ties import TIE
from .bisection import UNSPLIT, Cells, edges_of, halves, new_vertices, on_halves
from .chart import Chart, Frames, frames
from .seams import Seams, with_twins
from .simplex import gauss_rule

SMALLEST = 1e-12  # No edge is split below this length, where rounding takes over.
HALVING = 0.6  # Asking for this share of a cell's size halves its long edges once, and leaves the halves alone.
_NEARLY_LARGEST = 0.8  # Above 1/√2, so the halves of a right triangle wait for the cells that are still whole.
_JUST_BELOW = 0.999  # Of a cell's size: only its longest edges are longer.
_POINTS_IN_CACHE = 16384  # Their frames take under 2 MB.
_VERTICES = np.eye(4)  # In barycentric coordinates.
_CURVED_ORDER = 3  # Of the Gauss rule that gives a curved cell's measure to a few digits.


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
    seams: Seams | None = None  # Of a periodic box.

    @classmethod
    def of_roots(cls, chart: Chart, points: Array, cells: Array, seams: Seams | None = None) -> "Subdivision":
        """The mesh that is not refined at all."""
        each = np.arange(len(cells))
        identity = np.tile(np.eye(4), (len(cells), 1, 1))
        return cls(
            chart,
            points,
            cells,
            roots=each,
            corners=identity,
            inverses=identity,
            nodes=each,
            children=-1 - each,
            planes=np.zeros((len(cells), 4)),
            seams=seams,
        )

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def dim(self) -> int:
        return self.chart.dim

    @functools.cached_property
    def glued_cells(self) -> Array:
        """`cells`, with one number for the twins of a seam. They tell which cells touch, but not where they lie."""
        return self.cells if self.seams is None else self.seams.twins[self.cells]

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
        return self.integrals(_CURVED_ORDER if self.chart.bulge.any() else 1)

    @property
    def heights(self) -> Array:
        """About the least height of each cell: its measure over that of a facet as wide as its longest edge."""
        return self.volumes / self.sizes ** (self.dim - 1)

    def integrals(self, order: int, function: Callable[[Array], Array] | None = None) -> Array:
        """The integral over each cell of a function of position, or of 1, by the Gauss rule of this order."""
        points, weights = gauss_rule(self.dim, order)

        def integrate(cells: Array) -> Array:
            x, _, volume = self.frames_on(cells, points)
            integrand = volume if function is None else volume * function(x)
            return integrand.reshape(len(cells), -1) @ weights

        return np.concatenate(self.in_chunks(integrate, len(weights)))

    def in_chunks(self, work: Callable[[Array], Any], points_each: int) -> list[Any]:
        """Call `work` on runs of cells, in threads, with runs short enough for the cache."""
        chunk = max(1, _POINTS_IN_CACHE // points_each)
        return in_parallel(lambda start, stop: work(np.arange(start, stop)), len(self), chunk=chunk)

    def frames(self, cells: Array, points: Array) -> Frames:
        """The geometry at one barycentric point for each entry of `cells`."""
        return frames(self.chart, self.roots, self.corners, cells, points)

    def frames_on(self, cells: Array, points: Array) -> Frames:
        """The geometry at the same barycentric points in each of the cells, cell by cell."""
        return self.frames(*each_with_each(cells, points))

    def descend(self, roots: Array, points: Array) -> tuple[Array, Array]:
        """The cells that hold points of roots, and their barycentric coordinates there."""
        cells = np.empty(len(roots), np.int64)
        local = np.empty((len(roots), 4))
        _descend(self.children, self.planes, self.inverses, roots, points, cells, local)
        return cells, local

    def ascend(self, cells: Array, points: Array) -> tuple[Array, Array]:
        """The inverse of `descend`."""
        return self.roots[cells], np.einsum("nj,njk->nk", points, self.corners[cells])

    def facets_within(self, marked: Array) -> Array:
        """Which facets lie in the marked facets of the roots. Both are (cells, dim + 1), by the opposite vertex."""
        size = self.dim + 1
        is_off = self.corners[:, :size, :size] > 0  # Whether vertex j of the cell is off facet k of its root.
        lies_in = is_off.sum(axis=1, keepdims=True) == is_off
        return np.asarray((lies_in & marked[self.roots, None]).any(axis=2))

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
                roots, points, sizes_at_foci = foci
                np.minimum.at(wanted, mesh.descend(roots, points)[0], sizes_at_foci)
            marked = mesh.lengths > (1 + TIE) * np.maximum(wanted, SMALLEST)[:, None]
            if not marked.any():
                break
            mesh, parents = mesh.split(marked)
            sizes = sizes[parents]
        return mesh

    def bisected(self, marked: Array) -> "Subdivision":
        """Split the longest edge of each marked cell."""
        return self.refined(np.where(marked, _JUST_BELOW * self.sizes, math.inf))

    def even(self, count: int) -> "Subdivision":
        """At least `count` cells, as even in size as the roots allow."""
        mesh = self
        while len(mesh) < count:
            is_large = mesh.sizes > (1 + TIE) * _NEARLY_LARGEST * mesh.sizes.max()
            mesh = mesh.bisected(is_large)
        return mesh

    def split(
        self, marked: Array, t: float = 0.5, keep_shapes: bool = True, lengths: Array | None = None
    ) -> tuple["Subdivision", Array]:
        """Split the marked edges (cells, edges) at the fraction t from their lower ends. Also returns the parents.

        In each round, every cell that still has an edge to split is cut in two at the longest of them. `lengths`
        measures the edges in another way.
        """
        lengths = self.lengths if lengths is None else lengths
        seams = self.seams
        ends = self._ends if seams is None else seams.twins[self._ends]
        middles = new_vertices(ends, lengths, len(self.points), marked, keep_shapes)
        if seams is not None:
            middles, seams = with_twins(seams, self.cells, middles)
        points = np.empty((middles[middles < UNSPLIT].max() + 1, 3))
        points[: len(self.points)] = self.points
        children = self.children.copy()
        planes = self.planes.copy()
        cells = Cells(np.arange(len(self)), self.cells, self.corners, self.inverses, self.nodes)
        on_edges = [1 - t, t] @ _VERTICES[edges_of(self.dim)]  # The barycentric place of a new vertex on each.
        finished = []
        while True:
            is_busy = functools.reduce(np.minimum, middles.T) < UNSPLIT
            finished.append(cells.chosen(~is_busy))
            if not is_busy.any():
                break
            cells = cells.chosen(is_busy)
            middles = middles.compress(is_busy, axis=0)

            # The new vertex of each cell, on the edge from its corner a to its corner b.
            each = np.arange(len(middles))
            edge = middles.argmin(axis=1)
            a, b = edges_of(self.dim).take(edge, axis=0).T
            new = middles[each, edge]
            place = on_edges.take(edge, axis=0)
            points[new] = frames(self.chart, self.roots[cells.parents], cells.corners, each, place).x

            # Its leaf of the tree gets two children, which meet where t λ_a = (1 − t) λ_b.
            first_children = len(children) + 2 * each
            children[cells.nodes] = first_children
            rows = cells.inverses.reshape(-1, 4)
            planes[cells.nodes] = t * rows.take(4 * each + a, axis=0) - (1 - t) * rows.take(4 * each + b, axis=0)
            children = np.concatenate([children, np.zeros(2 * len(each), np.int64)])
            planes = np.concatenate([planes, np.zeros((2 * len(each), 4))])

            cells = halves(cells, a, b, t, new, first_children)
            middles = on_halves(middles, a, b, self.dim)

        cells = Cells.joined(finished)
        children[cells.nodes] = -1 - np.arange(len(cells.nodes))
        roots = self.roots[cells.parents]
        tree = (cells.nodes, children, planes)
        mesh = Subdivision(self.chart, points, cells.vertices, roots, cells.corners, cells.inverses, *tree, seams)
        return mesh, cells.parents


def each_with_each(cells: Array, points: Array) -> tuple[Array, Array]:
    """Every barycentric point in every cell, cell by cell."""
    return np.repeat(cells, len(points)), np.tile(points, (len(cells), 1))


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
        cell = -1 - children[node]
        cells[i] = cell
        m = inverses
        for row in range(4):
            local[i, row] = m[cell, row, 0] * a + m[cell, row, 1] * b + m[cell, row, 2] * c + m[cell, row, 3] * d


def threshold(errors: Array, allowed: float) -> float:
    """The level τ at which Σ min(errors, τ) = allowed. Refining the cells above it reaches `allowed` most cheaply."""
    ordered = np.sort(errors)
    below = np.cumsum(ordered) - ordered
    counts_from_here = np.arange(len(ordered), 0, -1)
    levels = (allowed - below) / counts_from_here
    return float(levels.max())
