"""Solving for each column of the labels on its own, with the labels moved onto the range from −½ to ½."""

from collections.abc import Callable

import numpy as np

from ....base.arrays import Array
from ...memory import require_columns
from ...network import Network
from ..laplace import Pinned

OPPOSITE = 1e-15
"""Two columns that cancel to this share of their range differ by rounding alone, as those of two classes do."""

Extension = Callable[[Array], Array]
"""From an inner function that is NaN on the unlabelled nodes, to the solution."""


def extend_columns(network: Network, held: Pinned, extend: Extension) -> Array:
    """The solution of a method that commutes with u ↦ au + b. An error of `extend` is one relative to the range."""
    labels = held.values.reshape(len(held.nodes), -1)
    require_columns(network.n, labels.shape[1])
    spans = np.ptp(labels, axis=0)
    centres = labels.min(axis=0) + spans / 2
    units = (labels - centres) / np.where(spans > 0, spans, 1)

    def extended(column: int) -> Array:
        if not spans[column]:
            return np.zeros(network.n)
        given = np.full(network.n, np.nan)
        given[network.rank[held.nodes]] = units[:, column]
        return extend(given) if len(held.nodes) < network.n else given

    if len(spans) == 2 and abs(units.sum(axis=1)).max() <= OPPOSITE:
        inner = np.outer([1, -1], extended(0))
    else:
        inner = np.array([extended(column) for column in range(len(spans))])
    u = centres + spans * network.outward(inner, 2)
    u[held.nodes] = labels
    return u.reshape(network.n, *held.values.shape[1:])
