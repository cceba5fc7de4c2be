"""The equation that another solver solves, and the exact conversion of its output to this package's."""

import dataclasses
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from ...base.arrays import Array, as_count, as_finite, as_positive
from ...base.errors import InputError
from ...base.names import excerpt, suggest
from ...base.public import public
from ...graph.kernels import Kernel
from ...graph.kinds import stated_kind
from ...graph.kinds.kind import Kind
from ...problem.graph_settings import SETTINGS
from ...problem.method import Method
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

    _scales_the_laplacian: ClassVar[bool] = False
    """Whether `scale` is a constant of the solver's Laplacian, which only Poisson learning passes on to the output."""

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
        """Making the kind, or without a size the kernel, refuses settings that are wrong."""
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

    def kind(self, dim: int, period: Array | None = None) -> Kind | None:
        """The solver's kind of graph, as `Graph.of` takes it.

        Parameters
        ----------
        dim
            The intrinsic dimension d.
        period
            That of the domain, if it is a periodic box.

        Returns
        -------
        Kind or None
            None if the size of the graph is not stated.
        """
        return stated_kind(self.graph, dim, period)

    def factor(self, nodes: Nodes) -> float:
        """The number c for which c · U solves this package's equation.

        Parameters
        ----------
        nodes
            The `nodes` of a `Comparison`, which know n and the graph.

        Returns
        -------
        float
        """
        method = nodes.problem.method
        if not method.has_sources:
            return self._factor_without_sources(method)
        factor = self.scale * (nodes.n if self.unit_delta else 1)
        if self.scaled_laplacian and self.rescaled_weights:
            return factor
        graph = nodes.required_graph(f"The scale of the {self.name} convention")
        integral_cancels = self.normalised_kernel or self.scaled_laplacian  # The σ in the scale holds it too.
        factor *= math.exp(graph.kind.log_written_ratio(integral_cancels, self.rescaled_weights))
        return factor if self.scaled_laplacian else factor / graph.scale

    def _factor_without_sources(self, method: Method) -> float:
        """The labels or the data set the size of the solution, so no constant of the Laplacian is a factor on it."""
        is_ours = self.scaled_laplacian and self.rescaled_weights and not self._scales_the_laplacian
        if not (is_ours or method.ignores_scale):
            raise InputError(
                f"The {self.name} convention has a Laplacian of another scale, and no factor undoes that for "
                f"{method.title}. Give the solver's Laplacian the constant graph.scale, and give no convention."
            )
        if method.has_eigenvalues and self.scale != 1:
            raise InputError("Eigenvectors have no scale. Leave it out of the convention, and scale the eigenvalues.")
        return 1.0 if self._scales_the_laplacian else self.scale

    def convert(self, values: Array, nodes: Nodes) -> Array:
        """u = c · U − shift: the solver's output, scaled and centred as this package's would be.

        The shift is the difference between the two means. It keeps any offset from the solver's own stated centring.

        Parameters
        ----------
        values
            U, of shape (n, columns).
        nodes
            The `nodes` of a `Comparison`, which know n and the graph.

        Returns
        -------
        numpy.ndarray
            A new array of the same shape.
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
