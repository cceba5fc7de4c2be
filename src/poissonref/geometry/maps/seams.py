"""Gluing the ends of a domain that a map brings together. A graph cannot see such a seam."""

import dataclasses

import numpy as np

from ...base.arrays import Array, format_point
from ...base.errors import InputError
from ..charts.subdivision import Subdivision
from ..meshing.cell_types import CELL_TYPES, SIMPLICES
from ..meshing.curved_cells import facet_nodes
from ..meshing.facets import Facets
from ..meshing.welding import along_cracks, weld
from .function import Map

# As shares of the image's size. Ends as close as the first were meant to meet, as with 6.283 for 2π, and those as close
# as the second do.
_NEARLY = 2e-3
_EXACTLY = 1e-9
_APART = 0.05  # In unit coordinates. What is closer before the map is an inlet of the domain, and stays open.
_ON_THE_WAY = 0.382  # No map of several turns is back at its start after this share of them.
_OF_AN_EDGE = 0.1  # Vertices that are farther apart than this may just be neighbours in a thin part.


def glued(mesh: Subdivision, function: Map) -> Subdivision:
    """The roots, with one number for the vertices of boundary facets whose images meet, or nearly do.

    Each cell keeps its own place in the domain, so both sides of a seam are refined alike.
    """
    images = function(mesh.points)
    place = weld(images, [mesh.cells], _NEARLY * np.ptp(images, axis=0).max(), _OF_AN_EDGE)
    are_ends = np.linalg.norm(mesh.points[place] - mesh.points, axis=1) > _APART
    if are_ends.any():
        are_ends[are_ends] = _part_on_the_way(function, mesh.points[are_ends], mesh.points[place[are_ends]])
    if not are_ends.any():
        return mesh
    place = np.where(are_ends, place, np.arange(len(place)))
    number = along_cracks([(CELL_TYPES[SIMPLICES[mesh.dim - 1]], mesh.cells)], place)
    assert number is not None  # A domain is in one piece.
    kept, cells = np.unique(number[mesh.cells], return_inverse=True)
    cells = cells.reshape(mesh.cells.shape)

    order = np.tile(np.arange(4), (len(mesh), 1))
    order[:, : mesh.dim + 1] = np.argsort(cells, axis=1)
    cells = np.sort(cells, axis=1)
    if not np.diff(cells, axis=1).all():  # The map collapses a cell, and is refused for that.
        return mesh
    corners = np.eye(4)[order]  # A permutation, and the way back from the root's coordinates is the same rows.
    return dataclasses.replace(mesh, points=mesh.points[kept], cells=cells, corners=corners, inverses=corners)


def _part_on_the_way(function: Map, first: Array, second: Array) -> Array:
    """Whether the way between two points leaves the place where their images meet. Across a thin image it does not."""
    between = function.domain.find(first + _ON_THE_WAY * (second - first)).x
    start = function(first)
    return np.linalg.norm(function(between) - start, axis=1) > np.linalg.norm(function(second) - start, axis=1)


def seam_width(nodes: Array, degree: int, facets: Facets, rounding: float) -> float:
    """The greatest distance between the two sides of a facet. More than the digits of a period explain is refused."""
    dim = facets.vertices.shape[1]
    first, second = (facet_nodes(nodes, side, dim, degree) for side in facets.shared.T)
    gaps = np.linalg.norm(first - second, axis=2).ravel()
    width = float(gaps.max(initial=0))
    if width > _EXACTLY * np.ptp(nodes, axis=(0, 1)).max() + rounding:
        place = format_point(first.reshape(len(gaps), -1)[gaps.argmax()])
        raise InputError(
            f"The map makes two ends of the domain nearly meet: near {place} in the image they overlap or miss by "
            f"{width:.2g}. A graph would join them. To glue them, give the period in full, as in 6.283185307179586 for "
            "2π, or let x run to 1 and write 2*pi*x. To keep them apart, leave a wider gap."
        )
    return width
