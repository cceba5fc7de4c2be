"""Which pairs of a `BoxTree` are joined, as one bit each.

A mark is a point, with a word of 16 bits for the points of a leaf of targets that are in its reach. The search runs in
single precision, which is twice as fast, and double precision decides where that is in doubt.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import compiled, inner
from ...base.errors import InputError
from ...base.lanes import WIDTH, absolute, below, choose, load, lowest_bit, multiply_add, store, zeros_like
from ...base.rounding import to_single
from ..kernels import CONSTANT, Kernel
from ..rows import NOTHING, Rows
from .box_tree import Boxes, BoxTree
from .edges import apply_profile
from .reach import Reach

FARTHEST = 1e30
"""Coordinates of up to so many times ε fit into single precision."""


class BoxSearch(NamedTuple):
    """For compiled loops: the leaves of a tree and of its targets, and their boxes in units of the reach.

    The periods are empty if there is none. With `same`, the two are one tree, and no point is its own neighbour.
    """

    leaves: Array
    targets: Array
    period: Array
    boxes: Boxes
    target_boxes: Boxes
    box_period: Array
    same: bool
    reach: Reach


class Marks(NamedTuple):
    """Those of the leaves of targets from `first` on. The k-th of them has the marks from `starts[k]` on."""

    first: int
    starts: Array
    points: Array
    words: Array


def box_search(tree: BoxTree, targets: BoxTree, reach: Reach) -> BoxSearch:
    """The search from `targets` into `tree`."""
    unit = math.sqrt(reach.bound)
    if max(tree.magnitude, targets.magnitude) > FARTHEST * unit:
        raise InputError("Some coordinates are over 1e30 times eps. Remove those points, or use a larger eps.")
    origin = tree.middle()
    boxes = tree.boxes(origin, unit)
    period = NOTHING if tree.period is None else tree.period.copy()
    return BoxSearch(
        leaves=tree.leaves,
        targets=targets.leaves,
        period=period,
        boxes=boxes,
        target_boxes=boxes if targets is tree else targets.boxes(origin, unit),
        box_period=to_single(period / unit).astype(np.float32),
        same=tree is targets,
        reach=reach,
    )


def mark(search: BoxSearch, leaves: range, earlier_only: bool) -> Marks:
    """The marks of some leaves of targets. With `earlier_only`, a pair is marked only from its later point."""
    starts = np.zeros(len(leaves) + 1, np.int64)
    lists = _lists(search)
    room = lists.size  # For at least two leaves, whatever they reach.
    found_points = np.empty(room, np.uint32)
    found_words = np.empty(room, np.uint16)
    points = []
    words = []
    done = 0
    while done < len(leaves):
        first = leaves.start + done
        count = _mark(first, leaves.stop, search, earlier_only, lists, starts[done:], found_points, found_words)
        used = starts[done + count] - starts[done]
        points.append(found_points[:used].copy())
        words.append(found_words[:used].copy())
        done += count
    return Marks(leaves.start, starts, np.concatenate(points), np.concatenate(words))


def as_rows(search: BoxSearch, marks: Marks, kernel: Kernel) -> Rows:
    """The weights of the marked pairs, with 16 rows for each leaf of targets."""
    starts = np.zeros(WIDTH * (len(marks.starts) - 1) + 1, np.int64)
    _count_rows(marks, starts[1:])
    np.cumsum(starts, out=starts)
    columns = np.empty(starts[-1], np.uint32)
    values = NOTHING if kernel.shape == CONSTANT else np.empty(starts[-1])
    _fill_rows(search, marks, starts.copy(), columns, values, np.empty(WIDTH))
    apply_profile(kernel, search.reach, values)
    return Rows(starts, columns, values)


def gather(search: BoxSearch, width: float, n: int) -> Array:
    """A group for each point. In turn, each that has none gathers the others within `width` times the reach."""
    groups = np.full(n, -1, np.int32)
    box = np.zeros((1, 2, search.leaves.shape[1]), np.float32)
    _gather(search, width**2, _lists(search), box, groups)
    return groups.view(np.uint32)


def _lists(search: BoxSearch) -> Array:
    """Room for the two lists of a walk."""
    return np.empty((2, WIDTH * len(search.leaves)), np.uint32)


@inner
def _length(offset: Any, period: Array, axis: int) -> Any:
    """The size of the shortest copy of an offset within one cell."""
    size = absolute(offset)
    if len(period):
        other_way = period[axis] - size
        size = choose(other_way, size, other_way, size)
    return size


@inner
def _squares(targets: Array, leaf: int, leaves: Array, point: Any, period: Array) -> Any:
    """The squared distances from a leaf of targets to one point, in the precision of the arrays."""
    coordinates = leaves.shape[1]
    own_leaf = point // np.uint32(WIDTH)
    lane = point % np.uint32(WIDTH)
    squares = zeros_like(leaves)
    for axis in range(coordinates):
        offset = load(targets, (leaf * coordinates + axis) * WIDTH) - leaves[own_leaf, np.uint64(axis), lane]
        if len(period):
            offset = _length(offset, period, axis)
        squares = multiply_add(offset, offset, squares)
    return squares


@inner
def squares_to(search: BoxSearch, leaf: int, point: Any) -> Any:
    """The squared distances from a leaf of targets to one point."""
    return _squares(search.targets, leaf, search.leaves, point, search.period)


@inner
def _squared_gaps(table: Array, start: int, are_boxes: bool, boxes: Array, box: int, period: Array) -> Any:
    """From one of the `boxes` to the 16 points or boxes that a table holds from a flat index on."""
    coordinates = boxes.shape[2]
    squares = zeros_like(table)
    for axis in range(coordinates):
        offset = load(table, start + axis * WIDTH) - boxes[box, 0, axis]
        gap = _length(offset, period, axis) - boxes[box, 1, axis]
        if are_boxes:
            gap = gap - load(table, start + (coordinates + axis) * WIDTH)
        gap = choose(gap, 0.0, 0.0, gap)
        squares = multiply_add(gap, gap, squares)
    return squares


@inner
def _walk(search: BoxSearch, boxes: Array, box: int, bound: float, last_leaf: int, lists: Array) -> tuple[int, int]:
    """List the points up to `last_leaf` whose squared gap to a box is below `bound`, a level of the tree at a time.

    The two rows of `lists` take turns to hold a level. Return the row that holds the points, and their count.
    """
    tree = search.boxes
    block = tree.leaves.shape[1] * WIDTH
    lists[0, 0] = 0
    row = 0
    count = 1
    for level in range(len(tree.levels) + 1):
        found = 0
        for k in range(count):
            parent = np.int64(lists[row, k])
            if level < len(tree.levels):
                start = 2 * block * (tree.levels[level] + parent)
                gaps = _squared_gaps(tree.children, start, True, boxes, box, search.box_period)
            elif parent <= last_leaf:
                gaps = _squared_gaps(tree.leaves, block * parent, False, boxes, box, search.box_period)
            else:
                break
            bits = below(gaps, bound)
            while bits:
                lists[1 - row, np.uint64(found)] = WIDTH * parent + np.int64(lowest_bit(bits))
                found += 1
                bits &= bits - np.uint64(1)
        row = 1 - row
        count = found
    return row, count


@compiled
def _mark(
    start: int,
    stop: int,
    search: BoxSearch,
    earlier_only: bool,
    lists: Array,
    starts: Array,
    points: Array,
    words: Array,
) -> int:
    """Mark leaves of targets while there is surely room for one more, and return how many."""
    targets = search.target_boxes
    one = np.uint64(1)
    used = 0
    for leaf in range(start, stop):
        if used + lists.shape[1] > len(points):
            return leaf - start
        surely = np.float32(max(1 - targets.roundings[leaf], 0.0) ** 2)
        perhaps = np.float32((1 + targets.roundings[leaf]) ** 2)
        last_leaf = leaf if earlier_only else len(search.leaves)
        row, count = _walk(search, targets.of_leaves, leaf, perhaps, last_leaf, lists)

        for k in range(count):
            point = lists[row, k]
            squares = _squares(targets.leaves, leaf, search.boxes.leaves, point, search.box_period)
            word = below(squares, surely)
            if word != below(squares, perhaps):
                word = below(squares_to(search, leaf, point), search.reach.bound)
            if search.same and point // WIDTH == leaf:
                itself = one << np.uint64(point % WIDTH)
                up_to_itself = itself + itself - one
                word &= ~up_to_itself if earlier_only else ~itself
            points[np.uint64(used)] = point
            words[np.uint64(used)] = word
            used += int(word != 0)  # An empty mark is overwritten. That needs no branch.
        starts[leaf - start + 1] = starts[0] + used
    return stop - start


@compiled
def _count_rows(marks: Marks, counts: Array) -> None:
    for k in range(len(marks.starts) - 1):
        for entry in range(marks.starts[k], marks.starts[k + 1]):
            word = marks.words[entry]
            for lane in range(WIDTH):
                counts[np.uint64(k * WIDTH + lane)] += word >> lane & 1


@compiled
def _fill_rows(search: BoxSearch, marks: Marks, ends: Array, columns: Array, squares: Array, spare: Array) -> None:
    """Append a column to the row of each bit, and the squared distance if there is room for those."""
    for k in range(len(marks.starts) - 1):
        for entry in range(marks.starts[k], marks.starts[k + 1]):
            point = marks.points[entry]
            if len(squares):
                store(spare, 0, squares_to(search, marks.first + k, point))
            bits = np.uint64(marks.words[entry])
            while bits:
                lane = np.int64(lowest_bit(bits))
                end = ends[k * WIDTH + lane]
                columns[end] = point
                if len(squares):
                    squares[end] = spare[lane]
                ends[k * WIDTH + lane] = end + 1
                bits &= bits - np.uint64(1)


@compiled
def _gather(search: BoxSearch, share: float, lists: Array, box: Array, groups: Array) -> None:
    """`share` is that of the squared reach, and `box` is room for one around a point."""
    group = 0
    for seed in range(len(groups)):
        if groups[seed] >= 0:
            continue
        leaf = seed // WIDTH
        lane = seed % WIDTH
        for axis in range(box.shape[2]):
            box[0, 0, axis] = search.boxes.leaves[leaf, axis, lane]
            box[0, 1, axis] = search.boxes.roundings[leaf]
        row, count = _walk(search, box, 0, np.float32(share), len(search.leaves), lists)

        groups[seed] = group
        for k in range(count):
            point = lists[row, k]
            if groups[point] < 0:
                word = below(squares_to(search, leaf, point), share * search.reach.bound)
                if word >> np.uint64(lane) & np.uint64(1):
                    groups[point] = group
        group += 1
