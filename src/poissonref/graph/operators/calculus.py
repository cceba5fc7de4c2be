"""The calculus of sections 1.3 and 1.4 of the paper, one function for each equation."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ...base.arrays import Array, as_count, as_positive, as_scalar, as_values
from ...base.errors import InputError
from ..network import Network

MAX_STEPS = 1_000_000
"""Each step is one product with the weights, so more would run for hours on any graph of use."""


def inner(network: Network, u: ArrayLike, v: ArrayLike) -> Any:
    """(1.9): ⟨u, v⟩ = Σ u v / n."""
    u, v = as_pair(network, u, v)
    return np.average(u * v, axis=0, weights=network.masses)


def norm(network: Network, u: ArrayLike, p: float) -> Any:
    """(1.10): (Σ |u|ᵖ / n)^(1/p)."""
    p = as_scalar(p)
    if p != math.inf and as_positive(p, "p") < 1:
        raise InputError(f"p must be at least 1, not {p!r}.")
    size = abs(as_values(u, network.n))
    largest = size.max(axis=0)
    if p == math.inf:
        return largest
    relative = size / np.where(largest > 0, largest, 1)  # So that no power overflows.
    return largest * np.average(relative**p, axis=0, weights=network.masses) ** (1 / p)


def mean(network: Network, u: ArrayLike) -> Any:
    """(1.11): Σ deg · u / Σ deg."""
    weights = network.degree if network.masses is None else network.degree * network.masses
    return np.average(as_values(u, network.n), axis=0, weights=weights)


def gradient(network: Network, u: ArrayLike, scaled: bool) -> sparse.csr_array:
    """(1.13): √w_xy (u(x) − u(y)), which is divided by √(σε²) if `scaled`."""
    u = as_values(u, network.n)
    if u.ndim != 1:
        raise InputError(f"The gradient takes one column, of shape ({network.n},), not {u.shape}. Pass each in turn.")
    field = network.matrix()
    difference = np.repeat(u, np.diff(field.indptr)) - u[field.indices]
    factor = network.scale * _others(network) / 2 if scaled else 1
    field.data = np.sqrt(field.data * factor) * difference
    return field


def field_inner(network: Network, first: Any, second: Any) -> float:
    """(1.14): ⟨U, V⟩ = Σ U(x, y) V(x, y) / n(n − 1)."""
    n = network.n
    if not np.shape(first) == np.shape(second) == (n, n):
        raise InputError(f"Fields must have shape {n, n}, not {np.shape(first)} and {np.shape(second)}.")
    mass = np.ones(n) if network.masses is None else n * network.masses
    product = sparse.csr_array(first, dtype=float).multiply(sparse.csr_array(second, dtype=float))
    return float(mass @ (product @ mass)) / (n * _others(network))


def energy(network: Network, u: ArrayLike, v: ArrayLike) -> Any:
    """⟨∇u, ∇v⟩ = ⟨u, laplacian(v)⟩."""
    u, v = as_pair(network, u, v)
    return inner(network, u - u.mean(axis=0), laplacian(network, v))


def laplacian(network: Network, u: ArrayLike) -> Array:
    """Twice the printed (1.20): scale · Σ_y w_xy (u(x) − u(y))."""
    return network.scale * unnormalised_laplacian(network, u)


def unnormalised_laplacian(network: Network, u: ArrayLike) -> Array:
    """(1.15): Σ_y w_xy (u(x) − u(y))."""
    values, ndim = network.inward(u)
    # A large constant would only add rounding. Unlike the mean, the one nearest to zero makes no value larger.
    values -= np.clip(0, values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True))
    differences = network.inner_neighbour_degree * values - network.inner_neighbour_sum(values)
    return network.outward(differences, ndim)


def random_walk_laplacian(network: Network, u: ArrayLike) -> Array:
    """(1.16): u(x) − Σ_y w_xy u(y) / deg(x)."""
    return _over_degree(network, unnormalised_laplacian(network, u))


def adjoint_laplacian(network: Network, u: ArrayLike) -> Array:
    """(1.17): u(x) − Σ_y w_xy u(y) / deg(y)."""
    return unnormalised_laplacian(network, _over_degree(network, as_values(u, network.n)))


def heat(network: Network, u: ArrayLike, steps: int) -> Array:
    """(D⁻¹W)^steps u."""
    network.require_degrees()
    values, ndim = network.inward(u)
    for _ in range(as_count(steps, "steps", least=0, most=MAX_STEPS)):
        values = (network.inner_neighbour_sum(values) + network.inner_own_weight * values) / network.inner_degree
    return network.outward(values, ndim)


def adjoint_heat(network: Network, source: Array, steps: int) -> Array:
    """(WD⁻¹)^steps source, which is D (D⁻¹W)^steps D⁻¹ source."""
    spread = heat(network, _over_degree(network, source), steps)
    return (spread.T * network.degree).T


def as_pair(network: Network, u: ArrayLike, v: ArrayLike) -> tuple[Array, Array]:
    """Two functions on the nodes with the same shape."""
    u = as_values(u, network.n)
    v = as_values(v, network.n)
    if u.shape != v.shape:
        raise InputError(f"The two functions must have the same shape, but have {u.shape} and {v.shape}.")
    return u, v


def _over_degree(network: Network, u: Array) -> Array:
    network.require_degrees()
    return (u.T / network.degree).T


def _others(network: Network) -> int:
    """The n − 1 of the paper's scalings. A quadrature rule has no sampling bias to correct, and takes n."""
    return network.n - 1 if network.masses is None else network.n
