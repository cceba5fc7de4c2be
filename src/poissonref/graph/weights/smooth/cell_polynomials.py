"""Σ_y P(|x − y|²) u(y) over a cell in the plane, for a polynomial P. It is a polynomial in x, of twice the degree.

Lengths are in units of ε, and from the middle of the cell, so that nothing large cancels.
"""

import math
from typing import Any

import numpy as np

from ....base.arrays import Array
from ....base.compiled import compiled, in_parallel, inner
from ....base.lanes import WIDTH, choose, load, multiply_add, store, total, zeros
from ...neighbours.reach import Search, leaf_lanes
from ...neighbours.tree import UPPER

DEGREE = 5
"""That of P. A lower one needs a much finer grid for the rest of the kernel, and a higher one slows every cell.

`cell_sum` has one line for each power up to twice this.
"""

ORDER = 2 * DEGREE + 1
POWERS = [(a, b) for a in range(ORDER) for b in range(ORDER - a)]
TERMS = len(POWERS)

CELLS_A_CHUNK = 2048


def translation(powers: Array) -> Array:
    """The matrix from a cell's moments Σ u y₁ᵃ y₂ᵇ to the terms of its polynomial, for P(s) = Σ powers[k] sᵏ."""
    in_plane = np.zeros((2 * ORDER, 2 * ORDER))  # P(z₁² + z₂²), by the powers of z₁ and z₂.
    for k, coefficient in enumerate(powers):
        for j in range(k + 1):
            in_plane[2 * j, 2 * (k - j)] = coefficient * math.comb(k, j)

    def entry(a: int, b: int, i: int, j: int) -> float:
        return (-1) ** (a + b) * math.comb(a + i, a) * math.comb(b + j, b) * in_plane[a + i, b + j]

    return np.array([[entry(*of_y, *of_x) for of_x in POWERS] for of_y in POWERS])


def cell_polynomials(search: Search, u: Array, matrix: Array) -> Array:
    """The terms for each column of `u` and each cell that may be taken whole. `u` is padded to whole leaves."""
    terms = np.empty((len(u), len(search.spans), TERMS))

    def fill(start: int, stop: int) -> None:
        moments = np.zeros((stop - start, TERMS))
        for column, values in enumerate(u):
            _moments(start, stop, search, values, np.empty((TERMS, WIDTH)), moments)
            np.matmul(moments, matrix, out=terms[column, start:stop])

    in_parallel(fill, len(search.spans), chunk=CELLS_A_CHUNK)
    return terms


@inner
def _from_middle(search: Search, cell: int, points: Any) -> tuple[Any, Any]:
    """The offsets of a leaf's points from the middle of a cell."""
    scale = math.sqrt(search.reach.inverse)
    x = points[0] - (search.boxes[cell, 0] + search.boxes[cell, UPPER]) / 2
    y = points[1] - (search.boxes[cell, 1] + search.boxes[cell, UPPER + 1]) / 2
    return x * scale, y * scale


@compiled
def _moments(start: int, stop: int, search: Search, u: Array, sums: Array, out: Array) -> None:
    """Those of some cells, each from its own points. `sums` is room for the lanes of each moment."""
    for cell in range(start, stop):
        if not search.whole[cell]:
            continue
        for term in range(TERMS):
            store(sums, WIDTH * term, zeros())
        first = search.spans[cell, 0]
        for leaf in range(first, first + search.spans[cell, 1]):
            x, y = _from_middle(search, cell, leaf_lanes(search.leaves, leaf))
            _add_powers(sums, choose(x, np.inf, x, 0.0), choose(y, np.inf, y, 0.0), load(u, WIDTH * leaf))
        for term in range(TERMS):
            out[cell - start, term] = total(load(sums, WIDTH * term))


@inner
def _add_powers(sums: Array, x: Any, y: Any, values: Any) -> None:
    """Add values · xᵃ yᵇ to the row of each pair of `POWERS`."""
    place = 0
    for a in range(ORDER):
        product = values
        for _ in range(ORDER - a):
            store(sums, place, load(sums, place) + product)
            product = product * y
            place += WIDTH
        values = values * x


@inner
def cell_sum(search: Search, terms: Array, column: int, cell: int, points: Any) -> Any:
    """A cell's polynomial at a leaf's points, by Horner's rule in both coordinates.

    The rows are written out, since the compiler unrolls each short loop but not a nest of them.
    """
    x, y = _from_middle(search, cell, points)
    of_cell = terms[np.uint64(column), np.uint64(cell)]
    value = _row(of_cell, 10, y)
    value = multiply_add(value, x, _row(of_cell, 9, y))
    value = multiply_add(value, x, _row(of_cell, 8, y))
    value = multiply_add(value, x, _row(of_cell, 7, y))
    value = multiply_add(value, x, _row(of_cell, 6, y))
    value = multiply_add(value, x, _row(of_cell, 5, y))
    value = multiply_add(value, x, _row(of_cell, 4, y))
    value = multiply_add(value, x, _row(of_cell, 3, y))
    value = multiply_add(value, x, _row(of_cell, 2, y))
    value = multiply_add(value, x, _row(of_cell, 1, y))
    return multiply_add(value, x, _row(of_cell, 0, y))


@inner
def _row(terms: Array, power: int, y: Any) -> Any:
    """The polynomial in y that multiplies this power of x."""
    first = power * ORDER - power * (power - 1) // 2
    last = first + ORDER - power - 1
    value = zeros() + terms[last]
    for term in range(last - 1, first - 1, -1):
        value = multiply_add(value, y, terms[term])
    return value
