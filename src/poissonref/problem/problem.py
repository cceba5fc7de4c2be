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
from ..base.rounding import sum_rounding
from ..geometry.charts.simplex import gauss_rule
from ..geometry.domain import MAX_CELLS, Domain
from ..io.files import PathLike
from .fields.field import Field, Function
from .fields.sampling import Envelope
from .identity.fingerprint import fingerprint
from .labels.measure import Measure
from .labels.sources import Sources
from .limit import Limit
from .method import Method, as_method

MAX_SAMPLES = 200_000_000

_BALANCED = 1e-9  # The share of a measure's size that its total may have, for parts that were typed as decimals.


@public
class Problem(Immutable):
    """An experiment: a domain, a density ρ on it, a method and its labels.

    For Poisson learning its limit is −div(ρ²∇u) = sources, with zero flux through the boundary, ∫ρ = 1 and ∫ρ²u = 0.

    Parameters
    ----------
    domain
        A `Box`, `Ball`, `Sphere`, `Polygon` or `Mesh`.
    sources
        The labels as `Sources`, or any `Measure` of total zero.
    density
        A formula in x, y, z, or a callable on points (n, d). It is normalised here, and is uniform by default.
    limit
        Puts other powers of ρ in place of the two ρ². Pass `graph.limit`.
    method
        A `Method` or its name. It is Poisson learning by default.
    exact
        A formula for the solution, or one for each class, which stands in for `solve`.
    landmarks
        Points at features of a callable density that are too narrow to be found by sampling it.

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0], [2]), pr.Sources([0.5, 1.5], [1, -1]), density="1 + x")
    >>> problem.density([0, 2]).round(6)
    array([0.25, 0.75])
    """

    sources: Sources | Measure
    limit: Limit
    source_field: Field | None
    exact: str | tuple[str, ...] | None

    def __init__(
        self,
        domain: Domain,
        sources: Sources | Measure,
        density: Function | None = None,
        limit: Limit | None = None,
        *,
        method: Method | str | None = None,
        exact: str | Sequence[str] | None = None,
        landmarks: ArrayLike | None = None,
    ) -> None:
        if not isinstance(domain, Domain):
            raise InputError(
                f"The domain must be a Box, Ball, Sphere, Polygon, Mesh or read_domain(path), not {domain!r}."
            )
        self.domain = domain
        self.method = as_method(method)
        self.exact = exact if exact is None or isinstance(exact, str) else tuple(exact)
        if isinstance(constant := as_scalar(density), numbers.Real):
            density = str(constant)
        marks = None if landmarks is None else domain.as_points(landmarks, "The landmark")
        field = None if density is None else Field(domain, density, "The density", positive=True, landmarks=marks)
        self.uniform = field is None or (field.text is not None and not field.function.used)
        self.density_field = None if self.uniform else field  # Not normalised.
        self._pose(sources, Limit() if limit is None else limit)

    def _pose(self, sources: Sources | Measure, limit: Limit) -> None:
        if not isinstance(sources, Sources | Measure):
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
            sources = self._placed_sources(sources)
        else:
            if sources.density is not None:
                field = Field(self.domain, sources.density, "The source density", positive=False)
            sources = self._balanced(self._placed_measure(sources), field)
        self.__dict__.update(sources=sources, limit=limit, source_field=field)

    def _placed_sources(self, sources: Sources) -> Sources:
        """The sources in the domain's coordinates, and inside it."""
        given = sources.points.astype(np.float32) if sources.single_precision else sources.points
        points = self.domain.admitted(given, "The source point")
        if np.array_equal(points, sources.points):
            return sources
        return Sources(points, sources.weights, sources.classes, values=sources.values)

    def _placed_measure(self, measure: Measure) -> Measure:
        """The measure in the domain's coordinates, and inside it."""
        domain = self.domain
        points = domain.admitted(measure.points, "The source point") if len(measure.points) else measure.points
        polylines = []
        for given, mass in measure.polylines:
            vertices = domain.as_points(given, "The polyline point")
            if domain.contains(vertices).all():  # Otherwise the points along it are refused, below.
                vertices = domain.admitted(vertices, "The polyline point")
            polylines.append((vertices, mass))
        placed = Measure(points, measure.weights, measure.density, polylines, measure.rho)
        if polylines:
            domain.locate(placed.line_atoms(10_000)[0], "The polyline point", len)
        before = [measure.points, *(vertices for vertices, _ in measure.polylines)]
        after = [points, *(vertices for vertices, _ in polylines)]
        return measure if all(map(np.array_equal, before, after)) else placed

    def _balanced(self, measure: Measure, field: Field | None) -> Measure:
        """The measure, without the imbalance that single precision leaves. Any other is an InputError."""
        masses = measure.masses
        spread, spread_size, spread_error = np.array(field.integrals if field else (0.0, 0.0, 0.0)) * self._unit_volume
        total = masses.sum() + spread
        size = abs(masses).sum() + spread_size
        if abs(total) <= _BALANCED * size + spread_error:
            return measure
        if abs(total) > sum_rounding(masses) * abs(masses).sum() + spread_error:
            raise InputError(
                f"The sources are unbalanced: the measure has a total of {total:.6g}, and the Neumann problem needs "
                f"zero. Change a part by that much, or spread the difference with rho={measure.rho - total:.12g}."
            )
        masses -= total * abs(masses) / abs(masses).sum()
        weights, line_masses, rho = np.split(masses, [len(measure.weights), -1])
        polylines = [(vertices, mass) for (vertices, _), mass in zip(measure.polylines, line_masses, strict=True)]
        return Measure(measure.points, weights, measure.density, polylines, rho[0])

    @classmethod
    def load(cls, path: PathLike) -> Problem:
        """The problem in a TOML file."""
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
        problem._pose(self.sources if sources is None else sources, self.limit if limit is None else limit)
        if problem.sources is not self.sources or problem.limit != self.limit:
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
        return {key: value for key, value in self.__dict__.items() if key != "_envelope"}

    def __repr__(self) -> str:
        field = self.density_field
        density = f", density={field.text or field.function!r}" if field else ""
        limit = f", limit={self.limit!r}" if self.limit != Limit() else ""
        method = f", method={self.method!r}" if self.method != Method() else ""
        return f"Problem({self.domain!r}, {self.sources!r}{density}{limit}{method})"

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash that tells problems apart, and that the last bits of their numbers almost never change."""
        return fingerprint(self)

    @property
    def _unit_volume(self) -> float:
        return self.domain.scale**self.domain.dim

    def density(self, points: ArrayLike) -> Array:
        """ρ at points of the domain."""
        field = self.density_field
        if field is None:
            count = sum(self.domain.locate(points, "The point", lambda found: len(found.roots)))
            return np.full(count, 1 / self.domain.measure)
        values = np.concatenate(self.domain.locate(points, "The point", lambda found: field(found.x)))
        return values / (field.integrals[0] * self._unit_volume)

    def source_density(self, points: ArrayLike) -> Array:
        """The density, with respect to volume, of the part of the sources that has one."""
        clean = self.domain.as_points(points)
        field = self.source_field
        rho = self.sources.rho if isinstance(self.sources, Measure) else 0.0
        return rho * self.density(points) + (field.at(clean) if field else 0.0)

    @functools.cached_property
    def _envelope(self) -> Envelope:
        return Envelope(self.domain, self.density_field)

    def sample(self, n: int, seed: Any = 0, include_labels: bool = False) -> Array:
        """n independent points from the density. With `include_labels`, the labelled points are the first of the n."""
        labels = self.sources.points[: None if include_labels else 0].reshape(-1, self.domain.ambient)
        count = as_count(n, "The number of samples n", least=max(len(labels), 1), most=MAX_SAMPLES)
        try:
            rng = np.random.default_rng(as_scalar(seed))
        except (TypeError, ValueError):
            raise InputError(f"The seed must be a non-negative whole number or a Generator, not {seed!r}.") from None
        points = self._envelope.sample(count, rng)
        points[: len(labels)] = labels
        return points

    def quadrature(self, count: int) -> tuple[Array, Array]:
        """At least `count` evenly spread nodes, and their masses ρ dx: the graph's nodes at n = ∞."""
        mesh = self.domain.mesh.even(as_count(count, "The number of nodes", most=MAX_CELLS))
        masses = mesh.integrals(2, self.density_field)
        return self.domain.from_unit(mesh.centres), masses / masses.sum()

    def atoms(self, count: int) -> tuple[Sources, float]:
        """The sources with each spread part as about `count` atoms, and a bound on W₁ between the two."""
        measure = self.sources
        if isinstance(measure, Sources):
            return measure, 0.0
        count = as_count(count, "The number of atoms", most=MAX_CELLS)
        parts = [measure.line_atoms(count)] if measure.polylines else []
        if self.source_field:
            parts.append(_cell_atoms(self.source_field, self._unit_volume, count))
        if measure.rho:
            field = self.density_field or Field(self.domain, "1", "The density", positive=True)
            parts.append(_cell_atoms(field, measure.rho / field.integrals[0], count))
        points = np.vstack([measure.points.reshape(-1, self.domain.ambient), *(part[0] for part in parts)])
        spread = np.concatenate([part[1] for part in parts])
        excess = measure.weights.sum() + spread.sum()  # The error of the quadrature.
        spread -= excess * abs(spread) / max(abs(spread).sum(), 1e-300)
        bound = sum(part[2] for part in parts) + abs(excess) * self.domain.diameter
        return Sources(points, np.concatenate([measure.weights, spread])), float(bound)


def _cell_atoms(field: Field, factor: float, count: int) -> tuple[Array, Array, float]:
    """The centres and masses of cells under factor · field, and a bound on the cost of moving the mass there."""
    domain = field.domain
    coarse = domain.mesh.even(count)
    fit = field.resolved(1e-5, coarse, degree=3)
    fine, (points, weights) = fit.mesh, gauss_rule(domain.dim, 2)
    centres = coarse.centres
    owners = coarse.descend(fine.roots, fine.corners[:, : domain.dim + 1].mean(axis=1))[0]
    x, _, volume = fine.frames_on(np.arange(len(fine)), points)
    mass = abs(field(x) * volume).reshape(len(fine), -1) * weights
    squares = ((x.reshape(len(fine), -1, 3) - centres[owners, None]) ** 2).sum(axis=2)
    cost = np.sqrt(mass.sum(axis=1) * (mass * squares).sum(axis=1)).sum()  # By Cauchy–Schwarz.
    cost += fit.misfit @ (fine.volumes * coarse.sizes[owners])
    masses = factor * np.bincount(owners, fit.integral, len(coarse))
    return domain.from_unit(centres), masses, float(abs(factor) * domain.scale * cost)
