"""Aggregation multigrid for a symmetric matrix in which some edges are far stiffer than the others of their rows.

Gauss–Seidel cannot move the two ends of such an edge together, so they must share a coarse unknown. pyamg's pairwise
aggregation lets a third node take one of them first, and then needs several times as many iterations.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ....base.arrays import Array
from ....base.compiled import bare
from ...solver.multigrid import COARSEST


class Level(NamedTuple):
    """A matrix, the interpolation from its aggregates and the sum over them, under pyamg's names."""

    A: sparse.csr_array
    P: sparse.csr_array
    R: sparse.csr_array


def levels_by_stiffest_edges(matrix: sparse.csr_array) -> tuple[list[Level], sparse.csr_array]:
    """The levels and the coarsest matrix. Each node joins the other end of its stiffest edge."""
    from scipy.sparse.csgraph import connected_components

    levels = []
    while (size := matrix.shape[0]) > COARSEST:
        partners = np.arange(size, dtype=np.int32)
        _find_partners(matrix.indptr, matrix.indices, matrix.data, partners)
        ones = np.ones(size)
        starts = np.arange(size + 1, dtype=np.int32)
        forest = sparse.csr_array((ones, partners, starts), shape=matrix.shape)
        count, aggregates = connected_components(forest, directed=False)
        if count == size:  # No edge is left.
            break
        interpolation = sparse.csr_array((ones, aggregates, starts), shape=(size, count))
        level = Level(matrix, interpolation, interpolation.T.tocsr())
        levels.append(level)
        matrix = level.R @ (matrix @ level.P)
    return levels, matrix


@bare
def _find_partners(starts: Array, columns: Array, entries: Array, partners: Array) -> None:
    """The column of the most negative entry in each row that has one."""
    for row in range(len(partners)):
        least = 0.0
        for entry in range(starts[row], starts[row + 1]):
            if entries[entry] < least:
                least = entries[entry]
                partners[row] = columns[entry]
