"""PERMAS's data files."""

import re
from pathlib import Path

import numpy as np

from ...base.arrays import Array
from ...base.names import excerpt
from ..meshing.cell_types import CELL_TYPES
from .contents import Cells, Damaged, RawMesh, Unsupported, by_tags
from .scanning import integers, table, text_of, word_rows

_ELEMENTS = {
    "vertex": "PLOT1 MASS3 MASS6",
    "line": "PLOTL2 FLA2 BECOS BECOC BETAC BECOP BETOP BEAM2 FSCPIPE2",
    "line3": "FLA3 PLOTL3",
    "triangle": "PLOTA3 LOADA3 SHELL3 TRIA3 TRIA3K TRIA3S TRIMS3",
    "triangle6": "PLOTA6 LOADA6 TRIMS6",
    "quad": "LOADA4 PLOTA4 QUAD4 QUAD4S QUAMS4 SHELL4",
    "quad8": "PLOTA8 LOADA8 QUAMS8",
    "quad9": "PLOTA9 LOADA9 QUAMS9",
    "tetra": "TET4",
    "tetra10": "TET10",
    "pyramid": "PYRA5",
    "wedge": "PENTA6",
    "wedge15": "PENTA15",
    "hexahedron": "HEXE8 HEXFO8",
    "hexahedron20": "HEXE20",
    "hexahedron27": "HEXE27",
}
_TYPES = {element: name for name, elements in _ELEMENTS.items() for element in elements.split()}
# Which of our nodes stands in each column. PERMAS goes round a cell, so its corners do not come first.
_ORDERS = {
    "triangle6": [0, 3, 1, 4, 2, 5],
    "quad9": [0, 4, 1, 7, 8, 5, 3, 6, 2],
    "tetra10": [0, 4, 1, 5, 2, 6, 7, 8, 9, 3],
    "wedge15": [0, 6, 1, 7, 2, 8, 9, 10, 11, 3, 12, 4, 13, 5, 14],
}
_COMMAND = re.compile(r"\n[ \t]*\$(\w+)(.*)")


def read(file: Path) -> RawMesh:
    text = text_of(file).upper()
    by_meshio = "WRITTEN BY MESHIO" in text[:100]
    _, *pieces = _COMMAND.split("\n" + re.sub(r"\n\s*&", " ", re.sub("!.*", "", text)))
    commands = pieces[::3]
    if "ELEMENT" in commands[-1:] or ("STRUCTURE" in commands and "END" not in commands):
        raise Damaged("its elements have no $END")
    if commands.count("STRUCTURE") > 1:
        raise Unsupported("several components, each with its own $STRUCTURE", "Save one component in a file.")
    nodes = []
    cells: Cells = []
    for command, options, body in zip(commands, pieces[1::3], pieces[2::3], strict=True):
        if command == "INCLUDE":
            raise Unsupported("PERMAS's $INCLUDE", "Put the included text into the file.")
        if command == "COOR":
            if system := re.search(r"\b(CYL|SPH|RSYS)\w*", options):
                raise Unsupported(f"$COOR in another coordinate system ({system[0]})", "Export Cartesian coordinates.")
            nodes += word_rows(body, "!")
        elif command == "ELEMENT":
            cells.append(_elements(options, word_rows(body, "!"), by_meshio))
    points = table(nodes, 1, min(4, len(nodes[0])))
    return by_tags(table(nodes, 0, 1, integers).ravel(), points, cells)


def _elements(options: str, rows: list[list[str]], by_meshio: bool) -> tuple[str, Array]:
    kind = re.sub(r".*TYPE\s*=\s*(\w*).*", r"\1", options)
    if kind not in _TYPES:
        raise Unsupported(f"PERMAS's elements of the type {excerpt(kind.strip())}")
    name = _TYPES[kind]
    size = 1 if name == "vertex" else len(CELL_TYPES[name].nodes)
    # meshio writes the other types of second order with their nodes in our order, which is not that of PERMAS.
    if name[-1].isdigit() and name not in _ORDERS and not by_meshio:
        raise Unsupported(f"PERMAS's elements of the type {kind}")
    values = integers([word for row in rows for word in row])
    if len(values) % (1 + size):
        raise Damaged(f"an element of the type {kind} does not have {size} nodes")
    return name, values.reshape(-1, 1 + size)[:, 1:][:, np.argsort(_ORDERS.get(name, range(size)))]
