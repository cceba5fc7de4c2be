"""The one call of SuperLU."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scipy import sparse
    from scipy.sparse.linalg import SuperLU


class SingularMatrix(ArithmeticError):
    """A pivot was exactly zero. The caller knows what that says about the input."""


def factorise(matrix: sparse.sparray | sparse.spmatrix) -> SuperLU:
    """P A Pᵀ = L U for a symmetric positive definite matrix A. Without pivoting, U is D Lᵀ.

    SuperLU ties the memory of the factors to its thread, so they must be dropped in the thread that made them.
    """
    from scipy.sparse.linalg import splu

    by_columns = matrix.T if matrix.format == "csr" else matrix.tocsc()  # By symmetry, the transpose spares a copy.
    try:
        return splu(
            by_columns,
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0.0,
            relax=1,  # Relaxed supernodes are up to 100 times slower in symmetric mode.
            panel_size=8,
            options={"SymmetricMode": True, "Equil": False},
        )
    except RuntimeError as error:
        # SciPy has this one type for a zero pivot and for an allocation that failed.
        raise (SingularMatrix if "singular" in str(error) else MemoryError)(str(error)) from None
