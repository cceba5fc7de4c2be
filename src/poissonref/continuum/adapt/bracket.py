"""How much u changes when each rough cell conducts as little, or as well, as its true coefficient may."""

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import gauss_rule
from ...geometry.charts.subdivision import each_with_each
from ..assembly.kernels import cell_flux, cell_stiffness
from ..singular.potential import jets_at
from ..solver.system import ROUGHLY, System
from .goals import Goals
from .level import Level
from .means import Bound
from .measures import scaled_to

_LINEAR = 0.3  # Up to this relative change of a, that of u is nearly linear, and the system need not be built again.
_BLAMELESS = 0.1  # A change below this share of the tolerance is not worth a dual solve.
_RUN = 256  # The cells that are assembled at once.


def change_of_u(level: Level, remainder: Array, goals: Goals, bound: Bound, tol: float) -> tuple[Array, Array]:
    """The relative norms (measures, goals) of the change δ of u when a becomes a′, and the cells' shares in it.

    δ solves ∫ a′ ∇δ·∇v = ∫ (a − a′) ∇u·∇v. So a wall counts by the flux that has to cross it, and a cell that the flux
    can avoid counts little however weak it is. The shares (cells, goals) are by the measure with the larger norm.
    """
    cells = np.flatnonzero(bound.changes)
    stiffness = level.form.stiffness.copy()
    loads = np.zeros(remainder.shape)
    greatest = 0.0
    for start in range(0, len(cells), _RUN):
        run = cells[start : start + _RUN]
        stiffness[run], singular_load, change = _reassembled(level, run, Bound(*(part[run] for part in bound)))
        slopes = remainder[run] - remainder[run, :1]
        loads[run] = (level.form.stiffness[run] - stiffness[run]) @ slopes + singular_load
        greatest = max(greatest, change)
    loads = goals.of(loads)
    system = level.system if greatest < _LINEAR else System(level.space, stiffness, level.cell_shares, level.form.load)
    delta = level.solve(level.space.add_up(loads), ROUGHLY, system=system)
    norms = level.norms(delta, goals.regions) / goals.norms
    if norms.max() < _BLAMELESS * tol:
        return norms, np.zeros(goals.regions.shape)
    dual = level.dual(level.signs(delta, goals.regions, norms.argmax(axis=0)), system=system)
    return norms, scaled_to(abs((loads * (dual - dual[:, :1])).sum(axis=1)), norms.max(axis=0))


def _reassembled(level: Level, cells: Array, bound: Bound) -> tuple[Array, Array, float]:
    """The cells' matrices with a′, their loads ∫ (a − a′) ∇(χS)·∇v, and the greatest relative change of a."""
    equation = level.equation
    space = level.space
    points, weights = gauss_rule(space.dim, space.order)
    owners, at = each_with_each(cells, points)
    x, duals, volume = space.subdivision.frames(owners, at)
    dx = volume * np.tile(weights, len(cells))
    a = equation.density(x) ** equation.limit.coefficient
    changed = bound.of(a.reshape(len(cells), -1)).ravel()

    stiffness = np.empty((len(cells), *level.form.stiffness.shape[1:]))
    cell_stiffness(space, duals, changed * dx, out=stiffness)
    jets = jets_at(equation.terms, level.patches, owners, at, x, duals)
    return stiffness, cell_flux(space, duals, (a - changed) * dx, jets), float(abs(changed / a - 1).max())
