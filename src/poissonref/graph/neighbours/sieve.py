"""The k nearest points where no tree helps. Products in single precision rule out pairs, and exact distances decide.

faiss's flat index makes the same products, but bounds none of their rounding: even if its candidates are ranked again,
it loses neighbours in tight clusters. It also takes each pair twice, and so is slower (scripts/bench/graph_knn.py). And
it would add 70 MB, with a BLAS of its own and GNU OpenMP, which does not survive `fork`.
"""

import math
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import bare, in_parallel, inner, serial_blas
from ...base.lanes import WIDTH, below, load, lowest_bit
from ...base.periodic import periodic_axes
from .brute import as_lengths, exact_square, read_only
from .heaps import Heaps, offer
from .periodic import SEARCH_ROUNDING

TILE = 512
"""The products of two tiles of so many points take 1 MB, and stay in the processor's cache."""

WORD = 64
"""The products that are tested together, for one bit each."""

CHUNK_COORDINATES = 100
"""A thread takes pairs of tiles until their coordinates add up to this, which is about a millisecond of work."""

TERM_ROUNDING = 2.0**-22
SPARE_TERMS = 4
"""With d coordinates, |x|² − 2 x·y + |y|² is off by less than (d + 4) · 2⁻²³ · (|x|² + |y|²) in single precision, in
any order of summation and with the rounding of x and y. Twice that also covers the rounding of the limits."""

UNDERFLOW = 2.0**-100
"""More than the terms below the range of single precision can add up to."""

LEAST_UNIT = 1e-150
"""The square of a smaller unit would leave the range of double precision."""

GAP_ROUNDING = 1e-6
"""The squared gap between two tiles is held against a limit in single precision, which is good to this share."""


def sieve(
    points: Array,
    targets: Array,
    k: int,
    period: Array | None = None,
    names: Array | None = None,
    apart: tuple[Array, Array] | None = None,
) -> tuple[Array, Array]:
    """The k nearest points to each target and their distances. Of equals, the lowest index or name comes first.

    It is quickest if near points are close in their order. `names` replaces the indices. With `apart`, which is a label
    for each target and one for each point, only points with another label than the target count.
    """
    point_tiles = _Tiles(points, period)
    target_tiles = point_tiles if targets is points else _Tiles(targets, period)
    boxes = np.concatenate([point_tiles.lower, point_tiles.upper, target_tiles.lower, target_tiles.upper])
    magnitude = 0.0 if period is None else max(abs(points).max(), abs(targets).max())
    target_labels, labels = (np.empty(0), np.empty(0)) if apart is None else apart
    limits = np.zeros(len(target_tiles) * TILE, np.float32)
    limits[: len(targets)] = np.inf
    search = Search(
        targets=read_only(targets),
        target_labels=target_labels.astype(np.int64),
        points=read_only(points),
        labels=labels.astype(np.int64),
        names=np.arange(len(points), dtype=np.int32) if names is None else names.astype(np.int32),
        lengths=as_lengths(period),
        unit=max(float(np.ptp(boxes, axis=0).max()), LEAST_UNIT),
        slack=float(SEARCH_ROUNDING * math.sqrt(points.shape[1]) * magnitude),
        limits=limits,
        heaps=Heaps.empty(len(targets), k),
    )
    with serial_blas:
        _meet_in_rounds(search, target_tiles, point_tiles)
    search.heaps.sort()
    return search.heaps.names, np.sqrt(search.heaps.squares, out=search.heaps.squares)


class Search(NamedTuple):
    """For compiled loops: the targets, the points, and the nearest so far.

    Products measure in `unit`s, and along chords, which rounding may make longer than their arcs by `slack`. A point
    whose product is not below a target's entry in `limits` is farther than all in its heap.
    """

    targets: Array
    target_labels: Array
    points: Array
    labels: Array
    names: Array
    lengths: Array
    unit: float
    slack: float
    limits: Array
    heaps: Heaps


class _Tiles:
    """The `places` of some points in Euclidean space, and the box around each tile of them."""

    def __init__(self, points: Array, period: Array | None) -> None:
        self.places = read_only(_on_circles(points, period))
        firsts = np.arange(0, len(points), TILE)
        self.lower = np.minimum.reduceat(self.places, firsts)
        self.upper = np.maximum.reduceat(self.places, firsts)

    def __len__(self) -> int:
        return len(self.lower)

    def __getitem__(self, tile: int) -> Array:
        return self.places[tile * TILE : (tile + 1) * TILE]

    def nearest_to(self, others: "_Tiles") -> Array:
        """For each of the other tiles, the one of these whose centre is nearest."""
        centres = self.lower + self.upper
        return np.array([abs(centres - centre).sum(axis=1).argmin() for centre in others.lower + others.upper])


def _on_circles(points: Array, period: Array | None) -> Array:
    """The points with each periodic axis bent into a circle through the origin. No chord is longer than its arc."""
    if period is None:
        return points
    axes = periodic_axes(period)
    radii = period[axes] / (2 * np.pi)
    angles = points[:, axes] / radii
    return np.hstack([np.delete(points, axes, axis=1), radii * np.sin(angles), 2 * radii * np.sin(angles / 2) ** 2])


def _meet_in_rounds(search: Search, targets: _Tiles, points: _Tiles) -> None:
    """Let each tile of targets meet each tile of points that is not too far, starting from its nearest.

    In one round no tile of targets has two meetings, so the threads share no heap. If the targets are the points,
    a meeting serves both of its tiles.
    """
    own = np.arange(len(targets))
    homes = own if targets is points else points.nearest_to(targets)
    chunk = 1 + CHUNK_COORDINATES // points.places.shape[1]
    for turn in range(1 << (len(points) - 1).bit_length()):
        partners = homes ^ turn
        is_due = partners <= own if targets is points else partners < len(points)
        first = own[is_due]
        second = partners[is_due]

        limits = search.limits.reshape(-1, TILE).max(axis=1)
        needed = np.maximum(limits[first], limits[second]) if targets is points else limits[first]
        offsets = np.maximum(points.lower[second] - targets.upper[first], targets.lower[first] - points.upper[second])
        gaps = (np.maximum(offsets / search.unit, 0) ** 2).sum(axis=1)
        meetings = np.column_stack([first, second])[gaps * (1 - GAP_ROUNDING) <= needed].tolist()
        in_parallel(_meet, len(meetings), meetings, search, targets, points, chunk=chunk)


def _meet(start: int, stop: int, meetings: list[list[int]], search: Search, targets: _Tiles, points: _Tiles) -> None:
    """Bound the squared distances between two tiles from below, as the products of (−2x, 1, |x|²) and (y, |y|², 1).

    Their origin is one of the targets. Their rounding is then a share of the distances at hand, however tight a cluster
    is and however far from the others.
    """
    coordinates = points.places.shape[1]
    shrinking = 1 - TERM_ROUNDING * (coordinates + SPARE_TERMS)
    left = np.ones((len(targets[0]), coordinates + 2), np.float32)
    right = np.ones((-(-len(points[0]) // WORD) * WORD, coordinates + 2), np.float32)
    products = np.empty((len(left), len(right)), np.float32)
    for first, second in meetings[start:stop]:
        rows = len(targets[first])
        origin = targets[first][rows // 2]
        _in_single(targets[first], origin, search.unit, -2.0, shrinking, coordinates + 1, left)
        _in_single(points[second], origin, search.unit, 1.0, shrinking, coordinates, right)
        np.matmul(left[:rows], right.T, out=products[:rows])
        _sift(products[:rows], first * TILE, second * TILE, targets is points and first != second, search)


@bare(fastmath={"reassoc"})
def _in_single(
    places: Array, origin: Array, unit: float, factor: float, shrinking: float, norm_column: int, out: Array
) -> None:
    """Write factor · x and shrinking · |x|² to the rows of `out`, for each x = (place − origin) / unit."""
    inverse = 1 / unit
    for row in range(len(places)):
        norm = 0.0
        for axis in range(len(origin)):
            x = (places[row, axis] - origin[axis]) * inverse
            out[row, axis] = factor * x
            norm += x * x
        out[row, norm_column] = shrinking * norm


@bare
def _sift(products: Array, first_target: int, first_point: int, is_mutual: bool, search: Search) -> None:
    """Measure each pair whose product is below the target's limit or, if `is_mutual`, below the point's."""
    width = products.shape[1]
    for row in range(len(products)):
        target = first_target + row
        for column in range(0, width, WORD):
            word = np.uint64(0)
            for lane in range(0, WORD, WIDTH):
                bounds = load(products, row * width + column + lane)
                bits = below(bounds, search.limits[target])
                if is_mutual:
                    bits |= below(bounds, load(search.limits, first_point + column + lane))
                word |= bits << np.uint64(lane)
            while word:
                point = first_point + column + np.int64(lowest_bit(word))
                word &= word - np.uint64(1)
                if point < len(search.points):
                    _measure(search, target, point, is_mutual)


@inner
def _measure(search: Search, target: int, point: int, is_mutual: bool) -> None:
    if len(search.labels) and search.labels[point] == search.target_labels[target]:
        return
    square = exact_square(search.targets[target], search.points[point], search.lengths)
    _enter(search, target, square, point)
    if is_mutual:
        _enter(search, point, square, target)


@inner
def _enter(search: Search, target: int, square: float, point: int) -> None:
    offer(search.heaps, target, square, search.names[point])
    radius = (math.sqrt(search.heaps.squares[target, 0]) + search.slack) / search.unit
    search.limits[target] = radius * radius + UNDERFLOW
