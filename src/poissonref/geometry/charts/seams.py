"""The seams of a periodic box, at which the vertices of two opposite sides are the same points.

A mesh keeps a vertex on each side, so that its cells lie in the box and their geometry is the usual one. Such twins
are numbered one after the other. A row of a cell therefore stays ascending when each vertex is replaced by its first
twin, and the cells on the two sides of a seam order the vertices of their common facet alike.
"""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.groups import groups
from ...base.periodic import periodic_axes, periodic_tree
from ..meshing.facets import other_corners
from ..meshing.rows import match_rows
from .bisection import UNSPLIT, edges_of
from .chart import degree_of
from .simplex import lattice, position_in_lattice

WIDEST = 0.49
"""Of a period. Narrower cells are told apart by their first twins, since no two edges can then go round the box."""

_SAME = 1e-13  # Twins are made apart from each other, and agree to this distance in unit coordinates.


class Seams(NamedTuple):
    """How a mesh is glued."""

    period: Array  # (3,) in unit coordinates, with inf where there is none.
    twins: Array  # (vertices,) the first twin of each vertex, which away from the seams is that vertex itself.


def renumbered(points: Array, cells: Array, control: Array, period: Array) -> tuple[Array, Array, Array, Seams]:
    """The same roots with twins numbered one after the other, and their seams. Doing it again changes nothing."""
    pairs = periodic_tree(points, period).query_pairs(_SAME, output_type="ndarray")
    is_across = (abs(points[pairs[:, 0]] - points[pairs[:, 1]]) > period / 2).any(axis=1)
    places = groups(len(points), *pairs[is_across].T)
    first_twins = np.unique(places, return_index=True)[1][places]

    order = np.argsort(first_twins, kind="stable")
    numbers = np.argsort(order)
    corners = np.argsort(numbers[cells], axis=1)  # The old place of each corner of the new rows.
    new_cells = np.take_along_axis(numbers[cells], corners, axis=1)
    return points[order], new_cells, _reordered(control, corners), Seams(period, numbers[first_twins[order]])


def _reordered(control: Array, corners: Array) -> Array:
    """The Bernstein coefficients of the same maps, for cells whose corners are in these orders."""
    if not len(control):
        return control
    dim = corners.shape[1] - 1
    degree = degree_of(control.shape[2], dim)
    old_indices = lattice(dim, degree)[:, np.argsort(corners, axis=1)]  # (N, roots, dim + 1)
    return np.take_along_axis(control, position_in_lattice(old_indices, degree).T[:, None], axis=2)


def is_closed(points: Array, cells: Array, seams: Seams) -> bool:
    """Whether the cells are narrow enough, and each facet on a seam meets one on the opposite side."""
    if (np.ptp(points[cells], axis=1) > WIDEST * seams.period).any():
        return False
    dim = cells.shape[1] - 1
    facets = cells[:, other_corners(dim)].reshape(-1, dim)
    alone = facets[match_rows(seams.twins[facets]).singles]
    is_flat = np.ptp(points[alone], axis=1) <= _SAME  # A facet on a side of the box is flat along that side's axis.
    is_flat[:, dim:] = False
    is_flat[:, periodic_axes(seams.period)] = False
    return bool(is_flat.any(axis=1).all())


def with_twins(seams: Seams, cells: Array, middles: Array) -> tuple[Array, Seams]:
    """From `new_vertices` of the glued edges, a new vertex for each side of a seam. Also returns the new seams."""
    count = len(seams.twins)
    is_split = middles < UNSPLIT
    ends = cells[:, edges_of(cells.shape[1] - 1)][is_split]
    distinct, numbers = np.unique(np.column_stack([middles[is_split], ends]), axis=0, return_inverse=True)
    first_twins = np.searchsorted(distinct[:, 0], distinct[:, 0])

    apart = middles.copy()
    apart[is_split] = count + numbers.ravel()
    return apart, Seams(seams.period, np.append(seams.twins, count + first_twins))
