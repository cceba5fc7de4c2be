"""The solver that a study measures: the package's own, or the user's."""

import dataclasses
import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..base.arrays import Array, Immutable
from ..base.errors import InputError
from ..comparison.compare import Comparison, compare
from ..comparison.conventions import Convention, named
from ..continuum.reference import Reference
from ..graph.graph import Graph
from ..problem.problem import Problem
from .identity import name_of

OPTIONS = ("kernel", "radius", "heat_steps")


class OwnSolver(Immutable):
    """Poisson learning by `Graph.poisson`, followed by heat steps."""

    name = "poissonref"
    identity = "own"
    definition = Graph  # What a snapshot of the solver starts from.

    def __call__(
        self, problem: Problem, reference: Reference, graph: Graph, kernel: Any, steps: list[int]
    ) -> Iterator[Comparison]:
        values = graph.poisson(problem, radius=reference.radius)
        for done, wanted in itertools.pairwise([0, *steps]):
            values = graph.heat(values, wanted - done) if wanted else values
            yield compare(reference, graph, values)


class UserSolver(Immutable):
    """A callable `solver(points, eps, sources)`. Of kernel, radius and heat_steps, it receives those in `table`."""

    identity = "user's"

    def __init__(self, solver: Callable[..., Array], convention: Any, table: Mapping[str, Any]) -> None:
        self.solver = solver
        self.options = tuple(name for name in OPTIONS if name in table)
        _check_signature(solver, "solver", ("points", "eps", "sources"), self.options)
        self.convention = _for_any_graph(convention, "kernel" in table)
        self.name = name_of(solver)
        self.definition = solver, convention, self.options

    def __call__(
        self, problem: Problem, reference: Reference, graph: Graph, kernel: Any, steps: list[int]
    ) -> Iterator[Comparison]:
        eps = graph.eps if problem.limit == graph.limit else None  # Else it has another kind of graph.
        described = {"kernel": kernel} if "kernel" in self.options else {}
        convention = self.convention(eps=eps, **described)
        nodes = graph if eps and described else np.asarray(graph.points)
        for count in steps:
            settings = {"kernel": kernel, "radius": reference.radius, "heat_steps": count}
            options = {name: settings[name] for name in self.options}
            values = self.solver(np.array(graph.points), graph.eps, problem.sources, **options)
            yield compare(reference, nodes, values, convention)


def _for_any_graph(convention: Any, with_kernel: bool) -> Callable[..., Convention]:
    """A name, a Convention or a function that makes one, as a function of the keywords eps and kernel."""
    if convention is None or isinstance(convention, str):
        convention = named("poissonref" if convention is None else convention)
    if not isinstance(convention, Convention):
        _check_signature(convention, "convention", (), ("eps", "kernel") if with_kernel else ("eps",))
        return convention
    if convention.eps is not None:
        raise InputError(f"The convention has eps = {convention.eps:g}, but each trial has its own ε. Leave it out.")
    return functools.partial(dataclasses.replace, convention)


def _check_signature(function: Any, name: str, positional: tuple[str, ...], keywords: tuple[str, ...]) -> None:
    try:
        inspect.signature(function).bind(*positional, **dict.fromkeys(keywords))
    except TypeError as error:
        call = ", ".join([*positional, *(f"{keyword}=..." for keyword in keywords)])
        optional = [keyword for keyword in keywords if keyword in OPTIONS]
        remedy = f", or leave {' and '.join(optional)} out of the study" if optional else ""
        raise InputError(f"This study calls {name}({call}): {error}. Accept those arguments{remedy}.") from None
