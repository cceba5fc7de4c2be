"""The Wasserstein-1 distance between signed measures."""

from typing import TYPE_CHECKING

import numpy as np

from ..base.arrays import Array, as_count
from ..base.errors import InputError
from ..base.named_columns import class_order
from ..base.public import public
from ..problem.sources import Sources
from .least_cost import MAX_ATOMS, least_cost

if TYPE_CHECKING:
    from ..problem.measure import Measure
    from ..problem.problem import Problem

ATOMS = 2000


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
        return self._error_bound

    def describe(self) -> str:
        """The value for a reader, with its bound unless it is exact."""
        return f"{self:.4g} ± {self.error_bound:.2g}" if self.error_bound else f"{self:.4g}"


@public
def wasserstein(a: "Sources | Problem | Measure", b: "Sources | Problem | Measure", atoms: int = ATOMS) -> Distance:
    """W₁(a⁺ + b⁻, a⁻ + b⁺): the least ∫|x − y| dπ that turns a into b. It adds over the columns.

    Between two `Sources` it is exact. A `Problem` stands for its sources, and lends its domain to a `Measure` on the
    other side. A density or a polyline is replaced by about `atoms` atoms, and `error_bound` covers the change.
    """
    count = as_count(atoms, "atoms", least=2, most=MAX_ATOMS // 2)
    (first, first_bound), (second, second_bound) = _as_atoms(a, b, count), _as_atoms(b, a, count)
    points, weights = difference(first, second)
    return Distance(sum(least_cost(points, column) for column in weights.T), first_bound + second_bound)


def difference(a: Sources, b: Sources) -> tuple[Array, Array]:
    """The distinct points of a and b, and the weights of a − b on them, with shape (points, columns)."""
    if a.points.shape[1] != b.points.shape[1]:
        raise InputError(f"{a!r} and {b!r} have different numbers of coordinates. Give both in the same space.")
    first, second = (sources.weights.reshape(len(sources), -1) for sources in (a, b))
    if first.shape[1] != second.shape[1]:
        raise InputError(
            f"One set of sources has {first.shape[1]} columns of weights and the other {second.shape[1]}. "
            "Give both the same classes."
        )
    if order := class_order(b.classes, a.classes):
        second = second[:, order]
    points, index = np.unique(np.concatenate([a.points, b.points]) + 0.0, axis=0, return_inverse=True)
    totals = np.zeros((2, len(points), first.shape[1]))
    np.add.at(totals[0], index.ravel()[: len(a)], first)
    np.add.at(totals[1], index.ravel()[len(a) :], second)
    return points, totals[0] - totals[1]


def coarsened(sources: Sources, count: int) -> tuple[Sources, float]:
    """`sources` gathered on at most `count` points, and the cost of gathering them, which bounds W₁."""
    from scipy.spatial import KDTree

    if len(sources) <= count:
        return sources, 0.0
    weights = sources.weights.reshape(len(sources), -1)
    sizes = abs(weights).sum(axis=1)
    # Systematic sampling along the leaves of a k-d tree spreads the centres evenly by mass.
    order = KDTree(sources.points).indices
    running = np.cumsum(sizes[order])
    centres = sources.points[np.unique(order[np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])])]
    gaps, owner = KDTree(centres).query(sources.points)
    gathered = np.stack([np.bincount(owner, column, len(centres)) for column in weights.T], axis=1)
    return balanced(centres, gathered, sources.classes), float(sizes @ gaps)


def balanced(points: Array, weights: Array, classes: tuple | None = None) -> Sources:
    """Sources from columns of weights whose sums are zero but for the rounding of a cancellation."""
    sizes = abs(weights)
    shares = np.divide(sizes, sizes.sum(axis=0), out=np.zeros_like(sizes), where=sizes > 0)
    two_signs = (weights > 0).any(axis=0) & (weights < 0).any(axis=0)
    for _ in range(2):
        weights = weights - shares * weights.sum(axis=0)
    return Sources(points, weights * two_signs, classes)


def _as_atoms(given: object, other: object, count: int) -> tuple[Sources, float]:
    from ..problem.measure import Measure
    from ..problem.problem import Problem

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
