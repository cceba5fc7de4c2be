"""Delaunay refinement: the few extra points that make the triangles of a polygon well shaped.

The circumcentre of each thin triangle is inserted, largest first, unless it crowds a boundary edge; then that edge is
split. A step is taken only if it leaves a valid mesh, so rounding and the budget can cost shape but never correctness.
Points are complex numbers.

Equal sides and points on a common circle are the rule here. So every choice is made on snapped vertices, in operations
that all processors round alike, and each construction is repeated on the true vertices.

pythoncdt does the same 13 to 20 times as fast, but makes a tenth more triangles on a coastline and three times as many
among sharp corners, and every solve pays for those. So it takes only the polygons on which this would need seconds.
"""

import heapq
import math

import numpy as np

from ...base.arrays import Array
from ...base.groups import groups
from ...base.ties import snapped
from .constrained import refined_region
from .facets import pair_facets
from .plane import Construction, circumcentre, cross, dot, equally_far, foot, in_circle, length, middle, share_along

_MANY_VERTICES = 5000
SMALLEST_ANGLE = math.radians(25)  # Refinement comes to an end in practice for angles up to about 30°.
_SHARP_CORNER = 1.2 * SMALLEST_ANGLE  # The triangle in a corner below this is left as the corner makes it.
_OBTUSE_COSINE = 0.4  # The triangle at a sharp tip gets equal sides if it has an angle above about 114°.
_FACING = (0.35, 0.65)  # A boundary edge is split opposite its apex if that is this near to its middle.
_LONGEST_EDGE = 0.6  # Of the diameter, so that even a triangle has a few cells.
_SHORTEST_EDGE = 1e-10  # Of the longest. Below this, or this many floats, rounding would shape the triangles.
_SHORTEST_IN_ULPS = 1e3
_POINTS_A_VERTEX = 12  # Grading down to a short side takes a few rings of points.
_SPARE_POINTS = 4000  # Beyond a few for each vertex. Only strips thousands of times longer than wide use them up.
_LARGEST_MOVE = 1e-4  # Of a circle's radius. The centre for three points almost in line can move far, and then stays.

Edge = tuple[int, int]


def triangulate_polygon(rings: list[Array]) -> tuple[Array, Array]:
    """The points and triangles of a valid polygon, in which only its own sharp corners have small angles.

    `rings` holds the vertices of the outline and then those of each hole. They are the first of the points.
    """
    import shapely

    vertices = np.concatenate(rings)
    ring_starts = np.cumsum([len(ring) for ring in rings[:-1]], dtype=int)
    clearance = shapely.minimum_clearance(shapely.Polygon(rings[0], rings[1:]))
    refined = _refined if len(vertices) <= _MANY_VERTICES else _refined_by_library
    points, triangles = refined(np.split(snapped(vertices, clearance), ring_starts), vertices)
    a, b, c = (points @ [1, 1j])[triangles].T
    double_areas = ((b - a).conj() * (c - a)).imag
    if (double_areas <= 0).any():  # A sliver is turned over on the true vertices, and validity comes first.
        return refined(rings, vertices)
    return points, triangles


def _budget(vertices: Array) -> int:
    return _SPARE_POINTS + _POINTS_A_VERTEX * len(vertices)


def _shortest_edge(vertices: Array) -> float:
    longest = _LONGEST_EDGE * math.hypot(*np.ptp(vertices, axis=0))
    return _SHORTEST_EDGE * longest + _SHORTEST_IN_ULPS * np.spacing(abs(vertices).max())


def _refined_by_library(rings: list[Array], true_vertices: Array) -> tuple[Array, Array]:
    vertices = np.concatenate(rings)
    count = len(vertices)
    numbers = np.split(np.arange(count), np.cumsum([len(ring) for ring in rings[:-1]], dtype=int))
    sides = np.vstack([np.column_stack([ring, np.roll(ring, -1)]) for ring in numbers])
    points, triangles = refined_region(vertices, sides, SMALLEST_ANGLE, _shortest_edge(vertices), _budget(vertices))

    # The new points on a side form a chain between its two ends. They keep their shares of the true side.
    facets = pair_facets(points, np.sort(triangles, axis=1))
    lower, upper = facets.vertices[facets.boundary].T
    chain = groups(len(points), lower[lower >= count], upper[lower >= count])
    is_end = (lower < count) & (upper >= count)
    first = np.full(len(points), count)
    last = np.full(len(points), -1)
    np.minimum.at(first, chain[upper[is_end]], lower[is_end])
    np.maximum.at(last, chain[upper[is_end]], lower[is_end])
    on_sides = np.flatnonzero(last[chain] >= 0)
    start = first[chain[on_sides]]
    end = last[chain[on_sides]]
    shares = np.hypot(*(points[on_sides] - points[start]).T) / np.hypot(*(points[end] - points[start]).T)
    points[:count] = true_vertices
    points[on_sides] = points[start] + shares[:, None] * (points[end] - points[start])
    return points, triangles


def _constrained_delaunay(rings: list[Array]) -> Array:
    """Triangles without further points, as indices into the rings joined."""
    import shapely

    triangles = shapely.constrained_delaunay_triangles(shapely.Polygon(rings[0], rings[1:]))
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
    keys = np.concatenate(rings) @ [1, 1j]
    order = np.argsort(keys)
    return order[np.searchsorted(keys[order], corners @ [1, 1j])]


def _refined(rings: list[Array], true_vertices: Array) -> tuple[Array, Array]:
    """Improve the poor triangles, largest first. One that is still there after an insertion gets another turn."""
    mesh = _Triangulation(np.concatenate(rings), true_vertices, _constrained_delaunay(rings))
    budget = _budget(true_vertices)
    while mesh.poor and len(mesh.points) < budget:
        entry = heapq.heappop(mesh.poor)
        _, a, b, c = entry
        still_exists = mesh.apex.get((a, b)) == c
        if still_exists and mesh.improve(a, b, c):
            heapq.heappush(mesh.poor, entry)
    points = np.array(mesh.true_points)
    return np.column_stack([points.real, points.imag]), mesh.triangles()


def _crowds(point: complex, start: complex, end: complex) -> bool:
    """Whether the point is in the circle that has this boundary edge as its diameter, or is beyond the edge."""
    u = start - point
    v = end - point
    return dot(u, v) < 0 or cross(u, v) <= 0


class _Triangulation:
    """`apex[a, b]` is the vertex to the left of the edge from a to b. `poor` is a heap of triangles to improve.

    All choices are made on `points`, and `true_points` follow them.
    """

    def __init__(self, points: Array, true_points: Array, triangles: Array) -> None:
        self.points: list[complex] = (points @ [1, 1j]).tolist()
        self.true_points: list[complex] = (true_points @ [1, 1j]).tolist()
        self.apex: dict[Edge, int] = {}
        self.poor: list[tuple[float, int, int, int]] = []
        self.longest = _LONGEST_EDGE * math.hypot(*np.ptp(points, axis=0))
        self.shortest = _shortest_edge(points)
        for a, b, c in triangles.tolist():
            anticlockwise = cross(self.points[b] - self.points[a], self.points[c] - self.points[a]) > 0
            self.add(*((a, b, c) if anticlockwise else (a, c, b)))

    def triangles(self) -> Array:
        """Each triangle once, anticlockwise."""
        return np.array([(a, b, c) for (a, b), c in self.apex.items() if a < b and a < c])

    def add(self, a: int, b: int, c: int) -> None:
        """Add an anticlockwise triangle, and put it on the heap if it is too long or too thin."""
        self.apex[a, b] = c
        self.apex[b, c] = a
        self.apex[c, a] = b
        p, q, r = self.points[a], self.points[b], self.points[c]
        # Each side, with the triangle's corners from the one opposite to it.
        sides = sorted([(length(q - r), a, b, c), (length(r - p), b, c, a), (length(p - q), c, a, b)])
        short, medium, long = sides[0][0], sides[1][0], sides[2][0]
        sine = cross(q - p, r - p) / (medium * long)  # Of the smallest angle.
        is_thin = sine < math.sin(SMALLEST_ANGLE) and long > self.shortest
        if is_thin or long > self.longest:
            inverse_diameter = sine / short  # Of its circle.
            heapq.heappush(self.poor, (inverse_diameter, *sides[0][1:]))

    def improve(self, a: int, b: int, c: int) -> bool:
        """Insert one point on account of the triangle whose smallest angle is at a. Say whether one was inserted."""
        if not self.is_tip(a, b, c):
            return self.insert(circumcentre(a, b, c), (a, b), split=False)
        tip = self.points[a]
        b_is_farther = length(self.points[b] - tip) > length(self.points[c] - tip)
        far, near = (b, c) if b_is_farther else (c, b)
        edge = (a, b) if b_is_farther else (c, a)
        long = self.points[far] - tip
        short = self.points[near] - tip
        if length(long) > self.longest:
            return self.insert(middle(a, far), edge, split=True)
        # Equal sides are the best shape that a sharp corner can have.
        obtuse = dot(short, long - short) > _OBTUSE_COSINE * length(short) * length(long - short)
        return obtuse and self.insert(equally_far(a, far, near), edge, split=True)

    def is_tip(self, a: int, b: int, c: int) -> bool:
        """Whether the angle at a is a whole corner of the polygon, and too sharp for any mesh to mend."""
        u = self.points[b] - self.points[a]
        v = self.points[c] - self.points[a]
        is_sharp = dot(u, v) > math.cos(_SHARP_CORNER) * length(u) * length(v)
        both_on_boundary = (b, a) not in self.apex and (a, c) not in self.apex
        return is_sharp and both_on_boundary

    def insert(self, construct: Construction, edge: Edge, split: bool) -> bool:
        """Replace the triangles whose circles hold the point by a fan. With `split` it lies on the boundary `edge`."""
        points = self.points
        apex = self.apex
        point = construct(points)
        if math.isnan(point.real):
            return False
        inner, rim = self.cavity(point, edge)
        if split:
            rim.remove(edge)
        else:
            for a, b in rim:
                if (b, a) not in apex and _crowds(point, points[a], points[b]):
                    return self.split(a, b)

        is_visible = all(cross(points[a] - point, points[b] - point) > 0 for a, b in rim)
        # By Euler's formula, k triangles without an inner vertex or a hole have k + 2 outer edges.
        is_disk = len(rim) + split == len(inner) // 3 + 2
        if not (is_visible and is_disk):
            return False

        for old in inner:
            del apex[old]
        true_point = construct(self.true_points)
        near = length(true_point - point) <= _LARGEST_MOVE * length(points[edge[0]] - point)
        self.true_points.append(true_point if split or near else point)
        points.append(point)
        for a, b in rim:
            self.add(a, b, len(points) - 1)
        return True

    def split(self, a: int, b: int) -> bool:
        """Split a boundary edge, unless it is a side of a sharp tip, which would only leave a smaller tip."""
        c = self.apex[a, b]
        for tip in ((a, b, c), (b, c, a)):
            if self.is_tip(*tip):
                return self.improve(*tip)
        share = share_along(self.points[c] - self.points[a], self.points[b] - self.points[a])
        facing = _FACING[0] < share < _FACING[1]  # Facing the apex gives right angles across a narrow strip.
        return self.insert(foot(a, b, c) if facing else middle(a, b), (a, b), split=True)

    def cavity(self, point: complex, edge: Edge) -> tuple[set[Edge], list[Edge]]:
        """All edges, and the outer ones, of the triangles reached from `edge` through circles that hold the point."""
        points = self.points
        apex = self.apex
        inner: set[Edge] = set()
        waiting = [edge]
        while waiting:
            a, b = waiting.pop()
            c = apex.get((a, b))
            if c is None or (a, b) in inner:
                continue
            if not inner:  # The first triangle is always taken, and the search goes on across all its sides.
                waiting.append((b, a))
            elif not in_circle(points[a], points[b], points[c], point):
                continue
            waiting += [(c, b), (a, c)]
            inner.update([(a, b), (b, c), (c, a)])
        return inner, sorted((a, b) for a, b in inner if (b, a) not in inner)
