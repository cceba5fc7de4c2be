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

_THINNING = 0.25  # Of each layer against the one before.
_MOST_LAYERS = 16  # The last is then 1e-9 of its root, and a flatter cell would break the linear solver.
_INTO_THE_ROOT = 1e-6  # Of the way from a facet to the opposite vertex. There a point is clear of a jump.
_JUMP = 1e-4  # Of a formula's size. Over that distance, one that is continuous changes by less.


def facets_at_switches(domain: Domain, formulas: Sequence[Formula]) -> tuple[Array, Array]:
    """(roots, dim + 1) twice: the walls, seams and facets at which a formula switches, and those at which one jumps."""
    roots = domain.mesh
    size = roots.dim + 1
    beside = np.zeros((size, 4))
    beside[:, :size] = np.where(np.eye(size), _INTO_THE_ROOT, (1 - _INTO_THE_ROOT) / roots.dim)
    points = domain.from_unit(roots.frames_on(np.arange(len(roots)), beside).x)

    switches = np.zeros(len(points), bool)
    switches[pair_facets(roots.points, roots.cells).boundary] = True
    jumps = np.zeros(len(points), bool)
    pairs = pair_facets(roots.points, roots.glued_cells).shared
    for formula in formulas:
        switches[pairs[changes_between(formula, points[pairs[:, 0]], points[pairs[:, 1]], domain.scale)]] = True
        values = formula(*points.T)
        jumps[pairs[np.ptp(values[pairs], axis=1) > _JUMP * abs(values).max()]] = True
    return switches.reshape(-1, size), (jumps & switches).reshape(-1, size)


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
