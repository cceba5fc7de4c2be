"""Where a graph's nodes are, and which node is nearest to a point."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, as_count, as_finite, as_points, frozen
from ...base.errors import InputError
from ..memory import MAX_COORDINATES, MAX_NODES, NODE_BYTES, require_memory
from ..neighbours.cloud import Cloud, nearest_nodes
from ..neighbours.tree import Tree

FLAT = 2e-6
"""A coordinate that varies by less than this share of the cloud's size is constant, as on a surface."""

SAMPLE = 256
"""So many nodes settle the usual question about a cloud's extent, without a pass over all of them."""

LARGEST = 1e150
"""The squares of larger coordinates overflow."""

COPIES = 4
"""How often the coordinates are held while a graph is built: as given, frozen, sorted, and in the search structure."""


class Places(NamedTuple):
    """The n nodes of a graph. Without `points`, their indices stand in for places."""

    n: int
    points: Array | None
    space: Tree | Cloud | None  # Finds nearest nodes, if the graph was built with one.
    reach: float  # How far from the nodes a point may still have edges to them.
    whole_box: Array | None  # If the nodes are one piece of a split graph, the corners of that graph's nodes.
    period: Array | None  # Of each coordinate. The points may lie in any copy of the cell.

    def coordinates(self, user: str) -> Array:
        """The points, which `user` needs."""
        if self.points is None:
            raise InputError(f"{user} needs coordinates, and this graph has none. Pass points to Graph.from_weights.")
        return self.points

    def box(self) -> Array:
        """The lower and upper corner of the nodes, or of the whole cloud if they are one piece of it."""
        return bounding_box(self.coordinates("A box")) if self.whole_box is None else self.whole_box

    def some_points(self) -> Array:
        """A few of the points, from all over their list."""
        return self.coordinates("A sample")[:: self.n // SAMPLE + 1]

    def nearest(self, points: ArrayLike) -> Array:
        """The index of the node nearest to each point, the lowest if there are several."""
        if self.points is None:
            return as_indices(points, self.n, "This graph has no coordinates, so its points are node indices")
        targets = self.as_points(points)
        if self.space is None:
            return nearest_nodes(self.points, targets, period=self.period)
        return self.space.nearest(targets)

    def as_points(self, points: ArrayLike) -> Array:
        """The points, with as many coordinates as the nodes. A constant last coordinate may be on one side only.

        A flat mesh has its points with three coordinates, and its samples with two. Either goes with either.
        """
        nodes = self.coordinates("A point")
        given = as_finite(points, "The points")
        width = nodes.shape[1]
        if given.ndim == 2 and given.size and given.shape[1] != width and max(given.shape[1], width) <= 3:
            tolerance = FLAT * diagonal(bounding_box(self.some_points()))
            if given.shape[1] < width:
                constants = nodes[:, given.shape[1] :]
                if np.ptp(constants, axis=0).max() <= tolerance:
                    return with_constants(given, constants[0])
            else:
                constants = given[:, width:]
                level = constants[0] if len(given) > 1 else 0.0  # One point alone is constant in every coordinate.
                if abs(constants - level).max() <= tolerance:
                    return np.ascontiguousarray(given[:, :width])
        return as_points(given, "The points", width)


def as_nodes(points: ArrayLike, dim: int | None) -> tuple[Array, int]:
    """A read-only copy of the nodes, and their intrinsic dimension."""
    shape: Any = getattr(points, "shape", ())
    if len(shape):  # Before any pass over the values.
        count = as_count(shape[0], "The number of nodes", least=0, most=MAX_NODES)
        size = count * NODE_BYTES + 8 * COPIES * math.prod(shape)
        require_memory(size, f"A graph of {count:,} nodes", "Use fewer points.")
    nodes = as_points(points, "The nodes")
    as_count(len(nodes), "The number of nodes", least=2, most=MAX_NODES)
    coordinates = as_count(nodes.shape[1], "The number of coordinates", most=MAX_COORDINATES)
    if max(nodes.max(), -nodes.min()) > LARGEST:
        raise InputError("The nodes have coordinates above 1e150, whose squares overflow. Use larger units.")
    dim = coordinates if dim is None else as_count(dim, "dim")
    if dim > coordinates:
        raise InputError(f"dim = {dim} is more than the {coordinates} coordinates of the nodes. Lower it or omit it.")
    return frozen(nodes), dim


def as_indices(indices: ArrayLike, count: int, rule: str) -> Array:
    """Whole numbers from 0 to count − 1. `rule` opens the message that refuses others."""
    given = as_finite(indices, "The node indices")
    if given.shape[1:] not in ((), (1,)) or np.asarray(indices).dtype == bool:
        raise InputError(f"{rule}, in a flat list of whole numbers. Pass such indices.")
    wrong = given[(given % 1 != 0) | (given < 0) | (given >= count)]
    if len(wrong):
        raise InputError(f"{rule} from 0 to {count - 1}, and {wrong[0]:g} is not one. Pass such indices.")
    return given.astype(np.intp).ravel()


def with_constants(points: Array, constants: ArrayLike) -> Array:
    """The points with these further coordinates."""
    return np.hstack([points, np.tile(constants, (len(points), 1))])


def bounding_box(points: Array) -> Array:
    """The lower and the upper corner."""
    return np.array([points.min(axis=0), points.max(axis=0)])


def diagonal(box: Array) -> float:
    """The distance between the two corners of a box."""
    return math.dist(*box)
