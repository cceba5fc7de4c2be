"""A weight matrix of the caller's own, with a scale and a limit that are only stated."""

from typing import Any

import numpy as np
from scipy import sparse

from ...base.arrays import Array, as_count, as_finite, as_positive
from ...base.errors import InputError
from ...base.rounding import is_single
from ...problem.limit import Limit
from ..memory import MAX_NODES, NODE_BYTES, require_memory
from ..rows import Rows, breadth_first
from ..weights.stored import StoredWeights
from .kind import Assembly, Kind

DOUBLE_ASYMMETRY = 1e-10
SINGLE_ASYMMETRY = 1e-5
"""The relative asymmetry that rounding may leave in weights, which are often exponentials of long sums."""

CACHED_NODES = 30_000
"""Past this many nodes a function leaves the processor's cache, so neighbours should be close in memory."""

ENTRY_BYTES = 60
"""What an entry of the matrix takes while it is checked and sorted."""


class GivenWeights(Kind):
    """Any symmetric non-negative matrix."""

    title = "graph from weights"
    is_stated = True

    def __init__(self, matrix: Any, dim: int | None, scale: float, limit: Limit | None, alpha: float = 0.0) -> None:
        super().__init__(dim, alpha)
        if limit is not None and (self.alpha or not isinstance(limit, Limit)):
            raise InputError("limit must be a Limit, that of W as given. Apply alpha to W first, or omit one of them.")
        self._limit = limit
        self._assembly = _assembled(_as_symmetric(matrix), as_positive(scale, "scale"))

    @property
    def limit(self) -> Limit | None:
        return self._limit

    def assemble(self, points: Array | None, sampled: bool) -> Assembly:
        n = self._assembly.weights.n
        if points is not None and len(points) != n:
            raise InputError(f"There are {len(points)} points for {n} rows of W. Give one for each row.")
        return self._assembly

    def on_part(self, matrix: Any, nodes: Array) -> Kind:
        part = matrix()[nodes][:, nodes]
        return GivenWeights(part, self.dim, self._assembly.scale, self.limit).with_period(self.period)


def _assembled(matrix: sparse.csr_array, scale: float) -> Assembly:
    n = matrix.shape[0]
    loops = matrix.diagonal()
    matrix = matrix - sparse.diags_array(loops)
    unit = float(matrix.data.max()) if matrix.nnz else 1.0
    order = np.arange(n)
    if n > CACHED_NODES:
        order = breadth_first(matrix)
        matrix = matrix[order]
        matrix.indices = np.argsort(order).astype(matrix.indices.dtype)[matrix.indices]
    matrix.data /= unit
    weights = StoredWeights(Rows.from_scipy(matrix))
    return Assembly(weights, order, unit, loops[order] / unit, scale, volumes=np.broadcast_to(1.0, n))


def _as_symmetric(weights: Any) -> sparse.csr_array:
    """A clean float64 matrix. An asymmetry within the rounding of the weights is averaged away."""
    given = weights if sparse.issparse(weights) else as_finite(weights, "The weights")
    if given.ndim != 2 or given.shape[0] != given.shape[1]:
        raise InputError(f"The weights must be a square matrix, but have shape {given.shape}.")
    count = as_count(given.shape[0], "The number of nodes", least=2, most=MAX_NODES)
    require_memory(
        count * NODE_BYTES + ENTRY_BYTES * given.size, f"A graph of {count:,} nodes", "Use a smaller matrix."
    )
    if given.dtype.kind not in "biuf":
        raise InputError(f"The weights must be real numbers, not {given.dtype}.")
    matrix = sparse.csr_array(given, dtype=float, copy=True)
    matrix.sum_duplicates()
    bad = np.flatnonzero(~(np.isfinite(matrix.data) & (matrix.data >= 0)))
    if len(bad):
        row = np.searchsorted(matrix.indptr, bad[0], side="right") - 1
        value = matrix.data[bad[0]]
        raise InputError(
            f"The weights must be finite and non-negative, but W[{row}, {matrix.indices[bad[0]]}] is "
            f"{'NaN' if np.isnan(value) else value}. Pass the weight matrix itself, with that entry replaced."
        )
    transposed = matrix.T.tocsr()
    difference = matrix - transposed
    if not difference.nnz:
        return matrix
    total = matrix + transposed
    rounding = SINGLE_ASYMMETRY if is_single(matrix.data, weights) else DOUBLE_ASYMMETRY
    rows, columns = (abs(difference) > rounding * total).nonzero()
    if len(rows):
        i = rows[0]
        j = columns[0]
        raise InputError(
            f"The weights must be symmetric, but W[{i}, {j}] = {matrix[i, j]:.12g} and W[{j}, {i}] = "
            f"{matrix[j, i]:.12g}. Pass (W + W.T) / 2 or W.maximum(W.T)."
        )
    return total / 2
