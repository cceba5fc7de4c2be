"""The calculus of sections 1.3 and 1.4 of the paper, on any weights."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..base.arrays import Array, Immutable, as_count, as_positive, as_scalar, as_values, frozen
from ..base.errors import InputError
from .weights import Weights

MAX_STEPS = 1_000_000


class Calculus(Immutable):
    """Operators on functions of the nodes, which have shape (n,) or (n, columns) and the caller's order.

    If the nodes carry `masses` m, every sum Σ_y below stands for Σ_y n m(y).

    Inside, nodes are in the order of `_weights` and functions have shape (columns, n). The weight of an edge is
    `_unit` · a(x) W_xy a(y), with a = `_damping` (1 if None), and `_loops` is the diagonal that W leaves out.
    """

    n: int
    scale: float
    masses: Array | None
    _weights: Weights
    _order: Array
    _unit: float
    _loops: Array | float
    _damping: Array | None

    @cached_property
    def degree(self) -> Array:
        """deg(x) = Σ_y w_xy (1.19), with the node's own weight."""
        return frozen(self._outward(self._degree[None], 1))

    @cached_property
    def neighbour_degree(self) -> Array:
        """The degree without the node's own weight."""
        return frozen(self._outward(self._neighbour_degree[None], 1))

    @property
    def stored(self) -> bool:
        """Whether the weights are held in memory, and not recomputed for each product."""
        return self._weights.stored

    def matrix(self) -> sparse.csr_array:
        """The weights w_xy as a SciPy matrix, the diagonal included and the masses not."""
        weights = self._weights.matrix() + sparse.diags_array(np.broadcast_to(self._loops, self.n))
        if self._damping is not None:
            weights.data *= np.repeat(self._damping, np.diff(weights.indptr)) * self._damping[weights.indices]
        weights.data *= self._unit
        weights.indices = self._order.astype(weights.indices.dtype)[weights.indices]
        weights = weights[self._rank]
        weights.has_sorted_indices = False
        return weights.tocsc().T  # By symmetry the same matrix, with each row sorted.

    def inner(self, u: ArrayLike, v: ArrayLike) -> Any:
        """⟨u, v⟩ = Σ u v / n (1.9), for each column."""
        u, v = self._pair(u, v)
        return np.average(u * v, axis=0, weights=self.masses)

    def norm(self, u: ArrayLike, p: float = 2) -> Any:
        """(Σ |u|^p / n)^(1/p) (1.10), for each column. `p` may be infinite."""
        p = as_scalar(p)
        if p != math.inf and as_positive(p, "p") < 1:
            raise InputError(f"p must be at least 1, not {p!r}.")
        size = abs(as_values(u, self.n))
        largest = size.max(axis=0)
        if p == math.inf:
            return largest
        relative = size / np.where(largest > 0, largest, 1)
        return largest * np.average(relative**p, axis=0, weights=self.masses) ** (1 / p)

    def mean(self, u: ArrayLike) -> Any:
        """The weighted mean Σ deg · u / Σ deg (1.11), for each column."""
        weights = self.degree if self.masses is None else self.degree * self.masses
        return np.average(as_values(u, self.n), axis=0, weights=weights)

    def gradient(self, u: ArrayLike, scaled: bool = True) -> sparse.csr_array:
        """∇u(x, y) = √(w_xy / σε²) (u(x) − u(y)) for one column, or with `scaled=False` (1.13), which has no σε²."""
        u = as_values(u, self.n)
        if u.ndim != 1:
            raise InputError(f"The gradient takes one column, of shape ({self.n},), not {u.shape}. Pass each in turn.")
        field = self.matrix()
        difference = np.repeat(u, np.diff(field.indptr)) - u[field.indices]
        field.data = np.sqrt(field.data * (self.scale * self._others / 2 if scaled else 1)) * difference
        return field

    def field_inner(self, first: Any, second: Any) -> float:
        """⟨U, V⟩ = Σ U(x, y) V(x, y) / n(n − 1) (1.14), for sparse or dense n × n fields."""
        if not np.shape(first) == np.shape(second) == (self.n, self.n):
            raise InputError(f"Fields must have shape {self.n, self.n}, not {np.shape(first)} and {np.shape(second)}.")
        mass = np.ones(self.n) if self.masses is None else self.n * self.masses
        product = sparse.csr_array(first, dtype=float).multiply(sparse.csr_array(second, dtype=float))
        return float(mass @ (product @ mass)) / (self.n * self._others)

    def energy(self, u: ArrayLike, v: ArrayLike | None = None) -> Any:
        """⟨∇u, ∇v⟩ for each column, and the Dirichlet energy ‖∇u‖² without `v`. No gradient is stored."""
        u, v = self._pair(u, u if v is None else v)
        return self.inner(u - u.mean(axis=0), self.laplacian(v))

    def laplacian(self, u: ArrayLike) -> Array:
        """`scale` · Σ_y w_xy (u(x) − u(y)). On an ε-graph this is twice (1.20), and tends to −div(ρ²∇u) / ρ."""
        return self.scale * self.unnormalised_laplacian(u)

    def unnormalised_laplacian(self, u: ArrayLike) -> Array:
        """Σ_y w_xy (u(x) − u(y)) (1.15)."""
        values, ndim = self._inward(u)
        values -= values.mean(axis=1, keepdims=True)
        return self._outward(self._neighbour_degree * values - self._neighbour_sum(values), ndim)

    def random_walk_laplacian(self, u: ArrayLike) -> Array:
        """u(x) − Σ_y w_xy u(y) / deg(x) (1.16)."""
        self._require_degrees()
        return (self.unnormalised_laplacian(u).T / self.degree).T

    def adjoint_laplacian(self, u: ArrayLike) -> Array:
        """u(x) − Σ_y w_xy u(y) / deg(y) (1.17), the adjoint of the random-walk Laplacian."""
        self._require_degrees()
        return self.unnormalised_laplacian((as_values(u, self.n).T / self.degree).T)

    def heat(self, u: ArrayLike, steps: int = 1) -> Array:
        """(D⁻¹W)^steps u."""
        self._require_degrees()
        values, ndim = self._inward(u)
        for _ in range(as_count(steps, "steps", least=0, most=MAX_STEPS)):
            values = (self._neighbour_sum(values) + self._own_weight * values) / self._degree
        return self._outward(values, ndim)

    def _adjoint_heat(self, source: Array, steps: int) -> Array:
        """(WD⁻¹)^steps source."""
        self._require_degrees()
        return (self.heat((source.T / self.degree).T, steps).T * self.degree).T

    @property
    def _others(self) -> int:
        """The n − 1 of the paper's scalings. A quadrature rule has no sampling bias to correct, and takes n."""
        return self.n - 1 if self.masses is None else self.n

    @cached_property
    def _factor(self) -> Array | None:
        """a(y) · n m(y), which multiplies each term of a sum over y, or None if that is 1."""
        if self.masses is None:
            return self._damping
        return self.n * self.masses[self._order] * (1 if self._damping is None else self._damping)

    @cached_property
    def _rank(self) -> Array:
        """The inner position of each of the caller's nodes."""
        rank = np.empty(self.n, np.intp)
        rank[self._order] = np.arange(self.n)
        return rank

    @cached_property
    def _own_weight(self) -> Array | float:
        own = self._unit * self._loops * (1 if self._factor is None else self._factor)
        return own if self._damping is None else own * self._damping

    @cached_property
    def _neighbour_degree(self) -> Array:
        if self._factor is None:
            return self._unit * self._weights.row_sums
        return self._neighbour_sum(np.ones((1, self.n)))[0]

    @cached_property
    def _degree(self) -> Array:
        return self._neighbour_degree + self._own_weight

    def _neighbour_sum(self, u: Array) -> Array:
        """Σ w_xy u(y) over y ≠ x."""
        total = self._weights.multiply(u if self._factor is None else u * self._factor)
        total *= self._unit if self._damping is None else self._unit * self._damping
        return total

    def _require_degrees(self) -> None:
        if not self._degree.all():
            raise InputError(
                f"Node {self._order[self._degree == 0].min()} is isolated and has degree zero, which this operator "
                "divides by. Remove it or give it an edge."
            )

    def _pair(self, u: ArrayLike, v: ArrayLike) -> tuple[Array, Array]:
        u, v = as_values(u, self.n), as_values(v, self.n)
        if u.shape != v.shape:
            raise InputError(f"The two functions must have the same shape, but have {u.shape} and {v.shape}.")
        return u, v

    def _inward(self, u: ArrayLike) -> tuple[Array, int]:
        """A new array in the inner layout, and the number of axes that `u` had."""
        values = as_values(u, self.n)
        return np.ascontiguousarray(values.reshape(self.n, -1).take(self._order, axis=0).T), values.ndim

    def _outward(self, values: Array, ndim: int) -> Array:
        return values[0].take(self._rank) if ndim == 1 else np.ascontiguousarray(values.T).take(self._rank, axis=0)
