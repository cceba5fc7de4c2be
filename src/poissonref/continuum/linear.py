"""The linear solver: conjugate gradients, preconditioned by balancing domain decomposition with a cell for each part.

Each cell eliminates all its unknowns but those on vertices and edges. In one and two dimensions that is static
condensation, which is exact. What remains is factorised, or given to multigrid when it is large.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from ..base.compiled import in_parallel
from ..base.errors import ConvergenceError
from ..base.factorising import SingularMatrix, factorise
from ..geometry.charts.simplex import lattice
from .clusters import find_pins, released
from .element import Space, scatter_matrix

_DIRECT = (np.inf, 150_000, 9_000)  # For each dimension, the size up to which factorising is quicker.
_STEPS = 400


class System:
    """The stiffness matrix, with one vertex tied to zero, ready for any number of loads.

    `measures` (cells, any) are the probability measures by which a solution has to be accurate. `load` is like
    those that will come. The vertex is tied in the cluster where that is greatest, since it takes up the rounding.
    """

    def __init__(self, space: Space, stiffness: Array, measures: Array, load: Array) -> None:
        self.space, self.stiffness = space, stiffness
        self._measures = space.assemble(np.repeat(measures / space.dofs.shape[1], space.dofs.shape[1], axis=0)).T.copy()
        support = lattice(space.dim, space.degree) > 0
        coarse = support.sum(axis=1) <= min(space.dim, 2)
        kept, rest = np.flatnonzero(coarse), np.flatnonzero(~coarse)
        self._kept, self._rest = space.dofs[:, kept], space.dofs[:, rest]
        self._size = int(self._kept.max()) + 1
        self._to_kept, self._to_rest = scatter_matrix(self._kept, self._size), scatter_matrix(self._rest, space.size)
        self._chunk = max(1, 2**18 // stiffness[0].size)

        # The two cells of a face share its unknowns in proportion to their stiffness there.
        diagonals = np.einsum("cii->ci", stiffness)
        shares = diagonals[:, rest] @ (support[rest][:, None] == support[rest]).all(axis=2)
        self._shares = (shares / (self._to_rest @ shares.ravel())[self._rest])[:, :, None]
        self._local = np.empty((len(stiffness), len(rest) + len(kept), len(rest)))  # The inverse, over the coupling.
        schur = np.empty((len(stiffness), len(kept), len(kept)))

        def condense(start: int, stop: int) -> None:
            entries = stiffness[start:stop].reshape(stop - start, -1)

            def block(rows: Array, columns: Array) -> Array:
                return entries.take(rows[:, None] * len(support) + columns, axis=1)

            across = block(kept, rest)
            inverse = np.linalg.inv(block(rest, rest))
            coupling = -(across @ inverse)
            self._local[start:stop, : len(rest)] = inverse
            self._local[start:stop, len(rest) :] = coupling
            reduced = block(kept, kept) + coupling @ across.mT
            schur[start:stop] = (reduced + reduced.mT) / 2
            np.einsum("cii->ci", schur[start:stop])[:] -= schur[start:stop].sum(axis=2)  # Constants have no energy.

        in_parallel(condense, len(stiffness), chunk=self._chunk)
        index = self._kept.astype(np.int32)
        where = np.repeat(index, len(kept), axis=1).ravel(), np.tile(index, len(kept)).ravel()
        matrix = sparse.coo_array((schur.ravel(), where), (self._size, self._size)).tocsr()
        vertices = len(space.mesh.points)
        anchor = int(abs(load[:vertices]).sum(axis=1).argmax())
        self.pins = find_pins(space.mesh.cells, matrix.diagonal()[:vertices], anchor)
        self._pin = self.pins[0]
        self._spring = matrix[self._pin, self._pin]
        matrix[self._pin, self._pin] *= 2
        self._matrix, self._direct = matrix, self._size <= _DIRECT[space.dim - 1] * load.shape[1] ** 0.5
        self._coarse = None if self._direct else _multigrid(matrix, space, self._kept, kept)

    def _each(self, matrices: Array, vectors: Array) -> Array:
        out = np.empty((*matrices.shape[:2], vectors.shape[2]))
        in_parallel(lambda i, j: np.matmul(matrices[i:j], vectors[i:j], out=out[i:j]), len(out), chunk=self._chunk)
        return out

    def energies(self, local: Array) -> Array:
        """∫ a |∇v|² on each cell, from coefficients (cells, N, columns)."""
        local = local - local[:, :1]
        return abs(np.einsum("cik,cik->ck", local, self._each(self.stiffness, local)))

    def _multiply(self, x: Array) -> Array:
        local = x[self.space.dofs]
        fluxes = self._each(self.stiffness, local - local[:, :1])  # Exactly zero on constants.
        if len(self.pins) > 1:  # What rounding makes of a cell's net flux would have to cross a valley.
            fluxes[:, 0] -= fluxes.sum(axis=1)
        result = self.space.assemble(fluxes)
        result[self._pin] += self._spring * x[self._pin]
        return result

    def _precondition(self, residual: Array) -> Array:
        rest, columns = self._rest.shape[1], residual.shape[1]
        self._coarse = self._coarse or self._factorised()  # Here, since another thread may have assembled it.
        local = self._each(self._local, self._shares * residual[self._rest])
        coarse = self._coarse(residual[: self._size] + self._to_kept @ local[:, rest:].reshape(-1, columns))
        inside = local[:, :rest] + self._each(self._local[:, rest:].mT, coarse[self._kept])
        result = self._to_rest @ (self._shares * inside).reshape(-1, columns)
        result[: self._size] = coarse
        return result

    def _factorised(self) -> Callable[[Array], Array]:
        if len(self.pins) == 1:
            return _factorised(self._matrix)
        others = self.pins[1:]
        springs = self._matrix.diagonal()[others]
        tied = self._matrix + sparse.csr_array((springs, (others, others)), self._matrix.shape)
        return released(_factorised(tied), self._size, self.pins, np.append(self._spring, springs))

    def _norm(self, x: Array) -> Array:
        """About the L¹ distance of each column from the constants, by each measure."""
        return np.array([measure @ abs(x - measure @ x) for measure in self._measures])

    def solve(self, load: Array, accuracy: float, guess: Array | None = None) -> Array:
        """A solution for each balanced column of `load`, to this relative accuracy in L¹.

        Its difference from `guess` is accurate too, since the error estimate is made of that difference.
        """
        start = np.zeros(load.shape) if guess is None else guess - guess[self._pin]
        residual = load.copy() if guess is None else load - self._multiply(start)
        change, direction, earlier = np.zeros(load.shape), np.zeros(load.shape), np.ones(load.shape[1])
        for _ in range(_STEPS):
            step = self._precondition(residual)
            wanted = np.minimum(accuracy * self._norm(start + change), 2e-2 * self._norm(change))
            going = ~(self._norm(step) <= wanted).all(axis=0)
            if not going.any():
                return start + change
            product = np.where(going, np.einsum("nk,nk->k", residual, step), 1.0)
            if not (product > 0).all():
                break
            direction = (step + product / earlier * direction) * going
            image, earlier = self._multiply(direction), product
            length = product / np.where(going, np.einsum("nk,nk->k", direction, image), 1.0)
            change += length * direction
            residual -= length * image
        if not self._direct and self._size < 10 * _DIRECT[self.space.dim - 1]:  # Flat cells can defeat multigrid.
            self._coarse, self._direct = None, True
            return self.solve(load, accuracy, guess)
        raise ConvergenceError("the linear solver broke down: the density's range or the cells' shapes are too extreme")


def _factorised(matrix: sparse.csr_array) -> Callable[[Array], Array]:
    try:
        return factorise(matrix).solve
    except SingularMatrix:
        raise ConvergenceError("the matrix is singular to rounding: the density's range is too extreme") from None


def _multigrid(matrix: sparse.csr_array, space: Space, dofs: Array, rows: Array) -> Callable[[Array], Array]:
    """A cycle through the linear elements, and then through smoothed aggregation."""
    import pyamg
    from pyamg.relaxation.relaxation import gauss_seidel

    size, vertices, inner = matrix.shape[0], len(space.mesh.points), space.degree - 1
    first = np.unique(dofs, return_index=True)[1]
    cells, local = np.divmod(first, dofs.shape[1])
    shares = lattice(space.dim, space.degree)[rows[local]] / space.degree
    starts = np.arange(0, shares.size + 1, space.dim + 1, dtype=np.int32)
    linear = sparse.csr_array(
        (shares.ravel(), space.mesh.cells[cells].ravel().astype(np.int32), starts), (size, vertices)
    )
    linear.eliminate_zeros()
    images = matrix @ linear
    hierarchy = pyamg.smoothed_aggregation_solver(
        linear.T.tocsr() @ images,
        smooth=("jacobi", {"weighting": "local"}),  # The default estimates a spectral radius from global randomness.
        max_coarse=2000,
        coarse_solver="splu",
    ).aspreconditioner()

    # Smoothing needs a basis that is orthonormal in energy along each edge.
    basis = sparse.eye_array(size, format="csr")
    if inner > 1:
        numbers = np.arange(vertices, size, dtype=np.int32).reshape(-1, inner)
        where = np.repeat(numbers, inner, axis=1).ravel(), np.tile(numbers, inner).ravel()
        blocks = np.linalg.inv(np.linalg.cholesky(matrix[where].reshape(-1, inner, inner))).mT
        basis = sparse.diags_array(1.0 * (np.arange(size) < vertices)) + sparse.csr_array(
            (blocks.ravel(), where), basis.shape
        )
    turn = basis.T.tocsr()
    smoothed, images = turn @ matrix @ basis, turn @ images

    def cycle(load: Array) -> Array:
        x, turned = np.zeros(size), turn @ load
        gauss_seidel(smoothed, x, turned, sweep="backward")
        coarse = hierarchy @ (linear.T @ load - images.T @ x)
        gauss_seidel(smoothed, x, turned - images @ coarse, sweep="forward")
        return basis @ x + linear @ coarse

    return lambda loads: np.column_stack([cycle(load) for load in loads.T])
