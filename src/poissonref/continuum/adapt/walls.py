"""The cells in which an atom is so close to a wall that the remainder looks singular.

A mirror image is exact only for a flat wall and an even density. What it leaves is about a dipole behind the wall, at
the atom's own depth. A cell that is far larger than this depth gains little from a higher degree.
"""

import numpy as np

from ...base.arrays import Array
from ...base.periodic import periodic_tree
from ...geometry.charts.subdivision import Subdivision
from ...geometry.shapes.box import Box
from ..equation import Equation

DIPOLE_POWER = 0.5  # A dipole's L¹ error falls like degree^−2, as does that of a corner r^λ with this λ.
_SHALLOW = 0.25  # An atom that is deeper than this share of a cell's size leaves a remainder that is smooth in it.


def cells_at_shallow_atoms(equation: Equation, mesh: Subdivision) -> Array:
    """Whether each cell lies within its own size of an atom whose depth is small beside that size."""
    atoms = equation.atoms.x
    marked = np.zeros(len(mesh), bool)
    images_are_exact = isinstance(equation.domain, Box) and not equation.problem.density_field
    if mesh.dim == 1 or not len(atoms) or images_are_exact:
        return marked
    walls = equation.domain.find_boundary(atoms, _SHALLOW * mesh.sizes.max())
    shallow = walls.roots >= 0
    if not shallow.any():
        return marked
    distances, nearest = periodic_tree(atoms[shallow], equation.domain.unit_period).query(mesh.centres)
    depths = walls.distance[shallow][nearest]
    return (distances < mesh.sizes) & (depths < _SHALLOW * mesh.sizes)
