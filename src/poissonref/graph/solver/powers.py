"""Lˢu = 0 on the free nodes of a graph, with u given on the others, however many they are."""

import numpy as np

from ...base.arrays import Array
from ...base.compiled import serial_blas
from ...base.errors import ConvergenceError
from ...base.memory import available_memory
from ..weights.weights import Weights
from .system import System

MOST_DIRECTIONS = 600
"""The power 2 needs about 30 directions, and the power 3 about 60. High powers on fine graphs may need any number."""

DIRECTION_BYTES = 16
"""For each node: a direction and its image."""

MEMORY_SHARE = 0.5
"""The directions leave the rest of the free memory to the solves."""

ROUNDS = 4
"""The first round finds the solution and the second confirms it. Later ones mend what rounding spoilt."""

MARGIN = 4
"""A round aims this far below the tolerance, so that the next one usually confirms it."""

REDUCTION = 0.01
"""The preconditioner can understate an error. So a round also shrinks its own estimate by this, and finds the error."""

INNER_DIGITS = 2.5
"""The preconditioner's solves gain so many digits for each power past the first, which magnifies their errors."""

FINEST_INNER = 1e-10

EPSILON = float(np.finfo(float).eps)


class HeldPower:
    """The least u · B Lˢu among the u with given values on the `held` nodes, for L = B⁻¹A.

    A is that of a `System`, and B is the diagonal of `masses`. Conjugate gradients are preconditioned by s solves of
    Laplace learning. That differs from Lˢ only along the held nodes, where it leaves some very large eigenvalues. So
    every direction is kept, lest rounding bring those back, and later columns start with the directions of the earlier.
    """

    def __init__(
        self, weights: Weights, names: Array, factor: Array | None, masses: Array, held: Array, power: int
    ) -> None:
        self._weights = weights
        self._factor = np.ones(weights.n) if factor is None else factor
        self._degree = self._sums(np.ones(weights.n))
        self._masses = masses * (self._degree.sum() / masses.sum())  # L is then about 1, and no power overflows.
        self._free = ~held
        self._power = power
        self._inner_tol = max(10 ** (-INNER_DIGITS * (power - 1)), FINEST_INNER)
        self._laplace = System(weights, names, self._factor * self._free, leak=self._free * self._sums(1.0 * held))

        most = min(MOST_DIRECTIONS, int(MEMORY_SHARE * available_memory() / (DIRECTION_BYTES * weights.n)))
        self._directions = np.empty((most, weights.n))  # Orthonormal in the energy. Unused rows take no memory.
        self._images = np.empty((most, weights.n))
        self._count = 0

    def solve(self, start: Array, tol: float) -> Array:
        """u for each row of `start`, whose held values it keeps, to `tol` times its largest value."""
        cut = self._laplace.weak_cut
        if cut and tol * cut.share < EPSILON:
            raise ConvergenceError(
                f"The graph has a weak cut: {cut}. With no label there, rounding decides its level under a power of "
                "the Laplacian. Label it, or use a wider kernel."
            )
        with serial_blas, np.errstate(over="ignore", invalid="ignore"):  # An overflow ends in a refusal.
            return np.array([self._refined(u, tol) for u in start])

    def _refined(self, u: Array, tol: float) -> Array:
        """Correct u for its true residual, until the whole correction is within `tol`."""
        if 2 * self._count > len(self._directions):
            self._count = 0
        for _ in range(ROUNDS):
            correction = self._correction(u, tol / MARGIN)
            if correction is None:
                break
            u = u + correction
            if abs(correction).max() <= tol * abs(u).max():
                return u
        raise ConvergenceError(
            f"The graph solver did not reach an error of {tol:.2g} for the power {self._power} of the Laplacian, whose "
            "condition is too large on this graph. Use a lower power, more neighbours or fewer labels."
        )

    def _correction(self, u: Array, tol: float) -> Array | None:
        """The error of u, or None if the directions or the digits run out."""
        residual = -self._apply(u)
        correction = np.zeros_like(u)
        first_estimate = 0.0
        while True:
            directions = self._directions[: self._count]
            images = self._images[: self._count]
            steps = directions @ residual
            correction += steps @ directions
            residual -= steps @ images

            direction = self._precondition(residual)
            estimate = abs(direction).max()
            first_estimate = first_estimate or estimate
            if estimate <= min(tol * abs(u + correction).max(), REDUCTION * first_estimate):
                return correction
            if self._count == self._free.sum():  # The directions span every function, and the rest is rounding.
                return correction
            for _ in range(2):  # The first pass may cancel many digits.
                direction -= (images @ direction) @ directions
            image = self._apply(direction)
            energy = direction @ image
            if self._count == len(self._directions) or not 0 < energy < np.inf:
                return None
            self._directions[self._count] = direction / np.sqrt(energy)
            self._images[self._count] = image / np.sqrt(energy)
            self._count += 1

    def _apply(self, u: Array) -> Array:
        """B Lˢu on the free nodes."""
        for _ in range(self._power):
            u = (self._degree * u - self._sums(u)) / self._masses
        return self._free * self._masses * u

    def _precondition(self, residual: Array) -> Array:
        u = residual / self._masses
        for _ in range(self._power):
            u = self._laplace.solve((self._masses * u)[None], self._inner_tol)[0][0]
        return u

    def _sums(self, u: Array) -> Array:
        """Σ_y s(x) W_xy s(y) u(y)."""
        return self._factor * self._weights.multiply((self._factor * u)[None])[0]
