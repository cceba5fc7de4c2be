"""Exodus II. netCDF4 opens it."""

import re
import threading
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from ...base.names import excerpt
from ..meshing.cell_types import member_of
from .contents import Damaged, RawMesh, Unsupported, reordered

# The family of the types that start with these letters. A SHELL has three corners or four.
_FAMILIES = {"BEA": "line", "BAR": "line", "TRU": "line", "EDG": "line", "TRI": "triangle", "QUA": "quad"}
_FAMILIES |= {"TET": "tetra", "PYR": "pyramid", "WED": "wedge", "HEX": "hexahedron"}
_MIDDLES = {
    "hexahedron": "01 12 23 30 04 15 26 37 45 56 67 74 01234567 0123 4567 0347 1256 0145 2367",
    "wedge": "01 12 20 03 14 25 34 45 53 0134 1245 0235",
}
_LIBRARY = threading.Lock()  # netCDF is not safe for threads.


def read(file: Path) -> RawMesh:
    try:
        return _read(file.read_bytes())
    except (PermissionError, RuntimeError) as error:  # netCDF's words for a read past the end of memory.
        raise Damaged("netCDF cannot read all its arrays") from error


def _read(content: bytes) -> RawMesh:
    """From a path, netCDF would give zeros for what a cut file lacks."""
    with _LIBRARY, netCDF4.Dataset("mesh", memory=content) as store:
        store.set_auto_mask(False)
        variables = store.variables
        if "coord" in variables:
            points = variables["coord"][:].T
        else:
            axes = [variables[name][:] for name in ("coordx", "coordy", "coordz") if name in variables]
            points = np.column_stack(axes).astype(float)
        blocks = [block for name, block in variables.items() if re.fullmatch(r"(connect|facconn)\d*", name)]
        return RawMesh(points, [_cells(block) for block in blocks])


def _cells(block: Any) -> tuple[str, Any]:
    kind = block.elem_type.upper()
    if kind.startswith(("NSIDED", "NFACED")):
        raise Unsupported(f"Exodus's polygons and polyhedra ({kind})")
    table = block[:] - 1
    size = table.shape[1]
    if size == 1:
        return "vertex", table
    family = _FAMILIES.get(kind[:3])
    if kind.startswith("SHE"):
        family = "line" if size == 2 else "triangle" if size in (3, 6) else "quad"
    if family is None:
        raise Unsupported(f"Exodus's elements of the type {excerpt(kind)}")
    return reordered(member_of(family, size), table, _MIDDLES)
