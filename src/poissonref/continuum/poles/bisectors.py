"""Quadrature for a function of the distance to the nearest label, which kinks where two labels are equally near."""

from collections.abc import Callable

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import bernstein_at_gauss, gauss_rule, projection
from ..driver.discretisation import Discretisation
from .places import Places

_FINER = (8, 4, 2)  # By dimension. A rule's error at a kink falls like the square of this factor on its order.
_MOST_CHANGE = 2.0  # A fit that is further from the function has not resolved it, and might not be positive.
_POINTS_A_CHUNK = 65536


def factors_at_bisectors(on: Discretisation, places: Places, function: Callable[[Array], Array]) -> Array:
    """(cells, points): the factors that turn the function at the Gauss points into its best polynomial on a cut cell.

    That polynomial has the function's moments. Without it the Gauss rule's error would outweigh that of the elements,
    and two degrees could share it by chance.
    """
    space = on.space
    mesh = space.subdivision
    order = _FINER[space.dim - 1] * space.order
    points = gauss_rule(space.dim, order)[0]
    to_gauss = bernstein_at_gauss(space.dim, space.degree, space.order) @ projection(space.dim, space.degree, order)

    factors = np.ones(on.a.shape)
    cut = places.cells_on_bisectors(mesh)
    length = _POINTS_A_CHUNK // len(points) + 1
    for start in range(0, len(cut), length):
        cells = cut[start : start + length]
        finely = function(mesh.frames_on(cells, points).x).reshape(len(cells), -1)
        factors[cells] = finely @ to_gauss.T / function(on.x[cells].reshape(-1, 3)).reshape(len(cells), -1)
    return factors.clip(1 / _MOST_CHANGE, _MOST_CHANGE)
