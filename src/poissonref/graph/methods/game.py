"""The game-theoretic p-Laplacian: u = θ · (the weighted mean) + (1 − θ)(max + min)/2, with u = g on the labelled nodes.

All three are over the other nodes that x is joined to. Newton's method is here the improvement of both players' moves.
"""

import functools

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ..kinds.kind import Kind
from ..network import Network
from . import laplace
from .nonlinear.newton import Linearised, solve_by_newton
from .nonlinear.stars import Stars
from .task import Task


def solve(network: Network, task: Task, tol: float) -> Array:
    p = task.method.parameters["p"]
    if p == 2:
        return laplace.solve(network, task, tol)
    return solve_by_newton(network, task, functools.partial(_tug_of_war, share_of_mean(network.kind, p)), tol)


def share_of_mean(kind: Kind, p: float) -> float:
    """θ = 1 / (1 + σ(p − 2)). The mean moves u by σε²Δu / 2, and the midrange by ε²Δ∞u / 2.

    The max and the min lie where the kernel ends, so σ is taken in that unit. Bare weights count as a uniform kernel.
    """
    if kind.profile is not None:
        sigma = kind.profile.sigma / kind.profile.extent**2
    elif kind.dim is not None:
        sigma = 1 / (kind.dim + 2)
    else:
        raise InputError("What p means in the game depends on the dimension. Give dim to Graph.from_weights.")
    return 1 / (1 + sigma * (p - 2))


def _tug_of_war(theta: float, stars: Stars, rises: Array, blur: float, last: Linearised | None) -> Linearised:
    residual = theta * stars.sum(stars.shares * rises)
    coefficients = theta * stars.shares
    size = theta * stars.sum(stars.shares * abs(rises)) + blur
    for player in (1, -1):
        best = player * stars.max(player * rises)
        is_best = rises == stars.spread(best)
        residual += (1 - theta) / 2 * best
        size += (1 - theta) / 2 * abs(best)
        coefficients += is_best * stars.spread((1 - theta) / 2 / stars.sum(is_best.astype(np.int32)))
    return Linearised(residual, size, coefficients)
