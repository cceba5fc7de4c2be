"""Singer's graph Laplacian on a manifold, with W = exp(−|x − y|² / 2ε). This ε is a squared length."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, as_positive, as_values
from ...base.errors import InputError
from ...base.public import public
from ..graph import Graph
from ..kernels import UNTRUNCATED, Kernel
from ..nodes.places import as_indices, as_nodes
from ..weights.kernel_sums import kernel_sums


@public
def singer_operator(
    points: ArrayLike, values: ArrayLike, eps: float, *, nodes: ArrayLike | None = None, self_term: bool = True
) -> Array:
    """(D⁻¹W − I) f / ε, which tends to ½Δf for uniform samples, at all points or at those with the indices `nodes`.

    With `self_term=False` the diagonal of W is left out. W is cut where it falls below rounding, at e⁻⁴⁰.
    """
    points, eps = as_nodes(points, None)[0], as_positive(eps, "eps")
    f = as_values(values, len(points))
    rows = np.arange(len(points)) if nodes is None else as_indices(nodes, len(points), "nodes must be indices")
    columns = np.vstack([np.ones(len(f)), (f - f.mean(axis=0)).T])
    sums = kernel_sums(points, points[rows], Kernel("untruncated", 1), _reach(eps), columns)
    degree = sums[0] - (not self_term)
    if (degree < 1e-6).any():
        raise InputError(
            f"Point {rows[degree.argmin()]} is isolated: its neighbours weigh under 1e-6 in all. Use a larger eps, "
            "or keep the self term."
        )
    result = (sums[1:] - sums[0] * columns[1:, rows]) / (eps * degree)
    return result[0] if f.ndim == 1 else np.ascontiguousarray(result.T)


@public
def singer_graph(points: ArrayLike, eps: float, dim: int | None = None, *, alpha: float = 0.0) -> Graph:
    """The graph with the weights W / (2πε)^(d/2). Its own `eps` is the distance at which W is cut."""
    return Graph(points, _reach(as_positive(eps, "eps")), "untruncated", dim, alpha=alpha)


def _reach(eps: float) -> float:
    return math.sqrt(2 * UNTRUNCATED * eps)
