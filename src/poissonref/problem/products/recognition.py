"""Whether a density on a box is a product: by the structure of a formula, or else by its values."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array
from ...formulas.factors import Steps, factor_landmarks, log_factors, on_line, polynomial_degree
from ...formulas.formula import evaluate
from ...formulas.switches import TooManyLevels, levels_of
from ...geometry.cutting.curves import cut_curve
from ...geometry.shapes.box import Box
from .factor import LOG_DEPTH, Factor
from .product import Product

if TYPE_CHECKING:
    from ..fields.field import Field

_BROAD_DEGREE = 8  # A polynomial of this degree in each coordinate has no feature that a sample could miss.
_FOR_THE_PEAK = 2**13  # Points from the best of which the peak is climbed, one axis at a time.
_ALONG_A_LINE = 2**16 + 1  # Points at which each factor of a callable is tried.
_TRIED = 2**17  # Uniform points, and as many from the product, at which a callable is held against it.
_ROUNDING = 1e-11  # Of log ρ. Ten factors and their fits differ from the whole by less.
_TYPED_DIGITS = 13  # A jump that lies within rounding of so short a number is at that number.
_ULPS = 8


def product_of(field: Field) -> Product | None:
    """The density as a product, or None if it is none or its domain is no box."""
    if isinstance(field.function, Product):
        return field.function
    if not isinstance(field.domain, Box) or field.data is not None:
        return None
    if field.text is not None:
        logarithms = log_factors(field.function)
        if logarithms is not None:
            bounds = enumerate(zip(*field.domain.bounds, strict=True))
            return _scaled([_written_factor(logarithms.get(axis, (0.0,)), *ends) for axis, ends in bounds], field)
        if field.may_be_narrow and polynomial_degree(field.function) > _BROAD_DEGREE:
            return None
    return _by_values(field)


def _scaled(factors: list[Factor], field: Field) -> Product:
    """The product with the field's own size."""
    product = Product(factors)
    heart = product.heart[None]
    return Product(factors, float(np.log(field.at(heart))[0] - product.log_density(heart)[0]))


def _written_factor(logarithm: Steps, lower: float, upper: float) -> Factor:
    breaks = ends = np.array([lower, upper])
    witnesses = ends
    if len(logarithm) > 1 or isinstance(logarithm[0], int):
        breaks = np.union1d(ends, _switches(logarithm, lower, upper))
        witnesses = factor_landmarks(logarithm, lower, upper)
    return Factor.fitted(lambda x: evaluate(logarithm, [x]), breaks, witnesses)


def _switches(logarithm: Steps, lower: float, upper: float) -> Array:
    """The places inside the interval at which a formula may jump or kink."""
    interval = Box(lower, upper)
    try:
        found = levels_of(logarithm, *interval.bounds)
    except TooManyLevels:  # Halving then runs out of pieces, and the misfits say so.
        found = []
    if not found:
        return np.zeros(0)
    with np.errstate(all="ignore"):
        places = interval.from_unit(cut_curve(interval, found).atlas.points)[:, 0]
    size = max(abs(lower), abs(upper))
    rounding = _ULPS * np.spacing(size)
    typed = np.round(places, _TYPED_DIGITS - int(np.ceil(np.log10(size))))
    places = np.where(abs(typed - places) <= rounding, typed, places)
    return places[(lower + rounding < places) & (places < upper - rounding)]


def _by_values(field: Field) -> Product | None:
    """The factors are the function on the lines through its peak. Their product must give it everywhere else."""
    domain = field.domain
    lower, upper = domain.bounds
    marks = domain.nearest(field.marks) if len(field.marks) else field.marks
    starts = np.vstack([domain.scattered(_FOR_THE_PEAK), marks])
    peak = starts[field.at(starts).argmax()]
    lines = [np.union1d(np.linspace(lower[k], upper[k], _ALONG_A_LINE), marks[:, k]) for k in range(domain.dim)]
    if is_no_product_at(field, peak, starts):
        return None
    for axis, places in enumerate(lines):
        peak[axis] = places[_log_on_line(field, peak, axis, places).argmax()]

    factors = []
    for axis, places in enumerate(lines):
        logarithm: Callable[[Array], Array] = functools.partial(_log_on_line, field, peak, axis)
        factors.append(Factor.fitted(logarithm, places[[0, -1]], places))
    product = _scaled(factors, field)

    rng = np.random.default_rng(0)
    corners = np.where(np.indices([2] * domain.dim).reshape(domain.dim, -1).T, upper, lower)
    special = np.vstack([marks, corners, domain.origin])
    points = np.vstack([domain.uniform_points(_TRIED, rng), product.sample(_TRIED, rng), special])
    is_suspect = _differ(np.log(field.at(points)), product.log_density(points) + product.log_mass, field, peak)
    return None if is_no_product_at(field, peak, points[is_suspect]) else product


def _log_on_line(field: Field, anchor: Array, axis: int, places: Array) -> Array:
    return np.log(field.at(on_line(anchor, axis, places)))


def is_no_product_at(field: Field, anchor: Array, points: Array) -> bool:
    """Whether ρ(x) / ρ(p) differs at any of the points x from Π ρ(p, with xₖ for pₖ) / ρ(p), where p is the anchor."""
    if not len(points):
        return False
    at_anchor = np.log(field.at(anchor[None]))
    along = np.array([_log_on_line(field, anchor, axis, places) for axis, places in enumerate(points.T)])
    is_faint = (along < at_anchor + LOG_DEPTH).any(axis=0)  # Such a factor may have underflowed.
    actual = np.log(field.at(points))
    expected = at_anchor + (along - at_anchor).sum(axis=0)
    expected[is_faint] = np.minimum(expected, actual)[is_faint]
    return bool(_differ(actual, expected, field, anchor).any())


def _differ(first: Array, second: Array, field: Field, anchor: Array) -> Array:
    """Whether two logarithms differ by more than rounding, short of the tails in which floats fade."""
    floor = np.log(field.at(anchor[None])) + LOG_DEPTH
    return np.asarray(abs(np.maximum(first, floor) - np.maximum(second, floor)) > _ROUNDING)
