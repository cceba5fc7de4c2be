"""Planar regions bounded by straight edges."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, as_count, as_points, format_point, frozen
from ...base.errors import InputError
from ...base.names import excerpt
from ...base.public import public
from ..domain import Domain
from ..frame import framed
from ..meshing.delaunay import triangulate_polygon

MAX_VERTICES = 100_000

_NOISE = 1e-13  # A length below this share of the polygon's size is left over from arithmetic.
_ULPS = 4  # Far from the origin, vertices this many floats apart are one.


@public
class Polygon(Domain):
    """The region inside a simple polygon, less the regions inside its holes.

    Parameters
    ----------
    vertices
        Of shape (m, 2), in order along the boundary. They may have either orientation, and may repeat the first.
    holes
        Polygons of the same kind, which lie inside it and apart.

    Examples
    --------
    >>> pr.Polygon([[0, 0], [4, 0], [0, 3]], holes=[[[0.5, 0.5], [1.5, 0.5], [0.5, 1.5]]])
    Polygon(3 vertices, 1 hole, area 5.5)
    """

    def __init__(self, vertices: ArrayLike, holes: Iterable[ArrayLike] = ()) -> None:
        if not isinstance(holes, Iterable):
            raise InputError(f"The holes must be a list of polygons, not {holes!r}.")
        rings = [_ring(vertices, "The polygon")]
        rings += [_ring(hole, f"Hole {index}") for index, hole in enumerate(holes)]
        as_count(sum(map(len, rings)), "The number of vertices of the polygon", most=MAX_VERTICES)
        self.vertices = frozen(rings[0])
        self.holes = tuple(frozen(ring) for ring in rings[1:])
        _require_simple(rings)
        points, cells = triangulate_polygon(rings)
        frame, atlas = framed(points, np.sort(cells, axis=1))
        super().__init__(atlas.dim, frame, atlas)

    @classmethod
    def from_shapely(cls, geometry: Any) -> Polygon:
        """The region that a shapely geometry covers in the plane of its x and y.

        Parameters
        ----------
        geometry : shapely.Geometry
            A polygon, or a collection of polygons whose union is one piece. Points and lines beside them are ignored.

        Returns
        -------
        Polygon

        Examples
        --------
        >>> import shapely
        >>> pr.Polygon.from_shapely(shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 2))
        Polygon(4 vertices, 1 hole, area 8)
        """
        import shapely

        parts = single_parts(geometry) if isinstance(geometry, shapely.Geometry) else np.empty(0, object)
        polygons = shapely.force_2d(parts[shapely.get_dimensions(parts) == 2])
        if not len(polygons):
            raise InputError(f"{excerpt(geometry)} is empty or holds no polygon. Give a shapely polygon with an area.")
        outline, *holes = map(shapely.get_coordinates, shapely.get_rings(_one_piece(polygons)))
        return cls(outline, holes)

    def __repr__(self) -> str:
        holes = f", {len(self.holes)} hole{'s' * (len(self.holes) > 1)}" if self.holes else ""
        return f"Polygon({len(self.vertices)} vertices{holes}, area {self.measure:.6g})"


def single_parts(geometries: Any) -> Array:
    """The points, lines and polygons in shapely geometries, however deep in collections, without the empty ones."""
    import shapely

    parts = shapely.get_parts(geometries)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    return parts[~shapely.is_empty(parts)]


def _one_piece(polygons: Array) -> Any:
    """The union of polygons, such as districts with common borders."""
    import shapely

    from .districts import union_of

    if len(polygons) == 1:
        return polygons[0]
    for polygon in polygons[~shapely.is_valid(polygons)]:
        _require_valid(polygon)
    return union_of(polygons)


def _ring(vertices: ArrayLike, name: str) -> Array:
    """The vertices, without those that repeat the one before up to rounding."""
    ring = as_points(vertices, f"{name}'s vertices", 2)
    if len(ring):
        rounding = _NOISE * np.ptp(ring, axis=0).max() + _ULPS * np.spacing(abs(ring).max())
        sides = np.diff(ring, axis=0, append=ring[:1])
        ring = ring[abs(sides).max(axis=1) > rounding]
    if len(ring) < 3:
        raise InputError(f"{name} is degenerate: it needs at least 3 distinct vertices, but has {len(ring)}.")
    return ring


def _require_valid(polygon: Any) -> None:
    import shapely

    if not polygon.is_valid:
        reason, *place = re.split(r"[\[\]]", shapely.is_valid_reason(polygon))
        where = f" at {format_point([float(x) for x in place[0].split()])}" if place else ""
        raise InputError(
            f"The polygon is not simple: {reason.lower()}{where}. List the vertices in order along the boundary, "
            "and keep the holes inside it and apart."
        )


def _require_simple(rings: list[Array]) -> None:
    """Refuse a polygon whose edges cross or touch, or which has no area."""
    import shapely

    polygon = shapely.Polygon(rings[0], rings[1:])
    _require_valid(polygon)
    if len(rings) > 1 and not polygon.boundary.is_simple:
        boundary = shapely.get_parts(polygon.boundary)
        pairs = shapely.STRtree(boundary).query(boundary, "intersects").T
        first, second = pairs[pairs[:, 0] < pairs[:, 1]][0]
        touch = shapely.intersection(boundary[first], boundary[second])
        raise InputError(
            f"The polygon is non-manifold: a hole touches another boundary at "
            f"{format_point(shapely.get_coordinates(touch)[0])}. Move them apart."
        )
    if polygon.area <= _NOISE * polygon.length**2:
        raise InputError(f"The polygon is degenerate: its area is only {polygon.area:.3g}. Check its vertices.")
