"""A convergence study from start to report."""

import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..base.arrays import Array, as_count
from ..base.errors import InputError
from ..base.public import public
from ..graph.memory import NODE_BYTES, require_memory
from ..io.files import PathLike
from ..problem.limit import Limit
from ..problem.problem import Problem
from .campaign import Campaign
from .folder.store import open_store
from .ledger import Ledger
from .plan import UNSTATED, Plan
from .result import Study
from .runner import Runner
from .solvers import OwnSolver, UserSolver


@public
def run_study(
    problem: Problem,
    out: PathLike | None = None,
    *,
    solver: Callable[..., Array] | None = None,
    convention: Any = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **table: Any,
) -> Study:
    """Measure the distance of graph solutions from the continuum solution, over settings and repeated trials.

    The folder `out` receives each trial as it finishes, and at the end the tables, figures and report. A study that
    finds its own trials there repeats one in each setting, and goes on from them if they still hold. Without `out`
    nothing is kept.

    `table` is the [study] table of a problem file. Each of the first six settings takes one value or a list:

    - `n`: the sample sizes. Trial t uses `problem.sample(n, seed=[seed, n, t])` for every other setting.
    - `eps="theorem"`: a number, or a formula in `n`, `d`, `theorem` and `connectivity`. The last two stand for
      |Ω|^(1/d) (log n / n)^q, with q = 1/3d and q = 1/d.
    - `kernel="uniform"`: a name or a callable profile.
    - `p=1`: the exponent of the norm.
    - `radius=0`: mollifies the sources, both on the graph and in the reference.
    - `heat_steps=0`: smooths the graph solution by (D⁻¹W)^steps.
    - `trials=5`, `seed=0`, `title`, and `tol`, the tolerance that the reference starts from.
    - `include_labels=False`: makes the labelled points nodes.
    - `largest_component=False`: solves on the largest piece of a split graph, which otherwise has no result.

    `solver(points, eps, sources)` returns another solver's values, which `convention` says how to read.
    `workers` is the most processes to use here; `scheduler` is the address of a Dask cluster to use instead.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"A study needs a Problem, not {type(problem).__name__}. For a file, use Problem.load.")
    plan = Plan.from_table(problem.domain, table if solver is None else {"kernel": UNSTATED} | table)
    if workers is not None and scheduler is not None:
        raise InputError("workers is for this machine and scheduler for a cluster. Give only one of them.")
    workers = None if workers is None else as_count(workers, "workers")
    if solver is None and convention is not None:
        raise InputError("A convention describes another solver's values. Give solver too, or leave convention out.")
    if solver is None and problem.limit != Limit():
        raise InputError(f"The ε-graph does not tend to this problem's limit ({problem.limit}). Give your own solver.")
    if scheduler is None:
        require_memory(plan.n[-1] * NODE_BYTES, f"A trial with n = {plan.n[-1]:,}", "Use a smaller n.")
    method = OwnSolver() if solver is None else UserSolver(solver, convention, table)
    identity = {"seed": plan.seed, "include_labels": plan.include_labels, "solver": method.identity}
    with (
        tempfile.TemporaryDirectory() if out is None else contextlib.nullcontext(out) as folder,
        open_store(folder, problem, identity) as store,
    ):
        ledger = Ledger(plan, store)
        Campaign(ledger, Runner(problem, plan, method, store, workers, scheduler, progress)).finish()
        study = Study(problem, plan, ledger.rows(), method.name, store.versions, None if out is None else Path(out))
        if out is not None:
            from .report import write_report

            write_report(study, store.folder)
    return study
