"""VTK's types of cell and its ghost cells, which its legacy and XML files share."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ..meshing.cell_types import member_of
from ..meshing.high_order import from_vtk_order
from .contents import Cells, Damaged, Unsupported, faces, grouped, polylines, require_count, strips, with_numbers

# The lists of a POLYDATA, in the order of its cell data, with their types.
VERTICES, POLYLINES, POLYGONS, STRIPS = 2, 4, 7, 6
GHOST_ARRAYS = ("vtkGhostType", "vtkGhostLevels")

_TYPES = {0: "vertex", 1: "vertex", VERTICES: "vertex", 3: "line", 5: "triangle", 9: "quad", 10: "tetra"}
_TYPES |= {12: "hexahedron", 14: "pyramid", 21: "line3", 22: "triangle6", 23: "quad8", 24: "tetra10"}
_TYPES |= {25: "hexahedron20", 26: "wedge15", 27: "pyramid13", 28: "quad9", 29: "hexahedron27", 30: "quad6"}
_TYPES |= {31: "wedge12", 32: "wedge18", 33: "hexahedron24", 34: "triangle7", 35: "line4", 37: "pyramid19"}
_PERMUTED = {8: ("quad", [0, 1, 3, 2]), 11: ("hexahedron", [0, 1, 3, 2, 4, 5, 7, 6]), 13: ("wedge", [0, 2, 1, 3, 5, 4])}
_VARIABLE = {POLYLINES: polylines, STRIPS: strips, POLYGONS: faces}
_WHOLE = {POLYLINES: "line", STRIPS: "polygon"}
_UNSUPPORTED = {15: "pentagonal prisms", 16: "hexagonal prisms", 36: "quadratic polygons", 41: "convex point sets"}
_UNSUPPORTED |= {42: "polyhedron cells"}
# Lagrange and Bézier cells have any order. Their types count through the families.
_LAGRANGE, _BEZIER = 68, 75
_FAMILIES = ("line", "triangle", "quad", "tetra", "hexahedron", "wedge", "pyramid")
_INCOMPLETE = ("quad8", "hexahedron20", "wedge15")  # A Lagrange cell with so many nodes is another cell than these.
_ONE_ORDER = "Export cells that have one order in all directions."

_NOT_OWN_CELL = 1 | 8 | 32  # The bits for a copy of another piece's cell, a cell that finer ones replace, and a blank.
_BLANK_POINT = 2


class CellList(NamedTuple):
    """Cell k has the type `codes[k]`, and the `sizes[k]` nodes from `nodes[starts[k]]` on."""

    codes: Array
    starts: Array
    sizes: Array
    nodes: Array


def with_offsets(codes: Array | int, ends: Array, nodes: Array) -> CellList:
    """Cells that are given by where the nodes of each end."""
    ends = ends.astype(np.int64)
    require_count("nodes of cells", int(ends[-1]) if len(ends) else 0, len(nodes))
    if isinstance(codes, int):
        codes = np.full(len(ends), codes)
    require_count("cells", len(ends), len(codes))
    sizes = np.diff(ends, prepend=0)
    return CellList(codes, ends - sizes, sizes, nodes)


def cells_of(lists: list[CellList], of_cells: Mapping[str, Array], of_points: Mapping[str, Array]) -> Cells:
    """The cells under our names, without those that the ghost arrays of the cells or of the points exclude."""
    own = np.ones(sum(len(cells.codes) for cells in lists), dtype=bool)
    for name, marks in of_cells.items():
        require_count("cells", len(own), len(marks))
        own &= (marks.astype(np.int64) & _NOT_OWN_CELL if name == "vtkGhostType" else marks) == 0
    blank = np.flatnonzero(of_points.get("vtkGhostType", np.zeros(0)).astype(np.int64) & _BLANK_POINT)
    found = []
    for cells in lists:
        kept, own = np.split(own, [len(cells.codes)])
        for code, table in grouped(cells.nodes, cells.starts[kept], cells.sizes[kept], cells.codes[kept]):
            found.append(_named(code, table[~np.isin(table, blank).any(axis=1)] if len(blank) else table))
    return found


def whole_cells(lists: list[CellList]) -> tuple[Cells, Array]:
    """The cells with each strip and path left in one piece, and the number of each among the data of the cells."""
    found = []
    numbers = [np.zeros(0, int)]
    first = 0
    for cells in lists:
        tables, rows = with_numbers(cells.nodes, cells.starts, cells.sizes, cells.codes)
        found += [(_WHOLE[code], table) if code in _WHOLE else _named(code, table) for code, table in tables]
        numbers.append(first + rows)
        first += len(cells.codes)
    return found, np.concatenate(numbers)


def _named(code: int, table: Array) -> tuple[str, Array]:
    if code in _TYPES:
        return _TYPES[code], table
    if code in _VARIABLE:
        return _VARIABLE[code](table)
    if code in _PERMUTED:
        name, order = _PERMUTED[code]
        require_count(f"nodes of a {name}", len(order), table.shape[1])
        return name, table[:, order]
    if code in _UNSUPPORTED:
        raise Unsupported(f"VTK's {_UNSUPPORTED[code]} (type {code})", "Split them, as ParaView's Tetrahedralize does.")
    if not _LAGRANGE <= code < _BEZIER + len(_FAMILIES):
        raise Damaged(f"it has a cell of type {code}, which is no type of VTK's files")
    family = _FAMILIES[(code - _LAGRANGE) % len(_FAMILIES)]
    name = member_of(family, table.shape[1])
    if name != family and code >= _BEZIER:
        raise Unsupported(f"VTK's curved Bezier cells (type {code})", "Export them as Lagrange cells.")
    if name in _INCOMPLETE:
        raise Unsupported(f"Lagrange cells of mixed order (a {family} with {table.shape[1]} nodes)", _ONE_ORDER)
    return name, from_vtk_order(name, table)
