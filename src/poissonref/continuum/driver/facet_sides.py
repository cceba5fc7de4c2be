"""Points on both sides of the facets of the roots, which show what changes across them."""

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.subdivision import Subdivision
from ...geometry.meshing.facets import pair_facets

INSIDE = 1e-6
"""Of the way from a facet to the opposite vertex. There a point is clear of a jump along the facet."""


class FacetSides:
    """A position `x` just inside each facet of each root. `pairs` (pairs, 2) has the two rows of each shared facet."""

    def __init__(self, roots: Subdivision) -> None:
        size = roots.dim + 1
        beside = np.zeros((size, 4))
        beside[:, :size] = np.where(np.eye(size), INSIDE, (1 - INSIDE) / roots.dim)
        self.x = roots.frames_on(np.arange(len(roots)), beside).x
        self.pairs = pair_facets(roots.points, roots.glued_cells).shared
        self.cells = self.pairs // size
        self._shape = (len(roots), size)

    def facets(self, is_marked: Array) -> Array:
        """(roots, dim + 1): both facets of each marked pair, by the opposite vertex."""
        marked = np.zeros(self._shape, bool)
        marked.flat[self.pairs[is_marked]] = True
        return marked
