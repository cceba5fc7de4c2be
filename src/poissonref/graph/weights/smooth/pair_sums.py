"""Sums of a series over the pairs within a radius. Each weight is computed once, and serves both of its ends."""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from ....base.arrays import Array
from ....base.compiled import compiled, in_parallel, inner
from ....base.lanes import WIDTH, below, choose, load, multiply_add, square_root, store, total, zeros
from ...neighbours.reach import (
    BOX_MARGIN,
    INSIDE,
    RIM,
    Reach,
    Search,
    leaf_lanes,
    search_between,
    squared_distances,
    walk,
)
from ...neighbours.tree import UPPER, Tree, point_of
from .cell_polynomials import TERMS, cell_polynomials, cell_sum, translation
from .series import Series

TOGETHER = 4
"""The points whose series are summed side by side, which keeps the processor busy while each term is on its way."""

CHUNKS = 64
LEAST_CHUNK = 32
"""Each chunk of leaves has its own sums at all the leaves that it meets, so there are few."""

POINT, SLOT = range(2)
"""A partner is a point, and the place of its sum among those of the chunk."""


class _Terms(NamedTuple):
    """For compiled loops: a Chebyshev series in `scale` · (the distance if `rooted`, or else its square) / 2 − 1."""

    coefficients: Array
    scale: float
    rooted: bool


class PairSums:
    """u ↦ Σ series(|x − y| / ε) u(y) over the y within the series' radius of x, with x itself.

    With `whole_cells`, which needs points in the plane and a short series in t², only the rim is met pair by pair.
    """

    def __init__(self, tree: Tree, reach: Reach, series: Series, whole_cells: bool = False) -> None:
        squared_diameters = ((tree.boxes[:, UPPER : UPPER + 3] - tree.boxes[:, :3]) ** 2).sum(axis=1)
        whole = whole_cells & (squared_diameters <= 4 * reach.bound)  # No wider cell fits into a ball.
        search = search_between(tree, tree, reach._replace(bound=reach.bound * series.radius**2), whole)
        nowhere = np.full((1, 3, WIDTH), np.nan)  # A last leaf, whose points fill up the lists of partners.
        self._search = search._replace(leaves=np.concatenate([tree.leaves, nowhere]))

        inverse = reach.inverse / series.radius**2
        self._terms = _Terms(series.coefficients, 4 * (inverse**0.5 if series.rooted else inverse), series.rooted)
        self._translation = None
        if whole_cells:
            self._translation = translation(Chebyshev(series.coefficients, [0, 1]).convert(kind=Polynomial).coef)

    def __call__(self, u: Array) -> Array:
        columns, n = u.shape
        leaf_count = len(self._search.targets)
        padded = np.zeros((columns, (leaf_count + 1) * WIDTH))
        padded[:, :n] = u
        cells = np.empty((0, 0, TERMS))
        if self._translation is not None:
            cells = cell_polynomials(self._search, padded, self._translation)

        def chunk_sums(start: int, stop: int) -> tuple[Array, Array]:
            slots = np.full(stop, -1, np.int32)
            sums = np.empty((stop + 1, columns, WIDTH))
            lists = np.empty((3, len(self._search.spans) + 2), np.int32)
            partners = np.empty((stop * WIDTH + TOGETHER, 2), np.uint32)
            _leaf_sums(start, stop, self._search, self._terms, padded, cells, lists, partners, slots, sums)
            met = np.flatnonzero(slots >= 0)
            return met, sums[slots[met]]

        out = np.zeros((leaf_count, columns, WIDTH))
        for met, sums in in_parallel(chunk_sums, leaf_count, chunk=max(LEAST_CHUNK, leaf_count // CHUNKS)):
            out[met] += sums
        return out.transpose(1, 0, 2).reshape(columns, -1)[:, :n]


@compiled(_nrt=False)
def _leaf_sums(
    start: int,
    stop: int,
    search: Search,
    terms: _Terms,
    u: Array,
    cells: Array,
    lists: Array,
    partners: Array,
    slots: Array,
    sums: Array,
) -> None:
    """The pairs between each of some leaves and the leaves up to it. Leaf l gets its sums in `sums[slots[l]]`.

    Slot 0 takes what is to be dropped: the far ends of pairs within a leaf, which are met from both ends anyway.
    """
    stride = len(u) * WIDTH
    for place in range(0, stride, WIDTH):
        store(sums, place, zeros())
    slot_count = 1
    for leaf in range(start, stop):
        points = leaf_lanes(search.leaves, leaf)
        inside_count, rim_count = walk(search, leaf, lists)

        count = 0
        for k in range(rim_count):
            other = np.int64(lists[RIM, k])
            if other > leaf:
                continue
            if slots[other] < 0:
                slots[other] = slot_count
                for place in range(slot_count * stride, (slot_count + 1) * stride, WIDTH):
                    store(sums, place, zeros())
                slot_count += 1
            count = _list_partners(search, leaf, other, slots[other] * stride * (other != leaf), partners, count)
        for k in range(count, count + TOGETHER):
            partners[k, POINT] = len(search.targets) * WIDTH
            partners[k, SLOT] = 0

        own = slots[leaf] * stride
        for k in range(0, count, TOGETHER):
            _add_pairs(search, terms, leaf, points, partners, k, u, sums, own)
        for c in range(len(cells)):
            values = load(sums, own + c * WIDTH)
            for k in range(inside_count):
                values = values + cell_sum(search, cells, c, np.int64(lists[INSIDE, k]), points)
            store(sums, own + c * WIDTH, values)


@inner
def _list_partners(search: Search, leaf: int, other: int, slot: int, partners: Array, count: Any) -> Any:
    """Append the points of the `other` leaf that are in reach of this leaf's box. Return the new count."""
    cell = search.target_cells[leaf]
    points = leaf_lanes(search.leaves, other)
    squares = zeros()
    for axis in range(3):
        ahead = points[axis] - search.boxes[cell, UPPER + axis]
        behind = search.boxes[cell, axis] - points[axis]
        gap = choose(ahead, behind, behind, ahead)
        gap = choose(gap, 0.0, 0.0, gap)
        squares = multiply_add(gap, gap, squares)
    bits = below(squares, search.reach.bound * (1 + BOX_MARGIN))
    for lane in range(WIDTH):
        partners[np.uint64(count), POINT] = other * WIDTH + lane
        partners[np.uint64(count), SLOT] = slot + lane
        count += np.int64(bits >> np.uint64(lane) & np.uint64(1))
    return count


@inner
def _add_pairs(
    search: Search, terms: _Terms, leaf: int, points: Any, partners: Array, k: int, u: Array, sums: Array, own: int
) -> None:
    """Add the pairs between a leaf, whose sums start at `own`, and four partners from the k-th on."""
    first = np.uint64(k)
    rows = first, first + np.uint64(1), first + np.uint64(2), first + np.uint64(3)
    weights = _four_weights(
        terms,
        search.reach.bound,
        _squares_to(search, points, partners[rows[0], POINT]),
        _squares_to(search, points, partners[rows[1], POINT]),
        _squares_to(search, points, partners[rows[2], POINT]),
        _squares_to(search, points, partners[rows[3], POINT]),
    )
    for c in range(len(u)):
        at_leaf = load(u, c * u.shape[1] + leaf * WIDTH)
        gathered = load(sums, own + c * WIDTH)
        for j in range(TOGETHER):
            gathered = multiply_add(weights[j], u[np.uint64(c), partners[rows[j], POINT]], gathered)
            sums.flat[partners[rows[j], SLOT] + np.uint64(c * WIDTH)] += total(weights[j] * at_leaf)
        store(sums, own + c * WIDTH, gathered)


@inner
def _squares_to(search: Search, points: Any, point: Any) -> Any:
    x, y, z = point_of(search.leaves, point // np.uint32(WIDTH), point % np.uint32(WIDTH))
    return squared_distances(points, x, y, z, search.reach.solid)


@inner
def _four_weights(terms: _Terms, bound: float, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The series at four lanes of squared distances by Clenshaw's rule, and zero beyond the bound."""
    coefficients = terms.coefficients
    twice = _argument(terms, a), _argument(terms, b), _argument(terms, c), _argument(terms, d)
    top = zeros() + coefficients[len(coefficients) - 1]
    last = top, top, top, top
    before = zeros(), zeros(), zeros(), zeros()
    for k in range(len(coefficients) - 2, 0, -1):
        term = coefficients[np.uint64(k)]
        following = (
            multiply_add(twice[0], last[0], term - before[0]),
            multiply_add(twice[1], last[1], term - before[1]),
            multiply_add(twice[2], last[2], term - before[2]),
            multiply_add(twice[3], last[3], term - before[3]),
        )
        before = last
        last = following
    return (
        choose(a, bound, multiply_add(0.5 * twice[0], last[0], coefficients[0] - before[0]), 0.0),
        choose(b, bound, multiply_add(0.5 * twice[1], last[1], coefficients[0] - before[1]), 0.0),
        choose(c, bound, multiply_add(0.5 * twice[2], last[2], coefficients[0] - before[2]), 0.0),
        choose(d, bound, multiply_add(0.5 * twice[3], last[3], coefficients[0] - before[3]), 0.0),
    )


@inner
def _argument(terms: _Terms, squares: Any) -> Any:
    """Twice the argument of the Chebyshev polynomials."""
    return multiply_add(square_root(squares) if terms.rooted else squares, terms.scale, -2.0)
