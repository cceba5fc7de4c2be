"""The functions that the limits at labelled points are made of, in unit coordinates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ..evaluation.solution import Solution, tangential
from ..singular.angles import ON
from .places import Owners, Places
from .profiles import RadialProfile


class RadialSum(NamedTuple):
    """R + Σᵢ strengthsᵢ χᵢ S(|x − zᵢ|). The cut-off χᵢ is linear on each cell, and 1 at the vertices that zᵢ owns.

    Within rounding of a label, its own term is zero if it vanishes there, and large but finite if it has a pole.
    """

    remainder: Solution
    places: Places
    owners: Owners
    profile: RadialProfile
    strengths: Array  # (labels, columns)

    def values(self, cells: Array, points: Array, x: Array) -> Array:
        """(n, columns) at the positions x, which have the barycentric coordinates `points` in `cells`."""
        return self.remainder.values(cells, points, x) + self.singular_values(cells, points, x)

    def singular_values(self, cells: Array, points: Array, x: Array) -> Array:
        """`values` without R."""
        out = np.zeros((len(x), self.strengths.shape[1]))
        for rows, is_one, _, r, strengths in self._terms(cells, x):
            cut_off = np.einsum("nj,nj->n", is_one, points[rows, : is_one.shape[1]])
            out[rows] += (cut_off * self.profile.value(r))[:, None] * strengths
        return out

    def gradients(self, cells: Array, points: Array, x: Array) -> Array:
        """(n, 3, columns), tangent to the domain."""
        mesh = self.remainder.mesh
        duals = mesh.frames(cells, points).duals
        out = np.zeros((len(x), 3, self.strengths.shape[1]))
        for rows, is_one, offsets, r, strengths in self._terms(cells, x):
            gradient = cut_term(self.profile, is_one, points[rows], duals[rows], offsets, r)[1]
            out[rows] += gradient[:, :, None] * strengths[:, None]
        return self.remainder.gradients(cells, points, x) + tangential(out, duals, mesh.dim)

    def plus(self, constants: Array) -> "RadialSum":
        """The same with one of these added to each column."""
        return self._replace(remainder=self.remainder.plus(constants[:, None]))

    def _terms(self, cells: Array, x: Array) -> Iterator[tuple[Array, Array, Array, Array, Array]]:
        """Runs of distinct rows of x, each with one term: χ at the vertices, x − z, |x − z| and the strengths."""
        for vertex in range(self.remainder.mesh.dim + 1):
            rows = np.flatnonzero(self.owners.is_first[cells, vertex])
            offsets = x[rows] - self.places.copies[self.owners.copies[cells[rows], vertex]]
            r = np.sqrt(np.einsum("nk,nk->n", offsets, offsets))
            is_off = (r > ON) | (self.profile.power <= 0)
            r = np.maximum(r, ON)
            rows = rows[is_off]
            owners = self.owners.copies[cells[rows]]
            is_one = 1.0 * (owners == owners[:, vertex, None])
            yield rows, is_one, offsets[is_off], r[is_off], self.strengths[owners[:, vertex] % len(self.places)]


class Quotient(NamedTuple):
    """w / γ, where γ is the first column of `parts` and w are the others."""

    parts: RadialSum

    def values(self, cells: Array, points: Array, x: Array) -> Array:
        values = self.parts.values(cells, points, x)
        return values[:, 1:] / values[:, :1]

    def gradients(self, cells: Array, points: Array, x: Array) -> Array:
        values = self.parts.values(cells, points, x)[:, None]
        gradients = self.parts.gradients(cells, points, x)
        gamma = values[..., :1]
        return (gradients[..., 1:] - values[..., 1:] / gamma * gradients[..., :1]) / gamma

    def plus(self, constants: Array) -> "Quotient":
        """The same with one of these added to each column. That adds a multiple of γ to w."""
        parts = self.parts
        multiples = np.append(0.0, constants)
        remainder = parts.remainder.plus(multiples[:, None] * parts.remainder.coefficients[:, :1])
        strengths = parts.strengths + multiples * parts.strengths[:, :1]
        return Quotient(parts._replace(remainder=remainder, strengths=strengths))


def cut_term(
    profile: RadialProfile, is_one: Array, points: Array, duals: Array, offsets: Array, r: Array
) -> tuple[Array, Array]:
    """χS and its gradient, from χ at the vertices of each point's cell, and the gradients `duals` of λ₁, λ₂, …"""
    dim = is_one.shape[1] - 1
    cut_off = np.einsum("nj,nj->n", is_one, points[:, : dim + 1])
    of_cut_off = np.einsum("ni,nik->nk", is_one[:, 1:] - is_one[:, :1], duals[:, :dim])
    value = profile.value(r)
    return cut_off * value, (cut_off * profile.slope(r) / r)[:, None] * offsets + value[:, None] * of_cut_off
