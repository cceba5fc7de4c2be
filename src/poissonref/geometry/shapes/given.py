"""What a user may pass as a domain."""

from typing import Any

import numpy as np

from ...base.errors import InputError
from ...base.names import excerpt
from ..domain import Domain
from .polygon import Polygon


def as_domain(given: Any) -> Domain:
    """A domain as it is, or the `Polygon` of a shapely geometry."""
    if isinstance(given, Domain):
        return given
    import shapely

    if isinstance(given, shapely.Geometry):
        if given.has_z and np.ptp(shapely.get_coordinates(given, include_z=True)[:, 2]):
            raise InputError("The shapely geometry has heights that vary. For its shadow, use shapely.force_2d.")
        return Polygon.from_shapely(given)
    raise InputError(
        "The domain must be a Box, Ball, Sphere, Polygon, Implicit, Mapped, Mesh, shapely polygon or "
        f"read_domain(path), not {excerpt(given)}."
    )
