"""The checks that simplices form one manifold, conforming mesh. Each refusal names its fault and where it is."""

import itertools

import numpy as np

from ...base.arrays import Array
from ..charts.simplex import padded
from .facets import Facets, other_corners
from .refusals import FACET_NAMES, hanging, refuse
from .rows import row_keys
from .welding import FLAT, FLAT_ULPS, pieces


def orientations(edges: Array) -> Array:
    """For edges (..., dim, ambient), the tangent, normal or determinant: its length is dim! times the measure."""
    rows = np.moveaxis(edges if edges.shape[-1] == 3 else padded(edges, 3), (-2, -1), (0, 1))
    if len(rows) == 1:
        return np.moveaxis(rows[0], 0, -1)
    normal = [rows[0, k - 2] * rows[1, k - 1] - rows[0, k - 1] * rows[1, k - 2] for k in range(3)]
    if len(rows) == 2:
        return np.stack(normal, axis=-1)
    return (normal[0] * rows[2, 0] + normal[1] * rows[2, 1] + normal[2] * rows[2, 2])[..., None]


def heights(points: Array, cells: Array) -> tuple[Array, Array]:
    """The least height and the longest edge of each straight simplex."""
    corners, dim = points[cells], cells.shape[1] - 1
    pairs = itertools.combinations(range(dim + 1), 2)
    longest = np.max([np.linalg.norm(corners[:, a] - corners[:, b], axis=1) for a, b in pairs], axis=0)

    def content(corners: Array) -> Array:
        return np.linalg.norm(orientations(corners[:, 1:] - corners[:, :1]), axis=1)

    base = longest ** (dim - 1) if dim < 3 else np.max([content(corners[:, k]) for k in other_corners(3)], axis=0)
    return np.divide(content(corners), base, out=np.zeros(len(cells)), where=base > 0), longest


def flat_cells(points: Array, cells: Array) -> Array:
    """Which straight simplices have no measure, up to rounding."""
    least, longest = heights(points, cells)
    return least <= FLAT * longest + FLAT_ULPS * np.spacing(abs(points).max(axis=1)[cells[:, 0]])


def folded_facets(directions: Array, facets: Facets) -> Array:
    """The shared facets that have both their cells on the same side. `directions` holds the cells' orientations."""
    cells, opposite = np.divmod(facets.shared, facets.vertices.shape[1] + 1)
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    agreement = (units[cells[:, 0]] * units[cells[:, 1]]).sum(axis=1) * (1 - 2 * (opposite.sum(axis=1) % 2))
    return facets.shared[agreement > 1 - 1e-13, 0]


def require_unfolded(points: Array, directions: Array, facets: Facets) -> None:
    if len(folds := folded_facets(directions, facets)):
        raise refuse(
            "degenerate",
            "it is folded at {}, where two neighbouring cells overlap",
            points[facets.vertices[folds[0]]],
            "Move the nodes so that no cell is turned inside out, or mesh it again.",
        )


def require_conforming(points: Array, cells: Array, facets: Facets, place: Array, rounding: float) -> None:
    """No vertex or centre of a boundary facet may lie on another: there the cells touch without being joined.

    Vertices with the same `place` are known to touch, and are let be.
    """
    from scipy.spatial import KDTree

    dim = cells.shape[1] - 1
    rim = facets.vertices[facets.boundary]
    if dim == 1 or not len(rim):
        return
    corners = points[rim]
    centres, edges = corners.mean(axis=1), corners[:, 1:] - corners[:, :1]
    size = heights(points, cells[facets.boundary // (dim + 1)])[0]
    slack = np.minimum(1e-4 * size + 4 * rounding, 0.02 * size)
    vertices = np.unique(rim)
    probes = np.concatenate([points[vertices], centres])
    owners = np.concatenate([vertices, len(points) + np.arange(len(rim))])
    identities = np.concatenate([place[vertices], -1 - row_keys(np.sort(place[rim], axis=1))])
    own = np.column_stack([place[rim], identities[len(vertices) :]])
    finest = np.r_[np.full(len(points), np.inf), slack]  # A tiny cell beside a large one is no hanging node.
    np.minimum.at(finest, rim, slack[:, None])
    inverse = np.linalg.pinv(edges)
    tree = KDTree(probes)
    radii = np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1) + slack
    work = np.cumsum(tree.query_ball_point(centres, radii, return_length=True))
    for batch in np.split(np.arange(len(rim)), np.flatnonzero(np.diff(work // 500_000)) + 1):
        near = tree.query_ball_point(centres[batch], radii[batch], return_sorted=False)
        facet, probe = np.repeat(batch, list(map(len, near))), np.fromiter(itertools.chain(*near), dtype=np.int64)
        foreign = (own[facet] != identities[probe, None]).all(axis=1)
        facet, probe = facet[foreign], probe[foreign]
        offsets = probes[probe] - corners[facet, 0]
        local = np.einsum("pa,pad->pd", offsets, inverse[facet]).clip(0)
        local /= np.maximum(local.sum(axis=1, keepdims=True), 1)
        gaps = np.linalg.norm(offsets - np.einsum("pd,pda->pa", local, edges[facet]), axis=1)
        if len(touching := probe[gaps <= np.minimum(slack[facet], 4 * finest[owners[probe]])]):
            raise hanging(probes[touching.min()])


def require_no_split_faces(points: Array, quadrilaterals: Array, facets: Facets) -> None:
    """A warped face of a solid may not meet triangles on its own corners, which would leave a thin cavity.

    The face is two facets, so any third on those corners belongs to a neighbour.
    """
    rim = facets.vertices[facets.boundary]
    on_rim = np.zeros(len(points), dtype=bool)
    on_rim[rim] = True
    faces = np.sort(quadrilaterals[on_rim[quadrilaterals].all(axis=1)], axis=1)
    keys = row_keys(np.concatenate([rim, faces[:, other_corners(3)].reshape(-1, 3)]))
    split = np.isin(keys[len(rim) :], keys[: len(rim)]).reshape(-1, 4).sum(axis=1) > 2
    if split.any():
        raise refuse(
            "non-conforming",
            "a warped quadrilateral face meets flat triangles at {}, which leaves a gap",
            points[faces[split.argmax()]],
            "Put a pyramid on that face, or use one type of cell.",
        )


def require_one_manifold(points: Array, cells: Array, facets: Facets, place: Array) -> None:
    """All cells, and those around any one vertex or edge, must be linked through their facets.

    Edges of a solid count as one if their vertices have the same `place`, since its boundary could cross along them.
    """
    dim = cells.shape[1] - 1
    owners, opposite = np.divmod(facets.shared, dim + 1)
    count, piece = pieces(len(cells), *owners.T)
    corners = owners[:, :, None] * (dim + 1) + other_corners(dim)[opposite]
    fans, fan = pieces(cells.size, corners[:, 0].ravel(), corners[:, 1].ravel())
    pinch = None
    if fans > len(points):
        vertex_of_fan = np.empty(fans, dtype=np.int64)
        vertex_of_fan[fan] = cells.ravel()
        pinch = points[np.bincount(vertex_of_fan).argmax()]
    elif dim == 3:
        edges = facets.vertices[facets.boundary][:, other_corners(2)].reshape(-1, 2)
        _, first, counts = np.unique(row_keys(np.sort(place[edges], axis=1)), return_index=True, return_counts=True)
        pinch = points[edges[first[counts.argmax()]]] if counts.max(initial=0) > 2 else None
    if pinch is not None:
        raise refuse(
            "non-manifold" + " and disconnected" * (count > 1),
            f"cells touch at {{}} without a chain of shared {FACET_NAMES[dim]}s around that place",
            pinch,
            "Join them there with more cells, or move them apart.",
        )
    if count > 1:
        sizes = np.bincount(piece)
        raise refuse(
            "disconnected",
            f"it has {count} pieces, and the smallest has a cell at {{}}",
            points[cells[(piece == sizes.argmin()).argmax()]],
            "Keep one piece, or join them.",
        )
