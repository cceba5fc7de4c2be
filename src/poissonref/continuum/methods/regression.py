"""The limit of Laplacian regression: u + τLˢu = data, with L = −div(ρ²∇·)/ρ and zero flux of u, Lu, …, Lˢ⁻¹u.

With σ = τ^(1/s) and T = (1 + σL)⁻¹, that is u = q(T) Tˢ data, where q(t) = 1 / (tˢ + (1 − t)ˢ). The spectrum of T lies
in (0, 1], where q is smooth, so a few dozen solves with one definite matrix give u for any τ.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev

from ...base.arrays import Array
from ...formulas.formula import Formula
from ...formulas.switches import switches
from ...geometry.charts.subdivision import Subdivision
from ...problem.fields.field import Field
from ...problem.problem import Problem, fitted_to
from .. import forms
from ..adapt.start import most_cells
from ..driver.discretisation import Discretisation, Solved
from ..driver.layers import facets_at_switches, with_layers
from ..driver.run import solve_weakly
from ..driver.weak_problem import WeakProblem
from ..reference import Reference
from ..singular.profile import Profile

_LAYER = 1.0  # A cell follows a layer that is thinner than itself by this many times the degree.
_THINNEST = 1e-3  # Of the widest layer. In the tails of a density they thin out without end, and hold next to nothing.
_NEGLIGIBLE = 0.01  # The share of tol that a layer may take without being followed.
_LEAST_SIGMA = 1e-30  # In unit coordinates. Below it, u is the data.
_FLAT_DECADES = 17  # From this many powers of ten in σ on, u is the mean, unless the density's range holds it back.


class Regression(WeakProblem):
    """T f is the w with ∫ ρ w v + σ ∫ a ∇w·∇v = ∫ ρ f v for all v."""

    matrices = 3.0

    def __init__(self, given: Problem) -> None:
        assert given.method.data is not None
        self.data = given.method.data
        self.power: int = given.method.parameters["power"]
        problem, fitted = fitted_to(given, formulas=self.data.formulas)
        super().__init__(problem, columns=len(self.data.formulas))
        self.rim_power = max(2 - self.order_of_zeros(self.limit.coefficient - 1), 0.0)
        self.facet_error = fitted.formula_error
        for formula in filter(lambda formula: formula.used, self.data.formulas):
            field = Field(given.domain, formula.text, "The data", positive=False)
            error = fitted.formula_error if switches(formula) else None
            self.source_fields.append(field.on_fitted_mesh(problem.domain, error))
        sigma = given.method.parameters["tau"] ** (1 / self.power) * self.laplacian_unit()
        self.sigma = max(sigma, _LEAST_SIGMA)
        most_decades = _FLAT_DECADES + self.decades * max(abs(self.limit.coefficient), 1)
        if math.log10(self.sigma) > most_decades:  # A greater σ would only drown the mass matrix in rounding.
            self.sigma = 10**most_decades

    def solve(self, on: Discretisation) -> Solved:
        mass = on.matrix(forms.mass, c=on.rho)
        system = on.system(mass + self.sigma * on.matrix(forms.stiffness, a=on.a))
        data = self.data(on.points).reshape(*on.dx.shape, -1)
        load = on.vector(forms.source, f=on.rho[:, :, None] * data)
        if self.power == 1:
            u = system.solve(load, guess=on.guess)
        else:
            accuracy = on.accuracy / 2**self.power  # q rises to half of that factor.

            def smoothed(f: Array) -> Array:
                return system.solve(mass @ f, accuracy=accuracy)

            u = system.solve(load, accuracy=accuracy)
            for _ in range(self.power - 1):
                u = smoothed(u)
            u = _series(_chebyshev_of_q(self.power, on.accuracy), smoothed, u)
        return Solved(u[on.space.cell_dofs], system, sizes=on.sizes(data))

    def first_mesh(self, mesh: Subdivision, degree: int, tol: float) -> Subdivision:
        """u has layers of the width δ = √(σa/ρ) at walls and switches, which large cells of both degrees miss alike.

        One at a jump of the data holds about δ of u. Any other holds (δ / ℓ)², if the data change on the length ℓ.
        """
        density = self.problem.density_field
        formulas = [*self.data.formulas, *([density.function] if density else [])]
        at_switches, _ = facets_at_switches(self.domain, [each for each in formulas if isinstance(each, Formula)])
        _, at_jumps = facets_at_switches(self.domain, self.data.formulas)

        rho = self.density(mesh.centres)
        rho = rho / (rho @ mesh.volumes)
        widths = np.sqrt(self.sigma * rho ** (self.limit.coefficient - 1))
        thickness = _LAYER * degree * max(widths.min(), _THINNEST * widths.max())
        most = most_cells(self, degree) / 4
        mesh = with_layers(mesh, at_jumps, max(thickness, _NEGLIGIBLE * tol), math.inf, most)
        return with_layers(mesh, at_switches, thickness, degree * widths.max() / math.sqrt(_NEGLIGIBLE * tol), most)


def _chebyshev_of_q(power: int, accuracy: float) -> Array:
    """The coefficients on [0, 1]. They fall at a rate that the nearest pole of q sets."""
    angle = math.pi / (2 * power)
    rate = math.tan(angle) + 1 / math.cos(angle)
    degree = math.ceil(math.log(2 ** (power + 1) / accuracy) / math.log(rate))
    return Chebyshev.interpolate(lambda t: 1 / (t**power + (1 - t) ** power), degree, domain=[0, 1]).coef


def _series(coefficients: Array, operator: Callable[[Array], Array], f: Array) -> Array:
    """Σ cₖ Tₖ(2·operator − 1) f, by the recurrence of the Chebyshev polynomials Tₖ."""
    earlier = f
    latest = 2 * operator(f) - f
    total = coefficients[0] * earlier + coefficients[1] * latest
    for coefficient in coefficients[2:]:
        earlier, latest = latest, 4 * operator(latest) - 2 * latest - earlier
        total += coefficient * latest
    return total


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    return solve_weakly(problem, Regression(problem), tol)
