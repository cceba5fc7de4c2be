"""AFLR's UGRID, as text or in the binary form that the name gives, as in part.b8.ugrid."""

import re
from pathlib import Path

from ..meshing.cell_types import CELL_TYPES
from .contents import RawMesh
from .scanning import Cursor, content_of

_BINARY = re.compile(r".*\.(?P<little>l?)(?P<kind>[br])(?P<real>[48])(?P<long>l?)\.ugrid")
_FACES = ("triangle", "quad")
_SOLIDS = ("tetra", "pyramid", "wedge", "hexahedron")


def read(file: Path) -> RawMesh:
    form = _BINARY.fullmatch(file.name.lower())
    cursor = Cursor(file.read_bytes(), "<" if form["little"] else ">") if form else Cursor(content_of(file))
    real = f"f{form['real']}" if form else "f8"
    whole = "i8" if form and form["long"] else "i4"
    marks = 1 if form and form["kind"] == "r" else 0  # Fortran puts the length of a record before and after it.

    cursor.array(marks, "i4")
    point_count, *counts = cursor.array(7, whole).tolist()
    cursor.array(2 * marks, "i4")
    points = cursor.table(point_count, 3, real)
    cells = []
    for name, count in zip(_FACES + _SOLIDS, counts, strict=True):
        if name == _SOLIDS[0]:
            cursor.array(sum(counts[: len(_FACES)]), whole)  # The labels of the faces.
        table = cursor.table(count, CELL_TYPES[name].corners, whole) - 1
        cells.append((name, table[:, [1, 0, 3, 4, 2]] if name == "pyramid" else table))
    return RawMesh(points, cells)
