"""Laplace learning (1.1): laplacian(u) = 0, with u = g on the labelled nodes. The reweighted methods build on it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array
from ...base.errors import InputError
from ...problem.labels.sources import Sources
from ...problem.labels.unlabelled import require_values_labelled
from ..memory import require_columns
from ..network import Network
from ..nodes.label_units import as_labels
from ..solver.system import System
from .labelled_sets import labels_on_sets
from .task import Task


class Pinned(NamedTuple):
    """Distinct nodes, and the values that they are held at."""

    nodes: Array
    values: Array


def solve(network: Network, task: Task, tol: float) -> Array:
    return harmonic(network, pinned(network, task), tol)


def pinned(network: Network, task: Task) -> Pinned:
    """Each labelled point on its nearest node, and the nodes in labelled regions and along a labelled boundary.

    Points that share a node are averaged. A point's node keeps that label in a region or along the boundary.
    """
    labels = task.labels
    problem = task.problem
    assert isinstance(labels, Sources)
    if problem is None or problem.is_given_by_points:
        return pin(network, labels.points, labels.values)
    is_held, values = labels_on_sets(network, problem)
    if len(labels):
        at_points = pin(network, labels.points, labels.values)
        is_held[at_points.nodes] = True
        values[at_points.nodes] = at_points.values.reshape(len(at_points.nodes), -1)
    nodes = np.flatnonzero(is_held)
    return Pinned(nodes, values[nodes].reshape(len(nodes), *labels.values.shape[1:]))


def pin(network: Network, points: Array, values: Array) -> Pinned:
    """`pinned` for checked points and their values."""
    nodes, slots = np.unique(network.places.nearest(points), return_inverse=True)
    if 2 * len(nodes) > network.n:  # On fewer nodes, −1 may well be the value on a boundary.
        places = None if network.places.points is None else network.places.points[nodes[slots]]
        require_values_labelled(values, places, every_node=len(nodes) == network.n)
    totals = np.zeros((len(nodes), *values.shape[1:]))
    np.add.at(totals, slots, values)
    return Pinned(nodes, (totals.T / np.bincount(slots)).T)


def label_points(network: Network, points: ArrayLike) -> Array:
    """At least one point, each near enough to label a node."""
    checked = as_labels(network.places, points)
    if not len(checked):
        raise InputError("There are no labelled points. Give at least one.")
    return checked


def harmonic(network: Network, held: Pinned, tol: float, gamma: Array | None = None, pull: float = 1.0) -> Array:
    """u with the `held` values, and elsewhere harmonic for the weights γ(x) w_xy γ(y).

    Edges at the held nodes are `pull` times as strong again.
    """
    network.require_connected()
    labels = held.values.reshape(len(held.nodes), -1)
    require_columns(network.n, labels.shape[1])
    centre = labels.mean(axis=0)  # The tolerance then holds for the range of the labels, however large they are.
    factor = np.ones(network.n) if gamma is None else (gamma / gamma.mean())[network.order]
    if network.inner_factor is not None:
        factor *= network.inner_factor / network.inner_factor.mean()

    # An edge to a held node is a leak, and brings the load leak · label. One product gives both.
    inner = network.rank[held.nodes]
    boundary = np.zeros((1 + labels.shape[1], network.n))
    boundary[:, inner] = pull * factor[inner] * np.vstack([np.ones(len(inner)), (labels - centre).T])
    factor[inner] = 0
    sums = factor * network.weights.multiply(boundary)
    leak = sums[0]
    load = sums[1:]

    if len(inner) < network.n:
        free, _ = System(network.weights, network.order, factor, leak).solve(load, tol)
    else:
        free = load  # Every node is held, and this is zero.
    u = network.outward(free, 2) + centre
    u[held.nodes] = labels
    return u.reshape(network.n, *held.values.shape[1:])
