"""Comparing targets with all points: by matrix products, whose near misses are then measured exactly."""

from collections.abc import Iterator

import numpy as np

from ...base.arrays import Array
from ...base.compiled import bare, compiled, in_parallel

Pairs = tuple[Array, Array, Array]
"""Targets in rising order, points, and the squared distances between them."""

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
    """The exact search for pairs within a distance, among points without a period that no tree helps with."""

    def __init__(self, points: Array) -> None:
        self._points = points
        self._centre = points.mean(axis=0)
        self._centred = points - self._centre
        self._norms = np.einsum("ij,ij->i", self._centred, self._centred)

    def within(self, targets: Array, bound: float) -> Pairs:
        """The pairs with a squared distance below `bound`, and some that miss it by rounding."""
        own, others, squares = map(np.concatenate, zip(*self._candidates(targets, bound), strict=True))
        return own, others, squares

    def _candidates(self, targets: Array, bound: float) -> Iterator[Pairs]:
        """For blocks of targets, the pairs that may be within `bound`."""
        step = max(LEAST_BLOCK, BLOCK_PAIRS // len(self._points))
        for start in range(0, len(targets), step):
            block = targets[start : start + step]
            centred = block - self._centre
            norms = np.einsum("ij,ij->i", centred, centred)
            excess = (-2 * centred) @ self._centred.T  # That of the squared distances over the norms.
            excess += self._norms
            near = excess <= (bound - norms + PRODUCT_ROUNDING * (norms + bound))[:, None]
            own, others = np.divmod(np.flatnonzero(near), len(self._points))
            yield own + start, others, pair_squares(block, self._points, own, others, None)


def pair_squares(first: Array, second: Array, i: Array, j: Array, period: Array | None) -> Array:
    """|first[i] − second[j]|²."""
    squares = np.empty(len(i))
    in_parallel(_pair_squares, len(i), read_only(first), read_only(second), i, j, as_lengths(period), squares)
    return squares


def scan(points: Array, targets: Array, names: Array) -> Array:
    """The name of the nearest point to each of a few targets, and the lowest name of equals."""
    found = np.empty(len(targets), np.intp)
    chunk = 1 + SCAN_VALUES // points.size
    in_parallel(_scan, len(targets), read_only(points), read_only(targets), names, found, chunk=chunk)
    return found


def read_only(array: Array) -> Array:
    """So that one compiled version serves every array."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def as_lengths(period: Array | None) -> Array:
    """A period as the compiled loops take it: empty if there is none."""
    return read_only(np.empty(0) if period is None else period)


@bare(fastmath={"reassoc"})
def exact_square(a: Array, b: Array, lengths: Array) -> float:
    """|a − b|², to the nearest copy if there are `lengths` of periods."""
    total = 0.0
    if len(lengths) == 0:
        for axis in range(len(a)):
            total += (a[axis] - b[axis]) ** 2
    else:
        for axis in range(len(a)):
            total += _shortest(a[axis], b[axis], lengths[axis]) ** 2
    return total


@bare(fastmath=False)  # It would inherit its caller's leave to reorder, and subtract the periods first.
def _shortest(a: float, b: float, length: float) -> float:
    offset = a - b
    return offset - length * np.rint(offset / length) if length < np.inf else offset


@bare
def _pair_squares(
    start: int, stop: int, first: Array, second: Array, i: Array, j: Array, lengths: Array, out: Array
) -> None:
    for pair in range(start, stop):
        out[pair] = exact_square(first[i[pair]], second[j[pair]], lengths)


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
