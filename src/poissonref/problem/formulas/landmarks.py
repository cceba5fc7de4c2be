"""A search for the features of a formula that are too narrow for a sample to hit.

A narrow feature of the whole is a large, quick change in one of its nonlinear parts. So each such part is watched on
its own scale, however little it adds to the whole: a box is halved while interval arithmetic says that the part can
change within it by a fair share of all the change seen so far.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from .intervals import JUMPS, OPERATIONS, Interval

Step = str | int | float  # An operation, the index of a variable, or a constant.

MAX_LANDMARKS = 4000
_FIRST_BOXES = 1000
_BOXES_A_LEVEL = 256
_LEVELS = 36
_SHARE = 0.3
_NARROW = 100  # The first mesh has about this many sample points along a side of the domain.


class Landmarks(NamedTuple):
    """What the search found."""

    points: Array
    allowed: Array  # For each watched part, the change within a box that counts as resolved.
    narrow: bool  # Whether any feature is narrow enough to fall between the points of a Gauss rule.


def find_landmarks(steps: Sequence[Step], lower: Array, upper: Array) -> Landmarks:
    """The centres of the boxes that had to be halved, with the extremes of each part among them."""
    axes = sorted({step for step in steps if isinstance(step, int) and upper[step] > lower[step]})
    if not axes:
        return Landmarks(np.empty((0, len(lower))), np.zeros(0), False)
    side = round(_FIRST_BOXES ** (1 / len(axes)))
    half = np.zeros(len(lower))
    half[axes] = (upper - lower)[axes] / (2 * side)
    centres = (lower + upper) / 2 + half * _offsets(axes, len(lower), side)
    children = _offsets(axes, len(lower), 2)
    least = np.inf
    most = -np.inf
    family = 1  # The boxes that came from one box of the level before.
    visited = []
    extremes = []
    for level in range(_LEVELS):
        with np.errstate(all="ignore"):
            parts = watch(steps, centres, half)
            defined = np.isfinite(parts.values)
            lows = np.where(defined, parts.values, np.inf)
            highs = np.where(defined, parts.values, -np.inf)
            least = np.minimum(least, lows.min(axis=1))
            most = np.maximum(most, highs.max(axis=1))
            allowed = _SHARE * (most - least)
            allowed[-1] = 1.0  # The logarithm of the whole has a scale of its own.
            unresolved = ~(parts.widths <= allowed[:, None])
        # A place where a part is undefined needs one witness, not a trace of its whole outline.
        unresolved &= np.repeat(defined.reshape(len(defined), -1, family).all(axis=2), family, axis=1)
        extremes.append(centres[np.unique([lows.argmin(axis=1), highs.argmax(axis=1), defined.argmin(axis=1)])])
        if level:
            visited.append(centres)
        if not unresolved.any():
            break
        half = half / 2
        family = len(children)
        centres = (centres[_choose(unresolved, parts.arguments), None] + half * children).reshape(-1, len(lower))
    if unresolved.any():  # A zero or a pole usually lies at round coordinates, which halving approaches and never hits.
        extremes.append(np.round(extremes[-1], 8 - int(np.floor(np.log10((upper - lower).max())))))
    # The finest extremes matter most, and the rest are thinned evenly.
    points = np.concatenate(extremes[::-1])[: MAX_LANDMARKS * 3 // 4]
    rest = np.concatenate([points[:0], *visited])
    points = np.concatenate([points, rest[:: len(rest) // (MAX_LANDMARKS - len(points)) + 1]])

    allowed[parts.jumps] = 0.0  # Two steps of a staircase can enclose a wall, however many steps it has.
    narrow = (level > 0 and side * 2**level > _NARROW) or parts.jumps.any()
    return Landmarks(points.clip(lower, upper), allowed, bool(narrow))


def _offsets(axes: list[int], coordinates: int, side: int) -> Array:
    """The centres of a grid of side × side × … boxes about the origin, in half widths."""
    offsets = np.zeros((side ** len(axes), coordinates))
    offsets[:, axes] = 2 * np.indices([side] * len(axes)).reshape(len(axes), -1).T + 1 - side
    return offsets


class Parts(NamedTuple):
    """The nonlinear parts of a formula on boxes, with a row for each part and a column for each box.

    The last part is the logarithm of the whole, which changes quickly wherever the whole comes near zero.
    """

    values: Array  # At the centres.
    widths: Array  # Of the bounds.
    arguments: list[Array]  # At the centres.
    jumps: Array  # (parts,) whether each is a step function.
    whole: Interval  # The bounds of the formula itself.


def watch(steps: Sequence[Step], centres: Array, half: Array) -> Parts:
    """Run the formula on the boxes centres ± half, where `half` is one row or has a row for each box."""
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
        low, high = operation.bounds(*bounds)
        stack[-operation.arity :] = [(value, (low, high))]
        varying = [argument for argument in arguments if not isinstance(argument, float)]
        scaling = (step == "*" and len(varying) == 1) or (step == "/" and isinstance(arguments[1], float))
        if not scaling and step not in ("+", "-", "negative"):
            watched.append((value, high - low, varying[-1], step in JUMPS))
    values, widths, keys, jumps = zip(*watched, strict=True)
    return Parts(np.array(values), np.array(widths), list(keys), np.array(jumps), whole=bounds[0])


def _choose(unresolved: Array, keys: list[Array]) -> Array:
    """The boxes to halve. Parts share the budget equally, so that a long ridge cannot crowd out a peak.

    A part spreads its share over the range of its argument, and favours both ends, since peaks lie there.
    """
    parts = np.flatnonzero(unresolved.any(axis=1))
    share = max(_BOXES_A_LEVEL // len(parts), 4)
    ranks = (1 - np.cos(np.linspace(0, np.pi, share))) / 2
    chosen = []
    for part in parts:
        boxes = np.flatnonzero(unresolved[part])
        if len(boxes) > share:
            boxes = boxes[np.argsort(keys[part][boxes])[np.rint(ranks * (len(boxes) - 1)).astype(int)]]
        chosen.append(boxes)
    return np.unique(np.concatenate(chosen))
