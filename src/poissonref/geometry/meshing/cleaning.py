"""From cells as they really come to one clean simplicial mesh."""

import numpy as np

from ...base.arrays import Array
from ..splitting import geometric_degree, lattice_nodes, split_cells
from .cell_forms import in_standard_order, split_faces, without_repeated_corners
from .cell_types import CELL_TYPES, Block
from .curved_cells import curved_orientations, has_straight_outline, require_matching_facets
from .soundness import (
    Facets,
    flat_cells,
    folded_facets,
    hanging,
    orientations,
    pair_facets,
    refuse,
    require_conforming,
    require_no_overlap,
    require_one_manifold,
)
from .welding import distinct_cells, weld


def clean_mesh(points: Array, named: list[tuple[str, Array]], rounding: float) -> tuple[Array, Array, Array | None]:
    """The points, cells and nodes of a `Domain`. Every point is in use, and the cells have one dimension."""
    dim = 2 if named[0][0] == "polygon" else CELL_TYPES[named[0][0]].dim
    extent = np.ptp(points, axis=0)
    noise = max(rounding, float(np.spacing(abs(points).max())))
    while points.shape[1] > dim and extent[points.shape[1] - 1] <= 1e-12 * extent.max() + noise:
        points = points[:, :-1]
    if points.shape[1] < dim:
        raise refuse("degenerate", f"cells of dimension {dim}, as at {{}}, lack a coordinate", points[0], "Add it.")
    blocks = _blocks(points, named, 1e-9 * extent.max() + 4 * noise)
    degree = geometric_degree(points, blocks, noise)
    cells, nodes = _simplices(points, blocks, degree)

    vertices, cells = np.unique(cells, return_inverse=True)
    middles = np.concatenate([block[:, kind.corners :].ravel() for kind, block in blocks])
    if len(hung := np.intersect1d(vertices, middles)):
        raise hanging(points[hung[0]])
    points, cells = points[vertices], cells.reshape(-1, dim + 1)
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
    _require_sound(points, cells, facets, directions, noise)
    if nodes is None and dim == points.shape[1] == 2:
        require_no_overlap(points, facets)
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
        twin = points[np.delete(cells, kept, axis=0)[0]]
        raise refuse("non-conforming", "two different cells at {} have the same corners", twin, "Mesh it more finely.")
    return cells, np.concatenate([lattice_nodes(points, piece, degree) for piece in parts])


def _blocks(points: Array, named: list[tuple[str, Array]], tolerance: float) -> list[Block]:
    """The cells of each kind, once each, on welded points."""
    first = weld(points, [cells for _, cells in named], tolerance)
    blocks = []
    for name, given in named:
        cells = first[given]
        cells = cells[distinct_cells(cells)]
        if name in ("polygon", "quad"):
            blocks += split_faces(points, cells)
        elif name in ("hexahedron", "wedge"):
            blocks += without_repeated_corners(CELL_TYPES[name], cells)
        else:
            blocks.append((CELL_TYPES[name], in_standard_order(points, CELL_TYPES[name], cells)))
    return [(kind, cells) for kind, cells in blocks if len(cells)]


def _require_sound(points: Array, cells: Array, facets: Facets, directions: Array, rounding: float) -> None:
    if len(folds := folded_facets(directions, facets)):
        raise refuse(
            "degenerate",
            "it is folded at {}, where two neighbouring cells overlap",
            points[facets.vertices[folds[0]]],
            "Move the nodes so that no cell is turned inside out, or mesh it again.",
        )
    require_conforming(points, cells, facets, rounding)
    require_one_manifold(points, cells, facets)


def _flat(places: Array) -> Exception:
    return refuse("degenerate", "the cell at {} is collapsed or flat", places, "Remove it, or mesh that part again.")
