"""Comparing targets with all points: by matrix products, whose near misses are then measured exactly."""

from collections.abc import Iterator

import numpy as np

from ...base.arrays import Array
from ...base.compiled import compiled, in_parallel
from .periodic import periodic_squares

Pairs = tuple[Array, Array, Array]
"""Targets in rising order, points, and the squared distances between them."""

Labels = tuple[Array, Array] | None
"""One label for each target, and one for each point."""

BLOCK_PAIRS = 2**22
LEAST_BLOCK = 32
"""A block of targets makes 32 MB of products, but has enough rows for a matrix product to run at full speed."""

PRODUCT_ROUNDING = 1e-12
"""|x|² − 2 x·y + |y|² is off by less than this share of its terms, even with a thousand coordinates."""

SCAN_VALUES = 10**6
"""A chunk of a scan reads about this many coordinates, in a millisecond."""

SCAN_AXES = 8
"""After each run of this many axes, a scan gives up a point that is already too far."""


class BruteForce:
    """Exact searches among points that no tree helps with."""

    def __init__(self, points: Array, period: Array | None = None) -> None:
        self._points = points
        self._period = period
        self._centre = points.mean(axis=0)
        self._centred = points - self._centre
        self._norms = np.einsum("ij,ij->i", self._centred, self._centred)

    def within(self, targets: Array, bound: float) -> Pairs:
        """The pairs with a squared distance below `bound`, and some that miss it by rounding."""
        own, others, squares = map(np.concatenate, zip(*self._candidates(targets, bound, 0), strict=True))
        return own, others, squares

    def k_nearest(
        self, targets: Array, k: int, names: Array | None = None, apart: Labels = None
    ) -> tuple[Array, Array]:
        """The k nearest points to each target and their distances. Of equals, the lowest index or name comes first.

        With the labels `apart`, only points with another label than the target count.
        """
        found = []
        distances = []
        for own, others, squares in self._candidates(targets, 0, k, apart):
            ranked = np.lexsort((others if names is None else names[others], squares, own))
            first_pairs = np.flatnonzero(np.diff(own, prepend=-1))
            best = ranked[np.add.outer(first_pairs, np.arange(k))]
            found.append(others[best])
            distances.append(np.sqrt(squares[best]))
        return np.concatenate(found), np.concatenate(distances)

    def _candidates(self, targets: Array, bound: float, k: int, apart: Labels = None) -> Iterator[Pairs]:
        """For blocks of targets, the pairs that may be within `bound` or among the k nearest."""
        step = max(LEAST_BLOCK, BLOCK_PAIRS // len(self._points))
        for start in range(0, len(targets), step):
            block = targets[start : start + step]
            norms, excess = self._rough_squares(block)
            if apart is not None:
                target_labels, point_labels = apart
                excess[target_labels[start : start + step, None] == point_labels] = np.inf
            limit = np.partition(excess, k - 1, axis=1)[:, k - 1] if k else bound - norms
            rounding = PRODUCT_ROUNDING * (norms + abs(limit + norms))
            near = excess <= (limit + rounding)[:, None]
            own, others = np.divmod(np.flatnonzero(near), len(self._points))
            yield own + start, others, pair_squares(block, self._points, own, others, self._period)

    def _rough_squares(self, targets: Array) -> tuple[Array, Array]:
        """The squared distances to all points, as a term for each target and the excess over it."""
        if self._period is not None:
            return np.zeros(len(targets)), periodic_squares(targets[:, None], self._points, self._period)
        centred = targets - self._centre
        excess = (-2 * centred) @ self._centred.T
        excess += self._norms
        return np.einsum("ij,ij->i", centred, centred), excess


def pair_squares(first: Array, second: Array, i: Array, j: Array, period: Array | None) -> Array:
    """|first[i] − second[j]|²."""
    if period is not None:
        return periodic_squares(first[i], second[j], period)
    squares = np.empty(len(i))
    in_parallel(_pair_squares, len(i), _read_only(first), _read_only(second), i, j, squares)
    return squares


def scan(points: Array, targets: Array, names: Array) -> Array:
    """The name of the nearest point to each of a few targets, and the lowest name of equals."""
    found = np.empty(len(targets), np.intp)
    chunk = 1 + SCAN_VALUES // points.size
    in_parallel(_scan, len(targets), _read_only(points), _read_only(targets), names, found, chunk=chunk)
    return found


def _read_only(array: Array) -> Array:
    """So that one compiled version serves every array."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@compiled(fastmath={"reassoc"})
def _pair_squares(start: int, stop: int, first: Array, second: Array, i: Array, j: Array, out: Array) -> None:
    for pair in range(start, stop):
        a = first[i[pair]]
        b = second[j[pair]]
        total = 0.0
        for axis in range(len(a)):
            total += (a[axis] - b[axis]) ** 2
        out[pair] = total


@compiled
def _scan(start: int, stop: int, nodes: Array, targets: Array, names: Array, found: Array) -> None:
    for t in range(start, stop):
        best = np.inf
        winner = names[0]
        for i in range(len(nodes)):
            square = 0.0
            for block in range(0, nodes.shape[1], SCAN_AXES):
                for axis in range(block, min(block + SCAN_AXES, nodes.shape[1])):
                    square += (nodes[i, axis] - targets[t, axis]) ** 2
                if square > best:
                    break
            if square < best or (square == best and names[i] < winner):
                best = square
                winner = names[i]
        found[t] = winner
