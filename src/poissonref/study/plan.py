"""What a study sweeps, checked, and the trials that follow from it."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Immutable, as_count, as_positive
from ..base.errors import InputError
from ..base.names import suggest
from ..geometry.domain import Domain
from ..graph.kernels import Kernel
from ..graph.memory import MAX_NODES
from ..problem.formula import Formula
from .identity import digest

MAX_ROWS = 1_000_000
MAX_VALUES = 1000
MAX_NORMS = 12  # Each has its own figures.
MAX_TRIALS = 10_000
MAX_HEAT_STEPS = 1_000_000
UNSTATED = "unstated"  # The kernel of a user's solver that is not given one.


class Trial(NamedTuple):
    """One graph and one solve. `tol` is the tolerance of the reference, or None for the default."""

    n: int
    eps: float
    kernel: str
    radius: float
    trial: int
    tol: float | None = None

    def settings(self) -> dict[str, Any]:
        """What tells this trial from the others in the journal. A setting that is None does not apply to it."""
        return {name: value for name, value in self._asdict().items() if name != "tol" and value is not None}

    def __str__(self) -> str:
        return f"trial {self.trial} of n = {self.n:,}, ε = {self.eps:.6g}"


class Plan(Immutable):
    """The checked [study] table. The arguments are described at `run_study`."""

    def __init__(
        self,
        domain: Domain,
        *,
        n: Any = None,
        eps: Any = "theorem",
        kernel: Any = "uniform",
        p: Any = 1,
        radius: Any = 0,
        heat_steps: Any = 0,
        trials: Any = 5,
        seed: Any = 0,
        include_labels: Any = False,
        largest_component: Any = False,
        tol: Any = None,
        title: Any = "Convergence study",
    ) -> None:
        if n is None:
            raise InputError("A study needs n, the sample sizes. Give, for example, n = [10000, 40000, 160000].")
        self.n = sorted(_values(n, "n", lambda value, name: as_count(value, name, 2, MAX_NODES)))
        self.rules = _values(eps, "eps", _rule)
        self.kernels = dict(_values(kernel, "kernel", lambda value, _: _named_kernel(value, domain.dim)))
        self.p = sorted(_values(p, "p", _exponent, MAX_NORMS))
        self.radius = sorted(_values(radius, "radius", lambda value, name: as_positive(value, name, zero=True)))
        self.heat_steps = sorted(
            _values(heat_steps, "heat_steps", lambda value, name: as_count(value, name, 0, MAX_HEAT_STEPS))
        )
        self.trials = as_count(trials, "trials", most=MAX_TRIALS)
        self.seed = as_count(seed, "seed", least=0)
        self.include_labels = _flag(include_labels, "include_labels")
        self.largest_component = _flag(largest_component, "largest_component")
        self.tol = None if tol is None else as_positive(tol, "tol")
        if not isinstance(title, str):
            raise InputError(f"title must be text, not {title!r}.")
        self.title = title
        axes = (self.n, self.rules, self.kernels, self.p, self.radius, self.heat_steps)
        as_count(math.prod(map(len, axes)) * self.trials, "The number of rows of the study", most=MAX_ROWS)
        self.eps = {rule: _bandwidths(rule, self.n, domain) for rule in self.rules}

    @classmethod
    def from_table(cls, domain: Domain, table: Mapping[str, Any]) -> "Plan":
        """A plan from keys that may be misspelt."""
        known = list(inspect.signature(cls).parameters)[1:]
        for key in table.keys() - known:
            raise InputError(f"A study has no setting {key!r}. {suggest(key, known)}")
        return cls(domain, **table)

    def __iter__(self) -> Iterator[tuple[str | float, Trial]]:
        """Each trial with its rule for ε. Every setting gets its first trial before any gets its second."""
        for trial, n, rule, kernel, radius in itertools.product(
            range(self.trials), self.n, self.rules, self.kernels, self.radius
        ):
            yield rule, Trial(n, self.eps[rule][n], kernel, radius, trial, self.tol)

    def trial_with(self, settings: Mapping[str, Any]) -> Trial | None:
        """A trial outside the plan, if it differs from the plan's only in its size, its ε and its number."""
        if settings.keys() != next(iter(self))[1].settings().keys():
            return None
        trial = Trial(**settings, tol=self.tol)
        return trial if trial.kernel in self.kernels and trial.radius in self.radius else None

    def table(self) -> dict[str, Any]:
        """The settings that give this plan, defaults included."""
        same = ("p", "radius", "heat_steps", "trials", "seed", "include_labels", "largest_component", "tol")
        table = {"n": self.n, "eps": self.rules} | ({} if UNSTATED in self.kernels else {"kernel": list(self.kernels)})
        return table | {name: getattr(self, name) for name in same if getattr(self, name) is not None}


def _values(given: Any, name: str, check: Callable[[Any, str], Any], most: int = MAX_VALUES) -> list[Any]:
    """One value or a list of them, each checked."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    values = given if isinstance(given, list | tuple | range) else [given]
    if not values:
        raise InputError(f"{name} is an empty list. Give at least one value.")
    as_count(len(values), f"The number of values of {name}", most=most)
    checked = [check(value, name) for value in values]
    for index, value in enumerate(checked):
        if value in checked[:index]:
            raise InputError(f"{name} lists {values[index]!r} twice. Remove one, and use trials to repeat a setting.")
    return checked


def _flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def _exponent(value: Any, name: str) -> float:
    if not (isinstance(value, float) and value == math.inf) and as_positive(value, name) < 1:
        raise InputError(f"{name} must be at least 1, not {value!r}.")
    return float(value)


def _rule(value: Any, name: str) -> str | float:
    return value.strip() if isinstance(value, str) else as_positive(value, name)


def _named_kernel(kernel: Any, dim: int) -> tuple[str, Any]:
    """A kernel with the name that it has in the results. A callable is known by its values."""
    if kernel is UNSTATED:
        return UNSTATED, "uniform"
    checked = Kernel(kernel, dim)
    if isinstance(kernel, str):
        return checked.name, kernel
    profile = checked(np.linspace(0, 1, 257))
    return "custom-" + digest([f"{value:.9g}" for value in profile])[:8], kernel


def _bandwidths(rule: str | float, sizes: list[int], domain: Domain) -> dict[int, float]:
    """ε for each n. The named scales carry the length |Ω|^(1/d), so that they do not depend on units."""
    if not isinstance(rule, str):
        return dict.fromkeys(sizes, rule)
    n, d = np.array(sizes, dtype=float), domain.dim
    length = domain.measure ** (1 / d)
    variables = {
        "n": n,
        "d": np.full_like(n, d),
        "theorem": length * (np.log(n) / n) ** (1 / (3 * d)),
        "connectivity": length * (np.log(n) / n) ** (1 / d),
    }
    values = np.broadcast_to(Formula(rule, variables=tuple(variables))(*variables.values()), n.shape)
    return {
        size: as_positive(float(value), f"eps = {rule!r} at n = {size:,}")
        for size, value in zip(sizes, values, strict=True)
    }
