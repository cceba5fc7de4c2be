"""A function on a domain, with a search for its narrow features and a measure of how well a mesh resolves it."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, format_point
from ...base.compiled import serial_blas
from ...base.errors import InputError
from ...base.ties import TINY
from ...formulas.factors import landmarks_by_axis
from ...formulas.formula import COORDINATES, Formula
from ...formulas.switches import points_on_levels, switches
from ...geometry.charts.atlas import CURVED_CELLS
from ...geometry.charts.locate import EXACT, Located
from ...geometry.charts.simplex import padded
from ...geometry.charts.subdivision import HALVING, Subdivision, threshold
from ...geometry.domain import Domain
from ...io.headings import axis_names
from ..data.grid import GridDensity
from ..data.on_mesh import MeshDensity
from ..data.splines import MOST_INTERVALS
from ..products.product import Product
from ..products.recognition import product_of
from .fitted import Fitted
from .fitting import Fit, Probes, fit_on_mesh, fitting_rule
from .mass import meshless_mass
from .rim import layered, rim_of
from .zeros import Zeros

Function = str | Callable[[Array], ArrayLike]

INTEGRAL_TOLERANCE = 1e-8
"""The mean misfit at which a function is integrated. A Gauss rule is then far more exact still, where it is smooth."""

WEIGHTLESS = 1e-6
"""Of the mean. Cells that follow a tail below this would be taken from the peaks, which hold the mass."""

DENSE_POINTS = 2**18
"""A callable has no formula to show its features, so it is tried at this many points."""

_PROBES = 2048  # Few enough to cost nothing in a fit, and enough to show what a coarse mesh misses.
_BUDGET = 3_000_000  # Evaluations in one fit, past which a mesh is not refined for the function's sake alone.
_SEARCH_BUDGET = _BUDGET // 8  # The search only has to find the features, and not to resolve them.
_SEARCH_TOLERANCE = 1e-6  # The default tolerance of a reference, to which a weaker feature adds nothing.
_INWARD = 1e-11  # A probe moves this far into its cell, off any jump along a facet.
_IRRATIONAL = np.sqrt([2.0, 3.0, 5.0, 7.0])  # The direction of that move, along which no mesh or formula has a line.
_MINOR_SHARE = 1e-3  # A cell whose error is below this share of the largest waits for a later round.

# By dimension. A polynomial in a solid has far more coefficients, so less is asked of it.
_DEGREES = {1: 12, 2: 12, 3: 7}
_STORED_TOLERANCES = {1: 1e-12, 2: 1e-12, 3: 1e-10}
_LEAST_DEGREE = 2
_CLEAR = 10.0  # So many times the error of a fitted facet away from it, a point is on the side where it seems to be.


class Field:
    """A formula or a callable on a domain, evaluated in unit coordinates and checked at every call.

    `marks` are the points of the domain's box at which it is known to have features. Its values need no mesh, and its
    fits and integrals do.
    """

    def __init__(
        self, domain: Domain, function: Function, name: str, *, positive: bool, landmarks: Array | None = None
    ) -> None:
        self.domain = domain
        self.name = name
        self.positive = positive
        self.facet_error: float | None = None  # How closely the roots follow its jumps, if they were made to.
        self._lock = threading.Lock()
        self.function: Any = function
        self.marks = np.zeros((0, domain.ambient)) if landmarks is None else landmarks
        if isinstance(function, str):
            self.function = self._parsed(function)
            search = Formula.landmarks if domain.has_mesh else landmarks_by_axis
            self.landmarks = search(self.function, *domain.bounds)
            self.marks = np.vstack([self.marks, self.landmarks.points])
        elif isinstance(function, GridDensity | MeshDensity):
            domain.require_mesh("A density from data", "Give a formula or a callable.")
            if not positive:
                raise InputError(f"{name} must be a formula or a callable. Only the sampling density may be data.")
            self.marks = np.vstack([self.marks, function.landmarks_in(domain)])
            self.facet_error = EXACT if isinstance(function, MeshDensity) else None
        elif not callable(function):
            raise InputError(f"{name} must be a formula in x, y, z or a callable on points, not {function!r}.")

        # A bad value is refused now, and not in the middle of a study.
        if domain.has_mesh and not self.is_constant:
            self.probes  # noqa: B018
        else:
            self.at(domain.scattered(_PROBES))
            self._check_marks()

    def _parsed(self, text: str) -> Formula:
        formula = Formula(text)
        coordinates = COORDINATES[: self.domain.ambient]
        if extra := sorted(formula.used - set(coordinates)):
            raise InputError(
                f"{self.name} {text!r} uses {extra[0]}, but the domain has only the coordinates "
                f"{', '.join(axis_names(self.domain.ambient))}."
            )
        return formula

    @functools.cached_property
    def zeros(self) -> Zeros:
        """Those of a density."""
        return Zeros(self.domain, self._unchecked, self.marks)

    @functools.cached_property
    def product(self) -> Product | None:
        """A density on a box as a product with one factor for each axis, if it is one."""
        with np.errstate(all="ignore"):
            return product_of(self)

    @property
    def vanishes(self) -> bool:
        """Whether it is a density with a zero on the boundary."""
        return self.positive and len(self.zeros.places) > 0

    def _check_marks(self, is_inside: Array | bool = False) -> None:
        """An isolated zero or pole shows only at the exact point. A mark that is known to be inside is not moved."""
        if len(self.marks):
            points = self.marks.copy()
            is_moved = ~np.broadcast_to(is_inside, len(points))
            if is_moved.any():
                points[is_moved] = self.domain.nearest(points[is_moved])
            self.at(points)

    def on_fitted_mesh(self, domain: Domain, facet_error: float | None) -> Field:
        """The same function on the same domain, whose roots now follow the jumps and kinks of any formula."""
        field = Field.__new__(Field)
        vars(field).update({key: value for key, value in vars(self).items() if key not in ("probes", "integrals")})
        field.domain = domain
        if facet_error is not None and self.data is not None:
            field.facet_error = facet_error + (self.facet_error or 0.0)
        if facet_error is not None and self.text is not None:
            field.facet_error = facet_error
            field.landmarks = self.function.landmarks(*domain.bounds, jumps=False)
            found = domain.find(domain.to_unit(self.marks))
            is_clear = ~_are_on_facets(domain, found, _CLEAR * facet_error)
            field.marks = self.marks[is_clear]
            field.probes = field._spread_and_marked(Located(*(array[is_clear] for array in found)))
        elif self.has_loose_bounds:
            field.marks = np.vstack([self.marks, points_on_levels(self.function, *domain.bounds)])
        return field

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps({key: value for key, value in self.__dict__.items() if key not in ("_lock", "zeros")})

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(cloudpickle.loads(state), _lock=threading.Lock())

    @property
    def text(self) -> str | None:
        """The formula, or None for a callable."""
        return self.function.text if isinstance(self.function, Formula) else None

    @property
    def data(self) -> GridDensity | MeshDensity | None:
        """The function, if it is given by values."""
        return self.function if isinstance(self.function, GridDensity | MeshDensity) else None

    @property
    def is_constant(self) -> bool:
        """Whether it is a formula that mentions no coordinate."""
        return self.text is not None and not self.function.used

    @property
    def is_linear_on_roots(self) -> bool:
        """Whether it is data that are joined linearly, on roots that follow all their kinks."""
        has_spline = isinstance(self.function, GridDensity) and self.function.interpolation != "linear"
        return self.data is not None and self.facet_error is not None and not has_spline

    @property
    def may_be_narrow(self) -> bool:
        """Whether it may have jumps in the roots, or features that fall between the points of a Gauss rule."""
        return self.text is None or self.landmarks.narrow

    @property
    def may_hide_walls(self) -> bool:
        """Whether a thin feature shows only where a point hits it, and neither in bounds nor in the roots."""
        is_smoothed = isinstance(self.function, GridDensity) and (self.function.intervals or np.inf) <= MOST_INTERVALS
        return self.has_loose_bounds or (self.text is None and self.facet_error is None and not is_smoothed)

    @property
    def has_loose_bounds(self) -> bool:
        """Whether it is a formula whose narrow features interval arithmetic may fail to find in a cell."""
        if self.text is None or not self.function.repeats_a_variable:
            return False
        return self.may_be_narrow or (self.facet_error is None and switches(self.function))

    @property
    def may_jump(self) -> bool:
        """Whether it may have jumps at all, or changes that are as quick. One that is not periodic jumps at a seam."""
        return self.may_be_narrow or self.facet_error is not None or self.domain.period is not None

    # Values.

    def __call__(self, x: Array) -> Array:
        """The values at points in unit coordinates. Those of a density stay above the floor of its zeros."""
        values = self.at(self.domain.from_unit(x))
        return np.maximum(values, self.zeros.floor) if self.positive and self.zeros.floor else values

    def at(self, points: Array) -> Array:
        """The values at points in the user's coordinates. Where a density may be zero and is, it is `TINY`."""
        values = self._unchecked(points)
        is_good = np.isfinite(values)
        if self.positive:
            is_good &= values > 0
        if is_good.all():
            return values
        refused = np.flatnonzero(~is_good)
        if self.positive:
            refused = refused[~self.zeros.excuses(points[refused], values[refused])]
        if len(refused):
            raise self._refusal(points[refused[0]], values[refused[0]])
        return np.where(is_good, values, TINY)

    def _refusal(self, point: Array, value: float) -> InputError:
        if self.positive and value == 0 and len(self.zeros.stray):  # The point itself may lie in a harmless tail.
            point = self.zeros.stray[0]
        wanted = "positive and finite" if self.positive else "finite"
        allowed = " It may fall to zero only at the boundary." if self.positive else ""
        return InputError(
            f"{self.name} must be {wanted} on the whole domain, but is {value:.6g} at {format_point(point)}.{allowed} "
            "Change it, or the domain."
        )

    def _unchecked(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            if self.text is not None:
                return self.function(*points.T)
            if self.data is not None:
                return self.data(points)
            with self._lock:  # The user's code need not be safe for threads.
                return self._call(points)

    def _call(self, points: Array) -> Array:
        count, width = points.shape
        usage = f"{self.name} must map points of shape (n, {width}) to n real numbers"
        try:
            values = np.asarray(self.function(points.copy())).astype(np.float64, casting="same_kind")
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"{usage}, but calling it gave: {error}") from error
        # One number is a constant only if single points get it too.
        if values.shape == () and count > 1 and any(self._call(points[[row]]) != values for row in (0, -1)):
            raise InputError(f"{usage}, but it returned one number for all of them. Sum along axis=1.")
        if values.shape not in ((), (count,), (count, 1)):
            raise InputError(f"{usage}, but for n = {count} it returned shape {values.shape}.")
        return np.broadcast_to(values.ravel(), count)

    # Probes.

    @functools.cached_property
    def probes(self) -> Probes:
        """Points all over the domain, and on each feature that is known or that a search finds."""
        marks = self.domain.find(self.domain.to_unit(self.marks)) if len(self.marks) else None
        probes = self._spread_and_marked(marks)
        if isinstance(self.function, Fitted):
            return self._extended(probes, self.function.mesh.centres)
        if isinstance(self.function, MeshDensity):
            return self._extended(probes, self.domain.mesh.centres)
        if self.text is None and self.data is None:
            return self._extended(probes, self._search())
        return probes

    def probes_with(self, x: Array) -> Probes:
        """The probes, and more at the points of the domain that are closest to x."""
        return self._extended(self.probes, x)

    def _spread_and_marked(self, marks: Located | None) -> Probes:
        """The probes all over the domain, and those at the marks, which have been located."""
        self(self.domain.mesh.points)  # A pole at a corner is refused too.
        probes = self._probed(*self.domain.atlas.spread(_PROBES))
        if marks is None or not len(marks.x):
            return probes
        self._check_marks(marks.distance == 0)
        return self._joined(probes, marks)

    def _probed(self, roots: Array, points: Array) -> Probes:
        x = self.domain.mesh.frames(roots, points).x
        return Probes(roots, points, self(x))

    def _extended(self, probes: Probes, x: Array) -> Probes:
        return self._joined(probes, self.domain.find(x))

    def _joined(self, probes: Probes, found: Located) -> Probes:
        inside = padded(_IRRATIONAL[: self.domain.dim + 1])
        inward = inside / inside.sum() - found.points
        more = self._probed(found.roots, found.points + _INWARD * inward)
        return Probes(*map(np.concatenate, zip(probes, more, strict=True)))

    def _search(self) -> Array:
        """Where a dense sample shows features: the cells that it takes to follow them, and the extremes in each."""
        dense = self._probed(*self.domain.atlas.spread(DENSE_POINTS))
        mesh = self.resolved(_SEARCH_TOLERANCE, probes=dense, budget=_SEARCH_BUDGET).mesh
        cells = mesh.descend(dense.roots, dense.points)[0]

        # Of the points that are written to one cell, the last one stays.
        rising = np.argsort(dense.values)
        falling = rising[::-1]
        extremes = np.zeros((2, len(mesh)), np.int64)
        extremes[0, cells[rising]] = rising
        extremes[1, cells[falling]] = falling
        picked = np.unique(extremes)
        at_extremes = self.domain.mesh.frames(dense.roots[picked], dense.points[picked]).x
        return np.vstack([mesh.centres, at_extremes])

    # Fits.

    def fit(self, mesh: Subdivision, degree: int, probes: Probes | None = None) -> Fit:
        """Polynomials of this degree on the mesh, checked at its own probes or at these."""
        return fit_on_mesh(self, mesh, degree, probes or self.probes)

    def errors(self, fit: Fit, depth: float = 0.0) -> Array:
        """Each cell's misfit relative to the function's size: the mean size, or for a density the local one if less.

        The local size counts down to the share `depth` of the mean. The rim of a zero is left to its layers.
        """
        mean_size = max(np.average(fit.magnitude, weights=fit.mesh.volumes), TINY)
        if not self.positive:
            return fit.misfit / mean_size
        sizes = np.clip(fit.magnitude, depth * mean_size, mean_size)
        if self.zeros.floor:
            sizes[fit.lowest <= self.zeros.floor] = mean_size
        if self.vanishes:
            sizes[rim_of(self, fit.mesh)] = np.inf
        return fit.misfit / sizes

    def resolved(
        self,
        tol: float,
        mesh: Subdivision | None = None,
        degree: int | None = None,
        probes: Probes | None = None,
        budget: int = _BUDGET,
        depth: float = 0.0,
    ) -> Fit:
        """Refine until the mean of the `errors` is below `tol`, or the budget of evaluations is spent."""
        mesh = mesh or self.domain.mesh
        if degree is None:
            degree = _affordable_degree(mesh, budget)
        points_a_cell = len(fitting_rule(mesh.dim, degree)[0])
        with serial_blas:
            while True:
                fit = self.fit(mesh, degree, probes)
                errors = self.errors(fit, depth) * mesh.volumes / mesh.volumes.sum()
                if errors.sum() <= tol:
                    return fit
                marked = errors > max(threshold(errors, tol / 2), _MINOR_SHARE * errors.max())
                finer = mesh.refined(np.where(marked, HALVING * mesh.sizes, np.inf), most=budget / points_a_cell)
                if finer is mesh:
                    return fit
                mesh = finer

    @functools.cached_property
    def integrals(self) -> tuple[float, float, float]:
        """∫f, ∫|f| to a few digits, and a bound on the error of the first, in unit coordinates."""
        mesh = self.domain.mesh
        if mesh.chart.bulge.any():
            mesh = mesh.even(CURVED_CELLS)
        fit = self.resolved(INTEGRAL_TOLERANCE, self._layered(mesh, INTEGRAL_TOLERANCE), depth=WEIGHTLESS)
        error = fit.misfit @ fit.mesh.volumes
        if isinstance(self.function, Fitted):
            error += self.function.misfit
        return float(fit.integral.sum()), float(fit.magnitude @ fit.mesh.volumes), float(error)

    @functools.cached_property
    def _meshless_total(self) -> float:
        return meshless_mass(self)

    @property
    def total(self) -> float:
        """The integral of a density, in the user's units."""
        domain = self.domain
        return self.integrals[0] * domain.scale**domain.dim if domain.has_mesh else self._meshless_total

    def mass(self, mesh: Subdivision, degree: int, tol: float) -> float:
        """∫ρ with a misfit of `tol`, and so a far smaller error, from a mesh that resolves ρ but for its rim."""
        with serial_blas:
            mesh = layered(self, mesh, degree, [1], tol, np.inf)
        return float(self.resolved(tol, mesh, degree, depth=1.0).integral.sum())

    def fitted(self) -> Fitted:
        """The function as a piecewise polynomial: to about 11 digits if it is smooth, and 9 in a solid."""
        if isinstance(self.function, Fitted):
            return self.function
        tol = _STORED_TOLERANCES[self.domain.mesh.dim]
        fit = self.resolved(tol, self._layered(self.domain.mesh, tol))
        floors = fit.lowest / 2 if self.positive else np.full(len(fit.mesh), -np.inf)  # A density stays positive.
        misfit = float(fit.misfit @ fit.mesh.volumes)
        return Fitted(self.domain, fit.mesh, fit.degree, fit.coefficients, floors, misfit)

    def _layered(self, mesh: Subdivision, tol: float) -> Subdivision:
        """With layers along any zeros and steep roots, which may take a part of the budget."""
        degree = _affordable_degree(mesh, _BUDGET)
        most = _BUDGET / 4 / len(fitting_rule(mesh.dim, degree)[0])
        with serial_blas:
            return layered(self, mesh, degree, [1], tol / 2, most)


def _are_on_facets(domain: Domain, found: Located, distance: float) -> Array:
    """Whether each point of the domain is so close to a facet of its root that its value may be from the other side."""
    heights = domain.mesh.heights[found.roots]
    return (found.distance == 0) & (found.points[:, : domain.dim + 1].min(axis=1) * heights < distance)


def _affordable_degree(mesh: Subdivision, budget: int) -> int:
    """The highest degree at which the Gauss points, and about as many check points, are within the budget."""
    degree = _DEGREES[mesh.dim]
    while degree > _LEAST_DEGREE and 2 * len(mesh) * (degree + 1) ** mesh.dim > budget:
        degree -= 1
    return degree
