"""The errors of values on the nodes against a reference."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, Immutable, frozen
from ...base.errors import InputError
from ...base.named_columns import as_class_values, class_order, column_names
from ...problem.labels.sources import Sources
from ...transport.distance import Distance
from ..conventions.convention import Convention
from .nodes import Nodes
from .norms import CONSTANT, Fit, as_exponent, least_squares, lp_norm, ratio
from .on_sources import nodes_on_sources
from .source_distance import source_distance
from .source_gaps import away_from_sources

if TYPE_CHECKING:
    from ...continuum.reference import Reference


class Scores(Immutable):
    """The figures of a `Comparison`.

    `values` and `exact` have shape (n, columns): the solver's values after the convention, and the reference at the
    nodes. `sources` are those that the solver was given. All have their columns in the order of the reference's.
    `on_source` lists the nodes that lie on a Dirac source, up to single precision. Every error leaves them out.
    """

    def __init__(
        self, reference: Reference, nodes: Nodes, values: ArrayLike, convention: Convention, sources: Sources | None
    ) -> None:
        self.reference = reference
        self.nodes = nodes
        self.convention = convention
        self.problem = reference.problem
        self.n = nodes.n
        self.eps = None if nodes.kind is None else nodes.kind.radius
        classes = self.problem.sources.classes
        self.sources = self.problem.sources if sources is None else sources.ordered(classes)

        given = as_class_values(values, nodes.n, self.sources.classes if classes is None else classes, "The values")
        given = given.reshape(nodes.n, -1)
        self._require_columns("values", given.shape[1])
        self._require_columns("sources", math.prod(self.sources.weights.shape[1:]))

        converted = convention.convert(given, nodes)
        if sources is not None and column_names(values) is None and (order := class_order(sources.classes, classes)):
            converted = self._answering_the_sources(converted, converted.take(order, axis=1))
        self.values, self.exact = self._paired(converted)
        self.on_source = frozen(self._put_on_sources())
        self.values.flags.writeable = False
        self.exact.flags.writeable = False

    def _paired(self, values: Array) -> tuple[Array, Array]:
        """The values, and what they are held against."""
        return values, self.reference_at(self.nodes.places)

    def reference_at(self, points: Array) -> Array:
        """The function that `exact` holds at the nodes.

        Parameters
        ----------
        points
            Any points of the domain.

        Returns
        -------
        numpy.ndarray
            Of shape (len(points), columns).
        """
        return self.reference(points).reshape(len(points), -1)

    def _require_columns(self, name: str, count: int) -> None:
        columns = math.prod(self.problem.sources.weights.shape[1:])
        if count != columns:
            remedy = (
                "Give one column for each class, in sorted order, and make the problem's sources with "
                "Sources.from_classes."
                if self.problem.method.has_labels
                else f"Give the columns of {self.problem.method!r}."
            )
            raise InputError(f"The reference has {columns} column(s) and the {name} have {count}. {remedy}")

    def _put_on_sources(self) -> Array:
        """Give `exact` its value on the source at each node that is one, and return the nodes on a Dirac source."""
        sources = self.problem.sources
        domain = self.problem.domain
        rows = np.empty(0, np.intp)
        if self.problem.method.has_sources and not self.reference.radius and sources.weights.any():
            atoms = sources.points[sources.weights.reshape(len(sources.points), -1).any(axis=1)]
            rows, owners = nodes_on_sources(self.nodes.points, atoms, domain, self.nodes.rounding_in_copies)
            if len(rows):
                self.exact[rows] = self.reference(atoms[owners]).reshape(len(rows), -1)
        if domain.dim == 1:  # The reference is finite at a source there.
            return rows
        return np.unique(np.flatnonzero(np.isinf(self.exact)) // self.exact.shape[1])

    def _answering_the_sources(self, *readings: Array) -> Array:
        """Of unnamed columns in the reference's order or in that of the solver's sources, those that fit the sources.

        The Green's function is positive definite, so Σ cᵢ u(zᵢ) is largest when each column meets its own weights.
        """
        return max(readings, key=lambda values: (values[self.carriers] * self.sources.weights).sum())

    @cached_property
    def carriers(self) -> Array:
        """For each atom of the sources, the node that carries it."""
        return frozen(self.nodes.nearest(self.sources.points) if len(self.sources.points) else np.empty(0, np.intp))

    @cached_property
    def labelled(self) -> Array:
        """The nodes that carry a source or lie on one, and those in labelled regions or along a labelled boundary."""
        return frozen(np.unique(np.concatenate([self.carriers, self.on_source, self.nodes.in_labelled_sets()])))

    def norm(self, values: Array, p: float = 1, labelled: bool = True, minus: Array | None = None) -> float:
        """‖v‖ = ((1/n) Σ_x Σ_c |v_c(x)|ᵖ)^(1/p) (1.10), over the same nodes as `error`.

        Parameters
        ----------
        values
            v, with one row for each node.
        p
            The exponent, from 1 to inf.
        labelled
            If False, the nodes that carry a source are left out.
        minus
            If given, v is `values` − `minus`.

        Returns
        -------
        float
        """
        without = self.on_source if labelled else self.labelled
        return lp_norm(values, as_exponent(p), self.nodes.masses, minus=minus, without=without)

    def error(self, p: float = 1, labelled: bool = True) -> float:
        """‖values − u‖ in ℓᵖ (1.10), where u is the reference.

        Parameters
        ----------
        p
            The exponent, from 1 to inf.
        labelled
            If False, the nodes that carry a source are left out.

        Returns
        -------
        float
        """
        return self.norm(self.values, p, labelled, self.exact)

    def relative_error(self, p: float = 1, labelled: bool = True) -> float:
        """‖values − u‖ / ‖u‖ in ℓᵖ.

        Parameters
        ----------
        p
            The exponent, from 1 to inf.
        labelled
            If False, the nodes that carry a source are left out.

        Returns
        -------
        float
        """
        return ratio(self.error(p, labelled), self.norm(self.exact, p, labelled))

    @cached_property
    def spread(self) -> float:
        """The size of u in ℓ¹ that the diagnosis sets errors against.

        Labels or data may have any offset, so without sources that is ‖u − its mean‖, unless u is constant.
        """
        size = self.norm(self.exact)
        if self.problem.method.has_sources:
            return size
        spread = self.norm(self.exact - self.nodes.mean(self.exact))
        return spread if spread > CONSTANT * size else size

    @property
    def error_over_spread(self) -> float:
        """The ℓ¹ error over `spread`. For Poisson learning that is the relative error."""
        return ratio(self.error(), self.spread)

    @property
    def diagnosed_error(self) -> float:
        """The one figure by which the diagnosis tells whether the error is large."""
        return self.error_over_spread

    @property
    def amplitude(self) -> float:
        """The least-squares factor a in values ≈ a · reference + shift, without the labelled nodes.

        From four dimensions on, it also leaves out the quarter of the nodes that are nearest to the sources.
        """
        return self._fit.amplitude

    @property
    def shift(self) -> Any:
        """The constant of that fit: a number, or one for each class."""
        return frozen(self._fit.shift) if self.problem.sources.weights.ndim == 2 else float(self._fit.shift[0])

    def shape_error(self, p: float = 1) -> float:
        """‖(values − shift) / amplitude − u‖ in ℓᵖ without the labelled nodes: what no rescaling removes.

        Parameters
        ----------
        p
            The exponent, from 1 to inf.

        Returns
        -------
        float
            NaN if there is no amplitude, as against a constant.
        """
        if math.isnan(self.amplitude):
            return math.nan
        return self.norm(self._fit.undone(self.values), p, False, self.exact)

    def relative_shape_error(self, p: float = 1) -> float:
        """`shape_error` / ‖u‖, in ℓᵖ without the labelled nodes.

        Parameters
        ----------
        p
            The exponent, from 1 to inf.

        Returns
        -------
        float
        """
        return ratio(self.shape_error(p), self.norm(self.exact, p, False))

    @cached_property
    def source_distance(self) -> Distance:
        """W₁ between the reference's sources and the nodes that carry the solver's. It is NaN without sources."""
        if not self.problem.method.has_sources:
            return Distance(math.nan)
        return source_distance(self.nodes, self.sources, self.carriers)

    @property
    def reference_error(self) -> float:
        """The reference's estimate of its own relative L¹ error."""
        return float(self.reference.error_estimate)

    def fit(self, target: Array, rows: Array) -> Fit:
        """The a and b that minimise ‖values − a · target − b‖ in ℓ² on some of the nodes, with one b for each column.

        Parameters
        ----------
        target
            Of shape (len(rows), columns).
        rows
            The indices of those nodes.

        Returns
        -------
        Fit
            With the fields `amplitude` and `shift`.
        """
        return least_squares(self.values[rows], target, self.nodes.masses_of(rows))

    @property
    def unlabelled(self) -> Array:
        """The nodes that carry no source."""
        return np.delete(np.arange(self.n), self.labelled)

    @property
    def column_names(self) -> list[str]:
        """The name of each class, or the number of each column."""
        return [str(name) for name in self.problem.sources.classes or range(self.values.shape[1])]

    @property
    def fitted_nodes(self) -> Array:
        """Those of `amplitude`. Where u is not in L², the few nodes nearest to the sources would decide a fit."""
        domain = self.problem.domain
        if domain.dim < 4 or not self.problem.method.has_sources:
            return self.unlabelled
        return away_from_sources(self.problem.sources, self.nodes.points, self.unlabelled, domain.period)

    @cached_property
    def _fit(self) -> Fit:
        rows = self.fitted_nodes
        return self.fit(self.exact[rows], rows)
