"""The Green's functions of the uniform ball and sphere. The Gegenbauer series of each sums to one integral over s.

Both are written with Φ(r²) = r^(2−n) / (n − 2), the potential of a point in the n coordinates.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from ...base.arrays import Array
from ...geometry.domain import Domain
from ...geometry.membership import lengths
from .green import TOUCHING, FlatGreen, Green

_POINTS = (16, 19)  # Of the Gauss rule on a panel, for the reference and for its check.


class _Round(Green):
    def __init__(self, domain: Domain, is_check: bool = False) -> None:
        self._domain = domain
        nodes, weights = np.polynomial.legendre.leggauss(_POINTS[is_check])
        self._nodes = (nodes + 1) / 2
        self._weights = weights / 2

    def _unit(self, points: Array) -> Array:
        return (points - self._domain.origin) / self._domain.scale

    def _potential(self, squares: Array) -> Array:
        """Φ, less its value at the distance 1."""
        power = self._domain.ambient - 2
        return (np.sqrt(1 / squares) ** power - 1) / power if power else -np.log(squares) / 2

    def _slope(self, squares: Array) -> Array:
        """2Φ′, so that Φ(|x|²) has the gradient slope · x."""
        return -(np.sqrt(1 / squares) ** self._domain.ambient)

    def _panels(self, gaps: Array) -> Iterator[tuple[Array, Array, Array]]:
        """A rule on [0, 1] for 1 − s, halved towards 0 as each integrand needs that has a pole `gaps` from there.

        Each item has the rows that take a panel, its nodes and its weights.
        """
        rows = np.arange(len(gaps))
        for halvings in itertools.count():
            width = 0.5**halvings
            is_last = width <= np.maximum(gaps[rows] / 2, TOUCHING)
            yield rows[is_last], width * self._nodes, width * self._weights
            rows = rows[~is_last]
            if not len(rows):
                return
            yield rows, width * (1 + self._nodes) / 2, width * self._weights / 2

    def _in_user_units(self, values: Array, gradient: bool) -> Array:
        return values * self._domain.scale ** (1 if gradient else 2)


class BallGreen(_Round, FlatGreen):
    """On the unit ball, with Q(s) = 1 − 2s x·z + s²|x|²|z|²,

        d · G = Φ(|x − z|²) + Φ(Q(1)) + (d − 2) ∫₀¹ (Φ(Q(s)) − Φ(1)) ds/s + (|x|² + |z|²) / 2.

    The second term is Kelvin's image, and the integral a line of images from there outwards.
    """

    title = "images in a ball"

    def placed(self, points: Array) -> Array:
        """Rounding alone moves no point: the formula holds just beyond the rim too."""
        domain = self._domain
        radii = lengths(self._unit(points))[:, None]
        is_outside = radii > 1 + domain.uncertainty
        return np.where(is_outside, domain.origin + (points - domain.origin) / np.maximum(radii, 1), points)

    def offsets(self, x: Array, z: Array) -> Array:
        return x - z

    def distances(self, x: Array, z: Array) -> Array:
        return lengths(x - z)

    def at(self, x: Array, z: Array, gradient: bool) -> Array:
        offsets = (x - z) / self._domain.scale
        squares = lengths(offsets)[:, None] ** 2
        direct = self._slope(squares) * offsets if gradient else self._potential(squares)
        return self._in_user_units((direct + self._images(x, z, gradient)) / self._domain.dim, gradient)

    def regular(self, x: Array, z: Array, gradient: bool, radius: float) -> Array:
        dim = self._domain.dim
        left_out = 0.0 if gradient else 1 / (dim - 2)  # Φ(1), which `_potential` takes from the direct term.
        return self._in_user_units((self._images(x, z, gradient) - left_out) / dim, gradient)

    def _depths(self, points: Array) -> Array:
        """1 − |x|², in extended precision where there is any, since it cancels at the rim."""
        unit = self._unit(points.astype(np.longdouble))
        return (1 - np.einsum("ij,ij->i", unit, unit)).astype(float)[:, None]

    def _images(self, points: Array, sources: Array, gradient: bool) -> Array:
        """All terms but the first. Q is written as a sum of positive terms, which keeps its digits at the rim."""
        dim = self._domain.dim
        x = self._unit(points)
        offsets = (points - sources) / self._domain.scale
        x_depths = self._depths(points)
        z_depths = self._depths(sources)
        squares = lengths(offsets)[:, None] ** 2
        kelvin = np.maximum(squares + x_depths * z_depths, squares / 4)  # Q(1).
        depths = x_depths + z_depths - x_depths * z_depths  # 1 − |x|²|z|².
        if gradient:
            total = self._slope(kelvin) * (offsets - z_depths * x) + x
        else:
            total = self._potential(kelvin) - (x_depths + z_depths) / 2

        for rows, rests, weights in self._panels(np.sqrt(kelvin[:, 0])):
            s = 1 - rests
            q = abs(rests * (rests + s * depths[rows]) + s * kelvin[rows])
            if gradient:  # ∇Q / 2s = (x − z) − (1 − s|z|²) x.
                slopes = (dim - 2) * self._slope(q) * weights
                inwards = slopes * (rests + s * z_depths[rows])
                total[rows] += slopes.sum(axis=1)[:, None] * offsets[rows] - inwards.sum(axis=1)[:, None] * x[rows]
            else:
                total[rows, 0] += (dim - 2) * self._potential(q) @ (weights / s)
        return total


class SphereGreen(_Round):
    """On the unit sphere of dimension d, at the chord c: G = ∫₀¹ (1/s + s^(d−2)) (Φ((1 − s)² + sc²) − Φ(1)) ds."""

    title = "one integral in the angle"

    def placed(self, points: Array) -> Array:
        """A point stands for its direction, so it need not be moved, which would round it."""
        return points

    def distances(self, x: Array, z: Array) -> Array:
        return self._domain.scale * self.chords(x, z)[0]

    def chords(self, points: Array, sources: Array) -> tuple[Array, Array]:
        """The distances c between their directions, and ∇c²/2 on the unit sphere."""
        x = self._unit(points)
        z = self._unit(sources)
        x_radii = lengths(x)[:, None]
        z_radii = lengths(z)[:, None]
        offsets = (points - sources) / self._domain.scale
        rises = (offsets * (x + z)).sum(axis=1, keepdims=True) / (x_radii + z_radii)  # |x| − |z|.
        normals = x / x_radii
        chords = (offsets - rises * normals) / z_radii
        return lengths(chords), chords - (chords * normals).sum(axis=1, keepdims=True) * normals

    def at(self, x: Array, z: Array, gradient: bool) -> Array:
        chords, tangents = self.chords(x, z)
        radial = self.radial(chords, gradient)[:, None]
        return self._in_user_units(radial * tangents if gradient else radial, gradient)

    def radial(self, chords: Array, gradient: bool) -> Array:
        """G on the unit sphere, or G′(c) / c."""
        total = np.zeros(len(chords))
        for rows, rests, weights in self._panels(chords):
            s = 1 - rests
            q = rests**2 + s * chords[rows, None] ** 2
            integrand = s * self._slope(q) if gradient else self._potential(q)
            total[rows] += integrand @ (weights * (1 / s + s ** (self._domain.dim - 2)))
        return total
