"""How much the solution changes when the sources do: ‖u_μ − u_ν‖_L¹ ≤ C · W₁(μ, ν)."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, Immutable, as_positive, format_point
from ..base.errors import InputError
from ..base.public import public
from ..continuum.solve import solve
from ..graph.graph import Graph
from ..problem.labels.measure import Measure
from ..problem.labels.sources import Sources
from ..problem.problem import Problem
from ..transport.distance import balanced, difference, wasserstein
from .scores.nodes import require_matching
from .scores.norms import lp_norm, ratio
from .table import Table, Tabular, plain
from .worst_move import WorstMove, worst_move


@public
class Stability(Immutable, Tabular):
    """The effect of replacing the sources of a problem. See `stability`."""

    def __init__(
        self, problem: Problem, other: Problem, graph: Graph | None, tol: float | None, resolution: float | None
    ) -> None:
        self.problem = problem
        self._resolution = resolution
        self.distance = wasserstein(problem, other)
        pair = [problem, other]
        if isinstance(problem.sources, Sources) and isinstance(other.sources, Sources):
            # One solve for the difference keeps its relative accuracy, however short the moves.
            pair = [problem.replace(sources=balanced(*difference(problem.sources, other.sources)))]
        self.graph_change = None if graph is None else _change_on(graph, pair)
        self.change = float(solve(pair[0], tol).norm(1, other=solve(pair[1], tol) if len(pair) == 2 else None))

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

        A domain with a re-entrant corner has no C for all moves, and this warns unless a resolution was given.
        """
        if self.growth and self._resolution is None:
            warnings.warn(f"{self._caveat()} Pass resolution= to choose that length.", stacklevel=3)
        return self._worst.constant

    @property
    def worst_move(self) -> Array:
        """The two points z, z′ between which a move reaches `constant`."""
        return self._worst.ends

    @property
    def resolution(self) -> float:
        """The shortest move that `constant` covers: 0 unless one was given or the domain has a re-entrant corner."""
        return self._worst.resolution

    @property
    def growth(self) -> float:
        """The constant grows like resolution^−growth. This is 0 unless the domain has a re-entrant corner."""
        return self._worst.growth

    def to_dict(self) -> dict[str, Any]:
        """Every figure, in the types of JSON."""
        names = ("distance", "change", "ratio", "graph_change", "graph_ratio", "worst_move", "resolution", "growth")
        bound = {"distance_bound": self.distance.error_bound, "constant": self._worst.constant}
        return plain({name: getattr(self, name) for name in names} | bound)

    def __repr__(self) -> str:
        return f"Stability(distance={self.distance.describe()}, change={self.change:.4g}, ratio={self.ratio:.4g})"

    @cached_property
    def _worst(self) -> WorstMove:
        worst = worst_move(self.problem, self._resolution)
        # These sources may move less than the default resolution, right at a corner. The constant must cover them.
        while worst.growth and self._resolution is None and self.ratio > worst.constant:
            if (shorter := worst.resolution / 10) < 1e-8 * self.problem.domain.diameter:
                break
            worst = worst_move(self.problem, shorter)
        return worst

    def _caveat(self) -> str:
        return (
            f"No constant holds for all moves, because the domain has a re-entrant corner: there the ratio grows like "
            f"length^−{self.growth:.2g}. This constant covers the moves no shorter than {self.resolution:.3g}."
        )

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
            [self._caveat()] if self.growth else [],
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
    """Replace the sources of `problem` by `sources`, and set the change in the solution against W₁ between them.

    The result has `distance` (W₁), `change` (the L¹ norm of the difference of the solutions, solved to `tol`) and
    their `ratio`; `graph_change` and `graph_ratio` for the ℓ¹ norm on `graph`; and the best `constant` with the
    `worst_move` that reaches it, among the moves no shorter than `resolution`.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"stability takes a Problem first, not {type(problem).__name__}.")
    if not isinstance(sources, Sources | Measure):
        raise InputError(f"The other sources must be Sources or a Measure, not {type(sources).__name__}.")
    if graph is not None:
        require_matching(graph, problem)
    resolution = None if resolution is None else as_positive(resolution, "resolution")
    return Stability(problem, problem.replace(sources=sources), graph, tol, resolution)
