"""The cells that touch a zero of the density on the boundary, which are called its rim.

log ρ is singular there, but no flux has to cross the boundary. So all that counts is how well the powers of ρ are
integrated. If they are not smooth, as √(1 − r²) is not, layers of thinner and thinner cells see to that.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.bisection import edges_of
from ...geometry.charts.subdivision import SMALLEST, Subdivision
from .fitting import fit_on_mesh

if TYPE_CHECKING:
    from .field import Field

_THINNING = 0.25  # Of each layer against the one before. A polynomial then gains a factor of 3 for each degree.
_THINNEST = 1000 * SMALLEST


def rim_of(field: Field, mesh: Subdivision) -> Array:
    """Whether each cell has a zero at a vertex, or holds one of the known zeros."""
    domain = field.domain
    is_rim = np.asarray(_are_zeros(field, mesh.points)[mesh.cells].any(axis=1))
    found = domain.find(domain.to_unit(field.zeros.places))
    is_rim[mesh.descend(found.roots, found.points)[0]] = True
    return is_rim


def misfit_of_powers(field: Field, mesh: Subdivision, degree: int, powers: Sequence[float], is_rim: Array) -> Array:
    """The worst relative misfit of polynomials to these powers of ρ, in each cell.

    Off the rim it is relative to the least value. On the rim it changes u elsewhere by the cell's part in the
    integral, and in the cell by its height.
    """
    probes = field.probes
    heights = mesh.volumes / mesh.sizes ** (mesh.dim - 1)
    worst = np.zeros(len(mesh))
    for power in {abs(power) for power in powers} - {0}:

        def raised(x: Array, power: float = power) -> Array:
            return (field(x) / field.zeros.peak) ** power

        fit = fit_on_mesh(raised, mesh, degree, probes._replace(values=(probes.values / field.zeros.peak) ** power))
        mean = np.average(fit.magnitude, weights=mesh.volumes)
        importance = np.minimum(fit.magnitude / mean + heights, 1.0)
        with np.errstate(all="ignore"):
            worst = np.fmax(worst, fit.misfit * np.where(is_rim, importance / fit.magnitude, 1 / fit.lowest))
    return worst


def layered(
    field: Field, mesh: Subdivision, degree: int, powers: Sequence[float], tol: float, most: float
) -> Subdivision:
    """The mesh with layers along the zeros, until the rim's share of the misfit is below `tol`."""
    if not field.vanishes:
        return mesh
    share = 0.5  # From then on, the zero is the lower end of each edge that leaves it.
    while len(mesh) < most:
        is_rim = rim_of(field, mesh)
        errors = misfit_of_powers(field, mesh, degree, powers, is_rim) * mesh.volumes / mesh.volumes.sum()
        leaving = _leaving_edges(field, mesh) & (mesh.lengths > _THINNEST)
        if errors[is_rim].sum() <= tol or not leaving.any():
            break
        mesh = mesh.split(leaving, share, keep_shapes=False)[0]
        share = _THINNING
    return mesh


def _leaving_edges(field: Field, mesh: Subdivision) -> Array:
    """(cells, edges): whether each starts at a zero, and does not run along the zeros."""
    pairs = edges_of(mesh.dim)
    at_ends = _are_zeros(field, mesh.points)[mesh.cells[:, pairs]]
    leaving = np.asarray(at_ends.any(axis=2))
    cells, edges = np.nonzero(at_ends.all(axis=2))
    middles = mesh.frames(cells, np.eye(4)[pairs[edges]].mean(axis=1)).x
    leaving[cells, edges] = ~_are_zeros(field, middles)
    return leaving


def _are_zeros(field: Field, x: Array) -> Array:
    return field.zeros.on_boundary(field.domain.from_unit(x))
