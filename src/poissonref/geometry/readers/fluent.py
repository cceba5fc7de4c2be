"""Ansys Fluent's MSH, where it lists the nodes of its cells or is a surface."""

import re
from pathlib import Path

import numpy as np

from ...base.arrays import Array
from ..meshing.cell_types import CELL_TYPES
from .contents import Cells, Damaged, RawMesh, Unsupported, by_tags, faces, grouped, record_starts, require_count
from .scanning import Cursor, content_of, numbers

_NODES, _CELLS, _FACES = 10, 12, 13
_TYPES = {1: "triangle", 2: "tetra", 3: "quad", 4: "hexahedron", 5: "pyramid", 6: "wedge"}
_ANY_SIZE = (0, 5)  # The types of face that start with their number of nodes.
_SECTION = re.compile(rb"\s*\(\s*(\d+)")
_HEADER = re.compile(rb"\s*\(([0-9a-fA-F\s]*)\)")
_BODY = re.compile(rb"\s*\(")
_LINE_END = re.compile(rb"\r?\n")
_BRACKET = re.compile(rb'(?:"[^"]*"|[^()"])*+([()])')


def read(file: Path) -> RawMesh:
    cursor = Cursor(content_of(file))
    dim = 3
    tags = []
    points = []
    cells: Cells = []
    sides: Cells = []
    announced = 0
    while section := cursor.match(_SECTION):
        precision, kind = divmod(int(section[1]), 1000)  # 0 is text, 2 single and 3 double precision.
        depth = 1
        if kind == 2 and not precision:
            dim = int(cursor.until(b")"))
        elif kind in (_NODES, _CELLS, _FACES) and (header := cursor.match(_HEADER)):
            zone, first, last, *more = (int(word, 16) for word in header[1].split())
            count = last - first + 1
            if kind == _CELLS and last and (not zone or more[0]):  # A zone of type 0 is dead.
                announced = max(announced, count)
            if cursor.match(_BODY):
                depth = 2
                cursor.order = "<" if precision else None
                size = 4 if precision == 2 else 8
                if kind == _NODES:
                    points.append(_table(cursor, count, more[1] if more[1:] else dim, f"f{size}"))
                    tags.append(np.arange(first, last + 1))
                elif kind == _CELLS and more[0] and more[1] in _TYPES:
                    name = _TYPES[more[1]]
                    cells.append((name, _table(cursor, count, CELL_TYPES[name].corners, f"i{size}")))
                elif kind == _FACES and not announced:
                    sides += _faces(cursor, count, more[1], f"i{size}")
        _close(cursor, depth, binary=precision > 0)
    if cursor.word():
        raise Damaged("it has text outside its sections")
    if announced > sum(len(block) for _, block in cells):
        raise Unsupported("a Fluent mesh whose cells are given only by their faces")
    if not points:
        raise Damaged("it has no nodes")
    return by_tags(np.concatenate(tags), np.concatenate(points), cells or sides)


def _table(cursor: Cursor, rows: int, columns: int, dtype: str) -> Array:
    if cursor.order:
        cursor.match(_LINE_END)
        return cursor.table(rows, columns, dtype)
    text = cursor.until(b")")
    values = numbers(text, dtype) if dtype[0] == "f" else np.array([int(word, 16) for word in text.split()])
    require_count("numbers in a zone", rows * columns, len(values))
    return values.reshape(rows, columns)


def _faces(cursor: Cursor, count: int, size: int, dtype: str) -> Cells:
    """A face lists its nodes, and then the cells on its two sides."""
    if size not in _ANY_SIZE:
        return [faces(_table(cursor, count, size + 2, dtype)[:, :size])]
    if cursor.order:
        raise Unsupported("faces of mixed types in a binary Fluent mesh")
    values = np.array([int(word, 16) for word in cursor.until(b")").split()])
    starts = record_starts(values, lambda face, at: face[at] + 3)
    require_count("faces in a zone", count, len(starts))
    return [faces(table) for _, table in grouped(values, starts + 1, values[starts])]


def _close(cursor: Cursor, depth: int, binary: bool) -> None:
    """Move past the end of the section."""
    if binary:
        cursor.until(b"End of Binary Section")
        depth = 1
    while depth:
        bracket = cursor.match(_BRACKET)
        if not bracket:
            raise Damaged("it ends within a section")
        depth += 1 if bracket[1] == b"(" else -1
