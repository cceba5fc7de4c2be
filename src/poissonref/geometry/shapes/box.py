"""Boxes."""

from __future__ import annotations

from numpy.typing import ArrayLike

from ...base.arrays import format_point
from ...base.errors import InputError
from ...base.public import public
from ..domain import Domain
from ..meshing.grids import kuhn_grid
from .positions import as_position


@public
class Box(Domain):
    """The interval, rectangle or cuboid between two corners."""

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower, self.upper = as_position(lower, "The lower corner"), as_position(upper, "The upper corner")
        if self.lower.shape != self.upper.shape or not (self.lower < self.upper).all():
            raise InputError(
                f"A box needs lower < upper in each coordinate, but has {format_point(self.lower)} and "
                f"{format_point(self.upper)}. Give two corners of the same length, the lower one first."
            )
        super().__init__(*kuhn_grid(self.lower, self.upper))

    def __repr__(self) -> str:
        return f"Box({self.lower.tolist()}, {self.upper.tolist()})"
