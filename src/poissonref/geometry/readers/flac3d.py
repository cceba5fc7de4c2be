"""FLAC3D's grids, as text or binary."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from .contents import Cells, Damaged, RawMesh, Unsupported, by_tags
from .scanning import UNENDED_LINE, Cursor, content_of, integers, table, text_of, word_rows

# For zones and for faces by their numbers of nodes: our name, and the column of each of our corners.
_TYPES = {
    ("Z", 4): ("tetra", [0, 1, 2, 3]),
    ("Z", 5): ("pyramid", [0, 1, 4, 2, 3]),
    ("Z", 6): ("wedge", [0, 1, 3, 2, 4, 5]),
    ("Z", 8): ("hexahedron", [0, 1, 4, 2, 3, 6, 7, 5]),
    ("F", 3): ("triangle", [0, 1, 2]),
    ("F", 4): ("quad", [0, 1, 2, 3]),
}


def read(file: Path) -> RawMesh:
    content = content_of(file)
    return _read_binary(Cursor(content, "<")) if b"\0" in content[:8] else _read_text(text_of(file).upper())


def _read_text(text: str) -> RawMesh:
    nodes = []
    elements = defaultdict(list)
    keyword = ""
    for keyword, *words in word_rows(text, "*"):
        if keyword in ("G", "GRIDPOINT"):
            nodes.append(words)
        elif keyword in ("Z", "ZONE", "F", "FACE"):  # Its type, such as B8, its number and its nodes.
            if words[0][1:] != str(len(words) - 2):
                raise Damaged(f"a cell of the type {words[0]} has {len(words) - 2} nodes")
            elements[keyword[0], len(words) - 2].append(list(map(int, words[2:])))
    points = table(nodes, 1, min(4, len(nodes[0])))
    mesh = by_tags(table(nodes, 0, 1, integers).ravel(), points, _cells(elements))
    stops_in_a_cell = keyword in ("Z", "ZONE", "F", "FACE") and text.rpartition("\n")[2].strip()[:1].isalpha()
    return mesh._replace(open_end=UNENDED_LINE if stops_in_a_cell else "")


def _read_binary(cursor: Cursor) -> RawMesh:
    cursor.array(2, "u4")  # The version.
    nodes = cursor.array(cursor.integer("u4"), [("tag", "u4"), ("point", "f8", (3,))])
    elements = defaultdict(list)
    for kind in "ZF":
        for _ in range(cursor.integer("u4")):
            _, size = cursor.array(2, "u4").tolist()
            elements[kind, size].append(cursor.array(size, "u4").tolist())
        for _ in range(cursor.integer("u4")):  # Each group has a name, a slot and its members.
            cursor.array(cursor.integer("u2"), "u1")
            cursor.array(cursor.integer("u2"), "u1")
            cursor.array(cursor.integer("u4"), "u4")
    return by_tags(nodes["tag"], nodes["point"], _cells(elements))


def _cells(elements: dict[tuple[str, int], list[list[int]]]) -> Cells:
    cells = []
    for (kind, size), rows in elements.items():
        if (kind, size) == ("Z", 7):
            raise Unsupported("FLAC3D's degenerate bricks (B7)", "Split them into wedges, pyramids or tetrahedra.")
        if (kind, size) not in _TYPES:
            raise Unsupported(f"FLAC3D's {'zones' if kind == 'Z' else 'faces'} with {size} nodes")
        name, order = _TYPES[kind, size]
        cells.append((name, np.array(rows)[:, order]))
    return cells
