"""The cost |x − y| of an arc, as a float and as a whole number.

Plans are compared in whole numbers. Their sums are exact, so the rounding of a long move cannot hide a short one.
"""

import math

import numpy as np

from ..base.arrays import Array

LONGEST = 2**56
"""No whole length is larger. It keeps every digit of a float, and sums of a hundred such still fit into 64 bits."""


def in_whole_length_units(points: Array, period: Array | None) -> tuple[Array, Array]:
    """The points and the period of each axis, scaled so that the diameter is just below `LONGEST`.

    A power of two keeps differences exact.
    """
    diameter = np.linalg.norm(np.ptp(points, axis=0))
    _, exponent = math.frexp(diameter)
    period = np.full(points.shape[1], math.inf) if period is None else period
    return np.ldexp(points, -exponent) * LONGEST, np.ldexp(period, -exponent) * LONGEST


def arc_lengths(points: Array, period: Array | None, arcs: Array) -> Array:
    """|x − y| for each row (sender, receiver) of `arcs`. The points lie within one period of each other.

    The squares are added axis by axis, as `shortcuts` adds them, so that both round alike.
    """
    senders, receivers = arcs.T
    squares = np.zeros(len(arcs))
    for axis, coordinates in enumerate(points.T):
        gaps = coordinates[senders] - coordinates[receivers]
        if period is not None and period[axis] < math.inf:
            gaps = np.minimum(abs(gaps), period[axis] - abs(gaps))
        squares += gaps**2
    return np.sqrt(squares)


def whole_lengths(points: Array, period: Array, arcs: Array) -> Array:
    """The lengths of the arcs, cut to whole numbers. The points are those of `in_whole_length_units`."""
    return arc_lengths(points, period, arcs).astype(np.int64)


def all_arcs(senders: Array, receivers: Array) -> Array:
    """Every pair (sender, receiver), sender by sender."""
    return np.column_stack([np.repeat(senders, len(receivers)), np.tile(receivers, len(senders))])
