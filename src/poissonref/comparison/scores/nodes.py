"""What is known about the nodes that carry a solution: always their places, and their graph if it was described."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, Immutable, as_count, as_finite, frozen
from ...base.errors import InputError
from ...base.given_period import describe_period, is_same_period, require_within_half
from ...base.rounding import SINGLE, coordinate_rounding, to_single
from ...graph.graph import Graph
from ...graph.kernels import Kernel, as_kernel
from ...graph.kinds import KINDS, stated_kind
from ...graph.kinds.kind import Kind
from ...graph.methods.labelled_sets import near_boundary
from ...graph.neighbours.cloud import nearest_nodes
from ...problem.limit import Limit
from ...problem.problem import Problem

FIRST_LOOK = 64
"""So many points nearly always show that they are not in single precision, without a pass over all of them."""

PROFILE_SAMPLES = 29
SAME_PROFILE = 1e-9
"""Two kernels are the same if they agree to this share on so many distances. A formula may round differently."""


class Nodes(Immutable):
    """A `Graph`, or bare points. If their graph is `described` with its size, it is built when it is first needed."""

    points: Array
    kind: Kind | None

    def __init__(self, problem: Problem, nodes: Graph | ArrayLike, described: Mapping[str, Any]) -> None:
        self.problem = problem
        if isinstance(nodes, Graph):
            given = require_matching(nodes, problem)
            _require_described(nodes, described)
            self.points = frozen(given) if given.flags.writeable else given
            self.masses = nodes.masses
            self.kind = nodes.kind
            self.__dict__["graph"] = nodes
        else:
            self.kind = stated_kind(described, problem.domain.dim, problem.domain.period)
            if self.kind is not None:
                _require_limit(self.kind.limit, problem, f"The convention's {self.kind.title}")
                require_within_half(self.kind.radius or 0.0, "eps", problem.domain.period)
            self.points = frozen(problem.domain.as_points(nodes, "The node"))
            self.masses = None
        self.n = as_count(len(self.points), "The number of nodes")
        self.rounding_in_copies = _rounding_in_copies(nodes, problem)

    @cached_property
    def places(self) -> Array:
        """The points in single precision if that holds them, which tells a domain how far outside they can be."""
        single = all(np.array_equal(part, to_single(part)) for part in (self.points[:FIRST_LOOK], self.points))
        return self.points.astype(np.float32) if single else self.points

    @cached_property
    def graph(self) -> Graph | None:
        return None if self.kind is None else Graph.of(self.kind, self.points)

    def required_graph(self, user: str) -> Graph:
        if self.graph is None:
            sizes = " or ".join(kind.size_name for kind in KINDS)
            raise InputError(
                f"{user} depends on the graph. Give {sizes} and the kernel in the convention, or pass a Graph."
            )
        return self.graph

    @cached_property
    def density(self) -> Array:
        return self.problem.density(self.places)

    @property
    def degree(self) -> Array:
        """The weights of the package's centring: the degrees, or without a graph a multiple of their limit."""
        return self.limit_degree if self.graph is None else self.graph.degree

    @property
    def limit_degree(self) -> Array:
        return (self.density / self.density.max()) ** (self.problem.limit.centring - 1)

    def masses_of(self, rows: Array) -> Array | None:
        """The masses of some of the nodes, or None if these are a sample."""
        return None if self.masses is None else self.masses[rows]

    def mean(self, values: Array, weights: Array | None = None) -> Array:
        """The mean of each column over the nodes, with their masses and these further weights."""
        if self.masses is not None:
            weights = self.masses if weights is None else self.masses * weights
        if weights is not None and not weights.any():
            raise InputError("The graph has no edges, so the degrees cannot weight a mean. Check eps and its units.")
        return np.average(values, axis=0, weights=weights)

    def in_labelled_sets(self) -> Array:
        """The nodes in the problem's regions, and those along its labelled boundary if the graph tells which."""
        problem = self.problem
        found = [np.flatnonzero(region.holds(self.points)) for region in problem.regions]
        if problem.boundary and self.graph is not None and self.graph.network.bandwidths() is not None:
            found.append(np.flatnonzero(near_boundary(self.graph.network, problem)))
        return np.concatenate([np.empty(0, np.intp), *found])

    def nearest(self, points: Array) -> Array:
        """The node that a source at each point goes to."""
        graph = self.__dict__.get("graph")
        if graph is None:
            return nearest_nodes(self.points, points, period=self.problem.domain.period)
        return graph.nearest(points)


def require_matching(graph: Graph, problem: Problem) -> Array:
    """The graph's points in the domain's coordinates, if its dimension, period and limit are the problem's."""
    domain = problem.domain
    if not isinstance(graph, Graph):
        raise InputError(f"The graph must be a Graph, not {type(graph).__name__}.")
    if graph.points is None:
        raise InputError("This graph has no coordinates to evaluate a reference at. Pass points to Graph.from_weights.")
    if not domain.ambient <= graph.points.shape[1] <= domain.ambient + len(domain.dropped):
        raise InputError(
            f"The graph's points have {graph.points.shape[1]} coordinates and the domain's have {domain.ambient}, so "
            "their dimensions differ. Sample the points from this problem."
        )
    if graph.dim != domain.dim:
        raise InputError(
            f"The graph is scaled for dimension {graph.dim}, but the problem's domain has dimension {domain.dim}. "
            f"Build the graph with dim={domain.dim}."
        )
    if not is_same_period(graph.period, domain.period):
        raise InputError(
            f"The problem's domain has {describe_period(domain.period)} and the graph has "
            f"{describe_period(graph.period)}, so their limits differ. Build the graph with "
            "period=problem.domain.period, or state the periodic axes in the Box."
        )
    if graph.limit is None:
        raise InputError(
            "This graph has no known continuum limit. State its limit and scale in Graph.from_weights, or pass "
            "graph.points and a convention."
        )
    if graph.kind.limit_for(problem.method) is None:
        raise InputError(
            f"The limit of {problem.method.title} depends on the kernel, and a {graph.kind.title} has none. Build "
            "the graph with Graph or Graph.knn, or pass graph.points and a convention."
        )
    _require_limit(graph.limit, problem, "The graph")
    return domain.as_points(graph.points, "The node")


def _rounding_in_copies(nodes: Graph | ArrayLike, problem: Problem) -> float:
    """That of single precision where the nodes were given. They keep it when they are moved into a periodic box."""
    if problem.domain.period is None:
        return 0.0
    given: Any = nodes.points if isinstance(nodes, Graph) else nodes
    return coordinate_rounding(as_finite(given, "The nodes"), given)


def _require_limit(limit: Limit | None, problem: Problem, subject: str) -> None:
    if limit != problem.limit:
        raise InputError(
            f"{subject} tends to the limit with {limit}, but the problem has the limit with {problem.limit}. "
            f"Solve the problem with limit=graph.limit, which is pr.{limit!r}, or pass the solver's own kind of Graph."
        )


def _require_described(graph: Graph, described: Mapping[str, Any]) -> None:
    """Refuse a convention that describes another graph than the one given."""
    settings = {"kernel": Kernel("uniform", 1)} | graph.kind.settings  # Weights without a kernel contradict no default.
    for name, stated in described.items():
        if name not in settings or not _is_same(stated, settings[name]):
            shown = f"the {getattr(stated, 'name', stated)} kernel" if name == "kernel" else f"{name} = {stated}"
            raise InputError(f"The convention has {shown}, but the nodes are {graph!r}. Make the two agree.")


def _is_same(stated: Any, actual: Any) -> bool:
    if isinstance(actual, Kernel):
        t = np.linspace(0, 1, PROFILE_SAMPLES)
        return bool(np.allclose(as_kernel(stated, 1).profile(t), actual.profile(t), rtol=SAME_PROFILE, atol=0))
    return math.isclose(stated, actual, rel_tol=SINGLE) if isinstance(actual, float) else stated == actual
