"""The radial functions S(r) that are subtracted at labelled points.

Each has the sign and size of a unit source in a medium with the coefficient 1. The weak forms are exact for any S, so
only its leading terms matter.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Array

_SPHERE_AREAS = (2.0, 2 * math.pi, 4 * math.pi)  # Of the unit sphere, by dimension.


@dataclass(frozen=True)
class Iterated:
    """Φₖ, with −ΔΦ₁ = δ and −ΔΦₖ₊₁ = Φₖ. It is r^(2k − d) (A + B log r), and B = 0 outside the plane."""

    dim: int
    level: int

    @property
    def power(self) -> float:
        return 2 * self.level - self.dim

    def value(self, r: Array) -> Array:
        plain, logarithmic = self._factors()
        return r**self.power * (plain + logarithmic * np.log(r))

    def slope(self, r: Array) -> Array:
        plain, logarithmic = self._factors()
        return r ** (self.power - 1) * (self.power * (plain + logarithmic * np.log(r)) + logarithmic)

    def _factors(self) -> tuple[float, float]:
        """A and B, from Δ(rⁿ log r) = r^(n − 2) (n(n + d − 2) log r + 2n + d − 2)."""
        dim = self.dim
        area = _SPHERE_AREAS[dim - 1]
        plain = 0.0 if dim == 2 else 1 / ((dim - 2) * area)
        logarithmic = -1 / area if dim == 2 else 0.0
        for level in range(2, self.level + 1):
            n = 2 * level - dim
            logarithmic = -logarithmic / (n * (n + dim - 2))
            plain = -(plain + logarithmic * (2 * n + dim - 2)) / (n * (n + dim - 2))
        return plain, logarithmic


@dataclass(frozen=True)
class Core:
    """S with S(0) = 0 and −div(γ²∇S) ≈ δ, for γ² = 1 + (radius / r)^exponent.

    In the plane that is exact. Elsewhere the error is smaller than S by the factor (r / radius)^exponent.
    """

    dim: int
    radius: float
    exponent: float

    @property
    def power(self) -> float:
        """λ, with S ~ r^λ."""
        return self.exponent + 2 - self.dim

    def value(self, r: Array) -> Array:
        return self._factor * r ** (2 - self.dim) * self._logarithm(r)

    def slope(self, r: Array) -> Array:
        logarithm = self._logarithm(r)
        its_slope = -self.exponent * np.expm1(-logarithm)  # Times r.
        return self._factor * r ** (1 - self.dim) * (its_slope + (2 - self.dim) * logarithm)

    @property
    def _factor(self) -> float:
        return -1 / (self.power * _SPHERE_AREAS[self.dim - 1])

    def _logarithm(self, r: Array) -> Array:
        """log(1 + (r / radius)^exponent), which does not overflow."""
        return np.logaddexp(0.0, self.exponent * np.log(r / self.radius))


RadialProfile = Iterated | Core
