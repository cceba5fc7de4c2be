"""A solution in the terms of scikit-fem."""

import dataclasses
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array
from ...base.public import public
from ..elements.mapping import Geometry
from ..elements.mesh import exact_mesh
from ..elements.space import Space
from .computed import ComputedSolution


@public
class SingularPart:
    """What continuous elements cannot hold, as a function of points (n, d): χS, and any jumps of u between cells.

    It has a column for each class, if the reference has.
    """

    def __init__(self, computed: ComputedSolution, jumps: Array, shaped: Callable[[Array], Array]) -> None:
        solution = computed.solution
        if jumps.any():
            alone = dataclasses.replace(solution, coefficients=jumps)
        else:
            no_remainder = np.zeros((*solution.coefficients.shape[:2], solution.mesh.dim + 1))
            alone = dataclasses.replace(solution, degree=1, coefficients=no_remainder)
        self._evaluator = ComputedSolution(computed.domain, alone)
        self._shaped = shaped

    def __call__(self, points: ArrayLike) -> Array:
        return self._shaped(self._evaluator.values(points))

    def gradient(self, points: ArrayLike) -> Array:
        """∇(χS), with the shape (n, d) or (n, d, classes)."""
        return self._shaped(self._evaluator.gradients(points))


def hand_over(computed: ComputedSolution, shaped: Callable[[Array], Array]) -> tuple[Space, Array, SingularPart]:
    """The basis in the user's coordinates, the remainder in it, and the singular part."""
    solution = computed.solution
    mesh = exact_mesh(Geometry(computed.domain, solution.mesh, in_unit_coordinates=False))
    space = Space.of_degree(mesh, solution.degree)
    remainder = space.join(solution.coefficients.mT)
    jumps = solution.coefficients - remainder[space.cell_dofs].mT
    return space, shaped(remainder), SingularPart(computed, jumps, shaped)
