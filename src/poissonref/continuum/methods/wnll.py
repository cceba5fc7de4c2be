"""The limit of the weighted nonlocal Laplacian, which is that of Laplace learning wherever either has one.

Its factor n / #Γ strengthens only the edges at labelled nodes. They lie within ε of the labels, so their effect is to
label that neighbourhood as well. A region or the boundary then grows by ε, which vanishes in the limit. A point becomes
a ball of radius ε, whose capacity tends to zero unless the domain is a curve.
"""

from ...base.errors import InputError
from ...problem.problem import Problem
from ..driver.run import solve_weakly
from ..reference import Reference
from ..singular.profile import Profile
from .laplace import Laplace, without_points


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    dim = problem.domain.dim
    if dim > 1 and len(problem.sources.points):
        raise InputError(
            f"The weighted nonlocal Laplacian has no useful limit with labelled points in {dim} dimensions: its "
            "weights hold at most the ball of radius ε around each, whose capacity tends to zero like "
            f"{'1/log(1/ε)' if dim == 2 else 'a power of ε'}, so the graph solution tends slowly to "
            f"{without_points(problem)}. Label small regions in their place, or use Poisson learning, 'properly' or "
            "'pwll'. The graph side still runs."
        )
    return solve_weakly(problem, Laplace(problem), tol)
