"""What tells one method and its labelled sets from another, apart from the labelled points."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..problem import Problem


def numeric_parameters(problem: Problem) -> list[float]:
    """The method's parameters that are numbers."""
    return [value for value in problem.method.parameters.values() if isinstance(value, int | float)]


def method_text(problem: Problem) -> str:
    """Its other parameters, and the formulas of the regions and the boundary. It is empty if there are none."""
    parts: list[object] = [value for value in problem.method.parameters.values() if not isinstance(value, int | float)]
    parts += problem.regions
    if problem.boundary:
        parts.append(f"boundary {problem.boundary!r}")
    return ";".join(map(str, parts))
