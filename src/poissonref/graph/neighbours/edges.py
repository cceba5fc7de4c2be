"""Listing the edges of an ε-graph in at most three coordinates.

A first pass keeps one bit for each pair that it tests, and a second turns the bits into columns. The bits are held as
marks, which are words of 64 bits. Each leaf of targets has one word with its number of groups, and then the groups. A
group is four leaves in reach: the first point of each, and then for each target one word with a bit for their points.
"""

from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import compiled, in_parallel, inner
from ...base.lanes import WIDTH, below, count_bits, load, lowest_bit, store, zeros
from ..kernels import CONSTANT, OTHER, Kernel
from ..rows import NOTHING, Rows
from .reach import INSIDE, RIM, Reach, Search, leaf_lanes, search_between, squared_distances, walk, weights
from .tree import Tree, point_of, squared_distance

GROUP = 64 // WIDTH
"""The leaves whose points fill the bits of one word."""

GROUP_WORDS = GROUP + WIDTH

USUAL_WORDS = 128
"""The room for a leaf's marks to start with. It holds six groups, which is enough for about a hundred neighbours."""

CENSUS_STRIDE = 64
CENSUS_LEAST = 32
"""A census counts on one leaf in 64, which costs little beside one product, but on at least 32, to be good to 10%."""

CENSUS_CHUNK = 256
PROFILE_BLOCK = 2**16
"""A callable profile gets this many values at a time, so that its temporary arrays stay in the cache."""


class Census(NamedTuple):
    """Estimates for one target: its neighbours, and the points in leaves that the rim crosses or that lie inside."""

    neighbours: float
    rim: float
    inside: float


def census(tree: Tree, targets: Tree, reach: Reach) -> Census:
    """Count on an even sample of the leaves."""
    leaf_count = len(targets.cells)
    size = min(leaf_count, max(CENSUS_LEAST, leaf_count // CENSUS_STRIDE))
    sample = ((np.arange(size) + 0.5) * (leaf_count / size)).astype(np.intp)
    search = search_between(tree, targets, reach, whole=True)
    pairs, rim, inside = np.sum(in_parallel(_count, size, sample, search, chunk=CENSUS_CHUNK), axis=0) / size
    return Census(pairs / min(WIDTH, targets.n), rim, inside)


def list_edges(tree: Tree, targets: Tree, kernel: Kernel, reach: Reach, chunk: int, leaves: range) -> Rows:
    """The rows of the weights from some leaves of `targets` to `tree`. If these are one tree, it has no diagonal."""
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
    unpadded = targets.n - leaves.start * WIDTH
    return Rows(starts[: unpadded + 1], columns, values)


def apply_profile(kernel: Kernel, reach: Reach, squares: Array) -> None:
    """Turn squared distances into weights in place, in NumPy and in the caller's thread."""
    for start in range(0, len(squares), PROFILE_BLOCK):
        part = squares[start : start + PROFILE_BLOCK]
        part[:] = kernel.profile(np.sqrt(np.minimum(part * reach.inverse, 1)))


@inner
def _bits_in_reach(points: Any, search: Search, leaf: int, lane: int) -> Any:
    """One bit for each of a leaf's `points`, set if it is in reach of this target."""
    x, y, z = point_of(search.targets, leaf, lane)
    return below(squared_distances(points, x, y, z, search.reach.solid), search.reach.bound)


@compiled
def _count(start: int, stop: int, sample: Array, search: Search) -> tuple[int, int, int]:
    """Over some leaves of targets: the pairs in reach, the points on the rim, and the points inside."""
    lists = np.empty((3, len(search.spans) + 2), np.int32)
    rim_pairs = rim_points = inside_points = 0
    for leaf in sample[start:stop]:
        inside_count, rim_count = walk(search, leaf, lists)
        for k in range(inside_count):
            inside_points += WIDTH * search.spans[lists[INSIDE, k], 1]
        rim_points += WIDTH * rim_count
        for k in range(rim_count):
            points = leaf_lanes(search.leaves, np.int64(lists[RIM, k]))
            for lane in range(WIDTH):
                rim_pairs += count_bits(_bits_in_reach(points, search, leaf, lane))
    return rim_pairs + WIDTH * inside_points, rim_points, inside_points


@compiled
def _mark(start: int, stop: int, first: int, search: Search, counts: Array) -> Array:
    """The marks of some leaves of targets, counted from `first`. Each target's number of edges goes to `counts`."""
    lists = np.empty((3, len(search.spans) + 2), np.int32)
    marks = np.empty(USUAL_WORDS * (stop - start), np.uint64)
    used = 0
    for leaf in range(first + start, first + stop):
        _, rim_count = walk(search, leaf, lists)
        groups = (rim_count + GROUP - 1) // GROUP
        begin = used + 1
        end = begin + groups * GROUP_WORDS
        if end > len(marks):
            larger = np.empty(2 * end, np.uint64)
            for k in range(used):
                larger[k] = marks[k]
            marks = larger
        marks[used] = groups
        for k in range(begin, end):
            marks[k] = 0

        for k in range(rim_count):
            _mark_leaf(search, leaf, np.int64(lists[RIM, k]), marks, begin + k // GROUP * GROUP_WORDS, k % GROUP)
        for lane in range(WIDTH):
            for group in range(groups):
                counts[(leaf - first) * WIDTH + lane] += count_bits(marks[begin + group * GROUP_WORDS + GROUP + lane])
        used = end
    return marks


@inner
def _mark_leaf(search: Search, leaf: int, other: int, marks: Array, group_start: int, member: int) -> None:
    """Enter the pairs between a leaf of targets and an `other` leaf, which is that `member` of its group."""
    marks[group_start + member] = other * WIDTH
    points = leaf_lanes(search.leaves, other)
    is_own = np.uint64(search.same and other == leaf)
    shift = np.uint64(member * WIDTH)
    for lane in range(WIDTH):
        itself = is_own << np.uint64(lane)
        bits = _bits_in_reach(points, search, leaf, lane) & ~itself
        marks[np.uint64(group_start + GROUP + lane)] |= bits << shift


@compiled
def _unpack(start: int, stop: int, marks: Array, starts: Array, columns: Array) -> None:
    """Write one column for each bit of the marks."""
    one = np.uint64(1)
    width = np.uint64(WIDTH)
    used = np.int64(0)
    entry = np.uint64(starts[start * WIDTH])
    for _ in range(start, stop):
        groups = np.int64(marks[used])
        for lane in range(WIDTH):
            for group in range(groups):
                group_start = used + 1 + group * GROUP_WORDS
                word = marks[group_start + GROUP + lane]
                while word:
                    bit = lowest_bit(word)
                    first_point = marks[np.uint64(group_start) + bit // width]
                    columns[entry] = first_point + bit % width
                    entry += one
                    word &= word - one
        used += 1 + groups * GROUP_WORDS


@compiled
def _weigh(start: int, stop: int, first: int, search: Search, starts: Array, columns: Array, values: Array) -> None:
    """The weights of a named kernel, or the squared distances for a callable one."""
    width = np.uint64(WIDTH)
    for leaf in range(start, stop):
        for lane in range(WIDTH):
            x, y, z = point_of(search.targets, first + leaf, lane)
            row = leaf * WIDTH + lane
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                column = columns[entry]
                values[entry] = squared_distance(search.leaves, column // width, column % width, x, y, z)
    if search.reach.shape != OTHER:
        _to_weights(values, starts[start * WIDTH], starts[stop * WIDTH], search.reach, np.zeros(WIDTH))


@inner
def _to_weights(values: Array, begin: int, end: int, reach: Reach, spare: Array) -> None:
    """Turn squared distances into weights: all lanes at a time, and the last few alone, by way of `spare`."""
    unbounded = Reach(np.inf, reach.inverse, reach.shape, reach.rate, reach.solid)  # These pairs are joined already.
    rest = end - (end - begin) % WIDTH
    for entry in range(begin, rest, WIDTH):
        store(values, entry, weights(load(values, entry), unbounded))
    for entry in range(rest, end):
        store(spare, 0, weights(zeros() + values[entry], unbounded))
        values[entry] = spare[0]
