"""The zero set of a smooth formula, as those of simpler ones that have no poles and do not end."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .formula import evaluate
from .intervals import OPERATIONS
from .parts import Step

Steps = tuple[Step, ...]

KINKS = ("abs", "min", "max")

_ONE: Steps = (1.0,)
_LONGEST = 2000  # Steps. A common denominator can double the length of a formula with each fraction.


def is_constant(steps: Sequence[Step]) -> bool:
    return not any(isinstance(step, int) for step in steps)


def sheets(steps: Steps) -> Iterator[Steps]:
    """Levels whose zero sets hold all changes of sign of a formula, found by undoing its outer operations.

    That separates the sheets of x·y = 0 and of (r − 1)² = w², and turns exp(−(x/w)²) = ½ into two straight lines.
    """
    waiting = [(steps, 0.0)]
    while waiting:
        steps, value = waiting.pop()
        if math.isfinite(value) and not is_constant(steps):
            with np.errstate(all="ignore"):
                simpler = _undone(steps, value)
                simpler = _without_poles(steps, value) if simpler is None else simpler
            if simpler is None:
                yield (*_continued(steps), value + 0.0, "-")
            else:
                waiting += [(part, float(target)) for part, target in simpler]


def _continued(steps: Steps) -> Steps:
    """With each root and fractional power continued as an odd function, so that the level does not end at its zero."""
    continued: list[Step] = []
    for step in steps:
        is_fractional = step == "**" and isinstance(exponent := continued[-1], float) and exponent > 0 and exponent % 1
        continued += [0.5, "odd power"] if step == "sqrt" else ["odd power" if is_fractional else step]
    return tuple(continued)


def _undone(steps: Steps, value: float) -> list[tuple[Steps, Any]] | None:
    """Equations that together mean steps = value, or None if the last operation cannot be undone."""
    name = steps[-1]
    if name in _INVERSES:
        return [(steps[:-1], solution) for solution in _INVERSES[str(name)](value)]
    if name not in ("+", "-", "*", "/", "**", "atan2"):
        return None
    a, b = _operands(steps)
    if name == "atan2":
        return [((*a, math.cos(value), "*", *b, math.sin(value), "*", "-"), 0.0)]
    if is_constant(b):
        c = evaluate(b, [])
        if name == "**":
            root = abs(value) ** (1 / c)
            pole = [(a, 0.0)] * bool(c < 0)
            return [(a, root), (a, -root), *pole]  # A wrong sign gives a level that the formula takes no notice of.
        return [(a, {"+": value - c, "-": value + c, "*": value / c, "/": value * c}[str(name)])]
    if is_constant(a) and name != "**":
        c = evaluate(a, [])
        pole = [(b, 0.0)] * (name == "/")
        return [(b, {"+": value - c, "-": c - value, "*": value / c, "/": c / value}[str(name)]), *pole]
    if name in ("*", "/") and value == 0:
        return [(a, 0.0), (b, 0.0)]
    if not set(KINKS).isdisjoint(steps):  # A root such as that in a signed distance is zero on a whole region.
        return None
    if name in ("+", "-"):  # Raised to its power, a root has no infinite slope, and the level goes on past its zero.
        for rooted, rest in (b, (*a, value, "-")), (a, (value, *b, "-" if name == "+" else "+")):
            if rooted[-1] in _POWERS and not _POWERS.keys() & set(rest):
                sign = ("negative",) * (name == "+" and rooted is b)
                return [((*rest, *sign, _POWERS[str(rooted[-1])], "**", *rooted[:-1], "-"), 0.0)]
    return None


_POWERS = {"sqrt": 2.0, "cbrt": 3.0}
_INVERSES = {
    "negative": lambda value: [-value],
    "square": lambda value: [np.sqrt(value), -np.sqrt(value)],
    "sqrt": lambda value: [value**2] if value >= 0 else [],
    "exp": lambda value: [np.log(value)],
    "log": lambda value: [np.exp(value)],
    "tanh": lambda value: [np.arctanh(value)],
}


def _operands(steps: Steps) -> tuple[Steps, Steps]:
    """The two operands of the last step."""
    start = len(steps) - 1
    missing = 1
    while missing:
        start -= 1
        step = steps[start]
        missing += OPERATIONS[step].arity - 1 if isinstance(step, str) else -1
    return steps[:start], steps[start:-1]


def _without_poles(steps: Steps, value: float) -> list[tuple[Steps, Any]] | None:
    """N = 0 and D = 0, where steps − value = N / D. It is None if there is no denominator to clear."""
    stack: list[tuple[Steps, Steps]] = []
    for step in (*steps, value, "-"):
        arity = OPERATIONS[step].arity if isinstance(step, str) else 0
        operands = [stack.pop() for _ in range(arity)][::-1]
        stack.append(_fraction(step, operands))
        if sum(map(len, stack[-1])) > _LONGEST:
            return None
    numerator, denominator = stack[0]
    return None if is_constant(denominator) else [(numerator, 0.0), (denominator, 0.0)]


def _fraction(step: Step, operands: list[tuple[Steps, Steps]]) -> tuple[Steps, Steps]:
    """The numerator and the denominator of one operation on fractions."""
    match step, operands:
        case "+" | "-", [(a, b), (c, d)]:
            return (*_times(a, d), *_times(c, b), step), _times(b, d)
        case "*", [(a, b), (c, d)]:
            return _times(a, c), _times(b, d)
        case "/", [(a, b), (c, d)] if is_constant(c + d):
            return (*_times(a, d), *c, "/"), b
        case "/", [(a, b), (c, d)]:
            return _times(a, d), _times(b, c)
        case "negative", [(a, b)]:
            return (*a, step), b
    arguments = tuple(itertools.chain(*(a if b == _ONE and is_constant(b) else (*a, *b, "/") for a, b in operands)))
    return ((*arguments, "sin"), (*arguments, "cos")) if step == "tan" else ((*arguments, step), _ONE)


def _times(a: Steps, b: Steps) -> Steps:
    is_one = [factor == _ONE and is_constant(factor) for factor in (a, b)]  # Variable 1 equals 1.0 too.
    return b if is_one[0] else a if is_one[1] else (*a, *b, "*")
