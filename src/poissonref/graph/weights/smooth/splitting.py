"""A smooth kernel as a sum of parts, each of which has a quick product.

In the plane, η = P + S + N within the ball. The polynomial P in t² agrees with η at the rim, so it takes the cut, and
enters through whole cells. S then fades out so smoothly that a grid resolves it. N is needed only if η has a tip at
t = 0, as exp(−t) has: it is that tip, within a small radius. In space a fine enough grid would be too large, and most
of a ball is rim anyway. There one series stands for η, pair by pair.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev

from ....base.arrays import Array
from ...kernels import OTHER, Kernel, Profile
from ...neighbours.edges import Census
from ...neighbours.reach import Reach
from ...neighbours.tree import Tree
from .cell_polynomials import DEGREE
from .grid import SPILL, GridSums, grid_error, grid_shape
from .pair_sums import PairSums
from .series import ACCURACY, Series, fit, fit_until_faded, has_tip, is_smooth, matched, probes

RESOLUTIONS = (48, 68, 96, 136, 192, 272, 384)
"""Steps of the grid to one ε. Each has twice the nodes of the one before."""

MATCHED_STEPS = 3
"""A polynomial is matched to the profile over so many steps of the grid, which is about what the grid can see."""

TIP_STEPS = 32
TIP_DEGREE = 11
"""A tip is rounded off over so many steps by a polynomial of this degree in t², which leaves the grid under 1e-12."""

ROUNDING = 4e-15
"""No error is taken to be a smaller share of the values that are added up."""

# The measured costs of a product for one node, in units of one term of a series for one pair.
PAIR_COST = 14  # The distance, the cut and the two sums.
ROOT_COST = 6
RIM_SHARE = 0.75  # The points of leaves on the rim that are near enough to be tried.
CELLS_COST = 4  # Whole cells, for each point on the rim.
SPREADING_COST = 4000
GRID_NODE_COST = 800
BELL_COST = 24  # A pair in the exact product.
CALLABLE_COST = 100

GRID_NODES_A_POINT = 16
SMALL_GRID = 2**23
"""A grid with more nodes than both would take more memory than the rest of a solve, and over 250 MB."""

BELOW_ONE = 1 - 2**-53


class Splitting(NamedTuple):
    """The sum of the `parts` is W with its diagonal. Weights are off by at most `error`, up to `extent` times ε."""

    parts: list[Callable[[Array], Array]]
    error: float
    extent: float


def split(tree: Tree, kernel: Kernel, reach: Reach, census: Census) -> Splitting | None:
    """The quickest splitting, if the kernel is smooth and there is one that is quicker than the exact product."""
    last = 1.0 if reach.bound * reach.inverse > 1 else BELOW_ONE  # A profile that drops to 0 at 1 has no edge there.

    def profile(t: Array) -> Array:
        return kernel.profile(np.minimum(t, last))

    peak = float(profile(probes()).max())
    if kernel.shape == OTHER and not is_smooth(profile, ACCURACY * peak, tree.n * census.neighbours):
        return None

    cost = (CALLABLE_COST if kernel.shape == OTHER else BELL_COST) * (census.rim + census.inside)
    by_pairs = None
    fitted = fit_until_faded(profile, ACCURACY * peak)
    if fitted is not None and _pairs_cost(fitted[0], census) < cost:
        series, error = fitted
        cost = _pairs_cost(series, census)
        by_pairs = Splitting([PairSums(tree, reach, series)], error + ROUNDING * peak, 1.0)
    if reach.solid:
        return by_pairs
    return _on_a_grid(tree, profile, peak, reach, census, cost) or by_pairs


def _pairs_cost(series: Series, census: Census) -> float:
    pairs = RIM_SHARE * census.rim * series.radius + census.inside * series.radius**2
    return pairs / 2 * (PAIR_COST + len(series.coefficients) + ROOT_COST * series.rooted)


def _on_a_grid(
    tree: Tree, profile: Profile, peak: float, reach: Reach, census: Census, budget: float
) -> Splitting | None:
    """The splitting on the coarsest grid that is accurate, if it costs less than `budget`."""
    points = (tree.sorted_points()[:, :2] - tree.corners()[0, :2]) * math.sqrt(reach.inverse)
    sides = np.ptp(points, axis=0)
    most_nodes = max(GRID_NODES_A_POINT * tree.n, SMALL_GRID)
    is_pointed = has_tip(profile, ACCURACY * peak)
    for resolution in RESOLUTIONS:
        if (sides * resolution + 1).prod() > most_nodes:
            return None
        parts = _Parts(profile, peak, resolution, is_pointed)
        nodes = math.prod(grid_shape(sides, resolution))
        if nodes > most_nodes or SPREADING_COST + GRID_NODE_COST * nodes / tree.n + parts.cost(census) > budget:
            continue
        if (error := parts.error()) <= ACCURACY * peak:
            on_grid = GridSums(points, parts.smooth, resolution)
            return Splitting([on_grid, *parts.pair_sums(tree, reach)], error, 1 + SPILL / resolution)
    return None


class _Parts:
    """P, S and N for a grid of this resolution. P is None if the kernel has died out before the rim."""

    def __init__(self, profile: Profile, peak: float, resolution: int, is_pointed: bool) -> None:
        self._profile = profile
        self._peak = peak
        self._resolution = resolution
        width = MATCHED_STEPS / resolution

        self._rim = None
        if self._profile(1 - probes(width)).max() > ROUNDING * peak:
            polynomial: Chebyshev = matched(self._profile, 1.0, width, DEGREE).convert([0, 1])
            self._rim = Series(polynomial.coef, 1.0, rooted=False)

        self._tip_radius = TIP_STEPS / resolution
        self._tip = None
        if is_pointed:
            self._rounded = matched(self._profile, self._tip_radius, 2 * width, TIP_DEGREE)
            self._tip = fit(lambda t: self._profile(t) - self._rounded(t * t), self._tip_radius, ACCURACY * peak / 2)

    def smooth(self, t: Array) -> Array:
        """S."""
        values = self._profile(t)
        if self._tip is not None:
            within = t < self._tip_radius
            values[within] = self._rounded(t[within] ** 2)
        return values if self._rim is None else values - self._rim(t)

    def error(self) -> float:
        """The largest error of a weight. Cells add up P by its powers, whose rounding grows with their size."""
        size = self._peak if self._rim is None else max(self._peak, float(abs(self._rim(np.sqrt(2)))))
        of_tip = 0.0 if self._tip is None else self._tip[1]
        return grid_error(self.smooth, self._resolution) + of_tip + ROUNDING * size

    def cost(self, census: Census) -> float:
        """That of P and N."""
        on_rim = census._replace(inside=0)
        of_rim = 0.0 if self._rim is None else _pairs_cost(self._rim, on_rim) + CELLS_COST * census.rim
        return of_rim + (0.0 if self._tip is None else _pairs_cost(self._tip[0], census))

    def pair_sums(self, tree: Tree, reach: Reach) -> list[PairSums]:
        """The products with P and N."""
        of_rim = [] if self._rim is None else [PairSums(tree, reach, self._rim, whole_cells=True)]
        return of_rim + ([] if self._tip is None else [PairSums(tree, reach, self._tip[0])])
