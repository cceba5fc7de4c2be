"""A function on a domain, with a search for its narrow features and a measure of how well a mesh resolves it."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, format_point
from ...base.compiled import serial_blas
from ...base.errors import InputError
from ...geometry.charts.simplex import Polynomials, bernstein, bernstein_at_gauss, gauss_rule, lattice, padded
from ...geometry.charts.subdivision import Subdivision, threshold
from ...geometry.domain import Domain
from ..formulas.formula import Formula
from .fitted import Fitted

Function = str | Callable[[Array], ArrayLike]
_BUDGET = 3_000_000  # Evaluations in one fit, past which a mesh is not refined for the function's sake alone.


class Fit(NamedTuple):
    """Least-squares polynomials on the cells of a mesh, and what the samples showed in each cell."""

    mesh: Subdivision
    degree: int
    coefficients: Array
    integral: Array
    magnitude: Array  # The mean of |f|.
    misfit: Array  # The mean of |f − polynomial|, with a share for each probe.
    lowest: Array
    highest: Array


class Probes(NamedTuple):
    """Points at which every fit is checked."""

    roots: Array
    points: Array
    values: Array


class Field:
    """A formula or a callable on a domain, evaluated in unit coordinates and checked at every call."""

    def __init__(
        self, domain: Domain, function: Function, name: str, *, positive: bool, landmarks: Array | None = None
    ) -> None:
        self.domain, self.name, self.positive = domain, name, positive
        self._lock = threading.Lock()
        marks = [] if landmarks is None else [landmarks]
        self.function: Any = function
        if isinstance(function, str):
            self.function = Formula(function)
            if extra := sorted(self.function.used - set("xyz"[: domain.ambient])):
                raise InputError(
                    f"{name} {function!r} uses {extra[0]}, but the domain has only the coordinates "
                    f"{', '.join('xyz'[: domain.ambient])}."
                )
            self.landmarks = self.function.landmarks(*domain.bounds)
            marks.append(self.landmarks.points)
        elif not callable(function):
            raise InputError(f"{name} must be a formula in x, y, z or a callable on points, not {function!r}.")
        self(domain.mesh.points)
        self.probes = self._probed(*_spread(domain.mesh, 2048))
        if marks:
            self.at(domain.nearest(np.vstack(marks)))  # An isolated zero or pole shows only at the exact point.
            self.probes = self.probes_with(domain.to_unit(np.vstack(marks)))
        if isinstance(function, Fitted):
            self.probes = self.probes_with(function.mesh.centres)
        elif self.text is None:
            self.probes = self.probes_with(self._search())

    @property
    def text(self) -> str | None:
        """The formula, or None for a callable."""
        return self.function.text if isinstance(self.function, Formula) else None

    @property
    def may_be_narrow(self) -> bool:
        """Whether it may have jumps, or features that fall between the points of a Gauss rule."""
        return self.text is None or self.landmarks.narrow

    def __call__(self, x: Array) -> Array:
        return self.at(self.domain.from_unit(x))

    def at(self, points: Array) -> Array:
        """The values at points in the user's coordinates."""
        with np.errstate(all="ignore"):
            if self.text is not None:
                values = self.function(*points.T)
            else:
                with self._lock:  # The user's code need not be safe for threads.
                    values = self._call(points)
        good = np.isfinite(values) & (values > 0) if self.positive else np.isfinite(values)
        if not good.all():
            row = good.argmin()
            raise InputError(
                f"{self.name} must be {'positive and ' * self.positive}finite on the whole domain, but is "
                f"{values[row]:.6g} at {format_point(points[row])}. Change it, or the domain."
            )
        return values

    def _call(self, points: Array) -> Array:
        usage = f"{self.name} must map points of shape (n, {points.shape[1]}) to n real numbers"
        try:
            values = np.asarray(self.function(points.copy())).astype(np.float64, casting="same_kind")
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"{usage}, but calling it gave: {error}") from error
        if values.shape == () and len(points) > 1 and any(self._call(points[[row]]) != values for row in (0, -1)):
            raise InputError(f"{usage}, but it returned one number for all of them. Sum along axis=1.")
        if values.shape not in ((), (len(points),), (len(points), 1)):
            raise InputError(f"{usage}, but for n = {len(points)} it returned shape {values.shape}.")
        return np.broadcast_to(values.ravel(), len(points))

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps({key: value for key, value in self.__dict__.items() if key != "_lock"})

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(cloudpickle.loads(state), _lock=threading.Lock())

    def _probed(self, roots: Array, points: Array) -> Probes:
        return Probes(roots, points, self(self.domain.mesh.frames(roots, points).x))

    def probes_with(self, x: Array) -> Probes:
        """The probes, and more at the points of the domain that are closest to x."""
        found = self.domain.find(x)
        inside = padded(np.sqrt([2.0, 3.0, 5.0, 7.0])[: self.domain.dim + 1])  # Off any jump along a facet.
        more = self._probed(found.roots, found.points + 1e-11 * (inside / inside.sum() - found.points))
        return Probes(*map(np.concatenate, zip(self.probes, more, strict=True)))

    def _search(self) -> Array:
        """Where a dense sample shows features: the cells that it takes to follow them, and the extremes in each."""
        dense = self._probed(*_spread(self.domain.mesh, 2**18))
        mesh = self.resolved(1e-6, probes=dense, budget=_BUDGET // 8).mesh
        cells = mesh.descend(dense.roots, dense.points)[0]
        order = np.argsort(dense.values)
        extremes = np.zeros((2, len(mesh)), np.int64)
        extremes[0, cells[order]], extremes[1, cells[order[::-1]]] = order, order[::-1]
        picked = np.unique(extremes)
        return np.vstack([mesh.centres, self.domain.mesh.frames(dense.roots[picked], dense.points[picked]).x])

    def fit(self, mesh: Subdivision, degree: int, probes: Probes | None = None) -> Fit:
        """Fit at Gauss points, and check up to the rim of each cell and at the probes."""
        points, weights, solver, table = fitting_rule(mesh.dim, degree)

        def fit_cells(cells: Array) -> tuple[Array, ...]:
            x, _, volume = mesh.frames_on(cells, points)
            values = self(x).reshape(len(cells), -1)
            gauss = values[:, : len(weights)]
            # Fitting the departure from one value keeps the rounding in proportion to the variation.
            coefficients = (gauss - gauss[:, :1]) @ solver
            misfit = abs(coefficients @ table - (values - gauss[:, :1])).mean(axis=1)
            integral = (gauss * volume.reshape(len(cells), -1)[:, : len(weights)]) @ weights
            return coefficients + gauss[:, :1], integral, abs(gauss) @ weights, misfit, values.min(1), values.max(1)

        parts = zip(*mesh.in_chunks(fit_cells, len(points)), strict=True)
        fit = Fit(mesh, degree, *map(np.concatenate, parts))
        roots, at, values = probes or self.probes
        cells, local = mesh.descend(roots, at)
        residual = abs(Polynomials(fit.coefficients[:, None], mesh.dim, degree)(cells, local)[:, 0] - values)
        np.maximum.at(fit.misfit, cells, residual / len(points))
        np.minimum.at(fit.lowest, cells, values)
        np.maximum.at(fit.highest, cells, values)
        return fit

    def errors(self, fit: Fit) -> Array:
        """Each cell's misfit relative to the function's size: the mean size, or for a density the local one if less."""
        size = max(np.average(fit.magnitude, weights=fit.mesh.volumes), 1e-300)
        return fit.misfit / (np.minimum(fit.magnitude, size) if self.positive else size)

    def resolved(
        self,
        tol: float,
        mesh: Subdivision | None = None,
        degree: int | None = None,
        probes: Probes | None = None,
        budget: int = _BUDGET,
    ) -> Fit:
        """Refine until the mean relative misfit is below `tol`, or the budget of evaluations is spent."""
        mesh = mesh or self.domain.mesh
        if degree is None:
            degree = 12 if mesh.dim < 3 else 7
            while degree > 2 and 2 * len(mesh) * (degree + 1) ** mesh.dim > budget:
                degree -= 1
        most = budget / len(fitting_rule(mesh.dim, degree)[0])
        with serial_blas:
            while True:
                fit = self.fit(mesh, degree, probes)
                errors = self.errors(fit) * mesh.volumes / mesh.volumes.sum()
                if errors.sum() <= tol:
                    return fit
                marked = errors > max(threshold(errors, tol / 2), 1e-3 * errors.max())
                finer = mesh.refined(np.where(marked, 0.6 * mesh.sizes, np.inf), most=most)
                if finer is mesh:
                    return fit
                mesh = finer

    @functools.cached_property
    def integrals(self) -> tuple[float, float, float]:
        """∫f, ∫|f| to a few digits, and a bound on the error of the first, in unit coordinates."""
        curved = self.domain.mesh.chart.bulge.any()
        fit = self.resolved(1e-8, self.domain.mesh.even(128) if curved else None)
        misfit = fit.misfit @ fit.mesh.volumes + (self.function.misfit if isinstance(self.function, Fitted) else 0)
        return float(fit.integral.sum()), float(fit.magnitude @ fit.mesh.volumes), float(misfit)

    def fitted(self) -> Fitted:
        """The function as a piecewise polynomial: to about 11 digits if it is smooth, and 9 in a solid."""
        if isinstance(self.function, Fitted):
            return self.function
        fit = self.resolved(1e-12 if self.domain.dim < 3 else 1e-10)
        floors = fit.lowest / 2 if self.positive else np.full(len(fit.mesh), -np.inf)
        return Fitted(self.domain, fit.mesh, fit.degree, fit.coefficients, floors, float(fit.misfit @ fit.mesh.volumes))


@functools.cache
def fitting_rule(dim: int, degree: int) -> tuple[Array, Array, Array, Array]:
    """Gauss points and then check points, the Gauss weights, and the matrices from values to coefficients and back."""
    gauss, weights = gauss_rule(dim, degree + 1)
    rim = padded(lattice(dim, degree + 1) / (degree + 1) * (1 - 1e-9) + 1e-9 / (dim + 1))
    points, root = np.vstack([gauss, rim]), np.sqrt(weights)
    solver = np.linalg.pinv(bernstein_at_gauss(dim, degree, degree + 1) * root[:, None]) * root
    return points, weights, solver.T, bernstein(dim, degree, points).T


def _spread(mesh: Subdivision, count: int) -> tuple[Array, Array]:
    """About `count` points of a Kronecker sequence, shared between the roots by their measure."""
    steps = np.arange(count) + 0.5
    roots = np.searchsorted(np.cumsum(mesh.volumes), steps * mesh.volumes.sum() / count)
    ratio = (1.6180339887498949, 1.324717957244746, 1.2207440846057596)[mesh.dim - 1]  # x^(d+1) = x + 1
    cuts = np.sort(steps[:, None] * ratio ** -np.arange(1.0, mesh.dim + 1) % 1, axis=1)
    return roots, padded(np.diff(cuts, axis=1, prepend=0, append=1))
