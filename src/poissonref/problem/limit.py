"""The continuum equation that a kind of graph tends to."""

from dataclasses import dataclass

from ..base.arrays import as_finite
from ..base.public import public


@public
@dataclass(frozen=True)
class Limit:
    """The equation −div(ρ^coefficient ∇u) = f, with ∫ρ^centring u = 0. The default is that of the ε-graph."""

    coefficient: float = 2.0
    centring: float = 2.0

    def __post_init__(self) -> None:
        for name in ("coefficient", "centring"):
            power = as_finite(getattr(self, name), f"The {name} power of the density").item()
            object.__setattr__(self, name, round(power, 14))  # So that 1 - 2/3 equals 1/3.

    def __str__(self) -> str:
        return f"coefficient ρ^{self.coefficient:g}, centring weight ρ^{self.centring:g}"
