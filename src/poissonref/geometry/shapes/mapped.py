"""The image of a domain under a map."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.errors import InputError
from ...base.public import public
from ..domain import Domain
from .given import as_domain


@public
class Mapped(Domain):
    """The set {map(x) : x ∈ domain}, such as a swiss roll from a box, or an ellipsoid from a ball or a sphere.

    Labels, densities and samples are in the coordinates after the map, and so are lengths and areas. Ends that the map
    brings together point for point are glued, so that a box can become a cylinder or a torus.

    Parameters
    ----------
    domain
        Any domain, or a shapely polygon.
    map
        A formula in the domain's coordinates for each coordinate of the image, of which there are at most three. Or a
        callable from points of shape (n, domain.ambient) to their images, one a row.

    Raises
    ------
    InputError
        If the map is not smooth, if it folds or collapses the domain, or if the image overlaps itself.

    Examples
    --------
    >>> cylinder = pr.Mapped(pr.Box([0, 0], [2 * np.pi, 3]), ["cos(x)", "sin(x)", "y"])
    >>> cylinder.dim, cylinder.ambient, round(cylinder.measure / np.pi, 10)
    (2, 3, 6.0)
    """

    def __init__(self, domain: Domain, map: Sequence[str] | Callable[[Any], ArrayLike]) -> None:
        from ..maps.function import Map
        from ..maps.image import image_of

        domain = as_domain(domain)
        if domain.period is not None:
            raise InputError(
                "A periodic box cannot be mapped. Leave `periodic` out: ends that the map brings together are glued."
            )
        domain.require_mesh("A map", "Map a domain with at most three.")
        function = Map(domain, map)
        with np.errstate(all="ignore"):
            image = image_of(function)
        formulas = [formula.text for formula in function.formulas]
        self._description = f"{domain!r}, {formulas or 'a callable'}"
        super().__init__(domain.dim, image.frame, image.atlas, image.error, misfit=domain.misfit + image.misfit)

    def __repr__(self) -> str:
        return f"Mapped({self._description})"
