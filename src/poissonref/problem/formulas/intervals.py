"""The operations that a formula may use, each on numbers and on intervals.

An interval is a pair (low, high) of arrays. The result encloses every value of the operation, up to rounding. A bound
of NaN means that the operation may be undefined there.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array

Interval = tuple[Any, Any]


class Operation(NamedTuple):
    arity: int
    value: Callable[..., Any]
    bounds: Callable[..., Interval]


def _hull(*values: Array) -> Interval:
    return functools.reduce(np.minimum, values), functools.reduce(np.maximum, values)


def _magnitude(a: Interval) -> Interval:
    return np.maximum(np.maximum(a[0], -a[1]), 0.0), np.maximum(-a[0], a[1])


def _unbounded(where: Array, a: Interval) -> Interval:
    return np.where(where, -np.inf, a[0]), np.where(where, np.inf, a[1])


def _reaches(a: Interval, point: float, period: float) -> Array:
    """Whether the interval holds point + k·period for a whole k."""
    return np.ceil((a[0] - point) / period) <= (a[1] - point) / period


def _rising(function: Callable[..., Any], arity: int = 1) -> Operation:
    return Operation(arity, function, lambda *a: (function(*(b[0] for b in a)), function(*(b[1] for b in a))))


def _falling(function: Callable[..., Any]) -> Operation:
    return Operation(1, function, lambda a: (function(a[1]), function(a[0])))


def _even(function: Callable[..., Any], arity: int = 1) -> Operation:
    """A function that rises with the magnitude of each argument."""
    rising = _rising(function).bounds
    return Operation(arity, function, lambda *a: rising(*map(_magnitude, a)))


def _wave(function: Callable[..., Any], crest: float) -> Operation:
    def bounds(a: Interval) -> Interval:
        low, high = _hull(function(a[0]), function(a[1]))
        trough = crest + np.pi
        return np.where(_reaches(a, trough, 2 * np.pi), -1.0, low), np.where(_reaches(a, crest, 2 * np.pi), 1.0, high)

    return Operation(1, function, bounds)


def _corners(function: Callable[..., Any], a: Interval, b: Interval) -> Interval:
    """The bounds of a function that is monotone in each argument. A constant has one object for both its ends."""
    return _hull(*(function(s, t) for s in a[a[0] is a[1] :] for t in b[b[0] is b[1] :]))


def _quotient(a: Interval, b: Interval) -> Interval:
    bounds = _corners(np.divide, a, b)
    return bounds if b[0] is b[1] else _unbounded((b[0] <= 0) & (b[1] >= 0), bounds)


def _power(a: Interval, b: Interval) -> Interval:
    if b[0] is not b[1] or b[0] % 1:
        low, high = _corners(np.power, a, b)
        return np.where(a[0] < 0, np.nan, low), high
    if b[0] % 2 == 0:
        return _corners(np.power, _magnitude(a), b)
    return _unbounded((b[0] < 0) & (a[0] <= 0) & (a[1] >= 0), _corners(np.power, a, b))


def _angle(y: Interval, x: Interval) -> Interval:
    cut = (x[0] <= 0) & (y[0] <= 0) & (y[1] >= 0)
    low, high = _corners(np.arctan2, y, x)
    return np.where(cut, -np.pi, low), np.where(cut, np.pi, high)


def _erf(x: Array) -> Array:
    from scipy.special import erf

    return erf(x)


def _erfc(x: Array) -> Array:
    from scipy.special import erfc

    return erfc(x)


OPERATORS = {
    "+": _rising(np.add, 2),
    "-": Operation(2, np.subtract, lambda a, b: (a[0] - b[1], a[1] - b[0])),
    "*": Operation(2, np.multiply, functools.partial(_corners, np.multiply)),
    "/": Operation(2, np.divide, _quotient),
    "**": Operation(2, np.power, _power),
    "negative": _falling(np.negative),
    "square": _even(np.square),
}

FUNCTIONS = {
    **{
        name: _rising(getattr(np, name))
        for name in "exp expm1 log log2 log10 log1p sqrt cbrt sinh tanh sign floor ceil".split()  # noqa: SIM905
    },
    "sin": _wave(np.sin, np.pi / 2),
    "cos": _wave(np.cos, 0.0),
    "tan": Operation(1, np.tan, lambda a: _unbounded(_reaches(a, np.pi / 2, np.pi), (np.tan(a[0]), np.tan(a[1])))),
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
}

OPERATIONS = OPERATORS | FUNCTIONS
JUMPS = ("sign", "floor", "ceil")
