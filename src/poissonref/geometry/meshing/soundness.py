"""The checks that simplices form one manifold, conforming mesh. Each refusal names its fault and where it is."""

import itertools
from collections.abc import Iterator

import numpy as np

from ...base.arrays import Array
from ...base.groups import groups
from ..charts.simplex import padded
from .facets import Facets, other_corners
from .refusals import FACET_NAMES, hanging, refuse
from .rows import row_keys
from .welding import FLAT, FLAT_ULPS

_OPPOSITE = 1 - 1e-13  # Two cells whose directions have this cosine lie on each other.
# A node touches a facet within a share of its cell's height and some roundings, but never past the last share.
_TOUCHING = 1e-4
_ROUNDINGS = 4
_MOST_SLACK = 0.02
_BESIDE_FINE_CELLS = 4  # A probe among small cells must touch within this many times their own slack.
_PAIRS_AT_ONCE = 500_000  # Of facets and probes, which then take about 100 MB.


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
    dim = cells.shape[1] - 1
    corners = points[cells]
    pairs = itertools.combinations(range(dim + 1), 2)
    longest = np.max([np.linalg.norm(corners[:, a] - corners[:, b], axis=1) for a, b in pairs], axis=0)

    def content(corners: Array) -> Array:
        return np.linalg.norm(orientations(corners[:, 1:] - corners[:, :1]), axis=1)

    if dim < 3:
        largest_facet = longest ** (dim - 1)
    else:
        largest_facet = np.max([content(corners[:, face]) for face in other_corners(3)], axis=0)
    least = np.divide(content(corners), largest_facet, out=np.zeros(len(cells)), where=largest_facet > 0)
    return least, longest


def flat_cells(points: Array, cells: Array) -> Array:
    """Which straight simplices have no measure, up to rounding."""
    least, longest = heights(points, cells)
    return least <= FLAT * longest + FLAT_ULPS * np.spacing(abs(points).max(axis=1)[cells[:, 0]])


def folded_facets(directions: Array, facets: Facets) -> Array:
    """The shared facets that have both their cells on the same side. `directions` holds the cells' orientations."""
    cells, opposite = np.divmod(facets.shared, facets.vertices.shape[1] + 1)
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    cosines = (units[cells[:, 0]] * units[cells[:, 1]]).sum(axis=1)
    signs = 1 - 2 * (opposite.sum(axis=1) % 2)  # A cell gives its facet k the orientation (−1)^k.
    return facets.shared[cosines * signs > _OPPOSITE, 0]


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
    dim = cells.shape[1] - 1
    rim = facets.vertices[facets.boundary]
    if dim == 1 or not len(rim):
        return
    corners = points[rim]
    centres = corners.mean(axis=1)
    edges = corners[:, 1:] - corners[:, :1]
    to_local = np.linalg.pinv(edges)
    height = heights(points, cells[facets.boundary // (dim + 1)])[0]
    slack = np.minimum(_TOUCHING * height + _ROUNDINGS * rounding, _MOST_SLACK * height)

    # The probes are the vertices and then the centres. Those with one of a facet's own identities may lie on it.
    vertices = np.unique(rim)
    probes = np.concatenate([points[vertices], centres])
    facet_identities = -1 - row_keys(np.sort(place[rim], axis=1))
    identities = np.concatenate([place[vertices], facet_identities])
    own = np.column_stack([place[rim], facet_identities])

    # A tiny cell beside a large one is no hanging node.
    vertex_slack = np.full(len(points), np.inf)
    np.minimum.at(vertex_slack, rim, slack[:, None])
    probe_slack = _BESIDE_FINE_CELLS * np.concatenate([vertex_slack[vertices], slack])

    radii = np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1) + slack
    for facet, probe in _within_balls(probes, centres, radii):
        is_foreign = (own[facet] != identities[probe, None]).all(axis=1)
        facet = facet[is_foreign]
        probe = probe[is_foreign]
        offsets = probes[probe] - corners[facet, 0]
        local = np.einsum("pa,pad->pd", offsets, to_local[facet]).clip(0)
        local /= np.maximum(local.sum(axis=1, keepdims=True), 1)
        gaps = np.linalg.norm(offsets - np.einsum("pd,pda->pa", local, edges[facet]), axis=1)
        touching = probe[gaps <= np.minimum(slack[facet], probe_slack[probe])]
        if len(touching):
            raise hanging(probes[touching.min()])


def _within_balls(points: Array, centres: Array, radii: Array) -> Iterator[tuple[Array, Array]]:
    """The pairs of a ball and a point in it, in batches."""
    from scipy.spatial import KDTree

    tree = KDTree(points)
    pairs_so_far = np.cumsum(tree.query_ball_point(centres, radii, return_length=True))
    starts = np.flatnonzero(np.diff(pairs_so_far // _PAIRS_AT_ONCE)) + 1
    for batch in np.split(np.arange(len(centres)), starts):
        found = tree.query_ball_point(centres[batch], radii[batch], return_sorted=False)
        balls = np.repeat(batch, list(map(len, found)))
        yield balls, np.fromiter(itertools.chain(*found), dtype=np.int64)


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
    piece = groups(len(cells), *owners.T)
    count = int(piece.max()) + 1

    # A fan is a set of corners at one vertex whose cells are linked through facets. Each vertex must have just one.
    corners = owners[:, :, None] * (dim + 1) + other_corners(dim)[opposite]
    fan = groups(cells.size, corners[:, 0].ravel(), corners[:, 1].ravel())
    fans = int(fan.max()) + 1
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
