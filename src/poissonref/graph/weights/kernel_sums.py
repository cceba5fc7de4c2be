"""Sums of a kernel from one set of points to another."""

import numpy as np

from ...base.arrays import Array
from ..kernels import Kernel
from ..neighbours.box_tree import BoxTree
from ..neighbours.cloud import Cloud
from ..neighbours.periodic import PeriodicTree
from ..neighbours.reach import Reach, reach
from ..neighbours.tree import Tree
from .marked import MarkedWeights
from .periodic import PeriodicWeights
from .smooth.quick import quickened
from .unstored import UnstoredWeights


def kernel_sums(space: Tree | Cloud, targets: Array, kernel: Kernel, eps: float, u: Array) -> Array:
    """Σ_y profile(|x − y| / ε) u(y) over the points y of a space, at each target x. Functions have a row a column."""
    sums = np.empty((len(u), len(targets)))
    if not len(targets):
        return sums
    u = u.take(space.order, axis=1)
    limits = reach(kernel, eps, space)
    if isinstance(space, BoxTree):
        boxes = BoxTree(targets, space.period)
        sums[:, boxes.order] = MarkedWeights(space, kernel, limits, boxes).multiply(u)
    elif isinstance(space, Cloud):
        space.edges(kernel, limits, targets).multiply(u, sums)
    else:
        tree = _tree(targets, space.period)
        sums[:, tree.order] = unstored_weights(space, kernel, limits, tree).multiply(u)
    return sums


def sums_at_own_points(space: Tree | Cloud, kernel: Kernel, eps: float, u: Array) -> Array:
    """`kernel_sums` at all the points of the space itself, which is quicker for a wide smooth kernel."""
    weights = quickened(unstored_weights(space, kernel, reach(kernel, eps, space))) if isinstance(space, Tree) else None
    if weights is None:
        return kernel_sums(space, space.given, kernel, eps, u)
    sums = kernel.profile(0.0) * u
    sums[:, space.order] += weights.multiply(u.take(space.order, axis=1))
    return sums


def search_space(points: Array, period: Array | None = None) -> Tree | Cloud:
    """The structure that finds ε-neighbours among these points."""
    return _tree(points, period) if points.shape[1] <= 3 else Cloud(points, period)


def unstored_weights(tree: Tree, kernel: Kernel, limits: Reach, targets: Tree | None = None) -> UnstoredWeights:
    """The weights between the points of a tree, or from the targets to them."""
    if isinstance(tree, PeriodicTree):
        assert targets is None or isinstance(targets, PeriodicTree)
        return PeriodicWeights(tree, kernel, limits, targets)
    return UnstoredWeights(tree, kernel, limits, targets)


def _tree(points: Array, period: Array | None) -> Tree:
    return Tree(points) if period is None else PeriodicTree(points, period)
