"""One orientation for all cells, which other programs need for their normals and signed volumes."""

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from .facets import pair_facets


def oriented(points: Array, cells: Array) -> Array:
    """The simplices, given with ascending rows, turned so that neighbours agree.

    Volumes are then positive, and a closed surface faces outwards. A surface with only one side gets a seam.
    """
    dim = cells.shape[1] - 1
    ambient = points.shape[1]
    if dim == ambient:
        is_flipped = np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]]) < 0
    else:
        is_flipped = _against_the_first(points, cells)
    if dim == ambient - 1:
        cones = np.linalg.det(points[cells] - points.mean(axis=0))
        is_flipped ^= np.where(is_flipped, -cones, cones).sum() < 0
    cells = cells.copy()
    cells[is_flipped, :2] = cells[is_flipped, 1::-1]
    return cells


def _against_the_first(points: Array, cells: Array) -> Array:
    """Whether each cell is turned the other way than cell 0, along the shortest chain of neighbours between them."""
    count = len(cells)
    sides, opposite_corners = np.divmod(pair_facets(points, cells).shared, cells.shape[1])
    # The facet opposite corner k has the sign (−1)ᵏ, and neighbours that agree give theirs opposite signs.
    disagree = opposite_corners.sum(axis=1) % 2 == 0

    # Node i is cell i as it is, and node count + i is that cell turned over. Those that agree are joined.
    starts = np.concatenate([sides[:, 0], sides[:, 0] + count])
    ends = np.concatenate([sides[:, 1] + count * disagree, sides[:, 1] + count * ~disagree])
    agreements = sparse.csr_matrix((np.ones(len(starts)), (starts, ends)), shape=(2 * count, 2 * count))
    steps = sparse.csgraph.dijkstra(agreements, directed=False, indices=0, unweighted=True)
    return steps[count:] < steps[:count]
