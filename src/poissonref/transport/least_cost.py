"""The least cost of moving the positive part of an atomic measure onto its negative part."""

import math

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.periodic import distance, periodic_tree
from .few_atoms import plan_of_few
from .lengths import arc_lengths
from .on_arcs import TOTAL_UNITS
from .plan import optimal_plan

MAX_ATOMS = 200_000
"""The most senders and receivers together for which a plan is sought. So many take minutes."""


def least_cost(points: Array, weights: Array, period: Array | None = None) -> float:
    """min ∫|x − y| dπ over the plans π from w⁺ to w⁻, where w = Σ weights δ_points on distinct points.

    Masses and lengths are scaled by powers of two, so the result does not depend on their units. With a period,
    the points must lie within one period of each other.
    """
    points = points[weights != 0]
    weights = weights[weights != 0]
    if (weights > 0).all() or (weights < 0).all():  # Nothing is left but rounding.
        return 0.0

    widths = np.ptp(points, axis=0)
    _, length_exponent = math.frexp(widths.max())
    _, mass_exponent = math.frexp(abs(weights).max())
    scaled_points = np.ldexp(points[:, widths > 0], -length_exponent)
    scaled_weights = np.ldexp(weights, -mass_exponent)
    scaled_period = None
    if period is not None and (is_wrapping := 2 * widths > period).any():  # Otherwise no way round is shorter.
        scaled_period = np.ldexp(np.where(is_wrapping, period, math.inf)[widths > 0], -length_exponent)
    return math.ldexp(_scaled_cost(scaled_points, scaled_weights, scaled_period), length_exponent + mass_exponent)


def _scaled_cost(points: Array, weights: Array, period: Array | None) -> float:
    is_line = points.shape[1] == 1
    if not is_line and (cost := _cost_of_isolated_moves(points, weights, period)) is not None:
        return cost
    units, unit_mass = _whole_units(weights)
    if is_line and period is not None:
        return unit_mass * _cost_on_a_circle(points[:, 0], units, period[0])
    if is_line:
        return unit_mass * _cost_on_a_line(points[:, 0], units)
    return unit_mass * _cost_of_optimal_plan(points[units != 0], units[units != 0], period)


def _cost_of_isolated_moves(points: Array, weights: Array, period: Array | None) -> float | None:
    """The cost of moving each atom to its nearest neighbour, if that is a plan and is provably the best.

    It is the best if the balls about the positive atoms that reach their partners are disjoint: the cones
    Σ (dᵢ − |x − zᵢ|)⁺ are then a 1-Lipschitz function that attains the same value in the dual problem.
    """
    senders = points[weights > 0]
    receivers = points[weights < 0]
    if len(senders) != len(receivers):
        return None

    supplies = weights[weights > 0]
    demands = -weights[weights < 0]
    _, partners = periodic_tree(receivers, period).query(senders)
    moves = distance(senders, receivers[partners], period)
    is_one_to_one = len(np.unique(partners)) == len(partners)
    if not is_one_to_one or (supplies != demands[partners]).any():
        return None

    to_two_nearest, _ = periodic_tree(senders, period).query(senders, k=2)
    to_next_sender = to_two_nearest[:, 1]
    if (to_next_sender < 2 * moves).any():
        return None
    return float(supplies @ moves)


def _whole_units(weights: Array) -> tuple[Array, float]:
    """Whole numbers that sum to exactly zero, and the mass of one unit.

    Sums of whole numbers are exact. Otherwise their rounding would be carried over long distances, and swamp the
    cost of short moves.
    """
    sent = math.fsum(weights[weights > 0])
    received = -math.fsum(weights[weights < 0])
    even = np.where(weights < 0, weights * (sent / received), weights)

    # About half of the units are left free, so that no rounding takes their sum past the limit.
    _, exponent = math.frexp(max(sent, received))
    unit_mass = math.ldexp(2, exponent) / TOTAL_UNITS
    units = np.rint(even / unit_mass).astype(np.int64)
    units[abs(units).argmax()] -= units.sum()
    return units, unit_mass


def _cost_on_a_line(positions: Array, units: Array) -> float:
    """∫|F|, where F is the distribution function."""
    order = positions.argsort()
    distribution = np.cumsum(units[order])[:-1]
    return float(abs(distribution) @ np.diff(positions[order]))


def _cost_on_a_circle(positions: Array, units: Array, period: float) -> float:
    """min ∫|F − c| over the constant flow c round the circle, which is reached at a median of F."""
    order = positions.argsort()
    distribution = np.cumsum(units[order])
    gaps = np.append(np.diff(positions[order]), period - np.ptp(positions))
    rising = distribution.argsort()
    median = distribution[rising[np.searchsorted(np.cumsum(gaps[rising]), period / 2)]]
    return float(abs(distribution - median) @ gaps)


def _cost_of_optimal_plan(points: Array, units: Array, period: Array | None) -> float:
    if len(units) == 0:
        return 0.0
    if len(units) > MAX_ATOMS:
        senders = np.count_nonzero(units > 0)
        raise InputError(
            f"The transport of {senders:,} atoms onto {len(units) - senders:,} is past the limit of {MAX_ATOMS:,} in "
            "all. Merge nearby atoms first."
        )
    arcs, flows = plan_of_few(points, units, period) or optimal_plan(points, units, period)
    return math.fsum(flows * arc_lengths(points, period, arcs))
