"""The angles that a domain has at its points, which decide the strength of sources and the singularity of corners."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...geometry.charts.locate import Located
from ...geometry.charts.simplex import padded
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain

ON = 1e-13  # A source this close to a facet lies on it.
_WITHIN = 1e-10  # So far into a cell, a point is clear of a jump along its facet.
_CONTINUOUS = 1e-6  # Over that distance a smooth coefficient changes by less than this share.
_NEARLY_WHOLE = 0.08  # r^λ with λ this close to a whole number is so nearly a polynomial that it needs no grading.
_BLUNT = 0.005  # In the plane more digits are asked for, and even a corner that turns by 1° costs a round without it,
_FEW_BLUNT = 64  # unless there are more than this many. Then the cells at them are small already.


def barycentric_gradients(mesh: Subdivision, cells: Array, points: Array) -> Array:
    """(n, dim + 1, 3): each is normal to the facet opposite to its vertex, and points inwards."""
    duals = mesh.frames(cells, points).duals[:, : mesh.dim]
    return np.concatenate([-duals.sum(axis=1, keepdims=True), duals], axis=1)


def cell_shares(mesh: Subdivision, cells: Array, points: Array) -> Array:
    """The share of the full angle that each cell fills at a point of it. Exact zeros put the point on facets."""
    normals = barycentric_gradients(mesh, cells, points)
    is_on = points[:, : mesh.dim + 1] == 0
    first, second = np.triu_indices(mesh.dim + 1, 1)
    sines = np.linalg.norm(np.cross(normals[:, first], normals[:, second]), axis=2)
    cosines = -(normals[:, first] * normals[:, second]).sum(axis=2)
    dihedral = (np.arctan2(sines, cosines) * is_on[:, first] * is_on[:, second]).sum(axis=1)
    on_two_facets = dihedral / (2 * math.pi)
    on_three_facets = (dihedral - math.pi) / (4 * math.pi)  # The area of a spherical triangle is its excess angle.
    return np.choose(is_on.sum(axis=1), [1.0, 0.5, on_two_facets, on_three_facets])


def conductances(mesh: Subdivision, found: Located, coefficient: Callable[[Array], Array]) -> Array:
    """Σ θ a over the roots around each point, where a root fills the share θ of the full angle, with a on its side."""
    heights = 1 / np.linalg.norm(barycentric_gradients(mesh, found.roots, found.points), axis=2)
    at = found.points[:, : mesh.dim + 1]
    at = np.where(at * heights > ON, at, 0.0)
    totals = coefficient(found.x)
    rows = np.flatnonzero((at == 0).any(axis=1))
    if not len(rows):
        return totals

    def incidence(cells: Array, values: Array) -> sparse.csr_array:
        starts = np.arange(0, cells.size + 1, mesh.dim + 1)
        return sparse.csr_array((values.ravel(), cells.ravel(), starts), (len(cells), len(mesh.points)))

    # A cell holds a point if it has every vertex at which the point's barycentric coordinate is not zero.
    at = at[rows]
    vertices = mesh.glued_cells[found.roots[rows]]
    shared = (incidence(vertices, 1.0 * (at > 0)) @ incidence(mesh.glued_cells, np.ones(mesh.cells.shape)).T).tocoo()
    holds = shared.data == (at > 0).sum(axis=1)[shared.row]
    point = shared.row[holds]
    cell = shared.col[holds].astype(np.int64)

    is_same_vertex = mesh.glued_cells[cell][:, :, None] == vertices[point][:, None, :]
    in_cell = (is_same_vertex * at[point][:, None, :]).sum(axis=2)
    within = in_cell + (_WITHIN / mesh.sizes[cell]).clip(max=1)[:, None] * (1 / (mesh.dim + 1) - in_cell)
    sides = coefficient(mesh.frames(cell, padded(within)).x)
    # Without a jump, a is taken at the point itself, so that u has exactly the strength of its term.
    sides = np.where(abs(sides / totals[rows][point] - 1) < _CONTINUOUS, totals[rows][point], sides)
    totals[rows] = np.bincount(point, cell_shares(mesh, cell, padded(in_cell)) * sides, len(rows))
    return totals


class Hinges(NamedTuple):
    """Where two facets of a cell meet, at a vertex of a triangle or an edge of a tetrahedron. One row for each cell."""

    cells: Array
    vertices: Array
    number: Array  # Equal in the rows of the same hinge.
    powers: Array  # The λ of the singularity r^λ at an angle ω: π/ω on the boundary, and 2π/ω inside.


def hinges(mesh: Subdivision, rim: Array, surface: bool) -> Hinges:
    """The hinges on the boundary facets with the ascending vertices `rim`, and on a `surface` all the others too."""
    dim = mesh.dim
    local = np.array(list(itertools.combinations(range(dim + 1), dim - 1)))
    vertices = mesh.cells[:, local]

    def keys_of(ends: Array) -> Array:
        return ends[..., 0] * len(mesh.points) + ends[..., -1]

    keys = keys_of(vertices)
    is_on_rim = np.isin(keys, keys_of(rim[:, local[local[:, -1] < dim]]))
    cells, sides = np.nonzero(is_on_rim | surface)
    middles = np.eye(4)[local].mean(axis=1)
    number = np.unique(keys[cells, sides], return_inverse=True)[1]
    shares = np.bincount(number, cell_shares(mesh, cells, middles[sides]))[number]  # ω / 2π
    return Hinges(cells, vertices[cells, sides], number, np.where(is_on_rim[cells, sides], 0.5, 1.0) / shares)


def is_marked(powers: Array, nearly_whole: float = _NEARLY_WHOLE) -> Array:
    """Whether each r^λ is singular enough to need grading."""
    return (abs(powers - np.round(powers)) > nearly_whole) | (powers < 0.5)


def singular_hinges(domain: Domain) -> tuple[Array, Array]:
    """The corners or edges with a marked singularity r^λ: their first and last vertices (n, 2), and each λ."""
    if domain.dim == 1:
        return np.zeros((0, 2), int), np.zeros(0)
    _, vertices, _, powers = hinges(domain.mesh, domain.boundary_vertices, domain.dim < domain.ambient)
    marked = is_marked(powers)
    if domain.ambient == 2:
        is_blunt = is_marked(powers, _BLUNT) & ~marked
        marked |= is_blunt & (len(np.unique(vertices[is_blunt])) <= _FEW_BLUNT)
    return vertices[marked][:, [0, -1]], powers[marked]
