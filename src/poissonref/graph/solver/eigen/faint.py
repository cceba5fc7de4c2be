"""Eigenvalues that are too small for the rounding of the Laplacian, such as those of weakly joined clusters.

They are found from the resolvent, whose solver is accurate across any cut. With the shift σ it tells apart the
eigenvalues near σ, and sees all far below as zero. So σ descends in stages, from the largest wanted eigenvalue.
"""

import numpy as np

from ....base.arrays import Array
from ....base.errors import ConvergenceError
from ..resolvent import Resolvent
from .block import Block
from .pencil import Pencil

RESOLVED = 0.05
"""A stage settles each eigenvalue with λ / (λ + σ) above this. The solver must be as much finer than `tol`."""

STEPS = 200
"""The vectors are nearly right already, so only a large cluster of eigenvalues needs more than a few steps."""


class Stage:
    """I − R for the resolvent R at a `shift` σ, on vectors y. Its eigenvalues are λ / (λ + σ)."""

    def __init__(self, pencil: Pencil, shift: float, accuracy: float) -> None:
        self.n = pencil.n
        self.constant = pencil.constant
        self._roots = pencil.roots
        self._accuracy = accuracy
        self._resolvent = Resolvent(pencil.weights, pencil.names, pencil.factor, pencil.masses, shift)

    def apply(self, y: Array, out: Array) -> None:
        """Write (I − R) y to `out`."""
        np.subtract(y, self._roots * self._resolvent(y / self._roots, self._accuracy), out=out)


def resolve_faint(pencil: Pencil, values: Array, vectors: Array, count: int, tol: float) -> tuple[Array, Array]:
    """The first `count` pairs to a relative error of `tol`, from a block whose residuals are at rounding."""
    accuracy = RESOLVED * tol / 2
    values = np.maximum(values, 0) + pencil.rounding  # Upper bounds, until they are settled.
    vectors = vectors.copy()
    unsettled = count
    while unsettled:
        shift = values[unsettled - 1]
        # Once the highest pair is settled, the lower vectors span the right space, and only turn within it.
        width = len(vectors) if unsettled == count else unsettled
        block = Block(Stage(pencil, shift, accuracy), vectors[:width])
        if unsettled == count and not block.converge(count, lambda _: 2 * accuracy, _unchanged, STEPS):
            raise ConvergenceError(
                f"The graph's lowest eigenvalues are below the rounding of its Laplacian, and did not reach tol = "
                f"{tol:.2g}. Raise tol, or use a wider kernel or another count."
            )
        shares = block.values[:unsettled]
        is_faint = shares < RESOLVED
        shares = np.where(is_faint, np.maximum(shares, 0) + 2 * accuracy, shares)
        values[:unsettled] = shift * shares / (1 - shares)
        vectors[:width] = block.vectors
        unsettled = int(is_faint.sum())
    order = np.argsort(values[:count], kind="stable")  # Two stages may have shared a repeated eigenvalue.
    return values[order], vectors[order]


def _unchanged(residuals: Array, eigenvalues: Array, out: Array) -> None:
    """The resolvent needs no preconditioner."""
    out[:] = residuals
