"""The comparison of values on the nodes with a reference."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import as_scalar
from ..base.errors import InputError
from ..base.public import public
from ..continuum.reference import Reference
from ..graph.graph import Graph
from ..io.files import PathLike
from ..pictures.axes import saved
from ..problem.labels.sources import Sources
from .breakdowns import breakdown, splits
from .breakdowns.breakdown import Breakdown
from .conventions.convention import Convention, read_convention
from .diagnosis.findings import all_clear, diagnose
from .plots import regions_side_by_side, solutions_side_by_side
from .scores.nodes import Nodes
from .scores.norms import as_exponent
from .scores.scores import Scores
from .table import Table, Tabular, percent, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@public
class Comparison(Scores, Tabular):
    """How far values on the nodes are from a reference, why, and where. Each figure is computed on first use."""

    def __init__(
        self,
        reference: Reference,
        nodes: Nodes,
        values: ArrayLike,
        convention: Convention,
        sources: Sources | None,
        exponents: tuple[float, ...],
    ) -> None:
        super().__init__(reference, nodes, values, convention, sources)
        self.exponents = exponents

    @property
    def diagnosis(self) -> tuple[str, ...]:
        """Sentences on what looks wrong, each with its evidence. It is empty when nothing does."""
        return tuple(self._findings.values())

    @property
    def findings(self) -> dict[str, str]:
        """The sentences of the diagnosis by the name of their fault, such as "factor" or "centring"."""
        return dict(self._findings)

    def by_label_distance(self, bins: int = 8, p: float = 1) -> Breakdown:
        """The error in bands of distance from the nearest source."""
        return breakdown.by_label_distance(self, bins, as_exponent(p))

    def by_boundary_distance(self, bins: int = 8, p: float = 1) -> Breakdown:
        """The error in bands of distance from the boundary."""
        return breakdown.by_boundary_distance(self, bins, as_exponent(p))

    def by_class(self, p: float = 1) -> Breakdown:
        """The error and the amplitude of each column."""
        return breakdown.by_class(self, as_exponent(p))

    def by_prediction(self) -> Breakdown:
        """For each class that the continuum predicts, the share of its nodes to which the values give another."""
        return breakdown.by_prediction(self)

    @property
    def disagreement(self) -> float:
        """The share of the nodes whose predicted class differs from the continuum's. One column predicts its sign."""
        return breakdown.disagreement(self)

    def split_by_step(self, steps: int | None = None, radius: float | None = None, p: float = 1) -> Breakdown:
        """The error as a sum over the steps of the proof, mollified on the graph by heat `steps` or by a `radius`."""
        return splits.split_by_step(self, steps, radius, as_exponent(p))

    def split_bias_noise(self, neighbours: int = 500, p: float = 1) -> Breakdown:
        """The error as bias at n = ∞ plus sampling noise. A quadrature with this many `neighbours` stands for n = ∞."""
        return splits.split_bias_noise(self, neighbours, as_exponent(p))

    def plot(self, path: PathLike | None = None, column: Any = None) -> Figure:
        """Draw the reference u, the graph solution and their difference.

        Parameters
        ----------
        path
            A file to write the figure to, in the format of its suffix.
        column
            The class to draw. By default it is the first.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return saved(solutions_side_by_side(self, column), path)

    def plot_regions(self, path: PathLike | None = None) -> Figure:
        """Draw the decision regions {x : u_c(x) is the largest}: the continuum's, the graph's, and where they differ.

        Parameters
        ----------
        path
            A file to write the figure to, in the format of its suffix.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return saved(regions_side_by_side(self, self.disagreement), path)

    def to_dict(self) -> dict[str, Any]:
        """Every figure of the table, in the types of JSON. `error` and `relative_error` are in ℓ¹ over all nodes."""
        names = ("amplitude", "shift", "source_distance", "reference_error", "disagreement", "diagnosis")
        return plain(
            {"n": self.n, "eps": self.eps, "convention": self.convention.name}
            | self._errors(1)
            | {name: getattr(self, name) for name in names}
            | {
                "source_distance_bound": self.source_distance.error_bound,
                "labelled_nodes": len(self.labelled),
                "nodes_on_sources": len(self.on_source),
                "norms": {f"{p:g}": self._errors(p) for p in self.exponents},
            }
        )

    def __repr__(self) -> str:
        figures = (
            f"error={self.error():.4g}, relative_error={self.relative_error():.4g}, amplitude={self.amplitude:.4g}"
        )
        return f"Comparison(n={self.n}, {figures})"

    @cached_property
    def _findings(self) -> dict[str, str]:
        return diagnose(self, self.exponents)

    def _errors(self, p: float) -> dict[str, float]:
        return {
            "error": self.error(p),
            "relative_error": self.relative_error(p),
            "unlabelled_error": self.error(p, labelled=False),
            "relative_unlabelled_error": self.relative_error(p, labelled=False),
            "shape_error": self.shape_error(p),
            "relative_shape_error": self.relative_shape_error(p),
        }

    def _table(self) -> Table:
        size = None if self.nodes.kind is None else self.nodes.kind.describe_size()
        title = [f"n = {self.n:,}"] + ([] if size is None else [size])
        title += [] if self.convention.name == "poissonref" else [f"{self.convention.name} convention"]
        header = [""] + [name for p in self.exponents for name in (breakdown.norm_name(p) + " error", "relative")]
        rows: list[list[Any]] = [["all nodes"], ["without labelled nodes"], ["shape only (after the fit)"]]
        for p in self.exponents:
            figures = list(self._errors(p).values())
            for row, error, relative in zip(rows, figures[::2], figures[1::2], strict=True):
                row += [error, percent(relative)]
        shift = self._fit.shift
        facts = [
            ("fitted amplitude", self.amplitude),
            ("fitted shift" + " (largest)" * (len(shift) > 1), shift[np.argmax(abs(shift))]),
            ("nodes given another class", percent(self.disagreement)),
            ("W₁ from sources to their nodes", self.source_distance.describe()),
            ("labelled nodes", f"{len(self.labelled):,} ({len(self.on_source):,} on a Dirac source, always left out)"),
            ("reference's own relative error", f"{self.reference_error:.1e}"),
        ]
        notes = self.diagnosis or [all_clear(self, self.exponents)]
        return Table(f"Graph solution against the continuum: {', '.join(title)}", header, rows, facts, notes)


@public
def compare(
    reference: Reference,
    nodes: Graph | ArrayLike,
    values: ArrayLike,
    convention: Convention | str | None = None,
    *,
    sources: Sources | None = None,
    p: float | Iterable[float] = (1, 2),
) -> Comparison:
    """The errors ‖values − u‖ = ((1/n) Σ |values − u|ᵖ)^(1/p) against a reference u, and their diagnosis.

    Nothing is fitted to make the errors smaller.

    Parameters
    ----------
    reference
        From `solve` or `Reference.exact`.
    nodes
        A `Graph`, whose limit and dimension must be the reference's, or the points of another solver.
    values
        Of shape (n,), or (n, classes) with the classes in sorted order or named.
    convention
        A `Convention` or its name: how that solver scales and centres its output, and what its graph is.
    sources
        The labels that the solver was given, if they only approximate the reference's sources.
    p
        The norms to print and to diagnose.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Sources([[0.25, 0.5], [0.75, 0.5]], [1, -1]))
    >>> graph = pr.Graph(problem.sample(20_000), eps=0.06)
    >>> comparison = pr.compare(pr.solve(problem), graph, graph.solve(problem))
    >>> comparison.relative_error() < 0.1, comparison.diagnosis
    (True, ())
    """
    if not isinstance(reference, Reference):
        raise InputError(f"compare takes a Reference first, not {type(reference).__name__}. Pass solve(problem).")
    if callable(convention):
        raise InputError(f"The convention must be a name or a Convention. Call {convention!r} with the solver's graph.")
    stated = read_convention(convention, {})
    is_only_a_name = convention is None or isinstance(convention, str)  # Its default kernel then says nothing.
    described = {} if is_only_a_name and isinstance(nodes, Graph) else stated.graph
    if sources is not None:
        if not isinstance(sources, Sources):
            raise InputError(f"sources must be the Sources that the solver was given, not {type(sources).__name__}.")
        sources = cast(Sources, reference.problem.replace(sources=sources).sources)  # Placed in the domain, or refused.
    p = as_scalar(p)
    exponents = tuple(dict.fromkeys(map(as_exponent, p if isinstance(p, Iterable) and np.size(p) else [p])))  # type: ignore[arg-type]
    placed = Nodes(reference.problem, nodes, described)
    return Comparison(reference, placed, values, stated, sources, exponents)
