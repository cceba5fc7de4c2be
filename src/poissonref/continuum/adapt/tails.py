"""Cells that are small enough for the tails of a density, in which it falls by many powers of ten."""

import numpy as np

from ...geometry.charts.subdivision import HALVING, Subdivision
from ...problem.fields.field import Field
from ...problem.limit import Limit
from .roughness import survey_of

_STEEPEST = 13.0  # The change of log a within a cell. With more, errors grow from cell to cell down the slope.
_DEGREE = 3  # The logarithm of a Gaussian is quadratic.
_ACCURACY = 1.0  # Only a jump is to be told from a slope.


def with_gentle_slopes(field: Field, mesh: Subdivision, limit: Limit, most: float) -> Subdivision:
    """The mesh, refined where the coefficient falls smoothly but too far within one cell."""
    power = abs(limit.coefficient)
    if not field.positive or power * np.ptp(np.log(field.probes.values)) < _STEEPEST:
        return mesh
    while True:
        survey = survey_of(field, mesh, _DEGREE, limit, _ACCURACY)
        finer = mesh.refined(np.where(power * survey.slopes > _STEEPEST, HALVING * mesh.sizes, np.inf), most=most)
        if finer is mesh:
            return mesh
        mesh = finer
