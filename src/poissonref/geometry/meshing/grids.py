"""The first mesh of a box."""

import itertools
from collections.abc import Sequence

import numpy as np

from ...base.arrays import Array
from ...base.ties import snapped

_NEARLY_CUBICAL = 1.5  # The ratio of a cell's sides that bisection turns into well-shaped simplices.
_ENOUGH_CELLS = 256  # A very thin box keeps flat cells, since cubes would be too many.
_AROUND = 3  # The fewest cells along a periodic axis that leave no two edges with the same ends.


def kuhn_grid(lower: Array, upper: Array, counts: Array | None = None) -> tuple[Array, Array]:
    """The points and Kuhn's simplices of a grid with these `counts` of cells, or else of nearly cubical ones.

    Each simplex is a path along the axes, in some order, from the lowest corner of a cell to the highest.
    """
    dim = len(lower)
    counts = cell_counts(lower, upper) if counts is None else counts
    axes = [np.linspace(low, high, count + 1) for low, high, count in zip(lower, upper, counts, strict=True)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, dim)

    numbers = np.arange(len(points)).reshape(counts + 1)
    strides = np.array(numbers.strides) // numbers.itemsize
    paths = np.array([np.cumsum([0, *steps]) for steps in itertools.permutations(strides)])
    lowest_corners = numbers[(slice(-1),) * dim].ravel()
    simplices = lowest_corners[:, None, None] + paths
    return points, simplices.reshape(-1, dim + 1)


def cell_counts(lower: Array, upper: Array, periodic: Sequence[bool] = ()) -> Array:
    """The number of cells along each axis."""
    counts = _nearly_cubical_counts(lower, upper)
    if not any(periodic):
        return counts
    if counts[list(periodic)].min() == 1 and counts.prod() * _AROUND ** len(counts) <= _ENOUGH_CELLS:
        counts = 2 * counts  # The other axes follow, to keep the cells nearly cubical.
    return np.where(periodic, np.maximum(counts, _AROUND), counts)


def _nearly_cubical_counts(lower: Array, upper: Array) -> Array:
    """Sides as 3 to 2 are a tie, so the corners are snapped first."""
    corners = snapped(np.array([lower, upper]), detail=(upper - lower).min())
    extent = corners[1] - corners[0]
    width = max(extent.min(), extent.max() / 2)
    while True:
        counts = np.maximum(np.round(extent / width), 1).astype(int)
        if counts.prod() >= _ENOUGH_CELLS or width <= _NEARLY_CUBICAL * extent.min():
            return counts
        width /= _NEARLY_CUBICAL
