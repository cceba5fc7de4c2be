"""Refinement until the estimate meets the tolerance."""

import math

import numpy as np

from ..base.errors import ConvergenceError, InputError
from ..geometry.subdivision import Subdivision, threshold
from .equation import Equation
from .estimate import ROUNDING, Attempt
from .grading import SHARP, finer

_ENTRIES = 1.0e8  # In all cell matrices together. The solver needs about 25 bytes for each.
_ROUNDS = 40


def refine(equation: Equation, tol: float) -> Attempt:
    mesh, degree, top = _start(equation, tol)
    accuracy = tol / 100
    history: list[tuple[int, float]] = []
    reason = f"{_ROUNDS} rounds of refinement were not enough"
    for _ in range(_ROUNDS):
        try:
            attempt = Attempt(equation, mesh, degree, max(accuracy, 1e-15))
        except (ConvergenceError, np.linalg.LinAlgError) as error:
            reason = str(error)
            break
        estimate, needed = attempt.estimate, tol / (10 * attempt.cancellation)
        if estimate <= tol and accuracy <= 3 * needed:
            return attempt
        history.append((len(mesh) * degree**mesh.dim, estimate))
        if not math.isfinite(estimate) or ROUNDING * attempt.cancellation > tol:
            reason = "rounding errors are larger than that"
            break
        if accuracy > 3 * needed * max(estimate / tol, 1):  # The quadrature was too coarse to judge the mesh.
            accuracy = needed
            continue
        stalled = len(history) > 1 and estimate > 0.7 * history[-2][1]
        accuracy = max(min(accuracy / (4 if stalled else 1), needed), needed / 100)
        if _hopeless(history, tol, _most_cells(equation, degree) * degree**mesh.dim):
            reason = "the error falls too slowly, as it does where a density jumps or along a sharp edge"
            break
        shares, rough = attempt.blame(tol)
        level = threshold(shares, (1.0 if mesh.dim == 3 else 0.6) * tol * max(shares.sum() / estimate, 1))
        crowded = (shares > level).mean() > 0.3
        if degree < top and crowded and len(mesh) < _most_cells(equation, degree + 1):
            degree += 1
        else:
            rate = (attempt.lower + 1) / (2 if len(history) > 2 else 1)
            rates, most = np.where(rough > shares / 2, 2, rate), 0.7 * _most_cells(equation, degree)
            mesh = finer(equation, mesh, shares / level, rates, degree, most)
            if mesh is attempt.mesh:
                reason = "a finer mesh would not fit in the solver's memory limit"
                break
        del attempt
    reached = (
        f"The best estimate was {min(error for _, error in history):.2g}" if history else "No accuracy was reached"
    )
    raise ConvergenceError(f"The reference did not reach tol = {tol:g}: {reason}. {reached}. Ask for a larger tol.")


def _most_cells(equation: Equation, degree: int) -> float:
    """The cells that fit in memory. A large mesh of the user's may take four times as much at a low degree."""
    size = math.comb(degree + equation.domain.dim, degree)
    entries = size**2 + 60 + 3 * size * (equation.weights.shape[1] - 1)
    usual = _ENTRIES / entries
    most = float(np.clip(2 * len(equation.domain.mesh), usual, 4 * usual)) if degree <= 4 else usual
    return min(most, equation.memory.entries(degree) / entries)


def _start(equation: Equation, tol: float) -> tuple[Subdivision, int, int]:
    """The first mesh and degree, and the degree that suits the tolerance."""
    mesh, digits = equation.domain.mesh, -math.log10(tol)
    dim = mesh.dim
    highest = 10
    if dim == 3:  # A cell's cost grows like degree⁶ there, and sharp edges need many small cells.
        highest = 6 if (equation.hinges[1] < SHARP).any() else int(np.clip(round(digits), 6, 8))
    top = degree = int(np.clip(round(digits + 2), 4, highest))
    while degree > 2 and len(mesh) > min(30_000 * math.factorial(dim) / degree**dim, _most_cells(equation, degree) / 2):
        degree -= 1
    if len(mesh) > _most_cells(equation, degree):
        raise InputError(
            f"A mesh of {len(mesh):,} cells with {equation.weights.shape[1]:,} columns of sources is past the solver's "
            f"limit of about {min(10, equation.memory.free / 1e9):.2g} GB of memory. Use a coarser mesh, or solve for "
            "fewer columns at a time."
        )
    mesh = mesh.even((4, 32, 48 if digits < 5 else 200)[dim - 1])
    for field in (equation.problem.density_field, equation.problem.source_field):
        if field:
            mesh = field.resolved(10 * tol, mesh, degree + 1, budget=min(500_000, equation.memory.evaluations)).mesh
    return mesh, degree, top


def _hopeless(history: list[tuple[int, float]], tol: float, most: float) -> bool:
    """Whether the mesh is large already, and the recent rate would need one far past the limit."""
    if len(history) < 3:
        return False
    (earlier_size, earlier), (size, estimate) = history[-3], history[-1]
    if size < most / 60 or size < 2 * earlier_size:
        return False
    rate = math.log(earlier / estimate) / math.log(size / earlier_size)
    return math.log(estimate / tol) > rate * math.log(10 * most / size)
