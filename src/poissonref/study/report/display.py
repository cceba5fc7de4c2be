"""Tables for reading: the same cells go to the terminal, to HTML and to LaTeX."""

import math
import re
import textwrap

import pandas as pd

from ...comparison.table import percent
from .curves import SIZES, SYMBOLS, VIEWS, Curve, show, swept_settings
from .tables import FAULTS, among

LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # A line may not start with these after \\.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "ε": r"$\varepsilon$", "α": r"$\alpha$", "−": "$-$", "–": "--"}
)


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
        f"{f' on the {row.graph}' * several}, up to n = {row.largest_n:,}. There: {row.example}"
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


def latex(table: pd.DataFrame) -> str:
    """A tabular that needs no package. Intervals go under their values, so that it fits the width of a page."""
    header, *rows = (" & ".join(map(_latex_cell, cells)) + r" \\" for cells in [table.columns, *table.to_numpy()])
    opening = r"{\scriptsize\setlength{\tabcolsep}{3pt}\noindent\begin{tabular}{" + "r" * table.shape[1] + "}"
    return "\n".join([opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}}\par\medskip", ""])


def _latex_cell(text: str) -> str:
    value, bracket, interval = text.partition("[")
    parts = textwrap.wrap(value, 13, break_long_words=False) + textwrap.wrap(bracket + interval, 22)
    lines = [re.sub(r"(?<![\w)])-(?=\d)", "−", line).translate(LATEX) for line in parts]
    return r"\begin{tabular}[t]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}" if lines[1:] else "".join(lines)


def _interval(form: str, mean: float, low: float = math.nan, high: float = math.nan) -> str:
    if math.isnan(mean):
        return "–"
    mean_text, low_text, high_text = (format(value, form).removesuffix(".") for value in (mean, low, high))
    return mean_text + ("" if math.isnan(low) else f" [{low_text}, {high_text}]")
