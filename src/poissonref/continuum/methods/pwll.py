"""The limit of Poisson-reweighted Laplace learning: div(γ²ρ²∇u) = 0 with u = g at the m points.

γ solves −div(ρ²∇γ) = Σᵢ (δ_zᵢ − ρ), and is shifted until it all but vanishes at its minimum. For d ≥ 2 it has poles,
and w = γu solves the screened equation −div(ρ²∇w) + mρw/γ = Σᵢ gᵢ δ_zᵢ. No flux leaves through the boundary.
"""

import abc

import numpy as np

from ...base.arrays import Array
from ...base.errors import ConvergenceError, InputError
from ...geometry.charts.subdivision import Subdivision
from ...problem.fields.rim import layered_to
from ...problem.method import PWLL_FLOOR
from ...problem.posedness import SECOND_ORDER, fast_zero, orders_of_zeros
from ...problem.problem import Problem
from .. import forms
from ..adapt.measures import scaled_to
from ..adapt.start import most_cells
from ..driver.discretisation import Discretisation, Solved
from ..evaluation.solution import Solution
from ..poles.functions import Quotient, RadialSum
from ..poles.loads import radial_loads
from ..poles.lowest import least_value
from ..poles.profiles import Iterated
from ..poles.setting import AtPoints, obstacle, solve_at_points
from ..reference import Reference
from ..singular.profile import Profile

__all__ = ["DEFAULT_TOLERANCES", "obstacle", "solve"]

DEFAULT_TOLERANCES = {3: 1e-3}
"""By dimension. It takes seconds, and a tenth of it can take a minute."""

_MAGNIFIED = PWLL_FLOOR**0.5  # An error of γ or w is magnified by 1 / floor, in a layer of the width √floor.
_LOW = 0.1  # Of its mean. Where γ is less,
_ABRUPT = 8.0  # and varies by this factor within a cell, no polynomial follows 1/γ².
_MISPLACED = (0.1, 0.05, 0.03)  # By dimension. On average over such a cell, u is off by this share of its range.
_WHOLE = 0.02  # A measured order that is so close to 1 is 1, and leaves γ smooth.
_THINNEST = 1e-9  # Of a layer of cells. A flatter one would break the linear solver.
_USEFUL = 0.05  # No larger tolerance is advised.


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    """γ and then u, on one mesh that adapts to u."""
    if place := fast_zero(problem, problem.limit.coefficient - 1, SECOND_ORDER):
        raise InputError(
            f"The density vanishes so fast at {place} that PWLL has no useful limit: γ falls without bound there, so "
            "its shift grows with the graph and drowns the poles at the labels. Add a constant to the density."
        )
    return solve_at_points(problem, OnCurve(problem) if problem.domain.dim == 1 else Screened(problem), tol)


class Reweighted(AtPoints, abc.ABC):
    """γ is often least where the density vanishes, so that all of u depends on its value there."""

    def first_mesh(self, mesh: Subdivision, degree: int, tol: float) -> Subdivision:
        """Where a / ρ vanishes to the order k, γ rises like distance^(2 − k). Thin cells follow that."""
        mesh = super().first_mesh(mesh, degree, tol)
        field = self.problem.density_field
        orders = orders_of_zeros(self.problem, self.limit.coefficient - 1)
        orders = orders[(orders > 0) & (abs(orders - 1) > _WHOLE)]
        if not (field and len(orders)):
            return mesh
        power = 2 - orders.max()
        if tol < (reachable := _THINNEST**power):
            raise ConvergenceError(
                f"The reference cannot reach tol = {tol:g}: where the density vanishes, γ rises from its minimum like "
                f"distance^{power:.2g}, which no cells resolve. Add a constant to the density"
                + (f", or ask for tol = {2 * reachable:.1g}." if reachable < _USEFUL else ".")
            )
        return layered_to(field, mesh, tol ** (1 / power), most_cells(self, degree) / 2)


class Screened(Reweighted):
    """γ and w are each a multiple of χΦ at each label, plus a remainder."""

    matrices = 4.0

    def solve(self, on: Discretisation) -> Solved:
        space = on.space
        mesh = space.subdivision
        count = len(self.places)
        rho = self.rho_on(on)

        def a(x: Array) -> Array:
            return rho(x) ** self.limit.coefficient

        pole = Iterated(space.dim, level=1)
        accuracy = _MAGNIFIED * on.accuracy
        singular = radial_loads(on, self.places, pole, a, rho, accuracy=accuracy)
        owners = self.places.owners(mesh)
        charges = np.column_stack([np.ones(count), self.values])  # Of γ, and of w.
        strengths = charges / self.around_labels(a)[:, None]
        loads = self.sources(on, charges) - singular.flux(strengths)
        stiffness = on.matrix(forms.stiffness, a=on.a)

        def with_poles(unknowns: Array, columns: slice) -> RadialSum:
            remainder = Solution.of_polynomials(mesh, space.degree, unknowns[space.cell_dofs].mT)
            return RadialSum(remainder, self.places, owners, pole, strengths[:, columns])

        # −div(a∇γ) = Σᵢ (δ_zᵢ − ρ)
        of_one = on.vector(forms.source, f=on.rho)
        of_gamma = on.system(stiffness, loads=1).solve(loads[:, :1] - count * of_one / of_one.sum(), accuracy=accuracy)
        gamma = with_poles(of_gamma, slice(1))
        at_gauss = on.values(gamma.values)[:, :, 0]
        mean = ((of_one * of_gamma).sum() + singular.source(strengths[:, :1]).sum()) / of_one.sum()
        shift = _shift(min(least_value(mesh, gamma.values), at_gauss.min()), mean)

        # −div(a∇w) + (mρ/γ) w = Σᵢ gᵢ δ_zᵢ
        screening = count * on.rho / of_one.sum() / (at_gauss + shift)
        poles_of_w = on.values(gamma._replace(strengths=strengths[:, 1:]).singular_values)
        system = on.system(stiffness + on.matrix(forms.mass, c=screening))
        screened_poles = on.vector(forms.source, f=screening[:, :, None] * poles_of_w)
        of_w = system.solve(loads[:, 1:] - screened_poles, accuracy=accuracy)

        u = Quotient(with_poles(np.hstack([of_gamma + shift, of_w]), slice(None)))
        values = on.values(u.values)
        is_screened = (screening / on.a).max(axis=1) * mesh.sizes**2 > _ABRUPT  # Elsewhere γ and w are smooth.
        errors = is_screened * _errors_at_minima(on, (at_gauss + shift) / (mean + shift), values)
        if on.coarser is not None:
            errors += _errors_of_shift(on, u, on.coarser) / (mean + shift)
        return Solved(on.project(values), system, u.values, errors=errors, extra=u)


class OnCurve(Reweighted):
    """γ is bounded, and the labels are vertices, so the weighted equation needs nothing subtracted."""

    def solve(self, on: Discretisation) -> Solved:
        space = on.space
        mesh = space.subdivision
        count = len(self.places)
        at_labels = self.sources(on, np.column_stack([np.ones(count), self.values]))
        of_one = on.vector(forms.source, f=on.rho)

        poisson = on.system(on.matrix(forms.stiffness, a=on.a), loads=1)
        unknowns = poisson.solve(at_labels[:, :1] - count * of_one / of_one.sum())
        gamma = Solution.of_polynomials(mesh, space.degree, unknowns[space.cell_dofs].mT)
        at_gauss = on.values(gamma.values)[:, :, 0]
        mean = (of_one * unknowns).sum() / of_one.sum()
        shift = _shift(min(least_value(mesh, gamma.values), at_gauss.min()), mean)

        system = on.system(on.matrix(forms.stiffness, a=(at_gauss + shift) ** 2 * on.a), held=at_labels[:, 0] > 0.5)
        u = system.solve(values=at_labels[:, 1:])[space.cell_dofs]
        return Solved(u, system, errors=_errors_at_minima(on, (at_gauss + shift) / (mean + shift), on.at_gauss(u)))


def _shift(least: float, mean: float) -> float:
    """What is added to γ, as on the graph."""
    return PWLL_FLOOR * (mean - least) - least


def _errors_at_minima(on: Discretisation, gamma: Array, u: Array) -> Array:
    """The relative errors of the cells that hold a layer of u, which two degrees can miss alike. γ has the mean 1."""
    lows = gamma.min(axis=1)
    highs = gamma.max(axis=1)
    is_wide = highs > on.space.degree**2 * PWLL_FLOOR  # γ is a parabola, so the cell is `degree` layers wide.
    has_layer = (lows < _LOW) & (highs > _ABRUPT * lows) & is_wide
    norms = on.sizes(u)
    ranges = on.cell_shares[:, :, None] * np.ptp(u, axis=1)[:, None] / np.where(norms > 0, norms, np.inf)
    return _MISPLACED[on.space.dim - 1] * has_layer * ranges.max(axis=(1, 2))


def _errors_of_shift(on: Discretisation, u: Quotient, coarser: Solved) -> Array:
    """How far the mean of γ is from the coarser one, shared among the cells in which their difference varies.

    A minimum in a far tail of the density sets the size of all of γ, though u shows no error there.
    """
    fine, coarse = (each.parts.remainder.coefficients[:, :1].mT for each in (u, coarser.extra))
    difference = on.at_gauss(fine - on.raised(coarser, coarse))[:, :, 0]
    return scaled_to(np.ptp(difference, axis=1), abs((on.shares[:, 1] * difference).sum()))
