"""Where a domain lies, and the unit coordinates (x − origin) / scale in which all computing is done."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from .charts.atlas import Atlas
from .charts.chart import control_points
from .charts.simplex import padded


class Frame(NamedTuple):
    """The centre and half the size of a domain, and the two corners of a box that holds it."""

    origin: Array
    scale: float
    bounds: Array

    @classmethod
    def between(cls, lower: Array, upper: Array) -> "Frame":
        """The frame in which the longest side of this box is [−1, 1]."""
        origin = (lower + upper) / 2
        scale = float((upper - lower).max() / 2)
        return cls(origin, scale, np.array([lower, upper]))

    @property
    def rounding(self) -> float:
        """One rounding of the user's coordinates, in unit coordinates. It grows with the distance from the origin."""
        return float(np.finfo(float).eps * abs(self.bounds).max()) / self.scale

    def unit(self, points: Array) -> Array:
        """The unit coordinates of the points of a mesh, with three entries."""
        return padded((points - self.origin) / self.scale, 3)


def framed(points: Array, cells: Array, nodes: Array | None = None) -> tuple[Frame, Atlas]:
    """The frame and the atlas of a conforming simplicial mesh, in which each row of `cells` is ascending.

    `nodes` gives curved cells their positions at the points of a lattice.
    """
    frame = Frame.between(points.min(axis=0), points.max(axis=0))
    if nodes is None:
        return frame, Atlas(frame.unit(points), cells)

    control = control_points(frame.unit(nodes), cells.shape[1] - 1)
    return around_control_points(frame, control), Atlas(frame.unit(points), cells, control)


def around_control_points(frame: Frame, control: Array) -> Frame:
    """The frame with bounds that hold curved cells, each of which lies in the convex hull of its control points."""
    hull = frame.origin + frame.scale * control.transpose(0, 2, 1).reshape(-1, 3)[:, : len(frame.origin)]
    lower = np.minimum(frame.bounds[0], hull.min(axis=0))
    upper = np.maximum(frame.bounds[1], hull.max(axis=0))
    return frame._replace(bounds=np.array([lower, upper]))
