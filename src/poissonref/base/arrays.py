"""Checks that turn a caller's input into clean numbers and arrays."""

from __future__ import annotations

import contextlib
import math
import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

Array = NDArray[Any]

_SHOWN = 10  # The most coordinates of a point in a message.
_SORTED_AS_TEXT = sorted(f"x{axis}" for axis in range(1, 11))  # As a pivot or a sort leaves ten coordinates.


def as_finite(values: ArrayLike, name: str) -> Array:
    """`values` as a C-ordered float64 array without NaN or infinity. It may share memory with the input."""
    try:
        values = _detached(values)
        if np.iscomplexobj(values) or np.ma.is_masked(values):
            raise TypeError("complex or masked entries")
        array = np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers ({error}).") from None
    if not np.isfinite(array).all():
        entries = np.atleast_1d(array)
        where = tuple(np.argwhere(~np.isfinite(entries))[0])
        kind = "NaN" if np.isnan(entries[where]) else "an infinite value"
        raise InputError(f"{name} must be finite, but row {where[0]} holds {kind}. Remove or replace it.")
    return array


def _detached(values: Any) -> Any:
    """A tensor that records gradients gives its numbers only once it is detached."""
    return values.detach() if hasattr(type(values), "detach") else values


def as_scalar(value: Any) -> Any:
    """The Python number in an array or a tensor without axes. Anything else is returned as it is."""
    if hasattr(value, "__array__") and not np.ma.is_masked(value):
        with contextlib.suppress(TypeError):  # A type that NumPy lacks is refused by the caller.
            array = np.asarray(_detached(value))
            return array.item() if array.ndim == 0 else value
    return value


def as_points(points: ArrayLike, name: str = "points", coordinates: int | None = None) -> Array:
    """Points of shape (n, d). A flat array is n points on a line, or one point if `coordinates` > 1 is its length."""
    array = as_finite(points, name)
    shape = array.shape
    if list(getattr(points, "columns", ())) == _SORTED_AS_TEXT:
        raise InputError(
            f"{name} have their columns in the order x1, x10, x2, …, and coordinates are taken by position. Put x10 "
            "last, or pass an array."
        )
    if array.ndim < 2 and coordinates and array.size in (0, coordinates):
        array = array.reshape(-1, coordinates)
    elif array.ndim < 2:
        array = array.reshape(-1, 1)
    if array.ndim != 2 or array.shape[1] == 0 or coordinates not in (None, array.shape[1]):
        raise InputError(f"{name} must have shape (n, {coordinates or 'd'}), one point a row, but has shape {shape}.")
    return array


def as_values(values: ArrayLike, count: int, name: str = "values") -> Array:
    """Values of shape (count,) or (count, classes)."""
    array = as_finite(values, name)
    if array.ndim not in (1, 2) or len(array) != count or 0 in array.shape[1:]:
        raise InputError(
            f"{name} must have shape ({count},) or ({count}, classes), one row a point, but has shape {array.shape}."
        )
    return array


def as_positive(value: Any, name: str, *, zero: bool = False) -> float:
    """A finite number above zero, or at least zero with `zero=True`."""
    value = as_scalar(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        overflows = isinstance(value, int) and abs(value) > sys.float_info.max
        number = math.inf if overflows else float(value)
        if 0 < number < math.inf or (zero and number == 0):
            return number
    raise InputError(f"{name} must be a finite {'non-negative' if zero else 'positive'} number, not {value!r}.")


def as_count(value: Any, name: str, least: int = 1, most: float = math.inf) -> int:
    """A whole number from `least` to `most`. A float such as 1e6 is accepted."""
    value = as_scalar(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    count = math.trunc(value) if isinstance(value, int) else int(float(value))
    if count < least:
        raise InputError(f"{name} must be at least {least}, not {count}.")
    if count > most:
        raise InputError(f"{name} = {count:,} is past the limit of {int(most):,}. Use a smaller value.")
    return count


def frozen(array: ArrayLike) -> Array:
    """A read-only copy, for the attributes of immutable objects."""
    copy = np.array(array, order="C")
    copy.flags.writeable = False
    return copy


def net_weights(places: Array, weights: Array, rounding: float) -> tuple[Array, Array]:
    """The first row of each distinct place, and the sum of the weights there.

    A sum that is at most `rounding` times the size of its terms has cancelled, and becomes exactly zero.
    """
    _, first, slots = np.unique(places, axis=0, return_index=True, return_inverse=True)
    totals = np.zeros((len(first), *weights.shape[1:]))
    sizes = np.zeros_like(totals)
    np.add.at(totals, slots.ravel(), weights)
    np.add.at(sizes, slots.ravel(), abs(weights))
    totals[abs(totals) <= rounding * sizes] = 0.0
    return first, totals


def format_point(point: ArrayLike) -> str:
    """A point as it appears in messages."""
    coordinates = np.ravel(point)
    shown = ", ".join(f"{value:.10g}" for value in coordinates[:_SHOWN])
    return f"({shown}, …)" if len(coordinates) > _SHOWN else f"({shown})"


def _freeze(value: object) -> None:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif type(value) is tuple:
        for item in value:
            _freeze(item)


class Immutable:
    """A base for objects whose attributes are set once, and whose public arrays stay read-only through pickling."""

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dict__ or hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} is immutable: make a new one instead of setting {name}.")
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable: {name} cannot be deleted.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            if not name.startswith("_"):
                _freeze(value)
        self.__dict__.update(state)
