"""Boxes, balls and spheres, with exact geometry."""

from __future__ import annotations

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from ..base.arrays import Array, as_finite, as_positive, format_point, frozen
from ..base.errors import InputError
from ..base.public import public
from .chart import CORE
from .domain import Domain
from .simplex import padded
from .ties import snapped

_NEARLY_CUBICAL = 1.5  # The ratio of a cell's sides that bisection turns into well-shaped simplices.
_ENOUGH_CELLS = 256  # A very thin box keeps flat cells, since cubes would be too many.


@public
class Box(Domain):
    """The interval, rectangle or cuboid between two corners."""

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower, self.upper = _position(lower, "The lower corner"), _position(upper, "The upper corner")
        if self.lower.shape != self.upper.shape or not (self.lower < self.upper).all():
            raise InputError(
                f"A box needs lower < upper in each coordinate, but has {format_point(self.lower)} and "
                f"{format_point(self.upper)}. Give two corners of the same length, the lower one first."
            )
        super().__init__(*_grid(self.lower, self.upper))

    def __repr__(self) -> str:
        return f"Box({self.lower.tolist()}, {self.upper.tolist()})"


class _Round(Domain):
    """A polytope, or its boundary, that the chart bends onto a ball."""

    def __init__(self, center: ArrayLike, radius: float) -> None:
        self.center, self.radius = _position(center, "The center"), as_positive(radius, "The radius")

    def _bend(self, points: Array, cells: Array, planes: Array) -> None:
        bounds = np.array([self.center - self.radius, self.center + self.radius])
        unit = padded(points, 3)
        self._define(self.center, self.radius, bounds, unit, cells, np.zeros((0, 0, 0)), padded(planes, 3), 0.0)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.center.tolist()}, {self.radius})"


@public
class Ball(_Round):
    """The interval, disk or solid ball around a center."""

    def __init__(self, center: ArrayLike, radius: float) -> None:
        super().__init__(center, radius)
        dim = len(self.center)
        if dim == 1:
            self._bend(*_grid(-np.ones(1), np.ones(1)), np.zeros((0, 1)))
            return
        rim, faces, planes = _polytope(dim)
        inner, outer = faces + 1, faces + 1 + len(rim)
        core = np.column_stack([np.zeros(len(faces), int), inner])
        shell = [np.hstack([inner[:, : j + 1], outer[:, j:]]) for j in range(dim)]  # A staircase through each prism.
        self._bend(np.vstack([np.zeros(dim), CORE * rim, rim]), np.vstack([core, *shell]), planes)


@public
class Sphere(_Round):
    """The circle in the plane, or the 2-sphere in space."""

    def __init__(self, center: ArrayLike, radius: float) -> None:
        super().__init__(center, radius)
        if len(self.center) == 1:
            raise InputError("A sphere needs a center with 2 or 3 coordinates. For an interval, use Ball or Box.")
        self._bend(*_polytope(len(self.center)))


def _position(point: ArrayLike, name: str) -> Array:
    array = np.atleast_1d(as_finite(point, name))
    if array.ndim != 1 or not 1 <= len(array) <= 3:
        raise InputError(f"{name} must have 1, 2 or 3 coordinates, but has shape {array.shape}.")
    return frozen(array)


def _grid(lower: Array, upper: Array) -> tuple[Array, Array]:
    """Kuhn's simplices on a grid of nearly cubical cells."""
    counts = _cell_counts(lower, upper)
    axes = [np.linspace(low, high, count + 1) for low, high, count in zip(lower, upper, counts, strict=True)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    numbers = np.arange(len(points)).reshape(counts + 1)
    strides = np.array(numbers.strides) // numbers.itemsize
    paths = np.array([np.cumsum([0, *steps]) for steps in itertools.permutations(strides)])
    firsts = numbers[(slice(-1),) * len(axes)].ravel()
    return points, (firsts[:, None, None] + paths).reshape(-1, len(axes) + 1)


def _cell_counts(lower: Array, upper: Array) -> Array:
    """The number of cells along each axis. Sides as 3 to 2 are a tie, so the corners are snapped first."""
    corners = snapped(np.array([lower, upper]), detail=(upper - lower).min())
    extent = corners[1] - corners[0]
    width = max(extent.min(), extent.max() / 2)
    while True:
        counts = np.maximum(np.round(extent / width), 1).astype(int)
        if counts.prod() >= _ENOUGH_CELLS or width <= _NEARLY_CUBICAL * extent.min():
            return counts
        width /= _NEARLY_CUBICAL


def _polytope(dim: int) -> tuple[Array, Array, Array]:
    """The vertices, faces and planes of the octagon or icosahedron in the unit sphere."""
    if dim == 2:
        points = np.array([point for point in itertools.product((-1.0, 0.0, 1.0), repeat=2) if any(point)])
    else:
        golden = (1 + math.sqrt(5)) / 2
        points = np.array([np.roll([0, a, b * golden], k) for a in (-1, 1) for b in (-1, 1) for k in range(3)])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    faces = np.unique(np.sort(ConvexHull(points).simplices, axis=1), axis=0)
    return points, faces, np.linalg.inv(points[faces]).sum(axis=2)
