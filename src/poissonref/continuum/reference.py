"""The continuum solution, as users hold it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, Immutable, as_count, as_positive
from ..base.errors import InputError
from ..base.named_columns import class_order
from ..base.public import public
from ..io.files import PathLike
from ..problem.problem import Problem
from .drawing import draw_regions, draw_solution
from .evaluation.computed import ComputedSolution
from .evaluation.eigenfunctions import Eigenfunctions, Eigenspace
from .evaluation.evaluator import Evaluator
from .evaluation.exact import ExactSolution, Known
from .evaluation.graded import graded_rule
from .evaluation.norms import Summand, integrate_powers
from .poles.evaluator import HeldAtPoints
from .saving.paraview import write_vtu
from .saving.schema import Saved, read_npz, write_npz
from .singular.profile import Profile

if TYPE_CHECKING:
    import skfem

    from .evaluation.handover import SingularPart

_ORDER = 4  # Gauss points a direction. On the graded mesh they give about six digits.
_HIGHEST_ORDER = 20  # A solid then has 8,000 points in each cell.


@public
class Reference(Immutable):
    """The continuum solution u of a problem. It comes from `solve`, `Reference.exact` or `Reference.load`.

    Parameters
    ----------
    problem, radius, profile, tol, error_estimate
        The attributes of these names.
    evaluator
        The source of its values.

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
        evaluator: Evaluator,
        tol: float,
        radius: float,
        profile: Profile,
        error_estimate: float,
    ) -> None:
        self.problem = problem
        self.evaluator = evaluator
        self.tol = tol
        self.radius = radius
        self.profile = profile
        self.error_estimate = error_estimate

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
        return isinstance(self.evaluator, ExactSolution)

    @property
    def formula(self) -> Known | None:
        """What `Reference.exact` was given, and None for a computed reference."""
        return self.evaluator.given if isinstance(self.evaluator, ExactSolution) else None

    @property
    def eigenvalues(self) -> Array:
        """Those of a spectrum, ascending and with zero first. Each column of the values is the eigenfunction of one."""
        return self._spectrum().eigenvalues[: self.problem.method.parameters["count"]]

    @property
    def eigenspaces(self) -> tuple[Eigenspace, ...]:
        """A spectrum in groups of equal or nearly equal eigenvalues, up to 1.05 times the last of `eigenvalues`."""
        return self._spectrum().eigenspaces

    def _spectrum(self) -> Eigenfunctions:
        if not isinstance(self.evaluator, Eigenfunctions):
            raise InputError("This reference has no eigenvalues. Solve a problem whose method is 'spectrum'.")
        return self.evaluator

    def __call__(self, points: ArrayLike, outside: str = "raise") -> Array:
        """u(x). It is ±inf on a Dirac source when dim > 1.

        Parameters
        ----------
        points
            Of shape (n, d).
        outside
            What a point outside the domain gets: "raise" an InputError, or "nan", which suits a grid.

        Returns
        -------
        numpy.ndarray
            Of shape (n,), or (n, classes).

        Examples
        --------
        >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0, 1], [1, -1]))
        >>> pr.solve(problem)([0.25, 1.5], outside="nan").round(6)
        array([0.25,  nan])
        """
        return self._shaped(self._evaluated(self.evaluator.values, points, outside))

    def gradient(self, points: ArrayLike, outside: str = "raise") -> Array:
        """∇u(x), tangent to the domain. It is NaN on a Dirac source when dim > 1.

        Parameters
        ----------
        points
            Of shape (n, d).
        outside
            What a point outside the domain gets: "raise" an InputError, or "nan".

        Returns
        -------
        numpy.ndarray
            Of shape (n, d), or (n, d, classes).
        """
        return self._shaped(self._evaluated(self.evaluator.gradients, points, outside))

    def _evaluated(self, evaluate: Callable[[Any], Array], points: ArrayLike, outside: str) -> Array:
        if outside == "raise":
            return evaluate(points)
        if outside != "nan":
            raise InputError(f'outside must be "raise" or "nan", not {outside!r}.')
        domain = self.problem.domain
        is_inside = domain.contains(points)
        inside = domain.split_dropped(points)[0][is_inside]
        # As bare doubles, points that were forgiven for their single precision would count as outside.
        nearest = domain.nearest(inside)
        is_rounded = np.linalg.norm(nearest - inside, axis=1, keepdims=True) > domain.slack * domain.scale / 2
        values = evaluate(np.where(is_rounded, nearest, inside))
        result = np.full((len(is_inside), *values.shape[1:]), np.nan)
        result[is_inside] = values
        return result

    def _shaped(self, values: Array) -> Array:
        """Without the axis of the columns, if the sources have none."""
        return values if self.problem.sources.weights.ndim == 2 else values[..., 0]

    def norm(
        self, p: float = 1, other: Reference | None = None, gradient: bool = False, per_column: bool = False
    ) -> float | Array:
        """(∫ |u|ᵖ dx)^(1/p), with respect to volume. It is inf where the singularity is too strong.

        Parameters
        ----------
        p
            The exponent, from 1.
        other
            A reference on the same domain, to take the norm of u − other. Named classes are paired by name.
        gradient
            Whether to add ∫ |∇u|ᵖ dx, which gives the W¹ᵖ norm.
        per_column
            Whether to keep the columns apart. Otherwise their p-th powers add.

        Returns
        -------
        float or numpy.ndarray

        Examples
        --------
        >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0, 1], [1, -1]))
        >>> round(pr.solve(problem).norm(1), 6)
        0.25
        """
        p = as_positive(p, "p")
        if p < 1:
            raise InputError(f"p must be at least 1, not {p}.")
        self.problem.domain.require_mesh("A norm by volume", "Take means over problem.sample or problem.quadrature.")
        summands = [Summand(1, self.evaluator, slice(None))]
        if other is not None:
            summands.append(self._subtracted(other))
        if gradient:
            for reference in (self, other or self):
                reference._require_resolved_cones(p)
        tol = min(self.tol, (other or self).tol)
        powers, size = integrate_powers(self.problem.domain, summands, p, gradient, tol)
        return size * powers ** (1 / p) if per_column else float(size * powers.sum() ** (1 / p))

    def _require_resolved_cones(self, p: float) -> None:
        """A computed p-Laplacian is flat in its cells at a labelled point. They have a size below tol."""
        problem = self.problem
        has_cones = problem.method.name in ("p-laplace", "game") and problem.domain.dim == 2
        if has_cones and len(problem.sources.points) and isinstance(self.evaluator, ComputedSolution):
            greatest = problem.method.parameters["p"] - 1
            if p > greatest:
                raise InputError(
                    f"At a labelled point the gradient grows like r^{-1 / greatest:.2g}, so its norm for p = {p:g} is "
                    f"infinite or cannot be resolved. Use p ≤ {greatest:g}."
                )

    def _subtracted(self, other: Reference) -> Summand:
        if not isinstance(other, Reference) or not self.problem.domain.same_as(other.problem.domain):
            raise InputError("The other reference must be a Reference on the same domain, with the same mesh.")
        ours = self.problem.sources
        theirs = other.problem.sources
        if np.prod(ours.weights.shape[1:]) != np.prod(theirs.weights.shape[1:]):
            raise InputError("The two references have different numbers of columns, so they cannot be subtracted.")
        return Summand(-1, other.evaluator, class_order(theirs.classes, ours.classes) or slice(None))

    def quadrature(self, order: int | None = None) -> tuple[Array, Array]:
        """A rule ∫ f dx ≈ Σ wᵢ f(xᵢ) on the domain that is graded at the sources, so f may be singular as u is.

        Parameters
        ----------
        order
            The Gauss points a direction in a cell: 4 by default, and at most 20.

        Returns
        -------
        points, weights : numpy.ndarray
            Of shapes (n, d) and (n,).
        """
        self.problem.domain.require_mesh("A graded rule", "Problem.quadrature gives an even one.")
        order = _ORDER if order is None else as_count(order, "The order", most=_HIGHEST_ORDER)
        return graded_rule(self.evaluator, order)

    def to_skfem(self) -> tuple[skfem.CellBasis, Array, SingularPart]:
        """u = R + χS, with the remainder R as a finite-element function of scikit-fem.

        Returns
        -------
        basis : skfem.Basis
            Bernstein elements on the exact geometry, in the problem's coordinates. Stock forms assemble on it.
        remainder : numpy.ndarray
            The coefficients of R, of shape (basis.N,) or (basis.N, classes). They are not values at nodes.
        singular : callable
            χS at points of shape (n, d). `singular.gradient` gives its gradient.

        Examples
        --------
        >>> reference = pr.solve(pr.Problem(pr.Ball([0, 0], 1), pr.Sources([[0.5, 0], [-0.5, 0]], [1, -1])))
        >>> basis, remainder, singular = reference.to_skfem()
        >>> x = reference.problem.sample(100)
        >>> bool(abs(basis.probes(x.T) @ remainder + singular(x) - reference(x)).max() < 1e-12)
        True
        """
        from .evaluation.handover import hand_over

        self.problem.domain.require_mesh("to_skfem", "Call the reference on points instead.")
        if not isinstance(self.evaluator, ComputedSolution):
            raise InputError(
                "This reference is exact, so it has no finite elements. Solve the problem without `exact`."
            )
        if isinstance(self.evaluator, HeldAtPoints):
            raise InputError(
                f"The limit of {self.problem.method.title} is not handed over to scikit-fem. Evaluate the reference at "
                "the points of your own basis instead."
            )
        return hand_over(self.evaluator, self._shaped)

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
        """Write the reference to a file. A write that fails leaves an earlier file whole.

        Parameters
        ----------
        path
            Its suffix is .npz for `Reference.load`, or .vtu for ParaView.
        """
        suffix = Path(path).suffix.lower()
        if suffix == ".npz":
            saved = Saved(self.problem, self.evaluator, self.tol, self.radius, self.profile, self.error_estimate)
            write_npz(path, saved)
        elif suffix == ".vtu":
            self.problem.domain.require_mesh("A file for ParaView", "Save the reference as .npz.")
            write_vtu(path, self.problem, self.evaluator)
        else:
            raise InputError(
                f"Cannot save a reference as {path}. Use the suffix .npz to reload it, or .vtu to view it."
            )

    @classmethod
    def load(cls, path: PathLike) -> Reference:
        """A reference that `save` wrote, in this release or in any earlier one.

        Parameters
        ----------
        path
            The .npz file.

        Returns
        -------
        Reference
            Its values are identical to those of the original.
        """
        return cls(*read_npz(path))

    def __repr__(self) -> str:
        mollified = f", radius={self.radius:g}" if self.radius else ""
        estimate = "" if self.is_exact else f", error_estimate={self.error_estimate:.2g}"
        return f"Reference({self.problem!r}{mollified}{estimate}, {self.evaluator.describe()})"
