"""A fresh start for atoms that lie in a narrow feature of the density, or beside one.

An atom's term is in proportion to 1/a at the atom, so beyond the feature it has the wrong strength. For two close atoms
of opposite signs, the terms then leave a net charge that dwarfs u, which the remainder has to cancel everywhere.
"""

import copy
import math

import numpy as np

from ...base.arrays import Array
from ...base.periodic import periodic_tree
from ...geometry.charts.subdivision import Subdivision
from ..equation import Equation
from ..singular.copies import originals

_RADII = 2.0 ** np.arange(-6, -31, -1)  # The distances from an atom at which a change of the density is looked for,
_CHANGED = 0.2  # and the change of log a that counts.
_REACH = 4.0  # A term reaches this many times as far, so that it covers the cells at its atom.
_NEIGHBOURS = 16  # Up to this many close atoms share one reach, so that their terms are cut off alike.


def confined(equation: Equation, mesh: Subdivision, most: float) -> tuple[Equation, Subdivision]:
    """The equation with such terms cut off near their atoms, and the mesh with rings of cells down to that distance."""
    atoms = equation.atoms
    scales = np.maximum(_scales_of_density(equation), equation.terms.radius)
    if np.isinf(scales).all():
        return equation, mesh
    period = equation.domain.unit_period
    centres = equation.terms.centres
    distances, nearby = periodic_tree(atoms.x, period).query(centres, list(range(1, min(_NEIGHBOURS, len(scales)) + 1)))
    reaches = _REACH * scales[nearby]
    shared = np.where(np.isfinite(reaches) & (distances < reaches), reaches, 0).max(axis=1)
    shared = shared[originals(len(centres), period)]
    equation = copy.copy(equation)
    equation.reaches = np.minimum(equation.reaches, np.where(shared > 0, shared, math.inf))
    return equation, mesh.refined(foci=(atoms.roots, atoms.points, scales), most=most)


def _scales_of_density(equation: Equation) -> Array:
    """The distance from each atom within which a changes much. It is infinite if that is far, or on a jump."""
    field = equation.problem.density_field
    x = equation.atoms.x
    scales = np.full(len(x), math.inf)
    if not field or not field.may_be_narrow or not len(x):
        return scales
    axes = np.eye(3)[: equation.domain.ambient]
    at_atoms = np.log(equation.coefficient(x))
    for radius in _RADII:
        beside = (x[:, None] + radius * np.vstack([axes, -axes])).reshape(-1, 3)
        around = equation.domain.find(equation.domain.into_box(beside)).x
        levels = np.log(equation.coefficient(around)).reshape(len(x), -1)
        changed = abs(levels - at_atoms[:, None]).max(axis=1) > _CHANGED
        if not changed.any():
            break
        scales[changed] = radius
    return np.where(scales > _RADII[-1], scales, math.inf)
