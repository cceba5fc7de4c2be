"""A finite-element solution as the source of a reference's values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.locate import Located
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain
from .evaluator import Evaluator, Singularities
from .solution import Solution


class ComputedSolution(Evaluator):
    """u = χS + R, on the cells of a domain."""

    knows_its_poles = True

    def __init__(self, domain: Domain, solution: Solution) -> None:
        self._domain = domain
        self.solution = solution

    def values(self, points: Any) -> Array:
        return self._located(points, self.values_in)

    def gradients(self, points: Any) -> Array:
        return self._located(points, self.gradients_in)

    def describe(self) -> str:
        return f"{len(self.mesh)} cells of degree {self.solution.degree}"

    @property
    def domain(self) -> Domain:
        return self._domain

    @property
    def mesh(self) -> Subdivision:
        return self.solution.mesh

    @property
    def singularities(self) -> Singularities:
        terms = self.solution.terms
        return Singularities(terms.centres, terms.weights, terms.radius)

    def values_in(self, roots: Array, at: Array, x: Array) -> Array:
        return self.solution.values(*self.mesh.descend(roots, at), x)

    def gradients_in(self, roots: Array, at: Array, x: Array) -> Array:
        in_unit_coordinates = self.solution.gradients(*self.mesh.descend(roots, at), x)
        return in_unit_coordinates[:, : self.domain.ambient] / self.domain.scale

    def plus(self, constants: Array) -> "ComputedSolution":
        """u with one of these added to each column."""
        return ComputedSolution(self.domain, self.solution.plus(constants[:, None]))

    def _located(self, points: Any, evaluate: Callable[[Array, Array, Array], Array]) -> Array:
        def on_run(at: Located) -> Array:
            if self.domain.period is not None:  # A source on a seam is at its lower end, to the last bit.
                x = self.domain.into_box(at.x)
                at = at if np.array_equal(x, at.x) else self.domain.find(x)
            return evaluate(at.roots, at.points, at.x)

        return np.concatenate(self.domain.locate(points, "The evaluation point", on_run))
