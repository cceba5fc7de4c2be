"""Moves of a unit source, as arrays (moves, 2, coordinates) of their ends: their ratios, and their lengths.

On a periodic box the ends may lie beyond a seam, so that the straight line between them is always the shortest way.
"""

import numpy as np

from ..base.arrays import Array
from ..base.periodic import shortest
from ..continuum.solve import solve
from ..geometry.domain import Domain
from ..problem.labels.sources import Sources
from ..problem.problem import Problem

TOLERANCE = 1e-3
_SHORTEST = 1e-11  # Of the diameter. Rounding leaves a shorter move fewer digits than the tolerance asks for.
_OFF_ZERO = 1e-3  # Of the shortest move. This changes its ratio by about the tolerance.
_SLACK = 1e-4  # Lengths are adjusted to within this share,
_ADJUSTMENTS = 40  # in at most this many steps, since the boundary may push the ends back.
_PULL = 0.3  # The most that an end moves towards the other in one step, so that it can slide along a wall.


def move_ratios(problem: Problem, moves: Array, tol: float = TOLERANCE) -> Array:
    """‖G(·, z) − G(·, z′)‖_L¹ / |z − z′| for each of the moves (z, z′), from one solve with a column for each."""
    points, index = np.unique(moves.reshape(-1, moves.shape[2]), axis=0, return_inverse=True)
    density = problem.density_field
    if density and density.vanishes:  # No source may lie on a zero, so the ratio there is a limit from inside.
        on_zero = density.zeros.on_boundary(points)
        points[on_zero] = density.zeros.inward(points[on_zero], _OFF_ZERO * lengths(moves).min() / problem.domain.scale)
    weights = np.zeros((len(points), len(moves)))
    weights[index.reshape(-1, 2), np.arange(len(moves))[:, None]] = 1, -1
    reference = solve(problem.replace(sources=Sources(points, weights)), tol)
    return np.ravel(reference.norm(1, per_column=True)) / lengths(moves)


def lengths(moves: Array) -> Array:
    return np.linalg.norm(moves[..., 1, :] - moves[..., 0, :], axis=-1)


def direct(moves: Array, period: Array | None) -> Array:
    """The moves, each to the nearest copy of its end."""
    if period is None:
        return moves
    starts = moves[..., :1, :]
    return starts + shortest(moves - starts, period)


def long_enough(domain: Domain, moves: Array, length: float) -> Array:
    """Whether each move has this length, or any length that can be measured if that is zero."""
    return lengths(moves) >= max((1 - 10 * _SLACK) * length, _SHORTEST * domain.diameter)


def stretched(domain: Domain, moves: Array, length: float) -> Array:
    """The moves brought into the domain, and stretched to `length` where they are shorter and there is room."""
    moves = _projected(domain, moves)
    for _ in range(_ADJUSTMENTS):
        now = lengths(moves)
        short = (now > 0) & (now < (1 - _SLACK) * length)
        if not short.any():
            break
        middles = moves[short].mean(axis=1, keepdims=True)
        moves[short] = _projected(domain, middles + (moves[short] - middles) * (length / now[short])[:, None, None])
    return moves


def contracted(domain: Domain, ends: Array, length: float) -> Array:
    """The ends pulled together until they are `length` apart, or face each other across a gap."""
    for _ in range(_ADJUSTMENTS):
        pull = min(_PULL, (1 - length / max(float(lengths(ends)), length)) / 2)
        if pull < _SLACK:
            break
        ends = _projected(domain, ends + pull * (ends[::-1] - ends))
    return ends


def _projected(domain: Domain, moves: Array) -> Array:
    inside = domain.nearest(moves.reshape(-1, moves.shape[-1])).reshape(moves.shape)
    return direct(np.where(domain.periodic, moves, inside), domain.period)
