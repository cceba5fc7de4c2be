"""The points by which a shape is given."""

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, as_finite, frozen
from ...base.errors import InputError

MOST_COORDINATES = 10
MESHED_COORDINATES = 3  # A shape with more has no mesh.


def as_position(point: ArrayLike, name: str) -> Array:
    """A checked corner or centre. A number is a point on the line."""
    array = np.atleast_1d(as_finite(point, name))
    if array.ndim != 1 or not 1 <= len(array) <= MOST_COORDINATES:
        raise InputError(f"{name} must have 1 to {MOST_COORDINATES} coordinates, but has shape {array.shape}.")
    return frozen(array)
