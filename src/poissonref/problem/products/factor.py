"""One factor of a product: a density on an interval, held as a piecewise polynomial for its logarithm."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import logsumexp

from ...base.arrays import Array
from ...base.piecewise import Piecewise, chebyshev_rule
from ..fields.zeros import DEPTH

LOG_DEPTH = math.log(DEPTH)

_ULP = float(np.finfo(float).eps)
_FIT = chebyshev_rule(14)
_FINE = chebyshev_rule(24)  # It integrates the exponential of such a fit to rounding, on a cell of `_RISE`.
_RISE = 2.0  # The most by which the logarithm of a power of the factor changes across a cell.
_CHECKS = np.linspace(-1, 1, 33)  # A fit is tried here, so a jump cannot hide between its last node and the end.
_MISFIT = 2e-14  # Of a logarithm of size 1: a little above the rounding of a formula and of its fit.
_INSET = 8  # Roundings of a coordinate. So far from a break, a point is on the side where it seems to be.
_NOISE = 1e-8  # A misfit below this that halving does not reduce is the rounding of terms that cancel.
_STALLED = 0.25  # Of a piece's misfit. Beside a kink or a jump, one of its halves has far less than this.
_SHARP = 1e-11  # A piece with a larger misfit holds a jump, or noise.
_WILD = 1e-3  # A polynomial with a larger misfit may overshoot, so the mean stands in for it.
_MOST_PIECES = 4000  # A jump that must be found by halving takes 50.
_TABLE = 32  # Steps in each cell of the table that starts Newton's method,
_NEWTON_STEPS = 3  # whose errors are then about 1e-4, 1e-8 and 1e-16 of the cell.


class Factor:
    """A density f of mass 1 on an interval. `misfits` has the error of log f on each piece."""

    def __init__(self, logarithm: Piecewise, misfits: Array) -> None:
        self.logarithm = logarithm
        self.misfits = misfits

    @classmethod
    def fitted(cls, logarithm: Callable[[Array], Array], breaks: Array, witnesses: Array) -> Factor:
        """From log f, up to a constant. Pieces between the breaks are halved until they match it at the witnesses too.

        A factor that falls below `DEPTH` of its peak is raised to that.
        """
        seen = np.nan_to_num(logarithm(witnesses), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
        peak = seen[np.isfinite(seen)].max()

        def relative(x: Array) -> Array:
            return np.fmax(logarithm(x) - peak, LOG_DEPTH)

        fit, misfits = _halved_to_fit(relative, breaks, witnesses, size=abs(peak))
        fit.series[:, 0] -= cls(fit, misfits).log_integral(1.0)
        return cls(fit, misfits)

    @property
    def is_constant(self) -> bool:
        """Whether it is 1 / length."""
        return len(self.misfits) == 1 and not self.logarithm.series[0, 1:].any()

    @functools.cached_property
    def _on_checks(self) -> Array:
        return self.logarithm.series[..., 0] @ chebyshev.chebvander(_CHECKS, len(_FIT.nodes) - 1).T

    @property
    def log_range(self) -> float:
        """log(max f / min f)."""
        return float(np.ptp(self._on_checks))

    @property
    def middles(self) -> Array:
        """Those of the pieces on which it is known to rounding. Each of its features has some."""
        breaks = self.logarithm.breaks
        return ((breaks[:-1] + breaks[1:]) / 2)[self.misfits < _SHARP]

    @property
    def lowest_place(self) -> float:
        """Where it is least."""
        piece, check = np.unravel_index(self._on_checks.argmin(), self._on_checks.shape)
        return float(np.interp(_CHECKS[check], [-1, 1], self.logarithm.breaks[piece : piece + 2]))

    def cells(self, power: float) -> Array:
        """Breaks that include its own, between which f^power is smooth and changes little."""
        breaks = self.logarithm.breaks
        rises = abs(power) * abs(np.diff(self._on_checks)).max(axis=1) * (len(_CHECKS) - 1)
        counts = np.ceil(rises / _RISE).astype(int)
        inner = [np.linspace(breaks[k], breaks[k + 1], counts[k] + 1) for k in np.flatnonzero(counts > 1)]
        return np.unique(np.concatenate([breaks, *inner]))

    def log_masses(self, power: float) -> tuple[Array, Array]:
        """The `cells`, and log ∫f^power over each."""
        cells = self.cells(power)
        logarithms = power * self._on_cells(cells)
        return cells, logsumexp(logarithms, axis=1, b=np.diff(cells)[:, None] * _FINE.weights / 2)

    def _on_cells(self, cells: Array) -> Array:
        """log f at the nodes of the fine rule. Far from the origin, positions would lose digits that offsets keep."""
        start = cells[0]
        shifted = self.logarithm._replace(breaks=self.logarithm.breaks - start)
        return shifted.on_nodes(cells - start, _FINE)[..., 0]

    def log_integral(self, power: float) -> float:
        """log ∫f^power."""
        return float(logsumexp(self.log_masses(power)[1]))

    def doubt(self, power: float, log_weights: Array | None = None) -> float:
        """The relative error of ∫f^power, from the misfits and from the rounding of the places where f jumps.

        With `log_weights`, each of the `cells` has that weight in the integral.
        """
        cells, log_masses = self.log_masses(power)
        log_weights = np.zeros(len(log_masses)) if log_weights is None else log_weights
        log_weights = log_weights - logsumexp(log_masses + log_weights)
        misfits = self.misfits[self.logarithm.pieces_of(cells[:-1])]
        from_misfits = abs(power) * misfits @ np.exp(log_masses + log_weights)

        places = self.logarithm.breaks[1:-1]
        following = np.searchsorted(cells, places)
        at_places = np.minimum(log_weights[following - 1], log_weights[following])
        before = np.exp(power * self._on_checks[:-1, -1] + at_places)
        after = np.exp(power * self._on_checks[1:, 0] + at_places)
        return float(from_misfits + _ULP * abs(places) @ abs(after - before))

    @functools.cached_property
    def _distribution(self) -> tuple[Piecewise, Array, Array]:
        """The distribution function beside the density, and a table of places with its values there."""
        cells = self.cells(1.0)
        density = np.exp(self._on_cells(cells)) @ _FINE.to_series.T
        integral = chebyshev.chebint(density, lbnd=-1, axis=1) * np.diff(cells)[:, None] / 2
        masses = integral.sum(axis=1)
        integral[:, 0] += np.cumsum(masses) - masses
        both = Piecewise(cells, np.stack([integral, np.pad(density, ((0, 0), (0, 1)))], axis=2))
        places = np.unique(np.linspace(cells[:-1], cells[1:], _TABLE + 1))
        return both, places, np.maximum.accumulate(both(places)[:, 0])

    def quantiles(self, shares: Array) -> Array:
        """The places x with ∫f = share up to x."""
        if self.is_constant:
            return np.interp(shares, [0, 1], self.logarithm.breaks)
        distribution, places, table = self._distribution
        steps = np.searchsorted(table[1:-1], shares)
        low = places[steps]
        high = places[steps + 1]
        pieces = distribution.pieces_of(low)
        x = np.interp(shares, table, places).clip(low, high)
        for _ in range(_NEWTON_STEPS):
            mass, density = distribution(x, pieces).T
            x = (x - (mass - shares) / density).clip(low, high)
        return x


def _halved_to_fit(
    function: Callable[[Array], Array], breaks: Array, witnesses: Array, size: float
) -> tuple[Piecewise, Array]:
    """The fit, and the misfit of each piece. `size` is that of a constant which the values have lost by subtraction."""
    at_witnesses = function(witnesses)
    least_width = 4 * _INSET * _ULP * (breaks[-1] - breaks[0])
    before = np.full(len(breaks) - 1, np.inf)  # The misfit of each piece's parent, if it is new.
    is_done = np.zeros(len(breaks) - 1, bool)
    while True:
        fit, misfits, allowed = _fit(function, breaks, witnesses, at_witnesses, size)
        widths = np.diff(breaks)
        is_done |= misfits <= allowed
        is_done |= widths <= np.maximum(least_width, 4 * _INSET * _rounding(breaks))

        halves = np.flatnonzero(np.isfinite(before)).reshape(-1, 2)
        is_noisy = (misfits[halves] < _NOISE) & (misfits[halves] > _STALLED * before[halves])
        is_done[halves[is_noisy.all(axis=1)]] = True
        if is_done.all() or len(widths) + (~is_done).sum() > _MOST_PIECES:
            break
        breaks = np.union1d(breaks, (breaks[:-1] + widths / 2)[~is_done])
        parts = np.where(is_done, 1, 2)
        before = np.repeat(np.where(is_done, np.inf, misfits), parts)
        is_done = np.repeat(is_done, parts)

    fit.series[misfits > _WILD, 1:] = 0.0
    return fit, misfits


def _rounding(breaks: Array) -> Array:
    """Of a position in each piece."""
    return _ULP * np.maximum(abs(breaks[:-1]), abs(breaks[1:]))


def _fit(
    function: Callable[[Array], Array], breaks: Array, witnesses: Array, at_witnesses: Array, size: float
) -> tuple[Piecewise, Array, Array]:
    """The interpolant, its misfit on each piece, and the misfit that rounding explains."""
    widths = np.diff(breaks)
    nodes = _FIT.on(breaks)
    values = function(nodes.ravel()).reshape(nodes.shape)
    series = (values - values[:, :1]) @ _FIT.to_series.T  # A constant has no other coefficients, even by rounding.
    series[:, 0] += values[:, 0]
    fit = Piecewise(breaks, series[..., None])

    insets = np.minimum(_INSET * _rounding(breaks) + _ULP**2 * widths, widths / 2)
    low = breaks[:-1] + insets
    high = breaks[1:] - insets
    checks = np.linspace(low, high, len(_CHECKS), axis=1)
    at_checks = function(checks.ravel()).reshape(checks.shape)
    pieces = np.repeat(np.arange(len(widths)), len(_CHECKS))
    misfits = abs(fit(checks.ravel(), pieces).reshape(checks.shape) - at_checks).max(axis=1)

    pieces = fit.pieces_of(witnesses)
    is_within = (low[pieces] < witnesses) & (witnesses < high[pieces])
    np.maximum.at(misfits, pieces, np.where(is_within, abs(fit(witnesses, pieces)[:, 0] - at_witnesses), 0.0))

    slopes = np.median(abs(np.diff(at_checks)), axis=1) * len(_CHECKS) / widths  # The median is blind to a jump.
    sizes = size + abs(values).max(axis=1)
    return fit, misfits, _MISFIT + _INSET * (_ULP * sizes + _rounding(breaks) * slopes)
