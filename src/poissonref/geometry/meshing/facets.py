"""Which cells share a facet, and which facets are on the boundary."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from .refusals import FACET_NAMES, refuse
from .rows import match_rows


class Facets(NamedTuple):
    """Facet `cell * (dim + 1) + k` is the one opposite vertex k of that cell."""

    vertices: Array
    shared: Array  # The pairs that are the same facet.
    boundary: Array


def other_corners(dim: int) -> Array:
    """Row k lists the corners of the facet opposite corner k."""
    return np.array([np.delete(np.arange(dim + 1), k) for k in range(dim + 1)])


def pair_facets(points: Array, cells: Array) -> Facets:
    """The facets of simplices whose rows are ascending. One that is in three or more cells is refused."""
    dim = cells.shape[1] - 1
    vertices = cells[:, other_corners(dim)].reshape(-1, dim)
    matches = match_rows(vertices)
    if matches.counts.max() > 2:
        crowded = matches.order[matches.starts[matches.counts.argmax()]]
        raise refuse(
            "non-manifold",
            f"{matches.counts.max()} cells meet in the {FACET_NAMES[dim]} at {{}}",
            points[vertices[crowded]],
            "At most two may: remove inner walls and branches.",
        )
    return Facets(vertices, matches.pairs, matches.singles)
