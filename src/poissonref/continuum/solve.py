"""The reference solution of a problem."""

import math
from types import ModuleType

from ..base.arrays import as_count, as_positive
from ..base.errors import InputError
from ..base.given_period import require_within_half
from ..base.public import public
from ..geometry.shapes.meshless import is_meshless_shape
from ..problem.limit import Limit
from ..problem.method import Method, implementation
from ..problem.problem import Problem
from . import methods
from .offsets import offsets_of, without_offsets
from .reference import Reference
from .singular.profile import Profile

MAX_LABELS = 100_000

DEFAULT_TOLERANCE = 1e-6
DEFAULT_TOLERANCE_IN_SPACE = 1e-4
"""Both are far below the error of any graph, and are reached within seconds."""

RADII = (1e-10, 100)
"""Of the domain's diameter. A smaller ball is lost in the rounding of its centre, and a larger one is flat."""


@public
def solve(problem: Problem, tol: float | None = None, radius: float = 0, profile: Profile = "biweight") -> Reference:
    """The solution of −div(ρ²∇u) = sources, with zero flux through the boundary and ∫ρ²u = 0.

    That is the limit of Poisson learning on an ε-graph. The problem's `method` and `limit` choose any other. If the
    problem has an `exact` formula and there is no radius, that formula is the result.

    Parameters
    ----------
    problem
        What to solve.
    tol
        The largest relative L¹ error of each column: 1e-6 by default, and 1e-4 with three coordinates. In a solid
        it is 1e-3 for "properly", "pwll" and "higher-order", and in the plane 1e-5 for "properly". It is always 1e-4
        for "p-laplace" and "game". With more coordinates, the reference is exact up to rounding whatever this is, and
        is refused only if rounding exceeds it.
    radius
        Spreads each atom over a ball. One that leaves the domain is cut, and keeps its mass.
    profile
        The shape of that mollifier: a name, or a function of distance / radius.

    Returns
    -------
    Reference

    Raises
    ------
    ConvergenceError
        If `tol` is out of reach. The message has the accuracy that was reached.

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0.25, 0.75], [1, -1]))
    >>> pr.solve(problem)([0, 0.4, 1]).round(6)
    array([ 0.25,  0.1 , -0.25])
    """
    if not isinstance(problem, Problem):
        raise InputError(
            f"solve needs a Problem, not {type(problem).__name__}. Make one with Problem(domain, sources)."
        )
    if problem.exact is not None and not _checked_radius(problem, radius, profile):
        return Reference.exact(problem, problem.exact)
    return solve_limit(problem, tol, radius, profile)


def exact_for(problem: Problem, limit: Limit, is_only_limit: bool) -> Reference | None:
    """The problem's `exact` formula as the reference for a graph with this limit, or None if it solves another.

    Where the package cannot compute the method's limit, the formula can only be meant for the one that is wanted.
    """
    if problem.exact is None:
        return None
    solver = implementation(problem.method, methods.__name__)
    has_no_solver = solver is None or (hasattr(solver, "obstacle") and solver.obstacle(problem) is not None)
    if has_same_solution(problem, limit) or (is_only_limit and has_no_solver):
        return Reference.exact(problem.replace(limit=limit), problem.exact)
    return None


def has_same_solution(problem: Problem, limit: Limit) -> bool:
    """A constant density leaves all limits the same solution, if it is 1 or if the labels alone set its size."""
    powers_cancel = problem.uniform and (math.isclose(problem.domain.measure, 1) or problem.method.ignores_scale)
    return problem.limit == limit or powers_cancel


def solve_limit(problem: Problem, tol: float | None, radius: float, profile: Profile = "biweight") -> Reference:
    """As `solve`, but always by computation."""
    limit = implementation(problem.method, methods.__name__)
    tol = _checked_tolerance(problem, tol, limit)
    radius = _checked_radius(problem, radius, profile)
    as_count(len(problem.sources.points), "The number of labels", least=0, most=MAX_LABELS)
    if limit is None:
        raise InputError(
            f"The package cannot compute the limit of {problem.method.title}. If you know it, give the problem an "
            f"`exact` formula, or use Reference.exact. One made for another limit than pr.{problem.limit!r} is not "
            "used."
        )
    if problem.method != Method() or not is_meshless_shape(problem.domain):
        problem.domain.require_mesh(f"The limit of {problem.method.title}", "If you know it, use Reference.exact.")

    offsets = offsets_of(problem, tol)
    if not offsets.any():
        return limit.solve(problem, tol, radius, profile)
    lowered = limit.solve(without_offsets(problem, offsets), tol, radius, profile)
    return Reference(problem, lowered.evaluator.plus(offsets), tol, radius, profile, lowered.error_estimate)


def _checked_tolerance(problem: Problem, tol: float | None, limit: ModuleType | None) -> float:
    if tol is None:
        usual = DEFAULT_TOLERANCE_IN_SPACE if problem.domain.ambient == 3 else DEFAULT_TOLERANCE
        return max(usual, getattr(limit, "DEFAULT_TOLERANCES", {}).get(problem.domain.dim, 0.0))
    tol = as_positive(tol, "tol")
    if tol >= 1:
        raise InputError(f"tol is a relative error and must be below 1, not {tol:g}.")
    return tol


def _checked_radius(problem: Problem, radius: float, profile: Profile) -> float:
    radius = as_positive(radius, "The radius", zero=True)
    if radius and not problem.method.has_sources:
        raise InputError(f"A radius spreads sources, and {problem.method.title} has none. Leave it out.")
    least, most = RADII
    if radius and not least <= radius / problem.domain.diameter <= most:
        raise InputError(f"The radius {radius:g} must be 0, or from {least:g} to {most} times the domain's diameter.")
    require_within_half(radius, "radius", problem.domain.period)
    if profile != "biweight" and not radius:
        raise InputError("A mollifier profile needs a radius. Give one, or omit the profile.")
    return radius
