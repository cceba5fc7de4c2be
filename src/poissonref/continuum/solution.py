"""A function χS + R on a mesh, in unit coordinates."""

import functools
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..geometry.charts.simplex import Polynomials, differentiate
from ..geometry.charts.subdivision import Subdivision
from .potential import Patches, Terms, add_jets, add_values


@dataclass(frozen=True, eq=False)
class Solution:
    """The singular terms, and the Bernstein coefficients (cells, columns, N) of the remainder."""

    mesh: Subdivision
    degree: int
    coefficients: Array
    terms: Terms
    patches: Patches

    @functools.cached_property
    def _remainder(self) -> Polynomials:
        return Polynomials(self.coefficients, self.mesh.dim, self.degree)

    @functools.cached_property
    def _slopes(self) -> Polynomials:
        level = self.coefficients - self.coefficients[:, :, :1]
        return Polynomials(differentiate(level, self.mesh.dim, self.degree), self.mesh.dim, self.degree - 1)

    def values(self, cells: Array, points: Array, x: Array) -> Array:
        """(n, columns) at the positions x, which have the barycentric coordinates `points` in `cells`."""
        out = self._remainder(cells, points)
        add_values(self.terms, self.patches, cells, points, x, out)
        return out

    def gradients(self, cells: Array, points: Array, x: Array) -> Array:
        """(n, 3, columns), tangent to the domain."""
        dim, columns = self.mesh.dim, self.coefficients.shape[1]
        duals, jets = self.mesh.frames(cells, points).duals, np.zeros((len(cells), 4, columns))
        if dim == 1:  # On a source, take the slope on the side of the cell's middle.
            x = x + 1e-14 * np.where(points[:, 1:2] < 0.5, 1, -1) * duals[:, 0] / np.linalg.norm(duals[:, :1], axis=2)
        add_jets(self.terms, self.patches, cells, points, x, duals, jets)
        singular = jets[:, 1:]
        if dim < 3:
            axis = duals[:, 0] if dim == 1 else np.cross(duals[:, 0], duals[:, 1])
            axis = axis / np.linalg.norm(axis, axis=1, keepdims=True)
            along = axis[:, :, None] * np.einsum("nk,nkc->nc", axis, singular)[:, None]
            singular = along if dim == 1 else singular - along
        return singular + np.einsum(
            "nik,nic->nkc", duals[:, :dim], self._slopes(cells, points).reshape(-1, dim, columns)
        )
