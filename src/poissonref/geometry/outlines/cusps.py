"""The tips of cusps, from the shape of their two sides a little way off.

Near its tip a cusp is thinner than a tracer's cells or than rounding, so the traced tip may be 1e-5 off. An inward cusp
is a crack, and u changes in proportion to its length. But at the distance s the gap is w = sᵖ g(s) with a smooth g, so
w^(1/p) is smooth, and its simple zero is the tip.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev

from ...base.arrays import Array
from .arcs import Arcs, follow, joined, turned
from .clusters import clusters, means
from .tracing import Level, onto_level

_RADIUS = 1e-3  # Within this distance of a tip, the arcs are replaced.
_DISTANCES = _RADIUS * (5.5 - 4.5 * np.cos(np.linspace(0, np.pi, 16)))  # The gap is measured from 1 to 10 radii.
_NARROW = 0.7  # The greatest angle between the sides of a cusp at that distance. A wider corner is traced well enough.
_SHORT = 2e-5  # Shorter arcs show that the tracer met a singular point.
_POWERS = (1, 4 / 3, 3 / 2, 2, 5 / 2, 3, 4)  # A wedge has p = 1, a cardioid 3/2, and two tangent curves 2.
_DEGREES = (4, 5)  # The tips by fits of these degrees differ by more than the error of the second.
_TRUSTED = 1e-6  # A fit that leaves the tip less certain is not used,
_AS_TRACED = 3e-5  # and the traced tip is then known to this distance,
_CLOSED = 1e-11  # or to that at which the gap is below this.
_EXACT = 1e-11  # A vertex so close to the tip is the tip.
_NEWTON_STEPS = 8


class _Sides(NamedTuple):
    """Two sides that leave `origin` along `axis`. Each array has a row for each of `_DISTANCES`, and two columns."""

    origin: Array
    axis: Array
    rows: Array  # Of the arcs.
    t: Array
    heights: Array  # Across the axis. The lower side comes first.

    def point(self, along: float, across: float) -> Array:
        return self.origin + along * self.axis + across * turned(self.axis)


class _Shape(NamedTuple):
    """The sides as middle(s) ± root(s)ᵖ / 2."""

    middle: Chebyshev
    root: Chebyshev
    power: float
    tip: float  # The s at which the root is zero.
    doubt: float  # About that.


def with_true_tips(arcs: Arcs, is_inside: Callable[[Array], Array]) -> tuple[Arcs, float]:
    """The boundary with each cusp running to its tip, and the total doubt about the lengths of the inward ones."""
    doubt = 0.0
    for place in _suspects(arcs):
        sides = _sides_at(arcs, place)
        if sides is None or not arcs.sagittas[sides.rows].any():
            continue
        shape = min((_shape(sides, power) for power in _POWERS), key=lambda shape: shape.doubt)
        is_inward = not is_inside(sides.point(_DISTANCES[-1], sides.heights[-1].mean())[None])[0]
        if shape.doubt > _TRUSTED:
            doubt += is_inward * _doubt_as_traced(sides)
            continue
        tip = sides.point(shape.tip, shape.middle(shape.tip))
        is_traced = np.linalg.norm(arcs.vertices()[0] - tip, axis=1).min() < shape.doubt + _EXACT
        if not is_traced:
            arcs = _replaced(arcs, sides, shape, tip)
        if is_inward and not (is_traced and shape.power == 1):
            doubt += shape.doubt
    return arcs, doubt


def _suspects(arcs: Arcs) -> Array:
    """One point for each cluster of short arcs, loose ends and sharp turns."""
    points, ends = arcs.vertices()
    leaving = arcs.tangents(np.array([0.0, 1.0])) * np.array([[1], [-1]])
    leaving /= np.linalg.norm(leaving, axis=2, keepdims=True)
    is_suspect = np.linalg.norm(means(leaving.reshape(-1, 2), ends.ravel()), axis=1) > np.cos(_NARROW / 2)
    is_suspect[ends[arcs.lengths < _SHORT]] = True
    found = points[is_suspect]
    return means(found, clusters(found, np.full(len(found), _RADIUS / 2))) if len(found) else found


def _sides_at(arcs: Arcs, place: Array) -> _Sides | None:
    """None unless exactly two sides leave the place, and stay close together."""
    offsets = np.stack([arcs.starts, arcs.ends], axis=1) - place
    is_near = np.linalg.norm(offsets, axis=2) < _RADIUS
    leaving = np.flatnonzero(is_near.sum(axis=1) == 1)
    if len(leaving) != 2:
        return None
    t = np.where(is_near[leaving, :1], 0.0, 1.0)
    directions = arcs.only(leaving).tangents(t)[:, 0] * (1 - 2 * t)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    if directions[0] @ directions[1] < np.cos(_NARROW):
        return None
    axis = directions.sum(axis=0) / np.linalg.norm(directions.sum(axis=0))

    # From here on there is a row for each arc that passes each distance.
    first, last = (offsets @ axis).T
    stations, rows = np.nonzero((first < _DISTANCES[:, None]) != (last < _DISTANCES[:, None]))
    passing = arcs.only(rows)
    wanted = _DISTANCES[stations, None]
    t = (wanted - first[rows, None]) / (last - first)[rows, None]
    for _ in range(_NEWTON_STEPS):
        t = np.clip(t - ((passing.at(t) - place) @ axis - wanted) / (passing.tangents(t) @ axis), 0, 1)
    heights = (passing.at(t)[:, 0] - place) @ turned(axis)
    beside = np.flatnonzero(abs(heights) < wanted[:, 0])
    if (np.bincount(stations[beside], minlength=len(_DISTANCES)) != 2).any():
        return None
    order = beside[np.lexsort((heights[beside], stations[beside]))].reshape(-1, 2)
    return _Sides(place, axis, rows[order], t[order, 0], heights[order])


def _shape(sides: _Sides, power: float) -> _Shape:
    roots = np.diff(sides.heights)[:, 0] ** (1 / power)
    fits = [Chebyshev.fit(_DISTANCES, roots, degree) for degree in _DEGREES]
    tips = np.zeros(len(fits))
    for _ in range(_NEWTON_STEPS):
        tips -= [fit(tip) / fit.deriv()(tip) for fit, tip in zip(fits, tips, strict=True)]
    doubt = np.ptp(tips) if (abs(tips) < _RADIUS / 2).all() else np.inf
    middle = Chebyshev.fit(_DISTANCES, sides.heights.mean(axis=1), _DEGREES[-1])
    return _Shape(middle, fits[-1], power, tips[-1], float(doubt))


def _doubt_as_traced(sides: _Sides) -> float:
    gaps = np.diff(sides.heights)[:, 0]
    power = np.log(gaps[-1] / gaps[0]) / np.log(_DISTANCES[-1] / _DISTANCES[0])
    return float(np.fmax(_AS_TRACED, _RADIUS * (_CLOSED / gaps[0]) ** (1 / max(power, 1))))


def _replaced(arcs: Arcs, sides: _Sides, shape: _Shape, tip: Array) -> Arcs:
    """The arcs, with those of the shape from the tip to the first of `_DISTANCES`."""
    offsets = np.stack([arcs.starts, arcs.ends], axis=1) - sides.origin
    is_near = (offsets @ sides.axis < _RADIUS) & (np.linalg.norm(offsets, axis=2) < 2 * _RADIUS)
    parts = [arcs.only(~is_near.any(axis=1))]
    for row, t, sign in zip(sides.rows[0], sides.t[0], (-1, 1), strict=True):
        arc = arcs.only(np.array([row]))
        cut = np.array([t])
        joint = arc.at(cut)[0]
        if is_near[row, 0]:
            parts.append(arc.parts(cut, np.ones(1), joint, arc.ends))
        else:
            parts.append(arc.parts(np.zeros(1), cut, arc.starts, joint))
        side = Level(functools.partial(_above_side, sides, shape, sign))
        accuracy = max(arc.errors[0], 2 * abs(side.values(joint)[0]))
        parts.append(follow(functools.partial(onto_level, side), tip[None], joint, arc.owners[0], accuracy))
    return joined(parts)


def _above_side(sides: _Sides, shape: _Shape, sign: int, x: Array) -> Array:
    along = (x - sides.origin) @ sides.axis
    across = (x - sides.origin) @ turned(sides.axis)
    return across - shape.middle(along) - sign * np.maximum(shape.root(along), 0) ** shape.power / 2
