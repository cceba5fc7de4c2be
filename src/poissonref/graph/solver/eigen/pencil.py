"""The eigenproblem A u = λ B u, in the symmetric form that its solvers work on."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ....base.arrays import Array
from ...weights.weights import Weights
from ..coarse import CoarseCorrection

ROUNDING = 1e-14
"""Rounding leaves a residual of up to about a tenth of this, times the largest diagonal entry."""

SHIFT = 1e-4
"""The preconditioner inverts A + σB, where σ ΣB is this share of a mean degree.

That is below the eigenvalues of a well-knit graph, and keeps a weak cut from magnifying rounding without bound.
"""

BOOST = 1.5
"""On smooth vectors (S − λ)⁻¹ exceeds S⁻¹, so a coarse correction this much stronger saves a tenth of the steps."""

CLOSEST_POLE = 0.03
"""The preconditioner divides by diagonal − λ, but by no less than this share of λ. The exact quotient would give
back a vector that lives on one node, and so no new direction."""


class Pencil:
    """A u = Σ_y s(x) W_xy s(y) (u(x) − u(y)) for a `factor` s that is 1 if None, and the diagonal B of `masses`.

    Vectors are y = √B u, one a row, for which the problem is S y = λ y with the symmetric S = B^−½ A B^−½. `names` are
    the numbers by which the caller knows the nodes.
    """

    def __init__(self, weights: Weights, names: Array, factor: Array | None, masses: Array) -> None:
        weights = weights.for_solving(factor)
        self.n = weights.n
        self.weights = weights
        self.names = names
        self.factor = factor
        self.masses = masses
        self.roots = np.sqrt(masses)
        self.degree = weights.row_sums if factor is None else factor * weights.multiply(factor[None])[0]
        self.diagonal = self.degree / masses
        self.constant = self.roots / np.linalg.norm(self.roots)  # The eigenvector of zero.
        self.rounding = ROUNDING * self.diagonal.max()
        self._outer = (1 if factor is None else factor) / self.roots
        self._is_plain = factor is None and bool((masses == 1).all())

    @cached_property
    def links(self) -> sparse.csr_array:
        """The weights s(x) W_xy s(y), all in memory."""
        return self.weights.uncoarsened(self.factor).links

    def apply(self, y: Array, out: Array) -> None:
        """Write S y to `out`."""
        self.weights.multiply(y if self._is_plain else y * self._outer, out)
        for row, image in zip(y, out, strict=True):  # One row stays in the processor's cache.
            if not self._is_plain:
                image *= self._outer
            np.subtract(self.diagonal * row, image, out=image)

    def dense(self) -> Array:
        """S itself."""
        matrix = self.links.toarray()
        matrix /= -self.roots
        matrix /= self.roots[:, None]
        np.fill_diagonal(matrix, self.diagonal)
        return matrix


class Preconditioner:
    """About |S − λ|⁻¹: the diagonal, and a solve on the aggregates or, if `thorough`, multigrid on the whole matrix.

    The diagonal has λ taken from it, as in Davidson's method. In a wide graph the lowest eigenvectors may sit on a few
    nodes of low degree, with eigenvalues so close together that nothing else would tell them apart.
    """

    def __init__(self, pencil: Pencil, thorough: bool) -> None:
        shift = SHIFT * pencil.degree.mean() / pencil.masses.sum()
        leak = shift * pencil.masses
        weights = pencil.weights
        level = weights.uncoarsened(pencil.factor) if thorough else weights.coarsen(pencil.factor, None)
        level = level._replace(overcorrection=BOOST * level.overcorrection)
        self._coarse = CoarseCorrection(level, pencil.degree + leak, leak)
        self._roots = None if (pencil.masses == 1).all() else pencil.roots
        self._diagonal = pencil.diagonal + shift
        self._least_diagonal = self._diagonal.min()

    def __call__(self, residuals: Array, eigenvalues: Array, out: Array) -> None:
        """Write the correction for each residual to `out`."""
        if self._roots is None:
            self._coarse(residuals, out)
        else:  # With √B on both sides, the correction takes and gives vectors y.
            self._coarse(residuals * self._roots, out)
            out *= self._roots
        for residual, eigenvalue, correction in zip(residuals, eigenvalues, out, strict=True):
            divisor = self._diagonal - max(eigenvalue, 0)
            if self._least_diagonal < (1 + CLOSEST_POLE) * eigenvalue:
                divisor = np.maximum(abs(divisor), CLOSEST_POLE * eigenvalue)
            correction += np.divide(residual, divisor, out=divisor)
