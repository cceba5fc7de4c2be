"""Domains given by a mesh."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, as_count, as_points
from ...base.errors import InputError
from ...base.names import excerpt, suggest
from ...base.public import public
from ...base.rounding import coordinate_rounding
from ..domain import Domain
from ..meshing.cell_types import CELL_TYPES
from ..meshing.cleaning import clean_mesh

MAX_CELLS = 3_000_000

Cells = ArrayLike | Mapping[str, ArrayLike] | Iterable[tuple[str, ArrayLike]]


@public
class Mesh(Domain):
    """A curve, region, surface or solid, given by points and the cells that index them from 0.

    Only the cells of the highest dimension count. Nodes that coincide are welded, unless that would break a mesh that
    is sound as it is numbered.

    Parameters
    ----------
    points : array of shape (n, 1), (n, 2) or (n, 3)
        Last coordinates that are constant are dropped.
    cells : mapping or array
        meshio's names of cell types, each with an array, as in {"triangle": ..., "quad": ...}. Or one array, whose
        width gives the type. Of two types that fit, the one of higher dimension is taken, so that four points in
        space are a tetrahedron.

    Attributes
    ----------
    dropped : tuple of float
        The values of the dropped coordinates. It is `(0.0,)` for triangles in the plane z = 0, and empty if none.

    Raises
    ------
    InputError
        If the mesh is empty, degenerate, non-manifold or disconnected, or non-conforming, as when it passes through
        itself.
    """

    def __init__(self, points: ArrayLike, cells: Cells) -> None:
        given = points
        points = as_points(points, "The points of the mesh")
        if points.shape[1] > 3:
            raise InputError(f"The points of the mesh must have shape (n, 1 to 3), one a row, not {points.shape}.")
        named = _top_cells(cells, points)
        used = np.zeros(len(points), dtype=bool)
        for _, block in named:
            used[block] = True
        points, renumbered = points[used], np.cumsum(used) - 1
        rounding = coordinate_rounding(points, given)
        super().__init__(*clean_mesh(points, [(name, renumbered[block]) for name, block in named], rounding), rounding)
        self.__dict__["dropped"] = tuple(
            float(column.min() + np.ptp(column) / 2) for column in points.T[self.ambient :]
        )

    @classmethod
    def from_skfem(cls, mesh: Any) -> Mesh:
        """The domain of a scikit-fem mesh of first or second order."""
        import skfem

        if not isinstance(mesh, skfem.Mesh) or "DG" in type(mesh).__name__:
            raise InputError(f"Give a scikit-fem mesh that is not periodic, not a {type(mesh).__name__}.")
        places = mesh.elem.doflocs
        kind = next(kind for kind in CELL_TYPES.values() if kind.nodes.shape == places.shape)
        order = abs(kind.nodes[:, None] - places).sum(axis=2).argmin(axis=1)
        return cls(mesh.doflocs.T, {kind.name: mesh.dofs.element_dofs[order].T})


def _top_cells(cells: Any, points: Array) -> list[tuple[str, Array]]:
    """One checked array for each type and width, among the cells of the highest dimension."""
    if isinstance(cells, Mapping):
        cells = list(cells.items())
    if not (isinstance(cells, list | tuple) and all(_is_named(block) for block in cells)):
        cells = [(None, cells)]
    groups: dict[tuple[str, int], list[Array]] = {}
    for name, given in cells:
        if name != "vertex" and (block := _indices(name, given, len(points))).size:
            groups.setdefault((name or _type_of(block, points), block.shape[1]), []).append(block)
    if not groups:
        raise InputError("The mesh is empty: it has no lines, faces or solid cells. Export the cells with the points.")
    dims = {name: _dimension(name) for name, _ in groups}
    named = [(name, np.concatenate(blocks)) for (name, _), blocks in groups.items() if dims[name] == max(dims.values())]
    as_count(sum(len(block) for _, block in named), "The number of cells of the mesh", most=MAX_CELLS)
    for name, block in named:
        if name != "polygon" and name not in CELL_TYPES:
            raise _unsupported(name)
        if block.shape[1] != (max(3, block.shape[1]) if name == "polygon" else len(CELL_TYPES[name].nodes)):
            raise InputError(f"Cells of type {name} cannot have {block.shape[1]} nodes. Give one cell a row.")
    return named


def _is_named(block: Any) -> bool:
    return isinstance(block, list | tuple) and len(block) == 2 and isinstance(block[0], str)


def _indices(name: str | None, given: ArrayLike, count: int) -> Array:
    if name is not None:
        _dimension(name)
    block = given if isinstance(given, np.ndarray) and given.dtype.kind in "iu" and given.ndim == 2 else None
    if block is None:
        block = as_points(given, "The cells of the mesh")
    if (wrong := (block < 0) | (block >= count) | (block % 1 != 0)).any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(
            f"Cell {row} of the mesh refers to point {block[row, column]:.10g}, but there are {count} points. "
            "Use whole numbers that count from 0."
        )
    return block.astype(np.int64)


def _dimension(name: str) -> int:
    """The dimension of a type of any order, since cells that are dropped may be of an order that is not supported."""
    family = str(name).rstrip("0123456789")
    if family != "polygon" and family not in CELL_TYPES:
        raise _unsupported(name)
    return 2 if family == "polygon" else CELL_TYPES[family].dim


def _type_of(block: Array, points: Array) -> str:
    width, ambient = block.shape[1], points.shape[1]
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
    members = [known for known in CELL_TYPES if known.rstrip("0123456789") == str(name).rstrip("0123456789")]
    if members:
        remedy = f"Export the mesh at first or second order, as {' or '.join(members)}."
    else:
        remedy = suggest(name, [*CELL_TYPES, "polygon"])
    return InputError(f"Cells of type {excerpt(name)} are not supported. {remedy}")
