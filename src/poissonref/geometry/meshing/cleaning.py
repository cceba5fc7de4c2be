"""From cells as they really come to one clean simplicial mesh."""

import contextlib

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from .cell_forms import in_standard_order, split_faces, without_collapsed, without_repeated_corners
from .cell_types import CELL_TYPES, Block
from .crossings import require_no_crossing, require_no_overlap_around
from .curved_cells import curved_orientations, has_straight_outline, require_matching_facets
from .facets import pair_facets
from .high_order import cell_type
from .refusals import hanging, refuse
from .rows import distinct_cells
from .soundness import (
    flat_cells,
    folded_facets,
    orientations,
    require_conforming,
    require_no_split_faces,
    require_one_manifold,
    require_unfolded,
)
from .splitting import geometric_degree, lattice_nodes, split_cells
from .welding import along_cracks, weld

_FARTHEST = 1e45  # No domain of a size that is allowed lies farther out, and products of coordinates stay finite.
_CONSTANT = 1e-12  # A last coordinate that varies by less than this part of the mesh's size is arithmetic noise.
_COINCIDENT = 1e-9  # Nodes this close, as a part of the mesh's size, were computed twice for one place.

Named = list[tuple[str, Array]]
Simplices = tuple[Array, Array, Array | None]


def clean_mesh(points: Array, named: Named, rounding: float) -> Simplices:
    """The points, cells and nodes of a `Domain`. Every point is in use, and the cells have one dimension.

    All nodes that coincide are welded. If that makes a fault in a mesh that is in one piece as it is numbered, the
    mesh touches itself there, and only its cracks are closed.
    """
    dim = 2 if named[0][0] == "polygon" else cell_type(named[0][0]).dim
    if (farthest := abs(points).max()) > _FARTHEST:
        raise InputError(f"The mesh has a coordinate of {farthest:.3g}, past {_FARTHEST:g}. Use other units.")
    extent = np.ptp(points, axis=0)
    noise = max(rounding, float(np.spacing(abs(points).max())))
    while points.shape[1] > dim and extent[points.shape[1] - 1] <= _CONSTANT * extent.max() + noise:
        points = points[:, :-1]
    if points.shape[1] < dim:
        raise refuse("degenerate", f"cells of dimension {dim}, as at {{}}, lack a coordinate", points[0], "Add it.")
    place = weld(points, [cells for _, cells in named], _COINCIDENT * extent.max() + 4 * noise)
    try:
        return _checked(points, _blocks(points, named, place), place, noise)
    except InputError:
        if (place != np.arange(len(points))).any():
            with contextlib.suppress(InputError):  # The fault of the welded mesh is the one that a user can see.
                if (number := along_cracks(_blocks(points, named, np.arange(len(points))), place)) is not None:
                    return _checked(points, _blocks(points, named, number), place, noise)
        raise


def _blocks(points: Array, named: Named, number: Array) -> list[Block]:
    """The cells of each kind, once each, with each point under its new number."""
    blocks = []
    for name, given in named:
        cells = number[given]
        if name in ("line", "triangle", "tetra") or (name == "polygon" and cells.shape[1] == 3):
            cells = without_collapsed(given, cells)
        cells = cells[distinct_cells(cells)]
        if name in ("polygon", "quad"):
            blocks += split_faces(points, cells)
        elif name in ("hexahedron", "wedge"):
            blocks += without_repeated_corners(CELL_TYPES[name], cells)
        else:
            blocks.append((cell_type(name), in_standard_order(points, cell_type(name), cells)))
    return [(kind, cells) for kind, cells in blocks if len(cells)]


def _checked(points: Array, blocks: list[Block], place: Array, noise: float) -> Simplices:
    """The simplices of these cells, if they are sound. `place` is the same for points that coincide."""
    dim = blocks[0][0].dim
    degree = geometric_degree(points, blocks, noise)
    cells, nodes = _simplices(points, blocks, degree)
    is_vertex = np.zeros(len(points), dtype=bool)
    is_vertex[cells] = True
    middles = np.concatenate([block[:, kind.corners :].ravel() for kind, block in blocks])
    if len(hung := middles[is_vertex[middles]]):
        raise hanging(points[hung.min()])
    number = np.cumsum(is_vertex) - 1
    points = points[is_vertex]
    place = place[is_vertex]
    cells = number[cells]

    flat = flat_cells(points, cells)
    if nodes is None and flat.any():
        raise _flat(points[cells[flat.argmax()]])
    facets = pair_facets(points, cells)
    directions = orientations(points[cells[:, 1:]] - points[cells[:, :1]])
    if nodes is not None:
        straight = not flat.any() and not len(folded_facets(directions, facets))
        straight = straight and has_straight_outline(nodes, facets, degree, noise)
        if len(middles) or not straight:
            directions = curved_orientations(nodes, dim, degree)
            require_matching_facets(nodes, facets, degree, noise)
        nodes = None if straight else nodes  # Straight cells fill the same region, and are quicker to solve on.
    require_unfolded(points, directions, facets)
    require_conforming(points, cells, facets, place, noise)
    if nodes is not None and dim == 3:
        require_no_split_faces(points, number[_quadrilateral_faces(blocks)], facets)
    require_one_manifold(points, cells, facets, place)
    require_no_crossing(points, cells, nodes, degree, facets, noise)
    if (touching := np.bincount(place)[place] > 1).any():
        _require_mere_touch(points, cells, place, touching, noise)
    return points, cells, nodes


def _simplices(points: Array, blocks: list[Block], degree: int) -> tuple[Array, Array | None]:
    parts = [piece for block in blocks for piece in split_cells(points, *block)]
    cells = np.concatenate([piece.cells[:, piece.corners] for piece in parts])
    if (collapsed := (np.diff(cells, axis=1) == 0).any(axis=1)).any():
        raise _flat(points[cells[collapsed.argmax()]])
    kept = distinct_cells(cells)
    if degree == 1:
        return cells[kept], None
    if len(kept) < len(cells):
        raise _twins(points[np.delete(cells, kept, axis=0)[0]])
    return cells, np.concatenate([lattice_nodes(points, piece, degree) for piece in parts])


def _quadrilateral_faces(blocks: list[Block]) -> Array:
    faces = [cells[:, face] for kind, cells in blocks for face in kind.faces if len(face) == 4]
    return np.concatenate([np.zeros((0, 4), dtype=np.int64), *faces])


def _require_mere_touch(points: Array, cells: Array, place: Array, touching: Array, noise: float) -> None:
    """The parts of a mesh that have vertices in the same places may not lie on each other there."""
    if len(kept := distinct_cells(place[cells])) < len(cells):
        raise _twins(points[np.delete(cells, kept, axis=0)[0]])
    if cells.shape[1] == 3:
        require_no_overlap_around(points, cells, touching, noise)


def _twins(places: Array) -> InputError:
    return refuse("non-conforming", "two different cells at {} have the same corners", places, "Mesh it more finely.")


def _flat(places: Array) -> InputError:
    return refuse("degenerate", "the cell at {} is collapsed or flat", places, "Remove it, or mesh that part again.")
