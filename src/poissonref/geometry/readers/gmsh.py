"""Gmsh's MSH 1, 2 and 4, as text or binary."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from ..meshing.cell_types import CELL_TYPES
from ..meshing.high_order import node_count
from . import fluent
from .contents import Cells, Damaged, RawMesh, Unsupported, by_tags, grouped, record_starts, reordered, require_count
from .scanning import Cursor, content_of, numbers

_NAMES = """line triangle quad tetra hexahedron wedge pyramid line3 triangle6 quad9 tetra10 hexahedron27 wedge18
pyramid14 vertex quad8 hexahedron20 wedge15 pyramid13"""
_TYPES = dict(enumerate(_NAMES.split(), start=1))
_SIZES = {code: 1 if name == "vertex" else len(CELL_TYPES[name].nodes) for code, name in _TYPES.items()}
_FROM_THIRD_ORDER = {  # The types of the complete cells. `Mesh` refuses the orders that are too high for it.
    "line": (26, 27, 28, 62, 63, 64, 65, 66),
    "triangle": (21, 23, 25, 42, 43, 44, 45, 46),
    "quad": (36, 37, 38, 47, 48, 49, 50, 51),
    "tetra": (29, 30, 31, 71, 72, 73, 74, 75),
    "hexahedron": (92, 93, 94, 95, 96, 97, 98),
}
for _family, _codes in _FROM_THIRD_ORDER.items():
    for _order, _code in enumerate(_codes, start=3):
        _SIZES[_code] = node_count(_family, _order)
        _TYPES[_code] = f"{_family}{_SIZES[_code]}"
_IRREGULAR = {34: "polygons", 35: "polyhedra", 69: "polygons", 140: "trihedra"}
_MIDDLES = {
    "tetra": "01 12 20 03 23 13",
    "hexahedron": "01 03 04 12 15 23 26 37 45 47 56 67 0123 0145 0347 1256 2367 4567 01234567",
    "wedge": "01 02 03 12 14 25 34 35 45 0134 0235 1245",
    "pyramid": "01 03 04 12 14 23 24 34 0123",
}
_SECTION = re.compile(rb"[^$]*\$(\w*)[ \t]*(?:\r\n?|\n)?")

Nodes = tuple[Array, Array]  # The tags and the points.


class Sections(NamedTuple):
    """The mesh, and what the values on it need. The layout has the `labels` and `entities` of each block of cells."""

    mesh: RawMesh
    node_tags: Array
    layout: Any
    others: list[tuple[bytes, bytes]]


def read(file: Path) -> RawMesh:
    cursor = Cursor(content_of(file))
    if cursor.next_word().startswith(b"("):  # Fluent's files have the same suffix.
        return fluent.read(file)
    return read_sections(cursor).mesh


def read_sections(cursor: Cursor) -> Sections:
    layout = None
    others = []
    nodes = [(np.zeros(0, dtype=np.int64), np.zeros((0, 3)))]
    cells: Cells = []
    while section := cursor.match(_SECTION):
        name = section[1]
        end = b"$End" + name
        if name in (b"NOD", b"ELM"):
            layout = layout or _Version1(cursor)
            end = b"$END" + name
        if name == b"MeshFormat":
            layout = _layout(cursor)
        elif layout and name in (b"NOD", b"Nodes", b"ParametricNodes"):
            nodes += layout.parametric_nodes() if name == b"ParametricNodes" else layout.nodes()
        elif layout and name in (b"ELM", b"Elements"):
            cells += [reordered(_TYPES[code], table, _MIDDLES) for code, table in layout.elements(end)]
        else:
            others.append((name, cursor.until(end)))
        if cursor.until(end).strip():
            raise Damaged(f"its section ${name.decode()} holds more than its count")
        cursor.position += len(end)
    if layout is None:
        raise Damaged("it has no section $MeshFormat")
    tags, points = (np.concatenate(arrays) for arrays in zip(*nodes, strict=True))
    return Sections(by_tags(tags, points, cells), tags, layout, others)


def _layout(cursor: Cursor) -> Any:
    version, binary, size = cursor.line().split()[:3]
    cursor.order = None
    if int(binary):
        cursor.order = "<"
        if cursor.integer() != 1:
            cursor.order = ">"
    if 2 <= float(version) < 3:
        return _Version2(cursor)
    if float(version) == 4:
        return _Version40(cursor)
    if float(version) == 4.1:
        return _Version41(cursor, f"i{int(size)}")
    raise Unsupported(f"version {float(version):g} of Gmsh's format", "Save the mesh as version 2.2 or 4.1.")


def _size(code: int) -> int:
    """The number of nodes of an element."""
    if code in _SIZES:
        return _SIZES[code]
    if code in _IRREGULAR:
        raise Unsupported(f"Gmsh's {_IRREGULAR[code]} (element type {code})", "Mesh it with the ordinary types.")
    if not 0 < code <= max(_IRREGULAR):
        raise Damaged(f"it has an element of type {code}, which Gmsh does not define")
    raise Unsupported(
        f"wedges, pyramids and incomplete cells of third or higher order (Gmsh's element type {code})",
        "Export the mesh at second order, or as simplices with Mesh.SecondOrderIncomplete = 0.",
    )


def _tagged_points(cursor: Cursor, count: int, parameters: int = 0) -> Nodes:
    """Rows of a tag, three coordinates and some parameters."""
    if cursor.order is None:
        rows = cursor.table(count, 4 + parameters, float)
        return rows[:, 0].astype(np.int64), rows[:, 1:4]
    records = cursor.array(count, [("tag", "i4"), ("values", "f8", (3 + parameters,))])
    return records["tag"], records["values"][:, :3]


class _Version2:
    """One list of nodes, and one of elements, in which each has its own type and its own number of labels."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.labels: list[Array] = []  # The tag and the physical group of each element.
        self.entities: list[tuple[int, int]] = []

    def _count(self) -> int:
        """A count is text in a binary file too."""
        count = int(self.cursor.word())
        if self.cursor.order:
            self.cursor.line()
        return count

    def nodes(self) -> list[Nodes]:
        return [_tagged_points(self.cursor, self._count())]

    def parametric_nodes(self) -> list[Nodes]:
        """A node is followed by the dimension and tag of its entity, and on a curve or surface by its parameters."""
        found = []
        for _ in range(self._count()):
            found.append(_tagged_points(self.cursor, 1))
            dim, _ = self.cursor.array(2, "i4")
            self.cursor.array(dim if dim < 3 else 0, float)
        return found

    def elements(self, end: bytes) -> list[tuple[int, Array]]:
        count = self._count()
        content = self.cursor.until(end)
        if self.cursor.order:
            values = np.frombuffer(content, self.cursor.order + "i4", len(content) // 4)
            codes, firsts, labels = self._binary_elements(values)
        else:
            values = numbers(content, int)
            codes, firsts, labels = self._text_elements(values)
        require_count("elements", count, len(codes))
        each = np.arange(len(codes))
        self.labels += [labels[rows.ravel()] for _, rows in grouped(each, each, np.ones_like(each), codes)]
        sizes = np.array([_SIZES.get(code, 0) for code in range(max(_SIZES) + 1)])[codes]
        return list(grouped(values, firsts, sizes, codes))

    def _text_elements(self, values: Array) -> tuple[Array, Array, Array]:
        """Each type, where its nodes start, and its `labels`. A row is: tag, type, number of labels, labels, nodes."""
        starts = record_starts(values, lambda row, at: 3 + row[at + 2] + _size(row[at + 1]))
        groups = values.take(starts + 3, mode="clip") * (values[starts + 2] > 0)
        return values[starts + 1], starts + 3 + values[starts + 2], np.column_stack([values[starts], groups])

    def _binary_elements(self, values: Array) -> tuple[Array, Array, Array]:
        """A run of elements starts with: type, count, number of labels. Each is then: tag, labels, nodes."""
        starts = record_starts(values, lambda run, at: 3 + run[at + 1] * (1 + run[at + 2] + _size(run[at])))
        codes, counts, labels = values[starts[:, None] + np.arange(3)].astype(np.int64).T
        lengths = (np.diff(starts, append=len(values)) - 3) // np.maximum(counts, 1)
        run = np.repeat(np.arange(len(starts)), counts)
        place_in_run = np.arange(len(run)) - (np.cumsum(counts) - counts)[run]
        at_tags = starts[run] + 3 + place_in_run * lengths[run]
        groups = values[at_tags + 1] * (labels[run] > 0)
        return codes[run], at_tags + 1 + labels[run], np.column_stack([values[at_tags], groups])


class _Version1(_Version2):
    def _text_elements(self, values: Array) -> tuple[Array, Array, Array]:
        """A row is: tag, type, two labels, number of nodes, nodes."""
        starts = record_starts(values, lambda row, at: 5 + _size(row[at + 1]))
        return values[starts + 1], starts + 5, values[starts[:, None] + [0, 2]]


class _Version41:
    """Nodes and elements come in blocks, one for each entity of the model and each partition."""

    numbers_of_a_point = 3  # In the list of entities.
    entity_order = (0, 1)  # Where the dimension and the tag stand in the heading of a block.

    def __init__(self, cursor: Cursor, size_type: str = "i8") -> None:
        self.cursor = cursor
        self.size_type = size_type
        self.tag_type = size_type
        self.labels: list[Array] = []  # As in version 2, but the groups belong to the entities.
        self.entities: list[tuple[int, ...]] = []

    def _counts(self) -> list[int]:
        """The numbers of blocks and of items. The least and greatest tags follow."""
        return self.cursor.array(4, self.size_type)[:2].tolist()

    def _block_of_nodes(self) -> Nodes:
        dim, _, parametric = self.cursor.array(3, "i4").tolist()
        count = self.cursor.integer(self.size_type)
        tags = self.cursor.array(count, self.tag_type)
        return tags, self.cursor.table(count, 3 + dim * bool(parametric), float)[:, :3]

    def nodes(self) -> list[Nodes]:
        blocks, _ = self._counts()
        return [self._block_of_nodes() for _ in range(blocks)]

    parametric_nodes = nodes

    def elements(self, end: bytes) -> list[tuple[int, Array]]:
        blocks, _ = self._counts()
        found = []
        for _ in range(blocks):
            *entity, code = self.cursor.array(3, "i4").tolist()
            count = self.cursor.integer(self.size_type)
            table = self.cursor.table(count, 1 + _size(code), self.tag_type)
            found.append((code, table[:, 1:]))
            self.labels.append(table[:, :1] * [1, 0])
            self.entities.append(tuple(entity[place] for place in self.entity_order))
        return found


class _Version40(_Version41):
    numbers_of_a_point = 6
    entity_order = (1, 0)

    def __init__(self, cursor: Cursor) -> None:
        super().__init__(cursor)
        self.tag_type = "i4"

    def _counts(self) -> list[int]:
        return self.cursor.array(2, self.size_type).tolist()

    def _block_of_nodes(self) -> Nodes:
        _, dim, parametric = self.cursor.array(3, "i4").tolist()
        return _tagged_points(self.cursor, self.cursor.integer(self.size_type), dim * bool(parametric))
