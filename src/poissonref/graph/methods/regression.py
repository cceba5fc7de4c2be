"""Laplacian regression: u + τLˢu = data, which has the least ‖u − data‖² + τ⟨u, Lˢu⟩.

The condition of that equation grows like the s-th power of the Laplacian's. With the resolvent R = (1 + τ^(1/s) L)⁻¹ it
reads (Rˢ + (1 − R)ˢ) u = Rˢ data. R has its spectrum in [0, 1], so this has a condition of 2^(s−1) for any τ and graph.

There is no `equation`: the diagnosis takes one to hold up to a constant and a factor on L, and this does not.
"""

import math

import numpy as np
from numpy.polynomial import chebyshev

from ...base.arrays import Array
from ..memory import require_columns
from ..network import Network
from ..operators.inverse_powers import nested_solves
from ..solver.resolvent import Resolvent
from .labelled_sets import nodes_in
from .task import Task

EPSILON = float(np.finfo(float).eps)

SERIES_DEGREE = 160
"""The Chebyshev series of 1 / (rˢ + (1 − r)ˢ) has fallen to rounding by then, for every power up to 6."""

MARGIN = 4
"""The errors of all solves add up, so each keeps its own part of the result this far below the tolerance."""

FAINT_SHIFT = 1e-3
MOST_TERMS = 8
"""With a shift that sums to this share of one degree, each inverse power gains three digits or more on most graphs."""

ROUGHEST = 0.1
"""The last terms of the series hardly matter, but a solver's estimate of a larger error than this means little."""


def solve(network: Network, task: Task, tol: float) -> Array:
    method = task.method
    assert task.problem is not None and method.data is not None
    data = method.data(nodes_in(network, task.problem, "A formula for the data"))
    parameters = method.parameters
    return smoothed(network, data.reshape(network.n, *method.shape), parameters["tau"], parameters["power"], tol)


def smoothed(network: Network, data: Array, tau: float, power: int, tol: float) -> Array:
    """u for `data` on the nodes, to `tol` times their range. It has their mean."""
    network.require_connected()
    f, ndim = network.inward(data)
    require_columns(network.n, 2 * len(f))
    time = tau ** (1 / power) * network.scale
    if 2 * time * network.inner_neighbour_degree.max() <= EPSILON ** (1 / power):  # τLˢ is below rounding.
        return network.outward(f, ndim)

    masses = network.inner_masses * np.ones(network.n)
    mean = np.average(f, axis=1, weights=masses)[:, None]
    shift = 1 / (time * network.unit)
    u = _by_inverse_powers(network, f - mean, shift, power, tol / MARGIN)
    if u is None:
        resolvent = Resolvent(network.weights, network.order, network.inner_factor, masses, shift)
        averaged = f
        for _ in range(power):
            averaged = resolvent(averaged, tol / (MARGIN * 2 ** (power - 1)))
        u = _sum_series(_series(power, tol / MARGIN), resolvent, averaged, tol / MARGIN)
    return network.outward(u + mean, ndim)


def _by_inverse_powers(network: Network, f: Array, shift: float, power: int, tol: float) -> Array | None:
    """u = −Σ (−τLˢ)⁻ᵏ f over k ≥ 1, for a centred f, if τ is so large that this is quick.

    The resolvent is then so nearly singular that its solver would need every edge in memory.
    """
    is_huge = shift * network.n < FAINT_SHIFT * network.inner_neighbour_degree.max() / network.unit
    if not is_huge or network.system.weak_cut:
        return None
    u = np.zeros_like(f)
    term = -f
    for _ in range(MOST_TERMS):
        term = -nested_solves(network, network.inner_masses * term, power, tol, shift)
        u += term
        if (abs(term).max(axis=1) <= tol * abs(u).max(axis=1)).all():
            return u
    return None


def _series(power: int, tol: float) -> Array:
    """The c_k in 1 / (rˢ + (1 − r)ˢ) = Σ c_k T_k(2r − 1), as far as they matter."""

    def inverse(r: Array) -> Array:
        return 1 / (r**power + (1 - r) ** power)

    coefficients = chebyshev.Chebyshev.interpolate(inverse, SERIES_DEGREE, domain=[0, 1]).coef
    rounding = math.sqrt(SERIES_DEGREE) * EPSILON * 2**power
    return chebyshev.chebtrim(coefficients, max(tol / MARGIN, rounding))


def _sum_series(coefficients: Array, resolvent: Resolvent, v: Array, tol: float) -> Array:
    """Σ c_k T_k(2R − 1) v. The solve for a term is only as accurate as that term and the later ones need."""
    total = coefficients[0] * v
    previous = np.zeros_like(v)
    current = v
    for k in range(1, len(coefficients)):
        later = abs(coefficients[k:])
        influence = float(later @ np.arange(1, len(later) + 1))  # An error grows linearly through the later terms.
        shifted = 2 * resolvent(current, min(tol / influence, ROUGHEST)) - current
        previous, current = current, shifted if k == 1 else 2 * shifted - previous
        total += coefficients[k] * current
    return total
