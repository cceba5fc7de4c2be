"""Balls and spheres, with exact geometry."""

from __future__ import annotations

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from ...base.arrays import Array, as_positive
from ...base.errors import InputError
from ...base.public import public
from ..charts.chart import CORE
from ..charts.simplex import padded
from ..domain import Domain
from ..meshing.grids import kuhn_grid
from .positions import as_position


class _Round(Domain):
    """A polytope, or its boundary, that the chart bends onto a ball."""

    def __init__(self, center: ArrayLike, radius: float) -> None:
        self.center, self.radius = as_position(center, "The center"), as_positive(radius, "The radius")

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
            self._bend(*kuhn_grid(-np.ones(1), np.ones(1)), np.zeros((0, 1)))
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
