"""The weak form for the remainder R = u − χS:

    ∫ a ∇R·∇v = ⟨f, v⟩ − ∫ a ∇(χS)·∇v    for all v.

It is exact for any S, so flat and curved domains, creases and boundary sources need no terms of their own.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from ..base.compiled import bare, in_parallel
from ..geometry.charts.simplex import (
    bernstein,
    bernstein_at_gauss,
    derivatives,
    elevation,
    gauss_rule,
    lattice,
    multinomials,
    position_in_lattice,
)
from ..geometry.charts.subdivision import each_with_each
from .element import Space
from .equation import Equation
from .lines import line_rule
from .polar import Demands, near, polar_rules
from .potential import Patches, add_jets, mollifier

_BLOCK = 128


class WeakForm(NamedTuple):
    """The discrete problem. The centring weight is b."""

    stiffness: Array  # (cells, N, N)
    load: Array  # (unknowns, columns)
    centring: Array  # (unknowns,) ∫ b v
    cell_centring: Array  # (cells,) ∫ b
    singular_mean: Array  # (columns,) ∫ b χS
    mass: float  # ∫ ρ
    shares: Array  # (cells, 2, points): the share of the volume, and of the mass, at each point of the Gauss rule.


def gauss_order(space: Space) -> int:
    """The Gauss points a direction for a degree."""
    return space.degree + (1 if space.dim == 3 else 2)


def weak_form(equation: Equation, space: Space, patches: Patches, accuracy: float) -> WeakForm:
    """Assemble. The singular integrals are taken to `accuracy`."""
    mesh = space.mesh
    limit = equation.limit
    terms = equation.terms
    source = equation.problem.source_field
    demands = equation.demands(accuracy, gauss_order(space))
    close = near(mesh, patches.cells, terms.centres, patches.terms, demands)
    far = patches.only(~close)
    points, weights = gauss_rule(space.dim, demands.order)
    basis = bernstein_at_gauss(space.dim, space.degree, demands.order)

    size = space.dofs.shape[1]
    stiffness = np.empty((len(mesh), size, size))
    load = np.empty((len(mesh), size, terms.weights.shape[1]))
    integrals = np.empty((len(mesh), size, 2))  # Of the basis against b and against ρ.
    shares = np.empty((len(mesh), 2, len(weights)))

    def on_cells(cells: Array) -> Array:
        shape = (len(cells), len(weights))
        owners, at = each_with_each(cells, points)
        x, duals, volume = mesh.frames(owners, at)
        rho = equation.density(x)
        dx = volume * np.tile(weights, len(cells))
        a = dx * rho**limit.coefficient
        b = dx * rho**limit.centring
        jets = np.zeros((len(x), 4, load.shape[2]))
        add_jets(terms, far, owners, at, x, duals, jets)

        cell_stiffness(space, duals, a, out=stiffness[cells[0] : cells[-1] + 1])
        load[cells] = -cell_flux(space, duals, a, jets)
        if source:
            load[cells, :, 0] += (dx * source(x) * equation.domain.scale**space.dim).reshape(shape) @ basis
        integrals[cells, :, 0] = b.reshape(shape) @ basis
        integrals[cells, :, 1] = (dx * rho).reshape(shape) @ basis
        shares[cells, 0] = dx.reshape(shape)
        shares[cells, 1] = (dx * rho).reshape(shape)
        return b @ jets[:, 0]

    singular_mean = sum(mesh.in_chunks(on_cells, len(weights)))
    centring, masses = space.assemble(integrals).T
    close_load, close_mean = _near_sources(equation, space, patches, close, demands)
    total = space.assemble(load) + close_load
    if not terms.radius:
        total += _point_load(space, equation.atoms.roots, equation.atoms.points, equation.weights)
    if equation.measure:
        total[:, 0] += equation.measure.rho * masses / masses.sum()
        if equation.measure.polylines:
            total += _point_load(space, *line_rule(equation.domain, mesh, equation.measure, space.degree // 2 + 2))
    return WeakForm(
        stiffness=stiffness,
        load=total,
        centring=centring,
        cell_centring=integrals[:, :, 0].sum(axis=1),
        singular_mean=singular_mean + close_mean,
        mass=float(masses.sum()),
        shares=shares / shares.sum(axis=(0, 2), keepdims=True),
    )


def cell_stiffness(space: Space, duals: Array, a: Array, out: Array) -> None:
    """out[cell] = ∫ a ∇v·∇w over the basis, from the geometry and from a·dx at the Gauss points, cell by cell."""
    dim = space.dim
    products = bernstein_at_gauss(dim, 2 * space.degree - 2, gauss_order(space))
    from_moments, mirror = _stiffness_from_moments(dim, space.degree)
    metric = np.empty((dim * (dim + 1) // 2, len(a)))
    _metric(duals, a, dim, metric)
    moments = (metric.reshape(-1, len(products)) @ products).reshape(len(metric), len(out), -1)
    upper_halves = from_moments @ moments.transpose(0, 2, 1).reshape(-1, len(out))
    np.take(np.ascontiguousarray(upper_halves.T), mirror, axis=1, out=out, mode="clip")


def cell_flux(space: Space, duals: Array, a: Array, jets: Array) -> Array:
    """∫ a ∇(χS)·∇v for the basis (cells, N, columns), from the same and the jets of χS."""
    slopes = _slopes(space.dim, space.degree, gauss_order(space))
    columns = jets.shape[2]
    flux = np.empty((columns, len(a), space.dim))
    _flux(duals, jets, a, space.dim, flux)
    vectors = flux.reshape(-1, len(slopes)) @ slopes
    return vectors.reshape(columns, -1, slopes.shape[1]).transpose(1, 2, 0)


@bare
def _metric(duals: Array, a: Array, dim: int, out: Array) -> None:
    """a ∇λᵢ·∇λⱼ for 1 ≤ i ≤ j ≤ dim, one pair a row."""
    row = 0
    for i in range(dim):
        for j in range(i, dim):
            for n in range(len(a)):
                d = duals
                out[row, n] = a[n] * (d[n, i, 0] * d[n, j, 0] + d[n, i, 1] * d[n, j, 1] + d[n, i, 2] * d[n, j, 2])
            row += 1


@bare
def _flux(duals: Array, jets: Array, a: Array, dim: int, out: Array) -> None:
    """out[column, n, i − 1] = a ∇λᵢ·∇(χS)."""
    for n in range(len(a)):
        for i in range(dim):
            x, y, z = a[n] * duals[n, i, 0], a[n] * duals[n, i, 1], a[n] * duals[n, i, 2]
            for column in range(len(out)):
                out[column, n, i] = x * jets[n, 1, column] + y * jets[n, 2, column] + z * jets[n, 3, column]


def _point_load(space: Space, roots: Array, points: Array, weights: Array) -> Array:
    """Σ weights · v(point)."""
    cells, local = space.mesh.descend(roots, points)
    local /= local.sum(axis=1, keepdims=True)  # In a small cell rounding spoils that sum, and with it the charge.
    return _by_owner(space, cells, bernstein(space.dim, space.degree, local), np.arange(len(cells)), weights)


def _by_owner(space: Space, cells: Array, vectors: Array, owners: Array, weights: Array) -> Array:
    """Assemble vectors (n, N) on cells, each times the row of `weights` of its owner."""
    starts = np.arange(0, vectors.size + 1, vectors.shape[1])
    side_by_side = sparse.csc_array((vectors.ravel(), space.dofs[cells].ravel(), starts), (space.size, len(cells)))
    return side_by_side @ weights[owners]


def _near_sources(
    equation: Equation, space: Space, patches: Patches, close: Array, demands: Demands
) -> tuple[Array, Array]:
    """The load and ∫ b χS from the pairs that need a polar rule, with the load of the mollifiers."""
    mesh, dim, degree, limit, terms = space.mesh, space.dim, space.degree, equation.limit, equation.terms
    cells, owners = patches.cells[close], patches.terms[close]
    singly = Patches(np.arange(len(cells) + 1), owners, patches.masks[close])
    unit = terms._replace(weights=np.ones((len(terms.weights), 1)))
    moments, means, indices = np.zeros((len(cells), 4, space.dofs.shape[1])), np.zeros(len(cells)), lattice(dim, degree)
    indices = np.pad(indices, ((0, 0), (0, 3 - dim)))

    def on_pairs(start: int, stop: int) -> None:
        scratch = np.empty((4, degree + 2, _BLOCK))
        for rule in polar_rules(mesh, cells[start:stop], terms.centres[owners[start:stop]], demands):
            pairs, done = rule.pairs + start, slice(start + rule.first, start + rule.first + len(rule.starts) - 1)
            x, duals, volume = mesh.frames(cells[pairs], rule.points)
            rho, dx, jets = equation.density(x), volume * rule.weights, np.zeros((len(x), 4, 1))
            add_jets(unit, singly, pairs, rule.points, x, duals, jets)
            integrands = np.zeros((len(x), 4))
            _flux(duals, jets, dx * rho**limit.coefficient, dim, integrands[None])
            if terms.radius:
                integrands[:, 3] = dx * mollifier(terms, x - terms.centres[owners[pairs]])
            _add_moments(indices, rule.starts, rule.points, integrands, scratch, moments[done])
            means[done] = np.add.reduceat(dx * rho**limit.centring * jets[:, 0, 0], rule.starts[:-1])

    in_parallel(on_pairs, len(cells), chunk=(4096, 64, 16)[dim - 1] * max(1, 16 // degree**2))
    moments *= multinomials(dim, degree)
    slopes = elevation(dim, degree - 1, degree) @ derivatives(dim, degree)
    vectors = -moments[:, :dim].reshape(len(cells), dim * len(indices)) @ slopes.reshape(-1, len(indices))
    load = _by_owner(space, cells, vectors, owners, terms.weights)
    if terms.radius:
        real = owners < len(equation.weights)
        masses = np.bincount(owners[real], moments[real, 3].sum(axis=1), len(equation.weights))
        load += _by_owner(space, cells[real], moments[real, 3], owners[real], equation.weights / masses[:, None])
    return load, means @ terms.weights[owners]


@bare(fastmath={"contract", "reassoc"})
def _add_moments(indices: Array, starts: Array, points: Array, integrands: Array, table: Array, out: Array) -> None:
    """out[pair, j, α] += Σ integrands[:, j] λ^α over the points of each pair."""
    last = table.shape[1] - 1  # table[j] holds the powers of λ_j for a block of points, and then integrand j.
    for pair in range(len(starts) - 1):
        for first in range(starts[pair], starts[pair + 1], _BLOCK):
            count = min(_BLOCK, starts[pair + 1] - first)
            for j in range(4):
                for i in range(count):
                    table[j, 0, i], table[j, 1, i], table[j, last, i] = (
                        1.0,
                        points[first + i, j],
                        integrands[first + i, j],
                    )
                for power in range(2, last):
                    for i in range(count):
                        table[j, power, i] = table[j, power - 1, i] * table[j, 1, i]
            for row in range(len(indices)):
                a, b, c, d = indices[row, 0], indices[row, 1], indices[row, 2], indices[row, 3]
                s0 = s1 = s2 = s3 = 0.0
                for i in range(count):
                    monomial = table[0, a, i] * table[1, b, i] * table[2, c, i] * table[3, d, i]
                    s0 += monomial * table[0, last, i]
                    s1 += monomial * table[1, last, i]
                    s2 += monomial * table[2, last, i]
                    s3 += monomial * table[3, last, i]
                out[pair, 0, row] += s0
                out[pair, 1, row] += s1
                out[pair, 2, row] += s2
                out[pair, 3, row] += s3


@functools.cache
def _slopes(dim: int, degree: int, order: int) -> Array:
    """The derivatives (points · dim, N) of the basis at the Gauss points."""
    slopes = bernstein_at_gauss(dim, degree - 1, order) @ derivatives(dim, degree)
    return slopes.transpose(1, 0, 2).reshape(-1, slopes.shape[2])


@functools.cache
def _stiffness_from_moments(dim: int, degree: int) -> tuple[sparse.csr_array, Array]:
    """The matrix from the Bernstein moments of a ∇λᵢ·∇λⱼ, i ≤ j, to the upper half of a cell's stiffness matrix,
    and the row of it that gives each entry of the whole.

    A product of two Bernstein polynomials is a multiple of a third, so each entry needs only a few moments.
    """
    low, factors = lattice(dim, degree - 1), multinomials(dim, degree - 1)
    sums, wide = position_in_lattice(low[:, None] + low, 2 * degree - 2).ravel(), multinomials(dim, 2 * degree - 2)
    entries = np.outer(factors, factors).ravel() / wide[sums]
    product = sparse.csr_array((entries, sums, np.arange(len(sums) + 1)), (len(sums), len(wide)))
    along = [sparse.csr_array(matrix.T) for matrix in derivatives(dim, degree)]
    blocks = [
        sum(sparse.kron(along[a], along[b], format="csr") for a, b in {(i, j), (j, i)}) @ product
        for i, j in zip(*np.triu_indices(dim), strict=True)
    ]
    size = len(lattice(dim, degree))
    rows, columns = np.triu_indices(size)
    mirror = np.empty((size, size), np.intp)
    mirror[rows, columns] = mirror[columns, rows] = np.arange(len(rows))
    return sparse.hstack(blocks, format="csr")[rows * size + columns], mirror
