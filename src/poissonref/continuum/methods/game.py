"""The limit of the game-theoretic p-Laplacian, which is that of p-Laplace learning if the density is continuous.

The game tends to that equation divided by ρᶜ|∇u|^(p−2), in which ρ enters by the drift ∇log ρ. At a jump of ρ a graph's
drift stays bounded however great the jump is, so the slopes on its two sides have another ratio.
"""

from ...base.errors import InputError
from ...problem.problem import Problem
from ..nonlinear.jumps import jumping_facets, jumps_within_roots
from ..reference import Reference
from ..singular.profile import Profile
from .p_laplace import DEFAULT_TOLERANCES, obstacle, solve_stated, stated

__all__ = ["DEFAULT_TOLERANCES", "obstacle", "solve"]


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    weak = stated(problem)
    if problem.method.parameters["p"] > 2 and (jumping_facets(weak).any() or jumps_within_roots(weak)):
        raise InputError(
            "The density jumps, and at a jump the game-theoretic p-Laplacian tends to another limit, which is not "
            "computed. Smooth the jump, or use the method 'p-laplace'. The graph side still runs."
        )
    return solve_stated(problem, weak, tol)
