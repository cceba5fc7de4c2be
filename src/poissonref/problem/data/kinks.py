"""The lines and planes of a grid on which its linear interpolation kinks."""

import numpy as np

from ...base.arrays import Array
from ...formulas.switches import Steps
from .grid import GridDensity

MOST_KINKS = 24_000
"""Each is about one triangle, and so many take half a minute. The outline of a shape has a tenth of them."""

FEW_KINKS = 2000
"""So many can be resolved by refinement alone, where no mesh follows them."""


def count_kinks(grid: GridDensity) -> int:
    """The nodes with a kink, once for each axis. A row of them along an axis without kinks counts as one."""
    kinks = [grid.kinks(axis)[1] for axis in range(grid.values.ndim)]
    unbroken = tuple(axis for axis, is_kink in enumerate(kinks) if not is_kink.any())
    return sum(int(is_kink.any(axis=unbroken).sum()) for is_kink in kinks)


def kink_levels(grid: GridDensity) -> list[Steps]:
    """x − c for each whole line or plane that holds a kink."""
    found: list[Steps] = []
    for axis in range(grid.values.ndim):
        nodes, is_kink = grid.kinks(axis)
        has_kink = np.moveaxis(is_kink, axis, 0).reshape(len(nodes[axis]), -1).any(axis=1)
        found += [(axis, float(place), "-") for place in nodes[axis][has_kink]]
    return found


def kink_segments(grid: GridDensity) -> Array:
    """The two ends (n, 2, 2) of each run of a planar grid's edges across which it kinks."""
    segments = []
    for axis in range(2):
        nodes, is_kink = grid.kinks(axis)
        at_nodes = np.moveaxis(is_kink, axis, 0)
        on_edges = at_nodes[:, :-1] | at_nodes[:, 1:]
        lines, stops = np.nonzero(np.diff(on_edges, axis=1, prepend=False, append=False))
        ends = np.empty((len(lines), 2))
        ends[:, axis] = nodes[axis][lines]
        ends[:, 1 - axis] = nodes[1 - axis][stops]
        segments.append(ends.reshape(-1, 2, 2))
    return np.concatenate(segments)
