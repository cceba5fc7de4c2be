"""Poisson learning's limit: −div(ρ²∇u) = Σ (gᵢ − ḡ) δ_zᵢ, with zero flux through the boundary and ∫ρ²u = 0."""

from ...base.compiled import serial_blas
from ...geometry.shapes.meshless import is_meshless_shape
from ...problem.problem import Problem
from ..adapt.refine import refine
from ..adapt.subtracting import SubtractingAttempt
from ..equation import Equation
from ..evaluation.computed import ComputedSolution
from ..reference import Reference
from ..separable import solve as separable
from ..singular.profile import Profile, tabulated_profile
from ..singular.thin_walls import with_rows_of_images


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    """The known singularity at each source, plus a remainder from finite elements on a mesh that adapts to it.

    With more than three coordinates there is no mesh, and the variables must separate.
    """
    if is_meshless_shape(problem.domain):
        return separable.solve(problem, tol, radius, profile)
    fitted = problem.fitted
    with serial_blas:
        attempt = refine(SubtractingAttempt, with_rows_of_images(Equation(fitted, radius, profile)), tol)
    solution = attempt.solution
    if not isinstance(profile, str):
        profile = tabulated_profile(solution.terms.table)
    return Reference(problem, ComputedSolution(fitted.domain, solution), tol, radius, profile, attempt.estimate)
