"""Bounds on the gradient of a smooth formula in boxes, by the chain rule on intervals.

Unlike bounds on the values, they shrink to the truth with the boxes even where terms cancel. Where the gradient cannot
turn far, no bump or hole can lie between the points of a sample.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.arrays import Array
from .formula import Formula, enclose
from .intervals import OPERATIONS, Interval
from .parts import Step

# The partial derivatives of each continuous operation of x, or of x and y. At a kink, their bounds hold both sides.
_PARTIALS = {
    "+": ("1", "1"),
    "-": ("1", "-1"),
    "*": ("y", "x"),
    "/": ("1 / y", "-x / y^2"),
    "**": ("y * x^y / x", "x^y * log(x)"),
    "odd power": ("y * abs(x)^(y - 1)", "0"),
    "hypot": ("max(-1, min(1, x / max(hypot(x, y), 1e-300)))", "max(-1, min(1, y / max(hypot(x, y), 1e-300)))"),
    "atan2": ("y / (x^2 + y^2)", "-x / (x^2 + y^2)"),
    "min": ("x <= y", "y <= x"),
    "max": ("y <= x", "x <= y"),
    "abs": ("sign(x)",),
    "negative": ("-1",),
    "square": ("2 * x",),
    "sqrt": ("0.5 / sqrt(x)",),
    "cbrt": ("1 / (3 * cbrt(x)^2)",),
    "exp": ("exp(x)",),
    "expm1": ("exp(x)",),
    "log": ("1 / x",),
    "log2": ("1 / (log(2) * x)",),
    "log10": ("1 / (log(10) * x)",),
    "log1p": ("1 / (1 + x)",),
    "sin": ("cos(x)",),
    "cos": ("-sin(x)",),
    "tan": ("1 + tan(x)^2",),
    "asin": ("1 / sqrt(1 - x^2)",),
    "acos": ("-1 / sqrt(1 - x^2)",),
    "atan": ("1 / (1 + x^2)",),
    "sinh": ("cosh(x)",),
    "cosh": ("sinh(x)",),
    "tanh": ("1 / cosh(x)^2",),
    "asinh": ("1 / sqrt(x^2 + 1)",),
    "acosh": ("1 / sqrt(x^2 - 1)",),
    "atanh": ("1 / (1 - x^2)",),
    "erf": ("2 / sqrt(pi) * exp(-x^2)",),
    "erfc": ("-2 / sqrt(pi) * exp(-x^2)",),
}


def enclose_gradient(steps: Sequence[Step], lower: Array, upper: Array) -> tuple[Array, Array]:
    """Bounds of shape (boxes, coordinates), in the boxes between these corners. NaN means that there are none."""
    axes = np.eye(lower.shape[1])[:, :, None]
    stack: list[tuple[Interval, Interval | None]] = []  # Bounds on each value, and on its gradient unless that is 0.
    with np.errstate(all="ignore"):
        for step in steps:
            if isinstance(step, float):
                stack.append(((step, step), None))
            elif isinstance(step, int):
                stack.append(((lower[:, step], upper[:, step]), (axes[step], axes[step])))
            else:
                arity = OPERATIONS[step].arity
                stack[-arity:] = [_chain_rule(step, stack[-arity:])]
    low, high = stack[0][1] or (0.0, 0.0)
    return np.broadcast_to(low, lower.T.shape).T, np.broadcast_to(high, lower.T.shape).T


def _chain_rule(name: str, operands: list[tuple[Interval, Any]]) -> tuple[Interval, Interval | None]:
    values = [value for value, _ in operands]
    if all(gradient is None for _, gradient in operands):
        constant = float(OPERATIONS[name].value(*(low for low, _ in values)))
        return (constant, constant), None

    partials = _PARTIALS[name]
    if name == "**" and operands[1][1] is None:  # A whole power has a slope at zero and below it too.
        partials = (f"y * x^({values[1][0] - 1!r})", "0")
    low = high = 0.0
    for partial, (_, gradient) in zip(partials, operands, strict=True):
        if gradient is not None:
            term = _product(enclose(_steps(partial), values), gradient)
            low = low + term[0]
            high = high + term[1]
    return _continuous_angle(*values) if name == "atan2" else OPERATIONS[name].bounds(*values), (low, high)


def _product(a: Interval, b: Interval) -> Interval:
    """An infinite slope adds nothing along an axis on which its argument does not depend."""
    corners = [np.where(t == 0, 0.0, s * t) for s in a for t in b]
    return functools.reduce(np.minimum, corners), functools.reduce(np.maximum, corners)


def _continuous_angle(y: Interval, x: Interval) -> Interval:
    """Across its cut atan2 goes on past π. A periodic function of it then has tight bounds there too."""
    plain = OPERATIONS["atan2"].bounds(y, x)
    turned = OPERATIONS["atan2"].bounds((-y[1], -y[0]), (-x[1], -x[0]))
    is_across = (x[1] < 0) & (y[0] <= 0) & (y[1] >= 0)
    return np.where(is_across, turned[0] + np.pi, plain[0]), np.where(is_across, turned[1] + np.pi, plain[1])


@functools.lru_cache(maxsize=256)
def _steps(text: str) -> tuple[Step, ...]:
    return Formula(text).steps
