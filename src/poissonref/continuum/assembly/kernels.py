"""The forms `stiffness`, `mass` and `singular_flux` on a run of cells, by a few matrix products.

They take arrays with a row for each Gauss point, cell by cell: `duals`, the gradients ∇λᵢ of the barycentric
coordinates, and `a_dx`, the coefficient times the point's weight. By the chain rule ∇v = Σᵢ ∂ᵢv ∇λᵢ.
"""

import functools

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.compiled import bare
from ...base.lanes import WIDTH, load, multiply_add, store, zeros
from ...geometry.charts.simplex import bernstein_at_gauss, derivatives, lattice, multinomials, position_in_lattice
from ..elements.space import Space


def cell_stiffness(space: Space, duals: Array, a_dx: Array, out: Array) -> None:
    """out[cell] = ∫ a ∇u·∇v = Σᵢⱼ ∫ (a ∇λᵢ·∇λⱼ) ∂ᵢu ∂ⱼv.

    ∂ᵢu ∂ⱼv is a short sum of Bernstein polynomials of degree 2p − 2, so each entry needs a few moments of the bracket.
    """
    dim = space.dim
    cells = len(out)
    metric = np.empty((dim * (dim + 1) // 2, len(a_dx)))
    _metric(duals, a_dx, dim, metric)

    products = bernstein_at_gauss(dim, 2 * space.degree - 2, space.order)
    moments = np.zeros(len(metric) * products.shape[1] * cells + WIDTH)  # The last lanes run on past the last cell.
    by_cell = metric.reshape(len(metric), cells, -1)
    np.matmul(products.T, by_cell.mT, out=moments[:-WIDTH].reshape(len(metric), -1, cells))

    table = _upper_half_from_moments(dim, space.degree)
    _from_moments(table.indptr, table.indices, table.data, moments, np.empty((space.Nbfun, WIDTH)), out)


def cell_mass(space: Space, c_dx: Array, out: Array) -> None:
    """out[cell] = ∫ c u v, from the moments of c against the Bernstein polynomials of degree 2p."""
    products = bernstein_at_gauss(space.dim, 2 * space.degree, space.order)
    moments = c_dx.reshape(len(out), -1) @ products
    from_moments = _products(space.dim, space.degree)  # Each row has one entry.
    np.multiply(moments[:, from_moments.indices], from_moments.data, out=out.reshape(len(out), -1))


def cell_flux(space: Space, duals: Array, a_dx: Array, jets: Array, order: int | None = None) -> Array:
    """∫ a ∇(χS)·∇v = Σᵢ ∫ (a ∇λᵢ·∇(χS)) ∂ᵢv, with the shape (cells, N, columns), from the jets of χS.

    The Gauss rule is that of the space, unless it has another `order`.
    """
    columns = jets.shape[2]
    flux = np.empty((columns, len(a_dx), space.dim))
    reference_flux(duals, jets.T, a_dx, space.dim, flux)
    slopes = _slopes(space.dim, space.degree, order or space.order)
    vectors = flux.reshape(-1, len(slopes)) @ slopes
    return vectors.reshape(columns, -1, space.Nbfun).transpose(1, 2, 0)


@bare
def _metric(duals: Array, a_dx: Array, dim: int, out: Array) -> None:
    """a ∇λᵢ·∇λⱼ for 1 ≤ i ≤ j ≤ dim, one pair a row."""
    row = 0
    for i in range(dim):
        for j in range(i, dim):
            for n in range(len(a_dx)):
                product = duals[n, i, 0] * duals[n, j, 0] + duals[n, i, 1] * duals[n, j, 1]
                out[row, n] = a_dx[n] * (product + duals[n, i, 2] * duals[n, j, 2])
            row += 1


@bare
def _from_moments(starts: Array, indices: Array, factors: Array, moments: Array, entries: Array, out: Array) -> None:
    """Each entry of the upper half is a row of a sparse table times the moments, which have a column for each cell.

    The `entries` of one row are found for a run of cells, and then written cell by cell, which the cache likes.
    """
    cells, size, _ = out.shape
    for first in range(0, cells, WIDTH):
        row = 0
        for i in range(np.uintp(size)):
            for j in range(i, np.uintp(size)):
                in_lanes = zeros()
                for k in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
                    in_lanes = multiply_add(factors[k], load(moments, indices[k] * cells + first), in_lanes)
                store(entries, j * np.uintp(WIDTH), in_lanes)
                row += 1
            for lane in range(np.uintp(min(WIDTH, cells - first))):
                cell = np.uintp(first) + lane
                for j in range(i):
                    out[cell, i, j] = out[cell, j, i]
                for j in range(i, np.uintp(size)):
                    out[cell, i, j] = entries[j, lane]


@bare
def reference_flux(duals: Array, jets: Array, a_dx: Array, dim: int, out: Array) -> None:
    """out[column, n, i − 1] = a ∇λᵢ·∇(χS), from `jets` (columns, 4, n)."""
    for column in range(len(out)):
        for i in range(dim):
            for n in range(np.uintp(len(a_dx))):
                product = duals[n, i, 0] * jets[column, 1, n] + duals[n, i, 1] * jets[column, 2, n]
                out[column, n, i] = a_dx[n] * (product + duals[n, i, 2] * jets[column, 3, n])


@functools.cache
def _slopes(dim: int, degree: int, order: int) -> Array:
    """∂ᵢv at the Gauss points, with the shape (points · dim, N)."""
    slopes = bernstein_at_gauss(dim, degree - 1, order) @ derivatives(dim, degree)
    return slopes.transpose(1, 0, 2).reshape(-1, slopes.shape[2])


@functools.cache
def _upper_half_from_moments(dim: int, degree: int) -> sparse.csr_array:
    """The matrix from the moments of a ∇λᵢ·∇λⱼ, i ≤ j, to the upper half of a cell's stiffness matrix."""
    product = _products(dim, degree - 1)
    along = [sparse.csr_array(matrix.T) for matrix in derivatives(dim, degree)]
    blocks = []
    for i, j in zip(*np.triu_indices(dim), strict=True):
        both_slopes = sparse.kron(along[i], along[j], format="csr")
        if i != j:
            both_slopes += sparse.kron(along[j], along[i], format="csr")
        blocks.append(both_slopes @ product)
    size = len(lattice(dim, degree))
    rows, columns = np.triu_indices(size)
    return sparse.hstack(blocks, format="csr")[rows * size + columns]


@functools.cache
def _products(dim: int, degree: int) -> sparse.csr_array:
    """B_α B_β = (c_α c_β / c_{α+β}) B_{α+β}, with c the multinomial coefficients. There is a row for each (α, β)."""
    indices = lattice(dim, degree)
    sums = position_in_lattice(indices[:, None] + indices, 2 * degree).ravel()
    factors = multinomials(dim, degree)
    doubled = multinomials(dim, 2 * degree)
    entries = np.outer(factors, factors).ravel() / doubled[sums]
    return sparse.csr_array((entries, sums, np.arange(len(sums) + 1)), (len(sums), len(doubled)))
