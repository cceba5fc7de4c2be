"""Lagrange cells of third and higher order, whose nodes are an even lattice.

Their names are meshio's, such as "triangle10", and their nodes are in Gmsh's order, as meshio leaves them. Both Gmsh
and VTK list the corners, then the nodes inside each edge, inside each face, and inside the cell.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from .cell_types import CELL_TYPES, SIMPLICES, CellType, corner_groups

# Gmsh's highest order is 10. The simplices of a quadrilateral or hexahedron have two or three times its order as their
# degree, and above 12 an even lattice loses too many digits.
HIGHEST_ORDERS = {"line": 10, "triangle": 10, "tetra": 10, "quad": 6, "hexahedron": 4}


class _Numbering(NamedTuple):
    """The edges and faces of each family, in the order and direction in which a format runs through them."""

    edges: dict[str, str]
    faces: dict[str, str]
    boxes_by_rows: bool  # Otherwise the inside of a quadrilateral or hexahedron is a smaller cell, as in a simplex.


_GMSH = _Numbering(
    edges={
        "line": "01",
        "triangle": "01 12 20",
        "quad": "01 12 23 30",
        "tetra": "01 12 20 30 32 31",
        "hexahedron": "01 03 04 12 15 23 26 37 45 47 56 67",
    },
    faces={"tetra": "021 013 032 312", "hexahedron": "0321 0154 0473 1265 2376 4567"},
    boxes_by_rows=False,
)
_VTK = _Numbering(
    edges={
        "line": "01",
        "triangle": "01 12 20",
        "quad": "01 12 32 03",
        "tetra": "01 12 20 03 13 23",
        "hexahedron": "01 12 32 03 45 56 76 47 04 15 26 37",
    },
    faces={"tetra": "013 231 032 021", "hexahedron": "0374 1265 0154 3267 0123 4567"},
    boxes_by_rows=True,
)


def node_count(family: str, order: int) -> int:
    dim = CELL_TYPES[family].dim
    return math.comb(order + dim, dim) if family in SIMPLICES else (order + 1) ** dim


HIGH_ORDERS = {
    f"{family}{node_count(family, order)}": (family, order)
    for family, highest in HIGHEST_ORDERS.items()
    for order in range(3, highest + 1)
}
"""The family and the order of each name."""


class _Lagrange(CellType):
    def shape_functions(self, at: Array) -> Array:
        """Products of linear factors, one for each plane of the lattice. Monomials would lose half the digits."""
        family, order = HIGH_ORDERS[self.name]

        def depths(places: Array) -> Array:
            """Within each facet, in steps of the lattice."""
            far_sides = places.sum(axis=1, keepdims=True) if family in SIMPLICES else places
            return order * np.hstack([places, 1 - far_sides])

        of_nodes = depths(self.nodes).round()
        of_points = depths(at)[:, None]
        weights = np.ones((len(at), len(self.nodes)))
        for plane in range(order):
            weights *= np.where(plane < of_nodes, (of_points - plane) / (plane + 1), 1.0).prod(axis=2)
        return weights


@functools.cache
def cell_type(name: str) -> CellType:
    """The type of any order that has this name."""
    if name in CELL_TYPES:
        return CELL_TYPES[name]
    family, order = HIGH_ORDERS[name]
    linear = CELL_TYPES[family]
    steps = _lattice(name, _GMSH)
    nodes = steps / order
    middles = linear.shape_functions(nodes[linear.corners :])
    return _Lagrange(name, linear.corners, linear.faces, middles, nodes, powers=steps)


def from_vtk_order(name: str, cells: Array) -> Array:
    """VTK's Lagrange cells with their nodes in our order. Up to second order the two are the same."""
    if name not in HIGH_ORDERS:
        return cells
    is_same = (_lattice(name, _GMSH)[:, None] == _lattice(name, _VTK)).all(axis=2)
    return cells[:, is_same.argmax(axis=1)]


def _lattice(name: str, numbering: _Numbering) -> Array:
    """The whole coordinates of the nodes, in a reference cell whose sides are as long as its order."""
    family, order = HIGH_ORDERS[name]
    corners = order * CELL_TYPES[family].nodes.astype(np.int64)
    return np.array(_nodes(family, corners, order, numbering))


def _nodes(family: str, corners: Array, order: int, numbering: _Numbering) -> list[Array]:
    if order == 0:
        return [corners[0]]
    nodes = list(corners)
    for start, end in corner_groups(numbering.edges[family]):
        nodes += [corners[start] + (corners[end] - corners[start]) // order * step for step in range(1, order)]
    for face in corner_groups(numbering.faces.get(family, "")):
        nodes += _inner_nodes("triangle" if len(face) == 3 else "quad", corners[list(face)], order, numbering)
    return nodes if family == "line" else nodes + _inner_nodes(family, corners, order, numbering)


def _inner_nodes(family: str, corners: Array, order: int, numbering: _Numbering) -> list[Array]:
    if numbering.boxes_by_rows and family not in SIMPLICES:
        axes = (corners[[1, 3] if family == "quad" else [1, 3, 4]] - corners[0]) // order
        return [
            corners[0] + np.array(steps[::-1]) @ axes for steps in itertools.product(range(1, order), repeat=len(axes))
        ]

    inner_order = order - (len(corners) if family in SIMPLICES else 2)
    if inner_order < 0:
        return []
    inner = corners.copy()  # Each corner moves one step along each of its edges.
    for start, end in corner_groups(numbering.edges[family]):
        step = (corners[end] - corners[start]) // order
        inner[start] += step
        inner[end] -= step
    return _nodes(family, inner, inner_order, numbering)
