"""The radial profile of a mollified source, and the potential that it makes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import ArrayLike

from ..base.arrays import Array
from ..base.errors import InputError
from ..problem.labels.mollifiers import MOLLIFIERS

Profile = str | Callable[[Array], ArrayLike]
SPHERE_AREA = (0.0, 2.0, 2 * math.pi, 4 * math.pi)


@functools.lru_cache(maxsize=16)
def _named_table(name: str, dim: int) -> Array:
    return _table(_series(name), dim)


def profile_table(profile: Profile, dim: int) -> Array:
    """Chebyshev coefficients on 0 ≤ t ≤ 1 of three functions, for the mollifier φ of radius 1 and mass 1.

    They are φ(t), then −Ψ′(t) / t, then Ψ(t) − Ψ(1), where Ψ = Φ ∗ φ.
    """
    return _named_table(profile, dim) if isinstance(profile, str) else _table(_series(profile), dim)


def _table(shape: Chebyshev, dim: int) -> Array:
    degree, t = shape.degree(), Chebyshev.identity(domain=[0, 1])
    nodes, weights = np.polynomial.legendre.leggauss(degree // 2 + 3)
    nodes, weights = (nodes + 1) / 2, weights / 2
    slope = Chebyshev.interpolate(lambda s: shape(np.outer(s, nodes)) @ (weights * nodes ** (dim - 1)), degree, [0, 1])
    table = np.zeros((3, degree + 3))
    for row, series in zip(table, (shape, slope, -(t * slope).integ(lbnd=1)), strict=True):
        row[: len(series.coef)] = np.asarray(series.coef, float) / (SPHERE_AREA[dim] * slope(1))
    return table


def _series(profile: Profile) -> Chebyshev:
    function = MOLLIFIERS.get(profile) if isinstance(profile, str) else profile
    if not callable(function):
        raise InputError(
            f"Unknown profile {profile!r}. Use one of {', '.join(MOLLIFIERS)}, or a callable of t in [0, 1]."
        )

    def checked(t: Array) -> Array:
        values = np.broadcast_to(np.asarray(function(t), dtype=float), t.shape)
        if not (np.isfinite(values).all() and values.min() >= -1e-9 * values.max() and values.any()):
            raise InputError("The profile must be finite, non-negative and not all zero for t in [0, 1].")
        return values

    series = Chebyshev.interpolate(checked, 511, [0, 1])
    series = series.trim(1e-12 * np.abs(series.coef).max())
    if series.degree() > 300:
        raise InputError("The profile must be smooth for t in [0, 1]. Move its edge to t = 1, and round off any kink.")
    return series
