"""Which points of a tree lie within ε of a leaf, and with what weight. Stored and unstored graphs share these tests."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import inner
from ..kernels import CONSTANT, PARABOLA, Kernel
from .lanes import WIDTH, choose, load, multiply_add
from .ties import single_slack
from .tree import Tree, second_child

_SERIES = np.polynomial.Polynomial([1 / math.factorial(k) for k in range(20)])
_TAIL = (_SERIES.convert([-1, 0], np.polynomial.Chebyshev).coef * (np.arange(20) > 11)).copy()
EXPONENTIAL = tuple(
    (_SERIES - np.polynomial.Chebyshev(_TAIL, [-1, 0]).convert(kind=np.polynomial.Polynomial)).coef[:12]
)
"""The coefficients of exp on [−1, 0] to rounding: its series, less the Chebyshev terms past degree 11."""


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
    slack = 2**-51 * (2 * eps + min(space.magnitude, 2e5 * eps))
    slack += single_slack(space.given, space.magnitude, eps)
    radius = eps + slack if kernel.profile(1.0) > 1e-15 * kernel.profile(0.0) else eps - slack
    return Reach(float(radius**2), eps**-2, kernel.shape, float(kernel.rate), space.coordinates > 2)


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
    allowed = np.full(len(tree.spans), whole)
    sides = tree.leaves, tree.spans, tree.boxes, allowed, targets.leaves, targets.boxes, targets.cells
    return Search(*sides, tree is targets, reach)


@inner
def walk(search: Search, leaf: int, lists: Array) -> tuple[int, int]:
    """List the cells wholly in reach of a leaf of targets in `lists[0]`, and other leaves in reach in `lists[1]`.

    A cell is listed whole only if the search allows it and it does not hold that leaf. The walk is breadth first and
    has no branches, which the processor could not predict. `lists` is int32, of shape (3, cells + 2).
    """
    spans, boxes, whole, bound = search.spans, search.boxes, search.whole, search.reach.bound
    box, own = search.target_boxes[search.target_cells[leaf]], leaf if search.same else -1
    lx, ly, lz, ux, uy, uz = box[0], box[1], box[2], box[4], box[5], box[6]
    above, under = bound * (1 + 1e-14), bound * (1 - 1e-14)
    lists[2, 0] = head = cells = rim = 0
    tail = 1
    while head < tail:
        cell = np.uint64(lists[2, np.uint64(head)])
        head += 1
        ax, ay, az = boxes[cell, 0] - ux, boxes[cell, 1] - uy, boxes[cell, 2] - uz
        bx, by, bz = lx - boxes[cell, 4], ly - boxes[cell, 5], lz - boxes[cell, 6]
        near = _larger(_larger(ax, bx), 0.0) ** 2 + _larger(_larger(ay, by), 0.0) ** 2
        near += _larger(_larger(az, bz), 0.0) ** 2
        far = _smaller(ax, bx) ** 2 + _smaller(ay, by) ** 2 + _smaller(az, bz) ** 2
        first, leaves = spans[cell, 0], spans[cell, 1]
        inside = (far < under) & whole[cell] & (np.uint64(own - first) >= np.uint64(leaves))
        crossed = (near <= above) & ~inside
        lists[0, np.uint64(cells)], lists[1, np.uint64(rim)] = cell, first
        lists[2, np.uint64(tail)], lists[2, np.uint64(tail + 1)] = cell + 1, second_child(np.int64(cell), leaves)
        cells += inside
        rim += crossed & (leaves == 1)
        tail += 2 * (crossed & (leaves > 1))
    return cells, rim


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
    dx, dy = points[0] - x, points[1] - y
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
    x = squares * (-rate * inverse / (4 if rate <= 4 else 64))
    power = multiply_add(x, EXPONENTIAL[-1], EXPONENTIAL[-2])
    for k in range(len(EXPONENTIAL) - 3, -1, -1):
        power = multiply_add(power, x, EXPONENTIAL[k])
    power = power * power
    power = power * power
    if rate > 4:
        for _ in range(4):
            power = power * power
    return power
