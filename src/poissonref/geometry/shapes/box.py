"""Boxes."""

from __future__ import annotations

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, format_point
from ...base.errors import InputError
from ...base.public import public
from ..charts.atlas import Atlas
from ..domain import Domain
from ..frame import Frame
from ..membership import Closest
from ..meshing.grids import kuhn_grid
from .positions import as_position


@public
class Box(Domain):
    """The set {x : lowerᵢ ≤ xᵢ ≤ upperᵢ}: an interval, a rectangle or a cuboid.

    Parameters
    ----------
    lower, upper
        Two opposite corners, with 1, 2 or 3 coordinates.

    Examples
    --------
    >>> box = pr.Box([0, 0], [2, 1])
    >>> box.dim, box.measure
    (2, 2.0)
    """

    has_mesh = True

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower = as_position(lower, "The lower corner")
        self.upper = as_position(upper, "The upper corner")
        if self.lower.shape != self.upper.shape or not (self.lower < self.upper).all():
            raise InputError(
                f"A box needs lower < upper in each coordinate, but has {format_point(self.lower)} and "
                f"{format_point(self.upper)}. Give two corners of the same length, the lower one first."
            )
        start = self.lower + 0.0  # As the grid has it, without a negative zero.
        super().__init__(len(start), Frame.between(start, self.upper))

    def __repr__(self) -> str:
        return f"Box({self.lower.tolist()}, {self.upper.tolist()})"

    @functools.cached_property
    def atlas(self) -> Atlas:
        points, cells = kuhn_grid(self.lower, self.upper)
        return Atlas(self.to_unit(points), cells)

    def closest(self, x: Array, reach: float = math.inf) -> Closest:
        lower, upper = self.to_unit(np.array(self.bounds))
        is_outside = np.zeros(len(x), dtype=bool)
        for axis in range(self.ambient):
            is_outside |= (x[:, axis] < lower[axis]) | (x[:, axis] > upper[axis])
        return Closest.of_solid(x, is_outside, lambda outside: outside.clip(lower, upper))

    def uniform_points(self, count: int, rng: np.random.Generator) -> Array:
        return rng.uniform(self.lower, self.upper, (count, self.ambient))
