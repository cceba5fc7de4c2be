"""u = Σ cᵢ G(·, zᵢ) as the source of a reference's values."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ...base.arrays import Array, net_weights
from ...base.compiled import in_parallel, serial_blas
from ...base.errors import InputError
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain
from ...geometry.shapes.round import Ball, Sphere
from ...problem.problem import Problem
from ...problem.products.product import Product
from ..evaluation.evaluator import Evaluator, Singularities
from .box import BoxGreen
from .green import TOUCHING, FlatGreen, Green
from .mollified import MollifiedInSolid, MollifiedOnSphere
from .round import BallGreen, SphereGreen

_CANCELLED = 1e-15  # Atoms in one place whose weights add up to this share of them cancel, but for rounding.
_PAIRS = 8192  # Of a point and a source, at once. Their kernels then stay in the processor's cache.
_LOG_RANGE = 600.0  # Of a factor that leaves some room in a float for G itself.


class SeparableSolution(Evaluator):
    """`density` is the problem's, or None if it is constant. `table` is the mollifier's, from `profile_table`."""

    knows_its_poles = True

    def __init__(
        self, problem: Problem, density: Product | None, radius: float, table: Array | None, shifts: Array | None = None
    ) -> None:
        self._domain = problem.domain
        self._limit = problem.limit
        self.density = density
        self.radius = radius
        self.table = table

        sources = problem.sources
        places = self.green.placed(sources.points.reshape(-1, self._domain.ambient)) + 0.0  # The sum turns −0 into 0.
        lower, upper = self._domain.bounds
        places = np.where((places == upper) & self._domain.periodic, lower, places)  # A seam's two ends are one place.
        first, weights = net_weights(places, sources.weights.reshape(len(places), -1), _CANCELLED)
        is_kept = weights.any(axis=1)
        self.centres = places[first[is_kept]]
        self.weights = weights[is_kept] * self._unit()
        self.shifts = self.means(self.green, self.centres) if shifts is None else shifts

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "green"}

    def _unit(self) -> float:
        """1 / ∫ρ^coefficient, since G has a coefficient of integral 1."""
        power = self._limit.coefficient
        density = self.density
        logarithm = (power - 1) * math.log(self._domain.measure) if density is None else -density.log_integral(power)
        if abs(logarithm) + 2 * abs(math.log(self._domain.scale)) > _LOG_RANGE:
            raise InputError(
                f"In {self._domain.dim} dimensions, a domain of size {2 * self._domain.scale:.3g} takes the solution "
                "beyond the range of floats. Use units in which its size is nearer to 1."
            )
        return math.exp(logarithm)

    @functools.cached_property
    def green(self) -> Green:
        return self.new_green(is_check=False)

    def new_green(self, is_check: bool) -> Green:
        """That of the problem. A check has other rules of the same accuracy."""
        domain = self._domain
        if isinstance(domain, Sphere):
            sphere = SphereGreen(domain, is_check)
            return sphere if self.table is None else MollifiedOnSphere(sphere, domain, self.radius, self.table)
        solid: FlatGreen
        if isinstance(domain, Ball):
            solid = BallGreen(domain, is_check)
        else:
            solid = BoxGreen(domain, self.density, self._limit, is_check)
        return solid if self.table is None else MollifiedInSolid(solid, domain, self.radius, self.table)

    def means(self, green: Green, centres: Array) -> Array:
        """What the centring takes from the G of each source."""
        if self.density is None or self._limit.coefficient == self._limit.centring:
            return np.zeros(len(centres))
        assert isinstance(green, BoxGreen)
        with serial_blas:
            return np.array(in_parallel(lambda row, _: green.mean(centres[row]), len(centres), chunk=1))

    def values(self, points: Any) -> Array:
        return self._summed(points, gradient=False)[:, 0] - self.shifts @ self.weights

    def gradients(self, points: Any) -> Array:
        return self._summed(points, gradient=True)

    def _summed(self, points: Any, gradient: bool) -> Array:
        """(n, 1 or coordinates, columns)."""
        x = self.green.placed(self._domain.admitted(points, "The evaluation point"))
        total = np.zeros((len(x), x.shape[1] if gradient else 1, self.weights.shape[1]))

        def add_sources(start: int, stop: int) -> None:
            at_once = max(_PAIRS // (stop - start), 1)
            part = total[start:stop]
            for first in range(0, len(self.centres), at_once):
                weights = self.weights[first : first + at_once]
                values, is_pole = self.each(self.green, x[start:stop], self.centres[first : first + at_once], gradient)
                part += np.tensordot(values, weights, (0, 0))
                for source, row in zip(*np.nonzero(is_pole), strict=True):
                    pole = np.nan if gradient else np.copysign(np.inf, weights[source])
                    part[row] += np.where(weights[source] == 0, 0.0, pole)

        with serial_blas:
            in_parallel(add_sources, len(x), chunk=_PAIRS)
        return total

    def each(self, green: Green, x: Array, centres: Array, gradient: bool) -> tuple[Array, Array]:
        """G as (sources, n, 1 or coordinates), and whether each point is on a pole, where it is given as 0."""
        points = np.tile(x, (len(centres), 1))
        sources = np.repeat(centres, len(x), axis=0)
        is_pole = np.zeros(len(points), bool)
        if self._domain.dim > 1 and not self.radius:
            is_pole = green.distances(points, sources) <= TOUCHING * self._domain.scale
        values = np.zeros((len(points), x.shape[1] if gradient else 1))
        values[~is_pole] = green.at(points[~is_pole], sources[~is_pole], gradient)
        return values.reshape(len(centres), len(x), -1), is_pole.reshape(len(centres), len(x))

    def describe(self) -> str:
        return self.green.title

    @property
    def domain(self) -> Domain:
        return self._domain

    @property
    def mesh(self) -> Subdivision:
        return self._domain.mesh

    @property
    def singularities(self) -> Singularities:
        return Singularities(self._domain.to_unit(self.centres), self.weights, self.radius / self._domain.scale)

    def values_in(self, roots: Array, at: Array, x: Array) -> Array:
        return self.values(self._domain.from_unit(x))

    def gradients_in(self, roots: Array, at: Array, x: Array) -> Array:
        return self.gradients(self._domain.from_unit(x))
