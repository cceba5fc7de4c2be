"""Well-known text. shapely parses it."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ...base.arrays import Array
from ..meshing.refusals import refuse
from ..shapes.polygon import Polygon, single_parts
from .contents import Damaged, RawMesh, Unsupported, faces, grouped, joined
from .scanning import text_of

# shapely does not know these names, but their text is that of polygons.
_POLYGONAL = {"TIN": "MULTIPOLYGON", "POLYHEDRALSURFACE": "MULTIPOLYGON", "TRIANGLE": "POLYGON"}
_CURVED = re.compile(r"CIRCULARSTRING|COMPOUNDCURVE|CURVEPOLYGON|MULTICURVE|MULTISURFACE")
_NAME = re.compile(r"\b([A-Z]+(?:POINT|ANGLE|STRING|GON|RING|FACE|TION)|POINT|TIN)(ZM|Z|M)?\b")
_BETWEEN = re.compile(r"(?:(?<=\))|(?<=EMPTY))[\s;]*(?=[A-Z])")  # Two geometries of a file.
_MAX_DEPTH = 100  # Of brackets. shapely's parser recurses, and real files nest three or four.
_FLAT = 1e-6  # A polygon is plane if it leaves its plane by this part of its size, which allows for printed digits.


def read(file: Path) -> RawMesh | Polygon:
    text = re.sub(r"SRID\s*=\s*-?\d+\s*;", " ", text_of(file).upper())
    if curved := _CURVED.search(text):
        raise Unsupported(f"WKT's {curved[0]}", "Turn its arcs into lines, as PostGIS's ST_CurveToLine does.")
    characters = np.frombuffer(text.encode(), np.uint8)
    brackets = characters[(characters == ord("(")) | (characters == ord(")"))]
    depths = np.cumsum(np.where(brackets == ord("("), 1, -1))
    if depths.max(initial=0) > _MAX_DEPTH or depths[-1:].any():
        raise Damaged("its brackets do not match")
    text = _NAME.sub(lambda name: f"{_POLYGONAL.get(name[1], name[1])} {name[2] or ''}", text)
    return of_geometries(shapely.from_wkt(_BETWEEN.split(text.strip().rstrip(";"))))


def of_geometries(geometries: Any) -> RawMesh | Polygon:
    """The union of shapely geometries. Text has no numbers for its points, so each face and segment gets its own."""
    parts = single_parts(geometries)
    polygons = parts[shapely.get_dimensions(parts) == 2]
    if not len(polygons):
        return _segments(parts[shapely.get_dimensions(parts) == 1])
    corners = shapely.get_num_coordinates(polygons).max() - 1
    are_cells = corners == 3 or (corners == 4 and len(polygons) > 1)
    if (not are_cells and not shapely.has_z(polygons).any()) or (corners > 3 and _are_unmatched(polygons)):
        return Polygon.from_shapely(shapely.multipolygons(polygons))
    if len(polygons) == 1 and not _is_triangle(polygons[0]):
        return _meshed(polygons[0])
    holed = shapely.get_num_interior_rings(polygons) > 0
    return joined([_simple_faces(polygons[~holed]), *map(_face_with_holes, polygons[holed])])


def _are_unmatched(polygons: Array) -> bool:
    """Whether they lie at one height, and overlap or meet along parts of their sides, as no cells of a mesh do."""
    return not np.ptp(_coordinates(polygons)[0][:, 2]) and not shapely.coverage_is_valid(polygons)


def _is_triangle(polygon: Any) -> bool:
    return bool(shapely.get_num_coordinates(polygon) == 4)


def _coordinates(geometries: Any) -> tuple[Array, Array]:
    """The points, with z = 0 where there is none and without M, and the geometry that each belongs to."""
    points, owners = shapely.get_coordinates(geometries, include_z=True, return_index=True)
    points[~np.atleast_1d(shapely.has_z(geometries))[owners], 2] = 0
    return points, owners


def _rings(polygon: Any) -> list[Array]:
    return [_coordinates(ring)[0] for ring in shapely.get_rings(polygon)]


def _segments(lines: Any) -> RawMesh:
    points, owners = _coordinates(lines)
    starts = np.flatnonzero((np.diff(owners) == 0) & np.diff(points, axis=0).any(axis=1))
    ends = np.stack([points[starts], points[starts + 1]], axis=1).reshape(-1, 3)
    return RawMesh(ends, [("line", np.arange(len(ends)).reshape(-1, 2))])


def _simple_faces(polygons: Any) -> RawMesh:
    points, owners = _coordinates(polygons)
    sizes = np.bincount(owners) - 1  # A ring repeats its first point.
    tables = grouped(np.arange(len(points)), np.cumsum(sizes + 1) - sizes - 1, sizes)
    return RawMesh(points, [faces(table) for _, table in tables])


def _plane(points: Array) -> Array:
    """Two directions in the plane that fits the points best, and its normal."""
    if not np.ptp(points[:, 2]):
        return np.eye(3)
    return np.linalg.svd(points - points.mean(axis=0), full_matrices=False).Vh


def _face_with_holes(polygon: Any) -> RawMesh:
    """Triangles between the polygon's own points, so that they fit the neighbouring faces."""
    rings = [ring[:-1] for ring in _rings(polygon)]
    points = np.concatenate(rings)
    numbered = np.column_stack([points @ _plane(points)[:2].T, np.arange(len(points))])  # shapely carries z along.
    outline, *holes = np.split(numbered, np.cumsum([len(ring) for ring in rings[:-1]]))
    shadow = shapely.Polygon(outline, holes)
    if not shadow.is_valid:
        what = "the face at {} has sides or holes that cross"
        raise refuse("degenerate", what, points, "List its corners in order, and keep its holes inside it.")
    corners = shapely.get_coordinates(shapely.constrained_delaunay_triangles(shadow), include_z=True)
    return RawMesh(points, [("triangle", corners[:, 2].astype(np.int64).reshape(-1, 4)[:, :3])])


def _meshed(polygon: Any) -> RawMesh:
    """One polygon in space, in the well-shaped triangles that `Polygon` makes."""
    rings = _rings(polygon)
    points = np.concatenate(rings)
    axes = _plane(points)
    heights = points @ axes[2]
    if np.ptp(heights) > _FLAT * np.ptp(points, axis=0).max():
        raise Unsupported("a POLYGON Z whose points are not in one plane", "Remove its heights, or give it as a TIN.")
    outline, *holes = [ring @ axes[:2].T for ring in rings]
    corners, triangles = Polygon(outline, holes).triangulation(1)
    return RawMesh(corners @ axes[:2] + np.median(heights) * axes[2], [("triangle", triangles)])
