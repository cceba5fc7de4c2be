"""The equation that another solver solves, and the exact conversion of its output to this package's."""

import dataclasses
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ...base.arrays import Array, as_count, as_finite, as_positive
from ...base.errors import InputError
from ...base.names import excerpt, suggest
from ...base.public import public
from ...graph.kernels import Kernel
from ...graph.kinds import chosen_kinds, make_kind
from ...graph.kinds.kind import Kind
from ...problem.graph_settings import SETTINGS
from ..scores.nodes import Nodes

CENTRINGS = ("degree", "mean", "none")
FLAGS = ("scaled_laplacian", "normalised_kernel", "rescaled_weights", "unit_delta", "self_weights")


@public
@dataclass(frozen=True, repr=False)
class Convention:
    """A solver whose output U solves s · Σ_y w_xy (U(x) − U(y)) = Σ cᵢ δ_τ(zᵢ). The defaults are this package's.

    Parameters
    ----------
    eps, kernel, k, symmetrise, bandwidth, alpha
        The solver's graph, as for `Graph` and `Graph.knn`, if `compare` is given bare points.
    scaled_laplacian
        s is the graph's `scale`, such as 2 / (σε²(n − 1)), with the σ of the solver's kernel. Otherwise s = 1.
    normalised_kernel
        On an ε-graph, η is scaled to integrate to 1. Otherwise it is the profile as written.
    rescaled_weights
        On an ε-graph, w = ε⁻ᵈ η(|x − y| / ε). Otherwise the ε⁻ᵈ is left out.
    unit_delta
        δ has height 1. Otherwise it has height n.
    scale
        Any further factor by which U must be multiplied.
    centring
        "degree" for Σ deg · U = 0, "mean" for Σ U = 0, or "none" if the constant is arbitrary.
    self_weights
        The degrees of that centring count each node's own weight.
    name
        What tables call it.

    Examples
    --------
    >>> pr.Convention(eps=0.1, unit_delta=True, centring="mean").graph
    {'eps': 0.1}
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
    k: int | None = None
    symmetrise: str | None = None
    bandwidth: str | None = None
    alpha: float | None = None

    def __post_init__(self) -> None:
        if self.eps is not None:
            object.__setattr__(self, "eps", as_positive(self.eps, "eps"))
        if self.k is not None:
            object.__setattr__(self, "k", as_count(self.k, "k"))
        if callable(self.kernel) and not isinstance(self.kernel, Kernel):
            object.__setattr__(self, "kernel", Kernel(self.kernel, 1))  # It can be pickled even if it is a lambda.
        self._check_graph()
        scale = as_finite(self.scale, "The scale")
        if scale.ndim or not scale:
            raise InputError(f"The scale must be one number other than zero, not {excerpt(self.scale)}.")
        object.__setattr__(self, "scale", float(scale))
        if self.centring not in CENTRINGS:
            raise InputError(f"Unknown centring {excerpt(self.centring)}. {suggest(self.centring, CENTRINGS)}")
        for flag in FLAGS:
            if not isinstance(getattr(self, flag), bool | np.bool_):
                raise InputError(f"{flag} must be True or False, not {excerpt(getattr(self, flag))}.")

    def _check_graph(self) -> None:
        kernel = self.graph.get("kernel")
        if self.kind(1) is None and kernel is not None and not isinstance(kernel, Kernel):
            Kernel(kernel, 1)

    def __repr__(self) -> str:
        fields = [field.name for field in dataclasses.fields(self)]
        shown = fields[: fields.index("name") + 1]
        shown += [name for name in fields if name not in shown and getattr(self, name) is not None]
        return f"Convention({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    @property
    def graph(self) -> dict[str, Any]:
        """The settings of the solver's graph, as far as they are stated."""
        return {name: value for name in SETTINGS if (value := getattr(self, name, None)) is not None}

    def kind(self, dim: int) -> Kind | None:
        """The solver's kind of graph in `dim` dimensions, or None if its size is not stated."""
        return make_kind(self.graph, dim) if chosen_kinds(self.graph) else None

    def factor(self, nodes: Nodes) -> float:
        """The number that multiplies the solver's output."""
        if not nodes.problem.method.has_sources:  # The labels alone then set the size of the solution.
            return self.scale
        factor = self.scale * (nodes.n if self.unit_delta else 1)
        if self.scaled_laplacian and self.rescaled_weights:
            return factor
        graph = nodes.required_graph(f"The scale of the {self.name} convention")
        integral_cancels = self.normalised_kernel or self.scaled_laplacian  # The σ in the scale holds it too.
        factor *= math.exp(graph.kind.log_written_ratio(integral_cancels, self.rescaled_weights))
        return factor if self.scaled_laplacian else factor / graph.scale

    def convert(self, values: Array, nodes: Nodes) -> Array:
        """A new array of the values, of shape (n, columns), scaled and centred as this package's would be.

        The shift is the difference between the two means. It keeps any offset from the solver's own stated centring.
        """
        converted = values * self.factor(nodes)
        if not nodes.problem.method.has_sources or (self.centring == "degree" and self.self_weights):
            return converted
        converted_mean = nodes.mean(converted, nodes.degree)
        if self.centring == "none":
            return converted - converted_mean
        own = None
        if self.centring == "degree":
            own = nodes.required_graph(f"The centring of the {self.name} convention").neighbour_degree
        return converted - (converted_mean - nodes.mean(converted, own))


class _GraphLearning(Convention):
    """In GraphLearning's kNN graphs, the name of the kernel also chooses the symmetrisation and the bandwidth."""

    NEAREST = {
        "gaussian": {"symmetrise": "mean"},
        "symgaussian": {"kernel": "gaussian", "symmetrise": "either", "bandwidth": "geometric"},
        "uniform": {"symmetrise": "either"},
    }

    @property
    def graph(self) -> dict[str, Any]:
        stated = super().graph
        if self.k is None and self.kernel != "symgaussian":
            return stated
        own = self.NEAREST.get(self.kernel, {}) if isinstance(self.kernel, str) else self.NEAREST["gaussian"]
        return own | stated | {"kernel": own.get("kernel", self.kernel or "uniform")}


@public
def poissonref(eps: float | None = None, kernel: Any = None, **graph: Any) -> Convention:
    """This package's own convention: laplacian(U) = Σ cᵢ δ_τ(zᵢ), with δ of height n and Σ deg · U = 0.

    Parameters
    ----------
    eps, kernel, **graph
        The solver's graph, as for `Convention`. With it, the diagnosis can check the graph equation on bare points.

    Returns
    -------
    Convention
    """
    return Convention(eps, kernel, name="poissonref", **graph)


@public
def paper(eps: float | None = None, kernel: Any = None, **graph: Any) -> Convention:
    """The Laplacian (1.20) as printed, which lacks a factor 2, so that u = U / 2.

    Parameters
    ----------
    eps, kernel, **graph
        The solver's graph, as for `Convention`.

    Returns
    -------
    Convention
    """
    return Convention(eps, kernel, scale=0.5, name="paper", **graph)


@public
def unscaled(eps: float | None = None, kernel: Any = None, **graph: Any) -> Convention:
    """Equation (1.4): Σ_y w_xy (U(x) − U(y)) = Σ cᵢ δ_τ(zᵢ), with this package's weights and δ of height n.

    Parameters
    ----------
    eps, kernel, **graph
        The solver's graph, as for `Convention`.

    Returns
    -------
    Convention
    """
    return Convention(eps, kernel, scaled_laplacian=False, name="unscaled", **graph)


@public
def graphlearning(eps: float | None = None, kernel: Any = "gaussian", **graph: Any) -> Convention:
    """GraphLearning's `ssl.poisson(W)`: Σ_y W_xy (U(x) − U(y)) = Σ cᵢ δ_τ(zᵢ), with δ of height 1 and no self-weights.

    Parameters
    ----------
    eps
        For W from `weightmatrix.epsilon_ball(points, eps, kernel)`.
    kernel
        Its name there. A callable is a function of t, whereas GraphLearning's `eta` is given t².
    **graph
        `k`, for W from `weightmatrix.knn(points, k, kernel)`. Its kernels are "gaussian", "symgaussian" and "uniform".

    Returns
    -------
    Convention

    Examples
    --------
    >>> pr.conventions.graphlearning(k=10).graph
    {'symmetrise': 'mean', 'k': 10, 'kernel': 'gaussian'}
    """
    return _GraphLearning(
        eps,
        kernel,
        scaled_laplacian=False,
        normalised_kernel=False,
        rescaled_weights=False,
        unit_delta=True,
        self_weights=False,
        name="graphlearning",
        **graph,
    )


_NAMED: dict[str, Callable[..., Convention]] = {
    make.__name__: make for make in (poissonref, paper, unscaled, graphlearning)
}
NAMES = tuple(_NAMED)


@public
def named(name: str, eps: float | None = None, kernel: Any = None, **graph: Any) -> Convention:
    """The convention with one of the `NAMES`.

    Parameters
    ----------
    name
        "poissonref", "paper", "unscaled" or "graphlearning".
    eps, kernel, **graph
        The solver's graph. Without a kernel, it has that convention's default.

    Returns
    -------
    Convention
    """
    if name not in NAMES:
        raise InputError(f"Unknown convention {excerpt(name)}. {suggest(name, NAMES)}")
    return _NAMED[name](eps, **graph) if kernel is None else _NAMED[name](eps, kernel, **graph)


def read_convention(given: Any, graph: Mapping[str, Any]) -> Convention:
    """A name, a `Convention` or a function that makes one, for a graph with these settings. None is the package's.

    The settings take the place of a named convention's default kernel, but may not contradict a stated size.
    """
    if given is None or isinstance(given, str):
        return named("poissonref" if given is None else given, **graph)
    stated = _called(given, graph) if callable(given) else given
    if not isinstance(stated, Convention):
        raise InputError(
            "The convention must be a name, a Convention such as conventions.paper(), or a function that makes one, "
            f"not {excerpt(stated)}."
        )
    for kind in chosen_kinds(stated.graph):
        size = kind.size_name
        if chosen_kinds(graph) and stated.graph[size] != graph.get(size):
            raise InputError(
                f"The convention has {size} = {stated.graph[size]:g}, but the size of each graph is chosen here. Leave "
                "it out."
            )
    if callable(given):  # It has seen the settings, and has the last word on all but the size.
        graph = {name: value for name, value in graph.items() if name not in stated.graph}
    return dataclasses.replace(stated, **graph)


def _called(function: Callable[..., Any], graph: Mapping[str, Any]) -> Any:
    """The function gets the settings as keywords, or the size alone as its one argument."""
    signature = inspect.signature(function)
    try:
        signature.bind(**graph)
    except TypeError as error:
        if len(graph) == 1 and len(signature.parameters) == 1:
            return function(*graph.values())
        call = ", ".join(f"{name}=..." for name in graph)
        raise InputError(f"This calls convention({call}): {error}. Accept those arguments.") from None
    return function(**graph)
