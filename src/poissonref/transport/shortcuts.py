"""The dual check: the pairs of atoms that break π(x) − π(y) ≤ |x − y|, found without visiting most pairs.

Potentials and lengths are whole numbers, so the comparison is exact. Floats only rule pairs out, with a margin.
"""

import math
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiled import bare, in_parallel, inner
from ..base.periodic import shortest
from .lengths import whole_lengths

PARTNERS = 4  # The most pairs that are reported for one atom. With fewer, a solve takes more rounds.

# A length is a rounded square root. A pair that gains less than 2⁻⁵⁰ of its length is therefore a tie, of which grids
# have very many. Leaving ties out raises the cost of the plan by at most that share.
_TRUSTED_BITS = 50
_MARGIN = 2.0**16  # Far more than floats of the size of the potentials are rounded by.
_ATOMS_A_CHUNK = 512  # Enough chunks for the threads to share at a few thousand atoms.


class _Balls(NamedTuple):
    """Runs of nearby atoms y, with |y − centre| ≤ radius and level(y) ≥ floor + slope · (y − centre).

    With e the direction from the centre to x, it follows that

        level(y) + |x − y| ≥ floor + |x − centre| − radius · |e − slope|.

    With a period, that holds if the same copy of x is the nearest to the whole ball. Otherwise e may be any direction.
    """

    centres: Array
    radii: Array
    slopes: Array
    floors: Array
    coordinates: Array  # Of the members, with shape (balls, axes, members). The last atom fills up the last ball.
    rough_levels: Array  # Of the members, as floats, with shape (balls, members).
    levels: Array  # Of the atoms, as whole numbers.
    period: Array  # Of each axis, or inf.
    is_periodic: bool


def shortcuts(points: Array, period: Array, potentials: Array, senders: int, used: Array) -> Array:
    """For each atom, the few pairs (sender, receiver) that break the inequality most. It is empty if no pair does.

    The senders come first, nearby atoms are near in the order, and the arcs `used` carry the plan.
    """
    # Where mass moves, π falls with slope 1 along the arc.
    lengths = whole_lengths(points, period, used).clip(min=1)
    directions = shortest(points[used[:, 1]] - points[used[:, 0]], period) / lengths[:, None]
    gradients = np.zeros_like(points)
    gradients[used[:, 0]] = -directions
    gradients[used[:, 1]] = -directions

    receivers = np.arange(senders, len(points))
    of_senders = _breaking_pairs(points, period, potentials, gradients, np.arange(senders), receivers)
    if len(of_senders) == 0:
        return of_senders
    # The inequality for −π has the two sides exchanged. Only the senders that were just found can break it.
    of_receivers = _breaking_pairs(points, period, -potentials, -gradients, receivers, np.unique(of_senders[:, 0]))
    return np.concatenate([of_senders, of_receivers[:, ::-1]])


def _breaking_pairs(
    points: Array, period: Array, levels: Array, gradients: Array, atoms: Array, others: Array
) -> Array:
    """For each x of `atoms`, the pairs (x, y) with y of `others` whose level(x) − level(y) − |x − y| > 0 is largest."""
    balls = _balls(points[others], period, levels[others], gradients[others])
    partners = np.full((len(atoms), PARTNERS), -1, dtype=np.int64)
    in_parallel(_search_chunk, len(atoms), points[atoms], levels[atoms], balls, partners, chunk=_ATOMS_A_CHUNK)
    rows, ranks = np.nonzero(partners >= 0)
    return np.column_stack([atoms[rows], others[partners[rows, ranks]]])


def _balls(points: Array, period: Array, levels: Array, gradients: Array) -> _Balls:
    # A ball's bound costs as much as several members, so the search is quickest with a few times √n atoms a ball.
    size = 2 ** (int(math.log2(len(points))) // 2 + 1)  # The compact runs are powers of two.
    count = math.ceil(len(points) / size)
    members = np.arange(count * size).clip(max=len(points) - 1).reshape(count, size)

    placed = points[members]
    centres = (placed.min(axis=1) + placed.max(axis=1)) / 2
    offsets = placed - centres[:, None]
    radii = np.linalg.norm(offsets, axis=2).max(axis=1)

    rough_levels = levels[members].astype(np.float64)
    slopes = gradients[members].mean(axis=1)
    floors = (rough_levels - np.einsum("bmx,bx->bm", offsets, slopes)).min(axis=1)
    coordinates = np.ascontiguousarray(placed.mT)
    return _Balls(
        centres, radii, slopes, floors, coordinates, rough_levels, levels, period, bool(period.min() < math.inf)
    )


def _search_chunk(start: int, stop: int, points: Array, heights: Array, balls: _Balls, partners: Array) -> None:
    rows = slice(start, stop)
    gains = np.zeros_like(partners[rows])
    squares = np.empty(balls.rough_levels.shape[1])
    _search(points[rows], heights[rows], balls, squares, gains, partners[rows])


@bare
def _search(points: Array, heights: Array, balls: _Balls, squares: Array, gains: Array, partners: Array) -> None:
    """Fill each row of `partners` with the atoms of largest gain = height − level − length > 0, the best first."""
    size = len(squares)
    for i in range(len(points)):
        for ball in range(len(balls.radii)):
            # A member can beat the last of the partners only if its level + length is below this.
            reach = heights[i] - gains[i, PARTNERS - 1] + _MARGIN
            if reach < _least_in_ball(balls, ball, points, i):
                continue
            _squared_lengths(balls, ball, points, i, squares)
            if not _any_within(balls, ball, squares, reach):
                continue
            for member in range(min(size, len(balls.levels) - ball * size)):
                if _is_within(balls, ball, member, squares, reach):
                    atom = ball * size + member
                    length = int(math.sqrt(squares[member]))
                    gain = heights[i] - balls.levels[atom] - length
                    if gain > length >> _TRUSTED_BITS:
                        _rank(gains, partners, i, gain, atom)


@inner
def _least_in_ball(balls: _Balls, ball: int, points: Array, i: int) -> float:
    """floor + |x − centre| − radius · |e − slope|, the lower bound of `_Balls`."""
    squared_distance = 0.0
    has_one_copy = True
    for axis in range(points.shape[1]):
        offset = _from_centre(balls, ball, axis, points[i, axis])
        squared_distance += offset**2
        if balls.is_periodic:
            has_one_copy &= 2 * (abs(offset) + balls.radii[ball]) < balls.period[axis]
    distance = math.sqrt(squared_distance)

    inverse = has_one_copy / max(distance, 1.0)  # At the centre any e no longer than 1 will do.
    squared_turn = 0.0
    for axis in range(points.shape[1]):
        direction = _from_centre(balls, ball, axis, points[i, axis]) * inverse
        squared_turn += (direction - balls.slopes[ball, axis]) ** 2
    turn = math.sqrt(squared_turn) + (0 if has_one_copy else 1)  # |e − slope| ≤ |slope| + 1
    return balls.floors[ball] + distance - balls.radii[ball] * turn


@inner
def _from_centre(balls: _Balls, ball: int, axis: int, x: float) -> float:
    """x − centre along one axis, for the nearest copy of x."""
    offset = x - balls.centres[ball, axis]
    if balls.is_periodic and 2 * abs(offset) > balls.period[axis]:
        return offset - math.copysign(balls.period[axis], offset)
    return offset


@inner
def _squared_lengths(balls: _Balls, ball: int, points: Array, i: int, squares: Array) -> None:
    """Fill `squares` with |x − y|² for the members y of the ball."""
    for member in range(len(squares)):
        squares[member] = 0.0
    for axis in range(points.shape[1]):
        x = points[i, axis]
        period = balls.period[axis]
        if period == math.inf:
            for member in range(len(squares)):
                squares[member] += (x - balls.coordinates[ball, axis, member]) ** 2
        else:
            for member in range(len(squares)):
                gap = abs(x - balls.coordinates[ball, axis, member])
                squares[member] += min(gap, period - gap) ** 2


@inner
def _is_within(balls: _Balls, ball: int, member: int, squares: Array, reach: float) -> bool:
    """Whether level + length < reach, without taking a square root."""
    room = reach - balls.rough_levels[ball, member]
    return squares[member] < room * abs(room)


@inner
def _any_within(balls: _Balls, ball: int, squares: Array, reach: float) -> bool:
    count = 0
    for member in range(len(squares)):  # Without a branch, the processor takes several members at a time.
        count += _is_within(balls, ball, member, squares, reach)
    return count > 0


@inner
def _rank(gains: Array, partners: Array, i: int, gain: int, atom: int) -> None:
    """Put the atom at its place in row i, which is sorted by falling gain, unless all there gain more."""
    place = PARTNERS
    while place > 0 and gains[i, place - 1] < gain:
        place -= 1
    for later in range(PARTNERS - 1, place, -1):
        gains[i, later] = gains[i, later - 1]
        partners[i, later] = partners[i, later - 1]
    if place < PARTNERS:
        gains[i, place] = gain
        partners[i, place] = atom
