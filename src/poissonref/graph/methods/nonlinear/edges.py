"""A graph with every edge in memory, which the nonlinear methods need."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ....base.arrays import Array
from ...memory import require_memory
from ...network import Network
from ...rows import Rows

LISTED_BYTES = 48.0
"""What an edge takes while it is listed, with the graph's own copy if that is made on the way."""


class Edges(NamedTuple):
    """Node x is joined to `ends[e]` by `weights[e]` > 0, for e from `starts[x]` to `starts[x + 1]`."""

    starts: Array
    ends: Array
    weights: Array

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Edges":
        """Those of a matrix without zeros, with unsigned indices, which compiled loops need not test for a sign."""
        rows = Rows(matrix.indptr, matrix.indices)
        return cls(rows.starts.view(np.uint64), rows.columns, matrix.data)


def stored_weights(network: Network, title: str, edge_bytes: float = LISTED_BYTES) -> sparse.csr_array:
    """w_xy / `network.unit` between different nodes, in the inner order, without the masses and without zeros.

    The method called `title` takes `edge_bytes` for each entry. The graph must be connected.
    """
    entries = network.weights.forecast_entries()
    what = f"Storing the {entries:.2g} edges of this graph, as {title} must,"
    require_memory(edge_bytes * entries, what, f"Use fewer nodes, or a smaller {network.kind.size_name}.")
    network.require_connected()
    factor = network.inner_factor
    damping = factor / network.inner_masses if factor is not None and network.kind.alpha else None
    weights = network.weights.uncoarsened(damping).links
    weights.eliminate_zeros()
    return weights
