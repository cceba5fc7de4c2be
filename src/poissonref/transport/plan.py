"""The optimal plan between atoms, without the matrix of all their distances.

The plan between merged atoms suggests a few arcs. The best plan on those has potentials π, and is the best of all if
π(x) − π(y) ≤ |x − y| for every sender x and receiver y. The pairs that break this are added until there are none.
"""

import math

import numpy as np

from ..base.arrays import Array
from ..base.errors import ConvergenceError
from .network_simplex import Basis
from .shortcuts import LENGTH, costs, shortcuts

MERGED = 2  # The atoms in a group.
FEW = 128  # Up to this many atoms, nothing is merged.
KEPT = 4  # The arcs an atom that are carried into the next round.
MAX_ROUNDS = 10_000


def optimal_plan(points: Array, units: Array) -> tuple[Array, Array]:
    """Pairs (sender, receiver) and the mass that passes between them. The units are whole, not 0, and sum to 0."""
    sides = [np.flatnonzero(units > 0), np.flatnonzero(units < 0)]
    order = np.concatenate([side[_nearby_first(points[side])] for side in sides])
    # A power of two keeps the differences of the coordinates exact.
    scale = LENGTH / 2.0 ** math.frexp(np.linalg.norm(np.ptp(points, axis=0)))[1]
    arcs, flows = _solved(points[order] * scale, units[order])
    return order[arcs], flows


def _nearby_first(points: Array) -> Array:
    """The order of a k-d tree whose cells hold powers of two, so that each such run of points is compact."""
    order = np.arange(len(points))
    for level in range((len(points) - 1).bit_length(), 1, -1):
        placed, cell = points[order], np.arange(len(points)) >> level
        starts = np.arange(0, len(points), 1 << level)
        widest = (np.maximum.reduceat(placed, starts) - np.minimum.reduceat(placed, starts)).argmax(axis=1)
        order = order[np.lexsort([placed[np.arange(len(points)), widest[cell]], cell])]
    return order


def _solved(points: Array, units: Array) -> tuple[Array, Array]:
    basis = Basis(units, LENGTH)
    arcs = _suggested(points, units, basis.senders)
    for _ in range(MAX_ROUNDS):
        lengths = costs(points, arcs)
        basis.improve(arcs, lengths)
        potentials, (used, flows) = basis.potentials[:-1], basis.plan()
        if not len(better := shortcuts(points, potentials, basis.senders, used)):
            return used, flows
        if len(arcs) > KEPT * len(units):
            slack = lengths - potentials[arcs[:, 0]] + potentials[arcs[:, 1]]
            arcs = arcs[np.sort(np.argpartition(slack, KEPT * len(units))[: KEPT * len(units)])]
        arcs = np.concatenate([better, arcs])
    raise ConvergenceError(
        f"The transport between {len(units):,} atoms stopped before it was optimal. Merge nearby atoms first."
    )


def _suggested(points: Array, units: Array, senders: int) -> Array:
    """The pairs of atoms whose groups exchange mass when each group is merged into one atom."""
    if len(units) <= FEW:
        return np.empty((0, 2), dtype=np.int64)
    starts = np.r_[0:senders:MERGED, senders : len(units) : MERGED]
    masses, lasts = np.add.reduceat(units, starts), np.append(starts[1:], len(units)) - 1
    groups, _ = _solved(np.add.reduceat(points * units[:, None], starts) / masses[:, None], masses)
    members = np.indices((MERGED, MERGED)).reshape(2, -1).T
    return np.minimum(starts[groups] + members[:, None], lasts[groups]).reshape(-1, 2)
