"""Radial profiles η on [0, 1], and their constants."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, Immutable, as_finite
from ..base.errors import InputError
from ..base.public import public

Profile = Callable[[Any], Any]

CONSTANT, PARABOLA, BELL, OTHER = range(4)
"""The shapes 1, 1 − t² and exp(−rate · t²), which the compiled loops know, and any other."""

UNTRUNCATED = 40.0
"""The rate of a Gaussian that is below rounding at t = 1."""

NAMED = {
    "uniform": (CONSTANT, 0.0),
    "epanechnikov": (PARABOLA, 0.0),
    "gaussian": (BELL, 4.0),
    "untruncated": (BELL, UNTRUNCATED),
}
"""The shape and the rate of each kernel that has a name."""

RELATIVE_DIP = 1e-14
ABSOLUTE_DIP = 1e-15
"""A profile such as cos(πt/2) may fall this far below zero by rounding alone."""

SUPPORT_SAMPLES = 1025
SUPPORT_ROUNDS = 5
"""Each round narrows the end of the support 1024 times, so five find it to rounding."""

FIRST_INTERVALS = 256
"""The integration starts from so many, so that it sees a narrow peak or step."""

MOST_INTERVALS = 100_000
"""Only a profile that is noise at every scale leaves more unsettled, and halving them again would not help."""

SETTLED = 1e-15
"""The rounding of an integral, and of the ends of its intervals."""

LOBATTO_DEGREE = 8
"""A Lobatto rule has nodes at the ends of its interval, so a step close to one is not missed."""


def log_ball_volume(dim: int) -> float:
    """log ω, for the volume ω of the unit ball."""
    return dim / 2 * math.log(math.pi) - math.lgamma(dim / 2 + 1)


@public
class Kernel(Immutable):
    """A radial profile η(t), zero beyond t = 1 and scaled so that ∫η(|z|) dz = 1 in `dim` dimensions.

    Parameters
    ----------
    kernel
        "uniform" for 1, "epanechnikov" for 1 − t², "gaussian" for exp(−4t²), "untruncated" for exp(−40t²), or a
        non-negative function of t in [0, 1].
    dim
        The dimension d of the integrals.

    Attributes
    ----------
    sigma : float
        σ = ∫z₁² η(|z|) dz.
    log_integral : float
        The logarithm of the integral of the profile as it is written.
    name : str
        The name that was given, or "callable".
    dim : int
        As given.

    Examples
    --------
    >>> round(pr.Kernel("uniform", dim=2).sigma, 12)
    0.25
    """

    def __init__(self, kernel: str | Profile, dim: int) -> None:
        if callable(kernel):
            self.name = "callable"
        elif isinstance(kernel, str) and kernel in NAMED:
            self.name = kernel
        else:
            raise InputError(f"Unknown kernel {kernel!r}. Use {', '.join(map(repr, NAMED))} or a function of t.")
        self.shape, self.rate = NAMED.get(self.name, (OTHER, 0.0))
        self._function = _on_arrays(kernel) if callable(kernel) else None
        self.dim = dim

        # In polar coordinates, ∫f(|z|) dz = d ω ∫t^(d−1) f(t) dt, and z₁² has the mean t² / d.
        mass = _integral(lambda t: self.profile(t) * t ** (dim - 1))
        second_moment = _integral(lambda t: self.profile(t) * t ** (dim + 1))
        if not mass > 0:
            raise InputError("The kernel is zero on [0, 1]. Give a profile that is positive near t = 0.")
        self.log_integral = math.log(dim * mass) + log_ball_volume(dim)
        self.sigma = second_moment / (dim * mass)

    def __call__(self, t: ArrayLike) -> Array:
        """η(|t|), which is scaled to integrate to 1.

        Parameters
        ----------
        t
            Any distances, in units of ε.

        Returns
        -------
        numpy.ndarray
            With the shape of `t`.
        """
        t = abs(as_finite(t, "t"))
        return np.where(t <= 1, self.profile(np.minimum(t, 1)), 0) * math.exp(-self.log_integral)

    def profile(self, t: ArrayLike) -> Array:
        """η(t) as it is written, before the scaling.

        Parameters
        ----------
        t
            Distances in [0, 1].

        Returns
        -------
        numpy.ndarray
            With the shape of `t`.
        """
        t = np.asarray(t, dtype=float)
        if self._function is None:
            return 1 - t * t if self.shape == PARABOLA else np.exp(-self.rate * t * t)
        with np.errstate(all="ignore"):
            values = np.asarray(self._function(t.flatten()), dtype=float).reshape(t.shape)
        if t.size and not _is_finite_and_non_negative(values):
            where = np.argmin(np.where(np.isfinite(values), values, -math.inf))
            raise InputError(
                f"The kernel must be finite and non-negative on [0, 1], but is {values.flat[where]:.6g} at "
                f"t = {t.flat[where]:.6g}. Change or clip the profile."
            )
        return np.maximum(values, 0)

    def continued(self, t: Array) -> Array:
        """The profile for any t ≥ 0. Past t = 1 its formula goes on, but never below zero or above its value at 1.

        Parameters
        ----------
        t
            An array of distances, in units of the bandwidth.

        Returns
        -------
        numpy.ndarray
            With the shape of `t`.
        """
        values = self.profile(np.minimum(t, 1))
        beyond = t > 1
        if self.shape != CONSTANT and values[beyond].any():
            with np.errstate(all="ignore"):
                formula = self.profile(t[beyond]) if self._function is None else self._function(t[beyond])
            values[beyond] = np.clip(np.nan_to_num(formula), 0, values[beyond])
        return values

    def moment(self, p: float) -> float:
        """σₚ = ∫|z₁|ᵖ η(|z|) dz, which is `sigma` for p = 2.

        Parameters
        ----------
        p
            A positive power.

        Returns
        -------
        float
        """
        dim = self.dim
        mass = _integral(lambda t: self.profile(t) * t ** (dim - 1))
        radial = _integral(lambda t: self.profile(t) * t ** (dim - 1 + p)) / mass
        log_on_sphere = math.lgamma((p + 1) / 2) + math.lgamma(dim / 2) - math.lgamma((dim + p) / 2)
        return radial * math.exp(log_on_sphere) / math.sqrt(math.pi)

    @cached_property
    def support(self) -> float:
        """The t at which the profile first falls to zero, and 1 if it never does."""
        return self._end(0)

    @cached_property
    def extent(self) -> float:
        """The t beyond which the profile stays zero. It is the `support`, unless the profile rises again."""
        return 1.0 if self.profile(1.0) > 0 else self._end(-1)

    def _end(self, which: int) -> float:
        """The first or the last t at which the profile falls to zero."""
        if self.shape != OTHER:
            return 1.0
        lower = 0.0
        upper = 1.0
        for _ in range(SUPPORT_ROUNDS):
            t = np.linspace(lower, upper, SUPPORT_SAMPLES)
            positive = self.profile(t) > 0
            ends = np.flatnonzero(positive[:-1] & ~positive[1:])
            if len(ends):
                lower = t[ends[which]]
                upper = t[ends[which] + 1]
        return float(upper)

    def __getstate__(self) -> dict[str, Any]:
        import cloudpickle

        return {**self.__dict__, "_function": cloudpickle.dumps(self._function)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        import cloudpickle

        super().__setstate__({**state, "_function": cloudpickle.loads(state["_function"])})

    def __repr__(self) -> str:
        return f"Kernel({self.name}, dim={self.dim}, sigma={self.sigma:.6g})"


def as_kernel(kernel: str | Profile | Kernel, dim: int) -> Kernel:
    """The kernel with this name or profile, in `dim` dimensions."""
    if not isinstance(kernel, Kernel):
        return Kernel(kernel, dim)
    if kernel.dim == dim:
        return kernel
    return Kernel(kernel.name if kernel.name in NAMED else kernel.profile, dim)


def strong_length(kernel: Kernel, share: float) -> float:
    """About the t up to which the profile has at least this share of its peak."""
    t = np.linspace(0, 1, SUPPORT_SAMPLES)
    profile = kernel.profile(t)
    first_weak = np.append(profile < share * profile.max(), True).argmax().item()
    return float(t[max(first_weak - 1, 0)])


def _is_finite_and_non_negative(values: Array) -> bool:
    largest = values.max()
    return bool(largest < math.inf and values.min() >= -RELATIVE_DIP * abs(largest) - ABSOLUTE_DIP)


@cache
def _lobatto_rule() -> tuple[Array, Array]:
    """The nodes and the weights on [0, 1]."""
    legendre = np.polynomial.Legendre.basis(LOBATTO_DEGREE)
    nodes = np.concatenate([[-1], legendre.deriv().roots().real, [1]])  # NumPy 2.5 makes the roots complex.
    weights = 1 / (LOBATTO_DEGREE * (LOBATTO_DEGREE + 1) * legendre(nodes) ** 2)
    return (nodes + 1) / 2, weights


def _integral(integrand: Profile) -> float:
    """The integral over [0, 1], halving the intervals on which the rule has not settled."""
    nodes, weights = _lobatto_rule()

    def on_intervals(starts: Array, width: float) -> Array:
        return width * (integrand(starts[:, None] + width * nodes) * weights).sum(axis=1)

    total = 0.0
    width = 1 / FIRST_INTERVALS
    starts = np.arange(0, 1, width)
    wholes = on_intervals(starts, width)
    while 0 < len(starts) < MOST_INTERVALS and width > SETTLED:
        width /= 2
        starts = np.add.outer(starts, [0, width]).ravel()
        halves = on_intervals(starts, width)
        changes = abs(halves[::2] + halves[1::2] - wholes)
        unsettled = np.repeat(changes > SETTLED * (total + halves.sum()), 2)
        total += halves[~unsettled].sum()
        starts = starts[unsettled]
        wholes = halves[unsettled]
    return float(total + wholes.sum())


def _on_arrays(function: Profile) -> Profile:
    """`function` itself if it maps an array to one of the same shape, and otherwise a loop over it."""

    def looped(t: Array) -> Array:
        return np.vectorize(function, otypes=[float])(t)  # Made anew, since a used one cannot be pickled.

    t = np.linspace(0, 1, 7)
    for candidate in (function, looped):
        try:
            with np.errstate(all="ignore"):
                if np.asarray(candidate(t.copy())).astype(float, casting="same_kind").shape == t.shape:
                    return candidate
        except (TypeError, ValueError, ArithmeticError) as error:
            failure = error
    raise InputError(f"The kernel must take t in [0, 1] to a real number, but failed with: {failure}")
