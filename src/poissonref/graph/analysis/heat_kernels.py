"""The two approximations of the graph heat kernel (WD⁻¹)ᵏδ_z. Neither depends on a sample."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, as_count, as_positive
from ...base.errors import InputError
from ...base.public import public
from ...problem.problem import Problem
from ..graph import Graph
from ..kernels import Kernel, Profile, log_ball_volume
from ..operators.calculus import MAX_STEPS


@public
def averaged_heat_kernel(
    problem: Problem,
    source: ArrayLike,
    points: ArrayLike,
    eps: float,
    steps: int,
    kernel: str | Profile = "uniform",
    *,
    nodes: int | None = None,
) -> Array:
    """Mᵏδ_z at the points: the limit as n → ∞ at fixed ε, with z = `source` and k = `steps`.

    M is the nonlocal average M φ(x) = ∫η_ε(x − y) φ(y) ρ(y) / ρ_ε(y) dy, with ρ_ε = η_ε ∗ ρ. The integrals use a
    quadrature rule of about `nodes` nodes, by default 2,000 in each ε-ball but at most 500,000 in all.
    """
    (centre, places), eps = _places(problem, source, points), as_positive(eps, "eps")
    steps, dim = as_count(steps, "steps", most=MAX_STEPS), problem.domain.dim
    balls = problem.domain.measure / (math.exp(log_ball_volume(dim)) * eps**dim)
    count = int(np.clip(2000 * balls, 10_000, 500_000)) if nodes is None else as_count(nodes, "nodes")
    if count < 30 * balls:
        raise InputError(f"{count:,} quadrature nodes do not resolve eps = {eps:g}. Use nodes={32 * balls:.1e}.")
    rule, masses = problem.quadrature(count)
    profile = Kernel(kernel, dim)
    graph = Graph(rule, eps, profile, dim, masses=masses)
    height = graph.n / (eps**dim * graph.degree_at(centre)[0])
    values = height * profile(np.linalg.norm((places if steps == 1 else rule) - centre, axis=1) / eps)
    return values if steps == 1 else graph.sum_at(places, graph.heat(values / graph.degree, steps - 2))


@public
def convolved_heat_kernel(
    problem: Problem, source: ArrayLike, points: ArrayLike, eps: float, steps: int, kernel: str | Profile = "uniform"
) -> Array:
    """The k-fold convolution of η_ε at x − z, divided by ρ(z): the heat kernel while ε√k is small.

    It ignores the boundary, the curvature and the change of ρ, and is computed to 0.1% of its peak.
    """
    (centre, places), eps = _places(problem, source, points), as_positive(eps, "eps")
    profile, steps = Kernel(kernel, problem.domain.dim), as_count(steps, "steps", most=MAX_STEPS)
    radii = np.linalg.norm(places - centre, axis=1) / eps
    values = profile(radii) if steps == 1 else _convolution_power(profile, steps, radii)
    return values / (eps**profile.dim * problem.density(centre)[0])


def _places(problem: Problem, source: ArrayLike, points: ArrayLike) -> tuple[Array, Array]:
    centre = problem.domain.as_points(source, "The source point")
    if len(centre) != 1:
        raise InputError(f"The source must be one point, not {len(centre)}. Call once for each.")
    problem.density(centre)  # Refuses a source outside the domain.
    return centre, problem.domain.as_points(points, "The point")


def _convolution_power(kernel: Kernel, power: int, radii: Array) -> Array:
    """η ∗ … ∗ η at these radii, as the inverse of a power of its radial Fourier transform."""
    from scipy.special import j0

    dim = kernel.dim
    wave = (np.cos, j0, lambda s: np.sinc(s / np.pi))[dim - 1]  # The mean of a plane wave over a sphere.
    spread = math.sqrt(power * kernel.sigma)
    extent = min(power, 12 * spread + 1)
    cutoff = 8 / spread + 45 * 30 ** (1 / (power - 1)) / (1 + power / 50)
    frequencies, bands = _panels(cutoff, math.ceil(cutoff * extent / 3))
    t, widths = _panels(1, 192)
    shells = kernel.profile(t) * t ** (dim - 1) * widths
    spectrum = (wave(np.outer(frequencies, t)) @ shells / shells.sum()) ** power * frequencies ** (dim - 1) * bands
    table = np.linspace(0, extent, 1025)
    factor = dim * math.exp(log_ball_volume(dim)) / (2 * math.pi) ** dim
    return np.interp(radii, table, np.maximum(factor * wave(np.outer(table, frequencies)) @ spectrum, 0), right=0)


def _panels(length: float, count: int) -> tuple[Array, Array]:
    """A Gauss rule on [0, length] with `count` equal panels."""
    nodes, weights = np.polynomial.legendre.leggauss(8)
    points = np.add.outer(np.arange(count), (nodes + 1) / 2).ravel()
    return points * (length / count), np.tile(weights, count) * (length / count / 2)
