"""Sources and labels that lie very close to a singular corner, edge or junction, but not on it.

Moving a source by δ away from a singularity r^λ changes u everywhere by about δ^λ. Cells that are far larger than δ
take the source to lie on it at both degrees, so the estimate would not show that error.
"""

import itertools

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.subdivision import Subdivision
from ..setting import Setting
from ..singular.angles import ON
from .junctions import find_junctions

_SEEN = 2.0  # A cell of up to this many times δ tells the source from the singularity.
_NEGLIGIBLE = 0.003  # As a share of tol. The change of u can be several times δ^λ.


def parted_from_corners(setting: Setting, mesh: Subdivision, tol: float, most: float) -> Subdivision:
    """The mesh, refined up to about `most` cells until it shows how far each focus is from the singularities."""
    foci = setting.foci.points
    if mesh.dim == 1 or not len(foci.roots):
        return mesh
    roots = setting.domain.mesh
    from_corners = _offsets(roots.cells[foci.roots], foci.points, roots.sizes[foci.roots], *setting.hinges, tol)

    junctions = find_junctions(setting, mesh)
    cells, points = mesh.descend(foci.roots, foci.points)
    from_junctions = _offsets(mesh.glued_cells[cells], points, mesh.sizes[cells], junctions.ends, junctions.powers, tol)

    sizes = np.maximum(_SEEN * np.minimum(from_corners, from_junctions), setting.foci.least)
    return mesh.refined(foci=(foci.roots, foci.points, sizes), most=most)


def _offsets(vertices: Array, points: Array, sizes: Array, ends: Array, powers: Array, tol: float) -> Array:
    """About the least δ that matters for each point, or infinity.

    The points are barycentric, in cells with these `vertices` and `sizes`. Each singularity has two `ends` and a λ.
    """
    least = np.full(len(points), np.inf)
    if not len(powers):
        return least

    # The ends of an edge are singular too.
    keys = _keys(np.vstack([ends, ends[:, [0, 0]], ends[:, [1, 1]]]))
    powers = np.tile(powers, 3)
    order = np.lexsort((powers, keys))
    keys = keys[order]
    powers = powers[order]

    for pair in itertools.combinations_with_replacement(range(vertices.shape[1]), 2):
        wanted = _keys(vertices[:, pair])
        rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        offsets = sizes * np.delete(points, pair, axis=1).sum(axis=1).clip(0, 1)
        matters = (keys[rows] == wanted) & (offsets > ON) & (offsets ** powers[rows] > _NEGLIGIBLE * tol)
        least[matters] = np.minimum(least, offsets)[matters]
    return least


def _keys(ends: Array) -> Array:
    """One number for each pair of vertices, in either order."""
    return ends.min(axis=1).astype(np.int64) << 32 | ends.max(axis=1)
