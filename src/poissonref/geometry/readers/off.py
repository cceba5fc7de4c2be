"""Geomview's OFF, with any of its prefixes, as text or binary."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ...base.arrays import Array
from .contents import Cells, Damaged, RawMesh, Unsupported, faces, require_count
from .scanning import Cursor, content_of, integers, table, text_of, word_rows

_KEYWORD = r"(?P<texture>ST)?(?P<colour>[Cc])?(?P<normal>N)?(?P<weight>4)?(?P<dimension>n)?(?i:OFF)"
_BINARY = re.compile(rb"\s*(?:#[^\n]*\n\s*)*(\w+)[ \t]+BINARY[^\n]*\n")


def read(file: Path) -> RawMesh:
    cursor = Cursor(content_of(file), ">")
    if binary := cursor.match(_BINARY):
        return _read_binary(cursor, _header(binary[1].decode()))
    rows = word_rows(text_of(file), "#")
    if rows[0][0].isdigit():
        rows.insert(0, ["OFF"])  # The keyword is optional.
    header = _header(rows[0][0])
    counts = [word for word in (header["count"], *rows.pop(0)[1:]) if word] or rows.pop(0)
    dim = 3
    if header["dimension"] and len(counts) in (1, 4):
        dim = _dimension(int(counts.pop(0)))
        counts = counts or rows.pop(0)
    point_count, face_count = integers(counts[:2]).tolist()

    width = dim + bool(header["weight"])
    if len(counts) > 3 or not _has_a_line_each(rows, point_count, face_count):
        words = [*counts[3:], *(word for row in rows for word in row)]
        rows = _in_rows(words, point_count, width + _further_columns(header))
    elif width == 3 and all(len(row) == 2 for row in rows[:point_count]):
        width = 2
    polygons = [row[1 : 1 + int(row[0])] for row in rows[point_count : point_count + face_count] if _is_face(row)]
    further = sum(_is_face(row) and int(row[0]) > 2 for row in rows[point_count + face_count :])  # Edges may follow.
    require_count("faces", face_count, len(polygons) + further)
    points = table(rows[:point_count], 0, width)
    return RawMesh(_positions(points, header), _by_size(list(map(int, polygon)) for polygon in polygons))


def _header(word: str) -> re.Match[str]:
    header = re.fullmatch(_KEYWORD + r"(?P<count>\d*)", word) or re.fullmatch(
        _KEYWORD + r"(?P<count>\d*)", word.upper()
    )
    if header is None:
        raise Damaged("it does not start with OFF")
    return header


def _dimension(dim: int) -> int:
    if not 1 <= dim <= 3:
        raise Unsupported(f"an nOFF file with {dim} coordinates", "Give points with at most three.")
    return dim


def _further_columns(header: re.Match[str]) -> int:
    return 2 * bool(header["texture"]) + 4 * bool(header["colour"]) + 3 * bool(header["normal"])


def _positions(points: Array, header: re.Match[str]) -> Array:
    return points[:, :-1] / points[:, -1:] if header["weight"] else points


def _has_a_line_each(rows: list[list[str]], point_count: int, face_count: int) -> bool:
    """The format allows line breaks anywhere, but only with a line each can a vertex or a face have further columns."""
    vertices = rows[:point_count]
    polygons = rows[point_count : point_count + face_count]
    if len(polygons) < face_count or len({min(len(row), 3) for row in vertices}) > 1:
        return False
    return all(map(_is_face, polygons))


def _is_face(row: list[str]) -> bool:
    return row[0].isdigit() and len(row) > int(row[0])


def _in_rows(words: list[str], point_count: int, width: int) -> list[list[str]]:
    """A row for each vertex and each face."""
    start = point_count * width
    if start > len(words):
        raise Damaged("it ends within its vertices")
    rows = [words[first : first + width] for first in range(0, start, width)]
    while start < len(words):
        if not words[start].isdigit():
            raise Damaged("its counts do not fit its vertices and faces")
        rows.append(words[start : start + 1 + int(words[start])])
        start += len(rows[-1])
    return rows


def _read_binary(cursor: Cursor, header: re.Match[str]) -> RawMesh:
    width = (_dimension(cursor.integer()) if header["dimension"] else 3) + bool(header["weight"])
    point_count, face_count, _ = cursor.array(3, "i4").tolist()
    points = cursor.table(point_count, width + _further_columns(header), "f4")[:, :width]
    polygons = []
    for _ in range(face_count):
        polygons.append(cursor.array(cursor.integer(), "i4").tolist())
        cursor.array(cursor.integer(), "f4")  # Its colour.
    if cursor.word():
        raise Damaged(f"it goes on after its count of {face_count} faces")
    return RawMesh(_positions(points, header), _by_size(polygons))


def _by_size(polygons: Iterable[Sequence[int]]) -> Cells:
    groups = defaultdict(list)
    for polygon in polygons:
        groups[len(polygon)].append(polygon)
    return [faces(np.array(group, dtype=np.int64)) for group in groups.values()]
