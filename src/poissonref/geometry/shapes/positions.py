"""The points by which a shape is given."""

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, as_finite, frozen
from ...base.errors import InputError


def as_position(point: ArrayLike, name: str) -> Array:
    """A checked corner or centre. A number is a point on the line."""
    array = np.atleast_1d(as_finite(point, name))
    if array.ndim != 1 or not 1 <= len(array) <= 3:
        raise InputError(f"{name} must have 1, 2 or 3 coordinates, but has shape {array.shape}.")
    return frozen(array)
