"""The continuous piecewise polynomials on the exact geometry, as a scikit-fem `Basis`."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import skfem
from scipy import sparse
from skfem.assembly.basis import AbstractBasis

from ...base.arrays import Array
from ...geometry.charts.simplex import gauss_rule
from ...geometry.charts.subdivision import Subdivision
from .bernstein import ElementBernstein

_element = functools.cache(ElementBernstein)


def gauss_order(dim: int, degree: int) -> int:
    """The Gauss points a direction. `degree` are exact on a flat cell; the rest are for the density and the map."""
    return degree + (1 if dim == 3 else 2)


def quadrature(dim: int, order: int) -> tuple[Array, Array]:
    """`gauss_rule` as scikit-fem takes it. Its own rules stop at degree 19, and some have negative weights."""
    points, weights = gauss_rule(dim, order)
    return points[:, 1 : dim + 1].T, weights / math.factorial(dim)


class Space(skfem.CellBasis):
    """A `skfem.Basis` that tabulates its functions only when a stock form first needs them.

    The tables would be many times larger than the matrix, and the fast kernels do without. Unknowns run through the
    vertices, edges, faces and cells. Arrays for the kernels have the shape (cells, N, columns), in lattice order.
    """

    def __init__(
        self,
        mesh: skfem.Mesh,
        elem: skfem.Element,
        mapping: skfem.Mapping | None = None,
        quadrature: tuple[Array, Array] | None = None,
        elements: Any = None,
    ) -> None:
        AbstractBasis.__init__(self, mesh, elem, mapping, None, quadrature, mesh.refdom, disable_doflocs=True)
        self.tind = None if elements is None else mesh.normalize_elements(elements)
        self.nelems = mesh.nelements if self.tind is None else len(self.tind)
        self.subdivision: Subdivision = mesh.geometry.cells
        self.dim = self.subdivision.dim
        self.degree: int = elem.maxdeg
        self.order = gauss_order(self.dim, self.degree)

    @classmethod
    def of_degree(cls, mesh: skfem.Mesh, degree: int) -> Space:
        """The Bernstein elements on an `exact_mesh`."""
        dim = mesh.dim()
        return cls(mesh, _element(dim, degree), quadrature=quadrature(dim, gauss_order(dim, degree)))

    # What scikit-fem reads.

    @functools.cached_property
    def basis(self) -> list[tuple[skfem.DiscreteField, ...]]:
        return [self.elem.gbasis(self.mapping, self.X, i, tind=self.tind) for i in range(self.Nbfun)]

    @functools.cached_property
    def dx(self) -> Array:
        return abs(self.mapping.detDF(self.X, self.tind)) * self.W

    @functools.cached_property
    def doflocs(self) -> Array:
        on_cells = self.mapping.F(self.elem.doflocs.T)
        places = np.empty((len(on_cells), self.N))
        places[:, self.dofs.element_dofs.T] = on_cells
        return places

    def boundary(
        self, facets: Any = None, intorder: int | None = None, quadrature: tuple[Array, Array] | None = None
    ) -> skfem.FacetBasis:
        """The basis on the boundary, or on these facets, with a rule that has the order of the cells' by default."""
        return super().boundary(facets, intorder, quadrature or self._facet_rule(intorder))

    def _facet_rule(self, exact_degree: int | None) -> tuple[Array, Array]:
        return quadrature(self.dim - 1, self.order if exact_degree is None else exact_degree // 2 + 1)

    # What the fast kernels read.

    @functools.cached_property
    def cell_dofs(self) -> Array:
        """(cells, N) the unknown of each Bernstein polynomial of each cell."""
        return np.ascontiguousarray(self.element_dofs.T[:, np.argsort(self.elem.lattice_rows)], dtype=np.intp)

    @functools.cached_property
    def _scatter(self) -> sparse.csc_array:
        return scatter_matrix(self.cell_dofs, self.N)

    def add_up(self, local: Array) -> Array:
        """The sum (unknowns, columns) of the cells' vectors."""
        return self._scatter @ local.reshape(self.cell_dofs.size, -1)

    def join(self, local: Array) -> Array:
        """The unknowns of a continuous function, from its coefficients on each cell."""
        unknowns = np.empty((self.N, local.shape[2]))
        unknowns[self.cell_dofs] = local
        return unknowns


def scatter_matrix(dofs: Array, size: int) -> sparse.csc_array:
    """The matrix that adds entries of cells into the unknowns that `dofs` names."""
    return sparse.csc_array((np.ones(dofs.size), dofs.ravel(), np.arange(dofs.size + 1)), (size, dofs.size))
