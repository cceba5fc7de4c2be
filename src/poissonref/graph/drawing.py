"""A graph's nodes, in the colours of a function or of their classes, and its edges if they are few."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ..base.arrays import Array, as_count, as_values
from ..base.errors import InputError
from ..base.periodic import shortest, wrapped
from ..pictures.axes import axes_to_use
from ..pictures.colours import MOST_NAMED, Colouring, Palette, scale_for
from ..pictures.space import Stage
from .network import Network

MOST_EDGES = 30_000
"""More edges fill the picture with grey."""

MOST_DOTS = 200_000
"""More nodes hide each other, so only an even share of them is drawn."""

INK = 0.3
"""The share of the axes that the dots cover together."""


def draw_graph(network: Network, values: Any, given: Any, column: Any, classes: Sequence[Any] | None) -> Any:
    """With one coordinate, the values go up the page. Past three, the nodes are seen along their two principal axes."""
    period = network.places.period
    points = _in_one_cell(network.places.coordinates("A picture"), period)
    colours, colouring, title = (None, None, "") if values is None else _coloured(values, network.n, column, classes)
    axes = axes_to_use(given, in_space=points.shape[1] == 3)
    to_page = _projection(points)
    shown = to_page(points)
    if points.shape[1] == 1:
        shown = np.column_stack([shown, np.zeros(network.n) if colours is None else colours])
    stage = Stage(axes, np.array([shown.min(axis=0), shown.max(axis=0)]))

    if points.shape[1] > 1 and 0 < network.n * network.neighbours / 2 <= MOST_EDGES:
        stage.cells(to_page(_segments(network, points)), colors="0.8", linewidths=0.4, zorder=0)
    rows = slice(None, None, -(-network.n // MOST_DOTS))
    area = axes.bbox.width * axes.bbox.height * (72 / axes.figure.dpi) ** 2  # In square points.
    style: dict[str, Any] = {"s": np.clip(INK * area / len(shown[rows]), 0.3, 20), "linewidths": 0, "rasterized": True}
    if colours is None or colouring is None:
        dots = stage.dots(shown[rows], color="0.25", **style)
    else:
        dots = stage.dots(shown[rows], colours[rows], **colouring.options(), **style)

    if points.shape[1] == 1:
        axes.set_xlabel("x")
    else:
        stage.frame()
    if points.shape[1] > 3:
        axes.set(xlabel="first principal axis", ylabel="second principal axis")
    if colouring is not None:  # Last, since a legend goes under the label.
        colouring.explain(axes, dots, title)
    return axes


def _coloured(values: Any, n: int, column: Any, classes: Sequence[Any] | None) -> tuple[Array, Colouring, str]:
    """Text, flags and a few whole numbers are classes, as `predict` returns them."""
    given = np.asarray(values)
    names = None if classes is None else [str(name) for name in classes]
    if given.shape == (n,) and given.dtype.kind in "USObiu":
        present, positions = np.unique(given.astype(str) if given.dtype.kind == "O" else given, return_inverse=True)
        if names is not None:
            return np.array([_position(name, names) for name in present])[positions], Palette(names), ""
        if given.dtype.kind in "US" or len(present) <= MOST_NAMED:
            return positions, Palette([str(name) for name in present]), ""

    columns = as_values(values, n).reshape(n, -1)
    count = columns.shape[1]
    if names is None or count == 1:
        position = 0 if column is None else as_count(column, "column", least=0)
        if position >= count:
            raise InputError(f"The values have {count} column(s), numbered from 0, and so none at {column}.")
        title = f"column {position}" if count > 1 else ""
    elif len(names) == count:
        position = 0 if column is None else _position(column, names)
        title = f"class {names[position]}"
    else:
        raise InputError(f"The values have {count} columns, but there are {len(names)} classes. Give one for each.")
    return columns[:, position], scale_for(columns[:, position]), title


def _position(name: Any, names: list[str]) -> int:
    if str(name) not in names:
        raise InputError(f"There is no class {str(name)!r} to draw. The classes are {', '.join(names)}.")
    return names.index(str(name))


def _in_one_cell(points: Array, period: Array | None) -> Array:
    """The points as they were given, along each axis on which they fit into one period, and else from 0 to it."""
    if period is None:
        return points
    return wrapped(points, 0, np.where(np.ptp(points, axis=0) <= period, np.inf, period))


def _segments(network: Network, points: Array) -> Array:
    """The two ends of each edge. One across a seam is drawn as two halves, which leave the cell on opposite sides."""
    edges = sparse.triu(network.matrix(), 1).tocoo()
    starts = points[edges.row]
    ends = points[edges.col]
    steps = shortest(ends - starts, network.places.period)
    across = (steps != ends - starts).any(axis=1)
    whole = np.stack([starts, ends], axis=1)[~across]
    first_halves = np.stack([starts, starts + steps / 2], axis=1)[across]
    second_halves = np.stack([ends - steps / 2, ends], axis=1)[across]
    return np.concatenate([whole, first_halves, second_halves])


def _projection(points: Array) -> Callable[[Array], Array]:
    """The map onto the two principal axes of the points, if they have more than three coordinates."""
    if points.shape[1] <= 3:
        return lambda x: x
    centre = points.mean(axis=0)
    directions = np.linalg.eigh((points - centre).T @ (points - centre))[1][:, [-1, -2]]
    return lambda x: (x - centre) @ directions
