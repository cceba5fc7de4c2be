"""The continuum solution, as users hold it."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import ArrayLike

from ..base.arrays import Array, Immutable, as_count, as_positive
from ..base.errors import InputError
from ..base.named_columns import class_order
from ..base.public import public
from ..io.files import PathLike
from ..problem.problem import Problem
from .drawing import draw_regions, draw_solution
from .exact import ExactSolution, Known
from .norms import graded_rule, integrate_powers
from .paraview import write_vtu
from .profile import Profile
from .solution import Solution
from .storage import read_npz, write_npz


@public
class Reference(Immutable):
    """The continuum solution u of a problem. It comes from `solve`, `Reference.exact` or `Reference.load`.

    Attributes
    ----------
    problem, radius, profile
        What was solved.
    tol, error_estimate
        The relative L¹ error that was asked for, and about the most that each column has. Both are 0 if it is exact.

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0, 1], [1, -1]))
    >>> pr.solve(problem)([0, 0.25]).round(6)
    array([0.5 , 0.25])
    """

    def __init__(
        self,
        problem: Problem,
        solution: Solution | ExactSolution,
        tol: float,
        radius: float,
        profile: Profile,
        error_estimate: float,
    ) -> None:
        self.problem = problem
        self.solution = solution
        self.tol = tol
        self.radius = radius
        self.error_estimate = error_estimate
        # A callable is held as its Chebyshev series, which can be stored and pickled.
        self.profile = profile if isinstance(profile, str) else Chebyshev(self._solution.terms.table[0], [0, 1])

    @classmethod
    def exact(cls, problem: Problem, u: Known) -> Reference:
        """A solution that you know, as the reference. It is taken as it is, so it must have the problem's centring.

        Parameters
        ----------
        problem
            The problem that it solves, with the limit of the graphs that it will meet.
        u
            A formula in x, y, z, one for each class, or a callable from points (n, d) to values (n,) or (n, classes).

        Returns
        -------
        Reference

        Examples
        --------
        >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0, 1], [1, -1]))
        >>> pr.Reference.exact(problem, "1/2 - x")([0, 0.25])
        array([0.5 , 0.25])
        """
        if not isinstance(problem, Problem):
            raise InputError(f"Reference.exact takes a Problem first, not {type(problem).__name__}.")
        return cls(problem, ExactSolution(problem, u), tol=0.0, radius=0.0, profile="biweight", error_estimate=0.0)

    @property
    def is_exact(self) -> bool:
        """Whether u was given, and not computed."""
        return isinstance(self.solution, ExactSolution)

    @property
    def formula(self) -> Known | None:
        """What `Reference.exact` was given, and None for a computed reference."""
        return self.solution.given if isinstance(self.solution, ExactSolution) else None

    @property
    def _solution(self) -> Solution:
        if isinstance(self.solution, ExactSolution):
            raise InputError("This needs a reference on a mesh, and this one is exact. Use solve(problem).")
        return self.solution

    def __call__(self, points: ArrayLike) -> Array:
        """u at points of the domain: (n,), or (n, classes). It is ±inf on a Dirac source when dim > 1."""
        if isinstance(self.solution, ExactSolution):
            return self._shaped(self.solution.values(points))
        solution = self._solution
        parts = self.problem.domain.locate(
            points,
            "The evaluation point",
            lambda at: solution.values(*solution.mesh.descend(at.roots, at.points), at.x),
        )
        return self._shaped(np.concatenate(parts))

    def gradient(self, points: ArrayLike) -> Array:
        """∇u, tangent to the domain: (n, d), or (n, d, classes). It is NaN on a Dirac source when dim > 1."""
        if isinstance(self.solution, ExactSolution):
            return self._shaped(self.solution.gradients(points))
        solution, domain = self._solution, self.problem.domain
        parts = domain.locate(
            points,
            "The evaluation point",
            lambda at: solution.gradients(*solution.mesh.descend(at.roots, at.points), at.x),
        )
        return self._shaped(np.concatenate(parts)[:, : domain.ambient] / domain.scale)

    def _shaped(self, values: Array) -> Array:
        return values if self.problem.sources.weights.ndim == 2 else values[..., 0]

    def norm(
        self, p: float = 1, other: Reference | None = None, gradient: bool = False, per_column: bool = False
    ) -> float | Array:
        """The Lᵖ norm of u, or of u − other, with respect to volume. With `gradient`, the W¹ᵖ norm.

        The p-th powers add over columns, unless `per_column`. The norm is inf where the singularity is too strong.
        If both references name their classes, the columns are paired by name.
        """
        p = as_positive(p, "p")
        if p < 1:
            raise InputError(f"p must be at least 1, not {p}.")
        domain, solutions = self.problem.domain, [self._solution]
        if other is not None:
            if not isinstance(other, Reference) or not domain.same_as(other.problem.domain):
                raise InputError("The other reference must be a Reference on the same domain, with the same mesh.")
            if other._solution.coefficients.shape[1] != self._solution.coefficients.shape[1]:
                raise InputError("The two references have different numbers of columns, so they cannot be subtracted.")
            solutions.append(other._ordered(self.problem.sources.classes))
        powers, size = integrate_powers(domain, solutions, p, gradient, min(self.tol, (other or self).tol))
        return size * powers ** (1 / p) if per_column else float(size * powers.sum() ** (1 / p))

    def _ordered(self, classes: tuple[Any, ...] | None) -> Solution:
        """The solution with its columns in the order of `classes`."""
        solution = self._solution
        order = class_order(self.problem.sources.classes, classes)
        if order is None:
            return solution
        terms = solution.terms._replace(weights=solution.terms.weights.take(order, axis=1))
        return dataclasses.replace(solution, coefficients=solution.coefficients.take(order, axis=1), terms=terms)

    def quadrature(self, order: int | None = None) -> tuple[Array, Array]:
        """The points and weights of a rule on the domain that is graded at the sources."""
        domain = self.problem.domain
        x, weights = graded_rule(domain, self._solution, 4 if order is None else as_count(order, "The order", most=20))
        return domain.from_unit(x), weights * domain.scale**domain.dim

    def plot(self, ax: Any = None, column: Any = None) -> Any:
        """Draw u on its domain. A solid is cut by a plane through its first two sources.

        Parameters
        ----------
        ax
            Matplotlib axes. By default they are those of a new pyplot figure.
        column
            The class to draw. By default it is the first.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return draw_solution(self.problem, self, ax, column)

    def plot_regions(self, ax: Any = None) -> Any:
        """Draw the decision regions {x : u_c(x) is the largest}, under the labels.

        Parameters
        ----------
        ax
            Matplotlib axes. By default they are those of a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return draw_regions(self.problem, self, ax)

    def save(self, path: PathLike) -> None:
        """Write a .npz file for `Reference.load`, or a .vtu file for ParaView."""
        suffix = Path(path).suffix.lower()
        if suffix == ".npz":
            figures: dict[str, Any] = {"tol": self.tol, "radius": self.radius, "error_estimate": self.error_estimate}
            figures |= {"profile": self.profile if isinstance(self.profile, str) else None}
            write_npz(path, self.problem, self.solution, figures)
        elif suffix == ".vtu":
            write_vtu(path, self.problem, self._solution)
        else:
            raise InputError(
                f"Cannot save a reference as {path}. Use the suffix .npz to reload it, or .vtu to view it."
            )

    @classmethod
    def load(cls, path: PathLike) -> Reference:
        """A reference that `save` wrote. Its values are identical to those of the original."""
        problem, solution, figures = read_npz(path)
        return cls(problem, solution, **figures)

    def __repr__(self) -> str:
        if isinstance(self.solution, ExactSolution):
            return f"Reference({self.problem!r}, {self.solution.describe()})"
        solution, mollified = self._solution, f", radius={self.radius:g}" if self.radius else ""
        return (
            f"Reference({self.problem!r}{mollified}, error_estimate={self.error_estimate:.2g}, "
            f"{len(solution.mesh)} cells of degree {solution.degree})"
        )
