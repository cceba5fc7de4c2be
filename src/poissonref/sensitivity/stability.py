"""How much the solution changes when the sources do: ‖u_μ − u_ν‖_L¹ ≤ C · W₁(μ, ν)."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, Immutable, as_positive, format_point, frozen
from ..base.compiled import serial_blas
from ..base.errors import InputError
from ..base.periodic import periodic_tree
from ..base.public import public
from ..comparison.scores.nodes import require_matching
from ..comparison.scores.norms import lp_norm, ratio
from ..comparison.table import Table, Tabular, plain
from ..continuum.solve import solve_limit
from ..graph.graph import Graph
from ..problem.labels.measure import Measure
from ..problem.labels.sources import Sources
from ..problem.problem import Problem
from ..transport.distance import balanced, difference, wasserstein
from .moves import direct, lengths
from .sketch import Sketch
from .vanishing import growth_at_zeros
from .worst_move import WorstMove, worst_move

OWN_MOVES = 8  # If the given sources beat the search, it starts again from this many of their moves.
SHRINKING = (1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5)  # Of the default resolution, until the constant covers the given sources.


@public
class Stability(Immutable, Tabular):
    """Both sides of ‖u_μ − u_ν‖_L¹ ≤ C · W₁(μ, ν) for two sets of sources, and the best C. `stability` makes it.

    Parameters
    ----------
    problem, other
        The same problem with the sources μ and with the sources ν.
    graph, tol, resolution
        As for `stability`.

    Attributes
    ----------
    distance
        W₁(μ, ν), with its `error_bound`.
    change
        ‖u_μ − u_ν‖_L¹, summed over the classes.
    graph_change
        The same in ℓ¹ on the graph, or None without one.

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0.2, 0.9], [1, -1]))
    >>> pr.stability(problem, pr.Sources([0.3, 0.9], [1, -1])).worst_move.round(1)
    array([[0.5],
           [0.5]])
    """

    def __init__(
        self, problem: Problem, other: Problem, graph: Graph | None, tol: float | None, resolution: float | None
    ) -> None:
        self.problem = problem
        self._resolution = resolution
        self.distance = wasserstein(problem, other)
        pair = [problem, other]
        if isinstance(problem.sources, Sources) and isinstance(other.sources, Sources):
            # One solve for the difference keeps its relative accuracy, however short the moves.
            pair = [
                problem.replace(sources=balanced(*difference(problem.sources, other.sources, problem.domain.period)))
            ]
        self._difference = pair[0].sources if len(pair) == 1 else None
        self.graph_change = None if graph is None else _change_on(graph, pair)
        first, *second = (solve_limit(each, tol, radius=0) for each in pair)
        self.change = float(first.norm(1, other=second[0] if second else None))

    @property
    def ratio(self) -> float:
        """change / distance, which is NaN if nothing moved."""
        return ratio(self.change, self.distance)

    @property
    def graph_ratio(self) -> float | None:
        """graph_change / distance."""
        return None if self.graph_change is None else ratio(self.graph_change, self.distance)

    @property
    def constant(self) -> float:
        """The best C in change ≤ C · distance, over all moves no shorter than `resolution`. It is found on first use.

        It is never below `ratio`, unless the sources move less than a given resolution, or W₁ has an `error_bound`.
        With a singular corner there is no C for all moves, and this warns unless a resolution was given.
        """
        if self.growth and self._resolution is None:
            advice = " Pass resolution= to choose that length." if self.resolution else ""
            warnings.warn(self._caveat() + advice, stacklevel=3)
        return self._worst.constant

    @property
    def worst_move(self) -> Array:
        """The two points z, z′ between which a move reaches `constant`. Across a seam, one lies beyond the box."""
        return self._worst.ends

    @property
    def resolution(self) -> float:
        """The shortest move that `constant` covers: 0 unless one was given or there may be a singular corner."""
        return self._worst.resolution

    @property
    def growth(self) -> float:
        """The constant grows like resolution^−growth. This is 0 unless there is a singular corner.

        It is NaN if no corner is known, but the density jumps inside cells, where the search cannot tell.
        """
        return self._worst.growth

    def to_dict(self) -> dict[str, Any]:
        """Every figure, in the types of JSON.

        Returns
        -------
        dict
        """
        names = ("distance", "change", "ratio", "graph_change", "graph_ratio", "worst_move", "resolution", "growth")
        bound = {"distance_bound": self.distance.error_bound, "constant": self._worst.constant}
        return plain({name: getattr(self, name) for name in names} | bound)

    def __repr__(self) -> str:
        return f"Stability(distance={self.distance.describe()}, change={self.change:.4g}, ratio={self.ratio:.4g})"

    @cached_property
    def _worst(self) -> WorstMove:
        growth, ends = growth_at_zeros(self.problem)
        if growth >= 1 or (growth and self._resolution is None):
            return WorstMove(np.inf, frozen(ends), self._resolution or 0.0, growth)
        worst = self._searched()
        return worst._replace(growth=max(growth, worst.growth)) if growth else worst

    def _searched(self) -> WorstMove:
        with serial_blas:
            sketch = Sketch(self.problem.fitted)
        own = self._own_moves
        worst = worst_move(sketch, self._resolution, own[:0])
        if not self._covered:
            return worst
        # The true W₁ may be as large as this, so the true ratio is at least that.
        measured = ratio(self.change, self.distance + self.distance.error_bound)
        for shrink in SHRINKING if worst.growth and self._resolution is None else SHRINKING[:1]:
            if measured > worst.constant:
                worst = worst_move(sketch, self._resolution, own[:OWN_MOVES], shrink)
        return worst._replace(constant=measured) if measured > worst.constant else worst

    @cached_property
    def _own_moves(self) -> Array:
        """From each atom that gains weight to the nearest that loses any, with the greatest likely effects first."""
        moves = [np.zeros((0, 2, self.problem.domain.ambient))]
        masses = [np.zeros(0)]
        if self._difference is None:
            return moves[0]
        points = self._difference.points
        period = self.problem.domain.period
        for column in self._difference.weights.T:
            if column.any():
                nearest = periodic_tree(points[column < 0], period).query(points[column > 0])[1]
                moves.append(direct(np.stack([points[column > 0], points[column < 0][nearest]], axis=1), period))
                masses.append(column[column > 0])
        found = np.concatenate(moves)
        coefficients = self.problem.density(found[:, 0]) ** self.problem.limit.coefficient
        return found[np.argsort(-np.concatenate(masses) * lengths(found) / coefficients)]

    @property
    def _covered(self) -> bool:
        """Whether the constant has to hold for the given sources: none of them moves less than a given resolution."""
        if self._resolution is None:
            return True
        return self._difference is not None and bool((lengths(self._own_moves) >= self._resolution).all())

    def _caveat(self) -> str:
        covered = f"This constant covers the moves no shorter than {self.resolution:.3g}."
        if growth_at_zeros(self.problem)[0]:
            cause = "No constant holds for all moves, because the ratio has no bound where the density vanishes."
            return cause if np.isinf(self._worst.constant) else f"{cause} {covered}"
        if np.isnan(self.growth):
            return (
                "The density jumps inside cells. If a jump has a corner, or meets another or the boundary, no "
                f"constant holds for all moves. {covered}"
            )
        return (
            "No constant holds for all moves, because of a re-entrant corner of the domain or of the density's jumps: "
            f"there the ratio grows like length^−{self.growth:.2g}. {covered}"
        )

    def _notes(self) -> list[str]:
        notes = [self._caveat()] if self.growth else []
        if self.ratio > self._worst.constant:
            cause = "W₁ is known only within its bound" if self._covered else "they move less than the resolution"
            notes.append(f"The ratio of these sources is above the constant, because {cause}.")
        return notes

    def _table(self) -> Table:
        rows = [("continuum (L¹)", self.change, self.ratio)]
        start, end = self.worst_move
        digits = int(np.ceil(-np.log10(np.linalg.norm(end - start)))) + 1
        return Table(
            "Stability of the solution when the sources change",
            ("", "change", "change / W₁"),
            rows + ([] if self.graph_change is None else [("graph (ℓ¹)", self.graph_change, self.graph_ratio)]),
            [
                ("W₁ between the sources", self.distance.describe()),
                ("best constant", self._worst.constant),
                ("reached by the move", " to ".join(format_point(z.round(digits) + 0.0) for z in (start, end))),
            ],
            self._notes(),
        )


def _change_on(graph: Graph, pair: list[Problem]) -> float:
    first, *second = (graph.poisson(problem).reshape(graph.n, -1) for problem in pair)
    return lp_norm(first - sum(second), 1, graph.masses)


@public
def stability(
    problem: Problem,
    sources: Sources | Measure,
    graph: Graph | None = None,
    *,
    tol: float | None = None,
    resolution: float | None = None,
) -> Stability:
    """Measure both sides of ‖u_μ − u_ν‖_L¹ ≤ C · W₁(μ, ν), and find the best C.

    That is the supremum of ‖G(·, z) − G(·, z′)‖_L¹ / |z − z′| over pairs of points, where G is the Green's function.

    Parameters
    ----------
    problem
        The domain, the density and the sources μ. The labels of its method must be sources, as in Poisson learning.
    sources
        The other sources, ν.
    graph
        A graph on which the change is measured too, in ℓ¹.
    tol
        The relative accuracy of the change, as for `solve`.
    resolution
        The length of the shortest move that C has to cover. By default it covers all, or at a singular corner all down
        to 0.001 of the domain's diameter (0.01 in a solid).

    Returns
    -------
    Stability

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0.2, 0.9], [1, -1]))
    >>> result = pr.stability(problem, pr.Sources([0.3, 0.9], [1, -1]))
    >>> round(result.ratio, 3), round(result.constant, 3)
    (0.356, 0.5)
    """
    if not isinstance(problem, Problem):
        raise InputError(f"stability takes a Problem first, not {type(problem).__name__}.")
    if not problem.method.has_sources:
        raise InputError(
            f"stability measures the effect of moving sources, and {problem.method.title} has none. State the "
            "problem without a method, which makes it Poisson learning."
        )
    problem.domain.require_mesh("The stability constant", "W₁ is had from wasserstein, and u from solve.")
    if not isinstance(sources, Sources | Measure):
        raise InputError(f"The other sources must be Sources or a Measure, not {type(sources).__name__}.")
    if graph is not None:
        require_matching(graph, problem)
    resolution = None if resolution is None else as_positive(resolution, "resolution")
    return Stability(problem, problem.replace(sources=sources), graph, tol, resolution)
