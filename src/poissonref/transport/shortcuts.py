"""The pairs of atoms that break π(x) − π(y) ≤ |x − y|, found without visiting most pairs.

Distances are cut to whole numbers, so the comparison is exact. Floats only rule pairs out, with a margin.
"""

import math
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiled import bare, in_parallel, inner

LENGTH = 2**56  # No two atoms are further apart.
MARGIN = 2.0**16  # Far more than floats of that size are rounded by.


class Balls(NamedTuple):
    """Runs of atoms y, with |y − centre| ≤ radius and level(y) ≥ floor + slope · (y − centre).

    With e the direction from the centre to x, it follows that

        level(y) + |x − y| ≥ floor + |x − centre| − radius · |e − slope|.
    """

    centres: Array
    radii: Array
    slopes: Array
    floors: Array
    members: Array  # (balls, coordinates + 1, atoms): the coordinates, and then the levels.


def shortcuts(points: Array, potentials: Array, senders: int, used: Array) -> Array:
    """For each atom, the pair (sender, receiver) that breaks the inequality most, if any does.

    The senders come first, nearby atoms are near in the order, and the arcs `used` meet the inequality exactly.
    """
    ways = (points[used[:, 0]] - points[used[:, 1]]) / costs(points, used).clip(1)[:, None]
    slopes = np.zeros_like(points)
    slopes[used[:, 0]], slopes[used[:, 1]] = -ways, ways
    found, sides = [], [slice(0, senders), slice(senders, len(points))]
    for sign in (1, -1):
        (here, there), levels = sides[::sign], sign * potentials
        balls = _balls(points[there], levels[there], slopes[there])
        partners = np.empty(here.stop - here.start, dtype=np.int64)
        in_parallel(_search, len(partners), points[here], levels[here], levels[there], balls, partners, chunk=512)
        atoms = np.flatnonzero(partners >= 0)
        found.append(np.column_stack([atoms + here.start, partners[atoms] + there.start][::sign]))
    return np.concatenate(found)


def costs(points: Array, arcs: Array) -> Array:
    """The length of each arc, with the squares added in the same order as in the search."""
    squares = sum((axis[arcs[:, 0]] - axis[arcs[:, 1]]) ** 2 for axis in points.T)
    return np.sqrt(squares).astype(np.int64)


def _balls(points: Array, levels: Array, slopes: Array) -> Balls:
    size = 1 << (len(points).bit_length() - 1) // 2
    runs = np.arange(-(-len(points) // size) * size).clip(max=len(points) - 1).reshape(-1, size)
    points, levels, slopes = points[runs], levels[runs], slopes[runs].mean(axis=1)
    centres = (points.min(axis=1) + points.max(axis=1)) / 2
    offsets = points - centres[:, None]
    floors = (levels - np.einsum("bax,bx->ba", offsets, slopes)).min(axis=1)
    members = np.ascontiguousarray(np.concatenate([points.mT, levels[:, None]], axis=1))
    return Balls(centres, np.linalg.norm(offsets, axis=2).max(axis=1), slopes, floors, members)


def _search(start: int, stop: int, points: Array, heights: Array, levels: Array, balls: Balls, partners: Array) -> None:
    rows = slice(start, stop)
    _best_partners(points[rows], heights[rows], levels, balls, np.empty(balls.members.shape[2]), partners[rows])


@bare
def _best_partners(points: Array, heights: Array, levels: Array, balls: Balls, squares: Array, partners: Array) -> None:
    """The member with the largest height − level − distance, or −1 if that is never positive."""
    members, dim, size = balls.members, points.shape[1], len(squares)
    for i in range(len(points)):
        gain, partners[i] = 0, -1
        for ball in range(len(members)):
            reach = heights[i] - gain + MARGIN
            if reach < _least_in(balls, ball, points, i):
                continue
            for k in range(size):
                squares[k] = 0.0
            for axis in range(dim):
                x = points[i, axis]
                for k in range(size):
                    squares[k] += (x - members[ball, axis, k]) ** 2
            for k in range(min(size, len(levels) - ball * size)):
                room = reach - members[ball, dim, k]
                if squares[k] < room * abs(room):
                    excess = heights[i] - levels[ball * size + k] - int(math.sqrt(squares[k]))
                    if excess > gain:
                        gain, partners[i] = excess, ball * size + k


@inner
def _least_in(balls: Balls, ball: int, points: Array, i: int) -> float:
    """The lower bound of `Balls`."""
    square, turn = 0.0, 0.0
    for axis in range(points.shape[1]):
        square += (points[i, axis] - balls.centres[ball, axis]) ** 2
    distance = math.sqrt(square)
    inverse = 1 / max(distance, 1.0)
    for axis in range(points.shape[1]):
        turn += ((points[i, axis] - balls.centres[ball, axis]) * inverse - balls.slopes[ball, axis]) ** 2
    return balls.floors[ball] + distance - balls.radii[ball] * math.sqrt(turn)
