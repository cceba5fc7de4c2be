"""Each cell eliminates all its unknowns but those on vertices and edges, and on some chosen faces.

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
    """The Schur complement `matrix` on the kept unknowns.

    Those on vertices and edges come first, and `rows` are theirs in a cell's lattice. `kept_faces` (cells, 4) marks
    any faces that are kept too, each by the opposite vertex and in both of its cells. `leaks` are the row sums
    of the cells' matrices, if they are not zero, and the attribute of that name has those of the complement.
    """

    def __init__(
        self, space: Space, stiffness: Array, kept_faces: Array | None = None, leaks: Array | None = None
    ) -> None:
        support = lattice(space.dim, space.degree) > 0
        on_edges = support.sum(axis=1) <= min(space.dim, 2)
        self.rows = np.flatnonzero(on_edges)
        kinds = [(np.arange(len(stiffness)), on_edges)]
        if kept_faces is not None:
            patterns, kind = np.unique(kept_faces, axis=0, return_inverse=True)
            kinds = [
                (np.flatnonzero(kind.ravel() == number), on_edges | ~support[:, faces].all(axis=1))
                for number, faces in enumerate(patterns)
            ]

        is_kept = np.zeros(space.N, bool)
        for cells, kept_rows in kinds:
            is_kept[space.cell_dofs[cells][:, kept_rows]] = True
        self._kept = np.flatnonzero(is_kept)
        self.size = len(self._kept)
        numbers = np.cumsum(is_kept) - 1
        shares = _shares(space, stiffness)
        self._groups = [_Group(space, cells, kept_rows, numbers, shares) for cells, kept_rows in kinds]
        complements = (group.eliminate(stiffness, leaks) for group in self._groups)
        self.matrix: sparse.csr_array = sum(complements, start=next(complements))
        self.leaks = None if leaks is None else np.sum([group.leaks() for group in self._groups], axis=0)

    def solve(self, load: Array, solve_kept: Callable[[Array], Array]) -> Array:
        """Eliminate, solve for the kept unknowns, and substitute back."""
        insides, passed_on = zip(*(group.forward(load) for group in self._groups), strict=True)
        kept = solve_kept(sum(passed_on, start=load[self._kept]))
        parts = (group.backward(inside, kept) for group, inside in zip(self._groups, insides, strict=True))
        result = sum(parts, start=next(parts))
        result[self._kept] = kept
        return result


class _Group:
    """Cells that keep the same rows of their lattice. `numbers` are the places of unknowns among the kept ones."""

    def __init__(self, space: Space, cells: Array, is_kept: Array, numbers: Array, shares: Array) -> None:
        dofs = space.cell_dofs[cells]
        self._cells = cells
        self._kept_rows = np.flatnonzero(is_kept)
        self._rest_rows = np.flatnonzero(~is_kept)
        self._kept = numbers[dofs.take(self._kept_rows, axis=1)]
        self._rest = dofs.take(self._rest_rows, axis=1)
        self._shares = shares[cells[:, None], self._rest_rows, None]
        self._size = int(numbers[-1]) + 1
        self._to_kept = scatter_matrix(self._kept, self._size)
        self._to_rest = scatter_matrix(self._rest, space.N)
        self._local = np.empty((len(cells), space.Nbfun, len(self._rest_rows)))  # A_rr⁻¹ stacked on −A_kr A_rr⁻¹.

    def eliminate(self, stiffness: Array, leaks: Array | None) -> sparse.csr_array:
        """The sum of A_kk − A_kr A_rr⁻¹ A_rk over the cells."""
        kept = self._kept_rows
        rest = self._rest_rows
        size = stiffness.shape[1]
        is_whole_mesh = len(self._cells) == len(stiffness)
        complements = np.empty((len(self._cells), len(kept), len(kept)))
        self._leaks = np.zeros(complements.shape[:2])

        def on_cells(start: int, stop: int) -> None:
            run = slice(start, stop) if is_whole_mesh else self._cells[start:stop]  # A slice spares a copy.
            entries = stiffness[run].reshape(stop - start, -1)

            def block(rows: Array, columns: Array) -> Array:
                return entries.take(rows[:, None] * size + columns, axis=1)

            across = block(kept, rest)
            inverse = np.linalg.inv(block(rest, rest))
            coupling = -(across @ inverse)
            self._local[start:stop, : len(rest)] = inverse
            self._local[start:stop, len(rest) :] = coupling

            reduced = block(kept, kept) + coupling @ across.mT
            out = complements[start:stop]
            out[:] = (reduced + reduced.mT) / 2
            if leaks is not None:
                self._leaks[start:stop] = leaks[run][:, kept] + np.einsum("cij,cj->ci", coupling, leaks[run][:, rest])
            np.einsum("cii->ci", out)[:] -= out.sum(axis=2) - self._leaks[start:stop]  # Constants keep their energy.

        in_parallel(on_cells, len(self._cells), chunk=_chunk(size))
        index = self._kept.astype(np.int32)
        rows = np.repeat(index, len(kept), axis=1).ravel()
        columns = np.tile(index, len(kept)).ravel()
        return sparse.coo_array((complements.ravel(), (rows, columns)), (self._size, self._size)).tocsr()

    def leaks(self) -> Array:
        """The row sums of what `eliminate` gave."""
        return self._to_kept @ self._leaks.ravel()

    def forward(self, load: Array) -> tuple[Array, Array]:
        """The other unknowns of each cell while the kept ones are zero, and the load that this passes on to those."""
        rest = len(self._rest_rows)
        local = on_each_cell(self._local, self._shares * load[self._rest])
        return local[:, :rest], self._to_kept @ local[:, rest:].reshape(-1, load.shape[1])

    def backward(self, inside: Array, kept: Array) -> Array:
        """These cells' part of the unknowns that are not kept."""
        rest = len(self._rest_rows)
        inside = inside + on_each_cell(self._local[:, rest:].mT, kept[self._kept])
        return self._to_rest @ (self._shares * inside).reshape(-1, kept.shape[1])


def on_each_cell(matrices: Array, vectors: Array) -> Array:
    """matrices @ vectors, in threads."""
    out = np.empty((*matrices.shape[:2], vectors.shape[2]))
    chunk = _chunk(max(matrices.shape[1:]))
    in_parallel(lambda i, j: np.matmul(matrices[i:j], vectors[i:j], out=out[i:j]), len(out), chunk=chunk)
    return out


def _chunk(size: int) -> int:
    """The cells that are treated at once, if their matrices have this size."""
    return max(1, _ENTRIES_A_CHUNK // size**2)


def _shares(space: Space, stiffness: Array) -> Array:
    """(cells, N): the two cells of a face share its unknowns in proportion to their stiffness there."""
    support = lattice(space.dim, space.degree) > 0
    on_same_face = (support[:, None] == support).all(axis=2)
    strengths = np.einsum("cii->ci", stiffness) @ on_same_face.astype(float)
    return strengths / space.add_up(strengths)[space.cell_dofs, 0]
