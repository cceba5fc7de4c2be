"""How a function on a domain is shown: as a graph over an interval, on a curve or a surface, or in a plane section."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np

from ..base.arrays import Array
from .colours import Colouring, Palette
from .edges import set_edge
from .sections import Cut, orthonormal
from .space import USUAL_VIEW, Stage

PIXELS = 400
SEGMENTS = 2000
TRIANGLES = 12_000
"""Each is about as fine as a printed figure, and draws within a second."""

COSTLY_PIXELS = 240
"""With more than three coordinates, each value and each nearest node costs several times more."""

MOST_NODES = 200_000
MOST_DOTS = 20_000
"""A picture of more nodes shows no more."""

IN_SECTION = 0.02
"""Of the domain's diameter. Points this near to a section count as lying in it."""

EDGE_WIDTH = 0.6
"""In points, of the line around a labelled region."""

_ON_A_FACE = 1e-12  # Of the diameter. A section that lies in a face leaves it by less, through rounding.


class Shape(Protocol):
    """What a picture needs of a domain."""

    dim: int
    ambient: int
    diameter: float
    bounds: Any

    def contains(self, points: Array) -> Array: ...
    def nearest(self, points: Array) -> Array: ...
    def triangulation(self, cells: int) -> tuple[Array, Array]: ...
    def outline(self, cells: int) -> Array: ...


class Scene(ABC):
    """A way to show a domain. A function is drawn from its values at `places`. `focus` are points that should show."""

    places: Array
    in_space = False

    def __init__(self, domain: Shape, focus: Array) -> None:
        self.domain = domain
        self.focus = focus

    @abstractmethod
    def paint(self, axes: Any, values: Array, colouring: Colouring, label: str = "") -> None:
        """Draw the function with these values at the places."""

    @abstractmethod
    def mark(self, axes: Any, points: Array, **style: Any) -> None:
        """Draw the points, faintly if they are out of sight."""

    def mark_set(self, axes: Any, is_inside: Array, colour: Any) -> None:
        """Show the set that holds these of the places: in a colour, or else without hiding what is painted."""
        dots = {"marker": ".", "markersize": 1, "linestyle": "none", "rasterized": True}
        self.mark(axes, self.places[is_inside], color="black" if colour is None else colour, **dots)

    def paint_nodes(self, axes: Any, nodes: Array, values: Array, colouring: Colouring, label: str = "") -> None:
        """Draw a function that is known only on the nodes. Each place takes the value of its nearest."""
        from scipy.spatial import KDTree

        stride = -(-len(nodes) // MOST_NODES)
        nearest = stride * KDTree(nodes[::stride]).query(self.places)[1]
        self.paint(axes, values[nearest], colouring, label)


def scene_for(domain: Shape, focus: Array) -> Scene:
    """The scene that suits the domain's dimensions."""
    if domain.ambient > 3:
        return (SphereSection if domain.dim < domain.ambient else PlaneSection)(
            domain, focus.reshape(-1, domain.ambient)
        )
    kind = Interval if domain.ambient == 1 else Cells if domain.dim < domain.ambient else Section
    return kind(domain, focus.reshape(-1, domain.ambient))


class Interval(Scene):
    """The graph of a function, or a band for classes."""

    def __init__(self, domain: Shape, focus: Array) -> None:
        super().__init__(domain, focus)
        lower, upper = np.ravel(domain.bounds)
        evenly = np.linspace(lower, upper, SEGMENTS)
        self.places = np.union1d(evenly, focus)[:, None]  # A solution has its kinks at the focus.

    def paint(self, axes: Any, values: Array, colouring: Colouring, label: str = "") -> None:
        x = self.places[:, 0]
        axes.set_xlabel("x")
        if isinstance(colouring, Palette):
            band = axes.pcolormesh(x, [0, 1], [values, values], shading="nearest", **colouring.options())
            axes.set_yticks([])
            colouring.explain(axes, band, label)
            return
        axes.plot(x, values)
        axes.set_ylabel(label, parse_math=False)

    def paint_nodes(self, axes: Any, nodes: Array, values: Array, colouring: Colouring, label: str = "") -> None:
        if isinstance(colouring, Palette):
            super().paint_nodes(axes, nodes, values, colouring, label)
            return
        stride = -(-len(nodes) // MOST_DOTS)
        low, high = np.clip([values.min(), values.max()], colouring.low, colouring.high)
        margin = (high - low or colouring.high - colouring.low) / 20
        axes.plot(nodes[::stride, 0], values[::stride], ".", markersize=2, rasterized=True)
        axes.set(xlabel="x", ylim=(low - margin, high + margin))
        axes.set_ylabel(label, parse_math=False)

    def mark(self, axes: Any, points: Array, **style: Any) -> None:
        on_the_axis = {"transform": axes.get_xaxis_transform(), "clip_on": False}
        axes.plot(points[:, 0], np.zeros(len(points)), **on_the_axis | style)


class Cells(Scene):
    """A curve or a surface, cell by cell, with its focus turned towards the viewer."""

    def __init__(self, domain: Shape, focus: Array) -> None:
        super().__init__(domain, focus)
        vertices, cells = domain.triangulation(SEGMENTS if domain.dim == 1 else TRIANGLES)
        self._cells = cells
        self._corners = vertices[cells]
        self.places = domain.nearest(self._corners.mean(axis=1))
        self.in_space = domain.ambient == 3
        self._view = USUAL_VIEW
        if self.in_space and domain.dim == 2:
            self._view = (focus - np.mean(domain.bounds, axis=0)).sum(axis=0) + 0.1 * domain.diameter * USUAL_VIEW

    def paint(self, axes: Any, values: Array, colouring: Colouring, label: str = "") -> None:
        stage = Stage(axes, self.domain.bounds, self._view)
        style = {"linewidths": 4, "capstyle": "round"} if self.domain.dim == 1 else {}
        painted = stage.cells(self._corners, colouring.limited(values), **colouring.options(), **style)
        stage.frame()
        colouring.explain(axes, painted, label)

    def mark(self, axes: Any, points: Array, **style: Any) -> None:
        stage = Stage(axes, self.domain.bounds, self._view)
        _mark(axes, stage.coordinates(points), self._are_in_front(stage, points), style)

    def mark_set(self, axes: Any, is_inside: Array, colour: Any) -> None:
        stage = Stage(axes, self.domain.bounds, self._view)
        if colour is not None:
            super().mark_set(axes, is_inside, colour)
        edge = set_edge(self._cells, self._corners, is_inside)
        if self.domain.dim == 1:
            self.mark(axes, edge[:, 0], marker="o", markersize=3, color="black", linestyle="none")
            return
        in_front = self._are_in_front(stage, edge.mean(axis=1))
        gaps = np.full((len(edge), 1, self.domain.ambient), np.nan)  # One line holds all the segments.
        line = np.hstack([edge, gaps]).reshape(-1, self.domain.ambient)
        style = {"color": "black", "linewidth": EDGE_WIDTH, "in_layout": False}  # Its gaps would upset a layout.
        for rows, is_seen in ((in_front, True), (~in_front, False)):
            part = stage.coordinates(line[np.repeat(rows, 3)])
            _mark(axes, part, np.full(len(part), is_seen), style)

    def _are_in_front(self, stage: Stage, points: Array) -> Array:
        if self.domain.dim == 1:
            return np.ones(len(points), bool)
        return (points - np.mean(self.domain.bounds, axis=0)) @ stage.towards_viewer >= 0


class Section(Scene):
    """Pixels over a planar domain. A solid is cut through two points of its focus, as squarely as they allow."""

    def __init__(self, domain: Shape, focus: Array) -> None:
        super().__init__(domain, focus)
        self._normal = np.zeros(2)
        self._frame = np.eye(2)
        self._offset = 0.0
        self._labels = ["x", "y"]
        if domain.ambient == 3:
            self._choose_plane()

        corners = np.stack(np.meshgrid(*np.transpose(domain.bounds)), axis=-1).reshape(-1, domain.ambient)
        lower = (corners @ self._frame.T).min(axis=0)
        upper = (corners @ self._frame.T).max(axis=0)
        self._extent = (lower[0], upper[0], lower[1], upper[1])
        steps = (np.arange(PIXELS) + 0.5) / PIXELS
        on_page = lower + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * (upper - lower)
        pixels = on_page @ self._frame + self._offset * self._normal
        self._inside = domain.contains(pixels).reshape(PIXELS, PIXELS)
        self.places = pixels[self._inside.ravel()]

    def _choose_plane(self) -> None:
        focus = self.focus
        origin = focus[0] if len(focus) else self.domain.nearest(np.mean(self.domain.bounds, axis=0)[None])[0]
        line = _unit(focus[1] - origin) if len(focus) > 1 else np.zeros(3)
        across = 2 - abs(line[::-1]).argmin()  # The axis that is most nearly normal to the line: z, if that will do.
        self._normal = _unit(np.eye(3)[across] - line[across] * line)
        along = int(across == 0)
        first = _unit(np.eye(3)[along] - self._normal[along] * self._normal)
        second = np.cross(self._normal, first) * (-1 if across == 1 else 1)
        self._frame = np.array([first, second])
        self._offset = float(origin @ self._normal)
        section = f"section {_linear_form(self._normal)} = {self._offset:.3g}"
        self._labels = [f"{_linear_form(first)}\n{section}", _linear_form(second)]

    def paint(self, axes: Any, values: Array, colouring: Colouring, label: str = "") -> None:
        painted = _paint_pixels(axes, self._inside, self._extent, values, colouring)
        if self.domain.ambient == 2:
            Stage(axes, self.domain.bounds).cells(self.domain.outline(TRIANGLES), colors="0.2", linewidths=0.6)
        axes.set(xlabel=self._labels[0], ylabel=self._labels[1])
        colouring.explain(axes, painted, label)

    def mark_set(self, axes: Any, is_inside: Array, colour: Any) -> None:
        _mark_pixels(axes, self._inside, self._extent, is_inside, colour)

    def mark(self, axes: Any, points: Array, **style: Any) -> None:
        in_section = abs(points @ self._normal - self._offset) < IN_SECTION * self.domain.diameter
        _mark(axes, points @ self._frame.T, in_section, style)


class PlaneSection(Scene):
    """Pixels over a plane section of a convex solid with more than three coordinates."""

    def __init__(self, domain: Shape, focus: Array) -> None:
        super().__init__(domain, focus)
        centre = np.mean(domain.bounds, axis=0)
        self._cut = Cut.through(focus if len(focus) else centre[None], centre, count=2)
        frame = self._cut.frame
        reach = abs(frame) @ np.ptp(domain.bounds, axis=0) / 2
        corners = centre @ frame.T + np.array([-reach, reach])
        # The section is far smaller than the shadow of the bounds, so a first round of pixels finds it.
        for count in (PIXELS, COSTLY_PIXELS):
            steps = (np.arange(count) + 0.5) / count
            pixel = np.ptp(corners, axis=0) / count
            on_page = corners[0] + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * count * pixel
            pixels = self._cut.origin + on_page @ frame
            inside = (pixels >= domain.bounds[0] - _ON_A_FACE * domain.diameter).all(axis=1)  # Not on other periods.
            inside &= (pixels <= domain.bounds[1] + _ON_A_FACE * domain.diameter).all(axis=1) & domain.contains(pixels)
            self._extent = tuple(corners.T.ravel())
            seen = np.vstack([on_page[inside], focus[:2] @ frame.T])
            corners = np.array([seen.min(axis=0) - pixel / 2, seen.max(axis=0) + pixel / 2])
        self._inside = inside.reshape(count, count)
        self.places = pixels[inside]

    def paint(self, axes: Any, values: Array, colouring: Colouring, label: str = "") -> None:
        painted = _paint_pixels(axes, self._inside, self._extent, values, colouring)
        across, up = self._cut.labels()
        axes.set(xlabel=f"{across}\nsection through the {'labels' if len(self.focus) else 'centre'}", ylabel=up)
        colouring.explain(axes, painted, label)

    def mark_set(self, axes: Any, is_inside: Array, colour: Any) -> None:
        _mark_pixels(axes, self._inside, self._extent, is_inside, colour)

    def mark(self, axes: Any, points: Array, **style: Any) -> None:
        in_section = self._cut.distances(points) < IN_SECTION * self.domain.diameter
        on_page = points @ self._cut.frame.T
        limits = np.reshape(self._extent, (2, 2)).T
        is_shown = in_section | ((limits[0] <= on_page) & (on_page <= limits[1])).all(axis=1)
        _mark(axes, on_page[is_shown], in_section[is_shown], style)


class SphereSection(Scene):
    """The great 2-sphere through the focus of a sphere with more than three coordinates, as a map of two angles."""

    def __init__(self, domain: Shape, focus: Array) -> None:
        super().__init__(domain, focus)
        self._centre = np.mean(domain.bounds, axis=0)
        self._frame = orthonormal(np.vstack([focus - self._centre, np.eye(domain.ambient)]), count=3)
        self._middle = self._angles(focus[:2], 0.0)[:, 0].mean() if len(focus) else 0.0
        steps = (np.arange(COSTLY_PIXELS) + 0.5) / COSTLY_PIXELS - 0.5
        along, up = np.meshgrid(np.radians(self._middle + 360 * steps), np.radians(180 * steps))
        directions = np.stack([np.cos(up) * np.cos(along), np.cos(up) * np.sin(along), np.sin(up)], axis=-1)
        self._inside = np.ones((COSTLY_PIXELS, COSTLY_PIXELS), bool)
        self._extent = (-180, 180, -90, 90)
        self._radius = np.ptp(domain.bounds, axis=0)[0] / 2
        self.places = self._centre + self._radius * directions.reshape(-1, 3) @ self._frame

    def _angles(self, points: Array, middle: float) -> Array:
        """The longitude from `middle`, and the latitude. The first two points of the focus are on the equator."""
        x, y, z = self._frame @ (points - self._centre).T
        longitudes = (np.degrees(np.arctan2(y, x)) - middle + 179.999) % 360 - 179.999
        return np.column_stack([longitudes, np.degrees(np.arctan2(z, np.hypot(x, y)))])

    def paint(self, axes: Any, values: Array, colouring: Colouring, label: str = "") -> None:
        painted = _paint_pixels(axes, self._inside, self._extent, values, colouring)
        section = "great 2-sphere" + (" through the labels" if len(self.focus) else "")
        axes.set(xlabel=f"longitude in degrees\n{section}", ylabel="latitude", yticks=[-90, 0, 90])
        colouring.explain(axes, painted, label)

    def mark_set(self, axes: Any, is_inside: Array, colour: Any) -> None:
        _mark_pixels(axes, self._inside, self._extent, is_inside, colour)

    def mark(self, axes: Any, points: Array, **style: Any) -> None:
        distances = Cut(0 * self._centre, self._frame).distances(points - self._centre)
        _mark(axes, self._angles(points, self._middle), distances < IN_SECTION * 2 * self._radius, style)


def _paint_pixels(axes: Any, inside: Array, extent: tuple[float, ...], values: Array, colouring: Colouring) -> Any:
    image = np.ma.array(np.zeros(inside.shape), mask=True)
    image[inside] = colouring.limited(values)
    return axes.imshow(image, origin="lower", extent=extent, interpolation="nearest", **colouring.options())


def _mark_pixels(axes: Any, inside: Array, extent: tuple[float, ...], is_in_set: Array, colour: Any) -> None:
    image = np.zeros(inside.shape)
    image[inside] = is_in_set
    where = {"origin": "lower", "extent": extent}
    if colour is not None:
        axes.contourf(image, [0.5, 1.5], colors=[colour], **where)
    if image.any() and not image.all():
        axes.contour(image, [0.5], colors="black", linewidths=EDGE_WIDTH, **where)


def _mark(axes: Any, coordinates: Array, in_sight: Array, style: dict[str, Any]) -> None:
    """Points that a line joins are drawn alike."""
    if style.get("linestyle") != "none":
        in_sight = np.full(len(coordinates), in_sight.any())
    for rows, alpha in ((in_sight, 1.0), (~in_sight, 0.25)):
        if rows.any():
            axes.plot(*coordinates[rows].T, alpha=alpha, zorder=10, clip_on=False, **style)


def _unit(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) or 1)


def _linear_form(vector: Array) -> str:
    terms = [f"{weight:+.2f}{name}" for weight, name in zip(vector, "xyz", strict=True) if abs(weight) >= 0.005]
    return " ".join(terms).replace("1.00", "").lstrip("+")
