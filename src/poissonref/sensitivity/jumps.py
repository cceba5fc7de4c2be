"""Jumps of the density that cut through cells.

Linear elements make a staircase of such a jump, and each stair looks like a singular corner. So the search cannot tell
where the jump really bends, and it measures moves of a fixed length there and not dipoles.
"""

import numpy as np

from ..base.arrays import Array
from ..base.periodic import periodic_tree
from ..geometry.charts.subdivision import Subdivision
from ..problem.problem import Problem
from .moves import direct

SMALL_INCLUSION = 0.03  # Of the domain's diameter. Around a smaller one, moves are measured in proportion to its size,
SHARE_OF_INCLUSION = 0.1  # at this length,
_CLEARANCE = 0.06  # and with their middles this far from its rim. Any closer, the solver needs minutes for the rim.
_BISECTIONS = 20  # A change that keeps its height in a millionth of a cell is a jump to any move that can be measured.
_LEAST_JUMP = 0.05  # In log a. At a corner of a smaller one, the ratio grows by less than 2% for each power of ten.
_INSET = 0.02  # Vertices are moved this far into their cell, so that a jump along a facet does not count.
_STEPS = 129  # The points on a line across a jump.
_ALIKE = 0.01  # Two values of log a that are this close belong to the same side of a jump.


def cut_by_jumps(problem: Problem, mesh: Subdivision, cells: Array) -> Array:
    """Those of the cells in which the density jumps between two vertices."""
    size = mesh.dim + 1
    vertices = (1 - _INSET) * np.eye(4)[:size] + _INSET * (np.arange(4) < size) / size
    at_vertices = _log_coefficient(problem, mesh.frames_on(cells, vertices).x).reshape(-1, size)
    ends = vertices[[at_vertices.argmin(axis=1), at_vertices.argmax(axis=1)],]
    levels = np.array([at_vertices.min(axis=1), at_vertices.max(axis=1)])
    each = np.arange(len(cells))
    for _ in range(_BISECTIONS):
        middles = ends.mean(axis=0)
        at_middles = _log_coefficient(problem, mesh.frames(cells, middles).x)
        nearer = abs(levels - at_middles).argmin(axis=0)
        ends[nearer, each] = middles
        levels[nearer, each] = at_middles
    return cells[abs(levels[1] - levels[0]) > _LEAST_JUMP]


def at_small_inclusions(problem: Problem, mesh: Subdivision, jumps: Array, extents: Array) -> Array:
    """Whether each cell is too close to the rim of a small inclusion. `extents` are in the user's units."""
    small = jumps & (extents < SMALL_INCLUSION * problem.domain.diameter)
    if not small.any():
        return small
    distances, nearest = periodic_tree(mesh.centres[small], problem.domain.unit_period).query(mesh.centres)
    return problem.domain.scale * distances < _CLEARANCE * extents[small][nearest]


def on_the_weak_side(problem: Problem, centre: Array, direction: Array, length: float) -> Array:
    """The ends of a move near `centre` that stays where a is least, since the same flux is steepest there.

    It has about this length, or less in a wall that is thinner.
    """
    domain = problem.domain
    line = domain.nearest(centre + np.linspace(-length, length, _STEPS)[:, None] * direction)
    levels = _log_coefficient(problem, domain.to_unit(line))
    weak = np.flatnonzero(levels < levels.min() + _ALIKE)
    runs = np.split(weak, np.flatnonzero(np.diff(weak) > 1) + 1)
    run = max(runs, key=len)
    quarter = len(run) // 4  # An end that is very close to the jump is dear to measure.
    return direct(line[[run[quarter], run[-1 - quarter]]], domain.period)


def _log_coefficient(problem: Problem, x: Array) -> Array:
    field = problem.density_field
    return problem.limit.coefficient * np.log(field(x)) if field else np.zeros(len(x))
