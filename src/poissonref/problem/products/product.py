"""A density ρ(x) = f₁(x₁) ⋯ f_d(x_d) on a box: its values, its integrals and its samples."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ...base.arrays import Array
from ...base.compiled import in_parallel
from ...base.errors import ConvergenceError
from ...io.headings import axis_names
from .factor import Factor

_MOST_DOUBT = 1e-6  # Of the mass of a factor. No sample can show so small an error.
_POINTS_IN_CACHE = 4096


class Product:
    """Factors of mass 1, and the logarithm of the mass of the function that they were taken from.

    A call gives that function, so a product stands in for a callable that was saved.
    """

    def __init__(self, factors: Sequence[Factor], log_mass: float = 0.0) -> None:
        self.factors = tuple(factors)
        self.log_mass = log_mass

    def __call__(self, points: Array) -> Array:
        return np.exp(self.log_density(points) + self.log_mass)

    def __repr__(self) -> str:
        return f"a product of {len(self.factors)} factors"

    def log_density(self, points: Array) -> Array:
        """log ρ, with ∫ρ = 1."""
        return np.sum([factor.logarithm(x)[:, 0] for factor, x in zip(self.factors, points.T, strict=True)], axis=0)

    def log_integral(self, power: float) -> float:
        """log ∫ρ^power."""
        return math.fsum(factor.log_integral(power) for factor in self.factors)

    @property
    def heart(self) -> Array:
        """A point of high density, away from any jump: on each axis, the middle of the cell with the most mass."""
        middles = []
        for factor in self.factors:
            cells, log_masses = factor.log_masses(1.0)
            middles.append(cells[log_masses.argmax() :][:2].mean())
        return np.array(middles)

    def require_resolved(self) -> None:
        """Raise unless the mass of each factor is known."""
        for name, factor in zip(axis_names(len(self.factors)), self.factors, strict=True):
            if not (doubt := factor.doubt(1.0)) <= _MOST_DOUBT:
                raise ConvergenceError(
                    f"The density's factor in {name} cannot be resolved: its mass is known only to {doubt:.1g}. It "
                    "has too many features, a pole, or noise. Smooth it, and compute it in double precision."
                )

    def quantiles(self, shares: Array) -> Array:
        """The map from the unit cube that carries uniform points to points of density ρ."""
        points = np.empty(shares.shape)

        def fill(start: int, stop: int) -> None:
            for axis, factor in enumerate(self.factors):
                points[start:stop, axis] = factor.quantiles(shares[start:stop, axis].copy())

        in_parallel(fill, len(shares), chunk=_POINTS_IN_CACHE)
        return points

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Independent points. Each coordinate inverts its distribution function, so no proposal is wasted."""
        return self.quantiles(rng.random((count, len(self.factors))))
