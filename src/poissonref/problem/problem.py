"""The continuum problem: a domain, a density and sources."""

from __future__ import annotations

import copy
import functools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, Immutable, as_count, as_scalar
from ..base.errors import InputError
from ..base.public import public
from ..base.ties import TINY
from ..formulas.columns import Columns
from ..formulas.formula import Formula
from ..geometry.domain import MAX_CELLS, Domain
from ..geometry.membership import run_inside
from ..geometry.shapes.given import as_domain
from ..geometry.shapes.meshless import spread_points
from ..io.files import PathLike
from .fields.atoms import cell_atoms
from .fields.field import Field, Function
from .fields.sampling import Envelope
from .fields.thinning import Thinning
from .fitting import LabelledMesh, fitted_mesh, mesh_for_labels, rebalanced
from .identity.fingerprint import fingerprint
from .labels.joining import among_classes, joined_labels
from .labels.measure import Measure
from .labels.placing import balanced_measure, placed_measure, placed_sources
from .labels.regions import Region
from .labels.sources import Sources
from .limit import Limit
from .method import Method, as_method
from .posedness import require_density_at
from .products.product import Product

MAX_SAMPLES = 200_000_000

_MASS_ORDER = 2  # Of the Gauss rule for the mass of a small cell. It is more exact than the cell's one node is.


@public
class Problem(Immutable):
    """An experiment: a domain, a density ρ on it, a method and its labels.

    For Poisson learning its limit is −div(ρ²∇u) = sources, with zero flux through the boundary, ∫ρ = 1 and ∫ρ²u = 0.

    Parameters
    ----------
    domain
        A `Box`, `Ball`, `Sphere`, `Polygon`, `Implicit`, `Mapped` or `Mesh`, or a shapely polygon.
    sources
        The labels as `Sources`, or any `Measure` of total zero. It is None if no points are labelled.
    density
        A formula in x, y, z, a callable on points (n, d), a `GridDensity` or a `MeshDensity`. It is normalised here,
        and is uniform by default.
    limit
        Puts other powers of ρ in place of the two ρ². Pass `graph.limit`.
    method
        A `Method` or its name. It is Poisson learning by default.
    regions, boundary
        For the methods that hold the solution at its labels: a list of `Region`, and the label of the whole boundary,
        which is a number or a formula, or a list with one for each class.
    exact
        A formula for the solution, or one for each class, which stands in for `solve`.
    landmarks
        Points at features of a callable density that are too narrow to be found by sampling it.

    Attributes
    ----------
    domain, sources, regions, boundary, method, limit, exact
        What was given, after checking.
    uniform : bool
        Whether the density is constant.

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0], [2]), pr.Sources([0.5, 1.5], [1, -1]), density="1 + x")
    >>> problem.density([0, 2]).round(6)
    array([0.25, 0.75])
    """

    sources: Sources | Measure
    regions: tuple[Region, ...]
    boundary: Columns | None
    limit: Limit
    source_field: Field | None
    exact: str | tuple[str, ...] | None

    def __init__(
        self,
        domain: Domain,
        sources: Sources | Measure | None = None,
        density: Function | None = None,
        limit: Limit | None = None,
        *,
        method: Method | str | None = None,
        regions: Sequence[Region] = (),
        boundary: Any = None,
        exact: str | Sequence[str] | None = None,
        landmarks: ArrayLike | None = None,
    ) -> None:
        domain = as_domain(domain)
        self.domain = domain
        self.method = as_method(method)
        self.exact = exact if exact is None or isinstance(exact, str) else tuple(exact)
        if isinstance(constant := as_scalar(density), numbers.Real):
            density = str(constant)
        marks = None if landmarks is None else domain.as_points(landmarks, "The landmark")
        field = None
        if density is not None:
            field = Field(domain, density, "The density", positive=True, landmarks=marks)
        self.uniform = field is None or field.is_constant
        self.density_field = None if self.uniform else field  # Not normalised.
        self._pose(sources, regions, boundary, Limit() if limit is None else limit)

    def _pose(self, sources: Sources | Measure | None, regions: Sequence[Region], boundary: Any, limit: Limit) -> None:
        """Set the parts that `replace` may change."""
        if not isinstance(sources, Sources | Measure | None):
            raise InputError(
                f"The sources must be Sources or a Measure, not {type(sources).__name__}. Try Sources.from_labels."
            )
        if not isinstance(limit, Limit):
            raise InputError(f"The limit must be a Limit, such as graph.limit, not {limit!r}.")
        if isinstance(sources, Measure) and sources.is_atomic:
            sources = Sources(sources.points, sources.weights)
        if isinstance(sources, Measure) and not self.method.has_sources:
            raise InputError(f"A Measure is a source term, and {self.method.title} has none. Give labelled points.")
        field = None
        if isinstance(sources, Sources):
            sources = placed_sources(sources, self.domain)
        elif sources is not None:
            if sources.density is not None:
                self.domain.require_mesh("A source density", "Give point sources.")
                field = Field(self.domain, sources.density, "The source density", positive=False)
            sources = balanced_measure(placed_measure(sources, self.domain), field)
        labels = joined_labels(self.domain, self.method, sources, regions, boundary)
        if self.density_field and self.method.has_sources:
            require_density_at(labels.sources, self.density_field)
        self.__dict__.update(labels._asdict(), limit=limit, source_field=field)

    @classmethod
    def load(cls, path: PathLike) -> Problem:
        """The problem in a problem file.

        Parameters
        ----------
        path
            A TOML file. The meshes and tables that it names are found relative to it.

        Returns
        -------
        Problem

        Examples
        --------
        >>> import pathlib
        >>> _ = pathlib.Path("interval.toml").write_text('''
        ... domain = {shape = "box", lower = [0], upper = [1]}
        ... labels = {points = [0.25, 0.75], values = [1, -1]}
        ... ''')
        >>> pr.Problem.load("interval.toml")
        Problem(Box([0.0], [1.0]), Sources(2 points in 1D))
        """
        from .files.problem_file import read_problem_file

        return cls(**read_problem_file(path).problem)

    def replace(self, sources: Sources | Measure | None = None, limit: Limit | None = None) -> Problem:
        """The same domain, density and method, with other sources or another limit.

        An `exact` formula is dropped if either changes, since it solves the problem as it was.

        Parameters
        ----------
        sources, limit
            As for `Problem`. One that is None stays.

        Returns
        -------
        Problem
        """
        problem = copy.copy(self)
        problem.__dict__.pop("fingerprint", None)
        if sources is None:
            sources = self.sources
        elif isinstance(sources, Sources) and (self.regions or self.boundary):
            sources = among_classes(sources, self.sources.classes)
        problem._pose(sources, self.regions, self.boundary, self.limit if limit is None else limit)
        if problem.source_field or self.source_field:
            problem.__dict__.pop("_fitted_mesh", None)
        if sources is not self.sources or problem.limit != self.limit:
            problem.__dict__["exact"] = None
        return problem

    def plot(self, ax: Any = None) -> Any:
        """Draw the density ρ, and on it the labels in the colours of their classes.

        Parameters
        ----------
        ax
            Matplotlib axes. By default they are those of a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from .drawing import draw_problem

        return draw_problem(self, ax)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "_sampler"}

    def __repr__(self) -> str:
        field = self.density_field
        density = f", density={field.text or field.function!r}" if field else ""
        limit = f", limit={self.limit!r}" if self.limit != Limit() else ""
        method = f", method={self.method!r}" if self.method != Method() else ""
        regions = f", regions={list(self.regions)!r}" if self.regions else ""
        boundary = f", boundary={self.boundary!r}" if self.boundary else ""
        return f"Problem({self.domain!r}, {self.sources!r}{density}{limit}{method}{regions}{boundary})"

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash that tells problems apart, and that the last bits of their numbers almost never change."""
        return fingerprint(self)

    @functools.cached_property
    def _fitted_mesh(self) -> tuple[Domain, Field | None, Field | None] | None:
        """The domain with roots that follow the formulas, and the density and the source density on it."""
        found = fitted_mesh(self)
        if found is None:
            return None
        density, source = (field and field.on_fitted_mesh(*found) for field in (self.density_field, self.source_field))
        return found.domain, density, source

    @property
    def fitted(self) -> Problem:
        """The same problem, on a mesh that follows the jumps and kinks of its formulas where one can."""
        if self._fitted_mesh is None:
            return self
        domain, density, source = self._fitted_mesh
        problem = _on_other_roots(self, domain, density, source)
        if source and isinstance(self.sources, Measure):
            problem.__dict__["sources"] = rebalanced(self.sources, source)
        return problem

    @property
    def is_given_by_points(self) -> bool:
        """Whether `sources` holds all that is to be learnt: no regions, no boundary value and no data."""
        return self.method.has_labels and not self.regions and self.boundary is None

    @property
    def _unit_volume(self) -> float:
        return self.domain.scale**self.domain.dim

    def density(self, points: ArrayLike) -> Array:
        """The sampling density ρ, normalised so that ∫ρ dx = 1.

        Parameters
        ----------
        points
            Points of the domain, of shape (n, d).

        Returns
        -------
        numpy.ndarray
            n values.
        """
        domain = self.domain
        field = self._fitted_mesh[1] if self._fitted_mesh else self.density_field
        if field is None:
            counts = run_inside(domain, domain.closest, points, "The point", lambda found: len(found.x))
            return np.full(sum(counts), 1 / domain.measure)
        values = run_inside(domain, domain.closest, points, "The point", lambda at: field.at(domain.from_unit(at.x)))
        return np.concatenate(values) / field.total

    def source_density(self, points: ArrayLike) -> Array:
        """The density f + rho · ρ, with respect to volume, of the part of the sources that has one.

        Parameters
        ----------
        points
            Points of the domain, of shape (n, d).

        Returns
        -------
        numpy.ndarray
            n values. They are zero unless the sources are a `Measure`.
        """
        clean = self.domain.as_points(points)
        field = self.source_field
        rho = self.sources.rho if isinstance(self.sources, Measure) else 0.0
        return rho * self.density(points) + (field.at(clean) if field else 0.0)

    @functools.cached_property
    def _sampler(self) -> Envelope | Thinning | Product:
        if not self.domain.has_mesh and self.density_field and (product := self.density_field.product):
            product.require_resolved()
            return product
        sampler = Envelope if self.domain.has_mesh else Thinning
        return sampler(self.domain, self.density_field)

    def sample(self, n: int, seed: Any = 0, include_labels: bool = False) -> Array:
        """Independent points x₁, …, xₙ with the density ρ.

        Parameters
        ----------
        n
            The number of points.
        seed
            A whole number or a `numpy.random.Generator`. Another version of NumPy may draw another sample from it.
        include_labels
            Whether the labelled points take the place of the first of the n.

        Returns
        -------
        numpy.ndarray
            Of shape (n, d).

        Examples
        --------
        >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0, 1], [1, -1]), density="1 + 2*x")
        >>> points = problem.sample(100_000)
        >>> points.shape, bool(abs(points.mean() - 7 / 12) < 0.005)
        ((100000, 1), True)
        """
        labels = self.sources.points.reshape(-1, self.domain.ambient)
        if not include_labels:
            labels = labels[:0]
        count = as_count(n, "The number of samples n", least=max(len(labels), 1), most=MAX_SAMPLES)
        try:
            rng = np.random.default_rng(as_scalar(seed))
        except (TypeError, ValueError):
            raise InputError(f"The seed must be a non-negative whole number or a Generator, not {seed!r}.") from None
        points = self._sampler.sample(count, rng)
        points[: len(labels)] = labels
        return points

    def quadrature(self, count: int) -> tuple[Array, Array]:
        """A rule ∫f ρ dx ≈ Σ mᵢ f(xᵢ) with evenly spread nodes: the graph's nodes at n = ∞.

        Parameters
        ----------
        count
            The least number of nodes.

        Returns
        -------
        nodes : numpy.ndarray
            The xᵢ, of shape (n, d).
        masses : numpy.ndarray
            The mᵢ, which sum to 1.
        """
        count = as_count(count, "The number of nodes", most=MAX_CELLS)
        if not self.domain.has_mesh:
            nodes = spread_points(self.domain, count)
            masses = self.density_field.at(nodes) if self.density_field else np.ones(len(nodes))
            return nodes, masses / masses.sum()
        mesh = self.domain.mesh.even(count)
        masses = mesh.integrals(_MASS_ORDER, self.density_field)
        return self.domain.from_unit(mesh.centres), masses / masses.sum()

    def atoms(self, count: int) -> tuple[Sources, float]:
        """Atoms Σ cᵢ δ_zᵢ that stand for the sources f, and a bound on W₁(f, Σ cᵢ δ_zᵢ).

        Parameters
        ----------
        count
            About how many atoms each part gets that is spread out.

        Returns
        -------
        atoms : Sources
        bound : float
            It is 0 if the sources are atoms already.
        """
        measure = self.sources
        if isinstance(measure, Sources):
            return measure, 0.0
        count = as_count(count, "The number of atoms", most=MAX_CELLS)
        parts = []
        if measure.polylines:
            parts.append(measure.line_atoms(count))
        if self.source_field:
            parts.append(cell_atoms(self.source_field, self._unit_volume, count))
        if measure.rho:
            self.domain.require_mesh("Spreading a part of a Measure like ρ", "Give point sources.")
            field = self.density_field or Field(self.domain, "1", "The density", positive=True)
            parts.append(cell_atoms(field, measure.rho / field.integrals[0], count))
        places, masses, costs = zip(*parts, strict=True)

        spread = np.concatenate(masses)
        excess = measure.weights.sum() + spread.sum()  # The error of the quadrature.
        spread -= excess * abs(spread) / max(abs(spread).sum(), TINY)
        bound = sum(costs) + abs(excess) * self.domain.diameter

        points = np.vstack([measure.points.reshape(-1, self.domain.ambient), *places])
        return Sources(points, np.concatenate([measure.weights, spread])), float(bound)


def fitted_to(
    problem: Problem, conditions: Sequence[Formula] = (), formulas: Sequence[Formula] = ()
) -> tuple[Problem, LabelledMesh]:
    """As `Problem.fitted`, for a method without sources. See `mesh_for_labels` for what else the roots follow."""
    found = mesh_for_labels(problem, conditions, formulas)
    density = problem.density_field and problem.density_field.on_fitted_mesh(found.domain, found.density_error)
    return _on_other_roots(problem, found.domain, density, None), found


def _on_other_roots(given: Problem, domain: Domain, density: Field | None, source: Field | None) -> Problem:
    problem = copy.copy(given)
    problem.__dict__.update(domain=domain, density_field=density, source_field=source, _fitted_mesh=None)
    problem.__dict__.pop("_sampler", None)
    return problem


def with_parts(given: Problem, **parts: object) -> Problem:
    """The problem with other labels or another method, which are taken as they are."""
    problem = copy.copy(given)
    problem.__dict__.update(parts, exact=None)
    problem.__dict__.pop("fingerprint", None)
    return problem
