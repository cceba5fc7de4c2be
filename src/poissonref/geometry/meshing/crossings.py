"""The check that a mesh does not pass through itself.

A region or solid whose cells are not folded overlaps itself only if its boundary crosses itself. So in every case it is
triangles or segments that must not meet: the cells of a surface or curve, or else the facets of the boundary.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ..charts.simplex import padded
from .contacts import Tolerances, bulges, contacts
from .curved_cells import facet_nodes
from .facets import Facets, pair_facets
from .near_pairs import NO_PATCH, near_pairs
from .patches import patches
from .refusals import refuse
from .rows import distinct_cells

# Scanned and decimated surfaces often have a wrinkle, where nearby cells cross. It is let pass if the way from one
# sheet to the other along the surface is within this part of the mesh's size: a graph's edges bridge as much anyway.
WRINKLE = 0.05
_ARITHMETIC = 1e-13  # What the tests lose to rounding, as a part of the mesh's size.
_PRINTED = 2e-6  # The same for the six digits in which surfaces often come, and which turn their slivers over.
_SHRINKING = 0.1  # Enough to part the corners of neighbours, and too little to hide a common area.
_DISTANCES = 2**22  # The most path lengths that are held at once.


def require_no_crossing(
    points: Array, cells: Array, nodes: Array | None, degree: int, facets: Facets, rounding: float
) -> None:
    """Refuse a mesh that passes through itself. `nodes` are those of curved cells of this degree, if there are any."""
    place = first_crossing(points, cells, nodes, degree, facets, rounding, WRINKLE)
    if place is None:
        return
    if cells.shape[1] - 1 == points.shape[1]:
        raise _overlap(place)
    raise refuse(
        "non-conforming",
        "it passes through itself at {}",
        place,
        "A graph on its points would join the two parts there. Move them apart.",
    )


def first_crossing(
    points: Array, cells: Array, nodes: Array | None, degree: int, facets: Facets, rounding: float, wrinkle: float = 0.0
) -> Array | None:
    """A place where the mesh passes through itself, other than in a wrinkle of this relative size. Or None."""
    dim = cells.shape[1] - 1
    if points.shape[1] == 1:
        return None
    size = float(np.linalg.norm(np.ptp(points, axis=0)))
    rounding = 4 * rounding + _ARITHMETIC * size
    if dim == points.shape[1]:
        rim = facets.vertices[facets.boundary]
        bent = None if nodes is None else facet_nodes(nodes, facets.boundary, dim, degree)
        edges = pair_facets(points, rim) if dim == 3 else None
        found = _crossings(points, rim, bent, degree, edges, Tolerances(rounding, rounding), 0)
        return next((places[0] for _, _, places in found), None)
    within = Tolerances(rounding, max(rounding, _PRINTED * size))
    paths = None
    longest = wrinkle * size
    for first, second, places in _crossings(
        points, cells, nodes, degree, facets if dim == 2 else None, within, longest
    ):
        paths = _edge_graph(points, cells) if paths is None else paths
        distant = _are_distant(points, paths, cells[first], cells[second], places, longest)
        if distant.any():
            return places[distant.argmax()]
    return None


def require_no_overlap_around(points: Array, triangles: Array, touching: Array, rounding: float) -> None:
    """Triangles at vertices that touch can lie on each other with edges that only meet. Once shrunk, they cross."""
    corners = points[triangles[touching[triangles].any(axis=1)]]
    shrunk = (corners + _SHRINKING * (corners.mean(axis=1, keepdims=True) - corners)).reshape(-1, points.shape[1])
    rounding = 4 * rounding + _ARITHMETIC * float(np.ptp(points, axis=0).max())
    apart = np.arange(len(shrunk)).reshape(-1, 3)
    for _, _, places in _crossings(shrunk, apart, None, 1, None, Tolerances(rounding, rounding), 0):
        raise _overlap(places[0])


def _overlap(place: Array) -> InputError:
    return refuse(
        "non-conforming",
        "it overlaps itself near {}, where one part passes through another",
        place,
        "Move the parts apart, or mesh them together.",
    )


def _crossings(
    points: Array,
    sheets: Array,
    nodes: Array | None,
    degree: int,
    edges: Facets | None,
    within: Tolerances,
    wrinkle: float,
) -> Iterator[tuple[Array, Array, Array]]:
    """The pairs of these triangles or segments that meet, and where. Neighbours too small to matter are left out."""
    dim = sheets.shape[1] - 1
    ambient = points.shape[1]
    points = padded(points, 3)
    degree = 1 if nodes is None else degree
    nodes = points[sheets] if nodes is None else padded(nodes, 3)
    reach = bulges(nodes, dim, degree) + within.rounding
    patch = np.full(len(sheets), NO_PATCH)
    if edges is not None:
        patch = patches(points, sheets, edges)
        on_rim = edges.boundary // 3
        patch[on_rim[reach[on_rim] > 2 * within.rounding]] = NO_PATCH  # A curved rim may bulge over its own patch.
    size = np.linalg.norm(points[sheets.T[1:]] - points[sheets.T[:1]], axis=2).sum(axis=0) + 2 * reach
    small = 2 * size <= wrinkle  # The way round a contact with a neighbour is at most twice its size.
    for first, second in near_pairs(points, sheets, reach, patch):
        same_corners = [ours == theirs for ours in sheets[first].T for theirs in sheets[second].T]
        kept = ~(np.any(same_corners, axis=0) & (small[first] | small[second]))
        first = first[kept]
        second = second[kept]
        for rows, places in contacts(nodes[first], nodes[second], dim, degree, within):
            yield first[rows], second[rows], places[:, :ambient]


def _edge_graph(points: Array, cells: Array) -> Any:
    from scipy.sparse import csr_array

    ends = cells[:, list(itertools.combinations(range(cells.shape[1]), 2))].reshape(-1, 2)
    ends = ends[distinct_cells(ends)]
    lengths = np.linalg.norm(points[ends[:, 0]] - points[ends[:, 1]], axis=1)
    graph = csr_array((lengths, tuple(ends.T.astype(np.int32))), shape=(len(points), len(points)))
    return graph + graph.T


def _are_distant(points: Array, graph: Any, first: Array, second: Array, places: Array, longest: float) -> Array:
    """Whether the way from each place on one cell, along edges, to the same place on the other is longer than this."""
    from scipy.sparse.csgraph import dijkstra

    rows = np.arange(len(places))
    ways = np.zeros(len(places))
    nearest = []
    for cells in (first, second):
        gaps = np.linalg.norm(points[cells] - places[:, None], axis=2)
        nearest.append(cells[rows, gaps.argmin(axis=1)])
        ways += gaps.min(axis=1)
    starts, stops = nearest
    apart = np.flatnonzero(starts != stops)
    step = max(_DISTANCES // len(points), 1)
    for batch in np.split(apart, range(step, len(apart), step)):
        if (ways > longest).any():
            break
        ways[batch] += dijkstra(graph, indices=starts[batch], limit=longest)[np.arange(len(batch)), stops[batch]]
    return ways > longest
