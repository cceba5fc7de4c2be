"""Refusing a graph before it exhausts the memory."""

from ..base.errors import InputError
from ..base.memory import available_memory

MAX_NODES = 200_000_000
"""The trees and the edges number the nodes in 32 bits, and so many already take 70 GB."""

MAX_COORDINATES = 1000

NODE_BYTES = 350
"""What a node takes in a solve for one column, without its edges."""

VALUE_BYTES = 40.0
"""A solve holds five copies of each further column."""

TRIFLE = 2**24
"""So few bytes always fit, and asking the system would cost more than using them."""


def fits(size: float, share: float = 0.9) -> bool:
    """Whether `size` bytes are at most that share of the available memory."""
    return size < TRIFLE or size <= share * available_memory()


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise unless `size` bytes fit."""
    if not fits(size):
        raise InputError(
            f"{what} would need about {size / 1e9:,.1f} GB of memory, and {available_memory() / 1e9:,.1f} GB "
            f"is available. {remedy}"
        )


def require_columns(n: int, columns: int) -> None:
    """Raise unless the copies that a solve makes of that many functions on n nodes fit."""
    what = f"{columns:,} columns on {n:,} nodes"
    require_memory(VALUE_BYTES * n * columns, what, "Solve for fewer classes at a time.")
