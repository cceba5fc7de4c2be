"""The interpolation of `weights.aggregation` for a graph of marks, and the links between its aggregates."""

import numpy as np

from ....base.arrays import Array
from ....base.compiled import compiled, in_parallel, inner
from ....base.lanes import WIDTH, choose, in_double, load, multiply_add, store, total, where_set, zeros
from ...neighbours.marks import Marks
from ...rows import NOTHING, Rows
from ..aggregation import LEAST_POSITIVE
from ..weights import Entries
from .aggregation import Tally, members_in_leaf, tally_leaf
from .leaves import load_leaf, store_leaf

CHUNK_MARKS = 100_000
"""The shares for about so many marks are found together, and rounded while they are in the processor's cache."""


class Panels:
    """An `Interpolation` with a row for each leaf. An entry is an aggregate, with its shares of the leaf's 16 nodes.

    The shares are in single precision, since reading them is all that takes time. P and Pᵀ have the same ones, so the
    preconditioner stays symmetric.
    """

    def __init__(self, rows: Rows, size: int) -> None:
        self.size = size
        self._rows = rows
        self._arrays = rows.starts, rows.columns, rows.values

    def prolong(self, values: Array, out: Array) -> None:
        in_parallel(_prolong, self._rows.n, *self._arrays, values, out, chunk=self._rows.chunk)

    def restrict(self, u: Array) -> Array:
        sums = np.zeros((len(u), self.size))
        in_parallel(_restrict, len(u), *self._arrays, u, sums, chunk=1)
        return sums


def interpolation(
    marks: Marks, aggregates: Array, factor: Array | None, leak: Array | None
) -> tuple[Panels, list[Entries]]:
    """Each aggregate's share of each node's weight, and the weights between aggregates, below the diagonal."""
    size = int(aggregates.max()) + 1
    functions = NOTHING if factor is None else factor, NOTHING if leak is None else leak

    def share(start: int, stop: int) -> tuple[Rows, Entries]:
        tally = Tally.of(marks, slice(start, stop), size)
        starts = np.zeros(stop - start + 1, np.int64)
        most = marks.starts[stop] - marks.starts[start] + WIDTH * (stop - start)  # Memory that is not used is free.
        met = np.empty(most, np.uint32)
        shares = np.empty((most, WIDTH))
        links = np.empty(WIDTH * most, np.int32), np.empty(WIDTH * most, np.int32), np.empty(WIDTH * most)
        count = _share(start, stop, marks, aggregates, *functions, tally, starts, met, shares, links)
        rows = Rows(starts, met[: starts[-1]].copy(), shares[: starts[-1]].astype(np.float32))
        return rows, (links[0][:count].copy(), links[1][:count].copy(), links[2][:count].copy())

    leaves = len(marks.starts) - 1
    chunk = 1 + CHUNK_MARKS * leaves // (len(marks.points) + WIDTH * leaves)
    blocks, entries = zip(*in_parallel(share, leaves, chunk=chunk), strict=True)
    return Panels(Rows.stacked(list(blocks)), size), list(entries)


@compiled
def _share(
    start: int,
    stop: int,
    marks: Marks,
    aggregates: Array,
    factor: Array,
    leak: Array,
    tally: Tally,
    starts: Array,
    met: Array,
    shares: Array,
    links: Entries,
) -> int:
    """The panels and the links of some leaves. Return the number of links."""
    spare = np.empty(WIDTH)
    used = 0
    link_count = 0
    for leaf in range(start, stop):
        count, heaviest = tally_leaf(marks, leaf, aggregates, factor, tally)
        own_factor = load_leaf(factor, leaf, spare) if len(factor) else zeros() + 1.0
        totals = load_leaf(leak, leaf, spare) if len(leak) else zeros()
        for place in range(count):
            may_be_own = place < WIDTH  # The leaf's own aggregates come first.
            members = members_in_leaf(aggregates, leaf, tally.met[place]) if may_be_own else np.uint64(0)
            if members:
                link_count = _link(tally, count, place, where_set(members, own_factor), links, link_count)
            weights = own_factor * (load(tally.sums, WIDTH * place) + where_set(members, heaviest))
            store(shares, WIDTH * (used + place), weights)
            met[used + place] = tally.met[place]
            totals = totals + weights

        totals = choose(0.0, totals, totals, LEAST_POSITIVE)
        for entry in range(used, used + count):
            store(shares, WIDTH * entry, load(shares, WIDTH * entry) / totals)
        used += count
        starts[leaf - start + 1] = used
    return link_count


@inner
def _link(tally: Tally, count: int, own: int, own_factor: Array, links: Entries, used: int) -> int:
    """Append the weights from a leaf's members of its `own` aggregate to each lower one. Return the entries used."""
    rows, columns, values = links
    for place in range(count):
        rows[used] = tally.met[own]
        columns[used] = tally.met[place]
        values[used] = total(own_factor * load(tally.sums, WIDTH * place))
        used += int((columns[used] < rows[used]) & (values[used] > 0))  # Any other is overwritten.
    return used


@compiled
def _prolong(start: int, stop: int, starts: Array, met: Array, shares: Array, values: Array, out: Array) -> None:
    spare = np.empty(WIDTH)
    for c in range(len(values)):
        image = out[c]
        for leaf in range(start, stop):
            sums = zeros()
            for entry in range(starts[leaf], starts[leaf + 1]):
                sums = multiply_add(in_double(load(shares, WIDTH * entry)), values[c, met[np.uint64(entry)]], sums)
            store_leaf(image, leaf, sums, spare)


@compiled
def _restrict(start: int, stop: int, starts: Array, met: Array, shares: Array, u: Array, out: Array) -> None:
    """Add Pᵀ u to `out`, for some of the functions."""
    spare = np.empty(WIDTH)
    for c in range(start, stop):
        f = u[c]
        for leaf in range(len(starts) - 1):
            values = load_leaf(f, leaf, spare)
            for entry in range(starts[leaf], starts[leaf + 1]):
                out[c, met[np.uint64(entry)]] += total(in_double(load(shares, WIDTH * entry)) * values)
