"""What a study found."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..base.arrays import Immutable
from ..base.errors import InputError
from ..base.names import suggest
from ..base.public import public
from ..comparison.table import WIDTH, Table
from .folder.journal import Row
from .report import heavy_tails
from .report.curves import SIZES, VIEWS, Curve, curves, size_name
from .report.display import error_table, finding_sentences, slope_table
from .report.fits import Fit
from .report.notes import notes_on
from .report.tables import ERRORS, SETTINGS, among, finding_table, summarise, trial_table
from .running.experiment import Experiment

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
class Study(Immutable):
    """The errors ‖u_n − u‖ that `run_study` measured, and the power laws that fit them.

    Its tables are pandas data frames, and each use gives a fresh copy.

    Parameters
    ----------
    experiment, rows, versions, folder, remarks
        What `run_study` ran and measured. Only it makes a study.

    Attributes
    ----------
    problem, solver, settings, title
        What was run.
    notes
        What a reader must know before quoting the numbers.
    folder, versions
        Where the trials are kept, and the versions of the packages that computed them.
    """

    def __init__(
        self,
        experiment: Experiment,
        rows: list[Row],
        versions: list[dict[str, str]],
        folder: Path | None,
        remarks: list[str],
    ) -> None:
        self.problem = experiment.problem
        self.solver = experiment.solver.name
        self.settings = experiment.plan.table()
        self.title = experiment.plan.title
        if heavy_tails.has_heavy_tails(self.problem) and 0 in experiment.plan.radius and experiment.plan.trials > 1:
            remarks = [*remarks, heavy_tails.NOTE]
        self.notes = (*remarks, *notes_on(rows, experiment.plan.trials))
        self.folder = folder
        self.versions = tuple(versions)
        self._trials = trial_table(rows, self.problem)
        self._summary = heavy_tails.with_rare_nodes(summarise(self._trials), experiment)
        self._findings = finding_table(rows)

    @property
    def trials(self) -> pd.DataFrame:
        """One row for each trial and setting: the content of trials.csv."""
        return self._trials.copy()

    @property
    def summary(self) -> pd.DataFrame:
        """One row for each setting: means over the trials, and the ends of their 95% intervals."""
        return self._summary.copy()

    @property
    def findings(self) -> pd.DataFrame:
        """One row for each finding on each kind of graph: its number of trials, their largest n, and an example."""
        return self._findings.copy()

    @property
    def slopes(self) -> pd.DataFrame:
        """One row for each line and measure of error: its log-log slope, with a 95% bootstrap interval."""
        rows = [
            {"against": curve.view, "measure": measure, **fit._asdict(), **curve.fixed}
            | {"points": len(curve.fitted(measure))}
            for curve in self.curves()
            for measure in among(ERRORS, self._summary)
            if (fit := curve.fit(measure))
        ]
        return pd.DataFrame(rows, columns=["against", "measure", *Fit._fields, *SETTINGS, "points"])

    def curves(self) -> list[Curve]:
        """The lines of the report's figures.

        Returns
        -------
        list of Curve
        """
        return list(curves(self._trials, self._summary))

    def fit(self, against: str = "n", measure: str = "error", **where: Any) -> Fit:
        """The power law measure ≈ constant · x^slope along one line.

        Parameters
        ----------
        against
            The x: "n", "eps" or "k" as n grows, "eps_at_fixed_n", "k_at_fixed_n", "radius" or "heat_steps".
        measure
            "error", "relative_error", "shape_error" or "unlabelled_error", and for a spectrum "eigenvalue_error".
        **where
            Settings that pick the line, such as `p=1`, `k="sqrt(n)"` or `graph="kNN graph"`.

        Returns
        -------
        Fit
            With `slope`, the ends `low` and `high` of its 95% interval, and `constant`.
        """
        _require_known(measure, among(ERRORS, self._summary))
        chosen = self._lines(against, where)
        if len(chosen) != 1:
            raise self._not_picked(len(chosen), against, where, "fit needs exactly one")
        fit = chosen[0].fit(measure)
        if fit is None:
            raise InputError("Fewer than two points of this line have enough results. Use more neighbours or sizes.")
        return fit

    def plot(self, ax: Axes | None = None, against: str | None = None, measure: str = "error", **where: Any) -> Axes:
        """Draw the mean errors with their 95% intervals and fitted power laws, on logarithmic axes.

        Parameters
        ----------
        ax
            The axes. By default they are those of a new pyplot figure.
        against
            As for `fit`. By default it is the first of those that the study sweeps.
        measure
            As for `fit`, or "amplitude".
        **where
            Settings that pick some of the lines.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ..pictures.axes import axes_to_use
        from .report.rates import NAMES, draw_rates

        _require_known(measure, among(NAMES, self._summary))
        against = against or next((curve.view for curve in self.curves()), "n")
        lines = [curve for curve in self._lines(against, where) if curve.points["used"].any()]
        if not lines:
            raise self._not_picked(0, against, where, "plot needs one with results at two places")
        ax = axes_to_use(ax)
        draw_rates(ax, lines, measure, self.problem)
        ax.legend(fontsize="x-small")
        return ax

    def _lines(self, against: str, where: dict[str, Any]) -> list[Curve]:
        _require_known(against, VIEWS)
        for name in where:
            _require_known(name, SETTINGS)
        lines = [curve for curve in self.curves() if curve.view == against]
        return [curve for curve in lines if all(_has(curve, name, value) for name, value in where.items())]

    def _not_picked(self, count: int, against: str, where: dict[str, Any], need: str) -> InputError:
        settings = [curve.fixed for curve in self._lines(against, {})[:8]]
        return InputError(
            f"{count} lines against {against} match {where}, and {need}. The lines have the settings: {settings}."
        )

    def _tables(self) -> list[pd.DataFrame]:
        return [table for table in (error_table(self._summary), slope_table(self.curves())) if len(table)]

    def __repr__(self) -> str:
        parts = [self.title, *(table.to_string(index=False) for table in self._tables()), *self.notes]
        parts += [textwrap.fill(sentence, WIDTH) for sentence in finding_sentences(self._findings)]
        parts += [f"Report: {self.folder / 'report.html'}"] if self.folder else []
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        errors, *slopes = self._tables()
        sentences = [*self.notes, *finding_sentences(self._findings)]
        tables = [Table(self.title, list(errors.columns), errors.to_numpy().tolist(), notes=sentences)]
        tables += [Table("Slopes", list(table.columns), table.to_numpy().tolist()) for table in slopes]
        return "".join(table.html() for table in tables)


def _require_known(value: Any, known: Any) -> None:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"A study does not know {value!r} there. {suggest(value, known)}")


def _has(curve: Curve, name: str, value: Any) -> bool:
    """A size may be named by its formula, as it was in the study's table."""
    if name in SIZES and isinstance(value, str):
        return size_name(curve.fixed["graph"]) == name and curve.fixed.get("rule") == value.strip()
    return curve.fixed.get(name) == (str(value) if name == "rule" else value)
