"""Balls and spheres, with exact geometry. In unit coordinates each has the centre 0 and the radius 1."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from ...base.arrays import Array, as_positive
from ...base.errors import InputError
from ...base.public import public
from ..charts.atlas import Atlas
from ..charts.chart import CORE
from ..charts.simplex import padded
from ..domain import Domain
from ..frame import Frame
from ..membership import Closest, lengths
from ..meshing.grids import kuhn_grid
from .positions import MESHED_COORDINATES, as_position


class _Round(Domain):
    """Its mesh is a polytope, or the boundary of one, that the chart bends onto the unit ball."""

    def __init__(self, center: ArrayLike, radius: float, codimension: int) -> None:
        self.center = as_position(center, "The center")
        self.radius = as_positive(radius, "The radius")
        bounds = np.array([self.center - self.radius, self.center + self.radius])
        super().__init__(len(self.center) - codimension, Frame(self.center, self.radius, bounds))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.center.tolist()}, {self.radius})"

    @property
    def has_mesh(self) -> bool:
        return self.ambient <= MESHED_COORDINATES

    def to_arrays(self) -> dict[str, Any]:
        if self.has_mesh:
            return super().to_arrays()
        shape = "ball" if self.dim == self.ambient else "sphere"
        return {"shape": shape, "center": self.center, "radius": self.radius}


@public
class Ball(_Round):
    """The set {x : |x − center| ≤ radius}: an interval, a disk, or a ball of up to ten dimensions.

    Parameters
    ----------
    center
        A point with 1 to 10 coordinates.
    radius
        A positive number.

    Examples
    --------
    >>> round(pr.Ball([0, 0], 1).measure, 10)
    3.1415926536
    """

    def __init__(self, center: ArrayLike, radius: float) -> None:
        super().__init__(center, radius, codimension=0)

    @functools.cached_property
    def measure(self) -> float:
        return super().measure if self.has_mesh else sphere_area(self.dim) / self.dim * self.radius**self.dim

    @functools.cached_property
    def atlas(self) -> Atlas:
        self.require_mesh("This")
        if self.dim == 1:
            points, cells = kuhn_grid(-np.ones(1), np.ones(1))
            return Atlas(padded(points, 3), cells)

        rim, faces, planes = _polytope(self.dim)
        points = np.vstack([np.zeros(self.dim), CORE * rim, rim])
        inner = faces + 1
        outer = faces + 1 + len(rim)
        core = np.column_stack([np.zeros(len(faces), int), inner])
        # The prism between each inner face and its outer one is cut into a staircase of simplices.
        shell = [np.hstack([inner[:, : step + 1], outer[:, step:]]) for step in range(self.dim)]
        return Atlas(padded(points, 3), np.vstack([core, *shell]), planes=padded(planes, 3))

    def closest(self, x: Array, reach: float = math.inf) -> Closest:
        return Closest.of_solid(x, lengths(x) > 1, _directions)

    def boundary_gaps(self, x: Array) -> Array:
        return super().boundary_gaps(x) if self.has_mesh else abs(1 - lengths(x))

    def uniform_points(self, count: int, rng: np.random.Generator) -> Array:
        directions = _directions(rng.standard_normal((count, self.ambient)))
        radii = rng.random((count, 1)) ** (1 / self.dim)
        return self.from_unit(radii * directions)


@public
class Sphere(_Round):
    """The set {x : |x − center| = radius}: a circle, a 2-sphere in space, or a sphere of up to nine dimensions.

    Parameters
    ----------
    center
        A point with 2 to 10 coordinates.
    radius
        A positive number.

    Examples
    --------
    >>> sphere = pr.Sphere([0, 0, 0], 1)
    >>> sphere.dim, sphere.ambient
    (2, 3)
    """

    def __init__(self, center: ArrayLike, radius: float) -> None:
        super().__init__(center, radius, codimension=1)
        if self.dim == 0:
            raise InputError("A sphere needs a center with 2 to 10 coordinates. For an interval, use Ball or Box.")

    @functools.cached_property
    def measure(self) -> float:
        return super().measure if self.has_mesh else sphere_area(self.ambient) * self.radius**self.dim

    @functools.cached_property
    def atlas(self) -> Atlas:
        self.require_mesh("This")
        points, faces, planes = _polytope(self.ambient)
        return Atlas(padded(points, 3), faces, planes=padded(planes, 3))

    def closest(self, x: Array, reach: float = math.inf) -> Closest:
        return Closest.of(x, _directions(x))

    def boundary_gaps(self, x: Array) -> Array:
        return super().boundary_gaps(x) if self.has_mesh else np.full(len(x), math.inf)

    def uniform_points(self, count: int, rng: np.random.Generator) -> Array:
        return self.from_unit(_directions(rng.standard_normal((count, self.ambient))))


def sphere_area(coordinates: int) -> float:
    """The measure of the unit sphere with so many coordinates: 2, 2π, 4π, 2π², …"""
    if coordinates <= 2:
        return 2.0 if coordinates == 1 else 2 * math.pi
    return 2 * math.pi * sphere_area(coordinates - 2) / (coordinates - 2)


def _directions(x: Array) -> Array:
    """x / |x|, which at the origin is taken to be the first axis."""
    radii = lengths(x)
    at_origin = radii == 0
    directions = x * (1 / np.where(at_origin, 1.0, radii))[:, None]
    directions[at_origin, 0] = 1.0
    return directions


def _polytope(dim: int) -> tuple[Array, Array, Array]:
    """The vertices and faces of the octagon or icosahedron in the unit sphere, and the planes {y : plane · y = 1}."""
    if dim == 2:
        points = np.array([point for point in itertools.product((-1.0, 0.0, 1.0), repeat=2) if any(point)])
    else:
        golden = (1 + math.sqrt(5)) / 2
        rectangle = [[0, short, long * golden] for short in (-1, 1) for long in (-1, 1)]
        points = np.array([np.roll(corner, turn) for corner in rectangle for turn in range(3)])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    faces = np.unique(np.sort(ConvexHull(points).simplices, axis=1), axis=0)
    planes = np.linalg.inv(points[faces]).sum(axis=2)
    return points, faces, planes
