"""Pictures of functions on the nodes, for domains of every dimension."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.names import suggest
from ..io.files import PathLike, atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..problem.problem import Problem

PANEL = 3.9  # Inches.
PIXELS = 320
FACES = 12_000
MAX_NODES = 200_000
MAX_DOTS = 20_000


class Field(NamedTuple):
    """A function on the nodes. Its colours run from −limit to limit, which by default leaves out the spikes."""

    title: str
    values: Array
    limit: float | None = None


def colour_limit(values: Array) -> float:
    """A size that all but the largest 1% of the values stay under."""
    sizes = abs(values[np.isfinite(values)])
    return float(np.quantile(sizes, 0.99) or sizes.max() or 1) if sizes.size else 1.0


def new_figure(panels: int) -> tuple["Figure", list[Any]]:
    """A figure that leaves pyplot's state alone, and the places of its panels, three to a row."""
    from matplotlib.figure import Figure

    rows = -(-panels // 3)
    columns = -(-panels // rows)
    figure = Figure(figsize=(1.12 * PANEL * columns, 0.95 * PANEL * rows), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    return figure, [grid[panel] for panel in range(panels)]


def saved(figure: "Figure", path: PathLike | None) -> "Figure":
    """The figure, written first to `path` in the format of its suffix."""
    if path is not None:
        formats = [f".{name}" for name in figure.canvas.get_supported_filetypes() if name != "pgf"]
        if Path(path).suffix.lower() not in formats:
            raise InputError(
                f"Cannot tell a picture format from the name {path}. {suggest(Path(path).suffix, formats)}"
            )
        with atomic_write(path) as draft:
            figure.savefig(draft, format=Path(path).suffix[1:].lower(), dpi=110)
    return figure


class Canvas:
    """Draws each place in the colour of its nearest node: a planar domain whole, and a solid in a plane section.

    A surface is drawn in space, the nodes of a curve as dots, and a function on an interval as its graph.
    """

    def __init__(self, problem: "Problem", points: Array) -> None:
        self.domain = domain = problem.domain
        self.points = points
        self.sources = problem.sources.points.reshape(-1, domain.ambient)
        self.centre = np.mean(domain.bounds, axis=0)
        if domain.dim == 1:
            self.shown = np.arange(0, len(points), -(-len(points) // MAX_DOTS))
        elif domain.dim < domain.ambient:
            vertices, cells = domain.triangulation(FACES)
            self.faces = vertices[cells]
            self.shown = self._nearest(self.faces.mean(axis=1))
        else:
            self._lay_out_section()

    def draw(self, figure: "Figure", place: Any, field: Field) -> None:
        in_space = self.domain.ambient == 3 and self.domain.dim < 3
        axes: Any = figure.add_subplot(place, **({"projection": "3d", "computed_zorder": False} if in_space else {}))
        axes.set_title(field.title, fontsize=10, parse_math=False)
        limit = field.limit or colour_limit(field.values)
        if self.domain.ambient == 1:
            axes.plot(self.points[self.shown, 0], field.values[self.shown], ".", markersize=2, rasterized=True)
            axes.plot(self.sources[:, 0], np.zeros(len(self.sources)), "k+")
            axes.set(xlabel="x", ylim=(-1.25 * limit, 1.25 * limit))
            return
        values = field.values[self.shown].clip(-2 * limit, 2 * limit)
        colours = {"cmap": "coolwarm", "clim": (-limit, limit), "rasterized": True}
        marks = self.sources
        if self.domain.dim == 1:
            picture = axes.scatter(*self.points[self.shown].T, c=values, s=12, linewidths=0, **colours)
        elif in_space:
            from mpl_toolkits.mplot3d.art3d import Poly3DCollection

            picture = Poly3DCollection(self.faces, array=values, linewidths=0, antialiased=False, **colours)
            axes.add_collection3d(picture)
        else:
            image = np.ma.masked_all(self.inside.shape)
            image[self.inside] = values
            picture = axes.imshow(image, origin="lower", extent=self.extent, interpolation="nearest", **colours)
            axes.set(xlabel=self.labels[0], ylabel=self.labels[1])
            marks = marks[abs((marks - self.origin) @ self.normal) < 0.02 * self.domain.diameter] @ self.frame.T
        if in_space:
            marks = marks[(marks - self.centre) @ self._face_the_sources(axes) >= 0]
        axes.plot(*marks.T, "k+", markersize=5, zorder=10)
        axes.set_aspect("equal")
        figure.colorbar(picture, ax=axes, shrink=0.7, extend="both", pad=0.1 if in_space else 0.03)

    def _nearest(self, places: Array) -> Array:
        from scipy.spatial import KDTree

        stride = -(-len(self.points) // MAX_NODES)
        return stride * KDTree(self.points[::stride]).query(places)[1]

    def _lay_out_section(self) -> None:
        """Pixels over the domain. A solid is cut through its first two sources, as squarely as they allow."""
        ambient = self.domain.ambient
        self.origin = self.sources[0] if len(self.sources) else self.domain.nearest([self.centre])[0]
        self.normal, self.frame, self.labels = np.zeros(ambient), np.eye(ambient), ["x", "y"]
        if ambient == 3:
            line = self.sources[1] - self.origin if len(self.sources) > 1 else np.zeros(3)
            line /= np.linalg.norm(line) or 1
            across = 2 - abs(line[::-1]).argmin()
            self.normal = np.eye(3)[across] - line[across] * line
            self.normal /= np.linalg.norm(self.normal)
            first = np.eye(3)[int(across == 0)] - self.normal[int(across == 0)] * self.normal
            first /= np.linalg.norm(first)
            self.frame = np.array([first, np.cross(self.normal, first) * (-1 if across == 1 else 1)])
            self.labels = [_linear_form(axis) for axis in self.frame]
            self.labels[0] += f"\nsection {_linear_form(self.normal)} = {self.origin @ self.normal:.3g}"
        box = np.stack(np.meshgrid(*np.transpose(self.domain.bounds)), axis=-1).reshape(-1, ambient) @ self.frame.T
        lower, upper = box.min(axis=0), box.max(axis=0)
        self.extent = (lower[0], upper[0], lower[1], upper[1])
        steps = (np.arange(PIXELS) + 0.5) / PIXELS
        flat = lower + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * (upper - lower)
        pixels = flat @ self.frame + (self.origin @ self.normal) * self.normal
        self.inside = self.domain.contains(pixels).reshape(PIXELS, PIXELS)
        self.shown = self._nearest(pixels[self.inside.ravel()])

    def _face_the_sources(self, axes: Any) -> Array:
        """Frame the domain and turn its sources towards the viewer. Returns the direction to the viewer."""
        lower, upper = self.domain.bounds
        margin = 0.02 * self.domain.diameter
        axes.set(**{f"{name}lim": (a - margin, b + margin) for name, a, b in zip("xyz", lower, upper, strict=True)})
        axes.locator_params(nbins=3)
        view = (self.sources - self.centre).sum(axis=0) + 0.1 * self.domain.diameter * np.array([0.5, -0.8, 0.6])
        elevation, azimuth = np.arctan2(view[2], np.hypot(*view[:2])), np.arctan2(view[1], view[0])
        axes.view_init(np.degrees(elevation).clip(-60, 60), np.degrees(azimuth))
        return view


def draw_fields(
    problem: "Problem", points: Array, fields: Sequence[Field], spare: int = 0
) -> tuple["Figure", list[Any]]:
    """A figure with a panel for each field, after `spare` empty places, which are returned with it."""
    figure, places = new_figure(spare + len(fields))
    if fields:
        canvas = Canvas(problem, points)
        for place, field in zip(places[spare:], fields, strict=True):
            canvas.draw(figure, place, field)
    return figure, places[:spare]


def _linear_form(vector: Array) -> str:
    terms = [f"{weight:+.2f}{name}" for weight, name in zip(vector, "xyz", strict=True) if abs(weight) >= 0.005]
    return " ".join(terms).replace("1.00", "").lstrip("+")
