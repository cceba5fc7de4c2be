"""Brings a study's folder up to date with its plan: the audit first, then the trials that are missing."""

import contextlib
import time

from ...base.errors import ConvergenceError
from ..audit.audit import Audit
from ..folder.store import TABLE
from ..plan import Trial
from ..report.tables import trial_table, write_csv
from .experiment import Target
from .ledger import Ledger
from .runner import Runner

_PAUSE = 20  # Times as long as trials.csv took to write, before it is written again.


class Campaign:
    """One run of a study."""

    def __init__(self, ledger: Ledger, runner: Runner) -> None:
        self._ledger = ledger
        self._runner = runner
        self._audit = Audit(ledger, runner)

    def finish(self) -> None:
        """Run trials until the ledger has all of the plan, each with a reference that is tight enough."""
        ledger = self._ledger
        self._audit.open()
        if ledger.store.passed_over and ledger.missing():
            self._runner.say(
                f"Lines of the journal that cannot be trusted, and are not used: {ledger.store.passed_over}."
            )
        if ledger.reused:
            self._runner.say(f"Reusing {ledger.reused} of {len(ledger.trials)} trials from {ledger.store.folder}.")
        while missing := ledger.missing():  # The audit may still find that the reused trials are stale.
            self._run(missing, audited=True)
        self._tighten()
        self._audit.close()

    def _tighten(self) -> None:
        target = self._runner.experiment.target
        out_of_reach: set[Target] = set()
        while coarse := [trial for trial in self._ledger.too_coarse() if target(trial) not in out_of_reach]:
            self._runner.say(f"The errors of {len(coarse)} trials are small enough to need a tighter reference.")
            for wanted, trial in {target(trial): trial for trial in coarse}.items():
                try:
                    self._runner.references.of(trial)
                except ConvergenceError:
                    out_of_reach.add(wanted)  # The report counts the trials that keep the coarser one.
            self._run([trial for trial in coarse if target(trial) not in out_of_reach], audited=False)

    def _run(self, trials: list[Trial], audited: bool) -> None:
        due = 0.0
        with contextlib.closing(self._runner.run(trials)) as finished:
            try:
                for count, (trial, rows) in enumerate(finished, 1):
                    if audited:
                        self._audit.confirm(trial, rows)
                    self._ledger.record(trial, rows)
                    start = time.perf_counter()
                    if start > due:
                        self._write_table()
                        spent = time.perf_counter() - start if count > 1 else 0  # The first also pays for imports.
                        due = start + _PAUSE * spent
            except KeyboardInterrupt:
                self._write_table()
                raise

    def _write_table(self) -> None:
        ledger = self._ledger
        write_csv(trial_table(ledger.rows(), ledger.experiment.problem), ledger.store.folder / TABLE)
