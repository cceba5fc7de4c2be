"""A solution that the user knows, as a formula or a callable."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle
import numpy as np

from ...base.arrays import Array, format_point
from ...base.errors import InputError
from ...base.names import excerpt
from ...base.periodic import shortest
from ...formulas.formula import Formula
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain
from ...problem.fields.field import Field
from ...problem.problem import Problem
from ..singular.copies import with_copies
from .evaluator import Evaluator, Singularities

Known = str | Sequence[str] | Callable[[Array], Any]

STEP = 1e-6
"""Of the domain's diameter. Differences over this step lose about as many digits to rounding as to curvature."""

NORMAL = 1e-3
"""A direction in which steps along the domain are shorter than this share of a full step is normal to it."""

# The mesh for integrals. A Gauss rule has about twice the digits of a fit with as many points.
_DEGREE = 4
_MISFIT = 1e-4
_EVALUATIONS = 2_000_000


class ExactSolution(Evaluator):
    """u as it was given. `formulas` has one for each column, or is None for a callable."""

    knows_its_poles = False

    def __init__(self, problem: Problem, u: Known) -> None:
        if problem.method.has_eigenvalues:
            raise InputError("A formula gives no eigenvalues, so it cannot stand in for a spectrum. Use solve.")
        self._problem = problem
        self._columns = math.prod(problem.sources.weights.shape[1:])
        self._lock = threading.Lock()  # The user's code need not be safe for threads.
        self.given = u
        self.function = u if callable(u) else None
        self.formulas = None if callable(u) else self._parsed(u)
        self.values(problem.domain.scattered(8))  # A wrong shape or name shows now, and not in a study.

    def _parsed(self, u: Any) -> list[Formula]:
        texts = [u] if isinstance(u, str) else u
        if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
            raise InputError(f"The exact solution must be a formula, a list of them or a callable, not {excerpt(u)}.")
        if len(texts) != self._columns:
            raise InputError(
                f"The problem has {self._columns} column(s), and the exact solution {len(texts)} formula(s). Give one "
                "for each class, in sorted order."
            )
        return [Formula(text) for text in texts]

    def values(self, points: Any) -> Array:
        return self._at(self._problem.domain.admitted(points, "The evaluation point"))

    def gradients(self, points: Any) -> Array:
        return self._differences(self._problem.domain.admitted(points, "The evaluation point"))

    @property
    def domain(self) -> Domain:
        return self._problem.fitted.domain

    @functools.cached_property
    def mesh(self) -> Subdivision:
        """Refined until polynomials follow each column, so that a narrow feature is in its integrals."""
        mesh = self.domain.mesh
        for column in range(self._columns):
            marks = None if self.formulas is None else self.formulas[column].landmarks(*self.domain.bounds).points
            values = functools.partial(self._away_from_sources, column=column)
            field = Field(self.domain, values, "The exact solution", positive=False, landmarks=marks)
            mesh = field.resolved(_MISFIT, mesh, _DEGREE, budget=_EVALUATIONS).mesh
        return mesh

    def _away_from_sources(self, x: Array, column: int) -> Array:
        """The rules are graded at the sources anyway."""
        return np.nan_to_num(self._at(x)[:, column], posinf=0.0, neginf=0.0)

    @property
    def singularities(self) -> Singularities:
        """Where the problem has atoms."""
        domain = self._problem.domain
        sources = self._problem.sources
        x = domain.into_box(domain.to_unit(sources.points.reshape(-1, domain.ambient)))
        centres, originals = with_copies(domain.find(x).x, domain.unit_period)
        weights = sources.weights.reshape(len(x), self._columns)[originals]
        return Singularities(centres, weights * self._problem.method.has_sources, radius=0.0)

    def values_in(self, roots: Array, at: Array, x: Array) -> Array:
        return self._at(self._problem.domain.from_unit(x))

    def gradients_in(self, roots: Array, at: Array, x: Array) -> Array:
        return self._differences(self._problem.domain.from_unit(x))

    def _differences(self, x: Array) -> Array:
        """The gradients, from points of the domain on both sides of each point."""
        domain = self._problem.domain
        offsets = STEP * domain.diameter * np.eye(domain.ambient)
        ahead = domain.nearest((x[:, None] + offsets).reshape(-1, domain.ambient))
        behind = domain.nearest((x[:, None] - offsets).reshape(-1, domain.ambient))
        steps = shortest(ahead - behind, domain.period).reshape(len(x), domain.ambient, domain.ambient)
        rises = (self._at(ahead) - self._at(behind)).reshape(len(x), domain.ambient, self._columns)
        gradients = np.linalg.pinv(steps, NORMAL) @ rises
        gradients[np.isinf(self._at(x)).any(axis=1)] = np.nan
        return gradients

    def _at(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            if self.formulas is not None:
                values = np.column_stack([formula(*x.T) for formula in self.formulas])
            else:
                with self._lock:
                    values = self._called(x)
        if not np.isfinite(values).all():
            self._mend_at_sources(x, values)
        return values

    def _called(self, x: Array) -> Array:
        assert self.function is not None
        shape = "n values" if self._columns == 1 else f"shape (n, {self._columns})"
        usage = f"The exact solution must map points of shape (n, {x.shape[1]}) to {shape}"
        try:
            values = np.asarray(self.function(x.copy())).astype(np.float64, casting="same_kind")
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"{usage}, but calling it gave: {error}") from error
        if values.shape != (len(x), self._columns) and not (self._columns == 1 and values.shape == (len(x),)):
            raise InputError(f"{usage}, but for n = {len(x)} it returned shape {values.shape}.")
        return values.reshape(len(x), self._columns)

    def _mend_at_sources(self, x: Array, values: Array) -> None:
        """Only on a Dirac source may u be undefined. It is infinite there, whatever a formula makes of 0 · ∞."""
        sources = self._problem.sources
        weights = sources.weights.reshape(len(sources.points), self._columns)
        for row in np.flatnonzero(~np.isfinite(values).all(axis=1)):
            offsets = shortest(sources.points.reshape(-1, x.shape[1]) - x[row], self._problem.domain.period)
            here = ~offsets.any(axis=1)
            if not (self._problem.method.has_sources and here.any()):
                raise InputError(
                    f"The exact solution must be finite away from the sources, but is {format_point(values[row])} at "
                    f"{format_point(x[row])}. Change it there."
                )
            undefined = ~np.isfinite(values[row])
            values[row, undefined] = np.copysign(np.inf, weights[here].sum(axis=0))[undefined]

    def describe(self) -> str:
        return "exact: " + ("a callable" if self.formulas is None else ", ".join(f.text for f in self.formulas))

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps({key: value for key, value in vars(self).items() if key not in ("_lock", "mesh")})

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state), _lock=threading.Lock())
