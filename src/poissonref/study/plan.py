"""What a study sweeps, checked, and the trials that follow from it."""

import functools
import inspect
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..base.arrays import Immutable, as_count, as_positive
from ..base.errors import InputError
from ..base.names import suggest
from ..geometry.domain import Domain
from ..graph.memory import MAX_NODES
from ..problem.graph_settings import SETTINGS, describe_setting
from .graphs import Graphs, Recipe, Rule
from .settings import as_exponent, as_flag, listed

MAX_ROWS = 1_000_000
MAX_NORMS = 12  # Each has its own figures.
MAX_TRIALS = 10_000
MAX_HEAT_STEPS = 1_000_000


class Trial(NamedTuple):
    """One graph and one solve. `tol` is the tolerance of the reference, or None for the default."""

    n: int
    graph: Recipe
    radius: float
    trial: int
    tol: float | None = None

    def settings(self) -> dict[str, Any]:
        """What tells this trial from the others in the journal."""
        return {"n": self.n, **self.graph.distinguishing(), "radius": self.radius, "trial": self.trial}

    def __str__(self) -> str:
        return f"trial {self.trial} of n = {self.n:,}, {describe_setting(self.graph.kind.size_name, self.graph.size)}"


class Plan(Immutable):
    """The checked [study] table. The arguments are described at `run_study`."""

    def __init__(
        self,
        domain: Domain,
        *,
        n: Any = None,
        p: Any = 1,
        radius: Any = 0,
        heat_steps: Any = 0,
        trials: Any = 5,
        seed: Any = 0,
        include_labels: Any = False,
        largest_component: Any = False,
        tol: Any = None,
        title: Any = "Convergence study",
        **graph: Any,
    ) -> None:
        for key in graph.keys() - SETTINGS.keys():
            raise InputError(f"A study has no setting {key!r}. {suggest(key, setting_names())}")
        if n is None:
            raise InputError("A study needs n, the sample sizes. Give, for example, n = [10000, 40000, 160000].")
        if not isinstance(title, str):
            raise InputError(f"title must be text, not {title!r}.")

        self.n = sorted(listed(n, "n", functools.partial(as_count, least=2, most=MAX_NODES)))
        self.p = sorted(listed(p, "p", as_exponent, MAX_NORMS))
        self.radius = sorted(listed(radius, "radius", functools.partial(as_positive, zero=True)))
        self.heat_steps = sorted(
            listed(heat_steps, "heat_steps", functools.partial(as_count, least=0, most=MAX_HEAT_STEPS))
        )
        self.trials = as_count(trials, "trials", most=MAX_TRIALS)
        self.seed = as_count(seed, "seed", least=0)
        self.include_labels = as_flag(include_labels, "include_labels")
        self.largest_component = as_flag(largest_component, "largest_component")
        self.tol = None if tol is None else as_positive(tol, "tol")
        self.title = title
        self.graphs = Graphs(domain, self.n, graph)

        rows = self.graphs.count * self.trials * math.prod(map(len, (self.n, self.p, self.radius, self.heat_steps)))
        as_count(rows, "The number of rows of the study", most=MAX_ROWS)

    def __iter__(self) -> Iterator[tuple[Rule, Trial]]:
        """Each trial with the rule for its graph's size. Every setting gets its first trial before any its second."""
        graphs = [(n, rule, recipe) for n in self.n for rule, recipe in self.graphs.at(n)]
        for trial, (n, rule, recipe), radius in itertools.product(range(self.trials), graphs, self.radius):
            yield rule, Trial(n, recipe, radius, trial, self.tol)

    def trial_with(self, settings: Mapping[str, Any]) -> Trial | None:
        """A trial outside the plan, if it differs from one of the plan's only in n, its graph's size and its number."""
        for (_, recipe), radius in itertools.product(self.graphs.at(self.n[0]), self.radius):
            resized = recipe._replace(size=settings.get(recipe.kind.size_name, math.nan))
            trial = Trial(settings["n"], resized, radius, settings["trial"], self.tol)
            if trial.settings() == settings:
                return trial
        return None

    def table(self) -> dict[str, Any]:
        """The settings that give this plan, defaults included."""
        same = ("p", "radius", "heat_steps", "trials", "seed", "include_labels", "largest_component", "tol")
        others = {name: getattr(self, name) for name in same if getattr(self, name) is not None}
        return {"n": self.n} | self.graphs.table() | others


def setting_names() -> list[str]:
    """The keys that a study's table may have."""
    parameters = inspect.signature(Plan).parameters.values()
    return [*(parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY), *SETTINGS]
