"""The continuum equation that a kind of graph tends to."""

from dataclasses import dataclass

from ..base.arrays import as_finite
from ..base.public import public

_DIGITS = 14  # Powers are rounded, so that 1 − 2/3 equals 1/3.


@public
@dataclass(frozen=True)
class Limit:
    """The equation −div(ρ^coefficient ∇u) = f, with ∫ρ^centring u = 0. The default is that of the ε-graph.

    Parameters
    ----------
    coefficient
        The power of the density in the equation.
    centring
        The power of the density in the mean that is zero.

    Examples
    --------
    >>> print(pr.Limit(1, 1))
    coefficient ρ^1, centring weight ρ^1
    """

    coefficient: float = 2.0
    centring: float = 2.0

    def __post_init__(self) -> None:
        for name in ("coefficient", "centring"):
            power = as_finite(getattr(self, name), f"The {name} power of the density").item()
            object.__setattr__(self, name, round(power, _DIGITS))

    def __str__(self) -> str:
        return f"coefficient ρ^{self.coefficient:g}, centring weight ρ^{self.centring:g}"
