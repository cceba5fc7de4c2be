"""One space with the density at its Gauss points, on which a method assembles its forms and solves."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import skfem

from ...base.arrays import Array
from ...geometry.charts.simplex import bernstein_at_gauss, elevation, gauss_rule, projection
from ...geometry.charts.subdivision import each_with_each
from .. import forms
from ..adapt.means import Bound
from ..adapt.measures import Measures
from ..assembly.kernels import cell_mass, cell_stiffness
from ..elements.space import Space
from ..setting import Setting
from ..solver.held import HeldSystem
from ..solver.matrices import CellMatrices


class Solved(NamedTuple):
    """A method's solution on one space. Errors are relative, and only those of the higher degree count."""

    coefficients: Array
    """(cells, N, columns) in the Bernstein basis. They need not be continuous from cell to cell."""
    system: HeldSystem
    """The operator, or its linearisation. Its dual solutions say which cells cause the error."""
    evaluate: Callable[[Array, Array, Array], Array] | None = None
    """If the solution is more than the polynomials: its values (n, columns) from cells, barycentric points and x."""
    matched: Array | None = None
    """If the solution is not unique: the coefficients of the `coarser` one that corresponds to it."""
    changes: Array | float = 0.0
    """(columns,) how far numbers that go with the columns, such as eigenvalues, are from the `coarser` ones."""
    errors: Array | float = 0.0
    """(cells,) what the two degrees may miss alike."""
    noise: Array | float = 0.0
    """(columns,) what rounding keeps an iteration from removing."""
    sizes: Array | float = 0.0
    """(measures, columns) the norms of parts that cancel in the solution, if there are any."""
    extra: Any = None
    """The method's own."""


class Discretisation(Measures):
    """Arrays have the shape (cells, points), and are in unit coordinates.

    `x` are the Gauss points and `dx` their weights. `rho` is the density, with ∫ρ = 1, and `a` the coefficient ρ^α.
    `coarser` is the solution on the same mesh that this one will be held against, if there is one yet. Linear solves
    have the relative error `accuracy`.
    """

    def __init__(
        self, setting: Setting, space: Space, tol: float, accuracy: float, coarser: Solved | None = None
    ) -> None:
        mesh = space.subdivision
        points, weights = gauss_rule(space.dim, space.order)

        def on_cells(cells: Array) -> tuple[Array, Array, Array]:
            x, _, volume = mesh.frames_on(cells, points)
            return x, volume, setting.density(x)

        x, volume, scaled = map(np.concatenate, zip(*mesh.in_chunks(on_cells, len(weights)), strict=True))
        self.x = x.reshape(len(mesh), -1, 3)
        self.dx = volume.reshape(len(mesh), -1) * weights
        scaled = scaled.reshape(self.dx.shape)
        self._mass = setting.mass(mesh, space.degree, tol, by_gauss_rule=float((scaled * self.dx).sum()))
        self.rho = scaled / self._mass
        self.a = self.rho**setting.limit.coefficient
        self.accuracy = accuracy
        self.coarser = coarser

        masses = self.rho * self.dx
        shares = np.stack([self.dx / self.dx.sum(), masses / masses.sum()], axis=1)
        super().__init__(setting, space, shares, (self.rho**setting.limit.centring * self.dx).sum(axis=1))

    def with_coefficient(self, bound: Bound, coarser: Solved) -> Discretisation:
        """The same, with a′ in place of a."""
        to_scaled = self._mass**self.setting.limit.coefficient
        changed = copy.copy(self)
        changed.a = bound.of(self.a * to_scaled) / to_scaled
        changed.coarser = coarser
        return changed

    # Forms.

    def matrix(self, form: skfem.BilinearForm, **fields: Array) -> CellMatrices:
        """A symmetric form, with its fields at the Gauss points. `stiffness` and `mass` have fast kernels."""
        space = self.space
        if form is forms.stiffness:
            return CellMatrices(space, self._assembled(self._stiffness, fields["a"] * self.dx))
        if form is forms.mass:
            entries = self._assembled(lambda _, c_dx, out: cell_mass(space, c_dx, out), fields["c"] * self.dx)
        else:
            rows = np.argsort(space.elem.lattice_rows)
            entries = form.elemental(space, **fields).tolocal()[:, rows[:, None], rows]
        return CellMatrices(space, entries, entries.sum(axis=2))

    def vector(self, form: skfem.LinearForm, **fields: Array) -> Array:
        """A linear form (unknowns, columns). `source` has a fast kernel, and its f may have an axis of columns."""
        if form is not forms.source:
            return np.asarray(form.assemble(self.space, **fields))[:, None]
        f_dx = fields["f"].reshape(*self.dx.shape, -1) * self.dx[:, :, None]
        return self.space.add_up(bernstein_at_gauss(self.space.dim, self.space.degree, self.space.order).T @ f_dx)

    def system(self, matrix: CellMatrices, held: Array | None = None, loads: int | None = None) -> HeldSystem:
        """The solver for this matrix, with the unknowns that `held` marks given. It suits about so many `loads`."""
        return HeldSystem(matrix, held, self.cell_shares, self.accuracy, loads or self.setting.columns)

    def _assembled(self, kernel: Callable[[Array, Array, Array], None], weights: Array) -> Array:
        entries = np.empty((len(weights), self.space.Nbfun, self.space.Nbfun))

        def on_cells(cells: Array) -> None:
            kernel(cells, weights[cells].ravel(), entries[cells[0] : cells[-1] + 1])

        self.space.subdivision.in_chunks(on_cells, weights.shape[1])
        return entries

    def _stiffness(self, cells: Array, a_dx: Array, out: Array) -> None:
        space = self.space
        duals = space.subdivision.frames_on(cells, gauss_rule(space.dim, space.order)[0]).duals
        cell_stiffness(space, duals, a_dx, out)

    # Functions.

    @functools.cached_property
    def points(self) -> Array:
        """The Gauss points in the user's coordinates, one a row."""
        return self.setting.domain.from_unit(self.x.reshape(-1, 3))

    @property
    def guess(self) -> Array | None:
        """The unknowns of the `coarser` solution in this space."""
        return None if self.coarser is None else self.space.join(self.raised(self.coarser, self.coarser.coefficients))

    def raised(self, coarser: Solved, coefficients: Array) -> Array:
        """Coefficients in this space, from any in the space of that solution."""
        return elevation(self.space.dim, coarser.system.matrix.space.degree, self.space.degree) @ coefficients

    def project(self, values: Array) -> Array:
        """The coefficients that fit values (cells, points, columns) best, on each cell by itself."""
        level = values[:, :1]
        return level + projection(self.space.dim, self.space.degree, self.space.order) @ (values - level)

    def values(self, evaluate: Callable[[Array, Array, Array], Array]) -> Array:
        """A function of cells, barycentric points and x, at the Gauss points: (cells, points, columns)."""
        points = gauss_rule(self.space.dim, self.space.order)[0]

        def on_cells(cells: Array) -> Array:
            values = evaluate(*each_with_each(cells, points), self.x[cells].reshape(-1, 3))
            return values.reshape(len(cells), len(points), -1)

        return np.concatenate(self.space.subdivision.in_chunks(on_cells, len(points)))

    def sizes(self, values: Array) -> Array:
        """The L¹ norms (measures, columns) of values at the Gauss points."""
        return (self.shares @ abs(values)).sum(axis=0)
