"""A search for the features of a formula that are too narrow for a sample to hit.

A narrow feature of the whole is a large, quick change in one of its nonlinear parts. So each such part is watched on
its own scale, however little it adds to the whole: a box is halved while interval arithmetic says that the part can
change within it by a fair share of all the change seen so far.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.ties import TINY, rounded_to_whole
from .parts import Step, watch

MAX_LANDMARKS = 4000
"""Every fit is checked at each of them, which at this number costs about as much as a small fit."""

_MOST_EXTREMES = MAX_LANDMARKS * 3 // 4  # The rest is kept for tracing ridges.
_FIRST_BOXES = 1000  # NumPy takes hardly longer for this many than for one.
_BOXES_A_LEVEL = 256  # Those that are halved, so that every level costs about as much as the first.
_BOXES_A_PART = 4  # At least: both ends of its argument's range, and two between.
_LEVELS = 36  # The last boxes are about 1e-12 of the domain, which no mesh goes below.
_SHARE = 0.3  # A part is resolved once it changes within a box by less than this share of its range.
_NARROW = 100  # The first mesh has about this many sample points along a side of the domain.
_STEPS = 1e9  # Values are compared in this many steps: far coarser than rounding, and finer than what matters.
_TYPED_DIGITS = 8  # A coordinate that was typed has no more, relative to the size of the domain.


class Landmarks(NamedTuple):
    """What the search found."""

    points: Array
    allowed: Array  # For each watched part, the change within a box that counts as resolved.
    narrow: bool  # Whether any feature is narrow enough to fall between the points of a Gauss rule.


def find_landmarks(steps: Sequence[Step], lower: Array, upper: Array, jumps: bool = True) -> Landmarks:
    """The centres of the boxes that had to be halved, with the extremes of each part among them.

    Without `jumps`, only the features of the formula's smooth pieces count.
    """
    coordinates = len(lower)
    axes = sorted({step for step in steps if isinstance(step, int) and upper[step] > lower[step]})
    if not axes:
        return Landmarks(np.empty((0, coordinates)), np.zeros(0), False)

    side = round(_FIRST_BOXES ** (1 / len(axes)))
    half = np.zeros(coordinates)
    half[axes] = (upper - lower)[axes] / (2 * side)
    centres = (lower + upper) / 2 + half * _offsets(axes, coordinates, side)
    children = _offsets(axes, coordinates, 2)
    family = 1  # The boxes that came from one box of the level before.
    least = np.inf
    most = -np.inf
    visited = []
    extremes = []
    for level in range(_LEVELS):
        with np.errstate(all="ignore"):
            parts = watch(steps, centres, half, jumps)
            defined = np.isfinite(parts.values)
            lows = np.where(defined, parts.values, np.inf)
            highs = np.where(defined, parts.values, -np.inf)
            least = np.minimum(least, lows.min(axis=1))
            most = np.maximum(most, highs.max(axis=1))
            allowed = _SHARE * (most - least)
            allowed[-1] = 1.0  # The logarithm of the whole has a scale of its own.
            unresolved = ~(parts.widths <= allowed[:, None])

        # A place where a part is undefined needs one witness, not a trace of its whole outline.
        if not defined.all():
            family_is_defined = defined.reshape(len(defined), -1, family).all(axis=2)
            unresolved &= np.repeat(family_is_defined, family, axis=1)

        steady = _steady(lows)
        witnesses = [steady.argmin(axis=1), np.where(defined, steady, -np.inf).argmax(axis=1), defined.argmin(axis=1)]
        extremes.append(centres[np.unique(witnesses)])
        if level:
            visited.append(centres)
        if not unresolved.any():
            break

        half = half / 2
        family = len(children)
        halved = centres[_choose(unresolved, parts.arguments)]
        centres = (halved[:, None] + half * children).reshape(-1, coordinates)

    if unresolved.any():  # A zero or a pole usually lies at round coordinates, which halving approaches and never hits.
        magnitude = int(np.floor(np.log10((upper - lower).max())))
        extremes.append(np.round(extremes[-1], _TYPED_DIGITS - magnitude))

    allowed[parts.jumps] = 0.0  # Two steps of a staircase can enclose a wall, however many steps it has.
    is_narrow = (level > 0 and side * 2**level > _NARROW) or (jumps and parts.jumps.any())
    return Landmarks(_thinned(extremes, visited).clip(lower, upper), allowed, bool(is_narrow))


def _offsets(axes: list[int], coordinates: int, side: int) -> Array:
    """The centres of a grid of side × side × … boxes about the origin, in half widths."""
    places = np.indices([side] * len(axes)).reshape(len(axes), -1).T
    offsets = np.zeros((len(places), coordinates))
    offsets[:, axes] = 2 * places + 1 - side
    return offsets


def _steady(values: Array) -> Array:
    """Each row in whole steps of its largest entry, so that rounding does not choose between mirror images."""
    largest = np.where(np.isfinite(values), abs(values), 0.0).max(axis=-1, keepdims=True, initial=TINY)
    return rounded_to_whole(values / largest * _STEPS)


def _choose(unresolved: Array, keys: list[Array]) -> Array:
    """The boxes to halve. Parts share the budget equally, so that a long ridge cannot crowd out a peak.

    A part spreads its share over the range of its argument, and favours both ends, since peaks lie there.
    """
    parts = np.flatnonzero(unresolved.any(axis=1))
    share = max(_BOXES_A_LEVEL // len(parts), _BOXES_A_PART)
    is_chosen = np.zeros(unresolved.shape[1], bool)
    for part in parts:
        boxes = np.flatnonzero(unresolved[part])
        if len(boxes) > share:
            order = np.argsort(_steady(keys[part][boxes]), kind="stable")
            ranks = np.rint(_quantiles(share) * (len(boxes) - 1)).astype(int)
            boxes = boxes[order[ranks]]
        is_chosen[boxes] = True
    return np.flatnonzero(is_chosen)


@functools.cache
def _quantiles(count: int) -> Array:
    return (1 - np.cos(np.linspace(0, np.pi, count))) / 2


def _thinned(extremes: list[Array], visited: list[Array]) -> Array:
    """At most `MAX_LANDMARKS` of the points of all levels. The finest extremes matter most, and the rest go evenly."""
    kept = np.concatenate(extremes[::-1])[:_MOST_EXTREMES]
    rest = np.concatenate([kept[:0], *visited])
    stride = len(rest) // (MAX_LANDMARKS - len(kept)) + 1
    return np.concatenate([kept, rest[::stride]])
