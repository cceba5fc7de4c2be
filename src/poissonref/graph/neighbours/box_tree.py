"""A tree of boxes for four to ten coordinates, in which a box has as many children as there are lanes."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.lanes import WIDTH
from ...base.periodic import periodic_axes, shortest
from .cloud import Cloud

MOST_COORDINATES = 10
"""Past this many, boxes rule out next to nothing, and the matrix products of a `Cloud` test pairs faster."""

SIDE_SAMPLE = 64
"""So many points of a cell show which of its sides is the longest."""

SINGLE_ROUNDING = 2.0**-20
"""In single precision, an offset is off by less than this share of its coordinates' size and the unit together."""


class Boxes(NamedTuple):
    """The points of a tree and the boxes around them, in single precision and padded with NaN.

    `leaves` has the shape (leaves, coordinates, 16). A box is its centre and its half-widths, and `of_leaves` has the
    shape (leaves, 2, coordinates). `children[b]` has the boxes within box b, in the shape (2, coordinates, 16). The
    root is first, and level l starts at `levels[l]`. Distances from leaf k are good to `roundings[k]`.
    """

    leaves: Array
    of_leaves: Array
    children: Array
    levels: Array
    roundings: Array


class BoxTree(Cloud):
    """A cloud whose points, in their order, fill leaves of 16. Those fill boxes of 16, and so on up to one root.

    `leaves` has the shape (leaves, coordinates, 16). It holds periodic coordinates in the cell around zero.
    """

    def __init__(self, points: Array, period: Array | None = None) -> None:
        super().__init__(points, period)
        self.leaves = _in_lanes(shortest(self.points, period))

    def middle(self) -> Array:
        """A point from which most others are not far. It is zero in the periodic coordinates."""
        middle = np.median(self.leaves[:, :, 0], axis=0)
        middle[periodic_axes(self.period)] = 0
        return middle

    def boxes(self, origin: Array, unit: float) -> Boxes:
        """The tree in the coordinates (x − origin) / unit. The boxes are wider by what rounding could lose."""
        leaves = (self.leaves - origin[:, None]) / unit
        lower = np.fmin.reduce(leaves, axis=-1)
        upper = np.fmax.reduce(leaves, axis=-1)
        of_leaves = _enclosing(lower, upper)
        roundings = _rounding(lower, upper).sum(axis=1)

        levels: list[Array] = []
        while not levels or len(levels[0]) > 1:
            levels.insert(0, _in_lanes(_enclosing(lower, upper)))
            lower = np.fmin.reduce(_in_lanes(lower), axis=-1)
            upper = np.fmax.reduce(_in_lanes(upper), axis=-1)
        starts = np.cumsum([0] + [len(level) for level in levels[:-1]])
        return Boxes(leaves.astype(np.float32), of_leaves, np.concatenate(levels), starts, roundings)

    def _sort(self, shadows: Array) -> Array:
        """The order of a k-d tree whose cells hold a power of two points, so that each leaf and box is one of them."""
        order = np.arange(self.n)
        size = 1 << (self.n - 1).bit_length()
        while size > WIDTH:
            full = self.n // size * size
            if full:
                _halve(shadows, order[:full].reshape(-1, size), size // 2)
            if self.n - full > size // 2:
                _halve(shadows, order[None, full:], size // 2)
            size //= 2
        return order


def _halve(points: Array, cells: Array, count: int) -> None:
    """In each row of indices, put first the `count` points that are lowest along the cell's longest side."""
    stride = max(1, cells.shape[1] // SIDE_SAMPLE)
    axes = np.ptp(points[cells[:, ::stride].T], axis=0).argmax(axis=1)
    ranks = points[cells, axes[:, None]].argpartition(count, axis=1)
    cells[:] = np.take_along_axis(cells, ranks, axis=1)


def _rounding(lower: Array, upper: Array) -> Array:
    """How far an offset from a box with these corners may be off, along each axis."""
    return SINGLE_ROUNDING * (1 + np.maximum(-lower, upper))


def _enclosing(lower: Array, upper: Array) -> Array:
    """The centres and the half-widths of the boxes with these corners."""
    half_widths = (upper - lower) / 2 + _rounding(lower, upper)
    return np.stack([(lower + upper) / 2, half_widths], axis=1).astype(np.float32)


def _in_lanes(rows: Array) -> Array:
    """Each 16 rows along a new last axis, padded with NaN."""
    padded = np.full((-(-len(rows) // WIDTH) * WIDTH, *rows.shape[1:]), np.nan, rows.dtype)
    padded[: len(rows)] = rows
    return np.ascontiguousarray(np.moveaxis(padded.reshape(-1, WIDTH, *rows.shape[1:]), 1, -1))
