"""The best constant C in ‖u_μ − u_ν‖_L¹ ≤ C · W₁(μ, ν): the sup of ‖G(·, z) − G(·, z′)‖_L¹ / |z − z′|."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, frozen
from ..base.errors import ConvergenceError, InputError
from ..base.periodic import distance
from ..problem.problem import Problem
from .corners import Corner, steepest_corners
from .features import Place
from .jumps import SHARE_OF_INCLUSION, SMALL_INCLUSION, on_the_weak_side
from .moves import TOLERANCE, contracted, lengths, long_enough, move_ratios, stretched
from .sketch import Sketch

DIPOLE = 1e-4  # The length of a move that stands for an infinitesimal one, relative to the diameter,
DIPOLE_IN_CELL = 0.25  # and at most relative to the length over which the density changes little.
RESOLUTION = 1e-3  # The shortest move at a singular corner unless the caller says, relative to the diameter.
COARSER = 10  # The resolution in a solid is this much coarser. So is the tolerance at its edges, and along jumps.
CONTENDER = 0.95  # A move at a feature that comes this near to the best is improved as well.
ROUNDS = 8  # Of improving a move,
ROUNDS_AT_A_JUMP = 1  # and where each has to resolve a jump anew.
LEAP = 6  # How many steps beyond the measured moves a parabola is trusted.
NUDGE = 0.1  # Of a move's length: the shift of one end, to turn or to stretch it.
PUSHED_BACK = 0.02  # An end that the boundary returns to within this share of its shift stays where it was.


class WorstMove(NamedTuple):
    """The two ends of the move with the largest ratio among those no shorter than `resolution`.

    `growth` is positive if there is a singular corner, where the ratio grows like resolution^−growth. It is NaN
    if there is none that is known, but jumps of the density cut cells and may have some.
    """

    constant: float
    ends: Array
    resolution: float
    growth: float


class _Candidate(NamedTuple):
    ends: Array
    size: float  # The length on which its ratio may change.
    least: float  # The length below which it may not be shortened, or 0.
    feature: bool = False  # Whether it lies at a narrow feature of the density.
    rounds: int = ROUNDS


def worst_move(sketch: Sketch, resolution: float | None, given: Array, shrink: float = 1.0) -> WorstMove:
    """Take candidates from a rough search of the whole domain, then measure and improve them with the real solver.

    The moves `given` are candidates too. Without a `resolution`, the default one is multiplied by `shrink`, and holds
    only if there may be a singular corner, and only away from the density's narrow features.
    """
    problem = sketch.problem
    domain = problem.domain
    default = shrink * (COARSER if domain.dim == 3 else 1) * RESOLUTION * domain.diameter
    corners = steepest_corners(sketch, resolution or default)
    jumps = bool(sketch.fitted.jumps.any())
    least = resolution or (default if corners or jumps else 0.0)
    candidates = _candidates(sketch, corners, least, resolution or 0.0)
    candidates += [_Candidate(ends, float(lengths(ends)), least) for ends in given]
    candidates = [each._replace(ends=stretched(domain, each.ends[None], each.least)[0]) for each in candidates]
    candidates = [each for each in candidates if long_enough(domain, each.ends, each.least)]
    if not candidates:
        raise InputError(f"resolution = {least:g} is too long for this domain. Use a smaller value.")

    dear = (domain.dim > 1 and sketch.fitted.uneven.any()) or (domain.dim == 3 and corners)
    tol = (COARSER if dear else 1) * TOLERANCE
    try:
        ratios = move_ratios(problem, np.array([each.ends for each in candidates]), tol)
        contenders = _contenders(candidates, ratios, domain.period)
        improved = [_improved(problem, candidates[row], ratios[row], tol) for row in contenders]
    except ConvergenceError as error:
        raise ConvergenceError(f"The search for the stability constant cannot measure its moves. {error}") from None
    constant, ends = max(improved, key=lambda each: each[0])
    growth = max((corner.growth for corner in corners), default=np.nan if jumps else 0.0)
    # A search approaches a supremum from below, and the result is used as an upper bound.
    return WorstMove(constant * (1 + tol / 2), frozen(ends), least, growth)


def _candidates(sketch: Sketch, corners: list[Corner], least: float, least_at_features: float) -> list[_Candidate]:
    domain = sketch.problem.domain
    candidates = []
    for place in sketch.places():
        if place.jump_extent:
            candidates += _at_a_jump(sketch.problem, place, least, least_at_features)
            continue
        is_free = place.at_feature and not _at_a_corner(place, corners, least, domain.period)
        shortest = least_at_features if is_free else least
        length = shortest or _dipole(sketch.problem, place.size)
        ends = place.centre + np.outer([-0.5, 0.5], length * place.direction)
        candidates.append(_Candidate(ends, place.size, shortest, place.at_feature))
    for ends, size in sketch.long_moves():
        if not domain.contains(np.linspace(*ends)).all():
            candidates.append(_Candidate(ends, size, least))
        candidates.append(_Candidate(contracted(domain, ends, least or _dipole(sketch.problem, size)), size, least))
    for corner in corners:
        ways = corner.directions / lengths(corner.directions)
        candidates.append(_Candidate(corner.point + least * ways, corner.cell_size, least))
    return candidates


def _at_a_jump(problem: Problem, place: Place, length: float, least: float) -> list[_Candidate]:
    """A move through the place, in case the jump bends there, and one beside it, which is no shorter than `least`."""
    unit_move = np.outer([-0.5, 0.5], place.direction)
    if place.jump_extent < SMALL_INCLUSION * problem.domain.diameter:  # The sketch keeps clear of its rim.
        length = max(SHARE_OF_INCLUSION * place.jump_extent, least)
        return [_Candidate(place.centre + length * unit_move, length, length, True, rounds=0)]
    size = max(place.size, length)
    through = place.centre + length * unit_move
    beside = on_the_weak_side(problem, place.centre, place.direction, size)
    return [
        _Candidate(through, size, length, True, ROUNDS_AT_A_JUMP),
        _Candidate(beside, size, max(float(lengths(beside)), least), True, ROUNDS_AT_A_JUMP),
    ]


def _at_a_corner(place: Place, corners: list[Corner], least: float, period: Array | None) -> bool:
    """Whether a search from this place could run into a corner, where it would never end."""
    return any(distance(place.centre, corner.point, period) < least + LEAP * place.size for corner in corners)


def _dipole(problem: Problem, size: float) -> float:
    return min(DIPOLE * problem.domain.diameter, DIPOLE_IN_CELL * size)


def _contenders(candidates: list[_Candidate], ratios: Array, period: Array | None) -> list[int]:
    """The best candidate, and the best at a feature elsewhere if it is nearly as good."""
    first, *others = np.argsort(-ratios)
    for row in others:
        apart = distance(candidates[row].ends[0], candidates[first].ends[0], period) > LEAP * candidates[row].size
        if candidates[row].feature and apart and ratios[row] > CONTENDER * ratios[first]:
            return [first, row]
    return [first]


def _improved(problem: Problem, candidate: _Candidate, ratio: float, tol: float) -> tuple[float, Array]:
    """The greatest ratio near a candidate, and its move."""
    domain = problem.domain
    best = candidate.ends
    step = candidate.size / 2
    shortest = _dipole(problem, candidate.size)
    for _ in range(candidate.rounds):
        # Dipoles are dear to integrate. Longer moves rise and fall with them, so they stand in to show the way.
        dipole = not candidate.least and lengths(best) < 2 * shortest
        length = max(step / 2, shortest) if dipole else candidate.least
        moves = _leaps(problem, stretched(domain, best[None], length)[0], step, length, tol)
        if dipole:
            moves = np.array([contracted(domain, ends, shortest) for ends in moves]).reshape(moves.shape)
        moves = moves[long_enough(domain, moves, candidate.least)]
        if not len(moves):
            break
        ratios = move_ratios(problem, moves, tol)
        gain = ratios.max() / ratio - 1
        if gain > 0:
            best = moves[ratios.argmax()]
            ratio = ratios.max()
        if gain < tol / 2:
            break
    return float(ratio), best


def _leaps(problem: Problem, ends: Array, step: float, length: float, tol: float) -> Array:
    """Moves no shorter than `length` that should beat this one, by a parabola along each variation. Often none."""
    domain = problem.domain
    changes = _variations(ends, step)
    moves = stretched(domain, ends + np.concatenate([0 * changes[:1], changes, -changes]), length)
    # An end that the boundary pushed almost back to its place would need a very fine mesh to tell the two apart.
    near = PUSHED_BACK * min(step, float(lengths(ends)))
    moves = np.where(np.linalg.norm(moves - ends, axis=2, keepdims=True) < near, ends, moves)
    moves[~long_enough(domain, moves, (1 - NUDGE) * length)] = ends
    ratios = move_ratios(problem, moves, tol)
    ahead, behind = np.split(ratios[1:] / ratios[0] - 1, 2)
    slopes = (ahead - behind) / 2
    bends = -(ahead + behind)
    strides = slopes / np.maximum(bends, abs(slopes) / LEAP + 1e-12)
    strides[abs(np.maximum(ahead, behind)) < 1e-9] = 0  # The boundary is in the way.
    if (slopes * strides - bends * strides**2 / 2).sum() < tol / 2:
        return moves[:0]
    leap = np.tensordot(strides, changes, 1)
    return stretched(domain, np.array([moves[ratios.argmax()], ends + leap / 2, ends + leap]), length)


def _variations(ends: Array, step: float) -> Array:
    """Changes of the move: a shift by `step` along each axis, and shifts of an end by a small part of its length."""
    length = float(lengths(ends))
    axes = np.linalg.svd(ends[1:] - ends[:1]).Vh[:, None, :]  # The first is along the move.
    nudge = min(step, NUDGE * length)
    shifts = np.eye(len(axes))[:, None, :] * [[step], [step]]
    if length > step:
        return np.concatenate([shifts, axes * [[nudge], [0]], axes * [[0], [nudge]]])
    return np.concatenate([shifts, axes[1:] * [[nudge / 2], [-nudge / 2]]])
