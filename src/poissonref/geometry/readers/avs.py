"""AVS's unstructured cell data, as text."""

from collections import defaultdict
from pathlib import Path

from ...base.names import excerpt
from .contents import Damaged, RawMesh, Unsupported, by_tags, require_count
from .scanning import integers, table, text_of, word_rows

# Our name for each type, and the column of each of our corners.
_TYPES = {
    "pt": ("vertex", [0]),
    "line": ("line", [0, 1]),
    "tri": ("triangle", [0, 1, 2]),
    "quad": ("quad", [0, 1, 2, 3]),
    "tet": ("tetra", [0, 1, 3, 2]),
    "pyr": ("pyramid", [1, 2, 3, 4, 0]),
    "prism": ("wedge", [3, 4, 5, 0, 1, 2]),
    "hex": ("hexahedron", [4, 5, 6, 7, 0, 1, 2, 3]),
}
_BINARY_MARK = "\7"


def read(file: Path) -> RawMesh:
    text = text_of(file).lower()
    if text.startswith(_BINARY_MARK):
        raise Unsupported("AVS's binary format")
    header, *rows = word_rows(text, "#")
    if len(header) == 1 and rows and rows[0][0] in ("data", "geom", "data_geom"):
        raise Unsupported("AVS's format with time steps")
    point_count, cell_count = integers(header[:2]).tolist()
    nodes = rows[:point_count]
    elements = rows[point_count : point_count + cell_count]
    require_count("cells", cell_count, len(elements))
    after = rows[point_count + cell_count :][:1]
    if after and after[0][2:] and after[0][2] in _TYPES:
        raise Damaged(f"it holds more cells than its count of {cell_count}")
    by_type = defaultdict(list)
    for row in elements:  # Its number, its material, its type and its nodes.
        by_type[row[2]].append(row)
    cells = []
    for kind, alike in by_type.items():
        if kind not in _TYPES:
            raise Unsupported(f"AVS's cells of the type {excerpt(kind)}", "Export the mesh at first order.")
        name, order = _TYPES[kind]
        cells.append((name, table(alike, 3, 3 + len(order), integers)[:, order]))
    points = table(nodes, 1, min(4, len(nodes[0])))
    return by_tags(table(nodes, 0, 1, integers).ravel(), points, cells)
