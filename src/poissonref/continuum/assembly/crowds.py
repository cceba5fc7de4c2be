"""The form `singular_flux` and ∫ b χS, for terms that are near a cell but need no polar rule each.

One finer Gauss rule serves all such terms of a cell, so they share its geometry, its density and its basis functions.
"""

import numpy as np

from ...base.arrays import Array
from ...base.compiled import in_parallel
from ...geometry.charts.simplex import gauss_rule
from ...geometry.charts.subdivision import each_with_each
from ..elements.space import Space
from ..equation import Equation
from ..singular.polar import near
from ..singular.potential import Patches, Terms, jets_at
from ..singular.rays import Demands
from .kernels import cell_flux

_FINER = 1.7  # Times the points a direction. That halves the distance within which a polar rule is needed.
_CROWD = 3  # The finer rule costs about as much as two polar ones.
_POINTS_A_CHUNK = 16384


def in_crowds(space: Space, terms: Terms, patches: Patches, is_close: Array, demands: Demands) -> Array:
    """Which of the close pairs of `patches` the finer rule takes."""
    cells = patches.cells

    def where_many(marked: Array) -> Array:
        return marked & (np.bincount(cells, marked)[cells] >= _CROWD)

    is_crowded = where_many(is_close)
    pairs = np.flatnonzero(is_crowded)
    finer = demands._replace(order=_order(space))
    is_crowded[pairs] = ~near(space.subdivision, cells[pairs], terms.centres, patches.terms[pairs], finer)
    return where_many(is_crowded)


def add_crowds(equation: Equation, space: Space, crowds: Patches, cell_loads: Array) -> Array | float:
    """Add −∫ a ∇(χS)·∇v for these pairs to `cell_loads` (cells, N, columns), and return their ∫ b χS."""
    crowded = np.flatnonzero(np.diff(crowds.starts))
    points, weights = gauss_rule(space.dim, _order(space))
    limit = equation.limit

    def on_cells(start: int, stop: int) -> Array:
        cells = crowded[start:stop]
        owners, at = each_with_each(cells, points)
        x, duals, volume = space.subdivision.frames(owners, at)
        rho = equation.density(x)
        dx = volume * np.tile(weights, len(cells))
        jets = jets_at(equation.terms, crowds, owners, at, x, duals)
        cell_loads[cells] -= cell_flux(space, duals, dx * rho**limit.coefficient, jets, _order(space))
        return (dx * rho**limit.centring) @ jets[:, 0]

    return sum(in_parallel(on_cells, len(crowded), chunk=max(1, _POINTS_A_CHUNK // len(weights))))


def _order(space: Space) -> int:
    return round(_FINER * space.order)
