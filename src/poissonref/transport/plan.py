"""The optimal plan between many atoms, without the matrix of all their distances.

A plan is optimal if there are potentials π whose slack

    |x − y| − π(x) + π(y)

is zero on the arcs that carry mass, and is not negative for any sender x and receiver y. The plan between merged atoms
suggests a few arcs. POT solves on those, and the pairs with negative slack are added, until there are none.

POT is given the slacks as its costs. That has the same optimal plans, and its potentials are then a correction to π.
The corrections shrink from round to round, so its floats give π to the last unit, as in iterative refinement.
"""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from .lengths import LONGEST, all_arcs, in_whole_length_units, whole_lengths
from .on_arcs import solve_on_arcs, unfinished
from .shortcuts import shortcuts

MAX_ROUNDS = 1000  # Solves take 5 to 40, so this only ends one that goes wrong.

# These four were set by timing the clouds of scripts/bench/comparison.py. None of them changes the distance.
ALL_PAIRS_ATOMS = 128  # Up to so many atoms, solving on all pairs is quicker than merging.
GROUP_ATOMS = 2  # The atoms that are merged into one.
SUGGESTING_ROUNDS = 4  # The plan between merged atoms is only a suggestion, and need not be optimal.
KEPT_ARCS_AN_ATOM = 8  # With fewer, arcs that were dropped have to be found again.

_LARGEST_POTENTIAL = 16 * LONGEST  # Optimal potentials are far smaller, and slacks up to twice this fit into 64 bits.


class _Plan(NamedTuple):
    arcs: Array
    flows: Array
    potentials: Array
    is_optimal: bool


def optimal_plan(points: Array, units: Array, period: Array | None = None) -> tuple[Array, Array]:
    """The arcs (sender, receiver) of an optimal plan, and the units of mass on each.

    The `units` are whole numbers other than zero. They sum to zero, and the positive ones to at most `TOTAL_UNITS`.
    """
    sides = (np.flatnonzero(units > 0), np.flatnonzero(units < 0))
    order = np.concatenate([side[_nearby_together(points[side])] for side in sides])
    points, period = in_whole_length_units(points, period)
    plan = _improved_plan(points[order], period, units[order], MAX_ROUNDS)
    if not plan.is_optimal:
        raise unfinished(len(units))
    return order[plan.arcs], plan.flows


def _improved_plan(points: Array, period: Array, units: Array, rounds: int) -> _Plan:
    """The plan after at most so many rounds. The senders come first."""
    atoms = len(units)
    senders = int(np.count_nonzero(units > 0))
    arcs = _suggested_arcs(points, period, units, senders)
    potentials = np.zeros(atoms, dtype=np.int64)
    slacks = _slacks(points, period, potentials, arcs)
    defect = LONGEST  # The most by which a slack breaks the conditions of optimality.

    for done in range(rounds):
        # No cycle of arcs gains more than atoms · defect, so a larger slack rules an arc out whatever its size.
        # Cutting it off keeps all costs, and so POT's rounding, in proportion to the defect.
        ceiling = min(2 * atoms * defect, 2 * _LARGEST_POTENTIAL)
        used, flows, correction = solve_on_arcs(units, arcs, costs=np.minimum(slacks, ceiling))
        potentials = _corrected(potentials, correction)

        better = shortcuts(points, period, potentials, senders, used)
        defect_on_used = abs(_slacks(points, period, potentials, used)).max()
        if len(better) == 0 and defect_on_used == 0:
            return _Plan(used, flows, potentials, is_optimal=True)

        # In the end no arc is dropped, so the rounds cannot go in a circle.
        kept = _tightest(points, period, potentials, arcs, count=max(KEPT_ARCS_AN_ATOM, done) * atoms)
        arcs = _distinct(np.concatenate([used, better, kept]), atoms)
        slacks = _slacks(points, period, potentials, arcs)
        defect = int(max(defect_on_used, -slacks.min()))
    return _Plan(used, flows, potentials, is_optimal=False)


def _slacks(points: Array, period: Array, potentials: Array, arcs: Array) -> Array:
    """|x − y| − π(x) + π(y) on each arc, as whole numbers."""
    senders, receivers = arcs.T
    return whole_lengths(points, period, arcs) - potentials[senders] + potentials[receivers]


def _corrected(potentials: Array, correction: Array) -> Array:
    """π + correction as whole numbers, up to a constant that keeps them small."""
    correction = np.clip(correction - correction[0], -2 * _LARGEST_POTENTIAL, 2 * _LARGEST_POTENTIAL)
    corrected = potentials + np.rint(correction).astype(np.int64)
    return np.clip(corrected, -_LARGEST_POTENTIAL, _LARGEST_POTENTIAL)


def _tightest(points: Array, period: Array, potentials: Array, arcs: Array, count: int) -> Array:
    """The `count` arcs with the least slack."""
    if len(arcs) <= count:
        return arcs
    return arcs[np.argpartition(_slacks(points, period, potentials, arcs), count)[:count]]


def _distinct(arcs: Array, atoms: int) -> Array:
    keys = np.sort(arcs[:, 0] * atoms + arcs[:, 1])
    is_new = np.diff(keys, prepend=-1) > 0  # Several times as quick as np.unique.
    return np.column_stack(np.divmod(keys[is_new], atoms))


def _suggested_arcs(points: Array, period: Array, units: Array, senders: int) -> Array:
    """Arcs that hold a good plan, from the problem in which each group of nearby atoms is merged into one."""
    atoms = len(units)
    if atoms <= ALL_PAIRS_ATOMS:
        return all_arcs(np.arange(senders), np.arange(senders, atoms))

    firsts = np.r_[0:senders:GROUP_ATOMS, senders:atoms:GROUP_ATOMS]
    lasts = np.append(firsts[1:], atoms) - 1
    masses = np.add.reduceat(units, firsts)
    centres = np.add.reduceat(points * units[:, None], firsts) / masses[:, None]
    merged = _improved_plan(centres, period, masses, SUGGESTING_ROUNDS)

    # Where two groups exchange mass, all their members may. So these arcs can carry the whole mass.
    places_in_groups = all_arcs(np.arange(GROUP_ATOMS), np.arange(GROUP_ATOMS))
    member_arcs = firsts[merged.arcs] + places_in_groups[:, None]
    member_arcs = np.minimum(member_arcs, lasts[merged.arcs]).reshape(-1, 2)  # The last group of a side may be short.

    # With the senders' potentials raised, the slacks turn negative, and the check finds each atom's tightest arcs.
    potentials = np.repeat(merged.potentials, lasts - firsts + 1)
    potentials[:senders] += LONGEST
    tight_arcs = shortcuts(points, period, potentials, senders, member_arcs)
    return _distinct(np.concatenate([member_arcs, tight_arcs]), atoms)


def _nearby_together(points: Array) -> Array:
    """The order of a k-d tree whose cells hold powers of two, so that each such run of points is compact."""
    places = np.arange(len(points))
    order = places
    for level in range((len(points) - 1).bit_length(), 1, -1):
        cell_size = 2**level
        cells = places // cell_size
        starts = places[::cell_size]
        placed = points[order]
        widths = np.maximum.reduceat(placed, starts) - np.minimum.reduceat(placed, starts)
        along_widest_axis = placed[places, widths.argmax(axis=1)[cells]]
        order = order[np.lexsort([along_widest_axis, cells])]
    return order
