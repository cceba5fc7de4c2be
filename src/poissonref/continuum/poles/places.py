"""The places of the labelled points, and the cut-offs around them. All is in unit coordinates."""

import functools
import math

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Array
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain
from ..singular.copies import with_copies

# Of the distance to the next label. Below ½ no vertex is in two balls. It is irrational, so that no vertex lies on the
# rim of one, where its copies on the two sides of a periodic seam could disagree.
_REACH = math.sqrt(0.24)
_FARTHEST = 4.0  # No two points of a domain are so far apart.
_AROUND = 0.7  # A cell that holds a point has its centre within about this share of its size from it.
_INSET = 1e-9  # Vertices are moved so far into their cell, so that a bisector along a facet cuts neither side.


class Owners:
    """`copies` (cells, dim + 1) has the label whose cut-off is 1 at each vertex of each cell, or −1.

    `is_first` marks each label of a cell once.
    """

    def __init__(self, copies: Array) -> None:
        self.copies = copies
        is_repeat = np.tril(copies[:, :, None] == copies[:, None], -1).any(axis=2)
        self.is_first = (copies >= 0) & ~is_repeat


class Places:
    """Distinct points zᵢ. `copies` has them first, and then again one period away along the periodic axes."""

    def __init__(self, domain: Domain, x: Array) -> None:
        self.x = x
        self.copies = with_copies(x, domain.unit_period)[0]
        self._tree = cKDTree(self.copies)

    def __len__(self) -> int:
        return len(self.x)

    def nearest(self, x: Array) -> tuple[Array, Array]:
        """The distance from each position to the nearest label, and the number of that label."""
        distances, copies = self._tree.query(x)
        return distances, copies % len(self)

    def within(self, x: Array, distance: float) -> tuple[Array, Array]:
        """The rows of x that are so close to a label, and the numbers of those labels."""
        distances, copies = self._tree.query(x, distance_upper_bound=distance)
        rows = np.flatnonzero(np.isfinite(distances))
        return rows, copies[rows] % len(self)

    @functools.cached_property
    def reaches(self) -> Array:
        """The radii of balls around the labels that do not meet."""
        return _REACH * np.minimum(self._tree.query(self.x, [2])[0][:, 0], _FARTHEST)

    def owners(self, mesh: Subdivision) -> Owners:
        """Each vertex belongs to the ball that it lies in."""
        distances, copies = self._tree.query(mesh.points)
        return Owners(np.where(distances < self.reaches[copies % len(self)], copies, -1)[mesh.cells])

    def cells_on_bisectors(self, mesh: Subdivision) -> Array:
        """The cells whose vertices do not all have the same nearest label."""
        corners = mesh.points[mesh.cells]
        copies = self._tree.query(corners + _INSET * (mesh.centres[:, None] - corners))[1]
        return np.flatnonzero((copies != copies[:, :1]).any(axis=1))

    def set_apart(self, mesh: Subdivision) -> Subdivision:
        """The mesh, refined until each label owns all vertices of the cells around it."""
        while True:
            distances, copies = self._tree.query(mesh.centres)
            is_cut_off = (self.owners(mesh).copies != copies[:, None]).any(axis=1)
            is_large = is_cut_off & (distances < _AROUND * mesh.sizes)
            finer = mesh.bisected(is_large)
            if finer is mesh:
                return mesh
            mesh = finer
