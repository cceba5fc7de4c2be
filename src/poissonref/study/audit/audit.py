"""Decides which stored trials a run may use.

1. If the package or its libraries have changed, every stored sample is drawn again. Where it comes out differently,
   the package's own trial still holds, as a draw from the same density, provided that its reference does.
2. In each stored setting one trial is repeated, and so is every trial in which the solver did not converge.
3. If the solver looks different from the one that made a trial, that trial is repeated in any case.

If a user's solver gives another solution, the run is refused. After any other difference, the edition of that trial is
retired and its trials run again.
"""

import contextlib
import math
import time

from ...base.errors import ConvergenceError, InputError
from ..folder import version_1
from ..folder.journal import Row
from ..folder.manifest import Edition
from ..identity import installation
from ..plan import Trial
from ..running.ledger import Ledger, Stored
from ..running.runner import Runner
from ..running.user_solver import UserSolver
from .agreement import Change, change_between, reference_slack, same_sample
from .snapshot import Snapshot, take_snapshot

# Repeats wait in memory this long, so that a refusal leaves the folder untouched. Then saving them matters more.
UNSAVED_SECONDS = 300
_POINTS = 2000  # On which two references are compared.


class Audit:
    """The checks of one run."""

    def __init__(self, ledger: Ledger, runner: Runner) -> None:
        self._ledger = ledger
        self._store = ledger.store
        self._runner = runner
        self._problem = runner.experiment.problem
        self._solver = runner.experiment.solver
        self._code = self._snapshot()
        self._stored = ledger.stored(or_smallest=isinstance(self._solver, UserSolver))
        self._repeats: dict[Trial, list[Row]] = {}
        self._trusted: set[str] = set()

    def open(self) -> None:
        """Check the stored trials, and put those that pass into the ledger."""
        if self._stored:
            self._runner.say(f"Checking the trials in {self._store.folder}.")
            self._check_samples()
            self._repeat(self._spot_checks())
            self._code = self._code.without_changes(self._snapshot())
        self._trusted = {name for name, edition in self._store.editions.items() if self._looks_the_same(edition)}

        doubted = [trial for trial in self._ledger.trials if self._is_doubted(trial)]
        if doubted:
            self._runner.say(f"The solver's code or its libraries have changed, so {len(doubted)} trials run again.")
        if isinstance(self._solver, UserSolver):
            self._repeat(doubted, UNSAVED_SECONDS)

        self._ledger.begin(self._present_edition())
        self._ledger.reuse({trial: stored for trial, stored in self._live().items() if stored.edition in self._trusted})
        missing = set(self._ledger.missing())
        for trial, rows in self._repeats.items():
            if trial in missing:
                self._ledger.record(trial, rows)

    def confirm(self, trial: Trial, rows: list[Row]) -> None:
        """Hold a finished trial against what was stored of it, before it is recorded."""
        stored = self._stored.get(trial)
        if stored is None or not self._store.is_live(stored.edition) or not self._can_repeat(trial):
            return
        change = self._change(trial, stored, rows)
        if change is not Change.NOTHING and stored.edition in self._trusted:  # The ledger holds its other trials.
            self._retire(stored.edition, change)
            self._store.retire(self._ledger.edition)
            self._trusted = set()
            self._ledger.begin(self._present_edition())

    def close(self) -> None:
        """Record which values the solver changed itself, so that they raise no suspicion in the next run."""
        self._store.editions[self._ledger.edition]["code"] = self._code.without_changes(self._snapshot())._asdict()
        self._store.commit()

    def _snapshot(self) -> Snapshot:
        fields = (self._problem.density_field, self._problem.source_field)
        functions = tuple(field.function if field and not (field.text or field.data) else None for field in fields)
        known = [reference.formula for reference in self._runner.references.given]
        return take_snapshot((self._solver.definition, functions, *known))

    def _looks_the_same(self, edition: Edition) -> bool:
        solver = self._solver
        if edition["code"] is not None:
            return self._code.matches(Snapshot(**edition["code"]))
        return not isinstance(solver, UserSolver) or version_1.has_solver(edition, *solver.definition)

    def _present_edition(self) -> str:
        for name, edition in self._store.editions.items():
            if name in self._trusted and edition["installation"] == installation():
                return name
        code = self._code._asdict()
        return self._store.add_edition(
            Edition(solver=self._solver.name, code=code, installation=installation(), retired=False)
        )

    def _live(self) -> dict[Trial, Stored]:
        return {trial: stored for trial, stored in self._stored.items() if self._store.is_live(stored.edition)}

    def _is_doubted(self, trial: Trial) -> bool:
        stored = self._stored.get(trial)
        if stored is None or trial in self._repeats:
            return False
        return stored.edition not in self._trusted and self._store.is_live(stored.edition)

    def _check_samples(self) -> None:
        """Another installation may draw some samples alike and others not, so each is checked on one graph."""
        editions = self._store.editions
        chosen = {
            (stored.edition, trial.n, trial.trial): trial
            for trial, stored in sorted(self._stored.items(), key=lambda item: -item[0].graph.size)
            if editions[stored.edition]["installation"] != installation()
        }
        drawn_otherwise = set()
        with contextlib.closing(self._runner.survey(list(chosen.values()))) as finished:
            for trial, rows in finished:
                stored = self._stored[trial]
                if same_sample(stored.rows[0], rows[0]):
                    continue
                if isinstance(self._solver, UserSolver):  # Nothing could show whether that solver has changed.
                    self._retire(stored.edition, Change.SAMPLE)
                drawn_otherwise.add((stored.edition, trial.n, trial.trial))
        for trial, stored in self._stored.items():
            if (stored.edition, trial.n, trial.trial) in drawn_otherwise:
                self._stored[trial] = stored._replace(rows=[row | {"other_sample": True} for row in stored.rows])

        unrepeatable = {
            (stored.edition, self._runner.experiment.target(trial), stored.rows[0]["reference_error"]): trial
            for trial, stored in self._live().items()
            if (stored.edition, trial.n, trial.trial) in drawn_otherwise
        }
        for trial in unrepeatable.values():
            if not self._same_reference(trial, self._stored[trial]):
                self._retire(self._stored[trial].edition, Change.ERRORS)

    def _can_repeat(self, trial: Trial) -> bool:
        return not any(row.get("other_sample") for row in self._stored[trial].rows)

    def _spot_checks(self) -> list[Trial]:
        """In each setting, the trial with the largest error, where a solver that stops early is likeliest to show."""
        live = {trial: stored for trial, stored in self._live().items() if self._can_repeat(trial)}
        worst = {
            (stored.edition, trial._replace(trial=0), frozenset(row["heat_steps"] for row in stored.rows)): trial
            for trial, stored in sorted(live.items(), key=lambda item: _largest_error(item[1]))
            if stored.rows[0]["status"] != "unconverged"
        }
        unconverged = [trial for trial, stored in live.items() if stored.rows[0]["status"] == "unconverged"]
        return sorted([*worst.values(), *unconverged], key=lambda trial: trial.n)

    def _repeat(self, trials: list[Trial], seconds: float = math.inf) -> None:
        end = time.monotonic() + seconds
        originals = {self._as_stored(trial): trial for trial in trials}
        with contextlib.closing(self._runner.run(list(originals))) as finished:
            for repeat, rows in finished:
                trial = originals[repeat]
                self._repeats[trial] = rows
                stored = self._stored[trial]
                if self._store.is_live(stored.edition):
                    change = self._change(trial, stored, rows)
                    if change is not Change.NOTHING:
                        self._retire(stored.edition, change)
                if time.monotonic() > end:
                    break

    def _as_stored(self, trial: Trial) -> Trial:
        """The trial with the tighter reference that it may have needed."""
        tol = min(row["tol"] for row in self._stored[trial].rows)
        if 0 < tol < self._runner.references.of(trial).tol:
            with contextlib.suppress(ConvergenceError):
                tighter = trial._replace(tol=tol)
                self._runner.references.of(tighter)
                return tighter
        return trial

    def _change(self, trial: Trial, stored: Stored, rows: list[Row]) -> Change:
        """What differs. If it is the solution of a user's solver, this refuses the run."""
        change = change_between(stored.rows, rows)
        if not isinstance(self._solver, UserSolver):
            return change
        if change is Change.SOLUTION or (
            change is Change.SOLUTION_OR_REFERENCE and self._same_reference(trial, stored)
        ):
            raise InputError(
                f"{self._store.folder} holds the trials of a different solver, or this one no longer gives the results "
                f"stored there: {trial} {_outcomes(stored.rows, rows)}. Choose another folder, or seed the solver if "
                "it is random."
            )
        return change

    def _same_reference(self, trial: Trial, stored: Stored) -> bool:
        """Whether the reference of the stored rows is still in the folder, and agrees with today's."""
        new = self._runner.references.of(trial)
        points = self._problem.sample(_POINTS)
        for old in self._store.references():
            is_alike = (old.problem.limit, old.radius) == (new.problem.limit, new.radius)
            if is_alike and old.error_estimate == stored.rows[0]["reference_error"]:
                values = new(points)
                slack = reference_slack(old.error_estimate, new.error_estimate)
                return bool(abs(old(points) - values).mean() <= max(slack, new.error_estimate) * abs(values).mean())
        return False

    def _retire(self, edition: str, change: Change) -> None:
        if self._store.is_live(edition):
            self._store.retire(edition)
            what = "samples" if change is Change.SAMPLE else "errors"
            self._runner.say(
                f"The stored trials have other {what} than this installation gives, so they run again. Their table is "
                f"kept as trials-{edition}.csv."
            )


def _largest_error(stored: Stored) -> float:
    return max((row["relative_error"] for row in stored.rows if row["relative_error"] >= 0), default=-1.0)


def _outcomes(stored: list[Row], fresh: list[Row]) -> str:
    """The two results, at the number of heat steps where they differ most."""
    pairs = [(old, new) for old in stored for new in fresh if old["heat_steps"] == new["heat_steps"]]
    old, new = max(pairs, key=lambda pair: abs(pair[0]["relative_l1"] - pair[1]["relative_l1"]))
    before, now = (
        "no result" if math.isnan(row["error"]) else f"a relative error of {row['relative_l1']:.6g}"
        for row in (old, new)
    )
    return f"had {before} and now has {now}"
