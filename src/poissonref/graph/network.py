"""A graph's nodes and their places: what every kind of graph is assembled from."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, as_finite, as_values, frozen
from ..base.errors import InputError
from ..problem.limit import Limit
from .calculus import Calculus
from .cloud import nearest_nodes
from .extension import kernel_sums
from .kernels import Kernel
from .kinds import Parts
from .pieces import joining_distance, split_error
from .placing import in_coordinates_of, require_near


class Network(Calculus):
    """The calculus, together with coordinates, the α-normalisation and the connected components."""

    points: Array | None
    dim: int | None
    eps: float | None
    kernel: Kernel | None
    k: int | None
    whole_box: Array | None = None
    """If the nodes are one piece of a split graph, the lower and upper corner of that graph's nodes."""

    def _assemble(self, parts: Parts, alpha: float, masses: ArrayLike | None, **description: Any) -> None:
        """`description` gives those of `points`, `dim`, `eps`, `kernel` and `k` that the graph has."""
        self.__dict__.update(dict.fromkeys(("points", "dim", "eps", "kernel", "k")), **description)
        self._parts, self._weights, self._order, self._loops = parts, parts.weights, parts.order, parts.loops
        self.n, self.alpha = parts.weights.n, _as_alpha(alpha)
        self.masses = None if masses is None else _as_masses(masses, self.n)
        unit, scale, limit, damping = parts.unit, parts.scale, parts.limit, None
        if self.alpha:
            degree = self._plain_degree()
            typical = degree.mean() or 1.0
            damping = np.where(degree > 0, degree / typical, 1) ** -self.alpha
            unit = unit ** (1 - 2 * self.alpha) * typical ** (-2 * self.alpha)
            if self.eps is not None:  # The degree tends to nρ.
                scale, limit = scale * self.n ** (2 * self.alpha), Limit(2 - 2 * self.alpha, 2 - 2 * self.alpha)
            elif self.k is not None:  # The degree tends to k everywhere, so the limit stays.
                scale *= self.k ** (2 * self.alpha)
            else:
                limit = None
        self._unit, self._damping, self.scale, self.limit = unit, damping, scale, limit

    @cached_property
    def neighbours(self) -> float:
        """The mean number of other nodes that a node is joined to."""
        return self._weights.count_entries() / self.n

    @cached_property
    def components(self) -> Array:
        """For each node, the number of its connected component, from 0 in the order of their first nodes."""
        pieces = self._weights.pieces
        if not pieces.any():
            return frozen(pieces)
        _, first, labels = np.unique(pieces[self._rank], return_index=True, return_inverse=True)
        return frozen(first.argsort().argsort()[labels])

    def nearest(self, points: ArrayLike) -> Array:
        """The index of the node nearest to each point, the lowest if there are several.

        In a graph without coordinates, the points are node indices.
        """
        if self.points is None:
            return as_indices(points, self.n, "This graph has no coordinates, so its points are node indices")
        space, places = self._parts.space, self._as_places(points)
        return nearest_nodes(self.points, places) if space is None else space.nearest(places)

    def degree_at(self, points: ArrayLike) -> Array:
        """The degree (1.19) of an ε-graph at any points."""
        return self.sum_at(points, np.ones(self.n))

    def sum_at(self, points: ArrayLike, u: ArrayLike) -> Array:
        """Σ_y w_xy u(y) over the nodes y of an ε-graph, at any points x."""
        parts, values = self._parts, as_values(u, self.n)
        if self.eps is None or self.kernel is None or parts.space is None:
            raise InputError("Only an ε-graph has weights at points that are not nodes. Use Graph(points, eps).")
        terms = values.reshape(self.n, -1).T * (1 if self._factor is None else self._factor[self._rank])
        if self.alpha:
            terms = np.vstack([terms, np.ones(self.n) if self.masses is None else self.n * self.masses])
        sums = kernel_sums(parts.space, self._as_places(points), self.kernel, self.eps, terms)
        if self.alpha:
            sums = sums[:-1] * np.where(sums[-1] > 0, sums[-1] / self._plain_degree().mean(), 1) ** -self.alpha
        return self._unit * (sums[0] if values.ndim == 1 else np.ascontiguousarray(sums.T))

    def _plain_degree(self) -> Array:
        """The degree before the α-normalisation, in the inner order and without the unit."""
        if self.masses is None:
            return self._weights.row_sums + self._loops
        masses = self.n * self.masses[self._order]
        return self._weights.multiply(masses[None])[0] + self._loops * masses

    def _volumes(self) -> Array:
        """An estimate of 1/ρ at the nodes, up to a factor."""
        if self._parts.volumes is not None:
            return self._parts.volumes[self._rank]
        self._require_degrees()
        return 1 / self._plain_degree()[self._rank]

    def _coordinates(self, user: str) -> Array:
        if self.points is None:
            raise InputError(f"{user} needs coordinates, and this graph has none. Pass points to Graph.from_weights.")
        return self.points

    def _as_places(self, points: ArrayLike) -> Array:
        return in_coordinates_of(self._coordinates("A point"), points)

    def _as_labels(self, points: ArrayLike) -> Array:
        """Checked points that are near enough to go to their nearest nodes, or node indices if there are no points."""
        if self.points is None:
            return self.nearest(points)
        places = self._as_places(points)
        require_near(self, places)
        return places

    def _require_connected(self) -> None:
        pieces, space = self._weights.pieces, self._parts.space
        if not pieces.any():
            return
        if self.eps is None or self.kernel is None or space is None:
            remedy = "Add edges between the pieces" if self.k is None else f"Use a k above {self.k}"
            raise split_error(self.components, remedy)
        joining = max(joining_distance(pieces, space.nearest_foreign) / self.kernel.support, self.eps)
        raise split_error(self.components, "Use eps = {eps} or more, which would join them", joining)


def as_indices(indices: ArrayLike, count: int, rule: str) -> Array:
    """Whole numbers from 0 to count − 1. `rule` opens the message that refuses others."""
    given = as_finite(indices, "The node indices")
    if given.shape[1:] not in ((), (1,)) or np.asarray(indices).dtype == bool:
        raise InputError(f"{rule}, in a flat list of whole numbers. Pass such indices.")
    wrong = given[(given % 1 != 0) | (given < 0) | (given >= count)]
    if len(wrong):
        raise InputError(f"{rule} from 0 to {count - 1}, and {wrong[0]:g} is not one. Pass such indices.")
    return given.astype(np.intp).ravel()


def _as_alpha(alpha: float) -> float:
    value = as_finite(alpha, "alpha")
    if value.ndim or abs(value) > 2:
        raise InputError(f"alpha must be one number from −2 to 2, usually from 0 to 1, not {alpha!r}.")
    return float(value)


def _as_masses(masses: ArrayLike, count: int) -> Array:
    values = as_finite(masses, "The masses")
    if values.shape != (count,):
        raise InputError(f"The masses must have shape ({count},), one for each node, but have shape {values.shape}.")
    if values.min() <= 0:
        raise InputError(f"The masses must be positive, but node {values.argmin()} has {values.min():g}. Drop it.")
    return frozen(values / values.sum())
