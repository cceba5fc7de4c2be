"""A problem whose solution is held at labelled points, in unit coordinates."""

import abc
from collections.abc import Callable

import numpy as np

from ...base.arrays import Array, format_point
from ...base.errors import ConvergenceError, InputError
from ...geometry.charts.locate import Located
from ...geometry.charts.subdivision import Subdivision
from ...problem.labels.sources import Sources
from ...problem.posedness import require_density_at
from ...problem.problem import Problem, fitted_to
from ..assembly.atoms import atom_load
from ..driver.discretisation import Discretisation
from ..driver.run import adapt
from ..driver.weak_problem import WeakProblem
from ..evaluation.computed import ComputedSolution
from ..evaluation.solution import Solution
from ..reference import Reference
from ..setting import Foci
from ..singular.angles import conductances
from .evaluator import HeldAtPoints
from .places import Places

# By dimension, the power of a cell's size like which the error at its label falls. It is about 2, but refinement raises
# the excess of such a cell to the power d, and with many labels too many cells cost more than another round.
_RATES = (2.0, 3.0, 5.0)
_SMALLEST = 1e-10  # In a smaller cell, the rounding of a label's position would show.


class AtPoints(WeakProblem, abc.ABC):
    """The labels `values` (labels, columns) at the distinct points `located`.

    The `extra` of what `solve` returns is a `RadialSum` or a `Quotient`, or None if the polynomials are all of u.
    """

    def __init__(self, problem: Problem) -> None:
        if reason := obstacle(problem):
            raise InputError(reason)
        if problem.density_field:
            require_density_at(problem.sources, problem.density_field, "The labelled point")
        fitted = fitted_to(problem)[0]
        self.located, self.values = _distinct_labels(fitted)
        super().__init__(fitted, columns=self.values.shape[1])
        self.places = Places(self.domain, self.located.x)
        self.foci = Foci(self.located, _RATES[self.domain.dim - 1], least=_SMALLEST)
        self._require_apart()

    def first_mesh(self, mesh: Subdivision, degree: int, tol: float) -> Subdivision:
        """The cut-off of each label has to be 1 around it."""
        return self.places.set_apart(mesh)

    def rho_on(self, on: Discretisation) -> Callable[[Array], Array]:
        """`on.rho` as a function of position."""
        peak = np.unravel_index(on.rho.argmax(), on.rho.shape)
        factor = on.rho[peak] / self.density(on.x[peak][None])[0]
        return lambda x: factor * self.density(x)

    def around_labels(self, function: Callable[[Array], Array]) -> Array:
        """θ f at each label, where the domain fills the share θ of the full angle. Each side of a jump has its f."""
        return conductances(self.domain.mesh, self.located, function)

    def sources(self, on: Discretisation, weights: Array) -> Array:
        """The load Σᵢ weightsᵢ v(zᵢ)."""
        return atom_load(on.space, self.located.roots, self.located.points, weights)

    def _require_apart(self) -> None:
        reaches = self.places.reaches
        if reaches.min() < _SMALLEST:
            place = self.domain.from_unit(self.places.x[[reaches.argmin()]])[0]
            raise ConvergenceError(
                f"The reference cannot be computed: two labelled points at {format_point(place)} are closer than "
                "cells can tell apart. Give them the same coordinates, which averages their labels, or drop one."
            )


def solve_at_points(problem: Problem, limit: AtPoints, tol: float) -> Reference:
    """The reference, to this tolerance."""
    domain = limit.domain
    if (limit.values == limit.values[0]).all():
        level = np.tile(limit.values[0][:, None], (len(domain.mesh), 1, domain.dim + 1))
        constant = ComputedSolution(domain, Solution.of_polynomials(domain.mesh, 1, level))
        return Reference(problem, constant, tol, 0.0, "biweight", 0.0)
    attempt = adapt(limit, tol)
    u = attempt.solved.extra
    evaluator = ComputedSolution(domain, attempt.solution) if u is None else HeldAtPoints(domain, u, limit.values)
    return Reference(problem, evaluator, tol, 0.0, "biweight", attempt.estimate)


def obstacle(problem: Problem) -> str | None:
    """Why the limit is not computed, if it is not."""
    if problem.is_given_by_points:
        return None
    return (
        f"The limit of {problem.method.title} is computed for labelled points only, and this problem labels regions "
        "or the boundary. The graph side takes those. For their limit use Laplace learning, or give the problem an "
        "`exact` formula."
    )


def _distinct_labels(problem: Problem) -> tuple[Located, Array]:
    """Labels in one place are averaged, as they are on a node."""
    domain = problem.domain
    labels = problem.sources
    assert isinstance(labels, Sources)
    found = domain.find(domain.into_box(domain.to_unit(labels.points)))
    _, first, slots = np.unique(found.x + 0.0, axis=0, return_index=True, return_inverse=True)  # −0 becomes 0.
    values = labels.values.reshape(len(labels), -1)
    totals = np.zeros((len(first), values.shape[1]))
    np.add.at(totals, slots.ravel(), values)
    return Located(*(array[first] for array in found)), totals / np.bincount(slots.ravel())[:, None]
