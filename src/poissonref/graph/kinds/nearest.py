"""The kNN graph: w_xy = η(|x − y| / r_x) for the k nearest y, with r_x the distance to the k-th, made symmetric."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from ...base.arrays import Array, as_count
from ...base.errors import InputError
from ...base.names import excerpt, suggest
from ...problem.limit import Limit
from ..kernels import CONSTANT, Kernel, as_kernel, log_ball_volume
from ..memory import require_memory
from ..neighbours.cloud import Cloud
from ..rows import Rows, index_type
from ..weights.stored import StoredWeights
from .kind import USUAL_KERNELS, Assembly, Kind

SYMMETRISATIONS = {
    "either": lambda directed, reverse: directed.maximum(reverse),
    "mean": lambda directed, reverse: (directed + reverse) / 2,
    "both": lambda directed, reverse: directed.minimum(reverse),
}
BANDWIDTHS = ("own", "geometric")

TIE = 1e-9
"""Two distances that agree to this share are equal, as far as another program's rounding goes."""

MOST_TIED = 24
"""The further neighbours that are searched for a tie with the k-th. A cubic lattice often has so many."""

SHORTEST = 1e-150
"""The squares of shorter distances underflow, and so would all be ties."""

PLAIN_BYTES = 40.0
WEIGHTED_BYTES = 100.0
"""What each of the nk directed edges takes while the graph is built, with weights of 1 and with others."""


class Nearest(Kind):
    """Each point is joined to its `k` nearest others. The kernel's profile is taken as it is written."""

    title = "kNN graph"
    setting_names = ("k", "kernel", "symmetrise", "bandwidth", "alpha")
    size_name = "k"
    dim: int

    def __init__(
        self,
        dim: int,
        k: int,
        kernel: Any = "uniform",
        symmetrise: str = "either",
        bandwidth: str = "own",
        alpha: float = 0.0,
    ) -> None:
        super().__init__(dim, alpha)
        self.k = as_count(k, "k")
        self.kernel: Kernel = as_kernel(kernel, dim)
        self.symmetrise = _one_of(symmetrise, "symmetrise", tuple(SYMMETRISATIONS))
        self.bandwidth = _one_of(bandwidth, "bandwidth", BANDWIDTHS)

    @property
    def limit(self) -> Limit:
        """The radius is h ρ^(−1/d), which turns ρ² into ρ^(1 − 2/d). The degrees are even, so an α changes nothing."""
        return Limit(1 - 2 / self.dim, 1)

    @classmethod
    def usual_settings(cls, limit: Limit, dim: int) -> list[dict[str, Any]]:
        if limit != cls(dim, k=1).limit:
            return []
        return [
            {"kernel": kernel, "symmetrise": symmetrise, "bandwidth": bandwidth}
            for bandwidth in BANDWIDTHS
            for symmetrise in SYMMETRISATIONS
            for kernel in USUAL_KERNELS
            if (kernel, bandwidth) != ("uniform", "geometric")  # Weights of 1 have no bandwidth.
        ]

    def typical_bandwidth(self, n: int) -> float:
        return math.exp(self._log_h(n))

    def _log_h(self, n: int) -> float:
        return (math.log(self.k / n) - log_ball_volume(self.dim)) / self.dim

    def forecast_neighbours(self, n: int, density: float) -> float:
        return self.k

    def assemble(self, points: Array | None, sampled: bool) -> Assembly:
        """With h = (k / nω)^(1/d) and σ = ∫z₁²η, the scale is 2 / (σ(n − 1)h^(d+2))."""
        assert points is not None
        n = len(points)
        k = self.k
        dim = self.dim
        if k >= n:
            raise InputError(f"k = {k} needs more than {k} nodes, but there are {n}. Use a smaller k.")
        plain = self.kernel.shape == CONSTANT and self.symmetrise != "mean"
        size = (PLAIN_BYTES if plain else WEIGHTED_BYTES) * n * k
        require_memory(size, f"A graph of {n:,} nodes with k = {k:,}", "Use a smaller k, or an ε-graph.")

        cloud = Cloud(points, self.period)
        neighbours, distances = _other_points(cloud, k)
        radii = distances[:, -1].copy()  # A view would keep all the distances alive.
        if radii.max() < SHORTEST and (radii.any() or 0 < np.ptp(points, axis=0).max() < SHORTEST):
            raise InputError("The nodes have distances below 1e-150, whose squares underflow. Use smaller units.")
        values = np.ones(n * k, bool) if plain else self._directed_weights(neighbours, distances).ravel()
        del distances  # They take more memory than the graph will.
        starts = np.arange(0, n * k + 1, k, dtype=index_type(2 * n * k))
        directed = sparse.csr_array((values, neighbours.ravel(), starts), shape=(n, n))
        weights = SYMMETRISATIONS[self.symmetrise](directed, directed.T)

        log_h = self._log_h(n)
        log_sigma = math.log(self.kernel.sigma) + self.kernel.log_integral
        return Assembly(
            StoredWeights(Rows.from_scipy(weights)),
            cloud.order,
            unit=1.0,
            loops=0.0,
            scale=2 / (n - 1) * math.exp(-log_sigma - (dim + 2) * log_h),
            typical_degree=k * math.exp(self.kernel.log_integral - log_ball_volume(dim)),
            space=cloud,
            volumes=(radii / (radii.max() or 1.0)) ** dim + np.finfo(float).tiny ** 0.5,  # Positive for duplicates too.
            bandwidths=radii,
        )

    def _directed_weights(self, neighbours: Array, distances: Array) -> Array:
        radii = distances[:, -1]
        widths = radii[:, None] if self.bandwidth == "own" else np.sqrt(radii[:, None]) * np.sqrt(radii[neighbours])
        with np.errstate(divide="ignore"):
            t = np.divide(distances, widths, out=np.zeros_like(distances), where=distances > 0)
        return self.kernel.continued(t)

    def widened(self, factor: float) -> Kind:
        return self.replace(k=max(round(self.k * factor**self.dim), 1))

    def undecided_nodes(self, points: Array) -> Array:
        """Those with a tie for their k-th neighbour, and the candidates for it."""
        cloud = Cloud(points, self.period)
        undecided = np.zeros(cloud.n, bool)
        if self.k + 1 < cloud.n:
            neighbours, distances = _other_points(cloud, min(self.k + MOST_TIED, cloud.n - 1))
            radii = distances[:, [self.k - 1]]
            is_candidate = abs(distances - radii) <= TIE * radii
            has_tie = is_candidate[:, self.k]
            undecided[cloud.order[has_tie]] = True
            undecided[cloud.order[neighbours[is_candidate & has_tie[:, None]]]] = True
        return undecided

    def joining_advice(self, pieces: Array, space: Any) -> tuple[str, None]:
        more_edges = ', or symmetrise="either"' if self.symmetrise == "both" else ""
        return f"Use a k above {self.k}{more_edges}", None

    def log_constants(self) -> dict[str, float]:
        return {"σ": math.log(self.kernel.sigma) + self.kernel.log_integral, "k": math.log(self.k)}


def _other_points(cloud: Cloud, k: int) -> tuple[Array, Array]:
    """The k nearest other points to each point, and their rising distances."""
    found, distances = cloud.k_nearest(cloud.points, k + 1)
    itself = found == np.arange(cloud.n)[:, None]
    itself[~itself.any(axis=1), -1] = True  # A point with more than k duplicates may be missing from its own list.
    return found[~itself].reshape(-1, k), distances[:, 1:]  # Whichever was dropped, its distance was zero.


def _one_of(value: Any, name: str, known: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"Unknown {name} {excerpt(value)}. {suggest(value, known)}")
    return value
