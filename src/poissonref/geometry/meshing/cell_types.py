"""The kinds of cell in mesh files, with meshio's names and order of nodes, and their shape functions."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Array

Corners = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class CellType:
    """`nodes` are positions in the reference cell, corners first. `powers` are the monomials of its geometric map.

    `faces` lists the corners of each facet, in order around it. `middles` averages the corners to the other nodes.
    """

    name: str
    corners: int
    faces: tuple[Corners, ...]
    middles: Array
    nodes: Array
    powers: Array

    @property
    def dim(self) -> int:
        return self.nodes.shape[1]

    @functools.cached_property
    def coefficients(self) -> Array:
        """The matrix from the positions of the nodes to the coefficients of the monomials."""
        return np.linalg.inv(_monomials(self.nodes, self.powers))

    def shape_functions(self, at: Array) -> Array:
        """The weight of each node at points of the reference cell."""
        return _monomials(at, self.powers) @ self.coefficients


Block = tuple[CellType, Array]


def _monomials(at: Array, powers: Array) -> Array:
    return (at[..., None, :] ** powers).prod(axis=-1)


def corner_groups(text: str) -> tuple[Corners, ...]:
    """The corners in each word of a text such as "01 12 20"."""
    return tuple(tuple(map(int, word)) for word in text.split())


def _family(
    corners: str, faces: str, middles: str, **members: tuple[int, Callable[[Array], bool]]
) -> dict[str, CellType]:
    """Each member takes the first few of the corners and `middles`, and the monomials that its test allows."""
    places = np.array(corner_groups(corners), dtype=float)
    means = np.array([np.isin(range(len(places)), group) / len(group) for group in corner_groups(middles)])
    nodes = np.concatenate([places, means @ places])
    powers = np.array(list(itertools.product(range(3), repeat=places.shape[1])))
    return {
        name: CellType(
            name,
            len(places),
            corner_groups(faces),
            means[: count - len(places)],
            nodes[:count],
            powers[list(map(allowed, powers))],
        )
        for name, (count, allowed) in members.items()
    }


def _total(degree: int) -> Callable[[Array], bool]:
    return lambda power: power.sum() <= degree


def _each(degree: int) -> Callable[[Array], bool]:
    return lambda power: power.max() <= degree


def _serendipity(power: Array) -> bool:
    return (power == 2).sum() <= 1


CELL_TYPES = {
    **_family("0 1", "0 1", "01", line=(2, _total(1)), line3=(3, _total(2))),
    **_family("00 10 01", "01 12 20", "01 12 20", triangle=(3, _total(1)), triangle6=(6, _total(2))),
    **_family(
        "00 10 11 01",
        "01 12 23 30",
        "01 12 23 30 0123",
        quad=(4, _each(1)),
        quad8=(8, _serendipity),
        quad9=(9, _each(2)),
    ),
    **_family("000 100 010 001", "012 013 023 123", "01 12 20 03 13 23", tetra=(4, _total(1)), tetra10=(10, _total(2))),
    **_family(
        "000 100 110 010 001 101 111 011",
        "0123 4567 0154 1265 2376 3047",
        "01 12 23 30 45 56 67 74 04 15 26 37 0347 1256 0145 2367 0123 4567 01234567",
        hexahedron=(8, _each(1)),
        hexahedron20=(20, _serendipity),
        hexahedron27=(27, _each(2)),
    ),
    **_family(
        "000 100 010 001 101 011",
        "012 345 0143 1254 2035",
        "01 12 20 34 45 53 03 14 25 0143 1254 2035",
        wedge=(6, lambda power: power[:2].sum() <= 1 and power[2] <= 1),
        wedge15=(15, lambda power: power[:2].sum() <= 2 and power.sum() <= 3),
        wedge18=(18, lambda power: power[:2].sum() <= 2),
    ),
    # A pyramid's map is no polynomial, so these have no shape functions of their own: see `pyramid_weights`.
    **_family(
        "000 100 110 010 001",
        "0123 014 124 234 304",
        "01 12 23 30 04 14 24 34 0123",
        pyramid=(5, _total(1)),
        pyramid13=(13, _total(2)),
        pyramid14=(14, _total(2)),
    ),
}

SIMPLICES = ("line", "triangle", "tetra")

PYRAMID_BASES = {
    "pyramid": (CELL_TYPES["quad"], [0, 1, 2, 3]),
    "pyramid13": (CELL_TYPES["quad8"], [0, 1, 2, 3, 5, 6, 7, 8]),
    "pyramid14": (CELL_TYPES["quad9"], [0, 1, 2, 3, 5, 6, 7, 8, 13]),
}


def member_of(family: str, nodes: int) -> str:
    """The name of the member of a family, such as "triangle", that has this many nodes. It need not be supported."""
    return family if nodes == CELL_TYPES[family].corners else f"{family}{nodes}"


def pyramid_weights(kind: CellType, corners: Array, barycentric: Array, degree: int) -> Array:
    """The weight of each node at points of one of a pyramid's two tetrahedra, for a map of the given degree.

    The map is that of an ordinary tetrahedron, plus what this lacks on the base, faded out towards the apex. It
    agrees with the pyramid's own on every face, and so fills the same region.
    """
    quad, columns = PYRAMID_BASES[kind.name]
    tetra = CELL_TYPES["tetra" if len(kind.nodes) == 5 else "tetra10"]

    def on_faces(at: Array) -> Array:
        weights = (abs(at[:, None] - kind.nodes).sum(axis=2) == 0) * (at[:, 2:] > 0) * 1.0
        weights[:, columns] += quad.shape_functions(at[:, :2]) * (at[:, 2:] == 0)
        return weights

    places = kind.nodes[corners]
    ordinary = on_faces(places[0] + tetra.nodes @ (places[1:] - places[0]))
    below = barycentric * (corners != 4)
    depth = below.sum(axis=1, keepdims=True)
    below = np.divide(below, depth, out=below, where=depth > 0)
    lack = on_faces(below @ places) - tetra.shape_functions(below[:, 1:]) @ ordinary
    return tetra.shape_functions(barycentric[:, 1:]) @ ordinary + depth**degree * lack
