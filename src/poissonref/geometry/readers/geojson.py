"""GeoJSON. Longitude and latitude count as x and y, and heights are left out."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ...base.names import excerpt
from ..shapes.polygon import Polygon
from .contents import Damaged, RawMesh, Unsupported
from .wkt import of_geometries

_MEMBERS = {"FeatureCollection": "features", "GeometryCollection": "geometries"}
_GEOMETRIES = ("Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon")


def read(file: Path) -> RawMesh | Polygon:
    found = _geometries(json.loads(file.read_bytes()))
    flat = shapely.GeometryCollection(
        [shapely.geometry.shape(each | {"coordinates": _planar(each["coordinates"])}) for each in found]
    )
    if not np.isfinite(shapely.get_coordinates(flat)).all():
        raise Damaged("a coordinate is not a finite number")
    return Polygon.from_shapely(flat) if shapely.get_dimensions(flat) == 2 else of_geometries([flat])


def _planar(coordinates: list[Any]) -> list[Any]:
    """Nested positions with x and y alone, and without empty parts. Only some may have a height."""
    if coordinates and not isinstance(coordinates[0], list):
        return coordinates[:2]
    return [_planar(part) for part in coordinates if part != []]


def _geometries(thing: Any) -> Iterator[Any]:
    kind = thing.get("type") if isinstance(thing, dict) else None
    if kind in _MEMBERS:
        for member in thing[_MEMBERS[kind]]:
            yield from _geometries(member)
    elif kind == "Feature":
        if thing["geometry"] is not None:  # A feature may have no place.
            yield from _geometries(thing["geometry"])
    elif kind in _GEOMETRIES:
        yield thing
    elif kind == "Topology":
        raise Unsupported("TopoJSON", "Convert it to GeoJSON.")
    else:
        raise Damaged(f"it has an object of the type {excerpt(kind)}, which is no geometry or feature of GeoJSON")
