"""Poisson learning (1.5): laplacian(u) = Σ cᵢ δ_τ(zᵢ), with Σ deg · u = 0."""

import numpy as np

from ...base.arrays import Array
from ...base.balance import without_imbalance
from ...problem.labels.sources import Sources, labelled
from ..network import Network
from ..operators.calculus import laplacian
from ..operators.sources import node_source
from .prediction import leading_columns
from .task import Task


def solve(network: Network, task: Task, tol: float) -> Array:
    return solve_source(network, source(network, task), tol)


def equation(network: Network, task: Task, values: Array) -> tuple[Array, Array]:
    return laplacian(network, values), source(network, task).reshape(values.shape)


def predict(network: Network, task: Task, tol: float) -> Array:
    given = task.labels
    assert isinstance(given, Sources)

    def solution(labels: Array) -> Array:
        return solve(network, task._replace(labels=labelled(given.points, labels)), tol)

    return leading_columns(solution, given.values)


def source(network: Network, task: Task) -> Array:
    """The right-hand side, as a function on the nodes."""
    return node_source(network, task.labels, task.problem, task.radius, task.profile)


def solve_source(network: Network, f: Array, tol: float) -> Array:
    """u with laplacian(u) = f and Σ deg · u = 0, for values f on the nodes whose mean is zero."""
    network.require_connected()
    load, ndim = network.inward(f)
    load *= network.inner_masses / (network.scale * network.unit)  # The masses make the system symmetric.
    u = network.system.solve(without_imbalance(load, axis=1), tol)[0]
    centring = network.inner_degree * network.inner_masses
    u -= np.einsum("ij,j->i", u, centring / centring.sum())[:, None]
    return network.outward(u, ndim)
