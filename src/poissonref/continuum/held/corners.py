"""The singularities r^λ that held labels make: at vertices in the plane, and along edges in a solid.

In a uniform density, an angle ω between two held facets has λ = π/ω, and one between a held facet and a wall half that.
"""

import math

import numpy as np

from ...base.arrays import Array
from ..adapt.junctions import finer_powers, hinges_of_a_cell
from ..setting import Setting
from ..singular.angles import cell_shares, is_marked

_DEPTH = 1e-6  # How far into each root the coefficient is read.
# Where a label jumps, the error falls like size², as for a λ just below 1. In a singular corner it falls like size^λ.
_AT_A_JUMP = 0.75


def held_hinges(setting: Setting, is_free: Array, is_held: Array, jumps: Array) -> tuple[Array, Array]:
    """The first and last vertex (n, 2) of each singular hinge, and its λ.

    `is_free` marks the roots outside the regions, `is_held` (roots, dim + 1) their held facets by the opposite vertex,
    and `jumps` the vertices at which the label has several values.
    """
    mesh = setting.domain.mesh
    if mesh.dim == 1 or not is_held.any():
        return np.zeros((0, 2), int), np.zeros(0)
    local, others = hinges_of_a_cell(mesh.dim)

    # From here on there is a row for each sector: each free root at each hinge of a held facet.
    cells = np.repeat(np.flatnonzero(is_free), len(local))
    sides = np.resize(np.arange(len(local)), len(cells))
    ends = mesh.glued_cells[cells[:, None], local[sides][:, [0, -1]]]
    keys = ends @ [len(mesh.points), 1]
    held_rays = is_held[cells[:, None], others[sides, ::-1]]  # The facet through one vertex is opposite to the other.
    kept = np.isin(keys, keys[held_rays.any(axis=1)])
    cells, sides, ends, held_rays = (array[kept] for array in (cells, sides, ends, held_rays))
    hinges = np.unique(keys[kept], return_inverse=True)[1]

    middles = np.eye(4)[local].mean(axis=1)[sides]
    angles = 2 * math.pi * cell_shares(mesh, cells, middles)
    inside = middles + _DEPTH * (np.eye(4)[others].mean(axis=1)[sides] - middles)
    a = setting.coefficient(mesh.frames(cells, inside).x)
    powers = finer_powers(hinges, mesh.glued_cells[cells[:, None], others[sides]], angles, a, held_rays)

    at_jumps = jumps[ends].all(axis=1)
    marked = is_marked(powers) | at_jumps
    of_jumps = np.where(is_marked(powers), np.minimum(powers / 2, _AT_A_JUMP), _AT_A_JUMP)
    return ends[marked], np.where(at_jumps, of_jumps, powers)[marked]
