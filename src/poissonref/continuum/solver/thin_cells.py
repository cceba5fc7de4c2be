"""The flat cells of a solid's thin walls, and the needles along its edges.

A function of little energy is nearly the same on the broad faces of a flat cell. `Condensation` would average each of
them with another neighbour, and multigrid would smooth each alone, so hundreds of steps would be needed. Those faces
are therefore kept, and what is kept is factorised. That is cheap, since a wall is nearly a surface.

Needles defeat only the smoothing. They lie in tubes, which are cheaper still to factorise. A slab of cells that are
a little flat is no tube, and costs less in steps than in factors.
"""

import itertools

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.factorising import factorise
from ...geometry.charts.bisection import edges_of
from ...geometry.charts.subdivision import Subdivision
from ..elements.space import Space

_BROAD = 4.0  # A face is kept if it is this many times as wide as one of its cells is high.
_FLAT = 12.0  # Cells that are flatter than this slow the usual way down by more than a factorisation costs,
_MANY = 0.1  # if they are this share of all. Grading towards an edge makes fewer.
_SHEET = 1000.0  # One cell as flat as this, as in a wall of the density, can break the usual way down.
_MOST_FILL = 6e7  # Expected entries of the factors. Kept faces can triple them, and each takes 12 bytes.
_NEEDLE = 4.0  # A needle's longest edge is this many times its shortest.
_MOST_NEEDLE_FILL = 3e7  # Beyond this, only thinner needles count.
_SLAB = 0.5  # Broad cells that are more than this share of all form a slab.
_FACES = np.array(list(itertools.combinations(range(4), 3))[::-1])  # Face i lies opposite to vertex i.


def faces_to_keep(space: Space) -> Array | None:
    """The broad faces (cells, 4) of flat cells, or None if such cells are few or the factors would be too large."""
    mesh = space.subdivision
    if mesh.dim < 3:
        return None
    widths, heights = _widths_and_heights(mesh)
    flatness = widths / heights
    is_harmless = (flatness.max(axis=1) > _FLAT).mean() < _MANY and flatness.max() < _SHEET
    if is_harmless or _expected_fill(mesh.glued_cells, space.degree) > _MOST_FILL:
        return None
    facets = space.mesh.t2f.T[:, [3, 2, 1, 0]]
    is_broad = np.bincount(facets.ravel(), flatness.ravel() > _BROAD) > 0
    is_shared = np.bincount(facets.ravel()) == 2
    return (is_broad & is_shared)[facets]


def find_needles(space: Space) -> Array:
    """Whether each cell is a needle of a solid."""
    mesh = space.subdivision
    if mesh.dim < 3:
        return np.zeros(len(mesh), bool)
    ratios = mesh.sizes / mesh.lengths.min(axis=1)
    widths, heights = _widths_and_heights(mesh)
    is_broad = (_NEEDLE * widths.max(axis=1) > mesh.sizes) & (widths <= _FLAT * heights).all(axis=1)
    if (is_broad & (ratios > _NEEDLE)).mean() > _SLAB:
        ratios[is_broad] = 1
    least = _NEEDLE
    while (ratios > least).any() and _expected_fill(mesh.glued_cells[ratios > least], space.degree) > _MOST_NEEDLE_FILL:
        least *= 2
    return ratios > least


def _widths_and_heights(mesh: Subdivision) -> tuple[Array, Array]:
    """(cells, 4): the least width of each face, and the cell's height above it."""
    corners = mesh.points[mesh.cells[:, _FACES]]
    sides = corners - np.roll(corners, 1, axis=2)
    areas = np.linalg.norm(np.cross(sides[:, :, 0], sides[:, :, 1]), axis=2) / 2
    widths = 2 * areas / np.linalg.norm(sides, axis=3).max(axis=2)
    heights = 3 * mesh.volumes[:, None] / areas
    return widths, heights


def _expected_fill(cells: Array, degree: int) -> float:
    """The entries of the factors, from those for the vertices alone, which have the same pattern on a small scale."""
    vertices, numbers = np.unique(cells, return_inverse=True)
    count = len(vertices)
    first, second = numbers.reshape(cells.shape)[:, edges_of(3)].reshape(-1, 2).T
    links = sparse.csr_array((np.ones(len(first)), (first, second)), (count, count))
    links = links + links.T
    on_vertices = factorise(sparse.diags_array(links.sum(axis=1) + 1) - links).nnz
    unknowns_a_vertex = 1 + 3 * (degree - 1)  # In a surface that cuts the mesh, there are three edges for each vertex.
    return on_vertices * unknowns_a_vertex**2
