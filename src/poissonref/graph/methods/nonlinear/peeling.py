"""The absolutely minimal Lipschitz extension on a graph with edge lengths, by peeling off its steepest paths.

The solution is linear along the steepest path between two fixed nodes. So that path can be fixed too, and then the
steepest of what is left. That is exact (Lazarus, Loeb, Propp, Stromquist and Ullman, 1999).

As in quicksort, a trial slope α splits the work (Kyng, Rao, Sachdeva and Spielman, 2015). The cones of slope α from the
fixed nodes give a ceiling, min u(z) + α d(z, x), and a floor, max u(z) − α d(z, x). A node lies on a steeper path just
if its floor is above its ceiling. Those nodes fall into groups, which are peeled first, and each on its own. Where no
such node is left, those whose floor meets their ceiling lie on steepest paths, and are fixed there.
"""

from typing import NamedTuple

import numpy as np

from ....base.arrays import Array
from ....base.compiled import bare
from .edges import Edges
from .heap import Heap, empty_heap, offer, take_least

TOUCHING = 8 * np.finfo(float).eps
"""A floor and a ceiling meet if they are this close. Rounding moves them by under half of it, for values up to ½."""

BATCH = 200_000
"""The loop returns after it has worked on so many nodes, which lets Ctrl-C through."""

CEILING, FLOOR = range(2)
STUCK = -1


class _Cones(NamedTuple):
    """The lowest cone over each node of the group in hand, for u in the row `CEILING` and for −u in the row `FLOOR`."""

    heights: Array  # −∞ outside the group, where no cone is wanted.
    tips: Array  # The fixed node that the cone stands on.
    distances: Array
    lost: Array  # What rounding took from the distance, so that it does not add up along a path.


class _Work(NamedTuple):
    """A stack of tasks. Each is to fix the nodes that are steeper than its slope, in its range of `nodes`."""

    nodes: Array
    ranges: Array
    slopes: Array
    is_new: Array  # The slope is that of a path in the range, so something must be fixed.
    queue: Array
    is_queued: Array


def peel(edges: Edges, given: Array) -> tuple[Array, float]:
    """The extension of values from −½ to ½ to the nodes where they are NaN, and a bound on its rounding errors.

    The weights of the `edges` are their lengths.
    """
    n = len(given)
    u = given.copy()
    errors = np.zeros(n)
    cones = _Cones(np.full((2, n), -np.inf), np.zeros((2, n), np.uint32), np.zeros((2, n)), np.zeros((2, n)))
    heap = empty_heap(n)
    free = np.flatnonzero(np.isnan(u)).astype(np.uint32)
    work = _Work(free, np.array([[0, len(free)]]), np.zeros(1), np.zeros(1, bool), free.copy(), np.zeros(n, bool))
    tasks = 1
    while tasks > 0:
        if len(work.slopes) < tasks + 2 * len(free):
            room = tasks + 3 * len(free)
            ranges = np.resize(work.ranges, (room, 2))
            work = work._replace(
                ranges=ranges, slopes=np.resize(work.slopes, room), is_new=np.resize(work.is_new, room)
            )
        tasks = _peel(edges, u, errors, cones, heap, work, tasks)
    return u, np.inf if tasks == STUCK else float(errors.max())


@bare
def _peel(edges: Edges, u: Array, errors: Array, cones: _Cones, heap: Heap, work: _Work, tasks: int) -> int:
    """Do some tasks, and return how many are left."""
    done = 0
    while tasks > 0 and done < BATCH and tasks + 2 * len(work.nodes) <= len(work.slopes):
        tasks -= 1
        first = work.ranges[tasks, 0]
        slope = work.slopes[tasks]
        is_new = work.is_new[tasks]
        nodes = work.nodes[first : work.ranges[tasks, 1]]
        group = nodes[: _gather_free(nodes, u)]
        done += len(group) + 1

        _raise_cones(edges, u, group, slope, cones, heap)
        waiting = tasks
        tasks = _push_steeper_groups(edges, u, group, first, slope, cones, work, tasks)
        if tasks == waiting or slope == 0:  # No later task has a lower slope than 0, and could fix a plateau.
            fixed = _fix_touching(u, errors, group, cones)
            if is_new and not fixed and tasks == waiting:
                return STUCK
        for x in group:
            cones.heights[CEILING, x] = cones.heights[FLOOR, x] = -np.inf
    return tasks


@bare
def _gather_free(nodes: Array, u: Array) -> int:
    """Move those that are not fixed to the front, and count them."""
    count = 0
    for i, x in enumerate(nodes):
        if np.isnan(u[x]):
            nodes[i] = nodes[count]
            nodes[count] = x
            count += 1
    return count


@bare(forceinline=True)
def _overlap(cones: _Cones, high: int, low: int) -> float:
    """The floor at one node, less the ceiling at another."""
    return -cones.heights[FLOOR, high] - cones.heights[CEILING, low]


@bare
def _raise_cones(edges: Edges, u: Array, group: Array, slope: float, cones: _Cones, heap: Heap) -> None:
    """Dijkstra's algorithm, for paths from fixed nodes through the group. A floor far below its ceiling may be off."""
    for side in (CEILING, FLOOR):
        sign = 1.0 if side == CEILING else -1.0
        heights = cones.heights[side]
        tips = cones.tips[side]
        distances = cones.distances[side]
        lost = cones.lost[side]
        for x in group:
            lowest = np.inf
            for e in range(edges.starts[x], edges.starts[x + 1]):
                height = sign * u[edges.ends[e]] + slope * edges.weights[e]  # NaN for a free neighbour.
                if height < lowest:
                    lowest = height
                    tips[x] = edges.ends[e]
                    distances[x] = edges.weights[e]
            heights[x] = lowest
            lost[x] = 0.0
            if lowest < np.inf and (side == CEILING or _overlap(cones, x, x) >= -2 * TOUCHING):
                offer(heap, x, lowest)

        while heap.size[0]:
            x = take_least(heap)
            base = sign * u[tips[x]]
            for e in range(edges.starts[x], edges.starts[x + 1]):
                y = edges.ends[e]
                step = edges.weights[e] + lost[x]
                distance = distances[x] + step
                height = base + slope * distance
                if height < heights[y]:
                    heights[y] = height
                    tips[y] = tips[x]
                    distances[y] = distance
                    lost[y] = step - (distance - distances[x])
                    if side == CEILING or _overlap(cones, y, y) >= -2 * TOUCHING:
                        offer(heap, y, height)


@bare
def _push_steeper_groups(
    edges: Edges, u: Array, group: Array, first: int, slope: float, cones: _Cones, work: _Work, tasks: int
) -> int:
    """Gather the nodes that steeper paths join. Each such group gets two tasks: a higher slope, and then this one.

    A group is started by a node that is clearly steeper, and takes in those that are barely so. Rounding then cannot
    leave out a part of that node's path.
    """
    queue = work.queue
    count = 0
    for seed in group:
        if work.is_queued[seed] or not _overlap(cones, seed, seed) > TOUCHING:
            continue
        begin = visited = count
        queue[count] = seed
        work.is_queued[seed] = True
        count += 1
        while visited < count:
            x = queue[visited]
            visited += 1
            for e in range(edges.starts[x], edges.starts[x + 1]):
                y = edges.ends[e]
                if work.is_queued[y] or cones.heights[CEILING, y] == -np.inf:
                    continue
                if max(_overlap(cones, x, y), _overlap(cones, y, x)) - slope * edges.weights[e] > TOUCHING / 2:
                    queue[count] = y
                    work.is_queued[y] = True
                    count += 1

        pivot = queue[(begin + count) // 2]
        if not _overlap(cones, pivot, pivot) > TOUCHING:
            pivot = seed
        drop = u[cones.tips[FLOOR, pivot]] - u[cones.tips[CEILING, pivot]]
        steeper = drop / (cones.distances[FLOOR, pivot] + cones.distances[CEILING, pivot])
        for is_new in (False, True):
            work.ranges[tasks, 0] = first + begin
            work.ranges[tasks, 1] = first + count
            work.slopes[tasks] = steeper if is_new else slope
            work.is_new[tasks] = is_new
            tasks += 1

    for x in group:
        if not work.is_queued[x]:
            queue[count] = x
            count += 1
    for i in range(count):
        group[i] = queue[i]
        work.is_queued[queue[i]] = False
    return tasks


@bare
def _fix_touching(u: Array, errors: Array, group: Array, cones: _Cones) -> int:
    """Fix the nodes whose floor meets their ceiling, and count them. Each inherits the errors of its path's ends."""
    count = 0
    for x in group:
        if abs(_overlap(cones, x, x)) <= TOUCHING:
            u[x] = (cones.heights[CEILING, x] - cones.heights[FLOOR, x]) / 2
            errors[x] = max(errors[cones.tips[CEILING, x]], errors[cones.tips[FLOOR, x]]) + TOUCHING
            count += 1
    return count
