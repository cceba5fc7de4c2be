"""What stands in for a mesh on the boxes, balls and spheres that have too many coordinates for one."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...base.arrays import Array
from ..domain import Domain
from ..membership import lengths
from .box import Box
from .round import Ball, Sphere

_SHAPES = {"box": Box, "ball": Ball, "sphere": Sphere}
_BITS = 30  # Of Sobol's points.


def is_meshless_shape(domain: Domain) -> bool:
    """Whether it is a box, a ball or a sphere with more than three coordinates."""
    return isinstance(domain, Box | Ball | Sphere) and not domain.has_mesh


def shape_from_arrays(arrays: dict[str, Any]) -> Domain:
    """The inverse of `to_arrays` for such a shape."""
    return _SHAPES[arrays["shape"]](**{name: value for name, value in arrays.items() if name != "shape"})


def spread_points(domain: Domain, count: int, seed: int = 0) -> Array:
    """At least `count` points, each uniform on the domain, which together cover it more evenly than random ones."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    if not is_meshless_shape(domain):
        domain.require_mesh("A rule for integrals")
    sobol = qmc.Sobol(domain.dim if isinstance(domain, Box) else domain.dim + 1, bits=_BITS, seed=seed)
    cube = sobol.random_base2(math.ceil(math.log2(count))) + 0.5 ** (_BITS + 1)  # None is on a face.
    if isinstance(domain, Box):
        return domain.lower + cube * (domain.upper - domain.lower)
    normals = ndtri(cube[:, : domain.ambient])
    radii = cube[:, -1] ** (1 / domain.dim) if isinstance(domain, Ball) else np.ones(len(cube))
    return domain.from_unit(normals * (radii / lengths(normals))[:, None])
