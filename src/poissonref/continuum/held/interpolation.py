"""The polynomial that has a function's values at the vertices, and its moments on each edge, face and cell.

Its error is orthogonal to polynomials on each of them, so it changes the solution only nearby, even where the function
jumps at a vertex. That of an interpolant at points would be felt everywhere.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np
from scipy.linalg import polar

from ...base.arrays import Array
from ...geometry.charts.simplex import bernstein, gauss_rule, lattice, padded


class Interpolation(NamedTuple):
    """Moment i belongs to the same vertex, edge or face as Bernstein polynomial i, so neighbours share it."""

    points: Array  # (points, 4), barycentric.
    to_moments: Array  # (N, points)
    to_coefficients: Array  # (N, N)


@functools.cache
def interpolation(dim: int, degree: int) -> Interpolation:
    """On a simplex of this dimension, which may be 0."""
    support = lattice(dim, degree) > 0
    places = []
    blocks = []
    for size in range(1, min(dim + 1, degree) + 1):
        points, weights = gauss_rule(size - 1, degree + 1)
        root_weights = np.sqrt(weights)[:, None]
        orthonormal = polar(root_weights * bernstein(size - 1, degree - size, points))[0]
        for part in itertools.combinations(range(dim + 1), size):
            block = np.zeros((len(support), len(points)))
            block[(support == np.isin(range(dim + 1), part)).all(axis=1)] = (root_weights * orthonormal).T
            blocks.append(block)
            places.append(points[:, :size] @ np.eye(dim + 1)[list(part)])
    points = padded(np.vstack(places))
    to_moments = np.hstack(blocks)
    return Interpolation(points, to_moments, np.linalg.inv(to_moments @ bernstein(dim, degree, points)))
