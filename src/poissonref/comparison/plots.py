"""Figures that set a reference beside functions on the nodes."""

import math
from collections.abc import Mapping
from typing import Any

from ..base.arrays import Array
from ..pictures.colours import Palette, scale_for, scale_for_solution, shared_scale
from ..problem.drawing import chosen_column, mark_labels, mark_sources, region_palette, scene_of
from ..problem.labels.classes import predicted
from ..problem.problem import Problem
from .scores.scores import Scores
from .table import percent

PANEL_WIDTH = 4.368
PANEL_HEIGHT = 3.705
"""In inches. A panel is wider than high, to hold its colour bar."""

CAPTION_HEIGHT = 0.3
"""For the line that says where a domain with more than three coordinates is cut."""

PANELS_A_ROW = 3


def solutions_side_by_side(scores: Scores, column: Any) -> Any:
    """The reference, the graph solution on the same scale, and their difference."""
    position, of_class = chosen_column(scores.problem, scores.values, column)
    scene = scene_of(scores.problem)
    figure, places = _new_figure(3, scores.problem)
    titles = [f"Reference{of_class}", f"Graph solution{of_class}", "Graph solution − reference"]
    first, second, third = (_panel(figure, place, title) for place, title in zip(places, titles, strict=True))

    exact = scores.reference_at(scene.places)[:, position]
    values = scores.values[:, position]
    difference = values - scores.exact[:, position]
    scale = scale_for_solution(exact, scores.problem.domain.dim)
    scene.paint(first, exact, scale)
    scene.paint_nodes(second, scores.nodes.points, values, shared_scale(values, scale))
    scene.paint_nodes(third, scores.nodes.points, difference, scale_for(difference, centred=True))
    if scores.problem.domain.ambient == 1:  # There the values go up the page, and colours say nothing.
        heights = [*first.get_ylim(), *second.get_ylim()]
        for axes in (first, second):
            axes.set_ylim(min(heights), max(heights))
    for axes in (first, second, third):
        mark_sources(scene, axes, scores.problem)
    return figure


def regions_side_by_side(scores: Scores, disagreement: float) -> Any:
    """The decision regions of the reference and of the graph solution, and the nodes on which they differ."""
    problem = scores.problem
    nodes = scores.nodes.points
    scene = scene_of(problem)
    figure, places = _new_figure(3, problem)
    titles = ["Continuum", "Graph", f"Another class on {percent(disagreement)} of the nodes"]
    first, second, third = (_panel(figure, place, title) for place, title in zip(places, titles, strict=True))

    on_graph = predicted(problem, scores.values)
    differs = on_graph != predicted(problem, scores.exact)
    scene.paint(first, predicted(problem, scores.reference_at(scene.places)), region_palette(problem))
    scene.paint_nodes(second, nodes, on_graph, region_palette(problem))
    scene.paint_nodes(third, nodes, differs.astype(int), Palette(["the same", "another"], greys=True))
    for axes in (first, second, third):
        mark_labels(scene, axes, problem)
    return figure


def fields_after_chart(problem: Problem, nodes: Array, fields: Mapping[str, Array]) -> tuple[Any, Any]:
    """A figure with a map of each function on the nodes, and the empty axes that come before them."""
    figure, places = _new_figure(1 + len(fields), problem)
    chart = figure.add_subplot(places[0])
    if fields:
        scene = scene_of(problem)
        for place, (title, values) in zip(places[1:], fields.items(), strict=True):
            axes = _panel(figure, place, title)
            scene.paint_nodes(axes, nodes, values, scale_for(values, centred=values.min() < 0))
            mark_sources(scene, axes, problem)
    return figure, chart


def _new_figure(panels: int, problem: Problem) -> tuple[Any, list[Any]]:
    """A figure that leaves pyplot's state alone, and the places of its panels, three to a row."""
    from matplotlib.figure import Figure

    rows = math.ceil(panels / PANELS_A_ROW)
    columns = math.ceil(panels / rows)
    height = PANEL_HEIGHT + CAPTION_HEIGHT * (problem.domain.ambient > 3)
    figure = Figure(figsize=(PANEL_WIDTH * columns, height * rows), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    return figure, [grid[panel] for panel in range(panels)]


def _panel(figure: Any, place: Any, title: str) -> Any:
    axes = figure.add_subplot(place)
    axes.set_title(title, fontsize=10, parse_math=False)
    return axes
