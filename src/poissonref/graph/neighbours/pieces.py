"""The refusal of a graph that is not connected, and the distance that would join it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.errors import InputError


class SplitGraphError(InputError):
    """The graph is not connected, so an equation on it leaves one constant free on each piece.

    Parameters
    ----------
    message
        What is wrong, and what would join the pieces.
    pieces, joining_eps
        The attributes of these names.

    Attributes
    ----------
    pieces : int
        The number of connected components.
    joining_eps : float or None
        For an ε-graph, the least ε that joins them.

    Examples
    --------
    >>> try:
    ...     pr.Graph([0.0, 1.0, 4.0], eps=1).poisson(pr.Sources([0, 4], [1, -1]))
    ... except pr.SplitGraphError as error:
    ...     print(error.pieces, error.joining_eps)
    2 3.0
    """

    def __init__(self, message: str, pieces: int, joining_eps: float | None = None) -> None:
        super().__init__(message)
        self.pieces = pieces
        self.joining_eps = joining_eps

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.pieces, self.joining_eps)


def split_error(components: Array, remedy: str, joining_eps: float | None = None) -> SplitGraphError:
    """The error for a graph with these component labels."""
    sizes = np.bincount(components)
    alone = np.flatnonzero(sizes[components] == 1)
    if len(alone):
        example = f"node {alone[0]} is isolated" + (f", and so are {len(alone) - 1:,} more" if len(alone) > 1 else "")
    else:
        example = f"the smallest has {sizes.min():,} nodes, among them node {np.argmax(components == sizes.argmin())}"
    message = (
        f"The graph is disconnected: it splits into {len(sizes)} pieces ({example}), so the solution is not unique. "
        f"{remedy}, or keep the {sizes.max():,} nodes of graph.largest_component()."
    )
    return SplitGraphError(message, len(sizes), joining_eps)


def joining_distance(pieces: Array, nearest_foreign: Callable[[Array, Array], tuple[Array, Array]]) -> float:
    """The longest step that is needed to link all pieces, by Borůvka's method."""
    from scipy.sparse.csgraph import connected_components

    longest = 0.0
    while (count := pieces.max() + 1) > 1:
        outer = np.flatnonzero(pieces != np.bincount(pieces).argmax())  # The others will find the largest piece.
        found, distances = nearest_foreign(outer, pieces)
        longest = max(longest, shortest_steps(pieces, outer, distances).max())
        steps = distances <= longest
        ends = pieces[outer[steps]], pieces[found[steps]]
        links = sparse.csr_array((np.ones(steps.sum()), ends), (count, count))
        _, merged = connected_components(links, directed=False)
        pieces = merged[pieces]
    return float(longest)


def shortest_steps(pieces: Array, nodes: Array, distances: Array) -> Array:
    """For each of `nodes`, the least of the `distances` in its piece."""
    shortest = np.full(pieces.max() + 1, np.inf)
    np.minimum.at(shortest, pieces[nodes], distances)
    return shortest[pieces[nodes]]
