"""The graph norms (1.10), and the fit that separates amplitude from shape."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array, as_scalar
from ...base.compiled import in_parallel
from ...base.errors import InputError

CHUNK = 32768
"""A norm takes this many rows at a time, so that its temporary arrays stay in the cache."""

CONSTANT = 1e-12
"""A function that varies by less than this share of its size is a constant, up to rounding."""


class Fit(NamedTuple):
    """values ≈ amplitude · target + shift, with one shift for each column."""

    amplitude: float
    shift: Array

    def undone(self, values: Array) -> Array:
        """The values without the fitted amplitude and shift. They are zero if there is no amplitude to divide by."""
        return (values - self.shift) / self.amplitude if abs(self.amplitude) > 0 else np.zeros_like(values)


def as_exponent(p: Any) -> float:
    """A p from 1 to infinity."""
    p = as_scalar(p)
    if isinstance(p, bool) or not isinstance(p, numbers.Real) or not float(p) >= 1:
        raise InputError(f"p must be a number from 1 to inf, not {p!r}.")
    return float(p)


def lp_norm(
    values: Array, p: float, masses: Array | None = None, *, minus: Array | None = None, without: Array | None = None
) -> float:
    """(mean over the nodes of Σ_classes |values − minus|ᵖ)^(1/p), leaving out the distinct rows `without`.

    The mean is weighted by `masses` if the nodes carry any.
    """
    without = np.empty(0, dtype=int) if without is None else without

    def part(start: int, stop: int) -> tuple[float, float, float]:
        """The largest size in these rows, the sum of the powers of the sizes relative to it, and the rows' mass."""
        rows = slice(start, stop)
        sizes = values[rows].copy() if minus is None else values[rows] - minus[rows]
        np.abs(sizes, out=sizes)
        dropped = without[(start <= without) & (without < stop)] - start
        sizes[dropped] = 0
        largest = float(sizes.max())
        if largest > 0 and p < math.inf:
            sizes /= largest
            sizes = np.sqrt(sizes) * sizes ** (p - 0.5) if p % 1 == 0.5 else sizes**p  # Roots are far quicker.
        if masses is None:
            return largest, sizes.sum(), len(sizes) - len(dropped)
        return largest, (sizes.T * masses[rows]).sum(), np.delete(masses[rows], dropped).sum()

    parts = in_parallel(part, len(values), chunk=CHUNK)
    largest, sums, mass = np.array(parts).reshape(-1, 3).T
    if not mass.sum():
        return math.nan
    if p == math.inf or not largest.max():
        return float(largest.max())
    unit = largest.max()  # In this unit no power overflows.
    mean_power = sums @ (largest / unit) ** p / mass.sum()
    return float(unit * mean_power ** (1 / p))


def least_squares(values: Array, target: Array, masses: Array | None = None) -> Fit:
    """The amplitude and shifts that minimise ‖values − amplitude · target − shift‖ in ℓ². Both are (n, columns)."""
    if not len(values):
        return Fit(math.nan, np.full(values.shape[1], math.nan))
    mean = np.average(values, axis=0, weights=masses)
    target_mean = np.average(target, axis=0, weights=masses)
    varying = target - target_mean
    size = abs(varying).max()
    if size <= CONSTANT * abs(target_mean).max():
        return Fit(math.nan, mean - target_mean)
    weighted = varying / size if masses is None else varying / size * masses[:, None]
    amplitude = float((weighted * (values - mean)).sum() / (weighted * varying).sum())
    return Fit(amplitude, mean - amplitude * target_mean)


def ratio(part: float, whole: float) -> float:
    """part / whole, which is NaN for 0 / 0 and infinite for anything else over 0."""
    with np.errstate(all="ignore"):
        return float(np.float64(part) / whole)
