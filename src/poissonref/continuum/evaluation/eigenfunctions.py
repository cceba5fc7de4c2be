"""The eigenfunctions of a spectrum as the source of a reference's values."""

import itertools
from collections.abc import Sequence

from numpy.typing import ArrayLike

from ...base.arrays import Array, frozen
from ...base.public import public
from ...geometry.domain import Domain
from .computed import ComputedSolution
from .solution import Solution


@public
class Eigenspace:
    """Eigenfunctions whose `eigenvalues` are equal or nearly so. `columns` is the range of their numbers.

    Only their span is determined. Called with points (n, d), it gives a basis of that, of shape (n, len(columns)).
    """

    def __init__(self, evaluator: ComputedSolution, eigenvalues: Array, columns: range) -> None:
        self._evaluator = evaluator
        self.eigenvalues = eigenvalues
        self.columns = columns

    def __call__(self, points: ArrayLike) -> Array:
        return self._evaluator.values(points)

    def __repr__(self) -> str:
        return f"Eigenspace({len(self.columns)} eigenfunction(s) from the eigenvalue {self.eigenvalues[0]:.6g})"


class Eigenfunctions(ComputedSolution):
    """The first `count` columns of `whole`. That goes on to the end of an eigenspace, and each of `stops` ends one."""

    def __init__(self, domain: Domain, whole: Solution, eigenvalues: Array, stops: Sequence[int], count: int) -> None:
        super().__init__(domain, _columns(whole, range(count)))
        self.whole = whole
        self.eigenvalues = frozen(eigenvalues)
        self.stops = [int(stop) for stop in stops]

    @property
    def eigenspaces(self) -> tuple[Eigenspace, ...]:
        ranges = itertools.starmap(range, itertools.pairwise([0, *self.stops]))
        return tuple(
            Eigenspace(ComputedSolution(self.domain, _columns(self.whole, each)), self.eigenvalues[each], each)
            for each in ranges
        )


def _columns(solution: Solution, columns: range) -> Solution:
    coefficients = solution.coefficients[:, columns.start : columns.stop]
    return Solution.of_polynomials(solution.mesh, solution.degree, coefficients)
