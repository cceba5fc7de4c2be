"""Another library's solver in a study, and what can be known of the graph that it builds."""

import dataclasses
import dis
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ...comparison.compare import compare
from ...comparison.comparison import Comparison
from ...comparison.conventions.convention import Convention
from ...comparison.conventions.reading import read_convention
from ...comparison.conventions.recognition import best_guess, with_usual_kernels
from ...comparison.diagnosis.findings import diagnose
from ...continuum.reference import Reference
from ...graph.graph import Graph
from ...graph.kinds import KINDS, chosen_kinds, kind_for, make_kind
from ...problem.graph_settings import SETTINGS
from ...problem.labels.joining import for_solver, period_for
from ...problem.limit import Limit
from ...problem.problem import Problem
from ..identity import name_of
from .solvers import Outcome, Solver, Use

SIZES = tuple(kind.size_name for kind in KINDS)
OPTIONS = (*(name for name in SETTINGS if name not in SIZES), "radius", "heat_steps")


class UserSolver(Solver):
    """A callable `solver(points, eps, sources)`, which also receives those of the `OPTIONS` that `table` has.

    Another size, such as k, goes to a parameter of its name, or else takes the place of ε. A parameter named `period`
    receives that of a periodic box.
    """

    identity = "user's"

    def __init__(
        self, problem: Problem, solver: Callable[..., Array], convention: Any, table: Mapping[str, Any]
    ) -> None:
        super().__init__(problem)
        if not callable(solver):
            raise InputError(f"The solver must be a function of (points, eps, sources), not {solver!r}.")
        self.solver = solver
        self.convention = convention
        self.options = tuple(name for name in OPTIONS if name in table)
        self.name = name_of(solver)
        self.definition = solver, convention, self.options
        self._parameters = list(inspect.signature(solver).parameters)
        self._stated_sizes = [name for name in SIZES if name in table]
        self._reads_size = _reads_argument(solver, 1)

    def use(self, arguments: Mapping[str, Any]) -> Use:
        """The solver is taken to build the graph of the settings, unless it ignores ε or has another limit."""
        self._check_call(arguments)
        domain = self.problem.domain
        kind = make_kind(read_convention(self.convention, arguments).graph, domain.dim, domain.period)
        assert kind.limit is not None
        limit = self.problem.limit
        if kind.size_name != "eps":
            return Use(arguments, kind, kind.limit)
        is_stated = "eps" in self._stated_sizes
        if not self._reads_size and not (is_stated and self.convention is not None):
            return Use(arguments, None, limit, has_weights=False, has_size=False)
        if limit in (Limit(), kind.limit):
            return Use(arguments, kind, kind.limit)
        if kind.usual_settings(limit, self.problem.domain.dim):  # The same edges, normalised in some way.
            return Use(arguments, kind, limit, has_weights=False)
        return Use(arguments, None, limit, has_weights=False, has_size=is_stated)

    def solve(
        self, use: Use, reference: Reference, points: Array, graph: Graph | None, steps: list[int]
    ) -> Iterator[Outcome]:
        described = use.arguments if use.has_weights else {**use.arguments, "eps": None}
        convention = read_convention(self.convention, described)
        nodes = graph if graph is not None and use.has_weights else points
        for count in steps:
            size, options = self._call(use.arguments, reference.radius, count)
            values = self.solver(np.array(points), size, for_solver(self.problem), **options)
            comparison = compare(reference, nodes, values, convention)
            recognised = self._on_its_kernel(comparison, values)
            findings = diagnose(recognised, (), own_sample=True)
            if self.problem.method.has_eigenvalues:  # Rayleigh quotients depend on the kernel.
                comparison = recognised
            if count:  # Smoothed values solve no equation.
                findings.pop("convergence", None)
            yield Outcome(comparison, findings)

    def _on_its_kernel(self, comparison: Comparison, values: Any) -> Comparison:
        """The comparison to diagnose. A solver that scales its own Laplacian need not state a usual kernel."""
        convention = comparison.convention
        if comparison.nodes.kind is None or convention.kernel is not None or not convention.scaled_laplacian:
            return comparison
        points = comparison.nodes.points
        guess = best_guess(self.problem, points, values, with_usual_kernels(convention.graph))
        if guess.settings["kernel"] == "uniform":
            return comparison
        return compare(comparison.reference, points, values, dataclasses.replace(convention, **guess.settings))

    def _call(self, arguments: Mapping[str, Any], radius: float, steps: int) -> tuple[Any, dict[str, Any]]:
        """The second argument, and the keywords."""
        settings = {**arguments, "radius": radius, "heat_steps": steps}
        options = {name: settings[name] for name in self.options if name in settings}
        options |= period_for(self.solver, self.problem.domain)
        size = kind_for(arguments).size_name
        if size != "eps" and size in self._parameters[2:]:
            return None, options | {size: arguments[size]}
        return arguments[size], options

    def _check_call(self, arguments: Mapping[str, Any]) -> None:
        _, options = self._call(arguments, 0.0, 0)
        try:
            inspect.signature(self.solver).bind("points", "eps", "sources", **options)
        except TypeError as error:
            call = ", ".join(["points, eps, sources", *(f"{name}=..." for name in options)])
            stated = [name for name in options if name != "period"]
            remedy = f", or leave {' and '.join(stated)} out of the study" if stated else ""
            raise InputError(f"This study calls solver({call}): {error}. Accept those arguments{remedy}.") from None

        size = kind_for(arguments).size_name
        if size == "eps" or size in options or size not in self._stated_sizes:
            return
        would_mistake_it = self._parameters[1:2] == ["eps"] or len(self._stated_sizes) > 1
        if would_mistake_it or not self._reads_size:
            raise InputError(
                f"The study sets {size}, but the solver has no way to receive it. Give it a parameter named {size}. If "
                f"its {size} is fixed, state that in the convention instead."
            )


def with_own_size(table: Mapping[str, Any], convention: Any) -> tuple[dict[str, Any], list[str]]:
    """The table, in which a k that the convention states takes the place of any ε, and a note if one is dropped."""
    stated = convention.graph if isinstance(convention, Convention) else {}
    if "eps" in stated:
        raise InputError(f"The convention has eps = {stated['eps']:g}, but each trial has its own ε. Leave it out.")
    for kind in chosen_kinds(stated):
        own = {kind.size_name: stated[kind.size_name]}
        notes = [f"The convention states a {kind.title}, so the study's eps is not used."] if "eps" in table else []
        return own | {name: value for name, value in table.items() if name != "eps"}, notes
    return dict(table), []


def _reads_argument(solver: Any, position: int) -> bool:
    """False only if the code that receives this positional argument is known, and its name never stands there."""
    if isinstance(solver, functools.partial):
        return _reads_argument(solver.func, position + len(solver.args))
    if inspect.ismethod(solver):
        return _reads_argument(solver.__func__, position + 1)
    if not inspect.isfunction(solver):
        return not inspect.ismethod(solver.__call__) or _reads_argument(solver.__call__, position)

    code = solver.__code__
    if code.co_argcount <= position:  # A decorator hands *args on.
        return not hasattr(solver, "__wrapped__") or _reads_argument(solver.__wrapped__, position)
    name = code.co_varnames[position]
    if name in code.co_cellvars or {"locals", "vars", "eval"} & set(code.co_names):
        return True
    loads = [step.argval for step in dis.get_instructions(code) if "LOAD_FAST" in step.opname]
    return any(name in (loaded if isinstance(loaded, tuple) else (loaded,)) for loaded in loads)
