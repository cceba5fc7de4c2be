"""Least-squares polynomials on the cells of a mesh, and how far they miss a function."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import Polynomials, bernstein, gauss_rule, lattice, padded, projection
from ...geometry.charts.subdivision import Subdivision

_INSET = 1e-9  # Check points lie this far inside their cell, so that a jump along a facet counts for neither side.


class Fit(NamedTuple):
    """Least-squares polynomials on the cells of a mesh, and what the samples showed in each cell."""

    mesh: Subdivision
    degree: int
    coefficients: Array
    integral: Array
    magnitude: Array  # The mean of |f|.
    misfit: Array  # The mean of |f − polynomial|, with a share for each probe.
    lowest: Array
    highest: Array


class Probes(NamedTuple):
    """Points at which every fit is checked: their roots, their barycentric coordinates there, and the values."""

    roots: Array
    points: Array
    values: Array


def fit_on_mesh(function: Callable[[Array], Array], mesh: Subdivision, degree: int, probes: Probes) -> Fit:
    """Fit a function of unit coordinates at Gauss points, and check up to the rim of each cell and at the probes."""
    points, weights, to_coefficients, to_values = fitting_rule(mesh.dim, degree)

    def fit_cells(cells: Array) -> tuple[Array, ...]:
        frames = mesh.frames_on(cells, points)
        values = function(frames.x).reshape(len(cells), -1)
        at_gauss = values[:, : len(weights)]
        volumes = frames.volume.reshape(len(cells), -1)[:, : len(weights)]

        # Fitting the departure from one value keeps the rounding in proportion to the variation.
        level = at_gauss[:, :1]
        departure = (at_gauss - level) @ to_coefficients
        misfit = abs(departure @ to_values - (values - level)).mean(axis=1)

        integral = (at_gauss * volumes) @ weights
        magnitude = abs(at_gauss) @ weights
        return departure + level, integral, magnitude, misfit, values.min(axis=1), values.max(axis=1)

    parts = zip(*mesh.in_chunks(fit_cells, len(points)), strict=True)
    fit = Fit(mesh, degree, *map(np.concatenate, parts))

    cells, local = mesh.descend(probes.roots, probes.points)
    polynomials = Polynomials(fit.coefficients[:, None], mesh.dim, degree)
    residuals = abs(polynomials(cells, local)[:, 0] - probes.values)
    np.maximum.at(fit.misfit, cells, residuals / len(points))
    np.minimum.at(fit.lowest, cells, probes.values)
    np.maximum.at(fit.highest, cells, probes.values)
    return fit


@functools.cache
def fitting_rule(dim: int, degree: int) -> tuple[Array, Array, Array, Array]:
    """Gauss points and then check points, the Gauss weights, and the matrices from values to coefficients and back."""
    order = degree + 1
    gauss, weights = gauss_rule(dim, order)
    checks = padded(lattice(dim, order) / order * (1 - _INSET) + _INSET / (dim + 1))
    points = np.vstack([gauss, checks])
    return points, weights, projection(dim, degree, order).T, bernstein(dim, degree, points).T
