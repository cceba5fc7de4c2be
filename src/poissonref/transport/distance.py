"""The Wasserstein-1 distance between signed measures."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, as_count
from ..base.balance import without_imbalance
from ..base.errors import InputError
from ..base.given_period import as_period, describe_period, is_same_period
from ..base.named_columns import class_order
from ..base.periodic import wrapped
from ..base.public import public
from ..problem.labels.sources import Sources
from .least_cost import MAX_ATOMS, least_cost

if TYPE_CHECKING:
    from ..problem.labels.measure import Measure
    from ..problem.problem import Problem

ATOMS = 2000
"""The atoms that stand for a density by default. In the plane they are within about 1% of the diameter of it."""

_MOST_ATOMS = MAX_ATOMS // 4  # Each of the two measures may have a positive and a negative part.


class Distance(float):
    """A float that also knows `error_bound`: the true distance is no further from it than that."""

    __slots__ = ("_error_bound",)
    _error_bound: float

    def __new__(cls, value: float, error_bound: float = 0.0) -> "Distance":
        distance = super().__new__(cls, value)
        distance._error_bound = float(error_bound)
        return distance

    @property
    def error_bound(self) -> float:
        """The most by which the true distance differs from this one. It is 0 if the distance is exact."""
        return self._error_bound

    def describe(self) -> str:
        """The value for a reader, with its bound unless it is exact."""
        return f"{self:.4g} ± {self.error_bound:.2g}" if self.error_bound else f"{self:.4g}"


@public
def wasserstein(
    a: "Sources | Problem | Measure",
    b: "Sources | Problem | Measure",
    atoms: int = ATOMS,
    *,
    period: ArrayLike | None = None,
) -> Distance:
    """The Wasserstein-1 distance between two signed measures of total zero,

        W₁(a, b) = min ∫ |x − y| dπ(x, y) = max ∫ φ d(a − b).

    The minimum is over the plans π that carry a⁺ + b⁻ to a⁻ + b⁺, and the maximum is over the 1-Lipschitz functions φ.
    The distance |x − y| is Euclidean, and on a periodic box it is that to the nearest copy. With several classes, W₁
    adds over the columns, which are paired by name.

    Parameters
    ----------
    a, b : Sources, Problem or Measure
        The two measures. A `Problem` stands for its sources, and lends its domain to a `Measure` on the other side.
    atoms : int, default 2000
        About how many atoms replace a density or a polyline.
    period : array_like, optional
        The period of each coordinate, with inf where there is none. A `Problem` brings that of its domain.

    Returns
    -------
    float
        The distance, with an attribute `error_bound` that covers the replacement by atoms. Between two `Sources` the
        distance is exact, in any units, and the bound is 0.

    Raises
    ------
    InputError
        If the measures differ in their coordinates, periods or classes, or need a plan between more than 200,000 atoms.
    ConvergenceError
        If the plan could not be shown to be optimal.

    Examples
    --------
    A label of weight 1 moves by (0.3, 0.4), and the other stays.

    >>> import poissonref as pr
    >>> before = pr.Sources([[0, 0], [2, 0]], [1, -1])
    >>> after = pr.Sources([[0.3, 0.4], [2, 0]], [1, -1])
    >>> distance = pr.wasserstein(before, after)
    >>> round(distance, 12), distance.error_bound
    (0.5, 0.0)
    """
    count = as_count(atoms, "atoms", least=2, most=_MOST_ATOMS)
    atoms_of_a, bound_of_a = _as_atoms(a, b, count)
    atoms_of_b, bound_of_b = _as_atoms(b, a, count)
    common = _common_period([a, b], as_period(period, atoms_of_a.points.shape[1]))
    points, weights = difference(atoms_of_a, atoms_of_b, common)
    cost = sum(least_cost(points, column, common) for column in weights.T)
    return Distance(cost, bound_of_a + bound_of_b)


def _common_period(measures: list[object], stated: Array | None) -> Array | None:
    """That of the problems among the measures, or else the stated one."""
    from ..problem.problem import Problem

    periods = [measure.domain.period for measure in measures if isinstance(measure, Problem)]
    if stated is not None:
        periods.append(stated)
    for other in periods[1:]:
        if not is_same_period(periods[0], other):
            raise InputError(
                f"W₁ needs one distance, but is given both {describe_period(periods[0])} and {describe_period(other)}. "
                "Pass problem.sources in place of a problem whose domain is not meant."
            )
    return periods[0] if periods else None


def difference(a: Sources, b: Sources, period: Array | None = None) -> tuple[Array, Array]:
    """The distinct points of a and b, and the weights of a − b on them, with shape (points, columns)."""
    if a.points.shape[1] != b.points.shape[1]:
        raise InputError(f"{a!r} and {b!r} have different numbers of coordinates. Give both in the same space.")
    weights_of_a = a.weights.reshape(len(a), -1)
    weights_of_b = b.weights.reshape(len(b), -1)
    if weights_of_a.shape[1] != weights_of_b.shape[1]:
        raise InputError(
            f"One set of sources has {weights_of_a.shape[1]} columns of weights and the other "
            f"{weights_of_b.shape[1]}. Give both the same classes."
        )
    if order := class_order(b.classes, a.classes):
        weights_of_b = weights_of_b[:, order]

    all_points = np.concatenate([a.points, b.points]) + 0.0  # Adding zero makes −0.0 the same point as 0.0.
    all_points = wrapped(all_points, all_points.min(axis=0, initial=np.inf), period)
    points, places = np.unique(all_points, axis=0, return_inverse=True)
    places_of_a, places_of_b = np.split(places.ravel(), [len(a)])
    # Each measure is summed on its own, so that what both have cancels exactly.
    return points, _summed(weights_of_a, places_of_a, len(points)) - _summed(weights_of_b, places_of_b, len(points))


def coarsened(sources: Sources, count: int) -> tuple[Sources, float]:
    """`sources` gathered on at most `count` points, and the cost of gathering them, which bounds W₁."""
    from scipy.spatial import KDTree

    if len(sources) <= count:
        return sources, 0.0
    weights = sources.weights.reshape(len(sources), -1)
    sizes = abs(weights).sum(axis=1)

    # Systematic sampling along the leaves of a k-d tree spreads the centres evenly by mass.
    order = KDTree(sources.points).indices
    running_mass = np.cumsum(sizes[order])
    marks = (np.arange(count) + 0.5) / count * running_mass[-1]
    chosen = np.unique(order[np.searchsorted(running_mass, marks)])
    centres = sources.points[chosen]

    moves, nearest_centres = KDTree(centres).query(sources.points)
    gathered = _summed(weights, nearest_centres, len(centres))
    return balanced(centres, gathered, sources.classes), float(sizes @ moves)


def balanced(points: Array, weights: Array, classes: tuple | None = None) -> Sources:
    """Sources from columns of weights whose sums are zero but for the rounding of a cancellation."""
    has_both_signs = (weights > 0).any(axis=0) & (weights < 0).any(axis=0)  # Any other column is only rounding.
    # The first pass may cancel most of a column, and leave its own rounding as an imbalance.
    weights = without_imbalance(without_imbalance(weights))
    return Sources(points, weights * has_both_signs, classes)


def _summed(weights: Array, places: Array, count: int) -> Array:
    """The sum of the rows of `weights` at each of `count` places."""
    return np.column_stack([np.bincount(places, column, count) for column in weights.T])


def _as_atoms(given: object, other: object, count: int) -> tuple[Sources, float]:
    """Atoms that stand for `given`, and a bound on W₁ between the two. `other` may lend its domain."""
    from ..problem.labels.measure import Measure
    from ..problem.problem import Problem

    has_no_points = isinstance(given, Sources) and not len(given)
    if has_no_points or (isinstance(given, Problem) and not given.is_given_by_points):
        raise InputError("W₁ measures sources, and regions, a boundary or data are none. Give labelled points.")
    if isinstance(given, Sources):
        if isinstance(other, Problem) and other.domain.dropped:
            given = Sources(other.domain.as_points(given.points, "The source point"), given.weights, given.classes)
        return given, 0.0
    if isinstance(given, Problem):
        return given.atoms(count)
    if not isinstance(given, Measure):
        raise InputError(f"wasserstein takes Sources or a Problem, not {type(given).__name__}.")
    if not isinstance(other, Problem):
        raise InputError("A Measure needs a domain. Pass Problem(domain, measure) in its place.")
    return other.replace(sources=given).atoms(count)
