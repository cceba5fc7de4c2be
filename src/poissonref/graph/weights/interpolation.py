"""The way from values on the aggregates to values on the nodes, and back."""

from functools import cached_property
from typing import Protocol

from scipy import sparse

from ...base.arrays import Array
from ..rows import Rows


class Interpolation(Protocol):
    """A matrix P with a row for each node and a column for each aggregate. Functions have a row a column."""

    def prolong(self, values: Array, out: Array) -> None:
        """Write P values to `out`."""

    def restrict(self, u: Array) -> Array:
        """Pᵀ u."""


class SparseInterpolation:
    """P and its transpose as compressed rows."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self._matrix = matrix
        self._rows = Rows.from_scipy(matrix)

    def prolong(self, values: Array, out: Array) -> None:
        self._rows.multiply(values, out)

    def restrict(self, u: Array) -> Array:
        return self._columns.multiply(u)

    @cached_property
    def _columns(self) -> Rows:
        return Rows.from_scipy(self._matrix.T.tocsr())
