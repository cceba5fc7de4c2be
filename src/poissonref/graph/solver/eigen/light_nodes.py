"""An eigenvector's values at nodes of so little mass that no mean square sees them."""

import numpy as np
from scipy import sparse

from ....base.arrays import Array
from ....base.errors import ConvergenceError
from .pencil import Pencil

SEEN = 1e-3
"""A node is light if the eigenvector's largest value there would be less than this share of its largest √B u."""

EPSILON = float(np.finfo(float).eps)


def settle_light_nodes(pencil: Pencil, values: Array, vectors: Array, tol: float) -> Array:
    """The eigenvectors u = y / √B, where those of light nodes come from the equation and the other nodes' values.

    The division magnifies the error of y. Such nodes are outliers under a random walk, and a quadrature rule's tails.
    """
    functions = vectors / pencil.roots
    for value, y, u in zip(values, abs(vectors), functions, strict=True):
        seen = SEEN * y.max()
        light = np.flatnonzero(pencil.roots * abs(u[y >= seen]).max() < seen)
        if len(light):
            u[light] = 0
            u[light] = _extension(pencil, value, u, light, tol)
    return functions


def _extension(pencil: Pencil, value: float, u: Array, light: Array, tol: float) -> Array:
    """The values at the `light` nodes with which (A − λB) u = 0 there. Each row is scaled by its own size."""
    from scipy.sparse.linalg import splu

    degree = pencil.degree[light]
    inertia = value * pencil.masses[light]
    sizes = degree + inertia
    walk = sparse.diags_array(1 / sizes) @ pencil.links[light]
    matrix = sparse.diags_array((degree - inertia) / sizes + EPSILON) - walk[:, light]
    loads = np.column_stack([walk @ u, np.ones(len(light))])
    extension, magnification = splu(matrix.tocsc()).solve(loads).T
    if not EPSILON * abs(magnification).max() <= tol:
        node = pencil.names[light[abs(magnification).argmax()]]
        raise ConvergenceError(
            f"Node {node} has so little mass, and hangs from the rest so weakly, that rounding decides an "
            "eigenvector's value there. Remove such outliers, or use a wider kernel."
        )
    return extension
