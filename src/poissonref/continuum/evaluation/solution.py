"""A function χS + R on a mesh, in unit coordinates."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import Polynomials, differentiate
from ...geometry.charts.subdivision import Subdivision
from ..singular.potential import Patches, Terms, add_values, jets_at, make_patches
from ..singular.profile import profile_table

_ASIDE = 1e-14  # A step that rounding does not undo, in unit coordinates.


@dataclass(frozen=True, eq=False)
class Solution:
    """The singular terms, and the Bernstein coefficients (cells, columns, N) of the remainder."""

    mesh: Subdivision
    degree: int
    coefficients: Array
    terms: Terms
    patches: Patches

    @classmethod
    def of_polynomials(cls, mesh: Subdivision, degree: int, coefficients: Array) -> "Solution":
        """One without a singular part."""
        weights = np.zeros((0, coefficients.shape[1]))
        terms = Terms(mesh.dim, 0.0, profile_table("biweight", mesh.dim), np.zeros((0, 3)), np.zeros((0, 9)), weights)
        patches = make_patches(mesh, terms.centres, reaches=np.zeros(0))
        return cls(mesh, degree, np.ascontiguousarray(coefficients), terms, patches)

    def plus(self, coefficients: Array) -> "Solution":
        """The same with these added to the coefficients of the remainder."""
        return replace(self, coefficients=self.coefficients + coefficients)

    @functools.cached_property
    def _remainder(self) -> Polynomials:
        return Polynomials(self.coefficients, self.mesh.dim, self.degree)

    @functools.cached_property
    def _slopes(self) -> Polynomials:
        level = self.coefficients - self.coefficients[:, :, :1]  # A great height would swamp the differences.
        return Polynomials(differentiate(level, self.mesh.dim, self.degree), self.mesh.dim, self.degree - 1)

    def values(self, cells: Array, points: Array, x: Array) -> Array:
        """(n, columns) at the positions x, which have the barycentric coordinates `points` in `cells`."""
        out = self._remainder(cells, points)
        add_values(self.terms, self.patches, cells, points, x, out)
        return out

    def gradients(self, cells: Array, points: Array, x: Array) -> Array:
        """(n, 3, columns), tangent to the domain."""
        dim = self.mesh.dim
        duals = self.mesh.frames(cells, points).duals
        if dim == 1:  # On a source, take the slope on the side of the cell's middle.
            towards_middle = np.where(points[:, 1:2] < 0.5, 1, -1) * _normalised(duals[:, 0])
            x = x + _ASIDE * towards_middle
        singular = tangential(jets_at(self.terms, self.patches, cells, points, x, duals)[:, 1:], duals, dim)
        slopes = self._slopes(cells, points).reshape(-1, dim, self.coefficients.shape[1])
        return singular + np.einsum("nik,nic->nkc", duals[:, :dim], slopes)


def tangential(vectors: Array, duals: Array, dim: int) -> Array:
    """The part of vectors (n, 3, columns) that lies along the domain."""
    if dim == 3:
        return vectors
    axis = _normalised(duals[:, 0] if dim == 1 else np.cross(duals[:, 0], duals[:, 1]))  # A tangent, or a normal.
    along_axis = axis[:, :, None] * np.einsum("nk,nkc->nc", axis, vectors)[:, None]
    return along_axis if dim == 1 else vectors - along_axis


def _normalised(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
