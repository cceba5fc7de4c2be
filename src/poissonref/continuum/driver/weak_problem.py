"""What a method states."""

import abc
import math

from ...problem.posedness import orders_of_zeros
from ..setting import Setting
from .discretisation import Discretisation, Solved


class WeakProblem(Setting, abc.ABC):
    """A method's limit. A subclass has `solve`, and may add to the `hinges`, `foci`, `source_fields` and `first_mesh`.

    Its problem should be fitted, so that the roots follow the jumps of its formulas.
    """

    matrices = 2.0

    energy_blame = 0.0
    """The share of the blame that goes by the energy of the error, where the dual solution misses one of its paths."""

    rim_power = math.inf
    """The least μ for which u varies like distance^μ beside a zero of the density."""

    @abc.abstractmethod
    def solve(self, on: Discretisation) -> Solved:
        """The solution on one space. The stiffness must be made of `on.a`, which the estimate may vary."""

    @property
    def integrands(self) -> tuple[float, ...]:
        return (self.limit.coefficient, self.limit.centring, 1.0)

    def laplacian_unit(self, power: float = 1.0) -> float:
        """−div(ρ^α ∇u) / ρ^power in the user's units, over the same in unit coordinates. In both, ∫ρ = 1."""
        return self.domain.scale ** (-2 - self.domain.dim * (self.limit.coefficient - power))

    def order_of_zeros(self, power: float) -> float:
        """The greatest order to which ρ^power vanishes on the boundary, or 0."""
        return float(orders_of_zeros(self.problem, power).max(initial=0))
