"""A convergence study from start to report."""

import contextlib
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..base.arrays import Array, as_count
from ..base.errors import InputError
from ..base.progress import showing_progress
from ..base.public import public
from ..graph.memory import NODE_BYTES, require_memory
from ..io.files import PathLike
from ..problem.limit import Limit
from ..problem.problem import Problem
from .folder.store import open_store
from .graphs import UNSTATED
from .plan import Plan
from .result import Study
from .running.campaign import Campaign
from .running.experiment import Experiment
from .running.ledger import Ledger
from .running.references import adopt_reference
from .running.runner import Runner
from .running.solvers import OwnSolver
from .running.user_solver import UserSolver, with_own_size


@public
def run_study(
    problem: Problem,
    out: PathLike | None = None,
    *,
    reference: Any = None,
    solver: Callable[..., Array] | None = None,
    convention: Any = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    notes: Sequence[str] = (),
    **table: Any,
) -> Study:
    """The error ‖u_n − u‖ of graph solutions against their continuum limits, over settings and repeated trials.

    Each kind of graph is held against its own limit. Trial t of size n uses `problem.sample(n, seed=[seed, n, t])`,
    for every other setting.

    Parameters
    ----------
    problem
        The experiment.
    out
        A folder, which receives each trial as it finishes, and at the end the tables, figures and report. A study that
        finds its own trials there repeats one in each setting, and goes on from them if they still hold.
    reference
        A `Reference`, a formula or a callable, in place of `solve(problem)`.
    solver, convention
        `solver(points, eps, sources)` returns another solver's values, which the convention says how to read.
    workers, scheduler
        The most processes to use here, or the address of a Dask cluster to use instead.
    progress
        Whether to show a progress bar and messages.
    notes
        Sentences for the top of the report.
    **table
        The [study] table of a problem file. These take one value or a list, and every combination runs:

        - `n`: the sample sizes.
        - `eps`, `k`: numbers, or formulas in `n`, `d`, `theorem` and `connectivity`. The last two stand for
          |Ω|^(1/d) (log n / n)^q, with q = 1/3d and q = 1/d. With both, both kinds run. The default is eps="theorem".
        - `kernel`, `alpha`, `symmetrise`, `bandwidth`: as for `Graph` and `Graph.knn`.
        - `p=1`: the exponent of the norm.
        - `radius=0`: mollifies the sources, both on the graph and in the reference.
        - `heat_steps=0`: smooths the graph solution by (D⁻¹W)^steps.

        These take one value:

        - `trials=5`, `seed=0`, `title`, and `tol`, the tolerance that the reference starts from.
        - `include_labels=False`: makes the labelled points nodes.
        - `largest_component=False`: solves on the largest piece of a split graph, which otherwise has no result.

    Returns
    -------
    Study

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Sources([[0.25, 0.5], [0.75, 0.5]], [1, -1]))
    >>> study = pr.run_study(problem, n=[1000, 4000, 16000], eps="theorem / 2", trials=3, progress=False)
    >>> study.fit("n").high < 0
    True
    """
    if not isinstance(problem, Problem):
        raise InputError(f"A study needs a Problem, not {type(problem).__name__}. For a file, use Problem.load.")
    if workers is not None and scheduler is not None:
        raise InputError("workers is for this machine and scheduler for a cluster. Give only one of them.")
    workers = None if workers is None else as_count(workers, "workers")

    experiment, remarks = _experiment(problem, solver, convention, table)
    remarks += adopt_reference(experiment, reference)
    remarks += [notes] if isinstance(notes, str) else map(str, notes)
    largest = experiment.plan.n[-1]
    if scheduler is None:
        require_memory(largest * NODE_BYTES, f"A trial with n = {largest:,}", "Use a smaller n.")

    with (
        showing_progress(progress),
        tempfile.TemporaryDirectory() if out is None else contextlib.nullcontext(out) as folder,
        open_store(folder, problem, _identity(experiment)) as store,
    ):
        ledger = Ledger(experiment, store)
        Campaign(ledger, Runner(experiment, store, workers, scheduler, progress)).finish()
        study = Study(experiment, ledger.rows(), store.versions, None if out is None else Path(out), remarks)
        if out is not None:
            from .report.files import write_report

            write_report(study, store.folder)
    return study


def _experiment(problem: Problem, solver: Any, convention: Any, table: dict[str, Any]) -> tuple[Experiment, list[str]]:
    """The checked experiment, and notes on settings that it does not use."""
    if solver is None:
        if convention is not None:
            raise InputError(
                "A convention describes another solver's values. Give solver too, or leave convention out."
            )
        return Experiment(Plan(problem.domain, **table), OwnSolver(problem)), []
    completed, notes = with_own_size(table, convention)
    plan = Plan(problem.domain, **{"kernel": UNSTATED} | completed)
    return Experiment(plan, UserSolver(problem, solver, convention, table)), notes


def _identity(experiment: Experiment) -> dict[str, Any]:
    """What all trials in a folder share besides the problem. A user's solver may be held against a stated limit."""
    plan, limit = experiment.plan, experiment.problem.limit
    identity = {"seed": plan.seed, "include_labels": plan.include_labels, "solver": experiment.solver.identity}
    if isinstance(experiment.solver, UserSolver) and limit != Limit():
        identity["problem limit"] = str(limit)
    return identity
