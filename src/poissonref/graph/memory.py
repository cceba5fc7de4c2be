"""Refusing a graph before it exhausts the memory."""

from ..base.errors import InputError
from ..base.memory import available_memory

MAX_NODES = 200_000_000
MAX_COORDINATES = 1000
NODE_BYTES = 350
"""What a node takes in a solve for one column, without its edges."""


def fits(size: float, share: float = 0.9) -> bool:
    """Whether `size` bytes are at most that share of the available memory."""
    return size < 2**24 or size <= share * available_memory()


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise unless `size` bytes fit."""
    if not fits(size):
        raise InputError(
            f"{what} would need about {size / 1e9:,.1f} GB of memory, and {available_memory() / 1e9:,.1f} GB "
            f"is available. {remedy}"
        )


def require_columns(n: int, columns: int) -> None:
    """Raise unless the copies that a solve makes of that many functions on n nodes fit."""
    require_memory(40.0 * n * columns, f"{columns:,} columns on {n:,} nodes", "Solve for fewer classes at a time.")
