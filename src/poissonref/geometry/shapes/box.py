"""Boxes."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, format_point
from ...base.errors import InputError
from ...base.names import excerpt
from ...base.public import public
from ..charts.atlas import Atlas
from ..domain import Domain
from ..frame import Frame
from ..membership import Closest
from ..meshing.grids import cell_counts, kuhn_grid
from .positions import MESHED_COORDINATES, as_position


@public
class Box(Domain):
    """The set {x : lowerᵢ ≤ xᵢ ≤ upperᵢ}: an interval, a rectangle, a cuboid, or a box of up to ten dimensions.

    Parameters
    ----------
    lower, upper
        Two opposite corners, with 1 to 10 coordinates.
    periodic
        True for the flat torus, or one truth value an axis. The two ends of a periodic axis are the same points, and a
        point beyond them stands for its copy in the box.

    Examples
    --------
    >>> box = pr.Box([0, 0], [2, 1])
    >>> box.dim, box.measure
    (2, 2.0)
    >>> pr.Box([0, 0], [2, 1], periodic=[True, False]).period
    array([ 2., inf])
    """

    def __init__(self, lower: ArrayLike, upper: ArrayLike, periodic: bool | Sequence[bool] = False) -> None:
        self.lower = as_position(lower, "The lower corner")
        self.upper = as_position(upper, "The upper corner")
        if self.lower.shape != self.upper.shape or not (self.lower < self.upper).all():
            raise InputError(
                f"A box needs lower < upper in each coordinate, but has {format_point(self.lower)} and "
                f"{format_point(self.upper)}. Give two corners of the same length, the lower one first."
            )
        start = self.lower + 0.0  # As the grid has it, without a negative zero.
        super().__init__(len(start), Frame.between(start, self.upper), periodic=_as_flags(periodic, len(start)))

    def __repr__(self) -> str:
        seams = "" if self.period is None else f", periodic={all(self.periodic) or list(self.periodic)}"
        return f"Box({self.lower.tolist()}, {self.upper.tolist()}{seams})"

    @property
    def has_mesh(self) -> bool:
        return self.ambient <= MESHED_COORDINATES

    @functools.cached_property
    def measure(self) -> float:
        return super().measure if self.has_mesh else float(np.prod(self.upper - self.lower))

    @functools.cached_property
    def atlas(self) -> Atlas:
        self.require_mesh("This")
        points, cells = kuhn_grid(self.lower, self.upper, cell_counts(self.lower, self.upper, self.periodic))
        return Atlas(self.to_unit(points), cells).glued(self.unit_period)

    def closest(self, x: Array, reach: float = math.inf) -> Closest:
        lower, upper = self.to_unit(np.array(self.bounds))
        is_outside = np.zeros(len(x), dtype=bool)
        for axis in range(self.ambient):
            is_outside |= (x[:, axis] < lower[axis]) | (x[:, axis] > upper[axis])
        return Closest.of_solid(x, is_outside, lambda outside: outside.clip(lower, upper))

    def boundary_gaps(self, x: Array) -> Array:
        return super().boundary_gaps(x) if self.has_mesh else self._gaps_to_walls(x)

    def uniform_points(self, count: int, rng: np.random.Generator) -> Array:
        points = rng.random((count, self.ambient))  # `rng.uniform` gives the same, but is slow with arrays as bounds.
        points *= self.upper - self.lower
        points += self.lower
        return points

    def to_arrays(self) -> dict[str, Any]:
        if self.has_mesh:
            return super().to_arrays()
        return {"shape": "box", "lower": self.lower, "upper": self.upper, "periodic": self.periodic}


def _as_flags(periodic: bool | Sequence[bool], dim: int) -> tuple[bool, ...]:
    """Numbers are refused, since [0, 1] might be flags, axes or periods."""
    flags = np.array(periodic, dtype=object)
    if flags.shape not in ((), (dim,)) or not all(isinstance(flag, bool | np.bool_) for flag in flags.flat):
        raise InputError(
            f"periodic must be true or false, or a list of {dim} such values, one an axis, not {excerpt(periodic)}. "
            "The period of an axis is the side of the box."
        )
    return tuple(map(bool, np.broadcast_to(flags, dim)))
