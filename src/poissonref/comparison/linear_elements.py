"""A rough and very quick solver, for searches that need thousands of solves: linear elements on a triangulation."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..base.arrays import Array
from ..geometry.meshing.soundness import pair_facets
from ..problem.problem import Problem

CELLS = (6000, 6000, 16_000)  # By dimension.


class LinearElements:
    """Functions are values on the vertices, one column each. The coefficient is right up to a constant factor."""

    def __init__(self, problem: Problem) -> None:
        self.dim = problem.domain.dim
        self.mesh = problem.domain.mesh.even(CELLS[self.dim - 1])
        self.points, self.cells = problem.domain.from_unit(self.mesh.points), self.mesh.cells
        corners = self.points[self.cells]
        edges = corners[:, 1:] - corners[:, :1]
        gram = edges @ edges.mT
        volumes = np.sqrt(np.linalg.det(gram)) / math.factorial(self.dim)
        self.sizes, self.centres = np.linalg.norm(edges, axis=2).mean(axis=1), corners.mean(axis=1)

        # Row (cell, coordinate) of `_derivative` gives that derivative of a function.
        self._gradients = np.vstack([-np.ones(self.dim), np.eye(self.dim)]) @ np.linalg.solve(gram, edges)
        rows = np.arange(self.centres.size).reshape(len(self.cells), 1, -1)
        rows, columns = np.broadcast_arrays(rows, self.cells[:, :, None])
        self._derivative = sparse.csr_array((self._gradients.ravel(), (rows.ravel(), columns.ravel())))

        density = problem.density(self.points)
        density = density / density.max()
        self.conductivity = density[self.cells].mean(axis=1) ** problem.limit.coefficient
        weights = sparse.diags_array(np.repeat(volumes * self.conductivity, edges.shape[2]))
        stiffness = (self._derivative.T @ weights @ self._derivative).tocsc()
        self._free = np.arange(len(self.points)) != stiffness.diagonal().argmax()
        reduced = stiffness[self._free][:, self._free]
        self._factors = splu(reduced, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, options={"SymmetricMode": True})
        self.masses = np.bincount(self.cells.ravel(), np.repeat(volumes / (self.dim + 1), self.dim + 1))
        self._centring = self.masses * density**problem.limit.centring
        self._centring /= self._centring.sum()

        facets = pair_facets(self.points, self.cells)
        self.boundary = facets.vertices[facets.boundary]

    def solve(self, loads: Array) -> Array:
        """The centred solutions. Any imbalance of a load is spread like the centring weight, so this is symmetric."""
        solution = np.zeros_like(loads)
        solution[self._free] = self._factors.solve((loads - np.outer(self._centring, loads.sum(axis=0)))[self._free])
        return solution - self._centring @ solution

    def dipoles(self, cells: Array, directions: Array) -> Array:
        """The loads of a dipole in each of these cells."""
        loads = np.zeros((len(self.points), len(cells)))
        strengths = np.einsum("cvx,cx->cv", self._gradients[cells], directions)
        loads[self.cells[cells], np.arange(len(cells))[:, None]] = strengths
        return loads

    def slopes(self, functions: Array) -> Array:
        """The gradients, with shape (cells, coordinates, functions)."""
        return (self._derivative @ functions).reshape(*self.centres.shape, -1)
