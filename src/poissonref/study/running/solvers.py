"""The solver that a study measures, and the package's own."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...base.arrays import Array, Immutable
from ...comparison.compare import compare
from ...comparison.comparison import Comparison
from ...comparison.diagnosis.findings import diagnose
from ...continuum.reference import Reference
from ...graph.graph import Graph
from ...graph.kinds import make_kind
from ...graph.kinds.kind import Kind
from ...problem.limit import Limit
from ...problem.problem import Problem


class Use(NamedTuple):
    """What a solver makes of the settings of a graph."""

    arguments: Mapping[str, Any]  # Those settings.
    kind: Kind | None  # A graph with the edges of the solver's, if these are known.
    limit: Limit
    has_weights: bool = True  # That graph has the solver's weights too, but perhaps for the kernel.
    has_size: bool = True  # The size means something to the solver.


class Outcome(NamedTuple):
    """A solution beside its reference, and the sentences of its diagnosis by name."""

    comparison: Comparison
    findings: dict[str, str]


class Solver(Immutable, ABC):
    """`identity` says whose it is, and `definition` is what a snapshot of it starts from."""

    name: str
    identity: str
    definition: Any

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def use(self, arguments: Mapping[str, Any]) -> Use:
        """The graph and the limit that these settings lead to."""

    @abstractmethod
    def solve(
        self, use: Use, reference: Reference, points: Array, graph: Graph | None, steps: list[int]
    ) -> Iterator[Outcome]:
        """The outcome after each number of heat steps. `graph` is that of `use.kind` on the points."""


class OwnSolver(Solver):
    """The problem's method by `Graph.solve`, followed by heat steps."""

    name = "poissonref"
    identity = "own"
    definition = Graph

    def use(self, arguments: Mapping[str, Any]) -> Use:
        kind = make_kind(arguments, self.problem.domain.dim, self.problem.domain.period)
        assert kind.limit is not None
        return Use(arguments, kind, kind.limit)

    def solve(
        self, use: Use, reference: Reference, points: Array, graph: Graph | None, steps: list[int]
    ) -> Iterator[Outcome]:
        assert graph is not None
        values = graph.solve(self.problem, radius=reference.radius, profile=reference.profile)
        comparison = compare(reference, graph, values)
        findings = diagnose(comparison, (), own_sample=True, own_solution=True)  # They stand for smoothed values too.
        for done, wanted in itertools.pairwise([0, *steps]):
            if wanted:
                values = graph.heat(values, wanted - done)
                comparison = compare(reference, graph, values)
            yield Outcome(comparison, findings)
