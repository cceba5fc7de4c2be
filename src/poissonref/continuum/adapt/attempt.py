"""One solve on one mesh at two degrees, with the estimate of its error and the cells that are to blame for it."""

import abc
import functools
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import bernstein_at_gauss, elevation, gauss_rule
from ...geometry.charts.subdivision import Subdivision
from ...problem.fields.field import Field
from ...problem.fields.survey import Survey
from ..elements.mapping import Geometry
from ..elements.mesh import exact_mesh
from ..elements.space import Space
from ..setting import Setting
from .goals import Goals
from .junctions import Junctions, find_junctions
from .level import ROUNDING
from .means import Bound
from .measures import Measures, scaled_to
from .roughness import density_roughness, source_roughness, survey_of

# By dimension, how far below the solution's degree that of its check lies. In a solid a wide gap wastes too much. On a
# curve it costs nothing, and two degrees of the same parity can err alike at the kink that an atom leaves in a cell.
DEGREE_GAPS = (3, 2, 1)
_CORNER_SAFETY = 1.25  # The rate at a corner is that of high degrees, and low ones converge a little more slowly.
_JUNCTION_SAFETY = 2.0  # Until the cells at a junction are tiny, the error there is twice what the rate predicts.
_FEW_SHARP = 0.5  # If fewer of a solid's roots touch sharp edges, judging each by its own edges is worth a dual solve.
_OWN = 0.7  # The share of a cell's own unresolved part that is left once its neighbours are mended.


class Blame(NamedTuple):
    """Each cell's share of the estimate, and the part of that which is due to a rough density or source density."""

    shares: Array
    rough: Array


class Attempt(abc.ABC):
    """The solution at `degree`, checked against one of lower degree that shares none of its quadrature.

    `parts` are the terms of the estimate. Each is a relative L¹ error, with a row for each measure and a column for
    each of the `goals`. A subclass says how the two solutions are found.
    """

    goals: Goals
    _high: Measures
    _fine: Array  # (cells, N, columns): the finite elements' part of the solution.
    _difference: Array  # (cells, N, goals): that of the two degrees.

    def __init__(
        self, setting: Setting, mesh: Subdivision, degree: int, tol: float, accuracy: float, unseen: float
    ) -> None:
        self.setting = setting
        self.mesh = mesh
        self.degree = degree
        self.lower = max(degree - DEGREE_GAPS[mesh.dim - 1], min(degree - 1, 2))
        self._tol = tol
        self._surveys: dict[Field, Survey] = {}
        self._junctions: Junctions | None = None
        self._raise = elevation(mesh.dim, self.lower, degree)
        self._known_shares: dict[bytes, Array] = {}
        self._misplaced = np.zeros(len(mesh))  # Each cell's error in ∫ρ, ∫b and ∫f, which affect all of u alike.
        cells = exact_mesh(Geometry(setting.domain, mesh, in_unit_coordinates=True))
        self._solve(Space.of_degree(cells, degree), Space.of_degree(cells, self.lower), accuracy)
        self._changes = np.zeros(self.goals.norms.shape)  # Of u, by a rough coefficient.
        self._change_shares = np.zeros(self.goals.regions.shape)
        self._examine_density()
        self._examine_source()

        counted = np.isfinite(self.goals.norms)
        self.parts = {
            "degree": self._degree_error(),
            "coefficient": self._changes,
            "integrals": self._misplaced.sum() * counted,
            "unseen": (unseen + self._misplaced_jumps()) * counted,
            "geometry": setting.domain.misfit * counted,
            "rounding": self._rounding(),
            "valleys": self._noise(),
        }
        self._estimates = np.sum(list(self.parts.values()), axis=0)
        self.estimate = float(self._estimates.max())
        # The part of it that no refinement lowers.
        lasting = [self.parts[name] for name in ("unseen", "geometry", "rounding", "valleys")]
        self.floor = float(np.sum(lasting, axis=0).max())
        columns = self._fine.shape[2]
        self.column_estimate = float(self._estimates[:, :columns].max())
        # How much larger the parts of u are than u, which magnifies the errors of quadrature and rounding.
        self.cancellation = max(float(self.goals.cancellation[:, :columns].max()), 1.0)

    @property
    def junctions(self) -> Junctions:
        """The places where jumps of the density meet or bend."""
        if self._junctions is None:
            self._junctions = find_junctions(self.setting, self.mesh)
        return self._junctions

    @property
    def surveys(self) -> list[Survey]:
        """Those of the density and the source densities."""
        setting = self.setting
        return [self._survey(field) for field in filter(None, [setting.problem.density_field, *setting.source_fields])]

    def fresh_start(self, most: float) -> tuple[Setting, Subdivision]:
        """What to go on with, on at most so many cells, if this was the first attempt and is far off."""
        return self.setting, self.mesh

    @abc.abstractmethod
    def _solve(self, high: Space, low: Space, accuracy: float) -> None:
        """Solve on both spaces, and set the attributes that the class declares."""

    @abc.abstractmethod
    def _energies(self, function: Array) -> Array:
        """(cells, columns): the energy of a function of the higher degree."""

    @abc.abstractmethod
    def _dual_difference(self, sources: Array) -> Array:
        """The difference of the two degrees' dual solutions, for sources of the higher degree on each cell."""

    @abc.abstractmethod
    def _change_of_u(self, bound: Bound) -> tuple[Array, Array]:
        """The relative norms (measures, goals) of the change of u when a becomes a′, and the cells' shares in it."""

    @abc.abstractmethod
    def _noise(self) -> Array:
        """(measures, goals): the rounding that valleys magnify."""

    def _rounding(self) -> Array:
        return ROUNDING * self.goals.cancellation

    def _slow_cells(self) -> tuple[Array, Array]:
        """The cells at a singularity r^λ that is no corner of the roots, and each λ."""
        return self.junctions.cells, self.junctions.powers

    def _degree_error(self) -> Array:
        """The difference of the two degrees, enlarged where convergence in the degree is slow."""
        gaps = self._gaps(self.goals.regions)
        self._at_corners = self._enlargements_at_corners(gaps)
        self._enlargements = self._at_corners.copy()
        cells, powers = self._slow_cells()
        np.maximum.at(self._enlargements, cells, _JUNCTION_SAFETY * self._tail(powers))

        if np.ptp(self._enlargements) == 0:
            return self._enlargements[0] * gaps
        # An edge or a junction spoils the solution far away, so its part is found by a dual solve.
        shares = self._degree_shares(np.arange(gaps.shape[1]), gaps.argmax(axis=0))
        return gaps * (self._enlargements @ shares)

    def _enlargements_at_corners(self, gaps: Array) -> Array:
        """For each cell, the factor for the domain's corners and edges. It is usually that of the sharpest for all.

        In a machined part most of the error lies at blunt edges, which converge faster, so each root gets its own.
        """
        least_power = self.setting.hinges[1].min(initial=np.inf)
        worst = max(1.0, _CORNER_SAFETY * self._tail(least_power))
        if self.mesh.dim == 3 and worst > 1 and worst * gaps.max() > self._tol:
            by_root = np.maximum(1.0, _CORNER_SAFETY * self._tail(_least_powers(self.setting)))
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
        facet_error = self.setting.facet_error
        if facet_error is None:
            return 0.0
        domain = self.setting.domain
        roots = domain.mesh
        rounding = domain.frame.rounding
        is_exact = (roots.chart.bulge == 0) & (domain.dim == domain.ambient == 2)  # Only planar meshes are made anew.
        errors = np.where(is_exact, rounding, max(facet_error, rounding))
        widths = roots.dim * roots.heights
        return self._effect_of((errors / widths)[self.mesh.roots])

    def _effect_of(self, changes: Array) -> float:
        """About the relative change of u if each cell conducts more or less by this share."""
        return float((changes @ scaled_to(self._energies(self._fine), 1.0)).max())

    def _examine_density(self) -> None:
        field = self.setting.problem.density_field
        if not field:
            return
        rough = density_roughness(self._survey(field), self._high)
        self._misplaced += rough.errors
        for bound in rough.bounds:
            norms, shares = self._change_of_u(bound)
            self._changes = np.maximum(self._changes, norms)
            self._change_shares = np.maximum(self._change_shares, shares)

    def _examine_source(self) -> None:
        for field in self.setting.source_fields:
            self._misplaced += source_roughness(self._survey(field), self._high)

    def _survey(self, field: Field) -> Survey:
        setting = self.setting
        if field not in self._surveys:
            survey = survey_of(field, self.mesh, self.degree, setting.limit, self._tol, setting.integrands)
            self._surveys[field] = survey
        return self._surveys[field]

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
        if self.mesh.dim == 2:  # There the factor for the corners will enlarge that part too.
            own *= self._at_corners[:, None]
        shares = np.maximum(shares, _OWN * own * regions / self.goals.norms[measures, goals])

        rough = scaled_to(self._change_shares[:, goals], self._changes[measures, goals]) + self._misplaced[:, None]
        return Blame((shares + rough).max(axis=1), rough.max(axis=1))

    def _degree_shares(self, goals: Array, measures: Array) -> Array:
        """Each cell's share (cells, goals) in the difference e of the two degrees.

        ‖e‖₁ = ∫ a ∇e·∇z, where z solves the problem with the source sign(e). That counts the error which a cell causes
        elsewhere, as those at corners do.
        """
        key = goals.tobytes() + measures.tobytes()
        if key not in self._known_shares:
            difference = self._difference[:, :, goals]
            signs = self._high.signs(difference, self.goals.regions[:, goals], measures)
            self._known_shares[key] = scaled_to(self._indicators(difference, signs), 1.0)
        return self._known_shares[key]

    def _indicators(self, difference: Array, signs: Array) -> Array:
        """(cells, goals): bounds on the cells' parts of ∫ a ∇e·∇z."""
        return np.sqrt(self._energies(difference)) * np.sqrt(self._energies(self._dual_difference(signs)))


def _least_powers(setting: Setting) -> Array:
    """For each root, the least λ of the singular edges that it touches, or infinity."""
    roots = setting.domain.mesh
    ends, powers = setting.hinges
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
