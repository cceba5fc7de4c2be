"""The cells that touch a zero of the density on the boundary, which are called its rim.

log ρ is singular there, but no flux has to cross the boundary. So all that counts is how well the powers of ρ are
integrated. If they are not smooth, as √(1 − r²) is not, layers of thinner and thinner cells see to that. The
same layers serve where a formula is steep without vanishing, as 1 + √|x| is.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array
from ...formulas.roots import any_vanishes, root_arguments
from ...geometry.charts.bisection import edges_of
from ...geometry.charts.subdivision import SMALLEST, Subdivision
from .fitting import fit_on_mesh

if TYPE_CHECKING:
    from .field import Field

_THINNING = 0.25  # Of each layer against the one before. A polynomial then gains a factor of 3 for each degree.
_THINNEST = 1000 * SMALLEST
# By dimension. The solver counts a root's misfit several times, and would mend it with round cells. In a solid the
# tolerance is loose, and each further layer slows the linear solver.
_ROOT_SAFETY = (30.0, 30.0, 1.0)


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
    heights = mesh.heights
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
    """The mesh with layers along the zeros, and wherever a root in the formula is steep.

    Layers are added until the cells that touch those places have a share of the misfit below `tol`.
    """

    def at_zeros(mesh: Subdivision, _: Array) -> Array:
        is_rim = rim_of(field, mesh)
        return misfit_of_powers(field, mesh, degree, powers, is_rim) * is_rim

    def at_roots(mesh: Subdivision, touches: Array) -> Array:
        return _ROOT_SAFETY[mesh.dim - 1] * field.errors(field.fit(mesh, degree)) * touches

    def is_steep(x: Array) -> Array:
        vanishes = any_vanishes(arguments, field.domain.from_unit(x), field.domain.scale)
        return vanishes & ~_are_zeros(field, x) if field.vanishes else vanishes

    if field.vanishes:
        mesh = _with_layers(mesh, functools.partial(_are_zeros, field), at_zeros, tol, most)
    arguments = root_arguments(field.function, *field.domain.bounds) if field.text is not None else []
    return _with_layers(mesh, is_steep, at_roots, tol, most) if arguments else mesh


def layered_to(field: Field, mesh: Subdivision, thickness: float, most: float) -> Subdivision:
    """The mesh with layers along the zeros, down to about this thickness."""

    def heights(mesh: Subdivision, touches: Array) -> Array:
        return np.full(len(mesh), mesh.heights[touches].max())

    return _with_layers(mesh, functools.partial(_are_zeros, field), heights, thickness, most)


def _with_layers(
    mesh: Subdivision,
    is_singular: Callable[[Array], Array],
    misfits: Callable[[Subdivision, Array], Array],
    tol: float,
    most: float,
) -> Subdivision:
    """Layers along the singular points. `misfits` is also told which cells the next layer would cut."""
    share = 0.5  # From then on, the singular point is the lower end of each edge that leaves it.
    while len(mesh) < most:
        leaving = _leaving_edges(is_singular, mesh) & (mesh.lengths > _THINNEST)
        is_cut = np.asarray(leaving.any(axis=1))
        if not is_cut.any() or np.average(misfits(mesh, is_cut), weights=mesh.volumes) <= tol:
            break
        mesh = mesh.split(leaving, share, keep_shapes=False)[0]
        share = _THINNING
    return mesh


def _leaving_edges(is_singular: Callable[[Array], Array], mesh: Subdivision) -> Array:
    """(cells, edges): whether each starts at a singular point, and does not run along such points."""
    pairs = edges_of(mesh.dim)
    at_ends = is_singular(mesh.points)[mesh.cells[:, pairs]]
    leaving = np.asarray(at_ends.any(axis=2))
    cells, edges = np.nonzero(at_ends.all(axis=2))
    middles = mesh.frames(cells, np.eye(4)[pairs[edges]].mean(axis=1)).x
    leaving[cells, edges] = ~is_singular(middles)
    return leaving


def _are_zeros(field: Field, x: Array) -> Array:
    return field.zeros.on_boundary(field.domain.from_unit(x))
