"""What the calculus and the solver need from a weight matrix, however it is held."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from .interpolation import Interpolation, SparseInterpolation

ALWAYS_FACTORISED = 1100
"""A coarse level with up to this many aggregates is cheap to factorise, even if its matrix is full."""

Entries = tuple[Array, Array, Array]
"""Rows, columns and values of a sparse matrix. Repeated positions add up."""


class Coarsening(NamedTuple):
    """The graph of the aggregates, whose `links` add up the weights between them, and the way back to the nodes.

    Steps between aggregates have more energy than the smooth function that they stand for, which `overcorrection`
    makes up for.
    """

    aggregates: Array
    links: sparse.csr_array
    interpolation: Interpolation
    overcorrection: float

    @classmethod
    def by_constants(cls, aggregates: Array, links: sparse.csr_array, overcorrection: float) -> "Coarsening":
        """The level from which each node takes the value of its own aggregate."""
        index = np.arange(len(aggregates) + 1, dtype=np.int32)
        constants = sparse.csr_array((np.ones(len(aggregates)), aggregates.view(np.int32), index))
        return cls(aggregates, links, SparseInterpolation(constants), overcorrection)


class Weights(ABC):
    """A symmetric non-negative n × n matrix W with a zero diagonal. Functions on the nodes have shape (columns, n)."""

    n: int
    stored: bool

    finest_tol = 0.0
    """Products may be approximate, and then a solution with a smaller tolerance than this needs the `exact` weights."""

    @abstractmethod
    def multiply(self, u: Array, out: Array | None = None) -> Array:
        """W u."""

    @abstractmethod
    def matrix(self) -> sparse.csr_array:
        """W itself."""

    @abstractmethod
    def count_entries(self) -> int:
        """The number of ordered pairs that are joined."""

    def forecast_entries(self) -> float:
        """About `count_entries`, at once."""
        return self.count_entries()

    @abstractmethod
    def _aggregate(self) -> Array:
        """See `aggregates`."""

    @abstractmethod
    def _coarsen(self, factor: Array | None, leak: Array | None) -> Coarsening:
        """See `coarsen`."""

    @cached_property
    def row_sums(self) -> Array:
        """W 1."""
        return self.multiply(np.ones((1, self.n)))[0]

    @cached_property
    def aggregates(self) -> Array:
        """For each node, the number (uint32) of a small connected group of nodes that it belongs to."""
        return self._aggregate()

    def coarsen(self, factor: Array | None, leak: Array | None) -> Coarsening:
        """The coarse level for the weights factor(x) W_xy factor(y), and a `leak` on the diagonal."""
        return self._plain_coarsening if factor is None and leak is None else self._coarsen(factor, leak)

    def exact(self) -> "Weights":
        """The same weights, with products that are exact but for rounding."""
        return self

    def for_solving(self, factor: Array | None) -> "Weights":
        """Weights that give the same solutions with this factor, and may be quicker. They serve no other factor."""
        return self

    def uncoarsened(self, factor: Array | None) -> Coarsening:
        """The level on which every node is an aggregate of its own."""
        links = self.matrix()
        if factor is not None:
            links.data *= np.repeat(factor, np.diff(links.indptr)) * factor[links.indices]
        return Coarsening.by_constants(np.arange(self.n, dtype=np.uint32), links, overcorrection=1)

    @cached_property
    def _plain_coarsening(self) -> Coarsening:
        return self._coarsen(None, None)

    @cached_property
    def pieces(self) -> Array:
        """For each node, the number of its connected component."""
        from scipy.sparse.csgraph import connected_components

        _, of_aggregates = connected_components(self._plain_coarsening.links, connection="strong")
        return of_aggregates[self.aggregates]


def link_aggregates(parts: list[Entries], size: int) -> sparse.csr_array:
    """The symmetric matrix with these entries below its diagonal."""
    rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
    lower = sparse.csr_array((values, (rows, columns)), shape=(size, size))
    return lower + lower.T
