"""Signed atomic measures of total zero."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, Immutable, as_count, as_points, as_scalar, frozen
from ...base.errors import InputError
from ...base.named_columns import as_class_values, class_order, stated_classes
from ...base.names import class_key
from ...base.public import public
from ...base.rounding import is_single, unbalanced_column
from ...base.ties import TINY
from .unlabelled import require_all_labelled, require_values_labelled

MAX_SOURCES = 10_000_000
MAX_CLASSES = 1000

_LARGEST = 1e300  # `MAX_SOURCES` such numbers still have a finite sum.
_BALANCED = 1e-12  # The share of Σ|cᵢ| that rounding in double precision may leave of their sum.


@public
class Sources(Immutable):
    """The measure Σ cᵢ δ_zᵢ, with Σ cᵢ = 0.

    Parameters
    ----------
    points
        The zᵢ, of shape (m, d).
    weights
        The cᵢ, of shape (m,), or (m, columns) for several measures on the same points. A data frame, a structured array
        or a dict has its columns matched to `classes` by name, and gives its own names if there are none.
    classes
        The names of the columns.
    values
        The labels g with c = g − ḡ, for the methods that hold the solution at them. By default they are the weights.

    Examples
    --------
    >>> pr.Sources.from_labels([[0, 0], [1, 0]], [3, 1]).weights
    array([ 1., -1.])
    """

    def __init__(
        self,
        points: ArrayLike,
        weights: ArrayLike,
        classes: Sequence[Any] | None = None,
        *,
        values: Array | None = None,
    ) -> None:
        self.points = frozen(_source_points(points))
        self.single_precision = is_single(self.points, points)
        classes = stated_classes(weights) if classes is None else classes
        self.classes = None if classes is None else tuple(classes)
        checked = as_class_values(weights, len(self.points), self.classes, "The source weights")
        self.weights = frozen(_balanced(checked))
        if self.classes is not None and self.weights.shape[1:] != (len(self.classes),):
            raise InputError(
                f"Weights of shape {self.weights.shape} need one column for each of the classes {classes}."
            )
        self.values = self.weights if values is None else frozen(values)
        if self.values.shape != self.weights.shape:
            raise InputError(f"The values have shape {self.values.shape}, and the weights {self.weights.shape}.")

    @classmethod
    def from_labels(cls, points: ArrayLike, values: ArrayLike) -> Sources:
        """The weights c = g − ḡ of Poisson learning (1.5).

        Parameters
        ----------
        points
            The labelled points, of shape (m, d).
        values
            The labels g, of shape (m,) or (m, columns).

        Returns
        -------
        Sources
        """
        places = _source_points(points)
        labels = as_class_values(values, len(places), None, "The label values")
        require_values_labelled(labels, places)
        return labelled(points, labels, stated_classes(values))

    @classmethod
    def from_classes(cls, points: ArrayLike, classes: ArrayLike) -> Sources:
        """The weights g − ḡ for the indicator g of each class, one column a class, in sorted order.

        Parameters
        ----------
        points
            The labelled points, of shape (m, d).
        classes
            The class of each: all numbers, or all text.

        Returns
        -------
        Sources

        Examples
        --------
        >>> sources = pr.Sources.from_classes([[0, 0], [1, 0]], ["dog", "cat"])
        >>> sources.classes, sources.weights.tolist()
        (('cat', 'dog'), [[-0.5, 0.5], [0.5, -0.5]])
        """
        places = _source_points(points)
        names, indicators = one_hot(classes, len(places), places)
        return labelled(points, indicators, names)

    def ordered(self, classes: Sequence[Any] | None) -> Sources:
        """The same sources with their columns in the order of `classes`, if both have names.

        Parameters
        ----------
        classes
            The names of the columns, or None.

        Returns
        -------
        Sources
        """
        order = class_order(self.classes, classes)
        if order is None:
            return self
        return Sources(self.points, self.weights[:, order], classes, values=self.values[:, order])

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        columns = f", {self.weights.shape[1]} columns" if self.weights.ndim == 2 else ""
        return f"Sources({len(self)} points in {self.points.shape[1]}D{columns})"


class NoPoints(Sources):
    """The labelled points of a problem that has none. They still say which columns its solution has."""

    def __init__(self, coordinates: int, shape: tuple[int, ...], classes: Sequence[Any] | None = None) -> None:
        self.points = frozen(np.zeros((0, coordinates)))
        self.single_precision = False
        self.classes = None if classes is None else tuple(classes)
        self.weights = frozen(np.zeros((0, *shape)))
        self.values = self.weights

    def ordered(self, classes: Sequence[Any] | None) -> Sources:
        if class_order(self.classes, classes) is None:
            return self
        return NoPoints(self.points.shape[1], self.weights.shape[1:], classes)

    def __repr__(self) -> str:
        return "None"


def labelled(points: ArrayLike, values: Array, classes: Sequence[Any] | None = None) -> Sources:
    """The sources of labels that have been checked."""
    return Sources(points, _centred(values), classes, values=values)


def one_hot(classes: ArrayLike, count: int, points: Array | None, every_node: bool = False) -> tuple[list[Any], Array]:
    """The sorted class names, and the (count, classes) indicators.

    The `points`, if they have coordinates, and whether they are `every_node` of a graph, help to judge a class −1.
    """
    if hasattr(classes, "__array__"):
        classes = np.asarray(classes)  # A tensor cannot be asked for objects.
    given = np.asarray(classes, dtype=object)  # So that a list of numbers and text does not become all text.
    if given.shape != (count,):
        raise InputError(f"The classes must have shape ({count},), one for each point, but have shape {given.shape}.")
    try:
        missing = [row for row, name in enumerate(given) if name is None or name != name]
        if missing:
            raise InputError(f"The class in row {missing[0]} is missing (None or NaN). Give it or remove the point.")
        distinct, index = np.unique(given, return_inverse=True)
    except TypeError:
        hint = " If -1 means unlabelled, give only the labelled points." if "-1" in map(str, given) else ""
        raise InputError(f"The classes cannot be sorted. Make them all numbers or all text.{hint}") from None
    distinct, index = _one_spelling_each(distinct, index)
    as_count(len(distinct), "The number of classes", most=MAX_CLASSES)
    names = list(map(as_scalar, distinct))
    require_all_labelled(names, index, points, every_node)
    return names, np.eye(len(names))[index]


def _one_spelling_each(names: Array, index: Array) -> tuple[Array, Array]:
    """The classes and their index, with names that look the same made one. A no-break space makes no new class."""
    keys = np.fromiter(map(class_key, names), dtype=object)
    _, first_spellings, merged = np.unique(keys, return_index=True, return_inverse=True)
    return names[first_spellings], merged[index]


def _balanced(weights: Array) -> Array:
    """The weights, without the imbalance that single precision leaves. Any other is an InputError."""
    total = _moderate(weights).sum(axis=0)
    size = abs(weights).sum(axis=0)
    column = unbalanced_column(weights, total, size, _BALANCED)
    if column is not None:
        where = f" in column {column}" if weights.ndim == 2 else ""
        raise InputError(
            f"The sources are unbalanced: the weights{where} sum to {np.atleast_1d(total)[column]:.6g}, and the "
            "Neumann problem needs a sum of zero. Subtract their mean, as Sources.from_labels does."
        )
    is_off = abs(total) > _BALANCED * size
    return weights - is_off * abs(weights) * total / np.maximum(size, TINY)  # Each gives in proportion to its size.


def _moderate(values: Array) -> Array:
    if abs(values).max(initial=0) > _LARGEST:
        raise InputError(f"The labels or weights reach past {_LARGEST:g}, so their sums overflow. Use larger units.")
    return values


def _source_points(points: ArrayLike) -> Array:
    array = as_points(points, "The source points")
    as_count(len(array), "The number of sources", most=MAX_SOURCES)
    return array


def _centred(values: Array) -> Array:
    """g − ḡ. Shifting first keeps the sum zero when the labels are large and nearly equal."""
    shifted = _moderate(values) - values[0]
    return shifted - shifted.mean(axis=0)
