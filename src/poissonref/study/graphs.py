"""The graphs that a study sweeps: each kind whose size is given, with every combination of its other settings."""

import inspect
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Immutable, as_count, as_finite, as_positive
from ..base.errors import InputError
from ..base.given_period import require_within_half
from ..geometry.domain import Domain
from ..graph.kernels import Kernel
from ..graph.kinds import KINDS, chosen_kinds, make_kind
from ..graph.kinds.kind import Kind
from ..graph.kinds.sizes import size_by_rule
from ..problem.graph_settings import SETTINGS
from .identity import digest
from .settings import listed

DEFAULT_RULE = "theorem"

UNSTATED = "unstated"
"""The kernel of a user's solver that is not given one."""

Rule = str | float


class Recipe(NamedTuple):
    """One graph of a study. A kernel stands in `others` by its name, so a recipe can be hashed and stored."""

    kind: type[Kind]
    size: float
    others: tuple[tuple[str, Any], ...]

    def settings(self) -> dict[str, Any]:
        """The size and all the settings that the study states."""
        return {self.kind.size_name: self.size, **dict(self.others)}

    def distinguishing(self) -> dict[str, Any]:
        """The settings without those at their default, so that to state a default makes no new trial."""
        defaults = inspect.signature(self.kind).parameters
        return {
            name: value
            for name, value in self.settings().items()
            if name == "kernel" or value != defaults[name].default
        }


class Graphs(Immutable):
    """The checked settings of a study's graphs. `values` has the list of each, and `kernels` each kernel by name."""

    def __init__(self, domain: Domain, sizes: list[int], table: Mapping[str, Any]) -> None:
        stated = {"kernel": "uniform"} | {name: value for name, value in table.items() if value is not None}
        if not chosen_kinds(stated):
            stated[KINDS[0].size_name] = DEFAULT_RULE
        self.kinds = chosen_kinds(stated)
        for name in stated.keys() - {name for kind in self.kinds for name in kind.setting_names}:
            owner = next(kind for kind in KINDS if name in kind.setting_names)
            raise InputError(f"{name} is a setting of the {owner.title}. Give {owner.size_name} too, or leave it out.")

        self.kernels = dict(listed(stated["kernel"], "kernel", lambda value, _: _named_kernel(value, domain.dim)))
        self.values = {
            name: list(self.kernels) if name == "kernel" else listed(stated[name], name, _checked)
            for name in SETTINGS
            if name in stated
        }
        self._sizes = {
            (kind, rule, n): size_by_rule(kind.size_name, rule, n, domain)
            for kind in self.kinds
            for rule in self.values[kind.size_name]
            for n in sizes
        }
        for (kind, _, _), size in self._sizes.items():
            radius = make_kind({kind.size_name: size}, domain.dim).radius
            require_within_half(radius or 0.0, kind.size_name, domain.period)
        self.count = sum(
            int(np.prod([float(len(self.values.get(name, [0]))) for name in kind.setting_names])) for kind in self.kinds
        )
        self._check_values(domain.dim)

    def _check_values(self, dim: int) -> None:
        """Each kind knows what its settings may be."""
        for kind in self.kinds:
            for name in self.values.keys() & set(kind.setting_names) - {kind.size_name, "kernel"}:
                for value in self.values[name]:
                    make_kind({kind.size_name: 1, name: value}, dim)

    def at(self, n: int) -> Iterator[tuple[Rule, Recipe]]:
        """The graphs on n nodes, each with the rule for its size."""
        for kind in self.kinds:
            names = [name for name in self.values if name in kind.setting_names and name != kind.size_name]
            for rule, *values in itertools.product(*(self.values[name] for name in [kind.size_name, *names])):
                yield rule, Recipe(kind, self._sizes[kind, rule, n], tuple(zip(names, values, strict=True)))

    def arguments(self, recipe: Recipe) -> dict[str, Any]:
        """The keywords that make this graph."""
        arguments = recipe.settings()
        if (kernel := arguments.pop("kernel", UNSTATED)) != UNSTATED:
            arguments["kernel"] = self.kernels[kernel]
        return arguments

    def table(self) -> dict[str, Any]:
        """The settings that give these graphs."""
        return {name: values for name, values in self.values.items() if values != [UNSTATED]}


def _checked(value: Any, name: str) -> Any:
    setting = SETTINGS[name]
    if setting.by_rule:
        if isinstance(value, str):
            return value.strip()
        return as_count(value, name) if setting.type is int else as_positive(value, name)
    if setting.type is float and (number := as_finite(value, name)).ndim == 0:
        return float(number)
    return value


def _named_kernel(kernel: Any, dim: int) -> tuple[str, Any]:
    """A kernel with the name that it has in the results. A callable is known by its values."""
    if kernel is UNSTATED:
        return UNSTATED, None
    if isinstance(kernel, str):  # The solver checks it, since a convention may have names of its own.
        return kernel, kernel
    profile = Kernel(kernel, dim)(np.linspace(0, 1, 257))
    return "custom-" + digest([f"{value:.9g}" for value in profile])[:8], kernel
