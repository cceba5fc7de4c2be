"""A weight matrix that is held in memory."""

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ..memory import require_memory
from ..rows import Rows
from .aggregation import aggregate, interpolation, without_uneven
from .interpolation import SparseInterpolation
from .weights import Coarsening, Weights, link_aggregates

MATRIX_BYTES = 40.0
"""What an entry takes in the copies that are made on the way to a sorted SciPy matrix."""

OVERCORRECTION = 2
"""The steps between aggregates, each about a ball, have two to three times the energy of a smooth slope."""


class StoredWeights(Weights):
    """W as compressed rows."""

    stored = True

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.n = rows.n
        if not len(rows.values):
            self.row_sums = np.diff(rows.starts).astype(float)

    def multiply(self, u: Array, out: Array | None = None) -> Array:
        return self.rows.multiply(u, out)

    def matrix(self) -> sparse.csr_array:
        entries = len(self.rows.columns)
        what = f"A SciPy matrix of {entries:.2g} entries"
        require_memory(MATRIX_BYTES * entries, what, "Use the graph's own operators.")
        return self.rows.to_scipy(self.n)

    def count_entries(self) -> int:
        return int(np.count_nonzero(self.rows.values)) if len(self.rows.values) else len(self.rows.columns)

    def _aggregate(self) -> Array:
        return aggregate(self.rows)

    def _coarsen(self, factor: Array | None, leak: Array | None) -> Coarsening:
        aggregates = self.aggregates if factor is None else without_uneven(self.aggregates, factor)
        shares, entries = interpolation(self.rows, 0, aggregates, factor, leak)
        links = link_aggregates([entries], shares.shape[1])
        return Coarsening(aggregates, links, SparseInterpolation(shares), OVERCORRECTION)
