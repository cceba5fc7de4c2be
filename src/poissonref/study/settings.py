"""Checks of the values in a study's table."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base.arrays import as_count, as_positive
from ..base.errors import InputError

MAX_VALUES = 1000


def listed(given: Any, name: str, check: Callable[[Any, str], Any], most: int = MAX_VALUES) -> list[Any]:
    """One value or a list of them, each checked."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    values = given if isinstance(given, list | tuple | range) else [given]
    if not values:
        raise InputError(f"{name} is an empty list. Give at least one value.")
    as_count(len(values), f"The number of values of {name}", most=most)
    checked = [check(value, name) for value in values]
    for index, value in enumerate(checked):
        if value in checked[:index]:
            raise InputError(f"{name} lists {values[index]!r} twice. Remove one, and use trials to repeat a setting.")
    return checked


def as_flag(value: Any, name: str) -> bool:
    """True or False, and nothing that merely behaves like them."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def as_exponent(value: Any, name: str) -> float:
    """The p of a norm."""
    is_infinite = isinstance(value, float) and value == math.inf
    if not is_infinite and as_positive(value, name) < 1:
        raise InputError(f"{name} must be at least 1, not {value!r}.")
    return float(value)
