"""The bias of `main_rates.py`, which is the error without sampling: from lattices, and from the kernel's symbol."""

import numpy as np
from rates_sampled import ball_volume, problem_and_reference
from scipy.special import gammainc, hyp0f1

import poissonref as pr

STEPS = {1: 32, 2: 8, 3: 4}
"""ε is this many spacings of the lattice."""

AWAY = 0.2
"""Nodes count as away from the sources at this distance from both."""

NUDGE = 0.4
"""On a source, the limit is taken this many spacings to the side, where it is about its mean over the node's cell."""

HEAT_TIME = 0.05
TIMES = 4000
HIGHEST_FREQUENCY = 200
FREQUENCIES = 4000
RADII = np.linspace(0, 4, 401)
"""The sizes of the radial integrals, in units of ε. Doubling them changes ‖e‖₁ by under 0.1%."""


def lattice_bias(dim, domain, density, inverse_eps):
    """The ℓ¹ error of the graph on a lattice whose nodes have the masses of the trapezoid rule for ρ dx."""
    problem, reference = problem_and_reference(dim, domain, density)
    side = STEPS[dim] * inverse_eps
    steps = _lattice(np.arange(side if domain == "torus" else side + 1), dim)
    points = steps / side
    walls = 0 if domain == "torus" else (steps % side == 0).sum(axis=1)
    masses = problem.density(points) / 2.0**walls
    graph = pr.Graph(points, 1 / inverse_eps, masses=masses, period=problem.domain.period)

    # The nodes in a ball have not quite the ball's second moment. That would leave a factor which no ε removes.
    stencil = _lattice(np.arange(-STEPS[dim], STEPS[dim] + 1), dim)
    stencil = stencil[(stencil**2).sum(axis=1) <= STEPS[dim] ** 2]
    second_moment = (stencil[:, 0] ** 2).sum() / (ball_volume(dim) * STEPS[dim] ** (dim + 2))
    values = graph.solve(problem) * second_moment / graph.kernel.sigma

    # No copy of a source is nearer than the source itself, since the two lie at ¼ and ¾.
    distances = np.linalg.norm(points[:, None] - problem.sources.points, axis=2).min(axis=1)
    points[distances == 0, -1] += NUDGE / side
    error = values - reference(points)
    return {"all": graph.norm(error, 1), "away": graph.norm(error * (distances >= AWAY), 1)}


def _lattice(steps, dim):
    return np.stack(np.meshgrid(*[steps] * dim), axis=-1).reshape(-1, dim)


def symbol_bias(dim):
    """‖e‖₁, and its share beyond 2ε, where ε^(2−d) e(x/ε) is the bias around one source at a constant density.

    The transform of e is (σ/2) / (1 − η̂) − 1/ξ², and ‖e‖₁ is the total variation of its mass within a radius.
    """
    half_sigma = 1 / (2 * (dim + 2))

    def ball_transform(phase):
        return hyp0f1(dim / 2 + 1, -(phase**2) / 4)

    # 1 / (1 − η̂) = 1 + η̂ + η̂² / (1 − η̂). The first two terms are the spike and the kernel.
    spike_and_kernel = half_sigma * (1 + np.minimum(RADII, 1) ** dim)

    # 1/ξ² is the integral of the heat kernel over all times. The early ones hold the pole.
    roots = (np.arange(TIMES) + 0.5) / TIMES
    early_heat = HEAT_TIME * gammainc(dim / 2, RADII[:, None] ** 2 / (4 * HEAT_TIME * roots**2)) @ (2 * roots / TIMES)

    step = HIGHEST_FREQUENCY / FREQUENCIES
    xi = (np.arange(FREQUENCIES) + 0.5) * step
    eta = ball_transform(xi)
    rest = half_sigma * eta**2 / (1 - eta) - np.exp(-HEAT_TIME * xi**2) / xi**2
    shells = dim * ball_volume(dim) * xi ** (dim - 1) * step / (2 * np.pi) ** dim
    smooth = ball_volume(dim) * RADII**dim * (ball_transform(np.outer(RADII, xi)) @ (rest * shells))

    mass = spike_and_kernel - early_heat + smooth
    variation = abs(np.diff(mass, prepend=0))
    return {
        "‖e‖₁": variation.sum(),
        "share beyond 2ε": variation[RADII > 2].sum() / variation.sum(),
        "∫e over its closed form": mass[-1] * 4 * (dim + 4),
    }
