"""Which combination of the continuum's eigenfunctions each eigenvector of a graph is held against.

An eigenvector has no sign, and in a repeated eigenvalue no direction. So eigenvalues that lie close together form a
group, and the group's eigenfunctions are turned as a whole to face its eigenvectors. What is left between the two is
the angle between their subspaces.
"""

import itertools

import numpy as np

from ...base.arrays import Array

NEAR = 0.05
"""Eigenvalues that differ by less than this share are grouped. A graph errs by about as much, and so mixes them."""

DEPENDENT = 0.01
"""Unit vectors whose Gram matrix has a smaller eigenvalue, as at an angle of 8°, are one vector given twice."""

ROUNDING = 1e-14
"""Of a Gram matrix's largest eigenvalue. Too few nodes cannot tell the eigenfunctions apart, and leave such ones."""


def groups_of(eigenvalues: Array) -> list[range]:
    """The runs of ascending eigenvalues in which each is near the next."""
    is_apart = np.diff(eigenvalues) > NEAR * eigenvalues[1:]
    edges = [0, *(np.flatnonzero(is_apart) + 1).tolist(), len(eigenvalues)]
    return list(itertools.starmap(range, itertools.pairwise(edges)))


def pairing(vectors: Array, functions: Array, groups: list[range], masses: Array) -> Array:
    """The matrix T for which `functions @ T` faces `vectors`, group by group.

    Both have a row for each node, and the vectors have a mean square of 1. The last group may have more functions than
    vectors. The `masses` of the nodes add up to 1.
    """
    count = vectors.shape[1]
    turn = np.zeros((functions.shape[1], count))
    for group in groups:
        ours = slice(group.start, min(group.stop, count))
        theirs = slice(group.start, group.stop)
        if group.start < count:
            turn[theirs, ours] = _facing(vectors[:, ours], functions[:, theirs], masses)
    return turn


def _facing(vectors: Array, functions: Array, masses: Array) -> Array:
    """Write vectors = Q S and functions = P R, with Q and P orthonormal. Then turn P to lie nearest to Q, and apply S.

    The result has the same lengths and angles as the vectors, so these need not be orthogonal.
    """
    weighted = masses[:, None] * vectors
    gram = vectors.T @ weighted
    if np.linalg.eigvalsh(gram)[0] < DEPENDENT:  # The missing direction must show as an error.
        gram = np.eye(len(gram))
    inverse_r = _power(functions.T @ (masses[:, None] * functions), -0.5)
    cosines = inverse_r @ (functions.T @ weighted) @ _power(gram, -0.5)
    left, _, right = np.linalg.svd(cosines, full_matrices=False)
    return inverse_r @ left @ right @ _power(gram, 0.5)


def _power(gram: Array, exponent: float) -> Array:
    values, axes = np.linalg.eigh(gram)
    return axes * np.maximum(values, ROUNDING * (values[-1] or 1.0)) ** exponent @ axes.T
