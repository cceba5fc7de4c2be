"""A reference, drawn from its own values on its domain."""

from collections.abc import Callable
from typing import Any

from ..base.arrays import Array
from ..pictures.axes import axes_to_use
from ..pictures.colours import scale_for_solution
from ..problem.drawing import chosen_column, mark_labels, mark_sources, region_palette, scene_of
from ..problem.labels.classes import predicted
from ..problem.problem import Problem


def draw_solution(problem: Problem, u: Callable[[Array], Array], given: Any, column: Any) -> Any:
    """One column of u."""
    scene = scene_of(problem)
    values = u(scene.places).reshape(len(scene.places), -1)
    position, of_class = chosen_column(problem, values, column)
    axes = axes_to_use(given, scene.in_space)
    scene.paint(axes, values[:, position], scale_for_solution(values[:, position], problem.domain.dim), f"u{of_class}")
    mark_sources(scene, axes, problem)
    return axes


def draw_regions(problem: Problem, u: Callable[[Array], Array], given: Any) -> Any:
    """The class that u predicts at each place, under the labels."""
    scene = scene_of(problem)
    classes = predicted(problem, u(scene.places).reshape(len(scene.places), -1))
    axes = axes_to_use(given, scene.in_space)
    scene.paint(axes, classes, region_palette(problem))
    mark_labels(scene, axes, problem)
    return axes
