"""The linear equations of Newton's method: Σ_y c_xy (v(x) − v(y)) = load(x), with v = 0 on the held nodes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, gmres

from ....base.arrays import Array
from ....base.factorising import factorise
from ...solver.multigrid import COARSEST, Shape, cycle, shape_of
from .stars import Stars
from .stiff_edges import levels_by_stiffest_edges

ACCURACY = 1e-5
"""Of one solve. The next step of Newton's method corrects the rest."""

ITERATIONS = 60
STALE_ITERATIONS = 25
"""A new multigrid needs 10 to 30 iterations. An old one that needs more than about as many is replaced."""

STRONG = 0.05
"""Multigrid follows the steps with this share of a row's likeliest. The usual 0.25 sees only the game's max and min."""

LONG_ROWS = 60
"""With more entries a row, as in a dense cluster, classical multigrid costs far more to set up than to use."""

NEGLIGIBLE = 1e-17
"""A step that is less likely than this is lost in the rounding of its row."""

LEAK = 2.0**-50
"""Added to the diagonal, since a walk that leaves a cluster less often than this would give a pivot of zero."""

Operator = Callable[[Array], Array]


class Steps:
    """Solves for one set of coefficients after another, on the same edges.

    Multigrid adds up rows, so their scale matters. If the equation `is_symmetric`, the rows times `Stars.totals` make a
    symmetric matrix. Otherwise each is divided by its sum, which gives I − P for a random walk P.
    """

    def __init__(self, stars: Stars, is_symmetric: bool) -> None:
        self._stars = stars
        self._is_symmetric = is_symmetric
        pattern = self._matrix(stars.shares)
        self._shape = shape_of(pattern)
        self._is_classical = self._shape is Shape.NARROW and pattern.nnz <= LONG_ROWS * pattern.shape[0]
        self._inverse: Operator | None = None

    def solve(self, coefficients: Array, load: Array, is_like_last: bool) -> Array:
        """v on the free nodes. If the coefficients are like the last ones, the last preconditioner is tried first."""
        if self._is_symmetric:
            return self._solve_symmetric(coefficients, load)
        sums = self._stars.sum(coefficients)
        chances = coefficients / self._stars.spread(sums)
        chances[chances < NEGLIGIBLE] = 0
        matrix = self._matrix(chances)
        if is_like_last and self._inverse and self._shape is not Shape.SMALL:
            v, has_converged = _iterate(matrix.dot, self._inverse, load / sums, STALE_ITERATIONS)
            if has_converged:
                return v
        return self._solve_afresh(matrix, matrix.dot, load / sums)

    def _solve_symmetric(self, coefficients: Array, load: Array) -> Array:
        """Clusters can be so stiff that the matrix loses their links to rounding. Sums of fluxes do not."""
        stars = self._stars
        conductances = coefficients * stars.spread(stars.totals)

        def outflow(v: Array) -> Array:
            return stars.outflow(conductances, stars.extended(v))

        return self._solve_afresh(self._matrix(conductances), outflow, load * stars.totals)

    def _solve_afresh(self, matrix: sparse.csr_array, product: Operator, load: Array) -> Array:
        """With a new preconditioner. Where aggregates converge too slowly, classical multigrid takes over for good."""
        self._inverse = None  # Frees its memory for the next.
        self._inverse = self._new_inverse(matrix)
        v, has_converged = _iterate(product, self._inverse, load, ITERATIONS)
        if has_converged or self._is_classical or self._shape is not Shape.NARROW:
            return v
        self._is_classical = True
        return self._solve_afresh(matrix, product, load)

    def _new_inverse(self, matrix: sparse.csr_array) -> Operator:
        if self._shape is Shape.SMALL:
            return _factorised(matrix)
        fine = sparse.csr_array((matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)))
        if self._is_symmetric and not self._is_classical:
            return _cycle_on(*levels_by_stiffest_edges(fine))
        return _multigrid(fine, self._is_classical)

    def _matrix(self, links: Array) -> sparse.csr_array:
        diagonal = (1 + LEAK) * self._stars.sum(links)
        return sparse.diags_array(diagonal, format="csr") - self._stars.among_free(links)


def _factorised(matrix: sparse.csr_array) -> Operator:
    """The matrix is diagonally dominant, so it needs no pivoting either."""
    return factorise(matrix.tocsc()).solve


def _multigrid(fine: sparse.csr_array, is_classical: bool) -> Operator:
    import pyamg

    if is_classical:
        strength = ("classical", {"theta": STRONG})
        splitting = ("RS", {"second_pass": True})
        hierarchy = pyamg.ruge_stuben_solver(fine, strength, splitting, interpolation="direct", max_coarse=COARSEST)
    else:
        hierarchy = pyamg.pairwise_solver(fine, max_coarse=COARSEST)
    *levels, last = hierarchy.levels
    return _cycle_on(levels, last.A)


def _cycle_on(levels: list[Any], last: sparse.csr_array) -> Operator:
    coarsest = _factorised(last)
    return lambda load: cycle(levels, lambda rows: coarsest(rows.T).T, load)


def _iterate(product: Operator, inverse: Operator, load: Array, iterations: int) -> tuple[Array, bool]:
    """GMRES on the preconditioned equation, whose residual is about the error."""
    first = inverse(load)
    size = abs(first).max() or 1.0
    operator = LinearOperator((len(load), len(load)), lambda v: inverse(product(v)), dtype=float)
    v, failure = gmres(operator, first / size, rtol=ACCURACY, restart=iterations, maxiter=1)
    return size * v, not failure
