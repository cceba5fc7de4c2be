"""An attempt at a weak problem: the method solves on each of the two spaces, and the rest of the estimate is shared."""

import numpy as np

from ...base.arrays import Array
from ...base.ties import TINY
from ...problem.fields.rim import rim_of
from ..adapt.attempt import Attempt
from ..adapt.goals import Goals
from ..adapt.means import Bound
from ..adapt.measures import scaled_to
from ..elements.space import Space
from ..evaluation.solution import Solution
from .discretisation import Discretisation, Solved
from .weak_problem import WeakProblem

_LOWER_ACCURACY = 4.0  # The lower degree iterates this much less accurately, so that what is left undone shows.
_ROUNDING = 5e-14  # What is left of the difference of two degrees that are both exact.
_NEGLIGIBLE = 0.01  # A part of the estimate below this share of tol is not worth a dual solve.
_MILD_RIM = 0.9  # From this power of the distance on, the difference of two degrees covers the error at a wall.
_RIM_RATE = 0.6  # The share of the rate at such a wall that is counted on, since logarithms go with the power.
_LOCAL = 1e-3  # Each cell is blamed for at least this share of the error in itself, as where all unknowns are held.


class WeakAttempt(Attempt):
    """`solved` is the method's result at the higher degree."""

    setting: WeakProblem
    _high: Discretisation

    @property
    def solution(self) -> Solution:
        """The polynomials of `solved`."""
        return Solution.of_polynomials(self.mesh, self.degree, self.solved.coefficients.mT)

    def _solve(self, high: Space, low: Space, accuracy: float) -> None:
        self._low = Discretisation(self.setting, low, self._tol, _LOWER_ACCURACY * accuracy)
        self._coarse = self.setting.solve(self._low)
        self._high = Discretisation(self.setting, high, self._tol, accuracy, self._coarse)
        self.solved = solved = self.setting.solve(self._high)
        self._fine = solved.coefficients
        self._difference = _difference(self._high, solved)
        self._misplaced += solved.errors

        everywhere = np.ones((len(self.mesh), self._fine.shape[2]), bool)
        if solved.evaluate:
            norms = self._high.sizes(self._high.values(solved.evaluate))
        else:
            norms = self._high.norms(self._fine, everywhere)
        parts = np.maximum(norms, solved.sizes)
        norms = np.maximum(norms, TINY)
        self.goals = Goals(np.zeros((0, 2), int), everywhere, norms, cancellation=parts / norms, noise=np.zeros(0))

    def _gaps(self, regions: Array) -> Array:
        return np.maximum(super()._gaps(regions), self.solved.changes)

    def _slow_cells(self) -> tuple[Array, Array]:
        cells, powers = super()._slow_cells()
        at, rate, _ = self.setting.foci
        holders = self.mesh.descend(at.roots, at.points)[0]
        cells = np.append(cells, holders)
        powers = np.append(powers, np.full(len(holders), rate / 2))

        field = self.setting.problem.density_field
        if field and self.setting.rim_power < _MILD_RIM:
            # Polynomials miss distance^μ within degree^−2 of the wall, so their error falls like degree^−2(μ + 1).
            rim = np.flatnonzero(rim_of(field, self.mesh))
            cells = np.append(cells, rim)
            powers = np.append(powers, np.full(len(rim), _RIM_RATE * (self.setting.rim_power + 1) / 2))
        return cells, powers

    def _examine_source(self) -> None:
        before = self._misplaced.copy()
        super()._examine_source()
        self._misplaced += (self._misplaced - before) * max(float(self.goals.cancellation.max()) - 1, 0.0)

    def _effect_of(self, changes: Array) -> float:
        """Where two labels meet in a cusp, all the energy lies in cells that u elsewhere does not depend on."""
        by_energy = super()._effect_of(changes)
        if by_energy < _NEGLIGIBLE * self._tol or self.solved.system.matrix.leaks is not None:
            return by_energy
        measures = np.zeros(self._fine.shape[2], int)
        dual = self.solved.system.dual(self._high.signs(np.ones(self._fine.shape), self.goals.regions, measures))
        by_dual = changes @ np.sqrt(self._energies(self._fine) * self._energies(dual)) / self.goals.norms.min(axis=0)
        return min(by_energy, float(by_dual.max()))

    def _energies(self, function: Array) -> Array:
        return self.solved.system.matrix.energies(function)

    def _dual_difference(self, sources: Array) -> Array:
        coarse = self._raise @ self._coarse.system.dual(self._raise.T @ sources)
        return self.solved.system.dual(sources, coarse) - coarse

    def _indicators(self, difference: Array, signs: Array) -> Array:
        difference = difference / np.maximum(abs(difference).max(axis=(0, 1)), TINY)  # Its square could underflow.
        by_dual = super()._indicators(difference, signs) + _LOCAL * abs((difference * signs).sum(axis=1))
        if share := self.setting.energy_blame:
            return scaled_to(by_dual, 1 - share) + scaled_to(self._energies(difference), share)
        return by_dual

    def _change_of_u(self, bound: Bound) -> tuple[Array, Array]:
        """The lower degree is solved again. With z dual to the change δ, ‖δ‖₁ = ∫ (a − a′) ∇u·∇z."""
        changed = self._low.with_coefficient(bound, self._coarse)
        solved = self.setting.solve(changed)
        delta = _difference(changed, solved)
        everywhere = np.ones((len(delta), delta.shape[2]), bool)
        norms = changed.norms(delta, everywhere)

        dual = solved.system.dual(changed.signs(delta, everywhere, norms.argmax(axis=0)))
        u = self._coarse.coefficients if solved.matched is None else solved.matched
        ratios = (abs(changed.a - self._low.a) * changed.dx).sum(axis=1) / (self._low.a * changed.dx).sum(axis=1)
        energies = self._coarse.system.matrix.energies
        shares = ratios[:, None] * np.sqrt(energies(u)) * np.sqrt(energies(dual))

        # The two solutions of an eigenproblem may differ in how many columns lie beyond those that were asked for.
        columns = np.minimum(np.arange(self._fine.shape[2]), delta.shape[2] - 1)
        changes = np.broadcast_to(solved.changes, delta.shape[2])[columns]
        relative = np.maximum(norms[:, columns] / self.goals.norms, changes)
        return relative, scaled_to(shares[:, columns], relative.max(axis=0))

    def _noise(self) -> Array:
        return np.broadcast_to(self.solved.noise, self.goals.norms.shape)

    def _rounding(self) -> Array:
        return _ROUNDING * self.goals.cancellation


def _difference(on: Discretisation, solved: Solved) -> Array:
    """The coefficients of this solution less the coarser one."""
    coarser = on.coarser
    assert coarser is not None
    if solved.evaluate and coarser.evaluate:
        return on.project(on.values(solved.evaluate) - on.values(coarser.evaluate))
    return solved.coefficients - on.raised(coarser, coarser.coefficients if solved.matched is None else solved.matched)
