"""The narrow features of a density, at which a move changes the solution most.

The same flux makes a steeper potential in a dip or a wall, and beside a peak. That holds however small the feature is.
"""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.groups import groups_of_rows
from ..continuum.adapt.roughness import survey_of
from ..geometry.charts.subdivision import Subdivision
from ..problem.fields.survey import Samples, Survey
from ..problem.problem import Problem
from .jumps import cut_by_jumps
from .linear_elements import LinearElements

_CELLS = (6000, 6000, 16_000)  # By dimension, the even mesh on which the search starts.
_SPARE_CELLS = (6000, 30_000, 40_000)  # For following the density along lines and sheets.
_SPOT_CELLS = (100, 1000, 2500)  # A feature that makes no more cells uneven is a spot, and is followed to its end.
_MOST_CELLS = 150_000  # Even spots are followed no further, so that the factors fit in memory.
_UNEVEN = (0.05, 0.2, 0.7)  # The change of log a within a cell from which it is split.
_SUSPECT = 0.05  # And that from which it is examined for a jump.
_SPLIT = 0.6  # A cell that has been split is smaller than this share of its parent.
_SMALLEST = 1e-7  # A move within a smaller cell would be lost in rounding.
_FAINT = 0.01  # A feature that changes a by less is not looked for.
_THIN = 0.25  # A wall or a dip that fills less of its cell's size does not show in the linear elements.
_EXAMINED = 100  # The cells with such a feature that are looked at closely,
_DIRECTIONS = 256  # and the points on a sphere that show which way it runs.


class Place(NamedTuple):
    """Where a short move may be worst, in the user's coordinates."""

    centre: Array
    direction: Array
    size: float  # The length over which the density changes little there, or that of the cell.
    steepness: float  # Of the potentials, which is about the move's ratio.
    at_feature: bool
    jump_extent: float = 0.0  # The size of the feature, if it is a jump that cuts cells.


class FittedMesh(NamedTuple):
    """A mesh on which a changes little within most cells. The arrays have an entry for each cell."""

    mesh: Subdivision
    features: Array  # The number of the narrow feature that the cell belongs to, or −1.
    uneven: Array  # Whether a still changes much within it.
    jumps: Array  # Whether a jump of a cuts it.
    jump_extents: Array  # The size of the jump in its feature in the user's units, or 0 if there is none.


def fitted_mesh(problem: Problem) -> FittedMesh:
    """Split the uneven cells: all while there are cells to spare, and then only those at spots."""
    even = mesh = problem.domain.mesh.even(_CELLS[problem.domain.dim - 1])
    field = problem.density_field
    if not field or not field.may_be_narrow:
        none = np.zeros(len(mesh), bool)
        return FittedMesh(mesh, np.full(len(mesh), -1), none, none, np.zeros(len(mesh)))
    dim = mesh.dim
    while True:
        fit = field.fit(mesh, 1)
        change = abs(problem.limit.coefficient) * np.log(fit.highest / fit.lowest)
        uneven = change > _UNEVEN[dim - 1]
        marked = uneven & (mesh.sizes > _SMALLEST)
        if len(mesh) + 2**dim * marked.sum() > len(even) + _SPARE_CELLS[dim - 1]:
            parts = _parts(mesh, marked)
            marked &= np.bincount(parts + 1)[parts + 1] <= _SPOT_CELLS[dim - 1]
        if not marked.any() or len(mesh) > _MOST_CELLS:
            break
        mesh = mesh.refined(np.where(marked, _SPLIT * mesh.sizes, np.inf))
    parents = even.descend(mesh.roots, mesh.corners[:, : dim + 1].mean(axis=1))[0]
    jumps = np.zeros(len(mesh), bool)
    if dim > 1:  # On a curve a jump has no corners.
        jumps[cut_by_jumps(problem, mesh, np.flatnonzero(change > _SUSPECT))] = True
    features = _parts(mesh, jumps | (mesh.sizes < _SPLIT * even.sizes[parents]))
    return FittedMesh(mesh, features, uneven | jumps, jumps, problem.domain.scale * _extents(mesh, features, jumps))


def _extents(mesh: Subdivision, features: Array, marked: Array) -> Array:
    """For each cell, the size of the set of marked cells in its feature, or 0."""
    extents = np.zeros(len(mesh))
    for feature in np.unique(features[marked]):
        members = features == feature
        extents[members] = np.ptp(mesh.points[mesh.cells[members & marked].ravel()], axis=0).max()
    return extents


def thin_places(problem: Problem, elements: LinearElements, potentials: Array, features: Array) -> list[Place]:
    """Places inside the walls and dips that are too thin for the mesh. There the flux across them has the least a."""
    field = problem.density_field
    if not field or not field.may_be_narrow:
        return []
    mesh = elements.mesh
    power = problem.limit.coefficient
    survey = survey_of(field, mesh, 1, problem.limit, _FAINT)

    def weakest(_: Array, samples: Samples) -> Samples:
        return samples.at_greatest(-power * samples.residuals)

    found = survey.each_rough(weakest)
    if not found:
        return []
    cells = np.flatnonzero(survey.rough)
    _, points, _, levels, residuals = map(np.concatenate, zip(*found, strict=True))
    a = np.exp(power * (levels - np.log(elements.unit_density)))
    fluxes = elements.slopes(potentials)[cells] * np.maximum(elements.conductivity[cells], a)[:, None, None]
    promise = np.linalg.norm(fluxes, axis=1).max(axis=1) / a * (-power * residuals > _FAINT)
    order = np.argsort(-promise)[: np.count_nonzero(promise)]
    # Where the mesh has caught pieces of a wall, their tiny cells would crowd out those in which it is still thin.
    rows = np.union1d(order[:_EXAMINED], order[features[cells[order]] < 0][:_EXAMINED])
    widths = survey.widths(cells[rows], points[rows], residuals[rows], mesh.sizes[cells[rows]])
    thin = (widths < _THIN * mesh.sizes[cells[rows]]) & (widths > _SMALLEST / 100)
    return [
        _place(survey, power, cells[[row]], points[[row]], residuals[[row]], width, fluxes[row] / a[row])
        for row, width in zip(rows[thin], widths[thin], strict=True)
    ]


def _place(
    survey: Survey, power: float, cell: Array, point: Array, residual: Array, width: float, slopes: Array
) -> Place:
    """The move across the middle of the feature at this point. `slopes` (coordinates, potentials) are flux over a."""
    domain = survey.field.domain
    (directions,), (inside,) = survey.sphere(cell, point, residual, np.array([2 * width]), _DIRECTIONS)
    way = np.pad(slopes[:, np.linalg.norm(slopes, axis=0).argmax()], (0, 3 - domain.ambient))
    if inside.sum() >= domain.dim > 1:  # A wall. Of the directions in the domain, it runs least along its normal.
        tangents = np.linalg.svd(directions, full_matrices=False).Vh[: domain.dim]
        way = np.linalg.svd(directions[inside] @ tangents.T).Vh[-1] @ tangents
    way /= np.linalg.norm(way)
    line = domain.find(survey.mesh.frames(cell, point).x + np.linspace(-width, width, 65)[:, None] * way).x
    levels = power * survey.levels(line)
    middle = line[levels <= levels.min() + _FAINT].mean(axis=0, keepdims=True)
    way = way[: domain.ambient]
    return Place(domain.from_unit(middle)[0], way, domain.scale * width / 8, abs(way @ slopes).max(), True)


def _parts(mesh: Subdivision, marked: Array) -> Array:
    """A number for each connected part of the marked cells, and −1 for the other cells."""
    parts = groups_of_rows(len(mesh.points), mesh.cells[marked])
    return np.where(marked, parts[mesh.cells[:, 0]], -1)
