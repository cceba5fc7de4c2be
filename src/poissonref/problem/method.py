"""The methods that a problem can ask for. This is their statement, which the graph and the continuum share.

The graph equation of the method NAME is in `graph/methods/NAME.py`, and its limit in `continuum/methods/NAME.py`.
"""

import functools
import importlib
import importlib.util
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType, ModuleType
from typing import Any, Literal, NamedTuple

from ..base.arrays import Immutable, as_count, as_positive
from ..base.errors import InputError
from ..base.names import excerpt, suggest
from ..base.public import public
from ..formulas.columns import Columns, as_texts

MAX_POWER = 6
"""Of the Laplacian. Each power multiplies the spread of its eigenvalues, and past this no digits are left."""

MAX_EIGENPAIRS = 200

MAX_P = 100
"""Of the nonlinear methods. The p-th powers of slopes that differ a thousandfold then just fit in a float."""

PWLL_FLOOR = 1e-5
"""PWLL shifts γ so that its minimum is this share of its mean height above that. Zero would cut off a node."""

NORMALISATIONS = ("unnormalised", "random-walk", "symmetric")


class Parameter(NamedTuple):
    """`check` takes its value and its name. One without a `default` may be left out, unless it `is_required`."""

    check: Callable[[Any, str], Any]
    default: Any = None
    is_required: bool = False


class Statement(NamedTuple):
    """What both sides must agree on."""

    title: str
    labels: Literal["sources", "held", "none"]
    """How the labels enter: as sources, which makes the solution centred, or as values that it is held at."""
    parameters: Mapping[str, Parameter] = MappingProxyType({})
    spike_power: Callable[[Mapping[str, Any]], float] | None = None
    """If labelled points hold on a graph only while nεᵖ is small, that p, as a function of the parameters."""
    path_power: Callable[[Mapping[str, Any]], float] | None = None
    """If the solution follows shortest paths, the q for which an edge counts as its weight times its length^q."""
    is_distance: bool = False
    """Whether the solution is a distance from the labels. The weights' scale then matters, and the least class wins."""
    needs_kernel: bool = False
    """Whether the graph equation takes a constant from the kernel, and so has no known limit on bare weights."""


def _as_power(value: Any, name: str) -> int:
    return as_count(value, f"The {name} of the Laplacian", most=MAX_POWER)


def _as_eigenpairs(value: Any, name: str) -> int:
    return as_count(value, f"The {name} of eigenpairs", least=2, most=MAX_EIGENPAIRS)


def _as_variational_p(value: Any, name: str) -> float:
    p = as_positive(value, name)
    if p <= 1:
        raise InputError(f"The p-Laplacian needs p > 1 to have one solution, but p is {p:g}. Take a larger p.")
    return _moderate_p(p)


def _as_game_p(value: Any, name: str) -> float:
    p = as_positive(value, name)
    if p < 2:
        raise InputError(f"The game needs p ≥ 2, but p is {p:g}. The method 'p-laplace' takes any p > 1.")
    return _moderate_p(p)


def _as_eikonal_p(value: Any, name: str) -> float:
    p = as_positive(value, name)
    if not 1 <= p <= MAX_P:
        raise InputError(f"The eikonal equation needs a p from 1 to {MAX_P}, not {p:g}.")
    return p


def _moderate_p(p: float) -> float:
    if p > MAX_P:
        raise InputError(f"p may be at most {MAX_P}, not {p:g}. For p = ∞, use the method 'lipschitz'.")
    return p


def _as_normalisation(value: Any, name: str) -> str:
    if not isinstance(value, str) or value not in NORMALISATIONS:
        raise InputError(f"Unknown {name} {excerpt(value)}. {suggest(value, NORMALISATIONS)}")
    return value


METHODS = {
    "poisson": Statement("Poisson learning", "sources"),
    "laplace": Statement("Laplace learning", "held", spike_power=lambda given: 2),
    "wnll": Statement("the weighted nonlocal Laplacian", "held"),
    "properly": Statement(
        "the properly weighted Laplacian",
        "held",
        {"radius": Parameter(as_positive), "exponent": Parameter(as_positive)},
    ),
    "pwll": Statement("Poisson-reweighted Laplace learning", "held"),
    "higher-order": Statement(
        "higher-order Laplace learning",
        "held",
        {"power": Parameter(_as_power, default=2)},
        spike_power=lambda given: 2 * given["power"],
    ),
    "regression": Statement(
        "Laplacian regression",
        "none",
        {
            "data": Parameter(as_texts, is_required=True),
            "tau": Parameter(as_positive, is_required=True),
            "power": Parameter(_as_power, default=1),
        },
    ),
    "spectrum": Statement(
        "the spectrum",
        "none",
        {
            "count": Parameter(_as_eigenpairs, default=10),
            "normalisation": Parameter(_as_normalisation, default="unnormalised"),
        },
    ),
    "p-laplace": Statement(
        "p-Laplace learning",
        "held",
        {"p": Parameter(_as_variational_p, is_required=True)},
        spike_power=lambda given: given["p"],
    ),
    "game": Statement(
        "the game-theoretic p-Laplacian",
        "held",
        {"p": Parameter(_as_game_p, is_required=True)},
        needs_kernel=True,
    ),
    "lipschitz": Statement("Lipschitz learning", "held", path_power=lambda given: 1),
    "eikonal": Statement(
        "the p-eikonal equation",
        "held",
        {"p": Parameter(_as_eikonal_p, default=1.0)},
        path_power=lambda given: given["p"],
        is_distance=True,
        needs_kernel=True,
    ),
}


@public
class Method(Immutable):
    """A learning method with its parameters.

    Parameters
    ----------
    name
        "poisson", "laplace", "wnll", "properly", "pwll", "higher-order", "regression", "spectrum", "p-laplace",
        "game", "lipschitz" or "eikonal".
    **parameters
        For "properly", `radius` and `exponent`, as in `Graph.proper_weight`. For "higher-order", the `power` s of the
        Laplacian, 2 by default. For "regression", which solves u + τLˢu = data, a formula `data`, `tau`, and `power`,
        1 by default. For "spectrum", the `count` of eigenpairs, 10 by default, and the `normalisation`:
        "unnormalised" by default, "random-walk" or "symmetric". For "p-laplace", `p` above 1. For "game", `p` of at
        least 2. For "eikonal", `p` of at least 1, which is its default.

    Examples
    --------
    >>> pr.Method("properly", radius=0.2)
    Method('properly', radius=0.2)
    """

    def __init__(self, name: str = "poisson", **parameters: Any) -> None:
        if not isinstance(name, str) or name not in METHODS:
            raise InputError(f"Unknown method {excerpt(name)}. {suggest(name, METHODS)}")
        statement = METHODS[name]
        for key in parameters.keys() - statement.parameters.keys():
            known = suggest(key, statement.parameters) if statement.parameters else "It takes none."
            raise InputError(f"The method {name!r} has no parameter {key!r}. {known}")
        self.name = name
        self.title = statement.title
        self.has_sources = statement.labels == "sources"
        self.has_labels = statement.labels != "none"
        self.is_distance = statement.is_distance
        self.needs_kernel = statement.needs_kernel
        self._parameters = tuple(_checked(name, statement, parameters))
        self.spike_power = statement.spike_power(self.parameters) if statement.spike_power else None
        self.path_power = statement.path_power(self.parameters) if statement.path_power else None

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters that were given, and the defaults of the others that have one."""
        return dict(self._parameters)

    @property
    def holds_labels(self) -> bool:
        """Whether the solution is held at the labels."""
        return self.has_labels and not self.has_sources

    @property
    def ignores_scale(self) -> bool:
        """Whether the labels alone set the size of the solution, so that a factor on the weights changes nothing."""
        return self.holds_labels and not self.is_distance

    @property
    def has_eigenvalues(self) -> bool:
        """Whether the columns of the solution are eigenfunctions, each fixed only as part of its eigenspace."""
        return "count" in self.parameters

    @functools.cached_property
    def data(self) -> Columns | None:
        """The function that a regression smooths, from points (n, d) to values (n, columns)."""
        return Columns(self.parameters["data"], "The data") if "data" in self.parameters else None

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the solution at one point, for a method without labels."""
        return self.data.shape if self.data else (self.parameters["count"],)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Method) and (self.name, self.parameters) == (other.name, other.parameters)

    def __hash__(self) -> int:
        return hash((self.name, self._parameters))

    def __repr__(self) -> str:
        parameters = "".join(f", {key}={value!r}" for key, value in self._parameters)
        return f"Method({self.name!r}{parameters})"


def _checked(name: str, statement: Statement, given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, parameter in statement.parameters.items():
        if key in given:
            yield key, parameter.check(given[key], key)
        elif parameter.is_required:
            raise InputError(f"The method {name!r} needs the parameter {key!r}. Give it.")
        elif parameter.default is not None:
            yield key, parameter.default


def as_method(method: "Method | str | None") -> Method:
    """A method from its name. None is Poisson learning."""
    if method is None:
        return Method()
    return method if isinstance(method, Method) else Method(method)


def implementation(method: Method, package: str) -> ModuleType | None:
    """The method's file in one side's package of methods, if it has one. It is imported on first use."""
    name = f"{package}.{method.name.replace('-', '_')}"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None
