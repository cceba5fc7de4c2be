"""Lipschitz learning: max_y w_xy (u(y) − u(x)) + min_y w_xy (u(y) − u(x)) = 0, with u = g on the labelled nodes."""

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.errors import ConvergenceError
from ..network import Network
from .laplace import pinned
from .nonlinear.edges import Edges, stored_weights
from .nonlinear.peeling import peel
from .nonlinear.unit_labels import extend_columns
from .task import Task

LIGHTEST = 1e-290
"""Relative to the heaviest weight. A lighter edge is given this weight, so that no path's length overflows."""

SURELY_HEAVIER = 1e-250
"""If edges of this weight connect the graph, no slope is so gentle that one of the `LIGHTEST` could match it."""


def solve(network: Network, task: Task, tol: float) -> Array:
    edges = with_lengths(stored_weights(network, task.method.title))

    def extend(given: Array) -> Array:
        u, error = peel(edges, given)
        if error > tol:
            raise ConvergenceError(f"Rounding may leave a relative error of {error:.2g}, and not {tol:.2g}. Raise tol.")
        return u

    return extend_columns(network, pinned(network, task), extend)


def with_lengths(weights: sparse.csr_array) -> Edges:
    """The edges with the lengths 1 / w_xy, in units of the shortest."""
    from scipy.sparse.csgraph import connected_components

    relative = weights.data / weights.data.max()
    if relative.min() < LIGHTEST and connected_components(weights > SURELY_HEAVIER * weights.data.max())[0] > 1:
        raise ConvergenceError(
            f"Some nodes hang by edges of under {SURELY_HEAVIER:g} of the heaviest weight, whose slopes floats cannot "
            "hold. Use a kernel that does not fall so far, or more neighbours."
        )
    return Edges.of(weights)._replace(weights=1 / np.maximum(relative, LIGHTEST))
