"""What a study found."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..base.arrays import Immutable
from ..base.errors import InputError
from ..base.names import suggest
from ..base.public import public
from ..problem.problem import Problem
from .curves import VIEWS, Curve, curves
from .display import error_table, slope_table
from .fits import Fit
from .folder.journal import Row
from .ledger import REFERENCE_SHARE, reference_too_coarse
from .plan import Plan
from .tables import ERRORS, SETTINGS, summarise, trial_table

FEW_TRIALS = 3


@public
class Study(Immutable):
    """The result of `run_study`. Its tables are pandas data frames, and each use gives a fresh copy."""

    def __init__(
        self,
        problem: Problem,
        plan: Plan,
        rows: list[Row],
        solver: str,
        versions: list[dict[str, str]],
        folder: Path | None,
    ) -> None:
        self.problem, self.solver, self.versions, self.folder = problem, solver, tuple(versions), folder
        self.title, self.settings = plan.title, plan.table()
        self._trials = trial_table(rows)
        self._summary = summarise(self._trials)
        self.notes = _notes(self._trials, sum(map(reference_too_coarse, rows)), plan.trials)

    @property
    def trials(self) -> pd.DataFrame:
        """One row for each trial and setting: the content of trials.csv."""
        return self._trials.copy()

    @property
    def summary(self) -> pd.DataFrame:
        """One row for each setting: means over the trials, and the ends of their 95% intervals."""
        return self._summary.copy()

    @property
    def slopes(self) -> pd.DataFrame:
        """One row for each line and measure of error: its log-log slope, with a 95% bootstrap interval."""
        rows = [
            {"against": curve.view, "measure": measure, **fit._asdict(), **curve.fixed}
            for curve in self.curves()
            for measure in ERRORS
            if (fit := curve.fit(measure))
        ]
        return pd.DataFrame(rows, columns=["against", "measure", *Fit._fields, *SETTINGS])

    def curves(self) -> list[Curve]:
        """The lines of the report's figures."""
        return list(curves(self._trials, self._summary))

    def fit(self, against: str = "n", measure: str = "error", **where: Any) -> Fit:
        """The power law of one line, such as `fit("eps", p=1)`. `where` picks it by its fixed settings."""
        for value, known in ((against, VIEWS), (measure, ERRORS), *((name, SETTINGS) for name in where)):
            if value not in known:
                raise InputError(f"fit does not know {value!r} there. {suggest(value, known)}")
        where = {name: str(value) if name == "rule" else value for name, value in where.items()}
        lines = [curve for curve in self.curves() if curve.view == against]
        chosen = [curve for curve in lines if where.items() <= curve.fixed.items()]
        if len(chosen) != 1:
            raise InputError(
                f"{len(chosen)} lines against {against} match {where}, and fit needs exactly one. The lines have the "
                f"settings: {[curve.fixed for curve in lines[:8]]}."
            )
        fit = chosen[0].fit(measure)
        if fit is None:
            raise InputError("Fewer than two points of this line have enough results. Use a larger ε or more sizes.")
        return fit

    def __repr__(self) -> str:
        tables = [error_table(self._summary), slope_table(self.curves())]
        parts = [self.title, *(table.to_string(index=False) for table in tables if len(table)), *self.notes]
        return "\n\n".join(parts + ([f"Report: {self.folder / 'report.html'}"] if self.folder else []))


def _notes(trials: pd.DataFrame, too_coarse: int, repeats: int) -> tuple[str, ...]:
    """What a reader must know before quoting the numbers."""
    graphs = trials.drop_duplicates(["n", "eps", "kernel", "radius", "trial"])
    count, total = graphs["status"].value_counts(), len(graphs)
    notes = []
    if "split" in count:
        notes.append(
            f"{count['split']} of {total} graphs were split and have no result. Means cover the connected graphs only. "
            "Use a larger ε, or largest_component = true."
        )
    if "trimmed" in count:
        least = (graphs["nodes"] / graphs["n"]).min()
        notes.append(
            f"{count['trimmed']} of {total} graphs were split and were solved on their largest component, which kept "
            f"at least {int(1e4 * least) / 100:g}% of the nodes."
        )
    if "unconverged" in count:
        notes.append(f"On {count['unconverged']} of {total} graphs the solver did not converge. They have no result.")
    if too_coarse:
        notes.append(
            f"In {too_coarse} of {len(trials)} rows the reference's own error is more than {REFERENCE_SHARE:.0%} of "
            "the error measured, and no tighter reference could be had. See the column reference_error."
        )
    if repeats < FEW_TRIALS:
        notes.append("One trial gives no intervals." if repeats == 1 else "Two trials give very rough intervals.")
    return tuple(notes)
