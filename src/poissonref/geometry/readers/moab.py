"""MOAB's H5M."""

from pathlib import Path

import numpy as np

from ...base.names import excerpt
from ..meshing.cell_types import member_of
from .contents import RawMesh, Unsupported, reordered
from .hdf5 import opened, values_of

_FAMILIES = {"Edge": "line", "Tri": "triangle", "Quad": "quad", "Tet": "tetra", "Pyramid": "pyramid"}
_FAMILIES |= {"Prism": "wedge", "Hex": "hexahedron"}
_MIDDLES = {
    "hexahedron": "01 12 23 30 04 15 26 37 45 56 67 74 0145 1256 2367 0347 0123 4567 01234567",
    "wedge": "01 12 20 03 14 25 34 45 53 0134 1245 0235",
}


def read(file: Path) -> RawMesh:
    cells = []
    with opened(file) as store:
        coordinates = store["tstt/nodes/coordinates"]
        first = int(coordinates.attrs.get("start_id", 1))
        for name, group in store["tstt/elements"].items():
            family = name.rstrip("0123456789")
            table = values_of(group["connectivity"]).astype(np.int64) - first
            if family == "Polygon":
                cells.append(("polygon", table))
            elif family in _FAMILIES:
                cells.append(reordered(member_of(_FAMILIES[family], table.shape[1]), table, _MIDDLES))
            else:
                raise Unsupported(f"MOAB's elements of the type {excerpt(name)}")
        return RawMesh(values_of(coordinates), cells)
