"""CGNS in HDF5, with structured and unstructured zones."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...base.arrays import Array
from ..meshing.cell_types import CELL_TYPES
from .contents import Cells, RawMesh, Unsupported, grid_cells, grouped, joined, record_starts, reordered, require_count
from .hdf5 import opened, values_of

_NAMES = """vertex line line3 triangle triangle6 quad quad8 quad9 tetra tetra10 pyramid pyramid14 wedge wedge15 wedge18
hexahedron hexahedron20 hexahedron27"""
_TYPES = {**dict(enumerate(_NAMES.split(), start=2)), 21: "pyramid13"}
_TETRAHEDRA, _MIXED, _POLYGONS, _POLYHEDRA = 10, 20, 22, 23
_MIDDLES = {
    "hexahedron": "01 12 23 30 04 15 26 37 45 56 67 74 0123 0145 1256 2367 0347 4567 01234567",
    "wedge": "01 12 20 03 14 25 34 45 53 0134 1245 0235",
}
_DATA = " data"  # The name under which a node keeps its own array.
_LINK = " path"  # And the name under which it points to another node.


def read(file: Path) -> RawMesh:
    with file.open("rb") as stream:
        if b"ADF Database" in stream.read(32):
            raise Unsupported("CGNS in the older ADF container", "Convert it with adf2hdf.")
    with opened(file) as store:
        nodes = [node for base in _children(store) for node in _children(base)]
        return joined([_zone(node) for node in nodes if "GridCoordinates" in node])


def _children(node: Any) -> list[Any]:
    children = [node[name] for name in node if not name.startswith(" ")]
    if any(_LINK in child for child in children if isinstance(child, h5py.Group)):
        raise Unsupported("CGNS links to nodes in another place", "Export the grid into one file, without links.")
    return [child for child in children if isinstance(child, h5py.Group)]


def _zone(zone: Any) -> RawMesh:
    sections = [node for node in _children(zone) if "ElementConnectivity" in node]
    grid = zone["GridCoordinates"]
    if "CoordinateX" not in grid:
        raise Unsupported("CGNS coordinates that are not Cartesian (there is no CoordinateX)")
    if "Rind" in grid and values_of(grid["Rind"][_DATA]).any():
        raise Unsupported("CGNS coordinates with Rind planes")
    axes = [values_of(grid[f"Coordinate{axis}"][_DATA]) for axis in "XYZ" if f"Coordinate{axis}" in grid]
    points = np.column_stack([axis.ravel() for axis in axes])
    if "ZoneType" in zone and values_of(zone["ZoneType"][_DATA]).tobytes().startswith(b"Structured"):
        return RawMesh(points, [grid_cells(axes[0].shape[::-1])])
    return RawMesh(points, [block for section in sections for block in _section(section)])


def _section(section: Any) -> Cells:
    code = int(values_of(section[_DATA])[0]) if _DATA in section else _TETRAHEDRA  # meshio writes no type.
    values = values_of(section["ElementConnectivity"][_DATA]).ravel().astype(np.int64)
    tables: list[tuple[int, Array]]
    if code == _MIXED:
        starts = record_starts(values, lambda cell, at: 1 + _size(cell[at]))
        tables = list(grouped(values, starts + 1, np.diff(starts, append=len(values)) - 1, values[starts]))
    else:
        tables = [(code, values.reshape(-1, _size(code)))]
    first, last = values_of(section["ElementRange"][_DATA]).tolist()
    require_count("elements in a section", last - first + 1, sum(len(table) for _, table in tables))
    return [reordered(_TYPES[code], table - 1, _MIDDLES) for code, table in tables]


def _size(code: int) -> int:
    if code in (_POLYGONS, _POLYHEDRA):
        raise Unsupported("CGNS's polygons and polyhedra (NGON_n and NFACE_n)")
    if code not in _TYPES:
        raise Unsupported(
            f"cells of third or higher order (CGNS's element type {code})", "Export the mesh at first or second order."
        )
    return 1 if _TYPES[code] == "vertex" else len(CELL_TYPES[_TYPES[code]].nodes)
