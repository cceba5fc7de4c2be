"""Polynomials that stand for a kernel's profile, and the test of whether any can."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev

from ....base.arrays import Array
from ...kernels import Profile

ACCURACY = 1e-12
"""No weight is off by more than this share of the kernel's peak. Sums of weights are nearer, since errors cancel."""

PIECES = 1024
PIECE_DEGREE = 7
"""A callable must be a polynomial of this degree on each of so many pieces."""

EDGES_A_SAMPLE = 500
LEAST_STEPS = 2**11
MOST_STEPS = 2**16
"""A piece is sampled in more steps as the graph grows, which takes a few percent of a solve. None is over 5e-7."""

BLOCK = 2**16
"""So many samples stay in the cache."""

PROBES = 16 * PIECES + 1
"""Between so many distances, a profile that is a polynomial on each piece has no room to hide anything."""

HIGHEST_DEGREE = 80
"""A longer series takes about as long as the callable itself."""

NEAR_ZERO = 0.125
"""Up to this t, a profile without a tip has a short series in t², whatever it does farther out."""

LEAST_DISTANCE = 1e-20
"""Near duplicates meet the profile at any small t, down to the rounding of their coordinates, which is above this."""

DROPPED = 0.2
"""The terms that a series leaves out add up to at most this share of the error that it may have."""


class Series(NamedTuple):
    """A Chebyshev series on [0, 1], in the squared distance over `radius`², or in its root if `rooted`."""

    coefficients: Array
    radius: float
    rooted: bool

    def __call__(self, t: Array) -> Array:
        variable = t / self.radius if self.rooted else (t / self.radius) ** 2
        return chebyshev.chebval(2 * variable - 1, self.coefficients)


def probes(radius: float = 1.0) -> Array:
    """The distances at which an approximation is compared with the profile."""
    return np.linspace(0, radius, PROBES)


def is_smooth(profile: Profile, allowed: float, edges: float) -> bool:
    """Whether dense samples of the profile show no step, kink or spike that is larger than `allowed`."""
    steps = int(np.clip(edges / EDGES_A_SAMPLE / PIECES, LEAST_STEPS, MOST_STEPS))
    within = np.linspace(0, 1, steps + 1)
    basis = np.linalg.qr(chebyshev.chebvander(2 * within - 1, PIECE_DEGREE)).Q
    for pieces in np.array_split(np.arange(PIECES)[:, None], PIECES * steps // BLOCK):
        values = profile((pieces + within) / PIECES)
        if abs(values - values @ basis @ basis.T).max() > allowed:
            return False
    return _is_smooth_at_zero(profile, allowed)


def _is_smooth_at_zero(profile: Profile, allowed: float) -> bool:
    """Whether the first piece's polynomial also holds on the way to t = 0, where a pole fits between even samples."""
    end = 1 / PIECES
    polynomial = Chebyshev.interpolate(profile, PIECE_DEGREE, [0, end])
    t = np.geomspace(LEAST_DISTANCE, end, PROBES)
    return bool(abs(profile(t) - polynomial(t)).max() <= allowed)


def fit(profile: Profile, radius: float, allowed: float) -> tuple[Series, float] | None:
    """A short series within `allowed` of the profile up to `radius`, and its error. One without a root is quicker."""
    t = probes(radius)
    values = profile(t)
    nodes = (1 + chebyshev.chebpts1(2 * HIGHEST_DEGREE)) / 2
    for rooted in (False, True):
        coefficients = _chebyshev_terms(profile(radius * (nodes if rooted else np.sqrt(nodes))))[:HIGHEST_DEGREE]
        tails = np.cumsum(abs(coefficients[::-1]))[::-1]
        length = max(2, np.count_nonzero(tails > DROPPED * allowed))
        series = Series(coefficients[:length].copy(), radius, rooted)
        error = float(abs(series(t) - values).max())
        if error <= allowed:
            return series, error
    return None


def fit_until_faded(profile: Profile, allowed: float) -> tuple[Series, float] | None:
    """`fit`, up to the radius beyond which the profile is negligible."""
    t = probes()
    values = profile(t)
    end = min(np.flatnonzero(values > DROPPED * allowed)[-1] + 1, PROBES - 1)
    fitted = fit(profile, float(t[end]), allowed)
    return fitted and (fitted[0], max(fitted[1], float(values[end + 1 :].max(initial=0))))


def has_tip(profile: Profile, allowed: float) -> bool:
    """Whether the profile has odd powers of t at 0, so that it is not a smooth function of the offset there."""
    fitted = fit(profile, NEAR_ZERO, allowed)
    return fitted is not None and fitted[0].rooted


def matched(profile: Profile, radius: float, width: float, degree: int) -> Chebyshev:
    """The polynomial in t² that agrees with the profile just below `radius`, over this `width` of t."""
    ends = (radius - width) ** 2, radius**2
    squares = ends[1] - (ends[1] - ends[0]) * (1 + chebyshev.chebpts2(degree + 1)) / 2
    return Chebyshev.fit(squares, profile(np.sqrt(squares)), degree, ends)


def _chebyshev_terms(values: Array) -> Array:
    """The series with these values at the rising Chebyshev points of the first kind."""
    from scipy.fft import dct

    terms = dct(values[::-1]) / len(values)
    terms[0] /= 2
    return terms
