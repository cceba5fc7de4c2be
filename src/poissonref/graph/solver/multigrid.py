"""An approximate inverse of a grounded graph Laplacian: a factorisation, or a cycle of pyamg's multigrid.

Nothing here draws from NumPy's global random state, as pyamg's smoothed aggregation does.
"""

import enum
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ..rows import breadth_first
from ..weights.weights import ALWAYS_FACTORISED
from .factorisation import Factorisation

NARROW_BAND = 250
"""A matrix of any size is cheap to factorise if it has at most this bandwidth."""

TREE_ENTRIES = 3
SPARE_ENTRIES = 1000
"""A tree has three entries a row and factorises without fill. So many more entries fill in only a small block."""

NARROW_CUT = 5
"""A graph has narrow cuts, as one in few dimensions does, if its bandwidth is this many times below its size."""

COARSEST = 300
"""Multigrid goes down to this many unknowns, where a factorisation costs less than another level."""


class Shape(enum.Enum):
    """What the pattern of a matrix means for its solver."""

    SMALL = "It is cheap to factorise."
    NARROW = "Its graph has narrow cuts."
    WIDE = "It has none, so classical multigrid fills in."


def shape_of(matrix: sparse.csr_array) -> Shape:
    """That of a matrix with a symmetric pattern and a full diagonal."""
    size = matrix.shape[0]
    rank = np.argsort(breadth_first(matrix))
    bandwidth = (np.maximum.reduceat(rank[matrix.indices], matrix.indptr[:-1]) - rank).max()
    nearly_a_tree = matrix.nnz <= TREE_ENTRIES * size + SPARE_ENTRIES
    if size <= ALWAYS_FACTORISED or bandwidth <= NARROW_BAND or nearly_a_tree:
        return Shape.SMALL
    return Shape.NARROW if bandwidth < size / NARROW_CUT else Shape.WIDE


def approximate_inverse(matrix: sparse.csr_array, thorough: bool) -> Callable[[Array], Array]:
    """A function from loads, one a row, to approximate solutions.

    Classical multigrid copes with any weights, but fills in on a graph without narrow cuts. Unless `thorough`, such
    a graph gets plain aggregation.
    """
    shape = shape_of(matrix)
    if shape is Shape.SMALL:
        return Factorisation(matrix)

    import pyamg

    fine = sparse.csr_array((matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)))
    if thorough or shape is Shape.NARROW:
        # The default interpolation converges no faster, is slow to set up on long rows, and prints at tiny weights.
        splitting = ("RS", {"second_pass": True})
        hierarchy = pyamg.ruge_stuben_solver(fine, CF=splitting, interpolation="direct", max_coarse=COARSEST)
    else:
        hierarchy = pyamg.smoothed_aggregation_solver(fine, smooth=None, improve_candidates=None, max_coarse=COARSEST)
    *levels, last = hierarchy.levels
    coarsest = Factorisation(last.A)
    return lambda load: np.array([cycle(levels, coarsest, row) for row in load])


def cycle(levels: list[Any], coarsest: Callable[[Array], Array], load: Array) -> Array:
    """One V-cycle from zero. pyamg's own takes two more products, and BLAS threads, for norms that nobody needs."""
    from pyamg.relaxation.relaxation import gauss_seidel

    path = []
    for level in levels:
        u = np.zeros_like(load)
        gauss_seidel(level.A, u, load, sweep="forward")
        path.append((level, u, load))
        load = level.R @ (load - level.A @ u)
    correction = coarsest(load[None])[0]
    for level, u, load in reversed(path):
        u += level.P @ correction
        gauss_seidel(level.A, u, load, sweep="backward")
        correction = u
    return correction
