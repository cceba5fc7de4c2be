"""How many cells it would take to bring the error along a jump or a thin layer down to the tolerance."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...problem.fields.survey import Samples, Survey

EXTENDS = 100  # A feature that cuts this many cells is a line or a sheet. A small inclusion or a peak is soon resolved.
_EXAMINED = 64  # The cells that stand for all, in the shape of the feature.
_HIDDEN = 0.25  # A feature that fills less of a cell is no better resolved in the cell's halves.
SURROUNDING = (1, 8, 5)  # By dimension, the cells that a conforming mesh has for each one that a feature cuts.
_RESOLVING = 8.0  # A smooth feature needs cells of at most this many times the length on which it changes.
_BISECTIONS = 30  # A change that keeps its height through this many is a jump.


class Forecast(NamedTuple):
    """The feature that holds most of the error. Lengths are in unit coordinates."""

    cost: float  # Along a jump the error falls like the cells' size, so it takes cost / tol^(dim − 1) cells.
    resolving: float  # The cells that resolve it if it is smooth, for any tol. Infinite for a jump.
    width: float | None  # If it is far thinner than its cells.
    place: Array


def forecast(survey: Survey, shares: Array, falling: bool) -> Forecast:
    """The forecast from each cell's share of the error, which is zero where there is no such feature.

    Unless the error is `falling` already, a thin layer has to be cut into pieces of its own width first.
    """
    mesh = survey.mesh
    dim = mesh.dim
    weights = shares ** ((dim - 1) / dim)  # The best mesh gives each cell children in this proportion.
    chosen = np.searchsorted(np.cumsum(weights), (np.arange(_EXAMINED) + 0.5) / _EXAMINED * weights.sum())
    cells = np.unique(chosen)
    samples = survey.sample(cells)
    excess = survey.excess(samples.residuals)
    filled = samples.means(excess) ** 2 / np.maximum(samples.means(excess**2), 1e-300)
    witnesses = samples.at_greatest(samples.weights * excess)
    sizes = mesh.sizes[cells]
    widths = survey.widths(cells, witnesses.points, witnesses.residuals, sizes)
    hidden = (filled < _HIDDEN) & (widths <= _HIDDEN * sizes)
    widths = np.where(hidden, widths, sizes)
    pieces = float(np.median(np.maximum(filled * (sizes / widths) ** dim, sizes / widths)))

    opposite = samples.at_greatest(abs(samples.levels - witnesses.levels[samples.owners]))
    scales = _scales_of_change(survey, cells, witnesses, opposite)
    with np.errstate(divide="ignore"):
        splits = float(np.median(widths / (_RESOLVING * scales))) ** (dim - 1)
    involved = weights.sum() ** 2 / (weights**2).sum()
    return Forecast(
        cost=SURROUNDING[dim - 1] * (1 if falling else pieces) * weights.sum() ** dim,
        resolving=SURROUNDING[dim - 1] * involved * pieces * splits,
        width=float(np.median(widths)) if hidden.mean() > 0.5 else None,
        place=mesh.frames(cells, witnesses.points).x[shares[cells].argmax()],
    )


def _scales_of_change(survey: Survey, cells: Array, first: Samples, second: Samples) -> Array:
    """The shortest length between two points of each cell that still holds a quarter of their difference, or 0."""
    mesh = survey.mesh
    points = np.array([first.points, second.points])
    levels = np.array([first.levels, second.levels])
    lengths = np.linalg.norm(mesh.frames(cells, points[0]).x - mesh.frames(cells, points[1]).x, axis=1)
    quarter = abs(levels[0] - levels[1]) / 4
    halvings = np.zeros(len(cells))
    each = np.arange(len(cells))
    for _ in range(_BISECTIONS):
        middles = points.mean(axis=0)
        at_middles = survey.levels(mesh.frames(cells, middles).x)
        nearer = abs(levels - at_middles).argmin(axis=0)
        points[nearer, each] = middles
        levels[nearer, each] = at_middles
        halvings += abs(levels[0] - levels[1]) > quarter
    return np.where(halvings < _BISECTIONS, lengths * 0.5**halvings, 0.0)
