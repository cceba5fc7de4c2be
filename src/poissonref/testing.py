"""A convergence test for the test suites of other libraries."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import math
import statistics
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from .base.arrays import Array, as_count, as_positive
from .base.errors import InputError
from .base.periodic import half_period
from .base.public import public
from .comparison.bandwidth.default import radius_for
from .comparison.compare import compare
from .comparison.comparison import Comparison
from .comparison.conventions.convention import Convention
from .comparison.conventions.named import poissonref
from .comparison.conventions.reading import read_convention
from .comparison.conventions.recognition import CERTAIN, Settings, best_guess, usual_graphs, with_usual_kernels
from .comparison.diagnosis.findings import FAULTS_OF_THE_GRAPH
from .continuum.solve import solve
from .geometry.shapes.box import Box
from .geometry.shapes.round import Ball
from .graph.kernels import Kernel, as_kernel
from .graph.kinds import chosen_kinds, limit_of
from .problem.labels.joining import for_solver, period_for
from .problem.labels.sources import Sources
from .problem.limit import Limit
from .problem.problem import Problem

Solver = Callable[..., ArrayLike]

NEIGHBOURS = 70
"""At n = 1,000, and growing like √n. With them the standard problems stay well under the error that is diagnosed."""

UNKNOWN_GRAPH_TOLERANCE = 0.15
"""About twice the error of a correct solver on the standard problems at n = 6,000."""

NEAR_THE_LIMIT = 3
"""In more dimensions, no graph that a test can afford is near its limit. Only its equation then judges a solver. So it
does for the methods without sources, some of which need a far smaller ε than Poisson learning."""

REFERENCE_TOLERANCE = 1e-4
"""Far below the error of any graph that a test can afford."""


@functools.cache
def _standard_problems() -> dict[str, Problem]:
    corners = Sources.from_classes([[0.25, 0.25], [0.75, 0.3], [0.45, 0.8]], [0, 1, 2])
    return {
        "interval": Problem(Box([0], [1]), Sources.from_classes([0.2, 0.7], [0, 1]), "1 + x"),
        "disk": Problem(Ball([0, 0], 1), Sources.from_classes([[-0.7, 0], [0.7, 0]], [0, 1])),
        "square": Problem(Box([0, 0], [1, 1]), corners, "exp(x + y/2)"),
    }


@public
def assert_converges(
    solver: Solver,
    convention: Convention | str | Callable[[float], Convention] | None = None,
    *,
    problems: Mapping[str, Problem] | None = None,
    sizes: Iterable[int] = (1000, 6000),
    tolerance: float | None = None,
    seed: int = 0,
) -> dict[str, list[Comparison]]:
    """Raise AssertionError, with the diagnosis, unless a solver's values tend to the continuum limit.

    At the largest size nothing may be diagnosed. So the values must solve the equation of a graph whose solution is
    known to converge: the ε-graph, or the one that the convention states. For a problem with another `limit`, the graph
    is recognised from the values if it is one of the usual ones. Otherwise only the error can tell: it must be below
    the tolerance, and its mean over those problems must fall as n grows.

    Parameters
    ----------
    solver
        Called as `solver(points, eps, sources)`, with the labelled points first. It returns one column of values for
        each column of `sources.weights`. If the convention states k, a parameter of that name receives it. A problem
        that has regions, a boundary value or no labels is itself passed in place of `sources`.
        A parameter named `period` receives that of a periodic box.
    convention
        How the solver scales and centres its values: a `Convention` without eps, a name or a function of eps. If it
        states no kernel, the uniform, Epanechnikov and Gaussian kernels all pass. With k or alpha, the problems get
        that graph's limit.
    problems
        Names and problems. By default they are an interval, a disk and a square.
    sizes
        At least two numbers of points. ε is chosen for 70 · √(n/1000) neighbours.
    tolerance
        The largest relative ℓ¹ error at the largest size. By default it is 0.15 where the graph is unknown. Where the
        values solve their graph, their error is the luck of the sample, and only the diagnosis bounds it. Without
        sources, this is the error over the reference's spread. For a spectrum it bounds that of the eigenvalues too.
    seed
        Chooses the samples.

    Returns
    -------
    dict
        For each problem, its `Comparison` at each size.

    Examples
    --------
    >>> def solver(points, eps, sources):
    ...     return pr.Graph(points, eps).poisson(sources)
    >>> list(pr.testing.assert_converges(solver))
    ['interval', 'disk', 'square']
    """
    __tracebackhide__ = True
    if not callable(solver):
        raise InputError(f"The solver must be a function of (points, eps, sources), not {solver!r}.")
    counts = sorted({as_count(n, "Each size", least=100) for n in sizes})
    if len(counts) < 2:
        raise InputError(f"Convergence needs at least two different sizes, not {counts}.")
    problems = _standard_problems() if problems is None else problems
    if not isinstance(problems, Mapping) or not problems:
        raise InputError("problems must map at least one name to a Problem.")
    tolerance = None if tolerance is None else as_positive(tolerance, "tolerance")
    seed = as_count(seed, "seed", least=0)

    # A graph of the solver's own size may be far from its limit on these problems, through no fault of the solver.
    own_size = isinstance(convention, Convention) and bool(chosen_kinds(convention.graph))
    forgiven = FAULTS_OF_THE_GRAPH if own_size else ()
    results = {
        name: _comparisons(name, problem, solver, convention, counts, seed, tolerance)
        for name, problem in problems.items()
    }
    failures = _failures(results, tolerance, forgiven) or _no_progress(results, tolerance or UNKNOWN_GRAPH_TOLERANCE)
    if failures:
        titles = " and ".join(dict.fromkeys(problem.method.title for problem in problems.values()))
        raise AssertionError("\n".join([f"The solver does not converge to {titles}'s limit.", *failures]))
    return results


def _comparisons(
    name: str, problem: Problem, solver: Solver, given: Any, counts: list[int], seed: int, tolerance: float | None
) -> list[Comparison]:
    """The solver's values on one problem at each size, each on the graph that they fit best."""
    dim = problem.domain.dim
    stated_limit = limit_of(_setting(given, problem, counts[0])[1].graph, dim)
    if problem.limit == Limit():
        problem = problem.replace(limit=stated_limit)
    reference = solve(problem, tol=min(REFERENCE_TOLERANCE, (tolerance or 1) / 100))

    comparisons: list[Comparison] = []
    for n in counts:
        points = problem.sample(n, seed=[seed, n], include_labels=True)
        eps, convention = _setting(given, problem, n)
        values = _called(solver, points.copy(), eps, problem, convention.graph)
        try:
            if given is not None or problem.limit == stated_limit:
                convention = _with_best_kernel(problem, points, values, convention)
            else:
                convention = _recognised(problem, points, values, eps, comparisons)
            comparisons.append(compare(reference, points, values, convention))
        except InputError as error:
            raise AssertionError(f"The result on {name!r} with n = {n}, eps = {eps:.3g} is unusable. {error}") from None
    return comparisons


def _setting(given: Any, problem: Problem, n: int) -> tuple[float, Convention]:
    """The ε for n points, and the convention with it. A kernel that is narrower than the Gaussian gets a larger ε."""
    dim = problem.domain.dim
    widest = half_period(problem.domain.period)
    eps = min(radius_for(NEIGHBOURS * math.sqrt(n / 1000), n, 1 / problem.domain.measure, dim), widest)
    if isinstance(given, Convention) and given.eps is None and chosen_kinds(given.graph):
        return eps, given
    kernel = as_kernel(read_convention(given, {"eps": eps}).graph.get("kernel", "uniform"), dim)
    eps = min(eps * math.sqrt(max(Kernel("gaussian", dim).sigma / kernel.sigma, 1)), widest)
    return eps, read_convention(given, {"eps": eps})


def _called(solver: Solver, points: Array, eps: float, problem: Problem, graph: Settings) -> ArrayLike:
    """A parameter that is named for the size of the convention's graph receives that, in second place or by name."""
    size = chosen_kinds(graph)[0].size_name
    parameters = [] if size == "eps" else list(inspect.signature(solver).parameters)
    sources = for_solver(problem)
    keywords = period_for(solver, problem.domain)
    if size in parameters[1:2]:
        return solver(points, graph[size], sources, **keywords)
    return solver(points, eps, sources, **keywords, **({size: graph[size]} if size in parameters else {}))


def _with_best_kernel(problem: Problem, points: Array, values: ArrayLike, convention: Convention) -> Convention:
    if convention.kernel is not None:
        return convention
    guess = best_guess(problem, points, values, with_usual_kernels(convention.graph))
    return dataclasses.replace(convention, **guess.settings)


def _recognised(
    problem: Problem, points: Array, values: ArrayLike, eps: float, earlier: list[Comparison]
) -> Convention:
    """The package's convention, with the solver's graph if that is a usual one.

    All of them are tried on the smallest sample only, where that is quick. Later, only the size is left to find.
    """
    candidates = usual_graphs(problem, {"eps": eps})
    if earlier:
        found = earlier[0].convention.graph
        candidates = [graph for graph in candidates if _without_size(graph) == _without_size(found)]
    guess = best_guess(problem, points, values, candidates) if candidates else None
    return poissonref(**guess.settings) if guess and (earlier or guess.misfit < CERTAIN) else poissonref()


def _without_size(graph: Settings) -> Settings:
    return graph | {kind.size_name: None for kind in chosen_kinds(graph)}


def _failures(results: dict[str, list[Comparison]], tolerance: float | None, forgiven: tuple[str, ...]) -> list[str]:
    lines = []
    for name, runs in results.items():
        last = runs[-1]
        graph = last.nodes.graph
        is_split = graph is not None and graph.components.any()
        suits_the_bandwidth = last.problem.domain.dim <= NEAR_THE_LIMIT and last.problem.method.has_sources
        excused = forgiven if suits_the_bandwidth else FAULTS_OF_THE_GRAPH
        faults = [sentence for finding, sentence in last.findings.items() if is_split or finding not in excused]
        if "convergence" in last.findings:
            faults.append(
                f"The graph that was tested is {graph!r}. If the solver has another kernel, state it: "
                "convention=Convention(kernel=...)."
            )
        allowed = tolerance or (UNKNOWN_GRAPH_TOLERANCE if graph is None else math.inf)
        if last.error() and not last.diagnosed_error < allowed:
            faults.append(f"The error is above the tolerance of {allowed:g}.")
        if faults:
            trend = ", ".join(f"{run.diagnosed_error:.3g} at n = {run.n}" for run in runs)
            lines += [f"{name}: relative ℓ¹ error {trend}", *(f"  - {fault}" for fault in faults)]
    return lines


def _no_progress(results: dict[str, list[Comparison]], tolerance: float) -> list[str]:
    """The trend where the graph is unknown. One sample of one problem is too noisy to show it, so this takes a mean."""
    unknown = [runs for runs in results.values() if runs[-1].nodes.kind is None]
    if not unknown:
        return []
    first, last = (statistics.fmean(runs[k].diagnosed_error for runs in unknown) for k in (0, -1))
    if last < max(first, tolerance / 2):
        return []
    return [f"The error does not fall as n grows: its mean over the problems goes from {first:.3g} to {last:.3g}."]
