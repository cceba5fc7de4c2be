"""The heat kernel of an axis along which the density varies.

Each level of times has cells of its own, as wide as the kernel then is. At early times they cover only the window that
the heat has reached, in offsets from the source. So every level costs the same, and is as exact as the last.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from ...base.arrays import Array
from ...base.piecewise import Piecewise, chebyshev_rule
from ...problem.limit import Limit
from ...problem.products.factor import Factor
from .axis import Axis
from .resolvent import Contour, Resolvent
from .times import NEGLIGIBLE, SETTLED, SPAN

_NODES = (22, 26)  # In a cell, for the reference and for its check.
_KAPPAS = (2.0, 1.8)  # Likewise, for the contour.
_WHOLE_AXIS = 64.0  # Up to this ratio of the length to √t, all sources share the resolvent of the whole axis.
_FLAT = 2e-13  # A kernel that is this close to 1 has settled, but for the rounding of the contour's sum.
_KEPT_TABLES = 512  # Of about 100 kB each. They serve each batch of points, and each later call.
_KEPT_RESOLVENTS = 12


class VaryingAxis(Axis):
    """The coefficient a and the weight w of the centring are the limit's powers of a factor of the density."""

    def __init__(self, factor: Factor, limit: Limit, is_periodic: bool, is_check: bool = False) -> None:
        breaks = factor.logarithm.breaks
        super().__init__(float(breaks[0]), float(breaks[-1]), is_periodic)
        self.drift = abs(limit.coefficient) * factor.log_range / 2
        self._limit = limit
        self._logarithm = factor.logarithm
        self._cells = factor.cells(max(abs(limit.coefficient), abs(limit.centring)))
        self._log_integrals = (factor.log_integral(limit.coefficient), factor.log_integral(limit.centring))
        self._rule = chebyshev_rule(_NODES[is_check])
        self._kappa = _KAPPAS[is_check]
        self._table = functools.lru_cache(_KEPT_TABLES)(self._new_table)
        self._whole = functools.lru_cache(_KEPT_RESOLVENTS)(self._on_whole_axis)
        self.settled = SETTLED * self._relaxation_time()

    def _coefficient(self, logarithms: Array) -> Array:
        return np.exp(self._limit.coefficient * logarithms - self._log_integrals[0])

    def _weight(self, logarithms: Array) -> Array:
        return np.exp(self._limit.centring * logarithms - self._log_integrals[1])

    def _relaxation_time(self) -> float:
        """Σ 1/λ = ∫A(1 − A) / a over the eigenvalues between walls, with A = ∫a up to x. A seam only shortens it."""
        cells = self._cells - self.lower
        a = self._coefficient(self._logarithm_from(self.lower, False).on_nodes(cells, self._rule)[..., 0])
        halves = np.diff(cells)[:, None] / 2

        def masses_before(values: Array, halves: Array) -> Array:
            within = halves * (values @ self._rule.integrals.T)
            return np.append(0.0, np.cumsum(within[:-1, -1]))[:, None] + within[:, :-1]

        before = masses_before(a, halves)
        after = masses_before(a[::-1, ::-1], halves[::-1])[::-1, ::-1]
        return float((halves * before * after / a).sum(axis=0) @ self._rule.weights)

    def kernel(self, times: Array, x: Array, z: Array, slope: bool = False) -> Array:
        values = np.empty((len(x), len(times)))
        level = tuple(times)
        starts = np.flatnonzero(np.diff(z, prepend=np.nan))  # Pairs come in runs with one source.
        for start, stop in zip(starts, [*starts[1:], len(z)], strict=True):
            source = float(z[start])
            table = self._table(level, source, slope)
            run = x[start:stop]
            offsets = self.offsets(run, source) if self._has_window(level) else run - self.lower
            values[start:stop] = table(offsets)
        return values.T

    def mean(self, times: Array, z: float) -> Array:
        level = tuple(times)
        table = self._table(level, z, False)
        has_window = self._has_window(level)
        logarithm = self._logarithm_from(z if has_window else self.lower, has_window)
        weight = self._weight(logarithm.on_nodes(table.breaks, self._rule))
        heat = table.on_nodes(table.breaks, self._rule)
        return np.einsum("c,n,cnt->t", np.diff(table.breaks) / 2, self._rule.weights, weight * heat)

    def first_mean(self, z: float) -> float:
        logarithm = self._logarithm(np.array([z]))
        return float((self._weight(logarithm) / self._coefficient(logarithm)).item())

    def _reach(self, level: tuple[float, ...]) -> float:
        """The distance from the source beyond which the kernel is negligible."""
        return math.sqrt(4 * level[0] * (NEGLIGIBLE + self.drift))

    def _has_window(self, level: tuple[float, ...]) -> bool:
        return self.length > max(_WHOLE_AXIS * math.sqrt(level[0]), 2 * self._reach(level))

    def _new_table(self, level: tuple[float, ...], z: float, slope: bool) -> Piecewise:
        """H or ∂ₓH at each time, in offsets from the source if the level has a window, and else from the lower end."""
        if self._has_window(level):
            resolvent = self._on_window(level, z)
            heat = resolvent.heat(0.0, slope)
        else:
            resolvent = self._whole(level)
            heat = resolvent.heat(z - self.lower, slope=False)
            is_flat = abs(heat - 1).max(axis=(0, 1)) < _FLAT
            if slope:
                heat = resolvent.heat(z - self.lower, slope=True)
            heat[..., is_flat] = 0.0 if slope else 1.0
        series = self._rule.to_series @ (heat - heat[:, :1])  # A constant stays one exactly.
        series[:, 0] += heat[:, 0]
        return Piecewise(resolvent.breaks, series)

    def _on_whole_axis(self, level: tuple[float, ...]) -> Resolvent:
        logarithm = self._logarithm_from(self.lower, False)
        return self._resolvent(level, logarithm, self._cells - self.lower, self.is_periodic)

    def _on_window(self, level: tuple[float, ...], z: float) -> Resolvent:
        """Its ends are walls, whose echo is negligible."""
        reach = self._reach(level)
        cells = np.unique(self._breaks_from(z, self._cells, True).clip(-reach, reach))
        return self._resolvent(level, self._logarithm_from(z, True), cells, is_periodic=False)

    def _resolvent(self, level: tuple[float, ...], logarithm: Piecewise, cells: Array, is_periodic: bool) -> Resolvent:
        drift = abs(self._limit.coefficient) * float(np.ptp(logarithm.on_nodes(cells, self._rule))) / 2
        contour = Contour.for_times(np.array(level), drift, self._kappa)
        widest = min(contour.widest_cell, math.sqrt(level[0] / SPAN))
        counts = np.ceil(np.diff(cells) / widest)
        breaks = np.unique(np.interp(np.arange(counts.sum() + 1), np.append(0, np.cumsum(counts)), cells))
        a = self._coefficient(logarithm.on_nodes(breaks, self._rule)[..., 0])
        return Resolvent(breaks, a, self._rule, contour, is_periodic)

    def _breaks_from(self, origin: float, breaks: Array, unrolled: bool) -> Array:
        """Offsets from the origin. A periodic axis that is unrolled has a copy of itself on either side."""
        if not (unrolled and self.is_periodic):
            return breaks - origin
        before = (breaks[:-1] - self.upper) + (self.lower - origin)
        after = (breaks[1:] - self.lower) + (self.upper - origin)
        return np.concatenate([before, breaks - origin, after])

    def _logarithm_from(self, origin: float, unrolled: bool) -> Piecewise:
        """That of the factor, as a function of those offsets."""
        copies = 3 if unrolled and self.is_periodic else 1
        breaks = self._breaks_from(origin, self._logarithm.breaks, unrolled)
        return Piecewise(breaks, np.tile(self._logarithm.series, (copies, 1, 1)))
