"""The radial profile of a mollified source, and the potential that it makes."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import ArrayLike

from ...base.arrays import Array
from ...base.errors import InputError
from ...geometry.shapes.round import sphere_area
from ...problem.labels.mollifiers import MOLLIFIERS

Profile = str | Callable[[Array], ArrayLike]
SPHERE_AREA = (0.0, *map(sphere_area, (1, 2, 3)))  # By the dimension of its ball.

_SAMPLED_DEGREE = 511  # A callable is interpolated at this degree,
_NEGLIGIBLE = 1e-12  # and its coefficients are dropped from this share of the largest on.
_HIGHEST_DEGREE = 300  # A series that is still longer has not converged, because of a kink.
_NEGATIVE_ROUNDING = 1e-9  # Of its maximum. A profile that was stored as a series may dip so far below zero.


@functools.lru_cache(maxsize=16)
def _named_table(name: str, dim: int) -> Array:
    return _table(_series(name), dim)


def profile_table(profile: Profile, dim: int) -> Array:
    """Chebyshev coefficients on 0 ≤ t ≤ 1 of three functions, for the mollifier φ of radius 1 and mass 1.

    They are φ(t), then −Ψ′(t) / t, then Ψ(t) − Ψ(1), where Ψ = Φ ∗ φ.
    """
    return _named_table(profile, dim) if isinstance(profile, str) else _table(_series(profile), dim)


def _table(shape: Chebyshev, dim: int) -> Array:
    """By the divergence theorem, −Ψ′(t) / t = ∫₀¹ φ(ts) s^(dim − 1) ds."""
    degree = shape.degree()
    nodes, weights = np.polynomial.legendre.leggauss(degree // 2 + max(dim, 3))
    s = (nodes + 1) / 2
    ds = weights / 2
    slope = Chebyshev.interpolate(lambda t: shape(np.outer(t, s)) @ (ds * s ** (dim - 1)), degree, [0, 1])
    potential = -(Chebyshev.identity(domain=[0, 1]) * slope).integ(lbnd=1)
    mass = sphere_area(dim) * slope(1)

    table = np.zeros((3, degree + 3))
    for row, series in zip(table, (shape, slope, potential), strict=True):
        row[: len(series.coef)] = np.asarray(series.coef, float) / mass
    return table


def tabulated_profile(table: Array) -> Chebyshev:
    """φ from its table. Unlike the callable that it came from, that can be stored and pickled."""
    return Chebyshev(table[0], [0, 1])


def _series(profile: Profile) -> Chebyshev:
    function = MOLLIFIERS.get(profile) if isinstance(profile, str) else profile
    if not callable(function):
        raise InputError(
            f"Unknown profile {profile!r}. Use one of {', '.join(MOLLIFIERS)}, or a callable of t in [0, 1]."
        )

    def checked(t: Array) -> Array:
        values = np.broadcast_to(np.asarray(function(t), dtype=float), t.shape)
        if not (np.isfinite(values).all() and values.min() >= -_NEGATIVE_ROUNDING * values.max() and values.any()):
            raise InputError("The profile must be finite, non-negative and not all zero for t in [0, 1].")
        return values

    series = Chebyshev.interpolate(checked, _SAMPLED_DEGREE, [0, 1])
    series = series.trim(_NEGLIGIBLE * np.abs(series.coef).max())
    if series.degree() > _HIGHEST_DEGREE:
        raise InputError("The profile must be smooth for t in [0, 1]. Move its edge to t = 1, and round off any kink.")
    return series
