"""Sums of weights over marked pairs. Functions are padded with zeros to whole leaves.

Between the points of one tree a pair is marked once, and so adds to the sums at both of its ends.
"""

from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.compiled import compiled, inner
from ...base.lanes import WIDTH, load, load_halves, multiply_add, store, total, zeros
from ..kernels import CONSTANT
from ..neighbours.marks import BoxSearch, Marks, squares_to
from ..neighbours.reach import weights

HALF = WIDTH // 2
BYTES = 2**HALF
BITS = (np.arange(BYTES)[:, None] >> np.arange(HALF) & 1).astype(float)
"""For each value of a byte, its bits as numbers."""


@inner
def _bits(word: Any) -> Any:
    """1 in the lanes whose bits are set, and 0 in the others."""
    return load_halves(BITS, HALF * (word % BYTES), HALF * (word // BYTES))


@inner
def _weights(search: BoxSearch, leaf: int, point: Any, word: Any) -> Any:
    """From a leaf of targets to the point of one of its marks."""
    if search.reach.shape == CONSTANT:
        return _bits(word)
    return _bits(word) * weights(squares_to(search, leaf, point), search.reach)


@inner
def _subset_sums(u: Array, c: int, leaf: int, table: Array) -> None:
    """For each half of a leaf and each value of a byte, the sum of u over the points whose bits are set."""
    for half in range(2):
        table[half, 0] = 0.0
        for bit in range(HALF):
            value = u[c, leaf * WIDTH + half * HALF + bit]
            for byte in range(1 << bit):
                table[half, (1 << bit) + byte] = table[half, byte] + value


@compiled
def unit_sums(marks: Marks, u: Array, out: Array, table: Array) -> None:
    """out += W u, between the points of one tree and for weights of 1. `table` is room for `_subset_sums`."""
    for k in range(len(marks.starts) - 1):
        leaf = marks.first + k
        for c in range(len(u)):
            _subset_sums(u, c, leaf, table)
            sums = zeros()
            for entry in range(np.uint64(marks.starts[k]), np.uint64(marks.starts[k + 1])):
                point = marks.points[entry]
                word = np.uint64(marks.words[entry])
                sums = multiply_add(_bits(marks.words[entry]), u[c, point], sums)
                out[c, point] += table[0, word % np.uint64(BYTES)] + table[1, word // np.uint64(BYTES)]
            start = c * out.shape[1] + leaf * WIDTH
            store(out, start, load(out, start) + sums)


@compiled
def weighted_sums(search: BoxSearch, marks: Marks, u: Array, out: Array, sums: Array) -> None:
    """out += W u for any named kernel. `sums` is room for 16 values of each column."""
    for k in range(len(marks.starts) - 1):
        leaf = marks.first + k
        for c in range(len(u)):
            store(sums, c * WIDTH, zeros())
        for entry in range(np.uint64(marks.starts[k]), np.uint64(marks.starts[k + 1])):
            point = marks.points[entry]
            values = _weights(search, leaf, point, marks.words[entry])
            for c in range(len(u)):
                store(sums, c * WIDTH, multiply_add(values, u[c, point], load(sums, c * WIDTH)))
                if search.same:
                    out[c, point] += total(values * load(u, c * u.shape[1] + leaf * WIDTH))
        for c in range(len(u)):
            start = c * out.shape[1] + leaf * WIDTH
            store(out, start, load(out, start) + load(sums, c * WIDTH))


@compiled
def group_sums(search: BoxSearch, marks: Marks, groups: Array, factor: Array, out: Array, sums: Array) -> None:
    """out[a, b] += Σ factor · W · factor from the targets in group a to the points in b. `sums` is (groups, 16)."""
    for k in range(len(marks.starts) - 1):
        leaf = marks.first + k
        for group in range(len(sums)):
            store(sums, group * WIDTH, zeros())
        for entry in range(np.uint64(marks.starts[k]), np.uint64(marks.starts[k + 1])):
            point = marks.points[entry]
            values = _weights(search, leaf, point, marks.words[entry])
            start = groups[point] * WIDTH
            store(sums, start, multiply_add(values, factor[point], load(sums, start)))
        for lane in range(min(WIDTH, len(groups) - leaf * WIDTH)):
            own_group = groups[leaf * WIDTH + lane]
            own_factor = factor[leaf * WIDTH + lane]
            for group in range(len(sums)):
                out[own_group, group] += own_factor * sums[group, lane]
