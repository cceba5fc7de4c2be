"""One implicit step of the heat flow on a graph."""

import numpy as np

from ...base.arrays import Array
from ..weights.weights import Weights
from .system import System


class Resolvent:
    """R = (A + σB)⁻¹ σB, for the A of a `System`, the diagonal B of `masses` and a `shift` σ > 0.

    R u is an average of u. It multiplies an eigenvector of A u = λ B u by σ / (λ + σ), which lies between 0 and 1
    however far apart the eigenvalues are.
    """

    def __init__(self, weights: Weights, names: Array, factor: Array | None, masses: Array, shift: float) -> None:
        self._leak = shift * masses
        self._shares = masses / masses.sum()
        self._system = System(weights, names, factor, self._leak)

    def __call__(self, u: Array, tol: float) -> Array:
        """R u less its mean, which is that of u, to `tol` times its largest value."""
        averaged, _ = self._system.solve(self._leak * self._centred(u), tol)
        return self._centred(averaged)

    def _centred(self, u: Array) -> Array:
        return u - np.einsum("ij,j->i", u, self._shares)[:, None]
