"""The least cost of moving the positive part of an atomic measure onto its negative part."""

import math

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from .plan import optimal_plan

MAX_ATOMS = 100_000
UNITS = 2**52


def least_cost(points: Array, weights: Array) -> float:
    """min ∫|x − y| dπ over the plans π from w⁺ to w⁻, where w = Σ weights δ_points on distinct points.

    Masses and lengths are scaled by powers of two, so the result does not depend on their units.
    """
    points, weights = points[weights != 0], weights[weights != 0]
    if (weights > 0).all() or (weights < 0).all():  # Nothing is left but rounding.
        return 0.0
    points = points[:, np.ptp(points, axis=0) > 0]
    mass = math.frexp(abs(weights).max())[1]
    length = math.frexp(np.ptp(points, axis=0).max())[1]
    points, weights = np.ldexp(points, -length), np.ldexp(weights, -mass)
    cost = None if points.shape[1] == 1 else _isolated_moves(points, weights)
    if cost is None:
        units, unit = _whole_units(weights)
        cost = unit * (_on_a_line if points.shape[1] == 1 else _in_space)(points, units)
    return math.ldexp(cost, mass + length)


def _isolated_moves(points: Array, weights: Array) -> float | None:
    """The cost of moving each atom to its nearest neighbour, if that is a plan and is provably the best.

    It is the best if the balls about the positive atoms that reach their partners are disjoint: the cones
    Σ (dᵢ − |x − zᵢ|)⁺ are then a 1-Lipschitz function that attains the same value in the dual problem.
    """
    from scipy.spatial import KDTree

    senders, receivers = points[weights > 0], points[weights < 0]
    if len(senders) != len(receivers):
        return None
    moves, partner = KDTree(receivers).query(senders)
    if len(np.unique(partner)) < len(partner) or (weights[weights > 0] != -weights[weights < 0][partner]).any():
        return None
    if (KDTree(senders).query(senders, k=2)[0][:, 1] < 2 * moves).any():
        return None
    return float(weights[weights > 0] @ moves)


def _whole_units(weights: Array) -> tuple[Array, float]:
    """Whole numbers that sum to exactly zero, and the mass of one unit.

    Sums of whole numbers are exact. Otherwise their rounding would be carried over long distances, and swamp the
    cost of short moves.
    """
    sent, received = math.fsum(weights[weights > 0]), -math.fsum(weights[weights < 0])
    unit = math.ldexp(2, math.frexp(max(sent, received))[1]) / UNITS
    units = np.rint(np.where(weights < 0, weights * (sent / received), weights) / unit).astype(np.int64)
    units[abs(units).argmax()] -= units.sum()
    return units, unit


def _on_a_line(points: Array, units: Array) -> float:
    """∫|F|, where F is the distribution function."""
    order = points[:, 0].argsort()
    return float(abs(np.cumsum(units[order])[:-1]) @ np.diff(points[order, 0]))


def _in_space(points: Array, units: Array) -> float:
    """The cost of the optimal plan."""
    senders, receivers = int((units > 0).sum()), int((units < 0).sum())
    if senders + receivers > 2 * MAX_ATOMS:
        raise InputError(
            f"The transport of {senders:,} atoms onto {receivers:,} is past the limit of {2 * MAX_ATOMS:,} in all. "
            "Merge nearby atoms first."
        )
    if not senders:
        return 0.0
    points = points[units != 0]
    arcs, flows = optimal_plan(points, units[units != 0])
    return math.fsum(flows * np.linalg.norm(points[arcs[:, 0]] - points[arcs[:, 1]], axis=1))
