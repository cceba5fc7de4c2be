"""Each cell eliminates all its unknowns but those on vertices and edges.

In one and two dimensions that is static condensation, which is exact. In a solid two cells share the unknowns of a
face, and it is balancing domain decomposition with a cell for each part.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.compiled import in_parallel
from ...geometry.charts.simplex import lattice
from ..elements.space import Space, scatter_matrix

_ENTRIES_A_CHUNK = 2**18  # So many fit in the cache.


class Condensation:
    """The Schur complement `matrix` on the kept unknowns, which come first. `rows` are theirs in a cell's lattice."""

    def __init__(self, space: Space, stiffness: Array) -> None:
        support = lattice(space.dim, space.degree) > 0
        is_kept = support.sum(axis=1) <= min(space.dim, 2)
        self.rows = np.flatnonzero(is_kept)
        rest = np.flatnonzero(~is_kept)
        self._kept = space.cell_dofs[:, self.rows]
        self._rest = space.cell_dofs[:, rest]
        self.size = int(self._kept.max()) + 1
        self._to_kept = scatter_matrix(self._kept, self.size)
        self._to_rest = scatter_matrix(self._rest, space.N)
        self._chunk = max(1, _ENTRIES_A_CHUNK // stiffness[0].size)

        # The two cells of a face share its unknowns in proportion to their stiffness there.
        on_same_face = (support[rest][:, None] == support[rest]).all(axis=2)
        shares = np.einsum("cii->ci", stiffness)[:, rest] @ on_same_face
        self._shares = (shares / (self._to_rest @ shares.ravel())[self._rest])[:, :, None]

        self._local, complements = self._eliminate(stiffness, self.rows, rest)
        index = self._kept.astype(np.int32)
        rows = np.repeat(index, len(self.rows), axis=1).ravel()
        columns = np.tile(index, len(self.rows)).ravel()
        self.matrix = sparse.coo_array((complements.ravel(), (rows, columns)), (self.size, self.size)).tocsr()

    def _eliminate(self, stiffness: Array, kept: Array, rest: Array) -> tuple[Array, Array]:
        """For each cell, A_rr⁻¹ stacked on −A_kr A_rr⁻¹, and A_kk − A_kr A_rr⁻¹ A_rk."""
        size = stiffness.shape[1]
        local = np.empty((len(stiffness), size, len(rest)))
        complements = np.empty((len(stiffness), len(kept), len(kept)))

        def on_cells(start: int, stop: int) -> None:
            entries = stiffness[start:stop].reshape(stop - start, -1)

            def block(rows: Array, columns: Array) -> Array:
                return entries.take(rows[:, None] * size + columns, axis=1)

            across = block(kept, rest)
            inverse = np.linalg.inv(block(rest, rest))
            coupling = -(across @ inverse)
            local[start:stop, : len(rest)] = inverse
            local[start:stop, len(rest) :] = coupling

            reduced = block(kept, kept) + coupling @ across.mT
            out = complements[start:stop]
            out[:] = (reduced + reduced.mT) / 2
            np.einsum("cii->ci", out)[:] -= out.sum(axis=2)  # Constants have no energy.

        in_parallel(on_cells, len(stiffness), chunk=self._chunk)
        return local, complements

    def solve(self, load: Array, solve_kept: Callable[[Array], Array]) -> Array:
        """Eliminate, solve for the kept unknowns, and substitute back."""
        rest = self._rest.shape[1]
        columns = load.shape[1]
        local = self.on_each_cell(self._local, self._shares * load[self._rest])
        kept = solve_kept(load[: self.size] + self._to_kept @ local[:, rest:].reshape(-1, columns))
        inside = local[:, :rest] + self.on_each_cell(self._local[:, rest:].mT, kept[self._kept])
        result = self._to_rest @ (self._shares * inside).reshape(-1, columns)
        result[: self.size] = kept
        return result

    def on_each_cell(self, matrices: Array, vectors: Array) -> Array:
        """matrices @ vectors, in threads."""
        out = np.empty((*matrices.shape[:2], vectors.shape[2]))
        in_parallel(lambda i, j: np.matmul(matrices[i:j], vectors[i:j], out=out[i:j]), len(out), chunk=self._chunk)
        return out
