"""A problem on a mesh that follows the jumps and kinks of its formulas. Elements then converge as without any."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ..formulas.switches import TooManyLevels, switches
from ..geometry.domain import Domain
from .fields.field import Field
from .labels.measure import Measure

if TYPE_CHECKING:
    from .problem import Problem


class FittedMesh(NamedTuple):
    """The domain with other roots, and how far their facets may be from the jumps, in unit coordinates."""

    domain: Domain
    error: float


def fitted_mesh(problem: Problem) -> FittedMesh | None:
    """None if nothing switches inside the domain, or if no mesh can follow it. The solver then refines the old one."""
    domain = problem.domain
    fields = filter(None, [problem.density_field, problem.source_field])
    formulas = [field.function for field in fields if field.text is not None and switches(field.function)]
    if not (formulas and domain.has_mesh and domain.dim == domain.ambient == 2):
        return None

    from ..geometry.outlines.arcs import Unmeshable
    from ..geometry.outlines.fitting import fitted_plane

    try:
        found = fitted_plane(domain.atlas, domain.frame, formulas)
    except (TooManyLevels, Unmeshable):
        return None
    return None if found is None else FittedMesh(domain.with_atlas(found[0]), found[1])


def rebalanced(measure: Measure, field: Field) -> Measure:
    """Before the mesh followed its jumps, the density's integral was known too roughly to tell a small imbalance."""
    total = measure.masses.sum() + field.integrals[0] * field.domain.scale**field.domain.dim
    return Measure(measure.points, measure.weights, measure.density, measure.polylines, measure.rho - total)
