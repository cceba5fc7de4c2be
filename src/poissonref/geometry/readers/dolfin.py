"""DOLFIN's XML."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ...base.names import excerpt
from .contents import RawMesh, Unsupported, by_tags, require_count
from .scanning import integers, table

# Our name for each type, and the column of each of our corners.
_TYPES = {
    "interval": ("line", [0, 1]),
    "triangle": ("triangle", [0, 1, 2]),
    "quadrilateral": ("quad", [0, 1, 3, 2]),
    "tetrahedron": ("tetra", [0, 1, 2, 3]),
    "hexahedron": ("hexahedron", [0, 1, 3, 2, 4, 5, 7, 6]),
}


def read(file: Path) -> RawMesh:
    vertices = []
    cells = []
    headers = {}
    for _, element in ElementTree.iterparse(file):
        if element.tag == "vertex":
            vertices.append([element.attrib["index"], *(element.get(axis, "0") for axis in "xyz")])
        elif element.tag in _TYPES:
            corners = _TYPES[element.tag][1]
            cells.append([element.attrib["index"], *(element.attrib[f"v{corner}"] for corner in corners)])
        elif element.tag in ("mesh", "vertices", "cells"):
            if element.tag in headers:
                raise Unsupported("several meshes in one DOLFIN file", "Save one mesh in a file.")
            headers[element.tag] = dict(element.attrib)
        element.clear()
    if "celltype" not in headers.get("mesh", {}):
        raise Unsupported(f"XML that holds no DOLFIN mesh (its root is {excerpt(element.tag)})")
    require_count("vertices", int(headers["vertices"]["size"]), len(vertices))
    require_count("cells", int(headers["cells"]["size"]), len(cells))
    name, corners = _TYPES[headers["mesh"]["celltype"]]
    tags = integers([vertex[0] for vertex in vertices])
    order = np.argsort(tags)
    nodes = table(cells, 0, 1 + len(corners), integers)
    points = table(vertices, 1, 1 + int(headers["mesh"]["dim"]))
    return by_tags(tags[order], points[order], [(name, nodes[np.argsort(nodes[:, 0]), 1:])])
