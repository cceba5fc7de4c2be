"""A graph as its operators and methods see it: weights, masses and places, whatever kind made them."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..base.arrays import Array, Immutable, as_finite, as_values, frozen
from ..base.errors import InputError
from .kinds.kind import Kind
from .neighbours.pieces import split_error
from .nodes.places import Places
from .solver.system import System


class Network(Immutable):
    """The weights w_xy = `unit` · a(x) W_xy a(y) of a kind of graph, where the damping a is deg^−α.

    If the nodes carry `masses` m, every sum Σ_y stands for Σ_y n m(y).

    W has its nodes in an inner order, in which neighbours are close in memory. `inward` and `outward` convert between
    the caller's functions, of shape (n,) or (n, columns), and inner ones, of shape (columns, n). Members that take or
    give inner functions have `inner` in their names.
    """

    def __init__(
        self,
        kind: Kind,
        points: Array | None,
        masses: ArrayLike | None,
        whole_box: Array | None = None,
        exact_products: bool = False,
    ) -> None:
        assembly = kind.assemble(points, sampled=masses is None)
        self.kind = kind
        self.weights = assembly.weights.exact() if exact_products else assembly.weights
        self.order = assembly.order
        self.n = assembly.weights.n
        self.masses = None if masses is None else _as_masses(masses, self.n)
        self.places = Places(self.n, points, assembly.space, kind.radius or 0.0, whole_box, kind.period)
        self.scale = assembly.scale * assembly.typical_degree ** (2 * kind.alpha)
        self.degree_unit = assembly.typical_degree ** (1 - 2 * kind.alpha)  # The degrees tend to this times ρ^(b−1).
        self._loops = assembly.loops  # The diagonal, which W leaves out.
        self._volumes = assembly.volumes
        self._bandwidths = assembly.bandwidths

        mean_degree = 1.0
        damping = None
        if kind.alpha:
            degree = self._undamped_degree()
            mean_degree = degree.mean() or 1.0
            damping = np.where(degree > 0, degree / mean_degree, 1) ** -kind.alpha
        self.unit = assembly.unit ** (1 - 2 * kind.alpha) * mean_degree ** (-2 * kind.alpha)
        self._damping = damping

    def accurate_to(self, tol: float) -> "Network":
        """The same graph, with degrees and products that are accurate enough for a solution with this tolerance."""
        return self if tol >= self.weights.finest_tol else self._with_exact_products

    @cached_property
    def _with_exact_products(self) -> "Network":
        return Network(self.kind, self.places.points, self.masses, self.places.whole_box, exact_products=True)

    def inward(self, u: ArrayLike) -> tuple[Array, int]:
        """A new inner function, and the number of axes that `u` had."""
        values = as_values(u, self.n)
        return np.ascontiguousarray(values.reshape(self.n, -1).take(self.order, axis=0).T), values.ndim

    def outward(self, values: Array, ndim: int) -> Array:
        """The inverse of `inward`."""
        return values[0].take(self.rank) if ndim == 1 else np.ascontiguousarray(values.T).take(self.rank, axis=0)

    @cached_property
    def rank(self) -> Array:
        """The inner position of each of the caller's nodes."""
        rank = np.empty(self.n, np.intp)
        rank[self.order] = np.arange(self.n)
        return rank

    @property
    def inner_masses(self) -> Array | float:
        """n m(y), which is 1 on a sample."""
        return 1.0 if self.masses is None else self.n * self.masses[self.order]

    @cached_property
    def inner_factor(self) -> Array | None:
        """a(y) · n m(y), which multiplies each term of a sum over y, or None if that is 1."""
        if self.masses is None:
            return self._damping
        return np.multiply(self.inner_masses, 1 if self._damping is None else self._damping)

    @cached_property
    def inner_own_weight(self) -> Array | float:
        """w_xx."""
        own = self.unit * self._loops * (1 if self.inner_factor is None else self.inner_factor)
        return own if self._damping is None else own * self._damping

    @cached_property
    def inner_neighbour_degree(self) -> Array:
        """Σ w_xy over y ≠ x."""
        if self.inner_factor is None:
            return self.unit * self.weights.row_sums
        return self.inner_neighbour_sum(np.ones((1, self.n)))[0]

    @cached_property
    def inner_degree(self) -> Array:
        """Σ w_xy over all y."""
        return self.inner_neighbour_degree + self.inner_own_weight

    def inner_neighbour_sum(self, u: Array) -> Array:
        """Σ w_xy u(y) over y ≠ x."""
        total = self.weights.multiply(u if self.inner_factor is None else u * self.inner_factor)
        total *= self.unit if self._damping is None else self.unit * self._damping
        return total

    @cached_property
    def degree(self) -> Array:
        """deg(x) = Σ_y w_xy, with the node's own weight."""
        return frozen(self.outward(self.inner_degree[None], 1))

    @cached_property
    def neighbour_degree(self) -> Array:
        """The degree without the node's own weight."""
        return frozen(self.outward(self.inner_neighbour_degree[None], 1))

    @cached_property
    def neighbours(self) -> float:
        """The mean number of other nodes that a node is joined to."""
        return self.weights.count_entries() / self.n

    @cached_property
    def components(self) -> Array:
        """For each node, the number of its connected component, from 0 in the order of their first nodes."""
        pieces = self.weights.pieces
        if not pieces.any():
            return frozen(pieces)
        _, first, labels = np.unique(pieces[self.rank], return_index=True, return_inverse=True)
        return frozen(first.argsort().argsort()[labels])

    @cached_property
    def system(self) -> System:
        """The solver for Σ_y s(x) W_xy s(y) (u(x) − u(y)), where s is `inner_factor`."""
        return System(self.weights, self.order, self.inner_factor)

    def matrix(self) -> sparse.csr_array:
        """The weights w_xy, the diagonal included and the masses not."""
        weights = self.weights.matrix() + sparse.diags_array(np.broadcast_to(self._loops, self.n))
        if self._damping is not None:
            weights.data *= np.repeat(self._damping, np.diff(weights.indptr)) * self._damping[weights.indices]
        weights.data *= self.unit
        weights.indices = self.order.astype(weights.indices.dtype)[weights.indices]
        weights = weights[self.rank]
        weights.has_sorted_indices = False
        return weights.tocsc().T  # By symmetry the same matrix, with each row sorted.

    def sum_at(self, points: ArrayLike, u: ArrayLike) -> Array:
        """Σ_y w_xy u(y) at any points x."""
        values = as_values(u, self.n)
        terms = values.reshape(self.n, -1).T * (1 if self.inner_factor is None else self.inner_factor[self.rank])
        if self.kind.alpha:  # A last row gives the degree at x, for its damping.
            terms = np.vstack([terms, np.ones(self.n) if self.masses is None else self.n * self.masses])
        targets = np.empty((0, 0)) if self.places.points is None else self.places.as_points(points)
        sums = self.kind.sums_at(self.places.space, targets, terms)
        if self.kind.alpha:
            relative_degree = np.where(sums[-1] > 0, sums[-1] / self._undamped_degree().mean(), 1)
            sums = sums[:-1] * relative_degree**-self.kind.alpha
        return self.unit * (sums[0] if values.ndim == 1 else np.ascontiguousarray(sums.T))

    def volumes(self) -> Array:
        """An estimate of 1/ρ at the nodes, up to a factor."""
        if self._volumes is not None:
            return self._volumes[self.rank]
        self.require_degrees()
        return 1 / self._undamped_degree()[self.rank]

    def bandwidths(self) -> Array | float | None:
        """The length by which each node's kernel is scaled, if it is known: ε, or the k-th neighbour's distance."""
        return self.kind.radius if self._bandwidths is None else self._bandwidths[self.rank]

    def require_degrees(self) -> None:
        """Raise if a degree is zero."""
        if not self.inner_degree.all():
            raise InputError(
                f"Node {self.order[self.inner_degree == 0].min()} is isolated and has degree zero, which this "
                "operator divides by. Remove it or give it an edge."
            )

    def require_connected(self) -> None:
        """Raise `SplitGraphError` if the graph has several pieces."""
        if self.weights.pieces.any():
            raise split_error(self.components, *self.kind.joining_advice(self.weights.pieces, self.places.space))

    def _undamped_degree(self) -> Array:
        """The degree before the α-normalisation, in the inner order and without the unit."""
        if self.masses is None:
            return self.weights.row_sums + self._loops
        masses = np.asarray(self.inner_masses)
        return self.weights.multiply(masses[None])[0] + self._loops * masses

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "system"}


def _as_masses(masses: ArrayLike, count: int) -> Array:
    values = as_finite(masses, "The masses")
    if values.shape != (count,):
        raise InputError(f"The masses must have shape ({count},), one for each node, but have shape {values.shape}.")
    if values.min() <= 0:
        raise InputError(f"The masses must be positive, but node {values.argmin()} has {values.min():g}. Drop it.")
    return frozen(values / values.sum())
