"""The bandwidth for a sample when none is given. It never looks at a graph solution, so it flatters no error."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...continuum.reference import Reference
from ...graph.graph import Graph
from ...graph.kernels import Kernel, as_kernel, log_ball_volume
from ...graph.kinds import kind_for, make_kind
from ...graph.kinds.kind import Kind
from ...problem.limit import Limit
from ...problem.problem import Problem
from .stiffness import Stiffness, thinned_stiffness

Solved = Callable[[Limit | None], Reference]

SPARSE = 0.05
"""The neighbours are counted where the density is at this quantile."""

HARMLESS = 0.1
"""A forecast bias up to this is what boundaries cause on an ordinary domain, and is no reason to narrow the balls."""

NOISE = 4.0
"""With N neighbours, randomness makes the solution too large by about NOISE / N: 10% with 40, in the plane."""

FEWEST = 15
"""No gap is worth fewer neighbours than this, at which a graph hardly holds together."""

NARROWING = 0.9
"""The ratio of one bandwidth that is tried to the last."""

WORTHWHILE = 0.85
"""A narrower ball must bring the forecast down to this share, which is beyond the noise of the forecast itself."""


def default_graph(problem: Problem, points: Array, settings: Mapping[str, Any], solved: Solved) -> Graph:
    """The connected ε-graph with enough neighbours, or with fewer if the domain has gaps or thin parts.

    `settings` describe it but for its size. `solved` gives the problem's reference for a limit, which shows what gaps
    and thin parts matter.
    """
    dim = problem.domain.dim
    kind_for(settings)  # Refuses the settings of another kind, whose size is missing.
    kernel = as_kernel(settings.get("kernel", "uniform"), dim)

    def ball(eps: float) -> Kind:
        return make_kind({**settings, "kernel": kernel, "eps": _rounded(eps)}, dim)

    wanted = _wanted_neighbours(len(points), kernel)
    density = np.quantile(problem.density(points[-2000:]), SPARSE)
    eps = radius_for(wanted, len(points), density, dim)
    while True:
        graph = Graph.of(ball(eps), points)
        if graph.neighbours >= wanted / 2 and not graph.components.any():
            break
        # A thin domain has fewer neighbours than its density suggests, and a sparse part may still be cut off.
        eps *= max(1.5, (wanted / max(graph.neighbours, 1)) ** (1 / dim))
        del graph

    for narrower in _better_bandwidths(solved(graph.limit), points, ball, _rounded(eps), graph.neighbours):
        candidate = Graph.of(ball(narrower), points)
        if not candidate.components.any():
            return candidate
    return graph


def radius_for(neighbours: float, n: int, density: float, dim: int) -> float:
    """The radius of a ball that holds this many of n points, where they have this density."""
    return (neighbours / (n * density * math.exp(log_ball_volume(dim)))) ** (1 / dim)


def _wanted_neighbours(n: int, kernel: Kernel) -> float:
    """Well above the log n that connects a graph, and growing as a power of n so that the noise dies away.

    A kernel that tapers needs a wider ball for the same effect.
    """
    taper = (kernel.sigma * (kernel.dim + 2)) ** (-kernel.dim / 2)
    power = 0.6 if kernel.dim == 1 else 0.45  # On a curve the noise does not average out across the flow.
    return min(taper * max(8 * math.log(n), n**power), n / 2)


def _better_bandwidths(
    reference: Reference, points: Array, ball: Callable[[float], Kind], eps: float, count: float
) -> list[float]:
    """Smaller bandwidths with a clearly lower forecast of the error than `eps`, best first. Usually there are none."""
    measured = thinned_stiffness(reference, points, ball(eps), count)
    if measured is None or _bias(measured) < HARMLESS:
        return []
    ceiling = WORTHWHILE * _forecast(measured)
    forecasts = {}
    while True:
        count *= NARROWING**reference.problem.domain.dim
        eps *= NARROWING
        measured = thinned_stiffness(reference, points, ball(eps), count)
        if measured is None or measured.neighbours < FEWEST:
            break
        forecasts[_rounded(eps)] = _forecast(measured)
        if NOISE / measured.neighbours > min(forecasts.values()):  # The noise alone is worse from here on.
            break
    return sorted((eps for eps in forecasts if forecasts[eps] < ceiling), key=forecasts.__getitem__)


def _bias(measured: Stiffness) -> float:
    """The relative error from cut balls, and from short cuts. The two are not trusted to cancel."""
    return abs(1 / max(measured.smooth, 1e-300) - 1) + measured.short_cuts / (1 + measured.short_cuts)


def _forecast(measured: Stiffness) -> float:
    return _bias(measured) + NOISE / max(measured.neighbours, 1)


def _rounded(eps: float) -> float:
    return float(f"{eps:.2g}")
