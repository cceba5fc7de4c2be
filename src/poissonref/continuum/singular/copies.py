"""On a periodic box, each term of S has a copy in each of the neighbouring boxes.

A term's cut-off ends within one period of its centre, so these copies are all that reach the box, and their sum χS is
periodic. The terms are listed box by box, with those of the box itself first.
"""

import numpy as np

from ...base.arrays import Array
from ...base.periodic import neighbouring_shifts


def with_copies(centres: Array, period: Array | None) -> tuple[Array, Array]:
    """The centres followed by their copies, and the original of each."""
    if period is None:
        return centres, np.arange(len(centres))
    everywhere = (neighbouring_shifts(period)[:, None] + centres).reshape(-1, 3)
    return everywhere, originals(len(everywhere), period)


def originals(count: int, period: Array | None) -> Array:
    """For each of so many terms, the one of which it is a copy."""
    boxes = 1 if period is None else len(neighbouring_shifts(period))
    return np.tile(np.arange(count // boxes), boxes)
