"""Cells of any kind, split into simplices that keep their geometry."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.ties import first_largest
from ..charts.simplex import lattice
from .cell_forms import inner_angles
from .cell_types import CELL_TYPES, PYRAMID_BASES, Block, CellType, pyramid_weights
from .high_order import HIGH_ORDERS
from .rows import equal_rows

_NOISE = 1e-11  # A bend below this share of a cell's size is left over from arithmetic.
_ROUNDINGS = 4  # A bend is a combination of about this many rounded coordinates.
_PYRAMID_AXES = [1, 3, 4]  # The corners of the reference pyramid that lie on its three axes.


class Piece(NamedTuple):
    """The same simplex in each of some cells. `corners` are columns of `cells`, in ascending order of vertex."""

    kind: CellType
    cells: Array
    corners: Array


def split_cells(points: Array, kind: CellType, cells: Array) -> list[Piece]:
    """The pulling triangulation: cones from each cell's lowest vertex over the faces that do not hold it.

    Each face is itself split from its lowest vertex, so the two cells that share it agree.
    """
    vertices = cells[:, : kind.corners]
    if kind.dim == 2 and kind.corners == 4:
        # The diagonal of a cell of a surface is shared with no other, so it can start from the widest angle.
        apex = first_largest(inner_angles(points[vertices]))
    else:
        apex = vertices.argmin(axis=1)
    found = []
    for face in map(np.array, kind.faces):
        rows = np.flatnonzero(~np.isin(apex, face))
        lowest = vertices[rows][:, face].argmin(axis=1)
        around = face[(lowest[:, None] + np.arange(len(face))) % len(face)]
        for start in range(1, len(face) - kind.dim + 2):
            corners = np.column_stack([apex[rows], around[:, 0], around[:, start : start + kind.dim - 1]])
            ascending = np.argsort(vertices[rows[:, None], corners], axis=1)
            corners = np.take_along_axis(corners, ascending, axis=1)
            found += [Piece(kind, cells[rows[alike]], corners[alike[0]]) for alike in equal_rows(corners)]
    return found


def geometric_degree(points: Array, blocks: list[Block], rounding: float) -> int:
    """The lowest degree of polynomials that reproduces every cell."""
    degree = 1
    for kind, cells in blocks:
        if len(kind.nodes) == kind.dim + 1:
            continue
        offsets = points[cells] - points[cells[:, :1]]
        noise = _NOISE * abs(offsets).max(axis=(1, 2))[:, None] + _ROUNDINGS * rounding
        if kind.name in HIGH_ORDERS:  # Their monomials are too ill-conditioned to tell a small one from none.
            bends = offsets[:, kind.corners :] - kind.middles @ offsets[:, : kind.corners]
            if (abs(bends).max(axis=2) > noise).any():
                degree = max(degree, kind.powers.sum(axis=1).max())
                continue
            kind = CELL_TYPES[HIGH_ORDERS[kind.name][0]]
            offsets = offsets[:, : kind.corners]
        if kind.name in PYRAMID_BASES:
            bends = offsets - kind.nodes @ offsets[:, _PYRAMID_AXES]
            degree = max(degree, 1 + (abs(bends).max(axis=2) > noise).any())
            kind, columns = PYRAMID_BASES[kind.name]
            offsets = offsets[:, columns]
        sizes = abs(kind.coefficients @ offsets).max(axis=2)  # Of each monomial in each cell's map.
        their_noise = noise * abs(kind.coefficients).sum(axis=1) / _ROUNDINGS
        is_present = (sizes > their_noise).any(axis=0)
        degree = max(degree, kind.powers[is_present].sum(axis=1).max(initial=1))
    return int(degree)


def lattice_nodes(points: Array, piece: Piece, degree: int) -> Array:
    """Where the cells' own maps put the lattice of this degree on each simplex."""
    kind, cells, corners = piece
    barycentric = lattice(kind.dim, degree) / degree
    if kind.name in PYRAMID_BASES:
        weights = pyramid_weights(kind, corners, barycentric, degree)
    else:
        weights = kind.shape_functions(barycentric @ kind.nodes[corners])
    origin = points[cells[:, :1]]
    nodes = origin + weights @ (points[cells] - origin)
    nodes[:, barycentric.argmax(axis=0)] = points[cells[:, corners]]
    return nodes
