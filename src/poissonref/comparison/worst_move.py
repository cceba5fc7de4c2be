"""The best constant C in ‖u_μ − u_ν‖_L¹ ≤ C · W₁(μ, ν): the sup of ‖G(·, z) − G(·, z′)‖_L¹ / |z − z′|."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, frozen
from ..base.compiled import serial_blas
from ..base.errors import InputError
from ..continuum.solve import solve
from ..geometry.domain import Domain
from ..problem.labels.sources import Sources
from ..problem.problem import Problem
from .corners import steepest_corners
from .linear_elements import LinearElements
from .sketch import Sketch

TOLERANCE = 1e-3
DIPOLE = 1e-4  # The length of a move that stands for an infinitesimal one, relative to the diameter.
RESOLUTION = 1e-3  # The shortest move at a re-entrant corner unless the caller says, relative to the diameter.
ROUNDS = 8
LEAP = 6  # How many steps beyond the measured moves a parabola is trusted.


class WorstMove(NamedTuple):
    """The two ends of the move with the largest ratio among those no shorter than `resolution`.

    `growth` is positive if the domain has a re-entrant corner, where the ratio grows like resolution^−growth.
    """

    constant: float
    ends: Array
    resolution: float
    growth: float


def worst_move(problem: Problem, resolution: float | None = None) -> WorstMove:
    """Take candidates from a rough search of the whole domain, then measure and improve them with the real solver."""
    domain = problem.domain
    default = (10 if domain.dim == 3 else 1) * RESOLUTION * domain.diameter
    with serial_blas:
        sketch = Sketch(LinearElements(problem))
    corners = steepest_corners(sketch, resolution or default)
    resolution = resolution or (default if corners else 0.0)
    tol = (10 if corners and domain.dim == 3 else 1) * TOLERANCE  # Accuracy along a re-entrant edge is dear.
    shortest = resolution or DIPOLE * domain.diameter

    candidates = [(centre + np.outer([-0.5, 0.5], shortest * way), size) for centre, way, size in sketch.short_moves()]
    for ends, size in sketch.long_moves():
        if not domain.contains(ends[0] + np.outer(np.linspace(0, 1, 50), ends[1] - ends[0])).all():
            candidates.append((ends, size))
        candidates.append((_contracted(domain, ends, shortest), size))
    for point, ways, _, size in corners:
        candidates.append((point + shortest * ways / np.linalg.norm(ways[0] - ways[1]), size))
    moves = _stretched(domain, np.array([ends for ends, _ in candidates]), resolution)
    allowed = _long_enough(domain, moves, resolution)
    moves, steps = moves[allowed], np.array([size for _, size in candidates])[allowed]
    if not len(moves):
        raise InputError(f"resolution = {resolution:g} is too long for this domain. Use a smaller value.")

    ratios = move_ratios(problem, moves, tol)
    best, constant, step = moves[ratios.argmax()], ratios.max(), steps[ratios.argmax()] / 2
    for _ in range(ROUNDS):
        # Dipoles are dear to integrate. Longer moves rise and fall with them, so they stand in to show the way.
        dipole = not resolution and _lengths(best) < 2 * shortest
        length = max(step / 2, shortest) if dipole else resolution
        moves = _leaps(problem, _stretched(domain, best[None], length)[0], step, length, tol)
        if dipole:
            moves = np.array([_contracted(domain, ends, shortest) for ends in moves]).reshape(moves.shape)
        if not len(moves := moves[_long_enough(domain, moves, resolution)]):
            break
        ratios, before = move_ratios(problem, moves, tol), constant
        if ratios.max() > constant:
            best, constant = moves[ratios.argmax()], ratios.max()
        if constant < (1 + tol / 2) * before:
            break
    growth = max((corner.growth for corner in corners), default=0.0)
    # A search approaches a supremum from below, and the result is used as an upper bound.
    return WorstMove(float(constant) * (1 + tol / 2), frozen(best), resolution, growth)


def move_ratios(problem: Problem, moves: Array, tol: float = TOLERANCE) -> Array:
    """‖G(·, z) − G(·, z′)‖_L¹ / |z − z′| for each of the moves (z, z′), from one solve with a column for each."""
    points, index = np.unique(moves.reshape(-1, moves.shape[2]), axis=0, return_inverse=True)
    weights = np.zeros((len(points), len(moves)))
    weights[index.reshape(-1, 2), np.arange(len(moves))[:, None]] = 1, -1
    reference = solve(problem.replace(sources=Sources(points, weights)), tol)
    return np.ravel(reference.norm(1, per_column=True)) / _lengths(moves)


def _leaps(problem: Problem, ends: Array, step: float, length: float, tol: float) -> Array:
    """Moves no shorter than `length` that should beat this one, by a parabola along each variation. Often none."""
    domain, changes = problem.domain, _variations(ends, step)
    moves = _stretched(domain, ends + np.concatenate([0 * changes[:1], changes, -changes]), length)
    # An end that the boundary pushed almost back to its place would need a very fine mesh to tell the two apart.
    near = 0.02 * min(step, float(_lengths(ends)))
    moves = np.where(np.linalg.norm(moves - ends, axis=2, keepdims=True) < near, ends, moves)
    moves[~_long_enough(domain, moves, 0.9 * length)] = ends
    ratios = move_ratios(problem, moves, tol)
    ahead, behind = np.split(ratios[1:] / ratios[0] - 1, 2)
    slopes, bends = (ahead - behind) / 2, -(ahead + behind)
    strides = slopes / np.maximum(bends, abs(slopes) / LEAP + 1e-12)
    strides[abs(np.maximum(ahead, behind)) < 1e-9] = 0  # The boundary is in the way.
    if (slopes * strides - bends * strides**2 / 2).sum() < tol / 2:
        return moves[:0]
    leap = np.tensordot(strides, changes, 1)
    return _stretched(domain, np.array([moves[ratios.argmax()], ends + leap / 2, ends + leap]), length)


def _long_enough(domain: Domain, moves: Array, length: float) -> Array:
    return _lengths(moves) >= (0.999 * length if length else 1e-9 * domain.diameter)


def _lengths(moves: Array) -> Array:
    return np.linalg.norm(moves[..., 1, :] - moves[..., 0, :], axis=-1)


def _projected(domain: Domain, moves: Array) -> Array:
    return domain.nearest(moves.reshape(-1, moves.shape[-1])).reshape(moves.shape)


def _stretched(domain: Domain, moves: Array, length: float) -> Array:
    """The moves brought into the domain, and stretched to `length` where they are shorter and there is room."""
    moves = _projected(domain, moves)
    for _ in range(12):
        lengths = _lengths(moves)
        short = (lengths > 0) & (lengths < 0.9999 * length)
        if not short.any():
            break
        middles = moves[short].mean(axis=1, keepdims=True)
        moves[short] = _projected(domain, middles + (moves[short] - middles) * (length / lengths[short])[:, None, None])
    return moves


def _contracted(domain: Domain, ends: Array, length: float) -> Array:
    """The ends pulled together until they are `length` apart, or face each other across a gap."""
    for _ in range(40):
        pull = min(0.3, (1 - length / max(float(_lengths(ends)), length)) / 2)
        if pull < 1e-4:
            break
        ends = _projected(domain, ends + pull * (ends[::-1] - ends))
    return ends


def _variations(ends: Array, step: float) -> Array:
    """Changes of the move: a shift by `step` along each axis, and shifts of an end by a small part of its length."""
    length = float(_lengths(ends))
    axes = np.linalg.svd(ends[1:] - ends[:1]).Vh[:, None, :]  # The first is along the move.
    nudge = min(step, 0.1 * length)
    shifts = np.eye(len(axes))[:, None, :] * [[step], [step]]
    if length > step:
        return np.concatenate([shifts, axes * [[nudge], [0]], axes * [[0], [nudge]]])
    return np.concatenate([shifts, axes[1:] * [[nudge / 2], [-nudge / 2]]])
