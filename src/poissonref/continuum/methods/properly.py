"""The limit of the properly weighted Laplacian: div(γ²ρ²∇u) = 0 with u = g at the points, and zero flux elsewhere.

Here γ² = 1 + (radius / dist)^exponent, where dist is the straight distance to the nearest label. Near a label
u − g ~ r^(exponent + 2 − d), so a point holds only if exponent > d − 2.
"""

import math

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ...problem.problem import Problem
from .. import forms
from ..driver.discretisation import Discretisation
from ..poles.bisectors import factors_at_bisectors
from ..poles.interpolation import Interpolation, Potentials
from ..poles.loads import radial_loads
from ..poles.profiles import Core
from ..poles.setting import obstacle, solve_at_points
from ..reference import Reference
from ..singular.profile import Profile

__all__ = ["DEFAULT_TOLERANCES", "obstacle", "solve"]

DEFAULT_TOLERANCES = {2: 1e-5, 3: 1e-3}
"""By dimension. They take seconds with the kinks between dozens of labels in the plane, or a few in a solid."""

_NEGLIGIBLE = 1e-12  # γ stops growing where this share of the resistance around a label is left,
_NEAREST = 1e-20  # and closer than any point that floats can tell from the label.
_RANGE_A_DEGREE = 3.0  # Within a cell γ² grows by no more than this factor for each degree, or rounding would win.


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    """The known singularity at each label, plus a remainder from finite elements."""
    return solve_at_points(problem, ProperlyWeighted(problem), tol)


class ProperlyWeighted(Interpolation):
    """G solves −div(γ²ρ²∇G) = δ, and is finite on its source."""

    def __init__(self, problem: Problem) -> None:
        dim = problem.domain.dim
        self.exponent = problem.method.parameters.get("exponent", max(2, dim - 1))
        if self.exponent <= dim - 2:
            raise InputError(
                f"The exponent must exceed d − 2 = {dim - 2} for the labels to hold, but is {self.exponent:g}."
            )
        super().__init__(problem)

    def potentials(self, on: Discretisation, charges: Array) -> Potentials:
        mesh = on.space.subdivision
        rho = self.rho_on(on)
        core = Core(self.domain.dim, self._radius(on), self.exponent)

        def a(x: Array) -> Array:
            return rho(x) ** self.limit.coefficient

        def gamma_squared(x: Array) -> Array:
            return self._gamma_squared(x, core)

        # A polynomial cannot be flat at a label and vary beside it, so for R the pole is cut off within its cell.
        in_cells = mesh.sizes * _RANGE_A_DEGREE ** (-on.space.degree / self.exponent)
        squares = self._gamma_squared(on.x.reshape(-1, 3), core, np.repeat(in_cells, on.a.shape[1]))
        factors = factors_at_bisectors(on, self.places, gamma_squared)
        system = on.system(on.matrix(forms.stiffness, a=factors * squares.reshape(on.a.shape) * on.a))

        strengths = 1 / self.around_labels(a)
        # The rules take a cell's part in u to be about its size. At a label that part is size^λ.
        accuracy = on.accuracy * mesh.sizes.min() ** max(1 - core.power, 0)
        singular = radial_loads(on, self.places, core, lambda x: gamma_squared(x) * a(x), None, factors, accuracy)
        load = self.sources(on, charges) - singular.flux(strengths[:, None] * charges)
        return Potentials(system.solve(load), core, strengths, system)

    def _gamma_squared(self, x: Array, core: Core, least_distance: Array | float = _NEAREST) -> Array:
        distances, labels = self.places.nearest(x)
        flat = np.minimum(self.places.reaches, core.radius) * _NEGLIGIBLE ** (1 / core.power)
        distances = np.maximum(distances, np.maximum(flat[labels], least_distance))
        return 1 + (core.radius / distances) ** core.exponent

    def _radius(self, on: Discretisation) -> float:
        """In unit coordinates. By default it is a quarter of the root-mean-square distance of a sample from its mean.

        A periodic coordinate has no mean, and counts as if the sample filled its period evenly.
        """
        if given := self.problem.method.parameters.get("radius"):
            return given / self.domain.scale
        x = on.x.reshape(-1, 3)
        masses = on.shares[:, 1].ravel()
        variances = masses @ (x - masses @ x) ** 2
        period = self.domain.unit_period
        if period is not None:
            variances = np.where(np.isfinite(period), period**2 / 12, variances)
        return math.sqrt(variances.sum()) / 4
