"""Sparse matrices as compressed rows, with 32-bit columns, and without values when they are all 1."""

from typing import Any

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from ..base.compiled import bare, in_parallel, inner

NOTHING = np.empty(0)
"""Stands for an array of ones in the compiled loops."""

CHUNKS = 4
CHUNK_ENTRIES = (100_000, 4_000_000)
"""A product is cut into four for the threads. A chunk must be worth a call, yet short enough to let Ctrl-C through."""

TOGETHER = 3
"""The functions that one pass over the entries multiplies. Their independent sums keep the processor busy."""


def index_type(entries: int) -> type[np.signedinteger]:
    """The smaller of SciPy's two types of index, if it can count that many entries."""
    return np.int32 if entries < 2**31 else np.int64


class Rows:
    """A sparse matrix of any shape. Row i has the `columns` and `values` from `starts[i]` to `starts[i + 1]`."""

    def __init__(self, starts: Array, columns: Array, values: Array = NOTHING) -> None:
        self.starts = starts.astype(np.int64, copy=False)
        self.columns = columns.view(np.uint32) if columns.dtype == np.int32 else columns.astype(np.uint32, copy=False)
        self.values = values
        self.n = len(starts) - 1

    @classmethod
    def from_scipy(cls, matrix: sparse.csr_array) -> "Rows":
        """The same matrix, sharing its memory."""
        return cls(matrix.indptr, matrix.indices, NOTHING if (matrix.data == 1).all() else matrix.data)

    @classmethod
    def stacked(cls, blocks: list["Rows"]) -> "Rows":
        """The rows of all the blocks, one after another."""
        lengths = np.concatenate([[0], *(np.diff(block.starts) for block in blocks)])
        columns = np.concatenate([block.columns for block in blocks])
        return cls(lengths.cumsum(), columns, np.concatenate([block.values for block in blocks]))

    def multiply(self, u: Array, out: Array | None = None) -> Array:
        """The product with each row of `u`."""
        out = np.empty((len(u), self.n)) if out is None else out
        in_parallel(_multiply, self.n, self.starts, self.columns, self.values, u, out, chunk=self.chunk)
        return out

    def joined(self, other: "Rows") -> "Rows":
        """The matrix in which each row has the entries of this one, and then those of the other."""
        lengths = np.column_stack([np.diff(self.starts), np.diff(other.starts)])
        is_own = np.repeat(np.tile([True, False], self.n), lengths.ravel())

        def interleaved(own: Array, others: Array) -> Array:
            entries = np.empty(len(is_own), own.dtype)
            entries[is_own] = own
            entries[~is_own] = others
            return entries

        values = interleaved(self.values, other.values) if len(self.values) or len(other.values) else NOTHING
        return Rows(self.starts + other.starts, interleaved(self.columns, other.columns), values)

    def to_scipy(self, width: int) -> sparse.csr_array:
        """A SciPy matrix with `width` columns, which shares no memory with this one."""
        index = index_type(len(self.columns))
        values = self.values.copy() if len(self.values) else np.ones(len(self.columns))
        return sparse.csr_array((values, self.columns.astype(index), self.starts.astype(index)), (self.n, width))

    @property
    def chunk(self) -> int:
        """The rows that one thread takes at a time."""
        entries = len(self.columns) + self.n + 1
        least, most = CHUNK_ENTRIES
        return 1 + self.n * min(max(entries // CHUNKS, least), most) // entries


def breadth_first(matrix: sparse.csr_array) -> Array:
    """An order of a symmetric matrix's nodes in which neighbours are close: by steps from a node at one end."""
    from scipy.sparse.csgraph import breadth_first_order

    order = np.array([np.diff(matrix.indptr).argmax()])
    for _ in range(2):
        order = breadth_first_order(matrix, order[-1], return_predecessors=False)
    unreached = np.flatnonzero(np.bincount(order, minlength=matrix.shape[0]) == 0)
    return np.concatenate([order, unreached], dtype=np.intp)


@bare
def _multiply(start: int, stop: int, starts: Array, columns: Array, values: Array, u: Array, out: Array) -> None:
    """Some rows of the product. Indices are unsigned, so that numba does not test each for a negative value."""
    one = np.uint64(1)
    grouped = len(u) // TOGETHER * TOGETHER
    for c in range(0, grouped, TOGETHER):
        first, second, third = u[c], u[c + 1], u[c + 2]
        for i in range(np.uint64(start), np.uint64(stop)):
            begin = np.uint64(starts[i])
            end = np.uint64(starts[i + one])
            out[c, i], out[c + 1, i], out[c + 2, i] = _three_sums(begin, end, columns, values, first, second, third)
    for c in range(grouped, len(u)):
        f = u[c]
        for i in range(np.uint64(start), np.uint64(stop)):
            out[c, i] = _one_sum(np.uint64(starts[i]), np.uint64(starts[i + one]), columns, values, f)


@inner
def _three_sums(
    entry: Any, end: Any, columns: Array, values: Array, first: Array, second: Array, third: Array
) -> tuple[float, float, float]:
    """One row times three functions."""
    x = y = z = 0.0
    while entry < end:
        j = columns[entry]
        if len(values) > 0:
            x += values[entry] * first[j]
            y += values[entry] * second[j]
            z += values[entry] * third[j]
        else:
            x += first[j]
            y += second[j]
            z += third[j]
        entry += np.uint64(1)
    return x, y, z


@inner
def _one_sum(entry: Any, end: Any, columns: Array, values: Array, f: Array) -> float:
    """One row times one function, four entries at a time and in two independent sums."""
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    x = y = 0.0
    while entry + three < end:
        p = f[columns[entry]]
        q = f[columns[entry + one]]
        r = f[columns[entry + two]]
        s = f[columns[entry + three]]
        if len(values) > 0:
            p *= values[entry]
            q *= values[entry + one]
            r *= values[entry + two]
            s *= values[entry + three]
        x += p + q
        y += r + s
        entry += four

    if entry < end:  # The last one to three entries, without a loop of unpredictable length.
        last = end - one
        middle = min(entry + one, last)
        p = f[columns[entry]]
        q = f[columns[middle]]
        r = f[columns[last]]
        if len(values) > 0:
            p *= values[entry]
            q *= values[middle]
            r *= values[last]
        x += p + q * (middle > entry) + r * (last > middle)
    return x + y
