"""A sparse LDLᵀ factorisation that is held as plain arrays."""

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.compiled import compiled
from ...base.factorising import factorise


class Factorisation:
    """The inverse of a symmetric positive definite matrix.

    SuperLU's own object is not kept, because it leaks when a thread other than its maker drops it.
    """

    def __init__(self, matrix: sparse.csr_array) -> None:
        # A link below rounding would leave a pivot of zero, and an error that does not name the accuracy reached.
        shifted = sparse.csc_array(matrix + sparse.diags_array(2**-50 * matrix.diagonal()))
        factors = factorise(shifted)
        lower = factors.L
        self._rank = factors.perm_c.copy()
        self._order = np.argsort(factors.perm_c)
        self._arrays = lower.indptr.astype(np.uint64), lower.indices.astype(np.uint32), lower.data, factors.U.diagonal()

    def __call__(self, load: Array) -> Array:
        """The solution for each row of `load`."""
        u = load.take(self._order, axis=1)
        _substitute(*self._arrays, u)
        return u.take(self._rank, axis=1)


@compiled
def _substitute(starts: Array, rows: Array, values: Array, pivots: Array, u: Array) -> None:
    """Apply L⁻¹, D⁻¹ and L⁻ᵀ in place. The unit diagonal is stored in L, and its term is overwritten or zero."""
    for c in range(len(u)):
        x = u[c]
        for j in range(len(pivots)):
            value = x[j]
            for e in range(starts[j], starts[j + 1]):
                x[rows[e]] -= values[e] * value
            x[j] = value / pivots[j]
        for j in range(len(pivots) - 1, -1, -1):
            value = x[j]
            x[j] = 0.0
            for e in range(starts[j], starts[j + 1]):
                value -= values[e] * x[rows[e]]
            x[j] = value
