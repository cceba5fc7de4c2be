"""A problem on a mesh that follows the jumps and kinks of its formulas. Elements then converge as without any."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..base.arrays import Array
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

_NOT_FLAT = "they or the cells are curved, or they are too many or too close together"


class FittedMesh(NamedTuple):
    """The domain with other roots, and how far their facets may be from the jumps, in unit coordinates.

    That is None if the facets follow only some of the jumps.
    """

    domain: Domain
    error: float | None


class LabelledMesh(NamedTuple):
    """The domain with roots that follow regions, and their `FittedMesh.error` for each kind of function."""

    domain: Domain
    density_error: float | None
    formula_error: float | None
    region_error: float


class _Unfollowed(Exception):
    """No mesh follows the levels. The message says why."""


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
    formulas, grid = _switching(problem)
    try:
        return _along(problem, formulas, grid) if problem.domain.has_mesh else None
    except _Unfollowed:
        return None


def mesh_for_labels(problem: Problem, conditions: Sequence[Formula], formulas: Sequence[Formula]) -> LabelledMesh:
    """Roots that follow these conditions, or a refusal. They also follow the formulas and the density, if they can.

    On a curve each labelled point becomes a vertex.
    """
    own, grid = _switching(problem)
    as_it_is = FittedMesh(problem.domain, 0.0)
    further = [formula for formula in [*conditions, *formulas] if switches(formula)]
    points = problem.sources.points if problem.domain.dim == 1 and len(problem.sources.points) else None
    try:
        found = _along(problem, own + further, grid, points, on_spheres=True) or as_it_is
    except _Unfollowed:
        found = None
    if found and found.error is not None:
        return LabelledMesh(found.domain, found.error if own or grid else None, found.error, found.error)

    try:
        regions = _along(problem, list(filter(switches, conditions)), None, points, on_spheres=True) or as_it_is
    except _Unfollowed as obstacle:
        raise _unfollowed_regions(problem, str(obstacle)) from None
    if regions.error is None:
        raise _unfollowed_regions(problem, "one runs along the curve" if problem.domain.dim == 1 else _NOT_FLAT)
    return LabelledMesh((found or regions).domain, None, None, regions.error)


def _unfollowed_regions(problem: Problem, reason: str) -> ConvergenceError:
    domain = problem.domain
    if domain.dim == 1 or _may_be_meshed_anew(problem) or _is_sphere(domain):
        remedy = "Simplify the conditions, and let their curves cross each other and the boundary or keep clear of them"
    else:
        remedy = (
            "Here regions must be bounded by planes, as in 'x <= 0.2 and y + z <= 1', on a box or a mesh of flat "
            "cells. For another shape, cut it out of a Mesh and label the boundary"
        )
    return ConvergenceError(
        f"The reference cannot be computed: no mesh follows the borders of the labelled regions, since {reason}. "
        f"{remedy}. The graph side takes any region, and Reference.exact any solution that you know."
    )


def _switching(problem: Problem) -> tuple[list[Formula], GridDensity | None]:
    """The problem's own formulas that a mesh should follow, and its density if that is a grid with kinks."""
    domain = problem.domain
    fields = filter(None, [problem.density_field, problem.source_field])
    formulas = [field.function for field in fields if field.text is not None and switches(field.function)]
    if problem.density_field and domain.has_mesh and domain.dim == domain.ambient == 2:
        with np.errstate(all="ignore"):
            formulas += valley_rows(problem.density_field)
    density = problem.density_field and problem.density_field.function
    return formulas, density if isinstance(density, GridDensity) and count_kinks(density) > 0 else None


def _is_sphere(domain: Domain) -> bool:
    return domain.dim == 2 and domain.ambient == 3 and len(domain.atlas.planes) > 0


def _may_be_meshed_anew(problem: Problem) -> bool:
    density = problem.density_field and problem.density_field.function
    return problem.domain.dim == problem.domain.ambient == 2 and not isinstance(density, MeshDensity)


def _along(
    problem: Problem,
    formulas: list[Formula],
    grid: GridDensity | None,
    points: Array | None = None,
    on_spheres: bool = False,
) -> FittedMesh | None:
    """None if there is nothing to follow. With `on_spheres`, a sphere is meshed anew as a planar domain is."""

    if not (formulas or grid or points is not None):
        return None
    if grid and count_kinks(grid) > MOST_KINKS:
        raise _Unfollowed("the density has too many kinks")
    try:
        if _may_be_meshed_anew(problem) or (on_spheres and grid is None and _is_sphere(problem.domain)):
            found = _new_mesh(problem.domain, formulas, grid)
        else:
            found = _cut_mesh(problem.domain, formulas, grid, points)
    except TooManyLevels:
        raise _Unfollowed("they have too many pieces") from None
    if found and not found.domain.atlas.has_sound_seams:
        raise _Unfollowed("the cells do not meet at the ends of a periodic axis")
    return found


def _new_mesh(domain: Domain, formulas: list[Formula], grid: GridDensity | None) -> FittedMesh | None:
    """A planar domain or a sphere is meshed anew, with curved cells."""
    from ..geometry.outlines.arcs import Unmeshable
    from ..geometry.outlines.fitting import fitted_plane
    from ..geometry.outlines.sphere import fitted_sphere

    try:
        if domain.ambient == 3:
            found = fitted_sphere(domain, formulas)
        else:
            found = fitted_plane(domain.atlas, domain.frame, formulas, kink_segments(grid) if grid else None)
    except Unmeshable:
        raise _Unfollowed("they have too much detail, or only just touch another curve") from None
    return None if found is None else FittedMesh(domain.with_atlas(found[0]), found[1])


def _cut_mesh(
    domain: Domain, formulas: list[Formula], grid: GridDensity | None, points: Array | None
) -> FittedMesh | None:
    """A curve is cut at every level and point, and other flat cells by levels that are planes. The old facets stay."""
    from ..geometry.cutting.curves import cut_curve
    from ..geometry.cutting.planes import cut_flat_cells

    found = [level for formula in formulas for level in levels(formula, *domain.bounds)]
    found += kink_levels(grid) if grid else []
    with np.errstate(all="ignore"):
        cut = cut_curve(domain, found, points) if domain.dim == 1 else cut_flat_cells(domain, found)
    if cut is None and found:
        raise _Unfollowed(_NOT_FLAT)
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
