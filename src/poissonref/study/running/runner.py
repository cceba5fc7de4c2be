"""Runs trials here or on a cluster, with the references that they need."""

import contextlib
import sys

from tqdm import tqdm

from ..folder.store import Store
from ..plan import Trial
from .cluster import run_on_cluster
from .cost import Cost
from .experiment import Experiment
from .local import Finished, run_locally
from .progress import Progress
from .references import References
from .trial import Job, run_trial, survey_trial


class Runner:
    """The means of one run. Its trials come back as they finish, and nothing is recorded here but references."""

    def __init__(
        self, experiment: Experiment, store: Store, workers: int | None, scheduler: str | None, progress: bool
    ) -> None:
        self.experiment = experiment
        self.references = References(experiment, store, self.say)
        self._cost = Cost(experiment)
        self._workers = workers
        self._scheduler = scheduler
        self._progress = progress

    def run(self, trials: list[Trial]) -> Finished:
        """Each trial with its rows."""
        for trial in trials:
            self.references.of(trial)
        return self._finished(Job(self.experiment, run_trial), trials)

    def survey(self, trials: list[Trial]) -> Finished:
        """Each trial with one row about its sample and graph. Nothing is solved."""
        return self._finished(Job(self.experiment, survey_trial), trials)

    def say(self, message: str) -> None:
        """Tell the user, unless the run is to be quiet."""
        if self._progress:
            tqdm.write(message, file=sys.stderr)

    def _finished(self, job: Job, trials: list[Trial]) -> Finished:
        if not trials:
            return
        if self._scheduler is None:
            finished = run_locally(job, trials, self._cost, self._workers)
        else:
            finished = run_on_cluster(job, trials, self._scheduler, self.say)
        bar = Progress([self._cost.work(trial) for trial in trials], self._progress)
        with contextlib.closing(bar), contextlib.closing(finished):
            for trial, rows in finished:
                yield trial, rows
                bar.advance(self._cost.work(trial))
