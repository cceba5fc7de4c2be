"""The trapezoid rule in log t for ∫₀^∞ f(t) dt, in levels of times that each span a factor of four."""

import math
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array

SPAN = 4.0

NEGLIGIBLE = 45.0
"""A heat kernel counts as zero where |x − z|² / 4t is above this. In ten dimensions 1e-14 of a gradient lies there."""

SETTLED = 36.0
"""Relaxation times, after which a heat kernel is constant up to rounding."""

# The rule's error is the Fourier transform of t f(t), as a function of log t, at the frequency 2π / step.
_FREQUENCY = 27.0  # There that of t⁻⁵ exp(−1/t), which is a gradient in ten dimensions, is 1e-13.
_SHARPENING = 60.0  # A drift through the contrast e^2B makes it a Gaussian of variance B, which this takes to 1e-13.


class Times(NamedTuple):
    """The times latest · SPAN^(−j / steps), for j = 0, 1, 2, …"""

    latest: float
    steps: int  # In each level.

    @classmethod
    def up_to(cls, latest: float, drift: float) -> "Times":
        """For a coefficient whose largest and least values have the ratio exp(2 · drift)."""
        frequency = math.sqrt(_FREQUENCY**2 + _SHARPENING * drift)
        return cls(latest, math.ceil(frequency * math.log(SPAN) / (2 * math.pi)))

    @property
    def step(self) -> float:
        """In log t. The weight of a time t is step · t."""
        return math.log(SPAN) / self.steps

    def of(self, level: int) -> Array:
        """The times of a level, the latest first. Negative levels lie beyond `latest`."""
        return self.latest * SPAN ** (-level - np.arange(self.steps) / self.steps)

    def weight_from(self, level: int) -> float:
        """The sum of the weights of this level and of all earlier times."""
        return self.step * self.latest * SPAN**-level / -math.expm1(-self.step)
