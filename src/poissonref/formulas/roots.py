"""The roots and fractional powers in a formula. Where the argument of one is zero, some derivative is infinite."""

from collections.abc import Sequence

import numpy as np

from ..base.arrays import Array
from .formula import Formula, enclose, evaluate
from .intervals import OPERATIONS
from .sheets import Steps, is_constant

_STEP = 1e-7  # Of the domain's size. An argument is zero at a point
_VANISHED = 1e-4  # if it has less than this share of its value so far away. Rounding leaves a hundredth of that.


def root_arguments(formula: Formula, lower: Array, upper: Array) -> list[Steps]:
    """Those that may be zero in this box."""
    stack: list[Steps] = []
    found = []
    for step in formula.steps:
        if not isinstance(step, str):
            stack.append((step,))
            continue
        arity = OPERATIONS[step].arity
        operands = stack[-arity:]
        is_fractional = step == "**" and is_constant(operands[1]) and evaluate(operands[1], []) % 1
        if step in ("sqrt", "cbrt") or is_fractional:
            found.append(operands[0])
        stack[-arity:] = [(*(part for operand in operands for part in operand), step)]
    bounds = (enclose(argument, list(zip(lower, upper, strict=True))) for argument in found)
    return [argument for argument, (low, high) in zip(found, bounds, strict=True) if not (low > 0 or high < 0)]


def any_vanishes(arguments: Sequence[Steps], points: Array, size: float) -> Array:
    """Whether one of them is zero at each point, up to rounding, in a domain of this size."""
    axes = np.eye(points.shape[1])
    around = points + _STEP * size * np.vstack([axes, -axes])[:, None]
    vanishes = np.zeros(len(points), bool)
    for argument in arguments:
        nearby = np.fmax.reduce(abs(evaluate(argument, list(around.transpose(2, 0, 1)))))
        vanishes |= abs(evaluate(argument, list(points.T))) <= _VANISHED * nearby
    return vanishes
