"""The aggregates of `weights.aggregation` for a graph of marks, in which every edge is strong."""

from typing import Any, NamedTuple

import numpy as np

from ....base.arrays import Array
from ....base.compiled import compiled, in_parallel, inner
from ....base.lanes import WIDTH, below, choose, load, lowest_bit, store, where_set, zeros
from ...neighbours.marks import Marks
from ...rows import NOTHING
from ..aggregation import FREE_TO_TAKEN

FREE = 2**32 - 1
"""In place of the aggregate of a node that has none yet."""


class Tally(NamedTuple):
    """Room for the aggregates that one leaf has `met`, the place of each in that list or −1, and 16 `sums` for each."""

    met: Array
    places: Array
    sums: Array

    @classmethod
    def of(cls, marks: Marks, leaves: slice, size: int) -> "Tally":
        """For some leaves, and for that many aggregates."""
        most = WIDTH + int(np.diff(marks.starts[leaves.start : leaves.stop + 1]).max())
        return cls(np.empty(most, np.uint32), np.full(size, -1, np.int32), np.empty((most, WIDTH)))


def aggregate(marks: Marks, n: int, chunk: int) -> Array:
    """For each node, the number of its aggregate."""
    seeds = np.full(n, FREE, np.uint32)
    count = _seed(marks, seeds)
    np.minimum(seeds, count, out=seeds)  # The free nodes are one more aggregate.
    aggregates = seeds.copy()

    def join(start: int, stop: int) -> None:
        _join(start, stop, marks, seeds, Tally.of(marks, slice(start, stop), count + 1), aggregates)

    in_parallel(join, len(marks.starts) - 1, chunk=chunk)
    return aggregates


@inner
def members_in_leaf(aggregates: Array, leaf: int, aggregate: int) -> np.uint64:
    """A bit for each node of a leaf that is in the aggregate."""
    word = np.uint64(0)
    for lane in range(min(WIDTH, len(aggregates) - leaf * WIDTH)):
        word |= np.uint64(aggregates[np.uint64(leaf * WIDTH + lane)] == aggregate) << np.uint64(lane)
    return word


@inner
def tally_leaf(marks: Marks, leaf: int, aggregates: Array, factor: Array, tally: Tally) -> tuple[int, Any]:
    """For each node of a leaf and each aggregate, add up `factor` over the neighbours in it. It is 1 if empty.

    Return the number of aggregates met, of which the leaf's own come first, and each node's largest term.
    """
    count = 0
    for node in range(leaf * WIDTH, min((leaf + 1) * WIDTH, len(aggregates))):
        count = _meet(tally, aggregates[node], count)
    largest = zeros()
    for entry in range(np.uint64(marks.starts[leaf]), np.uint64(marks.starts[leaf + 1])):
        point = marks.points[entry]
        count = _meet(tally, aggregates[point], count)
        start = WIDTH * tally.places[aggregates[point]]
        terms = where_set(marks.words[entry], factor[point] if len(factor) else 1.0)
        store(tally.sums, start, load(tally.sums, start) + terms)
        largest = choose(largest, terms, terms, largest)
    for place in range(count):
        tally.places[tally.met[place]] = -1
    return count, largest


@inner
def _meet(tally: Tally, aggregate: Any, count: int) -> int:
    """Give an aggregate the next place, if it has none. Return the number of places taken."""
    if tally.places[aggregate] >= 0:
        return count
    tally.places[aggregate] = count
    tally.met[count] = aggregate
    store(tally.sums, WIDTH * count, zeros())
    return count + 1


@compiled
def _seed(marks: Marks, aggregates: Array) -> int:
    """In turn, each free node whose neighbours are mostly free gathers those. Return the number of aggregates."""
    count = 0
    for leaf in range(len(marks.starts) - 1):
        while True:
            seeds = _possible_seeds(marks, leaf, aggregates)
            if not seeds:
                break
            _gather(marks, leaf, lowest_bit(seeds), count, aggregates)
            count += 1
    return count


@inner
def _possible_seeds(marks: Marks, leaf: int, aggregates: Array) -> np.uint64:
    """A bit for each free node of a leaf that has `FREE_TO_TAKEN` free neighbours for each one that is taken."""
    free = members_in_leaf(aggregates, leaf, FREE)
    if not free:
        return free
    balance = zeros()
    for entry in range(np.uint64(marks.starts[leaf]), np.uint64(marks.starts[leaf + 1])):
        is_taken = aggregates[marks.points[entry]] != FREE
        vote = 1 - (1 + FREE_TO_TAKEN) * is_taken  # 1 or −FREE_TO_TAKEN, without a branch.
        balance = balance + where_set(marks.words[entry], vote)
    return free & ~below(balance, 0.0)


@inner
def _gather(marks: Marks, leaf: int, lane: np.uint64, number: int, aggregates: Array) -> None:
    """Give a node of a leaf and its free neighbours this `number`, which is above every other but `FREE`."""
    aggregates[leaf * WIDTH + np.int64(lane)] = number
    for entry in range(np.uint64(marks.starts[leaf]), np.uint64(marks.starts[leaf + 1])):
        point = marks.points[entry]
        is_neighbour = np.uint64(marks.words[entry]) >> lane & np.uint64(1)
        aggregates[point] = min(np.int64(aggregates[point]), number if is_neighbour else FREE)


@compiled
def _join(start: int, stop: int, marks: Marks, seeds: Array, tally: Tally, aggregates: Array) -> None:
    """Each node left over, in the last of the `seeds`, joins the one that has most of its neighbours."""
    left_over = len(tally.places) - 1
    leaders = np.empty(WIDTH)
    for leaf in range(start, stop):
        count, _ = tally_leaf(marks, leaf, seeds, NOTHING, tally)
        most = leader = zeros()
        for place in range(count):
            if tally.met[place] != left_over:
                votes = load(tally.sums, WIDTH * place)
                leader = choose(most, votes, tally.met[place], leader)
                most = choose(most, votes, votes, most)
        store(leaders, 0, leader)
        for node in range(leaf * WIDTH, min((leaf + 1) * WIDTH, len(seeds))):
            aggregates[node] = leaders[node - leaf * WIDTH] if seeds[node] == left_over else seeds[node]
