"""The first mesh of a domain that is to be mapped."""

import contextlib

import numpy as np

from ...base.arrays import Array
from ...base.ties import TINY
from ...formulas.switches import TooManyLevels, switches
from ..charts.atlas import Atlas
from ..charts.simplex import padded
from ..meshing.grids import cell_counts, kuhn_grid
from ..shapes.box import Box
from .function import Map

# By dimension, the fewest cells along a side of a box. A ring of cells needs three, and four have a middle vertex.
_FEWEST = (4, 4, 3)
_STEPS = 101  # Of a line whose image is measured. A prime seldom divides the number of its turns.
_THINNEST = 1e-6  # Of the longest side of the image. A side that is collapsed counts as this long.


def first_atlas(function: Map) -> Atlas:
    """Roots that follow the kinks of a planar map, or that suit the image of a box, or else the domain's own."""
    domain = function.domain
    kinked = [formula for formula in function.formulas if switches(formula)]
    if kinked and domain.dim == domain.ambient == 2:
        from ..outlines.arcs import Unmeshable
        from ..outlines.fitting import fitted_plane

        with contextlib.suppress(TooManyLevels, Unmeshable):  # A kink that no edge follows is refused later.
            if fitted := fitted_plane(domain.atlas, domain.frame, kinked):
                return fitted[0]
    if not isinstance(domain, Box):
        return domain.atlas

    sides = _image_sides(function)
    counts = cell_counts(np.zeros(domain.dim), np.maximum(sides / (sides.max() + TINY), _THINNEST))
    points, cells = kuhn_grid(domain.lower, domain.upper, np.maximum(counts, _FEWEST[domain.dim - 1]))
    return Atlas(domain.to_unit(points), cells)


def _image_sides(function: Map) -> Array:
    """The length of the image of each axis through the centre of a box."""
    box = function.domain
    half_sides = box.to_unit(box.bounds[1][None])[0, : box.dim]
    steps = np.linspace(-1, 1, _STEPS + 1)[:, None]
    lines = [function(padded(steps * axis, 3)) for axis in np.diag(half_sides)]
    return np.linalg.norm(np.diff(lines, axis=1), axis=2).sum(axis=1)
