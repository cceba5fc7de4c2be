"""Grouping the nodes of a stored graph into aggregates, and interpolating from these back to the nodes."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.compiled import compiled, in_parallel, inner
from ..rows import NOTHING, Rows, index_type
from .weights import Entries

STRONG = 0.08
"""An edge binds its ends into an aggregate if it has this share of the heaviest weight in its row."""

UNEVEN = 30.0
"""A factor that varies by this much in an aggregate changes the weights there by up to its square."""

FREE_TO_TAKEN = 3
"""A seed has at least this many free strong neighbours for each that is taken, so aggregates are nearly whole balls."""

LEAST_POSITIVE = math.ulp(0.0)


def aggregate(rows: Rows) -> Array:
    """For each node, the number of its aggregate.

    Each node is tied to its aggregate by an edge that is strong in its own row. So no aggregate holds a weak cut, as
    it would if a light node between two clusters could gather nodes of both.
    """
    strong = NOTHING
    if len(rows.values):
        strong = np.empty(rows.n)
        in_parallel(_strong_weights, rows.n, rows.starts, rows.values, strong, chunk=rows.chunk)
    aggregates = np.full(rows.n, -1, np.int32)
    _seed(rows.starts, rows.columns, rows.values, strong, aggregates)
    in_parallel(_join, rows.n, rows.starts, rows.columns, rows.values, strong, aggregates.copy(), aggregates)
    return aggregates.view(np.uint32)


def without_uneven(aggregates: Array, factor: Array) -> Array:
    """The aggregates, with those dissolved into single nodes in which `factor` varies enough to make a weak cut."""
    present = factor > 0
    if factor.max() <= UNEVEN * factor.min(where=present, initial=np.inf):
        return aggregates
    count = int(aggregates.max()) + 1
    highest = np.zeros(count)
    lowest = np.full(count, np.inf)
    np.maximum.at(highest, aggregates, factor)
    np.minimum.at(lowest, aggregates, np.where(present, factor, np.inf))
    whole = highest <= UNEVEN * lowest
    numbers = (np.cumsum(whole) - 1)[aggregates]
    single = ~whole[aggregates]
    numbers[single] = whole.sum() + np.arange(single.sum())
    return numbers.astype(np.uint32)


def interpolation(
    rows: Rows, first: int, aggregates: Array, factor: Array | None, leak: Array | None
) -> tuple[sparse.csr_array, Entries]:
    """Each aggregate's share of each node's weight, and the weights between aggregates, for the nodes from `first` on.

    The shares are one step of a lazy random walk from the aggregates' indicators, which makes them smooth.
    """
    size = int(aggregates.max()) + 1
    nodes = slice(first, first + rows.n)
    counts = np.zeros(rows.n + 1, np.int64)
    totals = np.zeros(rows.n) if leak is None else leak[nodes].copy()
    arrays = rows.starts, rows.columns, rows.values, aggregates, NOTHING if factor is None else factor
    parts = in_parallel(_share, rows.n, first, *arrays, size, counts[1:], totals, chunk=rows.chunk)
    columns, values = map(np.concatenate, zip(*parts, strict=True))
    index = index_type(len(columns))
    shares = sparse.csr_array((values, columns, counts.cumsum(dtype=index)), (rows.n, size))

    # The link from one aggregate to another adds up its nodes' total weights, each times the other's share.
    one_a_node = np.arange(rows.n + 1, dtype=index)
    owners = sparse.csc_array((totals, aggregates[nodes].view(np.int32), one_a_node), (size, rows.n))
    links = sparse.tril(owners.tocsr() @ shares, -1)
    return shares, (links.row, links.col, links.data)


@compiled
def _strong_weights(start: int, stop: int, starts: Array, values: Array, strong: Array) -> None:
    """The least weight of a strong edge in each row, which is never zero."""
    for i in range(start, stop):
        heaviest = 0.0
        for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            heaviest = values[e] if values[e] > heaviest else heaviest
        strong[i] = max(STRONG * heaviest, LEAST_POSITIVE)


@compiled
def _seed(starts: Array, columns: Array, values: Array, strong: Array, aggregates: Array) -> None:
    """A node whose strong neighbours are mostly free gathers those to which it is a strong one too."""
    count = 0
    weighted = len(values) > 0
    for i in range(len(aggregates)):
        if aggregates[i] >= 0:
            continue
        begin = np.uint64(starts[i])
        end = np.uint64(starts[i + 1])
        balance = 0
        for e in range(begin, end):
            is_strong = not weighted or values[e] >= strong[i]
            is_taken = aggregates[columns[e]] >= 0
            balance += is_strong * (1 - (1 + FREE_TO_TAKEN) * is_taken)
        if balance >= 0:
            aggregates[i] = count
            for e in range(begin, end):
                j = columns[e]
                if aggregates[j] < 0 and (not weighted or values[e] >= max(strong[i], strong[j])):
                    aggregates[j] = count
            count += 1


@compiled
def _join(
    start: int, stop: int, starts: Array, columns: Array, values: Array, strong: Array, seeds: Array, aggregates: Array
) -> None:
    """Each node left over joins the seed that wins the vote of its strong neighbours, by Boyer and Moore's count."""
    weighted = len(values) > 0
    for i in range(start, stop):
        if seeds[i] < 0:
            leader = -1
            lead = 0
            for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                seed = seeds[columns[e]]
                vote = (seed >= 0) & (not weighted or values[e] >= strong[i])
                leader = seed if vote & (lead == 0) else leader
                lead += vote * (2 * (seed == leader) - 1)
            aggregates[i] = leader


@compiled
def _share(
    start: int,
    stop: int,
    first: int,
    starts: Array,
    columns: Array,
    values: Array,
    aggregates: Array,
    factor: Array,
    size: int,
    counts: Array,
    totals: Array,
) -> tuple[Array, Array]:
    """The columns and values of some rows of the shares. A node's own aggregate gains the row's heaviest weight."""
    weighted = len(values) > 0
    scaled = len(factor) > 0
    capacity = starts[stop] - starts[start] + stop - start + 1
    met = np.empty(capacity, np.int32)  # Row after row, the aggregates that each meets.
    shares = np.empty(capacity)
    sums = np.zeros(size)
    last_row = np.full(size, -1)  # For each aggregate, the last row that met it.
    count = np.uint64(0)
    for i in range(start, stop):
        begin = count
        own = aggregates[first + i]
        met[count] = own
        last_row[own] = i
        count += np.uint64(1)

        heaviest = 0.0
        for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            other = aggregates[columns[e]]
            weight = values[e] if weighted else 1.0
            if scaled:
                weight *= factor[columns[e]]
            met[count] = other
            count += np.uint64(last_row[other] != i)  # It stays in the list only if it is new. That needs no branch.
            last_row[other] = i
            sums[other] += weight
            heaviest = weight if weight > heaviest else heaviest
        sums[own] += heaviest

        own_factor = factor[first + i] if scaled else 1.0
        totals[i] = _collect(sums, met, begin, count, own_factor, totals[i], shares)
        counts[i] = count - begin
    return met[:count].copy(), shares[:count].copy()


@inner
def _collect(sums: Array, met: Array, begin: Any, end: Any, own_factor: float, leak: float, shares: Array) -> float:
    """Move one row's `sums` to its `shares`, as parts of their total with the leak. Return that total."""
    total = leak
    for k in range(begin, end):
        other = np.uint32(met[k])
        shares[k] = own_factor * sums[other]
        sums[other] = 0.0
        total += shares[k]
    for k in range(begin, end):
        shares[k] /= max(total, LEAST_POSITIVE)
    return total
