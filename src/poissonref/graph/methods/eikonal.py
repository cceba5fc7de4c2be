"""The p-eikonal equation: s · Σ_y w_xy (u(x) − u(y))₊ᵖ = 1, with u = g on the labelled nodes.

With classes, column c is zero on the nodes of the class c and free on all others: the distance from that class.
"""

import math

import numpy as np

from ...base.arrays import Array
from ...base.compiled import in_parallel
from ...base.errors import ConvergenceError, InputError
from ..memory import require_columns
from ..network import Network
from .laplace import Pinned, pinned
from .nonlinear.edges import Edges, stored_weights
from .nonlinear.marching import march
from .task import Task

BLURRED = 1e-13
"""Distances that agree to this share may differ by rounding alone."""

TRULY_TIED = 1e-6
"""A node is midway between two classes if its distances from them agree to this share of the gap between them."""


def solve(network: Network, task: Task, tol: float) -> Array:
    p = task.method.parameters["p"]
    weights = stored_weights(network, task.method.title)
    held = pinned(network, task)
    starts = _starts(held, has_names=getattr(task.labels, "classes", None) is not None)
    require_columns(network.n, len(starts))
    edges = Edges.of(weights)
    masses = np.ones(network.n) * network.inner_masses
    length = math.exp(-(log_scale(network, p) + math.log(network.unit)) / p)  # In this unit, s is 1.

    def distance(column: int, _: int) -> Array:
        nodes, values = starts[column]
        inner, rounding = march(edges, masses, p, network.rank[nodes], (values - values.min()) / length)
        u = values.min() + length * inner[network.rank]
        u[nodes] = values
        _require_accurate(u, rounding, tol)
        return u

    columns = in_parallel(distance, len(starts), chunk=1)
    return np.column_stack(columns).reshape(network.n, *held.values.shape[1:])


def predict(network: Network, task: Task, tol: float) -> Array:
    distances = solve(network, task, tol)
    _require_told_apart(distances)
    return distances.argmin(axis=1)


def log_scale(network: Network, p: float) -> float:
    """log s. It is the Laplacian's scale with σₚεᵖ in place of σε², and for bare weights the scale as it was given."""
    kernel = network.kind.profile
    bandwidth = network.kind.typical_bandwidth(network.n)
    if kernel is None or bandwidth is None:
        return math.log(network.scale)
    return math.log(network.scale) + math.log(kernel.sigma / kernel.moment(p)) + (2 - p) * math.log(bandwidth)


def _starts(held: Pinned, has_names: bool) -> list[Pinned]:
    """For each column, the nodes that the distance is from, and its values there."""
    labels = held.values.reshape(len(held.nodes), -1)
    if labels.shape[1] == 1 and not has_names:
        return [Pinned(held.nodes, labels[:, 0])]
    is_member = labels > 0  # A node that points of two classes share belongs to both.
    if labels.min() < 0 or not np.allclose(labels.sum(axis=1), 1):
        raise InputError(
            "Each column of the eikonal equation is the distance from one class, so labels with several columns must "
            "be 1 in one of them and 0 in the others. Give the labels classes, or solve for one column at a time."
        )
    if not is_member.any(axis=0).all():
        raise InputError(
            f"No node has the class of column {is_member.any(axis=0).argmin()}, so there is no distance from it. "
            "Label some nodes with it, or take more nodes."
        )
    return [Pinned(held.nodes[members], np.zeros(members.sum())) for members in is_member.T]


def _require_accurate(u: Array, rounding: float, tol: float) -> None:
    if not np.isfinite(u).all():
        raise ConvergenceError(
            "Some nodes hang by such light edges that their distance is past the range of floats. Use a kernel that "
            "does not fall so far, or more neighbours."
        )
    if rounding > tol:
        raise ConvergenceError(f"Rounding may leave a relative error of {rounding:.2g}, and not {tol:.2g}. Raise tol.")


def _require_told_apart(distances: Array) -> None:
    """Beyond a very light edge, all distances share one huge term, whose rounding can swallow their differences."""
    least = distances.min(axis=1)
    blur = BLURRED * least
    is_nearest = distances <= (least + blur)[:, None]
    tied = np.flatnonzero(is_nearest.sum(axis=1) > 1)
    gaps = np.array([distances[column == column.min()].min(axis=0) for column in distances.T])
    gaps[gaps == 0] = np.inf  # Classes that share a node are rightly tied beyond it.
    for nearest, to_others in zip(is_nearest[tied].T, gaps, strict=True):
        nodes = tied[nearest]
        is_lost = (is_nearest[nodes] & (blur[nodes, None] > TRULY_TIED * to_others)).any(axis=1)
        if is_lost.any():
            raise ConvergenceError(
                f"Node {nodes[is_lost.argmax()]} hangs by such light edges that rounding hides which class is nearest "
                "to it. Use a kernel that does not fall so far, or more neighbours."
            )
