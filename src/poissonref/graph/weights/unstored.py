"""The weights of an ε-graph in at most three coordinates, recomputed for each product."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.compiled import compiled, in_parallel
from ...base.errors import InputError
from ..kernels import BELL, CONSTANT, OTHER, PARABOLA, Kernel
from ..memory import fits, require_memory
from ..neighbours.edges import Census, census, list_edges
from ..neighbours.lanes import WIDTH
from ..neighbours.reach import Reach, search_between
from ..neighbours.tree import Tree
from ..rows import Rows
from .aggregation import interpolation
from .ball_sums import aggregate_sums, ball_sums, cell_moments
from .stored import StoredWeights
from .weights import ALWAYS_FACTORISED, Coarsening, Entries, Weights, link_aggregates

STREAMED_EDGES = 2_000_000
"""With a callable kernel, about this many edges are listed at a time."""


class UnstoredWeights(Weights):
    """W between the points of a tree, or from other `targets` to them."""

    stored = False

    def __init__(self, tree: Tree, kernel: Kernel, reach: Reach, targets: Tree | None = None) -> None:
        self.tree, self.kernel, self.reach, self.targets = tree, kernel, reach, targets or tree
        self.n = self.targets.n
        self.census: Census = census(tree, self.targets, reach)

    def is_worth_storing(self) -> bool:
        """Whether stored edges fit with room to spare and make a solve faster. The costs were measured.

        A Gaussian is counted as cheaper than it is, so that some time is given up for much memory.
        """
        neighbours, rim, inside = self.census
        unstored = {CONSTANT: rim, PARABOLA: 1.2 * rim, BELL: 2.5 * (rim + inside), OTHER: np.inf}[self.kernel.shape]
        stored = neighbours * (2.7 if self.kernel.shape == CONSTANT else 5)
        return stored < 100 + unstored and fits(self._stored_size(), share=0.6)

    def store(self) -> StoredWeights:
        """The same weights, in memory."""
        require_memory(
            self._stored_size(),
            f"Storing the {self.n * self.census.neighbours:.2g} edges of this graph",
            'Use a smaller eps, or storage="auto" and no operation that needs the matrix.',
        )
        return StoredWeights(self._rows(range(len(self.targets.cells))))

    def multiply(self, u: Array, out: Array | None = None) -> Array:
        out = np.empty((len(u), self.n)) if out is None else out
        if self.kernel.shape == OTHER:
            for first, rows in self._stream():
                out[:, first : first + rows.n] = rows.multiply(u)
            return out
        every_pair = self.kernel.shape == BELL
        search = search_between(self.tree, self.targets, self.reach, whole=not every_pair)
        in_parallel(ball_sums, len(self.targets.cells), search, u, self._moments(u), out, chunk=self._chunk(every_pair))
        return out

    def matrix(self) -> sparse.csr_array:
        return self.store().matrix()

    def count_entries(self) -> int:
        if self.kernel.shape == CONSTANT:
            return int(self.row_sums.sum())
        support = self.reach._replace(shape=CONSTANT, bound=self.reach.bound * self.kernel.support**2)
        return UnstoredWeights(self.tree, Kernel("uniform", 1), support).count_entries()

    def _aggregate(self) -> Array:
        """Groups so narrow that one of their points has an edge of some strength to all the others."""
        t = np.linspace(0, 1, 1025)
        profile = self.kernel.profile(t)
        weak = np.append(profile < 0.01 * profile.max(), True).argmax()
        if weak < 2:
            raise InputError('A kernel that vanishes near t = 0 needs storage="stored". Use that, or another kernel.')
        tree, aggregates = self.tree, np.empty(self.n, np.uint32)
        for width in (0.5, 0.7, 0.999):  # Narrower groups save iterations, as long as their own solve is cheap.
            bound = self.reach.bound * (width * t[weak - 1]) ** 2
            _narrow_groups(tree.leaves, tree.spans, tree.boxes, bound, aggregates)
            if aggregates.max() < ALWAYS_FACTORISED:
                break
        return aggregates

    def _coarsen(self, factor: Array | None, leak: Array | None) -> Coarsening:
        """The aggregates are narrow enough to interpolate by constants."""
        index = np.arange(self.n + 1, dtype=np.int32)
        constants = sparse.csr_array((np.ones(self.n), self.aggregates.view(np.int32), index))
        links = link_aggregates(self._links(factor), constants.shape[1])
        return Coarsening(self.aggregates, links, constants, overcorrection=1.1)

    def _links(self, factor: Array | None) -> list[Entries]:
        tree, aggregates = self.tree, self.aggregates
        if self.kernel.shape == OTHER:
            return [interpolation(rows, first, aggregates, factor, None)[1] for first, rows in self._stream()]
        column = np.ones((1, self.n)) if factor is None else factor[None]
        pure = tree.common_labels(aggregates) >= 0
        search = search_between(tree, tree, self.reach, whole=pure & (self.kernel.shape != BELL))
        arrays = search, pure, column, self._moments(column)
        size = int(aggregates.max()) + 1

        def entries(start: int, stop: int) -> Entries:
            rows, columns, values = aggregate_sums(start, stop, *arrays, aggregates, size).T
            first = int(aggregates[start * WIDTH])
            places = (rows - first).astype(np.int32), columns.astype(np.int32)
            merged = sparse.csr_array((values, places), ((stop - start) * WIDTH, size)).tocoo()
            return merged.row + first, merged.col, merged.data

        return in_parallel(entries, len(tree.cells), chunk=self._chunk(self.kernel.shape == BELL))

    def _moments(self, u: Array) -> Array:
        tree = self.tree
        moments = np.empty((len(u), len(tree.spans), 5 if self.kernel.shape == PARABOLA else 1))
        if self.kernel.shape != BELL:
            in_parallel(cell_moments, len(u), tree.leaves, tree.spans, tree.boxes, u, moments, chunk=1)
        return moments

    def _rows(self, leaves: range) -> Rows:
        chunk = min(self._chunk(True), max(len(leaves) // 4, 16))
        return list_edges(self.tree, self.targets, self.kernel, self.reach, chunk, leaves)

    def _stream(self) -> Iterator[tuple[int, Rows]]:
        """The first node and the rows of each block of the matrix."""
        leaves, step = range(len(self.targets.cells)), 1 + int(STREAMED_EDGES / WIDTH / (1 + self.census.neighbours))
        for start in leaves[::step]:
            yield start * WIDTH, self._rows(leaves[start : start + step])

    def _chunk(self, every_pair: bool) -> int:
        """Leaves that make a few milliseconds of work."""
        return 1 + int(3e5 / (100 + self.census.rim + every_pair * self.census.inside))

    def _stored_size(self) -> float:
        neighbours, rim, inside = self.census
        return self.n * (neighbours * (4 if self.kernel.shape == CONSTANT else 12) + (rim + inside) / 6 + 100)


@compiled
def _narrow_groups(leaves: Array, spans: Array, boxes: Array, bound: float, aggregates: Array) -> None:
    """The largest cells with a squared diameter up to `bound`. A wider leaf is split around some of its points."""
    cell = count = 0
    while cell < len(spans):
        leaf, size = spans[cell, 0], spans[cell, 1]
        members = aggregates[leaf * WIDTH : (leaf + size) * WIDTH]
        diameter = 0.0
        for axis in range(3):
            diameter += (boxes[cell, 4 + axis] - boxes[cell, axis]) ** 2
        if diameter <= bound:
            members[:] = count
            count += 1
            cell += 2 * size - 1
            continue
        cell += 1
        if size == 1:
            free = (1 << len(members)) - 1
            for i in range(len(members)):
                if free >> i & 1:
                    for j in range(i, len(members)):
                        square = 0.0
                        for axis in range(3):
                            square += (leaves[leaf, axis, i] - leaves[leaf, axis, j]) ** 2
                        if free >> j & 1 and square <= bound:
                            members[j] = count
                            free ^= 1 << j
                    count += 1
