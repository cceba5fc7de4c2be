"""Integrals of powers of solutions and of their gradients, through the singularities."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array, net_weights
from ...base.errors import InputError
from ...geometry.domain import Domain
from ..singular.angles import singular_hinges
from .evaluator import Evaluator
from .graded import FINEST, finest, over_graded_rule

_GREATEST_LOG_POWER = 16  # |log r|ᵖ r has its mass near r = e^(−p/2), which beyond this p nears the rule's floor.
_GREATEST_CORNER_POWER = 1.5  # r^−power is integrable at a corner up to 2, but not on a graded mesh beyond this.
_CANCELLED = 1e-7  # Two strengths that agree to this are the same, but for the error of the density's mass.
_ROUGH = 1e-4  # Solutions that are less accurate than this can do with one Gauss point less.
_OF_TOLERANCE = 0.1  # The rule's share of the solutions' own error.


class Summand(NamedTuple):
    """sign · u, with its columns in this order."""

    sign: int
    evaluator: Evaluator
    columns: list[int] | slice


def integrate_powers(
    domain: Domain, summands: list[Summand], p: float, gradient: bool, tol: float
) -> tuple[Array, float]:
    """∫ |u/size|ᵖ (+ |∇u/size|ᵖ) dx for each column of their sum u, and the size, which keeps the powers finite."""
    dim = domain.dim
    power = p * max(dim - (1 if gradient else 2), 0)  # The integrand is like r^−power at a Dirac source.
    is_singular = _singular_columns(summands)
    is_infinite = is_singular & (power >= dim)
    _refuse_unknown_poles(summands, dim, gradient, power)
    if dim == 2 and is_singular.any() and not gradient and p > _GREATEST_LOG_POWER:
        raise InputError(
            f"With p = {p:g} the norm lies closer to the sources than floats resolve. Use p ≤ {_GREATEST_LOG_POWER}."
        )
    if gradient and not is_infinite.all():
        _refuse_sharp_corners(domain, p)
    at_labels = _power_at_labels(summands, dim, p) if gradient else 0.0

    evaluators = [summand.evaluator for summand in summands]
    has_other_roots = [not u.domain.same_as(finest(evaluators).domain) for u in evaluators]

    def on_piece(roots: Array, at: Array, x: Array, weights: Array) -> tuple[Array, float]:
        values: Any = 0.0
        slopes: Any = 0.0
        for (sign, u, columns), is_elsewhere in zip(summands, has_other_roots, strict=True):
            place = (*u.domain.find(x)[:2], x) if is_elsewhere else (roots, at, x)
            values = values + sign * u.values_in(*place)[..., columns]
            if gradient:
                slopes = slopes + sign * u.gradients_in(*place)[..., columns]
        parts = [np.abs(values), np.linalg.norm(slopes, axis=1)] if gradient else [np.abs(values)]
        size = max(part.max(initial=1e-300) for part in parts)
        return np.sum([weights @ (part / size) ** p for part in parts], axis=0), size

    pieces = over_graded_rule(
        evaluators,
        on_piece,
        order=(5 if dim < 3 else 4) - (tol > _ROUGH),
        accuracy=max(FINEST[dim - 1], _OF_TOLERANCE * tol),
        power=power if is_singular.any() and power < dim else at_labels,
        mild=p == 1 and not gradient,
    )
    size = max(local_size for _, local_size in pieces)
    total = sum(part * (local_size / size) ** p for part, local_size in pieces) * domain.scale**dim
    return np.where(is_infinite, math.inf, total), size


def _singular_columns(summands: list[Summand]) -> Array:
    """Whether each column keeps a Dirac singularity that the other solution does not cancel."""
    centres = []
    strengths = []
    for sign, evaluator, columns in summands:
        poles = evaluator.singularities
        centres.append(poles.centres)
        strengths.append(sign * poles.strengths[:, columns] * (poles.radius == 0))
    return np.asarray(net_weights(np.vstack(centres), np.vstack(strengths), _CANCELLED)[1].any(axis=0))


def _refuse_unknown_poles(summands: list[Summand], dim: int, gradient: bool, power: float) -> None:
    is_unknown = any(not u.knows_its_poles and u.singularities.strengths.any() for _, u, _ in summands)
    if is_unknown and dim > 1 and (gradient or power >= dim):
        raise InputError(
            "This norm depends on the very strength of the singularities, which an exact solution does not state. "
            "Use a computed reference, or a weaker norm."
        )


def _power_at_labels(summands: list[Summand], dim: int, p: float) -> float:
    """|∇u|ᵖ is like r^−power at a labelled point where u has a cusp."""
    steepness = max(summand.evaluator.steepness for summand in summands)
    greatest = _GREATEST_CORNER_POWER + dim - 2
    if steepness and p * steepness > greatest:
        raise InputError(
            f"At a labelled point the gradient grows about like r^{-steepness:.2g}, so its norm for p = {p:g} is "
            f"infinite or cannot be resolved. Use p ≤ {greatest / steepness:.2g}."
        )
    return p * steepness


def _refuse_sharp_corners(domain: Domain, p: float) -> None:
    growth = 1 - singular_hinges(domain)[1].min(initial=1)
    if p * growth > _GREATEST_CORNER_POWER:
        raise InputError(
            f"At a re-entrant corner the gradient grows like r^{-growth:.2f}, so its norm for p = {p:g} is infinite "
            f"or cannot be resolved. Use p ≤ {_GREATEST_CORNER_POWER / growth:.2g}."
        )
