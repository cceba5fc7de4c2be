"""A convergence test for the test suites of other libraries."""

from __future__ import annotations

import dataclasses
import functools
import math
import statistics
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from .base.arrays import Array, as_count, as_positive
from .base.errors import InputError
from .base.public import public
from .comparison.bandwidth import radius_for
from .comparison.compare import Comparison, compare
from .comparison.conventions import Convention, named
from .comparison.norms import ratio
from .continuum.solve import solve
from .geometry.shapes import Ball, Box
from .problem.limit import Limit
from .problem.problem import Problem
from .problem.sources import Sources

Solver = Callable[[Array, float, Sources], ArrayLike]

USUAL_KERNELS = ("uniform", "epanechnikov", "gaussian")

UNKNOWN_GRAPH_TOLERANCE = 0.15
"""About twice the error of a correct solver on the standard problems at n = 6,000."""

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

    At the largest size nothing may be diagnosed. So the values must solve the equation of the ε-graph, whose solution
    is known to converge. A problem with another `limit` has an unknown graph, and there only the error can tell: it
    must be below the tolerance, and its mean over those problems must fall as n grows.

    Parameters
    ----------
    solver
        Called as `solver(points, eps, sources)`, with the labelled points first. It returns one column of values for
        each column of `sources.weights`.
    convention
        How the solver scales and centres its values: a `Convention` without eps, a name or a function of eps. If it
        states no kernel, the uniform, Epanechnikov and Gaussian kernels all pass.
    problems
        Names and problems. By default they are an interval, a disk and a square.
    sizes
        At least two numbers of points. ε is chosen for 70 · √(n/1000) neighbours.
    tolerance
        The largest relative ℓ¹ error at the largest size. By default it is 0.15 where the graph is unknown. Where the
        values solve their graph, their error is the luck of the sample, and only the diagnosis bounds it.
    seed
        Chooses the samples.

    Returns
    -------
    dict
        For each problem, its `Comparison` at each size.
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

    results: dict[str, list[Comparison]] = {}
    for name, problem in problems.items():
        reference = solve(problem, tol=min(REFERENCE_TOLERANCE, (tolerance or 1) / 100))
        results[name] = []
        for n in counts:
            points = problem.sample(n, seed=[seed, n], include_labels=True)
            eps = radius_for(70 * math.sqrt(n / 1000), n, 1 / problem.domain.measure, problem.domain.dim)
            candidates = _conventions(convention, eps, problem)
            values = solver(points.copy(), eps, problem.sources)  # type: ignore[arg-type]
            try:
                runs = [compare(reference, points, values, candidate) for candidate in candidates]
            except InputError as error:
                raise AssertionError(
                    f"The result on {name!r} with n = {n}, eps = {eps:.3g} is unusable. {error}"
                ) from None
            results[name].append(min(runs, key=_misfit) if len(runs) > 1 else runs[0])
    if failures := _failures(results, tolerance) or _no_progress(results, tolerance or UNKNOWN_GRAPH_TOLERANCE):
        raise AssertionError("\n".join(["The solver does not converge to Poisson learning's limit.", *failures]))
    return results


def _conventions(given: object, eps: float, problem: Problem) -> list[Convention]:
    """The conventions that the solver may have: one for each usual kernel, unless it states its own."""
    if given is None and problem.limit != Limit():
        return [named("poissonref")]
    stated = given(eps) if callable(given) else given
    if stated is None or isinstance(stated, str):
        stated = named("poissonref" if given is None else str(stated))
    if not isinstance(stated, Convention) or stated.eps not in (None, eps):
        raise InputError(
            f"The convention must be a name, a function of eps or a Convention without eps, since the test chooses "
            f"eps itself. Got {stated!r}."
        )
    kernels = USUAL_KERNELS if stated.kernel is None else [stated.kernel]
    return [dataclasses.replace(stated, eps=eps, kernel=kernel) for kernel in kernels]


def _misfit(run: Comparison) -> float:
    """The angle between the graph Laplacian of the values and the source. It is zero on the solver's own graph."""
    graph = run.nodes.required_graph("The test")
    applied = graph.laplacian(run.values).ravel()
    source = graph.source(run.problem).ravel()
    cosine = ratio(float(abs(applied @ source)), float(np.linalg.norm(applied) * np.linalg.norm(source)))
    return math.acos(min(cosine, 1.0)) if math.isfinite(cosine) else math.pi


def _failures(results: dict[str, list[Comparison]], tolerance: float | None) -> list[str]:
    lines = []
    for name, runs in results.items():
        last = runs[-1]
        faults = list(last.diagnosis)
        if "convergence" in last.findings:
            faults.append(
                f"The graph that was tested is {last.nodes.graph!r}. If the solver has another kernel, state it: "
                "convention=Convention(kernel=...)."
            )
        allowed = tolerance or (UNKNOWN_GRAPH_TOLERANCE if last.eps is None else math.inf)
        if not last.relative_error() < allowed:
            faults.append(f"The error is above the tolerance of {allowed:g}.")
        if faults:
            trend = ", ".join(f"{run.relative_error():.3g} at n = {run.n}" for run in runs)
            lines += [f"{name}: relative ℓ¹ error {trend}", *(f"  - {fault}" for fault in faults)]
    return lines


def _no_progress(results: dict[str, list[Comparison]], tolerance: float) -> list[str]:
    """The trend where the graph is unknown. One sample of one problem is too noisy to show it, so this takes a mean."""
    unknown = [runs for runs in results.values() if runs[-1].eps is None]
    if not unknown:
        return []
    first, last = (statistics.fmean(runs[k].relative_error() for runs in unknown) for k in (0, -1))
    if last < max(first, tolerance / 2):
        return []
    return [f"The error does not fall as n grows: its mean over the problems goes from {first:.3g} to {last:.3g}."]
