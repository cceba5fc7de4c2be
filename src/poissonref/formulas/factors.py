"""Whether a formula is a product with one factor for each coordinate, as its structure shows.

No values are looked at, so no feature is too narrow to count. The factors are given by their logarithms, which do not
underflow.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from .formula import Formula, evaluate
from .intervals import OPERATIONS
from .landmarks import Landmarks, find_landmarks
from .parts import Step

Steps = tuple[Step, ...]
Terms = dict[int, Steps]
"""A sum, up to a constant, with one term for each axis. Each term is a formula in the variable 0."""

_POWERS = {"square": 2.0, "sqrt": 1 / 2, "cbrt": 1 / 3, "abs": 1.0, "negative": 1.0}
_LOGARITHMS = {"log": 1.0, "log2": 1 / math.log(2), "log10": 1 / math.log(10)}
_ALONG_AN_AXIS = 65  # Evenly spaced points, which hold the ends and the middle.


class _Part(NamedTuple):
    """A part E of a formula, and those of E, log|E| and E² that are known to be such sums."""

    steps: Steps
    terms: Terms | None = None
    log_terms: Terms | None = None
    square_terms: Terms | None = None

    @property
    def constant(self) -> float | None:
        is_constant = len(self.steps) == 1 and isinstance(self.steps[0], float)
        return float(self.steps[0]) if is_constant else None


def log_factors(formula: Formula) -> Terms | None:
    """log|f| for the factor f of each axis that has one, or None if the formula is not written as a product."""
    stack: list[_Part] = []
    for step in formula.steps:
        first = len(stack) - (OPERATIONS[step].arity if isinstance(step, str) else 0)
        stack[first:] = [_applied(step, stack[first:])]
    return stack[0].log_terms


def _applied(step: Step, operands: list[_Part]) -> _Part:
    steps = (*(each for operand in operands for each in operand.steps), step)
    axes = {each for each in steps if isinstance(each, int)}
    if not axes:
        return _Part(steps, {}, {}, {})
    if len(axes) > 1:
        name = str(step)
        return _Part(steps, _terms(name, operands), _log_terms(name, operands), _square_terms(name, operands))
    axis = axes.pop()
    alone = tuple(0 if isinstance(each, int) else each for each in steps)
    logarithm = _log_terms(step, operands) if isinstance(step, str) else None
    return _Part(steps, {axis: alone}, logarithm or {axis: (*alone, "abs", "log")}, {axis: (*alone, "square")})


def _terms(name: str, operands: list[_Part]) -> Terms | None:
    first = operands[0]
    last = operands[-1]
    if name in ("+", "-"):
        return _combined(first.terms, last.terms, name)
    if name == "negative":
        return _times(-1.0, first.terms)
    if name == "*":
        return _times(first.constant, last.terms) or _times(last.constant, first.terms)
    if name == "/" and last.constant:
        return _times(1 / last.constant, first.terms)
    if name in _LOGARITHMS:
        return _times(_LOGARITHMS[name], first.log_terms)
    return first.square_terms if name == "square" else None


def _log_terms(name: str, operands: list[_Part]) -> Terms | None:
    first = operands[0]
    last = operands[-1]
    if name in ("*", "/"):
        return _combined(first.log_terms, last.log_terms, "+" if name == "*" else "-")
    if name == "exp":
        return first.terms
    if name == "**" and first.constant is not None:
        return _times(math.log(first.constant), last.terms) if first.constant > 0 else None
    return _times(last.constant if name == "**" else _POWERS.get(name), first.log_terms)


def _square_terms(name: str, operands: list[_Part]) -> Terms | None:
    """These show the product in exp(−(hypot(x, y) / 2)²)."""
    first = operands[0]
    last = operands[-1]
    if name == "hypot":
        return _combined(first.square_terms, last.square_terms, "+")
    if name == "sqrt":
        return first.terms
    if name == "*" and first.constant is not None:
        return _times(first.constant * first.constant, last.square_terms)
    if name in ("*", "/") and last.constant:
        factor = last.constant if name == "*" else 1 / last.constant
        return _times(factor * factor, first.square_terms)
    return first.square_terms if name in ("abs", "negative") else None


def _times(factor: float | None, terms: Terms | None) -> Terms | None:
    if factor is None or terms is None:
        return None
    return {axis: (*term, factor, "*") for axis, term in terms.items()}


def _combined(first: Terms | None, second: Terms | None, sign: str) -> Terms | None:
    if first is None or second is None:
        return None
    return first | {axis: (*first.get(axis, (0.0,)), *term, sign) for axis, term in second.items()}


def polynomial_degree(formula: Formula) -> float:
    """A bound on the degree in any one coordinate, which is inf if the formula is not written as a polynomial."""
    axes = np.eye(len(formula.variables))
    stack: list[tuple[Array, float | None]] = []  # The degree in each coordinate, and the value of a constant.
    for step in formula.steps:
        if not isinstance(step, str):
            stack.append((axes[step], None) if isinstance(step, int) else (0 * axes[0], step))
            continue
        arity = OPERATIONS[step].arity
        first = stack[-arity][0]
        last, constant = stack[-1]
        if step in ("+", "-", "negative"):
            degrees = np.maximum(first, last)
        elif step in ("*", "square") or (step == "/" and constant is not None):
            degrees = first + last
        elif step == "**" and constant is not None and constant >= 0 and constant.is_integer():
            degrees = first * constant
        else:
            return math.inf
        stack[-arity:] = [(degrees, None)]
    return float(stack[0][0].max())


def factor_landmarks(logarithm: Sequence[Step], lower: float, upper: float) -> Array:
    """Places along an axis, with some on each narrow feature of its factor."""
    found = find_landmarks((*logarithm, "exp"), np.array([lower]), np.array([upper]))
    return np.union1d(found.points, np.linspace(lower, upper, _ALONG_AN_AXIS))


def landmarks_by_axis(formula: Formula, lower: Array, upper: Array) -> Landmarks:
    """As `Formula.landmarks`. A product needs only a search of each axis, and has them on lines through its peak."""
    factors = log_factors(formula)
    if not factors:
        return formula.landmarks(lower, upper)
    places = {axis: factor_landmarks(steps, lower[axis], upper[axis]) for axis, steps in factors.items()}
    peak = (lower + upper) / 2
    for axis, along in places.items():
        values = evaluate(factors[axis], [along])
        peak[axis] = along[np.where(np.isnan(values), -np.inf, values).argmax()]
    lines = [on_line(peak, axis, along) for axis, along in places.items()]
    return Landmarks(np.vstack(lines), allowed=np.zeros(0), narrow=True)


def on_line(anchor: Array, axis: int, places: Array) -> Array:
    """Copies of the point `anchor`, with these places as their coordinate on this axis."""
    points = np.tile(anchor, (len(places), 1))
    points[:, axis] = places
    return points
