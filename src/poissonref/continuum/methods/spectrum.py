"""The limits of the spectrum: −div(ρ^α ∇u) = λ ρ^m u, with zero flux through the boundary.

Unnormalised, m = 1. For the random walk, m is the power β of the centring, and the symmetric Laplacian has the same λ
with √(ρ^(β−1)) u. Each eigenfunction has ∫ u² ρ = 1.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ...geometry.charts.subdivision import Subdivision
from ...problem.fields.rim import layered
from ...problem.posedness import SECOND_ORDER, STEEPEST_POLE, fast_zero
from ...problem.problem import Problem, fitted_to
from .. import forms
from ..adapt.start import most_cells
from ..driver.discretisation import Discretisation, Solved
from ..driver.run import adapt
from ..driver.weak_problem import WeakProblem
from ..evaluation.computed import ComputedSolution
from ..evaluation.eigenfunctions import Eigenfunctions
from ..evaluation.solution import Solution
from ..reference import Reference
from ..singular.profile import Profile
from ..solver.eigen import Eigenpairs, lowest_eigenpairs

_BEYOND = 1.05  # A graph mixes the last eigenfunction with those up to this multiple of its eigenvalue.
_CLOSE = 0.01  # Eigenvalues with a smaller relative gap share an eigenspace,
_CLOSE_BY_NUMBER = 0.2  # if it is also below this over their number. The mean gap is three or more times that.
_COLUMNS_A_PAIR = 3  # The iteration takes the memory of so many solutions for each.
_CELLS_A_PAIR = (3, 3, 4)  # By dimension. On so many cells, the lowest degree has room for the iteration.
_PLANAR_DEGREE = 5  # Below it, the check puts the eigenvalues in another order, and so pairs the wrong ones.
_LONG = 16  # From so many eigenpairs on, the last ones have several waves across the first mesh,
_FOR_WAVES = 2  # and in the plane these further degrees cost less than the round of refinement that they save.
_RIM = 0.02  # The share of tol for the misfit of √ρ beside its zeros. The lower degree misses it by several times that.
_SIGN_POINTS = 4096
_TILT = np.array([1.0, 0.7, 0.5])  # It parts the peaks that a symmetry makes equal.


class Found(NamedTuple):
    """All that one space gave. `pairs` are without the constant."""

    pairs: Eigenpairs
    eigenvalues: Array
    stops: list[int]


class Spectrum(WeakProblem):
    """∫ a ∇u·∇v = λ ∫ ρ^m u v for all v."""

    matrices = 3.0

    def __init__(self, problem: Problem) -> None:
        self.count: int = problem.method.parameters["count"]
        normalisation = problem.method.parameters["normalisation"]
        super().__init__(problem, columns=_COLUMNS_A_PAIR * self.count)
        self.mass_power = 1.0 if normalisation == "unnormalised" else self.limit.centring
        self.outer_power = (self.mass_power - 1) / 2 if normalisation == "symmetric" else 0.0
        if self.domain.dim == 2:
            self.least_degree = _PLANAR_DEGREE
            self.further_degrees = _FOR_WAVES if self.count >= _LONG else 0
        self._require_mild_zeros()
        of_u = 2 - self.order_of_zeros(self.limit.coefficient - self.mass_power)
        self.rim_power = -self.order_of_zeros(-self.outer_power) or of_u

    def solve(self, on: Discretisation) -> Solved:
        weight = on.rho**self.mass_power
        mass = on.matrix(forms.mass, c=weight)
        if on.coarser is None:
            known = np.zeros((on.space.N, 0))
            shift = float((on.a * on.dx).sum() / (weight * on.dx).sum())  # About a tenth of the first eigenvalue.
        else:
            earlier: Eigenpairs = on.coarser.extra.pairs
            known = on.space.join(on.raised(on.coarser, earlier.vectors[earlier.system.matrix.space.cell_dofs]))
            shift = earlier.shift
        stiffness = on.matrix(forms.stiffness, a=on.a)
        pairs = lowest_eigenpairs(stiffness, mass, on.system, self._wanted, on.accuracy, shift, known)

        vectors = np.column_stack([np.ones(on.space.N), pairs.vectors])
        eigenvalues = np.append(0.0, pairs.values)
        coefficients = vectors[on.space.cell_dofs]
        if self.outer_power and self.problem.density_field:
            coefficients = on.project(on.rho[:, :, None] ** self.outer_power * on.at_gauss(coefficients))
        coefficients /= np.sqrt(np.einsum("cq,cqk->k", on.shares[:, 1], on.at_gauss(coefficients) ** 2))

        found = Found(pairs, eigenvalues, _stops(eigenvalues))
        left = np.where(pairs.errors > on.accuracy, pairs.errors, 0.0)
        solved = Solved(coefficients, pairs.system, noise=np.append(0.0, left), extra=found)
        if on.coarser is None:
            return solved
        return _matched(on, solved, on.coarser, weight / on.rho ** (2 * self.outer_power))

    def first_mesh(self, mesh: Subdivision, degree: int, tol: float) -> Subdivision:
        most = most_cells(self, degree) / 2
        mesh = mesh.even(int(min(_CELLS_A_PAIR[mesh.dim - 1] * self.count, most)))
        if self.outer_power and (field := self.problem.density_field):  # √ρ is singular at a zero of the density.
            mesh = layered(field, mesh, degree, [self.outer_power], _RIM * tol, most)
        return mesh

    def _wanted(self, values: Array) -> int:
        """Of these positive eigenvalues: those up to the end of the last eigenspace that counts."""
        eigenvalues = np.append(0.0, values)
        if len(eigenvalues) < self.count:
            return self.count - 1
        least = max(int((eigenvalues <= _BEYOND * eigenvalues[self.count - 1]).sum()), self.count)
        return next(stop for stop in _stops(eigenvalues) if stop >= least) - 1

    def _require_mild_zeros(self) -> None:
        """Modes of low energy pile up where a / ρ^m has a zero of second order."""
        if place := fast_zero(self.problem, self.limit.coefficient - self.mass_power, SECOND_ORDER):
            raise InputError(
                f"The density vanishes so fast at {place} that the limit has a continuous spectrum, and the graph's "
                "eigenvectors gather there. Use the normalisation 'random-walk', or add a constant to the density."
            )
        if place := fast_zero(self.problem, -self.outer_power, STEEPEST_POLE):
            raise InputError(
                f"The density vanishes so fast at {place} that the symmetric eigenfunctions, which have the factor "
                f"ρ^{self.outer_power:g}, have no integral or hardly one. Use the normalisation 'random-walk', which "
                "has the same eigenvalues, or add a constant to the density."
            )


def _stops(eigenvalues: Array) -> list[int]:
    """Where each eigenspace ends."""
    numbers = np.arange(1, len(eigenvalues))
    is_gap = np.diff(eigenvalues) >= np.minimum(_CLOSE, _CLOSE_BY_NUMBER / numbers) * eigenvalues[1:]
    return [*numbers[is_gap].tolist(), len(eigenvalues)]


def _matched(on: Discretisation, solved: Solved, coarser: Solved, weight: Array) -> Solved:
    """With the nearest function to each column in the coarser eigenspace, and the change of each eigenvalue."""
    found: Found = solved.extra
    count = min(len(found.eigenvalues), len(coarser.extra.eigenvalues))
    root_weights = np.sqrt(weight * on.dx)[:, :, None]
    mixtures = np.zeros((coarser.coefficients.shape[2], len(found.eigenvalues)))
    for start, stop in itertools.pairwise([0, *found.stops]):
        if start < count:
            ours = root_weights * on.at_gauss(solved.coefficients[:, :, start:stop])
            theirs = root_weights * on.at_gauss(on.raised(coarser, coarser.coefficients[:, :, start:stop]))
            products = np.tensordot(theirs, ours, ((0, 1), (0, 1)))
            mixtures[start:stop, start:stop] = np.linalg.solve(np.tensordot(theirs, theirs, ((0, 1), (0, 1))), products)
    changes = np.zeros(len(found.eigenvalues))
    changes[1:count] = abs(coarser.extra.eigenvalues[1:count] / found.eigenvalues[1:count] - 1)
    return solved._replace(matched=coarser.coefficients @ mixtures, changes=changes)


def _signs(problem: Problem, eigenfunctions: ComputedSolution) -> Array:
    """Each is made positive at its greatest peak. Of equal peaks, that with the least coordinates counts."""
    points = problem.domain.scattered(_SIGN_POINTS)
    values = eigenfunctions.values(points)
    peaks = (abs(values) * np.exp(-problem.domain.to_unit(points) @ _TILT / 4)[:, None]).argmax(axis=0)
    return np.where(values[peaks, np.arange(len(peaks))] < 0, -1.0, 1.0)


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    spectrum = Spectrum(fitted_to(problem)[0])
    attempt = adapt(spectrum, tol)
    found: Found = attempt.solved.extra
    unsigned = attempt.solution
    signs = _signs(problem, ComputedSolution(spectrum.domain, unsigned))
    whole = Solution.of_polynomials(unsigned.mesh, unsigned.degree, unsigned.coefficients * signs[:, None])
    eigenvalues = found.eigenvalues * spectrum.laplacian_unit(spectrum.mass_power)
    evaluator = Eigenfunctions(spectrum.domain, whole, eigenvalues, found.stops, spectrum.count)
    return Reference(problem, evaluator, tol, 0.0, "biweight", attempt.estimate)
