"""What a density that vanishes, or fades beyond the range of floats, does not allow."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..base.arrays import Array, format_point
from ..base.errors import ConvergenceError, InputError
from .fields.field import Field
from .fields.zeros import DEPTH, DISTANCES
from .labels.measure import Measure
from .labels.sources import Sources

if TYPE_CHECKING:
    from .problem import Problem

SECOND_ORDER = 1.95
"""A zero whose measured order is above this is taken to have the order 2 or more."""

STEEPEST_POLE = 0.75
"""Along a wall, distance^−1 has no integral, and beyond this power too much of one lies closer than any cell."""

_BOUNDED = 0.5  # What falls below this share between those distances tends to zero like a power,
_LOGARITHMIC = 2.0  # and what rises by less than this factor is constant, but for the terms of higher order.
_FAINT_POWER = 0.12  # Raised to less than this, the floor of a tail is above the rounding of the peak.
_POINTS_ON_LINES = 1000
_WITH_SPREAD_SOURCES = ("pwll", "higher-order")  # They solve equations that have a multiple of ρ as a source.


def require_density_at(sources: Sources | Measure, density: Field, name: str = "The source") -> None:
    """No sample point lies where ρ = 0, and a source there has no solution of finite mean."""
    if not density.zeros.floor:
        return
    points = sources.points.reshape(-1, density.domain.ambient)
    if isinstance(sources, Measure) and sources.polylines:
        vertices = [vertices for vertices, _ in sources.polylines]
        points = density.domain.as_points(np.vstack([points, *vertices, sources.line_atoms(_POINTS_ON_LINES)[0]]))
    is_zero = density.zeros.on_boundary(points) | (density.at(points) <= density.zeros.floor)
    if is_zero.any():
        raise InputError(
            f"{name} at {format_point(points[is_zero.argmax()])} lies where the density vanishes, so no sample "
            "comes near it and the equation has no solution. Move it to where the density is positive."
        )


def require_solvable(problem: Problem) -> None:
    """Raise unless the limit's equation has a solution that floats can hold."""
    density = problem.density_field
    if density is None or not density.zeros.floor:
        return
    zeros = density.zeros
    limit = problem.limit
    # On a curve u′ is the flux over the coefficient, so a coefficient without bound does no harm.
    if limit.centring < 0 or (limit.coefficient < 0 and problem.domain.dim > 1):
        place = np.vstack([zeros.places, zeros.tails])[0]
        raise InputError(
            f"The limit with {limit} has a negative power of the density, which vanishes at {format_point(place)}. "
            "That power has no bound there, so the problem is ill-posed. Use powers that are not negative, or add a "
            "constant to the density."
        )
    if len(tails := _tails_that_matter(zeros.tails, problem)):
        raise ConvergenceError(
            f"The reference cannot be computed: at {format_point(tails[0])} the density is more than "
            f"{-math.log10(DEPTH):.0f} powers of ten below its peak, and the solution there still depends on its "
            "slope. Add a background to the density, such as 1e-6 of its peak, or leave the tails out of the domain."
        )
    if isinstance(problem.sources, Measure) and len(zeros.places):
        _require_bounded_solution(problem, density, problem.sources)


def orders_of_zeros(problem: Problem, power: float) -> Array:
    """The order to which ρ^power vanishes at each of the density's zeros on the boundary. There may be none."""
    field = problem.density_field
    return power * field.zeros.orders if field and field.vanishes else np.zeros(0)


def fast_zero(problem: Problem, power: float, order: float) -> str | None:
    """A point of the boundary at which ρ^power vanishes to more than this order, as text, if there is one."""
    field = problem.density_field
    orders = orders_of_zeros(problem, power)
    return format_point(field.zeros.places[orders.argmax()]) if field and (orders > order).any() else None


def _tails_that_matter(tails: Array, problem: Problem) -> Array:
    """Those in which u would change if the density were raised to its floor."""
    sources = problem.sources
    limit = problem.limit
    if 0 < limit.centring < _FAINT_POWER:
        return tails
    if limit.coefficient == 0:
        return tails[:0]
    has_only_atoms = problem.is_given_by_points and problem.method.name not in _WITH_SPREAD_SOURCES
    if problem.domain.ambient == 1 and isinstance(sources, Sources) and has_only_atoms:
        # Beyond the sources, u is constant.
        return tails[(tails[:, 0] > sources.points.min()) & (tails[:, 0] < sources.points.max())]
    return tails


def _require_bounded_solution(problem: Problem, density: Field, measure: Measure) -> None:
    """At the distance d from a zero, a source density f adds about f d² / ρᵃ to u."""
    zeros = density.zeros
    spread = [(problem.source_field, _BOUNDED), (density if measure.rho else None, _LOGARITHMIC)]
    for source, allowed in spread:
        if source is None:
            continue
        sizes = []
        for distance in DISTANCES:
            points = zeros.inward(zeros.places, distance)
            rho = np.maximum(density.at(points) / zeros.peak, DEPTH)
            sizes.append(abs(source.at(points)) * distance**2 / rho**problem.limit.coefficient)
        is_unbounded = sizes[0] > allowed * sizes[1]
        if is_unbounded.any():
            raise InputError(
                f"The sources have a density at {format_point(zeros.places[is_unbounded.argmax()])}, where the "
                "sampling density vanishes, so the solution has no bound there. Let the source density vanish as "
                f"fast as ρ^{problem.limit.coefficient:g} does, or add a constant to the sampling density."
            )
