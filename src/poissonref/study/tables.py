"""The trials as a table, and their means with 95% intervals."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..io.tables import write_table
from .fits import half_width
from .folder.journal import Row

SETTINGS = ["n", "eps", "rule", "kernel", "radius", "heat_steps", "p"]
ERRORS = ["error", "relative_error", "shape_error", "unlabelled_error"]
COLUMNS = [
    *("n", "eps", "trial", "error", "relative_error", "amplitude", "shape_error", "unlabelled_error"),
    *("source_distance", "reference_error", "rule", "kernel", "radius", "heat_steps", "p"),
    *("status", "pieces", "nodes", "neighbours"),
]
FAULTS = ["split", "trimmed", "unconverged"]


def trial_table(rows: list[Row]) -> pd.DataFrame:
    """One row for each trial and setting, in an order that does not depend on when they ran."""
    table = pd.DataFrame(rows, columns=COLUMNS)
    table["rule"] = table["rule"].map(str)
    return table.sort_values([*SETTINGS, "trial"], ignore_index=True)


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """One row for each setting. Errors are positive, so their intervals are symmetric in the logarithm."""
    counted = trials.assign(**{fault: trials["status"] == fault for fault in FAULTS}).groupby(SETTINGS)
    summary = counted.agg(trials=("trial", "size"), used=("error", "count"), neighbours=("neighbours", "mean"))
    summary[FAULTS] = counted[FAULTS].sum()
    for name in [*ERRORS, "amplitude"]:
        mean = counted[name].mean()
        half = half_width(counted[name].sem(), counted[name].count() - 1)
        low, high = (
            (mean * np.exp(-half / mean), mean * np.exp(half / mean)) if name in ERRORS else (mean - half, mean + half)
        )
        summary[name], summary[f"{name}_low"], summary[f"{name}_high"] = mean, low, high
    return summary.reset_index()


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """A cell without a result is left empty."""
    write_table(path, list(table.columns), table.astype(object).where(table.notna(), None).to_numpy())
