"""The loads that radial terms put on a space, with polar rules in the cells at a label."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import bernstein_at_gauss, derivatives, elevation, gauss_rule
from ...geometry.charts.subdivision import each_with_each
from ..assembly.atoms import weighted_sum
from ..assembly.near_sources import bernstein_moments
from ..driver.discretisation import Discretisation
from ..elements.space import Space
from ..singular.polar import near, polar_rules
from ..singular.rays import Demands
from .functions import cut_term
from .places import Places
from .profiles import RadialProfile

Weight = Callable[[Array], Array]

_VALUE = 3  # Its place among the four integrands. The flux has the first `dim`.
_POINTS_A_CHUNK = 16384  # So many fit in the cache.
_FINER = (1e-3, 1e-3, 0.1)  # By dimension. Two degrees can share a rule's error at a label, so it must not count.
_ROUNDING = 1e-15  # Of a position.


class RadialLoads(NamedTuple):
    """Integrals for each pair of a cell and a label whose cut-off χ is not zero there."""

    space: Space
    cells: Array
    labels: Array
    fluxes: Array  # (pairs, N) ∫ k ∇(χS)·∇v
    values: Array  # (pairs, N) ∫ b χS v

    def flux(self, strengths: Array) -> Array:
        """∫ k ∇(Σᵢ strengthsᵢ χᵢS)·∇v, as (unknowns, columns)."""
        return weighted_sum(self.space, self.cells, self.fluxes, strengths[self.labels])

    def source(self, strengths: Array) -> Array:
        """∫ b (Σᵢ strengthsᵢ χᵢS) v, as (unknowns, columns)."""
        return weighted_sum(self.space, self.cells, self.values, strengths[self.labels])


def radial_loads(
    on: Discretisation,
    places: Places,
    profile: RadialProfile,
    k: Weight,
    b: Weight | None = None,
    factors: Array | float = 1.0,
    accuracy: float | None = None,
) -> RadialLoads:
    """The integrals for the coefficient k and the weight b, which are functions of position.

    At the Gauss points k is multiplied by `factors`, and varied as the estimate varies `on.a`.
    """
    space = on.space
    mesh = space.subdivision
    dim = space.dim
    owners = places.owners(mesh)
    cells, vertices = np.nonzero(owners.is_first)
    copies = owners.copies[cells, vertices]
    is_one = 1.0 * (owners.copies[cells] == copies[:, None])
    length = places.reaches.min()  # Over which u varies. The rules take that to be 1.
    accuracy = max(_FINER[dim - 1] * length * (accuracy or on.accuracy), _ROUNDING)
    floor = math.sqrt(accuracy) if dim == 2 else 0.0  # Only there has the integrand a logarithm.
    demands = Demands(accuracy, space.order, radius=0.0, profile_order=0, floor=floor, power=dim - 1.0)

    def integrands(pairs: Array, points: Array, weights: Array) -> Array:
        x, duals, volume = mesh.frames(cells[pairs], points)
        offsets = x - places.copies[copies[pairs]]
        r = np.sqrt(np.einsum("nk,nk->n", offsets, offsets))
        value, gradient = cut_term(profile, is_one[pairs], points, duals, offsets, np.maximum(r, _ROUNDING))
        dx = volume * weights * (r > _ROUNDING)
        out = np.zeros((len(x), 4))
        out[:, :dim] = (dx * k(x))[:, None] * np.einsum("nik,nk->ni", duals[:, :dim], gradient)
        if b is not None:
            out[:, _VALUE] = dx * b(x) * value
        return out

    moments = np.zeros((len(cells), 4, space.Nbfun))
    is_close = near(mesh, cells, places.copies, copies, demands)
    close = np.flatnonzero(is_close)
    for rule in polar_rules(mesh, cells[close], places.copies[copies[close]], demands):
        done = close[rule.first : rule.first + len(rule.starts) - 1]
        values = integrands(close[rule.pairs], rule.points, rule.weights)
        moments[done] = bernstein_moments(space.dim, space.degree, rule, values)

    # The Gauss rule takes the other cells, and in these only the changes of the coefficient.
    points, weights = gauss_rule(dim, space.order)
    basis = bernstein_at_gauss(dim, space.degree, space.order)
    changes = factors * on.a / on.rho**on.setting.limit.coefficient
    shares = changes[cells] - is_close[:, None]
    for pairs in _runs(np.flatnonzero(shares.any(axis=1)), _POINTS_A_CHUNK // len(weights) + 1):
        at_gauss = integrands(*each_with_each(pairs, points), np.tile(weights, len(pairs))).reshape(len(pairs), -1, 4)
        at_gauss[:, :, :dim] *= shares[pairs, :, None]
        at_gauss[is_close[pairs], :, _VALUE] = 0
        moments[pairs] += at_gauss.mT @ basis

    # The moments are against the basis, so ∂ᵢv is raised to its degree.
    slopes = elevation(dim, space.degree - 1, space.degree) @ derivatives(dim, space.degree)
    fluxes = np.tensordot(moments[:, :dim], slopes, 2)
    return RadialLoads(space, cells, copies % len(places), fluxes, moments[:, _VALUE])


def _runs(items: Array, length: int) -> Iterator[Array]:
    return (items[start : start + length] for start in range(0, len(items), length))
