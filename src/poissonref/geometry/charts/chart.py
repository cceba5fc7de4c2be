"""The exact map from each cell of a domain's first mesh, its roots, into space.

A root is flat, or polynomial, or bent along rays so that a polytope becomes the unit ball. Positions always have
three coordinates.
"""

import math
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import bare, inner
from .simplex import bernstein, elevation, lattice, to_powers
from .vectors import (
    Barycentric,
    Simplex,
    Vector,
    barycentric,
    between,
    closest,
    combine,
    cross,
    distance,
    dot,
    plus,
    times,
)

CORE = 0.5  # A ball's polytope is left flat where its gauge is below this.


class Chart(NamedTuple):
    """The roots, as compiled loops need them."""

    dim: int
    degree: int  # Of the polynomial roots.
    vertices: Array  # (roots, 4, 3) of the flat simplices. Unused rows repeat vertex 0.
    bulge: Array  # (roots,) a bound on the distance from the flat simplex. Zero marks a flat root.
    terms: Array  # (roots, N, 3): the departure from the flat simplex, in powers of λ₁, λ₂ and λ₃.
    planes: Array  # (faces, 3): the polytope of a ball is {y: planes · y ≤ 1}. Empty for other domains.
    gauge: Array  # (roots, 4): max(planes · y) at the vertices.


class Frames(NamedTuple):
    """The geometry at points of cells."""

    x: Array  # (n, 3) positions.
    duals: Array  # (n, 3, 3): row i is the gradient of barycentric coordinate i + 1.
    volume: Array  # (n,) the measure of the tangent simplex.


def control_points(nodes: Array, dim: int) -> Array:
    """The Bernstein coefficients (roots, 3, N) of the maps that pass through `nodes` at the lattice points."""
    degree = degree_of(nodes.shape[1], dim)
    table = bernstein(dim, degree, lattice(dim, degree) / degree)
    return np.ascontiguousarray((np.linalg.inv(table) @ nodes).transpose(0, 2, 1))


def degree_of(count: int, dim: int) -> int:
    """The degree of the polynomials that have this many coefficients."""
    return next(degree for degree in range(1, count + 1) if math.comb(degree + dim, dim) >= count)


def make_chart(points: Array, cells: Array, control: Array, planes: Array) -> Chart:
    """The chart of a mesh. `control` and `planes` are empty unless it is polynomial or a ball."""
    dim = cells.shape[1] - 1
    vertices = points[cells[:, [*range(dim + 1), *[0] * (3 - dim)]]]
    degree, bulge, gauge = 1, np.zeros(len(cells)), np.zeros((0, 4))
    terms = np.zeros((0, 0, 0))
    if len(planes):
        gauge = (vertices @ planes.T).max(axis=2)
        bulge[gauge.max(axis=1) > (1 + CORE) / 2] = 1.0
    elif len(control) and dim:
        degree = degree_of(control.shape[2], dim)
        departure = control.transpose(0, 2, 1) - elevation(dim, 1, degree) @ vertices[:, : dim + 1]
        bulge = np.linalg.norm(departure, axis=2).max(axis=1)
        bulge[bulge < 1e-14] = 0.0
        terms = to_powers(dim, degree) @ departure
    return Chart(dim, degree, *map(np.ascontiguousarray, (vertices, bulge, terms, planes, gauge)))


@inner
def flat_simplex(chart: Chart, root: int) -> Simplex:
    v = chart.vertices
    return (
        (v[root, 0, 0], v[root, 0, 1], v[root, 0, 2]),
        (v[root, 1, 0], v[root, 1, 1], v[root, 1, 2]),
        (v[root, 2, 0], v[root, 2, 1], v[root, 2, 2]),
        (v[root, 3, 0], v[root, 3, 1], v[root, 3, 2]),
    )


@inner
def _polynomial_frame(chart: Chart, root: int, at: Barycentric) -> Simplex:
    """The departure from the flat simplex and its three derivatives, by Horner's rule in each variable."""
    index, zero = chart.terms.shape[1], (0.0, 0.0, 0.0)
    solid = solid_1 = solid_2 = solid_3 = zero
    for third in range(chart.degree if chart.dim > 2 else 0, -1, -1):
        plane = plane_1 = plane_2 = zero
        for second in range(chart.degree - third if chart.dim > 1 else 0, -1, -1):
            line = line_1 = zero
            for _ in range(chart.degree - third - second + 1):
                index -= 1
                row, terms = np.uintp(index), chart.terms
                term = (terms[root, row, 0], terms[root, row, 1], terms[root, row, 2])
                line, line_1 = plus(term, at[1], line), plus(line, at[1], line_1)
            plane_1, plane_2 = plus(line_1, at[2], plane_1), plus(plane, at[2], plane_2)
            plane = plus(line, at[2], plane)
        solid_1, solid_2 = plus(plane_1, at[3], solid_1), plus(plane_2, at[3], solid_2)
        solid, solid_3 = plus(plane, at[3], solid), plus(solid, at[3], solid_3)
    return solid, solid_1, solid_2, solid_3


@inner
def _bent_edge(y: Vector, t: float, edge: Vector, rise: float) -> Vector:
    """The derivative of x = y (1 + s (t/|y| − 1)), s = (t − CORE) / (1 − CORE), where the gauge t changes by `rise`."""
    inverse = 1 / math.sqrt(dot(y, y))
    s, excess = (t - CORE) / (1 - CORE), t * inverse - 1
    change = rise * excess / (1 - CORE) + s * inverse * (rise - t * dot(y, edge) * inverse * inverse)
    return plus(times(1 + s * excess, edge), change, y)


@bare(fastmath={"contract"})
def _curved_frame(chart: Chart, root: int, at: Barycentric, flat: Simplex) -> Simplex:
    if len(chart.planes):
        y, g = flat[0], barycentric(chart.gauge, root)
        t = at[0] * g[0] + at[1] * g[1] + at[2] * g[2] + at[3] * g[3]
        return (
            times(1 + (t - CORE) / (1 - CORE) * (t / math.sqrt(dot(y, y)) - 1), y),
            _bent_edge(y, t, flat[1], g[1] - g[0]),
            _bent_edge(y, t, flat[2], g[2] - g[0]),
            _bent_edge(y, t, flat[3], g[3] - g[0]),
        )
    x, a, b, c = _polynomial_frame(chart, root, at)
    return plus(flat[0], 1.0, x), plus(flat[1], 1.0, a), plus(flat[2], 1.0, b), plus(flat[3], 1.0, c)


@inner
def straighten(chart: Chart, x: Vector) -> tuple[Vector, Vector]:
    """For a ball or sphere: the closest point to x, and the point of the polytope that maps to it."""
    length = math.sqrt(dot(x, x))
    ray = times(1 / length, x) if length > 0 else (1.0, 0.0, 0.0)
    gauge = 0.0
    for face in range(len(chart.planes)):
        gauge = max(gauge, dot(ray, (chart.planes[face, 0], chart.planes[face, 1], chart.planes[face, 2])))
    if length >= 1 or chart.gauge[0, 0] > (1 + CORE) / 2:  # The first root of a solid ball starts at its centre.
        return ray, times(1 / gauge, ray)
    if length * gauge <= CORE:
        return x, x
    square = (1 - 1 / gauge) / (1 - CORE)  # |x| = square · t² + linear · t
    linear = 1 / gauge - square * CORE
    return x, times(2 * length / (linear + math.sqrt(linear * linear + 4 * square * length)) / gauge, ray)


@inner
def root_frame(chart: Chart, root: int, at: Barycentric) -> Simplex:
    """The position, then the derivatives along the three edges from vertex 0."""
    v = flat_simplex(chart, root)
    flat = (combine(at, v), plus(v[1], -1.0, v[0]), plus(v[2], -1.0, v[0]), plus(v[3], -1.0, v[0]))
    return flat if chart.bulge[root] == 0 else _curved_frame(chart, root, at, flat)


@inner
def _edge(corners: Array, cell: int, corner: int) -> Barycentric:
    c = corners
    return (
        0.0,
        c[cell, corner, 1] - c[cell, 0, 1],
        c[cell, corner, 2] - c[cell, 0, 2],
        c[cell, corner, 3] - c[cell, 0, 3],
    )


@bare(forceinline=True)
def frame(chart: Chart, root: int, corners: Array, cell: int, at: Barycentric) -> Simplex:
    """`root_frame` for a cell, whose vertices have the barycentric coordinates `corners[cell]` in the root."""
    edges = (_edge(corners, cell, np.intp(1)), _edge(corners, cell, np.intp(2)), _edge(corners, cell, np.intp(3)))
    a = corners[cell, 0, 1] + at[1] * edges[0][1] + at[2] * edges[1][1] + at[3] * edges[2][1]
    b = corners[cell, 0, 2] + at[1] * edges[0][2] + at[2] * edges[1][2] + at[3] * edges[2][2]
    c = corners[cell, 0, 3] + at[1] * edges[0][3] + at[2] * edges[1][3] + at[3] * edges[2][3]
    whole = root_frame(chart, root, (1 - a - b - c, a, b, c))
    return whole[0], combine(edges[0], whole), combine(edges[1], whole), combine(edges[2], whole)


@bare
def project(
    chart: Chart, root: int, corners: Array, cell: int, x: Vector, at: Barycentric, reach: float
) -> tuple[Barycentric, Simplex]:
    """The cell's closest point to x, by Gauss–Newton from `at`, and its tangent simplex there, with x as origin.

    The search is broken off once it is clear that the cell is farther than `reach`.
    """
    damping, latest, flat = 1.0, math.inf, flat_simplex(chart, root)
    curvature = 30 * chart.bulge[root] / distance(flat[0], flat[1]) ** 2 if chart.bulge[root] else 0.0
    for _ in range(60):
        local = frame(chart, root, corners, cell, at)
        first = plus(combine((1.0, -at[1], -at[2], -at[3]), local), -1.0, x)
        tangent = (first, plus(first, 1.0, local[1]), plus(first, 1.0, local[2]), plus(first, 1.0, local[3]))
        foot = closest(tangent, (2 << chart.dim) - 1)
        gap = combine(foot, tangent)
        step, away = distance(gap, combine(at, tangent)), math.sqrt(dot(gap, gap))
        if curvature * step * (step + away) < 1e-15 or step < 2e-15 or away > reach + 2 * step:
            break
        if step > 0.9 * latest:  # Far from a curved cell the full step can overshoot.
            damping /= 2
        latest, at = step, between(at, foot, damping)
    return foot, tangent


@inner
def _duals(dim: int, a: Vector, b: Vector, c: Vector) -> tuple[tuple[Vector, Vector, Vector], float]:
    """The dual basis of a simplex's edges, and its measure."""
    if dim < 2:
        volume = math.sqrt(dot(a, a)) if dim else 1.0
        return (times(1 / (volume * volume), a), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)), volume
    normal = cross(a, b)
    if dim == 2:
        c = times(1 / math.sqrt(dot(normal, normal)), normal)
    det = dot(normal, c)
    duals = times(1 / det, cross(b, c)), times(1 / det, cross(c, a)), times((dim - 2) / det, normal)
    return duals, abs(det) / (2 if dim == 2 else 6)


@bare(fastmath={"contract"})
def _frames(chart: Chart, roots: Array, corners: Array, cells: Array, points: Array, out: Frames) -> None:
    flat_cell, zero = -1, (0.0, 0.0, 0.0)
    local, duals, volume = (zero, zero, zero, zero), (zero, zero, zero), 0.0
    for i in range(len(cells)):
        cell, at = cells[i], barycentric(points, i)
        if cell != flat_cell:  # A run of points in one flat cell shares the frame at its vertex 0.
            flat_cell = cell if chart.bulge[roots[cell]] == 0 else -1
            local = frame(chart, roots[cell], corners, cell, at if flat_cell < 0 else (1.0, 0.0, 0.0, 0.0))
            duals, volume = _duals(chart.dim, local[1], local[2], local[3])
        out.x[i, 0], out.x[i, 1], out.x[i, 2] = (
            local[0] if flat_cell < 0 else combine((1.0, at[1], at[2], at[3]), local)
        )
        out.duals[i, 0, 0], out.duals[i, 0, 1], out.duals[i, 0, 2] = duals[0]
        out.duals[i, 1, 0], out.duals[i, 1, 1], out.duals[i, 1, 2] = duals[1]
        out.duals[i, 2, 0], out.duals[i, 2, 1], out.duals[i, 2, 2] = duals[2]
        out.volume[i] = volume


def frames(chart: Chart, roots: Array, corners: Array, cells: Array, points: Array) -> Frames:
    """The geometry at barycentric `points` of `cells`."""
    out = Frames(np.empty((len(cells), 3)), np.empty((len(cells), 3, 3)), np.empty(len(cells)))
    _frames(chart, roots, corners, cells, points, out)
    return out
