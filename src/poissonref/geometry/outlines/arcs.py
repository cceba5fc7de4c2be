"""Curves as chains of polynomial arcs, x(t) = (1 − t) a + t b + t (1 − t) q(t) for 0 ≤ t ≤ 1."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from ...base.arrays import Array

DEGREE = 8
"""An arc then follows a curve to rounding while it turns by about thirty degrees. A lower one needs many more cells."""

TINY = 1e-7
"""The shortest arc that is split. Even around a corner, a straight one is off by an area that is mere rounding."""

MOST_ARCS = 200_000
BOUNDARY = -1  # The owner of an arc that belongs to no level.

_NODES = (1 - np.cos(np.linspace(0, np.pi, 3 * DEGREE + 1))) / 2  # Far more than a fit needs, so its error shows.
_MIDDLE = len(_NODES) // 2
_NEAR_SINGULARITY = 1e-5  # On a shorter arc a point may fail to find the curve, which is singular close by.
_NOISY = 1e-10  # A curve that comes from a formula with cancellation is known no better than this.
_STALLED = 8.0  # Halving an arc lowers its error 2⁹ times. If it does not by this factor, the error is noise.

_DAMPINGS = (
    1e-2,
    1e-3,
    1e-4,
    1e-5,
    1e-5,
    1e-5,
)  # Of the steps of a fit. With less, the speed wobbles and cells suffer.
_HOPELESS = 1e-3  # Of its length. An arc that is further off is halved without more ado.
_NEWTON_STEPS = 2  # They find the t of an arc length to eight digits, and the refits need no more.

# Moves points (n, 2) along the given vectors, which are about as long as their arcs, onto a curve.
Projection = Callable[[Array, Array], Array]


class Unmeshable(Exception):
    """The curves cannot be followed near `place`, for the reason in the message."""

    def __init__(self, reason: str, place: Array) -> None:
        super().__init__(reason)
        self.place = place


class Arcs(NamedTuple):
    """One row an arc."""

    starts: Array  # (n, 2) a
    ends: Array  # (n, 2) b
    bends: Array  # (n, DEGREE − 1, 2) the Chebyshev coefficients of q on [0, 1]. They are zero if it is straight.
    owners: Array  # The number of its level, or `BOUNDARY`.
    errors: Array  # How far it may be from the true curve.

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.owners)

    @property
    def lengths(self) -> Array:
        """Of the chords."""
        return np.linalg.norm(self.ends - self.starts, axis=1)

    @property
    def sagittas(self) -> Array:
        """A bound on the distance from the chord."""
        return np.linalg.norm(self.bends, axis=2).sum(axis=1) / 4

    def only(self, rows: Array) -> Arcs:
        return Arcs(*(array[rows] for array in self))

    def quotients(self, t: Array) -> Array:
        """q at parameters (n, T) or (T,), with the shape (n, T, 2)."""
        return chebyshev.chebvander(2 * t - 1, DEGREE - 2) @ self.bends

    def at(self, t: Array) -> Array:
        """x at parameters (n, T) or (T,), with the shape (n, T, 2)."""
        return _on_chords(self.starts, self.ends, t) + (t * (1 - t))[..., None] * self.quotients(t)

    def tangents(self, t: Array) -> Array:
        """x′, like `at`. The complex step gives it without cancellation."""
        return self.at(t + 1e-30j).imag / 1e-30

    def beside(self, t: Array, distances: Array | float) -> tuple[Array, Array]:
        """The points at these distances, one for each arc, to the left and to the right of `at(t)`."""
        tangents = self.tangents(t)
        steps = np.reshape(distances, (-1, 1, 1)) * turned(tangents) / np.linalg.norm(tangents, axis=2, keepdims=True)
        points = self.at(t)
        return points + steps, points - steps

    def parts(self, low: Array, high: Array, starts: Array | None = None, ends: Array | None = None) -> Arcs:
        """The part low ≤ t ≤ high of each arc. Its ends may be given, if they are within rounding of the true ones."""
        points = self.at(low[:, None] + (high - low)[:, None] * _NODES)
        bends, _ = _fitted(points, self.errors)
        bends[~self.bends.any(axis=(1, 2))] = 0
        starts = points[:, 0] if starts is None else starts
        return Arcs(starts, points[:, -1] if ends is None else ends, bends, self.owners, self.errors)

    def halved(self, marked: Array) -> Arcs:
        """The arcs with each marked one in two halves."""
        long = self.only(marked)
        half = np.full(long.count, 0.5)
        middles = long.at(half[:, None])[:, 0]
        first = long.parts(half - 0.5, half, long.starts, middles)
        second = long.parts(half, half + 0.5, middles, long.ends)
        return joined([self.only(~marked), first, second])

    def vertices(self) -> tuple[Array, Array]:
        """The distinct ends, and the numbers (n, 2) of each arc's two."""
        as_complex = np.stack([self.starts, self.ends], axis=1) @ [1, 1j]
        distinct, numbers = np.unique(as_complex, return_inverse=True)
        return np.column_stack([distinct.real, distinct.imag]), numbers.reshape(-1, 2)


def joined(parts: Sequence[Arcs]) -> Arcs:
    return Arcs(*map(np.concatenate, zip(straight(np.zeros((0, 2)), np.zeros((0, 2))), *parts, strict=True)))


def straight(starts: Array, ends: Array, owner: int = BOUNDARY) -> Arcs:
    count = len(starts)
    return Arcs(starts, ends, np.zeros((count, DEGREE - 1, 2)), np.full(count, owner), np.zeros(count))


def turned(vectors: Array) -> Array:
    """By a right angle to the left."""
    return np.stack([-vectors[..., 1], vectors[..., 0]], axis=-1)


def through(sample: Callable[[Array], Array], owner: int, accuracy: float) -> Arcs:
    """The arcs that fit the points (n, T, 2) which `sample` gives for T values of t."""
    points = sample(_NODES)
    bends, errors = _fitted(points, np.full(len(points), accuracy))
    return Arcs(points[:, 0], points[:, -1], bends, np.full(len(points), owner), np.maximum(errors, accuracy))


def follow(project: Projection, starts: Array, ends: Array, owner: int, accuracy: float) -> Arcs:
    """Arcs within `accuracy` of the pieces of a curve between these points of it."""
    done: list[Arcs] = []
    earlier = np.full(len(starts), np.inf)
    while len(starts):
        if sum(arcs.count for arcs in done) + len(starts) > MOST_ARCS:
            raise Unmeshable("it is too rough", starts[0])
        arcs, middles = _closest_arcs(project, straight(starts, ends, owner), accuracy)
        errors = arcs.errors.copy()
        is_close = (errors <= accuracy) | ((errors <= _NOISY) & (_STALLED * errors > earlier))
        is_lost = np.isnan(middles[:, 0])
        is_tiny = ~is_close & (arcs.lengths < np.where(is_lost, _NEAR_SINGULARITY, TINY))
        if (is_lost & ~is_tiny).any():
            raise Unmeshable("it breaks off", starts[(is_lost & ~is_tiny).argmax()])
        arcs.bends[is_tiny] = 0
        arcs.errors[is_tiny] = accuracy
        done.append(arcs.only(is_close | is_tiny))

        is_split = ~(is_close | is_tiny)
        starts = np.concatenate([starts[is_split], middles[is_split]])
        ends = np.concatenate([middles[is_split], ends[is_split]])
        earlier = np.tile(errors[is_split], 2)
    return joined(done)


def _closest_arcs(project: Projection, chords: Arcs, accuracy: float) -> tuple[Arcs, Array]:
    """The arcs over these chords, and a point of the curve in the middle of each.

    Only the distance across the curve counts, and the speed along it is free. That lets an arc be several times as
    long as with a fixed parameter. The search starts from arc length, which suits a circle.
    """
    accuracies = np.full(chords.count, accuracy)
    points, errors = _onto_curve(project, chords, _NODES)
    middles = points[:, _MIDDLE]
    best = chords._replace(bends=chords.bends.copy(), errors=np.nan_to_num(errors, nan=np.inf))

    rows = np.flatnonzero(errors > accuracy / 8)
    arcs = chords._replace(bends=_fitted(points, accuracies)[0]).only(rows)
    if len(rows):
        points = _onto_curve(project, arcs, _by_length(arcs))[0]
        arcs = arcs._replace(bends=_fitted(points, accuracies[rows])[0])
    for damping in _DAMPINGS:
        if not len(rows):
            break
        points, errors = _onto_curve(project, arcs, _NODES)
        is_better = errors < best.errors[rows]
        best.bends[rows[is_better]] = arcs.bends[is_better]
        best.errors[rows[is_better]] = errors[is_better]
        is_going = (errors > accuracy / 2) & (errors < _HOPELESS * arcs.lengths)
        rows = rows[is_going]
        arcs = _moved_towards(arcs.only(is_going), points[is_going], damping)
    return best._replace(errors=np.maximum(best.errors, accuracy)), middles


def _onto_curve(project: Projection, arcs: Arcs, t: Array) -> tuple[Array, Array]:
    """The points of the curve across from `arcs.at(t)`, and the greatest distance to them on each arc."""
    feet = arcs.at(t)
    inner = feet[:, 1:-1]
    normals = turned(arcs.tangents(t)[:, 1:-1])
    points = np.concatenate([arcs.starts[:, None], inner, arcs.ends[:, None]], axis=1)
    points[:, 1:-1] = project(inner.reshape(-1, 2), normals.reshape(-1, 2)).reshape(inner.shape)
    return points, np.linalg.norm(points - feet, axis=2).max(axis=1)


def _moved_towards(arcs: Arcs, points: Array, damping: float) -> Arcs:
    """A Gauss–Newton step for the distances to these points. A move along the arc counts `damping` times its length."""
    table, _ = _least_squares()
    tangents = arcs.tangents(_NODES)
    tangents /= np.linalg.norm(tangents, axis=2, keepdims=True)
    directions = np.stack([turned(tangents), damping * tangents], axis=1)  # (arcs, 2, nodes, coordinates)
    matrices = (table[:, :, None] * directions[:, :, :, None]).reshape(arcs.count, 2 * len(_NODES), 2 * (DEGREE - 1))
    gaps = (directions * (points - arcs.at(_NODES))[:, None]).sum(axis=3).reshape(arcs.count, 2 * len(_NODES), 1)
    steps = np.linalg.solve(matrices.mT @ matrices, matrices.mT @ gaps)
    return arcs._replace(bends=arcs.bends + steps.reshape(arcs.bends.shape))


def _by_length(arcs: Arcs) -> Array:
    """The parameters (n, T) at which each arc has covered the shares `_NODES` of its length."""
    speeds = np.linalg.norm(arcs.tangents(_NODES), axis=2)
    speed = np.linalg.solve(chebyshev.chebvander(2 * _NODES - 1, len(_NODES) - 1), speeds.T)
    covered = chebyshev.chebint(speed, lbnd=-1) / 2
    wanted = _NODES[:, None] * chebyshev.chebval(1.0, covered)
    t = np.tile(_NODES[:, None], arcs.count)
    for _ in range(_NEWTON_STEPS):
        t -= (chebyshev.chebval(2 * t - 1, covered, False) - wanted) / chebyshev.chebval(2 * t - 1, speed, False)
    return t.T


def _on_chords(starts: Array, ends: Array, t: Array) -> Array:
    """This form keeps a coordinate exact that both ends share."""
    return starts[:, None] + t[..., None] * (ends - starts)[:, None]


def _fitted(points: Array, accuracies: Array) -> tuple[Array, Array]:
    """The bends of arcs through points at `_NODES`, and their errors. One that is nearly straight is made straight."""
    departures = points - _on_chords(points[:, 0], points[:, -1], _NODES)
    table, inverse = _least_squares()
    bends = inverse @ departures
    bends[abs(departures).max(axis=(1, 2)) <= accuracies / 8] = 0
    return bends, abs(table @ bends - departures).max(axis=(1, 2))


@functools.cache
def _least_squares() -> tuple[Array, Array]:
    table = (_NODES * (1 - _NODES))[:, None] * chebyshev.chebvander(2 * _NODES - 1, DEGREE - 2)
    return table, np.linalg.pinv(table)
