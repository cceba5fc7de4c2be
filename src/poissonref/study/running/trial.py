"""One trial: sample, build the graph, solve and compare."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ...base.arrays import Array
from ...base.compiled import limit_threads, serial_blas
from ...base.errors import ConvergenceError, InputError
from ...comparison.diagnosis.measuring import norm_without_limit
from ...comparison.spectra.scores import SpectralScores
from ...graph.graph import Graph
from ...graph.methods.labelled_sets import NoNodeError
from ...graph.neighbours.pieces import SplitGraphError
from ...problem.labels.sources import Sources
from ..audit.agreement import mark, solution_marks
from ..folder.journal import Row
from ..plan import Plan, Trial
from .experiment import Experiment
from .solvers import Outcome, OwnSolver

MEASURES = (
    *("error", "relative_error", "amplitude", "shape_error", "unlabelled_error"),
    *("source_distance", "relative_l1", "disagreement"),
)


class Job(NamedTuple):
    """What a worker does with each trial: `run_trial` or `survey_trial`."""

    experiment: Experiment
    task: Callable[[Experiment, Trial], list[Row]]


def do_job(job: Job, trial: Trial, threads: int) -> list[Row]:
    """The rows of one trial, from at most this many threads."""
    # BLAS sums depend on the number of threads. Those of the compiled loops do not.
    blas = serial_blas if isinstance(job.experiment.solver, OwnSolver) else threadpool_limits(threads)
    with limit_threads(threads), blas:
        try:
            return job.task(job.experiment, trial)
        except InputError as error:
            raise InputError(f"In {trial}: {error}") from error
        except Exception as error:
            error.add_note(f"This happened in {trial}.")
            raise


def survey_trial(experiment: Experiment, trial: Trial) -> list[Row]:
    """One row about the sample and the graph."""
    return [_sampled(experiment, trial)[2]]


def run_trial(experiment: Experiment, trial: Trial) -> list[Row]:
    """One row for each number of heat steps and each p."""
    plan = experiment.plan
    reference = experiment.references[experiment.target(trial)]
    points, graph, common = _sampled(experiment, trial)
    sizes = None if graph is None else np.bincount(graph.components)
    common |= {
        "status": "ok",
        "pieces": math.nan if sizes is None else len(sizes),
        "nodes": trial.n,
        "tol": reference.tol,
        "reference_error": reference.error_estimate,
    }

    if graph is not None and sizes is not None and len(sizes) > 1:
        if not plan.largest_component or sizes.max() < 2:
            return _without_result(plan, common, "split")
        graph, kept = graph.largest_component()
        points = points[kept]
        common |= {"status": "trimmed", "nodes": graph.n}

    rows = []
    try:
        outcomes = experiment.solver.solve(experiment.use(trial.graph), reference, points, graph, plan.heat_steps)
        for steps, outcome in zip(plan.heat_steps, outcomes, strict=True):
            solved = common | {"heat_steps": steps} | solution_marks(outcome.comparison.values)
            rows += [solved | {"p": p} | _measures(outcome, p) for p in plan.p]
    except SplitGraphError as error:  # From a graph that the solver built itself.
        return _without_result(plan, common | {"pieces": error.pieces}, "split")
    except NoNodeError:
        if common["status"] != "trimmed":
            raise
        return _without_result(plan, common, "split")  # The labelled set lies in the pieces that were dropped.
    except ConvergenceError:
        return _without_result(plan, common, "unconverged")
    return rows


def _sampled(experiment: Experiment, trial: Trial) -> tuple[Array, Graph | None, Row]:
    """The points, their graph if its edges are known, and a row about both."""
    problem = experiment.problem
    plan = experiment.plan
    points = problem.sample(trial.n, seed=[plan.seed, trial.n, trial.trial], include_labels=plan.include_labels)
    kind = experiment.use(trial.graph).kind
    graph = None if kind is None else Graph.of(kind, points)
    row = trial.settings() | {
        "sample_mark": mark((points - problem.domain.origin) / problem.domain.scale),
        "neighbours": math.nan if graph is None else graph.neighbours,
    }
    return points, graph, row


def _without_result(plan: Plan, common: Row, status: str) -> list[Row]:
    empty = common | dict.fromkeys(MEASURES, math.nan) | {"status": status, "diagnosis": {}}
    return [empty | {"heat_steps": steps, "p": p} for steps in plan.heat_steps for p in plan.p]


def _measures(outcome: Outcome, p: float) -> Row:
    comparison, findings = outcome
    atomic = isinstance(comparison.sources, Sources)  # For a Measure, W₁ would take far longer than the trial.
    about_norm = norm_without_limit(comparison, (p,))
    return {
        "error": comparison.error(p),
        "relative_error": comparison.relative_error(p),
        "amplitude": comparison.amplitude,
        "shape_error": comparison.shape_error(p),
        "unlabelled_error": comparison.error(p, labelled=False),
        "source_distance": float(comparison.source_distance) if atomic else math.nan,
        "relative_l1": comparison.relative_error(1),
        "disagreement": comparison.disagreement,
        **({"eigenvalue_error": comparison.eigenvalue_error} if isinstance(comparison, SpectralScores) else {}),
        "diagnosis": findings | ({"norm": about_norm} if about_norm else {}),
    }
