"""The variational p-Laplacian: the least Σ w_xy |u(x) − u(y)|ᵖ, with u = g on the labelled nodes.

At each other node the fluxes balance: Σ_y w_xy φ(u(y) − u(x)) = 0, with φ(t) = |t|^(p−2) t.
"""

import functools

import numpy as np

from ...base.arrays import Array
from ..network import Network
from . import laplace
from .nonlinear.newton import Linearised, solve_by_newton
from .nonlinear.stars import Stars
from .task import Task

TINY = np.finfo(float).tiny


def solve(network: Network, task: Task, tol: float) -> Array:
    p = task.method.parameters["p"]
    if p == 2:
        return laplace.solve(network, task, tol)
    if p > 2:
        return solve_by_newton(network, task, functools.partial(_balance_of_norms, p), tol)
    return solve_by_newton(network, task, functools.partial(_balance_of_fluxes, p), tol, is_symmetric=True)


def _balance_of_norms(p: float, stars: Stars, rises: Array, blur: float, last: Linearised | None) -> Linearised:
    """For p > 2: the rises and the falls have the same norm in ℓ^(p−1).

    That is the balance of fluxes under a root. It does not underflow where u is flat, and it is homogeneous of degree
    one, so Newton's method needs about as many steps for p = 100 as for p = 4.
    """
    residual = np.zeros(len(stars.free))
    size = np.full(len(stars.free), blur)
    coefficients = np.zeros_like(rises)
    is_flat = stars.max(abs(rises)) == 0
    for sign in (1, -1):
        parts = np.maximum(sign * rises, 0)
        largest = np.maximum(stars.max(parts), TINY)
        parts /= stars.spread(largest)
        conductances = stars.shares * np.power(parts, p - 2, out=np.zeros_like(parts), where=parts > 0)
        flux = stars.sum(conductances * parts)
        norm = flux ** (1 / (p - 1))
        residual += sign * largest * norm
        size += largest * norm
        coefficients += conductances * stars.spread(norm / np.maximum(flux, TINY))
    if is_flat.any():
        coefficients += stars.shares * stars.spread(is_flat)
    return Linearised(residual, size, coefficients)


def _balance_of_fluxes(p: float, stars: Stars, rises: Array, blur: float, last: Linearised | None) -> Linearised:
    """For p < 2, where φ is vertical at zero. Below `blur` it is replaced by its chord.

    That moves the rise for a given flux by less than `blur`. So the sorted errors have no wider gap than that, or all
    fluxes across it would err the same way, and the largest error is below n times `blur`.

    The tangent of φ overshoots a rise that should be zero. As in the primal–dual method of Chan, Golub and Mulet,
    the slope moves from the tangent to the chord as far as the flux that the last step predicted falls short.
    """
    lengths = np.maximum(abs(rises), blur)
    chords = stars.shares * lengths ** (p - 2)
    fluxes = chords * rises
    agreement = np.zeros_like(rises)
    if last is not None:
        last_rises, last_fluxes = last.memory
        predicted = last_fluxes + last.coefficients * (rises - last_rises)
        np.divide(predicted, fluxes, out=agreement, where=(lengths > blur) & (fluxes != 0))
    coefficients = chords * (1 - (2 - p) * np.clip(agreement, -1, 1))
    return Linearised(stars.sum(fluxes), stars.sum(chords * lengths), coefficients, memory=(rises, fluxes))
