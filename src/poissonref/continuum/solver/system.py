"""Conjugate gradients on the cells' matrices, preconditioned by `Condensation`.

What that leaves is factorised, or given to multigrid when it is large. SciPy's method would stop by the residual, and
take one column at a time.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.errors import ConvergenceError
from ...base.factorising import SingularMatrix, factorise
from ..elements.space import Space
from .clusters import find_pins, released
from .condensation import Condensation
from .matrices import CellMatrices
from .multigrid import multigrid
from .thin_cells import faces_to_keep

ROUGHLY = 1e-3  # The accuracy of the solves that only weigh errors.

_DIRECT = (np.inf, 150_000, 9_000)  # For each dimension, the size up to which factorising is quicker for one column.
_AFFORDABLE = 10  # Up to so many times that size, factorising is the way out when multigrid fails.
_DECADES = 16  # Of stiffness. Conjugate gradients do not see a part that is weaker, so multigrid would leave it wrong.
_STEPS = 400  # A few dozen are usual.
_OF_CHANGE = 2e-2  # The accuracy of the change from a guess. An estimate that is made of it needs two digits.


class Breakdown(ConvergenceError):
    """Rounding has left the linear system without a solution."""


class System:
    """The stiffness matrix, with one vertex tied to zero by a spring, ready for any number of loads.

    `measures` (cells, any) are the probability measures by which a solution has to be accurate. `load` is like
    those that will come. The vertex is tied in the cluster where that is greatest, since it takes up the rounding.
    A matrix with the row sums `leaks` (cells, N) is definite, and gets no spring.
    """

    def __init__(
        self, space: Space, stiffness: Array, measures: Array, load: Array, leaks: Array | None = None
    ) -> None:
        self.space = space
        self.matrix = CellMatrices(space, stiffness, leaks)
        self._is_floating = leaks is None
        self._measures = space.add_up(np.repeat(measures / space.Nbfun, space.Nbfun, axis=0)).T.copy()
        kept_faces = faces_to_keep(space)
        self._condensed = Condensation(space, stiffness, kept_faces, leaks)
        matrix = self._condensed.matrix

        vertices = space.mesh.nvertices
        anchor = int(abs(load[:vertices]).sum(axis=1).argmax())
        of_cells = np.inf if self._is_floating else np.einsum("cii->ci", stiffness).max(axis=1)
        self.pins = find_pins(space.mesh.t.T, matrix.diagonal()[:vertices], anchor, of_cells)
        self._pin = self.pins[0]
        self._spring = matrix[self._pin, self._pin] if self._is_floating else 0.0
        matrix[self._pin, self._pin] += self._spring

        is_small = self._condensed.size <= _DIRECT[space.dim - 1] * load.shape[1] ** 0.5
        self._is_direct = is_small or kept_faces is not None
        if np.ptp(np.log10(matrix.diagonal()[:vertices])) > _DECADES:
            self._is_direct |= self._condensed.size < _AFFORDABLE * _DIRECT[space.dim - 1]
        self._solve_kept = None if self._is_direct else multigrid(matrix, space, self._condensed.rows)

    def solve(self, load: Array, accuracy: float, guess: Array | None = None) -> Array:
        """A solution for each balanced column of `load`, to this relative accuracy in L¹.

        Its difference from `guess` is accurate too, since the error estimate is made of that difference.
        """
        start = np.zeros(load.shape) if guess is None else guess - self._is_floating * guess[self._pin]
        residual = load.copy() if guess is None else load - self._multiply(start)
        change = np.zeros(load.shape)
        direction = np.zeros(load.shape)
        earlier = np.ones(load.shape[1])
        for _ in range(_STEPS):
            step = self.precondition(residual)  # It is about the error that is left.
            wanted = np.minimum(accuracy * self.norms(start + change), _OF_CHANGE * self.norms(change))
            is_going = ~(self.norms(step) <= wanted).all(axis=0)
            if not is_going.any():
                return start + change

            product = np.where(is_going, np.einsum("nk,nk->k", residual, step), 1.0)
            if not (product > 0).all():
                break
            direction = (step + product / earlier * direction) * is_going
            earlier = product
            image = self._multiply(direction)
            length = product / np.where(is_going, np.einsum("nk,nk->k", direction, image), 1.0)
            change += length * direction
            residual -= length * image

        if not self._is_direct and self._condensed.size < _AFFORDABLE * _DIRECT[self.space.dim - 1]:
            self._is_direct = True  # Flat cells can defeat multigrid.
            self._solve_kept = None
            return self.solve(load, accuracy, guess)
        raise Breakdown("the linear solver broke down: the density's range or the cells' shapes are too extreme")

    def _multiply(self, x: Array) -> Array:
        fluxes = self.matrix.on_cells(x[self.space.cell_dofs], conserving=len(self.pins) > 1)
        result = self.space.add_up(fluxes)
        result[self._pin] += self._spring * x[self._pin]
        return result

    def precondition(self, residual: Array) -> Array:
        """A rough solution. Outside solids it is usually exact."""
        if self._solve_kept is None:  # Only now, since another thread may have assembled the system.
            self._solve_kept = self._factorised()
        return self._condensed.solve(residual, self._solve_kept)

    def _factorised(self) -> Callable[[Array], Array]:
        matrix = self._condensed.matrix
        if not self._is_floating:
            springs = matrix.diagonal()[self.pins]
            tied = matrix + sparse.csr_array((springs, (self.pins, self.pins)), matrix.shape)
            return released(_inverse(tied), self._condensed.size, self.pins, springs, self._condensed.leaks)
        if len(self.pins) == 1:
            return _inverse(matrix)
        others = self.pins[1:]
        springs = matrix.diagonal()[others]
        tied = matrix + sparse.csr_array((springs, (others, others)), matrix.shape)
        return released(_inverse(tied), self._condensed.size, self.pins, np.append(self._spring, springs))

    def norms(self, x: Array) -> Array:
        """About the L¹ distance of each column from the functions without energy, by each measure."""
        return np.array([measure @ abs(x - measure @ x if self._is_floating else x) for measure in self._measures])


def _inverse(matrix: sparse.csr_array) -> Callable[[Array], Array]:
    try:
        return factorise(matrix).solve
    except SingularMatrix:
        raise Breakdown("the matrix is singular to rounding: the density's range is too extreme") from None
