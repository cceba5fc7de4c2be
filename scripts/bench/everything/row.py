"""A row of the benchmark, and its limits."""

from collections.abc import Callable
from typing import NamedTuple

PEER = 2
"""The most that our time may be over that of a peer, which does the same job."""

FLOOR = 10
"""The same for a floor, which does a plain part of the job."""

TIME_GROWTH = 20
MEMORY_GROWTH = 15
"""The most by which ten times the size may multiply the time and the memory."""


class Row(NamedTuple):
    """`make(size)` gives our call and the one `beside` it. A size of 0 is for a job that has none."""

    name: str
    size: int
    unit: str
    beside: str
    make: Callable
    limit: float = FLOOR
    growth: float = TIME_GROWTH
