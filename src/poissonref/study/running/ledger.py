"""Which trials of a plan are finished, and which need a tighter reference."""

import functools
import itertools
import math
from typing import Any, NamedTuple

from ..folder.journal import Entry, Row
from ..folder.store import Store
from ..plan import Trial
from .experiment import Experiment

REFERENCE_SHARE = 0.01  # The reference's own error may be this share of the error that it measures.
FINEST_TOLERANCE = 1e-8

Key = frozenset[tuple[str, Any]]
Table = dict[tuple[int, float], Row]  # The rows of one trial, by heat steps and p.


def reference_too_coarse(row: Any) -> Any:
    """Whether the reference's error is more than its share of a row's, or of each row's in a table."""
    return row["reference_error"] > REFERENCE_SHARE * row["relative_l1"]


class Stored(NamedTuple):
    """The rows that the journal has of a trial, from the edition that ran it last."""

    edition: str
    rows: list[Row]


class Ledger:
    """The rows that this run stands behind: those that it computed, and those that passed its audit."""

    def __init__(self, experiment: Experiment, store: Store) -> None:
        self.experiment = experiment
        self.plan = experiment.plan
        self.store = store
        self.trials = list(dict.fromkeys(trial for _, trial in self.plan))
        self.edition = ""
        self.reused = 0
        self._rows: dict[Trial, Table] = {}

    def stored(self, or_smallest: bool) -> dict[Trial, Stored]:
        """What the journal has in the plan's settings. If that is nothing, `or_smallest` gives one other result."""
        plan = self.plan
        editions = self.store.editions
        tables: dict[tuple[Key, str], Table] = {}
        latest: dict[Key, Entry] = {}
        for entry in self.store.entries:
            rows = [
                row
                for row in entry.rows
                if row["heat_steps"] in plan.heat_steps
                and (row["pieces"] == 1 or row["trim"] == plan.largest_component)
            ]
            if rows and entry.edition in editions:
                key = _key(entry.settings)
                latest[key] = entry
                _merge(tables.setdefault((key, entry.edition), {}), rows)

        planned = {_key(trial.settings()): trial for trial in self.trials if trial.trial == 0}
        wanted = {}
        others = {}
        for key, entry in latest.items():
            stored = Stored(entry.edition, list(tables[key, entry.edition].values()))
            if first := planned.get(_key(entry.settings | {"trial": 0})):
                wanted[first._replace(trial=entry.settings["trial"])] = stored
            elif (trial := plan.trial_with(entry.settings)) and stored.rows[0]["status"] == "ok":
                others[trial] = stored
        if wanted or not others or not or_smallest:
            return wanted
        smallest = min(others, key=lambda trial: trial.n)
        return {smallest: others[smallest]}

    def begin(self, edition: str) -> None:
        """Start without rows, and record under this edition from now on."""
        self.edition = edition
        self._rows = {}
        self.store.commit()

    def reuse(self, passed: dict[Trial, Stored]) -> None:
        """Take up stored trials. Those of another edition are copied into this one, so that they are audited once."""
        for trial, stored in passed.items():
            rows = [row for row in stored.rows if row["tol"] <= (self.plan.tol or math.inf)]
            _merge(self._rows.setdefault(trial, {}), rows)
        self.reused = len(self.trials) - len(self.missing())
        copies = [
            Entry(self.edition, trial.settings(), stored.rows)
            for trial, stored in passed.items()
            if stored.edition != self.edition
        ]
        if copies:
            self.store.append(copies)

    def record(self, trial: Trial, rows: list[Row]) -> None:
        """Put a finished trial on disk and into the result."""
        rows = [row | {"trim": self.plan.largest_component} for row in rows]
        self.store.append([Entry(self.edition, trial.settings(), rows)])
        _merge(self._rows.setdefault(trial._replace(tol=self.plan.tol), {}), rows)

    def rows(self) -> list[Row]:
        """The finished rows of the plan, each with the columns that describe its graph."""
        describe = functools.cache(self.experiment.columns)
        return [row | describe(rule, trial.graph) for rule, trial in self.plan for row in self.rows_of(trial)]

    def rows_of(self, trial: Trial) -> list[Row]:
        """All the rows of a trial, or none if any is missing."""
        table = self._rows.get(trial, {})
        keys = list(itertools.product(self.plan.heat_steps, self.plan.p))
        return [table[key] for key in keys] if all(key in table for key in keys) else []

    def missing(self) -> list[Trial]:
        return [trial for trial in self.trials if not self.rows_of(trial)]

    def too_coarse(self) -> list[Trial]:
        """The finished trials to measure again, each with a tolerance that depends on its own result alone."""
        trials = []
        for trial in self.trials:
            rows = [row for row in self.rows_of(trial) if reference_too_coarse(row)]
            if rows:
                wanted = min(max(REFERENCE_SHARE * row["relative_l1"], FINEST_TOLERANCE) for row in rows)
                tol = 10.0 ** math.floor(math.log10(wanted))
                trials += [trial._replace(tol=tol)] if tol < max(row["tol"] for row in rows) else []
        return trials


def _merge(table: Table, rows: list[Row]) -> None:
    """A row replaces another unless its reference is coarser, so the order of the journal's lines does not matter."""
    for row in rows:
        key = row["heat_steps"], row["p"]
        if key not in table or row["tol"] <= table[key]["tol"]:
            table[key] = row


def _key(settings: dict[str, Any]) -> Key:
    """A formula for ε may round differently on another machine, so the last digits of a setting do not count."""
    return frozenset((name, f"{value:.12g}" if isinstance(value, float) else value) for name, value in settings.items())
