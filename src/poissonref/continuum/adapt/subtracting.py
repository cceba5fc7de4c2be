"""An attempt at Poisson's equation, whose solution is a known singular part χS plus a remainder."""

import numpy as np

from ...base.arrays import Array
from ...base.compiled import in_parallel
from ...geometry.charts.subdivision import Subdivision
from ..elements.space import Space
from ..equation import Equation
from ..evaluation.solution import Solution
from ..singular.potential import make_patches
from .attempt import Attempt
from .bracket import change_of_u
from .confining import confined
from .goals import find_goals
from .level import ROUNDING, Level
from .means import Bound
from .walls import DIPOLE_POWER, cells_at_shallow_atoms

_LOWER_QUADRATURE = 4.0  # The lower degree's singular integrals are this much less accurate, so their error shows.
_SOLVER = 10.0  # The linear solver's accuracy over that of the quadrature, whose errors add up over many cells.
_WALL_SAFETY = (0.0, 2.0, 1.0)  # By dimension. In the plane the error is all that the rate predicts, in a solid half.


class SubtractingAttempt(Attempt):
    """The finite elements find the remainder R = u − χS."""

    setting: Equation
    _high: Level
    _low: Level

    @property
    def solution(self) -> Solution:
        """u for the density of mass 1, in the user's units."""
        equation = self.setting
        scale = equation.domain.scale
        mass = equation.mass(self.mesh, self.degree, self.estimate, self._high.form.mass) * scale**self.mesh.dim
        factor = mass**equation.limit.coefficient * scale ** (2 - self.mesh.dim)
        terms = equation.terms._replace(weights=factor * equation.terms.weights)
        return Solution(self.mesh, self.degree, np.ascontiguousarray(factor * self._fine.mT), terms, self._patches)

    def fresh_start(self, most: float) -> tuple[Equation, Subdivision]:
        """Perhaps this attempt was blind to the density around an atom."""
        return confined(self.setting, self.mesh, most)

    def _solve(self, high: Space, low: Space, accuracy: float) -> None:
        equation = self.setting
        self._patches = make_patches(self.mesh, equation.terms.centres, equation.reaches)
        jobs = [
            lambda: Level(equation, high, self._patches, accuracy),
            lambda: Level(equation, low, self._patches, _LOWER_QUADRATURE * accuracy),
            # These need no solution, and keep a second thread busy until the higher degree is ready.
            lambda: self.junctions,
            lambda: self.surveys,
        ]
        self._high, self._low, *_ = in_parallel(lambda job, _: jobs[job](), len(jobs), chunk=1)
        self._solve_to(_SOLVER * accuracy)
        if len(self.goals.pairs):  # The solver stops by the size of each column, which says nothing about a lead.
            self._solve_to(ROUNDING)

    def _solve_to(self, accuracy: float) -> None:
        self._coarse = self._low.remainder(accuracy)
        raised = self._raise @ self._coarse
        self._fine = self._high.remainder(accuracy, raised)
        unscaled = Solution(self.mesh, self.degree, self._fine.mT, self.setting.terms, self._patches)
        self.goals = find_goals(self.setting, self._high, unscaled, self._tol)
        self._difference = self.goals.of(self._fine - raised)

    def _degree_error(self) -> Array:
        error = super()._degree_error()

        # The error at an atom beside a wall stays in the cells there.
        at_walls = _WALL_SAFETY[self.mesh.dim - 1] * self._tail(DIPOLE_POWER)
        cells = cells_at_shallow_atoms(self.setting, self.mesh) & (self._enlargements < at_walls)
        if cells.any():
            self._enlargements[cells] = at_walls
            further = at_walls - self._at_corners[cells].min()
            error = error + further * self._gaps(self.goals.regions & cells[:, None])
        return error

    def _energies(self, function: Array) -> Array:
        return self._high.system.matrix.energies(function)

    def _dual_difference(self, sources: Array) -> Array:
        coarse = self._raise @ self._low.dual(self._raise.T @ sources)
        return self._high.dual(sources, coarse) - coarse

    def _change_of_u(self, bound: Bound) -> tuple[Array, Array]:
        return change_of_u(self._low, self._coarse, self.goals, bound, self._tol)

    def _noise(self) -> Array:
        """The rounding that valleys magnify. In a lead it is no more than the rounding of the columns themselves."""
        noise = np.zeros(self.goals.norms.shape)
        if len(self._high.system.pins) > 1:
            columns = slice(self._fine.shape[2])
            norms = self._high.norms(self._high.rounding_noise(self._fine), self.goals.regions[:, columns])
            noise[:, columns] = norms / self.goals.norms[:, columns]
        return noise
