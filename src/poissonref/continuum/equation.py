"""Poisson's equation in unit coordinates, as the weak form needs it."""

import math

import numpy as np

from ..base.arrays import Array, net_weights
from ..geometry.charts.locate import Located
from ..geometry.charts.subdivision import Subdivision
from ..problem.labels.measure import Measure
from ..problem.problem import Problem
from .setting import Foci, Setting
from .singular.angles import ON
from .singular.potential import demands_of_load
from .singular.profile import Profile, profile_table
from .singular.rays import Demands
from .singular.subtraction import choose_terms, reaches_among_many

_CANCELLED = 1e-15  # Atoms in one place whose weights add up to this share of them cancel, but for rounding.
_THIN = 0.1  # A measure in unit coordinates, as of a strip of 40 × 1. In a stouter one the rules have digits to spare.
_ROUNDING = 1e-15

# The L¹ error of the cell at an atom falls like a power of its size.
_CLEAR_RATE = 5.0  # Where the density is smooth, the term leaves a remainder like r³ Φ.
_WALL_RATE = 4.0  # At a wall it is like r Φ, which gives 3, but rings of cells mostly go further than asked.
_DIPOLE_RATE = 1.0  # The mirror image in a curved wall leaves a dipole. In a solid, a round costs less than its rings.
_CLEAR_OF_WALL = 4.0  # A cell of up to this many times the atom's depth no longer feels the wall.

# The first mesh.
_CELLS_AN_ATOM = 5  # These cost about half of what the atom's polar rules do, and often save a round.
_AMPLE_CELLS = 1500  # So many resolve a smooth density to the default tolerance.
_MANY_IN_SOLID = 200  # With fewer atoms, a solid needs a second round even with their cells.
_OF_REACH = 1.5  # A cell that is up to this many times as large as the terms reach has few of them.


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

    def sizes_at_foci(self, sizes: Array, excess: Array) -> Array:
        """Only a wall or a jump makes the error at an atom fall slowly."""
        domain = self.domain
        field = self.problem.density_field
        if not len(sizes) or domain.dim < domain.ambient or domain.dim == 1 or (field and field.may_jump):
            return super().sizes_at_foci(sizes, excess)
        walls = domain.find_boundary(self.atoms.x, sizes.max())
        depths = np.where(walls.roots >= 0, walls.distance, np.inf)
        is_dipole = (domain.mesh.chart.bulge[self.atoms.roots] > 0) & (depths > ON) & (domain.dim == 2)
        slowly = sizes * excess ** (-1 / np.where(is_dipole, _DIPOLE_RATE, _WALL_RATE))
        return np.minimum(sizes * excess ** (-1 / _CLEAR_RATE), np.maximum(slowly, _CLEAR_OF_WALL * depths))

    def spread_for_sources(self, mesh: Subdivision, most: float) -> Subdivision:
        """With many atoms a round is dear on any mesh, and dearest on one whose cells are near them all."""
        atoms = self.atoms
        if mesh.dim < 3 or len(atoms.x) >= _MANY_IN_SOLID:
            mesh = mesh.even(int(min(_CELLS_AN_ATOM * len(atoms.x), _AMPLE_CELLS, most / 2)))
        reaches = np.maximum(reaches_among_many(self.domain, atoms.x), self.reaches[: len(atoms.x)])
        return mesh.refined(foci=(atoms.roots, atoms.points, _OF_REACH * reaches), most=most)

    def _merged_atoms(self) -> tuple[Located, Array]:
        """The distinct atoms that carry any weight, and their weights (atoms, columns)."""
        sources = self.problem.sources
        domain = self.domain
        given = sources.weights if sources.weights.ndim == 2 else sources.weights[:, None]
        found = domain.find(domain.into_box(domain.to_unit(sources.points.reshape(-1, domain.ambient))))
        first, weights = net_weights(found.x + 0.0, given, _CANCELLED)  # The sum turns −0 into 0.
        kept = weights.any(axis=1)
        return Located(*(array[first[kept]] for array in found)), weights[kept]
