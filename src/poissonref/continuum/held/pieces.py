"""The cells or facets of a mesh on which labels are given, and the labels' values there."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...formulas.columns import Columns
from ...formulas.switches import switches
from ...geometry.charts.simplex import gauss_rule, lattice
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain
from ...geometry.meshing.facets import other_corners

_INSIDE = 1e-9  # So far into a cell, a point is clear of a jump along its facets,
_CLEAR = 10.0  # if that is this many times the error of a position.
_DEEPEST = 0.01  # Of the way to the middle of a cell that is hardly larger than that.


class Pieces(NamedTuple):
    """Simplices of one dimension, each a cell of `mesh` or a facet of one."""

    mesh: Subdivision
    cells: Array
    corners: Array  # (pieces, vertices): which of the cell's vertices it has, in ascending order.
    owners: Array  # The number of its label.

    @classmethod
    def of_cells(cls, mesh: Subdivision, owners: Array) -> "Pieces":
        """The cells whose owner is not −1."""
        cells = np.flatnonzero(owners >= 0)
        return cls(mesh, cells, np.tile(np.arange(mesh.dim + 1), (len(cells), 1)), owners[cells])

    @classmethod
    def of_facets(cls, mesh: Subdivision, marked: Array, owner: int) -> "Pieces":
        """The facets that are marked (cells, dim + 1), each by the opposite vertex."""
        cells, opposite = np.nonzero(marked)
        return cls(mesh, cells, other_corners(mesh.dim)[opposite], np.full(len(cells), owner))

    @property
    def dim(self) -> int:
        return self.corners.shape[1] - 1

    def only(self, kept: Array) -> "Pieces":
        return Pieces(self.mesh, self.cells[kept], self.corners[kept], self.owners[kept])

    def in_cells(self, points: Array) -> Array:
        """(pieces, points, 4) in the cells, from the same barycentric points in each piece."""
        return points[:, : self.dim + 1] @ np.eye(4)[self.corners]

    def lattice_rows(self, degree: int) -> Array:
        """(pieces, N): the cell's Bernstein polynomials that are those of the piece, in the order of its lattice."""
        if self.dim == self.mesh.dim:
            size = len(lattice(self.dim, degree))
            return np.broadcast_to(np.arange(size), (len(self.cells), size))
        opposite = sum(range(self.mesh.dim + 1)) - self.corners.sum(axis=1)
        return _on_facets(self.mesh.dim, degree)[opposite]


@functools.cache
def _on_facets(dim: int, degree: int) -> Array:
    return np.array([np.flatnonzero(powers == 0) for powers in lattice(dim, degree).T])


class LabelValues:
    """The values of a list of labels. Where a formula jumps along a facet, they are its limits from inside the cell."""

    def __init__(self, domain: Domain, labels: Sequence[Columns], columns: int, facet_error: float) -> None:
        self.labels = labels
        self.domain = domain
        self._columns = columns
        self._depth = _INSIDE + _CLEAR * (facet_error + domain.uncertainty)

    def on(self, pieces: Pieces, points: Array) -> Array:
        """(pieces, points, columns), at the same barycentric points in each piece."""
        values = np.empty((len(pieces.cells), len(points), self._columns))
        for owner in np.unique(pieces.owners):
            rows = pieces.owners == owner
            own = pieces.only(rows)
            at = own.in_cells(points).reshape(-1, 4)
            found = self.at(owner, own.mesh, np.repeat(own.cells, len(points)), at)
            values[rows] = found.reshape(len(own.cells), len(points), -1)
        return values

    def at(self, owner: int, mesh: Subdivision, cells: Array, at: Array) -> Array:
        """(n, columns): one label, at a barycentric point for each entry of `cells`."""
        label = self.labels[owner]
        if not any(formula.used for formula in label.formulas):
            return np.repeat(label(np.zeros((1, 1))), len(cells), axis=0)

        def points(at: Array) -> Array:
            return self.domain.from_unit(mesh.frames(cells, at).x)

        if not any(map(switches, label.formulas)):
            direct = points(at)
            values = np.column_stack([formula(*direct.T) for formula in label.formulas])
            if np.isfinite(values).all():
                return values
            label(direct[np.isinf(values).any(axis=1)])  # A pole is refused, but √x may be NaN by rounding.

        heights = mesh.volumes[cells] / mesh.sizes[cells] ** (mesh.dim - 1)
        step = np.minimum(self._depth / heights, _DEEPEST)[:, None] * (gauss_rule(mesh.dim, 1)[0] - at)
        return 2 * label(points(at + step)) - label(points(at + 2 * step))
