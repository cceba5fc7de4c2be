"""A density from values on the points or the cells of a mesh."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, Immutable, as_finite, as_points, as_positive, frozen
from ...base.errors import InputError
from ...base.names import class_key, excerpt, suggest
from ...base.public import public
from ...geometry.domain import Domain
from ...geometry.meshing.parents import at_corners
from ...geometry.readers.files import read_domain
from ...geometry.readers.values import Values, read_values
from ...geometry.shapes.mesh import Mesh
from ...io.files import PathLike


@public
class MeshDensity(Immutable):
    """A density that is constant on each cell of a mesh, or linear between the values at its points.

    Other cells than simplices are split into those first, and only the values at their corners count.

    Parameters
    ----------
    points
        As for `Mesh`.
    cells
        A mapping from meshio's names of cell types to arrays, as in {"triangle": ...}.
    on_points
        A value for each point.
    on_cells
        In place of that, a value for each cell, in the order of `cells`.

    Attributes
    ----------
    domain : Domain
        The mesh. It is the domain of any problem with this density.

    Examples
    --------
    >>> density = pr.MeshDensity([[0], [1], [3]], {"line": [[0, 1], [1, 2]]}, on_cells=[2, 1])
    >>> pr.Problem(density.domain, pr.Sources([0, 3], [1, -1]), density).density([0.5, 2])
    array([0.5 , 0.25])
    """

    domain: Domain
    values: Array  # (roots, dim + 1) at the corners of each root.

    def __init__(
        self,
        points: ArrayLike,
        cells: Mapping[str, ArrayLike],
        *,
        on_points: ArrayLike | None = None,
        on_cells: ArrayLike | None = None,
    ) -> None:
        if (on_points is None) == (on_cells is None) or not isinstance(cells, Mapping):
            raise InputError("A MeshDensity needs cells under their types, and either on_points or on_cells.")
        self.domain = Mesh(points, cells)
        nodes = as_points(points, "The points of the mesh")
        blocks = [(name, np.array(block, np.int64, ndmin=2)) for name, block in cells.items()]
        values = as_finite(on_cells if on_points is None else on_points, "The values of the density")  # type: ignore[arg-type]
        self.values = frozen(at_corners(self.domain, nodes, blocks, values, on_points is not None))

    @classmethod
    def read(cls, path: PathLike, field: str | None = None, regions: Mapping[Any, float] | None = None) -> MeshDensity:
        """The density in a Gmsh, VTK, XDMF, PLY or Medit file.

        Parameters
        ----------
        path
            The mesh file.
        field
            The name of an array on its points or cells. With `regions` it defaults to the physical groups of Gmsh, or
            to the references of Medit.
        regions
            The density in each region, under the region's number or its name in Gmsh. Without it, the array holds the
            density itself.

        Returns
        -------
        MeshDensity
        """
        domain = read_domain(path)
        try:
            if field is None and regions is None:
                raise InputError("Name the `field` that holds the density, or give the density of its `regions`.")
            found = read_values(path, field)
            values = found.values if regions is None else _by_region(found, regions, domain.dim)
            corners = at_corners(domain, found.points, found.cells, values, found.is_on_points)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return cls.from_arrays({"values": corners}, domain)

    def __call__(self, points: ArrayLike) -> Array:
        """The density, not normalised.

        Parameters
        ----------
        points
            Points of the mesh, of shape (n, d).

        Returns
        -------
        numpy.ndarray
            n values.
        """
        domain = self.domain
        found = domain.find(domain.to_unit(domain.as_points(points)))
        corners = self.values[found.roots]
        return corners[:, 0] + ((corners - corners[:, :1]) * found.points[:, : domain.dim + 1]).sum(axis=1)

    def __repr__(self) -> str:
        return f"<values on {len(self.values):,} cells>"

    def to_arrays(self) -> dict[str, Any]:
        """Everything that defines it, besides the domain.

        Returns
        -------
        dict
            The values at the corners of each root.
        """
        return {"values": self.values}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any], domain: Domain) -> MeshDensity:
        """The inverse of `to_arrays`.

        Parameters
        ----------
        arrays
            What `to_arrays` gave.
        domain
            The mesh.

        Returns
        -------
        MeshDensity
        """
        density = cls.__new__(cls)
        density.domain = domain
        density.values = frozen(arrays["values"])
        return density

    def landmarks_in(self, domain: Domain) -> Array:
        """The vertices with the least and the greatest value. The domain must be this mesh.

        Parameters
        ----------
        domain
            That of the problem.

        Returns
        -------
        numpy.ndarray
            Of shape (2, d).
        """
        if not (domain.has_mesh and domain.same_as(self.domain)):
            raise InputError("The density is given on another mesh than the domain. Use density.domain as the domain.")
        vertices = domain.mesh.cells.ravel()[[self.values.argmin(), self.values.argmax()]]
        return domain.from_unit(domain.mesh.points[vertices])


def _by_region(found: Values, regions: Mapping[Any, float], dim: int) -> Array:
    """The density of each cell. It is NaN in a region that is not given, such as a group of boundary lines."""
    if found.is_on_points:
        raise InputError("That array is on the points, and regions need one on the cells. Leave out `regions`.")
    present = np.unique(found.values[np.isfinite(found.values)])
    numbers = {f"{number:.15g}": number for number in present}
    numbers |= {name: number for (group_dim, number), name in found.names.items() if group_dim == dim}
    values = np.full(len(found.values), np.nan)
    for key, density in regions.items():
        name = str(class_key(key))
        if name not in numbers:
            raise InputError(f"It has no region {excerpt(key)}. {suggest(name, numbers)}")
        is_inside = found.values == numbers[name]
        if np.isfinite(values[is_inside]).any():
            raise InputError(f"The region {excerpt(key)} is given both by its name and by its number. Keep one.")
        values[is_inside] = as_positive(density, f"The density of the region {excerpt(key)}")
    return values
