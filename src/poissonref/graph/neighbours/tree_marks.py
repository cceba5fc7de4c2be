"""Listing the marks of a tree: for each leaf of targets, the points in its reach and a word of 16 bits for each."""

import numpy as np

from ...base.arrays import Array
from ...base.compiled import compiled, in_parallel
from ...base.lanes import WIDTH, below
from ..rows import Rows
from .reach import RIM, Reach, Search, leaf_lanes, search_between, squared_distances, walk
from .tree import Tree, point_of

CHUNK = 1024
"""So many leaves take about a millisecond."""

USUAL_MARKS = 128
"""The room for a leaf's marks to start with, which is enough for fifty neighbours in the plane."""


def list_marks(tree: Tree, targets: Tree, reach: Reach) -> Rows:
    """A row for each leaf of targets, with the points as its columns and the words as its values."""
    search = search_between(tree, targets, reach, whole=False)

    def mark(start: int, stop: int) -> Rows:
        lists = np.empty((3, len(search.spans) + 2), np.int32)
        starts = np.zeros(stop - start + 1, np.int64)
        room = USUAL_MARKS * (stop - start)
        points = np.empty(room, np.uint32)
        words = np.empty(room, np.uint16)
        done = _mark(start, 0, search, lists, starts, points, words)
        while done < stop - start:  # The room ran out.
            points = np.resize(points, 2 * len(points))
            words = np.resize(words, 2 * len(words))
            done = _mark(start, done, search, lists, starts, points, words)
        return Rows(starts, points[: starts[-1]], words[: starts[-1]])

    return Rows.stacked(in_parallel(mark, len(targets.cells), chunk=CHUNK))


@compiled
def _mark(first: int, done: int, search: Search, lists: Array, starts: Array, points: Array, words: Array) -> int:
    """Go on with the leaves from `first` on, of which some are `done`, while there is room. Return how many are."""
    for k in range(done, len(starts) - 1):
        leaf = first + k
        _, rim_count = walk(search, leaf, lists)
        if starts[k] + WIDTH * rim_count > len(points):
            return k
        targets = leaf_lanes(search.targets, leaf)
        used = np.uint64(starts[k])
        for place in range(rim_count):
            other = np.uint32(lists[RIM, place])
            is_own = np.uint64(search.same and other == leaf)
            for lane in range(WIDTH):
                x, y, z = point_of(search.leaves, other, lane)
                word = below(squared_distances(targets, x, y, z, search.reach.solid), search.reach.bound)
                word &= ~(is_own << np.uint64(lane))
                points[used] = other * WIDTH + lane
                words[used] = word
                used += np.uint64(word != 0)  # An empty mark is overwritten. That needs no branch.
        starts[k + 1] = used
    return len(starts) - 1
