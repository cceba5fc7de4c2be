"""The limit of higher-order Laplace learning: the least ∫ ρ u Lˢu with u = g at the points, for L = −div(ρ²∇·)/ρ.

It is u = constant + Σᵢ cᵢ Gₛ(·, zᵢ) with Σᵢ cᵢ = 0. Here −div(ρ²∇G₁) = δ − ρ and −div(ρ²∇Gⱼ₊₁) = ρGⱼ, with zero flux
through the boundary and ∫ρGⱼ = 0. Near its source Gₛ varies like r^(2s − d), so a point holds only if s > d/2.
"""

from ...base.arrays import Array
from ...base.errors import InputError
from ...problem.posedness import STEEPEST_POLE, fast_zero
from ...problem.problem import Problem
from .. import forms
from ..driver.discretisation import Discretisation
from ..poles.interpolation import Interpolation, Potentials
from ..poles.loads import radial_loads
from ..poles.profiles import Iterated
from ..poles.setting import obstacle, solve_at_points
from ..reference import Reference
from ..singular.profile import Profile

__all__ = ["DEFAULT_TOLERANCES", "obstacle", "solve"]

DEFAULT_TOLERANCES = {3: 1e-3}
"""By dimension. It takes seconds, and a tenth of it can take a minute."""


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    """The known singularity at each label, plus a remainder from nested solves."""
    power = problem.method.parameters["power"]
    dim = problem.domain.dim
    if 2 * power <= dim and problem.is_given_by_points:
        raise InputError(
            f"With power = {power} in {dim} dimensions, higher-order Laplace learning forgets labelled points: they "
            f"have no capacity unless power > d/2, so its limit is a constant. Use a power of at least {dim // 2 + 1}."
        )
    # Where a / ρ vanishes to the order k, each Gⱼ₊₁ is steeper than Gⱼ by the power k − 2 of the distance.
    if power > 1 and (place := fast_zero(problem, problem.limit.coefficient - 1, 2 + STEEPEST_POLE / (power - 1))):
        raise InputError(
            f"The density vanishes so fast at {place} that the limit of higher-order Laplace learning grows without "
            "bound there, and has no integral or hardly one. Add a constant to the density."
        )
    return solve_at_points(problem, HigherOrder(problem), tol)


class HigherOrder(Interpolation):
    """Each Gⱼ is a multiple of χΦⱼ at each label, plus a remainder."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        gain = 2 - self.order_of_zeros(self.limit.coefficient - 1)  # Of each Gⱼ₊₁ on Gⱼ, as a power of the distance.
        if levels := problem.method.parameters["power"] - 1:
            self.rim_power = min(gain, levels * gain)

    def potentials(self, on: Discretisation, charges: Array) -> Potentials:
        rho = self.rho_on(on)

        def a(x: Array) -> Array:
            return rho(x) ** self.limit.coefficient

        system = on.system(on.matrix(forms.stiffness, a=on.a))
        mass = on.matrix(forms.mass, c=on.rho)
        of_one = on.vector(forms.source, f=on.rho)
        conductances = self.around_labels(a)

        source = self.sources(on, charges)
        strengths = 1 / conductances
        for level in range(1, self.problem.method.parameters["power"] + 1):
            profile = Iterated(self.domain.dim, level)
            singular = radial_loads(on, self.places, profile, a, rho)
            weights = strengths[:, None] * charges
            remainders = system.solve(source - singular.flux(weights))
            potentials = Potentials(remainders, profile, strengths, system)

            source = mass @ remainders + singular.source(weights)  # ρGⱼ,
            source -= of_one * (source.sum(axis=0) / of_one.sum())  # centred.
            strengths = strengths * self.around_labels(rho) / conductances
        return potentials
