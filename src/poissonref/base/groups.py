"""Groups of things that are joined to each other."""

import numpy as np

from .arrays import Array


def groups(count: int, first: Array, second: Array) -> Array:
    """The number of each thing's group, when these pairs are joined. The numbers run from 0 without a gap."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def groups_of_rows(count: int, rows: Array) -> Array:
    """The same, when all things in a row are joined, as the vertices of a cell are."""
    return groups(count, np.repeat(rows[:, 0], rows.shape[1]), rows.ravel())
