"""The stability constant where the density vanishes.

If a ~ dᵖ at the distance d from a zero, a short move there has a ratio of about d^(1 − p). So no constant holds for all
moves if p > 1, and none for those of any given length if p ≥ 2.
"""

import math

import numpy as np

from ..base.arrays import Array
from ..problem.fields.zeros import DISTANCES
from ..problem.problem import Problem


def growth_at_zeros(problem: Problem) -> tuple[float, Array]:
    """p − 1 if that is positive, and otherwise 0, with a move at the worst zero. In a tail it is infinite."""
    density = problem.density_field
    power = problem.limit.coefficient
    if density is None or not density.zeros.floor or power <= 0:
        return 0.0, np.zeros((2, problem.domain.ambient))
    zeros = density.zeros
    if len(zeros.tails):
        return math.inf, np.array([zeros.tails[0], problem.sample(1)[0]])
    growths = (power * zeros.orders - 1).round(1)  # The order is measured to about two digits.
    place = zeros.places[[growths.argmax()]]
    return max(float(growths.max()), 0.0), np.vstack([zeros.inward(place, distance) for distance in DISTANCES])
