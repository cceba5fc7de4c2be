"""A problem on a mesh that follows the jumps and kinks of its formulas. Elements then converge as without any."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..formulas.formula import Formula
from ..formulas.switches import TooManyLevels, levels, switches
from ..geometry.domain import Domain
from .fields.field import Field
from .labels.measure import Measure

if TYPE_CHECKING:
    from .problem import Problem


class FittedMesh(NamedTuple):
    """The domain with other roots, and how far their facets may be from the jumps, in unit coordinates.

    That is None if the facets follow only some of the jumps.
    """

    domain: Domain
    error: float | None


def fitted_mesh(problem: Problem) -> FittedMesh | None:
    """None if nothing switches inside the domain, or if no mesh can follow it. The solver then refines the old one."""
    domain = problem.domain
    fields = filter(None, [problem.density_field, problem.source_field])
    formulas = [field.function for field in fields if field.text is not None and switches(field.function)]
    if not (formulas and domain.has_mesh):
        return None
    if not domain.dim == domain.ambient == 2:
        return _cut_mesh(domain, formulas)

    from ..geometry.outlines.arcs import Unmeshable
    from ..geometry.outlines.fitting import fitted_plane

    try:
        found = fitted_plane(domain.atlas, domain.frame, formulas)
    except (TooManyLevels, Unmeshable):
        return None
    return None if found is None else FittedMesh(domain.with_atlas(found[0]), found[1])


def _cut_mesh(domain: Domain, formulas: list[Formula]) -> FittedMesh | None:
    """A curve is cut at every level, and flat cells of a surface or a solid by those that are planes."""
    from ..geometry.cutting.curves import cut_curve
    from ..geometry.cutting.planes import cut_flat_cells

    try:
        found = [level for formula in formulas for level in levels(formula, *domain.bounds)]
    except TooManyLevels:
        return None
    with np.errstate(all="ignore"):
        cut = cut_curve(domain, found) if domain.dim == 1 else cut_flat_cells(domain, found)
    return None if cut is None else FittedMesh(domain.with_atlas(cut.atlas), cut.error)


def rebalanced(measure: Measure, field: Field) -> Measure:
    """Before the mesh followed its jumps, the density's integral was known too roughly to tell a small imbalance."""
    total = measure.masses.sum() + field.integrals[0] * field.domain.scale**field.domain.dim
    return Measure(measure.points, measure.weights, measure.density, measure.polylines, measure.rho - total)
