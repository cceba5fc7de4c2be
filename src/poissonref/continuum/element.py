"""A scikit-fem element of any degree on simplices of any dimension, and the space that it makes on a mesh."""

import functools

import numpy as np
import skfem
from scipy import sparse
from skfem.assembly import Dofs

from ..base.arrays import Array
from ..geometry.charts.simplex import bernstein, derivatives, lattice, padded
from ..geometry.charts.subdivision import Subdivision


class ElementBernstein(skfem.ElementH1):
    """The Bernstein polynomials. They are continuous on any mesh whose cells list their vertices in ascending order."""

    def __init__(self, dim: int, degree: int) -> None:
        self.refdom, self.maxdeg = _MESHES[dim].elem.refdom, degree
        indices = lattice(dim, degree)
        vertices, facets = [[j] for j in range(dim + 1)], self.refdom.facets if dim > 1 else []
        entities = [*vertices, *(self.refdom.edges if dim == 3 else []), *facets, range(dim + 1)]
        rows = [np.flatnonzero(((indices > 0) == np.isin(range(dim + 1), entity)).all(axis=1)) for entity in entities]
        self.lattice_rows = np.concatenate(rows)  # Of each basis function, in scikit-fem's order.
        self.nodal_dofs, self.interior_dofs = 1, len(rows[-1])
        self.edge_dofs = degree - 1 if dim == 3 else 0
        self.facet_dofs = len(rows[-2]) if dim > 1 else 0
        self.dofnames = ["u"] * (1 + self.edge_dofs + self.facet_dofs + self.interior_dofs)
        self.doflocs = indices[self.lattice_rows, 1:] / degree

    def lbasis(self, X: Array, i: int) -> tuple[Array, Array]:
        dim, row = len(X), self.lattice_rows[i]
        points = padded(np.column_stack([1 - X.sum(axis=0).ravel(), X.reshape(dim, -1).T]))
        slopes = derivatives(dim, self.maxdeg)[:, :, row] @ bernstein(dim, self.maxdeg - 1, points).T
        return bernstein(dim, self.maxdeg, points)[:, row].reshape(X.shape[1:]), slopes.reshape(X.shape)


class _SortedTopology:
    """Finds edges and facets by sorting integer keys, which is many times quicker than sorting rows."""

    @staticmethod
    def build_entities(t: Array, indices: list[list[int]], sort: bool = True) -> tuple[Array, Array]:
        entities = np.hstack([t[sorted(index)] for index in indices])
        numbers = entities[0].astype(np.int64)
        for row in entities[1:]:
            _, first, numbers = np.unique(numbers * (int(t.max()) + 1) + row, return_index=True, return_inverse=True)
        return entities[:, first], numbers.reshape(len(indices), -1)


class _MeshTri(_SortedTopology, skfem.MeshTri1): ...


class _MeshTet(_SortedTopology, skfem.MeshTet1): ...


_MESHES = {1: skfem.MeshLine1, 2: _MeshTri, 3: _MeshTet}
_element = functools.cache(ElementBernstein)


def topology(mesh: Subdivision) -> skfem.Mesh:
    """The cells as a scikit-fem mesh. It numbers the unknowns; the geometry stays with the chart."""
    return _MESHES[mesh.dim](np.ascontiguousarray(mesh.points.T[: mesh.dim]), np.ascontiguousarray(mesh.cells.T))


class Space:
    """The continuous piecewise polynomials of one degree. Unknowns run through vertices, edges, faces and cells."""

    def __init__(self, mesh: Subdivision, cells: skfem.Mesh, degree: int) -> None:
        element = _element(mesh.dim, degree)
        numbering = Dofs(cells, element)
        self.mesh, self.dim, self.degree, self.size = mesh, mesh.dim, degree, int(numbering.N)
        self.dofs = np.ascontiguousarray(numbering.element_dofs.T[:, np.argsort(element.lattice_rows)], dtype=np.intp)
        self._scatter = scatter_matrix(self.dofs, self.size)

    def assemble(self, local: Array) -> Array:
        """The sum of the cells' vectors (cells, N, columns)."""
        return self._scatter @ local.reshape(self.dofs.size, -1)

    def join(self, local: Array) -> Array:
        """The unknowns of a continuous function, from its coefficients (cells, N, columns)."""
        unknowns = np.empty((self.size, local.shape[2]))
        unknowns[self.dofs] = local
        return unknowns


def scatter_matrix(dofs: Array, size: int) -> sparse.csc_array:
    """The matrix that adds entries of cells into the unknowns that `dofs` names."""
    return sparse.csc_array((np.ones(dofs.size), dofs.ravel(), np.arange(dofs.size + 1)), (size, dofs.size))
