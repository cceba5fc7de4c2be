"""Offsets and distances where some coordinates are periodic.

A `period` is an array with the period of each coordinate, and inf where there is none. None stands for no period at
all, so every function here also serves Euclidean space.
"""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array

if TYPE_CHECKING:
    from scipy.spatial import KDTree


def periodic_axes(period: Array | None) -> list[int]:
    """The coordinates that have a period."""
    return [] if period is None else np.flatnonzero(np.isfinite(period)).tolist()


def half_period(period: Array | None) -> float:
    """Half the least period: the largest radius at which a ball does not overlap itself."""
    return math.inf if period is None else float(np.min(period)) / 2


def shortest(offsets: Array, period: Array | None) -> Array:
    """Each offset, less the whole periods that make it shortest. Coordinates run along the last axis."""
    if period is None:
        return offsets
    offsets = np.array(offsets, dtype=float)
    for axis in periodic_axes(period):
        offsets[..., axis] -= period[axis] * np.round(offsets[..., axis] / period[axis])
    return offsets


def distance(x: Array, y: Array, period: Array | None) -> Array:
    """The distance from x to the nearest copy of y. The two are broadcast against each other."""
    return np.asarray(np.linalg.norm(shortest(x - y, period), axis=-1))


def wrapped(points: Array, lower: ArrayLike, period: Array | None) -> Array:
    """The copies of the points with lower ≤ x < lower + period. A coordinate that is there already keeps every bit."""
    if period is None:
        return points
    points = np.array(points, dtype=float)
    for axis in periodic_axes(period):
        start = np.broadcast_to(lower, len(period))[axis]
        end = start + period[axis]
        x = points[..., axis]
        moved = start + (x - start) % period[axis]
        moved = np.where(moved < end, moved, start)  # Rounding takes a point just below the start to the end.
        points[..., axis] = np.where((start <= x) & (x < end), x, moved)
    return points


def periodic_tree(points: Array, period: Array | None) -> KDTree:
    """A KD-tree that measures to the nearest copy. The points, and those of a query, may lie anywhere."""
    from scipy.spatial import KDTree

    if period is None:
        return KDTree(points)
    return KDTree(wrapped(points, 0.0, period), boxsize=np.where(np.isfinite(period), period, 0.0))


def neighbouring_shifts(period: Array) -> Array:
    """The shifts from a box to itself, which comes first, and to each of the copies that touch it."""
    steps = [(0.0, -length, length) if math.isfinite(length) else (0.0,) for length in period]
    return np.array(list(itertools.product(*steps)))
