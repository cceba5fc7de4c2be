"""Whether a trial that ran again came out as it is stored, and if not, what changed."""

import enum
import math

import numpy as np

from ...base.arrays import Array
from ..folder.journal import Row

SAME = 1e-5  # Stored rows stand for new ones that are this close. A solver in single precision varies by less.
NOISE = 1e-4  # Solutions further apart than this are another solver's.
_SAME_SAMPLE = 1e-6  # Of the domain's size. One point that is drawn anew moves the mark by far more.
_ESTIMATES = 3  # The error of a reference is below this many times its estimate, in L¹.
_PEAKS = 10  # In the other norms, its error near a corner weighs more.
_GOLDEN = (math.sqrt(5) - 1) / 2


class Change(enum.Enum):
    """What differs between two runs of a trial."""

    NOTHING = enum.auto()
    SAMPLE = enum.auto()
    SOLUTION = enum.auto()
    ERRORS = enum.auto()  # Through the reference, or through a solution that differs only by noise.
    SOLUTION_OR_REFERENCE = enum.auto()  # Rows of version 1 do not say which.


def mark(values: Array) -> float:
    """A sum with irregular weights of about 1. It changes with any entry, and unlike a hash hardly with rounding."""
    weights = np.arange(1, len(values) + 1) * _GOLDEN
    weights = math.sqrt(12) * (weights - np.floor(weights) - 0.5)  # Of mean 0 and variance 1.
    return float(np.einsum("ij,i,j->", values, weights, 1 / np.sqrt(np.arange(1, values.shape[1] + 1))))


def solution_marks(values: Array) -> Row:
    """Two numbers that tell solutions apart whatever the reference is. The first moves by about their ℓ² distance."""
    return {
        "solution_mark": mark(values) / math.sqrt(len(values)),
        "solution_size": float(abs(values).mean()),
    }


def same_sample(old: Row, new: Row) -> bool:
    """Rows of version 1 have no mark, but their mean number of neighbours counts every edge."""
    if "sample_mark" in old:
        return abs(old["sample_mark"] - new["sample_mark"]) <= _SAME_SAMPLE * math.sqrt(new["n"])
    return abs(old["neighbours"] - new["neighbours"]) * new["n"] < 1


def reference_slack(old: float, new: float) -> float:
    """How far apart in relative L¹ two references with these estimates may be. Equal estimates mean one reference."""
    return 0.0 if old == new else _ESTIMATES * (old + new)


def change_between(stored: list[Row], fresh: list[Row]) -> Change:
    """The first step of the trial at which two runs part. They may cover different heat steps and norms."""
    if not same_sample(stored[0], fresh[0]):
        return Change.SAMPLE
    same_steps = _pairs(stored, fresh, "heat_steps")
    same_norm = _pairs(stored, fresh, "heat_steps", "p")
    if not all(_same_solution(old, new, NOISE) for old, new in same_steps):
        return Change.SOLUTION
    if any("solution_mark" not in old and not _same_errors(old, new, NOISE) for old, new in same_norm):
        return Change.SOLUTION_OR_REFERENCE
    if not all(_same_errors(old, new, SAME) for old, new in same_norm):
        return Change.ERRORS
    return Change.NOTHING if all(_same_solution(old, new, SAME) for old, new in same_steps) else Change.ERRORS


def _pairs(stored: list[Row], fresh: list[Row], *names: str) -> list[tuple[Row, Row]]:
    by_key = {tuple(row[name] for name in names): row for row in fresh}
    return [(old, by_key[key]) for old in stored if (key := tuple(old[name] for name in names)) in by_key]


def _same_solution(old: Row, new: Row, tolerance: float) -> bool:
    if old["status"] != new["status"]:
        return False
    if "solution_mark" not in old or "solution_mark" not in new:
        return True
    slack = tolerance * old["solution_size"]
    return all(abs(old[name] - new[name]) <= slack for name in ("solution_mark", "solution_size"))


def _same_errors(old: Row, new: Row, tolerance: float) -> bool:
    relative = reference_slack(old["reference_error"], new["reference_error"]) * (1 if new["p"] == 1 else _PEAKS)
    norm = new["error"] / new["relative_error"] if new["relative_error"] else 0.0  # Of the reference.
    absolute = relative * (norm + new["error"])
    slacks = {
        "error": absolute,
        "unlabelled_error": absolute,
        "shape_error": absolute,
        "relative_error": relative * (1 + new["relative_error"]),
        "amplitude": relative * _PEAKS * (1 + abs(new["amplitude"])),  # It is fitted in ℓ².
    }
    if "eigenvalue_error" in old and "eigenvalue_error" in new:
        slacks["eigenvalue_error"] = relative * (1 + new["eigenvalue_error"])
    return all(
        math.isclose(old[name], new[name], rel_tol=tolerance, abs_tol=slack if slack > 0 else 0.0)
        or (math.isnan(old[name]) and math.isnan(new[name]))
        for name, slack in slacks.items()
    )
