"""VTK's legacy format, in all its versions, as text or binary."""

import math
import re
from pathlib import Path

import numpy as np

from ...base.arrays import Array
from ...base.names import excerpt
from . import vtk_cells
from .contents import Damaged, RawMesh, Unsupported, grid_cells, record_starts, require_count
from .scanning import Cursor, content_of, integers, reals
from .vtk_cells import CellList

_TYPES = {"char": "i1", "short": "i2", "int": "i4", "long": "i8", "long_long": "i8", "vtkidtype": "i4"}
_TYPES |= {f"unsigned_{name}": dtype.replace("i", "u") for name, dtype in _TYPES.items()}
_TYPES |= {"signed_char": "i1", "float": "f4", "double": "f8"}
_POLYDATA = {
    "VERTICES": vtk_cells.VERTICES,
    "LINES": vtk_cells.POLYLINES,
    "POLYGONS": vtk_cells.POLYGONS,
    "TRIANGLE_STRIPS": vtk_cells.STRIPS,
}
_GRIDS = ("STRUCTURED_POINTS", "STRUCTURED_GRID", "RECTILINEAR_GRID")
_GRID_CODES = {"vertex": 1, "line": 3, "quad": 9, "hexahedron": 12}

# The heading of each section that the mesh depends on, by the arguments that it has. The heading of an array of data
# has two counts and a type, so none is mistaken for these, whatever its name.
_ARGUMENTS = {
    rb"POINTS|[XYZ]_COORDINATES": rb"\s+\d+\s+[a-z]\w*",
    rb"CELLS|VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS": rb"\s+\d+\s+\d+\b(?![ \t]+[a-z])",
    rb"CELL_TYPES|POINT_DATA|CELL_DATA": rb"\s+\d+\b(?![ \t]+\d+[ \t]+[a-z])",
    rb"DIMENSIONS|ORIGIN|SPACING|ASPECT_RATIO": rb"(?:\s+[-+.\d]\S*){3}",
    rb"EXTENT": rb"(?:\s+-?\d+){6}",
    rb"DIRECTION": rb"(?:\s+[-+.\d]\S*){9}",
    rb"OFFSETS|CONNECTIVITY": rb"\s+[a-z]\w*",
    rb"vtkGhost(?:Type|Levels)": rb"\s+1\s+\d+\s+[a-z]\w*",
    rb"SCALARS\s+vtkGhost(?:Type|Levels)": rb"\s+[a-z]\w*(?:\s+1)?\s+LOOKUP_TABLE\s+\S+",
}
_ANY_HEADING = b"|".join(b"(?:%b)%b" % pair for pair in _ARGUMENTS.items())
_HEADING = re.compile(rb"\s*(%b)[ \t]*(?:\r\n?|\n)?" % _ANY_HEADING, re.IGNORECASE)
_LATER_HEADING = re.compile(rb"[\r\n][ \t]*(?=[a-z])(?:%b)" % _ANY_HEADING, re.IGNORECASE)
_DATA = re.compile(rb"\s*(FIELD|METADATA)\b", re.IGNORECASE)
_START = re.compile(rb"\s*#\s*vtk.*?[\r\n]\s*(ASCII|BINARY)\s+DATASET\s+(\w+)", re.IGNORECASE | re.DOTALL)


def read(file: Path) -> RawMesh:
    cursor = Cursor(content_of(file))
    start = cursor.match(_START)
    if not start:
        raise Damaged("it does not start as a VTK data set does")
    cursor.order = ">" if start[1].upper() == b"BINARY" else None
    dataset = start[2].decode().upper()
    if dataset not in ("UNSTRUCTURED_GRID", "POLYDATA", *_GRIDS):
        raise Unsupported(f"VTK data sets of the kind {dataset}", "Merge it into an unstructured grid.")
    sections = _Sections(cursor)
    if dataset in _GRIDS:
        points, lists = _grid(dataset, sections.arrays)
    else:
        points = sections.arrays["POINTS"]
        lists = _unstructured(sections) if dataset == "UNSTRUCTURED_GRID" else _polydata(sections)
    return RawMesh(points, vtk_cells.cells_of(lists, sections.ghosts["CELL_DATA"], sections.ghosts["POINT_DATA"]))


class _Sections:
    """The sections of a file that the mesh depends on. Fields, metadata and other data are passed over."""

    def __init__(self, cursor: Cursor) -> None:
        self.arrays: dict[str, Array] = {}
        self.lists: dict[str, CellList] = {}
        self.ghosts: dict[str, dict[str, Array]] = {"POINT_DATA": {}, "CELL_DATA": {}}
        self._cursor = cursor
        self._data: tuple[str, int] | None = None  # Whether the data are of points or of cells, and their count.
        self._within_data = False
        while heading := self._heading():
            self._read(heading[0], heading[1:])

    def _heading(self) -> list[str]:
        """The words of the next heading, in upper case, or none at the end."""
        cursor = self._cursor
        heading = cursor.match(_HEADING)
        if not heading and (self._within_data or cursor.match(_DATA)):
            later = _LATER_HEADING.search(cursor.content, cursor.position - 1)
            cursor.position = later.start() if later else len(cursor.content)
            heading = cursor.match(_HEADING)
        if not heading and (word := cursor.word().rstrip(b"\0")):
            raise Damaged(f"it has {excerpt(word.decode(errors='replace'), 30)} where a section should start")
        return heading[1].decode(errors="replace").upper().split() if heading else []

    def _read(self, keyword: str, words: list[str]) -> None:
        cursor = self._cursor
        self._within_data = keyword in self.ghosts or "VTKGHOST" in keyword or keyword == "SCALARS"
        if keyword in self.ghosts:
            self._data = (keyword, int(words[0]))
        elif self._within_data:
            self._read_ghosts(*(words[:2] if keyword == "SCALARS" else (keyword, words[2])))
        elif keyword in self.arrays or keyword in self.lists:
            raise Unsupported(f"a second {keyword} section", "Save one data set in a file.")
        elif keyword == "POINTS":
            self.arrays[keyword] = cursor.table(int(words[0]), 3, _dtype(words[1]))
        elif keyword.endswith("_COORDINATES"):
            self.arrays[keyword] = cursor.array(int(words[0]), _dtype(words[1]))
        elif keyword == "CELL_TYPES":
            self.arrays[keyword] = cursor.array(int(words[0]), "i4")
        elif keyword == "CELLS" or keyword in _POLYDATA:
            self.lists[keyword] = self._read_cells(_POLYDATA.get(keyword, 0), int(words[0]), int(words[1]))
        else:
            self.arrays[keyword] = integers(words) if keyword in ("DIMENSIONS", "EXTENT") else reals(words)

    def _read_ghosts(self, name: str, kind: str) -> None:
        if self._data:
            owner, count = self._data
            spelt = next(known for known in vtk_cells.GHOST_ARRAYS if known.upper() == name)
            self.ghosts[owner][spelt] = self._cursor.array(count, _dtype(kind))

    def _read_cells(self, code: int, count: int, size: int) -> CellList:
        cursor = self._cursor
        if cursor.content[cursor.position : cursor.position + 40].lstrip()[:7].upper() == b"OFFSETS":
            offsets = cursor.array(count, _dtype(self._heading()[1]))
            nodes = cursor.array(size, _dtype(self._heading()[1]))
            return vtk_cells.with_offsets(code, offsets[1:], nodes)
        values = cursor.array(size, "i4")
        starts = record_starts(values, lambda cell, at: 1 + cell[at])
        require_count("cells", count, len(starts))
        return CellList(np.full(count, code), starts + 1, values[starts], values)


def _dtype(name: str) -> str:
    return _TYPES.get(name.lower()) or np.dtype(name.lower().removeprefix("vtktype")).str


def _unstructured(sections: _Sections) -> list[CellList]:
    if "CELLS" not in sections.lists:
        return []
    cells = sections.lists["CELLS"]
    codes = sections.arrays["CELL_TYPES"] if len(cells.codes) else cells.codes
    require_count("cells", len(cells.codes), len(codes))
    return [cells._replace(codes=codes)]


def _polydata(sections: _Sections) -> list[CellList]:
    return [sections.lists[keyword] for keyword in _POLYDATA if keyword in sections.lists]


def _grid(dataset: str, arrays: dict[str, Array]) -> tuple[Array, list[CellList]]:
    first = arrays["EXTENT"][::2] if "EXTENT" in arrays else np.zeros(3)
    shape = (arrays["EXTENT"][1::2] - first + 1 if "EXTENT" in arrays else arrays["DIMENSIONS"]).tolist()
    name, table = grid_cells(shape)
    if dataset == "STRUCTURED_GRID":
        points = arrays["POINTS"]
    elif dataset == "RECTILINEAR_GRID":
        axes = [arrays[f"{axis}_COORDINATES"] for axis in "XYZ"]
        require_count("points", math.prod(shape), math.prod(map(len, axes)))
        points = _product(axes)
    else:
        origin = arrays.get("ORIGIN", np.zeros(3))
        spacing = arrays.get("SPACING", arrays.get("ASPECT_RATIO", np.ones(3)))
        lower = origin + first * spacing
        upper = lower + (np.array(shape) - 1) * spacing
        points = _product(list(map(np.linspace, lower, upper, shape)))
        if "DIRECTION" in arrays:
            points = origin + (points - origin) @ arrays["DIRECTION"].reshape(3, 3).T
    require_count("points", math.prod(shape), len(points))
    ends = np.arange(1, len(table) + 1) * table.shape[1]
    return points, [vtk_cells.with_offsets(_GRID_CODES[name], ends, table.ravel())]


def _product(axes: list[Array]) -> Array:
    """The points of a rectilinear grid, with x running fastest."""
    return np.column_stack([values.ravel(order="F") for values in np.meshgrid(*axes, indexing="ij")])
