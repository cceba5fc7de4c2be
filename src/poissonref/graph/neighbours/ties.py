"""Pairs at a distance of exactly ε, as a lattice has them, when the points or ε were rounded to single precision."""

import math

import numpy as np

from ...base.arrays import Array
from ...base.rounding import SINGLE, is_single, shows_rounding
from .periodic import periodic_squares

PROBES = 12
"""The nodes whose distances are looked at. On a lattice each has at least one tie, even in a corner."""

WIDER = 20
"""Ties make up most of a shell this many times thicker than the rounding. In a sample they are a twentieth of it."""


def single_slack(points: Array, magnitude: float, eps: float, period: Array | None) -> float:
    """How far rounding has moved the ties from ε. It is 0 without ties, so that a sample keeps its exact edges."""
    if is_single(points):
        slack = SINGLE * (eps + math.sqrt(points.shape[1]) * magnitude)
    elif shows_rounding(np.array(eps)):
        slack = SINGLE * eps
    else:
        return 0.0
    if WIDER * slack > eps:  # Single precision does not resolve such a graph at all.
        return 0.0

    ties = 0
    near = 0
    for probe in np.linspace(0, len(points) - 1, PROBES).astype(int):
        misses = abs(np.sqrt(periodic_squares(points[probe], points, period)) - eps)
        ties += int((misses <= slack).sum())
        near += int((misses <= WIDER * slack).sum())
    return slack if ties >= PROBES and 2 * ties > near else 0.0
