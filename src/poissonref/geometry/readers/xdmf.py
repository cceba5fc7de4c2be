"""XDMF 2 and 3, with its arrays in the file, in HDF5 files or in raw ones."""

import math
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ...base.arrays import Array
from ...base.names import excerpt
from ..meshing.cell_types import CELL_TYPES
from .contents import (
    Cells,
    Damaged,
    RawMesh,
    Unsupported,
    at_all_times,
    faces,
    grouped,
    joined,
    polylines,
    record_starts,
    require_count,
)
from .hdf5 import opened, values_of
from .scanning import Cursor, beside, numbers

# The code of each type in a mixed topology, our name for it, and its names in the file.
_TYPES = [
    (4, "triangle", "triangle"),
    (5, "quad", "quadrilateral"),
    (6, "tetra", "tetrahedron"),
    (7, "pyramid", "pyramid"),
    (8, "wedge", "wedge"),
    (9, "hexahedron", "hexahedron"),
    (34, "line3", "edge_3"),
    (35, "quad9", "quadrilateral_9 quad_9"),
    (36, "triangle6", "triangle_6 tri_6"),
    (37, "quad8", "quadrilateral_8 quad_8"),
    (38, "tetra10", "tetrahedron_10 tet_10"),
    (39, "pyramid13", "pyramid_13"),
    (40, "wedge15", "wedge_15"),
    (41, "wedge18", "wedge_18"),
    (48, "hexahedron20", "hexahedron_20 hex_20"),
    (50, "hexahedron27", "hexahedron_27 hex_27"),
]
_BY_CODE = {code: name for code, name, _ in _TYPES}
_BY_NAME = {theirs: code for code, _, names in _TYPES for theirs in names.split()}
_BY_NAME |= {"polyvertex": 1, "polyline": 2, "polygon": 3}  # These have any number of nodes.
_SIZES = {code: len(CELL_TYPES[name].nodes) for code, name in _BY_CODE.items()}
_KINDS = {"float": "f", "int": "i", "uint": "u", "char": "i", "uchar": "u"}


def read(file: Path) -> RawMesh:
    root = ElementTree.parse(file).getroot()
    if root.tag != "Xdmf":
        raise Damaged("it is XML, but no Xdmf")
    includes = [include for tag in ("Domain", "Grid") for include in root.iterfind(f".//{tag}/{{*}}include")]
    if any(include.get("href") for include in includes):
        raise Unsupported("an xi:include of another file", "Export one mesh, at one time step.")
    document = _Document(file, root)
    return joined([document.mesh(grid) for grid in root.iterfind("Domain/Grid")])


def cells_of(kind: str, values: Array, size: int | None = None) -> Cells:
    """The cells of a topology of this type. `size` is the number of nodes of each, if the file gives it."""
    if kind.lower() == "mixed":
        return _mixed(values.ravel().astype(np.int64))
    if kind.lower() not in _BY_NAME:
        raise Unsupported(f"XDMF topologies of the type {excerpt(kind)}")
    code = _BY_NAME[kind.lower()]
    size = _SIZES.get(code) or size or (values.shape[1] if values.ndim == 2 else code)
    return [_named(code, values.reshape(-1, size).astype(np.int64))]


def _named(code: int, table: Array) -> tuple[str, Array]:
    if code in _BY_CODE:
        return _BY_CODE[code], table
    return ("vertex", table) if code == 1 else polylines(table) if code == 2 else faces(table)


def _mixed(values: Array) -> Cells:
    """A cell is its type, its number of nodes if the type does not fix it, and its nodes."""

    def length(cell: Array, at: int) -> int:
        if cell[at] in _SIZES:
            return 1 + _SIZES[cell[at]]
        if cell[at] not in (1, 2, 3):
            raise Unsupported(f"XDMF's polyhedra and cells of third or higher order (type {cell[at]})")
        return 2 + cell[at + 1]

    starts = record_starts(values, length)
    codes = values[starts]
    firsts = starts + 1 + (codes <= 3)
    sizes = np.append(starts[1:], len(values)) - firsts
    return [_named(code, table) for code, table in grouped(values, firsts, sizes, codes)]


class _Document:
    def __init__(self, file: Path, root: Element) -> None:
        self._file = file
        self._root = root

    def mesh(self, grid: Element) -> RawMesh:
        grid = self._resolved(grid)
        kind = grid.get("GridType", "Uniform").lower()
        if kind in ("collection", "tree"):
            parts = (self.mesh(child) for child in grid.iterfind("Grid"))
            if grid.get("CollectionType", "").lower() == "temporal":
                return at_all_times((part for part in parts if part.cells), "a temporal collection")
            return joined(list(parts))
        if kind == "subset" or (grid.find("Topology") is None and grid.find("Geometry") is None):
            return joined([])  # It only adds data to the mesh of another grid.
        cells = self._cells(self._child(grid, "Topology"))
        return RawMesh(self._points(self._child(grid, "Geometry")), cells)

    def _child(self, grid: Element, tag: str) -> Element:
        """The grid's own element, or the one that it includes, if the file has no other."""
        found = grid.findall(tag) or self._root.findall(f".//{tag}")
        if len(found) > 1:
            raise Unsupported(f"a grid that takes its {tag} by xi:include from one of several")
        return self._resolved(found[0])

    def _resolved(self, element: Element) -> Element:
        """The element that this one refers to, or itself."""
        reference = element.get("Reference")
        if reference is None:
            return element
        path = ((element.text or "") if reference == "XML" else reference).strip()
        target = self._root.find("./" + path.removeprefix("/Xdmf").removeprefix("/"))
        if target is None or "Reference" in target.attrib:
            raise Unsupported(f"the Reference {excerpt(path)}")
        return target

    def _cells(self, topology: Element) -> Cells:
        kind = topology.get("TopologyType") or topology.attrib["Type"]
        if "mesh" in kind.lower():
            raise Unsupported(f"XDMF's structured topologies ({kind})", "Export it as an unstructured grid.")
        if "Order" in topology.attrib:
            raise Unsupported("a Topology with its own Order of nodes")
        values = self._array(topology.findall("DataItem")[0])
        cells = cells_of(kind, values, int(topology.get("NodesPerElement", 0)))
        return [(name, block - int(topology.get("BaseOffset", 0))) for name, block in cells]

    def _points(self, geometry: Element) -> Array:
        kind = (geometry.get("GeometryType") or geometry.get("Type", "XYZ")).upper()
        arrays = [self._array(item) for item in geometry.iterfind("DataItem")]
        if kind in ("X_Y", "X_Y_Z"):
            return np.column_stack([array.ravel() for array in arrays])
        if kind not in ("X", "XY", "XYZ"):
            raise Unsupported(f"XDMF geometries of the type {excerpt(kind)}")
        return arrays[0] if arrays[0].ndim == 2 and arrays[0].shape[1] <= 3 else arrays[0].reshape(-1, len(kind))

    def _array(self, item: Element) -> Array:
        item = self._resolved(item)
        kind = item.get("ItemType", "Uniform")
        if kind.lower() != "uniform":
            raise Unsupported(f"a DataItem of the type {excerpt(kind)}")
        text = (item.text or "").strip()
        form = item.get("Format", "XML").upper()
        if form == "HDF":
            name, _, path = text.rpartition(":")
            with opened(beside(self._file, name)) as store:
                return values_of(store[path])
        number = (item.get("NumberType") or item.get("DataType", "Float")).lower()
        dtype = _KINDS[number] + ("1" if number.endswith("char") else item.get("Precision", "4"))
        shape = [int(word) for word in item.attrib["Dimensions"].split()]
        if form == "XML":
            values = numbers(text.encode(), dtype)
        elif form == "BINARY" and item.get("Compression", "Raw") == "Raw":
            cursor = Cursor(beside(self._file, text).read_bytes(), ">" if item.get("Endian") == "Big" else "<")
            cursor.position = int(item.get("Seek", 0))
            values = cursor.array(math.prod(shape), dtype)
        else:
            raise Unsupported(f"a DataItem in the format {excerpt(form)} {item.get('Compression', '')}".rstrip())
        require_count("numbers in a DataItem", math.prod(shape), len(values))
        return values.reshape(shape)
