"""The zero set of a function, as arcs.

A mesh is refined until the function is nearly linear on each cell that may hold a zero. Joining the zeros on the edges
then gives lines with the true topology. contourpy works on one even grid, and would miss a small piece or a neck.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely
from scipy.optimize.elementwise import find_root
from scipy.spatial import cKDTree

from ...base.arrays import Array
from ..charts.atlas import Atlas
from ..charts.simplex import padded
from ..charts.subdivision import Subdivision
from .arcs import TINY, Arcs, Unmeshable, follow, joined, turned
from .clusters import clusters, means

# The first mesh covers this square, whose odd corners keep its vertices off any curve that a person would write.
_SQUARE = np.array([[-1.0731234, -1.0517891], [1.0412349, 1.0626692]])
_MARGIN = 0.03  # Curves are traced so far beyond the box, so that those along its sides are whole.
_FIRST_SIDE = 8  # Cells along a side, if bounds show what lies between their points,
_FIRST_SIDE_UNBOUNDED = 192  # and otherwise.
_MOST_CELLS = 200_000  # About a second of work.

_SAMPLES = np.array([[6, 0, 0], [0, 6, 0], [0, 0, 6], [3, 3, 0], [3, 0, 3], [0, 3, 3], [2, 2, 2]]) / 6
_LINEAR = 0.05  # Of its range on a cell. A function that departs less from a linear one has one simple arc there.
_FAR = 1.5  # A function that stays so many times its range away from zero has no zero in the cell.
_STEADY = 0.7  # Of its size. A gradient that varies less in a cell turns by under 45°, so the zero set is one arc.

_SINGULAR_RADIUS = 20 * TINY  # Within this distance of a corner or a crossing, lines go straight to it.
_SHORT_OF = 20  # In such radii. The cells grow with the distance, so a line's last point lies within so many.
_SADDLE_STEP = 1e-5  # Differences over it place a saddle to about 1e-10.

_TURN = 0.5  # The angle by which an arc may turn at first. A circle then needs no further split.
_DRIFT = 0.3  # Of a cell. A chord that leaves the curve further could end up nearer to another part of it.
_SECANT_STEPS = 12
_FIRST_OFFSET = 1e-3  # Of the chord.
_ROUGHLY = 1e-9  # Of an edge. The lines through the zeros only guide the arcs, but their turns must not be noise.
_SCANNED = 64
_GREATEST_OFFSET = 0.3  # A zero that is further from the chord may belong to another part of the curve.
_TOO_MUCH = (
    "it has too much detail, or one curve runs close beside itself for a long way, as in a very thin ellipse, or its "
    "formula touches zero without changing sign"
)


Bounds = Callable[[Array, Array], tuple[Array, Array]]  # From the lower and upper corners of boxes.


class Level(NamedTuple):
    """A smooth function of points (n, 2), with bounds on its values and on its gradient if it is a formula."""

    values: Callable[[Array], Array]
    bounds: Bounds | None = None
    slopes: Bounds | None = None
    has_kinks: bool = False  # Along a kink, the bounds on the gradient never close in.


def trace(level: Level, box: Array, owner: int, accuracy: float) -> Arcs:
    """The zero set in and around the box, which has a lower and an upper corner."""
    box = box + [[-_MARGIN], [_MARGIN]]
    mesh, is_singular = _resolving_mesh(level, box)
    singular = _singular_points(level, mesh.points[mesh.cells[is_singular], :2].mean(axis=1))
    lines, sizes = _polylines(level, mesh, singular, box)
    if not lines:
        return joined([])
    corners = [_corners(level, line, size) for line, size in zip(lines, sizes, strict=True)]
    first = np.concatenate([points[:-1] for points in corners])
    last = np.concatenate([points[1:] for points in corners])
    return follow(functools.partial(onto_level, level), first, last, owner, accuracy)


@functools.cache
def _first_mesh(side: int) -> Subdivision:
    axes = [np.linspace(low, high, side + 1) for low, high in _SQUARE.T]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    lowest = np.arange(len(points)).reshape(side + 1, -1)[:-1, :-1].reshape(-1, 1)
    cells = np.concatenate([lowest + [0, 1, side + 2], lowest + [0, side + 1, side + 2]])
    return Atlas(padded(points, 3), cells).mesh


def _resolving_mesh(level: Level, box: Array) -> tuple[Subdivision, Array]:
    """A mesh on which the zero set is simple, but for the tiny cells that it marks."""
    mesh = _first_mesh(_FIRST_SIDE if level.bounds and not level.has_kinks else _FIRST_SIDE_UNBOUNDED)
    by_node = np.zeros(0, bool)  # A cell that is not split keeps its node in the tree, and so its verdict.
    while True:
        new = np.flatnonzero(mesh.nodes >= len(by_node))
        by_node = np.pad(by_node, (0, len(mesh.children) - len(by_node)))
        by_node[mesh.nodes[new]] = _is_unclear(level, mesh.points[mesh.cells[new], :2], box)
        is_unclear = by_node[mesh.nodes]
        is_refined = is_unclear & (mesh.sizes > TINY)
        if not is_refined.any():
            return mesh, is_unclear
        if len(mesh) > _MOST_CELLS:
            place = mesh.points[mesh.cells[mesh.sizes.argmin(), 0], :2]
            raise Unmeshable(_TOO_MUCH, place)
        mesh = mesh.refined(np.where(is_refined, 0.55 * mesh.sizes, np.inf), most=_MOST_CELLS + 1)


def _is_unclear(level: Level, corners: Array, box: Array) -> Array:
    """Whether each cell may hold more of the zero set than its vertices show."""
    lower = corners.min(axis=1)
    upper = corners.max(axis=1)
    is_unclear = _reaches(corners, box)
    if level.bounds:
        low, high = level.bounds(lower, upper)
        is_unclear &= ~((low > 0) | (high < 0))

    rows = np.flatnonzero(is_unclear)
    values = level.values((_SAMPLES @ corners[rows]).reshape(-1, 2)).reshape(-1, len(_SAMPLES))
    least = np.fmin.reduce(values, axis=1)
    greatest = np.fmax.reduce(values, axis=1)
    spread = greatest - least
    is_simple = abs(values - values[:, :3] @ _SAMPLES.T).max(axis=1) < _LINEAR * spread
    is_far = ~(np.maximum(least, -greatest) <= _FAR * spread)  # So is a function that is undefined there.
    if level.slopes:  # These show what the samples only suggest. Where the function is undefined, there are none.
        low, high = level.slopes(lower[rows], upper[rows])
        is_defined = np.isfinite(values).all(axis=1)
        change = (np.maximum(-low, high) * (upper - lower)[rows]).sum(axis=1)
        is_far = np.where(is_defined, (least * greatest > 0) & (abs(values).max(axis=1) > change), is_far)
        is_steady = np.linalg.norm(high - low, axis=1) < _STEADY * np.linalg.norm(high + low, axis=1)
        is_simple &= is_steady | level.has_kinks
    is_unclear[rows] = ~(is_simple | is_far)
    return is_unclear


def _reaches(corners: Array, box: Array) -> Array:
    """Whether each cell may have a part in the box."""
    return np.asarray(((corners.max(axis=1) > box[0]) & (corners.min(axis=1) < box[1])).all(axis=1))


def _singular_points(level: Level, places: Array) -> Array:
    """One point for each cluster of unclear cells. Where the curve crosses itself, it is the function's saddle."""
    if not len(places):
        return places
    points = means(places, clusters(places, np.full(len(places), _SINGULAR_RADIUS)))
    stencil = _SADDLE_STEP * (np.indices((3, 3)).reshape(2, -1).T - 1)
    f = level.values((points[:, None] + stencil).reshape(-1, 2)).reshape(-1, 3, 3)
    slopes = np.stack([f[:, 2, 1] - f[:, 0, 1], f[:, 1, 2] - f[:, 1, 0]], axis=1) / 2
    xx = f[:, 2, 1] - 2 * f[:, 1, 1] + f[:, 0, 1]
    yy = f[:, 1, 2] - 2 * f[:, 1, 1] + f[:, 1, 0]
    xy = (f[:, 2, 2] - f[:, 2, 0] - f[:, 0, 2] + f[:, 0, 0]) / 4
    newton = np.stack([yy * slopes[:, 0] - xy * slopes[:, 1], xx * slopes[:, 1] - xy * slopes[:, 0]], axis=1)
    steps = -_SADDLE_STEP * newton / (xx * yy - xy**2)[:, None]
    is_saddle = (xx * yy < xy**2) & (np.linalg.norm(steps, axis=1) < _SINGULAR_RADIUS / 4)
    return np.where(is_saddle[:, None], points + steps, points)


def _polylines(level: Level, mesh: Subdivision, singular: Array, box: Array) -> tuple[list[Array], list[Array]]:
    """The lines through the zeros on the mesh's edges, and at each of their points the length of its edge."""
    points = mesh.points[:, :2]
    values = level.values(points)
    is_positive = values > 0
    is_crossed = np.isin(is_positive[mesh.cells].sum(axis=1), (1, 2))
    cells = mesh.cells[is_crossed & np.isfinite(values)[mesh.cells].all(axis=1)]
    cells = cells[_reaches(points[cells], box)]  # The others were not refined, and may show false lines.
    if not len(cells):
        return [], []
    edges = cells[:, [[0, 1], [0, 2], [1, 2]]]
    edges = edges[is_positive[edges[..., 0]] != is_positive[edges[..., 1]]]
    edges, segments = np.unique(edges, axis=0, return_inverse=True)
    a, b = points[edges.T]
    t = _zeros_between(level, a, b, _ROUGHLY)
    zeros = np.column_stack([a + t[:, None] * (b - a), np.linalg.norm(b - a, axis=1)])
    is_kept = np.isfinite(t) & (_nearest(singular, zeros[:, :2])[0] > _SINGULAR_RADIUS)
    segments = segments.reshape(-1, 2)
    merged = shapely.line_merge(shapely.multilinestrings(zeros[segments[is_kept[segments].all(axis=1)]]))
    lines = [_extended(shapely.get_coordinates(line, include_z=True), singular) for line in shapely.get_parts(merged)]
    return [line[:, :2] for line in lines], [line[:, 2] for line in lines]


def _nearest(singular: Array, points: Array) -> tuple[Array, Array]:
    return cKDTree(singular).query(points)


def _extended(line: Array, singular: Array) -> Array:
    """The line (points, 3), with each end that stops short of a singular point carried on to it."""
    gaps, nearest = _nearest(singular, line[[0, -1], :2])
    is_short = gaps < _SHORT_OF * _SINGULAR_RADIUS
    before = [[*singular[nearest[0]], TINY]] if is_short[0] else []
    after = [[*singular[nearest[1]], TINY]] if is_short[1] else []
    return np.vstack([*before, line, *after])


def _corners(level: Level, line: Array, sizes: Array) -> Array:
    """Points of the curve that cut a line into arcs of even difficulty, from one of its ends to the other."""
    steps = np.diff(line, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    is_clear = lengths > _FIRST_OFFSET * sizes[1:]  # A step past a vertex of the mesh may have any direction.
    angles = np.unwrap(np.arctan2(steps[is_clear, 1], steps[is_clear, 0]))
    at_joints = np.concatenate([[0], abs(np.diff(angles)), [0]])
    turns = np.zeros(len(steps))
    turns[is_clear] = (at_joints[:-1] + at_joints[1:])[: len(angles)] / 2
    # An arc of length L that turns by θ leaves its chord by Lθ/8.
    needs = np.maximum(turns / _TURN, np.sqrt(turns * lengths / (8 * _DRIFT * sizes[1:])))
    running = np.append(0, np.cumsum(needs + 1e-9 * lengths))

    wanted = np.linspace(0, running[-1], int(running[-1]) + 2)[1:-1]
    rows = np.searchsorted(running, wanted) - 1
    shares = (wanted - running[rows]) / (running[rows + 1] - running[rows])
    feet = np.vstack([line[0], line[rows] + shares[:, None] * steps[rows], line[-1]])
    rows = np.concatenate([[0], rows, [len(steps) - 1]])
    normals = turned(steps[rows]) * (sizes[rows] / lengths[rows])[:, None]
    corners = onto_level(level, feet, normals)
    # A singular point stays where it is, and a closed line stays closed.
    stays = np.isnan(corners[:, 0])
    stays[[0, -1]] |= sizes[[0, -1]] == TINY
    corners[stays] = feet[stays]
    if (line[0] == line[-1]).all():
        corners[-1] = corners[0]
    return corners


def onto_level(level: Level, feet: Array, normals: Array) -> Array:
    """The zero near each foot on the line foot + s · normal, by the secant method. It is NaN if there is none."""
    earlier = np.full(len(feet), _FIRST_OFFSET)
    earlier_values = level.values(feet + earlier[:, None] * normals)
    s = np.zeros(len(feet))
    rounding = np.finfo(float).eps / np.linalg.norm(normals, axis=1)
    for _ in range(_SECANT_STEPS):
        values = level.values(feet + s[:, None] * normals)
        steps = values * (s - earlier) / (values - earlier_values)
        # Once the two points are within the noise of each other, their slope is noise too.
        is_going = np.isfinite(steps) & (abs(s - earlier) > 64 * rounding) & (abs(steps) > rounding / 4)
        if not is_going.any():
            break
        earlier = s
        earlier_values = values
        s = np.where(is_going, s - steps, s)
    is_lost = ~((abs(s) < _GREATEST_OFFSET) & np.isfinite(values)) | is_going
    if is_lost.any():
        s[is_lost] = _nearest_zero(level, feet[is_lost], normals[is_lost])
    return feet + s[:, None] * normals


def _nearest_zero(level: Level, feet: Array, normals: Array) -> Array:
    """The s of the change of sign that is nearest to each foot. Near a corner the secant method may not find it."""
    s = np.linspace(-1, 1, _SCANNED)
    values = level.values((feet[:, None] + s[:, None] * normals[:, None]).reshape(-1, 2)).reshape(len(feet), -1)
    distances = np.where(values[:, :-1] * values[:, 1:] <= 0, abs(s[:-1] + s[1:]), np.inf)
    nearest = distances.argmin(axis=1)
    low = feet + s[nearest, None] * normals
    return s[nearest] + (s[1] - s[0]) * _zeros_between(level, low, low + (s[1] - s[0]) * normals, 1e-15)


def _zeros_between(level: Level, a: Array, b: Array, accuracy: float) -> Array:
    """The t at which a + t (b − a) is a zero. It is NaN unless the ends have different signs."""

    def along(t: Array, rows: Array) -> Array:
        rows = rows.astype(int)
        return level.values(a[rows] + t[:, None] * (b[rows] - a[rows]))

    return find_root(along, (0.0, 1.0), args=(np.arange(len(a)),), tolerances={"xatol": accuracy}).x
