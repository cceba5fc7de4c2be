"""Values that are given as a number or a formula, or as a list with one of them for each column."""

import numbers
from typing import Any

import numpy as np

from ..base.arrays import Array, Immutable, as_scalar, format_point
from ..base.errors import InputError
from ..base.names import excerpt
from .formula import Formula

Texts = str | tuple[str, ...]


def as_texts(given: Any, name: str) -> Texts:
    """The text of one formula, or a tuple of them. A number becomes the text that gives it back exactly."""
    given = given.tolist() if isinstance(given, np.ndarray) else given
    if isinstance(given, list | tuple) and given:
        return tuple(_as_text(each, name) for each in given)
    return _as_text(given, name)


def _as_text(given: Any, name: str) -> str:
    given = as_scalar(given)
    if isinstance(given, numbers.Real) and not isinstance(given, bool):
        given = repr(given if isinstance(given, int) else float(given))
    if not isinstance(given, str):
        raise InputError(
            f"{name} must be a number or a formula, or a list with one for each class, not {excerpt(given)}."
        )
    return Formula(given).text


class Columns(Immutable):
    """A function of points, with one formula a column. Its `shape` is () for one formula, and (columns,) for a list."""

    def __init__(self, given: Any, name: str) -> None:
        self.name = name
        self.texts = as_texts(given, name)
        is_single = isinstance(self.texts, str)
        self.formulas = tuple(map(Formula, [self.texts] if isinstance(self.texts, str) else self.texts))
        self.shape: tuple[int, ...] = () if is_single else (len(self.formulas),)

    def __call__(self, points: Array) -> Array:
        """(n, columns) at checked points (n, d)."""
        values = np.column_stack([formula(*points.T) for formula in self.formulas])
        is_bad = ~np.isfinite(values).all(axis=1)
        if is_bad.any():
            row = is_bad.argmax()
            raise InputError(
                f"{self.name} must be finite, but is {format_point(values[row])} at {format_point(points[row])}. "
                "Change it there."
            )
        return values

    def require_coordinates(self, count: int) -> None:
        """Raise if a formula uses a coordinate past the first `count`."""
        for formula in self.formulas:
            formula(*np.zeros((count, 0)))

    def __repr__(self) -> str:
        return repr(self.texts)
