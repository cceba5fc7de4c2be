"""Salome's MED."""

from pathlib import Path
from typing import Any

import numpy as np

from ...base.names import excerpt
from .contents import Cells, RawMesh, Unsupported, at_all_times, faces, grouped, reordered
from .hdf5 import opened, values_of

_TYPES = {"PO1": "vertex", "SE2": "line", "SE3": "line3", "SE4": "line4", "TR3": "triangle", "TR6": "triangle6"}
_TYPES |= {"TR7": "triangle7", "QU4": "quad", "QU8": "quad8", "QU9": "quad9", "TE4": "tetra", "T10": "tetra10"}
_TYPES |= {"PY5": "pyramid", "P13": "pyramid13", "PE6": "wedge", "P15": "wedge15", "P18": "wedge18"}
_TYPES |= {"HE8": "hexahedron", "H20": "hexahedron20", "H27": "hexahedron27"}
_UNSUPPORTED = {"POE": "polyhedra (POE)", "PO2": "quadratic polygons (PO2)", "O12": "hexagonal prisms (O12)"}
_MIDDLES = {"hexahedron": "01 12 23 30 45 56 67 74 04 15 26 37 0123 0145 1256 2367 0347 4567 01234567"}


def read(file: Path) -> RawMesh:
    with opened(file) as store:
        meshes = list(store["ENS_MAA"].values())
        if len(meshes) > 1:
            raise Unsupported(f"several meshes in one MED file (it has {len(meshes)})", "Export one of them.")
        mesh = meshes[0]
        if mesh.attrs.get("TYP", 0):
            raise Unsupported("MED's structured meshes", "Export it as an unstructured mesh.")
        if mesh.attrs.get("REP", 0) in (1, 2):
            raise Unsupported("MED's cylindrical and spherical coordinate systems", "Export Cartesian coordinates.")
        steps = [mesh] if "NOE" in mesh else list(mesh.values())
        if any("NOE/COO" not in step for step in steps[1:]):
            raise Unsupported("a MED mesh that changes in time", "Export one time step.")
        return at_all_times((_step(step) for step in steps), "a MED file")


def _step(step: Any) -> RawMesh:
    cells: Cells = []
    for kind, group in step.get("MAI", {}).items():
        if kind not in _TYPES and kind != "POG":
            raise Unsupported(f"MED's {_UNSUPPORTED.get(kind, f'cells of the type {excerpt(kind)}')}")
        if "NOD" not in group:
            raise Unsupported("MED cells that are given by their faces (descending connectivity)")
        if kind == "POG":
            offsets = values_of(group["INN"]) - 1
            cells += [faces(rows) for _, rows in grouped(values_of(group["NOD"]) - 1, offsets[:-1], np.diff(offsets))]
        else:
            cells.append(reordered(_TYPES[kind], _table(group["NOD"]) - 1, _MIDDLES))
    return RawMesh(_table(step["NOE/COO"]), cells)


def _table(dataset: Any) -> Any:
    """MED stores a table column by column."""
    return values_of(dataset).reshape(dataset.attrs["NBR"], -1, order="F")
