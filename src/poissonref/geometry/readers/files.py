"""From the path of a mesh file to its domain, or to the reason why it has none."""

import codecs
import importlib
from pathlib import Path

import numpy as np

from ...base.arrays import as_finite
from ...base.errors import InputError
from ...base.names import suggest
from ...base.public import public
from ...io.files import PathLike
from ...io.reading import input_file
from ..shapes.mesh import Mesh
from ..shapes.polygon import Polygon
from .contents import RawMesh, Unsupported, require_known_nodes
from .scanning import MAX_BYTES

# The suffixes of each module of this package. Its `read(file)` returns a `RawMesh`, or a `Polygon`.
FORMATS = {
    "abaqus": ".inp",
    "avs": ".avs",
    "cgns": ".cgns",
    "dolfin": ".xml",
    "exodus": ".e .ex2 .exo",
    "flac3d": ".f3grid",
    "geojson": ".geojson .json",
    "gmsh": ".msh",
    "hmf": ".hmf",
    "kratos": ".mdpa",
    "med": ".med",
    "medit": ".mesh .meshb",
    "moab": ".h5m",
    "nastran": ".bdf .fem .nas",
    "netgen": ".vol .vol.gz",
    "obj": ".obj",
    "off": ".off",
    "permas": ".dato .dato.gz .post .post.gz",
    "ply": ".ply",
    "stl": ".stl",
    "su2": ".su2",
    "tecplot": ".dat .tec",
    "tetgen": ".ele .node",
    "ugrid": ".ugrid",
    "vtk_legacy": ".vtk",
    "vtk_xml": ".pvtp .pvtu .vtp .vtu",
    "wkt": ".wkt",
    "xdmf": ".xdmf .xmf",
}
# The first starts with any count, and the libraries for XML and JSON tell the encoding themselves.
_MAY_START_AS_UTF16 = (".ugrid", ".xdmf", ".xmf", ".xml", ".geojson", ".json")


@public
def read_domain(path: PathLike) -> Mesh | Polygon:
    """The curve, planar region, surface or solid in a mesh file.

    Parameters
    ----------
    path : str or Path
        A Gmsh, VTK, PLY, OBJ, OFF, STL, WKT or GeoJSON file, or one of the other formats that the manual lists. Its
        suffix, in either case, gives the format.

    Returns
    -------
    Mesh or Polygon
        All the cells of the highest dimension, cleaned as `Mesh` describes. A planar region in WKT or GeoJSON
        is a `Polygon`.

    Raises
    ------
    InputError
        If the file is damaged, or describes cells by a construct that is not read, or if the mesh is disconnected,
        non-manifold, non-conforming, degenerate or empty. Reading never prints or exits.

    Examples
    --------
    >>> import pathlib
    >>> _ = pathlib.Path("triangle.obj").write_text("v 0 0 0\\nv 4 0 0\\nv 0 3 0\\nf 1 2 3\\n")
    >>> pr.read_domain("triangle.obj")
    Mesh(dim=2, 1 cells, measure=6)
    """
    file = input_file(path, MAX_BYTES)
    reader = importlib.import_module(f".{_format_of(file)}", __package__)
    _require_no_wide_text(file)
    try:
        with np.errstate(all="ignore"):  # A damaged file holds any bits, and even to convert some of them warns.
            contents = reader.read(file)
            if isinstance(contents, Polygon):
                return contents
            as_finite(contents.points, "The points of the mesh")
        require_known_nodes(contents)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except Unsupported as error:
        raise InputError(f"Cannot read {file}: {error}") from None
    except ImportError as error:
        raise InputError(f"Reading {file} needs the package {error.name}. Install it, or use another format.") from None
    except MemoryError:
        raise
    except Exception as error:  # On a damaged file, NumPy and the libraries for XML and HDF5 raise many types.
        raise _damaged(file, error) from error
    try:
        _require_no_sign_of_a_cut(contents)
        return Mesh(contents.points, contents.cells)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _format_of(file: Path) -> str:
    formats = {suffix: name for name, suffixes in FORMATS.items() for suffix in suffixes.split()}
    for suffix, name in formats.items():
        if file.name.lower().endswith(suffix):
            return name
    raise InputError(f"The suffix of {file} names no mesh format that is read. {suggest(file.suffix, sorted(formats))}")


def _require_no_wide_text(file: Path) -> None:
    """Windows calls UTF-16 "Unicode". The readers would find no word in it, and call the file empty or damaged."""
    with file.open("rb") as stream:
        start = stream.read(2)
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) and file.suffix.lower() not in _MAY_START_AS_UTF16:
        raise InputError(f"{file} is UTF-16 text. Save it again with the encoding UTF-8.")


def _damaged(file: Path, error: Exception) -> InputError:
    cause = str(error).strip()[:200].rstrip(".")
    if isinstance(error, IndexError | StopIteration):
        cause = "a line or a section ends too soon"
    elif isinstance(error, KeyError):
        cause = f"it lacks {cause}"
    return InputError(
        f"Cannot read {file} as a mesh ({cause or type(error).__name__}). It may be cut short, or not in the format "
        "of its suffix. Export it again."
    )


def _require_no_sign_of_a_cut(mesh: RawMesh) -> None:
    """Some formats have neither counts nor an end mark. Two signs together suggest that such a file lost cells."""
    if not mesh.open_end:
        return
    used = np.zeros(len(mesh.points), dtype=bool)
    for _, block in mesh.cells:
        used[block] = True
    if used.any() and not used.all():
        raise InputError(
            f"There is no telling whether the file is whole or was cut short: {mesh.open_end}, and "
            f"its cells leave out {(~used).sum()} of its points. If it is whole, add that end."
        )
