"""The methods that a problem can ask for. This is their statement, which the graph and the continuum share.

The graph equation of the method NAME is in `graph/methods/NAME.py`, and its limit in `continuum/methods/NAME.py`.
"""

import importlib
import importlib.util
from collections.abc import Callable, Mapping
from types import MappingProxyType, ModuleType
from typing import Any, NamedTuple

from ..base.arrays import Immutable, as_positive
from ..base.errors import InputError
from ..base.names import excerpt, suggest
from ..base.public import public


class Statement(NamedTuple):
    """What both sides must agree on. Each parameter has a function of its value and its name that checks it."""

    title: str
    has_sources: bool
    """Whether the labels enter as sources, so that the solution is centred and scales against the Laplacian."""
    parameters: Mapping[str, Callable[[Any, str], Any]] = MappingProxyType({})


METHODS = {
    "poisson": Statement("Poisson learning", has_sources=True),
    "laplace": Statement("Laplace learning", has_sources=False),
    "wnll": Statement("the weighted nonlocal Laplacian", has_sources=False),
    "properly": Statement("the properly weighted Laplacian", False, {"radius": as_positive, "exponent": as_positive}),
    "pwll": Statement("Poisson-reweighted Laplace learning", has_sources=False),
}


@public
class Method(Immutable):
    """A learning method with its parameters.

    Parameters
    ----------
    name
        "poisson", "laplace", "wnll", "properly" or "pwll".
    **parameters
        For "properly", `radius` and `exponent`, as in `Graph.proper_weight`.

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
        self.has_sources = statement.has_sources
        self._parameters = tuple(
            (key, check(parameters[key], key)) for key, check in statement.parameters.items() if key in parameters
        )

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters that were given."""
        return dict(self._parameters)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Method) and (self.name, self.parameters) == (other.name, other.parameters)

    def __hash__(self) -> int:
        return hash((self.name, self._parameters))

    def __repr__(self) -> str:
        parameters = "".join(f", {key}={value!r}" for key, value in self._parameters)
        return f"Method({self.name!r}{parameters})"


def as_method(method: "Method | str | None") -> Method:
    """A method from its name. None is Poisson learning."""
    if method is None:
        return Method()
    return method if isinstance(method, Method) else Method(method)


def implementation(method: Method, package: str) -> ModuleType | None:
    """The method's file in one side's package of methods, if it has one. It is imported on first use."""
    name = f"{package}.{method.name.replace('-', '_')}"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None
