"""The nodes that a problem's regions and boundary label."""

import math

from ...base.arrays import Array
from ...base.errors import InputError
from ...base.names import excerpt
from ...problem.labels.regions import region_labels
from ...problem.problem import Problem
from ..network import Network


class NoNodeError(InputError):
    """A labelled set holds no node, so the graph would forget its label."""


def labels_on_sets(network: Network, problem: Problem) -> tuple[Array, Array]:
    """Which nodes are labelled, and their labels (n, columns).

    A region labels every node in it. The boundary labels the others that are within their own bandwidth of it.
    """
    points = nodes_in(network, problem, "A label on a region or the boundary")
    for region in problem.regions:
        if not region.holds(points).any():
            raise NoNodeError(
                f"None of the {network.n:,} nodes lies in the region {excerpt(region.inside)}, so its label would be "
                "lost. Take more points, or a larger region."
            )
    is_held, values = region_labels(problem.regions, points, math.prod(problem.sources.weights.shape[1:]))
    if problem.boundary:
        is_near = near_boundary(network, problem)
        if not is_near.any():
            raise NoNodeError(
                f"None of the {network.n:,} nodes is within its bandwidth of the boundary, so the boundary's label "
                "would be lost. Take more points, or more neighbours."
            )
        is_near &= ~is_held
        values[is_near] = problem.boundary(points[is_near])
        is_held |= is_near
    return is_held, values


def near_boundary(network: Network, problem: Problem) -> Array:
    """Which nodes are within their own bandwidth of the boundary."""
    bandwidths = network.bandwidths()
    if bandwidths is None:
        raise NoNodeError(
            f"A {network.kind.title} has no bandwidth that says which nodes are on the boundary. Label a strip along "
            "it as a region."
        )
    return problem.domain.boundary_distance(nodes_in(network, problem, "A label on the boundary")) <= bandwidths


def nodes_in(network: Network, problem: Problem, user: str) -> Array:
    """The nodes as the problem's formulas take them, which `user` needs."""
    return problem.domain.as_points(network.places.coordinates(user), "The node")
