"""The singularities r^λ where jumps of the density meet or bend: at vertices in the plane, and along edges in a solid.

λ² is the least positive eigenvalue of −(a φ′)′ = λ² a φ in the angle around the junction. Four quadrants with
coefficients in the ratio K² have λ = (4/π) arctan(1/K), which is as small as λ gets for that ratio.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.groups import groups_of_rows
from ...geometry.charts.subdivision import SMALLEST, Subdivision
from ..setting import Setting
from ..singular.angles import cell_shares

_DEPTH = 0.02  # How far into each cell a is read. Elements cannot tell a junction from one that misses by less.
_JUMP = 1.1  # A smaller ratio of coefficients leaves λ within 3% of what the geometry alone gives.
_CONTACT = 4.0  # With a smaller ratio of coefficients, the flux hardly prefers a contact to the way round it.
_SAME = 1.5  # Two values of λ within this factor belong to one junction, seen from two distances.
_SINGULAR = 0.92  # A straight jump has λ = 1, and the eigenvalue is good to a few per cent.
_DOUBTFUL = 0.75  # But a cell with a straight angle can bring it down nearly to this, and a second look decides.
_PARTS = 3  # Into which that look divides the angle of each cell. It gives λ to a fraction of a per cent.
_OUT_OF_THE_WAY = 100.0  # The eigenvalue that a held ray gets. A higher λ² does not matter.


class Junctions(NamedTuple):
    """One row for each cell around each junction."""

    cells: Array
    ends: Array  # (rows, 2) the junction's first and last vertex.
    powers: Array  # Its λ.
    exact: Array  # Whether it stays as singular however closely one looks.


_NONE = Junctions(np.zeros(0, int), np.zeros((0, 2), int), np.zeros(0), np.zeros(0, bool))


def find_junctions(setting: Setting, mesh: Subdivision) -> Junctions:
    """The vertices and edges of the mesh at which the density makes a singularity."""
    field = setting.problem.density_field
    if mesh.dim == 1 or not field or not field.may_jump:
        return _NONE
    found = [_at_hinges(setting, mesh), _point_contacts(setting, mesh) if mesh.dim == 3 else _NONE]
    return Junctions(*map(np.concatenate, zip(*found, strict=True)))


def _point_contacts(setting: Setting, mesh: Subdivision) -> Junctions:
    """The vertices of a solid at which two parts that conduct well touch each other, and nowhere near it.

    A point conducts nothing, but the elements let it. The error falls like size^(2λ + 1) with a λ near zero, which is
    the rate of λ = ½ at a hinge.
    """
    near_vertices = (1 - _DEPTH) * np.eye(4) + _DEPTH / 4
    a = setting.density(mesh.frames_on(np.arange(len(mesh)), near_vertices).x) ** setting.limit.coefficient
    vertices = mesh.glued_cells.ravel()
    least, greatest = _ranges(vertices, a)
    rows = np.flatnonzero((greatest > _CONTACT * least) & (a > np.sqrt(least * greatest)))
    if not len(rows):
        return _NONE
    # Such cells at one vertex are joined if they share an edge that leaves it.
    ends = mesh.glued_cells[rows // 4]
    ends = ends[ends != vertices[rows, None]].reshape(-1, 3)
    edges = np.unique(vertices[rows, None] * len(mesh.points) + ends, return_inverse=True)[1].reshape(-1, 3)
    parts = groups_of_rows(edges.max() + 1, edges)
    first, last = _ranges(vertices[rows], parts[edges[:, 0]])
    rows = np.flatnonzero(np.isin(vertices, vertices[rows[first < last]]))
    return Junctions(rows // 4, np.tile(vertices[rows, None], 2), np.full(len(rows), 0.5), np.zeros(len(rows), bool))


def _ranges(groups: Array, values: Array) -> tuple[Array, Array]:
    """For each value, the least and the greatest in its group."""
    least = np.full(groups.max() + 1, np.inf)
    greatest = -least
    np.minimum.at(least, groups, values)
    np.maximum.at(greatest, groups, values)
    return least[groups], greatest[groups]


def _at_hinges(setting: Setting, mesh: Subdivision) -> Junctions:
    dim = mesh.dim
    local, others = hinges_of_a_cell(dim)
    middles = np.eye(4)[local].mean(axis=1)
    inwards = np.eye(4)[others].mean(axis=1) - middles

    def coefficient(cells: Array, sides: Array, depths: Array | float) -> Array:
        x = mesh.frames(cells, middles[sides] + np.reshape(depths, (-1, 1)) * inwards[sides]).x
        return setting.density(x) ** setting.limit.coefficient

    # From here on there is a row for each hinge of each cell.
    cells, sides = np.divmod(np.arange(len(mesh) * len(local)), len(local))
    a = coefficient(cells, sides, _DEPTH)
    ends = mesh.glued_cells[:, local[:, [0, -1]]].reshape(-1, 2)
    hinges = np.unique(ends @ [len(mesh.points), 1], return_inverse=True)[1]
    least, greatest = _ranges(hinges, a)
    uneven = greatest > _JUMP * least
    if not uneven.any():
        return _NONE

    cells, sides, a, ends, hinges = (array[uneven] for array in (cells, sides, a, ends, hinges))
    angles = 2 * math.pi * cell_shares(mesh, cells, middles[sides])
    rays = mesh.glued_cells[cells[:, None], others[sides]]
    powers = least_powers(hinges, rays, angles, a)
    kept = powers < _SINGULAR
    doubtful = kept & (powers > _DOUBTFUL)
    if doubtful.any():
        kept[doubtful] = finer_powers(hinges[doubtful], rays[doubtful], angles[doubtful], a[doubtful]) < _SINGULAR
    if not kept.any():
        return _NONE

    cells, sides, ends, powers = (array[kept] for array in (cells, sides, ends, powers))
    closest = coefficient(cells, sides, np.minimum(SMALLEST / mesh.sizes[cells], _DEPTH))
    exact = least_powers(hinges[kept], rays[kept], angles[kept], closest) < _SAME * powers
    return Junctions(cells, ends, powers, exact)


@functools.cache
def hinges_of_a_cell(dim: int) -> tuple[Array, Array]:
    """The vertices of each hinge, and the two others."""
    local = np.array(list(itertools.combinations(range(dim + 1), dim - 1)))
    return local, np.array([np.setdiff1d(range(dim + 1), hinge) for hinge in local])


def finer_powers(junctions: Array, rays: Array, angles: Array, a: Array, is_held: Array | None = None) -> Array:
    """`least_powers`, with each sector in several parts."""
    inner = rays.max() + 1 + np.arange(len(rays) * (_PARTS - 1)).reshape(len(rays), -1)

    def of_parts(outer: Array, between: Array) -> Array:
        chain = np.column_stack([outer[:, 0], between, outer[:, 1]])
        return np.stack([chain[:, :-1], chain[:, 1:]], axis=2).reshape(-1, 2)

    powers = least_powers(
        np.repeat(junctions, _PARTS),
        of_parts(rays, inner),
        np.repeat(angles / _PARTS, _PARTS),
        np.repeat(a, _PARTS),
        None if is_held is None else of_parts(is_held, np.zeros(inner.shape, bool)),
    )
    return powers[::_PARTS]


def least_powers(junctions: Array, rays: Array, angles: Array, a: Array, is_held: Array | None = None) -> Array:
    """λ for each sector, which lies at a junction between two named rays, by linear elements in the angle.

    `is_held` (sectors, 2) marks rays on which φ is zero. If it is given, each junction has one.
    """
    junctions = np.unique(junctions, return_inverse=True)[1]
    keys, nodes = np.unique(junctions[:, None] * (rays.max() + 1) + rays, return_inverse=True)
    owners = keys // (rays.max() + 1)
    counts = np.bincount(owners)
    nodes = nodes.reshape(rays.shape) - (np.cumsum(counts) - counts)[junctions, None]
    # Half way between the consistent and the lumped mass matrix, the eigenvalues are of fourth order.
    sector_mass = (a * angles)[:, None, None] * np.array([[5, 1], [1, 5]]) / 12
    sector_stiffness = (a / angles)[:, None, None] * np.array([[1, -1], [-1, 1]])
    powers = np.empty(len(counts))
    for count in np.unique(counts):
        group = np.flatnonzero(counts == count)
        sectors = np.flatnonzero(counts[junctions] == count)
        where = np.searchsorted(group, junctions[sectors])[:, None, None], nodes[sectors, :, None], nodes[sectors, None]
        mass, stiffness = np.zeros((2, len(group), count, count))
        np.add.at(mass, where, sector_mass[sectors])
        np.add.at(stiffness, where, sector_stiffness[sectors])
        if is_held is not None:
            is_free = np.ones((len(group), count), bool)
            np.logical_and.at(is_free, (where[0][:, 0], nodes[sectors]), ~is_held[sectors])
            both_free = is_free[:, :, None] & is_free[:, None]
            mass = np.where(both_free, mass, np.eye(count))
            stiffness = np.where(both_free, stiffness, _OUT_OF_THE_WAY * np.eye(count))
        whitening = np.linalg.inv(np.linalg.cholesky(mass))
        squares = np.linalg.eigvalsh(whitening @ stiffness @ whitening.mT)[
            :, 1 if is_held is None else 0
        ]  # Not constants.
        powers[group] = np.sqrt(np.maximum(squares, 1e-16))
    return powers[junctions]
