"""Formulas and callables as levels in the unit coordinates of a plane."""

from collections.abc import Callable, Sequence

import numpy as np

from ...base.arrays import Array
from ...formulas.formula import Formula, enclose, evaluate
from ...formulas.sheets import KINKS
from ...formulas.slopes import enclose_gradient
from ...formulas.switches import Steps, changes_between, levels
from ..frame import Frame
from .arcs import Arcs, Unmeshable, joined
from .network import CLEARANCE
from .tracing import Level, trace

_ACCURACY = 1e-13  # An arc follows its curve so closely, in unit coordinates,
_ROUNDINGS = 16  # or to so many roundings of the user's, which is more far from the origin.
_AROUND = 0.1  # In unit coordinates. Levels are looked for so far beyond the box, further than they are traced.


def accuracy_in(frame: Frame) -> float:
    """How closely arcs follow a curve."""
    return max(_ACCURACY, _ROUNDINGS * frame.rounding)


def traced_switches(formulas: Sequence[Formula], frame: Frame) -> tuple[list[Level], Arcs]:
    """The levels on which the formulas switch, and their arcs.

    The smooth branches of abs, min and max give exact corners, and are tried first. But in a signed distance some are
    zero on whole regions, where they never hold. Those functions are then left whole, and the tracer finds the corners.
    """
    lower, upper = frame.bounds + _AROUND * frame.scale * np.array([[-1], [1]])

    def attempt(whole: bool) -> tuple[list[Level], Arcs]:
        found = [_level(steps, frame) for formula in formulas for steps in levels(formula, lower, upper, whole)]
        return found, traced(found, frame)

    try:
        return attempt(whole=False)
    except Unmeshable:
        if not any(step in KINKS for formula in formulas for step in formula.steps):
            raise
        return attempt(whole=True)


def level_of_callable(function: Callable[[Array], Array], frame: Frame) -> Level:
    return Level(lambda x: function(frame.origin + frame.scale * x))


def traced(found: list[Level], frame: Frame) -> Arcs:
    """The arcs of all these levels, each owned by its level's number."""
    box = (frame.bounds - frame.origin) / frame.scale
    return joined([trace(level, box, owner, accuracy_in(frame)) for owner, level in enumerate(found)])


def switches_across(formula: Formula, frame: Frame, left: Array, right: Array) -> Array:
    """Whether the formula jumps or kinks between each of these pairs of close points."""
    left, right = (frame.origin + frame.scale * x for x in (left, right))
    return changes_between(formula, left, right, frame.scale)


def sides_of(arcs: Arcs) -> tuple[Array, Array]:
    """A point just to the left of each arc's middle, and one just to the right."""
    left, right = arcs.beside(np.array([0.5]), CLEARANCE * arcs.errors)
    return left[:, 0], right[:, 0]


def _level(steps: Steps, frame: Frame) -> Level:
    def coordinates(x: Array) -> list[Array]:
        return list((frame.origin + frame.scale * x).T)

    def bounds(lower: Array, upper: Array) -> tuple[Array, Array]:
        return enclose(steps, list(zip(coordinates(lower), coordinates(upper), strict=True)))

    def slopes(lower: Array, upper: Array) -> tuple[Array, Array]:
        low, high = enclose_gradient(steps, frame.origin + frame.scale * lower, frame.origin + frame.scale * upper)
        return frame.scale * low, frame.scale * high

    return Level(lambda x: evaluate(steps, coordinates(x)), bounds, slopes, any(step in KINKS for step in steps))
