"""Conjugate gradients on the cells' matrices, preconditioned by `Panels` on triangles and else by `Condensation`.

What the latter leaves is factorised, or given to multigrid when it is large. SciPy's method would stop by the residual,
and take one column at a time.
"""

import contextlib
from collections.abc import Callable, Iterator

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
from .panels import Panels, has_panels
from .thin_cells import faces_to_keep

Solver = Callable[[Array], Array]

ROUGHLY = 1e-3  # The accuracy of the solves that only weigh errors.

_DIRECT = (np.inf, 150_000, 9_000)  # For each dimension, the size up to which factorising is quicker for one column.
_PANEL_DEGREE = 4  # Below it, the graph of vertices and edges is nearly as large as that of the unknowns.
_AFFORDABLE = 10  # Up to so many times that size, factorising is the way out when multigrid fails.
_DECADES = 16  # Of stiffness. Conjugate gradients do not see a part that is weaker, so multigrid would leave it wrong.
_STEPS = 400  # A few dozen are usual.
_EXACT = 1e-8  # Factors that leave this share of an error are trusted with any solve that is only rough.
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
        self._has_proved_exact = False
        self._measures = space.add_up(np.repeat(measures / space.Nbfun, space.Nbfun, axis=0)).T.copy()
        vertices = space.mesh.nvertices
        diagonals = np.einsum("cii->ci", stiffness)
        most_direct = _DIRECT[space.dim - 1] * load.shape[1] ** 0.5
        is_high_and_planar = space.dim == 2 and space.degree >= _PANEL_DEGREE
        if is_high_and_planar and space.N - space.interior_dofs.size <= most_direct and has_panels(space):
            strengths = space.add_up(diagonals)[:vertices, 0]
            self._tie(strengths, diagonals, load)
            self._in_panels: Solver | None = self._factorised_in_panels()
            self._is_direct = True
            return

        self._in_panels = None
        kept_faces = faces_to_keep(space)
        self._condensed = Condensation(space, stiffness, kept_faces, leaks)
        matrix = self._condensed.matrix
        strengths = matrix.diagonal()[:vertices]
        self._tie(strengths, diagonals, load)
        matrix[self._pin, self._pin] += self._spring

        self._is_direct = self._condensed.size <= most_direct or kept_faces is not None
        if np.ptp(np.log10(strengths)) > _DECADES:
            self._is_direct |= self._condensed.size < _AFFORDABLE * _DIRECT[space.dim - 1]
        self._solve_kept = None if self._is_direct else multigrid(matrix, space, self._condensed.rows)

    def _tie(self, strengths: Array, diagonals: Array, load: Array) -> None:
        """Choose the pins, and springs that are as stiff as their vertices."""
        anchor = int(abs(load[: len(strengths)]).sum(axis=1).argmax())
        of_cells = np.inf if self._is_floating else diagonals.max(axis=1)
        self.pins = find_pins(self.space.mesh.t.T, strengths, anchor, of_cells)
        self._springs = strengths[self.pins]
        self._pin = self.pins[0]
        self._spring = self._springs[0] if self._is_floating else 0.0

    def solve(self, load: Array, accuracy: float, guess: Array | None = None) -> Array:
        """A solution for each balanced column of `load`, to this relative accuracy in L¹.

        Its difference from `guess` is accurate too, since the error estimate is made of that difference.
        """
        start = np.zeros(load.shape) if guess is None else guess - self._is_floating * guess[self._pin]
        residual = load.copy() if guess is None else load - self._multiply(start)
        if accuracy >= ROUGHLY and self._has_proved_exact:
            return start + self.precondition(residual)

        change = np.zeros(load.shape)
        direction = np.zeros(load.shape)
        earlier = np.ones(load.shape[1])
        for steps in range(_STEPS):
            step = self.precondition(residual)  # It is about the error that is left.
            left = self.norms(step)
            changed = self.norms(change)
            is_going = ~(left <= np.minimum(accuracy * self.norms(start + change), _OF_CHANGE * changed)).all(axis=0)
            if not is_going.any():
                # Across a valley, one load says little about another.
                is_plain = self._is_direct and len(self.pins) == 1
                self._has_proved_exact = is_plain and steps == 1 and bool((left <= _EXACT * changed).all())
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
        if self._in_panels:
            return self._in_panels(residual)
        if self._solve_kept is None:  # Only now, since another thread may have assembled the system.
            self._solve_kept = self._factorised()
        return self._condensed.solve(residual, self._solve_kept)

    def _factorised_in_panels(self) -> Solver:
        space = self.space
        leaks = None if self.matrix.leaks is None else space.add_up(self.matrix.leaks)[:, 0]
        tied = np.zeros(space.N) if leaks is None else leaks.copy()
        tied[self.pins] += self._springs
        with _refusing_singular():
            return self._released(Panels(space, self.matrix.entries, tied).solve, space.N, leaks)

    def _factorised(self) -> Solver:
        condensed = self._condensed
        tied = condensed.matrix
        untied = slice(1 if self._is_floating else 0, None)
        if len(pins := self.pins[untied]):
            tied = tied + sparse.csr_array((self._springs[untied], (pins, pins)), tied.shape)
        with _refusing_singular():
            return self._released(factorise(tied).solve, condensed.size, condensed.leaks)

    def _released(self, solve_tied: Solver, size: int, leaks: Array | None) -> Solver:
        """From a solver with a spring at each pin, the solver for this system."""
        if self._is_floating and len(self.pins) == 1:
            return solve_tied
        return released(solve_tied, size, self.pins, self._springs, leaks)

    def norms(self, x: Array) -> Array:
        """About the L¹ distance of each column from the functions without energy, by each measure."""
        return np.array([measure @ abs(x - measure @ x if self._is_floating else x) for measure in self._measures])


@contextlib.contextmanager
def _refusing_singular() -> Iterator[None]:
    try:
        yield
    except SingularMatrix:
        raise Breakdown("the matrix is singular to rounding: the density's range is too extreme") from None
