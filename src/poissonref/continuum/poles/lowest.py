"""The least value of a function that is smooth on each cell of a mesh."""

from collections.abc import Callable

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import lattice, padded
from ...geometry.charts.subdivision import Subdivision, each_with_each

_SAMPLES = 4  # Intervals along each edge of a cell.
_MOST_CELLS = 256  # Where more are as low as the lowest, they lie along a curve of minima and any of them will do.
_ZOOM = 0.6  # The next simplex still holds the neighbours of the best sample.
_ZOOMS = 32  # They leave 1e-7 of a cell, and the square of that in the value.


def least_value(mesh: Subdivision, function: Callable[[Array, Array, Array], Array]) -> float:
    """The minimum of function(cells, barycentric points, x), whether it lies inside a cell or on its rim.

    Each cell that could hold it is sampled on a lattice, which then shrinks around its best point. SciPy's minimisers
    would take one cell at a time.
    """

    def at(cells: Array, points: Array) -> Array:
        return function(cells, points, mesh.frames(cells, points).x)

    samples = padded(lattice(mesh.dim, _SAMPLES) / _SAMPLES)
    cells = np.arange(len(mesh))
    values = at(*each_with_each(cells, samples)).reshape(len(cells), -1)
    lows = values.min(axis=1)
    could_reach = 2 * lows - np.median(values, axis=1)  # Not the greatest value, which may be a pole.
    cells = np.flatnonzero(could_reach <= lows.min())
    cells = cells[np.argsort(lows[cells])[:_MOST_CELLS]]

    least = lows.min()
    best = samples[values[cells].argmin(axis=1)]
    width = 1.0
    for _ in range(_ZOOMS):
        width *= _ZOOM
        # The small simplex is corner + width · samples. It is centred on the best point, and pushed into the cell.
        corner = np.maximum(best - width / (mesh.dim + 1), 0)
        corner *= (1 - width) / corner.sum(axis=1, keepdims=True)
        points = corner[:, None] + width * samples
        values = at(np.repeat(cells, len(samples)), points.reshape(-1, 4)).reshape(len(cells), -1)
        best = points[np.arange(len(cells)), values.argmin(axis=1)]
        least = min(least, values.min())
    return float(least)
