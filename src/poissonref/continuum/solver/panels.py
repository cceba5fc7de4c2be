"""A = Uᵀ D⁻¹ U for elements of high degree on triangles, straight from the cells' matrices.

The unknowns of an edge all have the same neighbours. So SuperLU finds the order and the fill on the small graph of
vertices and edges, and the rows of U come in dense panels. SuperLU on the unknowns themselves takes four times as long.

The ground is one more unknown, which takes up what a row leaks, and is never eliminated. Each row then adds up to zero,
which gives its pivot. That keeps the energy of constants exact, however much the cells differ in stiffness.
"""

import weakref
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.compiled import bare, inner
from ...base.factorising import SingularMatrix, factorise
from ...base.lanes import WIDTH, load, multiply_add, store, total, zeros
from ...geometry.charts.subdivision import Subdivision
from ..elements.space import Space

_SHIFT = 1e-9  # It makes the graph's Laplacian definite. With much more, far entries of its factors would fade away.
_FAINTEST = 1e-150  # SciPy leaves out an entry that underflows, and no product of two that are above this does.


class _Pattern(NamedTuple):
    """The panels of a factor. Panel p has the rows firsts[p] to firsts[p + 1], by their places in the order."""

    places: Array  # Of each node or unknown, in the order of elimination.
    firsts: Array
    starts: Array  # The range of `columns` of each panel.
    columns: Array  # Ascending in each panel, from its own rows on.


class _Rows(NamedTuple):
    """The rows of U, by their places in the order."""

    panels: Array  # The panel that holds each.
    starts: Array  # Where each begins in `entries`.
    entries: Array
    inverse_pivots: Array


class _Scratch(NamedTuple):
    """Room for the work on one panel."""

    matrix: Array  # Of its cell.
    update: Array  # What it adds to one row,
    targets: Array  # and the places of its columns in that row.


_PATTERNS: weakref.WeakKeyDictionary[Subdivision, _Pattern | None] = weakref.WeakKeyDictionary()  # For every degree.


def has_panels(space: Space) -> bool:
    """Whether the whole fill is known. Around a vertex of hundreds of cells, the entries that show it fade away."""
    return _of_nodes(space) is not None


class Panels:
    """The factors of the sum of the cells' matrices `stiffness`, with the row sums `leaks` (unknowns,)."""

    def __init__(self, space: Space, stiffness: Array, leaks: Array) -> None:
        self._pattern = pattern = _of_unknowns(space)
        heights = np.diff(pattern.firsts)
        widths = np.diff(pattern.starts)
        self._offsets = np.append(0, np.cumsum(heights * widths))
        self._entries = np.zeros(self._offsets[-1] + WIDTH)
        self._inverse_pivots = np.empty(space.N)
        self._widest = widths.max()

        panels = np.repeat(np.arange(len(heights)), heights)
        row_starts = self._offsets[panels] + (np.arange(space.N) - pattern.firsts[panels]) * widths[panels]
        self._entries[(row_starts + widths[panels] - 1)[pattern.places]] = -leaks
        in_order = np.argsort(pattern.places[space.cell_dofs], axis=1)
        rows = _Rows(panels, row_starts, self._entries, self._inverse_pivots)
        scratch = _Scratch(
            np.empty(stiffness.shape[1:]), np.empty(self._widest + WIDTH), np.empty(self._widest, np.uintp)
        )
        _factorise(pattern, stiffness, in_order, scratch, rows)
        if not np.isfinite(self._inverse_pivots).all():
            raise SingularMatrix("a pivot is zero")

    def solve(self, loads: Array) -> Array:
        """A⁻¹ loads, for any number of columns."""
        places, *panels = self._pattern
        x = np.zeros((loads.shape[1], len(places)))
        x[:, places] = loads.T
        _substitute(*panels, self._offsets, self._entries, self._inverse_pivots, np.empty(self._widest + WIDTH), x)
        return x.T.take(places, axis=0)


def _of_nodes(space: Space) -> _Pattern | None:
    """The pattern for one unknown on each vertex and edge."""
    if space.subdivision not in _PATTERNS:
        _PATTERNS[space.subdivision] = _from_laplacian(space)
    return _PATTERNS[space.subdivision]


def _from_laplacian(space: Space) -> _Pattern | None:
    """The pattern in the factors of the nodes' Laplacian, unless an entry of those may have underflowed."""
    mesh = space.mesh
    nodes = np.vstack([mesh.t, mesh.nvertices + mesh.t2f]).T.astype(np.int32)
    count = mesh.nvertices + mesh.nfacets
    laplacian = np.tile(((6 + _SHIFT) * np.eye(6) - 1).ravel(), len(nodes))
    pairs = (np.repeat(nodes, 6, axis=1).ravel(), np.tile(nodes, 6).ravel())
    factors = factorise(sparse.csc_array((laplacian, pairs), (count, count)))
    lower = factors.L
    lower.sort_indices()
    if abs(lower.data).min() < _FAINTEST:
        return None

    # A node joins the panel of the one before, if it is that one's first neighbour and brings no others.
    lengths = np.diff(lower.indptr)
    joins = (lower.indices[lower.indptr[:-2] + 1] == np.arange(1, count)) & (lengths[1:] == lengths[:-1] - 1)
    firsts = np.flatnonzero(np.append(True, ~joins))
    columns = lower.indices[_ranges(lower.indptr[firsts], lengths[firsts])]
    return _Pattern(factors.perm_c.copy(), np.append(firsts, count), np.append(0, np.cumsum(lengths[firsts])), columns)


def _of_unknowns(space: Space) -> _Pattern:
    """First comes a panel for the inside of each cell, and then those of the nodes. Each ends with the ground."""
    nodes = _of_nodes(space)
    assert nodes is not None, "the space has no panels"
    inside = space.interior_dofs.T
    cells, height = inside.shape

    is_vertex = np.argsort(nodes.places) < space.mesh.nvertices
    sizes = np.append(np.where(is_vertex, 1, space.degree - 1), 1)  # The ground is the last node.
    leaders = inside.size + np.cumsum(sizes) - sizes
    places = np.empty(space.N, np.int64)
    places[inside] = np.arange(inside.size).reshape(inside.shape)
    places[space.nodal_dofs] = leaders[nodes.places[: space.mesh.nvertices]]
    places[space.facet_dofs] = leaders[nodes.places[space.mesh.nvertices :]] + np.arange(space.degree - 1)[:, None]

    of_cells = np.column_stack([np.sort(places[space.cell_dofs], axis=1), np.full(cells, space.N)])
    grounded = np.insert(nodes.columns, nodes.starts[1:], len(is_vertex))
    ends = np.cumsum(sizes[grounded])[grounded == len(is_vertex)]
    return _Pattern(
        places,
        firsts=np.append(height * np.arange(cells), leaders[nodes.firsts]),
        starts=np.append(of_cells.shape[1] * np.arange(cells + 1), of_cells.size + ends),
        columns=np.append(of_cells, _ranges(leaders[grounded], sizes[grounded])),
    )


def _ranges(starts: Array, lengths: Array) -> Array:
    """The ranges with these starts and lengths, one after another."""
    ends = np.cumsum(lengths)
    return np.arange(ends[-1]) + np.repeat(starts - (ends - lengths), lengths)


@bare
def _factorise(pattern: _Pattern, stiffness: Array, in_order: Array, scratch: _Scratch, rows: _Rows) -> None:
    """Add to each row, right of the diagonal, its part of each panel's −Uᵀ D⁻¹ U and of each cell's matrix.

    The first panels are the insides of the cells. Unsigned indices need no test of sign.
    """
    for panel in range(len(pattern.firsts) - 1):
        start = pattern.starts[panel]
        width = pattern.starts[panel + 1] - start
        is_cell = panel < len(stiffness)
        if is_cell:  # Memory is slow to read out of order, unlike this copy in the cache.
            for i in range(np.uintp(len(scratch.matrix))):
                for j in range(np.uintp(len(scratch.matrix))):
                    scratch.matrix[i, j] = stiffness[panel, i, j]

        receiver = -1
        for i in range(width - 1):
            _eliminate(rows, pattern.firsts[panel], pattern.firsts[panel + 1], i, width, scratch.update)
            if is_cell:
                for j in range(np.uintp(i + 1), np.uintp(width - 1)):
                    scratch.update[j] += scratch.matrix[in_order[panel, i], np.uintp(in_order[panel, j])]

            unknown = pattern.columns[start + i]
            if rows.panels[unknown] != receiver:
                receiver = rows.panels[unknown]
                _find_targets(pattern.columns, start, i, width, pattern.starts[receiver], scratch.targets)
            _add_to_row(rows, unknown, i, width, scratch)


@inner
def _eliminate(rows: _Rows, first: int, stop: int, i: int, width: int, update: Array) -> None:
    """update[j] = −Σₖ U[k, i] U[k, j] / D[k] for j > i, over the rows k of one panel that lie above its column i.

    Lanes run on past the end of a row, and what they find there is not used.
    """
    for j in range(i + 1, width, WIDTH):
        sums = zeros()
        above = rows.starts[first]
        for k in range(np.uintp(first), np.uintp(min(first + i, stop))):
            factor = -rows.entries[np.uintp(above + i)] * rows.inverse_pivots[k]
            sums = multiply_add(factor, load(rows.entries, above + j), sums)
            above += width
        store(update, j, sums)


@inner
def _find_targets(columns: Array, start: int, i: int, width: int, receivers_start: int, targets: Array) -> None:
    """The places of a panel's columns j > i in the panel that holds the row of column i, which has them all."""
    target = receivers_start
    for j in range(np.uintp(i + 1), np.uintp(width)):
        while columns[np.uintp(target)] < columns[np.uintp(start) + j]:
            target += 1
        targets[j] = target - receivers_start


@inner
def _add_to_row(rows: _Rows, unknown: int, i: int, width: int, scratch: _Scratch) -> None:
    """Add the update of the columns j > i, and take the pivot that makes the row add up to zero."""
    own = np.uintp(rows.starts[unknown])
    row_sum = 0.0
    for j in range(np.uintp(i + 1), np.uintp(width)):
        entry = rows.entries[own + scratch.targets[j]] + scratch.update[j]
        rows.entries[own + scratch.targets[j]] = entry
        row_sum += entry
    rows.inverse_pivots[unknown] = -1 / row_sum  # The last to write this is the row's own panel.


@bare
def _substitute(
    firsts: Array,
    starts: Array,
    columns: Array,
    offsets: Array,
    entries: Array,
    inverse_pivots: Array,
    part: Array,
    x: Array,
) -> None:
    """Turn each row of x from a load into its solution: down the panels with Uᵀ, and up again with U.

    Lanes may start left of the diagonal, since the entries are zero there.
    """
    count = len(firsts) - 1
    for step in range(2 * count):
        panel = min(step, 2 * count - 1 - step)
        first = firsts[panel]
        height = firsts[panel + 1] - first
        start = np.uintp(starts[panel])
        width = starts[panel + 1] - starts[panel]
        for column in range(len(x)):
            for j in range(np.uintp(width - 1)):
                part[j] = x[column, np.uintp(columns[start + j])]
            store(part, width - 1, zeros())  # The ground, and what lies past the end.
            if step < count:
                for i in range(height):
                    factor = -part[i] * inverse_pivots[first + i]
                    own = offsets[panel] + i * width
                    for j in range(i - i % WIDTH, width, WIDTH):
                        store(part, j, multiply_add(factor, load(entries, own + j), load(part, j)))
            else:
                for i in range(height - 1, -1, -1):
                    known = zeros()
                    own = offsets[panel] + i * width
                    for j in range(i - i % WIDTH, width, WIDTH):
                        known = multiply_add(load(entries, own + j), load(part, j), known)
                    part[i] = (part[i] - total(known)) * inverse_pivots[first + i]
            for j in range(np.uintp(width - 1)):
                x[column, np.uintp(columns[start + j])] = part[j]
