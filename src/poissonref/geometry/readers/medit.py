"""Medit's MESH and MESHB, also called the Gamma mesh format."""

import re
from pathlib import Path

from ...base.arrays import Array
from ..meshing.cell_types import CELL_TYPES
from .contents import Cells, Damaged, RawMesh, Unsupported
from .scanning import Cursor, content_of

# The keyword of each type of cell, with its code in a binary file.
_TYPES = {
    ("edges", 5): "line",
    ("triangles", 6): "triangle",
    ("quadrilaterals", 7): "quad",
    ("tetrahedra", 8): "tetra",
    ("prisms", 9): "wedge",
    ("hexahedra", 10): "hexahedron",
    ("pyramids", 49): "pyramid",
    ("edgesp2", 25): "line3",
    ("trianglesp2", 24): "triangle6",
    ("quadrilateralsq2", 27): "quad9",
    ("tetrahedrap2", 30): "tetra10",
    ("hexahedraq2", 33): "hexahedron27",
    ("prismsp2", 86): "wedge18",
    ("pyramidsp2", 87): "pyramid14",
}
_BY_KEYWORD = {keyword: name for (keyword, _), name in _TYPES.items()}
_BY_KEYWORD |= {"hexaedra": "hexahedron", "tetraedra": "tetra", "pentahedra": "wedge", "quadrangles": "quad"}
_BY_CODE = {code: name for (_, code), name in _TYPES.items()}
_OTHER_CELLS = re.compile(
    r"(edges|triangles|quadrilaterals|tetrahedra|prisms|hexahedra|pyramids)[pq]\d\w*|poly\w+|extravertices\w+|bezier\w+"
)
_OTHER_CODES = (*range(34, 40), 46, 47, *range(88, 102))  # Extra vertices, polygons, polyhedra, and orders 3 and 4.
_DIMENSION, _VERTICES, _END = 3, 4, 54
_FIRST_LINE = re.compile(rb"\s*([-\d \t]*)")
_WHOLE_NUMBERS = re.compile(rb"[-\d\s]*")
_KEYWORD = re.compile(rb'(?:[^a-zA-Z"]++|(?<=[\d.])[eEdD]|"[^"]*")*+([a-zA-Z]\w*)')


def read(file: Path) -> RawMesh:
    content = content_of(file)
    if content.lstrip().startswith(b"MFEM"):
        raise Unsupported("MFEM's own mesh format, which shares the suffix with Medit's", "Save the mesh as VTK.")
    binary = content[:4] in (b"\1\0\0\0", b"\0\0\0\1")
    points, cells, ended = _read_binary(content) if binary else _read_text(content)
    if points is None:
        raise Damaged("it has no Vertices")
    # Many programs leave End out. A cut between two sections matters if it may have taken all the cells that count.
    full = any(CELL_TYPES[name].dim == points.shape[1] for name, _ in cells)
    return RawMesh(points, cells, "" if ended or full else "it does not end with End")


def _read_text(content: bytes) -> tuple[Array | None, Cells, bool]:
    cursor = Cursor(re.sub(rb"#[^\r\n]*", b"", content))
    real = "f8"
    dim = 3
    points = None
    cells: Cells = []
    while found := cursor.match(_KEYWORD):
        keyword = found[1].decode().lower()
        if keyword == "end":
            return points, cells, True
        if keyword == "meshversionformatted":
            real = "f4" if cursor.integer() < 2 else "f8"
        elif keyword == "dimension":
            dim = cursor.integer()
        elif keyword == "vertices":
            if points is not None:
                raise Unsupported("a second section of Vertices", "Save one mesh in a file.")
            points = cursor.table(cursor.integer(), dim + 1, real)[:, :dim]
        elif keyword in _BY_KEYWORD:
            count = cursor.integer()
            name = _type_as_written(cursor, found[1].decode(), count)
            table = cursor.table(count, len(CELL_TYPES[name].nodes) + 1, int)
            cells.append((name, table[:, :-1] - 1))
        elif _OTHER_CELLS.fullmatch(keyword):
            raise Unsupported(f"Medit's {found[1].decode()}", "Export ordinary cells of first or second order.")
        elif cursor.next_word() or "end".startswith(keyword):
            continue
        else:
            raise Damaged(f"it ends with {found[1].decode()}")
        if cursor.next_word().lstrip(b"-+.")[:1].isdigit():
            raise Damaged(f"its section {found[1].decode()} holds more than its count")
    return points, cells, False


def _type_as_written(cursor: Cursor, keyword: str, count: int) -> str:
    """The type of the cells that come next. Gmsh writes those of higher order under the first-order keyword.

    That is taken to be so only if the section has one line for each cell, and all its lines are too long alike.
    """
    name = _BY_KEYWORD[keyword.lower()]
    first_line = _FIRST_LINE.match(cursor.content, cursor.position)
    nodes = len(first_line[1].split()) - 1 if first_line else 0  # The last number is a label.
    if nodes <= len(CELL_TYPES[name].nodes):
        return name
    section = _WHOLE_NUMBERS.match(cursor.content, cursor.position)
    widths = [len(line.split()) for line in section[0].splitlines() if line.strip()] if section else []
    if len(widths) != count or set(widths) != {nodes + 1}:
        return name
    for kind in CELL_TYPES.values():
        if kind.name.startswith(name) and len(kind.nodes) == nodes:
            return kind.name
    raise Unsupported(f"Medit's {keyword} with {nodes} nodes each", "Export ordinary cells of first or second order.")


def _read_binary(content: bytes) -> tuple[Array | None, Cells, bool]:
    cursor = Cursor(content, "<" if content[0] else ">")
    _, version = cursor.array(2, "i4")
    real = "f4" if version == 1 else "f8"
    position = "i4" if version < 3 else "i8"
    whole = "i4" if version < 4 else "i8"
    dim = 3
    points = None
    cells: Cells = []
    while cursor.position < len(content):
        code = cursor.integer()
        if code == _END:
            return points, cells, True
        following = cursor.integer(position)
        if code == _DIMENSION:
            dim = cursor.integer()
        elif code == _VERTICES:
            points = cursor.array(cursor.integer(whole), [("point", real, (dim,)), ("label", whole)])["point"]
        elif code in _BY_CODE:
            name = _BY_CODE[code]
            table = cursor.table(cursor.integer(whole), len(CELL_TYPES[name].nodes) + 1, whole)
            cells.append((name, table[:, :-1] - 1))
        elif code in _OTHER_CODES:
            raise Unsupported(
                f"Medit's polygons, polyhedra and cells of third or higher order (keyword {code})",
                "Export ordinary cells of first or second order.",
            )
        elif cursor.position <= following <= len(content):
            cursor.position = following
        elif following == 0:
            return points, cells, True
        else:
            raise Damaged("it ends within a section")
    return points, cells, False
