"""Runs trials here or on a cluster, with the references that they need."""

import contextlib
import sys

from tqdm import tqdm

from ..continuum.reference import Reference
from ..continuum.solve import solve
from ..problem.problem import Problem
from .audit.snapshot import take_snapshot
from .cluster import run_on_cluster
from .cost import Cost
from .folder.store import Store
from .identity import digest, installation
from .local import Finished, run_locally
from .plan import Plan, Trial
from .progress import Progress
from .solvers import OwnSolver, UserSolver
from .trial import Experiment


class Runner:
    """The means of one run. Its trials come back as they finish, and nothing is recorded here but references."""

    def __init__(
        self,
        problem: Problem,
        plan: Plan,
        solver: OwnSolver | UserSolver,
        store: Store,
        workers: int | None,
        scheduler: str | None,
        progress: bool,
    ) -> None:
        self._references: dict[tuple[float, float | None], Reference] = {}
        self.experiment = Experiment(problem, plan, solver, self._references)
        self._problem_key = _exact_key(problem)
        self._cost = Cost(problem, isinstance(solver, OwnSolver))
        self._store = store
        self._workers = workers
        self._scheduler = scheduler
        self._progress = progress

    def reference(self, radius: float, tol: float | None) -> Reference:
        """From the folder if this installation solved it there, and otherwise solved now."""
        if (radius, tol) not in self._references:
            key = digest([self._problem_key, radius, tol, installation()])
            reference = self._store.reference(key)
            if reference is None:
                self.say("Solving the reference" + (f" for radius {radius:g}." if radius else "."))
                reference = solve(self.experiment.problem, tol=tol, radius=radius)
                self._store.keep_reference(key, reference)
            self._references[radius, tol] = reference
        return self._references[radius, tol]

    def run(self, trials: list[Trial]) -> Finished:
        """Each trial with its rows."""
        for trial in trials:
            self.reference(trial.radius, trial.tol)
        return self._finished(self.experiment, trials)

    def survey(self, trials: list[Trial]) -> Finished:
        """Each trial with one row about its sample and graph. Nothing is solved."""
        return self._finished(self.experiment._replace(survey=True), trials)

    def say(self, message: str) -> None:
        """Tell the user, unless the run is to be quiet."""
        if self._progress:
            tqdm.write(message, file=sys.stderr)

    def _finished(self, experiment: Experiment, trials: list[Trial]) -> Finished:
        if not trials:
            return
        if self._scheduler is None:
            finished = run_locally(experiment, trials, self._cost, self._workers)
        else:
            finished = run_on_cluster(experiment, trials, self._scheduler, self.say)
        bar = Progress([self._cost.work(trial) for trial in trials], self._progress)
        with contextlib.closing(bar), contextlib.closing(finished):
            for trial, rows in finished:
                yield trial, rows
                bar.advance(self._cost.work(trial))


def _exact_key(problem: Problem) -> str:
    """A hash of every bit. A reference will not do for sources an ulp away, since nodes that lie on them would not."""
    fields = (problem.density_field, problem.source_field)
    functions = [field and (field.text or field.function) for field in fields]
    polylines = getattr(problem.sources, "polylines", ())
    atoms = [problem.sources.points, problem.sources.weights, problem.sources.classes]
    return digest([problem.fingerprint, take_snapshot([problem.domain.to_arrays(), atoms, polylines, functions])])
