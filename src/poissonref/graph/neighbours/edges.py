"""Listing the edges of an ε-graph in at most three coordinates."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import compiled, in_parallel
from ..kernels import CONSTANT, OTHER, Kernel
from ..rows import NOTHING, Rows
from .lanes import WIDTH, below, count_bits, load, lowest_bit, store, zeros
from .reach import Reach, Search, leaf_lanes, search_between, squared_distances, walk, weights
from .tree import Tree


class Census(NamedTuple):
    """Estimates for one target: its neighbours, and the points in leaves that the rim crosses or that lie inside."""

    neighbours: float
    rim: float
    inside: float


def census(tree: Tree, targets: Tree, reach: Reach) -> Census:
    """Count on an even sample of the leaves."""
    count = len(targets.cells)
    size = min(count, max(32, count // 64))
    sample = ((np.arange(size) + 0.5) * (count / size)).astype(np.intp)
    search = search_between(tree, targets, reach, whole=True)
    totals = np.sum(in_parallel(_count, size, sample, search, chunk=256), axis=0)
    return Census(totals[0] / size / min(WIDTH, targets.n), *(totals[1:] / size))


def list_edges(tree: Tree, targets: Tree, kernel: Kernel, reach: Reach, chunk: int, leaves: range) -> Rows:
    """The rows of the weights from some leaves of `targets` to `tree`, without the diagonal if these are one tree.

    The first pass keeps one bit for each pair tested, and the second turns the bits into columns.
    """
    starts = np.zeros(len(leaves) * WIDTH + 1, np.int64)
    search = search_between(tree, targets, reach, whole=False)
    marks = in_parallel(_mark, len(leaves), leaves.start, search, starts[1:], chunk=chunk)
    np.cumsum(starts, out=starts)
    columns = np.empty(starts[-1], np.uint32)
    values = NOTHING if kernel.shape == CONSTANT else np.empty(starts[-1])

    def fill(start: int, stop: int) -> None:
        _unpack(start, stop, marks[start // chunk], starts, columns)
        marks[start // chunk] = None
        if len(values):
            _weigh(start, stop, leaves.start, search, starts, columns, values)

    in_parallel(fill, len(leaves), chunk=chunk)
    if kernel.shape == OTHER:
        apply_profile(kernel, reach, values)
    return Rows(starts[: min(len(starts), targets.n - leaves.start * WIDTH + 1)], columns, values)


def apply_profile(kernel: Kernel, reach: Reach, squares: Array) -> None:
    """Turn squared distances into weights in place, in NumPy and in the caller's thread."""
    for start in range(0, len(squares), 2**16):
        part = squares[start : start + 2**16]
        part[:] = kernel.profile(np.sqrt(np.minimum(part * reach.inverse, 1)))


@compiled
def _count(start: int, stop: int, sample: Array, search: Search) -> tuple[int, int, int]:
    leaves, spans, targets, reach = search.leaves, search.spans, search.targets, search.reach
    lists, pairs, crossed, inside = np.empty((3, len(spans) + 2), np.int32), 0, 0, 0
    for leaf in sample[start:stop]:
        cells, rim = walk(search, leaf, lists)
        for k in range(cells):
            inside += WIDTH * spans[lists[0, k], 1]
        crossed += WIDTH * rim
        for k in range(rim):
            points = leaf_lanes(leaves, np.int64(lists[1, k]))
            for i in range(WIDTH):
                x, y, z = targets[leaf, 0, i], targets[leaf, 1, i], targets[leaf, 2, i]
                pairs += count_bits(below(squared_distances(points, x, y, z, reach.solid), reach.bound))
    return pairs + WIDTH * inside, crossed, inside


@compiled
def _mark(start: int, stop: int, first: int, search: Search, counts: Array) -> Array:
    """Words of 64 bits. For each leaf: the number of groups of four leaves in reach, and then for each group its four
    leaves and one word of bits for each target."""
    leaves, targets, same, reach = search.leaves, search.targets, search.same, search.reach
    lists, marks, used = np.empty((3, len(search.spans) + 2), np.int32), np.empty(128 * (stop - start), np.uint64), 0
    for leaf in range(first + start, first + stop):
        _, rim = walk(search, leaf, lists)
        groups = (rim + 3) // 4
        if used + 1 + groups * (4 + WIDTH) > len(marks):
            larger = np.empty(2 * (used + 1 + groups * (4 + WIDTH)), np.uint64)
            for k in range(used):
                larger[k] = marks[k]
            marks = larger
        marks[used] = groups
        for k in range(used + 1, used + 1 + groups * (4 + WIDTH)):
            marks[k] = 0
        for k in range(rim):
            other, at, shift = np.int64(lists[1, k]), used + 1 + k // 4 * (4 + WIDTH), np.uint64(k % 4 * WIDTH)
            marks[at + k % 4] = other * WIDTH
            points, own = leaf_lanes(leaves, other), np.uint64(same and other == leaf)
            for i in range(WIDTH):
                x, y, z = targets[leaf, 0, i], targets[leaf, 1, i], targets[leaf, 2, i]
                bits = below(squared_distances(points, x, y, z, reach.solid), reach.bound) & ~(own << np.uint64(i))
                marks[np.uint64(at + 4 + i)] |= bits << shift
        for i in range(WIDTH):
            for group in range(groups):
                counts[(leaf - first) * WIDTH + i] += count_bits(marks[used + 1 + group * (4 + WIDTH) + 4 + i])
        used += 1 + groups * (4 + WIDTH)
    return marks


@compiled
def _unpack(start: int, stop: int, marks: Array, starts: Array, columns: Array) -> None:
    used, one, width = np.int64(0), np.uint64(1), np.uint64(WIDTH)
    entry = np.uint64(starts[start * WIDTH])
    for _ in range(start, stop):
        groups = np.int64(marks[used])
        for i in range(WIDTH):
            for group in range(groups):
                at = used + 1 + group * (4 + WIDTH)
                word = marks[at + 4 + i]
                while word:
                    bit = lowest_bit(word)
                    columns[entry] = marks[np.uint64(at) + bit // width] + bit % width
                    entry += one
                    word &= word - one
        used += 1 + groups * (4 + WIDTH)


@compiled
def _weigh(start: int, stop: int, first: int, search: Search, starts: Array, columns: Array, values: Array) -> None:
    """The weights of a named kernel, or the squared distances for a callable one."""
    leaves, targets, reach = search.leaves, search.targets, search.reach
    width, spare = np.uint64(WIDTH), np.zeros(WIDTH)
    for leaf in range(start, stop):
        for i in range(WIDTH):
            x, y, z = targets[first + leaf, 0, i], targets[first + leaf, 1, i], targets[first + leaf, 2, i]
            for e in range(np.uint64(starts[leaf * WIDTH + i]), np.uint64(starts[leaf * WIDTH + i + 1])):
                other, j = columns[e] // width, columns[e] % width
                dx, dy, dz = leaves[other, 0, j] - x, leaves[other, 1, j] - y, leaves[other, 2, j] - z
                values[e] = dx * dx + dy * dy + dz * dz
    if reach.shape != OTHER:
        joined = Reach(np.inf, reach.inverse, reach.shape, reach.rate, reach.solid)
        end = starts[stop * WIDTH]
        rest = end - (end - starts[start * WIDTH]) % WIDTH
        for e in range(starts[start * WIDTH], rest, WIDTH):
            store(values, e, weights(load(values, e), joined))
        for e in range(rest, end):
            store(spare, 0, weights(zeros() + values[e], joined))
            values[e] = spare[0]
