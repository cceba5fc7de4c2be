"""Radial profiles η on [0, 1], and their constants."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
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


def log_ball_volume(dim: int) -> float:
    """log ω, for the volume ω of the unit ball."""
    return dim / 2 * math.log(math.pi) - math.lgamma(dim / 2 + 1)


@public
class Kernel(Immutable):
    """A profile η(t), zero beyond t = 1 and scaled so that η(|z|) integrates to 1 in `dim` dimensions.

    `sigma` is σ = ∫z₁²η. `profile(t)` is the profile as written, and `log_integral` the logarithm of its integral.
    """

    def __init__(self, kernel: str | Profile, dim: int) -> None:
        if callable(kernel):
            self.name, self.shape, self.rate = "callable", OTHER, 0.0
        elif isinstance(kernel, str) and kernel in NAMED:
            self.name, self.shape, self.rate = kernel, *NAMED[kernel]
        else:
            raise InputError(f"Unknown kernel {kernel!r}. Use {', '.join(map(repr, NAMED))} or a function of t.")
        self._function = _on_arrays(kernel) if callable(kernel) else None
        self.dim = dim
        mass, second = self._moment(dim - 1), self._moment(dim + 1)
        if not mass > 0:
            raise InputError("The kernel is zero on [0, 1]. Give a profile that is positive near t = 0.")
        self.log_integral = math.log(dim * mass) + log_ball_volume(dim)
        self.sigma = second / (dim * mass)

    def __call__(self, t: ArrayLike) -> Array:
        """η(t)."""
        t = abs(as_finite(t, "t"))
        return np.where(t <= 1, self.profile(np.minimum(t, 1)), 0) * math.exp(-self.log_integral)

    def profile(self, t: ArrayLike) -> Array:
        """The profile before scaling, for t in [0, 1]."""
        t = np.asarray(t, dtype=float)
        if self._function is None:
            return 1 - t * t if self.shape == PARABOLA else np.exp(-self.rate * t * t)
        with np.errstate(all="ignore"):
            values = np.asarray(self._function(t.flatten()), dtype=float).reshape(t.shape)
        if t.size and not (values.min() >= -1e-14 * abs(values.max()) - 1e-15 and values.max() < math.inf):
            where = np.argmin(np.where(np.isfinite(values), values, -math.inf))
            raise InputError(
                f"The kernel must be finite and non-negative on [0, 1], but is {values.flat[where]:.6g} at "
                f"t = {t.flat[where]:.6g}. Change or clip the profile."
            )
        return np.maximum(values, 0)

    def continued(self, t: Array) -> Array:
        """The profile for any t ≥ 0. Past t = 1 its formula goes on, but never below zero or above its value at 1."""
        values = self.profile(np.minimum(t, 1))
        beyond = t > 1
        if self.shape != CONSTANT and values[beyond].any():
            with np.errstate(all="ignore"):
                formula = self.profile(t[beyond]) if self._function is None else self._function(t[beyond])
            values[beyond] = np.clip(np.nan_to_num(formula), 0, values[beyond])
        return values

    @cached_property
    def support(self) -> float:
        """The t at which the profile first falls to zero, and 1 if it never does."""
        lower, upper = 0.0, 1.0
        for _ in range(5 if self.shape == OTHER else 0):
            t = np.linspace(lower, upper, 1025)
            positive = self.profile(t) > 0
            ends = np.flatnonzero(positive[:-1] & ~positive[1:])
            if len(ends):
                lower, upper = t[ends[0]], t[ends[0] + 1]
        return float(upper)

    def _moment(self, power: int) -> float:
        """∫ t^power · profile(t) dt, halving the intervals on which a Lobatto rule has not settled."""
        legendre = np.polynomial.Legendre.basis(8)
        nodes = np.concatenate([[-1], legendre.deriv().roots().real, [1]])  # NumPy 2.5 makes them complex.
        nodes, weights = (nodes + 1) / 2, 1 / (72 * legendre(nodes) ** 2)

        def rule(left: Array, width: float) -> Array:
            t = left[:, None] + width * nodes
            return width * (self.profile(t) * t**power * weights).sum(axis=1)

        total, width = 0.0, 1 / 256
        left = np.arange(0, 1, width)
        whole = rule(left, width)
        while 0 < len(left) < 100_000 and width > 1e-15:
            left, width = np.add.outer(left, [0, width / 2]).ravel(), width / 2
            halves = rule(left, width)
            rough = np.repeat(abs(halves[::2] + halves[1::2] - whole) > 1e-15 * (total + halves.sum()), 2)
            total, left, whole = total + halves[~rough].sum(), left[rough], halves[rough]
        return float(total + whole.sum())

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
    return kernel if kernel.dim == dim else Kernel(kernel.name if kernel.name in NAMED else kernel.profile, dim)


def _on_arrays(function: Profile) -> Profile:
    """`function` itself if it maps an array to one of the same shape, and otherwise a loop over it."""
    t = np.linspace(0, 1, 7)
    for candidate in (function, np.vectorize(function, otypes=[float])):
        try:
            with np.errstate(all="ignore"):
                if np.asarray(candidate(t.copy())).astype(float, casting="same_kind").shape == t.shape:
                    return candidate
        except (TypeError, ValueError, ArithmeticError) as error:
            failure = error
    raise InputError(f"The kernel must take t in [0, 1] to a real number, but failed with: {failure}")
