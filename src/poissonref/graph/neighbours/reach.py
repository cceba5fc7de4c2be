"""Which points of a tree lie within ε of a leaf, and with what weight. Stored and unstored graphs share these tests."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from ...base.arrays import Array
from ...base.compiled import inner
from ...base.lanes import WIDTH, choose, load, multiply_add
from ..kernels import CONSTANT, PARABOLA, Kernel
from .ties import single_slack
from .tree import UPPER, Tree, second_child

TWO_ROUNDINGS = 2.0**-51
"""A difference of two coordinates is off by up to this share of their size."""

WRAPPING = 4
"""Periodic coordinates are rounded so many times as much: they are moved into one cell, and the period is rounded."""

FARTHEST = 2e5
"""Coordinates count up to this many times ε towards that rounding, so that it never widens a ball by over 1e-10."""

VANISHING = 1e-15
"""A profile with less than this share of its peak at t = 1 is zero there, but for rounding."""

BOX_MARGIN = 1e-14
"""Distances between boxes round differently from those between points, so a box this near to the rim is on it."""

GENTLE_RATE = 4
STEEPEST_RATE = 64
"""exp(−rate · t²) is the 4th or the 64th power of an exponential whose argument is within [−1, 0]."""

INSIDE, RIM, QUEUE = range(3)
"""The rows of the lists that `walk` fills."""


def _short_exponential(terms: int = 12, exact_terms: int = 20) -> tuple[float, ...]:
    """The coefficients of exp on [−1, 0] to rounding: its series, less its later Chebyshev terms."""
    series = Polynomial([1 / math.factorial(k) for k in range(exact_terms)])
    later = series.convert([-1, 0], Chebyshev).coef * (np.arange(exact_terms) >= terms)
    tail = Chebyshev(later, [-1, 0]).convert(kind=Polynomial)
    return tuple((series - tail).coef[:terms])


EXPONENTIAL = _short_exponential()


class Reach(NamedTuple):
    """Points are joined if their squared distance is below `bound`. `inverse` is ε⁻², and `solid` means 3 axes."""

    bound: float
    inverse: float
    shape: int
    rate: float
    solid: bool


def reach(kernel: Kernel, eps: float, space: Any) -> Reach:
    """A distance that is ε up to the rounding of the coordinates counts as ε, so that a lattice has all its ties.

    If the kernel vanishes at 1, such a pair has no edge, in place of one whose weight is a rounding error.
    """
    magnitude = space.magnitude if space.period is None else WRAPPING * space.magnitude
    slack = TWO_ROUNDINGS * (2 * eps + min(magnitude, FARTHEST * eps))
    slack += single_slack(space.given, space.magnitude, eps, space.period)
    has_weight_at_eps = kernel.profile(1.0) > VANISHING * kernel.profile(0.0)
    radius = eps + slack if has_weight_at_eps else eps - slack
    return Reach(
        bound=float(radius**2),
        inverse=eps**-2,
        shape=kernel.shape,
        rate=float(kernel.rate),
        solid=space.coordinates > 2,
    )


class Search(NamedTuple):
    """For compiled loops: a tree's arrays, the cells that may be taken `whole`, and the leaves of the targets."""

    leaves: Array
    spans: Array
    boxes: Array
    whole: Array
    targets: Array
    target_boxes: Array
    target_cells: Array
    same: bool
    reach: Reach


def search_between(tree: Tree, targets: Tree, reach: Reach, whole: Array | bool) -> Search:
    """The search from `targets` into `tree`. If these are one tree, no point is its own neighbour."""
    return Search(
        leaves=tree.leaves,
        spans=tree.spans,
        boxes=tree.boxes,
        whole=np.full(len(tree.spans), whole),
        targets=targets.leaves,
        target_boxes=targets.boxes,
        target_cells=targets.cells,
        same=tree is targets,
        reach=reach,
    )


@inner
def walk(search: Search, leaf: int, lists: Array) -> tuple[int, int]:
    """List the cells wholly in reach of a leaf of targets, and the other leaves in reach. Return both counts.

    They go to `lists[INSIDE]` and `lists[RIM]`, where `lists` is int32, of shape (3, cells + 2). A cell is listed
    whole only if the search allows it and it does not hold that leaf. The walk is breadth first and has no branches,
    which the processor could not predict: each cell is written to every list, and only the right list grows.
    """
    box = search.target_boxes[search.target_cells[leaf]]
    lower = box[0], box[1], box[2]
    upper = box[UPPER], box[UPPER + 1], box[UPPER + 2]
    own_leaf = leaf if search.same else -1
    just_above = search.reach.bound * (1 + BOX_MARGIN)
    just_under = search.reach.bound * (1 - BOX_MARGIN)

    inside_count = rim_count = 0
    lists[QUEUE, 0] = 0
    head = 0
    tail = 1
    while head < tail:
        cell = np.uint64(lists[QUEUE, np.uint64(head)])
        head += 1
        first = search.spans[cell, 0]
        leaves = search.spans[cell, 1]
        nearest, farthest = _squared_range(search.boxes, cell, lower, upper)
        lacks_own_leaf = np.uint64(own_leaf - first) >= np.uint64(leaves)
        inside = (farthest < just_under) & search.whole[cell] & lacks_own_leaf
        crossed = (nearest <= just_above) & ~inside

        lists[INSIDE, np.uint64(inside_count)] = cell
        lists[RIM, np.uint64(rim_count)] = first
        lists[QUEUE, np.uint64(tail)] = cell + 1
        lists[QUEUE, np.uint64(tail + 1)] = second_child(np.int64(cell), leaves)
        inside_count += inside
        rim_count += crossed & (leaves == 1)
        tail += 2 * (crossed & (leaves > 1))
    return inside_count, rim_count


@inner
def _squared_range(boxes: Array, cell: Any, lower: Any, upper: Any) -> tuple[float, float]:
    """The least and the largest squared distance between a cell and the box from `lower` to `upper`."""
    near_x, far_x = _on_axis(boxes[cell, 0] - upper[0], lower[0] - boxes[cell, UPPER])
    near_y, far_y = _on_axis(boxes[cell, 1] - upper[1], lower[1] - boxes[cell, UPPER + 1])
    near_z, far_z = _on_axis(boxes[cell, 2] - upper[2], lower[2] - boxes[cell, UPPER + 2])
    return near_x + near_y + near_z, far_x + far_y + far_z


@inner
def _on_axis(ahead: float, behind: float) -> tuple[float, float]:
    """The same for two intervals, from the signed gaps by which one is ahead of the other, and behind it."""
    return _larger(_larger(ahead, behind), 0.0) ** 2, _smaller(ahead, behind) ** 2


@inner
def _larger(a: float, b: float) -> float:
    return a if a > b else b


@inner
def _smaller(a: float, b: float) -> float:
    return a if a < b else b


@inner
def leaf_lanes(leaves: Array, leaf: int) -> tuple[Any, Any, Any]:
    """The coordinates of a leaf's points."""
    start = 3 * WIDTH * leaf
    return load(leaves, start), load(leaves, start + WIDTH), load(leaves, start + 2 * WIDTH)


@inner
def squared_distances(points: tuple[Any, Any, Any], x: float, y: float, z: float, solid: bool) -> Any:
    """From each point of a leaf to one other point."""
    dx = points[0] - x
    dy = points[1] - y
    squares = multiply_add(dy, dy, dx * dx)
    if solid:
        dz = points[2] - z
        squares = multiply_add(dz, dz, squares)
    return squares


@inner
def weights(squares: Any, reach: Reach) -> Any:
    """The profile of a named kernel at these squared distances, and zero beyond the reach."""
    if reach.shape == CONSTANT:
        return choose(squares, reach.bound, 1.0, 0.0)
    if reach.shape == PARABOLA:
        return choose(squares, reach.bound, multiply_add(squares, -reach.inverse, 1.0), 0.0)
    return choose(squares, reach.bound, _bell(squares, reach.inverse, reach.rate), 0.0)


@inner
def _bell(squares: Any, inverse: float, rate: float) -> Any:
    """exp(−rate · t²) for t ≤ 1 and rate ≤ 64, to about the rounding of its argument: a root of it, squared up."""
    x = squares * (-rate * inverse / (GENTLE_RATE if rate <= GENTLE_RATE else STEEPEST_RATE))
    power = multiply_add(x, EXPONENTIAL[-1], EXPONENTIAL[-2])
    for k in range(len(EXPONENTIAL) - 3, -1, -1):
        power = multiply_add(power, x, EXPONENTIAL[k])
    power = power * power
    power = power * power
    if rate > GENTLE_RATE:
        for _ in range(4):
            power = power * power
    return power
