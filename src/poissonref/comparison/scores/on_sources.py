"""The nodes that are a source, up to the rounding of single precision.

Such a node misses its source by about 1e-8, where the reference is finite but huge. Scoring it would drown every other.
"""

import numpy as np

from ...base.arrays import Array
from ...base.compiled import in_parallel
from ...base.periodic import wrapped
from ...base.rounding import SINGLE, to_single
from ...geometry.domain import Domain

_ROUNDINGS = 8  # Nodes that were shifted or scaled in single precision, or printed with six digits, are this far off.
_NEGLIGIBLE = 1e-6  # Of the domain's diameter. The rounding is below this unless the domain is far from the origin.
_UNLIKELY = 0.01  # A larger rounding counts if a sample puts no more than this many nodes within it by chance.
_BEFORE_SEAM = np.pi / 1000  # Of a side. Periodic axes are cut here, where no grid has a node, and not at their seams.
_SLOTS = 256  # In the table of strips, for each source. About 1% of the nodes then pass it by chance.


def nodes_on_sources(nodes: Array, atoms: Array, domain: Domain, rounding: float = 0.0) -> tuple[Array, Array]:
    """The rows of `nodes` that equal one of the `atoms` up to rounding, and the row of that atom for each.

    `rounding` is any that the nodes bring with them from another copy of a periodic box.
    """
    from scipy.spatial import KDTree

    roundings = SINGLE * np.maximum(abs(atoms).max(axis=1), domain.scale)
    roundings = np.maximum(roundings, np.minimum(_ROUNDINGS * roundings, _NEGLIGIBLE * domain.diameter))
    roundings = np.maximum(roundings, rounding)
    lower, upper = domain.bounds
    nodes, atoms = (wrapped(x, lower - _BEFORE_SEAM * (upper - lower), domain.period) for x in (nodes, atoms))
    rows = _in_strips_of(nodes[:, 0], atoms[:, 0], 2 * roundings.max())
    gaps, owners = KDTree(atoms).query(nodes[rows], p=np.inf, distance_upper_bound=2 * roundings.max())
    found = np.isfinite(gaps)
    rows = rows[found]
    owners = owners[found]
    allowed = roundings[owners]

    close = gaps[found] <= allowed
    if (coarse := allowed > _NEGLIGIBLE * domain.diameter).any():
        by_chance = len(nodes) * (2 * allowed) ** domain.dim / domain.measure
        own = atoms[owners]
        is_copy = ((nodes[rows] == own) | (nodes[rows] == to_single(own))).all(axis=1)
        close &= ~coarse | (by_chance <= _UNLIKELY) | is_copy
    return rows[close], owners[close]


def _in_strips_of(x: Array, centres: Array, width: float) -> Array:
    """The indices of a few of `x`, among them all that are within half `width` of one of the `centres`."""
    wanted = np.zeros(2 ** (_SLOTS * len(centres)).bit_length(), bool)

    def slots(places: Array) -> Array:
        strips = (places * (1 / width)).astype(np.int64)
        strips &= len(wanted) - 1
        return strips

    wanted[np.add.outer(slots(centres), [-1, 0, 1]) % len(wanted)] = True
    runs = in_parallel(lambda start, stop: start + np.flatnonzero(wanted.take(slots(x[start:stop]))), len(x))
    return np.concatenate(runs)
