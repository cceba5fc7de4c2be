"""The continuum equation that a kind of graph tends to."""

from dataclasses import dataclass

from ..base.arrays import as_finite
from ..base.public import public

_DIGITS = 14  # Powers are rounded, so that 1 − 2/3 equals 1/3.


@public
@dataclass(frozen=True)
class Limit:
    """The equation −div(ρ^coefficient ∇u) = f, with ∫ρ^centring u = 0. The default is that of the ε-graph.

    It describes the graph, whatever the method. The two powers say how the degrees and the bandwidths vary with ρ, and
    so they fix the limits of the nonlinear methods too: see `coefficient_for`.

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

    def coefficient_for(self, p: float) -> float:
        """The power c in div(ρᶜ|∇u|^(p−2)∇u) = 0, the limit of both p-Laplacians on this graph.

        With the coefficient a and the centring b, the degrees vary like ρ^(b−1) and the bandwidths like ρ^((a−b)/2).
        The energy of a slope takes the bandwidth to the power p. The eikonal equation tends to ρ^(c−1)|∇u|ᵖ = 1.

        Parameters
        ----------
        p
            The exponent. For p = 2 the result is `coefficient`.

        Returns
        -------
        float

        Examples
        --------
        A kNN graph in the plane has c = 1 − p/2.

        >>> pr.Limit(0, 1).coefficient_for(4)
        -1.0
        """
        return self.centring + p * (self.coefficient - self.centring) / 2

    def __str__(self) -> str:
        return f"coefficient ρ^{self.coefficient:g}, centring weight ρ^{self.centring:g}"
