"""Where the density jumps, outside the labelled regions."""

import numpy as np

from ...base.arrays import Array
from ..driver.facet_sides import INSIDE, FacetSides
from ..held.weak_problem import HeldProblem

JUMP = 1e-3
"""Over the short distances that are tried, a density that is continuous changes by less than this share."""

_SEARCHED_CELLS = 2000
_HALVINGS = 30


def jumping_facets(weak: HeldProblem) -> Array:
    """(roots, dim + 1): the facets across which it does, each by the opposite vertex."""
    sides = FacetSides(weak.domain.mesh)
    rho = weak.density(sides.x)[sides.pairs]
    is_free = weak.labels.is_free[sides.cells].all(axis=1)
    return sides.facets(is_free & (np.ptp(rho, axis=1) > JUMP * rho.max(axis=1)))


def jumps_within_roots(weak: HeldProblem) -> bool:
    """Whether it does anywhere else. Lines from the middles of small cells are halved towards the greater change."""
    field = weak.problem.density_field
    if field is None or field.facet_error is not None:
        return False
    mesh = weak.domain.mesh.even(_SEARCHED_CELLS)
    size = mesh.dim + 1
    cells = np.repeat(np.flatnonzero(weak.labels.is_free[mesh.roots]), size)
    vertices = np.resize(np.eye(4)[:size], (len(cells), 4))
    middle = np.eye(4)[:size].mean(axis=0)

    def density(shares: Array) -> Array:
        return weak.density(mesh.frames(cells, middle + (1 - INSIDE) * shares[:, None] * (vertices - middle)).x)

    starts = np.zeros(len(cells))
    first = density(starts)
    last = density(starts + 1)
    greatest = np.maximum(first, last)
    for length in 0.5 ** np.arange(1, _HALVINGS + 1):
        between = density(starts + length)
        is_later = abs(last - between) > abs(between - first)
        starts += length * is_later
        first = np.where(is_later, between, first)
        last = np.where(is_later, last, between)
    return bool((abs(last - first) > JUMP * greatest).any())
