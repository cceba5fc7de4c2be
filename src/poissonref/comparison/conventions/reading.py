"""The one place where what a caller gives as a convention becomes a `Convention`."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ...base.errors import InputError
from ...base.names import excerpt
from ...graph.kinds import chosen_kinds
from .convention import Convention
from .named import named


def read_convention(given: Any, graph: Mapping[str, Any]) -> Convention:
    """A name, a `Convention` or a function that makes one, for a graph with these settings. None is the package's.

    The settings take the place of a named convention's default kernel, but may not contradict a stated size.
    """
    if given is None or isinstance(given, str):
        return named("poissonref" if given is None else given, **graph)
    stated = _called(given, graph) if callable(given) else given
    if not isinstance(stated, Convention):
        raise InputError(
            "The convention must be a name, a Convention such as conventions.paper(), or a function that makes one, "
            f"not {excerpt(stated)}."
        )
    for kind in chosen_kinds(stated.graph):
        size = kind.size_name
        if chosen_kinds(graph) and stated.graph[size] != graph.get(size):
            raise InputError(
                f"The convention has {size} = {stated.graph[size]:g}, but the size of each graph is chosen here. Leave "
                "it out."
            )
    if callable(given):  # It has seen the settings, and has the last word on all but the size.
        graph = {name: value for name, value in graph.items() if name not in stated.graph}
    return dataclasses.replace(stated, **graph)


def _called(function: Callable[..., Any], graph: Mapping[str, Any]) -> Any:
    """The function gets the settings as keywords, or the size alone as its one argument."""
    signature = inspect.signature(function)
    try:
        signature.bind(**graph)
    except TypeError as error:
        if len(graph) == 1 and len(signature.parameters) == 1:
            return function(*graph.values())
        call = ", ".join(f"{name}=..." for name in graph)
        raise InputError(f"This calls convention({call}): {error}. Accept those arguments.") from None
    return function(**graph)
