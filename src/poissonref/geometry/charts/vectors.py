"""Vectors as tuples, for compiled loops, and the point of a simplex that is closest to the origin."""

import math

from ...base.arrays import Array
from ...base.compiled import bare, inner

Vector = tuple[float, float, float]
Barycentric = tuple[float, float, float, float]
Simplex = tuple[Vector, Vector, Vector, Vector]


@inner
def vector(array: Array, row: int) -> Vector:
    return array[row, 0], array[row, 1], array[row, 2]


@inner
def barycentric(array: Array, row: int) -> Barycentric:
    return array[row, 0], array[row, 1], array[row, 2], array[row, 3]


@inner
def vertex(index: int) -> Barycentric:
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
    return a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1]), a[2] + t * (b[2] - a[2]), a[3] + t * (b[3] - a[3])


@inner
def combine(at: Barycentric, simplex: Simplex) -> Vector:
    """Σ λᵢ vᵢ."""
    return plus(plus(plus(times(at[0], simplex[0]), at[1], simplex[1]), at[2], simplex[2]), at[3], simplex[3])


@bare
def _foot(simplex: Simplex, face: int) -> Barycentric:
    """The point closest to the origin in the span of a face, by Gram–Schmidt. Bit i of `face` selects vertex i."""
    first = 0
    while not face >> first & 1:
        first += 1
    at, position = vertex(first), simplex[first]
    none = (0.0, 0.0, 0.0, 0.0)
    # The two latest orthonormal directions, each in space and in barycentric coordinates.
    older, older_step, newer, newer_step = (0.0, 0.0, 0.0), none, (0.0, 0.0, 0.0), none
    for other in range(first + 1, 4):
        if face >> other & 1:
            edge = plus(simplex[other], -1.0, simplex[first])
            step = _shifted(vertex(other), -1.0, vertex(first))
            along = dot(edge, older)
            edge, step = plus(edge, -along, older), _shifted(step, -along, older_step)
            along = dot(edge, newer)
            edge, step = plus(edge, -along, newer), _shifted(step, -along, newer_step)
            scale = 1 / math.sqrt(dot(edge, edge))
            older, older_step = newer, newer_step
            newer, newer_step = times(scale, edge), _shifted(none, scale, step)
            along = dot(position, newer)
            position, at = plus(position, -along, newer), _shifted(at, -along, newer_step)
    return at


@inner
def _shifted(a: Barycentric, factor: float, b: Barycentric) -> Barycentric:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2], a[3] + factor * b[3]


@bare
def closest(simplex: Simplex, face: int) -> Barycentric:
    """The point of a face that is closest to the origin. Bit i of `face` selects vertex i."""
    best, least = vertex(0), math.inf
    part = face
    while part:
        at = _foot(simplex, part)
        if at[0] >= 0 and at[1] >= 0 and at[2] >= 0 and at[3] >= 0:
            if part == face:
                return at
            position = combine(at, simplex)
            if dot(position, position) < least:
                best, least = at, dot(position, position)
        part = (part - 1) & face
    return best
