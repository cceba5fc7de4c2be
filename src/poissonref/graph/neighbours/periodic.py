"""Searches among points with periodic coordinates. The points may lie in any copy of the cell."""

from functools import cached_property
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.periodic import periodic_axes, shortest, wrapped
from .tree import Tree

FEW_TARGETS = 8
"""Building a k-d tree costs about as much as this many passes over the nodes in NumPy."""

SEARCH_ROUNDING = 1e-12
"""A search is widened by this share of the size of the coordinates, and exact distances then decide."""

NEVER_ACROSS = 0.25
"""Points that span less than this share of a period have no edge across its ends."""


class PeriodicTree(Tree):
    """The `Tree` of the points' copies in the cell around the origin. `points` holds those, in the tree's order."""

    def __init__(self, points: Array, period: Array) -> None:
        in_cell = _in_cell(points, period)
        super().__init__(in_cell)
        self.period: Array = period
        self.given = points
        self.points = in_cell.take(self.order, axis=0)
        self.magnitude = float(max(points.max(), -points.min()))

    def images(self, targets: Tree, distance: float) -> tuple[Array, Array]:
        """The copies in neighbouring cells that may be within `distance` of the targets, and whose copy each is."""
        lower, upper = targets.corners()
        copies = [self.points]
        owners = [np.arange(self.n)]
        for axis in periodic_axes(self.period):
            for points, originals in list(zip(copies, owners, strict=True)):
                for shift in (-self.period[axis], self.period[axis]):
                    moved = points[:, axis] + shift
                    near = np.flatnonzero((lower[axis] - distance <= moved) & (moved <= upper[axis] + distance))
                    copies.append(points[near])
                    copies[-1][:, axis] = moved[near]
                    owners.append(originals[near])
        return np.concatenate(copies[1:]), np.concatenate(owners[1:])

    def nearest(self, points: Array) -> Array:
        return nearest_periodic(self.points, points, self.order, self.period)

    def nearest_foreign(self, nodes: Array, pieces: Array) -> tuple[Array, Array]:
        tree, owners, positions = self._with_images
        found, distances = tree.nearest_foreign(positions[nodes], pieces[owners])
        return owners[found], distances

    @cached_property
    def _with_images(self) -> tuple[Tree, Array, Array]:
        """A tree with each copy that can be a nearest one, whose copy each is, and where the points themselves are."""
        copies, owners = self.images(self, self.period[periodic_axes(self.period)].max() / 2)
        tree = Tree(np.concatenate([self.points, copies]))
        owners = np.concatenate([np.arange(self.n), owners])
        return tree, owners[tree.order], np.argsort(tree.order)[: self.n]


class PeriodicSearch:
    """SciPy's periodic k-d tree, which takes only points from 0 to the period. `rounding` bounds its error."""

    def __init__(self, points: Array, period: Array, magnitude: float) -> None:
        from scipy.spatial import KDTree

        self._period = period
        self._origin = np.where(np.isfinite(period), np.fmod(points, period).min(axis=0), 0)
        sizes = np.where(np.isfinite(period), period, 0)
        self.rounding = SEARCH_ROUNDING * magnitude
        self._tree = KDTree(self._moved(points), balanced_tree=False, compact_nodes=False, boxsize=sizes)

    def query(self, targets: Array, k: Any) -> Any:
        return self._tree.query(self._moved(targets), k)

    def query_ball_point(self, targets: Array, radius: Any, **options: Any) -> Any:
        return self._tree.query_ball_point(self._moved(targets), radius, **options)

    def pairs_within(self, targets: Array, radius: Any) -> tuple[Array, Array]:
        """The targets and points of the pairs within `radius`, and of some that miss it by rounding."""
        lists = self.query_ball_point(targets, radius + self.rounding)
        own = np.repeat(np.arange(len(targets)), [len(row) for row in lists])
        return own, np.array([point for row in lists for point in row], np.intp)

    def _moved(self, points: Array) -> Array:
        """The remainders are exact and free axes stay as they are, so one far point costs the others no digits."""
        return wrapped(np.fmod(points, self._period) - self._origin, 0, self._period)


def periodic_squares(first: Array, second: Array, period: Array | None) -> Array:
    """The squared distances between the nearest copies of points, which are broadcast against each other."""
    squares = np.zeros(np.broadcast_shapes(first.shape, second.shape)[:-1])
    for axis in range(first.shape[-1]):
        offsets = first[..., axis, None] - second[..., axis, None]
        squares += shortest(offsets, None if period is None else period[[axis]])[..., 0] ** 2
    return squares


def nearest_periodic(nodes: Array, targets: Array, names: Array, period: Array) -> Array:
    """The name of the nearest of `nodes` to each target, the lowest of several that are equally near."""
    if len(targets) <= FEW_TARGETS:
        rows = (periodic_squares(target, nodes, period) for target in targets)
        return np.array([names[squares == squares.min()].min() for squares in rows], np.intp)

    search = PeriodicSearch(nodes, period, max(abs(nodes).max(), abs(targets).max()))
    distances, found = search.query(targets, 2)
    nearest = names[found[:, 0]]
    tied = np.flatnonzero(distances[:, 1] <= distances[:, 0] + search.rounding)
    own, others = search.pairs_within(targets[tied], distances[tied, 0])
    ranked = np.lexsort((names[others], periodic_squares(targets[tied[own]], nodes[others], period), own))
    first_pairs = np.flatnonzero(np.diff(own, prepend=-1))
    nearest[tied] = names[others[ranked[first_pairs]]]
    return nearest


def pairs_joined_twice(tree: PeriodicTree, targets: Array, bound: float) -> tuple[Array, Array]:
    """The targets and points of the pairs with a squared distance below `bound` both ways round.

    They are half a period apart along one axis, but for rounding, as on a lattice.
    """
    owns = [np.empty(0, np.intp)]
    others = [np.empty(0, np.intp)]
    for axis in periodic_axes(tree.period):
        length = tree.period[axis]
        if bound <= (length / 2) ** 2:
            continue
        opposite = targets.copy()
        opposite[:, axis] += length / 2
        search = PeriodicSearch(tree.points, tree.period, length)
        own, other = search.pairs_within(opposite, np.sqrt(bound - (length / 2) ** 2))
        offsets = abs(shortest(targets[own] - tree.points[other], tree.period))
        offsets[:, axis] = length - offsets[:, axis]
        is_twice = (offsets**2).sum(axis=1) < bound
        owns.append(own[is_twice])
        others.append(other[is_twice])
    return np.concatenate(owns), np.concatenate(others)


def _in_cell(points: Array, period: Array) -> Array:
    """The copies nearest to the origin, rounded so that a step of one period across the cell is exact.

    The offset from x to an image of y is then minus that from y to an image of x, which keeps the weights symmetric.
    """
    points = shortest(points, period)
    for axis in periodic_axes(period):
        x = points[:, axis]
        if np.ptp(x) >= NEVER_ACROSS * period[axis]:
            step = np.copysign(period[axis], x)
            points[:, axis] = (x - step) + step
    return points
