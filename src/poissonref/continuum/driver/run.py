"""From a weak problem to a reference."""

from ...base.compiled import serial_blas
from ...problem.problem import Problem
from ..adapt.refine import refine
from ..evaluation.computed import ComputedSolution
from ..reference import Reference
from .attempt import WeakAttempt
from .weak_problem import WeakProblem


def adapt(weak: WeakProblem, tol: float) -> WeakAttempt:
    """Refine until the estimate meets `tol`, or raise ConvergenceError."""
    with serial_blas:
        return refine(WeakAttempt, weak, tol)


def solve_weakly(problem: Problem, weak: WeakProblem, tol: float) -> Reference:
    """The reference whose values are the polynomials of the last attempt."""
    attempt = adapt(weak, tol)
    return Reference(problem, ComputedSolution(weak.domain, attempt.solution), tol, 0.0, "biweight", attempt.estimate)
