"""SU2's native format, with any number of zones."""

import re
from pathlib import Path

import numpy as np

from ..meshing.cell_types import CELL_TYPES
from .contents import Cells, Damaged, RawMesh, Unsupported, joined, require_count
from .scanning import integers, table, text_of, word_rows

_TYPES = {3: "line", 5: "triangle", 9: "quad", 10: "tetra", 12: "hexahedron", 13: "wedge", 14: "pyramid"}
_POINT_MARKER = 1
_SETTING = re.compile(r"\n[ \t]*([A-Z]\w*)[ \t]*=([^\n%]*)")


def read(file: Path) -> RawMesh:
    _, *pieces = _SETTING.split("\n" + text_of(file))
    zones: list[list[tuple[str, str, str]]] = [[]]
    announced = None
    for keyword, value, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if keyword == "NZONE":
            announced = int(value)
        elif keyword == "NDIME" and any(section[0] == keyword for section in zones[-1]):
            zones.append([])
        zones[-1].append((keyword, value, body))
    require_count("zones", announced or len(zones), len(zones))
    return joined([_zone(zone) for zone in zones])


def _zone(sections: list[tuple[str, str, str]]) -> RawMesh:
    values = {keyword: value for keyword, value, _ in sections}
    if missing := [keyword for keyword in ("NDIME", "NELEM", "NPOIN") if keyword not in values]:
        raise Damaged(f"it has no {missing[0]}")
    cells: Cells = []
    for keyword, value, body in sections:
        if keyword not in ("NPOIN", "NELEM", "MARKER_ELEMS"):
            continue
        rows = [row for row in word_rows(body, "%") if not row[0][0].isalpha()]
        require_count(keyword, int(value.split()[0]), len(rows))
        if keyword == "NPOIN":
            points = table(rows, 0, int(values["NDIME"]))
        else:  # The markers count too, since a surface in space is written as markers alone.
            cells += _elements(rows)
    if int(values["NELEM"]) == 0:
        require_count("markers", int(values.get("NMARK", 0)), sum(name == "MARKER_ELEMS" for name, _, _ in sections))
    return RawMesh(points, cells)


def _elements(rows: list[list[str]]) -> Cells:
    """A row is: type, nodes, and perhaps its own number."""
    codes = integers([row[0] for row in rows])
    cells = []
    for code in np.unique(codes[codes != _POINT_MARKER]).tolist():
        if code not in _TYPES:
            raise Unsupported(f"SU2's elements of type {code}", "Export the mesh at first order.")
        alike = [rows[index] for index in np.flatnonzero(codes == code).tolist()]
        cells.append((_TYPES[code], table(alike, 1, 1 + CELL_TYPES[_TYPES[code]].corners, integers)))
    return cells
