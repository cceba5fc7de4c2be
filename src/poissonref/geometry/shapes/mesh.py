"""Domains given by a mesh."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, as_count, as_points
from ...base.errors import InputError
from ...base.names import excerpt, suggest
from ...base.public import public
from ...base.rounding import coordinate_rounding
from ..domain import Domain
from ..frame import framed
from ..meshing.cell_types import CELL_TYPES, member_of
from ..meshing.cleaning import Named, clean_mesh
from ..meshing.high_order import HIGH_ORDERS, HIGHEST_ORDERS, cell_type, from_vtk_order, node_count

MAX_CELLS = 3_000_000

_VTK_LAGRANGE = {  # meshio's names for VTK's cells of any order.
    "VTK_LAGRANGE_CURVE": "line",
    "VTK_LAGRANGE_TRIANGLE": "triangle",
    "VTK_LAGRANGE_QUADRILATERAL": "quad",
    "VTK_LAGRANGE_TETRAHEDRON": "tetra",
    "VTK_LAGRANGE_HEXAHEDRON": "hexahedron",
}

Cells = ArrayLike | Mapping[str, ArrayLike] | Iterable[tuple[str, ArrayLike]]


@public
class Mesh(Domain):
    """The union of the cells of a mesh: a curve, a region, a surface or a solid. Cells index the points from 0.

    Only the cells of the highest dimension count. Nodes that coincide are welded, unless that would break a mesh that
    is sound as it is numbered.

    Parameters
    ----------
    points : array of shape (n, 1), (n, 2) or (n, 3)
        Last coordinates that are constant are dropped.
    cells : mapping or array
        meshio's names of cell types, each with an array, as in {"triangle": ..., "quad": ...}. Or one array, whose
        width gives the type. Of two types that fit, the one of higher dimension is taken, so that four points in
        space are a tetrahedron. Cells of third and higher order need their names: "triangle10" has Gmsh's order of
        nodes, and "VTK_LAGRANGE_TRIANGLE" has VTK's.

    Attributes
    ----------
    dropped : tuple of float
        The values of the dropped coordinates. It is `(0.0,)` for triangles in the plane z = 0, and empty if none.

    Raises
    ------
    InputError
        If the mesh is empty, degenerate, non-manifold or disconnected, or non-conforming, as when it passes through
        itself.

    Examples
    --------
    >>> points = [[0, 0], [1, 0], [1, 1], [0, 1], [2, 0.5]]
    >>> pr.Mesh(points, {"quad": [[0, 1, 2, 3]], "triangle": [[1, 4, 2]]})
    Mesh(dim=2, 3 cells, measure=1.5)
    """

    def __init__(self, points: ArrayLike, cells: Cells) -> None:
        given = points
        points = as_points(points, "The points of the mesh")
        if points.shape[1] > 3:
            raise InputError(f"The points of the mesh must have shape (n, 1 to 3), one a row, not {points.shape}.")
        points, named = _without_unused(points, _top_cells(cells, points))
        rounding = coordinate_rounding(points, given)
        frame, atlas = framed(*clean_mesh(points, named, rounding))
        constant_columns = points.T[len(frame.origin) :]
        dropped = [float(column.min() + np.ptp(column) / 2) for column in constant_columns]
        super().__init__(atlas.dim, frame, atlas, rounding, dropped)

    @classmethod
    def from_skfem(cls, mesh: Any) -> Mesh:
        """The domain of a scikit-fem mesh.

        Parameters
        ----------
        mesh : skfem.Mesh
            Of first or second order, and not periodic.

        Returns
        -------
        Mesh

        Examples
        --------
        >>> import skfem
        >>> pr.Mesh.from_skfem(skfem.MeshTri.init_lshaped())
        Mesh(dim=2, 6 cells, measure=3)
        """
        import skfem

        if not isinstance(mesh, skfem.Mesh) or "DG" in type(mesh).__name__:
            raise InputError(f"Give a scikit-fem mesh that is not periodic, not a {type(mesh).__name__}.")
        places = mesh.elem.doflocs
        kind = next(kind for kind in CELL_TYPES.values() if kind.nodes.shape == places.shape)
        gaps = abs(kind.nodes[:, None] - places).sum(axis=2)
        order = gaps.argmin(axis=1)  # For each of our nodes, scikit-fem's at the same place of the reference cell.
        return cls(mesh.doflocs.T, {kind.name: mesh.dofs.element_dofs[order].T})


def _top_cells(cells: Any, points: Array) -> Named:
    """One checked array for each type and width, among the cells of the highest dimension."""
    groups: dict[tuple[str, int], list[Array]] = {}
    for name, given in _as_blocks(cells):
        if name == "vertex":
            continue
        block = _indices(name, given, len(points))
        if name in _VTK_LAGRANGE:
            name = member_of(_VTK_LAGRANGE[name], block.shape[1])
            block = from_vtk_order(name, block)
        if block.size:
            key = (name or _type_of(block, points), block.shape[1])
            groups.setdefault(key, []).append(block)
    if not groups:
        raise InputError("The mesh is empty: it has no lines, faces or solid cells. Export the cells with the points.")

    highest = max(_dimension(name) for name, _ in groups)
    named = [(name, np.concatenate(blocks)) for (name, _), blocks in groups.items() if _dimension(name) == highest]
    as_count(sum(len(block) for _, block in named), "The number of cells of the mesh", most=MAX_CELLS)
    for name, block in named:
        _require_width(name, block.shape[1])
    return named


def _without_unused(points: Array, named: Named) -> tuple[Array, Named]:
    """The points that the cells use, and the cells in their numbers."""
    is_used = np.zeros(len(points), dtype=bool)
    for _, block in named:
        is_used[block] = True
    new_number = np.cumsum(is_used) - 1
    return points[is_used], [(name, new_number[block]) for name, block in named]


def _as_blocks(cells: Any) -> Sequence[tuple[str | None, ArrayLike]]:
    """Pairs of a type's name and its cells. A bare array has no name."""
    if isinstance(cells, Mapping):
        cells = list(cells.items())
    if isinstance(cells, list | tuple) and all(_is_named(block) for block in cells):
        return cells
    return [(None, cells)]


def _require_width(name: str, width: int) -> None:
    if name != "polygon" and name not in CELL_TYPES and name not in HIGH_ORDERS:
        raise _unsupported(name)
    fits = width >= 3 if name == "polygon" else width == len(cell_type(name).nodes)
    if not fits:
        raise InputError(f"Cells of type {name} cannot have {width} nodes. Give one cell a row.")


def _is_named(block: Any) -> bool:
    return isinstance(block, list | tuple) and len(block) == 2 and isinstance(block[0], str)


def _indices(name: str | None, given: ArrayLike, count: int) -> Array:
    """The cells as whole numbers below `count`."""
    if name is not None:
        _dimension(name)  # An unknown type is the first thing to report.
    if isinstance(given, np.ndarray) and given.dtype.kind in "iu" and given.ndim == 2:
        block = given
    else:
        block = as_points(given, "The cells of the mesh")
    wrong = (block < 0) | (block >= count) | (block % 1 != 0)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(
            f"Cell {row} of the mesh refers to point {block[row, column]:.10g}, but there are {count} points. "
            "Use whole numbers that count from 0."
        )
    return block.astype(np.int64)


def _family(name: str) -> str:
    """The first-order type: "triangle" for "triangle6"."""
    return _VTK_LAGRANGE.get(name) or str(name).rstrip("0123456789")


def _dimension(name: str) -> int:
    """The dimension of a type of any order, since cells that are dropped may be of an order that is not supported."""
    family = _family(name)
    if family != "polygon" and family not in CELL_TYPES:
        raise _unsupported(name)
    return 2 if family == "polygon" else CELL_TYPES[family].dim


def _type_of(block: Array, points: Array) -> str:
    """The type of the highest dimension that has this many nodes and fits among these points."""
    width = block.shape[1]
    ambient = points.shape[1]
    if ambient == 3 and not np.ptp(points[:, 2]):
        ambient = 2
    fitting = [kind for kind in CELL_TYPES.values() if len(kind.nodes) == width and kind.dim <= ambient]
    if not fitting:
        raise InputError(
            f"Cells of shape {block.shape} fit no type in {ambient}D. Give one cell a row, or name the type, "
            "as in {'polygon': cells}."
        )
    return max(fitting, key=lambda kind: kind.dim).name


def _unsupported(name: str) -> InputError:
    family = _family(name)
    members = [known for known in CELL_TYPES if _family(known) == family]
    if family in HIGHEST_ORDERS:
        highest = HIGHEST_ORDERS[family]
        remedy = f"Export complete cells of one order up to {highest}, which has {node_count(family, highest)} nodes."
    elif members:
        remedy = f"Export the mesh at first or second order, as {' or '.join(members)}."
    else:
        remedy = suggest(name, [*CELL_TYPES, "polygon"])
    return InputError(f"Cells of type {excerpt(name)} are not supported. {remedy}")
