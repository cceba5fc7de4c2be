"""Short cuts along an unlabelled boundary, for the methods that follow shortest paths.

A ball that the boundary cuts holds fewer nodes, as if the density were lower there. A kNN graph then has longer edges,
and an α > 0 gives heavier ones. That layer thins as n grows, so a sum over the domain forgets it. A path can run within
it however thin it is, so the limit has a boundary that is faster than the inside, by a factor that stays.

Whether that changes the solution depends on the labels. So the graph is solved once more with that layer slowed down.
"""

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.errors import ConvergenceError, InputError
from ...base.periodic import distance
from ...graph.graph import Graph
from ...graph.kernels import Kernel
from ...graph.kinds.given import GivenWeights
from ..scores.norms import least_squares, lp_norm, ratio
from ..table import percent
from .evidence import Evidence

LEAST_INSIDE = 100
"""The shapes are compared on the nodes beyond the layer. A fit to fewer of them is no evidence."""

MUCH_NEARER = 0.7
"""Slowing the layer must bring the shape error down to this share. Chance alone brings it down to about 0.8."""

TRIAL_TOL = 1e-6


def along_the_boundary(evidence: Evidence, graph: Graph) -> str | None:
    """The finding, if the graph's solution is much nearer to the reference without the short cuts."""
    problem = evidence.problem
    power = problem.method.path_power
    if power is None or problem.boundary or problem.domain.dim == 1:
        return None
    gain = _gain(evidence, power)
    if not gain > 1:
        return None

    weights = graph.matrix()
    in_layer = problem.domain.boundary_distance(evidence.nodes.points) <= _longest_edges(evidence, weights)
    inside = evidence.rows[~in_layer[evidence.rows]]
    if not in_layer.any() or len(inside) < LEAST_INSIDE:
        return None
    brake = sparse.diags_array(np.where(in_layer, gain**-0.5, 1.0))
    try:
        kind = _Reweighted(graph, brake @ weights @ brake)
        slowed = Graph.of(kind, evidence.nodes.points, graph.masses, period=graph.period)
        without = evidence.solution_on(slowed, TRIAL_TOL)
    except (InputError, ConvergenceError):  # It does not fit in memory, or its weights are out of range.
        return None

    before = _shape_error(evidence, evidence.solution, inside)
    after = _shape_error(evidence, without, inside)
    if not after < MUCH_NEARER * before:
        return None
    return (
        f"The reference does not seem to be this graph's limit. With {problem.method.title}, paths take short cuts "
        "along the unlabelled boundary, where this graph's edges are longer or heavier at any n. Slowing those edges "
        f"brings the shape error inside from {percent(before)} to {percent(after)}. Use an ε-graph without alpha, or "
        "label the boundary."
    )


def _gain(evidence: Evidence, power: float) -> float:
    """How many times as large an edge's weight · length^`power` is at the boundary as inside.

    For the limit (a, b), lengths vary like ρ^((a−b)/2), and the degree ρ · lengthᵈ · weight like ρ^(b−1).
    """
    limit = evidence.problem.limit
    dim = evidence.problem.domain.dim
    of_length = (limit.coefficient - limit.centring) / 2
    of_weight = limit.centring - 2 - dim * of_length
    kept = 0.5 ** (dim - 1)  # Of a ball on an edge of a box, which is the fastest line.
    return float(kept ** (of_weight + power * of_length))


def _longest_edges(evidence: Evidence, weights: sparse.csr_array) -> Array:
    """At each node of a connected graph. Bare weights have no other bandwidth."""
    points = evidence.nodes.points
    starts = np.repeat(points, np.diff(weights.indptr), axis=0)
    return np.maximum.reduceat(distance(starts, points[weights.indices], evidence.period), weights.indptr[:-1])


def _shape_error(evidence: Evidence, values: Array, rows: Array) -> float:
    """Over the reference's spread. The fit takes away most of the bias of the bandwidth, which could hide the cause."""
    exact = evidence.scores.exact[rows]
    masses = evidence.nodes.masses_of(rows)
    fitted = least_squares(values[rows], exact, masses).undone(values[rows])
    return ratio(lp_norm(fitted, 1, masses, minus=exact), evidence.scores.spread)


class _Reweighted(GivenWeights):
    """Other weights on a graph's edges, with the constants that a method takes from its kernel."""

    def __init__(self, graph: Graph, weights: sparse.csr_array) -> None:
        super().__init__(weights, graph.dim, graph.scale, graph.limit)
        self._original = graph.kind

    @property
    def profile(self) -> Kernel | None:
        return self._original.profile

    def typical_bandwidth(self, n: int) -> float | None:
        return self._original.typical_bandwidth(n)
