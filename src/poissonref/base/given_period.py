"""The period of the coordinates, as a caller gives it, and the lengths that it allows."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, format_point, frozen
from .errors import InputError
from .names import excerpt
from .periodic import half_period

SAME_LENGTH = 1e-9
"""A period is often a difference of two corners, so lengths that agree with it to this share are equal."""


def as_period(period: ArrayLike | None, coordinates: int) -> Array | None:
    """One period for each coordinate, with inf where there is none. It is None if no coordinate has one."""
    if period is None:
        return None
    usage = f"Give one positive length, or one for each of the {coordinates} coordinates, with inf where there is none."
    given = np.asarray(period, dtype=object)
    is_number = [np.asarray(entry).dtype.kind in "iuf" and np.ndim(entry) == 0 for entry in given.flat]
    if not all(is_number) or given.shape not in ((), (coordinates,)):
        raise InputError(f"period cannot be {excerpt(period)}. {usage}")
    lengths = np.broadcast_to(given.astype(float), coordinates)
    if not (lengths > 0).all():
        raise InputError(f"A period must be positive, not {lengths.min():g}. {usage}")
    return frozen(lengths) if np.isfinite(lengths).any() else None


def require_within_half(length: float, name: str, period: Array | None) -> None:
    """Raise if a ball of this radius would overlap itself."""
    half = half_period(period)
    if length > half * (1 + SAME_LENGTH):
        raise InputError(
            f"{name} = {length:.10g} is more than half the shortest period, so a ball would wrap around onto itself. "
            f"Use {name} = {half:.10g} or less."
        )


def is_same_period(first: Array | None, second: Array | None) -> bool:
    """Whether two periods agree, but for rounding."""
    if first is None or second is None:
        return first is None and second is None
    return first.shape == second.shape and np.allclose(first, second, rtol=SAME_LENGTH, atol=0)


def describe_period(period: Array | None) -> str:
    """A period for a reader, as in "the period (1, inf)"."""
    return "no period" if period is None else f"the period {format_point(period)}"
