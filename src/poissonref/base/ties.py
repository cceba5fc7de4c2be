"""Choices that must not depend on the last bits of the numbers.

On symmetric input, equal angles, lengths and probabilities are the rule. If rounding decided between them, another
processor would build another mesh, and the same seed would give another sample. So a comparison either leaves a margin,
or is made on snapped coordinates in arithmetic that every processor rounds alike.
"""

import math

import numpy as np

from .arrays import Array

# Lengths or angles this close, relatively, are equal. Rounding is below it in cells of 1e-8 of their coordinates.
TIE = 1e-7

TINY = 1e-300  # Stands in for a size of zero, so that a quotient stays finite.

# Where to round up. Not at 1/2, nor at any short decimal or binary fraction, since real coordinates lie exactly there.
_THRESHOLD = math.sqrt(2) - 1
_STEP_OF_EXTENT = 3e-8  # Coordinates that were typed with up to seven digits lie on the grid, and do not move.
_STEP_IN_ULPS = 1e6  # Far from the origin: a change of the last bit should seldom reach another grid point.
_STEP_OF_DETAIL = 1e-4  # The smallest feature keeps its shape.


def rounded_to_whole(values: Array) -> Array:
    """A whole number next to each value, which is the same for values that differ only by rounding."""
    return np.floor(values + (1 - _THRESHOLD))


def shortened(values: Array, bits: int) -> Array:
    """The values with only this many significant bits."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(rounded_to_whole(fractions * 2.0**bits), exponents - bits)


def power_of_ten_below(size: float) -> int:
    """The exponent of a power of ten a little below `size`, which does not change at any round size."""
    return math.floor(math.log10(size * 2 * _THRESHOLD))


def snapped(points: Array, detail: float) -> Array:
    """The points on a fine decimal grid, so that points that differ only by rounding become equal in every bit.

    Parameters
    ----------
    points : (n, d) array
    detail : float
        The smallest distance that matters. The grid is far finer.
    """
    ulp = float(np.spacing(abs(points).max()))
    step = max(_STEP_OF_EXTENT * np.ptp(points, axis=0).max(), _STEP_IN_ULPS * ulp)
    step = min(step, _STEP_OF_DETAIL * detail)
    if not 100 * ulp < step < math.inf:  # The grid would be no coarser than that of the floats.
        return points
    exponent = power_of_ten_below(step)
    power = float(f"1e{abs(exponent)}")  # It is exact, unlike its reciprocal, so 0.3 comes back as 0.3.
    if exponent < 0:
        return rounded_to_whole(points * power) / power
    return rounded_to_whole(points / power) * power


def first_largest(values: Array) -> Array:
    """In each row of positive values, the first column that ties with the largest."""
    return (values >= (1 - TIE) * values.max(axis=1, keepdims=True)).argmax(axis=1)
