"""Gradients at the Gauss points of a two-dimensional space, and the forms that are made of them.

A vector field has the shape (2, cells, points), in an orthonormal frame of the tangent plane.

Near a labelled point u − g ~ r^γ with γ = (p − 2)/(p − 1). Polynomials on cells of size h miss the share h^γ of its
resistance, and for p = 2.2 that is 1% even at h = 1e-12. So a cell that has the point as its apex is a tip, on which

    u = g + t^γ (φ − g).

Here t runs from 0 at the apex to 1 at the opposite edge, and φ is the polynomial on that edge. Then |∇u|ᵖ is t^(γ − 2)
times its value on the edge, and the integral over t is exact.
"""

import functools
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import bernstein, derivatives, gauss_rule, lattice
from ..assembly.kernels import cell_stiffness
from ..driver.discretisation import Discretisation
from ..solver.matrices import CellMatrices

_IDLE = 1e-12  # Of a tip's stiffness. The solver wants some on each unknown, even on those that a tip does not use.


class Tips(NamedTuple):
    """The cells at labelled points."""

    cells: Array
    apexes: Array  # Which of its vertices each has at the point.
    owners: Array  # The number of that point.
    power: float  # γ

    def inner_rows(self, degree: int) -> Array:
        """(tips, N): the Bernstein polynomials that vanish on the edge opposite to the apex."""
        return lattice(2, degree).T[self.apexes] > 0


class Slopes:
    """`a_dx` (cells, points) is the coefficient times the weight of each point."""

    def __init__(self, on: Discretisation, tips: Tips) -> None:
        self.space = space = on.space
        self._tips = tips
        points = gauss_rule(2, space.order)[0]
        self._table = _edge_derivatives(space.degree, points)
        self._tip_tables = _tip_derivatives(space.degree, space.order, tips.power)[tips.apexes]

        duals = space.subdivision.frames_on(np.arange(len(on.dx)), points).duals
        first = duals[:, 0]
        second = duals[:, 1]
        length = np.linalg.norm(first, axis=1)
        along = np.einsum("nk,nk->n", first, second) / length
        across = np.linalg.norm(np.cross(first, second), axis=1) / length
        self._duals = np.array([[length, 0 * length], [along, across]]).reshape(2, 2, *on.dx.shape)  # [i] is ∇λᵢ₊₁.

        self.a_dx = on.a * on.dx
        # A tip is so small that a is constant on it, and the mean of t^(γ − 2) is 2/γ.
        totals = self.a_dx[tips.cells].sum(axis=1, keepdims=True)
        self.a_dx[tips.cells] = totals * gauss_rule(2, space.order)[1] * 2 / tips.power

    def of(self, unknowns: Array) -> Array:
        """∇u. In a tip it is taken on the edge."""
        local = unknowns[self.space.cell_dofs]
        local = local - local[:, :1]  # A great height would swamp the differences in a small cell.
        partials = local @ self._table.mT
        partials[:, self._tips.cells] = np.einsum("ciqn,cn->icq", self._tip_tables, local[self._tips.cells])
        return np.einsum("ikcq,icq->kcq", self._duals, partials)

    def vector(self, flux: Array) -> Array:
        """∫ a flux·∇v, as in `forms.p_flux`."""
        parts = self.a_dx * np.einsum("ikcq,kcq->icq", self._duals, flux)
        local = (parts @ self._table).sum(axis=0)
        local[self._tips.cells] = np.einsum("ciqn,icq->cn", self._tip_tables, parts[:, self._tips.cells])
        return self.space.add_up(local)[:, 0]

    def matrix(self, tensor: Array) -> CellMatrices:
        """∫ a ∇u·(tensor ∇v) for a positive definite tensor (2, 2, cells, points), as in `forms.p_tangent`."""
        # With tensor = L Lᵀ, that is the plain stiffness of cells whose duals are Lᵀ∇λ.
        first = np.sqrt(tensor[0, 0])
        mixed = tensor[0, 1] / first
        second = np.sqrt(tensor[1, 1] - mixed**2)
        duals = np.zeros((*self.a_dx.shape, 2, 3))
        for i, (x, y) in enumerate(self._duals):
            duals[:, :, i, 0] = first * x + mixed * y
            duals[:, :, i, 1] = second * y

        size = self.space.Nbfun
        entries = np.empty((len(duals), size, size))

        def on_cells(cells: Array) -> None:
            run = slice(cells[0], cells[-1] + 1)
            cell_stiffness(self.space, duals[run].reshape(-1, 2, 3), self.a_dx[run].ravel(), entries[run])

        self.space.subdivision.in_chunks(on_cells, self.a_dx.shape[1])
        if len(self._tips.cells):
            entries[self._tips.cells] = self._on_tips(duals[self._tips.cells, :, :, :2])
        return CellMatrices(self.space, entries)

    def _on_tips(self, duals: Array) -> Array:
        tips = self._tips
        size = self.space.Nbfun
        weighted = duals * np.sqrt(self.a_dx[tips.cells])[:, :, None, None]
        gradients = np.einsum("cqik,ciqn->cqkn", weighted, self._tip_tables).reshape(len(duals), -1, size)
        entries = gradients.mT @ gradients
        diagonal = np.einsum("cii->ci", entries)
        diagonal += _IDLE * diagonal.max(axis=1, keepdims=True) * (diagonal == 0)
        return entries


def _edge_derivatives(degree: int, points: Array) -> Array:
    """(2, points, N): those of the Bernstein polynomials along the two edges from vertex 0."""
    return bernstein(2, degree - 1, points) @ derivatives(2, degree)


@functools.cache
def _tip_derivatives(degree: int, order: int, power: float) -> Array:
    """(3, 2, points, N): for each apex, the same for the functions of a tip, at Gauss points of the opposite edge."""
    rule = gauss_rule(2, order)[0]
    on_edge = rule[:, :2] / rule[:, :2].sum(axis=1, keepdims=True)  # The rule is collapsed at its last vertex.
    tables = []
    for apex, exponents in enumerate(lattice(2, degree).T):
        points = np.insert(on_edge, apex, 0.0, axis=1)
        of_t = -np.eye(3)[apex, 1:, None, None] + (apex == 0)  # t = 1 − λ_apex
        # A polynomial of the edge is homogeneous of its degree in t, where the tip's function has the degree γ.
        table = _edge_derivatives(degree, points) + (power - degree) * of_t * bernstein(2, degree, points)
        table[:, :, exponents > 0] = 0
        table[:, :, exponents == degree] = -table.sum(axis=2, keepdims=True)  # Constants have no slope.
        tables.append(table)
    return np.array(tables)
