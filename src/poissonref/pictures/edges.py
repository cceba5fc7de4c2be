"""The edge of a set of cells, on a curve or a surface."""

import numpy as np

from ..base.arrays import Array

LEVEL = 0.499
"""A vertex is in the set if more than this share of its cells are. No vertex has just that share."""


def set_edge(cells: Array, corners: Array, is_inside: Array) -> Array:
    """The points on a curve, or the segments on a surface, as (pieces, ends, coordinates).

    They are a level set of the share of the cells at each vertex that are inside, which is smoother than their sides.
    """
    count = cells.shape[1]
    shares = np.bincount(cells.ravel(), np.repeat(is_inside, count)) / np.maximum(np.bincount(cells.ravel()), 1)
    heights = shares[cells] - LEVEL
    starts, stops = np.triu_indices(count, 1)
    cell, side = np.nonzero(heights[:, starts] * heights[:, stops] < 0)
    start = (cell, starts[side])
    stop = (cell, stops[side])
    along = heights[start] / (heights[start] - heights[stop])
    crossings = corners[start] + along[:, None] * (corners[stop] - corners[start])
    return crossings.reshape(-1, count - 1, corners.shape[2])
