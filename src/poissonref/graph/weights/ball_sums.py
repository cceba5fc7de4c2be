"""Exact sums over ε-balls that list no edges.

Cells wholly inside the ball enter through their moments if the kernel is a polynomial. Only the leaves on the rim are
tested pair by pair, so that a row costs about the square root of its neighbours in the plane.
"""

from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.compiled import compiled, inner
from ..kernels import CONSTANT, PARABOLA
from ..neighbours.lanes import WIDTH, load, multiply_add, store, zeros
from ..neighbours.reach import Reach, Search, leaf_lanes, squared_distances, walk, weights
from ..neighbours.tree import second_child

Moments = tuple[float, float, float, float, float]
"""Σ u, the three components of Σ u (y − c), and Σ u |y − c|², about a corner c."""

OFF_DIAGONAL = 1 - np.eye(WIDTH)


@compiled
def cell_moments(start: int, stop: int, leaves: Array, spans: Array, boxes: Array, u: Array, out: Array) -> None:
    """The moments of some columns about each cell's own lower corner, so that nothing large cancels."""
    quadratic = out.shape[2] > 1
    for c in range(start, stop):
        for cell in range(len(spans) - 1, -1, -1):
            total, corner = (0.0, 0.0, 0.0, 0.0, 0.0), (boxes[cell, 0], boxes[cell, 1], boxes[cell, 2])
            leaf, count = spans[cell, 0], spans[cell, 1]
            if count > 1:
                total = _add_cell(total, out, c, boxes, cell + 1, corner)
                total = _add_cell(total, out, c, boxes, second_child(cell, count), corner)
            else:
                for j in range(min(WIDTH, u.shape[1] - leaf * WIDTH)):
                    place = leaves[leaf, 0, j], leaves[leaf, 1, j], leaves[leaf, 2, j]
                    total = _add(total, (u[c, leaf * WIDTH + j], 0.0, 0.0, 0.0, 0.0), place, corner, quadratic)
            for k in range(out.shape[2]):
                out[c, cell, k] = total[k]


@inner
def _add(total: Moments, part: Moments, place: Any, corner: Any, quadratic: bool) -> Moments:
    """`total`, about `corner`, plus `part`, which is about `place`."""
    mass, x, y, z, square = part
    if not quadratic:
        return total[0] + mass, 0.0, 0.0, 0.0, 0.0
    dx, dy, dz = place[0] - corner[0], place[1] - corner[1], place[2] - corner[2]
    square += dx * (2 * x + mass * dx) + dy * (2 * y + mass * dy) + dz * (2 * z + mass * dz)
    x, y, z = x + mass * dx, y + mass * dy, z + mass * dz
    return total[0] + mass, total[1] + x, total[2] + y, total[3] + z, total[4] + square


@inner
def _add_cell(total: Moments, moments: Array, column: int, boxes: Array, cell: int, corner: Any) -> Moments:
    c, k = np.uint64(column), np.uint64(cell)
    if moments.shape[2] == 1:
        return total[0] + moments[c, k, 0], 0.0, 0.0, 0.0, 0.0
    part = moments[c, k, 0], moments[c, k, 1], moments[c, k, 2], moments[c, k, 3], moments[c, k, 4]
    return _add(total, part, (boxes[k, 0], boxes[k, 1], boxes[k, 2]), corner, moments.shape[2] > 1)


@inner
def _inner_sum(total: Moments, points: Any, corner: Any, reach: Reach) -> Any:
    """Σ η u at a leaf's points, from the moments of points that are all in reach."""
    if reach.shape != PARABOLA:
        return zeros() + total[0]
    squares = zeros() + total[4]
    for axis in range(3):
        offset = points[axis] - corner[axis]
        squares = multiply_add(offset, offset * total[0] - 2 * total[1 + axis], squares)
    return multiply_add(squares, -reach.inverse, total[0])


@inner
def _rim_weights(points: Any, leaves: Array, leaf: int, j: int, own: bool, reach: Reach) -> Any:
    """The weights from a leaf's points to point j of another leaf, or of their own, which has no loops."""
    k, lane = np.uint64(leaf), np.uint64(j)
    x, y, z = leaves[k, 0, lane], leaves[k, 1, lane], leaves[k, 2, lane]
    values = weights(squared_distances(points, x, y, z, reach.solid), reach)
    return values * load(OFF_DIAGONAL, WIDTH * j) if own else values


@inner
def _leaf_sum(points: Any, leaves: Array, leaf: int, u: Array, count: int, reach: Reach) -> Any:
    """Σ η u over another leaf, for one column. Each call below is compiled for its own constants."""
    bound, inverse, shape, rate, solid = reach
    if shape == CONSTANT and not solid:
        return _sum_over(points, leaves, leaf, u, count, Reach(bound, inverse, CONSTANT, rate, False))
    if shape == PARABOLA and not solid:
        return _sum_over(points, leaves, leaf, u, count, Reach(bound, inverse, PARABOLA, rate, False))
    if shape == CONSTANT:
        return _sum_over(points, leaves, leaf, u, count, Reach(bound, inverse, CONSTANT, rate, True))
    return _sum_over(points, leaves, leaf, u, count, reach)


@inner
def _sum_over(points: Any, leaves: Array, leaf: int, u: Array, count: int, reach: Reach) -> Any:
    sums = zeros()
    for j in range(count):
        values = _rim_weights(points, leaves, leaf, j, False, reach)
        sums = multiply_add(values, u[0, np.uint64(leaf * WIDTH + j)], sums)
    return sums


@compiled
def ball_sums(start: int, stop: int, search: Search, u: Array, moments: Array, out: Array) -> None:
    """W u at some leaves of the targets. The weights between two leaves are computed once for all columns."""
    leaves, spans, boxes, _, targets, target_boxes, target_cells, same, reach = search
    lists, block, totals = np.empty((3, len(spans) + 2), np.int32), np.empty((WIDTH, WIDTH)), np.empty((len(u), WIDTH))
    for leaf in range(start, stop):
        box, points, own = target_boxes[target_cells[leaf]], leaf_lanes(targets, leaf), leaf if same else -1
        corner = box[0], box[1], box[2]
        cells, rim = walk(search, leaf, lists)
        for c in range(len(u)):
            total = (0.0, 0.0, 0.0, 0.0, 0.0)
            for k in range(cells):
                total = _add_cell(total, moments, c, boxes, np.int64(lists[0, k]), corner)
            store(totals, WIDTH * c, _inner_sum(total, points, corner, reach) if cells else zeros())
        for k in range(rim):
            other = np.int64(lists[1, k])
            count = min(WIDTH, u.shape[1] - other * WIDTH)
            if len(u) == 1 and other != own:
                store(totals, 0, load(totals, 0) + _leaf_sum(points, leaves, other, u, count, reach))
                continue
            for j in range(count):
                store(block, WIDTH * j, _rim_weights(points, leaves, other, j, other == own, reach))
            for c in range(len(u)):
                sums = zeros()
                for j in range(count):
                    sums = multiply_add(load(block, WIDTH * j), u[c, np.uint64(other * WIDTH + j)], sums)
                store(totals, WIDTH * c, load(totals, WIDTH * c) + sums)
        for c in range(len(u)):
            for i in range(min(WIDTH, out.shape[1] - leaf * WIDTH)):
                out[c, leaf * WIDTH + i] = totals[c, i]


@compiled
def aggregate_sums(
    start: int, stop: int, search: Search, pure: Array, factor: Array, moments: Array, aggregates: Array, size: int
) -> Array:
    """Rows (aggregate, earlier aggregate, Σ factor · W · factor) for some leaves.

    `pure` marks the cells within one aggregate, and no others may be whole. Aggregates must rise from leaf to leaf.
    """
    leaves, spans, boxes, cells, reach = search.leaves, search.spans, search.boxes, search.target_cells, search.reach
    n, lists, entries, used = len(aggregates), np.empty((3, len(spans) + 2), np.int32), np.empty((1024, 3)), 0
    slots, others, sums, count = np.full(size, -1, np.int32), np.empty(size, np.int32), np.empty((size, WIDTH)), 0
    for leaf in range(start, stop):
        box, points, first = boxes[cells[leaf]], leaf_lanes(leaves, leaf), leaf * WIDTH
        corner, lanes = (box[0], box[1], box[2]), min(WIDTH, n - first)
        inside, rim = walk(search, leaf, lists)
        for k in range(inside + rim):
            cell = np.int64(lists[0, k]) if k < inside else cells[lists[1, k - inside]]
            other = np.int64(spans[cell, 0])
            if other > leaf:
                continue
            members, together = min(WIDTH, n - int(other) * WIDTH), k < inside or (other != leaf and pure[cell])
            for j in range(1 if together else members):
                if k < inside:
                    total_moments = _add_cell((0.0, 0.0, 0.0, 0.0, 0.0), moments, 0, boxes, cell, corner)
                    values = _inner_sum(total_moments, points, corner, reach)
                elif together:
                    values = _leaf_sum(points, leaves, other, factor, members, reach)
                else:
                    values = _rim_weights(points, leaves, other, j, other == leaf, reach) * factor[0, other * WIDTH + j]
                aggregate = aggregates[other * WIDTH + j]
                if slots[aggregate] < 0:
                    slots[aggregate], others[count] = count, aggregate
                    store(sums, WIDTH * count, zeros())
                    count += 1
                store(sums, WIDTH * slots[aggregate], load(sums, WIDTH * slots[aggregate]) + values)
        if used + count * WIDTH > len(entries):
            larger = np.empty((2 * (used + count * WIDTH), 3))
            for k in range(used):
                larger[k, 0], larger[k, 1], larger[k, 2] = entries[k, 0], entries[k, 1], entries[k, 2]
            entries = larger
        for slot in range(count):
            total, slots[others[slot]] = 0.0, -1
            for i in range(lanes):
                own = aggregates[first + i]
                total += sums[slot, i] * factor[0, first + i]
                if i + 1 == lanes or aggregates[first + i + 1] != own:
                    entries[used, 0], entries[used, 1], entries[used, 2] = own, others[slot], total
                    used += (others[slot] < own) & (total > 0)
                    total = 0.0
        count = 0
    return entries[:used]
