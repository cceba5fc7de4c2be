"""The singular part χS of the solution, and its gradient.

S is a sum of terms Φ(x − z) P(x − z), with Φ the fundamental solution, mollified or not, and P a quadratic. Each term
is multiplied by a cut-off χ, which is linear on each cell and 0 or 1 at each vertex.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ...base.arrays import Array
from ...base.compiled import bare, inner, unexposed
from ...base.errors import ConvergenceError
from ...geometry.charts.seams import Seams
from ...geometry.charts.subdivision import Subdivision
from ...geometry.charts.vectors import Vector, dot, plus, times, vector
from .rays import Demands

_TOO_CLOSE = 1.6  # In cell sizes. A cut-off that came closer to its source would itself need finer cells.
_EVERYWHERE = 8.0  # In unit coordinates no two points are so far apart.
_WITHIN_PERIOD = 0.99  # Along a periodic axis, a cut-off ends at this share of the period.
_UNTIED = 1 + math.pi / 1000  # No regular mesh has a vertex at such a multiple of a distance that it knows.
_RUN = 128  # The jets of so many points fit in the fastest cache, in ten columns.
_PROFILE_POINTS = 30  # Beyond a third of its Chebyshev degree, or beyond so many, a profile gains nothing from more.


class Terms(NamedTuple):
    """The terms of S, in unit coordinates."""

    dim: int
    radius: float  # Of the mollifier, or 0.
    table: Array  # See `profile_table`.
    centres: Array  # (terms, 3)
    taylor: Array  # (terms, 9): the coefficients in P − 1 of x, y, z, x², y², z², xy, xz, yz.
    weights: Array  # (terms, columns)


class Patches(NamedTuple):
    """The terms whose cut-off is not zero on each cell, as pairs of a cell and a term."""

    starts: Array  # (cells + 1,) ranges of pairs.
    terms: Array
    masks: Array  # Bit j is set if χ = 1 at vertex j.

    @property
    def cells(self) -> Array:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def only(self, kept: Array) -> "Patches":
        """The pairs that are marked in `kept`."""
        return Patches(np.append(0, np.cumsum(kept))[self.starts], self.terms[kept], self.masks[kept])


def make_patches(mesh: Subdivision, centres: Array, reaches: Array) -> Patches:
    """χ = 1 within a term's reach, and wherever the cells are too large to follow the term themselves.

    On a periodic box the centres must come `with_copies`, and a copy must have the reach of its original.
    """
    vertices = mesh.dim + 1
    if not len(centres) or (np.isinf(reaches).all() and mesh.seams is None):
        terms = np.tile(np.arange(len(centres), dtype=np.int32), len(mesh))
        every_vertex = np.full(len(terms), (1 << vertices) - 1, np.int8)
        return Patches(len(centres) * np.arange(len(mesh) + 1), terms, every_vertex)

    spans = np.zeros(len(mesh.points))
    np.maximum.at(spans, mesh.glued_cells, _TOO_CLOSE * mesh.sizes[:, None])
    if mesh.seams is None:
        is_one = _are_close(mesh.points, spans, centres, reaches)
    else:
        is_one = _are_close_alike(mesh.points, spans, centres, reaches, mesh.seams)
    bits = np.tile(1 << np.arange(vertices), len(mesh))
    starts = np.arange(0, len(bits) + 1, vertices)
    incidence = sparse.csr_array((bits.astype(np.int8), mesh.cells.ravel(), starts), (len(mesh), len(mesh.points)))
    masks = incidence @ sparse.csr_array(is_one, dtype=np.int8)
    return Patches(masks.indptr.astype(np.int64), masks.indices.astype(np.int32), masks.data)


def _are_close(points: Array, spans: Array, centres: Array, reaches: Array) -> sparse.csr_array:
    """(vertices, terms): whether χ = 1."""
    return _within(points, spans, centres) + _within(centres, reaches, points).T


def _are_close_alike(points: Array, spans: Array, centres: Array, reaches: Array, seams: Seams) -> sparse.csr_array:
    """The same on a periodic box. Twins must agree on the copies of a term, or χS would jump at their seam."""
    vertices, terms = _are_close(points, _UNTIED * spans[seams.twins], centres, _UNTIED * reaches).nonzero()
    is_kept = (abs(points[vertices] - centres[terms]) < _UNTIED * _WITHIN_PERIOD * seams.period).all(axis=1)
    vertices = vertices[is_kept]
    counts = np.bincount(vertices, minlength=len(points))
    if (counts != counts[seams.twins]).any():
        raise ConvergenceError(
            "The reference cannot be computed: by rounding, a source's singular part jumps at a periodic seam. Move "
            "the sources a little."
        )
    return sparse.csr_array((np.ones(len(vertices), bool), (vertices, terms[is_kept])), (len(points), len(centres)))


def _within(points: Array, radii: Array, others: Array) -> sparse.csr_array:
    """Whether each of `others` is within the radius of each point."""
    found = cKDTree(others).query_ball_point(points, np.minimum(radii, _EVERYWHERE), return_sorted=False)
    starts = np.cumsum([0, *map(len, found)])
    columns = np.concatenate(found).astype(np.int64)
    return sparse.csr_array((np.ones(len(columns), bool), columns, starts), (len(points), len(others)))


def demands_of_load(terms: Terms, accuracy: float, order: int) -> Demands:
    """What a polar rule has to integrate for ∫ a ∇(χS)·∇v."""
    return Demands(
        accuracy=accuracy,
        order=order,
        radius=terms.radius,
        profile_order=min(terms.table.shape[1] // 3, _PROFILE_POINTS),
        floor=math.sqrt(accuracy) if terms.dim == 2 else 0.0,  # Only there has the integrand a logarithm.
        power=terms.dim - 1.0,
    )


def jets_at(terms: Terms, patches: Patches, cells: Array, points: Array, x: Array, duals: Array) -> Array:
    """χS and the three components of its gradient, (n, 4, columns). The arguments are as for `add_values`."""
    jets = np.zeros((terms.weights.shape[1], 4, len(x)))
    _add_jets(terms, patches, cells, points, x, duals, np.empty((4, _RUN)), jets)
    return jets.T


def mollifier(terms: Terms, offsets: Array) -> Array:
    """φ at offsets (n, 3) from its centre."""
    t = np.sqrt(np.einsum("ni,ni->n", offsets, offsets)) / terms.radius
    values = np.zeros(len(t))
    values[t < 1] = np.polynomial.chebyshev.chebval(2 * t[t < 1] - 1, terms.table[0]) / terms.radius**terms.dim
    return values


@unexposed
def _clenshaw(table: Array, row: int, t: float) -> float:
    """A Chebyshev series on [0, 1]."""
    x = 2 * t - 1
    newer = older = 0.0
    for k in range(table.shape[1] - 1, 0, -1):
        newer, older = table[row, k] + 2 * x * newer - older, newer
    return table[row, 0] + x * newer - older


@inner
def _fundamental(terms: Terms, square: float) -> tuple[float, float]:
    """Φ ∗ φ at a squared distance, and its derivative divided by the distance.

    Φ is −r/2, −log r / 2π or 1 / 4πr. Outside its ball a mollifier changes nothing.
    """
    outer = max(square, terms.radius**2)
    if terms.dim == 2:  # NumPy's functions are infinite on a source even when they run uncompiled.
        value = np.log(outer) * (-0.25 / math.pi)
        slope = (-0.5 / math.pi) / outer
    elif terms.dim == 3:
        inverse = 1 / np.sqrt(outer)
        value = (0.25 / math.pi) * inverse
        slope = -value * inverse * inverse
    else:
        value = -0.5 * math.sqrt(outer)
        slope = -0.5 / math.sqrt(outer) if outer else 0.0
    if square < outer:
        t = math.sqrt(square / outer)
        height = terms.radius**-terms.dim
        value += outer * height * _clenshaw(terms.table, np.intp(2), t)
        slope = -height * _clenshaw(terms.table, np.intp(1), t)
    return value, slope


@inner
def _quadratic(taylor: Array, term: int, x: Vector) -> tuple[float, Vector]:
    """P and its gradient."""
    c = taylor
    linear = (c[term, 0], c[term, 1], c[term, 2])
    second = (
        2 * c[term, 3] * x[0] + c[term, 6] * x[1] + c[term, 7] * x[2],
        2 * c[term, 4] * x[1] + c[term, 6] * x[0] + c[term, 8] * x[2],
        2 * c[term, 5] * x[2] + c[term, 7] * x[0] + c[term, 8] * x[1],
    )
    return 1 + dot(plus(linear, 0.5, second), x), plus(linear, 1.0, second)


@inner
def _cut_off(mask: int, points: Array, i: int) -> float:
    """χ = Σ λⱼ over the vertices j in the mask."""
    low = (mask & 1) * points[i, 0] + (mask >> 1 & 1) * points[i, 1]
    return low + (mask >> 2 & 1) * points[i, 2] + (mask >> 3 & 1) * points[i, 3]


@bare(fastmath={"contract"})
def add_values(terms: Terms, patches: Patches, cells: Array, points: Array, x: Array, out: Array) -> None:
    """Add χS to `out` (n, columns). The points have barycentric coordinates `points` in `cells`, and positions x."""
    every_vertex = (2 << terms.dim) - 1
    for i in range(np.uintp(len(cells))):
        for pair in range(patches.starts[cells[i]], patches.starts[cells[i] + 1]):
            term = np.uintp(patches.terms[np.uintp(pair)])
            mask = patches.masks[np.uintp(pair)]
            offset = plus(vector(x, i), -1.0, vector(terms.centres, term))
            value = _fundamental(terms, dot(offset, offset))[0] * _quadratic(terms.taylor, term, offset)[0]
            if mask != every_vertex:
                value *= _cut_off(mask, points, i)
            for column in range(out.shape[1]):
                if terms.weights[term, column] != 0:  # The value is infinite on the source.
                    out[i, column] += value * terms.weights[term, column]


@bare(fastmath={"contract"})
def _add_jets(
    terms: Terms, patches: Patches, cells: Array, points: Array, x: Array, duals: Array, jet: Array, out: Array
) -> None:
    """Add to out[column, :, i]. A term's `jet` is found on a run of points in a cell, and goes to each column."""
    every_vertex = (2 << terms.dim) - 1
    first = np.uintp(0)
    while first < len(cells):
        cell = cells[first]
        count = np.uintp(1)
        while count < jet.shape[1] and first + count < len(cells) and cells[first + count] == cell:
            count += np.uintp(1)

        for pair in range(patches.starts[cell], patches.starts[cell + 1]):
            term = np.uintp(patches.terms[pair])
            mask = patches.masks[pair]
            for j in range(count):
                i = first + j
                offset = plus(vector(x, i), -1.0, vector(terms.centres, term))
                radial, slope = _fundamental(terms, dot(offset, offset))
                factor, rise = _quadratic(terms.taylor, term, offset)
                value = radial * factor
                gradient = plus(times(radial, rise), slope * factor, offset)
                if mask != every_vertex:
                    cut = _cut_off(mask, points, i)
                    gradient = times(cut, gradient)
                    for row in range(3):  # S ∇χ. The duals beyond the dimension are zero.
                        step = (mask >> (row + 1) & 1) - (mask & 1)
                        gradient = plus(gradient, step * value, (duals[i, row, 0], duals[i, row, 1], duals[i, row, 2]))
                    value *= cut
                jet[0, j] = value
                jet[1, j], jet[2, j], jet[3, j] = gradient

            for column in range(len(out)):
                weight = terms.weights[term, column]
                for row in range(len(jet) * (weight != 0)):  # The jet is infinite on the source.
                    for j in range(count):
                        out[column, row, first + j] += weight * jet[row, j]
        first += count
