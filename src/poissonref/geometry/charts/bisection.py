"""The steps of bisecting simplices: which edges are split, and the two halves of a cell."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array

UNSPLIT = np.iinfo(np.int64).max
"""Stands for the new vertex of an edge that has none."""

_EDGES_OF_FACES = [[0, 1, 3], [0, 2, 4], [1, 2, 5], [3, 4, 5]]  # Of a tetrahedron, as numbered by `edges_of`.


class Cells(NamedTuple):
    """Cells on their way through a refinement. The last four are as in a `Subdivision`."""

    parents: Array  # The cell that each was part of at the start.
    vertices: Array
    corners: Array
    inverses: Array
    nodes: Array

    def chosen(self, mask: Array) -> "Cells":
        return self if mask.all() else Cells(*(array.compress(mask, axis=0) for array in self))

    @classmethod
    def joined(cls, parts: list["Cells"]) -> "Cells":
        """One part after the other. Where all cells were split alike there is only one, which needs no copy."""
        parts = [part for part in parts if len(part.parents)]
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


@functools.cache
def edges_of(dim: int) -> Array:
    """The pairs of vertices of a cell."""
    return np.array(list(itertools.combinations(range(dim + 1), 2)))


def new_vertices(ends: Array, lengths: Array, vertex_count: int, marked: Array, keep_shapes: bool) -> Array:
    """The number of the new vertex on each edge of each cell. Longer edges get lower numbers and are split first.

    To `keep_shapes` good, a triangle or a cell with a split edge has its longest edge split too.
    """
    edges, edge_count = _ranked_edges(ends, lengths, vertex_count)
    is_split = np.zeros(edge_count, bool)
    is_split[edges[marked]] = True
    if keep_shapes:
        _spread_to_longest(is_split, edges)
    numbers = vertex_count - 1 + np.cumsum(is_split)
    return np.where(is_split, numbers, UNSPLIT)[edges]


def _ranked_edges(ends: Array, lengths: Array, vertex_count: int) -> tuple[Array, int]:
    """(cells, edges): the place of each among all edges, from the longest down. Also the number of edges."""
    keys = ends[..., 0] * vertex_count + ends[..., 1]
    distinct, edges = np.unique(keys.ravel(), return_inverse=True)
    first = np.full(len(distinct), keys.size)
    np.minimum.at(first, edges, np.arange(keys.size))  # For `return_index`, NumPy would sort three times more slowly.
    rounded = lengths.ravel()[first].astype(np.float32)  # Equal edges go by their vertices, not by rounding.
    rank = np.empty(len(first), np.int64)
    rank[_descending(rounded)] = np.arange(len(first))
    return rank[edges].reshape(keys.shape), len(first)


def _descending(lengths: Array) -> Array:
    """A stable argsort from the longest down, at the speed of a plain sort. Positive floats sort as their bits do."""
    with_places = (-lengths.view(np.int32).astype(np.int64) << 32) + np.arange(len(lengths))
    return np.sort(with_places) & 0xFFFFFFFF


def _spread_to_longest(is_split: Array, edges: Array) -> None:
    """Mark the longest edge of each cell, and of each face of a tetrahedron, that has a marked edge."""
    groups = [edges]
    if edges.shape[1] == len(edges_of(3)):
        groups.append(edges[:, _EDGES_OF_FACES].reshape(-1, 3))
    longest = [functools.reduce(np.minimum, group.T) for group in groups]
    count = 0
    while count < is_split.sum():
        count = is_split.sum()
        for group, leaders in zip(groups, longest, strict=True):
            is_split[leaders[functools.reduce(np.logical_or, is_split[group].T)]] = True


def halves(cells: Cells, a: Array, b: Array, t: float, new: Array, first_children: Array) -> Cells:
    """All halves that keep the corner a, and then all that keep b. The vertex `new` is at the fraction t from a to b.

    Each half drops one end of the edge and takes the new vertex as its last, so that rows stay ascending.
    """
    dim = cells.vertices.shape[1] - 1
    wholes = np.tile(np.arange(len(a)), 2)
    kept = np.concatenate([a, b])
    dropped = np.concatenate([b, a])
    share = np.repeat([t, 1 - t], len(a))[:, None]  # Of the edge.

    # The dropped vertex moves to the end,
    order = _moved_last(dim).take(dropped, axis=0)
    vertices = cells.vertices.take((dim + 1) * wholes[:, None] + order[:, : dim + 1])
    rows = 4 * wholes[:, None] + order
    corners = cells.corners.reshape(-1, 4).take(rows, axis=0)
    inverses = cells.inverses.reshape(-1, 4).take(rows, axis=0)
    kept_rows = 4 * np.arange(len(wholes)) + kept - (kept > dropped)

    # and the new one takes its place.
    vertices[:, dim] = np.tile(new, 2)
    corners[:, dim] = share * corners[:, dim] + (1 - share) * corners.reshape(-1, 4).take(kept_rows, axis=0)
    inverses[:, dim] /= share
    inverses.reshape(-1, 4)[kept_rows] -= (1 - share) * inverses[:, dim]
    nodes = np.concatenate([first_children, first_children + 1])
    return Cells(cells.parents.take(wholes), vertices, corners, inverses, nodes)


def on_halves(middles: Array, a: Array, b: Array, dim: int) -> Array:
    """The new vertices that are still to come on the edges of the `halves`. Those at their last vertex have none."""
    wholes = np.tile(np.arange(len(a)), 2)
    dropped = np.concatenate([b, a])
    inherited = middles[wholes[:, None], _earlier_edges(dim)[dropped]]
    is_old = edges_of(dim)[:, 1] < dim
    return np.where(is_old, inherited, UNSPLIT)


@functools.cache
def _moved_last(dim: int) -> Array:
    """For each vertex, the order of four rows that moves it to position `dim`."""
    return np.array([[*range(j), *range(j + 1, dim + 1), j, *range(dim + 1, 4)] for j in range(dim + 1)])


@functools.cache
def _earlier_edges(dim: int) -> Array:
    """For each order of `_moved_last`, the number that each edge had before."""
    numbers = {tuple(pair): number for number, pair in enumerate(edges_of(dim))}
    return np.array([[numbers[tuple(sorted(pair))] for pair in order[edges_of(dim)]] for order in _moved_last(dim)])
