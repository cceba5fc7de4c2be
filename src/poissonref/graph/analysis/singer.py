"""Singer's graph Laplacian on a manifold, with W = exp(−|x − y|² / 2ε). This ε is a squared length."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, as_positive, as_values
from ...base.errors import InputError
from ...base.given_period import as_period, require_within_half
from ...base.public import public
from ..graph import Graph
from ..kernels import UNTRUNCATED, Kernel
from ..nodes.places import as_indices, as_nodes
from ..weights.kernel_sums import kernel_sums, search_space, sums_at_own_points

ISOLATED = 1e-6
"""Without the self term, the degree is a difference from 1. Below this, fewer than ten of its digits are left."""


@public
def singer_operator(
    points: ArrayLike,
    values: ArrayLike,
    eps: float,
    *,
    nodes: ArrayLike | None = None,
    self_term: bool = True,
    period: ArrayLike | None = None,
) -> Array:
    """(D⁻¹W − I) f / ε with W = exp(−|x − y|² / 2ε), which tends to ½Δf for uniform samples.

    W is cut where it falls below rounding, at e⁻⁴⁰.

    Parameters
    ----------
    points
        The sample, of shape (n, coordinates).
    values
        f at the points, of shape (n,) or (n, columns).
    eps
        ε, which is a squared length.
    nodes
        The indices of the points at which to evaluate. By default they are all.
    self_term
        If False, the diagonal of W is left out.
    period
        As for `Graph`. The cut, at the distance √(80ε), must be within half of it.

    Returns
    -------
    numpy.ndarray
        One row for each of the nodes, with the columns of `values`.

    Examples
    --------
    On the unit circle, ½Δ cos θ is −½ at θ = 0.

    >>> theta = np.linspace(0, 2 * np.pi, 1000, endpoint=False)
    >>> circle = np.column_stack([np.cos(theta), np.sin(theta)])
    >>> pr.singer_operator(circle, np.cos(theta), eps=0.001, nodes=[0]).round(3)
    array([-0.5])
    """
    points, _ = as_nodes(points, None)
    eps = as_positive(eps, "eps")
    period = as_period(period, points.shape[1])
    require_within_half(_reach(eps), "√(80 eps)", period)
    f = as_values(values, len(points))
    rows = np.arange(len(points)) if nodes is None else as_indices(nodes, len(points), "nodes must be indices")

    centred = (f - f.mean(axis=0)).T  # A large constant would only add rounding.
    one_and_f = np.vstack([np.ones(len(f)), centred])
    space = search_space(points, period)
    kernel = Kernel("untruncated", 1)
    if nodes is None:
        sums = sums_at_own_points(space, kernel, _reach(eps), one_and_f)
    else:
        sums = kernel_sums(space, points[rows], kernel, _reach(eps), one_and_f)
    degree = sums[0] if self_term else sums[0] - 1
    if (degree < ISOLATED).any():
        raise InputError(
            f"Point {rows[degree.argmin()]} is isolated: its neighbours weigh under 1e-6 in all. Use a larger eps, "
            "or keep the self term."
        )
    differences = sums[1:] - sums[0] * one_and_f[1:, rows]  # Σ_y W_xy (f(y) − f(x)), in which the diagonal cancels.
    result = differences / (eps * degree)
    return result[0] if f.ndim == 1 else np.ascontiguousarray(result.T)


@public
def singer_graph(
    points: ArrayLike, eps: float, dim: int | None = None, *, alpha: float = 0.0, period: ArrayLike | None = None
) -> Graph:
    """The graph with the weights exp(−|x − y|² / 2ε) / (2πε)^(d/2).

    Parameters
    ----------
    points, dim, alpha, period
        As for `Graph`.
    eps
        ε, which is a squared length.

    Returns
    -------
    Graph
        Its own `eps` is the distance √(80ε) at which the weights are cut.

    Examples
    --------
    >>> round(pr.singer_graph([0.0, 1.0, 2.0], eps=0.2).eps, 12)
    4.0
    """
    cut = _reach(as_positive(eps, "eps"))
    if period is not None:
        require_within_half(cut, "√(80 eps)", as_period(period, as_nodes(points, dim)[0].shape[1]))
    return Graph(points, cut, "untruncated", dim, alpha=alpha, period=period)


def _reach(eps: float) -> float:
    """The distance r with r² / 2ε = `UNTRUNCATED`."""
    return math.sqrt(2 * UNTRUNCATED * eps)
