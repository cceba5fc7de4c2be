"""Netgen's VOL."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from .contents import Damaged, RawMesh, Unsupported, require_count, type_with
from .scanning import integers, table, text_of, word_rows

# The column of each of our nodes among Netgen's, whose solids also have the other orientation.
_ORDERS = {
    "triangle6": [0, 1, 2, 5, 3, 4],
    "quad8": [0, 1, 2, 3, 4, 7, 5, 6],
    "tetra": [0, 2, 1, 3],
    "tetra10": [0, 2, 1, 3, 5, 7, 4, 6, 9, 8],
    "pyramid": [0, 3, 2, 1, 4],
    "pyramid13": [0, 3, 2, 1, 4, 7, 6, 8, 5, 9, 12, 11, 10],
    "wedge": [0, 2, 1, 3, 5, 4],
    "wedge15": [0, 2, 1, 3, 5, 4, 7, 8, 6, 13, 14, 12, 9, 11, 10],
    "hexahedron": [0, 3, 2, 1, 4, 7, 6, 5],
    "hexahedron20": [0, 3, 2, 1, 4, 7, 6, 5, 10, 9, 11, 8, 16, 19, 18, 17, 14, 13, 15, 12],
}
# The dimension of the cells of each section, and the column of their first node, which follows their number of nodes.
_SECTIONS = {"volumeelements": (3, 2), "surfaceelements": (2, 5), "surfaceelementsgi": (2, 5)}
_SECTIONS |= {"surfaceelementsuv": (2, 5), "edgesegments": (1, 2), "edgesegmentsgi": (1, 2)}
_SECTIONS |= {"edgesegmentsgi2": (1, 2), "edgesegmentsgi3": (1, 0)}
_KEYWORD = re.compile(r"\n[ \t]*([a-z]\w*)[ \t]*(?=\n|\Z)")


def read(file: Path) -> RawMesh:
    text = text_of(file)
    _, *pieces = _KEYWORD.split("\n" + text.partition("endmesh")[0])  # The geometry may follow the mesh.
    sections = list(zip(pieces[::2], pieces[1::2], strict=True))
    if not sections or sections[0][0] != "mesh3d":
        raise Damaged("it does not start with mesh3d")
    if "endmesh" not in text and not text.rstrip(" \t").endswith("\n"):
        raise Damaged("it ends within a line")
    points = None
    cells = defaultdict(list)
    for keyword, body in sections:
        if keyword == "curvedelements":
            raise Unsupported("Netgen's curvedelements", "Save the mesh before Curve, or after SecondOrder instead.")
        if keyword == "points":
            rows = _rows(keyword, body)
            points = table(rows, 0, min(3, len(rows[0]))) if rows else np.zeros((0, 3))
        elif keyword in _SECTIONS:
            dim, first = _SECTIONS[keyword]
            for row in _rows(keyword, body):
                size = 2 if dim == 1 else int(row[first - 1])
                cells[dim, size].append(row[first : first + size])
        elif keyword.startswith(("volumeelements", "surfaceelements", "edgesegments")):
            raise Unsupported(f"Netgen's section {keyword}")
    if points is None:
        raise Damaged("it has no points")
    blocks = []
    for (dim, size), rows in cells.items():
        name = type_with(dim, size)
        if name is None:
            raise Unsupported(f"Netgen's elements of dimension {dim} with {size} nodes")
        blocks.append((name, table(rows, 0, size, integers)[:, _ORDERS.get(name, slice(None))] - 1))
    return RawMesh(points, blocks)


def _rows(keyword: str, body: str) -> list[list[str]]:
    (count,), *rows = word_rows(body, "#")
    rows = [row for row in rows if row[0] != "surf1"]  # Old files have a line of headings.
    if keyword == "edgesegmentsgi2" and len(rows) == 2 * int(count):  # And two lines for a segment.
        rows = rows[::2]
    require_count(keyword, int(count), len(rows))
    return rows
