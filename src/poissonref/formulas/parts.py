"""A formula on boxes, by interval arithmetic, with each of its nonlinear parts watched on the way."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from .intervals import JUMPS, OPERATIONS, Interval

Step = str | int | float  # An operation, the index of a variable, or a constant.


class Parts(NamedTuple):
    """The nonlinear parts of a formula on boxes, with a row for each part and a column for each box.

    The last part is the logarithm of the whole, which changes quickly wherever the whole comes near zero.
    """

    values: Array  # At the centres.
    widths: Array  # Of the bounds.
    arguments: list[Array]  # At the centres.
    jumps: Array  # (parts,) whether each is a step function.
    whole: Interval  # The bounds of the formula itself.


def watch(steps: Sequence[Step], centres: Array, half: Array, jumps: bool = True) -> Parts:
    """Run the formula on the boxes centres ± half, where `half` is one row or has a row for each box.

    Without `jumps`, each step function keeps in the whole box the value that it has at the centre.
    """
    # Each entry of the stack is a value at the centres with its bounds.
    variables = [(x, (x - h, x + h)) for x, h in zip(np.ascontiguousarray(centres.T), half.T, strict=True)]
    stack: list[Any] = []
    watched = []
    for step in itertools.chain(steps, ["log"]):
        if not isinstance(step, str):
            stack.append(variables[step] if isinstance(step, int) else (step, (step, step)))
            continue
        operation = OPERATIONS[step]
        arguments, bounds = zip(*stack[-operation.arity :], strict=True)
        value = operation.value(*arguments)
        low, high = operation.bounds(*bounds) if jumps or step not in JUMPS else (value, value + 0.0)
        stack[-operation.arity :] = [(value, (low, high))]
        if not _is_linear(step, arguments):
            varying = [argument for argument in arguments if not isinstance(argument, float)]
            watched.append((value, high - low, varying[-1], step in JUMPS))

    whole = bounds[0]  # What the last step took the logarithm of.
    values, widths, keys, is_step = zip(*watched, strict=True)
    return Parts(np.array(values), np.array(widths), list(keys), np.array(is_step), whole)


def _is_linear(step: str, arguments: Sequence[Any]) -> bool:
    is_constant = [isinstance(argument, float) for argument in arguments]
    if step == "*":
        return any(is_constant)
    if step == "/":
        return is_constant[1]
    return step in ("+", "-", "negative")
