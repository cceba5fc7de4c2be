"""Groups of things that touch."""

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Array
from ...base.groups import groups


def clusters(points: Array, radii: Array) -> Array:
    """`groups` of points, in which each is joined to those within its radius."""
    found = cKDTree(points).query_ball_point(points, radii, return_sorted=False)
    return groups(len(points), np.repeat(np.arange(len(points)), list(map(len, found))), np.concatenate(found))


def means(points: Array, numbers: Array) -> Array:
    """The mean point of each group."""
    return np.column_stack([np.bincount(numbers, axis) for axis in points.T]) / np.bincount(numbers)[:, None]


def greatest(values: Array, numbers: Array) -> Array:
    """The row of the greatest value in each group."""
    order = np.argsort(-values, kind="stable")
    return order[np.unique(numbers[order], return_index=True)[1]]
