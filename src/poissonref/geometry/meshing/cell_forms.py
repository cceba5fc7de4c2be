"""Cells that are written in an unusual way, brought to one of the standard types."""

import numpy as np

from ...base.arrays import Array
from ...base.ties import snapped
from ..charts.simplex import padded
from .cell_types import CELL_TYPES, Block, CellType
from .facets import other_corners
from .refusals import refuse
from .rows import distinct_cells, equal_rows, match_rows, row_keys

_SAMPLED_CELLS = 200  # All cells of a block have one order of nodes, which this many show.
_FAR_NEARER = 4  # In squared distance. A cell in the standard order is never so bent that another order wins by this.
_STRAIGHT_ANGLE = np.pi - 1e-6  # At a wider corner, the map of a quadrilateral has next to no Jacobian.


def without_repeated_corners(kind: CellType, cells: Array) -> list[Block]:
    """Solids under their true types. Many codes write a wedge, pyramid or tetrahedron as a collapsed hexahedron."""
    patterns = (cells[:, :, None] == cells[:, None]).argmax(axis=2)
    blocks = []
    for rows in equal_rows(patterns):
        pattern = patterns[rows[0]].tolist()
        corners = list(dict.fromkeys(pattern))
        faces = [list(dict.fromkeys(pattern[k] for k in face)) for face in kind.faces]
        triangles, quads = ([face for face in faces if len(face) == size] for size in (3, 4))
        shape = (len(corners), len(triangles), len(quads))
        if shape == (4, 4, 0):
            name = "tetra"
            columns = corners
        elif shape == (5, 4, 1):
            name = "pyramid"
            columns = list(dict.fromkeys(quads[0] + corners))
        elif shape == (6, 2, 3) and len({*triangles[0], *triangles[1]}) == 6:
            edges = [{face[k - 1], face[k]} for face in quads for k in range(4)]
            name = "wedge"
            columns = triangles[0] + [b for a in triangles[0] for b in triangles[1] if {a, b} in edges]
        else:
            name = kind.name
            columns = list(range(kind.corners))
        blocks.append((CELL_TYPES[name], cells[rows][:, columns]))
    return blocks


def without_collapsed(given: Array, welded: Array) -> Array:
    """The `welded` simplices, without those that have two corners in one place, as at the poles of a globe.

    A cell that repeats a number as it was `given` may be a slip for a real cell. It is dropped only if it lies between
    two other cells, where none is missing, and otherwise stays to be refused.
    """
    dim = welded.shape[1] - 1
    ordered = np.sort(welded, axis=1)
    repeats = np.diff(ordered, axis=1) == 0
    is_collapsed = repeats.any(axis=1)
    if is_collapsed.all() or not is_collapsed.any():
        return welded

    is_doubtful = (np.diff(np.sort(given, axis=1), axis=1) == 0).any(axis=1)
    rows = np.flatnonzero(is_doubtful & (repeats.sum(axis=1) == 1))
    if len(rows):
        sound = ordered[~is_collapsed]
        facets = sound[distinct_cells(sound)][:, other_corners(dim)].reshape(-1, dim)
        shared = facets[match_rows(facets).pairs[:, 0]]
        remains = ordered[rows[:, None], other_corners(dim)[repeats[rows].argmax(axis=1)]]
        keys = row_keys(np.vstack([remains, shared]))
        is_doubtful[rows] = ~np.isin(keys[: len(rows)], keys[len(rows) :])
    return welded[~is_collapsed | is_doubtful]


def in_standard_order(points: Array, kind: CellType, cells: Array) -> Array:
    """Formats disagree on the order of the nodes after the corners, and meshio does not convert them all.

    So another order is taken if it puts those nodes far nearer to the middles of their edges and faces.
    """
    if len(kind.nodes) <= kind.corners + 1:
        return cells
    from scipy.optimize import linear_sum_assignment

    sample = points[cells[:: len(cells) // _SAMPLED_CELLS + 1]]
    sample = sample - sample[:, :1]
    expected = kind.middles @ sample[:, : kind.corners]
    costs = ((expected[:, :, None] - sample[:, None, kind.corners :]) ** 2).sum(axis=(0, 3))
    places, order = linear_sum_assignment(costs)
    if costs[places, order].sum() >= costs.trace() / _FAR_NEARER:
        return cells
    return np.hstack([cells[:, : kind.corners], cells[:, kind.corners + order]])


def split_faces(points: Array, faces: Array) -> list[Block]:
    """Straight-sided faces as triangles and convex quadrilaterals, since only those have a map that does not fold."""
    convex: Array = np.zeros(len(faces), dtype=bool)
    if faces.shape[1] == 4:
        angles = inner_angles(points[faces])
        convex = np.asarray(((angles > 0) & (angles < _STRAIGHT_ANGLE)).all(axis=1))
    triangles = faces if faces.shape[1] == 3 else _triangulate(points, faces[~convex])
    return [(CELL_TYPES["triangle"], triangles), (CELL_TYPES["quad"], faces[convex])]


def _triangulate(points: Array, faces: Array) -> Array:
    if not len(faces):
        return np.empty((0, 3), dtype=faces.dtype)
    import shapely

    sides = np.linalg.norm(points[faces] - points[np.roll(faces, 1, axis=1)], axis=2)
    steady = snapped(points, detail=sides[sides > 0].min(initial=np.inf))  # A regular face is all ties.
    offsets = steady[faces] - steady[faces[:, :1]]
    steepest = abs(_normals(offsets)).argmax(axis=1)
    shadows = np.take_along_axis(padded(offsets, 3), (steepest[:, None, None] + [1, 2]) % 3, axis=2)
    polygons = shapely.polygons(np.concatenate([shadows, shadows[:, :1]], axis=1))
    if not (valid := shapely.is_valid(polygons)).all():
        what = "the cell at {} has no area, or its sides cross"
        raise refuse("degenerate", what, points[faces[valid.argmin()]], "List its corners in order around it.")
    corners, face = shapely.get_coordinates(shapely.constrained_delaunay_triangles(polygons), return_index=True)
    columns = (shadows[face] == corners[:, None]).all(axis=2).argmax(axis=1)
    return faces[face, columns].reshape(-1, 4)[:, :3]


def _normals(corners: Array) -> Array:
    """Twice the vector area of each polygon."""
    offsets = padded(corners - corners[:, :1], 3)
    return np.cross(offsets, np.roll(offsets, -1, axis=1)).sum(axis=1)


def inner_angles(corners: Array) -> Array:
    """The inner angles of polygons, from 0 to 2π."""
    after, before = (padded(np.roll(corners, shift, axis=1) - corners, 3) for shift in (-1, 1))
    turns = np.cross(after, before)
    sines = np.linalg.norm(turns, axis=2) * np.sign((turns * _normals(corners)[:, None]).sum(axis=2))
    return np.arctan2(sines, (after * before).sum(axis=2)) % (2 * np.pi)
