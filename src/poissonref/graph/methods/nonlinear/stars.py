"""The edges from each free node to its neighbours, over which its equation sums."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ....base.arrays import Array
from ....base.compiled import bare
from ...network import Network
from ...rows import Rows


class Stars:
    """Functions on the free nodes have the shape of `free`, and functions on their edges that of `shares`.

    The `shares` are m(x) w_xy m(y) over their `totals` at each free node x.
    """

    def __init__(self, network: Network, weights: sparse.csr_array, free: Array) -> None:
        rows = weights[free]
        masses = np.ones(network.n) * network.inner_masses
        self.n = network.n
        self.free = free
        self.ends = rows.indices
        self._unsigned = Rows(rows.indptr, rows.indices)
        self._starts = rows.indptr
        self._degrees = np.diff(rows.indptr)
        products = self.spread(masses[free]) * masses[self.ends] * rows.data
        self.totals = self.sum(products)
        self.shares = products / self.spread(self.totals)

    def extended(self, values: Array) -> Array:
        """The function on all nodes that is zero on the held ones."""
        u = np.zeros(self.n)
        u[self.free] = values
        return u

    def spread(self, values: Array) -> Array:
        """Each free node's value, on each of its edges."""
        return np.repeat(values, self._degrees)

    def rises(self, u: Array) -> Array:
        """u(y) − u(x), for u on all nodes."""
        return u.take(self.ends) - self.spread(u[self.free])

    def outflow(self, conductances: Array, u: Array) -> Array:
        """Σ_y c_xy (u(x) − u(y)), for u on all nodes. NumPy's `sum` of `rises` takes several times as long."""
        flows = np.empty(len(self.free))
        _outflow(self._unsigned.starts.view(np.uint64), self._unsigned.columns, conductances, u[self.free], u, flows)
        return flows

    def sum(self, terms: Array) -> Array:
        return np.add.reduceat(terms, self._starts[:-1])

    def max(self, terms: Array) -> Array:
        return np.maximum.reduceat(terms, self._starts[:-1])

    def among_free(self, terms: Array) -> sparse.csr_array:
        """The square matrix of the terms on the edges that join two free nodes."""
        is_inner, columns, starts = self._inner
        return sparse.csr_array((terms[is_inner], columns.copy(), starts.copy()), shape=(len(self.free),) * 2)

    @cached_property
    def _inner(self) -> tuple[Array, Array, Array]:
        numbers = np.full(self.n, -1, self.ends.dtype)
        numbers[self.free] = np.arange(len(self.free))
        columns = numbers[self.ends]
        is_inner = columns >= 0
        starts = np.zeros_like(self._starts)
        starts[1:] = self.sum(is_inner.astype(starts.dtype)).cumsum()
        return is_inner, columns[is_inner], starts


@bare
def _outflow(starts: Array, ends: Array, conductances: Array, centres: Array, u: Array, flows: Array) -> None:
    for row in range(len(flows)):
        flow = 0.0
        for edge in range(starts[row], starts[row + 1]):
            flow += conductances[edge] * (centres[row] - u[ends[edge]])
        flows[row] = flow
