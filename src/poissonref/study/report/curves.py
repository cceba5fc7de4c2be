"""The lines of a study: its results along one setting, with the others held fixed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...base.arrays import Array
from ...graph.kinds import KINDS
from ...problem import graph_settings
from .fits import Fit, fit_power_law
from .tables import ERRORS, SETTINGS, among

SIZES = [kind.size_name for kind in KINDS]

SYMBOLS = {"n": "n", "graph": "graph", "radius": "radius", "heat_steps": "heat steps", "p": "p"} | {
    name: setting.symbol or name for name, setting in graph_settings.SETTINGS.items()
}

LEAST_POINTS = 3
"""Any two points lie on a power law, so a report fits none to fewer than three."""


class View(NamedTuple):
    """A way to draw the results."""

    against: str  # The abscissa.
    moving: tuple[str, ...]  # The settings that vary along a line.
    title: str


VIEWS = {
    "n": View("n", ("n", *SIZES), "n"),
    **{size: View(size, ("n", size), f"{SYMBOLS[size]}, as n grows") for size in SIZES},
    **{f"{size}_at_fixed_n": View(size, (size, "rule"), f"{SYMBOLS[size]}, at fixed n") for size in SIZES},
    "radius": View("radius", ("radius",), "radius"),
    "heat_steps": View("heat_steps", ("heat_steps",), "heat steps"),
}


class Curve(NamedTuple):
    """`points` holds columns of the summary, in the order of the abscissa. `errors` adds an axis for the trials.

    `fixed` has the settings that do not vary along it, and `named` those that tell it from the other lines.
    """

    view: str
    fixed: dict[str, Any]
    named: dict[str, Any]
    points: dict[str, Array]
    errors: dict[str, Array]

    @property
    def against(self) -> str:
        return VIEWS[self.view].against

    @property
    def label(self) -> str:
        return ", ".join(describe(name, value) for name, value in self.named.items()) or "all trials"

    def fitted(self, measure: str = "error") -> Array:
        """The points that a fit uses: those where at least half of the trials, and two if two ran, have a result."""
        x, y, used, trials = (self.points[name] for name in (self.against, measure, "used", "trials"))
        enough = used >= np.maximum(trials / 2, np.minimum(trials, 2))
        usable = np.flatnonzero(enough & (x > 0) & (y > 0) & np.isfinite(y))
        return usable[np.unique(x[usable], return_index=True)[1]]

    def caveat(self, measure: str = "error") -> str:
        """A warning to put after a slope, if the line both falls and rises by more than its intervals allow."""
        mean, low, high = (self.points[measure + end][self.fitted(measure)] for end in ("", "_low", "_high"))
        low = np.fmin(mean, low)
        high = np.fmax(mean, high)
        falls = (high < np.maximum.accumulate(low)).any()
        rises = (low > np.minimum.accumulate(high)).any()
        return " (line turns)" if falls and rises else ""

    def fit(self, measure: str = "error", last: int | None = None) -> Fit | None:
        """The power law through all the points, or the `last` few towards the limit. None with fewer than two."""
        rows = self.fitted(measure)
        if len(rows) < 2:
            return None
        if last is not None:
            n = self.points["n"][rows]
            rows = rows[-last:] if n[-1] > n[0] else rows[:last]
        return fit_power_law(self.points[self.against][rows], self.errors[measure][rows], self.points["n"][rows])

    def reported_fit(self, measure: str = "error") -> Fit | None:
        """The fit, if the line has enough points to show that it is a power law."""
        return self.fit(measure) if len(self.fitted(measure)) >= LEAST_POINTS else None


def curves(trials: pd.DataFrame, summary: pd.DataFrame) -> Iterator[Curve]:
    """Every line with at least two distinct abscissas. Both tables are sorted by the settings."""
    swept = swept_settings(summary)
    columns = {name: summary[name].to_numpy() for name in summary}
    errors = {name: trials[name].to_numpy(float).reshape(len(summary), -1) for name in among(ERRORS, trials)}
    for name, view in VIEWS.items():
        held = ["graph", *(setting for setting in SETTINGS if setting not in (*view.moving, "graph"))]
        for rows in _lines(summary, held):
            abscissas = columns[view.against][rows]
            if not np.ptp(abscissas) > 0:  # It is NaN if this kind of graph has no such setting.
                continue
            rows = rows[np.argsort(abscissas, kind="stable")]
            points = {column: values[rows] for column, values in columns.items()}
            fixed = _constant_settings(points, view)
            behind = {measure: values[rows] for measure, values in errors.items()}
            yield Curve(name, fixed, _naming(fixed, swept, view), points, behind)


def swept_settings(summary: pd.DataFrame) -> list[str]:
    """The settings that have several values where they apply."""
    return [name for name in SETTINGS if summary[name][summary[name] != ""].nunique() > 1]


def _lines(summary: pd.DataFrame, held: list[str]) -> list[Array]:
    """The rows that share each combination of the held settings, with the kinds of graph in their usual order."""
    numbers = summary.groupby(held, dropna=False).ngroup().to_numpy()
    order = np.argsort(numbers, kind="stable")
    lines = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
    ranks = {kind.title: rank for rank, kind in enumerate(KINDS)}
    titles = summary["graph"].to_numpy()
    return sorted(lines, key=lambda rows: ranks.get(titles[rows[0]], 0))


def _constant_settings(points: dict[str, Array], view: View) -> dict[str, Any]:
    firsts = {name: np.asarray(points[name][0]).item() for name in SETTINGS}
    if "rule" in view.moving:
        del firsts["rule"]
    # NaN, for a setting that does not apply, equals nothing.
    return {name: value for name, value in firsts.items() if value != "" and (points[name] == value).all()}


def _naming(fixed: dict[str, Any], swept: list[str], view: View) -> dict[str, Any]:
    """The rule for the size, under the name of that size, and each other setting that is swept."""
    named = {"graph": fixed["graph"]} if "graph" in swept else {}
    if "n" in fixed and ("n" in swept or "rule" not in fixed):
        named["n"] = fixed["n"]
    if "rule" in fixed:
        named[size_name(fixed["graph"])] = fixed["rule"]
    return named | {name: fixed[name] for name in swept if name in fixed and name not in ("n", "rule", *SIZES)}


def size_name(title: str) -> str:
    """That of the kind of graph with this title. A solver with an unknown graph was given the first kind's."""
    return next((kind for kind in KINDS if kind.title == title), KINDS[0]).size_name


def describe(name: str, value: Any) -> str:
    """A setting as tables show it."""
    return value if name in ("graph", "kernel") else f"{SYMBOLS[name]} = {show(value)}"


def show(value: Any) -> str:
    """A value as tables show it."""
    if isinstance(value, str):
        return " ".join(value.split()) or "–"
    if np.isnan(value):
        return "–"
    return f"{int(value):,}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:.4g}"
