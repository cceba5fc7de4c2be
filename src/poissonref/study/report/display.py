"""Tables for reading: the same cells go to the terminal, to HTML and to LaTeX."""

import math

import pandas as pd

from ...comparison.table import percent
from .curves import SIZES, SYMBOLS, VIEWS, Curve, show, swept_settings
from .tables import FAULTS, among

KEY_COLUMNS = (*SYMBOLS.values(), "against", "line")
"""Those that say what a row is about."""


def error_table(summary: pd.DataFrame) -> pd.DataFrame:
    """Means with their intervals. Settings that are not swept and faults that never occurred take no column."""
    sizes = [name for name in SIZES if summary[name].notna().any()]
    swept = [name for name in swept_settings(summary) if name not in ("n", "rule", "graph", *SIZES)]
    shown = [*swept, "n", *sizes]
    summary = summary.drop_duplicates(shown)
    summary = summary.assign(later=summary[SIZES[0]].isna()).sort_values(["later", *shown])
    table = {SYMBOLS[name]: summary[name].map(show) for name in shown}
    if summary["neighbours"].notna().any():
        table["neighbours"] = summary["neighbours"].round().map(show)
    table["trials"] = summary["trials"].map(show)
    table |= {fault: summary[fault].map(show) for fault in FAULTS if summary[fault].any()}
    for name in among(("error", "relative_error", "eigenvalue_error", "amplitude", "shape_error"), summary):
        form = ".3f" if name == "amplitude" else "#.3g"
        columns = [name] if name == "relative_error" else [name, f"{name}_low", f"{name}_high"]
        table[name.replace("_", " ")] = [_interval(form, *cell) for cell in summary[columns].to_numpy()]
    if "disagreement" in summary:
        table["other class"] = [percent(share) if share >= 0 else "–" for share in summary["disagreement"]]
    if summary["with_findings"].any():
        table["findings"] = summary["with_findings"].map(show)
    return pd.DataFrame(table)


def finding_sentences(findings: pd.DataFrame) -> list[str]:
    """One for each row of a study's findings."""
    several = findings["graph"].nunique() > 1
    return [
        f"“{row.finding}” was found in {row.trials:,} trial{'s' * (row.trials != 1)}"
        f"{f' on the {row.graph}' * several}, up to n = {row.largest_n:,}. At that size, one trial says: {row.example}"
        for row in findings.itertuples()
    ]


def slope_table(curves: list[Curve]) -> pd.DataFrame:
    """The slopes of each line. That of the last two points shows whether the line has straightened."""
    second = "eigenvalue_error" if curves and "eigenvalue_error" in curves[0].errors else "shape_error"
    rows = []
    for curve in curves:
        if last_two := curve.fit(last=2):
            fits = [curve.reported_fit(), last_two, curve.reported_fit(second)]
            cells = [_interval(".3f", fit.slope, fit.low, fit.high) if fit else "–" for fit in fits]
            cells[0] += curve.caveat()
            rows.append([VIEWS[curve.view].title, curve.label, str(len(curve.fitted())), *cells])
    slopes = ["slope", "last two points", f"slope of {second.replace('_', ' ')}"]
    return pd.DataFrame(rows, columns=["against", "line", "points", *slopes])


def _interval(form: str, mean: float, low: float = math.nan, high: float = math.nan) -> str:
    if math.isnan(mean):
        return "–"
    mean_text, low_text, high_text = (format(value, form).removesuffix(".") for value in (mean, low, high))
    return mean_text + ("" if math.isnan(low) else f" [{low_text}, {high_text}]")
