"""The root that holds a point, or is closest to it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Array
from ...base.compiled import bare, inner, unexposed
from ...base.ties import TINY
from .chart import Chart, flat_simplex, frames, invert_in_plane, project, straighten
from .simplex import elevation, to_powers
from .vectors import ZERO, Barycentric, Vector, barycentric, combine, distance, dot, plus, vector

EXACT = 1e-14  # A point this close to a cell lies in it.
_HIT = 1e-15  # No other root can be closer by more than rounding, so the search ends.
_CLEAR_OF_FACETS = 1e-7  # With all barycentric coordinates above this, no neighbour holds the point too.
_WHOLE = np.eye(4)[None].copy()  # The corners of a root as a cell of itself.

_JITTER = 1e-9  # Boxes with equal centres would move the medians at which the tree splits.
_STACK = 128  # The search keeps one node for each level of the tree, which has far fewer.
_HULL_NOISE = 1e-6  # Of the bulge. Control points come back from the powers far more exactly.
_LEAST_SLOPE = 1e-3  # A coordinate that a cell does not have is constant. This keeps its height finite.

# The memory's grid. With many bins to a root, most lie in a single one.
_BINS_A_ROOT = 64
_FEWEST_BINS = 16384
_MOST_BINS = 2**21
_BIN_WIDTHS = 0.5 ** np.arange(0, 22, 0.25)  # Those that are tried, as shares of the longest side.


class Located(NamedTuple):
    """Where points are in a domain."""

    roots: Array  # (n,), or −1 if no root is within reach.
    points: Array  # (n, 4) barycentric coordinates in the root.
    x: Array  # (n, 3) the point itself if it is inside, else the closest one.
    distance: Array  # (n,) from the point to x.


class _Tree(NamedTuple):
    boxes: Array  # (2 · leaves, 6) lower and upper corners. Node i has the children 2i and 2i + 1.
    starts: Array  # (leaves + 1,) ranges of `order`.
    order: Array
    affine: Array  # (roots, 4, 4): barycentric coordinate i of the flat root is affine[root, i] · (x − vertex 0, 1).
    heights: Array  # (roots, 4) of the vertices over their opposite facets.
    overhangs: Array  # (roots, 4) how far each root may reach beyond those facets of its flat simplex.
    grid: Array  # (2, 3): a point lies in the bin (x − grid[0]) · grid[1].


class Locator:
    """A tree of bounding boxes over the roots, with a memory of the last root found in each bin of a grid."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        flat = chart._replace(bulge=np.zeros(len(chart.vertices)))
        self._searched = flat if len(chart.planes) else chart  # A ball is searched through its polytope.

        affine, heights = _affine_coordinates(flat)
        lower, upper, overhangs = _extents(self._searched, affine, heights)
        bins, grid = _grid(lower, upper)
        is_planar = chart.dim == 2 and not (chart.vertices[..., 2:].any() or chart.terms[..., 2:].any())
        # numba leaves out a branch that None rules out, so only curved planar meshes wait for that one to compile.
        self._in_plane = True if is_planar and self._searched.bulge.any() else None
        self._tree = _Tree(*_hierarchy(lower, upper), affine, heights, overhangs, grid)
        self._memory = np.zeros(bins, dtype=np.int32)

    def __call__(self, x: Array, reach: float = math.inf) -> Located:
        """Locate points (n, 3) that are at most `reach` away. The result does not depend on earlier calls."""
        count = len(x)
        out = Located(np.empty(count, np.int64), np.empty((count, 4)), np.empty((count, 3)), np.empty(count))
        stack = np.empty(_STACK, np.int64)
        _locate(self._searched, self._tree, self._memory, _WHOLE, stack, x, float(reach), self._in_plane, out)
        return out


def _hierarchy(lower: Array, upper: Array) -> tuple[Array, Array, Array]:
    """The `boxes`, `starts` and `order` of a tree over the roots' boxes. Each level halves the runs of a k-d order."""
    count = len(lower)
    jitter = _JITTER * np.random.default_rng(0).random((count, 3))
    order = cKDTree(lower + upper + jitter, leafsize=1).indices.astype(np.int64)
    levels = [np.zeros((1, 6))]  # The top is node 1.
    starts = np.array([0, count])
    while True:
        lowest = np.minimum.reduceat(lower[order], starts[:-1])
        highest = np.maximum.reduceat(upper[order], starts[:-1])
        levels.append(np.hstack([lowest, highest]))
        if np.diff(starts).min() < 2:
            return np.vstack(levels), starts, order
        middles = (starts[:-1] + starts[1:]) // 2
        starts = np.union1d(starts, middles)


def _affine_coordinates(flat: Chart) -> tuple[Array, Array]:
    """The `affine` and `heights` of a tree."""
    count = len(flat.vertices)
    roots = np.arange(count)
    corners = np.tile(_WHOLE, (count, 1, 1))
    gradients = frames(flat, roots, corners, roots, np.zeros((count, 4))).duals * (flat.dim > 0)

    affine = np.zeros((count, 4, 4))
    affine[:, 1:, :3] = gradients
    affine[:, 0, :3] = -gradients.sum(axis=1)  # λ₀ = 1 − λ₁ − λ₂ − λ₃
    affine[:, 0, 3] = 1.0
    slopes = np.linalg.norm(affine[:, :, :3], axis=2)
    return affine, 1 / np.maximum(slopes, _LEAST_SLOPE)


def _extents(chart: Chart, affine: Array, heights: Array) -> tuple[Array, Array, Array]:
    """The lower and upper corners of the roots' boxes, and the `overhangs` of a tree.

    A curved root lies in the hull of its control points. Beyond its straight sides it needs no search.
    """
    lower = chart.vertices.min(axis=1)
    upper = chart.vertices.max(axis=1)
    overhangs = np.zeros((len(lower), 4))
    curved = np.flatnonzero(chart.bulge)
    if len(curved):
        vertices = chart.vertices[curved]
        departures = np.linalg.inv(to_powers(chart.dim, chart.degree)) @ chart.terms[curved]
        hull = elevation(chart.dim, 1, chart.degree) @ vertices[:, : chart.dim + 1] + departures
        coordinates = (hull - vertices[:, :1]) @ affine[curved, :, :3].mT + affine[curved, None, :, 3]
        noise = _HULL_NOISE * chart.bulge[curved, None] + EXACT
        lower[curved] = hull.min(axis=1) - noise
        upper[curved] = hull.max(axis=1) + noise
        overhangs[curved] = -coordinates.min(axis=1) * heights[curved] + noise
    return lower, upper, overhangs


def _grid(lower: Array, upper: Array) -> tuple[Array, Array]:
    """The number of nearly cubical bins along each axis, and the `grid` of a tree."""
    start = lower.min(axis=0)
    extent = np.maximum(upper.max(axis=0) - start, TINY)
    wanted = min(max(_BINS_A_ROOT * len(lower), _FEWEST_BINS), _MOST_BINS)
    widths = extent.max() * _BIN_WIDTHS
    choices = np.ceil(extent / widths[:, None])
    bins = choices[choices.prod(axis=1) <= wanted][-1].astype(np.int64)
    return bins, np.array([start, np.where(bins > 1, bins / extent, 0.0)])


@inner
def _box_gap(boxes: Array, node: int, x: Vector) -> float:
    """The squared distance to a box."""
    total = 0.0
    for axis in range(3):
        total += max(boxes[node, axis] - x[axis], x[axis] - boxes[node, axis + 3], 0.0) ** 2
    return total


@inner
def _coordinate(affine: Array, root: int, row: int, offset: Vector) -> float:
    """One barycentric coordinate in the flat root, of the point at this offset from its vertex 0."""
    return dot((affine[root, row, 0], affine[root, row, 1], affine[root, row, 2]), offset) + affine[root, row, 3]


@unexposed(forceinline=True)
def _try_root(
    chart: Chart, tree: _Tree, whole: Array, root: int, x: Vector, reach: float, in_plane: bool | None
) -> tuple[Barycentric, Vector, float]:
    """The root's closest point to x, its offset from x and its distance, which may be inf if it is above `reach`."""
    zero = 0 * root  # Each literal number would compile the functions that take it once more.
    vertices = chart.vertices
    origin = (vertices[root, 0, 0], vertices[root, 0, 1], vertices[root, 0, 2])
    offset = plus(x, -1.0, origin)
    at = (
        _coordinate(tree.affine, root, zero, offset),
        _coordinate(tree.affine, root, zero + 1, offset),
        _coordinate(tree.affine, root, zero + 2, offset),
        _coordinate(tree.affine, root, zero + 3, offset),
    )
    heights = barycentric(tree.heights, root)
    overhangs = barycentric(tree.overhangs, root)
    # The distance from the root is at least that beyond the plane of any facet, less the root's own.
    outside = -min(
        at[0] * heights[0] + overhangs[0],
        at[1] * heights[1] + overhangs[1],
        at[2] * heights[2] + overhangs[2],
        at[3] * heights[3] + overhangs[3],
    )
    if outside > reach:
        return at, offset, math.inf
    if in_plane is not None and chart.bulge[root] > 0 and x[2] == 0:
        at, has_converged = invert_in_plane(chart, root, x, at)
        if has_converged and min(at[0], at[1], at[2]) >= 0:
            return at, ZERO, 0.0
    if outside <= 0 and chart.bulge[root] == 0:
        gap = ZERO if chart.dim == 3 else plus(combine(at, flat_simplex(chart, root)), -1.0, x)
    else:
        start = (max(at[0], 0.0), max(at[1], 0.0), max(at[2], 0.0), max(at[3], 0.0))
        total = start[0] + start[1] + start[2] + start[3]
        start = (start[0] / total, start[1] / total, start[2] / total, start[3] / total)
        at, tangent = project(chart, root, whole, zero, x, start, reach)
        gap = combine(at, tangent)
    return at, gap, math.sqrt(dot(gap, gap))


@unexposed
def _search(
    chart: Chart, tree: _Tree, whole: Array, stack: Array, x: Vector, reach: float, in_plane: bool | None
) -> tuple[int, Barycentric, Vector]:
    """The closest root within reach, or −1, with its closest point and the offset to it."""
    best = -1
    best_at = (1.0, 0.0, 0.0, 0.0)
    best_gap = (math.inf, 0.0, 0.0)
    leaves = len(tree.starts) - 1
    stack[0] = 1
    size = 1
    while size:
        size -= 1
        node = stack[size]
        if _box_gap(tree.boxes, node, x) > reach * reach:
            continue
        if node < leaves:
            second_is_nearer = _box_gap(tree.boxes, 2 * node + 1, x) < _box_gap(tree.boxes, 2 * node, x)
            nearer = 2 * node + second_is_nearer
            stack[size] = nearer ^ 1
            stack[size + 1] = nearer  # It is searched first, and may rule out its sibling.
            size += 2
            continue
        for slot in range(tree.starts[node - leaves], tree.starts[node - leaves + 1]):
            root = tree.order[slot]
            at, gap, length = _try_root(chart, tree, whole, root, x, reach, in_plane)
            if length <= reach:
                best = root
                best_at = at
                best_gap = gap
                reach = length
                if length < _HIT:
                    return best, best_at, best_gap
    return best, best_at, best_gap


@inner
def _bin(grid: Array, bins: tuple[int, int, int], x: Vector) -> tuple[int, int, int]:
    """The bin of the memory that holds x, or is nearest to it."""
    return (
        int(min(max((x[0] - grid[0, 0]) * grid[1, 0], 0.0), bins[0] - 1.0)),
        int(min(max((x[1] - grid[0, 1]) * grid[1, 1], 0.0), bins[1] - 1.0)),
        int(min(max((x[2] - grid[0, 2]) * grid[1, 2], 0.0), bins[2] - 1.0)),
    )


@bare
def _locate(
    chart: Chart,
    tree: _Tree,
    memory: Array,
    whole: Array,
    stack: Array,
    points: Array,
    reach: float,
    in_plane: bool | None,
    out: Located,
) -> None:
    is_round = len(chart.planes) > 0
    for i in range(len(points)):
        x = vector(points, i)
        nearest = sought = x
        if is_round:
            nearest, sought = straighten(chart, x)

        slot = _bin(tree.grid, memory.shape, sought)
        root = np.int64(memory[slot])
        at, gap, length = _try_root(chart, tree, whole, root, sought, 0.0, in_plane)
        depth = min(at[0], at[1], at[2] + (chart.dim < 2), at[3] + (chart.dim < 3))
        # On a facet the search decides between the two sides, so that the memory cannot.
        if not (length < _HIT and depth > _CLEAR_OF_FACETS):
            root, at, gap = _search(chart, tree, whole, stack, sought, reach, in_plane)
            memory[slot] = max(root, 0)

        if not is_round:
            nearest = plus(x, 1.0, gap)
        length = distance(nearest, x)
        if length < EXACT:
            nearest = x
            length = 0.0
        out.roots[i] = root if length <= reach else -1
        out.distance[i] = length
        out.x[i, 0], out.x[i, 1], out.x[i, 2] = nearest
        out.points[i, 0], out.points[i, 1], out.points[i, 2], out.points[i, 3] = at
