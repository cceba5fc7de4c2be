"""Where the error is: by distance from the sources and from the boundary, by class, and in the predicted classes."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array, Immutable, as_count
from ...base.errors import InputError
from ...base.names import excerpt, suggest
from ...base.public import public
from ...io.files import PathLike
from ...pictures.axes import saved
from ...problem.labels.classes import class_names, predicted
from ...problem.labels.measure import Measure
from ...problem.labels.sources import Sources
from ..plots import fields_after_chart
from ..scores.norms import least_squares, lp_norm, ratio
from ..scores.scores import Scores
from ..table import Table, Tabular, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_BINS = 1000
MAX_MAPS = 5
MAX_TICKS = 25


@public
class Breakdown(Immutable, Tabular):
    """Figures for the parts of an error. `names` are the parts, and `breakdown[key]` is a column of the table.

    `fields` maps names to the functions on the nodes that `plot` draws beside the bars.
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
        self.title, self._part, self.names, self.notes = title, parts[0], tuple(parts[1]), tuple(notes)
        self._problem, self._points, self._fields = scores.problem, scores.nodes.points, fields
        self._first_class = f", class {scores.column_names[0]}"
        self._columns = {key: np.array(column) for key, column in columns.items()}

    @property
    def fields(self) -> dict[str, Array]:
        return {name: field.copy() for name, field in self._fields.items()}

    def __getitem__(self, key: str) -> Array:
        if key not in self._columns:
            raise InputError(f"There is no column {excerpt(key)}. {suggest(key, self._columns)}")
        return self._columns[key].copy()

    def to_dict(self) -> dict[str, Any]:
        """The columns in the types of JSON, as `pandas.DataFrame` takes them."""
        return plain({self._part: self.names, **self._columns})

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Bars of the first column, and maps of the first few fields that are not zero, for their first class."""
        fields = [
            (name + self._first_class * (field.size > len(field)), field.reshape(len(field), -1)[:, 0])
            for name, field in self._fields.items()
            if field.any()
        ]
        figure, axes = fields_after_chart(self._problem, self._points, dict(fields[:MAX_MAPS]))
        key, heights = next(iter(self._columns.items()))
        logarithmic = (heights > 0).any() and np.nanmax(heights) > 20 * np.median(heights[heights > 0])
        axes.barh(np.arange(len(heights)), heights, color="#4c72b0", log=logarithmic)
        ticks = range(0, len(heights), math.ceil(len(heights) / MAX_TICKS))
        axes.set_yticks(ticks, [self.names[tick] for tick in ticks], fontsize=8, parse_math=False)
        axes.invert_yaxis()
        axes.set(xlabel=key.replace("_", " "), ylabel=self._part.replace("_", " "))
        if not logarithmic:
            axes.locator_params("x", nbins=4)
        figure.suptitle(self.title, fontsize=11)
        return saved(figure, path)

    def __repr__(self) -> str:
        return str(self)

    def _table(self) -> Table:
        header = [key.replace("_", " ") for key in (self._part, *self._columns)]
        rows = list(zip(self.names, *(column.tolist() for column in self._columns.values()), strict=True))
        return Table(self.title, header, rows, notes=self.notes)


def norm_name(p: float) -> str:
    return {1: "ℓ¹", 2: "ℓ²", 3: "ℓ³", math.inf: "ℓ^∞"}.get(p, f"ℓ^{p:g}")


def source_gaps(sources: Sources | Measure, points: Array) -> Array | None:
    """The distance of each point from the nearest atom or polyline, or None if the sources have neither."""
    from scipy.spatial import KDTree

    places = [sources.points.reshape(-1, points.shape[1])]
    for vertices, _ in getattr(sources, "polylines", ()):
        along = np.append(0, np.cumsum(np.linalg.norm(np.diff(vertices, axis=0), axis=1)))
        steps = np.linspace(0, along[-1], 2000)
        places.append(np.stack([np.interp(steps, along, coordinate) for coordinate in vertices.T], axis=1))
    return KDTree(np.concatenate(places)).query(points)[0] if sum(map(len, places)) else None


def by_label_distance(scores: Scores, bins: int, p: float) -> Breakdown:
    distances = source_gaps(scores.sources, scores.nodes.points)
    if distances is None:
        raise InputError("These sources are only a density, so there are no labels to measure a distance from.")
    return _in_bands(scores, distances, bins, p, "the nearest source")


def by_boundary_distance(scores: Scores, bins: int, p: float) -> Breakdown:
    distances = scores.problem.domain.boundary_distance(scores.nodes.points)
    if np.isinf(distances).any():
        raise InputError("This domain is closed, so there is no boundary to measure a distance from.")
    return _in_bands(scores, distances, bins, p, "the boundary")


def by_class(scores: Scores, p: float) -> Breakdown:
    pairs = [(values[:, None], exact[:, None]) for values, exact in zip(scores.values.T, scores.exact.T, strict=True)]
    errors = [scores.norm(values, p, minus=exact) for values, exact in pairs]
    rows = scores.unlabelled
    masses = None if scores.nodes.masses is None else scores.nodes.masses[rows]
    columns = {
        "error": errors,
        "relative_error": [
            ratio(error, scores.norm(exact, p)) for error, (_, exact) in zip(errors, pairs, strict=True)
        ],
        "amplitude": [least_squares(values[rows], exact[rows], masses).amplitude for values, exact in pairs],
        "share": _shares(np.array(errors), np.ones(len(errors)), p),
    }
    names = scores.column_names
    worst = np.sort(np.argsort(errors)[::-1][:MAX_MAPS])
    fields = {f"error in class {names[k]}": scores.values[:, k] - scores.exact[:, k] for k in worst}
    return Breakdown(scores, f"{norm_name(p)} error by class", ("class", names), columns, fields)


def disagreement(scores: Scores) -> float:
    problem = scores.problem
    return scores.norm((predicted(problem, scores.values) != predicted(problem, scores.exact)).astype(float))


def by_prediction(scores: Scores) -> Breakdown:
    names = class_names(scores.problem)
    expected = predicted(scores.problem, scores.exact)
    differs = (predicted(scores.problem, scores.values) != expected).astype(float)
    shares, counts, _ = _by_group(scores, expected, len(names), 1, differs, np.zeros_like(differs))
    title = "Nodes to which the values give another class than the continuum"
    fields = {"another class (1) or the same (0)": differs}
    return Breakdown(scores, title, ("continuum_class", names), {"disagreement": shares, "nodes": counts}, fields)


def _in_bands(scores: Scores, distances: Array, bins: int, p: float, origin: str) -> Breakdown:
    """Bands that widen quadratically, since the error gathers at small distances."""
    bins = as_count(bins, "bins", most=MAX_BINS)
    edges = (distances.max() or 1.0) * np.linspace(0, 1, bins + 1) ** 2
    bands = np.searchsorted(edges[1:-1], distances, side="right")
    errors, counts, masses = _by_group(scores, bands, bins, p, scores.values, scores.exact)
    columns = {"error": errors, "share": _shares(errors, masses, p), "nodes": counts, "upper_edge": edges[1:]}
    names = [f"{lower:.3g} to {upper:.3g}" for lower, upper in zip(edges, edges[1:], strict=False)]
    title = f"{norm_name(p)} error by distance from {origin}"
    return Breakdown(scores, title, ("distance", names), columns, {"values − reference": scores.values - scores.exact})


def _by_group(scores: Scores, groups: Array, count: int, p: float, values: Array, minus: Array) -> tuple[Any, Any, Any]:
    """For each group of nodes: the ℓᵖ norm of values − minus on it alone, its number of nodes, and its mass."""
    groups = groups.copy()
    groups[scores.on_source] = count
    counts = np.bincount(groups, minlength=count)[:count]
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(counts))[:count]
    masses = scores.nodes.masses
    norms = [lp_norm(values[rows], p, None if masses is None else masses[rows], minus=minus[rows]) for rows in members]
    return np.array(norms), counts, np.bincount(groups, masses, count)[:count]


def _shares(errors: Array, masses: Array, p: float) -> Any:
    """The part of the p-th power of the whole error that each group holds."""
    errors = np.nan_to_num(errors)
    if not errors.any():
        return np.full(len(errors), math.nan)
    powers = masses * (errors / errors.max()) ** p
    return powers / powers.sum()
