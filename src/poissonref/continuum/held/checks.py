"""Labels on regions and on the boundary that have no limit, or none that the user can have meant."""

import math

import numpy as np

from ...base.arrays import Array, format_point
from ...base.errors import InputError
from ...base.names import excerpt
from ...formulas.formula import evaluate
from ...formulas.landmarks import find_landmarks
from ...formulas.switches import levels, points_on_levels
from ...geometry.charts.simplex import gauss_rule
from ...geometry.domain import Domain
from ...problem.labels.regions import Region, differ, region_labels
from ...problem.posedness import require_density_at
from ...problem.problem import Problem
from .pieces import LabelValues, Pieces

_ORDER = 2  # Of the Gauss rule at whose points labels are held against each other.
_ROUGHLY = 1e6  # Of the rounding that `differ` allows. A limit from inside a cell is less exact than a value.
_TYPED_DIGITS = 12  # Rounded to these, a point of a flat side has the coordinate that was typed.


def region_of_each_root(problem: Problem, columns: int) -> Array:
    """Its number, or −1. Regions that are empty, or that overlap and disagree, are refused."""
    domain = problem.domain
    roots = domain.mesh
    owners = np.full(len(roots), -1)
    if not problem.regions:
        return owners
    inside = roots.frames_on(np.arange(len(roots)), gauss_rule(roots.dim, _ORDER)[0]).x
    region_labels(problem.regions, domain.from_unit(inside), columns)
    centres = domain.from_unit(roots.centres)
    for number, region in enumerate(problem.regions):
        holds = region.holds(centres)
        if not holds.any():
            raise InputError(
                f"The region {excerpt(region.inside)} holds no part of the domain, or one that is too small to be "
                "found, so no node of a graph would get its label. Move it or widen it. To label a part of the "
                "boundary, let the region reach a little way into the domain."
            )
        owners[holds] = number
    if domain.dim == 2:
        for region in problem.regions:
            _require_no_part_lost(domain, region, owners >= 0)
    return owners


def _require_no_part_lost(domain: Domain, region: Region, is_held: Array) -> None:
    """The mesher drops a speck or a slit that is below its resolution. Either would still hold the solution."""
    found = levels(region.condition, *domain.bounds)
    if len(found) < 2:  # Then the region would be empty.
        return
    roots = domain.mesh
    centres = list(domain.from_unit(roots.centres).T)
    unseen = [level for level in found if np.ptp(np.sign(evaluate(level, centres))) == 0]
    lower, upper = np.array(domain.bounds)
    with np.errstate(all="ignore"):
        specks = [find_landmarks(level, lower, upper).points for level in unseen]
        points = np.vstack([points_on_levels(region.condition, lower, upper), *specks])
    located = domain.find(domain.to_unit(points))
    touches = np.isin(roots.glued_cells[located.roots], roots.glued_cells[is_held]).any(axis=1)
    lost = located.x[~touches & region.holds(domain.from_unit(located.x))]
    lost = lost[domain.boundary_gaps(lost) > domain.slack] if len(lost) else lost
    if len(lost):
        raise InputError(
            f"The region {excerpt(region.inside)} has a part at {format_point(domain.from_unit(lost)[0])} that is too "
            "narrow for any mesh. Widen it to a millionth of the domain or more, or leave it out."
        )


def require_holdable(problem: Problem, values: LabelValues, boundary: Pieces) -> None:
    """Raise unless the labels hold at the points, and on these facets of the roots."""
    field = problem.density_field
    is_cut_off = problem.limit.coefficient > 0 or problem.domain.dim > 1  # On a curve, ρ⁰ joins a point to the rest.
    if field and is_cut_off and len(problem.sources.points):
        require_density_at(problem.sources, field, "The labelled point")
    if not len(boundary.cells):
        return
    rule = gauss_rule(boundary.dim, _ORDER)[0]
    domain = problem.domain
    cells = np.repeat(boundary.cells, len(rule))
    points = domain.from_unit(boundary.mesh.frames(cells, boundary.in_cells(rule).reshape(-1, 4)).x)
    from_inside = values.on(boundary, rule).reshape(len(points), -1)
    _require_one_value(problem, points, from_inside)

    if field and field.vanishes and problem.limit.coefficient > 0:
        is_zero = field.zeros.on_boundary(points).reshape(-1, len(rule)).all(axis=1)
        if is_zero.any():
            raise InputError(
                f"The density vanishes along the labelled boundary, as at "
                f"{format_point(points[len(rule) * is_zero.argmax()])}. So few nodes lie there that a graph loses "
                "their labels, or keeps them only in a thin layer. Label a region, or add a constant to the density."
            )


def _require_one_value(problem: Problem, points: Array, from_inside: Array) -> None:
    """A condition such as x <= 0 on the side x = 0 holds at no node of a graph."""
    assert problem.boundary is not None
    typed = points.round(_TYPED_DIGITS - math.ceil(math.log10(abs(np.array(problem.domain.bounds)).max())))
    for formula, inner in zip(problem.boundary.formulas, from_inside.T, strict=True):
        if not {"<", "<="} & set(formula.steps):
            continue
        on_it = formula(*typed.T)
        clashes = differ(on_it[:, None], inner[:, None], _ROUGHLY * np.nanmax(abs(np.append(on_it, inner))))
        if clashes.any():
            raise InputError(
                f"The label of the boundary, {excerpt(formula.text)}, jumps along the boundary itself, as at "
                f"{format_point(typed[clashes.argmax()])}. A graph's nodes lie just inside and get the other value. "
                "Move the jump off the boundary: write x < 0.01 in place of x <= 0, for example."
            )
