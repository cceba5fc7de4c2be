"""The zeros that a density may have: on the boundary, and in a tail that falls below the range of floats."""

import functools
from collections.abc import Callable

import numpy as np

from ...base.arrays import Array
from ...base.ties import TINY
from ...geometry.charts.simplex import gauss_rule
from ...geometry.domain import Domain

DEPTH = 1e-125
"""Of the peak. The solver sees no lower density, so that ρ² and the products in its matrices stay within floats."""

DISTANCES = (1e-4, 1e-3)
"""From the boundary, in unit coordinates. Between them the order of a zero shows above its rounding."""

_SCATTERED = 2048  # The points at which the peak is looked for, besides the landmarks.
_SMALL = 0.05  # Of the peak. Even a fifth root is below this where rounding has left it, beside its zero.
_CANCELLED = 1e-14  # Of the peak. So much is left of terms that should cancel, as in 1 + cos(πx) at x = 1,
_CANCELLING_BAND = 1e-4  # and up to this distance from the boundary that can swamp a zero of third order.
_BESIDE = 2e-11  # This is further from the boundary than a curved mesh is, and closer than any real feature.
_RISE = 2.0  # A density that rises by this factor within that distance starts from zero.
_HALVINGS = 40  # Towards the edge of a zero. They stop short of rounding, so that x² does not pass for a tail.
_FADED = 1e-280  # A function that is this small beside a zero has underflowed.
_FACET_ORDER = 2  # Of the Gauss points at which each facet of the boundary is tried.


class Zeros:
    """Where a function is zero or looks so. `raw` gives its unchecked values at points in the user's coordinates."""

    def __init__(self, domain: Domain, raw: Callable[[Array], Array], marks: Array) -> None:
        self._domain = domain
        self._raw = raw
        tried = [domain.scattered(_SCATTERED), domain.nearest(marks)]
        if domain.has_mesh:
            tried += [domain.from_unit(domain.mesh.points), _on_boundary(domain)]
        points = np.vstack(tried)
        values = raw(points)
        finite = np.where(np.isfinite(values), values, 0.0)
        self.peak = float(finite.max())
        self._summit = points[finite.argmax()]

        is_zero = self._is_boundary_zero(points, values)
        self.places = points[is_zero]  # Of zeros on the boundary.
        deep = np.flatnonzero((values >= 0) & (values < DEPTH * self.peak))
        deep = deep[domain.boundary_gaps(domain.to_unit(points[deep])) > _CANCELLING_BAND] if len(deep) else deep
        is_tail = values[deep] > 0
        if not is_tail.all():
            is_tail[~is_tail] = self._has_underflowed(points[deep[~is_tail]])
        self.tails = points[deep[is_tail]]  # Points inside at which it is below `DEPTH`.
        self.stray = points[deep[~is_tail]]  # Zeros inside that are no tails.

    @property
    def floor(self) -> float:
        """The least value that the solver sees."""
        return max(DEPTH * self.peak, TINY) if len(self.places) or len(self.tails) else 0.0

    @property
    def orders(self) -> Array:
        """For each of `places`, the γ with which the function rises like distance^γ."""
        near, far = (np.maximum(self._raw(self.inward(self.places, distance)), TINY) for distance in DISTANCES)
        return np.log(far / near) / np.log(DISTANCES[1] / DISTANCES[0])

    def excuses(self, points: Array, values: Array) -> Array:
        """Whether each of these values, of which none is positive and finite, stands for a zero that is allowed."""
        domain = self._domain
        if self.peak <= 0:
            return np.zeros(len(points), bool)
        is_excused = (values == 0) & (len(self.tails) > 0) & (len(self.stray) == 0)
        rows = np.flatnonzero(~is_excused)
        if not len(rows):
            return is_excused
        gaps = domain.boundary_gaps(domain.to_unit(points[rows]))
        noise = _CANCELLED * self.peak
        is_excused[rows] = (abs(values[rows]) <= noise) & (gaps < _CANCELLING_BAND)

        # Rounding may have put a point just outside, where the function is negative or undefined.
        rows = rows[~is_excused[rows] & (gaps <= domain.slack)]
        if len(rows):
            inside = self._raw(self.inward(points[rows], 2 * domain.slack))
            further = self._raw(self.inward(points[rows], _CANCELLING_BAND))
            is_pole = (inside > further) & ~np.isfinite(values[rows])
            is_excused[rows] = (inside >= -noise) & (inside < _SMALL * self.peak) & ~is_pole
        return is_excused

    def on_boundary(self, points: Array) -> Array:
        """Whether each point is one of the boundary at which the function is zero, up to rounding."""
        if not len(self.places):
            return np.zeros(len(points), bool)
        return self._is_boundary_zero(points, self._raw(points))

    def inward(self, points: Array, distance: float) -> Array:
        """Points of the boundary, moved about this far inside. The distance is in unit coordinates."""
        domain = self._domain
        if not domain.has_mesh:  # Such shapes are convex.
            return points + distance * (domain.scattered(_SCATTERED).mean(axis=0) - points)
        found = domain.find(domain.to_unit(points))
        duals = domain.mesh.frames(found.roots, found.points).duals[:, : domain.dim]
        gradients = np.concatenate([-duals.sum(axis=1, keepdims=True), duals], axis=1)
        moved = found.points.copy()
        used = moved[:, : domain.dim + 1]
        np.maximum(used, distance * np.linalg.norm(gradients, axis=2), out=used)
        moved /= moved.sum(axis=1, keepdims=True)
        return domain.from_unit(domain.mesh.frames(found.roots, moved).x)

    def _is_boundary_zero(self, points: Array, values: Array) -> Array:
        """Rounding leaves √(1 − r²) anywhere from NaN to 1e-8 on the circle. So a zero shows by the rise beside it."""
        domain = self._domain
        is_zero = np.zeros(len(points), bool)
        rows = np.flatnonzero(~(np.isfinite(values) & (values > _SMALL * self.peak)))
        if len(rows):
            rows = rows[domain.boundary_gaps(domain.to_unit(points[rows])) <= domain.slack]
        if len(rows):
            beside = self._raw(self.inward(points[rows], _BESIDE + 4 * domain.uncertainty))
            is_zero[rows] = ~(_RISE * values[rows] > beside) | ~(values[rows] > 0) | np.isinf(values[rows])
        return is_zero

    def _has_underflowed(self, zeros: Array) -> Array:
        """Whether the function fades away on the line from its peak to each of these zeros, and does not drop."""
        domain = self._domain
        positive = np.tile(self._summit, (len(zeros), 1))
        least = np.full(len(zeros), self.peak)
        for _ in range(_HALVINGS):
            middles = (positive + zeros) / 2
            values = self._raw(domain.from_unit(domain.closest(domain.to_unit(middles)).x))
            is_positive = values > 0
            positive = np.where(is_positive[:, None], middles, positive)
            zeros = np.where(is_positive[:, None], zeros, middles)
            least = np.where(is_positive, values, least)
        return least < _FADED * max(self.peak, 1.0)


def _on_boundary(domain: Domain) -> Array:
    """Points inside the facets of the boundary."""
    roots, opposite = domain.boundary_facets
    places = _in_facets(domain.dim)[opposite]
    x = domain.mesh.frames(np.repeat(roots, places.shape[1]), places.reshape(-1, 4)).x
    return domain.from_unit(x)


@functools.cache
def _in_facets(dim: int) -> Array:
    """For each vertex of a cell, barycentric points of the facet opposite to it."""
    points = gauss_rule(dim - 1, _FACET_ORDER)[0]
    return np.array([np.insert(points[:, :3], vertex, 0.0, axis=1) for vertex in range(dim + 1)])
