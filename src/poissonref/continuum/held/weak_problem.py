"""What all methods share whose solution is held at labels on regions and on the boundary."""

import numpy as np

from ...base.arrays import Array
from ...base.ties import TINY
from ...geometry.charts.subdivision import Subdivision
from ...problem.problem import Problem
from ..adapt.start import most_cells
from ..driver.discretisation import Discretisation, Solved
from ..driver.weak_problem import WeakProblem
from ..solver.held import HeldSystem
from .corners import held_hinges
from .labels import Held, HeldLabels

_MISSED = 0.1  # Of the labels' misfit. Most of it oscillates and fades at once, or shows between the two degrees.


class HeldProblem(WeakProblem):
    """It fits the given problem to its `labels`, and knows the corners that those make."""

    def __init__(self, problem: Problem) -> None:
        self.labels = labels = HeldLabels(problem)
        super().__init__(labels.problem, labels.columns)
        self.facet_error = labels.facet_error
        ends, powers = held_hinges(self, labels.is_free, labels.facets, labels.jumps)
        self.hinges = (np.vstack([self.hinges[0], ends]), np.append(self.hinges[1], powers))

    def first_mesh(self, mesh: Subdivision, degree: int, tol: float) -> Subdivision:
        return self.labels.graded(mesh, most_cells(self, degree) / 2)

    def solved(self, on: Discretisation, held: Held, unknowns: Array, system: HeldSystem) -> Solved:
        """The result for the driver, from the unknowns of the solution."""
        coefficients = held.on_cells(on.space, unknowns)
        norms = on.norms(coefficients, np.ones(held.misfits.shape, bool)).min(axis=0)
        # A label that the polynomials have missed altogether is all of the solution.
        missed = _MISSED * held.misfits
        errors = missed / np.maximum(np.maximum(norms, missed.sum(axis=0)), TINY)
        return Solved(coefficients, system, errors=errors.max(axis=1))
