"""What a kind of graph must know about itself."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...base.arrays import Array, Immutable, as_finite
from ...base.errors import InputError
from ...problem.graph_settings import describe_setting
from ...problem.limit import Limit
from ...problem.method import Method
from ..kernels import Kernel
from ..neighbours.cloud import Cloud
from ..neighbours.tree import Tree
from ..weights.weights import Weights

LARGEST_ALPHA = 2
"""Past this, powers of uneven degrees span more than a solver can follow. Usual values are from 0 to 1."""

USUAL_KERNELS = ("uniform", "epanechnikov", "gaussian")
USUAL_NEIGHBOURS = 100


class Assembly(NamedTuple):
    """The weights `unit` · (`weights` + diag(`loops`)), before any α, on the caller's nodes taken in `order`."""

    weights: Weights
    order: Array
    unit: float
    loops: Array | float
    scale: float  # The Laplacian is scale · Σ_y w_xy (u(x) − u(y)).
    typical_degree: float = 1.0  # What the degrees tend to, apart from a power of ρ. An α divides by it.
    space: Tree | Cloud | None = None  # Finds nearest nodes.
    volumes: Array | None = None  # Proportional to 1/ρ at the nodes, if 1/degree is not.
    bandwidths: Array | None = None  # The reach of each node, if the kind has no one `radius`.


class Kind(Immutable, ABC):
    """A recipe for the weights on a cloud of intrinsic dimension `dim`, divided by (deg(x) deg(y))^`alpha`.

    A kind that settings can choose takes `dim` and its `setting_names` as keywords, and keeps each as an attribute.
    Only `assemble` and `limit` must be written. Each other member makes some advice or measurement possible.
    Distances are to the nearest copy of a point, if the kind has a `period`.
    """

    title: ClassVar[str]

    setting_names: ClassVar[tuple[str, ...]] = ("alpha",)
    """Keys of `problem.graph_settings.SETTINGS`."""

    size_name: ClassVar[str] = "bandwidth"
    """The setting that chooses this kind, and that more neighbours need a larger value of."""

    is_stated: ClassVar[bool] = False
    """Whether the scale and the limit are the caller's word, and so may be wrong."""

    def __init__(self, dim: int | None, alpha: Any) -> None:
        power = as_finite(alpha, "alpha")
        if power.ndim or abs(power) > LARGEST_ALPHA:
            raise InputError(f"alpha must be one number from −2 to 2, usually from 0 to 1, not {alpha!r}.")
        self.dim = dim
        self.alpha = float(power)
        self._period: Array | None = None

    @abstractmethod
    def assemble(self, points: Array | None, sampled: bool) -> Assembly:
        """The weights on these points. They are a random sample, or else the nodes of a quadrature rule."""

    @property
    @abstractmethod
    def limit(self) -> Limit | None:
        """The continuum equation that the graph tends to."""

    def limit_for(self, method: Method) -> Limit | None:
        """`limit`, or None if it is not known what this method tends to on this graph."""
        return None if method.needs_kernel and self.profile is None else self.limit

    @classmethod
    def usual_settings(cls, limit: Limit, dim: int) -> list[dict[str, Any]]:
        """The settings, but for the size, of each graph of this kind that people build and that tends to `limit`."""
        return []

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that make this kind again."""
        return {name: getattr(self, name) for name in self.setting_names}

    @property
    def period(self) -> Array | None:
        """The period of each coordinate, with inf where there is none. It is the domain's, and so is no setting."""
        return self._period

    def with_period(self, period: Array | None) -> Kind:
        """The same kind, for points with this period."""
        other = copy.copy(self)
        vars(other)["_period"] = period
        return other

    @property
    def profile(self) -> Kernel | None:
        """The kernel by which the weights fall with distance."""
        return self.settings.get("kernel")

    @property
    def radius(self) -> float | None:
        """The length of the longest edges, if it does not depend on the sample."""
        return None

    def typical_bandwidth(self, n: int) -> float | None:
        """The length in the scale of a graph on n nodes: that of its kernel where ρ = 1."""
        return self.radius

    def forecast_neighbours(self, n: int, density: float) -> float:
        """About how many neighbours a node has among n, where the density has this value."""
        return min(n, USUAL_NEIGHBOURS)

    def describe_size(self) -> str | None:
        """The size for a reader, as in "k = 30"."""
        return (
            describe_setting(self.size_name, self.settings[self.size_name]) if self.size_name in self.settings else None
        )

    def replace(self, **settings: Any) -> Kind:
        """The same kind with some other settings."""
        make: Callable[..., Kind] = type(self)
        return make(dim=self.dim, **(self.settings | settings)).with_period(self.period)

    def widened(self, factor: float) -> Kind | None:
        """The same kind with edges that are `factor` times as long, if there is one."""
        return None

    def undecided_nodes(self, points: Array) -> Array:
        """Marks the nodes at which another program may rightly have other edges, since the recipe leaves a choice."""
        return np.zeros(len(points), bool)

    def on_part(self, matrix: Callable[[], Any], nodes: Array) -> Kind:
        """The kind for some of the nodes of a graph, whose weights `matrix()` gives."""
        return self

    def joining_advice(self, pieces: Array, space: Tree | Cloud | None) -> tuple[str, float | None]:
        """What would join a graph with these pieces, and the least radius that does, if that is known."""
        return "Add edges between the pieces", None

    def sums_at(self, space: Tree | Cloud | None, targets: Array, terms: Array) -> Array:
        """Σ_y W_xy terms(y) at points x that are not nodes, for the W of the `Assembly`."""
        raise InputError("Only an ε-graph has weights at points that are not nodes. Use Graph(points, eps).")

    def log_constants(self) -> dict[str, float]:
        """The logarithm of each constant in the weights and the scale that another solver may have left out."""
        return {}

    def log_written_ratio(self, normalised_kernel: bool, rescaled_weights: bool) -> float:
        """The logarithm of another solver's weights over these, if it leaves out the parts that a convention names."""
        return 0.0
