"""Poisson learning's limit: −div(ρ²∇u) = Σ (gᵢ − ḡ) δ_zᵢ, with zero flux through the boundary and ∫ρ²u = 0."""

from ...base.compiled import serial_blas
from ...problem.problem import Problem
from ..adapt.refine import refine
from ..equation import Equation
from ..profile import Profile
from ..reference import Reference


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    """The known singularity at each source, plus a remainder from finite elements on a mesh that adapts to it."""
    with serial_blas:
        attempt = refine(Equation(problem, radius, profile), tol)
    return Reference(problem, attempt.solution, tol, radius, profile, attempt.estimate)
