"""One trial: sample, build the graph, solve and compare."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..base.compiled import limit_threads, serial_blas
from ..base.errors import ConvergenceError, InputError
from ..comparison.compare import Comparison
from ..continuum.reference import Reference
from ..graph.graph import Graph
from ..problem.problem import Problem
from ..problem.sources import Sources
from .audit.agreement import mark, solution_marks
from .folder.journal import Row
from .plan import Plan, Trial
from .solvers import OwnSolver, UserSolver

MEASURES = ("error", "relative_error", "amplitude", "shape_error", "unlabelled_error", "source_distance")


class Experiment(NamedTuple):
    """All that a worker needs. `references` holds one for each radius and tolerance of the trials to run.

    A `survey` stops each trial once its graph is built.
    """

    problem: Problem
    plan: Plan
    solver: OwnSolver | UserSolver
    references: Mapping[tuple[float, float | None], Reference]
    survey: bool = False


def run_trial(experiment: Experiment, trial: Trial, threads: int) -> list[Row]:
    """One row for each number of heat steps and each p."""
    # BLAS sums depend on the number of threads. Those of the compiled loops do not.
    with (
        limit_threads(threads),
        serial_blas if isinstance(experiment.solver, OwnSolver) else threadpool_limits(threads),
    ):
        try:
            return _measure(experiment, trial)
        except InputError as error:
            raise InputError(f"In {trial}: {error}") from error
        except Exception as error:
            error.add_note(f"This happened in {trial}.")
            raise


def _measure(experiment: Experiment, trial: Trial) -> list[Row]:
    problem, plan, solver, references, survey = experiment
    kernel = plan.kernels[trial.kernel]
    points = problem.sample(trial.n, seed=[plan.seed, trial.n, trial.trial], include_labels=plan.include_labels)
    graph = Graph(points, trial.eps, kernel, dim=problem.domain.dim)
    common = trial._asdict() | {
        "sample_mark": mark((points - problem.domain.origin) / problem.domain.scale),
        "neighbours": graph.neighbours,
    }
    if survey:
        return [common]

    reference = references[trial.radius, trial.tol]
    sizes = np.bincount(graph.components)
    common |= {
        "status": "ok",
        "pieces": len(sizes),
        "nodes": trial.n,
        "tol": reference.tol,
        "reference_error": reference.error_estimate,
    }

    def without_result(status: str) -> list[Row]:
        empty = dict.fromkeys((*MEASURES, "relative_l1"), math.nan) | {"status": status}
        return [common | empty | {"heat_steps": steps, "p": p} for steps in plan.heat_steps for p in plan.p]

    if len(sizes) > 1:
        if not plan.largest_component or sizes.max() < 2:
            return without_result("split")
        graph = graph.largest_component()[0]
        common |= {"status": "trimmed", "nodes": graph.n}
    rows = []
    try:
        comparisons = solver(problem, reference, graph, kernel, plan.heat_steps)
        for steps, comparison in zip(plan.heat_steps, comparisons, strict=True):
            solved = common | {"heat_steps": steps} | solution_marks(comparison.values)
            rows += [solved | {"p": p} | _errors(comparison, p) for p in plan.p]
    except ConvergenceError:
        return without_result("unconverged")
    return rows


def _errors(comparison: Comparison, p: float) -> Row:
    atomic = isinstance(comparison.sources, Sources)  # For a Measure, W₁ would take far longer than the trial.
    return {
        "error": comparison.error(p),
        "relative_error": comparison.relative_error(p),
        "amplitude": comparison.amplitude,
        "shape_error": comparison.shape_error(p),
        "unlabelled_error": comparison.error(p, labelled=False),
        "source_distance": float(comparison.source_distance) if atomic else math.nan,
        "relative_l1": comparison.relative_error(1),
    }
