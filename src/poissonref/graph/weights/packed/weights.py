"""The stored weights of an ε-graph with the uniform kernel.

The nodes of a leaf have most of their neighbours in common. With 40 each in the plane, about a hundred marks stand for
their 640 edges, and a product takes one masked addition for each.
"""

import numpy as np
from scipy import sparse

from ....base.arrays import Array
from ....base.compiled import compiled, in_parallel
from ....base.lanes import WIDTH, where_set, zeros
from ...kernels import CONSTANT
from ...memory import require_memory
from ...neighbours.marks import Marks
from ...rows import Rows
from ..aggregation import without_uneven
from ..stored import OVERCORRECTION
from ..unstored import ROW_BYTES, UnstoredWeights
from ..weights import Coarsening, Weights, link_aggregates
from .aggregation import aggregate
from .leaves import store_leaf
from .panels import interpolation

FEWEST_EDGES = 1e6
"""A smaller graph is solved in some milliseconds as compressed rows too, which other graphs have compiled already."""

MARK_BYTES = 12
"""A point and a word, held twice while the chunks are joined."""


def packed(source: UnstoredWeights) -> "PackedWeights | None":
    """The same weights as marks, if they are all 1 and that is worth while."""
    if source.kernel.shape != CONSTANT or source.forecast_entries() < FEWEST_EDGES:
        return None
    _, rim, inside = source.census
    require_memory(
        source.n * (MARK_BYTES * (rim + inside) / WIDTH + ROW_BYTES),
        f"Storing the {source.forecast_entries():.2g} edges of this graph",
        'Use a smaller eps, or storage="auto".',
    )
    marks = source.marks()
    return None if marks is None else PackedWeights(source, marks)


class PackedWeights(Weights):
    """W as the marks of its `source`, which lists the edges again if the matrix is asked for."""

    stored = True

    def __init__(self, source: UnstoredWeights, marks: Rows) -> None:
        self.n = source.n
        self._source = source
        self._marks = Marks(0, marks.starts, marks.columns, marks.values)
        self._chunk = marks.chunk

    def multiply(self, u: Array, out: Array | None = None) -> Array:
        out = np.empty((len(u), self.n)) if out is None else out
        in_parallel(_multiply, len(self._marks.starts) - 1, self._marks, u, out, chunk=self._chunk)
        return out

    def matrix(self) -> sparse.csr_array:
        return self._source.matrix()

    def count_entries(self) -> int:
        return int(self.row_sums.sum())

    def _aggregate(self) -> Array:
        return aggregate(self._marks, self.n, self._chunk)

    def _coarsen(self, factor: Array | None, leak: Array | None) -> Coarsening:
        aggregates = self.aggregates if factor is None else without_uneven(self.aggregates, factor)
        panels, entries = interpolation(self._marks, aggregates, factor, leak)
        return Coarsening(aggregates, link_aggregates(entries, panels.size), panels, OVERCORRECTION)


@compiled
def _multiply(start: int, stop: int, marks: Marks, u: Array, out: Array) -> None:
    """The product on some leaves, in two independent sums that keep the processor busy."""
    spare = np.empty(WIDTH)
    one = np.uint64(1)
    for c in range(len(u)):
        f = u[c]
        image = out[c]
        for leaf in range(start, stop):
            entry = np.uint64(marks.starts[leaf])
            end = np.uint64(marks.starts[leaf + 1])
            even = odd = zeros()
            while entry + one < end:
                even = even + where_set(marks.words[entry], f[marks.points[entry]])
                odd = odd + where_set(marks.words[entry + one], f[marks.points[entry + one]])
                entry += one + one
            if entry < end:
                even = even + where_set(marks.words[entry], f[marks.points[entry]])
            store_leaf(image, leaf, even + odd, spare)
