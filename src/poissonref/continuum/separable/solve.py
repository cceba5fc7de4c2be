"""Poisson learning's limit where the variables separate: what is refused, and the estimate of the error."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array, format_point
from ...base.compiled import serial_blas
from ...base.errors import ConvergenceError, InputError
from ...base.periodic import half_period
from ...base.ties import TINY
from ...geometry.shapes.box import Box
from ...geometry.shapes.round import Sphere
from ...io.headings import axis_names
from ...problem.labels.measure import Measure
from ...problem.problem import Problem
from ...problem.products.factor import LOG_DEPTH, Factor
from ...problem.products.product import Product
from ...problem.products.recognition import is_no_product_at
from ..reference import Reference
from ..singular.profile import Profile, profile_table, tabulated_profile
from .solution import SeparableSolution

_POINTS = 128  # Uniform ones, and as many from ρ, at which the error is estimated.
_CHECKED_SOURCES = 12  # They range from the lowest density to the highest, on which their errors depend.
_SAFETY = 4.0  # Times the difference from the check, whose errors are as large but independent.
_ROUNDING = 2e-15  # Of G, which the check may happen to share.
_MOST_CELLS = 1500  # Of an axis. Its resolvents then take some hundred megabytes.
_MOST_DRIFT = 80.6  # A coefficient that spans 70 powers of ten. Beyond it, the contour's sum cancels to noise.
_REMEDY = "If you know the solution, use Reference.exact."
_SEED = 314159  # One that the labels are unlikely to have been drawn with.
_HOPELESS = 0.1


class _Error(NamedTuple):
    """A part of the relative L¹ error."""

    size: float
    cause: str


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    """The reference on a `Box`, `Ball` or `Sphere` of any dimension. It is as exact as it can be, whatever `tol` is."""
    if isinstance(problem.sources, Measure):
        raise InputError(
            f"With {problem.domain.ambient} coordinates, solve takes point sources, and no Measure with lines, a "
            f"density or rho. {_REMEDY}"
        )
    density = _density(problem)
    table = None
    if radius:
        _require_room(problem, density, radius)
        table = profile_table(profile, problem.domain.dim)
        profile = profile if isinstance(profile, str) else tabulated_profile(table)
    of_factors = [] if density is None else _errors_of_factors(density, problem)
    _total(of_factors, tol)
    with serial_blas, np.errstate(over="ignore", invalid="ignore"):  # What overflows shows in the estimate.
        solution = SeparableSolution(problem, density, radius, table)
        estimate = _total([*of_factors, _error_of_sum(solution)], tol)
    return Reference(problem, solution, tol, radius, profile, estimate)


def _total(errors: list[_Error], tol: float) -> float:
    """Their sum, which is refused above the tolerance, by the cause of the largest."""
    estimate = math.fsum(error.size for error in errors)
    if estimate <= tol:
        return estimate
    remedy = f"Use tol={2 * estimate:.1g} or more." if estimate < _HOPELESS else "No tolerance can be met."
    raise ConvergenceError(
        f"The reference has an error of about {estimate:.1g}, above tol={tol:g}: {max(errors).cause} {remedy}"
    )


def _density(problem: Problem) -> Product | None:
    """The density as a product whose factors can be solved for, or None if it is constant."""
    field = problem.density_field
    domain = problem.domain
    if field is None:
        return None
    if not isinstance(domain, Box):
        raise InputError(
            f"On a {type(domain).__name__} with {domain.ambient} coordinates, solve takes only the uniform density. "
            f"Leave the density out, or use a Box and a product with one factor for each axis. {_REMEDY}"
        )
    product = field.product
    if product is None or (field.text is None and is_no_product_at(field, product.heart, problem.sources.points)):
        written = " A formula with jumps or narrow features counts only if it is written as one."
        called = " A callable must be one to 11 digits, so single precision will not do."
        raise InputError(
            f"The density is not a product with one factor for each axis, and with {domain.ambient} coordinates solve "
            f"takes no other.{written if field.text else called} {_REMEDY}"
        )
    product.require_resolved()
    _require_solvable(product, problem)
    return None if all(factor.is_constant for factor in product.factors) else product


def _require_solvable(product: Product, problem: Problem) -> None:
    limit = problem.limit
    power = max(abs(limit.coefficient), abs(limit.centring))
    deepest = min(-LOG_DEPTH - 1, 2 * _MOST_DRIFT / max(power, TINY))
    for name, factor in zip(axis_names(problem.domain.dim), product.factors, strict=True):
        if factor.log_range > deepest:
            raise ConvergenceError(
                f"The reference cannot be computed: the density's factor in {name} vanishes too fast, or falls by too "
                f"many powers of ten, at {name} = {factor.lowest_place:.6g}. Add a background to that factor, such as "
                "1e-6 of its peak, or leave its tails out of the box."
            )
        if len(factor.cells(power)) > _MOST_CELLS:
            raise ConvergenceError(
                f"The reference cannot be computed: the density's factor in {name} has more waves, jumps or kinks "
                f"than {_MOST_CELLS} cells resolve. Smooth it, and write it as a formula if it is a callable."
            )


def _require_room(problem: Problem, density: Product | None, radius: float) -> None:
    """Raise unless each mollifier is a whole ball in a constant density, or a cap within a hemisphere."""
    domain = problem.domain
    opening = f"With {domain.ambient} coordinates, a mollified source needs"
    if density is not None:
        raise InputError(f"{opening} a constant density. Leave out the radius or the density.")
    if domain.dim < 3:
        raise InputError(f"{opening} the finite elements.")
    points = problem.sources.points
    widest = math.sqrt(2) * domain.scale if isinstance(domain, Sphere) else half_period(domain.period)
    room = np.minimum(domain.boundary_distance(points), widest)
    if radius > room.min() + domain.uncertainty * domain.scale:
        remedy = f"Use a radius of at most {room.min():.6g}." if room.min() else "Move it inside, or use no radius."
        raise InputError(
            f"{opening} a ball inside the domain, within half a period or a hemisphere, and that of radius {radius:g} "
            f"about {format_point(points[room.argmin()])} is not. {remedy}"
        )


def _errors_of_factors(density: Product, problem: Problem) -> list[_Error]:
    """u depends on the mass of each, on its conductance and resistance, and on its share of the centring."""
    domain = problem.domain
    power = problem.limit.coefficient
    sources = problem.sources.points.reshape(-1, domain.dim)
    errors = []
    for axis, name in enumerate(axis_names(domain.dim)):
        factor = density.factors[axis]
        of_masses = factor.doubt(1.0) + factor.doubt(power) + factor.doubt(problem.limit.centring)
        log_fluxes = None if domain.periodic[axis] else _log_fluxes(factor, power, sources[:, axis])
        cause = (
            f"rounding blurs the density's factor in {name}, which has a zero, a very thin wall or noise, or lies far "
            "from the origin."
        )
        errors.append(_Error(of_masses + factor.doubt(-power, log_fluxes), cause))
    return errors


def _log_fluxes(factor: Factor, power: float, sources: Array) -> Array:
    """How much crosses each cell, between walls: all between the sources, and beyond them the share of ∫a ahead.

    So a zero at a wall does no harm, although its resistance is infinite.
    """
    cells, log_masses = factor.log_masses(power)
    first = np.searchsorted(cells[1:-1], sources.min(), side="left")
    last = np.searchsorted(cells[1:-1], sources.max(), side="right")
    below = np.logaddexp.accumulate(log_masses)
    above = np.logaddexp.accumulate(log_masses[::-1])[::-1]
    return np.minimum(below - below[first], 0.0) + np.minimum(above - above[last], 0.0)


def _error_of_sum(solution: SeparableSolution) -> _Error:
    """That of the worst column, by volume or weighted by ρ."""
    if not len(solution.centres):
        return _Error(0.0, "")
    rng = np.random.default_rng(_SEED)
    samples = [solution.domain.uniform_points(_POINTS, rng)]
    if solution.density is not None:
        samples.append(solution.density.sample(_POINTS, rng))
    of_green, cancellation = _errors_on(np.array(samples), solution)
    if cancellation > of_green / _ROUNDING or solution.density is None:
        cause = (
            "the terms of the sources nearly cancel, since they are very close together for the length of the domain, "
            "or on the same side of a deep valley of the density."
        )
    else:
        cause = "the density's contrast is so high that rounding takes those digits. A background would lessen it."
    return _Error(float(np.nan_to_num(of_green * cancellation, nan=np.inf, posinf=np.inf)), cause)


def _errors_on(samples: Array, solution: SeparableSolution) -> tuple[float, float]:
    """The relative error of one source's G, and the factor by which the sum over the sources magnifies it."""
    centres = solution.centres
    points = solution.green.placed(samples.reshape(-1, centres.shape[1]))

    def centred(rows: Array, is_check: bool = False) -> Array:
        """G as (sources, samples, points)."""
        green = check if is_check else solution.green
        shifts = solution.means(check, centres[rows]) if is_check else solution.shifts[rows]
        values = solution.each(green, points, centres[rows], gradient=False)[0][..., 0] - shifts[:, None]
        return values.reshape(len(rows), *samples.shape[:2])

    check = solution.new_green(is_check=True)
    order = np.arange(len(centres)) if solution.density is None else np.argsort(solution.density.log_density(centres))
    checked = order[np.unique(np.linspace(0, len(order) - 1, _CHECKED_SOURCES).astype(int))]
    values = centred(checked)
    differences = abs(values - centred(checked, is_check=True)).sum(axis=2) / abs(values).sum(axis=2)

    total = np.zeros((*samples.shape[:2], solution.weights.shape[1]))
    sizes = np.zeros_like(total)
    for rows in np.array_split(order, math.ceil(len(order) / (4 * _CHECKED_SOURCES))):
        values = centred(rows)
        total += np.tensordot(values, solution.weights[rows], (0, 0))
        sizes += np.tensordot(abs(values), abs(solution.weights[rows]), (0, 0))
    cancellation = sizes.sum(axis=1) / np.maximum(abs(total).sum(axis=1), TINY)
    return _SAFETY * float(differences.max()) + _ROUNDING, float(cancellation.max())
