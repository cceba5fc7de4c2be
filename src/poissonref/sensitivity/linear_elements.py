"""A rough and very quick solver, for searches that need thousands of solves: scikit-fem's linear elements."""

import numpy as np
import skfem
from scipy import sparse

from ..base.arrays import Array
from ..base.factorising import factorise
from ..continuum import forms
from ..continuum.elements.mapping import Geometry
from ..continuum.elements.mesh import exact_mesh
from ..continuum.elements.space import quadrature, scatter_matrix
from ..geometry.charts.subdivision import Subdivision
from ..geometry.meshing.facets import pair_facets
from ..problem.problem import Problem


class LinearElements:
    """Functions are values on the vertices, one column each. The coefficient is right up to a constant factor.

    The twins on a seam have a row each, with the same value, and share their load.
    """

    def __init__(self, problem: Problem, mesh: Subdivision) -> None:
        self.mesh = mesh
        self.dim = mesh.dim
        self.cells = mesh.cells
        self.points = problem.domain.from_unit(mesh.points)
        corners = self.points[self.cells]
        self.centres = corners.mean(axis=1)
        self.sizes = np.linalg.norm(corners[:, 1:] - corners[:, :1], axis=2).mean(axis=1)
        facets = pair_facets(self.points, self.cells)
        self.boundary = facets.vertices[facets.boundary]

        cells = exact_mesh(Geometry(problem.domain, mesh, in_unit_coordinates=False))
        basis = skfem.Basis(cells, cells.elem(), quadrature=quadrature(self.dim, 1), disable_doflocs=True)
        field = problem.density_field
        density = field(mesh.centres) if field else np.ones(len(mesh))
        self.unit_density = density.max()  # The value of the problem's density field that counts as 1.
        self.conductivity = (density / self.unit_density) ** problem.limit.coefficient
        stiffness = forms.stiffness.assemble(basis, a=self.conductivity[:, None]).tocsc()
        unknowns = np.empty(len(self.points), np.intp)
        unknowns[self.cells] = cells.t.T
        self._gather = scatter_matrix(unknowns, basis.N)
        twins = np.bincount(unknowns)
        self._free = np.arange(basis.N) != stiffness.diagonal().argmax()
        self._factors = factorise(stiffness[self._free][:, self._free])
        self.masses = (forms.source.assemble(basis, f=1.0) / twins)[unknowns]
        weights = (density / self.unit_density) ** problem.limit.centring
        self._centring = forms.centring.assemble(basis, b=weights[:, None])
        self._centring /= self._centring.sum()

        # Row (cell, coordinate) of `_derivative` gives that derivative of a function.
        self._gradients = np.array([function.grad[:, :, 0] for (function,) in basis.basis]).transpose(2, 0, 1)
        rows = np.arange(self.centres.size).reshape(len(self.cells), 1, -1)
        rows, columns = np.broadcast_arrays(rows, self.cells[:, :, None])
        self._derivative = sparse.csr_array((self._gradients.ravel(), (rows.ravel(), columns.ravel())))

    def solve(self, loads: Array) -> Array:
        """The centred solutions. Any imbalance of a load is spread like the centring weight, so this is symmetric."""
        loads = self._gather @ loads
        solution = np.zeros_like(loads)
        solution[self._free] = self._factors.solve((loads - np.outer(self._centring, loads.sum(axis=0)))[self._free])
        return self._gather.T @ (solution - self._centring @ solution)

    def dipoles(self, cells: Array, directions: Array) -> Array:
        """The loads of a dipole in each of these cells."""
        loads = np.zeros((len(self.points), len(cells)))
        strengths = np.einsum("cvx,cx->cv", self._gradients[cells], directions)
        loads[self.cells[cells], np.arange(len(cells))[:, None]] = strengths
        return loads

    def slopes(self, functions: Array) -> Array:
        """The gradients, with shape (cells, coordinates, functions)."""
        return (self._derivative @ functions).reshape(*self.centres.shape, -1)
