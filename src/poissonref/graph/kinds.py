"""The three kinds of graph. Each gives its weights, the scale of its Laplacian and its continuum limit."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..base.arrays import Array, as_count, as_finite, as_points, frozen
from ..base.errors import InputError
from ..base.rounding import is_single
from ..problem.limit import Limit
from .cloud import Cloud
from .extension import search_space
from .kernels import Kernel, log_ball_volume
from .memory import MAX_COORDINATES, MAX_NODES, NODE_BYTES, require_memory
from .reach import reach
from .rows import Rows, breadth_first
from .stored import StoredWeights
from .tree import Tree
from .unstored import UnstoredWeights
from .weights import Weights

STORAGES = ("auto", "stored", "unstored")

# The relative asymmetry that rounding may leave in weights, which are often exponentials of long sums.
_DOUBLE_ASYMMETRY = 1e-10
_SINGLE_ASYMMETRY = 1e-5


class Parts(NamedTuple):
    """The weights are `unit` · (`weights` + diag(`loops`)), on the caller's nodes taken in `order`.

    `space` finds nearest nodes. `volumes`, if known, is proportional to 1/ρ at the nodes.
    """

    weights: Weights
    order: Array
    unit: float
    loops: Array | float
    scale: float
    limit: Limit | None
    space: Tree | Cloud | None
    volumes: Array | None = None


def as_nodes(points: ArrayLike, dim: int | None) -> tuple[Array, int]:
    """A read-only copy of the nodes, and their intrinsic dimension."""
    shape: Any = getattr(points, "shape", ())
    if len(shape):  # Before any pass over the values.
        count = as_count(shape[0], "The number of nodes", least=0, most=MAX_NODES)
        require_memory(count * NODE_BYTES + 32 * math.prod(shape), f"A graph of {count:,} nodes", "Use fewer points.")
    nodes = as_points(points, "The nodes")
    as_count(len(nodes), "The number of nodes", least=2, most=MAX_NODES)
    coordinates = as_count(nodes.shape[1], "The number of coordinates", most=MAX_COORDINATES)
    if max(nodes.max(), -nodes.min()) > 1e150:
        raise InputError("The nodes have coordinates above 1e150, whose squares overflow. Use larger units.")
    dim = coordinates if dim is None else as_count(dim, "dim")
    if dim > coordinates:
        raise InputError(f"dim = {dim} is more than the {coordinates} coordinates of the nodes. Lower it or omit it.")
    return frozen(nodes), dim


def epsilon_parts(points: Array, eps: float, kernel: Kernel, storage: str, others: int) -> Parts:
    """w_xy = ε⁻ᵈ η(|x − y| / ε), with the scale 2 / (σ ε² · others)."""
    if storage not in STORAGES:
        raise InputError(f"storage must be one of {', '.join(map(repr, STORAGES))}, not {storage!r}.")
    log_unit = -kernel.dim * math.log(eps) - kernel.log_integral
    if abs(log_unit) + 2 * abs(math.log(eps)) > 600:
        raise InputError(
            f"With eps = {eps:g} in {kernel.dim} dimensions, the factor ε^−(d+2) is past the range of floats. "
            "Give the intrinsic dimension as dim, or use units in which eps is nearer to 1."
        )
    space = search_space(points)
    limits = reach(kernel, eps, space)
    weights: Weights
    if isinstance(space, Tree):
        weights = UnstoredWeights(space, kernel, limits)
        if storage == "stored" or (storage == "auto" and weights.is_worth_storing()):
            weights = weights.store()
    elif storage == "unstored":
        raise InputError(f'storage="unstored" needs at most 3 coordinates, not {points.shape[1]}. Use "auto".')
    else:
        weights = StoredWeights(space.edges(kernel, limits))
    scale = 2 / (kernel.sigma * eps**2 * others)
    return Parts(weights, space.order, math.exp(log_unit), float(kernel.profile(0.0)), scale, Limit(), space)


def knn_parts(points: Array, k: int, dim: int) -> Parts:
    """Weight 1 if either of two points is among the other's k nearest, which do not include itself."""
    n = len(points)
    if k >= n:
        raise InputError(f"k = {k} needs more than {k} nodes, but there are {n}. Use a smaller k.")
    require_memory(50.0 * n * k, f"A graph of {n:,} nodes with k = {k:,}", "Use a smaller k, or an ε-graph.")
    cloud = Cloud(points)
    found, distances = cloud.k_nearest(cloud.points, k + 1)
    itself = found == np.arange(n)[:, None]
    itself[~itself.any(axis=1), -1] = True  # A point with more than k duplicates may be missing from its own list.
    starts = np.arange(0, n * k + 1, k, dtype=np.int32 if 2 * n * k < 2**31 else np.int64)
    directed = sparse.csr_array((np.ones(n * k, bool), found[~itself], starts), shape=(n, n))
    weights = StoredWeights(Rows.from_scipy(directed + directed.T))
    scale = 2 * (dim + 2) * math.exp(2 / dim * log_ball_volume(dim)) / ((n - 1) * (k / n) ** (1 + 2 / dim))
    volumes = (distances[:, -1] / max(distances.max(), 1e-300)) ** dim + 1e-200
    return Parts(weights, cloud.order, 1.0, 0.0, scale, Limit(1 - 2 / dim, 1), cloud, volumes)


def matrix_parts(weights: Any, scale: float, limit: Limit | None) -> Parts:
    """Any symmetric non-negative matrix."""
    matrix = _as_symmetric(weights)
    n, loops = matrix.shape[0], matrix.diagonal()
    matrix = matrix - sparse.diags_array(loops)
    unit = float(matrix.data.max()) if matrix.nnz else 1.0
    order = np.arange(n)
    if n > 30_000:  # Past the processor's cache, neighbours should be close in memory.
        order = breadth_first(matrix)
        matrix = matrix[order]
        matrix.indices = np.argsort(order).astype(matrix.indices.dtype)[matrix.indices]
    matrix.data /= unit
    volumes = np.broadcast_to(1.0, n)
    return Parts(StoredWeights(Rows.from_scipy(matrix)), order, unit, loops[order] / unit, scale, limit, None, volumes)


def _as_symmetric(weights: Any) -> sparse.csr_array:
    """A clean float64 matrix. An asymmetry within the rounding of the weights is averaged away."""
    given = weights if sparse.issparse(weights) else as_finite(weights, "The weights")
    if given.ndim != 2 or given.shape[0] != given.shape[1]:
        raise InputError(f"The weights must be a square matrix, but have shape {given.shape}.")
    count = as_count(given.shape[0], "The number of nodes", least=2, most=MAX_NODES)
    require_memory(count * NODE_BYTES + 60 * given.size, f"A graph of {count:,} nodes", "Use a smaller matrix.")
    if given.dtype.kind not in "biuf":
        raise InputError(f"The weights must be real numbers, not {given.dtype}.")
    matrix = sparse.csr_array(given, dtype=float, copy=True)
    matrix.sum_duplicates()
    bad = np.flatnonzero(~(np.isfinite(matrix.data) & (matrix.data >= 0)))
    if len(bad):
        row, value = np.searchsorted(matrix.indptr, bad[0], side="right") - 1, matrix.data[bad[0]]
        raise InputError(
            f"The weights must be finite and non-negative, but W[{row}, {matrix.indices[bad[0]]}] is "
            f"{'NaN' if np.isnan(value) else value}. Pass the weight matrix itself, with that entry replaced."
        )
    transposed = matrix.T.tocsr()
    difference = matrix - transposed
    if not difference.nnz:
        return matrix
    total = matrix + transposed
    rounding = _SINGLE_ASYMMETRY if is_single(matrix.data, weights) else _DOUBLE_ASYMMETRY
    rows, columns = (abs(difference) > rounding * total).nonzero()
    if len(rows):
        i, j = rows[0], columns[0]
        raise InputError(
            f"The weights must be symmetric, but W[{i}, {j}] = {matrix[i, j]:.12g} and W[{j}, {i}] = "
            f"{matrix[j, i]:.12g}. Pass (W + W.T) / 2 or W.maximum(W.T)."
        )
    return total / 2
