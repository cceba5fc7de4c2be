"""Knyazev's locally optimal block iteration (LOBPCG), with the orthonormal basis of Hetmaniuk and Lehoucq.

SciPy's `lobpcg` has one absolute tolerance and one preconditioner for all vectors, and waits for the last of them.
Here each has its own, and the spare vectors that keep a cluster of eigenvalues whole need not converge.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from ....base.arrays import Array
from ....base.compiled import in_parallel

EPSILON = float(np.finfo(float).eps)

CHUNK = 4096
"""The nodes that are combined at a time. Their part of the basis stays in the processor's cache."""

INDEPENDENT = 1e-4
"""New vectors whose Gram matrix has no eigenvalue below this are orthonormal to 1e-12 after one pass."""

SPARE_RESIDUAL = 0.3
"""A spare vector whose residual is this share of its gap to the wanted values has under a tenth of its square on lower
eigenvectors. So it hides none, and has done its part."""

PASSES = 4
"""Each pass of orthonormalising recovers eight digits. What is dependent after these is dependent exactly."""


class Operator(Protocol):
    """A symmetric matrix S of order n, with a unit vector `constant` that it takes to zero."""

    n: int
    constant: Array

    def apply(self, y: Array, out: Array) -> None:
        """Write S y to `out`, for each row of y."""


Bounds = Callable[[Array], Array | float]
"""From the Ritz values to the largest residual that each may have."""

Correction = Callable[[Array, Array, Array], None]
"""Takes residuals and their eigenvalues, and writes a direction for each to its last argument."""


class Block:
    """The Ritz pairs of a subspace that is orthogonal to the constant, and the steps that improve them.

    The rows of `_basis` are orthonormal: the constant, the Ritz `vectors`, the last step's directions and the new
    ones. `_images` holds S times each, and `_projected` is S in that basis, without the constant.
    """

    def __init__(self, operator: Operator, start: Array) -> None:
        self._operator = operator
        self._basis = np.empty((1 + 3 * len(start), operator.n))
        self._images = np.empty_like(self._basis)
        self._basis[0] = operator.constant
        self._projected = np.empty((0, 0))
        self._basis[1 : 1 + len(start)] = start
        self._extend(len(start))

        self.width = len(self._projected)
        self._residuals = np.empty((self.width, operator.n))
        self._rotate(*np.linalg.eigh(self._projected))

    @property
    def vectors(self) -> Array:
        """The Ritz vectors, which the next step overwrites. They have `values` and `residual_norms`."""
        return self._basis[1 : 1 + self.width]

    def converge(self, count: int, bounds: Bounds, precondition: Correction, steps: int) -> bool:
        """Whether so many steps bring the first `count` residuals within the `bounds` for their values."""
        for step in range(steps + 1):
            gaps = self.values - self.values[count - 1]
            is_active = self.residual_norms > np.maximum(bounds(self.values), SPARE_RESIDUAL * gaps)
            if not is_active.any():
                return True
            if step < steps:
                self._step(np.flatnonzero(is_active), precondition)
        return False

    def _step(self, active: Array, precondition: Correction) -> None:
        """Take the lowest pairs among the vectors, the last directions and the corrections of the `active` vectors."""
        for place, row in enumerate(active):
            if place != row:
                self._residuals[place] = self._residuals[row]
        first = 1 + len(self._projected)
        corrections = self._basis[first : first + len(active)]
        precondition(self._residuals[: len(active)], self.values[active], corrections)
        self._extend(len(active))

        values, rotation = np.linalg.eigh(self._projected)
        lowest = rotation[:, : self.width]
        others = rotation[:, self.width :]
        directions = others @ np.linalg.qr(others[active].T).Q  # What the old vectors have outside the new ones.
        self._rotate(values, np.hstack([lowest, directions]))

    def _extend(self, count: int) -> None:
        """Take the next `count` rows into the basis."""
        known = len(self._projected)
        first = 1 + known
        last = first + orthonormalise(self._basis[: first + count], first)
        self._operator.apply(self._basis[first:last], self._images[first:last])
        projected = np.zeros((last - 1, last - 1))
        projected[:known, :known] = self._projected
        projected[known:] = _products(self._images[first:last], self._basis[1:last])
        self._projected = np.tril(projected) + np.tril(projected, -1).T

    def _rotate(self, values: Array, columns: Array) -> None:
        """Keep the combinations of the basis that `columns` give. The first of them are the new Ritz vectors."""
        old, new = columns.shape
        rows = np.ascontiguousarray(columns.T)
        self.values = values[: self.width]
        self._projected = rows @ self._projected @ columns

        def combine(nodes: slice) -> Array:
            for held in (self._basis, self._images):
                held[1 : 1 + new, nodes] = rows @ held[1 : 1 + old, nodes]
            residuals = np.multiply(self.vectors[:, nodes], -self.values[:, None], out=self._residuals[:, nodes])
            residuals += self._images[1 : 1 + self.width, nodes]
            return np.vecdot(residuals, residuals)

        self.residual_norms = np.sqrt(sum(_in_chunks(combine, self._operator.n)))


def orthonormalise(rows: Array, known: int) -> int:
    """Make all but the first `known` rows orthonormal to those and to each other, and say how many are independent.

    This is the method of Stathopoulos and Wu, which needs only products of matrices.
    """
    for passes_left in reversed(range(PASSES)):
        products = _products(rows[known:], rows)
        lengths = np.sqrt(products[:, known:].diagonal())
        scaling = np.diag(1 / np.where(lengths > 0, lengths, 1))
        overlaps = scaling @ products[:, :known]
        gram = scaling @ products[:, known:] @ scaling - overlaps @ overlaps.T
        squares, axes = np.linalg.eigh(gram)

        kept = (squares >= INDEPENDENT) | (passes_left > 0)
        normalising = (axes / np.sqrt(np.maximum(squares, EPSILON))).T[kept]
        _combine(rows, normalising @ np.hstack([-overlaps, scaling]), known)
        if squares[0] >= INDEPENDENT:
            break
    return int(kept.sum())


def _combine(rows: Array, coefficients: Array, first: int) -> None:
    """Write coefficients @ rows over the rows from `first` on."""

    def combine(nodes: slice) -> None:
        rows[first : first + len(coefficients), nodes] = coefficients @ rows[:, nodes]

    _in_chunks(combine, rows.shape[1])


def _products(left: Array, right: Array) -> Array:
    """left @ right.T."""
    return np.add.reduce(_in_chunks(lambda nodes: left[:, nodes] @ right[:, nodes].T, left.shape[1]))


def _in_chunks(work: Callable[[slice], Array | None], n: int) -> list[Array]:
    """On our threads and not on those of BLAS, so that no sum depends on their number."""
    return in_parallel(lambda start, stop: work(slice(start, stop)), n, chunk=CHUNK)
