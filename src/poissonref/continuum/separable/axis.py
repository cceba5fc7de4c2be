"""The heat kernel of one axis of a box, and its closed form where the density is constant along the axis."""

import abc
import math

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from ...base.arrays import Array
from .times import SETTLED

_MODES_FROM = 1 / 128  # Of period². Before this time a third image is below 1e-14, and after it 22 modes are enough.
_LAST_MODE = 38.0  # The exponent of decay from which a mode is below rounding.
_LAST_IMAGE = 80.0  # That from which an image is below the rounding of any kernel that is not negligible.
_UNDERFLOW = -300.0  # Exponents stop here, since arithmetic on numbers that underflow is slow.


class Axis(abc.ABC):
    """H(t, x, z) with a ∂ₜH = (a H′)′ and ∫H a dx = 1, for a coefficient with ∫a = 1. It tends to 1."""

    settled: float  # The time from which H is 1.
    drift = 0.0  # log(max a / min a) / 2.

    def __init__(self, lower: float, upper: float, is_periodic: bool) -> None:
        self.lower = lower
        self.upper = upper
        self.length = upper - lower
        self.is_periodic = is_periodic

    def offsets(self, x: Array, z: Array | float) -> Array:
        """x − z by the shortest way. Across a seam it is summed from the two ends, so that a short one is exact."""
        direct = x - z
        if not self.is_periodic:
            return direct
        backwards = (x - self.upper) + (self.lower - z)
        forwards = (x - self.lower) + (self.upper - z)
        return np.where(direct > self.length / 2, backwards, np.where(direct < -self.length / 2, forwards, direct))

    @abc.abstractmethod
    def kernel(self, times: Array, x: Array, z: Array, slope: bool = False) -> Array:
        """H or ∂ₓH, as (times, pairs), for the times of one level."""

    def mean(self, times: Array, z: float) -> Array:
        """∫H w dx at the times of one level, for the weight w of the centring, with ∫w = 1."""
        return np.ones(len(times))

    def first_mean(self, z: float) -> float:
        """w(z) / a(z), which is `mean` at the time 0."""
        return 1.0


class EvenAxis(Axis):
    """With a constant coefficient. Between walls, H is that of a circle twice as long, from z and its mirror image."""

    def __init__(self, lower: float, upper: float, is_periodic: bool) -> None:
        super().__init__(lower, upper, is_periodic)
        self._period = self.length if is_periodic else 2 * self.length
        self._frequency = 2 * math.pi / self._period
        self.settled = SETTLED / self._frequency**2

    def kernel(self, times: Array, x: Array, z: Array, slope: bool = False) -> Array:
        offsets = [self.offsets(x, z)]
        if not self.is_periodic:
            past_lower = (x - self.lower) + (z - self.lower)
            past_upper = (x - self.upper) + (z - self.upper)
            offsets.append(np.where(past_lower < -past_upper, past_lower, past_upper))
        on_circle = self._by_modes if times[0] >= _MODES_FROM * self._period**2 else self._by_images
        return on_circle(times, offsets, slope)

    def _by_modes(self, times: Array, offsets: list[Array], slope: bool) -> Array:
        """The mean over the offsets s of 1 + 2 Σ exp(−ω²t) cos(ωs)."""
        count = int(math.sqrt(_LAST_MODE / times[-1]) / self._frequency) + 1
        frequencies = self._frequency * np.arange(count + 1)
        amplitudes = np.exp(-np.outer(times, frequencies**2)) * np.where(frequencies > 0, 2, 1) / len(offsets)
        if slope:
            waves = sum(_sines(self._frequency * offset, count) for offset in offsets)
            return (-frequencies * amplitudes) @ waves
        return amplitudes @ sum(chebvander(np.cos(self._frequency * offset), count).T for offset in offsets)

    def _by_images(self, times: Array, offsets: list[Array], slope: bool) -> Array:
        """The same mean, of period · Σ exp(−s²/4t) / √(4πt) over the two nearest copies of s."""
        heights = self._period / len(offsets) / np.sqrt(4 * math.pi * times)
        rates = -1 / (4 * times)
        if (self._period / 2) ** 2 < 4 * times[0] * _LAST_IMAGE:
            offsets = offsets + [offset - np.copysign(self._period, offset) for offset in offsets]
        total = np.zeros((len(times), len(offsets[0])))
        for offset in offsets:
            exponents = np.outer(rates, offset**2)
            gaussians = np.exp(np.maximum(exponents, _UNDERFLOW, out=exponents), out=exponents)
            total += gaussians * offset if slope else gaussians
        total *= (2 * rates * heights if slope else heights)[:, None]
        return total


def _sines(angles: Array, count: int) -> Array:
    """sin(k · angle), with a row for each k from 0 to `count`."""
    rows = np.zeros((count + 1, len(angles)))
    rows[1] = np.sin(angles)
    twice_cosine = 2 * np.cos(angles)
    for k in range(2, count + 1):
        rows[k] = twice_cosine * rows[k - 1] - rows[k - 2]
    return rows
