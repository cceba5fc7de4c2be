"""The exact map from each cell of a domain's first mesh, its roots, into space.

A root is flat, or polynomial, or bent along rays so that a polytope becomes the unit ball. Positions always have
three coordinates.
"""

import math
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import bare, inner, unexposed
from .simplex import elevation, to_bernstein, to_powers
from .vectors import (
    ZERO,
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
    vector,
)

CORE = 0.5  # A ball's polytope is left flat where its gauge is below this.
_IN_SHELL = (1 + CORE) / 2  # The gauge of a vertex is 0, CORE or 1. This tells the last from the others.
_STRAIGHT = 1e-14  # A bulge below this is rounding.

# Gauss–Newton for the closest point.
_MOST_STEPS = 60  # Enough to reach rounding even if each step only halves the error.
_CURVATURE_OF_BULGE = 30  # A parabola has 8 · bulge / length². The rest is room for higher degrees and short edges.
_ROUNDING = 1e-15  # Of a unit coordinate.
_STALLED = 0.9  # A step that is this share of the one before shows that they overshoot.

# Newton in the plane.
_PLANAR_STEPS = 6  # Three or four are usual.
_LAST_STEP = 1e-7  # The next one would be its square, which is rounding.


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
    coefficients = to_bernstein(dim, degree) @ nodes
    return np.ascontiguousarray(coefficients.transpose(0, 2, 1))


def degree_of(count: int, dim: int) -> int:
    """The degree of the polynomials that have this many coefficients."""
    return next(degree for degree in range(1, count + 1) if math.comb(degree + dim, dim) >= count)


def make_chart(points: Array, cells: Array, control: Array, planes: Array) -> Chart:
    """The chart of a mesh. `control` and `planes` are empty unless it is polynomial or a ball."""
    dim = cells.shape[1] - 1
    four_corners = [*range(dim + 1), *[0] * (3 - dim)]
    vertices = points[cells[:, four_corners]]
    degree = 1
    bulge = np.zeros(len(cells))
    terms = np.zeros((0, 0, 0))
    gauge = np.zeros((0, 4))
    if len(planes):
        gauge = (vertices @ planes.T).max(axis=2)
        bulge[gauge.max(axis=1) > _IN_SHELL] = 1.0
    elif len(control) and dim:
        degree = degree_of(control.shape[2], dim)
        flat = elevation(dim, 1, degree) @ vertices[:, : dim + 1]
        departure = control.transpose(0, 2, 1) - flat
        bulge = np.linalg.norm(departure, axis=2).max(axis=1)  # A polynomial lies in the hull of its coefficients.
        bulge[bulge < _STRAIGHT] = 0.0
        terms = to_powers(dim, degree) @ departure
    return Chart(dim, degree, *map(np.ascontiguousarray, (vertices, bulge, terms, planes, gauge)))


@inner
def flat_simplex(chart: Chart, root: int) -> Simplex:
    """The vertices of a root."""
    v = chart.vertices
    return (
        (v[root, 0, 0], v[root, 0, 1], v[root, 0, 2]),
        (v[root, 1, 0], v[root, 1, 1], v[root, 1, 2]),
        (v[root, 2, 0], v[root, 2, 1], v[root, 2, 2]),
        (v[root, 3, 0], v[root, 3, 1], v[root, 3, 2]),
    )


@inner
def _polynomial_frame(chart: Chart, root: int, at: Barycentric) -> Simplex:
    """The departure from the flat simplex and its three derivatives, by Horner's rule in each variable.

    `line` is a polynomial in λ₁, `plane` in λ₁ and λ₂, and `solid` in all three. A suffix i marks ∂/∂λᵢ.
    """
    terms = chart.terms
    index = terms.shape[1]
    solid = solid_1 = solid_2 = solid_3 = ZERO
    for third in range(chart.degree if chart.dim > 2 else 0, -1, -1):
        plane = plane_1 = plane_2 = ZERO
        for second in range(chart.degree - third if chart.dim > 1 else 0, -1, -1):
            line = line_1 = ZERO
            for _ in range(chart.degree - third - second + 1):
                index -= 1
                row = np.uintp(index)
                term = (terms[root, row, 0], terms[root, row, 1], terms[root, row, 2])
                line_1 = plus(line, at[1], line_1)
                line = plus(term, at[1], line)
            plane_1 = plus(line_1, at[2], plane_1)
            plane_2 = plus(plane, at[2], plane_2)
            plane = plus(line, at[2], plane)
        solid_1 = plus(plane_1, at[3], solid_1)
        solid_2 = plus(plane_2, at[3], solid_2)
        solid_3 = plus(solid, at[3], solid_3)
        solid = plus(plane, at[3], solid)
    return solid, solid_1, solid_2, solid_3


@inner
def _bent_edge(y: Vector, t: float, edge: Vector, rise: float) -> Vector:
    """The derivative of x = y (1 + s (t/|y| − 1)), s = (t − CORE) / (1 − CORE), where the gauge t changes by `rise`."""
    inverse = 1 / math.sqrt(dot(y, y))
    s = (t - CORE) / (1 - CORE)
    excess = t * inverse - 1
    change = rise * excess / (1 - CORE) + s * inverse * (rise - t * dot(y, edge) * inverse * inverse)
    return plus(times(1 + s * excess, edge), change, y)


@unexposed(fastmath={"contract"})
def _curved_frame(chart: Chart, root: int, at: Barycentric, flat: Simplex) -> Simplex:
    """`root_frame` of a curved root, from that of its flat simplex."""
    if len(chart.planes):
        y = flat[0]
        gauges = barycentric(chart.gauge, root)
        t = at[0] * gauges[0] + at[1] * gauges[1] + at[2] * gauges[2] + at[3] * gauges[3]
        stretch = 1 + (t - CORE) / (1 - CORE) * (t / math.sqrt(dot(y, y)) - 1)
        return (
            times(stretch, y),
            _bent_edge(y, t, flat[1], gauges[1] - gauges[0]),
            _bent_edge(y, t, flat[2], gauges[2] - gauges[0]),
            _bent_edge(y, t, flat[3], gauges[3] - gauges[0]),
        )
    departure = _polynomial_frame(chart, root, at)
    return (
        plus(flat[0], 1.0, departure[0]),
        plus(flat[1], 1.0, departure[1]),
        plus(flat[2], 1.0, departure[2]),
        plus(flat[3], 1.0, departure[3]),
    )


@inner
def straighten(chart: Chart, x: Vector) -> tuple[Vector, Vector]:
    """For a ball or sphere: the closest point to x, and the point of the polytope that maps to it."""
    length = math.sqrt(dot(x, x))
    ray = times(1 / length, x) if length > 0 else (1.0, 0.0, 0.0)
    gauge = 0.0
    for face in range(len(chart.planes)):
        gauge = max(gauge, dot(ray, vector(chart.planes, face)))

    is_sphere = chart.gauge[0, 0] > _IN_SHELL  # The first root of a solid ball starts at its centre.
    if length >= 1 or is_sphere:
        return ray, times(1 / gauge, ray)
    if length * gauge <= CORE:
        return x, x

    # In the shell, the point with the gauge t goes to |x| = square · t² + linear · t.
    square = (1 - 1 / gauge) / (1 - CORE)
    linear = 1 / gauge - square * CORE
    t = 2 * length / (linear + math.sqrt(linear * linear + 4 * square * length))
    return x, times(t / gauge, ray)


@inner
def root_frame(chart: Chart, root: int, at: Barycentric) -> Simplex:
    """The position, then the derivatives along the three edges from vertex 0."""
    v = flat_simplex(chart, root)
    flat = (combine(at, v), plus(v[1], -1.0, v[0]), plus(v[2], -1.0, v[0]), plus(v[3], -1.0, v[0]))
    return flat if chart.bulge[root] == 0 else _curved_frame(chart, root, at, flat)


@inner
def _edge(corners: Array, cell: int, corner: int) -> Barycentric:
    """The edge from vertex 0 of a cell, in the root's coordinates λ₁, λ₂ and λ₃."""
    c = corners
    return (
        0.0,
        c[cell, corner, 1] - c[cell, 0, 1],
        c[cell, corner, 2] - c[cell, 0, 2],
        c[cell, corner, 3] - c[cell, 0, 3],
    )


@unexposed(forceinline=True)
def frame(chart: Chart, root: int, corners: Array, cell: int, at: Barycentric) -> Simplex:
    """`root_frame` for a cell, whose vertices have the barycentric coordinates `corners[cell]` in the root."""
    edges = (_edge(corners, cell, np.intp(1)), _edge(corners, cell, np.intp(2)), _edge(corners, cell, np.intp(3)))
    a = corners[cell, 0, 1] + at[1] * edges[0][1] + at[2] * edges[1][1] + at[3] * edges[2][1]
    b = corners[cell, 0, 2] + at[1] * edges[0][2] + at[2] * edges[1][2] + at[3] * edges[2][2]
    c = corners[cell, 0, 3] + at[1] * edges[0][3] + at[2] * edges[1][3] + at[3] * edges[2][3]
    of_root = root_frame(chart, root, (1 - a - b - c, a, b, c))
    return of_root[0], combine(edges[0], of_root), combine(edges[1], of_root), combine(edges[2], of_root)


@unexposed
def project(
    chart: Chart, root: int, corners: Array, cell: int, x: Vector, at: Barycentric, reach: float
) -> tuple[Barycentric, Simplex]:
    """The cell's closest point to x, by Gauss–Newton from `at`, and its tangent simplex there, with x as origin.

    The search is broken off once it is clear that the cell is farther than `reach`.
    """
    flat = flat_simplex(chart, root)
    bulge = chart.bulge[root]
    curvature = _CURVATURE_OF_BULGE * bulge / distance(flat[0], flat[1]) ** 2 if bulge else 0.0
    all_vertices = (2 << chart.dim) - 1
    damping = 1.0
    last_step = math.inf
    for _ in range(_MOST_STEPS):
        local = frame(chart, root, corners, cell, at)
        first = plus(combine((1.0, -at[1], -at[2], -at[3]), local), -1.0, x)
        tangent = (first, plus(first, 1.0, local[1]), plus(first, 1.0, local[2]), plus(first, 1.0, local[3]))
        foot = closest(tangent, all_vertices)
        gap = combine(foot, tangent)
        step = distance(gap, combine(at, tangent))
        away = math.sqrt(dot(gap, gap))

        next_step = curvature * step * (step + away)
        has_converged = next_step < _ROUNDING or step < 2 * _ROUNDING
        if has_converged or away > reach + 2 * step:
            break
        if step > _STALLED * last_step:  # Far from a curved cell the full step can overshoot.
            damping /= 2
        last_step = step
        at = between(at, foot, damping)
    return foot, tangent


@unexposed(fastmath={"contract"})
def invert_in_plane(chart: Chart, root: int, x: Vector, at: Barycentric) -> tuple[Barycentric, bool]:
    """The coordinates of x in a polynomial root of the plane, by Newton from `at`, and whether that converged.

    They are negative if x is outside. This is `project` without the third coordinate and the closest point, and
    several times as fast. Positions are complex numbers here.
    """
    terms = chart.terms
    v = chart.vertices
    origin = complex(v[root, 0, 0], v[root, 0, 1])
    first_edge = complex(v[root, 1, 0], v[root, 1, 1]) - origin
    second_edge = complex(v[root, 2, 0], v[root, 2, 1]) - origin
    target = complex(x[0], x[1]) - origin
    s = at[1]
    t = at[2]
    for _ in range(_PLANAR_STEPS):
        index = terms.shape[1]
        plane = along_s = along_t = 0j
        for second in range(chart.degree, -1, -1):
            line = line_s = 0j
            for _ in range(chart.degree - second + 1):
                index -= 1
                row = np.uintp(index)
                line_s = _added(line, s, line_s)
                line = _added(complex(terms[root, row, 0], terms[root, row, 1]), s, line)
            along_s = _added(line_s, t, along_s)
            along_t = _added(plane, t, along_t)
            plane = _added(line, t, plane)
        along_s += first_edge
        along_t += second_edge
        miss = target - _added(_added(plane, s, first_edge), t, second_edge)

        inverse = 1 / (along_s.conjugate() * along_t).imag
        step_s = inverse * (miss.conjugate() * along_t).imag
        step_t = inverse * (along_s.conjugate() * miss).imag
        s += step_s
        t += step_t
        if abs(step_s) + abs(step_t) < _LAST_STEP:
            return (1 - s - t, s, t, 0.0), True
    return at, False


@inner
def _added(a: complex, factor: float, b: complex) -> complex:
    """a + factor · b, without the work of a complex product."""
    return complex(a.real + factor * b.real, a.imag + factor * b.imag)


@inner
def _duals(dim: int, a: Vector, b: Vector, c: Vector) -> tuple[tuple[Vector, Vector, Vector], float]:
    """The dual basis of a simplex's edges, and its measure."""
    if dim < 2:
        volume = math.sqrt(dot(a, a)) if dim else 1.0
        return (times(1 / (volume * volume), a), ZERO, ZERO), volume
    normal = cross(a, b)
    if dim == 2:  # The unit normal stands in for the third edge, and gets no dual.
        c = times(1 / math.sqrt(dot(normal, normal)), normal)
    det = dot(normal, c)
    duals = times(1 / det, cross(b, c)), times(1 / det, cross(c, a)), times((dim - 2) / det, normal)
    return duals, abs(det) / (2 if dim == 2 else 6)


@bare(fastmath={"contract"})
def _frames(chart: Chart, roots: Array, corners: Array, cells: Array, points: Array, out: Frames) -> None:
    flat_cell = -1  # A run of points in one flat cell shares the frame at its vertex 0.
    local = (ZERO, ZERO, ZERO, ZERO)
    duals = (ZERO, ZERO, ZERO)
    volume = 0.0
    for i in range(len(cells)):
        cell = cells[i]
        at = barycentric(points, i)
        if cell != flat_cell:
            flat_cell = cell if chart.bulge[roots[cell]] == 0 else -1
            local = frame(chart, roots[cell], corners, cell, at if flat_cell < 0 else (1.0, 0.0, 0.0, 0.0))
            duals, volume = _duals(chart.dim, local[1], local[2], local[3])
        x = local[0] if flat_cell < 0 else combine((1.0, at[1], at[2], at[3]), local)
        out.x[i, 0], out.x[i, 1], out.x[i, 2] = x
        out.duals[i, 0, 0], out.duals[i, 0, 1], out.duals[i, 0, 2] = duals[0]
        out.duals[i, 1, 0], out.duals[i, 1, 1], out.duals[i, 1, 2] = duals[1]
        out.duals[i, 2, 0], out.duals[i, 2, 1], out.duals[i, 2, 2] = duals[2]
        out.volume[i] = volume


def frames(chart: Chart, roots: Array, corners: Array, cells: Array, points: Array) -> Frames:
    """The geometry at barycentric `points` of `cells`."""
    out = Frames(np.empty((len(cells), 3)), np.empty((len(cells), 3, 3)), np.empty(len(cells)))
    _frames(chart, roots, corners, np.ascontiguousarray(cells), points, out)  # A strided one would compile it again.
    return out
