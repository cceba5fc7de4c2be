"""Sums of a kernel from one set of points to another."""

import numpy as np

from ...base.arrays import Array
from ..kernels import Kernel
from ..neighbours.cloud import Cloud
from ..neighbours.reach import reach
from ..neighbours.tree import Tree
from .unstored import UnstoredWeights


def kernel_sums(points: Array | Tree | Cloud, targets: Array, kernel: Kernel, eps: float, u: Array) -> Array:
    """Σ_y profile(|x − y| / ε) u(y) over `points` y, at each target x. Functions have shape (columns, points)."""
    sums = np.empty((len(u), len(targets)))
    if not len(targets):
        return sums
    space = search_space(points) if isinstance(points, np.ndarray) else points
    u = u.take(space.order, axis=1)
    limits = reach(kernel, eps, space)
    if isinstance(space, Cloud):
        return space.edges(kernel, limits, targets).multiply(u, sums)
    tree = Tree(targets)
    sums[:, tree.order] = UnstoredWeights(space, kernel, limits, tree).multiply(u)
    return sums


def search_space(points: Array) -> Tree | Cloud:
    """The structure that finds ε-neighbours among these points."""
    return Tree(points) if points.shape[1] <= 3 else Cloud(points)
