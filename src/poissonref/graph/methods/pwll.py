"""Poisson-reweighted Laplace learning: the weights γ(x)γ(y) w_xy, where γ solves a Poisson equation with poles at Γ."""

import numpy as np

from ...base.arrays import Array
from ...problem.method import PWLL_FLOOR
from ..network import Network
from .laplace import harmonic, pinned
from .poisson import solve_source
from .task import Task


def solve(network: Network, task: Task, tol: float) -> Array:
    held = pinned(network, task)
    gamma = weight(network, held.nodes, tol)
    gamma -= gamma.min()
    gamma += PWLL_FLOOR * np.average(gamma, weights=network.masses) or 1
    return harmonic(network, held, tol, gamma)


def weight(network: Network, nodes: Array, tol: float) -> Array:
    """γ with laplacian(γ) = Σ_z (δ_z − 1) and weighted mean zero. The printed δ_z − 1/n does not sum to zero."""
    source = np.full(network.n, -float(len(nodes)))
    source[nodes] += network.n if network.masses is None else 1 / network.masses[nodes]
    return solve_source(network, source, tol)
