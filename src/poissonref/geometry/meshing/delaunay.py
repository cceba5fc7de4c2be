"""Delaunay refinement: the few extra points that make the triangles of a polygon well shaped.

The circumcentre of each thin triangle is inserted, largest first, unless it crowds a boundary edge; then that edge is
split. A step is taken only if it leaves a valid mesh, so rounding and the budget can cost shape but never correctness.
Points are complex numbers.

Equal sides and points on a common circle are the rule here. So every choice is made on snapped vertices, in operations
that all processors round alike, and each construction is repeated on the true vertices.
"""

import heapq
import math
from collections.abc import Callable

import numpy as np

from ...base.arrays import Array
from ..ties import snapped

SMALLEST_ANGLE = math.radians(25)
_LONGEST_EDGE = 0.6  # Of the diameter.
_SPARE_POINTS = 4000  # Beyond a few for each vertex. Only strips thousands of times longer than wide use them up.
_LARGEST_MOVE = 1e-4  # Of a circle's radius. The centre for three points almost in line can move far, and then stays.

Edge = tuple[int, int]
Construction = Callable[[list[complex]], complex]  # A new point from the earlier ones.


def triangulate_polygon(rings: list[Array]) -> tuple[Array, Array]:
    """The points and triangles of a valid polygon, in which only its own sharp corners have small angles.

    `rings` holds the vertices of the outline and then those of each hole. They are the first of the points.
    """
    import shapely

    vertices = np.concatenate(rings)
    ring_starts = np.cumsum([len(ring) for ring in rings[:-1]], dtype=int)
    clearance = shapely.minimum_clearance(shapely.Polygon(rings[0], rings[1:]))
    mesh = _refined(np.split(snapped(vertices, clearance), ring_starts), vertices)
    a, b, c = np.array(mesh.true_points)[mesh.triangles()].T
    if (((b - a).conj() * (c - a)).imag <= 0).any():  # A sliver is turned over there, and validity comes first.
        mesh = _refined(rings, vertices)
    points = np.array(mesh.true_points)
    return np.column_stack([points.real, points.imag]), mesh.triangles()


def _constrained_delaunay(rings: list[Array]) -> Array:
    """Triangles without further points, as indices into the rings joined."""
    import shapely

    triangles = shapely.constrained_delaunay_triangles(shapely.Polygon(rings[0], rings[1:]))
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
    keys = np.concatenate(rings) @ [1, 1j]
    order = np.argsort(keys)
    return order[np.searchsorted(keys[order], corners @ [1, 1j])]


def _refined(rings: list[Array], true_vertices: Array) -> "_Triangulation":
    mesh = _Triangulation(np.concatenate(rings), true_vertices, _constrained_delaunay(rings))
    budget = _SPARE_POINTS + 12 * len(true_vertices)
    while mesh.poor and len(mesh.points) < budget:
        entry = heapq.heappop(mesh.poor)
        _, a, b, c = entry
        if mesh.apex.get((a, b)) == c and mesh.improve(a, b, c):
            heapq.heappush(mesh.poor, entry)
    return mesh


def _length(u: complex) -> float:
    """|u| by Python's own code. `abs` calls the system's library, whose last bit varies."""
    return math.hypot(u.real, u.imag)


def _share_along(u: complex, side: complex) -> float:
    """Re(u / side), by Smith's rule. It is written out because a compiler may fuse the steps of complex division."""
    if abs(side.real) >= abs(side.imag):
        slope = side.imag / side.real
        return (u.real + u.imag * slope) / (side.real + side.imag * slope)
    slope = side.real / side.imag
    return (u.real * slope + u.imag) / (side.real * slope + side.imag)


def _cross(u: complex, v: complex) -> float:
    return u.real * v.imag - u.imag * v.real


def _dot(u: complex, v: complex) -> float:
    return u.real * v.real + u.imag * v.imag


def _in_circle(a: complex, b: complex, c: complex, point: complex) -> bool:
    """Whether the point is inside the circle through an anticlockwise triangle, by more than rounding."""
    a, b, c = a - point, b - point, c - point
    terms = _dot(a, a) * _cross(b, c), _dot(b, b) * _cross(c, a), _dot(c, c) * _cross(a, b)
    return sum(terms) > 1e-12 * sum(map(abs, terms))


def _middle(a: int, b: int) -> Construction:
    return lambda z: z[a] + (z[b] - z[a]) / 2


def _equally_far(a: int, b: int, c: int) -> Construction:
    """The point of the edge from a to b that is as far from a as c is."""
    return lambda z: z[a] + (z[b] - z[a]) * _length(z[c] - z[a]) / _length(z[b] - z[a])


def _foot(a: int, b: int, c: int) -> Construction:
    """The point of the edge from a to b that faces c."""
    return lambda z: z[a] + (z[b] - z[a]) * _share_along(z[c] - z[a], z[b] - z[a])


def _circumcentre(a: int, b: int, c: int) -> Construction:
    def centre(z: list[complex]) -> complex:
        u = z[b] - z[a]
        v = z[c] - z[a]
        area = _cross(u, v)
        return z[a] + 0.5j * (u * _dot(v, v) - v * _dot(u, u)) / area if area > 0 else complex(math.nan)

    return centre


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
        self.shortest = 1e-10 * self.longest + 1e3 * np.spacing(abs(points).max())
        for a, b, c in triangles.tolist():
            anticlockwise = _cross(self.points[b] - self.points[a], self.points[c] - self.points[a]) > 0
            self.add(*((a, b, c) if anticlockwise else (a, c, b)))

    def triangles(self) -> Array:
        """Each triangle once, anticlockwise."""
        return np.array([(a, b, c) for (a, b), c in self.apex.items() if a < b and a < c])

    def add(self, a: int, b: int, c: int) -> None:
        self.apex[a, b], self.apex[b, c], self.apex[c, a] = c, a, b
        p, q, r = self.points[a], self.points[b], self.points[c]
        sides = sorted([(_length(q - r), a, b, c), (_length(r - p), b, c, a), (_length(p - q), c, a, b)])
        short, long = sides[0][0], sides[2][0]
        sine = _cross(q - p, r - p) / (sides[1][0] * long)
        if long > self.longest or (sine < math.sin(SMALLEST_ANGLE) and long > self.shortest):
            heapq.heappush(self.poor, (sine / short, *sides[0][1:]))  # The reciprocal of its circle's diameter.

    def improve(self, a: int, b: int, c: int) -> bool:
        """Insert one point on account of the triangle whose smallest angle is at a. Say whether one was inserted."""
        if not self.is_tip(a, b, c):
            return self.insert(_circumcentre(a, b, c), (a, b), split=False)
        p = self.points[a]
        if _length(self.points[b] - p) > _length(self.points[c] - p):
            edge, far, near = (a, b), b, c
        else:
            edge, far, near = (c, a), c, b
        long = self.points[far] - p
        short = self.points[near] - p
        if _length(long) > self.longest:
            return self.insert(_middle(a, far), edge, split=True)
        # Equal sides are the best shape that a sharp corner can have.
        obtuse = _dot(short, long - short) > 0.4 * _length(short) * _length(long - short)
        return obtuse and self.insert(_equally_far(a, far, near), edge, split=True)

    def is_tip(self, a: int, b: int, c: int) -> bool:
        """Whether the angle at a is a whole corner of the polygon, and too sharp for any mesh to mend."""
        u, v = self.points[b] - self.points[a], self.points[c] - self.points[a]
        sharp = _dot(u, v) > math.cos(1.2 * SMALLEST_ANGLE) * _length(u) * _length(v)
        return sharp and (b, a) not in self.apex and (a, c) not in self.apex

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
                u, v = points[a] - point, points[b] - point
                if (b, a) not in apex and (_dot(u, v) < 0 or _cross(u, v) <= 0):
                    return self.split(a, b)
        visible = all(_cross(points[a] - point, points[b] - point) > 0 for a, b in rim)
        if not visible or len(rim) + split != len(inner) // 3 + 2:
            return False
        for old in inner:
            del apex[old]
        true_point = construct(self.true_points)
        near = _length(true_point - point) <= _LARGEST_MOVE * _length(points[edge[0]] - point)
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
        share = _share_along(self.points[c] - self.points[a], self.points[b] - self.points[a])
        facing = 0.35 < share < 0.65  # Facing the apex gives right angles across a narrow strip.
        return self.insert(_foot(a, b, c) if facing else _middle(a, b), (a, b), split=True)

    def cavity(self, point: complex, edge: Edge) -> tuple[set[Edge], list[Edge]]:
        """All edges, and the outer ones, of the triangles reached from `edge` through circles that hold the point."""
        points, apex = self.points, self.apex
        inner: set[Edge] = set()
        waiting = [edge]
        while waiting:
            a, b = waiting.pop()
            c = apex.get((a, b))
            if c is None or (a, b) in inner or (inner and not _in_circle(points[a], points[b], points[c], point)):
                continue
            waiting += [(c, b), (a, c)] if inner else [(b, a), (c, b), (a, c)]
            inner.update([(a, b), (b, c), (c, a)])
        return inner, sorted((a, b) for a, b in inner if (b, a) not in inner)
