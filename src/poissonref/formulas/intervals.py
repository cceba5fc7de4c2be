"""The operations that a formula may use, each on numbers and on intervals.

An interval is a pair (low, high) of arrays. The result encloses every value of the operation, up to rounding. A bound
of NaN means that the operation may be undefined there.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array

Interval = tuple[Any, Any]


class Operation(NamedTuple):
    """The number of its arguments, its value on numbers, and its bounds on intervals."""

    arity: int
    value: Callable[..., Any]
    bounds: Callable[..., Interval]


def _hull(*values: Array) -> Interval:
    """The smallest interval that holds all the values."""
    return functools.reduce(np.minimum, values), functools.reduce(np.maximum, values)


def _is_constant(a: Interval) -> bool:
    """A constant has one object for both its ends."""
    return a[0] is a[1]


def _holds_zero(a: Interval) -> Array:
    low, high = a
    return (low <= 0) & (high >= 0)


def _magnitude(a: Interval) -> Interval:
    """The bounds of |a|."""
    low, high = a
    least = np.maximum(np.maximum(low, -high), 0.0)
    most = np.maximum(-low, high)
    return least, most


def _unbounded(has_pole: Array, a: Interval) -> Interval:
    """The interval, or the whole line where it has a pole."""
    low, high = a
    return np.where(has_pole, -np.inf, low), np.where(has_pole, np.inf, high)


def _reaches(a: Interval, point: float, period: float) -> Array:
    """Whether the interval holds point + k·period for a whole k."""
    low, high = a
    first = np.ceil((low - point) / period)
    return first <= (high - point) / period


def _rising(function: Callable[..., Any], arity: int = 1) -> Operation:
    """A function that rises with each argument."""

    def bounds(*arguments: Interval) -> Interval:
        lows, highs = zip(*arguments, strict=True)
        return function(*lows), function(*highs)

    return Operation(arity, function, bounds)


def _falling(function: Callable[..., Any]) -> Operation:
    """A function that falls with its argument."""
    return Operation(1, function, lambda a: (function(a[1]), function(a[0])))


def _even(function: Callable[..., Any], arity: int = 1) -> Operation:
    """A function that rises with the magnitude of each argument."""
    rising = _rising(function).bounds
    return Operation(arity, function, lambda *a: rising(*map(_magnitude, a)))


def _wave(function: Callable[..., Any], crest: float) -> Operation:
    """The sine or the cosine, which is 1 at `crest`."""
    trough = crest + np.pi

    def bounds(a: Interval) -> Interval:
        low, high = _hull(function(a[0]), function(a[1]))
        low = np.where(_reaches(a, trough, 2 * np.pi), -1.0, low)
        high = np.where(_reaches(a, crest, 2 * np.pi), 1.0, high)
        return low, high

    return Operation(1, function, bounds)


def _corners(function: Callable[..., Any], a: Interval, b: Interval) -> Interval:
    """The bounds of a function that is monotone in each argument."""
    ends_of_a = a[:1] if _is_constant(a) else a
    ends_of_b = b[:1] if _is_constant(b) else b
    return _hull(*(function(s, t) for s in ends_of_a for t in ends_of_b))


def _difference(a: Interval, b: Interval) -> Interval:
    return a[0] - b[1], a[1] - b[0]


def _quotient(a: Interval, b: Interval) -> Interval:
    bounds = _corners(np.divide, a, b)
    return bounds if _is_constant(b) else _unbounded(_holds_zero(b), bounds)


def _power(base: Interval, exponent: Interval) -> Interval:
    is_whole = _is_constant(exponent) and exponent[0] % 1 == 0
    if not is_whole:  # It is undefined for a negative base.
        low, high = _corners(np.power, base, exponent)
        return np.where(base[0] < 0, np.nan, low), high
    if exponent[0] % 2 == 0:
        return _corners(np.power, _magnitude(base), exponent)
    has_pole = (exponent[0] < 0) & _holds_zero(base)
    return _unbounded(has_pole, _corners(np.power, base, exponent))


def _tangent(a: Interval) -> Interval:
    has_pole = _reaches(a, np.pi / 2, np.pi)
    return _unbounded(has_pole, (np.tan(a[0]), np.tan(a[1])))


def _angle(y: Interval, x: Interval) -> Interval:
    """The bounds of atan2, which jumps from π to −π across the negative x-axis."""
    cut = (x[0] <= 0) & _holds_zero(y)
    low, high = _corners(np.arctan2, y, x)
    return np.where(cut, -np.pi, low), np.where(cut, np.pi, high)


def _comparison(holds: np.ufunc) -> Operation:
    """a < b or a ≤ b, as 1 or 0. As in NumPy, it is 0 where a side is undefined."""

    def bounds(a: Interval, b: Interval) -> Interval:
        is_defined = ~(np.isnan(a[0]) | np.isnan(b[1]))
        return 1.0 * (holds(a[1], b[0]) & is_defined), 1.0 - holds(b[1], a[0]) * (b[1] != a[0])

    return Operation(2, lambda a, b: 1.0 * holds(a, b), bounds)


def _choice(condition: Interval, a: Interval, b: Interval) -> Interval:
    either = np.minimum(a[0], b[0]), np.maximum(a[1], b[1])
    low, high = (np.where(condition[0] > 0, a[end], np.where(condition[1] > 0, either[end], b[end])) for end in (0, 1))
    return low, high


def _erf(x: Array) -> Array:
    from scipy.special import erf

    return erf(x)


def _erfc(x: Array) -> Array:
    from scipy.special import erfc

    return erfc(x)


OPERATORS = {
    "+": _rising(np.add, 2),
    "-": Operation(2, np.subtract, _difference),
    "*": Operation(2, np.multiply, functools.partial(_corners, np.multiply)),
    "/": Operation(2, np.divide, _quotient),
    "**": Operation(2, np.power, _power),
    "negative": _falling(np.negative),
    "square": _even(np.square),
    "odd power": _rising(lambda a, p: np.sign(a) * abs(a) ** p, 2),  # Only for a constant p > 0.
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    "and": _rising(np.minimum, 2),
    "or": _rising(np.maximum, 2),
    "not": _falling(lambda a: 1.0 - a),
}

FUNCTIONS = {
    **{
        name: _rising(getattr(np, name))
        for name in "exp expm1 log log2 log10 log1p sqrt cbrt sinh tanh sign floor ceil".split()  # noqa: SIM905
    },
    "sin": _wave(np.sin, np.pi / 2),
    "cos": _wave(np.cos, 0.0),
    "tan": Operation(1, np.tan, _tangent),
    "asin": _rising(np.arcsin),
    "acos": _falling(np.arccos),
    "atan": _rising(np.arctan),
    "atan2": Operation(2, np.arctan2, _angle),
    "cosh": _even(np.cosh),
    "asinh": _rising(np.arcsinh),
    "acosh": _rising(np.arccosh),
    "atanh": _rising(np.arctanh),
    "erf": _rising(_erf),
    "erfc": _falling(_erfc),
    "abs": _even(np.abs),
    "hypot": _even(np.hypot, 2),
    "min": _rising(np.minimum, 2),
    "max": _rising(np.maximum, 2),
    "where": Operation(3, lambda condition, a, b: np.where(condition > 0, a, b), _choice),
}

OPERATIONS = OPERATORS | FUNCTIONS
CONDITIONS = ("<", "<=", "and", "or", "not")
JUMPS = ("sign", "floor", "ceil", *CONDITIONS)
