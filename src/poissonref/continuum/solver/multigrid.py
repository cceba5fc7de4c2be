"""Multigrid for the unknowns on vertices and edges: through the linear elements, and then smoothed aggregation."""

import functools
from collections.abc import Callable

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.factorising import factorise
from ...geometry.charts.simplex import lattice
from ..elements.space import Space
from .thin_cells import find_needles

_COARSEST = 2000  # So many unknowns are factorised faster than another level would treat them.


def multigrid(matrix: sparse.csr_array, space: Space, rows: Array) -> Callable[[Array], Array]:
    """One symmetric cycle for each column of a load. `matrix` couples these `rows` of each cell's lattice."""
    import pyamg
    from pyamg.relaxation.relaxation import gauss_seidel

    linear = _linear_functions(space, rows)
    images = matrix @ linear
    hierarchy = pyamg.smoothed_aggregation_solver(
        linear.T.tocsr() @ images,
        smooth=("jacobi", {"weighting": "local"}),  # The default estimates a spectral radius from global randomness.
        max_coarse=_COARSEST,
        coarse_solver="splu",
    ).aspreconditioner()

    basis = _orthonormal_on_edges(matrix, vertices=linear.shape[1], on_edge=space.degree - 1)
    to_basis = basis.T.tocsr()
    smoothed = to_basis @ matrix @ basis
    images = to_basis @ images

    in_needles = np.unique(space.cell_dofs[find_needles(space)][:, rows])
    needle_rows = smoothed[in_needles]

    @functools.cache  # It is made at the first use, since another thread may have assembled the system.
    def needle_solver() -> Callable[[Array], Array]:
        return factorise(needle_rows[:, in_needles]).solve

    def relax_needles(x: Array, load: Array) -> None:
        if len(in_needles):
            x[in_needles] += needle_solver()(load[in_needles] - needle_rows @ x)

    def cycle(load: Array) -> Array:
        in_basis = to_basis @ load
        x = np.zeros(len(load))
        gauss_seidel(smoothed, x, in_basis, sweep="backward")
        relax_needles(x, in_basis)
        coarse = hierarchy @ (linear.T @ load - images.T @ x)
        left = in_basis - images @ coarse
        relax_needles(x, left)
        gauss_seidel(smoothed, x, left, sweep="forward")
        return basis @ x + linear @ coarse

    return lambda loads: np.column_stack([cycle(load) for load in loads.T])


def _linear_functions(space: Space, rows: Array) -> sparse.csr_array:
    """The coefficients of each vertex's hat function, in a column. They are its values at the lattice points."""
    mesh = space.mesh
    first = np.unique(space.cell_dofs[:, rows], return_index=True)[1]
    cells, local = np.divmod(first, len(rows))
    values = lattice(space.dim, space.degree)[rows[local]] / space.degree
    columns = mesh.t.T[cells].ravel().astype(np.int32)
    starts = np.arange(0, values.size + 1, space.dim + 1, dtype=np.int32)
    linear = sparse.csr_array((values.ravel(), columns, starts), (len(first), mesh.nvertices))
    linear.eliminate_zeros()
    return linear


def _orthonormal_on_edges(matrix: sparse.csr_array, vertices: int, on_edge: int) -> sparse.csr_array:
    """A basis that is orthonormal in energy along each edge. Bernstein polynomials are too alike for smoothing."""
    size = matrix.shape[0]
    if on_edge <= 1:
        return sparse.eye_array(size, format="csr")
    numbers = np.arange(vertices, size, dtype=np.int32).reshape(-1, on_edge)
    rows = np.repeat(numbers, on_edge, axis=1).ravel()
    columns = np.tile(numbers, on_edge).ravel()
    blocks = matrix[rows, columns].reshape(-1, on_edge, on_edge)
    inverse_roots = np.linalg.inv(np.linalg.cholesky(blocks)).mT
    on_vertices = sparse.diags_array(1.0 * (np.arange(size) < vertices))
    return on_vertices + sparse.csr_array((inverse_roots.ravel(), (rows, columns)), matrix.shape)
