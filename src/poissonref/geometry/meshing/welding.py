"""Making one node of the nodes that coincide."""

from collections import defaultdict

import numpy as np

from ...base.arrays import Array
from ...base.groups import groups
from .cell_types import Block
from .rows import match_rows

# A width is none at all if it is within this share of its cell's length, and this many floats.
FLAT = 1e-12
FLAT_ULPS = 2

_FAR_CLOSER = 0.01  # Of the shortest edge. Moving a node by this much leaves its cells in shape.


def weld(points: Array, blocks: list[Array], tolerance: float, share: float = _FAR_CLOSER) -> Array:
    """For each point, the first of those that coincide with it.

    Points coincide when they are within `tolerance` and also within a `share` of the size of their own cells, so that
    the finest part of a graded mesh does not collapse.
    """
    from scipy.spatial import KDTree

    first = _first_equal(points)
    sizes = None
    while len(kept := np.flatnonzero(first == np.arange(len(points)))) > 1:
        tree = KDTree(points[kept], balanced_tree=False)
        gaps, nearest = tree.query(points[kept], [2], distance_upper_bound=tolerance)
        near = np.flatnonzero(np.isfinite(gaps))
        if not len(near):
            break
        if sizes is None:
            sizes = _shortest_edges(points, [first[cells] for cells in blocks])
        here = kept[near]
        there = kept[nearest[near, 0]]
        coincide = gaps[near, 0] <= share * np.minimum(sizes[here], sizes[there])
        if not coincide.any():
            break
        first = _first_linked(len(points), here[coincide], there[coincide])[first]
    return first


def _first_equal(points: Array) -> Array:
    """For each point, the first that equals it exactly."""
    order = np.lexsort(points.T)
    is_new = np.r_[True, (np.diff(points[order], axis=0) != 0).any(axis=1)]
    first = np.empty(len(points), dtype=np.int64)
    first[order] = order[is_new][np.cumsum(is_new) - 1]
    return first


def _first_linked(count: int, first: Array, second: Array) -> Array:
    """For each node of a graph with these links, the first node of its piece."""
    piece = groups(count, first, second)
    return np.unique(piece, return_index=True)[1][piece]


def along_cracks(blocks: list[Block], place: Array) -> Array | None:
    """A number for each point that welds only the cracks of a mesh, or None if the mesh is in pieces as numbered.

    A crack is where exactly two facets of the boundary have their corners in the same places.
    """
    facets = defaultdict(list)
    owners = defaultdict(list)
    count = 0
    for kind, cells in blocks:
        for face in kind.faces:
            facets[len(face)].append(cells[:, face])
            owners[len(face)].append(count + np.arange(len(cells)))
        count += len(cells)
    neighbours = []
    lips = []
    for size in facets:
        corners = np.concatenate(facets[size])
        inner = _pairs_of_equal_sets(corners)
        neighbours.append(np.concatenate(owners[size])[inner])
        outer = np.delete(corners, inner.ravel(), axis=0)
        outer = np.take_along_axis(outer, place[outer].argsort(axis=1), axis=1)
        lips.append(outer[_pairs_of_equal_sets(place[outer])].swapaxes(1, 2).reshape(-1, 2))
    if groups(count, *np.concatenate(neighbours).T).any():
        return None
    return _first_linked(len(place), *np.concatenate(lips).T)


def _pairs_of_equal_sets(rows: Array) -> Array:
    """The pairs of rows that hold the same indices, where no third does."""
    return match_rows(np.sort(rows, axis=1)).pairs


def _shortest_edges(points: Array, blocks: list[Array]) -> Array:
    """The least distance from each point to another node of one of its cells.

    An edge that only rounding keeps from having no length does not count, as at the pole where sin π is 1e-16.
    """
    sizes = np.full(len(points), np.inf)
    for cells in blocks:
        nodes = points[cells]
        rounding = FLAT_ULPS * np.spacing(abs(nodes[:, 0]).max(axis=1, keepdims=True))
        for column in cells.T:
            lengths = np.linalg.norm(nodes - points[column, None], axis=2)
            is_edge = lengths > FLAT * lengths.max(axis=1, keepdims=True) + rounding
            np.minimum.at(sizes, column, np.where(is_edge, lengths, np.inf).min(axis=1))
    return sizes
