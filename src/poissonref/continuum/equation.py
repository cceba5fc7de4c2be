"""Poisson's equation in unit coordinates, as the weak form needs it."""

import math

from ..base.arrays import Array, net_weights
from ..geometry.charts.locate import Located
from ..problem.labels.measure import Measure
from ..problem.problem import Problem
from .setting import Foci, Setting
from .singular.potential import demands_of_load
from .singular.profile import Profile, profile_table
from .singular.rays import Demands
from .singular.subtraction import choose_terms

_CANCELLED = 1e-15  # Atoms in one place whose weights add up to this share of them cancel, but for rounding.
_THIN = 0.1  # A measure in unit coordinates, as of a strip of 40 × 1. In a stouter one the rules have digits to spare.
_ROUNDING = 1e-15


class Equation(Setting):
    """−div(a∇u) = f with a = ρ^α, where ρ is scaled to be near 1. The solver normalises it afterwards.

    `terms` are those of the singular part S, and `reaches` the distances up to which each is subtracted.
    """

    def __init__(self, problem: Problem, radius: float, profile: Profile) -> None:
        super().__init__(problem, columns=math.prod(problem.sources.weights.shape[1:]))
        self.measure = problem.sources if isinstance(problem.sources, Measure) else None
        self.atoms, self.weights = self._merged_atoms()
        table = profile_table(profile, self.domain.dim)
        self.terms, self.reaches = choose_terms(
            self.domain, self.coefficient, self.atoms, self.weights, radius / self.domain.scale, table
        )
        self.foci = Foci(self.atoms, rate=self.domain.dim + 1, least=self.terms.radius)

    @property
    def integrands(self) -> tuple[float, ...]:
        """The powers of ρ in the weak form."""
        is_source = self.measure is not None and self.measure.rho != 0
        return (self.limit.coefficient, self.limit.centring, 1.0 if is_source else 0.0)

    def demands(self, accuracy: float, order: int) -> Demands:
        """What a polar rule has to integrate for the load.

        A wrong flux makes a step in u, which is the higher the thinner the domain is.
        """
        thinness = min(float(self.domain.mesh.volumes.sum()) / _THIN, 1.0)
        return demands_of_load(self.terms, max(thinness * accuracy, _ROUNDING), order)

    def _merged_atoms(self) -> tuple[Located, Array]:
        """The distinct atoms that carry any weight, and their weights (atoms, columns)."""
        sources = self.problem.sources
        domain = self.domain
        given = sources.weights if sources.weights.ndim == 2 else sources.weights[:, None]
        found = domain.find(domain.into_box(domain.to_unit(sources.points.reshape(-1, domain.ambient))))
        first, weights = net_weights(found.x + 0.0, given, _CANCELLED)  # The sum turns −0 into 0.
        kept = weights.any(axis=1)
        return Located(*(array[first[kept]] for array in found)), weights[kept]
