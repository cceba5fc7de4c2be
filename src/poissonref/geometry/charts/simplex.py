"""The reference simplex: lattices, Gauss rules and Bernstein polynomials.

Barycentric coordinates always have four entries, padded with zeros, so that one compiled loop serves each dimension.
"""

import functools
import itertools
import math

import numpy as np

from ...base.arrays import Array
from ...base.compiled import bare, inner
from .vectors import Barycentric, barycentric


@functools.cache
def lattice(dim: int, degree: int) -> Array:
    """The multi-indices α with dim + 1 entries and |α| = degree, with α₁ running fastest."""
    last_fastest = itertools.product(range(degree + 1), repeat=dim)
    tails = [tail[::-1] for tail in last_fastest if sum(tail) <= degree]
    return np.array([(degree - sum(tail), *tail) for tail in tails], dtype=np.int64)


def position_in_lattice(indices: Array, degree: int) -> Array:
    """The row of `lattice` that holds each multi-index."""
    dim = indices.shape[-1] - 1
    place_values = (degree + 1) ** np.arange(dim)  # Read as digits, the rows of the lattice are ascending numbers.
    numbers = lattice(dim, degree)[:, 1:] @ place_values
    return np.searchsorted(numbers, indices[..., 1:] @ place_values)


@functools.cache
def multinomials(dim: int, degree: int) -> Array:
    """|α|! / α! over the lattice."""
    factorials = np.array([float(math.factorial(k)) for k in range(degree + 1)])
    return factorials[degree] / factorials[lattice(dim, degree)].prod(axis=1)


def padded(array: Array, width: int = 4) -> Array:
    """`array` with zeros appended along its last axis."""
    result = np.zeros((*array.shape[:-1], width))
    result[..., : array.shape[-1]] = array
    return result


@functools.cache
def gauss_rule(dim: int, order: int) -> tuple[Array, Array]:
    """The collapsed Gauss–Jacobi rule that is exact to degree 2·order − 1: barycentric points, weights of sum 1."""
    from scipy.special import roots_jacobi

    points = np.ones((1, 1))
    weights = np.ones(1)
    for level in range(dim):
        # A simplex is a cone over the one before, whose section at height h has the measure (1 − h)^level.
        nodes, factors = roots_jacobi(order, level, 0)
        height = np.repeat((nodes + 1) / 2, len(points))[:, None]
        points = np.hstack([np.tile(points, (order, 1)) * (1 - height), height])
        weights = np.outer(factors / factors.sum(), weights).ravel()
    return padded(points), weights


def bernstein(dim: int, degree: int, points: Array) -> Array:
    """The Bernstein polynomials (|α|! / α!) λ^α at barycentric points: one row a point."""
    powers = points[:, : dim + 1, None] ** np.arange(degree + 1)
    table = np.tile(multinomials(dim, degree), (len(points), 1))
    for vertex, exponents in enumerate(lattice(dim, degree).T):
        table *= powers[:, vertex, exponents]
    return table


@functools.cache
def to_bernstein(dim: int, degree: int) -> Array:
    """The matrix from the values of a polynomial on the lattice to its Bernstein coefficients."""
    return np.linalg.inv(bernstein(dim, degree, lattice(dim, degree) / degree))


@functools.cache
def bernstein_at_gauss(dim: int, degree: int, order: int) -> Array:
    """`bernstein` at the points of `gauss_rule`."""
    return bernstein(dim, degree, gauss_rule(dim, order)[0])


@functools.cache
def projection(dim: int, degree: int, order: int) -> Array:
    """The matrix from values at the points of `gauss_rule` to the Bernstein coefficients of their least-squares fit."""
    root_weights = np.sqrt(gauss_rule(dim, order)[1])
    return np.linalg.pinv(bernstein_at_gauss(dim, degree, order) * root_weights[:, None]) * root_weights


@functools.cache
def _raised(dim: int, degree: int) -> Array:
    """For each vertex i and |β| = degree − 1, where β + eᵢ stands in the lattice of this degree."""
    units = np.eye(dim + 1, dtype=np.int64)[:, None]
    return position_in_lattice(lattice(dim, degree - 1) + units, degree)


@functools.cache
def derivatives(dim: int, degree: int) -> Array:
    """For each edge from vertex 0, the matrix from Bernstein coefficients to those of the derivative along it."""
    # Along the edge to vertex i, the coefficient β of the derivative is degree · (c[β + eᵢ] − c[β + e₀]).
    picks = np.eye(len(lattice(dim, degree)))[_raised(dim, degree)]
    return degree * (picks[1:] - picks[0])


@functools.cache
def elevation(dim: int, low: int, high: int) -> Array:
    """The matrix from Bernstein coefficients of degree `low` to those of the same polynomial at degree `high`."""
    if low == high:
        return np.eye(len(lattice(dim, low)))
    # One degree up, B_β = Σᵢ (βᵢ + 1) / high · B_(β + eᵢ).
    lower = lattice(dim, high - 1)
    step = np.zeros((len(lattice(dim, high)), len(lower)))
    step[_raised(dim, high), np.arange(len(lower))] = (lower.T + 1) / high
    return step @ elevation(dim, low, high - 1)


@functools.cache
def to_powers(dim: int, degree: int) -> Array:
    """The matrix from Bernstein coefficients to those of the powers λ₁^α₁ λ₂^α₂ λ₃^α₃: forward differences."""
    from scipy.special import comb

    powers = lattice(dim, degree)[:, 1:]
    signed = comb(powers[:, None], powers) * (-1.0) ** (powers[:, None] - powers)
    return multinomials(dim, degree)[:, None] * signed.prod(axis=2)


def differentiate(coefficients: Array, dim: int, degree: int) -> Array:
    """Bernstein coefficients (cells, components, N) to those of the derivatives (cells, dim · components, N′)."""
    return np.concatenate([coefficients @ matrix.T for matrix in derivatives(dim, degree)], axis=1)


@inner
def _horner(terms: Array, cell: int, component: int, dim: int, degree: int, at: Barycentric) -> float:
    """Σ terms[cell, component, α] λ^α, by Horner's rule in λ₃, λ₂ and λ₁. Unsigned indices need no test of sign."""
    index = terms.shape[2]
    total = 0.0
    for third in range(degree if dim > 2 else 0, -1, -1):
        plane = 0.0
        for second in range(degree - third if dim > 1 else 0, -1, -1):
            line = 0.0
            power = 1.0  # Of λ₀.
            for _ in range(degree - third - second + 1):
                index -= 1
                line = line * at[1] + terms[np.uintp(cell), np.uintp(component), np.uintp(index)] * power
                power *= at[0]
            plane = plane * at[2] + line
        total = total * at[3] + plane
    return total


@bare(fastmath={"contract"})
def _evaluate(terms: Array, dim: int, degree: int, cells: Array, points: Array, out: Array) -> None:
    for i in range(len(cells)):
        at = barycentric(points, i)
        for component in range(out.shape[1]):
            out[i, component] = _horner(terms, cells[i], component, dim, degree, at)


class Polynomials:
    """Polynomials on each cell, from Bernstein coefficients of shape (cells, components, N)."""

    def __init__(self, coefficients: Array, dim: int, degree: int) -> None:
        self.dim = dim
        self.degree = degree
        self.terms = np.ascontiguousarray(coefficients * multinomials(dim, degree))

    def __call__(self, cells: Array, points: Array) -> Array:
        """The values (n, components) at barycentric points of these cells."""
        out = np.empty((len(cells), self.terms.shape[1]))
        _evaluate(self.terms, self.dim, self.degree, cells, points, out)
        return out
