"""The Green's function of a box or a torus whose density is a product.

Then −div(a∇u) / a is a sum of one operator for each axis, its heat kernel is the product of theirs, and

    G(x, z) = ∫₀^∞ (Π Hₖ(t, xₖ, zₖ) − 1) dt.
"""

from __future__ import annotations

import itertools
import math

import numpy as np
from numpy.polynomial import Polynomial

from ...base.arrays import Array
from ...geometry.domain import Domain
from ...geometry.membership import lengths
from ...problem.limit import Limit
from ...problem.products.product import Product
from .axis import Axis, EvenAxis
from .green import TOUCHING, FlatGreen
from .times import NEGLIGIBLE, SETTLED, SPAN, Times
from .varying_axis import VaryingAxis

_MEAN_ROUNDING = 1e-14  # The share of a mean's integral that the earliest times may miss.
_MEAN_DEGREE = 3  # A level has six times or more, so this fit does not magnify their rounding much.
_MEAN_LEVELS = 15  # Over so many, t² falls below rounding.
_LATER = 1.37  # The check's times are later by this factor, and so are none of the reference's.


class BoxGreen(FlatGreen):
    """G for a = ρ^coefficient, with ∫aG = 0. A check has other times, contours and cells, and is as exact."""

    title = "products of heat kernels"

    def __init__(self, box: Domain, density: Product | None, limit: Limit, is_check: bool = False) -> None:
        self._box = box
        self._axes: list[Axis] = []
        for axis, (lower, upper) in enumerate(zip(*box.bounds, strict=True)):
            if density is None or density.factors[axis].is_constant:
                self._axes.append(EvenAxis(float(lower), float(upper), box.periodic[axis]))
            else:
                self._axes.append(VaryingAxis(density.factors[axis], limit, box.periodic[axis], is_check))
        self._drift = sum(axis.drift for axis in self._axes)
        latest = max(axis.settled for axis in self._axes) * (_LATER if is_check else 1.0)
        self._times = Times.up_to(latest, self._drift)

    def placed(self, points: Array) -> Array:
        return points.clip(*self._box.bounds)

    def offsets(self, x: Array, z: Array) -> Array:
        return np.array([axis.offsets(x[:, k], z[:, k]) for k, axis in enumerate(self._axes)]).T

    def distances(self, x: Array, z: Array) -> Array:
        return lengths(self.offsets(x, z))

    def at(self, x: Array, z: Array, gradient: bool) -> Array:
        distances = np.maximum(self.distances(x, z), TOUCHING * self._box.scale)
        return self._integral(x, z, gradient, distances, is_regular=False)

    def regular(self, x: Array, z: Array, gradient: bool, radius: float) -> Array:
        offsets = self.offsets(x, z)
        total = self._integral(x, z, gradient, 2 * radius - lengths(offsets), is_regular=True)
        late_levels = math.ceil(SETTLED / ((self._box.dim / 2 - 1) * math.log(SPAN)))  # The integrand is t^(−d/2).
        for level in range(-late_levels, 0):
            total -= self._free_part(level, offsets, gradient)
        return total

    def _integral(self, x: Array, z: Array, gradient: bool, distances: Array, is_regular: bool) -> Array:
        """Each pair takes the levels in which heat has come as far as its distance, to the source or its images."""
        total = np.zeros((len(x), x.shape[1] if gradient else 1))
        rows = np.arange(len(x))
        x = np.ascontiguousarray(x.T)
        z = np.ascontiguousarray(z.T)
        for level in itertools.count():
            times = self._times.of(level)
            is_reached = distances[rows] ** 2 <= 4 * times[0] * (NEGLIGIBLE + self._drift)
            if not is_reached.all():
                total[rows[~is_reached]] -= 0.0 if gradient else self._times.weight_from(level)
                rows = rows[is_reached]
                x = x[:, is_reached]
                z = z[:, is_reached]
            if not len(rows):
                break
            total[rows] += self._gradient_part(times, x, z) if gradient else self._value_part(times, x, z)
            if is_regular:
                total[rows] -= self._free_part(level, self.offsets(x.T, z.T), gradient)
        return total

    def _unsettled(self, times: Array) -> list[tuple[int, Axis]]:
        return [(k, axis) for k, axis in enumerate(self._axes) if times[-1] < axis.settled]

    def _value_part(self, times: Array, x: Array, z: Array) -> Array:
        product = np.ones((len(times), x.shape[1]))
        for k, axis in self._unsettled(times):
            product *= axis.kernel(times, x[k], z[k])
        return (self._times.step * times @ (product - 1))[:, None]

    def _gradient_part(self, times: Array, x: Array, z: Array) -> Array:
        """Each slope is multiplied by the kernels of the axes before it, and of those after it."""
        axes = self._unsettled(times)
        kernels = [axis.kernel(times, x[k], z[k]) for k, axis in axes]
        before = list(itertools.accumulate(kernels, np.multiply, initial=np.ones(1)))
        after = np.ones(1)
        part = np.zeros(x.shape)
        for position, (k, axis) in reversed(list(enumerate(axes))):
            part[k] = self._times.step * times @ (before[position] * axis.kernel(times, x[k], z[k], True) * after)
            after = after * kernels[position]
        return part.T

    def _free_part(self, level: int, offsets: Array, gradient: bool) -> Array:
        """A level's share of the fundamental solution, which is the integral of the Gaussian."""
        times = self._times.of(level)
        heights = np.prod([axis.length / np.sqrt(4 * math.pi * times) for axis in self._axes], axis=0)
        gaussians = np.exp(-np.outer(lengths(offsets) ** 2, 1 / (4 * times))) * (self._times.step * heights)
        return -offsets * gaussians.sum(axis=1, keepdims=True) / 2 if gradient else (gaussians @ times)[:, None]

    def mean(self, z: Array) -> float:
        """∫G w dx for one source, where w is the weight of the centring, with ∫w = 1.

        The integrand is bounded at early times, and mostly smooth there. Once a polynomial through one level has
        foretold the next, it stands in for all the earlier ones.
        """
        places = [float(place) for place in z]
        first = math.prod(axis.first_mean(place) for axis, place in zip(self._axes, places, strict=True))
        relaxation = self._times.latest / SETTLED
        step = self._times.step
        total = 0.0
        size = relaxation
        slopes = Polynomial([0.0])  # (mean − first) / t.
        for level in itertools.count():
            times = self._times.of(level)
            means = np.ones(len(times))
            for k, axis in self._unsettled(times):
                means *= axis.mean(times, places[k])
            total += float(step * times @ (means - 1))
            size += float(step * times @ abs(means - 1))
            surprise = abs(first + times * slopes(times) - means).max()
            slopes = Polynomial.fit(times, (means - first) / times, _MEAN_DEGREE)
            if times[0] < relaxation and not self._times.weight_from(level) * surprise > _MEAN_ROUNDING * size:
                break
        earlier = np.concatenate([self._times.of(level + more) for more in range(1, _MEAN_LEVELS)])
        return float(total + self._times.weight_from(level + 1) * (first - 1) + step * earlier**2 @ slopes(earlier))
