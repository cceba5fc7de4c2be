"""A symmetric bilinear form as one small matrix for each cell."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.arrays import Array
from ..elements.space import Space
from .condensation import on_each_cell


@dataclass(frozen=True, eq=False)
class CellMatrices:
    """`entries` (cells, N, N), and their row sums `leaks` (cells, N), which are None if constants have no energy.

    The sums are kept apart since they may be far smaller than the rounding of the entries.
    """

    space: Space
    entries: Array
    leaks: Array | None = None

    __array_ufunc__ = None  # So that a NumPy number times it comes here.

    def __add__(self, other: CellMatrices) -> CellMatrices:
        leaks = [each.leaks for each in (self, other) if each.leaks is not None]
        return CellMatrices(self.space, self.entries + other.entries, np.sum(leaks, axis=0) if leaks else None)

    def __rmul__(self, factor: float) -> CellMatrices:
        return CellMatrices(self.space, factor * self.entries, None if self.leaks is None else factor * self.leaks)

    def __matmul__(self, unknowns: Array) -> Array:
        return self.space.add_up(self.on_cells(unknowns[self.space.cell_dofs]))

    def on_cells(self, local: Array, conserving: bool = False) -> Array:
        """Each matrix times its cell's coefficients (cells, N, columns). It is exact on constants.

        If it is `conserving`, rounding adds nothing to a cell's net flux, which might have to cross a valley.
        """
        level = local[:, :1]
        slopes = local - level
        fluxes = on_each_cell(self.entries, slopes)
        if conserving:
            net = 0.0 if self.leaks is None else np.einsum("ci,cik->ck", self.leaks, slopes)
            fluxes[:, 0] -= fluxes.sum(axis=1) - net
        if self.leaks is not None:
            fluxes += self.leaks[:, :, None] * level
        return fluxes

    def energies(self, local: Array) -> Array:
        """The form of each column with itself (cells, columns), from coefficients (cells, N, columns)."""
        level = local[:, :1]
        slopes = local - level
        energies = np.einsum("cik,cik->ck", slopes, on_each_cell(self.entries, slopes))
        if self.leaks is not None:
            energies += level[:, 0] * np.einsum("ci,cik->ck", self.leaks, local + slopes)
        return abs(energies)

    def holding(self, is_held: Array) -> CellMatrices:
        """The matrices of the other unknowns while these are zero. A held one keeps only its diagonal entry."""
        local = is_held[self.space.cell_dofs]
        cells = np.flatnonzero(local.any(axis=1))
        held = local[cells]
        touched = self.entries[cells]
        diagonal = np.einsum("cii->ci", touched).copy()
        leaks = np.zeros(local.shape) if self.leaks is None else self.leaks.copy()
        leaks[cells] = np.where(held, diagonal, leaks[cells] - np.einsum("cij,cj->ci", touched, held))

        touched[held[:, :, None] | held[:, None, :]] = 0
        np.einsum("cii->ci", touched)[:] = diagonal
        entries = self.entries.copy()
        entries[cells] = touched
        return CellMatrices(self.space, entries, leaks)
