"""A problem in unit coordinates, as the adaptive solver needs it for any method."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..geometry.charts.locate import Located
from ..geometry.charts.subdivision import Subdivision
from ..problem.fields.field import Field
from ..problem.fitting import require_kinks_followed
from ..problem.posedness import require_solvable
from ..problem.problem import Problem
from .memory import Memory
from .singular.angles import singular_hinges
from .singular.coefficient import Coefficient


class Foci(NamedTuple):
    """Points at which the mesh is graded. The error of the cell that holds one falls like size^rate."""

    points: Located
    rate: float
    least: float = 0.0  # No smaller cell is of use.


_NO_FOCI = Foci(Located(np.zeros(0, np.int64), np.zeros((0, 4)), np.zeros((0, 3)), np.zeros(0)), rate=1.0)


class Setting:
    """The domain, the coefficient a = ρ^α with ρ scaled to be near 1, and the places where a solution is singular.

    `hinges` are the corners or edges of the roots with a singularity r^λ: their first and last vertices, and each λ.
    `source_fields` are the functions on the right-hand side, which the mesh has to resolve as it does the density.
    """

    matrices: float = 1
    """The memory for each cell, in units of what one stiffness matrix and its solver take."""

    least_degree: int = 0
    """The degree that suits even a loose tolerance."""

    further_degrees: int = 0
    """Outside solids, what a solution with short waves takes on top of the degree that suits the tolerance."""

    def __init__(self, problem: Problem, columns: int) -> None:
        require_solvable(problem)
        require_kinks_followed(problem)
        self.problem = problem
        self.domain = problem.domain
        self.limit = problem.limit
        self.columns = columns
        self.memory = Memory()  # Once, before the solver's own arrays take their share.
        self.hinges = singular_hinges(self.domain)
        self.foci = _NO_FOCI
        self.coefficient = Coefficient(problem.density_field, self.limit.coefficient)
        self.source_fields: list[Field] = [problem.source_field] if problem.source_field else []
        # How far the roots may be from the jumps that they follow, if they follow any.
        self.facet_error = problem.density_field.facet_error if problem.density_field else None

    def density(self, x: Array) -> Array:
        """ρ, scaled."""
        return self.coefficient.density(x)

    @property
    def decades(self) -> float:
        """About how many powers of ten the density ranges over."""
        field = self.problem.density_field
        return float(np.ptp(np.log10(field.probes.values))) if field else 0.0

    @property
    def integrands(self) -> tuple[float, ...]:
        """The powers of ρ in the weak form."""
        return (self.limit.coefficient,)

    def mass(self, mesh: Subdivision, degree: int, tol: float, by_gauss_rule: float) -> float:
        """∫ρ, scaled. At a zero such as that of √x, it needs thinner cells than ρ² and the solution do."""
        field = self.problem.density_field
        if field and field.vanishes:
            return field.mass(mesh, degree + 1, tol) / self.coefficient.typical
        return by_gauss_rule

    def sizes_at_foci(self, sizes: Array, excess: Array) -> Array:
        """The sizes that the cells at the foci need, if at these sizes their errors are `excess` times too large."""
        return sizes * excess ** (-1 / self.foci.rate)

    def spread_for_sources(self, mesh: Subdivision, most: float) -> Subdivision:
        """The mesh, refined up to about `most` cells where that saves work on the sources."""
        return mesh

    def first_mesh(self, mesh: Subdivision, degree: int, tol: float) -> Subdivision:
        """A mesh that shows the density, refined for any feature of the solution that both degrees could miss."""
        return mesh
