"""Singular corners, where no stability constant holds for all moves.

They are re-entrant corners and edges, saddle vertices of surfaces, and the junctions and bends of a density's jumps.
Potentials vary like r^λ there, with λ = π/ω at an angle ω on the boundary and 2π/ω inside. If λ < 1, a move of length h
across the corner changes the solution by h^λ, which is h^−(1 − λ) times its length.
"""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.periodic import shortest
from ..continuum.adapt.junctions import find_junctions
from ..continuum.equation import Equation
from ..continuum.singular.angles import Hinges, hinges
from .moves import direct
from .sketch import Sketch, best_distinct

LEAST_GROWTH = 1e-3  # Below this, the ratio changes by less than 4% over all the lengths that floats can tell.
LEAST_ANGLE = 1e-3  # Between two directions from a corner. In a solid two vertices may lie in the same one.


class Corner(NamedTuple):
    """A point where the ratio for moves of length h grows like h^−growth."""

    point: Array
    directions: Array  # Two unit vectors from the point, whose ends the steepest potential separates best.
    growth: float
    cell_size: float


def steepest_corners(sketch: Sketch, length: float) -> list[Corner]:
    """The few corners that promise the largest ratio for moves of this length."""
    elements = sketch.elements
    if elements.dim == 1:
        return []
    on_surface = elements.dim < elements.points.shape[1]
    of_domain = hinges(elements.mesh, elements.boundary, on_surface)
    of_density = _junctions(sketch, first_number=len(of_domain.cells))
    cells, vertices, index, powers = map(np.concatenate, zip(of_domain, of_density, strict=True))
    growth = 1 - powers
    steepness = np.linalg.norm(elements.slopes(sketch.potentials), axis=1).max(axis=1)
    sharp = np.flatnonzero(growth > LEAST_GROWTH)
    promise = steepness[cells[sharp]] * (elements.sizes[cells[sharp]] / length) ** growth[sharp]
    found = sharp[best_distinct(index[sharp], promise)]
    return [_corner(sketch, vertices[row], cells[index == index[row]], growth[row]) for row in found]


def _junctions(sketch: Sketch, first_number: int) -> Hinges:
    """The hinges at which jumps of the density meet or bend, where the mesh follows those jumps."""
    mesh = sketch.elements.mesh
    found = find_junctions(Equation(sketch.problem, 0, "biweight"), mesh)
    numbers = first_number + np.unique(found.ends @ [len(mesh.points), 1], return_inverse=True)[1]
    stairs = np.isin(numbers, numbers[sketch.fitted.uneven[found.cells]])
    kept = found.exact & ~stairs
    return Hinges(found.cells[kept], found.ends[kept, : mesh.dim - 1], numbers[kept], found.powers[kept])


def _corner(sketch: Sketch, hinge: Array, cells: Array, growth: float) -> Corner:
    elements = sketch.elements
    period = sketch.problem.domain.period
    around = np.setdiff1d(elements.mesh.glued_cells[cells], hinge)
    ends = direct(elements.points[hinge], period)
    point = ends.mean(axis=0)
    along = ends[1:] - ends[0]
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    offsets = shortest(elements.points[around] - point, period)
    offsets -= offsets @ along.T @ along
    distances = np.linalg.norm(offsets, axis=1, keepdims=True)
    directions = offsets / distances
    strengths = (sketch.potentials[around] - sketch.potentials[hinge].mean(axis=0)) / distances ** (1 - growth)
    i, j = np.triu_indices(len(around), 1)
    apart = np.linalg.norm(directions[i] - directions[j], axis=1).clip(LEAST_ANGLE)
    best = (abs(strengths[i] - strengths[j]).max(axis=1) / apart ** (1 - growth)).argmax()
    return Corner(point, directions[[i[best], j[best]]], float(growth), elements.sizes[cells].mean())
