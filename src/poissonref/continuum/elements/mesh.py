"""Cells of a domain as a scikit-fem mesh whose own mapping is the exact one."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import skfem

from ...base.arrays import Array
from ...base.errors import InputError
from ...geometry.meshing.rows import row_keys
from .mapping import ExactMapping, Geometry

_Mixin: Any = object  # As a subclass of skfem.Mesh it would hide the fields of the class that it is mixed with.


def exact_mesh(geometry: Geometry) -> skfem.Mesh:
    """The mesh of `geometry`. Any basis on it lies on the exact geometry, and so does any refinement of it."""
    return _MESHES[geometry.cells.dim](*map(np.ascontiguousarray, _points_and_cells(geometry)), geometry=geometry)


def _points_and_cells(geometry: Geometry) -> tuple[Array, Array]:
    """scikit-fem's p and t. Twins on a seam are one vertex, so every basis is periodic and a seam is no boundary."""
    cells = geometry.cells
    if cells.seams is None:
        return geometry.seen(cells.points), cells.cells.T
    first_twins, numbers = np.unique(cells.seams.twins, return_inverse=True)
    return geometry.seen(cells.points[first_twins]), numbers[cells.cells].T


class _Exact(_Mixin):
    """What a mesh of any dimension does differently. scikit-fem copies `geometry` into each mesh that it derives."""

    geometry: Geometry | None = None

    @functools.cached_property
    def _own_geometry(self) -> Geometry | None:
        """None for a flat mesh that was moved or cut down, on which scikit-fem's own mapping is exact."""
        if self.geometry is None:
            return None
        cells = self.geometry.cells
        p, t = _points_and_cells(self.geometry)
        if np.array_equal(self.t, t) and np.array_equal(self.p, p):
            return self.geometry
        if cells.chart.bulge.any() or len(self.p) > cells.dim or cells.seams:
            raise InputError(
                "This mesh was moved or cut down, so it no longer lies on the exact geometry. Use the whole mesh, with "
                "`elements=` or `facets=` for a part, or change the problem's domain."
            )
        return None

    def _mapping(self) -> skfem.Mapping:
        return super()._mapping() if self._own_geometry is None else ExactMapping(self, self._own_geometry)

    def save(self, *arguments: Any, **options: Any) -> None:
        """The flat cells. scikit-fem knows a file's type of cell only from its own classes."""
        if self.geometry and self.geometry.cells.seams:
            raise InputError("A mesh file cannot hold the seams of a periodic box. Use Reference.save with .vtu.")
        flat = _STOCK[self.dim()](self.p, self.t, _boundaries=self.boundaries, _subdomains=self.subdomains)
        flat.save(*arguments, **options)

    def element_finder(self, mapping: skfem.Mapping | None = None) -> Callable[..., Array]:
        """The domain's own search. scikit-fem's fails on curved cells, and takes memory in points × cells."""
        geometry = self._own_geometry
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
        geometry = self._own_geometry
        if geometry is None:
            return super().refined(times_or_ix)
        cells = geometry.cells
        if np.ndim(times_or_ix):
            marked = np.zeros(len(cells), bool)
            marked[times_or_ix] = True
            cells = cells.bisected(marked)
        else:
            for _ in range(times_or_ix):
                cells = cells.split(np.ones(cells.lengths.shape, bool))[0]
        return exact_mesh(geometry._replace(cells=cells))

    @staticmethod
    def build_entities(t: Array, indices: list[list[int]], sort: bool = True) -> tuple[Array, Array]:
        """The edges or facets, by sorting integer keys, which is many times quicker than scikit-fem's sort of rows."""
        entities = np.sort(np.hstack([t[index] for index in indices]), axis=0)
        _, first, numbers = np.unique(row_keys(entities.T), return_index=True, return_inverse=True)
        return entities[:, first], numbers.reshape(len(indices), -1)


@dataclasses.dataclass(repr=False)
class _MeshLine(_Exact, skfem.MeshLine1):
    geometry: Geometry | None = None


@dataclasses.dataclass(repr=False)
class _MeshTri(_Exact, skfem.MeshTri1):
    geometry: Geometry | None = None


@dataclasses.dataclass(repr=False)
class _MeshTet(_Exact, skfem.MeshTet1):
    geometry: Geometry | None = None


_STOCK = {1: skfem.MeshLine1, 2: skfem.MeshTri1, 3: skfem.MeshTet1}
_MESHES = {1: _MeshLine, 2: _MeshTri, 3: _MeshTet}
