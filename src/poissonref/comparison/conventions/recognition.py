"""Which of the usual graphs a solver has used, read from its values: on that graph alone they solve the equation."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from ...base.arrays import Array
from ...base.errors import InputError
from ...base.named_columns import as_class_values
from ...graph.graph import Graph
from ...graph.kinds import KINDS, make_kind
from ...graph.kinds.kind import USUAL_KERNELS
from ...graph.methods import on_graph
from ...graph.methods.task import task_on
from ...problem.graph_settings import SETTINGS
from ...problem.problem import Problem
from ..scores.norms import ratio

Settings = dict[str, Any]

CERTAIN = 1e-4
"""A misfit below this leaves no doubt. One neighbour more or less, among hundreds, already gives 1e-3."""

SOLUTION_TOL = CERTAIN / 100
"""The graph's own solution must be well within that."""

MOST_NEIGHBOURS = 1500
"""The largest count that is searched. A test's solver has a few hundred at most."""

SEARCH_STEP = 1e-3
"""The search for a count stops at this relative width, and then tries the whole numbers next to it."""

NEARBY = 10
BUMP = 1.3
"""The misfit has small bumps. So many counts are tried on each side, as long as it stays within this of the least."""


class Guess(NamedTuple):
    """The settings of a graph, and how far the values are from solving its equation."""

    misfit: float
    settings: Settings


def with_usual_kernels(settings: Mapping[str, Any]) -> list[Settings]:
    """The graph with each usual kernel, unless it states its own."""
    return [dict(settings)] if "kernel" in settings else [{**settings, "kernel": name} for name in USUAL_KERNELS]


def usual_graphs(problem: Problem, sizes: Mapping[str, Any]) -> list[Settings]:
    """The graphs that tend to the problem's limit. Each has its size from `sizes`, or None if that is a count."""
    return [
        settings | {kind.size_name: sizes.get(kind.size_name)}
        for kind in KINDS
        if kind.size_name in sizes or SETTINGS[kind.size_name].type is int
        for settings in kind.usual_settings(problem.limit, problem.domain.dim)
    ]


def best_guess(problem: Problem, points: Array, values: ArrayLike, candidates: list[Settings]) -> Guess:
    """The candidate whose equation the values meet best. A size that is None is searched for."""
    columns = as_class_values(values, len(points), problem.sources.classes, "The values").reshape(len(points), -1)
    misfit = functools.partial(_misfit, problem, points, columns)
    guesses = []
    for settings in candidates:
        guesses.append(_with_best_size(misfit, settings, len(points)))
        if guesses[-1].misfit < CERTAIN:
            break
    return min(guesses, key=lambda guess: guess.misfit)


def _with_best_size(misfit: Callable[[Settings], float], settings: Settings, n: int) -> Guess:
    """Each edge too many or too few adds to the misfit, so it falls towards the true count from both sides."""
    unknown = next((name for name, value in settings.items() if value is None), None)
    if unknown is None:
        return Guess(misfit(settings), settings)

    @functools.cache
    def at(count: int) -> float:
        return misfit(settings | {unknown: count})

    most = min(n - 1, MOST_NEIGHBOURS)
    found = minimize_scalar(
        lambda log_count: at(round(math.exp(log_count))),
        bounds=(0, math.log(most)),
        method="bounded",
        options={"xatol": SEARCH_STEP},
    )
    start = best = round(math.exp(found.x))
    for side in (-1, 1):
        for count in range(start + side, start + side * NEARBY, side):
            if at(best) < CERTAIN or not 1 <= count <= most or at(count) > BUMP * at(best):
                break
            best = min(best, count, key=at)
    return Guess(at(best), settings | {unknown: best})


def _misfit(problem: Problem, points: Array, values: Array, settings: Settings) -> float:
    """The angle between the two sides of the graph equation, or without one between the values and the solution."""
    network = Graph.of(make_kind(settings, problem.domain.dim, problem.domain.period), points).network
    task = task_on(network, problem.method, problem)
    method = on_graph(problem.method)
    try:
        if hasattr(method, "equation"):
            first, second = method.equation(network, task, values)
        else:
            solution = method.solve(network, task, SOLUTION_TOL)
            first = values - values.mean(axis=0)  # A common offset of the labels would close any angle.
            second = solution - solution.mean(axis=0)
    except InputError:  # The graph is split, or the values have too many columns. The comparison will say so.
        return math.pi
    return _angle(first.ravel(), second.ravel()) if first.size == second.size else math.pi


def _angle(first: Array, second: Array) -> float:
    cosine = ratio(float(abs(first @ second)), float(np.linalg.norm(first) * np.linalg.norm(second)))
    return math.acos(min(cosine, 1.0)) if math.isfinite(cosine) else math.pi
