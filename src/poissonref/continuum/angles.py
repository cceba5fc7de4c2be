"""The angles that a domain has at its points, which decide the strength of sources and the singularity of corners."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from ..geometry.charts.locate import Located
from ..geometry.charts.simplex import padded
from ..geometry.charts.subdivision import Subdivision
from ..geometry.domain import Domain

ON = 1e-13  # A source this close to a facet lies on it.


def barycentric_gradients(mesh: Subdivision, cells: Array, points: Array) -> Array:
    """(n, dim + 1, 3): each is normal to the facet opposite to its vertex, and points inwards."""
    duals = mesh.frames(cells, points).duals[:, : mesh.dim]
    return np.concatenate([-duals.sum(axis=1, keepdims=True), duals], axis=1)


def cell_shares(mesh: Subdivision, cells: Array, points: Array) -> Array:
    """The share of the full angle that each cell fills at a point of it. Exact zeros put the point on facets."""
    normals = barycentric_gradients(mesh, cells, points)
    on = points[:, : mesh.dim + 1] == 0
    first, second = np.triu_indices(mesh.dim + 1, 1)
    a, b = normals[:, first], normals[:, second]
    dihedral = np.arctan2(np.linalg.norm(np.cross(a, b), axis=2), -(a * b).sum(axis=2))
    total = (dihedral * on[:, first] * on[:, second]).sum(axis=1)
    return np.choose(on.sum(axis=1), [1.0, 0.5, total / (2 * math.pi), (total - math.pi) / (4 * math.pi)])


def angle_shares(mesh: Subdivision, found: Located) -> Array:
    """The share of the full angle that the roots of `mesh` fill around each point."""
    heights = 1 / np.linalg.norm(barycentric_gradients(mesh, found.roots, found.points), axis=2)
    at = found.points[:, : mesh.dim + 1]
    at = np.where(at * heights > ON, at, 0.0)
    shares, rows = np.ones(len(at)), np.flatnonzero((at == 0).any(axis=1))
    if not len(rows):
        return shares

    def incidence(cells: Array, values: Array) -> sparse.csr_array:
        starts = np.arange(0, cells.size + 1, mesh.dim + 1)
        return sparse.csr_array((values.ravel(), cells.ravel(), starts), (len(cells), len(mesh.points)))

    support, at = mesh.cells[found.roots[rows]], at[rows]
    shared = (incidence(support, 1.0 * (at > 0)) @ incidence(mesh.cells, np.ones(mesh.cells.shape)).T).tocoo()
    holds = shared.data == (at > 0).sum(axis=1)[shared.row]
    point, cell = shared.row[holds], shared.col[holds].astype(np.int64)
    local = ((mesh.cells[cell][:, :, None] == support[point][:, None, :]) * at[point][:, None, :]).sum(axis=2)
    shares[rows] = np.bincount(point, cell_shares(mesh, cell, padded(local)), len(rows))
    return shares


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
    vertices, on_rim = mesh.cells[:, local], rim[:, local[local[:, -1] < dim]]
    keys, rim_keys = (ends[..., 0] * len(mesh.points) + ends[..., -1] for ends in (vertices, on_rim))
    outer = np.isin(keys, rim_keys)
    cells, sides = np.nonzero(outer | surface)
    shares = cell_shares(mesh, cells, np.eye(4)[local].mean(axis=1)[sides])
    index = np.unique(keys[cells, sides], return_inverse=True)[1]
    powers = np.where(outer[cells, sides], 0.5, 1.0) / np.bincount(index, shares)[index]
    return Hinges(cells, vertices[cells, sides], index, powers)


def singular_hinges(domain: Domain) -> tuple[Array, Array]:
    """The corners or edges with a marked singularity r^λ: their first and last vertices (n, 2), and each λ."""
    mesh, dim = domain.mesh, domain.dim
    if dim == 1:
        return np.zeros((0, 2), int), np.zeros(0)
    _, vertices, _, powers = hinges(mesh, domain.boundary_vertices, dim < domain.ambient)
    marked = (abs(powers - np.round(powers)) > 0.08) | (powers < 0.5)
    return vertices[marked][:, [0, -1]], powers[marked]
