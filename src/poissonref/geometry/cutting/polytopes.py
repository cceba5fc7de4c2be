"""Convex polytopes that share vertices: cut by planes, and then split into simplices without further vertices.

Cutting simplices one plane at a time would leave a sliver for each diagonal that a plane crosses. SciPy's half-space
intersection would treat each polytope alone, so that two neighbours need not agree on their common face.
"""

import functools
import itertools
import operator
from collections.abc import Iterator

import numpy as np

from ...base.arrays import Array

# For each vertex, one bit for each bounding plane that it lies on.
Polytope = dict[int, int]

FIRST_FREE_BIT = 6  # Those below belong to the sides of a box or a simplex.

# Vertices are ordered along this direction. It splits a box as Kuhn does, and both faces of a thin wall alike.
_DIRECTION = np.sqrt([2.0, 3.0, 5.0])


def simplex(vertices: list[int]) -> Polytope:
    """Each vertex lies on all sides but the opposite one."""
    all_sides = (1 << len(vertices)) - 1
    return {vertex: all_sides ^ (1 << corner) for corner, vertex in enumerate(vertices)}


def box(lower: Array, upper: Array) -> tuple[Array, Polytope]:
    """The corners of a box in space, and its polytope."""
    choices = list(itertools.product((0, 1), repeat=3))
    sides = [sum(1 << (2 * axis + end) for axis, end in enumerate(ends)) for ends in choices]
    return np.where(choices, upper, lower), dict(enumerate(sides))


def halved(points: Array, polytopes: list[Polytope], heights: Array, bit: int) -> tuple[Array, list[Polytope]]:
    """The points and the polytopes after a cut by the plane above which the points have these heights."""
    signs = np.sign(heights).tolist()
    crossings: dict[tuple[int, int], int] = {}  # The new vertex on each edge.
    result = []
    for polytope in polytopes:
        above = {vertex: sides for vertex, sides in polytope.items() if signs[vertex] > 0}
        below = {vertex: sides for vertex, sides in polytope.items() if signs[vertex] < 0}
        if not (above and below):
            result.append(polytope)
            continue
        section = {vertex: sides | bit for vertex, sides in polytope.items() if signs[vertex] == 0}
        for high, low in itertools.product(above, below):
            common = above[high] & below[low]
            is_edge = sum(sides & common == common for sides in polytope.values()) == 2
            if is_edge:
                section[crossings.setdefault((high, low), len(points) + len(crossings))] = common | bit
        result += [above | section, below | section]

    highs, lows = np.array(list(crossings), np.int64).reshape(-1, 2).T
    shares = heights[highs] / (heights[highs] - heights[lows])
    new_points = points[highs] + shares[:, None] * (points[lows] - points[highs])
    return np.vstack([points, new_points]), result


def simplices(points: Array, polytopes: list[Polytope], dim: int) -> Array:
    """The pulling triangulation, with ascending rows. It depends only on each face itself, so it is conforming."""
    depths = (points @ _DIRECTION).tolist()
    cells: list[tuple[int, ...]] = []
    for polytope in polytopes:
        cells += _cones(polytope, tuple(sorted(polytope, key=lambda vertex: (depths[vertex], vertex))), dim)
    return np.sort(np.array(cells, np.int64).reshape(-1, dim + 1), axis=1)


def _cones(polytope: Polytope, face: tuple[int, ...], dim: int) -> Iterator[tuple[int, ...]]:
    """The simplices of a face: cones from its first vertex over those of its facets that do not hold that."""
    if len(face) == dim + 1:
        yield face
        return
    sides = functools.reduce(operator.or_, (polytope[vertex] for vertex in face))
    parts = set()
    while sides:
        bit = sides & -sides
        sides ^= bit
        parts.add(tuple(vertex for vertex in face if polytope[vertex] & bit))
    parts.discard(face)
    for part in sorted(parts):
        is_facet = len(part) >= dim and not any(set(part) < set(other) for other in parts)
        if is_facet and face[0] not in part:
            yield from ((face[0], *cell) for cell in _cones(polytope, part, dim - 1))
