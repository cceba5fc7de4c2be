"""The check that polynomial cells, none of which folds, cover no point twice."""

import numpy as np

from ...base.arrays import Array
from ..charts.atlas import Atlas
from ..charts.simplex import gauss_rule
from ..charts.subdivision import each_with_each
from ..meshing.crossings import first_crossing
from ..meshing.facets import Facets, other_corners
from ..meshing.welding import weld

_SAME_PLACE = 1e-10  # In unit coordinates. The sheets of an overlap differ by their errors, which are less.
_BEYOND = 1e-5  # Of a cell's height: a step over the boundary, which is far longer than the cell's error.
_LANDED = 0.01  # Of that step. A point as close as this to the domain lies on another sheet.
_RIM_ORDER = 3  # Of the Gauss points on each facet of the boundary.


def overlap(atlas: Atlas, nodes: Array, degree: int, facets: Facets, rounding: float) -> Array | None:
    """A point that is covered twice, or None. All is in unit coordinates, and `nodes` has no padding."""
    points = atlas.points[:, : nodes.shape[2]]
    for found in (_double_vertices(atlas), _covered_centres(atlas), _covered_rim(atlas, facets)):
        if len(found):
            return found[0]
    return first_crossing(points, atlas.cells, nodes, degree, facets, rounding)


def _double_vertices(atlas: Atlas) -> Array:
    place = weld(atlas.points, [atlas.cells], _SAME_PLACE)
    return atlas.points[place != np.arange(len(place))]


def _covered_centres(atlas: Atlas) -> Array:
    """Where sheets lie on each other, they never cross. But then a cell's own centre is found in another."""
    centres = atlas.mesh.centres
    roots = atlas.locator(centres, _SAME_PLACE).roots
    return centres[(roots >= 0) & (roots != np.arange(len(centres)))]


def _covered_rim(atlas: Atlas, facets: Facets) -> Array:
    """However narrow an overlap is, a small step over the boundary lands on the other sheet."""
    dim = atlas.dim
    on_facet = gauss_rule(dim - 1, _RIM_ORDER)[0][:, :dim]
    rim, weights = each_with_each(facets.boundary, on_facet)
    roots, opposite = np.divmod(rim, dim + 1)
    at = np.zeros((len(rim), 4))
    np.put_along_axis(at, other_corners(dim)[opposite], weights, axis=1)
    frames = atlas.mesh.frames(roots, (1 + _BEYOND) * at - _BEYOND * np.eye(4)[opposite])

    gradients = np.concatenate([-frames.duals.sum(axis=1, keepdims=True), frames.duals], axis=1)
    steps = _BEYOND / np.linalg.norm(gradients[np.arange(len(rim)), opposite], axis=1)
    found = atlas.locator(frames.x, steps.max(initial=0))
    return frames.x[(found.roots >= 0) & (found.roots != roots) & (found.distance < _LANDED * steps)]
