"""A table of the parts of an error, and its picture."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array, Immutable
from ...base.errors import InputError
from ...base.names import excerpt, suggest
from ...base.public import public
from ...io.files import PathLike
from ...pictures.axes import saved
from ..plots import fields_after_chart
from ..scores.scores import Scores
from ..table import Table, Tabular, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_MAPS = 5
"""With the bars, so many maps fill two rows of a figure."""

MAX_TICKS = 25
"""More names than this would overlap on the axis."""

LOPSIDED = 20
"""If the longest bar is this many times the median one, the others show only on a logarithmic axis."""


@public
class Breakdown(Immutable, Tabular):
    """An error in parts: by groups of nodes, by class, or as a sum of terms. Printing it gives a table.

    The `by_…` and `split_…` methods of `Comparison` make it. `breakdown[key]` is a column of the table.

    Parameters
    ----------
    scores
        The comparison that is broken down.
    title, notes
        The attributes of these names.
    parts
        What a part is, such as "class", and the name of each.
    columns
        For each key, one figure a part.
    fields
        The functions on the nodes that `plot` draws beside the bars, by name.

    Attributes
    ----------
    title : str
    names : tuple of str
        The parts.
    notes : tuple of str
        Sentences on how to read the figures.

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0.25, 0.75], [1, -1]))
    >>> graph = pr.Graph(problem.sample(1000), eps=0.05)
    >>> bands = pr.compare(pr.solve(problem), graph, graph.solve(problem)).by_label_distance(bins=3)
    >>> len(bands.names), int(bands["nodes"].sum()), round(float(bands["share"].sum()), 9)
    (3, 1000, 1.0)
    """

    def __init__(
        self,
        scores: Scores,
        title: str,
        parts: tuple[str, Sequence[str]],
        columns: Mapping[str, Sequence[Any]],
        fields: dict[str, Array],
        notes: Sequence[str] = (),
    ) -> None:
        self.title = title
        self.notes = tuple(notes)
        self._part, names = parts
        self.names = tuple(names)
        self._columns = {key: np.array(column) for key, column in columns.items()}
        self._fields = fields
        self._problem = scores.problem
        self._points = scores.nodes.points
        self._first_class = scores.column_names[0]

    @property
    def fields(self) -> dict[str, Array]:
        """The functions on the nodes that `plot` draws beside the bars, by name."""
        return {name: field.copy() for name, field in self._fields.items()}

    def __getitem__(self, key: str) -> Array:
        """A column of the table.

        Parameters
        ----------
        key
            Its heading, with underscores for spaces, such as "relative_error".

        Returns
        -------
        numpy.ndarray
            One figure for each of the `names`.
        """
        if key not in self._columns:
            raise InputError(f"There is no column {excerpt(key)}. {suggest(key, self._columns)}")
        return self._columns[key].copy()

    def to_dict(self) -> dict[str, Any]:
        """The table in the types of JSON, as `pandas.DataFrame` takes it.

        Returns
        -------
        dict
            A list for each column.
        """
        return plain({self._part: self.names, **self._columns})

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Draw bars of the first column, and maps of the first few fields that are not zero, for their first class.

        Parameters
        ----------
        path
            A file to write the figure to, in the format of its suffix.

        Returns
        -------
        matplotlib.figure.Figure
        """
        figure, axes = fields_after_chart(self._problem, self._points, self._maps())
        self._draw_bars(axes)
        figure.suptitle(self.title, fontsize=11)
        return saved(figure, path)

    def _maps(self) -> dict[str, Array]:
        shown = [(name, field) for name, field in self._fields.items() if field.any()]
        maps = {}
        for name, field in shown[:MAX_MAPS]:
            columns = field.reshape(len(field), -1)
            title = f"{name}, class {self._first_class}" if columns.shape[1] > 1 else name
            maps[title] = columns[:, 0]
        return maps

    def _draw_bars(self, axes: Any) -> None:
        key, heights = next(iter(self._columns.items()))
        positive = heights[heights > 0]
        logarithmic = len(positive) > 0 and positive.max() > LOPSIDED * np.median(positive)
        axes.barh(np.arange(len(heights)), heights, color="#4c72b0", log=logarithmic)
        ticks = range(0, len(heights), math.ceil(len(heights) / MAX_TICKS))
        axes.set_yticks(ticks, [self.names[tick] for tick in ticks], fontsize=8, parse_math=False)
        axes.invert_yaxis()
        axes.set(xlabel=key.replace("_", " "), ylabel=self._part.replace("_", " "))
        if not logarithmic:
            axes.locator_params("x", nbins=4)

    def __repr__(self) -> str:
        return str(self)

    def _table(self) -> Table:
        header = [key.replace("_", " ") for key in (self._part, *self._columns)]
        rows = list(zip(self.names, *(column.tolist() for column in self._columns.values()), strict=True))
        return Table(self.title, header, rows, notes=self.notes)
