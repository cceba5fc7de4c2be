"""W₁ between the sources of a problem and the nodes that carry them."""

import math

import numpy as np

from ...base.arrays import Array
from ...base.periodic import distance, periodic_tree
from ...problem.labels.measure import Measure
from ...problem.labels.sources import Sources
from ...transport.distance import ATOMS, Distance, balanced, coarsened, wasserstein
from .nodes import Nodes

EXACT_ATOMS = 5000
"""An exact transport of more atoms takes longer than the comparison itself, so they get bounds instead."""


def source_distance(nodes: Nodes, given: Sources | Measure, carriers: Array) -> Distance:
    """`given` are the sources that the solver had, and `carriers` the nodes of their atoms."""
    problem = nodes.problem
    if isinstance(given, Sources):
        carried = Sources(nodes.points[carriers], given.weights, given.classes)
        if given is problem.sources and len(given) > EXACT_ATOMS:
            return _bracketed(given, carried.points, problem.domain.period)
    elif nodes.graph is None:
        return Distance(math.nan)  # Nothing says how the solver spread a measure over bare points.
    else:
        masses = 1 / nodes.n if nodes.masses is None else nodes.masses
        weights = nodes.graph.source(problem) * masses
        kept = np.flatnonzero(weights) if weights.any() else [0]
        carried = balanced(nodes.points[kept], weights[kept, None])
    bound = 0.0
    if len(carried) > EXACT_ATOMS:
        carried, bound = coarsened(carried, ATOMS)
    cost = wasserstein(problem, carried)
    return Distance(cost, cost.error_bound + bound)


def _bracketed(sources: Sources, carriers: Array, period: Array | None) -> Distance:
    """The middle of two bounds. Moving each source to its node is a plan, which gives the upper one.

    Cones of slope 1 on disjoint balls about the sources that hold no node are a dual solution, and give the lower.
    """
    sizes = abs(sources.weights).reshape(len(sources), -1).sum(axis=1)
    moves = distance(carriers, sources.points, period)
    to_itself_and_next, _ = periodic_tree(sources.points, period).query(sources.points, k=2)
    room = to_itself_and_next[:, 1] / 2
    upper = sizes @ moves
    lower = sizes @ np.minimum(moves, room)
    return Distance((upper + lower) / 2, (upper - lower) / 2)
