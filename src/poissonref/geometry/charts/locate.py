"""The root that holds a point, or is closest to it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Array
from ...base.compiled import bare, inner
from .chart import Chart, flat_simplex, frames, project, straighten
from .vectors import Barycentric, Vector, combine, distance, dot, plus, vector

EXACT = 1e-14  # A point this close to a cell lies in it.
_WHOLE = np.eye(4)[None].copy()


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
    grid: Array  # (2, 3): a point lies in the bin (x − grid[0]) · grid[1].


class Locator:
    """A tree of bounding boxes over the roots, with a memory of the last root found in each bin of a grid."""

    def __init__(self, chart: Chart) -> None:
        count = len(chart.vertices)
        self.chart = chart
        flat = chart._replace(bulge=np.zeros(count))
        self._searched = flat if len(chart.planes) else chart  # A ball is searched through its polytope.
        margin = self._searched.bulge[:, None]
        lower, upper = chart.vertices.min(axis=1) - margin, chart.vertices.max(axis=1) + margin
        jitter = 1e-9 * np.random.default_rng(0).random((count, 3))  # Ties would move the medians.
        order = cKDTree(lower + upper + jitter, leafsize=1).indices.astype(np.int64)
        boxes, starts = [np.zeros((1, 6))], np.array([0, count])
        while True:
            corners = np.minimum.reduceat(lower[order], starts[:-1]), np.maximum.reduceat(upper[order], starts[:-1])
            boxes.append(np.hstack(corners))
            if np.diff(starts).min() < 2:
                break
            starts = np.union1d(starts, (starts[:-1] + starts[1:]) // 2)

        roots = np.arange(count)
        duals = frames(flat, roots, np.tile(_WHOLE, (count, 1, 1)), roots, np.zeros((count, 4))).duals * (chart.dim > 0)
        affine = np.zeros((count, 4, 4))
        affine[:, 1:, :3], affine[:, 0, :3], affine[:, 0, 3] = duals, -duals.sum(axis=1), 1.0
        heights = 1 / np.maximum(np.linalg.norm(affine[:, :, :3], axis=2), 1e-3)

        extent = np.maximum(upper.max(axis=0) - lower.min(axis=0), 1e-300)
        wanted = min(max(64 * count, 4096), 2**21)
        widths = extent.max() * 0.5 ** np.arange(0, 22, 0.25)
        bins = np.ceil(extent / widths[:, None])
        self._bins = bins[bins.prod(axis=1) <= wanted][-1].astype(np.int64)
        grid = np.array([lower.min(axis=0), np.where(self._bins > 1, self._bins / extent, 0.0)])
        self._tree = _Tree(np.vstack(boxes), starts, order, affine, heights, grid)
        self._memory = np.zeros(self._bins, dtype=np.int32)

    def __call__(self, x: Array, reach: float = math.inf) -> Located:
        """Locate points (n, 3) that are at most `reach` away. The result does not depend on earlier calls."""
        count = len(x)
        out = Located(np.empty(count, np.int64), np.empty((count, 4)), np.empty((count, 3)), np.empty(count))
        _locate(self._searched, self._tree, self._memory, _WHOLE, np.empty(128, np.int64), x, float(reach), out)
        return out


@inner
def _box_gap(boxes: Array, node: int, x: Vector) -> float:
    """The squared distance to a box."""
    total = 0.0
    for axis in range(3):
        total += max(boxes[node, axis] - x[axis], x[axis] - boxes[node, axis + 3], 0.0) ** 2
    return total


@inner
def _coordinate(affine: Array, root: int, row: int, offset: Vector) -> float:
    return dot((affine[root, row, 0], affine[root, row, 1], affine[root, row, 2]), offset) + affine[root, row, 3]


@bare(forceinline=True)
def _try_root(
    chart: Chart, tree: _Tree, whole: Array, root: int, x: Vector, reach: float
) -> tuple[Barycentric, Vector, float]:
    """The root's closest point to x, its offset from x and its distance, which may be inf if it is above `reach`."""
    v, zero = chart.vertices, 0 * root
    origin = (v[root, 0, 0], v[root, 0, 1], v[root, 0, 2])
    offset = plus(x, -1.0, origin)
    at = (
        _coordinate(tree.affine, root, zero, offset),
        _coordinate(tree.affine, root, zero + 1, offset),
        _coordinate(tree.affine, root, zero + 2, offset),
        _coordinate(tree.affine, root, zero + 3, offset),
    )
    h = tree.heights
    outside = -min(at[0] * h[root, 0], at[1] * h[root, 1], at[2] * h[root, 2], at[3] * h[root, 3])
    if outside > reach + chart.bulge[root]:
        return at, offset, math.inf
    if outside <= 0 and chart.bulge[root] == 0:
        gap = (0.0, 0.0, 0.0) if chart.dim == 3 else plus(combine(at, flat_simplex(chart, root)), -1.0, x)
    else:
        start = (max(at[0], 0.0), max(at[1], 0.0), max(at[2], 0.0), max(at[3], 0.0))
        total = start[0] + start[1] + start[2] + start[3]
        start = (start[0] / total, start[1] / total, start[2] / total, start[3] / total)
        at, tangent = project(chart, root, whole, zero, x, start, reach)
        gap = combine(at, tangent)
    return at, gap, math.sqrt(dot(gap, gap))


@bare
def _search(
    chart: Chart, tree: _Tree, whole: Array, stack: Array, x: Vector, reach: float
) -> tuple[int, Barycentric, Vector]:
    """The closest root within reach, or −1, with its closest point and the offset to it."""
    best, best_at, best_gap = -1, (1.0, 0.0, 0.0, 0.0), (math.inf, 0.0, 0.0)
    leaves = len(tree.starts) - 1
    stack[0], size = 1, 1
    while size:
        size -= 1
        node = stack[size]
        if _box_gap(tree.boxes, node, x) > reach * reach:
            continue
        if node < leaves:
            near = 2 * node + (_box_gap(tree.boxes, 2 * node + 1, x) < _box_gap(tree.boxes, 2 * node, x))
            stack[size], stack[size + 1] = near ^ 1, near
            size += 2
            continue
        for slot in range(tree.starts[node - leaves], tree.starts[node - leaves + 1]):
            at, gap, length = _try_root(chart, tree, whole, tree.order[slot], x, reach)
            if length <= reach:
                best, best_at, best_gap, reach = tree.order[slot], at, gap, length
                if length < 1e-15:
                    return best, best_at, best_gap
    return best, best_at, best_gap


@bare
def _locate(
    chart: Chart, tree: _Tree, memory: Array, whole: Array, stack: Array, points: Array, reach: float, out: Located
) -> None:
    for i in range(len(points)):
        x = nearest = y = vector(points, i)
        if len(chart.planes):
            nearest, y = straighten(chart, x)
        slot = (
            int(min(max((y[0] - tree.grid[0, 0]) * tree.grid[1, 0], 0.0), memory.shape[0] - 1.0)),
            int(min(max((y[1] - tree.grid[0, 1]) * tree.grid[1, 1], 0.0), memory.shape[1] - 1.0)),
            int(min(max((y[2] - tree.grid[0, 2]) * tree.grid[1, 2], 0.0), memory.shape[2] - 1.0)),
        )
        root = np.int64(memory[slot])
        at, gap, length = _try_root(chart, tree, whole, root, y, 0.0)
        depth = min(at[0], at[1], at[2] + (chart.dim < 2), at[3] + (chart.dim < 3))
        if not (length < 1e-15 and depth > 1e-7):  # On a facet, the search decides between the two sides.
            root, at, gap = _search(chart, tree, whole, stack, y, reach)
            memory[slot] = max(root, 0)
        if not len(chart.planes):
            nearest = plus(x, 1.0, gap)
        length = distance(nearest, x)
        if length < EXACT:
            nearest, length = x, 0.0
        out.roots[i], out.distance[i] = root if length <= reach else -1, length
        out.x[i, 0], out.x[i, 1], out.x[i, 2] = nearest
        out.points[i, 0], out.points[i, 1], out.points[i, 2], out.points[i, 3] = at
