"""Thin cells along the facets at which a solution has a layer."""

from collections.abc import Sequence

import numpy as np

from ...base.arrays import Array
from ...formulas.formula import Formula
from ...formulas.switches import changes_between
from ...geometry.charts.bisection import edges_of
from ...geometry.charts.simplex import gauss_rule
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain
from ...geometry.meshing.facets import other_corners, pair_facets
from ..singular.angles import barycentric_gradients
from .facet_sides import FacetSides

_THINNING = 0.25  # Of each layer against the one before.
_MOST_LAYERS = 16  # The last is then 1e-9 of its root, and a flatter cell would break the linear solver.
_JUMP = 1e-4  # Of a formula's size. Between the sides of a facet, one that is continuous changes by less.


def facets_at_switches(domain: Domain, formulas: Sequence[Formula]) -> tuple[Array, Array]:
    """(roots, dim + 1) twice: the walls, seams and facets at which a formula switches, and those at which one jumps."""
    roots = domain.mesh
    sides = FacetSides(roots)
    points = domain.from_unit(sides.x)
    first, second = points[sides.pairs.T]
    has_switch = np.zeros(len(sides.pairs), bool)
    has_jump = np.zeros(len(sides.pairs), bool)
    for formula in formulas:
        has_switch |= changes_between(formula, first, second, domain.scale)
        values = formula(*points.T)
        has_jump |= np.ptp(values[sides.pairs], axis=1) > _JUMP * abs(values).max()

    switches = sides.facets(has_switch)
    switches.flat[pair_facets(roots.points, roots.cells).boundary] = True
    return switches, switches & sides.facets(has_jump)


def with_layers(mesh: Subdivision, marked: Array, thickness: float, highest: float, most: float) -> Subdivision:
    """Layers down to this thickness along the marked facets of the roots, but not in cells above the `highest`."""
    first, second = edges_of(mesh.dim).T
    share = 0.5  # From then on, the facet holds the lower end of each edge that leaves it.
    for _ in range(_MOST_LAYERS):
        cells, opposite = np.nonzero(mesh.facets_within(marked))
        middles = np.repeat(gauss_rule(mesh.dim, 1)[0], len(cells), axis=0)
        slopes = barycentric_gradients(mesh, cells, middles)[np.arange(len(cells)), opposite]
        heights = 1 / np.linalg.norm(slopes, axis=1)
        is_thick = (heights > thickness) & (heights < highest)
        if not is_thick.any() or len(mesh) > most:
            break

        vertices = mesh.glued_cells
        needs_layer = np.zeros(len(mesh.points), bool)
        needs_layer[vertices[cells[:, None], other_corners(mesh.dim)[opposite]][is_thick]] = True
        edges = vertices[:, first] * len(mesh.points) + vertices[:, second]
        along = edges[cells][(first != opposite[:, None]) & (second != opposite[:, None])]
        leaving = (needs_layer[vertices[:, first]] | needs_layer[vertices[:, second]]) & ~np.isin(edges, along)
        if not leaving.any():
            break
        mesh = mesh.split(leaving, share, keep_shapes=False)[0]
        share = _THINNING
    return mesh
