"""The least of ∫ a |∇u|ᵖ among the functions of a space that have given values at some unknowns.

Where the gradient is small, the law σ = |∇u|^(p−2) ∇u is far from its tangent: a plain Newton step overshoots from one
side, and gains only the share 1/(p − 1) from the other. But each step also gives a flux that is in balance, and the
true gradient tends to lie between the present one and that of this flux. So the tangent is averaged between the two.
They meet as u converges, and the step is then Newton's.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import gauss_rule
from ..driver.discretisation import Discretisation
from ..solver.matrices import CellMatrices
from .slopes import Slopes

_MOST_STEPS = 300  # Five are usual. For p = 10 and a label that jumps, it may be a hundred.
_SECANT_POINTS = 3  # Of the Gauss rule for the mean of the tangent.
_CONTRAST = 1e-8  # The least ratio of the tangents in one cell. With much less, rounding makes its matrix singular.
_STEP_ACCURACY = 1e-2  # Of the linear solver. It usually factorises, and is then exact.
_FIRST_FLAT = (1e-2, 1e-4)  # About the error of the start, at the lower and at the higher degree.
_NEARLY = 10.0  # One small step may be due to a poor secant, so the one before must be within this factor of small.
_OVERSHOOT = 0.3  # A whole step is taken if the energy rises at its end with at most this share of its first fall.
_SHORTEST = 1e-12  # Of a step. If even that raises the energy, the next secant will be stiffer.


class Law(NamedTuple):
    """σ = |∇u|^(p−2) ∇u, made linear below the slope `flat`. That changes u by about `flat` times a length."""

    p: float
    flat: float

    def flux(self, slope: Array) -> Array:
        return np.maximum(np.hypot(*slope), self.flat) ** (self.p - 2) * slope

    def inverse(self) -> "Law":
        """From σ to ∇u."""
        return Law(self.p / (self.p - 1), self.flat ** (self.p - 1))

    def tangent(self, slope: Array) -> Array:
        """dσ/d∇u = |∇u|^(p−2) (I + (p − 2) n nᵀ), where n is the direction of ∇u."""
        size = np.maximum(np.sqrt(slope[0] ** 2 + slope[1] ** 2), self.flat)
        weight = size ** (self.p - 2)
        tensor = slope[:, None] * (slope * ((self.p - 2) * (size > self.flat) * weight / size**2))
        tensor[0, 0] += weight
        tensor[1, 1] += weight
        return tensor

    def secant(self, start: Array, end: Array) -> Array:
        """The mean of the tangent between two slopes."""
        points, weights = gauss_rule(1, _SECANT_POINTS)
        mean = np.zeros((2, *start.shape))
        for share, weight in zip(points[:, 1], weights, strict=True):
            mean += weight * self.tangent(start + share * (end - start))
        return mean


class Minimum(NamedTuple):
    unknowns: Array
    tangent: CellMatrices


class Stalled(Exception):
    """Newton's method did not converge. The caller says so to the user, since it knows the tolerance."""


def minimise(
    on: Discretisation, slopes: Slopes, p: float, is_held: Array, start: Array, size: Callable[[Array], float]
) -> Minimum:
    """From `start`, which has the held values, until the error is `on.accuracy` times the `size` of the solution."""
    u = start
    balanced = None
    flat = change = _FIRST_FLAT[on.coarser is not None]
    was_nearly_done = False
    for _ in range(_MOST_STEPS):
        wanted = on.accuracy * size(u)
        flat = max(wanted, min(flat, change))  # Slopes below the error mean nothing yet.
        law = Law(p, flat)
        slope = slopes.of(u)
        flux = law.flux(slope)
        tensor = law.tangent(slope) if balanced is None else law.secant(slope, law.inverse().flux(balanced))
        _limit_contrast(tensor)
        tangent = slopes.matrix(tensor)
        system = on.system(tangent, is_held, loads=1)
        step = system.solve(-slopes.vector(flux)[:, None], accuracy=_STEP_ACCURACY)

        rise = slopes.of(step[:, 0])
        balanced = flux + np.einsum("klcq,lcq->kcq", tensor, rise)
        u = u + _line_search(law, slopes.a_dx, slope, flux, rise) * step[:, 0]

        change = float(system.free.norms(step).max())
        if was_nearly_done and change <= wanted and flat <= _NEARLY * wanted:
            return Minimum(u, tangent)
        was_nearly_done = change <= _NEARLY * wanted
    raise Stalled


def _limit_contrast(tensor: Array) -> None:
    """In place. That changes the steps, but not where they lead."""
    least = _CONTRAST * (tensor[0, 0] + tensor[1, 1]).max(axis=1, keepdims=True)
    tensor[0, 0] += least
    tensor[1, 1] += least


def _line_search(law: Law, a_dx: Array, slope: Array, flux: Array, rise: Array) -> float:
    """About the share of the step at which the energy is least. Its derivative keeps digits that the energy loses."""
    weighted = a_dx * rise
    first_fall = -float(np.vdot(flux, weighted))

    def derivative(length: float) -> float:
        return float(np.vdot(law.flux(slope + length * rise), weighted))

    if not first_fall > 0 or derivative(1.0) <= _OVERSHOOT * first_fall:
        return 1.0
    length = 0.5
    while derivative(length) > 0 and length > _SHORTEST:
        length /= 2
    return length
