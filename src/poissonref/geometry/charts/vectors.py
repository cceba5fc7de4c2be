"""Vectors as tuples, for compiled loops, and the point of a simplex that is closest to the origin."""

import math

from ...base.arrays import Array
from ...base.compiled import inner, unexposed

Vector = tuple[float, float, float]
Barycentric = tuple[float, float, float, float]
Simplex = tuple[Vector, Vector, Vector, Vector]

ZERO = (0.0, 0.0, 0.0)
_NO_STEP = (0.0, 0.0, 0.0, 0.0)


@inner
def vector(array: Array, row: int) -> Vector:
    return array[row, 0], array[row, 1], array[row, 2]


@inner
def barycentric(array: Array, row: int) -> Barycentric:
    return array[row, 0], array[row, 1], array[row, 2], array[row, 3]


@inner
def vertex(index: int) -> Barycentric:
    """The barycentric coordinates of a vertex."""
    return 1.0 * (index == 0), 1.0 * (index == 1), 1.0 * (index == 2), 1.0 * (index == 3)


@inner
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def times(factor: float, a: Vector) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@inner
def plus(a: Vector, factor: float, b: Vector) -> Vector:
    """a + factor · b."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inner
def distance(a: Vector, b: Vector) -> float:
    gap = plus(a, -1.0, b)
    return math.sqrt(dot(gap, gap))


@inner
def between(a: Barycentric, b: Barycentric, t: float) -> Barycentric:
    """a + t · (b − a)."""
    return a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1]), a[2] + t * (b[2] - a[2]), a[3] + t * (b[3] - a[3])


@inner
def combine(at: Barycentric, simplex: Simplex) -> Vector:
    """Σ λᵢ vᵢ."""
    return plus(plus(plus(times(at[0], simplex[0]), at[1], simplex[1]), at[2], simplex[2]), at[3], simplex[3])


@unexposed
def _foot(simplex: Simplex, face: int) -> Barycentric:
    """The point closest to the origin in the span of a face, by Gram–Schmidt. Bit i of `face` selects vertex i.

    Each vector in space is followed in barycentric coordinates by its `step`.
    """
    first = 0
    while not face >> first & 1:
        first += 1
    position = simplex[first]
    at = vertex(first)

    # The two latest orthonormal directions.
    older = newer = ZERO
    older_step = newer_step = _NO_STEP
    for other in range(first + 1, 4):
        if not face >> other & 1:
            continue
        edge = plus(simplex[other], -1.0, simplex[first])
        step = _shifted(vertex(other), -1.0, vertex(first))
        edge, step = _without_part(edge, step, older, older_step)
        edge, step = _without_part(edge, step, newer, newer_step)

        older = newer
        older_step = newer_step
        scale = 1 / math.sqrt(dot(edge, edge))
        newer = times(scale, edge)
        newer_step = _shifted(_NO_STEP, scale, step)
        position, at = _without_part(position, at, newer, newer_step)
    return at


@inner
def _without_part(a: Vector, step: Barycentric, unit: Vector, unit_step: Barycentric) -> tuple[Vector, Barycentric]:
    """a − (a · unit) unit, in space and in barycentric coordinates."""
    along = dot(a, unit)
    return plus(a, -along, unit), _shifted(step, -along, unit_step)


@inner
def _shifted(a: Barycentric, factor: float, b: Barycentric) -> Barycentric:
    """a + factor · b."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2], a[3] + factor * b[3]


@unexposed
def closest(simplex: Simplex, face: int) -> Barycentric:
    """The point of a face that is closest to the origin. Bit i of `face` selects vertex i.

    It is the closest among the feet on the face and on its own faces that lie within them.
    """
    best = vertex(0)
    least_square = math.inf
    part = face
    while part:
        at = _foot(simplex, part)
        if at[0] >= 0 and at[1] >= 0 and at[2] >= 0 and at[3] >= 0:
            if part == face:
                return at
            position = combine(at, simplex)
            square = dot(position, position)
            if square < least_square:
                best = at
                least_square = square
        part = (part - 1) & face  # The next smaller subset of the bits.
    return best
