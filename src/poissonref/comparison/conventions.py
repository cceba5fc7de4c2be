"""The equation that another solver solves, and the exact conversion of its output to this package's."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ..base.arrays import Array, as_finite, as_positive
from ..base.errors import InputError
from ..base.names import excerpt, suggest
from ..base.public import public
from ..graph.kernels import Kernel
from .nodes import Nodes

CENTRINGS = ("degree", "mean", "none")
FLAGS = ("scaled_laplacian", "normalised_kernel", "rescaled_weights", "unit_delta", "self_weights")


@public
@dataclass(frozen=True)
class Convention:
    """A solver whose output U solves  s · Σ_y w_xy (U(x) − U(y)) = Σ cᵢ δ_τ(zᵢ).  The defaults are this package's.

    eps, kernel:        the solver's graph, if `compare` is given bare points. The kernel is then "uniform" by default.
    scaled_laplacian:   s = 2 / (σ ε² (n − 1)), with the σ of the kernel as the solver uses it. Otherwise s = 1.
    normalised_kernel:  η is scaled to integrate to 1. Otherwise it is the profile as written.
    rescaled_weights:   w = ε⁻ᵈ η(|x − y| / ε). Otherwise the ε⁻ᵈ is left out.
    unit_delta:         δ has height 1. Otherwise it has height n.
    scale:              any further factor by which U must be multiplied.
    centring:           "degree" for Σ deg · U = 0, "mean" for Σ U = 0, or "none" if the constant is arbitrary.
    self_weights:       the degrees of that centring count each node's own weight.
    """

    eps: float | None = None
    kernel: Any = None
    _: KW_ONLY
    scaled_laplacian: bool = True
    normalised_kernel: bool = True
    rescaled_weights: bool = True
    unit_delta: bool = False
    scale: float = 1.0
    centring: str = "degree"
    self_weights: bool = True
    name: str = "custom"

    def __post_init__(self) -> None:
        if self.eps is not None:
            object.__setattr__(self, "eps", as_positive(self.eps, "eps"))
        if self.kernel is not None and not isinstance(self.kernel, Kernel):
            kernel = Kernel(self.kernel, 1)  # This checks the profile, and can be pickled even if it is a lambda.
            object.__setattr__(self, "kernel", kernel if callable(self.kernel) else self.kernel)
        scale = as_finite(self.scale, "The scale")
        if scale.ndim or not scale:
            raise InputError(f"The scale must be one number other than zero, not {excerpt(self.scale)}.")
        object.__setattr__(self, "scale", float(scale))
        if self.centring not in CENTRINGS:
            raise InputError(f"Unknown centring {excerpt(self.centring)}. {suggest(self.centring, CENTRINGS)}")
        for flag in FLAGS:
            if not isinstance(getattr(self, flag), bool | np.bool_):
                raise InputError(f"{flag} must be True or False, not {excerpt(getattr(self, flag))}.")

    def factor(self, nodes: Nodes) -> float:
        """The number that multiplies the solver's output."""
        factor = self.scale * (nodes.n if self.unit_delta else 1)
        if self.scaled_laplacian and self.rescaled_weights:
            return factor  # A kernel's integral cancels against its σ.
        graph = nodes.required_graph(f"The scale of the {self.name} convention")
        if graph.kernel is not None and graph.eps is not None:
            log_ratio = 0.0 if self.rescaled_weights else graph.kernel.dim * math.log(graph.eps)
            log_ratio += 0.0 if self.normalised_kernel or self.scaled_laplacian else graph.kernel.log_integral
            factor *= math.exp(log_ratio * (1 - 2 * graph.alpha))
        return factor if self.scaled_laplacian else factor / graph.scale

    def convert(self, values: Array, nodes: Nodes) -> Array:
        """A new array of the values, of shape (n, columns), scaled and centred as this package's would be.

        The shift is the difference between the two means. It keeps any offset from the solver's own stated centring.
        """
        converted = values * self.factor(nodes)
        if self.centring == "degree" and self.self_weights:
            return converted
        converted_mean = nodes.mean(converted, nodes.degree)
        if self.centring == "none":
            return converted - converted_mean
        own = None
        if self.centring == "degree":
            own = nodes.required_graph(f"The centring of the {self.name} convention").neighbour_degree
        return converted - (converted_mean - nodes.mean(converted, own))


@public
def poissonref(eps: float | None = None, kernel: Any = None) -> Convention:
    """This package's own convention. With `eps`, the diagnosis can check the graph equation on bare points."""
    return Convention(eps, kernel, name="poissonref")


@public
def paper(eps: float | None = None, kernel: Any = None) -> Convention:
    """The Laplacian (1.20) as printed, which lacks a factor 2, so that its solutions are twice as large."""
    return Convention(eps, kernel, scale=0.5, name="paper")


@public
def unscaled(eps: float | None = None, kernel: Any = None) -> Convention:
    """Equation (1.4): Σ_y w_xy (U(x) − U(y)) = Σ cᵢ δ_τ(zᵢ), with w = ε⁻ᵈ η, ∫η = 1 and δ of height n."""
    return Convention(eps, kernel, scaled_laplacian=False, name="unscaled")


@public
def graphlearning(eps: float | None = None, kernel: Any = "gaussian") -> Convention:
    """`ssl.poisson(W).fit(...)` of GraphLearning, with W from `weightmatrix.epsilon_ball(points, eps, kernel)`.

    A callable `kernel` is a function of t, whereas GraphLearning's `eta` is given t².
    """
    return Convention(
        eps,
        kernel,
        scaled_laplacian=False,
        normalised_kernel=False,
        rescaled_weights=False,
        unit_delta=True,
        self_weights=False,
        name="graphlearning",
    )


_NAMED: dict[str, Callable[..., Convention]] = {
    make.__name__: make for make in (poissonref, paper, unscaled, graphlearning)
}
NAMES = tuple(_NAMED)


@public
def named(name: str, eps: float | None = None, kernel: Any = None) -> Convention:
    """The convention with one of the `NAMES`. Without a `kernel`, it has that convention's default."""
    if name not in NAMES:
        raise InputError(f"Unknown convention {excerpt(name)}. {suggest(name, NAMES)}")
    return _NAMED[name](eps) if kernel is None else _NAMED[name](eps, kernel)
