"""A named array on the points or cells of a mesh file.

meshio reads some of these, and `at_corners` holds what it gives against the mesh that our own reader found. It takes
Gmsh's data in the order of the file whatever their tags, and fails on VTK's pieces and on the data of PLY's faces. So
those have readers here.
"""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ...base.names import excerpt, suggest
from ...io.files import PathLike
from . import ply, vtk_xml
from .contents import Cells
from .gmsh_values import PHYSICAL, read_gmsh_arrays

_OWN = {".ply": ply, **dict.fromkeys([".vtu", ".vtp", ".pvtu", ".pvtp"], vtk_xml)}
_MESHIO = {".vtk": "vtk", ".xdmf": "xdmf", ".xmf": "xdmf", ".mesh": "medit", ".meshb": "medit"}
_SUFFIXES = (".msh", *_OWN, *_MESHIO)
_REGIONS = (PHYSICAL, "medit:ref")


class Values(NamedTuple):
    """The array, with the points and cells in whose order it is. Gmsh names regions by their dimension and number."""

    points: Array
    cells: Cells
    values: Array
    is_on_points: bool
    names: Mapping[tuple[int, int], str]


def read_values(path: PathLike, name: str | None) -> Values:
    """The array of this name, or without one the numbers of the regions."""
    file = Path(path)
    suffix = file.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"Values are read only from {', '.join(_SUFFIXES)}. Export the mesh as one of those.")
    names: Mapping[tuple[int, int], str] = {}
    try:
        if suffix == ".msh":
            points, cells, on_points, on_cells, names = read_gmsh_arrays(file, name)
        elif suffix in _OWN:
            points, cells, on_points, on_cells = _OWN[suffix].read_arrays(file, name)
        else:
            points, cells, on_points, on_cells = _by_meshio(file, _MESHIO[suffix])
    except (InputError, MemoryError):
        raise
    except Exception as error:  # On what they do not know, meshio and the libraries below it raise many types.
        cause = str(error).strip()[:200].rstrip(".") or type(error).__name__
        raise InputError(f"Its values cannot be read ({cause}). Export the mesh again, as Gmsh or VTU.") from error

    is_for_regions = name is None
    if name is None:
        name = next((known for known in _REGIONS if known in on_cells), None)
    if name not in on_points and name not in on_cells:
        known = list(on_points | on_cells)
        if name is None:
            raise InputError(f"It marks no regions. Name the `field` that does, among: {', '.join(known) or 'none'}.")
        raise InputError(f"It has no array {excerpt(name)}. {suggest(name, known) if known else 'Export it with one.'}")
    if name in on_points and name in on_cells and not (is_for_regions or name in _REGIONS):
        raise InputError(f"It has the array {name!r} on both its points and its cells. Rename or remove one.")
    is_on_points = name not in on_cells
    values = (on_points if is_on_points else on_cells)[name]
    if values.size != len(values):
        raise InputError(f"Its array {name!r} has {values[0].size} components. A density has one.")
    return Values(points, cells, values.ravel().astype(float), is_on_points, names)


def _by_meshio(file: Path, module: str) -> tuple[Array, Cells, dict[str, Array], dict[str, Array]]:
    """`meshio.read` would print and exit on a failure, which the reader of one format does not."""
    mesh = importlib.import_module(f"meshio.{module}").read(str(file))
    cells = [(block.type, block.data) for block in mesh.cells]
    return mesh.points, cells, mesh.point_data, {name: np.concatenate(parts) for name, parts in mesh.cell_data.items()}
