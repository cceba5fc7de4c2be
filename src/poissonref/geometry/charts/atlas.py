"""The first mesh of a domain with its exact maps, and what follows from it. All is in unit coordinates."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...base.arrays import Array, frozen
from ..meshing.facets import other_corners, pair_facets
from .chart import degree_of, make_chart
from .locate import Located, Locator
from .seams import Seams, is_closed, renumbered
from .simplex import lattice, padded
from .subdivision import Subdivision

CURVED_CELLS = 128
"""On this many cells, the Jacobian of a curved map is close to a polynomial in each."""

# Gauss orders for a Jacobian that is no polynomial. The cells of a fine mesh are nearly flat, and need less.
_ORDER_ON_COARSE_MESH = 12
_ORDER_ON_FINE_MESH = 6
_FINE_MESH = 10_000

# The roots of x^(d+1) = x + 1. Their powers give the most even Kronecker sequences that are known.
_GOLDEN_RATIOS = {1: 1.6180339887498949, 2: 1.324717957244746, 3: 1.2207440846057596}


@dataclass(eq=False)
class Atlas:
    """A conforming mesh of simplices, the roots. Each is flat, unless `control` or `planes` bends it."""

    points: Array  # (vertices, 3)
    cells: Array  # (roots, dim + 1), each row ascending.
    control: Array = field(default_factory=lambda: np.zeros((0, 0, 0)))  # Bernstein coefficients of polynomial maps.
    planes: Array = field(default_factory=lambda: np.zeros((0, 3)))  # Of a polytope that is bent onto the unit ball.
    seams: Seams | None = None  # Of a periodic box. See `glued`.

    def __post_init__(self) -> None:
        self.points = np.array(self.points, order="C")
        self.cells = np.array(self.cells, np.int64, order="C")

    def to_arrays(self) -> dict[str, Any]:
        """The arguments that make it, but for its seams."""
        return {"points": self.points, "cells": self.cells, "control": self.control, "planes": self.planes}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.to_arrays(), "seams": self.seams}

    def glued(self, period: Array | None) -> "Atlas":
        """The roots of a box, with the two ends of each periodic axis identified."""
        if period is None:
            return self
        points, cells, control, seams = renumbered(self.points, self.cells, self.control, period)
        return Atlas(points, cells, control, self.planes, seams)

    @property
    def has_sound_seams(self) -> bool:
        """Whether its cells fit together at the seams, if there are any."""
        return self.seams is None or is_closed(self.points, self.cells, self.seams)

    @property
    def dim(self) -> int:
        return self.cells.shape[1] - 1

    @functools.cached_property
    def mesh(self) -> Subdivision:
        """The roots, ready to be refined."""
        chart = make_chart(self.points, self.cells, self.control, self.planes)
        return Subdivision.of_roots(chart, self.points, self.cells, self.seams)

    @functools.cached_property
    def locator(self) -> Locator:
        return Locator(self.mesh.chart)

    def measure(self, ambient: int) -> float:
        """The sum over the roots of the integral of their Jacobians, in a space with this many coordinates."""
        mesh = self.mesh
        if not mesh.chart.bulge.any():
            return mesh.volumes.sum()
        if self.dim == ambient and not len(self.planes):
            jacobian_degree = self.dim * (mesh.chart.degree - 1)
            return mesh.integrals(jacobian_degree // 2 + 1).sum()
        order = _ORDER_ON_COARSE_MESH if len(mesh) < _FINE_MESH else _ORDER_ON_FINE_MESH
        return mesh.even(CURVED_CELLS).integrals(order).sum()

    def spread(self, count: int) -> tuple[Array, Array]:
        """The roots and barycentric coordinates of a Kronecker sequence, shared between the roots by their measure."""
        volumes = self.mesh.volumes
        steps = np.arange(count) + 0.5
        roots = np.searchsorted(np.cumsum(volumes), steps * volumes.sum() / count)
        strides = _GOLDEN_RATIOS[self.dim] ** -np.arange(1.0, self.dim + 1)
        in_cube = steps[:, None] * strides % 1
        in_simplex = np.diff(np.sort(in_cube, axis=1), axis=1, prepend=0, append=1)
        return roots, padded(in_simplex)

    @functools.cached_property
    def boundary_facets(self) -> tuple[Array, Array]:
        """The facets on the boundary: the root of each, and the number of the root's vertex opposite to it."""
        facets = pair_facets(self.points, self.mesh.glued_cells if self.seams else self.cells)
        by_last_vertex = np.lexsort(facets.vertices[facets.boundary].T)
        roots, opposite = np.divmod(facets.boundary[by_last_vertex], self.dim + 1)
        return frozen(roots), frozen(opposite)

    @property
    def boundary_vertices(self) -> Array:
        """The ascending vertices of each of `boundary_facets`."""
        roots, opposite = self.boundary_facets
        return self.cells[roots[:, None], other_corners(self.dim)[opposite]]

    def find_boundary(self, x: Array, reach: float = math.inf) -> Located:
        """Locate the closest points of the boundary. Roots count `boundary_facets`."""
        if self._boundary_locator is None:
            return Located(np.full(len(x), -1), np.zeros((len(x), 4)), x, np.full(len(x), math.inf))
        return self._boundary_locator(x, reach)

    @functools.cached_property
    def _boundary_locator(self) -> Locator | None:
        roots, opposite = self.boundary_facets
        if not len(roots):
            return None
        control = self.control
        if len(control):
            indices = lattice(self.dim, degree_of(control.shape[2], self.dim))
            # With another vertex dropped, the remaining multi-indices are still in the order of their own lattice.
            on_facet = np.array([np.flatnonzero(indices[:, vertex] == 0) for vertex in range(self.dim + 1)])
            control = np.take_along_axis(control[roots], on_facet[opposite][:, None, :], axis=2)
        return Locator(make_chart(self.points, self.boundary_vertices, control, self.planes))
