"""One region from several polygons, such as districts with common borders.

Where a vertex of one lies on a side of its neighbour, rounding leaves a hairline gap. It would insulate like a wall.
"""

import numpy as np
import shapely

from ...base.arrays import Array, format_point
from ...base.errors import InputError
from ...base.rounding import COARSEST, coordinate_rounding

_HAIRLINE = 1e-3  # Of the length of a side. A narrower gap between two polygons is seldom meant.
_LAST_PLACES = 2.0  # A rounded vertex is off a rounded side by at most √2 units of the last digit.
_ULPS = 1000  # What a rotation or a projection leaves in full precision.
_MOST_DECIMALS = 15


def union_of(polygons: Array) -> shapely.Polygon:
    """The one piece that valid polygons cover, without the gaps that rounding has opened between them."""
    union = shapely.union_all(polygons)
    if len(_hairlines(union, polygons)):
        polygons = shapely.coverage_clean(polygons, snapping_distance=_rounding(shapely.get_coordinates(polygons)))
        union = shapely.union_all(polygons)
        if len(gaps := _hairlines(union, polygons)):
            raise InputError(
                f"Two polygons have a hairline gap at {format_point(gaps[0])}, through which nothing would flow. Close "
                "it, as with shapely's region.buffer(d).buffer(-d). If it is meant, give one polygon that has it."
            )
    parts = shapely.get_parts(union)
    if len(parts) > 1:
        areas = shapely.area(parts)
        place = shapely.get_coordinates(parts[areas.argmin()].representative_point())[0]
        raise InputError(
            f"The region is disconnected: it has {len(parts)} pieces. The largest has {areas.max() / areas.sum():.1%} "
            f"of the area, and the smallest is at {format_point(place)}. Nothing flows between them, so keep one, as "
            "with shapely's max(region.geoms, key=lambda piece: piece.area)."
        )
    return parts[0]


def _hairlines(union: shapely.Geometry, polygons: Array) -> Array:
    """The middles of those sides of the union that have one polygon just to the left, and another just to the right."""
    points, rings = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(union)), return_index=True)
    is_side = np.diff(rings) == 0
    sides = np.diff(points, axis=0)[is_side]
    middles = points[:-1][is_side] + sides / 2
    across = _HAIRLINE * sides[:, ::-1] * [-1, 1]
    left = _holders(polygons, middles + across)
    right = _holders(polygons, middles - across)
    return middles[(left >= 0) & (right >= 0) & (left != right)]


def _holders(polygons: Array, points: Array) -> Array:
    """The number of a polygon that holds each point, or −1."""
    numbers, held = shapely.STRtree(shapely.points(points)).query(polygons, "intersects")
    holders = np.full(len(points), -1)
    holders[held] = numbers
    return holders


def _rounding(points: Array) -> float:
    """How far rounding may have moved a vertex off a side. Numbers with few digits were chosen, and are exact."""
    in_full = _ULPS * np.spacing(abs(points).max())
    # Half of the numbers must need the last digit, which one that was typed to open a narrow slit does not make so.
    last_places = (10.0**-d for d in range(_MOST_DECIMALS) if np.mean(points.round(d) == points) > 0.5)
    printed = _LAST_PLACES * next(last_places, 0.0)
    is_plausible = printed <= COARSEST * np.ptp(points, axis=0).max()
    return float(max(in_full, printed * is_plausible, _LAST_PLACES * coordinate_rounding(points, None)))
