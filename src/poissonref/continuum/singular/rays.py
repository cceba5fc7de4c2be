"""The Gauss panels along one ray of a polar rule, from an apex (t = 0) to a tip (t = 1)."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import inner, unexposed
from ...geometry.charts.chart import Chart, frame
from ...geometry.charts.vectors import Barycentric, Simplex, Vector, between, combine, distance, dot, plus

_MOST_NODES = 64  # In a panel. That is more than any accuracy above rounding needs.
_WEIGHT = 4  # Its place in a row of the work array, after the barycentric coordinates.

# A panel is this many times as long as its start is far from the singularity. These need the fewest points.
_GROWTH_AWAY = 4.0
_GROWTH_TOWARDS = 1.8
_SMOOTH_SHARE = 0.4  # Of the points that the smooth factors alone would need, so many come on top of the singularity's.
_THINNEST_ELLIPSE = 1.01  # Its major axis over the panel's length. It keeps the number of points finite.

_SOFTENING = 0.35  # Of the radius. A mollified integrand acts as if it were singular this far away.
_ON_SOURCE = 4.0  # An apex that is within so many `tiny` distances of the source is on it.
_NOWHERE = 1e3  # The height of the singularity when the Jacobian cancels it.
_FIRST_PANEL = 1e-2  # The greatest share of a ray that one point at the source may stand for.

_FAR_RIM = 1.5  # A curved ray does not leave a ball that the straight one leaves only at this t.
_SECANT_STEPS = 7  # From a start that is right to first order, so many reach rounding.
_SECANT_ROUNDING = 1e-13


class Demands(NamedTuple):
    """What the rule has to integrate."""

    accuracy: float  # For an integrand like the gradient of the fundamental solution, in unit coordinates.
    order: int  # The Gauss points a direction that the smooth factors need on the whole cell.
    radius: float  # Of the mollifier, or 0.
    profile_order: int  # The further points that its profile needs.
    floor: float  # Panels shrink towards a source down to this distance. 0 if the integrand is smooth along rays.
    power: float  # Below the floor the integrand is taken to be a multiple of distance^−power.


class CellAndSource(NamedTuple):
    """The pair that a rule is for."""

    number: int
    root: int
    digits: float  # The natural logarithm of the accuracy that is needed here, negated.
    tiny: float  # A distance that counts as zero.
    source: Vector
    tangent: Simplex  # The cell made flat at its closest point, with the source as the origin.


@functools.cache
def gauss_table() -> Array:
    """table[n, i] is node and weight i of the Gauss rule with n points on [0, 1]."""
    table = np.zeros((_MOST_NODES + 1, _MOST_NODES, 2))
    for count in range(1, _MOST_NODES + 1):
        nodes, weights = np.polynomial.legendre.leggauss(count)
        table[count, :count] = np.column_stack([nodes + 1, weights]) / 2
    return table


@inner
def put(work: Array, level: int, row: int, at: Barycentric, weight: float) -> None:
    """Write a point of the rule on a face of dimension `level`."""
    work[level, row, 0], work[level, row, 1], work[level, row, 2], work[level, row, 3] = at
    work[level, row, _WEIGHT] = weight


@unexposed
def add_ray(
    chart: Chart,
    corners: Array,
    cell: CellAndSource,
    demands: Demands,
    gauss: Array,
    apex: Barycentric,
    level: int,
    base: int,
    work: Array,
    row: int,
) -> int:
    """Write the points between the apex and a point of the base from `row` on. Returns the next row, or −1 if full."""
    below = level - 1
    tip = (work[below, base, 0], work[below, base, 1], work[below, base, 2], work[below, base, 3])
    weight = level * work[below, base, _WEIGHT]
    start = combine(apex, cell.tangent)
    direction = plus(combine(tip, cell.tangent), -1.0, start)
    length = max(math.sqrt(dot(direction, direction)), 1e-150)
    gap = math.sqrt(dot(start, start))
    # The share of the cell that the ray crosses.
    span = sum((abs(tip[0] - apex[0]), abs(tip[1] - apex[1]), abs(tip[2] - apex[2]), abs(tip[3] - apex[3]))) / 2

    # The integrand is singular at t = foot ± i·height, and the ray leaves the mollifier's ball at t = rim.
    foot = -dot(start, direction) / length**2
    height = math.sqrt(max((gap / length) ** 2 - foot**2, 0.0))
    rim = 0.0
    t = 0.0
    if gap < demands.radius:
        rim = foot + math.sqrt((demands.radius / length) ** 2 - height**2)
        height = max(height, _SOFTENING * demands.radius / length)
        if chart.bulge[cell.root] > 0 and rim < _FAR_RIM:
            rim = _curved_rim(chart, corners, cell, demands.radius, apex, tip, rim)
    elif gap <= _ON_SOURCE * cell.tiny:
        foot = 0.0
        height = _NOWHERE
        if demands.floor > 0 and level == chart.dim and row < work.shape[1]:
            height = 0.0
            t = min(demands.floor / length, _FIRST_PANEL)
            # One point at t/2 integrates s^(level − 1 − power) from 0 to t exactly.
            exact_weight = weight * t**level / (2**demands.power * (level - demands.power))
            put(work, level, row, between(apex, tip, t / 2), exact_weight)
            row += 1

    while t < 1:
        reach = max(math.sqrt((t - foot) ** 2 + height**2), 1e-15)
        growth = _GROWTH_AWAY if foot <= t else _GROWTH_TOWARDS
        end = min(t + growth * reach, rim if t < rim else 1.0, 1.0)

        # Gauss rules converge by the largest ellipse, with foci at the panel's ends, that avoids the singularity.
        axis = max((reach + math.sqrt((end - foot) ** 2 + height**2)) / (end - t), _THINNEST_ELLIPSE)
        digits = cell.digits + min(chart.dim - demands.power, 1.0) * math.log(end)  # Short panels add little.
        for_singularity = digits / (2 * math.log(axis + math.sqrt(axis**2 - 1)))
        for_smooth = demands.order * math.sqrt((end - t) * span)
        count = int(max(for_singularity + _SMOOTH_SHARE * for_smooth, for_smooth, 1.0)) + 1
        if t < rim:
            count += int(demands.profile_order * math.sqrt((end - t) * length / demands.radius)) + 1
        count = min(count, _MOST_NODES)
        if row + count > work.shape[1]:
            return -1

        for node in range(count):
            s = t + (end - t) * gauss[count, node, 0]
            jacobian = 1.0 if level == 1 else s if level == 2 else s * s
            put(work, level, row + node, between(apex, tip, s), weight * jacobian * (end - t) * gauss[count, node, 1])
        t = end
        row += count
    return row


@unexposed
def _curved_rim(
    chart: Chart, corners: Array, cell: CellAndSource, radius: float, apex: Barycentric, tip: Barycentric, guess: float
) -> float:
    """Where a curved ray leaves the ball, by the secant method from the straight ray's answer."""
    t = 0.9 * guess  # The method needs a second start.
    earlier = earlier_gap = 0.0
    for step in range(_SECANT_STEPS):
        position = frame(chart, cell.root, corners, cell.number, between(apex, tip, t))[0]
        gap = distance(position, cell.source) - radius
        if step and abs(gap - earlier_gap) < _SECANT_ROUNDING * radius:
            break
        following = t - gap * (t - earlier) / (gap - earlier_gap) if step else guess
        earlier = t
        earlier_gap = gap
        t = following
    return t if 0 < t < 2 else guess
