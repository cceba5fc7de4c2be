"""Laplace learning (1.1), and the three ways to reweight it near the labels."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array, as_positive, as_values
from ..base.errors import InputError
from ..base.named_columns import as_class_values
from ..problem.unlabelled import require_values_labelled
from .cloud import nearest_nodes
from .memory import require_columns
from .solver.system import System

if TYPE_CHECKING:
    from .graph import Graph

REWEIGHTINGS = ("poisson", "wnll", "properly")


def laplace_learning(
    graph: "Graph", nodes: Array, labels: Array, gamma: Array | None, pull: float, tol: float
) -> Array:
    """u = `labels` on the distinct `nodes`, and elsewhere harmonic for the weights γ(x) w_xy γ(y).

    Edges at the labelled nodes are `pull` times as strong again. `labels` has shape (nodes, columns).
    """
    require_columns(graph.n, labels.shape[1])
    weights, inner, centre = graph._weights, graph._rank[nodes], labels.mean(axis=0)
    factor = np.ones(graph.n) if gamma is None else (gamma / gamma.mean())[graph._order]
    if graph._factor is not None:
        factor *= graph._factor / graph._factor.mean()
    boundary = np.zeros((1 + labels.shape[1], graph.n))
    boundary[:, inner] = pull * factor[inner] * np.vstack([np.ones(len(nodes)), (labels - centre).T])
    factor[inner] = 0
    sums = factor * weights.multiply(boundary)
    if len(nodes) < graph.n:
        sums[1:] = System(weights, graph._order, factor, leak=sums[0]).solve(sums[1:], tol)[0]
    u = graph._outward(sums[1:], 2) + centre
    u[nodes] = labels
    return u


def reweighting(graph: "Graph", nodes: Array, reweight: Any, tol: float) -> tuple[Array | None, float]:
    """The `gamma` and `pull` of `laplace_learning` for a method's name, or for given values of γ."""
    if reweight is None:
        return None, 1
    if not isinstance(reweight, str):
        gamma = as_values(reweight, graph.n, "reweight")
        if gamma.ndim != 1 or gamma.min() <= 0:
            raise InputError("As an array, reweight must hold one positive number γ for each node. Shift or clip it.")
        return gamma, 1
    if reweight == "wnll":  # w_xy (a(x) + a(y)), with a = n / #Γ on the labels and 1 elsewhere.
        return None, (1 + graph.n / len(nodes)) / 2
    if reweight == "properly":
        return proper_weight(graph, nodes, None, None), 1
    if reweight == "poisson":
        gamma = poisson_weight(graph, nodes, tol)
        gamma -= gamma.min()
        return gamma + (1e-5 * np.average(gamma, weights=graph.masses) or 1), 1
    raise InputError(f"Unknown reweight {reweight!r}. Use None, {', '.join(map(repr, REWEIGHTINGS))} or an array.")


def poisson_weight(graph: "Graph", nodes: Array, tol: float) -> Array:
    """γ with laplacian(γ) = Σ_z (δ_z − 1) and weighted mean zero. The printed δ_z − 1/n does not sum to zero."""
    source = np.full(graph.n, -float(len(nodes)))
    source[nodes] += graph.n if graph.masses is None else 1 / graph.masses[nodes]
    return graph.poisson(source, tol=tol)


def proper_weight(graph: "Graph", nodes: Array, radius: float | None, exponent: float | None) -> Array:
    """γ with γ² = 1 + (radius / dist(x, Γ))^exponent, where the power is capped at n²."""
    points = graph._coordinates("The properly weighted Laplacian")
    dim = graph.dim or points.shape[1]
    if radius is None:
        offsets = points - np.average(points, axis=0, weights=graph.masses)
        radius = math.sqrt(np.average(np.einsum("ij,ij->i", offsets, offsets), weights=graph.masses)) / 4 or 1.0
    exponent = max(2, dim - 1) if exponent is None else as_positive(exponent, "exponent")
    if exponent <= dim - 2:
        raise InputError(f"The exponent must exceed d − 2 = {dim - 2} for the labels to hold, but is {exponent:g}.")
    labelled = points[nodes]
    distances = np.linalg.norm(points - labelled[nearest_nodes(labelled, points)], axis=1)
    with np.errstate(divide="ignore", over="ignore"):
        return np.sqrt(1 + np.minimum((as_positive(radius, "radius") / distances) ** exponent, float(graph.n) ** 2))


def labelled_nodes(graph: "Graph", points: Any) -> tuple[Array, Array]:
    """The distinct nodes nearest to the points, and for each point the position of its node among them."""
    nodes, slots = np.unique(graph.nearest(graph._as_labels(points)), return_inverse=True)
    if not len(nodes):
        raise InputError("There are no labelled points. Give at least one.")
    return nodes, slots


def merged_labels(graph: "Graph", points: Any, values: Any) -> tuple[Array, Array]:
    """The distinct labelled nodes, and the mean of the labels on each."""
    nodes, slots = labelled_nodes(graph, points)
    labels = as_class_values(values, len(slots), None, "The label values")
    if 2 * len(nodes) > graph.n:  # On fewer nodes, −1 may well be the value on a boundary.
        places = None if graph.points is None else graph.points[nodes[slots]]
        require_values_labelled(labels, places, every_node=len(nodes) == graph.n)
    totals = np.zeros((len(nodes), *labels.shape[1:]))
    np.add.at(totals, slots, labels)
    return nodes, (totals.T / np.bincount(slots)).T
