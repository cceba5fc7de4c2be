"""The graph that a command's options and a file's [graph] table describe."""

from typing import Any

from ..base.arrays import Array, as_count
from ..base.errors import InputError
from ..comparison.bandwidth import Solved, default_graph
from ..graph.graph import Graph
from ..graph.kernels import Kernel
from ..graph.memory import NODE_BYTES, require_memory
from ..problem.problem import MAX_SAMPLES, Problem

DEFAULT_SAMPLES = 100_000

Settings = dict[str, Any]


def given(options: Settings) -> Settings:
    return {name: value for name, value in options.items() if value is not None}


def merged(table: Settings, options: Settings) -> Settings:
    """The options over the table. One that chooses the other kind of graph sets aside the table's kind."""
    replaced = ("eps", "kernel") if "k" in options else ("k",) if "eps" in options else ()
    settings = {name: value for name, value in table.items() if name not in replaced} | options
    if "k" in settings and (clash := settings.keys() & {"eps", "kernel"}):
        raise InputError(f"k makes a nearest-neighbour graph, which has no {min(clash)}. Give only one of the two.")
    return settings


def sampled_graph(problem: Problem, settings: Settings, solved: Solved) -> Graph:
    n = as_count(settings.get("n", DEFAULT_SAMPLES), "The number of samples n", least=2, most=MAX_SAMPLES)
    require_memory(n * NODE_BYTES, f"A graph of {n:,} nodes", "Use a smaller --n.")  # Before the time to sample it.
    points = problem.sample(n, settings.get("seed", 0), settings.get("include_labels", False))
    return graph_on(points, problem, settings, solved)


def graph_on(points: Array, problem: Problem, settings: Settings, solved: Solved) -> Graph:
    dim = problem.domain.dim
    alpha = settings.get("alpha", 0.0)
    if "k" in settings:
        return Graph.knn(points, settings["k"], dim, alpha=alpha)
    kernel = Kernel(settings.get("kernel", "uniform"), dim)
    if "eps" in settings:
        return Graph(points, bandwidth(settings["eps"], len(points), problem), kernel, dim, alpha=alpha)
    return default_graph(problem, points, kernel, alpha, solved)


def bandwidth(rule: str | float, n: int, problem: Problem) -> float:
    """A number, perhaps as text, or a formula with the variables that a study has."""
    try:
        return float(rule)
    except (ValueError, OverflowError):
        from ..study.plan import Plan

        return Plan(problem.domain, n=n, eps=rule).eps[str(rule).strip()][n]
