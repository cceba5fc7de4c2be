"""A function on a domain as atoms, with a bound on the cost of moving its mass to them."""

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import gauss_rule
from .field import Field

# The misfit counts towards the bound, where at this size it is small beside the distance to an atom.
_TOLERANCE = 1e-5
_DEGREE = 3
_ORDER = 2  # Exact for the squared distance from a centre.


def cell_atoms(field: Field, factor: float, count: int) -> tuple[Array, Array, float]:
    """The centres and masses of at least `count` cells under factor · field, and a bound on W₁ between the two."""
    domain = field.domain
    coarse = domain.mesh.even(count)
    fit = field.resolved(_TOLERANCE, coarse, degree=_DEGREE)
    fine = fit.mesh
    centres_in_roots = fine.corners[:, : domain.dim + 1].mean(axis=1)
    owners = coarse.descend(fine.roots, centres_in_roots)[0]
    masses = factor * np.bincount(owners, fit.integral, len(coarse))

    # By Cauchy–Schwarz, ∫|f| r ≤ √(∫|f| · ∫|f| r²) on each fine cell, where r is the distance from its atom.
    points, weights = gauss_rule(domain.dim, _ORDER)
    frames = fine.frames_on(np.arange(len(fine)), points)
    sizes = abs(field(frames.x) * frames.volume).reshape(len(fine), -1) * weights
    offsets = frames.x.reshape(len(fine), -1, 3) - coarse.centres[owners, None]
    squares = (offsets**2).sum(axis=2)
    cost = np.sqrt(sizes.sum(axis=1) * (sizes * squares).sum(axis=1)).sum()
    cost += fit.misfit @ (fine.volumes * coarse.sizes[owners])
    return domain.from_unit(coarse.centres), masses, float(abs(factor) * domain.scale * cost)
