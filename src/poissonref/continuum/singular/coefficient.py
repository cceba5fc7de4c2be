"""The coefficient of the equation, as the solver scales it."""

import functools

import numpy as np

from ...base.arrays import Array
from ...problem.fields.field import Field

_LOWEST_TYPICAL = 1e-60  # Of the peak. It is midway to the floor, so that a neither overflows nor underflows.


class Coefficient:
    """a = (ρ / typical)^power at positions in unit coordinates. Without a `field`, ρ is constant."""

    def __init__(self, field: Field | None, power: float) -> None:
        self.field = field
        self.power = power
        self.typical = 1.0
        if field:
            self.typical = float(max(np.median(field.probes.values), _LOWEST_TYPICAL * field.probes.values.max()))

    def __call__(self, x: Array) -> Array:
        return self.density(x) ** self.power

    def density(self, x: Array) -> Array:
        """ρ / typical"""
        return self.field(x) / self.typical if self.field else np.ones(len(x))

    @functools.cached_property
    def greatest(self) -> float:
        """The greatest a at the density's probes."""
        return float(((self.field.probes.values / self.typical) ** self.power).max()) if self.field else 1.0
