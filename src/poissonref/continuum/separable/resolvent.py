"""The heat kernel of a varying coefficient on an interval, by inverting its Laplace transform.

The transform R solves s a R − (a R′)′ = δ_z. It is ψ₊(min(x, z)) ψ₋(max(x, z)) / W, where ψ₊ and ψ₋ solve the equation
without δ, starting with zero flux from the left and from the right end. Each grows along its way, so both keep all
their digits, whatever the contrast of a is. A sum of eigenfunctions would lose them in the tails of H.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from ...base.arrays import Array
from ...base.piecewise import Rule

_ROUNDING = 38.0  # exp(−38) is below it.
_PHASE = 7.0  # The most that |√s| times the width of a cell may be,
_TERMS = 22  # so that this many terms of the power series in s give ψ across it.


class Contour(NamedTuple):
    """H(t) = Re Σ weights · R(s), by the trapezoid rule on the parabola √s = (κ + iy) / √(the latest time)."""

    s: Array
    weights: Array  # (times, len(s))

    @classmethod
    def for_times(cls, times: Array, drift: float, kappa: float) -> Contour:
        """Rounding grows like exp(κ²), and the rule's error falls like exp(−2πκ / step), from a size of exp(drift)."""
        step = 2 * math.pi * kappa / (_ROUNDING + drift)
        last = math.sqrt(kappa**2 + (_ROUNDING + drift) * times[0] / times[-1])
        unit = 1 / math.sqrt(times[0])
        roots = unit * (kappa + 1j * np.arange(step / 2, last + step, step))
        return cls(roots**2, (2 / math.pi) * unit * step * roots * np.exp(np.outer(times, roots**2)))

    @property
    def widest_cell(self) -> float:
        return _PHASE / math.sqrt(abs(self.s[-1]))


class Sweep(NamedTuple):
    """ψ and its flux a ψ′, as (cells, nodes, len(s)), and ψ at the end that it runs to."""

    values: Array
    fluxes: Array
    last: Array

    def reversed(self) -> Sweep:
        return Sweep(self.values[::-1, ::-1], -self.fluxes[::-1, ::-1], self.last)


class Resolvent:
    """R on the cells between `breaks`, where the coefficient has the values `a` at the nodes of `rule`."""

    def __init__(self, breaks: Array, a: Array, rule: Rule, contour: Contour, is_periodic: bool) -> None:
        self.breaks = breaks
        self.a = a
        self.rule = rule
        self._contour = contour
        self._is_periodic = is_periodic
        widths = np.diff(breaks)
        self._rising = _sweep(widths, a, rule, contour.s)
        self._falling = _sweep(widths[::-1], a[::-1, ::-1], rule, contour.s).reversed()

    def heat(self, z: float, slope: bool) -> Array:
        """H(t, x, z) or ∂ₓH at the nodes x, as (cells, nodes, times)."""
        cell = int(np.searchsorted(self.breaks[1:-1], z, side="right"))
        start, end = self.breaks[cell : cell + 2]
        place = 2 * (z - start) / (end - start) - 1
        at_z = chebvander(place, len(self.rule.nodes) - 1)[0] @ self.rule.to_series
        rising = at_z @ self._rising.values[cell]
        falling = at_z @ self._falling.values[cell]
        wronskian = falling * (at_z @ self._rising.fluxes[cell]) - rising * (at_z @ self._falling.fluxes[cell])

        weights = self._contour.weights / wronskian
        from_left = self._rising.fluxes if slope else self._rising.values
        from_right = self._falling.fluxes if slope else self._falling.values
        is_left = (self.rule.on(self.breaks) < z)[..., None]
        heat = np.where(is_left, _summed(from_left, weights * falling), _summed(from_right, weights * rising))
        if self._is_periodic:  # A flux through the seam, which is a source at one end and a sink at the other,
            flux = (rising - falling) / (self._rising.last + self._falling.last - 2)  # makes R the same at both.
            heat += _summed(from_right - from_left, weights * flux)
        return heat / self.a[..., None] if slope else heat


def _summed(transforms: Array, weights: Array) -> Array:
    """Re Σ over the contour."""
    return (transforms.reshape(-1, weights.shape[1]) @ weights.T).real.reshape(*transforms.shape[:2], -1)


def _sweep(widths: Array, a: Array, rule: Rule, s: Array) -> Sweep:
    """The solution of ψ′ = q / a and q′ = s a ψ that starts from ψ = 1 and q = 0."""
    unit = abs(s[-1])  # Powers of s / unit do not overflow.
    halves = widths[:, None] / 2

    def integral(values: Array) -> Array:
        """From the start of each cell to each of its nodes, and then to its end."""
        return halves * (values @ rule.integrals.T)

    # The power series in s of the two solutions in each cell that start from (ψ, q) = (1, 0) and (0, 1).
    ones = np.ones((len(a), a.shape[1] + 1))
    value_terms = [np.array([ones, integral(1 / a)])]
    flux_terms = [np.array([0 * ones, ones])]
    for _ in range(_TERMS):
        flux_terms.append(unit * integral(a * value_terms[-1][..., :-1]))
        value_terms.append(integral(flux_terms[-1][..., :-1] / a))
    powers = np.vander(s / unit, _TERMS + 1, increasing=True).T.copy().view(float)
    values = np.tensordot(value_terms, powers, (0, 0)).view(complex)
    fluxes = np.tensordot(flux_terms, powers, (0, 0)).view(complex)

    value_starts = np.ones((len(a) + 1, len(s)), complex)
    flux_starts = np.zeros_like(value_starts)
    for cell in range(len(a)):
        value = value_starts[cell]
        flux = flux_starts[cell]
        value_starts[cell + 1] = value * values[0, cell, -1] + flux * values[1, cell, -1]
        flux_starts[cell + 1] = value * fluxes[0, cell, -1] + flux * fluxes[1, cell, -1]

    def combined(solutions: Array) -> Array:
        return value_starts[:-1, None] * solutions[0, :, :-1] + flux_starts[:-1, None] * solutions[1, :, :-1]

    return Sweep(combined(values), combined(fluxes), value_starts[-1])
