"""Where a formula jumps or kinks: the zero sets of smooth formulas, its levels.

A formula is made of smooth branches. abs(a) has the branches a and −a, and switches between them where a branch of a
is zero. So abs(r − 1) < w has the levels r − 1 − w and 1 − r − w, and each of them is easy to find however thin the
wall between them is. A level also runs on where the formula takes no notice of it, which `changes_between` tells.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from .formula import Formula, enclose, evaluate
from .intervals import JUMPS, OPERATIONS
from .sheets import KINKS, Steps, is_constant, sheets

MOST_LEVELS = 1000
"""Finding each takes some milliseconds. It is also the most branches that one part of a formula may have."""

_ASIDE = 1e-4  # Of the domain's size. So far from a level, two branches that meet there differ by more than rounding.
_GENERAL_DIRECTION = np.sqrt([2.0, 3.0, 5.0]) % 1  # No level of a formula runs along it.
_CHORDS = 600  # For all levels together. Checking a fit at that many more points costs little.
_BISECTIONS = 40  # They end 1e-12 from the level, which no mesh goes below.
_DOMAINS = {
    **dict.fromkeys(["sqrt", "log", "log2", "log10"], (0.0, math.inf)),
    **dict.fromkeys(["asin", "acos", "atanh"], (-1.0, 1.0)),
    "log1p": (-1.0, math.inf),
    "acosh": (1.0, math.inf),
}
_PLAIN_JUMP = 1e-3  # A smooth formula does not change by this share between two points that are next to each other.


class TooManyLevels(Exception):
    """The formula switches on more than `MOST_LEVELS` levels."""


class _Part(NamedTuple):
    """A part of a formula."""

    steps: Steps
    branches: list[Steps] | None  # None if they are too many. That matters only under a switch.
    jumps: list[Steps]
    kinks: list[Steps]
    borders: Sequence[Steps] = ()  # Beyond these it is undefined.


def switches(formula: Formula) -> bool:
    """Whether the formula has more than one branch."""
    return any(step in (*JUMPS, *KINKS, "atan2", "cbrt") for step in formula.steps)


def levels(formula: Formula, lower: Array, upper: Array, whole: bool = False) -> list[Steps]:
    """Smooth formulas whose zero sets hold all the jumps and kinks that the formula has in this box.

    With `whole`, each of `KINKS` counts as one branch, so the levels are only continuous.
    """
    return levels_of(formula.steps, lower, upper, whole)


def levels_of(steps: Steps, lower: Array, upper: Array, whole: bool = False) -> list[Steps]:
    """`levels` of the formula with these steps."""
    box = list(zip(lower, upper, strict=True))
    stack: list[_Part] = []
    for step in steps:
        if isinstance(step, str):
            arity = OPERATIONS[step].arity
            part = _applied(step, stack[-arity:], box)
            if whole and step in KINKS:
                part = part._replace(branches=_combined(step, stack[-arity:]))
            stack[-arity:] = [part]
        else:
            stack.append(_Part((step,), [(step,)], [], []))
    factors = (factor for level in stack[0].jumps + stack[0].kinks for factor in sheets(level))
    found = [level for level in _distinct(factors) if _may_vanish(level, box)]
    if len(found) > MOST_LEVELS:
        raise TooManyLevels
    return found


def points_on_levels(formula: Formula, lower: Array, upper: Array) -> Array:
    """Where some random chords of the box cross each level. A wall between two kinks is deepest on one of them."""
    try:
        found = levels(formula, lower, upper)
    except TooManyLevels:
        found = []
    ends = np.random.default_rng(0).uniform(lower, upper, (2, max(_CHORDS // max(len(found), 1), 2), len(lower)))
    points = [np.zeros((0, len(lower)))]
    for level in found:
        is_positive = evaluate(level, list(ends.transpose(2, 0, 1))) > 0
        crosses = is_positive[0] != is_positive[1]
        negative, positive = np.where(is_positive[0, crosses, None], ends[::-1, crosses], ends[:, crosses])
        for _ in range(_BISECTIONS):
            middles = (negative + positive) / 2
            is_beyond = (evaluate(level, list(middles.T)) > 0)[:, None]
            negative = np.where(is_beyond, negative, middles)
            positive = np.where(is_beyond, middles, positive)
        points += [negative, positive]
    return np.concatenate(points)


def changes_between(formula: Formula, first: Array, second: Array, size: float) -> Array:
    """Whether the formula has different branches at each pair of neighbouring points, in a domain of this size."""
    aside = first + _ASIDE * size * _GENERAL_DIRECTION[: first.shape[1]]
    here, branch_here = _with_branch(formula.steps, first, aside)
    there, branch_there = _with_branch(formula.steps, second, aside)
    is_same_branch = (branch_here == branch_there) | (np.isnan(branch_here) & np.isnan(branch_there))
    return ~is_same_branch | (abs(here - there) > _PLAIN_JUMP * (abs(here) + abs(there)))  # That is for atan2.


def _with_branch(steps: Steps, points: Array, others: Array) -> tuple[Array, Array]:
    """The value at the points, and the value at the others of the branch that holds at the points."""
    stack: list[tuple[Any, Any]] = []
    with np.errstate(all="ignore"):
        for step in steps:
            if not isinstance(step, str):
                stack.append((points[:, step], others[:, step]) if isinstance(step, int) else (step, step))
                continue
            arity, function, _ = OPERATIONS[step]
            arguments, continued = zip(*stack[-arity:], strict=True)
            value = function(*arguments)
            if step in JUMPS:
                branch = value
            elif step == "abs":
                branch = np.where(arguments[0] < 0, -continued[0], continued[0])
            elif step == "cbrt":
                branch = np.copysign(function(*continued), arguments[0])
            elif step in ("min", "max"):
                branch = np.where(value == arguments[0], *continued)
            else:
                branch = function(*continued)
            stack[-arity:] = [(value, branch)]
    value, branch = stack[0]
    return np.broadcast_to(value, len(points)), np.broadcast_to(branch, len(points))


def _applied(name: str, operands: list[_Part], box: list[tuple[float, float]]) -> _Part:
    steps = (*itertools.chain(*(operand.steps for operand in operands)), name)
    jumps = [level for operand in operands for level in operand.jumps]
    kinks = [level for operand in operands for level in operand.kinks]
    borders = [level for operand in operands for level in operand.borders]
    first = operands[0]
    last = operands[-1]
    # Under a step function a kink shows only as a corner, where two of the step's own levels cross. So it is dropped.
    match name:
        case "<" | "<=":
            return _Part(steps, [(0.0,), (1.0,)], jumps + borders + _differences(first, last), [])
        case "and" | "or" | "not":
            return _Part(steps, [(0.0,), (1.0,)], jumps, [])
        case "sign":
            return _Part(steps, [(-1.0,), (1.0,)], jumps + _branches(first), [], borders)
        case "floor" | "ceil":
            whole = _whole_numbers(first.steps, box)
            return _Part(steps, whole, jumps + _differences(first, first._replace(branches=whole)), [], borders)
        # Kinks that are too many to follow are left to refinement, which copes with them far better than with jumps.
        case "abs":
            both = _either(first, first._replace(branches=_combined("negative", [first])))
            return _Part(steps, both, jumps, kinks + (first.branches or []), borders)
        case "cbrt":  # It has one branch, with an infinite slope at zero.
            return _Part(steps, _combined(name, operands), jumps, kinks + (first.branches or []), borders)
        case "min" | "max":
            return _Part(steps, _either(first, last), jumps, kinks + (_combined("-", operands) or []), borders)
        case "where":
            return _Part(steps, _either(operands[1], last), jumps, kinks, borders)
        case "atan2":
            return _Part(steps, _combined(name, operands), jumps + _branches(first), kinks, borders)
    return _Part(steps, _combined(name, operands), jumps, kinks, borders + _borders(name, operands, box))


def _borders(name: str, operands: list[_Part], box: list[tuple[float, float]]) -> list[Steps]:
    """The levels at which an operation stops being defined."""
    is_root = name == "**" and is_constant(operands[1].steps) and evaluate(operands[1].steps, []) % 1
    low, high = _DOMAINS.get("sqrt" if is_root else name, (-math.inf, math.inf))
    if low == -math.inf:
        return []
    least, greatest = enclose(operands[0].steps, box)
    ends = [low] * (not least >= low) + [high] * (not greatest <= high)
    return [(*branch, end, "-") for branch in operands[0].branches or [] for end in ends]


def _branches(part: _Part) -> list[Steps]:
    if part.branches is None or len(part.branches) > MOST_LEVELS:
        raise TooManyLevels
    return part.branches


def _either(a: _Part, b: _Part) -> list[Steps] | None:
    return None if a.branches is None or b.branches is None else _distinct([*a.branches, *b.branches])


def _combined(name: str, operands: list[_Part]) -> list[Steps] | None:
    """The operation on each choice of branches."""
    choices = [operand.branches for operand in operands if operand.branches is not None]
    if len(choices) < len(operands) or math.prod(map(len, choices)) > MOST_LEVELS:
        return None
    branches = [(*itertools.chain(*choice), name) for choice in itertools.product(*choices)]
    # A sum of many conditions has only a few values.
    return _distinct((float(evaluate(branch, [])),) if is_constant(branch) else branch for branch in branches)


def _differences(a: _Part, b: _Part) -> list[Steps]:
    return _branches(a._replace(branches=_combined("-", [a, b])))


def _whole_numbers(steps: Steps, box: list[tuple[float, float]]) -> list[Steps]:
    low, high = enclose(steps, box)
    if not high - low < MOST_LEVELS:
        raise TooManyLevels
    return [(float(number),) for number in range(math.floor(low), math.ceil(high) + 1)]


def _distinct(formulas: Any) -> list[Steps]:
    """By their text, which tells variable 2 from the number 2.0."""
    return list({repr(steps): steps for steps in formulas}.values())


def _may_vanish(level: Steps, box: list[tuple[float, float]]) -> bool:
    low, high = enclose(level, box)
    return not (is_constant(level) or low > 0 or high < 0)
