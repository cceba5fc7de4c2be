"""The two approximations of the graph heat kernel (WD⁻¹)ᵏδ_z. Neither depends on a sample."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, as_count, as_positive
from ...base.errors import InputError
from ...base.given_period import require_within_half
from ...base.periodic import distance, periodic_axes, shortest
from ...base.public import public
from ...problem.problem import Problem
from ..graph import Graph
from ..kernels import Kernel, Profile, log_ball_volume
from ..operators.calculus import MAX_STEPS

NODES_A_BALL = 2000
DEFAULT_NODES = (10_000, 500_000)
"""The default quadrature finds the rim of each ball to about a per cent, within bounds that keep it to seconds."""

LEAST_NODES_A_BALL = 30
ADVISED_NODES_A_BALL = 32
"""With fewer, a rule does not resolve a ball at all. The advice is a little more, so that it survives rounding."""

DEVIATIONS = 12
"""A convolution power is zero to rounding beyond this many standard deviations and one more step."""

GAUSS_NODES = 8
RADIANS_A_PANEL = 3
"""Such a Gauss rule integrates half a wave almost to rounding."""

PROFILE_PANELS = 192
"""These resolve the highest frequency, which two steps of the uniform kernel need."""

MOST_COPIES = 100_000
"""Each copy of the source on a periodic box costs one pass over the points."""

PHASE_STEP = 0.01
"""Bessel functions of higher order are slow. A table with this step gives them to 1e-5 of their size."""

TABLE_SIZE = 1025
"""Linear interpolation between so many radii is far within the 0.1% that is promised."""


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
    """Mᵏδ_z (x): the limit of the graph's heat kernel as n → ∞ at fixed ε.

    M is the nonlocal average M φ(x) = ∫η_ε(x − y) φ(y) ρ(y) / ρ_ε(y) dy, with ρ_ε = η_ε ∗ ρ.

    Parameters
    ----------
    problem
        Gives the domain and the density ρ.
    source
        The point z.
    points
        The points x.
    eps, kernel
        The bandwidth ε and the profile η, as for `Graph`.
    steps
        The number of steps k.
    nodes
        About how many nodes the quadrature has. By default 2,000 in each ε-ball, but at most 500,000 in all.

    Returns
    -------
    numpy.ndarray
        One value for each point.

    Examples
    --------
    Two steps of the uniform kernel on a line make a triangle of height 1 / 2ε.

    >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0.25, 0.75], [1, -1]))
    >>> pr.averaged_heat_kernel(problem, [0.5], [0.5, 0.6], eps=0.1, steps=2).round(1)
    array([5. , 2.5])
    """
    centre, places = _places(problem, source, points)
    eps = as_positive(eps, "eps")
    steps = as_count(steps, "steps", most=MAX_STEPS)
    dim = problem.domain.dim
    rule, masses = problem.quadrature(_quadrature_size(problem, eps, nodes))
    eta = Kernel(kernel, dim)
    graph = Graph(rule, eps, eta, dim, masses=masses, period=problem.domain.period)
    height = graph.n / (eps**dim * graph.degree_at(centre)[0])

    def first_step(x: Array) -> Array:
        """M δ_z (x) = η_ε(x − z) / ρ_ε(z), which needs no quadrature."""
        return height * eta(distance(x, centre, graph.period) / eps)

    if steps == 1:
        return first_step(places)
    before_last = graph.heat(first_step(rule) / graph.degree, steps - 2)
    return graph.sum_at(places, before_last)


@public
def convolved_heat_kernel(
    problem: Problem, source: ArrayLike, points: ArrayLike, eps: float, steps: int, kernel: str | Profile = "uniform"
) -> Array:
    """(η_ε ∗ … ∗ η_ε)(x − z) / ρ(z), with k factors: the heat kernel while ε√k is small.

    It ignores the boundary, the curvature and the change of ρ, and is computed to 0.1% of its peak. On a periodic
    box it is summed over the copies of z.

    Parameters
    ----------
    problem
        Gives the domain and the density ρ.
    source
        The point z.
    points
        The points x.
    eps, kernel
        The bandwidth ε and the profile η, as for `Graph`.
    steps
        The number of steps k.

    Returns
    -------
    numpy.ndarray
        One value for each point.

    Examples
    --------
    Two steps of the uniform kernel on a line make a triangle of height 1 / 2ε.

    >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0.25, 0.75], [1, -1]))
    >>> pr.convolved_heat_kernel(problem, [0.5], [0.5, 0.6], eps=0.1, steps=2).round(1)
    array([5. , 2.5])
    """
    centre, places = _places(problem, source, points)
    eps = as_positive(eps, "eps")
    eta = Kernel(kernel, problem.domain.dim)
    steps = as_count(steps, "steps", most=MAX_STEPS)
    period = problem.domain.period
    require_within_half(eps, "eps", period)
    offsets = shortest(places - centre, period)
    if steps == 1:
        values = eta(np.linalg.norm(offsets, axis=1) / eps)
    else:
        radii, heights = _convolution_power(eta, steps)
        values = np.zeros(len(places))
        for shift in _shifts(period, offsets.shape[1], eps * radii[-1]):
            values += np.interp(np.linalg.norm(offsets + shift, axis=1) / eps, radii, heights, right=0)
    return values / (eps**eta.dim * problem.density(centre)[0])


def _shifts(period: Array | None, coordinates: int, extent: float) -> Array:
    """The whole periods that can take a shortest offset to one that is no longer than `extent`, zero among them."""
    shifts = np.zeros((1, coordinates))
    if period is None:
        return shifts
    for axis in periodic_axes(period):
        most = math.floor(extent / period[axis] + 0.5)
        if len(shifts) * (2 * most + 1) > MOST_COPIES:
            raise InputError("After so many steps the heat has gone round the box many times. Use fewer steps.")
        moves = np.outer(np.arange(-most, most + 1) * period[axis], np.eye(coordinates)[axis])
        shifts = (shifts[:, None] + moves).reshape(-1, coordinates)
        least_offsets = np.maximum(abs(shifts) - period / 2, 0)
        shifts = shifts[np.linalg.norm(least_offsets, axis=1) <= extent]
    return shifts


def _quadrature_size(problem: Problem, eps: float, nodes: int | None) -> int:
    dim = problem.domain.dim
    balls = problem.domain.measure / (math.exp(log_ball_volume(dim)) * eps**dim)
    count = int(np.clip(NODES_A_BALL * balls, *DEFAULT_NODES)) if nodes is None else as_count(nodes, "nodes")
    if count < LEAST_NODES_A_BALL * balls:
        advised = ADVISED_NODES_A_BALL * balls
        raise InputError(f"{count:,} quadrature nodes do not resolve eps = {eps:g}. Use nodes={advised:.1e}.")
    return count


def _places(problem: Problem, source: ArrayLike, points: ArrayLike) -> tuple[Array, Array]:
    centre = problem.domain.as_points(source, "The source point")
    if len(centre) != 1:
        raise InputError(f"The source must be one point, not {len(centre)}. Call once for each.")
    problem.density(centre)  # Refuses a source outside the domain.
    return centre, problem.domain.as_points(points, "The point")


def _convolution_power(kernel: Kernel, power: int) -> tuple[Array, Array]:
    """A table of radii and of η ∗ … ∗ η at them, as the inverse of a power of its radial Fourier transform."""
    dim = kernel.dim
    deviation = math.sqrt(power * kernel.sigma)
    extent = min(power, DEVIATIONS * deviation + 1)
    cutoff = _highest_frequency(power, deviation, dim)
    frequencies, frequency_weights = _panels(cutoff, math.ceil(cutoff * extent / RADIANS_A_PANEL))

    t, t_weights = _panels(1, PROFILE_PANELS)
    shells = kernel.profile(t) * t ** (dim - 1) * t_weights
    transform = _spherical_wave(np.outer(frequencies, t), dim) @ shells / shells.sum()

    table = np.linspace(0, extent, TABLE_SIZE)
    terms = transform**power * frequencies ** (dim - 1) * frequency_weights
    factor = dim * math.exp(log_ball_volume(dim)) / (2 * math.pi) ** dim
    inverse = factor * _spherical_wave(np.outer(table, frequencies), dim) @ terms
    return table, np.maximum(inverse, 0)


def _highest_frequency(power: int, deviation: float, dim: int) -> float:
    """Where the power of the transform may be cut, for 0.1% of the peak.

    Its Gaussian core is gone after eight of its widths. A kernel with a jump also leaves a tail, whose integral falls
    like frequency^(1 − power). The tail's constants are fitted to the uniform kernel on a line, which is the worst.
    Only with two factors does the tail grow with the dimension, and from the fourth on that needs more.
    """
    core = 8 / deviation
    tail = 45 * 30 ** (1 / (power - 1)) / (1 + power / 50)
    return core + tail * (dim / 3 if power == 2 and dim > 3 else 1)


def _spherical_wave(phase: Array, dim: int) -> Array:
    """The mean of the plane wave cos(z₁) over the sphere |z| = `phase`."""
    from scipy.ndimage import map_coordinates
    from scipy.special import hyp0f1, j0

    if dim == 1:
        return np.cos(phase)
    if dim == 2:
        return j0(phase)
    if dim == 3:
        return np.sinc(phase / np.pi)
    table = np.arange(0, phase.max() + 2 * PHASE_STEP, PHASE_STEP)
    return map_coordinates(hyp0f1(dim / 2, -(table**2) / 4), phase[None] / PHASE_STEP, order=1)


def _panels(length: float, count: int) -> tuple[Array, Array]:
    """A Gauss rule on [0, length] with `count` equal panels."""
    nodes, weights = np.polynomial.legendre.leggauss(GAUSS_NODES)
    points = np.add.outer(np.arange(count), (nodes + 1) / 2).ravel()
    width = length / count
    return points * width, np.tile(weights, count) * (width / 2)
