"""Points, segments and triangles in the plane or in space, on axes of either kind."""

from typing import Any

import numpy as np

from ..base.arrays import Array
from .axes import is_in_space

USUAL_VIEW = np.array([0.5, -0.8, 0.6])
COMPASS = 20  # Points.

STEEPEST = 60
"""In degrees. From higher up or lower down, the vertical axis is too short to read."""


class Stage:
    """Axes for things in a box. On flat axes, what lies in space is seen from far away in the direction `view`."""

    def __init__(self, axes: Any, bounds: Array, view: Array = USUAL_VIEW) -> None:
        self.axes = axes
        self._bounds = np.asarray(bounds)
        self._is_projected = self._bounds.shape[1] == 3 and not is_in_space(axes)
        self._elevation = np.radians(np.degrees(np.arctan2(view[2], np.hypot(*view[:2]))).clip(-STEEPEST, STEEPEST))
        self._azimuth = np.arctan2(view[1], view[0])
        right = np.array([-np.sin(self._azimuth), np.cos(self._azimuth), 0])
        flat = np.array([np.cos(self._azimuth), np.sin(self._azimuth), 0])
        self.towards_viewer = np.cos(self._elevation) * flat + [0, 0, np.sin(self._elevation)]
        self._page = np.array([right, np.cross(self.towards_viewer, right)])

    def coordinates(self, points: Array) -> Array:
        """Those that the axes take."""
        return points @ self._page.T if self._is_projected else points

    def cells(self, corners: Array, values: Array | None = None, **style: Any) -> Any:
        """Segments or triangles, given as (cells, corners, coordinates). Near ones are drawn last."""
        from matplotlib.collections import LineCollection, PolyCollection
        from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

        order = self._far_to_near(corners.mean(axis=1))
        are_segments = corners.shape[1] == 2
        style = style if are_segments else {"linewidths": 0, "antialiased": False, "rasterized": True} | style
        kinds: Any = (
            (Poly3DCollection, Line3DCollection) if is_in_space(self.axes) else (PolyCollection, LineCollection)
        )
        drawn = kinds[are_segments](self.coordinates(corners[order]), **style)
        drawn.set_array(None if values is None else values[order])
        (self.axes.add_collection3d if is_in_space(self.axes) else self.axes.add_collection)(drawn)
        return drawn

    def dots(self, points: Array, values: Array | None = None, **style: Any) -> Any:
        """Points, in the colours of their values."""
        order = self._far_to_near(points)
        style |= {"depthshade": False} if is_in_space(self.axes) else {}
        return self.axes.scatter(
            *self.coordinates(points[order]).T, c=None if values is None else values[order], **style
        )

    def frame(self) -> None:
        """Show all of the box, undistorted."""
        axes = self.axes
        if is_in_space(axes):
            margin = 0.02 * np.linalg.norm(np.ptp(self._bounds, axis=0))
            for name, (lower, upper) in zip("xyz", self._bounds.T, strict=True):
                axes.set(**{f"{name}lim": (lower - margin, upper + margin), f"{name}label": name})
            axes.locator_params(nbins=3)
            axes.view_init(np.degrees(self._elevation), np.degrees(self._azimuth))
        elif self._is_projected:
            axes.autoscale_view()
            axes.set_axis_off()  # The page's coordinates mean nothing.
            self._draw_compass()
        else:
            axes.autoscale_view()
            axes.set(xlabel="x", ylabel="y")
        axes.set_aspect("equal")

    def _draw_compass(self) -> None:
        """The directions of x, y and z, in a corner."""
        on_page = {"xycoords": "axes fraction", "textcoords": "offset points", "ha": "center", "va": "center"}
        stroke = {"arrowstyle": "-", "color": "0.4", "linewidth": 0.6, "shrinkA": 0, "shrinkB": 0}
        for name, direction in zip("xyz", self._page.T, strict=True):
            self.axes.annotate(name, (0.04, 0.04), COMPASS * direction, fontsize=7, arrowprops=stroke, **on_page)

    def _far_to_near(self, points: Array) -> Array:
        return np.argsort(points @ self.towards_viewer) if self._is_projected else np.arange(len(points))
