"""Laplace learning's limit (1.3): div(ρ²∇u) = 0, with u = g on the labels and zero flux elsewhere.

The labels are regions or the boundary. A point has no capacity unless the domain is a curve.
"""

from ...base.errors import InputError
from ...problem.problem import Problem
from .. import forms
from ..driver.discretisation import Discretisation, Solved
from ..driver.run import solve_weakly
from ..held.weak_problem import HeldProblem
from ..reference import Reference
from ..singular.profile import Profile


class Laplace(HeldProblem):
    """∫ a ∇u·∇v = 0 for all v that vanish on the labels."""

    def solve(self, on: Discretisation) -> Solved:
        held = self.labels.on(on.space)
        system = on.system(on.matrix(forms.stiffness, a=on.a), held.is_held)
        u = system.solve(values=held.values, guess=on.guess)
        return self.solved(on, held, u, system)


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    if problem.domain.dim > 1 and len(problem.sources.points):
        raise InputError(
            f"Laplace learning has no useful limit with labelled points in {problem.domain.dim} dimensions: a point "
            f"has no capacity, so the graph solution tends to {without_points(problem)}, with a spike at each point. "
            "Label small regions in their place, or use Poisson learning, 'properly' or 'pwll'. The graph side still "
            "runs."
        )
    return solve_weakly(problem, Laplace(problem), tol)


def without_points(problem: Problem) -> str:
    """What is left of the solution when the labelled points are forgotten."""
    return "a constant" if problem.is_given_by_points else "the solution for the other labels alone"
