"""A curve, with a vertex wherever it crosses a level."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...formulas.formula import enclose, evaluate
from ...formulas.switches import Steps
from ..charts.atlas import Atlas
from ..charts.chart import control_points
from ..charts.simplex import padded
from ..charts.subdivision import Subdivision
from ..domain import Domain
from .cut import Cut

_PARTS = 16  # Into which a piece is divided in each round. NumPy takes hardly longer for these than for two.
_ROUNDS = 13  # After these, a piece is 2⁻⁵² of its cell, and its ends are still exact.
_MOST_PIECES = 4096  # Beyond one for each cell. A level that needs more runs along the curve, or touches it.
_BEND = 0.5  # A curved piece leaves the box of its ends by less than this share of their distance.
_SAME_PLACE = 1e-13  # Cuts that are closer become one, since a cell between them would break the linear solver.
_STRAIGHT = 1e-14  # A root that is this close to its chord has no bend but rounding.
_CIRCLE_CELLS = 32  # On so many arcs,
_CIRCLE_DEGREE = 8  # polynomials of this degree are a circle up to rounding.


class _Pieces(NamedTuple):
    """The parts low ≤ t ≤ low + width of cells."""

    cells: Array
    low: Array
    width: float

    def only(self, rows: Array) -> "_Pieces":
        return _Pieces(self.cells[rows], self.low[rows], self.width)

    def divided(self) -> "_Pieces":
        width = self.width / _PARTS
        return _Pieces(np.repeat(self.cells, _PARTS), (self.low[:, None] + width * np.arange(_PARTS)).ravel(), width)


def cut_curve(domain: Domain, levels: Sequence[Steps], points: Array | None = None) -> Cut:
    """The roots, cut at the zeros of these levels, and at any of the user's `points`."""
    mesh = domain.mesh
    degree = mesh.chart.degree
    if len(domain.atlas.planes) and mesh.chart.bulge.any():
        mesh = mesh.even(_CIRCLE_CELLS)
        degree = _CIRCLE_DEGREE

    # From here on there is a row for each end of a cell, and for each zero in one.
    each = np.arange(len(mesh))
    found = [_zeros(domain, mesh, level) for level in levels]
    if points is not None:
        located = domain.find(domain.to_unit(points))
        holders, at = mesh.descend(located.roots, located.points)
        is_inside = at[:, :2].min(axis=1) * mesh.sizes[holders] > _SAME_PLACE + domain.uncertainty
        found.append((_Pieces(holders, at[:, 1], 0.0).only(is_inside), True))
    cells = np.concatenate([each, each, *(zeros.cells for zeros, _ in found)])
    t = np.concatenate([0.0 * each, 0.0 * each + 1, *(zeros.low + zeros.width / 2 for zeros, _ in found)])
    vertices = np.concatenate([*mesh.cells.T, np.full(len(cells) - 2 * len(mesh), -1)])
    order = np.lexsort((t, cells))
    cells, t, vertices = cells[order], t[order], vertices[order]

    sizes = mesh.sizes[cells]
    gaps = np.minimum(np.diff(t, prepend=0), 1 - t) * sizes
    is_merged = (vertices < 0) & (gaps < _SAME_PLACE + domain.uncertainty)
    is_whole = all(is_all for _, is_all in found) and not (gaps[is_merged] > domain.uncertainty).any()
    cells, t, vertices = cells[~is_merged], t[~is_merged], vertices[~is_merged]
    error = 0.0 if is_whole else None
    if not (vertices < 0).any() and mesh is domain.mesh:
        return Cut(domain.atlas, error)
    return Cut(_atlas(mesh, degree, cells, t, vertices), error)


def _zeros(domain: Domain, mesh: Subdivision, level: Steps) -> tuple[_Pieces, bool]:
    """Tiny pieces in which the level changes its sign, and whether interval arithmetic rules out any others."""
    pieces = _Pieces(np.arange(len(mesh)), np.zeros(len(mesh)), 1.0)
    most = _MOST_PIECES + len(mesh)
    is_all = True
    for _ in range(_ROUNDS):
        pieces = pieces.divided()
        starts = domain.from_unit(_positions(mesh, pieces.cells, pieces.low))
        ends = domain.from_unit(_positions(mesh, pieces.cells, pieces.low + pieces.width))
        first = evaluate(level, list(starts.T))
        last = evaluate(level, list(ends.T))
        changes = ((first > 0) & (last <= 0)) | ((first <= 0) & (last > 0))

        is_curved = mesh.chart.bulge[mesh.roots[pieces.cells]] > 0
        margins = (_BEND * is_curved * np.linalg.norm(ends - starts, axis=1))[:, None]
        box = zip((np.minimum(starts, ends) - margins).T, (np.maximum(starts, ends) + margins).T, strict=True)
        low, high = enclose(level, list(box))
        is_undefined = np.isnan(first) & np.isnan(last)
        is_clear = (low > 0) | (high < 0) | (low == high) | is_undefined
        rows = np.flatnonzero(changes | ~is_clear)
        if len(rows) > most:
            is_all = False
            rows = rows[np.argsort(np.where(changes, -1, abs(first))[rows])[:most]]
        pieces = pieces.only(rows)
        if not len(rows):
            return pieces, is_all
    return pieces.only(changes[rows]), is_all


def _positions(mesh: Subdivision, cells: Array, t: Array) -> Array:
    return mesh.frames(cells, padded(np.column_stack([1 - t, t]))).x


def _atlas(mesh: Subdivision, degree: int, cells: Array, t: Array, vertices: Array) -> Atlas:
    """A root between each two neighbouring places of a cell. Those with the vertex −1 are new."""
    is_new = vertices < 0
    points = np.vstack([mesh.points, _positions(mesh, cells[is_new], t[is_new])])
    vertices = np.where(is_new, len(mesh.points) - 1 + np.cumsum(is_new), vertices)
    starts = np.flatnonzero(cells[:-1] == cells[1:])
    ends = np.column_stack([starts, starts + 1])
    ends = np.take_along_axis(ends, np.argsort(vertices[ends], axis=1), axis=1)
    if not mesh.chart.bulge.any():
        return Atlas(points, vertices[ends])
    shares = np.linspace(0, 1, degree + 1)
    at_nodes = t[ends] @ np.array([1 - shares, shares])
    nodes = _positions(mesh, np.repeat(cells[starts], degree + 1), at_nodes.ravel()).reshape(len(starts), -1, 3)

    # Only the departure from the chord is interpolated, so that its rounding is in proportion to a short root.
    chords = np.column_stack([1 - shares, shares]) @ points[vertices[ends]]
    departures = nodes - chords
    departures[abs(departures).max(axis=(1, 2)) < _STRAIGHT] = 0
    departures[:, [0, -1]] = 0
    return Atlas(points, vertices[ends], np.ascontiguousarray(chords.mT + control_points(departures, 1)))
