"""The integral of a density on a domain without a mesh."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ...base.errors import ConvergenceError
from ...geometry.shapes.meshless import spread_points

if TYPE_CHECKING:
    from .field import Field

_POINTS = 2**16  # In each of the independent rules, whose spread shows their error.
_RULES = (8, 32, 128)  # So many are taken, until they agree.
_ERROR = 1e-3  # At three standard errors. An ordinary density has a hundred times less.


def meshless_mass(density: Field) -> float:
    """∫ρ: to rounding for a product on a box, and otherwise by Sobol's points."""
    domain = density.domain
    if density.product:
        density.product.require_resolved()
        return math.exp(density.product.log_mass)
    highest = density.at(domain.nearest(density.marks)).max() if len(density.marks) else 0.0
    means: list[float] = []
    for count in _RULES:
        means += [density.at(spread_points(domain, _POINTS, seed)).mean() for seed in range(len(means), count)]
        mean = float(np.mean(means))
        missed_peak = highest / (count * _POINTS)
        error = (3 * np.std(means, ddof=1) / math.sqrt(count) + missed_peak) / mean
        if error <= _ERROR:
            return mean * domain.measure
    raise ConvergenceError(
        f"The density is too peaked to be normalised with {domain.ambient} coordinates: {count * _POINTS:,} points "
        f"give its integral only to {error:.1g}. Flatten it, or use a product with one factor for each axis of a Box."
    )
