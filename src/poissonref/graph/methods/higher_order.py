"""Higher-order Laplace learning: the least ⟨u, Lˢu⟩ with u = g on the labelled nodes, so that Lˢu = 0 on the others.

There is no `equation`: Lˢ would magnify the error of any solver's values until no residual said anything.
"""

import contextlib

import numpy as np

from ...base.arrays import Array
from ...base.compiled import serial_blas
from ...base.errors import ConvergenceError
from ..memory import VALUE_BYTES, fits, require_columns
from ..network import Network
from ..operators.inverse_powers import nested_solves
from ..solver.powers import HeldPower
from .laplace import Pinned, harmonic, pinned
from .task import Task

FEW_LABELS = {2: 8, 3: 30}
FEW_FOR_HIGH_POWERS = 300
"""Up to so many labelled nodes, by the power, one Green's function for each is quicker than the iteration for many."""

LOOSEST = 1e-6
"""A power magnifies the errors of its solves, and an estimate of the result's error holds only once they are small."""

AGREEMENT = 0.1
"""Two tries share some of their error, so they must agree to this share of `tol`."""

REFINEMENTS = (1e-2, 1e-3, 1e-4)
"""Shares of `tol` for the nested solves. Each try has its own, so that two tries have different errors."""


def solve(network: Network, task: Task, tol: float) -> Array:
    held = pinned(network, task)
    power = task.method.parameters["power"]
    if power == 1 or len(held.nodes) == network.n:
        return harmonic(network, held, tol)
    network.require_connected()
    labels = held.values.reshape(len(held.nodes), -1)
    require_columns(network.n, labels.shape[1])
    centre = labels.mean(axis=0)  # The tolerance then holds for the range of the values, however large they are.
    centred = _interpolant(network, Pinned(held.nodes, labels - centre), power, min(tol, LOOSEST))
    u = network.outward(centred, 2) + centre
    u[held.nodes] = labels
    return u.reshape(network.n, *held.values.shape[1:])


def _interpolant(network: Network, held: Pinned, power: int, tol: float) -> Array:
    """The solution as an inner function."""
    nodes = network.rank[held.nodes]
    start = np.zeros((held.values.shape[1], network.n))
    start[:, nodes] = held.values.T
    if not start.any():
        return start

    has_few = len(nodes) <= FEW_LABELS.get(power, FEW_FOR_HIGH_POWERS) and fits(VALUE_BYTES * len(nodes) * network.n)
    if has_few and network.system.weak_cut is None:  # Across a weak cut, Green's functions are too large to subtract.
        with contextlib.suppress(ConvergenceError, np.linalg.LinAlgError), serial_blas:
            return _from_greens_functions(network, nodes, held.values.T, power, tol)

    is_held = np.zeros(network.n, bool)
    is_held[nodes] = True
    masses = network.inner_masses * np.ones(network.n)
    return HeldPower(network.weights, network.order, network.inner_factor, masses, is_held, power).solve(start, tol)


def _from_greens_functions(network: Network, nodes: Array, labels: Array, power: int, tol: float) -> Array:
    """u = a constant + Σ aᵢ L⁻ˢ(δᵢ − δ₀), with the aᵢ for which u = g. The `nodes` and the result are inner.

    Close labels make the terms cancel. So the sum is solved for again as a whole, and fitted again, until it stays.
    """
    dipoles = np.zeros((len(nodes) - 1, network.n))
    dipoles[:, nodes[0]] = -1
    dipoles[np.arange(len(dipoles)), nodes[1:]] = 1
    greens = nested_solves(network, dipoles, power, tol * REFINEMENTS[0])
    at_labels = greens[:, nodes[1:]] - greens[:, nodes[:1]]

    def fitted(u: Array) -> tuple[Array, Array]:
        """u with the terms that bring it to the labels, and their aᵢ."""
        misfit = labels - u[:, nodes]
        strengths = np.linalg.solve(at_labels.T, (misfit[:, 1:] - misfit[:, :1]).T).T
        u = u + strengths @ greens
        return u + (labels[:, :1] - u[:, nodes[:1]]), strengths

    u, strengths = fitted(np.zeros((len(labels), network.n)))
    for share in REFINEMENTS:
        previous = u
        u, change = fitted(nested_solves(network, strengths @ dipoles, power, tol * share / 2))
        strengths += change
        if (abs(u - previous).max(axis=1) <= AGREEMENT * tol * abs(u).max(axis=1)).all():
            return u
    raise ConvergenceError("The labels are too close together for their Green's functions to be told apart.")
