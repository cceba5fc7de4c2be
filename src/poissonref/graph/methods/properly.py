"""The properly weighted Laplacian: Laplace learning with the weights γ(x)γ(y) w_xy, for a γ that has poles at Γ."""

import math

import numpy as np

from ...base.arrays import Array, as_positive
from ...base.errors import InputError
from ...base.periodic import distance
from ..neighbours.cloud import nearest_nodes
from ..network import Network
from .laplace import harmonic, pinned
from .task import Task


def solve(network: Network, task: Task, tol: float) -> Array:
    held = pinned(network, task)
    return harmonic(network, held, tol, weight(network, held.nodes, **task.method.parameters))


def weight(network: Network, nodes: Array, radius: float | None = None, exponent: float | None = None) -> Array:
    """γ with γ² = 1 + (radius / dist(x, Γ))^exponent, where the power is capped at n²."""
    points = network.places.coordinates("The properly weighted Laplacian")
    dim = network.kind.dim or points.shape[1]
    period = network.places.period
    radius = _default_radius(points, network.masses, period) if radius is None else as_positive(radius, "radius")
    exponent = max(2, dim - 1) if exponent is None else as_positive(exponent, "exponent")
    if exponent <= dim - 2:
        raise InputError(f"The exponent must exceed d − 2 = {dim - 2} for the labels to hold, but is {exponent:g}.")
    labelled = points[nodes]
    distances = distance(points, labelled[nearest_nodes(labelled, points, period=period)], period)
    with np.errstate(divide="ignore", over="ignore"):
        pole = (radius / distances) ** exponent
    return np.sqrt(1 + np.minimum(pole, float(network.n) ** 2))


def _default_radius(points: Array, masses: Array | None, period: Array | None) -> float:
    """A quarter of the root-mean-square distance of the nodes from their mean.

    A periodic coordinate has no mean, and counts as if the nodes filled its period evenly.
    """
    offsets = points - np.average(points, axis=0, weights=masses)
    variances = np.average(offsets**2, axis=0, weights=masses)
    if period is not None:
        variances = np.where(np.isfinite(period), period**2 / 12, variances)
    return math.sqrt(variances.sum()) / 4 or 1.0
