"""How far each cell's integrals of the density and the source density may be from the true ones.

Two degrees can miss a kink, a jump or a thin wall alike, so their difference does not show it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.subdivision import Subdivision
from ...problem.fields.field import Field
from ...problem.fields.survey import Samples, Survey
from ...problem.limit import Limit
from .means import Bound, Means
from .measures import Measures

_NEGLIGIBLE = 0.01  # The share of the tolerance below which a feature is not looked for.
_LEAST_POWER = 0.3  # A gap in the density takes some mass away, even where the coefficient does not depend on it.
_BESIDE = 1 / 3  # The share of a strong wall's resistance that the cells beside it get as well.
_QUADRATURE = 0.25  # A Gauss rule's error across a small jump or kink, as a share of the mean residual of the fit.
_POSITIVE_PART = 0.5  # Of ∫|f|, for sources whose total is zero.
_UNCHANGED = (1, 0, 0)  # As a `Bound`.


class Roughness(NamedTuple):
    """What the solver misses of a density."""

    bounds: list[Bound]  # On the coefficient in every cell, for flux across the layers and along them. Often none.
    errors: Array  # Each cell's share in the relative error of u that the normalisation and the centring add.


def survey_of(
    field: Field, mesh: Subdivision, degree: int, limit: Limit, tol: float, integrands: Sequence[float] = (1,)
) -> Survey:
    """The survey for elements of this degree. Its fit has about as many points as their Gauss rule."""
    # Too much density adds to the mass, the centring weight and the coefficient. Too little matters by the last alone.
    above = max(abs(limit.coefficient), limit.centring, 1)
    below = max(abs(limit.coefficient), -limit.centring, _LEAST_POWER)
    return Survey(field, mesh, degree + 1, (above, below), _NEGLIGIBLE * tol, integrands)


def density_roughness(survey: Survey, level: Measures) -> Roughness:
    """The roughness for the elements and the Gauss rule of this level."""
    limit = level.setting.limit
    masses = level.cell_shares[:, 1]
    weights = level.cell_centring / level.cell_centring.sum()
    # Where the fit is close, a cell's error is small, and counts by the greatest share that the cell has of anything.
    shares = np.max([level.cell_shares[:, 0], masses, weights], axis=0)
    errors = _QUADRATURE * max(survey.powers) * survey.misfit * shares

    typical = np.exp(limit.coefficient * (survey.coefficients.mean(axis=1) - np.log(level.setting.coefficient.typical)))
    weakest_nearby = -_greatest_nearby(survey.mesh, -typical)

    def judge(cells: Array, samples: Samples) -> Array:
        means = Means(survey, level, cells, samples, weakest_nearby)
        integrals = [means.true_over_seen(power) - 1 for power in (1, limit.centring)]
        across, walls = means.across()
        return np.array([*integrals, walls, *across, *means.along()])

    judged = survey.each_rough(judge)
    if not judged:
        return Roughness([], errors)
    rough = survey.rough
    figures = np.outer([0, 0, 0, *_UNCHANGED, *_UNCHANGED], np.ones(len(rough)))
    figures[:, rough] = np.hstack(judged)
    mass, centring, walls = figures[:3]
    across = Bound(*figures[3:6])
    along = Bound(*figures[6:])
    across.resistance[:] += _seals(survey.mesh, walls)
    # u is in proportion to a power of the mass.
    errors = np.where(rough, _shared(limit.coefficient * mass * masses) + _shared(centring * weights), errors)
    return Roughness([across, along], errors)


def _seals(mesh: Subdivision, walls: Array) -> Array:
    """The resistance to add to each cell, so that these walls have no holes.

    A cell that a wall only clips has next to none of it, but would join the two sides at its vertex.
    """
    return np.maximum(_BESIDE * _greatest_nearby(mesh, walls * mesh.sizes) / mesh.sizes - walls, 0)


def _greatest_nearby(mesh: Subdivision, values: Array) -> Array:
    """For each cell, the greatest value among the cells that share a vertex with it."""
    at_vertices = np.full(len(mesh.points), -np.inf)
    np.maximum.at(at_vertices, mesh.glued_cells, values[:, None])
    return at_vertices[mesh.glued_cells].max(axis=1)


def source_roughness(survey: Survey, level: Measures) -> Array:
    """Each cell's error in the source density, as a share of its positive part.

    Errors of opposite signs do not cancel, since a source in the wrong place is a dipole.
    """

    def missed(cells: Array, samples: Samples) -> Array:
        seen = survey.at_gauss(cells, level.space.order)
        return abs(samples.means(samples.residuals) - seen.means(seen.residuals))

    errors = _QUADRATURE * survey.misfit
    judged = survey.each_rough(missed)
    errors[survey.rough] = np.concatenate([[], *judged])
    return errors * level.cell_shares[:, 0] / _POSITIVE_PART


def _shared(errors: Array) -> Array:
    """The size of a sum of errors, shared between them. Along a curved jump they mostly cancel, but for their noise."""
    total = abs(errors.sum()) + np.linalg.norm(errors)
    return abs(errors) * (total / max(abs(errors).sum(), 1e-300))
