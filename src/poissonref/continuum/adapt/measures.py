"""The two measures of an error: by volume, and by the density, which is the limit of a graph's ℓ¹ norm."""

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import bernstein_at_gauss
from ..elements.space import Space
from ..setting import Setting


class Measures:
    """Both measures on the Gauss rule of a space. Functions are Bernstein coefficients (cells, N, columns).

    `shares` (cells, 2, points) are those of the volume and of the mass, and `cell_centring` is ∫ b on each cell.
    """

    def __init__(self, setting: Setting, space: Space, shares: Array, cell_centring: Array) -> None:
        self.setting = setting
        self.space = space
        self.shares = shares
        self.cell_shares = shares.sum(axis=2)  # (cells, measures)
        self.cell_centring = cell_centring
        self._table = bernstein_at_gauss(space.dim, space.degree, space.order)

    def norms(self, function: Array, regions: Array) -> Array:
        """The L¹ norms (measures, columns), each over the cells that `regions` (cells, columns) marks."""

        def on_cells(cells: Array) -> Array:
            by_cell = self.shares[cells] @ abs(self.at_gauss(function[cells]))
            return (by_cell * regions[cells, None]).sum(axis=0)

        return np.sum(self.space.subdivision.in_chunks(on_cells, len(self._table)), axis=0)

    def signs(self, function: Array, regions: Array, measures: Array) -> Array:
        """The sources whose integral against each column is its norm, by one measure for each."""

        def on_cells(cells: Array) -> Array:
            shares = self.shares[cells][:, measures].mT * regions[cells, None]
            return self._table.T @ (np.sign(self.at_gauss(function[cells])) * shares)

        return np.concatenate(self.space.subdivision.in_chunks(on_cells, len(self._table)))

    def at_gauss(self, function: Array) -> Array:
        """The values (cells, points, columns), by one matrix product."""
        cells, size, columns = function.shape
        return (function.mT.reshape(-1, size) @ self._table.T).reshape(cells, columns, -1).mT


def scaled_to(shares: Array, totals: Array | float) -> Array:
    """The columns of `shares`, scaled to these sums."""
    return shares / np.maximum(shares.sum(axis=0), 1e-300) * totals
