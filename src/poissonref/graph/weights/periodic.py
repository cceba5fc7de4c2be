"""The weights of a periodic ε-graph in at most three coordinates, recomputed for each product.

They are those of the plain graph in one cell, plus those across its seams, which go to the nodes' images in the
neighbouring cells. So the same loops serve both graphs, and each tests only the pairs near its own edges.
"""

import math

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.lanes import WIDTH
from ..kernels import OTHER, Kernel
from ..neighbours.edges import Census
from ..neighbours.periodic import PeriodicTree, pairs_joined_twice
from ..neighbours.reach import Reach
from ..neighbours.tree import Tree
from ..neighbours.tree_marks import list_marks
from ..rows import Rows
from .unstored import UnstoredWeights
from .weights import Entries

IMAGE_MARGIN = 1e-9
"""Images are kept this share farther than the reach, so that rounding loses none."""


class PeriodicWeights(UnstoredWeights):
    """W between the points of a periodic tree, or from other `targets` to them."""

    def __init__(self, tree: PeriodicTree, kernel: Kernel, reach: Reach, targets: PeriodicTree | None = None) -> None:
        super().__init__(tree, kernel, reach, targets)
        self._seams = None
        images, owners = tree.images(self.targets, math.sqrt(reach.bound) * (1 + IMAGE_MARGIN))
        if len(images):
            self._seams = UnstoredWeights(Tree(images), kernel, reach, self.targets)
            self._owners = owners[self._seams.tree.order].astype(np.uint32)
            self.census = Census(*np.add(self.census, self._seams.census))

        # At ε = half a period, the two parts meet an opposite node twice. Its second weight is taken away again.
        pairs = pairs_joined_twice(tree, (targets or tree).points, reach.bound)
        self._excess = sparse.csr_array((np.full(len(pairs[0]), kernel.profile(1.0)), pairs), (self.n, tree.n))

    def multiply(self, u: Array, out: Array | None = None) -> Array:
        out = super().multiply(u, out)
        if self._seams is not None and self.kernel.shape != OTHER:  # A callable goes by `rows`, which are whole.
            out += self._seams.multiply(u.take(self._owners, axis=1))
            if self._excess.nnz:
                out -= u @ self._excess.T
        return out

    def marks(self) -> Rows | None:
        if self._excess.nnz:
            return None
        marks = list_marks(self.tree, self.targets, self.reach)
        if self._seams is None:
            return marks
        across = list_marks(self._seams.tree, self.targets, self.reach)
        return marks.joined(Rows(across.starts, self._owners[across.columns], across.values))

    def rows(self, leaves: range) -> Rows:
        rows = super().rows(leaves)
        if self._seams is None:
            return rows
        across = self._seams.rows(leaves)
        rows = rows.joined(Rows(across.starts, self._owners[across.columns], across.values))
        if not self._excess.nnz:
            return rows
        first = leaves.start * WIDTH
        return Rows.from_scipy(rows.to_scipy(self.tree.n) - self._excess[first : first + rows.n])

    def unfolded(self) -> tuple[Tree, Array, Array] | None:
        """The nodes and their images. There is no such tree if a pair is joined both ways round."""
        if self._seams is None:
            return super().unfolded()
        if self._excess.nnz:
            return None
        points = np.vstack([self.tree.sorted_points(), self._seams.tree.sorted_points()])
        tree = Tree(points[:, : self.tree.coordinates])
        owners = np.concatenate([np.arange(self.n), self._owners])
        return tree, owners[tree.order], np.argsort(tree.order)[: self.n]

    def _links(self, factor: Array | None) -> list[Entries]:
        links = super()._links(factor)
        if self._seams is None or self.kernel.shape == OTHER:
            return links
        groups = self.aggregates
        factor = np.ones(self.n) if factor is None else factor
        links += self._seams.group_sums(groups, factor, groups[self._owners], factor[self._owners])

        excess = self._excess.tocoo()
        values = -factor[excess.row] * excess.data * factor[excess.col]
        rows = groups[excess.row].astype(np.int32)
        columns = groups[excess.col].astype(np.int32)
        below = rows > columns
        return [*links, (rows[below], columns[below], values[below])]
