"""For each target, a heap of the nearest points so far. The farthest is first, and of equals the highest name."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import in_parallel, inner

CHUNK_ENTRIES = 100_000
"""So many entries take a few milliseconds to sort."""


class Heaps(NamedTuple):
    """A row for each target, with the squared distances and the names of k points."""

    squares: Array
    names: Array

    @classmethod
    def empty(cls, targets: int, k: int) -> "Heaps":
        """Any point comes before the entries of these."""
        return cls(np.full((targets, k), np.inf), np.full((targets, k), np.iinfo(np.int32).max, np.int32))

    def sort(self) -> None:
        """Put the nearest first in each row."""
        targets, k = self.names.shape
        in_parallel(self._sort_rows, targets, chunk=1 + CHUNK_ENTRIES // k)

    def _sort_rows(self, start: int, stop: int) -> None:
        squares = self.squares[start:stop]
        names = self.names[start:stop]
        ranks = squares.argsort(axis=1)  # Several times as fast as a sort by two keys, which only ties need.
        rising = np.take_along_axis(squares, ranks, axis=1)
        has_ties = (rising[:, 1:] == rising[:, :-1]).any(axis=1)
        ranks[has_ties] = np.lexsort((names[has_ties], squares[has_ties]))
        squares[:] = rising
        names[:] = np.take_along_axis(names, ranks, axis=1)


@inner
def offer(heaps: Heaps, target: int, square: float, name: int) -> None:
    """Put a point in the place of the target's farthest, if it comes before that, and let it sink from there."""
    squares = heaps.squares[target]
    names = heaps.names[target]
    if not _is_before(square, name, squares[0], names[0]):
        return

    size = np.uint64(len(names))
    one = np.uint64(1)
    place = np.uint64(0)
    while place + place + one < size:
        left = place + place + one
        right = min(left + one, size - one)
        child = left + np.uint64(_is_before(squares[left], names[left], squares[right], names[right]))
        if not _is_before(square, name, squares[child], names[child]):
            break
        squares[place] = squares[child]
        names[place] = names[child]
        place = child
    squares[place] = square
    names[place] = name


@inner
def _is_before(square: float, name: int, other_square: float, other_name: int) -> bool:
    return (square < other_square) | ((square == other_square) & (name < other_name))
