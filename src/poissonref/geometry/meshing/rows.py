"""Finding the equal rows of an array of indices, such as the facets that two cells share."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array


class Matches(NamedTuple):
    """Group g of equal rows is `order[starts[g]:][:counts[g]]`. The groups are in lexicographic order."""

    order: Array
    starts: Array
    counts: Array

    @property
    def singles(self) -> Array:
        """The rows that equal no other."""
        return self.order[self.starts[self.counts == 1]]

    @property
    def pairs(self) -> Array:
        """(pairs, 2): the rows that equal exactly one other."""
        return self.order[self.starts[self.counts == 2, None] + np.arange(2)]


def row_keys(rows: Array) -> Array:
    """One integer for each row of indices, equal only for equal rows. Sorting these beats sorting the rows."""
    base = int(rows.max(initial=0)) + 1
    keys = rows[:, 0].astype(np.int64)
    for column in rows.T[1:]:
        would_overflow = (int(keys.max(initial=0)) + 1) * base >= 2**63
        if would_overflow:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * base + column
    return keys


def match_rows(rows: Array, stable: bool = False) -> Matches:
    """The groups of equal rows. With `stable`, which is slower, each group is ascending."""
    keys = row_keys(rows)
    order = np.argsort(keys, kind="stable" if stable else None)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    counts = np.diff(starts, append=len(keys))
    return Matches(order, starts, counts)


def equal_rows(rows: Array) -> list[Array]:
    """The indices of the rows, in groups of equal ones."""
    if not len(rows):
        return []
    matches = match_rows(rows, stable=True)
    return np.split(matches.order, matches.starts[1:])


def distinct_cells(cells: Array) -> Array:
    """The index of the first cell with each set of nodes."""
    keys = row_keys(np.sort(cells, axis=1))
    firsts = np.unique(keys, return_index=True)[1]
    return np.sort(firsts)
