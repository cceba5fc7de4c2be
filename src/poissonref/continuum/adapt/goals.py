"""What has to be accurate: each column of u, and the differences between classes where they decide the prediction."""

import dataclasses
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import gauss_rule
from ...geometry.charts.subdivision import each_with_each
from ..equation import Equation
from ..evaluation.solution import Solution
from .level import ROUNDING, Level

_POINTS = 3000  # In all cells together. They give the norms to a few per cent.
_BLUR = 0.2  # Of the sources, as a share of the distance between those points. One next to a source would swamp a mean.
_MEAN_POTENTIAL = 0.1  # About the mean size of the fundamental solution in a domain of volume 1.
_BALANCED = 1e-6  # Weights add to zero within this share even if they were stored in single precision.

# A class is predicted by its lead over the next. A lead can be far smaller than the columns, and then needs a goal.
_CLOSE = 100.0  # Leads that are at most this many times smaller are as good as the columns make them.
WORST_LEAD = 0.02  # A lead with this relative error predicts the wrong class at a few points in a thousand.
_ROOM = 3.0  # A lead is not asked for more closely than this many times the rounding of the columns.
_SLIVER = 1e-3  # A region with a smaller share of the volume and the mass is part of a decision boundary.
_TIE = 1e-3  # Of the lead that the two classes' own labels make where ρ is greatest. A lead below this is a tie.


class Goals(NamedTuple):
    """The columns, and after them the differences of `pairs` of columns. Each should have an error below tol · norm."""

    pairs: Array  # (pairs, 2)
    regions: Array  # (cells, goals): the cells that count.
    norms: Array  # (measures, goals), infinite where there is nothing to be accurate about.
    cancellation: Array  # (measures, goals): how much larger the parts of u are than the norm.
    noise: Array  # (pairs,) the share of each lead that rounding takes.

    def of(self, function: Array) -> Array:
        """From columns to goals, along the last axis."""
        if not len(self.pairs):
            return function
        first, second = self.pairs.T
        return np.concatenate([function, function[..., first] - function[..., second]], axis=-1)


def find_goals(equation: Equation, level: Level, solution: Solution, tol: float) -> Goals:
    """The goals for a solution at this level."""
    values, shares = _sampled(equation, solution)
    norms = np.tensordot(shares, abs(values), 2)
    parts = level.cell_shares.T @ abs(solution.coefficients).mean(axis=2) + _size_of_terms(equation, level)
    regions = np.ones((len(solution.mesh), norms.shape[1]), bool)
    pairs = np.zeros((0, 2), int)
    noise = np.zeros(0)
    if _are_classes(equation):
        pairs, inside, leads, sizes = _close_pairs(equation, values, shares)
        # The parts of both columns, as far as they lie in the region.
        pair_parts = sizes * (parts / np.maximum(norms, 1e-300))[:, pairs].max(axis=2)
        noise = ROUNDING * (pair_parts / leads).max(axis=0)
        allowed = np.maximum(max(min(_CLOSE * tol, WORST_LEAD), tol), _ROOM * noise)
        regions = np.hstack([regions, inside])
        norms = np.hstack([norms, leads * allowed / tol])
        parts = np.hstack([parts, pair_parts])
    norms = np.where(norms > 0, norms, np.inf)
    return Goals(pairs, regions, norms, parts / norms, noise)


def _sampled(equation: Equation, solution: Solution) -> tuple[Array, Array]:
    """u at Gauss points (cells, points, columns), and the share of each measure there (measures, cells, points)."""
    mesh = solution.mesh
    points, weights = gauss_rule(mesh.dim, int(np.clip((_POINTS / len(mesh)) ** (1 / mesh.dim), 2, 12)))
    holders = mesh.descend(equation.atoms.roots, equation.atoms.points)[0]
    spacing = mesh.sizes[holders].min(initial=2.0) / len(weights) ** (1 / mesh.dim)
    radius = float(max(solution.terms.radius, _BLUR * spacing))
    blurred = dataclasses.replace(solution, terms=solution.terms._replace(radius=radius))

    def on_cells(cells: Array) -> tuple[Array, Array]:
        owners, at = each_with_each(cells, points)
        x, _, volume = mesh.frames(owners, at)
        dx = volume * np.tile(weights, len(cells))
        return blurred.values(owners, at, x), np.column_stack([dx, dx * equation.density(x)])

    values, masses = map(np.concatenate, zip(*mesh.in_chunks(on_cells, len(weights)), strict=True))
    shares = masses / masses.sum(axis=0)
    return values.reshape(len(mesh), len(weights), -1), shares.T.reshape(2, len(mesh), -1)


def _size_of_terms(equation: Equation, level: Level) -> Array:
    """About the mean size (measures, columns) of the singular terms, taken one by one."""
    count = len(equation.weights)
    volume = level.space.subdivision.volumes.sum()
    rho = equation.density(equation.atoms.x) * volume / level.form.mass if count else np.zeros(0)
    covered = np.minimum(equation.reaches[:count], 1) ** 2  # A term's integral grows like the square of its reach.
    weights = (covered * np.array([np.ones(count), np.minimum(rho, 1)]))[:, :, None] * equation.terms.weights[:count]
    return _mean_potential(equation) * np.linalg.norm(weights, axis=1)


def _mean_potential(equation: Equation) -> float:
    """About the mean size of the fundamental solution over the domain."""
    return _MEAN_POTENTIAL * float(equation.domain.mesh.volumes.sum()) ** (2 / equation.domain.dim - 1)


def _are_classes(equation: Equation) -> bool:
    """Whether the columns compete, as they do if they are named or add up to zero. Two differ by twice either one."""
    weights = equation.weights
    if weights.shape[1] < 3 or not len(weights):
        return False
    add_to_zero = abs(weights.sum(axis=1)).max() < _BALANCED * abs(weights).max()
    return equation.problem.sources.classes is not None or add_to_zero


def _close_pairs(equation: Equation, values: Array, shares: Array) -> tuple[Array, Array, Array, Array]:
    """The pairs of classes that come first and second in some cells, with a lead that is small beside their columns.

    Also those cells (cells, pairs), and the norms there (measures, pairs) of the lead and of the columns.
    """
    cells, _, classes = values.shape
    top = np.sort(np.argpartition(values, -2, axis=2)[:, :, -2:], axis=2)
    # From here on there is a row for each pair in each of its cells.
    keys, holders = np.divmod(np.unique((top @ [classes, 1]) * cells + np.arange(cells)[:, None]), cells)
    keys, owners = np.unique(keys, return_inverse=True)
    pairs = np.column_stack(np.divmod(keys, classes))
    first, second = (values[holders, :, column] for column in pairs[owners].T)

    def in_regions(function: Array | float) -> Array:
        return np.array([np.bincount(owners, (measure[holders] * function).sum(axis=1)) for measure in shares])

    extents = in_regions(1.0)
    sizes = in_regions(abs(first) + abs(second))
    charges = abs(equation.weights[:, pairs[:, 0]] - equation.weights[:, pairs[:, 1]]).max(axis=0)
    ties = _TIE * _mean_potential(equation) * charges / equation.coefficient.greatest
    leads = np.maximum(in_regions(abs(first - second)), ties * extents)
    counts = (extents > _SLIVER) & (sizes > _CLOSE * leads) & (charges > 0)
    close = np.flatnonzero(counts.any(axis=0))
    inside = np.zeros((cells, len(close)), bool)
    rows, columns = np.nonzero(owners[:, None] == close)
    inside[holders[rows], columns] = True
    return pairs[close], inside, np.where(counts, leads, np.inf)[:, close], sizes[:, close]
