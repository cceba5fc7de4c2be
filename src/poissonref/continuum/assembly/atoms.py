"""Loads that are sums over atoms."""

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...geometry.charts.simplex import bernstein
from ..elements.space import Space


def atom_load(space: Space, roots: Array, points: Array, weights: Array) -> Array:
    """Σᵢ weightsᵢ v(zᵢ), where zᵢ has the barycentric coordinates `points` in `roots`."""
    cells, local = space.subdivision.descend(roots, points)
    local /= local.sum(axis=1, keepdims=True)  # In a small cell rounding spoils that sum, and with it the charge.
    return weighted_sum(space, cells, bernstein(space.dim, space.degree, local), weights)


def weighted_sum(space: Space, cells: Array, vectors: Array, weights: Array) -> Array:
    """Add up vectors (n, N) on `cells`, each times its row of `weights` (n, columns)."""
    starts = np.arange(0, vectors.size + 1, space.Nbfun)
    side_by_side = sparse.csc_array((vectors.ravel(), space.cell_dofs[cells].ravel(), starts), (space.N, len(cells)))
    return side_by_side @ weights
