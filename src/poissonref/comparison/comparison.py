"""The comparison of values on the nodes with a reference."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.public import public
from ..continuum.reference import Reference
from ..io.files import PathLike
from ..pictures.axes import saved
from ..problem.labels.classes import has_classes
from ..problem.labels.sources import Sources
from .breakdowns import groups, splits
from .breakdowns.breakdown import Breakdown
from .conventions.convention import Convention
from .diagnosis.findings import all_clear, diagnose
from .plots import regions_side_by_side, solutions_side_by_side
from .scores.nodes import Nodes
from .scores.norms import as_exponent
from .scores.scores import Scores
from .table import Table, Tabular, norm_name, percent, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@public
class Comparison(Scores, Tabular):
    """The errors ‖values − u‖ of values on the nodes against a reference u: how large they are, why, and where.

    `compare` makes it. Each figure is computed on first use, and printing it gives a table.

    Parameters
    ----------
    reference, values, convention, sources
        As `compare` has checked them.
    nodes
        The points, with their graph if that is known.
    exponents
        The p of the norms to print and to diagnose.

    Attributes
    ----------
    values, exact : numpy.ndarray
        Of shape (n, columns): the solver's values after the convention, and u at the nodes.
    on_source : numpy.ndarray
        The nodes that lie on a Dirac source, up to single precision. Every error leaves them out.
    n : int
        The number of nodes.
    eps : float or None
        The bandwidth, if the graph is known and has one.
    reference, problem, convention, sources, nodes, exponents
        What was compared. `sources` are those that the solver was given.

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0.25, 0.75], [1, -1]))
    >>> reference = pr.solve(problem)
    >>> points = problem.sample(1000)
    >>> comparison = pr.compare(reference, points, 2 * reference(points))
    >>> round(comparison.relative_error(), 6), round(comparison.amplitude, 6), list(comparison.findings)
    (1.0, 2.0, ['factor'])
    """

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
        """‖values − u‖ on each band of distance from the nearest source.

        Parameters
        ----------
        bins
            The number of bands, which widen quadratically.
        p
            The exponent, from 1 to inf.

        Returns
        -------
        Breakdown
            With the columns "error", "share", "nodes" and "upper_edge".
        """
        return groups.by_label_distance(self, bins, as_exponent(p))

    def by_boundary_distance(self, bins: int = 8, p: float = 1) -> Breakdown:
        """‖values − u‖ on each band of distance from the boundary.

        Parameters
        ----------
        bins
            The number of bands, which widen quadratically.
        p
            The exponent, from 1 to inf.

        Returns
        -------
        Breakdown
            With the columns "error", "share", "nodes" and "upper_edge".
        """
        return groups.by_boundary_distance(self, bins, as_exponent(p))

    def by_class(self, p: float = 1) -> Breakdown:
        """‖values_c − u_c‖ for each class c.

        Parameters
        ----------
        p
            The exponent, from 1 to inf.

        Returns
        -------
        Breakdown
            With the columns "error", "relative_error", "amplitude" and "share".
        """
        return groups.by_class(self, as_exponent(p))

    def by_prediction(self) -> Breakdown:
        """For each class c, the share of the nodes with argmax u = c to which the values give another class.

        Returns
        -------
        Breakdown
            With the columns "disagreement" and "nodes".
        """
        return groups.by_prediction(self)

    @property
    def disagreement(self) -> float:
        """The share of the nodes whose predicted class differs from the continuum's. One column predicts its sign.

        It is NaN if the problem has no classes.
        """
        return groups.disagreement(self)

    def split_by_step(self, steps: int | None = None, radius: float | None = None, p: float = 1) -> Breakdown:
        """values − u as a sum over the steps of the proof.

        They lead from the values to the graph's solution, to that mollified, to the mollified continuum solution, to
        the one with the sources on their nodes, and to u.

        Parameters
        ----------
        steps
            Mollify on the graph by this many heat steps. The default is 4, or as many as fit into half a period.
        radius
            Mollify at this radius instead.
        p
            The exponent, from 1 to inf.

        Returns
        -------
        Breakdown
            With the columns "error" and "relative_error", for each term and for the total.
        """
        return splits.split_by_step(self, steps, radius, as_exponent(p))

    def split_bias_noise(self, neighbours: int = 500, p: float = 1) -> Breakdown:
        """values − u = (values − uₙ) + (uₙ − u_∞) + (u_∞ − u): the solver, the sampling noise and the bias.

        uₙ is the graph's solution, and u_∞ that of the nonlocal problem at n = ∞ with the same ε.

        Parameters
        ----------
        neighbours
            A quadrature with this many nodes in each ball stands for n = ∞.
        p
            The exponent, from 1 to inf.

        Returns
        -------
        Breakdown
            With the columns "error" and "relative_error", for each term and for the total.
        """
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
        """Every figure of the table, in the types of JSON.

        Returns
        -------
        dict
            Its "error" and "relative_error" are in ℓ¹ over all nodes. "norms" has them for each p.
        """
        figures = {
            "n": self.n,
            "eps": self.eps,
            "convention": self.convention.name,
            **self._errors(1),
            "amplitude": self.amplitude,
            "shift": self.shift,
            "source_distance": self.source_distance,
            "reference_error": self.reference_error,
            "disagreement": self.disagreement,
            "diagnosis": self.diagnosis,
            "source_distance_bound": self.source_distance.error_bound,
            "labelled_nodes": len(self.labelled),
            "nodes_on_sources": len(self.on_source),
            "norms": {f"{p:g}": self._errors(p) for p in self.exponents},
        }
        return plain(figures)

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
        header = [""]
        whole: list[Any] = ["all nodes"]
        unlabelled: list[Any] = ["without labelled nodes"]
        shape: list[Any] = ["shape only (after the fit)"]
        for p in self.exponents:
            header += [f"{norm_name(p)} error", "relative"]
            whole += [self.error(p), percent(self.relative_error(p))]
            unlabelled += [self.error(p, labelled=False), percent(self.relative_error(p, labelled=False))]
            shape += [self.shape_error(p), percent(self.relative_shape_error(p))]
        rows = [whole, unlabelled, shape] if self.problem.method.has_labels else [whole, shape]
        return Table(self._title(), header, rows, self._facts(), self._notes())

    def _notes(self) -> tuple[str, ...]:
        return self.diagnosis or (all_clear(self, self.exponents),)

    def _title(self) -> str:
        parts = [f"n = {self.n:,}"]
        if self.nodes.kind is not None and (size := self.nodes.kind.describe_size()):
            parts.append(size)
        if self.convention.name != "poissonref":
            parts.append(f"{self.convention.name} convention")
        return f"Graph solution against the continuum: {', '.join(parts)}"

    def _facts(self) -> list[tuple[str, Any]]:
        shifts = np.atleast_1d(self.shift)
        facts: list[tuple[str, Any]] = [
            ("fitted amplitude", self.amplitude),
            ("fitted shift (largest)" if len(shifts) > 1 else "fitted shift", shifts[abs(shifts).argmax()]),
        ]
        if has_classes(self.problem):
            facts.append(("nodes given another class", percent(self.disagreement)))
        if self.problem.method.has_sources:
            on_sources = f"{len(self.on_source):,} on a Dirac source, always left out"
            facts.append(("W₁ from sources to their nodes", self.source_distance.describe()))
            facts.append(("labelled nodes", f"{len(self.labelled):,} ({on_sources})"))
        else:
            facts.append(("ℓ¹ error over the reference's spread", percent(self.error_over_spread)))
        if self.problem.method.holds_labels:
            facts.append(("labelled nodes", len(self.labelled)))
        return [*facts, ("reference's own relative error", f"{self.reference_error:.1e}")]
