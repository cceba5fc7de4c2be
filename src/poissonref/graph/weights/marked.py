"""The weights of an ε-graph in four to ten coordinates, which list no edges.

A ball in so many dimensions is nearly all rim, so sums over whole cells would save little, and most of the time goes
into finding the pairs. Their marks are therefore kept between products, up to a fixed size. The rest are found again.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.compiled import in_parallel
from ...base.lanes import WIDTH
from ...base.memory import available_memory
from ..kernels import CONSTANT, OTHER, Kernel, strong_length
from ..memory import fits, require_memory
from ..neighbours.box_tree import BoxTree
from ..neighbours.marks import Marks, as_rows, box_search, gather, mark
from ..neighbours.reach import Reach
from ..rows import Rows
from .aggregation import STRONG, interpolation
from .marked_sums import BYTES, group_sums, unit_sums, weighted_sums
from .stored import StoredWeights
from .weights import Coarsening, Weights, link_aggregates

KEPT_BYTES = 1e9
KEPT_SHARE = 0.25
"""Marks are kept up to this size, and up to this share of the available memory."""

MARK_BYTES = 6

CENSUS_LEAVES = 32
"""So many leaves give the number of neighbours to about 10%."""

CHUNK_MARKS = 1_000_000
MARKS_A_NODE = 4
"""A chunk takes some milliseconds. It has sums of its own at all nodes, and so also several marks for each."""

BATCH_VALUES = 2**23
"""The chunks that run together hold at most so many sums."""

STREAMED_EDGES = 2_000_000
"""About this many edges are listed at a time."""

LEAST_CHUNKS = 8
"""Edges are stored in at least so many chunks, for the threads."""

FEW_NEIGHBOURS = 400
"""With fewer, a solve has many iterations, and the smooth coarse level of a stored graph repays its edges."""

PLAIN_EDGE_BYTES = 8
WEIGHTED_EDGE_BYTES = 24
"""A column, and a weight, each held twice while the blocks are joined."""

MEMORY_SHARE = 0.6
"""Edges are stored unasked only within this share of the available memory, which leaves room for the solve."""

DENSE_GROUPS = 2000
"""The weights between up to so many aggregates are added up in a full matrix."""

GROUP_WIDTHS = (0.75, 1.0)
CHEAP_GROUPS = 500
"""Radii of aggregates, over the longest strong edge. Narrow ones save two iterations, which repays only a few."""

OVERCORRECTION = 0.9
"""This took the fewest iterations in cubes, tori and long bars. From 0.8 to 1.3 they differ by one or two."""


class MarkedWeights(Weights):
    """W between the points of a box tree, or from other `targets` to them."""

    stored = False

    def __init__(self, tree: BoxTree, kernel: Kernel, reach: Reach, targets: BoxTree | None = None) -> None:
        self.tree = tree
        self.kernel = kernel
        self.n = (targets or tree).n
        self._search = box_search(tree, targets or tree, reach)
        self._leaves = range(len(self._search.targets))
        self._kept: dict[int, Marks] = {}
        self._room = min(KEPT_BYTES, KEPT_SHARE * available_memory()) if targets is None else 0

        step = max(1, len(self._leaves) // CENSUS_LEAVES)
        sample = [mark(self._search, range(leaf, leaf + 1), False).words for leaf in self._leaves[step // 2 :: step]]
        self._marks_a_leaf = sum(map(len, sample)) / len(sample)
        self._neighbours = np.unpackbits(np.concatenate(sample).view(np.uint8)).sum() / (WIDTH * len(sample))

    def is_worth_storing(self) -> bool:
        """Whether stored edges fit with room to spare, and make a solve faster."""
        size = self._stored_size()
        saves_weights = self.kernel.shape == OTHER or (self.kernel.shape != CONSTANT and size < KEPT_BYTES)
        return (self._neighbours < FEW_NEIGHBOURS or saves_weights) and fits(size, MEMORY_SHARE)

    def store(self) -> StoredWeights:
        """The same weights, in memory."""
        require_memory(
            self._stored_size(),
            f"Storing the {self.n * self._neighbours:.2g} edges of this graph",
            'Use a smaller eps, or storage="auto" and no operation that needs the matrix.',
        )
        if self.kernel.shape == OTHER:  # A callable may not be safe on other threads.
            return StoredWeights(Rows.stacked([rows for _, rows in self._stream()]))
        step = min(self._streamed_leaves(), 1 + len(self._leaves) // LEAST_CHUNKS)
        blocks = in_parallel(self._rows, len(self._leaves), chunk=step)
        return StoredWeights(Rows.stacked(blocks))

    def multiply(self, u: Array, out: Array | None = None) -> Array:
        out = np.empty((len(u), self.n)) if out is None else out
        if self.kernel.shape == OTHER:
            for first, rows in self._stream():
                out[:, first : first + rows.n] = rows.multiply(u)
            return out
        padded = np.zeros((len(u), WIDTH * len(self.tree.leaves)))
        padded[:, : self.tree.n] = u

        def add(marks: Marks, sums: Array) -> None:
            if self.kernel.shape == CONSTANT and self._search.same:
                unit_sums(marks, padded, sums, np.empty((2, BYTES)))
            else:
                weighted_sums(self._search, marks, padded, sums, np.empty((len(u), WIDTH)))

        out[:] = self._sum_over_marks(add, (len(u), WIDTH * len(self._leaves)))[:, : self.n]
        return out

    def matrix(self) -> sparse.csr_array:
        return self.store().matrix()

    def count_entries(self) -> int:
        if self.kernel.shape == CONSTANT:
            return int(self.row_sums.sum())
        if self.kernel.shape == OTHER:
            return sum(int(np.count_nonzero(rows.values)) for _, rows in self._stream())
        ones = np.ones((1, WIDTH * len(self._leaves)))
        counts = self._sum_over_marks(
            lambda marks, sums: unit_sums(marks, ones, sums, np.empty((2, BYTES))), ones.shape
        )
        return int(counts.sum())

    def _aggregate(self) -> Array:
        """Each node has a strong edge to the first node of its aggregate."""
        for width in GROUP_WIDTHS:
            groups = gather(self._search, width * strong_length(self.kernel, STRONG), self.n)
            if groups.max() < CHEAP_GROUPS:
                break
        return groups

    def _coarsen(self, factor: Array | None, leak: Array | None) -> Coarsening:
        groups = self.aggregates
        size = int(groups.max()) + 1
        if self.kernel.shape == OTHER or size > DENSE_GROUPS:
            entries = [interpolation(rows, first, groups, factor, None)[1] for first, rows in self._stream()]
            return Coarsening.by_constants(groups, link_aggregates(entries, size), OVERCORRECTION)
        factors = np.ones(self.n) if factor is None else factor

        def add(marks: Marks, sums: Array) -> None:
            group_sums(self._search, marks, groups, factors, sums, np.empty((size, WIDTH)))

        one_way = self._sum_over_marks(add, (size, size))
        np.fill_diagonal(one_way, 0)
        return Coarsening.by_constants(groups, sparse.csr_array(one_way + one_way.T), OVERCORRECTION)

    def _sum_over_marks(self, add: Callable[[Marks, Array], None], shape: tuple[int, int]) -> Array:
        """Let `add` put each chunk of marks into zeros of this shape, and add those up in a fixed order."""
        marks_a_chunk = max(CHUNK_MARKS, MARKS_A_NODE * self.n) * (2 if self._search.same else 1)
        step = 1 + int(marks_a_chunk / (1 + self._marks_a_leaf))
        chunks = [self._leaves[start : start + step] for start in self._leaves[::step]]

        def part(index: int, _: int, batch: list[range]) -> Array:
            sums = np.zeros(shape)
            add(self._marks(batch[index]), sums)
            return sums

        total = np.zeros(shape)
        together = 2 + BATCH_VALUES // total.size
        for start in range(0, len(chunks), together):
            batch = chunks[start : start + together]
            for sums in in_parallel(part, len(batch), batch, chunk=1):
                total += sums
        return total

    def _marks(self, leaves: range) -> Marks:
        """Those of a chunk, with one for each pair."""
        marks = self._kept.get(leaves.start)
        if marks is None:
            marks = mark(self._search, leaves, earlier_only=self._search.same)
            if MARK_BYTES * len(marks.words) < self._room:
                self._room -= MARK_BYTES * len(marks.words)
                self._kept[leaves.start] = marks
        return marks

    def _rows(self, start: int, stop: int) -> Rows:
        """Those of some leaves of the targets."""
        rows = as_rows(self._search, mark(self._search, range(start, stop), earlier_only=False), self.kernel)
        return Rows(rows.starts[: self.n - start * WIDTH + 1], rows.columns, rows.values)

    def _stream(self) -> Iterator[tuple[int, Rows]]:
        """The first node and the rows of each block of the matrix."""
        step = self._streamed_leaves()
        for start in self._leaves[::step]:
            yield start * WIDTH, self._rows(start, min(start + step, len(self._leaves)))

    def _streamed_leaves(self) -> int:
        return 1 + int(STREAMED_EDGES / WIDTH / (1 + self._neighbours))

    def _stored_size(self) -> float:
        return self.n * self._neighbours * (PLAIN_EDGE_BYTES if self.kernel.shape == CONSTANT else WEIGHTED_EDGE_BYTES)

    def __getstate__(self) -> dict[str, Any]:
        freed = sum(MARK_BYTES * len(marks.words) for marks in self._kept.values())
        return self.__dict__ | {"_kept": {}, "_room": self._room + freed}
