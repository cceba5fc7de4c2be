"""A problem's density and labels, and the classes that a solution predicts."""

import itertools
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..geometry.domain import Domain
from ..pictures.axes import axes_to_use
from ..pictures.colours import MOST_NAMED, Palette, Scale, legend_below, scale_for
from ..pictures.scenes import Scene, scene_for
from .labels.classes import class_names, class_of_labels, column_word, has_classes
from .labels.sources import Sources
from .problem import Problem

MOST_MARKS = 2000
"""More labels would hide the picture, so only an even share of them is drawn."""

STEPS_A_SEGMENT = 500
"""A line that crosses a seam is drawn through so many points, which bring it within a pixel or two of the seam."""

CROSS = {"marker": "+", "color": "black", "markersize": 5, "linestyle": "none"}
DOT = {"marker": "o", "markeredgecolor": "white", "markeredgewidth": 0.8, "linestyle": "none"}


def scene_of(problem: Problem) -> Scene:
    """The view of the domain that shows the labels."""
    return scene_for(problem.domain, problem.sources.points)


def draw_problem(problem: Problem, given: Any) -> Any:
    """The density, under the labels in the colours of their classes."""
    from matplotlib.lines import Line2D

    scene = scene_of(problem)
    axes = axes_to_use(given, scene.in_space)
    density = problem.density(scene.places)
    scale = Scale(0.0, 2 * float(density.max())) if problem.uniform else scale_for(density)
    scene.paint(axes, density, scale._replace(greys=True), "density ρ")
    mark_labels(scene, axes, problem)

    lines = getattr(problem.sources, "polylines", ())
    if has_classes(problem) and len(scene.focus) + len(lines) + len(problem.regions):
        names = _label_names(problem)
        if len(names) <= MOST_NAMED:
            dots: Any = DOT
            legend_below(axes, [Line2D([], [], color=colour, **dots) for colour in Palette(names).colours()], names)
    return axes


def _label_names(problem: Problem) -> list[str]:
    if not isinstance(problem.sources, Sources):
        return ["sink", "source"]
    return ["low label", "high label"] if problem.sources.weights.ndim == 1 else class_names(problem)


def mark_labels(scene: Scene, axes: Any, problem: Problem) -> None:
    """Each label in the colour of its class, and each line of sources in that of its sign."""
    if not has_classes(problem):
        mark_sources(scene, axes, problem)
        return
    sources = problem.sources
    colours = Palette(class_names(problem)).colours()
    values = sources.weights if problem.method.has_sources else getattr(sources, "values", sources.weights)
    stride = max(-(-len(scene.focus) // MOST_MARKS), 1)
    if len(values):
        classes = class_of_labels(problem, values.reshape(len(values), -1))[::stride]
        size = 8 if len(values) < 50 else 4
        for position in np.unique(classes):
            points = scene.focus[::stride][classes == position]
            scene.mark(axes, points, color=colours[position], markersize=size, **DOT)
    for region in problem.regions:
        is_inside = region.holds(scene.places)
        classes = np.full(len(is_inside), -1)
        classes[is_inside] = class_of_labels(problem, region.values(scene.places[is_inside]))
        for position in np.unique(classes[is_inside]):
            scene.mark_set(axes, classes == position, colours[position])
    for vertices, mass in getattr(sources, "polylines", ()):
        for piece in _between_seams(vertices, problem.domain):
            scene.mark(axes, piece, color=colours[int(mass > 0)], linewidth=2.5)


def _between_seams(vertices: Array, domain: Domain) -> list[Array]:
    """The pieces of a polyline, each in the box."""
    if domain.period is None or np.array_equal(domain.as_points(vertices), vertices):
        return [vertices]
    line = np.vstack([np.linspace(start, end, STEPS_A_SEGMENT) for start, end in itertools.pairwise(vertices)])
    in_box = domain.as_points(line)
    crosses = (abs(np.diff(in_box - line, axis=0)) > domain.period / 2).any(axis=1)
    return np.split(in_box, np.flatnonzero(crosses) + 1)


def mark_sources(scene: Scene, axes: Any, problem: Problem) -> None:
    """A small cross on each source and the edge of each region, for a picture whose colours say something else."""
    scene.mark(axes, scene.focus[:: max(-(-len(scene.focus) // MOST_MARKS), 1)], **CROSS)
    for region in problem.regions:
        scene.mark_set(axes, region.holds(scene.places), None)


def region_palette(problem: Problem) -> Palette:
    """The colours of the decision regions."""
    return Palette(class_names(problem), pale=True)


def chosen_column(problem: Problem, values: Array, column: Any) -> tuple[int, str]:
    """The position of the column that is named, or of the first, and words for its class if there are several."""
    names = [str(name) for name in problem.sources.classes or range(values.shape[1])]
    word = column_word(problem)
    if column is not None and str(column) not in names:
        raise InputError(f"There is no {word} {column!r} to draw. Choose one of {', '.join(names)}.")
    first = 1 if problem.method.has_eigenvalues else 0  # The eigenvalue zero has nothing to show.
    position = first if column is None else names.index(str(column))
    return position, f", {word} {names[position]}" if len(names) > 1 else ""
