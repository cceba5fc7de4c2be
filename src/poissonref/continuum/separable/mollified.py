"""A source that is spread over a ball, where the density is constant. Outside the ball, G stays as it was."""

from __future__ import annotations

import abc

import numpy as np
from numpy.polynomial import Chebyshev

from ...base.arrays import Array
from ...geometry.domain import Domain
from ...geometry.shapes.round import sphere_area
from ..singular.profile import tabulated_profile
from .green import FlatGreen, Green
from .round import SphereGreen

_CURVATURE_DEGREE = 48  # Polynomials of this degree follow the area of a cap up to a hemisphere, to rounding.


class _Mollified(Green):
    def __init__(self, green: Green, domain: Domain, radius: float) -> None:
        self._green = green
        self._domain = domain
        self._radius = radius
        self.title = green.title

    def placed(self, points: Array) -> Array:
        return self._green.placed(points)

    def distances(self, x: Array, z: Array) -> Array:
        return self._green.distances(x, z)

    def at(self, x: Array, z: Array, gradient: bool) -> Array:
        t = self.distances(x, z) / self._radius
        inside = t < 1
        values = np.empty((len(x), x.shape[1] if gradient else 1))
        values[~inside] = self._green.at(x[~inside], z[~inside], gradient)
        if inside.any():
            values[inside] = self._within(x[inside], z[inside], t[inside, None], gradient)
        return values

    @abc.abstractmethod
    def _within(self, x: Array, z: Array, t: Array, gradient: bool) -> Array:
        """`at`, for pairs whose distance is t < 1 times the radius."""


class MollifiedInSolid(_Mollified):
    """The mollifier's potential takes the place of the fundamental solution. `table` is from `profile_table`."""

    def __init__(self, green: FlatGreen, domain: Domain, radius: float, table: Array) -> None:
        super().__init__(green, domain, radius)
        self._flat = green
        self._slope = Chebyshev(table[1], [0, 1])
        self._potential = Chebyshev(table[2], [0, 1]) + 1 / ((domain.dim - 2) * sphere_area(domain.dim))

    def _within(self, x: Array, z: Array, t: Array, gradient: bool) -> Array:
        radius = self._radius
        height = self._domain.measure / radius**self._domain.dim
        free = -self._slope(t) * self._flat.offsets(x, z) if gradient else radius**2 * self._potential(t)
        return height * free + self._flat.regular(x, z, gradient, radius)


class MollifiedOnSphere(_Mollified):
    """In the cap, the flux through each circle about the source is the load within it."""

    def __init__(self, green: SphereGreen, domain: Domain, radius: float, table: Array) -> None:
        super().__init__(green, domain, radius)
        self._sphere = green
        dim = domain.dim
        rim = radius / domain.scale
        profile = tabulated_profile(table)
        degree = profile.degree() + _CURVATURE_DEGREE
        nodes, weights = np.polynomial.legendre.leggauss(degree // 2 + dim)
        s = (nodes + 1) / 2
        ds = s ** (dim - 1) * weights / 2

        def narrowing(t: Array) -> Array:
            """cos(θ/2) at the chord c = t · rim. Area is c^(d−1) narrowing^(d−2) dc times that of the directions."""
            return np.sqrt(1 - (t * rim) ** 2 / 4)

        mass = sphere_area(dim) * rim**dim * (profile(s) * narrowing(s) ** (dim - 2)) @ ds
        height = sphere_area(dim + 1) / mass

        def slope(t: Array) -> Array:
            """G′(c) / c."""
            within = np.outer(t, s)
            loads = (height * profile(within) - 1) * narrowing(within) ** (dim - 2)
            return -(loads @ ds) / narrowing(t) ** dim

        self._slope = Chebyshev.interpolate(slope, degree, [0, 1])
        rise = (Chebyshev.identity(domain=[0, 1]) * self._slope).integ(lbnd=1)
        self._potential = rim**2 * rise + green.radial(np.array([rim]), gradient=False)[0]

    def _within(self, x: Array, z: Array, t: Array, gradient: bool) -> Array:
        scale = self._domain.scale
        return scale * self._slope(t) * self._sphere.chords(x, z)[1] if gradient else scale**2 * self._potential(t)
