"""Linear equations in which some unknowns are given."""

import numpy as np

from ...base.arrays import Array
from .matrices import CellMatrices
from .system import ROUGHLY, System


class HeldSystem:
    """matrix · u = load for the unknowns that are not held, ready for any number of loads.

    If nothing is held and constants have no energy, each load is balanced by a multiple of the last of the `measures`
    (cells, any), and u is one of the solutions.
    """

    def __init__(
        self, matrix: CellMatrices, is_held: Array | None, measures: Array, accuracy: float, columns: int
    ) -> None:
        space = matrix.space
        self.matrix = matrix
        self._is_held = np.zeros(space.N, bool) if is_held is None else is_held
        self._accuracy = accuracy
        free = matrix.holding(self._is_held) if self._is_held.any() else matrix
        self._is_floating = free.leaks is None
        self._weights = space.add_up(np.repeat(measures[:, -1] / space.Nbfun, space.Nbfun))
        like_loads = np.broadcast_to(self._weights, (space.N, columns))
        self.free = System(space, free.entries, measures, like_loads, free.leaks)

    def solve(
        self,
        load: Array | None = None,
        values: Array | None = None,
        guess: Array | None = None,
        accuracy: float | None = None,
    ) -> Array:
        """u, from a load and the held `values`. Both are zero by default, and all have the shape (N, columns)."""
        is_held = self._is_held[:, None]
        given = 0.0 if values is None else np.where(is_held, values, 0.0)
        residual = 0.0 if load is None else load
        if values is not None:
            residual = residual - self.matrix @ np.asarray(given)
        residual = np.where(is_held, 0.0, residual)
        if self._is_floating:
            residual -= self._weights * residual.sum(axis=0)
        sizes = abs(residual).max(axis=0)
        scales = np.ldexp(1.0, np.frexp(sizes)[1])  # The solver multiplies two such numbers, which could underflow.
        start = None if guess is None else np.where(is_held | (sizes == 0), 0.0, guess) / scales
        free = scales * self.free.solve(residual / scales, accuracy or self._accuracy, start)
        return np.where(is_held, given, free)

    def dual(self, sources: Array, guess: Array | None = None) -> Array:
        """A rough solution on each cell, for the sources' vectors on the cells."""
        space = self.matrix.space
        start = None if guess is None else space.join(guess)
        return self.solve(space.add_up(sources), guess=start, accuracy=ROUGHLY)[space.cell_dofs]
