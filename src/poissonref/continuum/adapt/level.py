"""Poisson's equation at one degree."""

import numpy as np

from ...base.arrays import Array
from ..assembly.discrete import weak_form
from ..elements.space import Space
from ..equation import Equation
from ..singular.potential import Patches
from ..solver.system import ROUGHLY, System
from .measures import Measures

ROUNDING = 2e-15  # The relative error of each of the parts that add up to u.


class Level(Measures):
    """The weak form, assembled and ready to solve. Functions are Bernstein coefficients (cells, N, columns)."""

    def __init__(self, equation: Equation, space: Space, patches: Patches, accuracy: float) -> None:
        self.equation = equation
        self.patches = patches
        self.form = weak_form(equation, space, patches, accuracy)
        super().__init__(equation, space, self.form.shares, self.form.cell_centring)
        self.system = System(space, self.form.stiffness, self.cell_shares, self.form.load)
        self._centring = self.form.centring / self.form.centring.sum()

    def solve(self, load: Array, accuracy: float, guess: Array | None = None, system: System | None = None) -> Array:
        """The solution with ∫ b R = 0 for a balanced load, in this system or in another on the same space."""
        start = None if guess is None else self.space.join(guess)
        # What rounding left over goes back where it arose. Across a deep valley, the least flux would matter.
        sizes = abs(load)
        balanced = load - sizes * (load.sum(axis=0) / np.maximum(sizes.sum(axis=0), 1e-300))
        unknowns = (system or self.system).solve(balanced, accuracy, start)
        return (unknowns - self._centring @ unknowns)[self.space.cell_dofs]

    def remainder(self, accuracy: float, guess: Array | None = None) -> Array:
        """R, shifted so that u is centred."""
        return self.solve(self.form.load, accuracy, guess) - self.form.singular_mean / self.form.centring.sum()

    def rounding_noise(self, remainder: Array) -> Array:
        """What the rounding of the load may add to the solution, if all of it has to flow to the first cluster.

        The rounding of a cluster's great height makes fluxes within it, and their rounding counts too.
        """
        eps = np.finfo(float).eps
        fluxes = self.space.add_up(np.einsum("cii->ci", self.form.stiffness)[:, :, None] * eps * abs(remainder))
        unknowns = self.system.solve(ROUNDING * abs(self.form.load) + eps * fluxes, ROUGHLY)
        return (unknowns - self._centring @ unknowns)[self.space.cell_dofs]

    def dual(self, sources: Array, guess: Array | None = None, system: System | None = None) -> Array:
        """A z with ∫ a ∇e·∇z = ⟨sources, e⟩ for each centred e, from the sources' vectors on the cells.

        It is not centred: the height of a far cluster would then swamp its digits near the atoms.
        """
        load = self.space.add_up(sources)
        load -= np.outer(self._centring, load.sum(axis=0))
        start = None if guess is None else self.space.join(guess)
        return (system or self.system).solve(load, ROUGHLY, start)[self.space.cell_dofs]
