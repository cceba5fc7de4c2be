"""Numbers that were rounded to single precision, whatever holds them now.

A type says little: float32 values get cast to float64, put into lists and tables, and joined with others. Their digits
survive all that, so the digits decide.
"""

import numpy as np

from .arrays import Array

SINGLE = float(np.finfo(np.float32).eps)
"""The relative spacing of single-precision numbers is at most this."""

COARSEST = 1e-4
"""A rounding of more than this share of a domain's size needs evidence, since such numbers are more often chosen."""

_LAST_BITS = 0xFF  # Rounding fills the last 8 of float32's 24 bits. In numbers such as 0.25 or 3 they are zero.
_WHOLE = 2.0**24  # Whole numbers up to this are exact in float32, so they show no rounding.
_SHORT_DIGITS = 6  # Every decimal this short is the printed form of some float32, so it shows nothing either.
_LONG_DIGITS = 9  # No float32 needs more.
_ROUNDINGS_A_TERM = 4  # A weight is typically stored, centred, scaled and stored again.
_SAMPLE = 256  # Printing is slow, and this many numbers do not all look like float32 by chance.


def to_single(values: Array) -> Array:
    """The nearest single-precision numbers, as float64. Past their range they are infinite."""
    with np.errstate(over="ignore", under="ignore"):
        return values.astype(np.float32).astype(np.float64)


def shows_rounding(values: Array) -> Array:
    """Whether each value is a single-precision number with as many digits as rounding leaves."""
    with np.errstate(over="ignore", under="ignore"):
        single = values.astype(np.float32)
    is_long = single.view(np.uint32) & _LAST_BITS != 0
    is_count = (values == np.rint(values)) & (abs(values) <= _WHOLE)
    return (single == values) & is_long & ~is_count


def is_single(values: Array, given: object = None) -> bool:
    """Whether all the float64 `values` were rounded to single precision. `given` is what they were made from."""
    if _has_single_type(given):
        return True
    sample = _sample(values)
    if not np.array_equal(sample, to_single(sample)):
        return False
    return np.array_equal(values, to_single(values)) and bool(shows_rounding(values).any())


def is_printed_single(values: Array, mixed: bool = False) -> bool:
    """Whether the values are single-precision numbers that went through text, as in a CSV file of float32 columns.

    One long number, such as 1.0000001, may have been typed. Two different ones count. With `mixed`, they count even
    among numbers of other kinds.
    """
    sample = np.unique(abs(_sample(values)))
    if not mixed and len(sample) and float(f"{sample[-1]:.{_LONG_DIGITS}g}") != sample[-1]:
        return False  # The usual case, without printing them all.
    is_printed = sample == to_single(sample).astype(np.float32).astype(str).astype(np.float64)
    is_long = sample != np.char.mod(f"%.{_SHORT_DIGITS}g", sample).astype(np.float64)
    has_two_long_ones = np.count_nonzero(is_printed & is_long) >= 2
    return bool(has_two_long_ones and (mixed or is_printed.all()))


def coordinate_rounding(points: Array, given: object) -> float:
    """The spacing of single-precision numbers at the largest coordinate if the points were rounded so, and else 0."""
    if not is_single(points, given):
        return 0.0
    spacing = float(np.spacing(np.float32(abs(points).max())))
    # A fine grid far from the origin, in steps of 1/2 say, is exact and only looks rounded.
    is_plausible = spacing <= COARSEST * np.ptp(points, axis=0).max()
    return spacing if is_plausible or _has_single_type(given) else 0.0


def sum_rounding(terms: Array) -> float:
    """The share of Σ|terms| by which single precision may have moved their sum. It is 0 if none was rounded so."""
    terms = terms[terms != 0]
    if not (shows_rounding(terms).any() or is_printed_single(terms, mixed=True)):
        return 0.0
    random_walk = len(terms) ** 0.5  # Of the sum whose mean was subtracted from the terms.
    return SINGLE * (_ROUNDINGS_A_TERM + random_walk)


def unbalanced_column(terms: Array, total: Array, size: Array, tolerance: float) -> int | None:
    """The first column of `terms` whose `total` is more than rounding, beside the same total of absolute values.

    `tolerance` is the share that is allowed in double precision.
    """
    columns = terms.reshape(len(terms), -1) if len(terms) else terms
    total = np.atleast_1d(abs(total))
    size = np.atleast_1d(size)
    for column in np.flatnonzero(total > tolerance * size):
        if total[column] > sum_rounding(columns[:, column]) * size[column]:
            return int(column)
    return None


def _has_single_type(given: object) -> bool:
    return getattr(given, "dtype", None) in (np.dtype("<f4"), np.dtype(">f4"))


def _sample(values: Array) -> Array:
    return values.flat[:: values.size // _SAMPLE + 1]
