"""The measurements that a diagnosis rests on."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array, format_point
from ...graph.graph import Graph
from ...problem.sources import Sources
from ..breakdown import source_gaps
from ..norms import Fit, lp_norm, ratio
from ..scores import Scores

SAMPLE = 50_000
"""The most nodes that a fit uses."""

LARGE_ERROR = 0.3
"""A relative ℓ¹ error above this always has a finding. A few thousand nodes in the plane stay below it."""

SOLVED_RESIDUAL = 2e-2
SOLVED_GAP = 1e-3
"""Values solve their graph if they are within both of these. Values printed with six digits still do."""

EXACT = 1e-6
"""Values that meet the equation or its solution as closely as this need no second test."""


class Match(NamedTuple):
    """A fit of the values to a target, and the relative ℓ¹ distance that is left after it."""

    fit: Fit
    shape: float


class Equation(NamedTuple):
    """How the values meet the graph equation laplacian(u) = f, once a factor and a shift are allowed for."""

    factor: float  # The multiple of the graph's solution that fits the values, away from the sources.
    strength: float  # The multiple of f that fits laplacian(values).
    residual: float  # ‖laplacian(values) / strength − f‖ / ‖f‖ in ℓ².
    gap: float  # The relative ℓ¹ distance from the graph's solution, after the fit.
    gap_off_labels: float
    harmonic: bool  # laplacian(values) vanishes off the labelled nodes.
    radius: float  # That of the mollifier in f.

    @property
    def solved(self) -> bool:
        return self.gap < EXACT or (self.residual < SOLVED_RESIDUAL and self.gap < SOLVED_GAP)


class Evidence:
    """Fits use only `rows`, the nodes away from the sources, where a correct solution is near its limit."""

    def __init__(self, scores: Scores) -> None:
        self.scores, self.nodes, self.problem = scores, scores.nodes, scores.problem
        rows = scores.unlabelled
        if len(rows) > SAMPLE:
            rows = np.sort(np.random.default_rng(0).choice(rows, SAMPLE, replace=False))
        self.sample = rows
        gaps = source_gaps(scores.sources, self.nodes.points[rows]) if len(rows) else None
        self.rows = rows if gaps is None else rows[gaps >= np.quantile(gaps, 0.25)]
        self.limit = self.match(scores.exact[self.rows])

    def match(self, target: Array) -> Match:
        """The fit to a target that is given on `rows`."""
        fit = self.scores.fit(target, self.rows)
        masses = None if self.nodes.masses is None else self.nodes.masses[self.rows]
        left = lp_norm(fit.undone(self.scores.values[self.rows]), 1, masses, minus=target)
        return Match(fit, ratio(left, lp_norm(target, 1, masses)))

    @cached_property
    def displacement(self) -> float:
        """How far the sources moved to their nodes, relative to the distance between positive and negative ones."""
        from scipy.spatial import KDTree

        sources = self.scores.sources
        if not isinstance(sources, Sources):
            return 0.0
        weights = sources.weights.reshape(len(sources), -1)
        column = weights[:, abs(weights).sum(axis=0).argmax()]
        moves = np.linalg.norm(self.nodes.points[self.scores.carriers] - sources.points, axis=1)
        apart = KDTree(sources.points[column < 0]).query(sources.points[column > 0])[0]
        # Moves in independent directions partly cancel.
        return ratio(float(np.linalg.norm(column * moves)), float(column[column > 0] @ apart))

    @property
    def has_own_weights(self) -> bool:
        """Whether the graph is a matrix of the caller's, whose scale and limit are only stated."""
        graph = self.nodes.graph
        return graph is not None and graph.eps is None and graph.k is None

    @cached_property
    def pieces(self) -> int:
        return 1 if self.nodes.graph is None else int(self.nodes.graph.components.max()) + 1

    @cached_property
    def equation(self) -> Equation | None:
        """None if the graph is unknown or split. Against a mollified reference, either kind of source will do."""
        graph, reference = self.nodes.graph, self.scores.reference
        if graph is None or self.pieces > 1:
            return None
        radii = [0.0, reference.radius] if reference.radius and self._resolves(reference.radius) else [0.0]
        applied = graph.laplacian(self.scores.values)
        sources = {radius: self._source(graph, radius).reshape(applied.shape) for radius in radii}
        found = [self._against(graph, applied, source, radius) for radius, source in sources.items() if source.any()]
        return min(found, key=lambda equation: equation.residual, default=None)

    @cached_property
    def graph_error(self) -> float:
        """The relative ℓ¹ error of the graph's own solution, if the values are that up to a factor and a shift."""
        if self.equation is None or not self.equation.solved:
            return math.nan
        solution = self.scores.values / self.equation.factor
        return self.distance_from_limit(solution - self.nodes.mean(solution, self.nodes.degree))

    def place(self, point: Array) -> str:
        """A point for a reader, to about a thousandth of the domain."""
        return format_point(point.round(3 - math.floor(math.log10(self.problem.domain.diameter))) + 0.0)

    def distance_from_limit(self, values: Array) -> float:
        """The relative ℓ¹ error of other values on the same nodes."""
        return ratio(self.scores.norm(values, minus=self.scores.exact), self.scores.norm(self.scores.exact))

    def source_on(self, graph: Graph) -> Array:
        """The f that the values answer, on another graph with the same nodes."""
        return self._source(graph, 0.0 if self.equation is None else self.equation.radius)

    def _source(self, graph: Graph, radius: float) -> Array:
        problem = self.problem.replace(sources=self.scores.sources)
        if not radius:
            return graph.source(problem)
        return graph.source(problem, radius=radius, profile=self.scores.reference.profile)

    def _resolves(self, radius: float) -> bool:
        moves = self.nodes.points[self.scores.carriers] - self.scores.sources.points
        return bool(len(moves)) and np.linalg.norm(moves, axis=1).max() < radius

    def _against(self, graph: Graph, applied: Array, source: Array, radius: float) -> Equation:
        scores, size = self.scores, lp_norm(source, 2, graph.masses)
        strength = float(graph.inner(applied, source / size).sum() / size)
        residual = ratio(lp_norm(applied, 2, graph.masses, minus=strength * source), abs(strength) * size)
        elsewhere = lp_norm(applied, 2, graph.masses, without=scores.labelled)
        harmonic = elsewhere < 1e-3 * lp_norm(applied, 2, graph.masses)
        if residual < EXACT and graph.weak_cut is None:
            return Equation(strength, strength, residual, 0.0, 0.0, harmonic, radius)
        solution = graph.poisson(source)
        fit = self.match(solution[self.rows]).fit
        gaps = [
            ratio(scores.norm(fit.undone(scores.values), 1, labelled, solution), scores.norm(solution, 1, labelled))
            for labelled in (True, False)
        ]
        residual = math.inf if math.isnan(residual) else residual
        return Equation(fit.amplitude, strength, residual, gaps[0], gaps[1], harmonic, radius)

    @cached_property
    def loads(self) -> tuple[Array, Array] | None:
        """The nodes that carry Dirac sources, and the weights (nodes, columns) on them. None if there are none."""
        sources = self.scores.sources
        if not isinstance(sources, Sources):
            return None
        carriers, slots = np.unique(self.scores.carriers, return_inverse=True)
        weights = np.zeros((len(carriers), self.scores.values.shape[1]))
        np.add.at(weights, slots, sources.weights.reshape(len(sources), -1))
        return (carriers, weights) if weights.any() else None
