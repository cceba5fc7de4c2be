"""One solve on one mesh at two degrees, with the estimate of its error and the cells that are to blame for it."""

import functools
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import in_parallel
from ...geometry.charts.simplex import bernstein_at_gauss, elevation, gauss_rule
from ...geometry.charts.subdivision import Subdivision
from ...problem.fields.field import Field
from ...problem.fields.survey import Survey
from ..elements.mapping import Geometry
from ..elements.mesh import exact_mesh
from ..elements.space import Space
from ..equation import Equation
from ..evaluation.solution import Solution
from ..singular.potential import make_patches
from .bracket import change_of_u
from .goals import find_goals
from .junctions import find_junctions
from .level import ROUNDING, Level, scaled_to
from .roughness import density_roughness, source_roughness, survey_of
from .walls import DIPOLE_POWER, cells_at_shallow_atoms

# By dimension, how far below the solution's degree that of its check lies. In a solid a wide gap wastes too much. On a
# curve it costs nothing, and two degrees of the same parity can err alike at the kink that an atom leaves in a cell.
DEGREE_GAPS = (3, 2, 1)
_LOWER_QUADRATURE = 4.0  # The lower degree's singular integrals are this much less accurate, so their error shows.
_SOLVER = 10.0  # The linear solver's accuracy over that of the quadrature, whose errors add up over many cells.
_CORNER_SAFETY = 1.25  # The rate at a corner is that of high degrees, and low ones converge a little more slowly.
_JUNCTION_SAFETY = 2.0  # Until the cells at a junction are tiny, the error there is twice what the rate predicts.
_WALL_SAFETY = (0.0, 2.0, 1.0)  # By dimension. In the plane the error is all that the rate predicts, in a solid half.
_FEW_SHARP = 0.5  # If fewer of a solid's roots touch sharp edges, judging each by its own edges is worth a dual solve.
_OWN = 0.7  # The share of a cell's own unresolved part that is left once its neighbours are mended.


class Blame(NamedTuple):
    """Each cell's share of the estimate, and the part of that which is due to a rough density or source density."""

    shares: Array
    rough: Array


class Attempt:
    """The solution at `degree`, checked against one of lower degree that shares none of its quadrature.

    `parts` are the terms of the estimate. Each is a relative L¹ error, with a row for each measure and a column for
    each of the `goals`.
    """

    def __init__(
        self, equation: Equation, mesh: Subdivision, degree: int, tol: float, accuracy: float, unseen: float
    ) -> None:
        self.equation = equation
        self.mesh = mesh
        self.degree = degree
        self.lower = max(degree - DEGREE_GAPS[mesh.dim - 1], min(degree - 1, 2))
        self._tol = tol
        self._raise = elevation(mesh.dim, self.lower, degree)
        self._known_shares: dict[bytes, Array] = {}
        self._solve(accuracy)
        self.junctions = find_junctions(equation, mesh)
        self.surveys: list[Survey] = []
        self._changes = np.zeros(self.goals.norms.shape)  # Of u, by a rough coefficient.
        self._change_shares = np.zeros(self.goals.regions.shape)
        self._misplaced = np.zeros(len(mesh))  # Each cell's error in ∫ρ, ∫b and ∫f, which affect all of u alike.
        self._examine_density()
        self._examine_source()

        counted = np.isfinite(self.goals.norms)
        self.parts = {
            "degree": self._degree_error(),
            "coefficient": self._changes,
            "integrals": self._misplaced.sum() * counted,
            "unseen": (unseen + self._misplaced_jumps()) * counted,
            "geometry": equation.domain.misfit * counted,
            "rounding": ROUNDING * self.goals.cancellation,
            "valleys": self._noise(),
        }
        self._estimates = np.sum(list(self.parts.values()), axis=0)
        self.estimate = float(self._estimates.max())
        # The part of it that no refinement lowers.
        lasting = [self.parts[name] for name in ("unseen", "geometry", "rounding", "valleys")]
        self.floor = float(np.sum(lasting, axis=0).max())
        columns = equation.weights.shape[1]
        self.column_estimate = float(self._estimates[:, :columns].max())
        # How much larger the parts of u are than u, which magnifies the errors of quadrature and rounding.
        self.cancellation = max(float(self.goals.cancellation[:, :columns].max()), 1.0)

    @property
    def solution(self) -> Solution:
        """u for the density of mass 1, in the user's units."""
        equation = self.equation
        scale = equation.domain.scale
        mass = self._mass() * scale**self.mesh.dim
        factor = mass**equation.limit.coefficient * scale ** (2 - self.mesh.dim)
        terms = equation.terms._replace(weights=factor * equation.terms.weights)
        return Solution(self.mesh, self.degree, np.ascontiguousarray(factor * self._fine.mT), terms, self._patches)

    def _mass(self) -> float:
        """∫ρ. At a zero such as that of √x, it needs thinner cells than ρ² and the solution do."""
        field = self.equation.problem.density_field
        if field and field.vanishes:
            return field.mass(self.mesh, self.degree + 1, self.estimate) / self.equation.coefficient.typical
        return self._high.form.mass

    def _solve(self, accuracy: float) -> None:
        equation = self.equation
        mesh = self.mesh
        self._patches = make_patches(mesh, equation.terms.centres, equation.reaches)
        cells = exact_mesh(Geometry(equation.domain, mesh, in_unit_coordinates=True))
        spaces = [Space.of_degree(cells, degree) for degree in (self.degree, self.lower)]
        accuracies = [accuracy, _LOWER_QUADRATURE * accuracy]
        levels = in_parallel(lambda i, _: Level(equation, spaces[i], self._patches, accuracies[i]), 2, chunk=1)
        self._high: Level = levels[0]
        self._low: Level = levels[1]
        self._solve_to(_SOLVER * accuracy)
        if len(self.goals.pairs):  # The solver stops by the size of each column, which says nothing about a lead.
            self._solve_to(ROUNDING)

    def _solve_to(self, accuracy: float) -> None:
        self._coarse = self._low.remainder(accuracy)
        raised = self._raise @ self._coarse
        self._fine = self._high.remainder(accuracy, raised)
        unscaled = Solution(self.mesh, self.degree, self._fine.mT, self.equation.terms, self._patches)
        self.goals = find_goals(self.equation, self._high, unscaled, self._tol)
        self._difference = self.goals.of(self._fine - raised)

    def _degree_error(self) -> Array:
        """The difference of the two degrees, enlarged where convergence in the degree is slow."""
        gaps = self._gaps(self.goals.regions)
        at_corners = self._enlargements_at_corners(gaps)
        self._enlargements = at_corners.copy()
        np.maximum.at(self._enlargements, self.junctions.cells, _JUNCTION_SAFETY * self._tail(self.junctions.powers))

        if np.ptp(self._enlargements) == 0:
            error = self._enlargements[0] * gaps
        else:  # An edge or a junction spoils the solution far away, so its part is found by a dual solve.
            shares = self._degree_shares(np.arange(gaps.shape[1]), gaps.argmax(axis=0))
            error = gaps * (self._enlargements @ shares)

        # The error at an atom beside a wall stays in the cells there.
        at_walls = _WALL_SAFETY[self.mesh.dim - 1] * self._tail(DIPOLE_POWER)
        cells = cells_at_shallow_atoms(self.equation, self.mesh) & (self._enlargements < at_walls)
        if cells.any():
            self._enlargements[cells] = at_walls
            further = at_walls - at_corners[cells].min()
            error = error + further * self._gaps(self.goals.regions & cells[:, None])
        return error

    def _enlargements_at_corners(self, gaps: Array) -> Array:
        """For each cell, the factor for the domain's corners and edges. It is usually that of the sharpest for all.

        In a machined part most of the error lies at blunt edges, which converge faster, so each root gets its own.
        """
        least_power = self.equation.hinges[1].min(initial=np.inf)
        worst = max(1.0, _CORNER_SAFETY * self._tail(least_power))
        if self.mesh.dim == 3 and worst > 1 and worst * gaps.max() > self._tol:
            by_root = np.maximum(1.0, _CORNER_SAFETY * self._tail(_least_powers(self.equation)))
            is_sharp = by_root > (1 + worst) / 2
            if is_sharp.mean() < _FEW_SHARP:
                return by_root[self.mesh.roots]
        return np.full(len(self.mesh), worst)

    def _gaps(self, regions: Array) -> Array:
        """The relative norms (measures, goals) of the difference of the two degrees, over these cells."""
        return self._high.norms(self._difference, regions) / self.goals.norms

    def _tail(self, power: Array | float) -> Array | float:
        """The error over the difference of the two degrees at a singularity r^λ, where it falls like degree^−4λ."""
        ratio = (self.lower / self.degree) ** (4 * power)
        return ratio / (1 - ratio)

    def _misplaced_jumps(self) -> float:
        """A wall whose sides are off by δ has a resistance that is off by δ / width. It counts by its energy."""
        field = self.equation.problem.density_field
        if field is None or field.facet_error is None:
            return 0.0
        domain = self.equation.domain
        roots = domain.mesh
        rounding = domain.frame.rounding
        is_exact = (roots.chart.bulge == 0) & (domain.dim == domain.ambient == 2)  # Only planar meshes are made anew.
        errors = np.where(is_exact, rounding, max(field.facet_error, rounding))
        widths = roots.dim * roots.volumes / roots.sizes ** (roots.dim - 1)
        energies = self._high.system.energies(self._fine)
        return float(((errors / widths)[self.mesh.roots] @ scaled_to(energies, 1.0)).max())

    def _noise(self) -> Array:
        """The rounding that valleys magnify. In a lead it is no more than the rounding of the columns themselves."""
        noise = np.zeros(self.goals.norms.shape)
        if len(self._high.system.pins) > 1:
            columns = slice(self._fine.shape[2])
            norms = self._high.norms(self._high.rounding_noise(self._fine), self.goals.regions[:, columns])
            noise[:, columns] = norms / self.goals.norms[:, columns]
        return noise

    def _examine_density(self) -> None:
        field = self.equation.problem.density_field
        if not field:
            return
        rough = density_roughness(self._survey(field), self._high)
        self._misplaced += rough.errors
        for bound in rough.bounds:
            norms, shares = change_of_u(self._low, self._coarse, self.goals, bound, self._tol)
            self._changes = np.maximum(self._changes, norms)
            self._change_shares = np.maximum(self._change_shares, shares)

    def _examine_source(self) -> None:
        if field := self.equation.problem.source_field:
            self._misplaced += source_roughness(self._survey(field), self._high)

    def _survey(self, field: Field) -> Survey:
        equation = self.equation
        self.surveys.append(survey_of(field, self.mesh, self.degree, equation.limit, self._tol, equation.integrands))
        return self.surveys[-1]

    @functools.cached_property
    def blame(self) -> Blame:
        """The shares in the goals that miss the tolerance."""
        goals = np.flatnonzero(self._estimates.max(axis=0) >= min(self._tol, self.estimate))
        measures = self._estimates.argmax(axis=0)[goals]
        regions = self.goals.regions[:, goals]

        shares = scaled_to(
            self._degree_shares(goals, measures) * self._enlargements[:, None], self.parts["degree"][measures, goals]
        )
        # Once the worst cells are mended, each cell is left with its own part that the lower degree cannot follow.
        table = _above(self.mesh.dim, self.lower, self.degree, self._high.space.order)
        own = np.linalg.norm(table @ self._difference[:, :, goals], axis=1) * self._high.cell_shares[:, measures]
        shares = np.maximum(shares, _OWN * own * regions / self.goals.norms[measures, goals])

        rough = scaled_to(self._change_shares[:, goals], self._changes[measures, goals]) + self._misplaced[:, None]
        return Blame((shares + rough).max(axis=1), rough.max(axis=1))

    def _degree_shares(self, goals: Array, measures: Array) -> Array:
        """Each cell's share (cells, goals) in the difference e of the two degrees.

        ‖e‖₁ = ∫ a ∇e·∇z, where z solves the problem with the source sign(e). That counts the error which a cell causes
        elsewhere, as those at corners do.
        """
        key = goals.tobytes() + measures.tobytes()
        if key in self._known_shares:
            return self._known_shares[key]
        difference = self._difference[:, :, goals]
        signs = self._high.signs(difference, self.goals.regions[:, goals], measures)
        coarse = self._raise @ self._low.dual(self._raise.T @ signs)
        fine = self._high.dual(signs, coarse)
        energies = self._high.system.energies
        self._known_shares[key] = scaled_to(np.sqrt(energies(difference)) * np.sqrt(energies(fine - coarse)), 1.0)
        return self._known_shares[key]


def _least_powers(equation: Equation) -> Array:
    """For each root, the least λ of the singular edges that it touches, or infinity."""
    roots = equation.domain.mesh
    ends, powers = equation.hinges
    at_vertices = np.full(len(roots.points), np.inf)
    np.minimum.at(at_vertices, ends, powers[:, None])
    return at_vertices[roots.cells].min(axis=1)


@functools.cache
def _above(dim: int, lower: int, degree: int, order: int) -> Array:
    """From Bernstein coefficients to orthonormal ones of the part that is orthogonal to the lower degree."""
    weighted = np.sqrt(gauss_rule(dim, order)[1])[:, None] * bernstein_at_gauss(dim, degree, order)
    triangle = np.linalg.qr(weighted, "r")
    raised = elevation(dim, lower, degree)
    return np.linalg.qr(triangle @ raised, "complete").Q[:, raised.shape[1] :].T @ triangle
