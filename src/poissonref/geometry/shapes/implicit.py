"""Planar regions that are given by a condition or a level-set function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.errors import InputError
from ...base.names import excerpt
from ...base.public import public
from ...formulas.formula import Formula
from ..domain import Domain
from .box import Box


@public
class Implicit(Domain):
    """The region {x : inside(x)} of the plane, with its exact curved boundary and its corners.

    Parameters
    ----------
    inside
        A condition in x and y, which may join shapes with `and`, `or` and `not`. Or a level-set function that is
        negative inside: a formula, or a callable from points (n, 2) to values (n,).
    lower, upper
        The corners of a box around the region.

    Examples
    --------
    >>> ring = pr.Implicit("0.5 < hypot(x, y) < 1", [-1, -1], [1, 1])
    >>> round(ring.measure / np.pi, 12)
    0.75
    """

    def __init__(self, inside: str | Callable[[Any], ArrayLike], lower: ArrayLike, upper: ArrayLike) -> None:
        from ..outlines.regions import region

        box = Box(lower, upper)
        if box.dim != 2:
            raise InputError(
                f"An implicit domain lies in the plane, but its box has {box.dim} coordinate(s). Give a Box for an "
                "interval, and a mesh for a solid."
            )
        self.inside = inside if isinstance(inside, str) else None
        with np.errstate(all="ignore"):
            frame, atlas, misfit = region(_as_condition(inside), box.frame)
        super().__init__(2, frame, atlas, misfit=misfit)

    def __repr__(self) -> str:
        return f"Implicit({'a callable' if self.inside is None else repr(self.inside)}, area {self.measure:.6g})"


def _as_condition(inside: Any) -> Formula | Callable[[Any], Any]:
    if isinstance(inside, str):
        formula = Formula(inside, ("x", "y"))
        return formula if formula.is_condition else Formula(f"({inside}) < 0")
    if not callable(inside):
        raise InputError(f"inside must be a condition such as 'x^2 + y^2 < 1', or a callable, not {excerpt(inside)}.")

    def level_set(points: Any) -> Any:
        values = np.asarray(inside(points))
        if values.shape != (len(points),) or values.dtype.kind != "f":
            raise InputError(
                f"inside must map points of shape (n, 2) to n real numbers that are negative inside, but for n = "
                f"{len(points)} it gave {values.dtype} of shape {values.shape}. For a < b, return a - b."
            )
        return values.astype(np.float64)

    return level_set
