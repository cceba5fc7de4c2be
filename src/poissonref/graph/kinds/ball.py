"""The ε-graph: w_xy = ε⁻ᵈ η(|x − y| / ε), with ∫η = 1."""

import math
from typing import Any

import numpy as np

from ...base.arrays import Array, as_positive
from ...base.errors import InputError
from ...base.given_period import require_within_half
from ...base.periodic import half_period
from ...problem.limit import Limit
from ..kernels import Kernel, as_kernel, log_ball_volume
from ..neighbours.box_tree import MOST_COORDINATES, BoxTree
from ..neighbours.cloud import Cloud
from ..neighbours.pieces import joining_distance
from ..neighbours.reach import reach
from ..neighbours.tree import Tree
from ..weights.kernel_sums import kernel_sums, search_space, unstored_weights
from ..weights.marked import MarkedWeights
from ..weights.packed.weights import packed
from ..weights.smooth.quick import quickened
from ..weights.stored import StoredWeights
from ..weights.unstored import UnstoredWeights
from ..weights.weights import Weights
from .kind import LARGEST_ALPHA, USUAL_KERNELS, Assembly, Kind

STORAGES = ("auto", "stored", "unstored")

TIE = 1e-9
"""An advised ε is rounded up past a distance that is this close below it, since some kernels vanish at exactly ε."""

FEW_NODES = 500_000
FEW_EDGES = 1e7
"""SciPy's tree builds a graph of up to this size in less time than the loops of a `BoxTree` take to compile."""

PROBES = 16
"""The nodes on which the number of edges is estimated."""

LOG_RANGE = 600
"""Floats reach e^±708. The factor ε^−(d+2) must leave room in that for the sums that it multiplies."""


class Ball(Kind):
    """Every pair within `eps` is joined, and each node to itself. `storage` trades time against memory."""

    title = "ε-graph"
    setting_names = ("eps", "kernel", "alpha")
    size_name = "eps"
    dim: int

    def __init__(
        self, dim: int, eps: float, kernel: Any = "uniform", alpha: float = 0.0, storage: str = "auto"
    ) -> None:
        super().__init__(dim, alpha)
        if storage not in STORAGES:
            raise InputError(f"storage must be one of {', '.join(map(repr, STORAGES))}, not {storage!r}.")
        self.eps = as_positive(eps, "eps")
        self.kernel: Kernel = as_kernel(kernel, dim)
        self._storage = storage

    @property
    def limit(self) -> Limit:
        """The degrees tend to nρ, so an α takes ρ^2α from the coefficient and from the centring."""
        return Limit(2 - 2 * self.alpha, 2 - 2 * self.alpha)

    @classmethod
    def usual_settings(cls, limit: Limit, dim: int) -> list[dict[str, Any]]:
        alpha = 1 - limit.coefficient / 2
        if limit.centring != limit.coefficient or abs(alpha) > LARGEST_ALPHA:
            return []
        return [{"kernel": kernel, "alpha": alpha} for kernel in USUAL_KERNELS]

    @property
    def radius(self) -> float:
        return self.eps

    def forecast_neighbours(self, n: int, density: float) -> float:
        log_share = math.log(density) + log_ball_volume(self.dim) + self.dim * math.log(self.eps)
        return n * math.exp(min(log_share, 0.0))

    def assemble(self, points: Array | None, sampled: bool) -> Assembly:
        """The scale is 2 / (σε²(n − 1)). A quadrature rule has no sampling bias to correct, and takes n for n − 1."""
        assert points is not None
        require_within_half(self.eps, "eps", self.period)
        log_unit = -self.dim * math.log(self.eps) - self.kernel.log_integral
        if abs(log_unit) + 2 * abs(math.log(self.eps)) > LOG_RANGE:
            raise InputError(
                f"With eps = {self.eps:g} in {self.dim} dimensions, the factor ε^−(d+2) is past the range of floats. "
                "Give the intrinsic dimension as dim, or use units in which eps is nearer to 1."
            )
        space = self._space(points)
        others = len(points) - 1 if sampled else len(points)
        return Assembly(
            self._weights(space),
            space.order,
            unit=math.exp(log_unit),
            loops=float(self.kernel.profile(0.0)),
            scale=2 / (self.kernel.sigma * self.eps**2 * others),
            typical_degree=len(points),
            space=space,
        )

    def _space(self, points: Array) -> Tree | Cloud:
        """The structure that finds the edges."""
        coordinates = points.shape[1]
        is_forced = self._storage == "unstored"
        if is_forced and coordinates > MOST_COORDINATES:
            raise InputError(
                f'storage="unstored" needs at most {MOST_COORDINATES} coordinates, not {coordinates}. Use "auto".'
            )
        if 3 < coordinates <= MOST_COORDINATES and (is_forced or self._is_slow_in_a_cloud(points)):
            return BoxTree(points, self.period)
        return search_space(points, self.period)

    def _is_slow_in_a_cloud(self, points: Array) -> bool:
        """Whether there are many edges, to judge by a few nodes, or a period, which slows SciPy's tree tenfold."""
        from scipy.spatial.distance import cdist

        n = len(points)
        if n > FEW_NODES or self.period is not None:
            return True
        share = np.mean(cdist(points[:: 1 + n // PROBES], points) <= self.eps)
        return bool(share * n**2 > FEW_EDGES)

    def _weights(self, space: Tree | Cloud) -> Weights:
        limits = reach(self.kernel, self.eps, space)
        weights: UnstoredWeights | MarkedWeights
        if isinstance(space, Tree):
            weights = unstored_weights(space, self.kernel, limits)
            if self._storage != "stored" and (quick := quickened(weights)) is not None:
                return quick
        elif isinstance(space, BoxTree):
            weights = MarkedWeights(space, self.kernel, limits)
        else:
            return StoredWeights(space.edges(self.kernel, limits))
        store = self._storage == "stored" or (self._storage == "auto" and weights.is_worth_storing())
        if store and isinstance(weights, UnstoredWeights):
            return packed(weights) or weights.store()
        return weights.store() if store else weights

    def widened(self, factor: float) -> Kind | None:
        """No wider than half a period."""
        widest = half_period(self.period)
        if factor > 1 and self.eps >= widest:
            return None
        return self.replace(eps=min(float(f"{factor * self.eps:.2g}"), widest))

    def joining_advice(self, pieces: Array, space: Any) -> tuple[str, float | None]:
        joining = max(joining_distance(pieces, space.nearest_foreign) / self.kernel.support, self.eps)
        last_digit = 10.0 ** (math.floor(math.log10(joining)) - 3)
        rounded_up = (math.floor(joining / last_digit * (1 + TIE)) + 1) * last_digit
        widest = half_period(self.period)
        if joining > widest:
            return "No eps up to half a period joins them. Use more nodes", None
        if rounded_up > widest:
            return f"Use eps = {widest:.10g}, which is half a period", joining
        return f"Use eps = {rounded_up:.4g} or more, which would join them", joining

    def sums_at(self, space: Any, targets: Array, terms: Array) -> Array:
        return kernel_sums(space, targets, self.kernel, self.eps, terms)

    def log_constants(self) -> dict[str, float]:
        return {
            "σ": math.log(self.kernel.sigma),
            "ε^d": self.dim * math.log(self.eps),
            "ε²": 2 * math.log(self.eps),
            "∫η (the kernel's integral)": self.kernel.log_integral,
        }

    def log_written_ratio(self, normalised_kernel: bool, rescaled_weights: bool) -> float:
        without_power = 0.0 if rescaled_weights else self.dim * math.log(self.eps)
        without_integral = 0.0 if normalised_kernel else self.kernel.log_integral
        return (without_power + without_integral) * (1 - 2 * self.alpha)
