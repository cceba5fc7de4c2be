"""All that a worker needs to run any trial of a study."""

import math
from typing import Any, NamedTuple

from ...base.errors import InputError
from ...continuum.reference import Reference
from ...problem.graph_settings import SETTINGS
from ...problem.limit import Limit
from ..graphs import Recipe, Rule
from ..plan import Plan, Trial
from .solvers import Solver, Use

UNKNOWN = "unknown"
"""What the tables call the graph of a solver whose edges are not known."""


class Target(NamedTuple):
    """What tells the references of a study apart."""

    limit: Limit
    radius: float
    tol: float | None


class Experiment:
    """The plan and its solver. `references` has one for the `Target` of each trial that is about to run."""

    def __init__(self, plan: Plan, solver: Solver) -> None:
        self.problem = solver.problem
        self.plan = plan
        self.solver = solver
        self.references: dict[Target, Reference] = {}
        self._uses: dict[Recipe, Use] = {}
        self.limits = list(dict.fromkeys(self.use(recipe).limit for _, recipe in plan.graphs.at(plan.n[0])))
        self._check()

    def _check(self) -> None:
        problem = self.problem
        if problem.limit != Limit() and problem.limit not in self.limits:
            titles = " or the ".join(kind.title for kind in self.plan.graphs.kinds)
            raise InputError(
                f"The {titles} does not tend to this problem's limit ({problem.limit}). Leave the limit out, so that "
                "each graph gets its own, or give your own solver."
            )
        if any(self.plan.radius) and not problem.method.has_sources:
            raise InputError(f"A radius mollifies sources, and {problem.method.title} has none. Leave it out.")
        if any(self.plan.heat_steps) and not problem.method.has_sources:
            raise InputError(f"Heat steps smooth sources, and {problem.method.title} has none. Leave them out.")

    def use(self, recipe: Recipe) -> Use:
        """What the solver makes of one of the plan's graphs."""
        if recipe not in self._uses:
            self._uses[recipe] = self.solver.use(self.plan.graphs.arguments(recipe))
        return self._uses[recipe]

    def target(self, trial: Trial) -> Target:
        """That of the trial's reference."""
        return Target(self.use(trial.graph).limit, trial.radius, trial.tol)

    def columns(self, rule: Rule, recipe: Recipe) -> dict[str, Any]:
        """How the tables describe a graph. They say nothing of one that the solver may not have built."""
        use = self.use(recipe)
        size = recipe.kind.size_name
        columns: dict[str, Any] = {name: "" if setting.type is str else math.nan for name, setting in SETTINGS.items()}
        if use.kind is not None and use.has_weights:
            columns |= use.kind.settings
        columns |= recipe.settings()
        columns |= {"graph": UNKNOWN if use.kind is None else use.kind.title, "rule": str(rule)}
        if not use.has_size:
            columns[size] = math.nan
            if len(self.plan.graphs.values[size]) == 1:
                columns["rule"] = ""
        return columns
