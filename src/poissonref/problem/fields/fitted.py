"""A piecewise polynomial that stands in for a callable, which cannot be stored."""

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import Polynomials
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain


class Fitted:
    """Polynomials on the cells of a mesh, kept above `floors`. `misfit` is their L¹ distance from the callable."""

    def __init__(
        self, domain: Domain, mesh: Subdivision, degree: int, coefficients: Array, floors: Array, misfit: float
    ) -> None:
        self.domain = domain
        self.mesh = mesh
        self.degree = degree
        self.coefficients = coefficients
        self.floors = floors
        self.misfit = misfit
        self._polynomials = Polynomials(coefficients[:, None], mesh.dim, degree)

    def __call__(self, points: Array) -> Array:
        found = self.domain.find(self.domain.to_unit(points))
        cells, local = self.mesh.descend(found.roots, found.points)
        return np.maximum(self._polynomials(cells, local)[:, 0], self.floors[cells])

    def __repr__(self) -> str:
        return f"<a callable, fitted on {len(self.mesh)} cells>"
