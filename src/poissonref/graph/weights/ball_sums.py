"""Exact sums over ε-balls that list no edges.

Cells wholly inside the ball enter through their moments if the kernel is a polynomial. Only the leaves on the rim are
tested pair by pair, so that a row costs about the square root of its neighbours in the plane.
"""

from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.compiled import compiled, inner
from ...base.lanes import WIDTH, load, multiply_add, store, zeros
from ..kernels import CONSTANT, PARABOLA
from ..neighbours.reach import INSIDE, RIM, Reach, Search, leaf_lanes, squared_distances, walk, weights
from ..neighbours.tree import point_of, second_child

Moments = tuple[float, float, float, float, float]
"""Σ u, the three components of Σ u (y − c), and Σ u |y − c|², about a corner c."""

NO_MOMENTS = (0.0, 0.0, 0.0, 0.0, 0.0)
OFF_DIAGONAL = 1 - np.eye(WIDTH)

FIRST_ROOM = 1024
"""The rows that `aggregate_sums` makes room for at first. It doubles them as needed."""


@compiled
def cell_moments(start: int, stop: int, leaves: Array, spans: Array, boxes: Array, u: Array, out: Array) -> None:
    """The moments of some columns about each cell's own lower corner, so that nothing large cancels."""
    quadratic = out.shape[2] > 1
    for c in range(start, stop):
        for cell in range(len(spans) - 1, -1, -1):
            total = NO_MOMENTS
            corner = _lower_corner(boxes, cell)
            leaf = spans[cell, 0]
            count = spans[cell, 1]
            if count > 1:
                total = _add_cell(total, out, c, boxes, cell + 1, corner)
                total = _add_cell(total, out, c, boxes, second_child(cell, count), corner)
            else:
                for j in range(min(WIDTH, u.shape[1] - leaf * WIDTH)):
                    about_itself = u[c, leaf * WIDTH + j], 0.0, 0.0, 0.0, 0.0
                    total = _add(total, about_itself, point_of(leaves, leaf, j), corner, quadratic)
            for k in range(out.shape[2]):
                out[c, cell, k] = total[k]


@inner
def _lower_corner(boxes: Array, cell: Any) -> tuple[float, float, float]:
    return boxes[cell, 0], boxes[cell, 1], boxes[cell, 2]


@inner
def _add(total: Moments, part: Moments, place: Any, corner: Any, quadratic: bool) -> Moments:
    """`total`, about `corner`, plus `part`, which is about `place`."""
    mass, x, y, z, square = part
    if not quadratic:
        return total[0] + mass, 0.0, 0.0, 0.0, 0.0
    dx = place[0] - corner[0]
    dy = place[1] - corner[1]
    dz = place[2] - corner[2]
    square += dx * (2 * x + mass * dx) + dy * (2 * y + mass * dy) + dz * (2 * z + mass * dz)
    x += mass * dx
    y += mass * dy
    z += mass * dz
    return total[0] + mass, total[1] + x, total[2] + y, total[3] + z, total[4] + square


@inner
def _add_cell(total: Moments, moments: Array, column: int, boxes: Array, cell: int, corner: Any) -> Moments:
    """`total`, about `corner`, plus the moments of a cell."""
    c = np.uint64(column)
    k = np.uint64(cell)
    if moments.shape[2] == 1:
        return total[0] + moments[c, k, 0], 0.0, 0.0, 0.0, 0.0
    part = moments[c, k, 0], moments[c, k, 1], moments[c, k, 2], moments[c, k, 3], moments[c, k, 4]
    return _add(total, part, _lower_corner(boxes, k), corner, moments.shape[2] > 1)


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
    x, y, z = point_of(leaves, np.uint64(leaf), np.uint64(j))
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


@inner
def _add_to_row(table: Array, row: int, values: Any) -> None:
    """table[row] += values, for a table as wide as the lanes."""
    store(table, WIDTH * row, load(table, WIDTH * row) + values)


@compiled
def ball_sums(start: int, stop: int, search: Search, u: Array, moments: Array, out: Array) -> None:
    """W u at some leaves of the targets."""
    lists = np.empty((3, len(search.spans) + 2), np.int32)
    block = np.empty((WIDTH, WIDTH))
    totals = np.empty((len(u), WIDTH))
    for leaf in range(start, stop):
        points = leaf_lanes(search.targets, leaf)
        corner = _lower_corner(search.target_boxes, search.target_cells[leaf])
        own_leaf = leaf if search.same else -1
        inside_count, rim_count = walk(search, leaf, lists)

        for c in range(len(u)):
            total = NO_MOMENTS
            for k in range(inside_count):
                total = _add_cell(total, moments, c, search.boxes, np.int64(lists[INSIDE, k]), corner)
            store(totals, WIDTH * c, _inner_sum(total, points, corner, search.reach) if inside_count else zeros())

        for k in range(rim_count):
            other = np.int64(lists[RIM, k])
            count = min(WIDTH, u.shape[1] - other * WIDTH)
            if len(u) == 1 and other != own_leaf:
                _add_to_row(totals, 0, _leaf_sum(points, search.leaves, other, u, count, search.reach))
            else:  # The weights between the two leaves are computed once for all columns.
                for j in range(count):
                    values = _rim_weights(points, search.leaves, other, j, other == own_leaf, search.reach)
                    store(block, WIDTH * j, values)
                _add_block_product(totals, block, u, other, count)

        for c in range(len(u)):
            for lane in range(min(WIDTH, out.shape[1] - leaf * WIDTH)):
                out[c, leaf * WIDTH + lane] = totals[c, lane]


@inner
def _add_block_product(totals: Array, block: Array, u: Array, leaf: int, count: int) -> None:
    """totals[c] += Σ_j block[j] · u[c, point j of the leaf]."""
    for c in range(len(u)):
        sums = zeros()
        for j in range(count):
            sums = multiply_add(load(block, WIDTH * j), u[c, np.uint64(leaf * WIDTH + j)], sums)
        _add_to_row(totals, c, sums)


@compiled
def aggregate_sums(
    start: int,
    stop: int,
    search: Search,
    pure: Array,
    factor: Array,
    moments: Array,
    aggregates: Array,
    target_factor: Array,
    target_aggregates: Array,
    size: int,
) -> Array:
    """Rows (aggregate, earlier aggregate, Σ factor · W · factor) for some leaves of the targets.

    `pure` marks the leaves within one aggregate, and only cells within one may be whole. The targets' aggregates must
    rise from leaf to leaf.
    """
    lists = np.empty((3, len(search.spans) + 2), np.int32)
    entries = np.empty((FIRST_ROOM, 3))
    used = 0
    # Each aggregate that a leaf meets gets a slot, with one sum for each of the leaf's points.
    slot_of = np.full(size, -1, np.int32)
    met = np.empty(size, np.int32)
    sums = np.empty((size, WIDTH))
    for leaf in range(start, stop):
        slot_count = _meet_aggregates(search, leaf, lists, pure, factor, moments, aggregates, slot_of, met, sums)
        needed = used + slot_count * WIDTH
        if needed > len(entries):
            larger = np.empty((2 * needed, 3))
            for k in range(used):
                for part in range(3):
                    larger[k, part] = entries[k, part]
            entries = larger
        for slot in range(slot_count):
            used = _write_links(entries, used, leaf, met[slot], sums[slot], target_factor, target_aggregates)
            slot_of[met[slot]] = -1
    return entries[:used]


@inner
def _meet_aggregates(
    search: Search,
    leaf: int,
    lists: Array,
    pure: Array,
    factor: Array,
    moments: Array,
    aggregates: Array,
    slot_of: Array,
    met: Array,
    sums: Array,
) -> int:
    """Σ W · factor from a leaf of targets to each aggregate that may be an earlier one. Return the number of slots."""
    points = leaf_lanes(search.targets, leaf)
    corner = _lower_corner(search.target_boxes, search.target_cells[leaf])
    own_leaf = leaf if search.same else -1
    inside_count, rim_count = walk(search, leaf, lists)
    slot_count = 0
    for k in range(inside_count + rim_count):
        is_inside = k < inside_count
        cell = np.int64(lists[INSIDE, k])
        other = np.int64(search.spans[cell, 0] if is_inside else lists[RIM, k - inside_count])
        if search.same and other > leaf:
            continue
        members = min(WIDTH, len(aggregates) - int(other) * WIDTH)
        is_one_aggregate = is_inside or (other != own_leaf and pure[other])
        for j in range(1 if is_one_aggregate else members):
            node = other * WIDTH + j
            if is_inside:
                total = _add_cell(NO_MOMENTS, moments, 0, search.boxes, cell, corner)
                values = _inner_sum(total, points, corner, search.reach)
            elif is_one_aggregate:
                values = _leaf_sum(points, search.leaves, other, factor, members, search.reach)
            else:
                values = _rim_weights(points, search.leaves, other, j, other == own_leaf, search.reach)
                values = values * factor[0, node]

            aggregate = aggregates[node]
            if slot_of[aggregate] < 0:
                slot_of[aggregate] = slot_count
                met[slot_count] = aggregate
                store(sums, WIDTH * slot_count, zeros())
                slot_count += 1
            _add_to_row(sums, slot_of[aggregate], values)
    return slot_count


@inner
def _write_links(
    entries: Array, used: int, leaf: int, other: int, sums: Array, factor: Array, aggregates: Array
) -> int:
    """Add one entry for each run of the leaf's points in an aggregate after `other`. Return the entries in use."""
    first = leaf * WIDTH
    members = min(WIDTH, len(aggregates) - first)
    total = 0.0
    for lane in range(members):
        own = aggregates[first + lane]
        total += sums[lane] * factor[first + lane]
        if lane + 1 == members or aggregates[first + lane + 1] != own:
            entries[used, 0] = own
            entries[used, 1] = other
            entries[used, 2] = total
            used += (other < own) & (total > 0)
            total = 0.0
    return used
