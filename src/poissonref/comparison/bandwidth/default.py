"""The bandwidth for a sample when none is given. It never looks at a graph solution, so it flatters no error."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.periodic import half_period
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
DENSITY_SAMPLE = 2000
"""The neighbours are counted where the density is at this quantile, over so many of the points."""

NEIGHBOURS_A_LOG = 8
"""About log n neighbours connect a sample. This many times more leave no sparse spot."""

GROWTH = 0.45
GROWTH_ON_A_CURVE = 0.6
"""The neighbours also grow as this power of n, so that the noise dies away. On a curve it does not average out."""

WIDENING = 1.5
"""A ball that is too small grows by at least this factor, so that few graphs are built in vain."""

HARMLESS = 0.1
"""A forecast bias up to this is what boundaries cause on an ordinary domain, and is no reason to narrow the balls."""

FEWEST = 15
"""No gap is worth fewer neighbours than this, at which a graph hardly holds together."""

NARROWING = 0.9
"""The ratio of one bandwidth that is tried to the last."""

WORTHWHILE = 0.85
"""A narrower ball must bring the forecast down to this share, which is beyond the noise of the forecast itself."""


def default_graph(problem: Problem, points: Array, settings: Mapping[str, Any], solved: Solved) -> Graph:
    """The connected ε-graph with enough neighbours, or with fewer if the domain has gaps or thin parts.

    `settings` describe it but for its size. `solved` gives the problem's reference for a limit, which shows what gaps
    and thin parts matter. On a periodic box, ε stops at half the least period.
    """
    dim = problem.domain.dim
    widest = half_period(problem.domain.period)
    kind_for(settings)  # Refuses the settings of another kind, whose size is missing.
    kernel = as_kernel(settings.get("kernel", "uniform"), dim)

    def ball(eps: float) -> Kind:
        return make_kind({**settings, "kernel": kernel, "eps": min(_rounded(eps), widest)}, dim, problem.domain.period)

    wanted = _wanted_neighbours(len(points), kernel)
    density = np.quantile(problem.density(points[-DENSITY_SAMPLE:]), SPARSE)
    eps = radius_for(wanted, len(points), density, dim)
    while True:
        graph = Graph.of(ball(eps), points)
        if _rounded(eps) >= widest or (graph.neighbours >= wanted / 2 and not graph.components.any()):
            break
        # A thin domain has fewer neighbours than its density suggests, and a sparse part may still be cut off.
        eps *= max(WIDENING, (wanted / max(graph.neighbours, 1)) ** (1 / dim))
        del graph

    eps = min(_rounded(eps), widest)
    for narrower in _better_bandwidths(solved(graph.limit), points, ball, eps, graph.neighbours):
        candidate = Graph.of(ball(narrower), points)
        if not candidate.components.any():
            return candidate
    return graph


def radius_for(neighbours: float, n: int, density: float, dim: int) -> float:
    """The radius of a ball that holds this many of n points, where they have this density."""
    return (neighbours / (n * density * math.exp(log_ball_volume(dim)))) ** (1 / dim)


def _wanted_neighbours(n: int, kernel: Kernel) -> float:
    """The mean number to aim at. A kernel that tapers needs a wider ball for the same effect."""
    taper = (kernel.sigma * (kernel.dim + 2)) ** (-kernel.dim / 2)
    power = GROWTH_ON_A_CURVE if kernel.dim == 1 else GROWTH
    return min(taper * max(NEIGHBOURS_A_LOG * math.log(n), n**power), n / 2)


def _better_bandwidths(
    reference: Reference, points: Array, ball: Callable[[float], Kind], eps: float, count: float
) -> list[float]:
    """Smaller bandwidths with a clearly lower forecast of the error than `eps`, best first. Usually there are none."""
    measured = thinned_stiffness(reference, points, ball(eps), count)
    if measured is None or measured.bias < HARMLESS:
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
        if measured.noise > min(forecasts.values()):  # The noise alone is worse from here on.
            break
    return sorted((eps for eps in forecasts if forecasts[eps] < ceiling), key=forecasts.__getitem__)


def _forecast(measured: Stiffness) -> float:
    return measured.bias + measured.noise


def _rounded(eps: float) -> float:
    """Two digits, so that a reader can type the bandwidth again."""
    return float(f"{eps:.2g}")
