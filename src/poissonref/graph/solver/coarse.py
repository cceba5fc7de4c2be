"""The coarse half of the preconditioner: a solve on the graph of the aggregates."""

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ..weights.weights import Coarsening
from .multigrid import approximate_inverse


class CoarseCorrection:
    """r ↦ P (ω A_c⁻¹ − D_c⁻¹) Pᵀ r, where P interpolates and A_c and D_c add up A and its diagonal over aggregates.

    Beside D⁻¹, the second term takes away what D⁻¹ does to smooth functions, so that none is corrected twice.
    """

    def __init__(self, level: Coarsening, diagonal: Array, leak: Array | None) -> None:
        self._overcorrection = level.overcorrection
        self._interpolation = level.interpolation
        self._singular = leak is None

        mass = np.bincount(level.aggregates, diagonal)  # D_c.
        self._share = mass / mass.sum()
        self._inverse = np.divide(1, mass, out=np.zeros(len(mass)), where=mass > 0)

        total = level.links.sum(axis=1)
        if leak is None:
            total[total.argmax()] *= 2  # Grounding one node leaves the solution for a balanced load as it is.
        else:
            total += np.bincount(level.aggregates, leak)
        if_unlinked = np.where(mass == 0, 1, mass)  # Any positive number keeps the matrix invertible.
        matrix = sparse.diags_array(np.where(total > 0, total, if_unlinked), format="csr") - level.links
        self._solve = approximate_inverse(matrix, thorough=len(mass) == len(diagonal))

    def __call__(self, residual: Array, out: Array) -> Array:
        """Write the correction to `out`, and return its inner product with the residual."""
        load = self._interpolation.restrict(residual)
        if self._singular:
            load -= load.sum(axis=1, keepdims=True) * self._share
        correction = np.ascontiguousarray(self._overcorrection * self._solve(load) - load * self._inverse)
        if self._singular:
            correction -= (correction * self._share).sum(axis=1, keepdims=True)
        self._interpolation.prolong(correction, out)
        return (correction * load).sum(axis=1)
