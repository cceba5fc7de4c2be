"""Values on the points or cells of a mesh as it was given, carried to the roots that were made of it.

Cleaning drops, welds, renumbers and splits, but adds no vertex. So a root comes from a cell that has all its vertices.
"""

import numpy as np
from scipy import sparse

from ...base.arrays import Array, format_point
from ...base.errors import InputError
from ..domain import Domain
from .cell_types import CELL_TYPES

_WELDED = 4.0  # Of the domain's slack. No node was moved further by welding.
_RUN = 100_000  # The roots that are matched at once, which keeps the product of the incidences small.


def at_corners(
    domain: Domain, points: Array, cells: list[tuple[str, Array]], values: Array, is_on_points: bool
) -> Array:
    """The values (roots, dim + 1) at each root's corners. NaN stands for a point or cell without a value."""
    from scipy.spatial import KDTree

    count = len(points) if is_on_points else sum(len(block) for _, block in cells)
    if values.shape not in ((count,), (count, 1)):
        kind = "points" if is_on_points else "cells"
        raise InputError(f"The density needs one number for each of {count} {kind}, but has the shape {values.shape}.")
    values = values.ravel().astype(float)

    # Vertices that coincide count as one place, and each node of the given mesh is at one place or at none.
    mesh = domain.mesh
    tree = KDTree(mesh.points)
    root_places = tree.query(mesh.points)[1][mesh.cells]
    x = domain.to_unit(points[:, : domain.ambient].astype(float))
    node_places = tree.query(x, distance_upper_bound=_WELDED * domain.slack)[1]
    width = len(mesh.points) + 1

    owners, nodes = _nodes_of_cells(cells, domain.dim)
    keys, rows = np.unique(owners * width + node_places[nodes], return_index=True)
    of_cells = sparse.csr_array(
        (np.ones(len(keys), np.int8), np.divmod(keys, width)[::-1]), (width, owners.max(initial=0) + 1)
    )
    roots, parents = _holders(root_places, of_cells)
    if is_on_points:
        found = values[nodes[rows[np.searchsorted(keys, parents[:, None] * width + root_places[roots])]]]
    else:
        found = np.repeat(values[parents, None], domain.dim + 1, axis=1)

    has_value = np.isfinite(found).all(axis=1)
    corners = np.full(mesh.cells.shape, np.nan)
    corners[roots[has_value]] = found[has_value]
    if np.isnan(corners).any():
        place = domain.from_unit(mesh.centres[[np.isnan(corners[:, 0]).argmax()]])[0]
        raise InputError(f"The density has no value in the cell at {format_point(place)}. Give it one in every region.")
    if len(twice := roots[has_value & (corners[roots] != found).any(axis=1)]):
        place = domain.from_unit(mesh.centres[twice[:1]])[0]
        raise InputError(
            f"The density has two values in the cell at {format_point(place)}, as in regions that overlap."
        )
    return corners


def _nodes_of_cells(cells: list[tuple[str, Array]], dim: int) -> tuple[Array, Array]:
    """A row for each node of each cell of this dimension: the cell's number among all, and the node."""
    owners = [np.zeros(0, np.int64)]
    nodes = [np.zeros(0, np.int64)]
    first = 0
    for name, block in cells:
        family = name.rstrip("0123456789")
        if (2 if family == "polygon" else CELL_TYPES[family].dim if family in CELL_TYPES else 0) == dim:
            owners.append(np.repeat(first + np.arange(len(block)), block.shape[1]))
            nodes.append(block.ravel().astype(np.int64))
        first += len(block)
    return np.concatenate(owners), np.concatenate(nodes)


def _holders(root_places: Array, of_cells: sparse.csr_array) -> tuple[Array, Array]:
    """All pairs of a root and a cell that has each of its places. `of_cells` is 1 where a place is in a cell."""
    size = root_places.shape[1]
    pairs = []
    for start in range(0, len(root_places), _RUN):
        places = root_places[start : start + _RUN]
        entries = (np.ones(places.size, np.int8), places.ravel(), np.arange(0, places.size + 1, size))
        common = (sparse.csr_array(entries, (len(places), of_cells.shape[0])) @ of_cells).tocoo()
        pairs.append(np.array([start + common.row, common.col], np.int64)[:, common.data == size])
    roots, parents = np.hstack(pairs)
    return roots, parents
