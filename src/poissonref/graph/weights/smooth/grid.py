"""Sums of a smooth function of the distance in the plane, by interpolation from a grid and a convolution on it.

FINUFFT does this job too, but its product takes over three times as long at the same accuracy, since its values are
complex. It also runs on OpenMP's threads, which do not survive `fork`.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import polynomial

from ....base.arrays import Array
from ....base.compiled import compiled, in_parallel, inner, thread_count
from ....base.lanes import WIDTH, load, multiply_add, store, total, zeros
from ...kernels import Profile
from .series import probes

SPILL = WIDTH * math.sqrt(2)
"""Interpolation from 16 × 16 nodes at both ends lets errors reach so many steps of the grid beyond the radius."""

POINTS_A_CHUNK = 16384

TEST_SOURCES = ((0.5, 0.5), (0.0, 0.27))
"""Places within a square of the grid. Interpolation is worst in the middle, and a rim is sharpest along a grid line."""

GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class GridSums:
    """u ↦ Σ_y profile(|x − y|) u(y), with x itself, for a profile that ends at 1 and `resolution` steps to that length.

    Points that follow each other should be close, as they are in a tree's order.
    """

    def __init__(self, points: Array, profile: Profile, resolution: int) -> None:
        from scipy.fft import rfft2

        self._places = np.ascontiguousarray((points - points.min(axis=0)) * resolution)
        self._shape = grid_shape(np.ptp(points, axis=0), resolution)
        steps = [np.minimum(np.arange(size), size - np.arange(size)) for size in self._shape]
        t = np.hypot(steps[0][:, None], steps[1]) / resolution
        samples = np.zeros(self._shape)
        samples[t <= 1] = profile(t[t <= 1])
        self._spectrum = rfft2(samples).real.copy()

    def __call__(self, u: Array) -> Array:
        from scipy.fft import irfft2, rfft2

        out = np.empty(u.shape)
        for values, sums in zip(np.ascontiguousarray(u), out, strict=True):
            grid = np.zeros(self._shape)
            for (row, column), patch in in_parallel(self._patch, len(values), values, chunk=POINTS_A_CHUNK):
                grid[row : row + patch.shape[0], column : column + patch.shape[1]] += patch
            spectrum = rfft2(grid, workers=thread_count())
            spectrum *= self._spectrum
            grid = irfft2(spectrum, self._shape, overwrite_x=True, workers=thread_count())
            in_parallel(_interpolate, len(values), self._places, _lagrange(), grid, sums, chunk=POINTS_A_CHUNK)
        return out

    def _patch(self, start: int, stop: int, values: Array) -> tuple[tuple[int, int], Array]:
        """The part of the grid that some points spread their values on, and where it starts."""
        x, y = self._places[start:stop].T
        corner = int(x.min()), int(y.min())
        patch = np.zeros((int(x.max()) - corner[0] + WIDTH, int(y.max()) - corner[1] + WIDTH))
        _spread(start, stop, self._places, _lagrange(), values, *corner, patch)
        return corner, patch


def grid_shape(sides: Array, resolution: int) -> tuple[int, int]:
    """The nodes that cover a box, with enough more that the circular convolution does not wrap."""
    from scipy.fft import next_fast_len

    covering = [int(side * resolution) + WIDTH + 1 for side in sides]
    rows, columns = (next_fast_len(count + min(count, resolution), real=True) for count in covering)
    return rows, columns


def grid_error(profile: Profile, resolution: int) -> float:
    """The largest error of a weight, from single sources to a spiral of points that passes the rim."""
    t = probes(1 + WIDTH / 2 / resolution)[1:]
    angles = GOLDEN_ANGLE * np.arange(len(t))
    spiral = t[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    sources = np.array(TEST_SOURCES) / resolution
    corner = np.full(2, -math.ceil(t[-1] * resolution) / resolution)  # It puts a node of the grid at the origin.
    points = np.vstack([sources, corner, spiral])

    found = GridSums(points, profile, resolution)(np.eye(len(sources), len(points)))
    distances = np.linalg.norm(points - sources[:, None], axis=2)
    return float(abs(found - np.where(distances <= 1, profile(np.minimum(distances, 1)), 0)).max())


@cache
def _lagrange() -> Array:
    """Row k has the k-th power's coefficient in each node's Lagrange polynomial, about the middle of the nodes."""
    nodes = np.arange(WIDTH) - (WIDTH - 1) / 2
    others = [np.delete(nodes, k) for k in range(WIDTH)]
    return np.column_stack(
        [polynomial.polyfromroots(rest) / np.prod(node - rest) for node, rest in zip(nodes, others, strict=True)]
    )


@inner
def _stencil(places: Array, i: int, lagrange: Array) -> tuple[int, int, Any, Any]:
    """The first row and column of a point's nodes, and the shares of the rows and of the columns."""
    row = int(places[i, 0])
    column = int(places[i, 1])
    x = places[i, 0] - row - 0.5
    y = places[i, 1] - column - 0.5
    of_rows = of_columns = zeros()
    for power in range(WIDTH - 1, -1, -1):
        coefficients = load(lagrange, WIDTH * power)
        of_rows = multiply_add(of_rows, x, coefficients)
        of_columns = multiply_add(of_columns, y, coefficients)
    return row, column, of_rows, of_columns


@compiled
def _spread(
    start: int, stop: int, places: Array, lagrange: Array, u: Array, first_row: int, first_column: int, patch: Array
) -> None:
    """The transpose of `_interpolate`, onto a patch of the grid."""
    shares = np.empty(WIDTH)
    for i in range(start, stop):
        row, column, of_rows, of_columns = _stencil(places, i, lagrange)
        store(shares, 0, of_rows * u[i])
        for k in range(WIDTH):
            place = (row - first_row + k) * patch.shape[1] + column - first_column
            store(patch, place, multiply_add(of_columns, shares[k], load(patch, place)))


@compiled
def _interpolate(start: int, stop: int, places: Array, lagrange: Array, grid: Array, out: Array) -> None:
    """The values of the grid at some points."""
    shares = np.empty(WIDTH)
    for i in range(start, stop):
        row, column, of_rows, of_columns = _stencil(places, i, lagrange)
        store(shares, 0, of_rows)
        sums = zeros()
        for k in range(WIDTH):
            sums = multiply_add(load(grid, (row + k) * grid.shape[1] + column), shares[k], sums)
        out[i] = total(sums * of_columns)
