"""A problem on a mesh that follows the jumps and kinks of its formulas. Elements then converge as without any."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..base.errors import ConvergenceError
from ..formulas.formula import Formula
from ..formulas.switches import TooManyLevels, levels, switches
from ..geometry.domain import Domain
from .data.grid import GridDensity
from .data.kinks import FEW_KINKS, MOST_KINKS, count_kinks, kink_levels, kink_segments
from .data.on_mesh import MeshDensity
from .fields.field import Field
from .labels.measure import Measure
from .valleys import valley_rows

if TYPE_CHECKING:
    from .problem import Problem


class FittedMesh(NamedTuple):
    """The domain with other roots, and how far their facets may be from the jumps, in unit coordinates.

    That is None if the facets follow only some of the jumps.
    """

    domain: Domain
    error: float | None


def fitted_mesh(problem: Problem) -> FittedMesh | None:
    """None if the problem is solved as it stands.

    A density with loose bounds keeps its roots even where no mesh follows it, so that its levels are still probed.
    """
    found = _following(problem)
    density = problem.density_field
    if found is None and density and density.has_loose_bounds and problem.domain.has_mesh:
        return FittedMesh(problem.domain, error=None)
    return found


def _following(problem: Problem) -> FittedMesh | None:
    """None if nothing switches inside the domain, or if no mesh can follow it. The solver then refines the old one."""
    domain = problem.domain
    fields = filter(None, [problem.density_field, problem.source_field])
    formulas = [field.function for field in fields if field.text is not None and switches(field.function)]
    if problem.density_field and domain.has_mesh and domain.dim == domain.ambient == 2:
        with np.errstate(all="ignore"):
            formulas += valley_rows(problem.density_field)
    density = problem.density_field and problem.density_field.function
    grid = density if isinstance(density, GridDensity) and count_kinks(density) > 0 else None
    if not (domain.has_mesh and (formulas or grid)) or (grid and count_kinks(grid) > MOST_KINKS):
        return None
    try:
        if domain.dim == domain.ambient == 2 and not isinstance(density, MeshDensity):
            found = _new_mesh(domain, formulas, grid)
        else:
            found = _cut_mesh(domain, formulas, grid)
    except TooManyLevels:
        return None
    return found if found and found.domain.atlas.has_sound_seams else None


def _new_mesh(domain: Domain, formulas: list[Formula], grid: GridDensity | None) -> FittedMesh | None:
    """A planar domain is meshed anew, with curved cells."""
    from ..geometry.outlines.arcs import Unmeshable
    from ..geometry.outlines.fitting import fitted_plane

    try:
        found = fitted_plane(domain.atlas, domain.frame, formulas, kink_segments(grid) if grid else None)
    except Unmeshable:
        return None
    return None if found is None else FittedMesh(domain.with_atlas(found[0]), found[1])


def _cut_mesh(domain: Domain, formulas: list[Formula], grid: GridDensity | None) -> FittedMesh | None:
    """A curve is cut at every level, and other flat cells by those that are planes. The old facets stay."""
    from ..geometry.cutting.curves import cut_curve
    from ..geometry.cutting.planes import cut_flat_cells

    found = [level for formula in formulas for level in levels(formula, *domain.bounds)]
    found += kink_levels(grid) if grid else []
    with np.errstate(all="ignore"):
        cut = cut_curve(domain, found) if domain.dim == 1 else cut_flat_cells(domain, found)
    return None if cut is None else FittedMesh(domain.with_atlas(cut.atlas), cut.error)


def require_kinks_followed(fitted: Problem) -> None:
    """Raise if a grid kinks at so many nodes that the solver would search for minutes, and fail."""
    field = fitted.density_field
    if field is None or not isinstance(field.function, GridDensity) or field.facet_error is not None:
        return
    kinks = count_kinks(field.function)
    is_planar = field.domain.dim == field.domain.ambient == 2
    if kinks > (MOST_KINKS if is_planar else FEW_KINKS):
        raise ConvergenceError(
            f"The reference cannot be computed: the density's values are not smooth, and joined linearly they have "
            f"{kinks:,} kinks, which is more than a mesh of this domain can follow. Smooth them with intervals = "
            f"{32 if is_planar else 8}, or use a coarser grid."
        )


def rebalanced(measure: Measure, field: Field) -> Measure:
    """Before the mesh followed its jumps, the density's integral was known too roughly to tell a small imbalance."""
    total = measure.masses.sum() + field.integrals[0] * field.domain.scale**field.domain.dim
    return Measure(measure.points, measure.weights, measure.density, measure.polylines, measure.rho - total)
