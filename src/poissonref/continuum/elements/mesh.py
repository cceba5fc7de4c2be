"""Cells of a domain as a scikit-fem mesh whose own mapping is the exact one."""

from collections.abc import Callable
from typing import Any

import numpy as np
import skfem

from ...base.arrays import Array
from ...geometry.meshing.rows import row_keys
from .mapping import ExactMapping, Geometry


def exact_mesh(geometry: Geometry) -> skfem.Mesh:
    """The mesh of `geometry`. Any basis on it lies on the exact geometry, and so does any refinement of it."""
    cells = geometry.cells
    points = np.ascontiguousarray(geometry.seen(cells.points))
    mesh = _MESHES[cells.dim](points, np.ascontiguousarray(cells.cells.T))
    mesh.geometry = geometry
    return mesh


class _Exact(skfem.Mesh):
    """What a mesh of any dimension does differently. One that scikit-fem derives by moving or removing is flat."""

    geometry: Geometry | None = None

    def _mapping(self) -> skfem.Mapping:
        return super()._mapping() if self.geometry is None else ExactMapping(self, self.geometry)

    def element_finder(self, mapping: skfem.Mapping | None = None) -> Callable[..., Array]:
        """The domain's own search. scikit-fem's fails on curved cells, and takes memory in points × cells."""
        geometry = self.geometry
        if geometry is None:
            return super().element_finder(mapping)

        def find(*coordinates: Array) -> Array:
            points = np.column_stack(coordinates)
            if geometry.in_unit_coordinates:
                points = geometry.domain.from_unit(points)
            runs = geometry.domain.locate(
                points, "The point", lambda at: geometry.cells.descend(at.roots, at.points)[0]
            )
            return np.concatenate(runs)

        return find

    def refined(self, times_or_ix: Any = 1) -> skfem.Mesh:
        """Split every edge so many times, or bisect the listed cells."""
        if self.geometry is None:
            return super().refined(times_or_ix)
        cells = self.geometry.cells
        if np.ndim(times_or_ix):
            marked = np.zeros(len(cells), bool)
            marked[times_or_ix] = True
            cells = cells.bisected(marked)
        else:
            for _ in range(times_or_ix):
                cells = cells.split(np.ones(cells.lengths.shape, bool))[0]
        return exact_mesh(self.geometry._replace(cells=cells))

    @staticmethod
    def build_entities(t: Array, indices: list[list[int]], sort: bool = True) -> tuple[Array, Array]:
        """The edges or facets, by sorting integer keys, which is many times quicker than scikit-fem's sort of rows."""
        entities = np.sort(np.hstack([t[index] for index in indices]), axis=0)
        _, first, numbers = np.unique(row_keys(entities.T), return_index=True, return_inverse=True)
        return entities[:, first], numbers.reshape(len(indices), -1)


class _MeshLine(_Exact, skfem.MeshLine1): ...


class _MeshTri(_Exact, skfem.MeshTri1): ...


class _MeshTet(_Exact, skfem.MeshTet1): ...


_MESHES = {1: _MeshLine, 2: _MeshTri, 3: _MeshTet}
