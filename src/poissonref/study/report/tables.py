"""The trials as a table, and their means with 95% intervals."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ...io.tables import write_table
from ...problem import graph_settings
from ...problem.labels.classes import has_classes
from ...problem.problem import Problem
from ..folder.journal import Row
from .fits import half_width

_FIRST = ["n", "eps", "rule", "kernel", "radius", "heat_steps", "p"]
_LATER = ["graph", *(name for name in graph_settings.SETTINGS if name not in _FIRST)]

SETTINGS = _FIRST + _LATER
ERRORS = ["error", "relative_error", "shape_error", "unlabelled_error", "eigenvalue_error"]
COLUMNS = [
    *("n", "eps", "trial", "error", "relative_error", "amplitude", "shape_error", "unlabelled_error"),
    *("eigenvalue_error", "source_distance", "reference_error", "rule", "kernel", "radius", "heat_steps", "p"),
    *("status", "pieces", "nodes", "neighbours"),
    *(*_LATER, "disagreement", "findings"),
]
FAULTS = ["split", "trimmed", "unconverged"]

NOT_RECORDED = "not recorded"
"""The findings of a trial that release 0.1.0 stored."""


def columns_for(problem: Problem) -> list[str]:
    """Those that mean something for the problem's method."""
    method = problem.method
    is_meant = {
        "amplitude": not method.has_eigenvalues,
        "shape_error": not method.has_eigenvalues,
        "unlabelled_error": method.has_labels,
        "source_distance": method.has_sources,
        "disagreement": has_classes(problem),
        "eigenvalue_error": method.has_eigenvalues,
    }
    return [name for name in COLUMNS if is_meant.get(name, True)]


def among(names: Iterable[str], table: pd.DataFrame) -> list[str]:
    """Those of the names that are columns of this table."""
    return [name for name in names if name in table]


def trial_table(rows: list[Row], problem: Problem) -> pd.DataFrame:
    """One row for each trial and setting, in an order that does not depend on when they ran."""
    table = pd.DataFrame(rows, columns=columns_for(problem))
    table["findings"] = [", ".join(row["diagnosis"]) if "diagnosis" in row else NOT_RECORDED for row in rows]
    return table.sort_values([*SETTINGS, "trial"], ignore_index=True)


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """One row for each setting. Errors are positive, so their intervals are symmetric in the logarithm."""
    flags = {fault: trials["status"] == fault for fault in FAULTS}
    flags["with_findings"] = ~trials["findings"].isin(["", NOT_RECORDED])
    groups = trials.assign(**flags).groupby(SETTINGS, dropna=False, sort=False)
    summary = groups.agg(trials=("trial", "size"), used=("error", "count"), neighbours=("neighbours", "mean"))
    counts = groups[list(flags)].sum().to_numpy()
    summary[FAULTS] = counts[:, :-1]
    for name in among([*ERRORS, "amplitude"], trials):
        mean = groups[name].mean().to_numpy()
        half = half_width(groups[name].sem().to_numpy(), groups[name].count().to_numpy() - 1)
        summary[name] = mean
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            summary[f"{name}_low"] = mean * np.exp(-half / mean) if name in ERRORS else mean - half
            summary[f"{name}_high"] = mean * np.exp(half / mean) if name in ERRORS else mean + half
    if "disagreement" in trials:
        summary["disagreement"] = groups["disagreement"].mean().to_numpy()
    summary["with_findings"] = counts[:, -1]
    return summary.reset_index()


def finding_table(rows: list[Row]) -> pd.DataFrame:
    """One row for each finding on each kind of graph: its number of trials, their largest n, and its sentence there."""
    trials: dict[tuple[str, str], set[tuple]] = {}
    latest: dict[tuple[str, str], tuple[int, str]] = {}
    for row in rows:
        for finding, sentence in row.get("diagnosis", {}).items():
            key = row["graph"], finding
            trials.setdefault(key, set()).add(trial_identity(row))
            if key not in latest or row["n"] > latest[key][0]:
                latest[key] = row["n"], sentence
    found = [(*key, len(trials[key]), *latest[key]) for key in sorted(trials)]
    return pd.DataFrame(found, columns=["graph", "finding", "trials", "largest_n", "example"])


def trial_identity(row: Row) -> tuple[str, ...]:
    """What the rows of one graph and one solve have in common."""
    return tuple(str(row[name]) for name in ("n", *graph_settings.SETTINGS, "radius", "trial"))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """A cell without a result is left empty."""
    write_table(path, list(table.columns), table.astype(object).where(table.notna(), None).to_numpy())
