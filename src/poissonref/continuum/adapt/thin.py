"""Refinement along the thin features of a callable, until the sample points of each cell show them.

Most formulas need none, since their bounds show a wall in every cell. A callable, or a formula whose terms cancel,
shows a wall only where a point happens to hit it. Refining only there would find that the flux can go round the known
piece, and the rest would be lost.
"""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.subdivision import Subdivision
from ...problem.fields.field import Field
from ...problem.fields.survey import Survey
from ...problem.limit import Limit
from .forecast import EXTENDS, SURROUNDING
from .roughness import survey_of

_VISIBLE = 12  # A cell this many times as large as a wall or a wire has several points of a fit in it.
_DEGREE = 4  # Of the elements for which that holds.
_BESIDE = 128  # Random points in a cell beside a feature. It is at most a few times too large, so several hit.
_EVERYWHERE = 2**20  # Random points in the whole domain at each step, so that a wall is followed from many places.
HARMLESS = 0.5  # The share of the tolerance that a feature may take without being followed.
_FEW = 100  # Up to this many witnesses, each is tested for whether its feature goes on:
_BEYOND = 4.0  # at this many times its width,
_AROUND = 2000  # and in this many directions, which is enough to hit a wire.
_GROWTH = 6.0  # A mesh that only just shows a feature has to grow at least this much to resolve it.
_STEPS = 25  # By then, a wall that is still not followed is too thin to be resolved.


class ThinFeature(NamedTuple):
    """The strongest feature that the mesh does not show along its whole extent."""

    error: float  # The relative change of u, should it cross the whole domain.
    width: float
    place: Array  # In unit coordinates, as is the width.
    name: str  # Of the function.


def follow_thin_features(
    field: Field, mesh: Subdivision, limit: Limit, tol: float, most: float
) -> tuple[Subdivision, ThinFeature | None]:
    """The refined mesh, and what is left."""
    if not field.may_hide_walls or mesh.dim == 1:  # On a curve a feature has no extent.
        return mesh, None
    thinnest = np.inf
    for step in range(_STEPS):
        survey = survey_of(field, mesh, _DEGREE, limit, tol)
        if step:  # A straight wall can slip between the points of the fit in cell after cell.
            survey.check(survey.scatter(_counts(survey, _VISIBLE * thinnest), step))
        cells, points, widths, errors = _too_thin(survey)
        if not len(cells):
            return mesh, None
        worst = [errors.argmax()]
        place = mesh.frames(cells[worst], points[worst]).x
        feature = ThinFeature(errors[worst].item(), widths[worst].item(), place, field.name.lower())
        strong = errors > HARMLESS * tol
        if not strong.any():
            break
        pieces = (mesh.sizes[cells] / (_VISIBLE * widths))[strong] ** (mesh.dim - 1)
        if len(mesh) + (pieces.sum() * SURROUNDING[mesh.dim - 1] if len(pieces) > EXTENDS else 0) > most / _GROWTH:
            break
        thinnest = min(thinnest, widths[strong].min())
        mesh = _refined(mesh, cells[strong], points[strong], widths[strong])
    return mesh, feature


def _too_thin(survey: Survey) -> tuple[Array, Array, Array, Array]:
    """The witnesses of features that are thin for their cells: their cells, points, widths and errors."""
    sides, cells = np.nonzero(survey.abrupt & (survey.extremes == survey.extremes.max(axis=0)))
    points = survey.witnesses[sides, cells]
    residuals = survey.extremes[sides, cells] * (1 - 2 * sides)
    visible = survey.mesh.sizes[cells] / _VISIBLE
    widths = survey.widths(cells, points, residuals, visible)
    thin = widths < visible
    if 0 < thin.sum() <= _FEW:  # Perhaps they are peaks or dips, which have no extent to follow.
        rows = np.flatnonzero(thin)
        inside = survey.sphere(cells[rows], points[rows], residuals[rows], _BEYOND * widths[rows], _AROUND)[1]
        thin[rows] = inside.any(axis=1)
    errors = widths * survey.excess(residuals) / 2  # A wall's resistance, over that of the domain's length.
    return cells[thin], points[thin], widths[thin], errors[thin]


def _refined(mesh: Subdivision, cells: Array, points: Array, widths: Array) -> Subdivision:
    """Small cells at the witnesses, and the cells that hold them halved."""
    sizes = np.full(len(mesh), np.inf)
    sizes[cells] = mesh.sizes[cells] / 2
    return mesh.refined(sizes, (*mesh.ascend(cells, points), _VISIBLE * widths))


def _counts(survey: Survey, size: float) -> Array:
    """The random points for each cell above this size: its share of all, and more if it touches a feature."""
    mesh = survey.mesh
    touching = np.isin(mesh.glued_cells, mesh.glued_cells[survey.abrupt]).any(axis=1)
    counts = np.maximum(_EVERYWHERE * mesh.volumes / mesh.volumes.sum(), _BESIDE * touching)
    return np.where(mesh.sizes > size, counts, 0).astype(int)
