"""Curved triangles between the arcs of a network."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.groups import groups
from ..charts.atlas import Atlas
from ..charts.chart import control_points
from ..charts.simplex import bernstein, differentiate, elevation, lattice, padded
from ..meshing.constrained import CrossingEdges, constrained_delaunay
from .arcs import DEGREE, Arcs, Unmeshable
from .clusters import greatest
from .spacing import free_points, graded

_SIDES = np.array([[0, 1], [0, 2], [1, 2]])
_EVEN = 0.35  # The least ratio of a cell's Jacobian at two of its points. Below it, polynomials are too distorted.
_CUSP = 1e-5  # At a cusp no cell is even. Arcs that are this short there are made straight, which moves them by 1e-11.
_ROUNDS = 40  # Each halves the arcs of the uneven cells, so by then those are shorter than that.


class Triangles(NamedTuple):
    """A mesh of a convex set around the arcs."""

    points: Array
    cells: Array  # Each row is ascending.
    arcs: Array  # (cells, 3) the arc along each of `_SIDES`, or −1.
    regions: Array  # The number of the region, between the arcs, that each cell lies in.
    departures: Array  # (cells, 3, N) the Bernstein coefficients of the map, less those of the flat triangle.

    def middles(self, rows: Array) -> Array:
        """A point well inside each of these cells."""
        bent = self.departures[rows, :2] @ bernstein(2, DEGREE, np.full((1, 3), 1 / 3))[0]
        return self.points[self.cells[rows]].mean(axis=1) + bent

    @property
    def edges(self) -> Array:
        """(cells, 2, 2) the two edges from the first vertex."""
        return self.points[self.cells[:, 1:]] - self.points[self.cells[:, :1]]

    def atlas(self, is_kept: Array) -> Atlas:
        """The marked cells as roots."""
        used, cells = np.unique(self.cells[is_kept], return_inverse=True)
        points = padded(self.points[used], 3)
        cells = cells.reshape(-1, 3)
        departures = self.departures[is_kept]
        if not departures.any():
            return Atlas(points, cells)
        return Atlas(points, cells, np.ascontiguousarray((elevation(2, 1, DEGREE) @ points[cells]).mT + departures))


def fill(arcs: Arcs, is_inside: Callable[[Array], Array], period: Array | None = None) -> tuple[Triangles, Array]:
    """A mesh that has the arcs as edges, and which of its cells are inside. That is asked once for each region."""
    for _ in range(_ROUNDS):
        arcs = graded(arcs, period)
        triangles = _triangulated(arcs, period)
        largest = greatest(abs(np.linalg.det(triangles.edges)), triangles.regions)
        is_kept = is_inside(triangles.middles(largest))[triangles.regions]

        to_mend = np.isin(np.arange(arcs.count), triangles.arcs[is_kept & _is_uneven(triangles)]) & (arcs.sagittas > 0)
        if not to_mend.any():
            return triangles, is_kept
        place = arcs.starts[to_mend.argmax()]
        is_at_cusp = to_mend & (arcs.lengths < _CUSP)
        arcs.bends[is_at_cusp] = 0
        arcs = arcs.halved(to_mend & ~is_at_cusp)
    raise Unmeshable("no cells fit between the curves", place)


def _triangulated(arcs: Arcs, period: Array | None) -> Triangles:
    vertices, ends = arcs.vertices()
    points = np.vstack([vertices, free_points(arcs, period)])
    cells = np.sort(_constrained_delaunay(points, ends), axis=1)

    side_keys = (cells[:, _SIDES] @ [len(points), 1]).ravel()
    arc_keys = np.sort(ends, axis=1) @ [len(points), 1]
    by_key = np.argsort(arc_keys)
    candidates = by_key[np.searchsorted(arc_keys[by_key], side_keys).clip(max=arcs.count - 1)]
    along = np.where(arc_keys[candidates] == side_keys, candidates, -1)
    if len(missing := np.setdiff1d(np.arange(arcs.count), along[along >= 0])):
        raise Unmeshable("two curves run together too closely", arcs.starts[missing[0]])

    free = np.flatnonzero(along < 0)
    free = free[np.argsort(side_keys[free])]
    is_shared = side_keys[free[:-1]] == side_keys[free[1:]]
    regions = groups(len(cells), free[:-1][is_shared] // 3, free[1:][is_shared] // 3)
    along = along.reshape(-1, 3)
    return Triangles(points, cells, along, regions, _departures(arcs, ends, along))


def _constrained_delaunay(points: Array, edges: Array) -> Array:
    try:
        return constrained_delaunay(points, edges)
    except CrossingEdges:
        shortest = np.linalg.norm(np.diff(points[edges], axis=1), axis=2).argmin()
        raise Unmeshable("two curves run together too closely", points[edges[shortest, 0]]) from None


def _departures(arcs: Arcs, ends: Array, along: Array) -> Array:
    """Σ λᵢλⱼ q((1 + λⱼ − λᵢ)/2) over a cell's arcs. Each term is the arc's own on its side, and zero on the others."""
    nodes = lattice(2, DEGREE) / DEGREE
    departures = np.zeros((len(along), 3, len(nodes)))
    is_curved = np.append(arcs.sagittas > 0, False)
    for side, (i, j) in enumerate(_SIDES):
        cells = np.flatnonzero(is_curved[along[:, side]])
        rows = along[cells, side]
        directions = np.where(ends[rows, :1] < ends[rows, 1:], 1, -1)
        quotients = arcs.only(rows).quotients((1 + directions * (nodes[:, j] - nodes[:, i])) / 2)
        departures[cells] += control_points(padded((nodes[:, i] * nodes[:, j])[:, None] * quotients, 3), 2)
    return departures


def _is_uneven(triangles: Triangles) -> Array:
    """Whether the Jacobian varies too much over each cell, or even changes its sign."""
    curved = np.flatnonzero(triangles.departures.any(axis=(1, 2)))
    nodes = lattice(2, DEGREE) / DEGREE
    slopes = differentiate(triangles.departures[curved, :2], 2, DEGREE) @ bernstein(2, DEGREE - 1, nodes).T
    edges = triangles.edges[curved]
    jacobians = np.linalg.det(edges[:, None] + slopes.mT.reshape(-1, len(nodes), 2, 2)) / np.linalg.det(edges)[:, None]
    is_uneven = np.zeros(len(triangles.cells), bool)
    is_uneven[curved] = ~(jacobians.min(axis=1) > _EVEN * np.maximum(jacobians.max(axis=1), 1))
    return is_uneven
