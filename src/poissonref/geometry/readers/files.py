"""Mesh files."""

import gzip
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ...base.files import PathLike
from ...base.names import suggest
from ...base.reading import input_file
from ..mesh_domain import Mesh
from ..meshing.cell_types import CELL_TYPES
from .face_files import RawMesh, read_obj, read_off, read_stl, read_wkt

MAX_BYTES = 2**30

_FACE_READERS = {".obj": read_obj, ".off": read_off, ".stl": read_stl, ".wkt": read_wkt}
_OPEN_ENDED = (".obj", ".inp", ".f3grid")
_LOSSES = re.compile(r"(\$\w+ not closed|File contains cells that meshio cannot handle)[^\[]*")
_CELL_COUNTS = {"vtk": rb"CELL_TYPES +(\d+)", "ply": rb"element face (\d+)"}
_LAGRANGE = {
    "CURVE": "line",
    "TRIANGLE": "triangle",
    "QUADRILATERAL": "quad",
    "TETRAHEDRON": "tetra",
    "HEXAHEDRON": "hexahedron",
    "WEDGE": "wedge",
    "PYRAMID": "pyramid",
}


def read_domain(path: PathLike) -> Mesh:
    """The curve, planar region, surface or solid in a mesh file of any format that meshio reads.

    The mesh is cleaned as `Mesh` describes, or refused as disconnected, non-manifold, non-conforming, degenerate or
    empty. Reading never prints or exits.
    """
    file = input_file(path, MAX_BYTES)
    try:
        points, cells = _FACE_READERS.get(file.suffix.lower(), _read_by_meshio)(file)
        if file.suffix.lower() in _OPEN_ENDED:
            _require_ended(file, len(points), cells)
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"Reading {file} needs the package {error.name}. Install it, or use another format.") from None
    except Exception as error:  # The readers raise whatever their next line happens to.
        cause = str(error).strip()[:200].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot read {file} as a mesh ({cause}). It may be empty, cut short, or not in the format of its "
            "suffix. Export it again."
        ) from error
    try:
        return Mesh(points, cells)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _read_by_meshio(file: Path) -> RawMesh:
    import meshio

    from .meshio_guard import read_guarded

    known = meshio.extension_to_filetypes
    suffix = next((suffix for suffix in known if file.name.lower().endswith(suffix)), None)
    if suffix is None:
        raise InputError(f"The suffix of {file} names no mesh format. {suggest(file.suffix, sorted(known))}")
    file_format = known[suffix][0]
    if suffix == ".msh":
        with file.open("rb") as stream:
            file_format = "ansys" if stream.read(256).lstrip().startswith(b"(") else "gmsh"
    with tempfile.TemporaryDirectory() as folder:
        plain = _plain_copy(file, suffix, file_format, Path(folder))
        mesh, warnings = read_guarded(plain, file_format)
        _require_whole(plain, file_format, sum(map(len, mesh.cells)), warnings)
    return mesh.points, [(_type_name(block.type, block.data), block.data) for block in mesh.cells]


def _plain_copy(file: Path, suffix: str, file_format: str, folder: Path) -> Path:
    """The file, or a copy for the readers that need it unpacked or its suffix in lower case."""
    if not suffix.endswith(".gz") and (file.name.endswith(suffix) or file_format not in ("medit", "tetgen", "ugrid")):
        return file
    for source in [file.with_suffix(".NODE"), file.with_suffix(".ELE")] if file_format == "tetgen" else [file]:
        copy = folder / source.name.lower().removesuffix(".gz")
        with gzip.open(source) if suffix.endswith(".gz") else source.open("rb") as stream, copy.open("wb") as target:
            shutil.copyfileobj(stream, target)
    return copy


def _require_whole(file: Path, file_format: str, cells: int, warnings: list[str]) -> None:
    """Refuse the files of which meshio returns a part, with a warning or without a word."""
    if loss := _LOSSES.search("\n".join(warnings)):
        raise ValueError(loss[0])
    if file_format in _CELL_COUNTS:
        announced = re.search(_CELL_COUNTS[file_format], file.read_bytes())
        if announced and int(announced[1]) > cells:
            raise ValueError(f"it announces {int(announced[1])} cells but holds {cells}")
    elif file_format == "permas" and b"$END" not in file.read_bytes().upper().rpartition(b"$ELEMENT")[2]:
        raise ValueError("its elements have no $END")
    elif file_format == "abaqus" and len(re.findall(rb"(?im)^\*node\s*(,|$)", file.read_bytes())) > 1:
        raise ValueError("it has several *NODE sections; give one part, in one section")


def _require_ended(file: Path, points: int, cells: list[tuple[str, Array]]) -> None:
    """These formats have neither counts nor an end mark. Two signs together show that one was cut short."""
    if not file.read_bytes().endswith((b"\n", b"\r")):
        used = np.unique(np.concatenate([[], *(np.ravel(block) for _, block in cells)]))
        if 0 < len(used) < points:
            raise ValueError("its last line has no end, and some of its points are in no cell")


def _type_name(name: str, cells: list) -> str:
    """VTK's cells of any order, under the name of the fixed type with as many nodes."""
    if family := _LAGRANGE.get(name.removeprefix("VTK_LAGRANGE_")):
        return family if len(cells[0]) == CELL_TYPES[family].corners else f"{family}{len(cells[0])}"
    return name
