"""The measurements that a diagnosis rests on."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array, format_point
from ...base.periodic import distance, periodic_tree
from ...graph.graph import Graph
from ...graph.methods import on_graph
from ...graph.methods.labelled_sets import NoNodeError
from ...graph.methods.task import Task, task_on
from ...problem.labels.sources import Sources
from ..scores.norms import Fit, lp_norm, ratio
from ..scores.scores import Scores
from ..scores.source_gaps import away_from_sources

SAMPLE = 50_000
"""The most nodes that a fit uses."""

LARGE_ERROR = 0.3
"""A relative ℓ¹ error above this always has a finding. A few thousand nodes in the plane stay below it."""

NOTICEABLE = 0.1
"""From this relative error on, a cause that can be measured by itself is named, such as a gap or a wrong scale."""

SIGMAS = 6.0
"""Sampling moves a mean by this many standard deviations about once in a billion times."""

SOLVED_RESIDUAL = 2e-2
SOLVED_GAP = 1e-3
"""Values solve their graph if they are within both of these. Values printed with six digits still do."""

HARMONIC = 1e-3
"""A Laplacian vanishes off the labelled nodes if it has no more than this share of its norm there."""

EXACT = 1e-6
"""Values that meet the equation or its solution as closely as this need no second test."""

SOLUTION_TOL = EXACT / 100
"""The graph's own solution must be well within that."""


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
    solution: Array | None  # That of the graph, if it had to be computed.

    @property
    def solved(self) -> bool:
        return self.gap < EXACT or (self.residual < SOLVED_RESIDUAL and self.gap < SOLVED_GAP)


def _sides(task: Task) -> Any:
    """The method's `equation`, if that is laplacian(u) = f."""
    return getattr(on_graph(task.method), "equation", None) if task.method.has_sources else None


def thinned(rows: Array) -> Array:
    """At most SAMPLE of the rows, the same ones each time."""
    return rows if len(rows) <= SAMPLE else np.sort(np.random.default_rng(0).choice(rows, SAMPLE, replace=False))


class Evidence:
    """Fits use only `rows`, the nodes away from the sources, where a correct solution is near its limit.

    Values that are the graph's `own_solution` need no second solve.
    """

    def __init__(self, scores: Scores, own_solution: bool = False) -> None:
        self.scores = scores
        self.own_solution = own_solution
        self.nodes = scores.nodes
        self.problem = scores.problem
        self.sample = thinned(scores.unlabelled)
        self.period = self.problem.domain.period
        self.rows = away_from_sources(scores.sources, self.nodes.points, self.sample, self.period)
        self.limit = self.match(scores.exact[self.rows])

    def match(self, target: Array) -> Match:
        """The fit to a target that is given on `rows`."""
        fit = self.scores.fit(target, self.rows)
        masses = self.nodes.masses_of(self.rows)
        left = lp_norm(fit.undone(self.scores.values[self.rows]), 1, masses, minus=target)
        if not self.problem.method.has_sources and len(target):
            target = target - np.average(target, axis=0, weights=masses)
        return Match(fit, ratio(left, lp_norm(target, 1, masses)))

    @cached_property
    def displacement(self) -> float:
        """How far the sources moved to their nodes, relative to the distance between positive and negative ones."""
        sources = self.scores.sources
        if not isinstance(sources, Sources) or not sources.weights.any():
            return 0.0
        weights = sources.weights.reshape(len(sources), -1)
        column = weights[:, abs(weights).sum(axis=0).argmax()]
        moves = distance(self.nodes.points[self.scores.carriers], sources.points, self.period)
        apart, _ = periodic_tree(sources.points[column < 0], self.period).query(sources.points[column > 0])
        # Moves in independent directions partly cancel.
        return ratio(float(np.linalg.norm(column * moves)), float(column[column > 0] @ apart))

    @property
    def has_own_weights(self) -> bool:
        """Whether the graph is a matrix of the caller's, whose scale and limit are only stated."""
        return self.nodes.kind is not None and self.nodes.kind.is_stated

    @cached_property
    def pieces(self) -> int:
        return 1 if self.nodes.graph is None else int(self.nodes.graph.components.max()) + 1

    @cached_property
    def equation(self) -> Equation | None:
        """None if the graph is unknown or split. Against a mollified reference, either kind of source will do."""
        graph = self.nodes.graph
        reference = self.scores.reference
        if graph is None or self.pieces > 1:
            return None
        radii = [0.0, reference.radius] if reference.radius and self._resolves(reference.radius) else [0.0]
        try:
            found = [equation for radius in radii if (equation := self._against(graph, radius))]
        except NoNodeError:  # This graph has no solution to hold the values against.
            return None
        return min(found, key=lambda equation: equation.residual, default=None)

    @cached_property
    def graph_error(self) -> float:
        """The relative ℓ¹ error of the graph's own solution, if the values are that up to a factor and a shift."""
        if self.equation is None or not self.equation.solved:
            return math.nan
        return self.distance_from_limit(self.solution)

    @cached_property
    def solution(self) -> Array:
        """The graph's own solution, for values that solve its equation."""
        assert self.equation is not None
        if self.equation.solution is not None:
            return self.equation.solution
        solution = self.scores.values / self.equation.factor
        return solution - self.nodes.mean(solution, self.nodes.degree)

    def residual_without(self, is_left_out: Array) -> float:
        """The share of laplacian(values), in ℓ², on the other nodes that have no source, or inf if it is unknown."""
        graph = self.nodes.graph
        assert graph is not None and self.equation is not None
        task = self._task(graph, self.equation.radius)
        sides = _sides(task)
        if sides is None:
            return math.inf
        applied, source = sides(graph.network, task, self.scores.values)
        is_tested = ~is_left_out & ~source.reshape(graph.n, -1).any(axis=1)
        return ratio(float(np.linalg.norm(applied[is_tested])), float(np.linalg.norm(applied)))

    def place(self, point: Array) -> str:
        """A point for a reader, to about a thousandth of the domain."""
        decimals = 3 - math.floor(math.log10(self.problem.domain.diameter))
        return format_point(point.round(decimals) + 0.0)  # The sum turns −0 into 0.

    def distance_from_limit(self, values: Array) -> float:
        """The ℓ¹ error of other values on the same nodes, over the reference's spread."""
        return ratio(self.scores.norm(values, minus=self.scores.exact), self.scores.spread)

    def solution_on(self, graph: Graph, tol: float) -> Array:
        """The solution of what the values answer, on another graph with the same nodes."""
        radius = 0.0 if self.equation is None else self.equation.radius
        return self._solution(graph, self._task(graph, radius), tol)

    def _task(self, graph: Graph, radius: float) -> Task:
        problem = self.problem.replace(sources=self.scores.sources)
        profile = self.scores.reference.profile if radius else "biweight"
        return task_on(graph.network, problem.method, problem, radius, profile)

    def _solution(self, graph: Graph, task: Task, tol: float) -> Array:
        return on_graph(task.method).solve(graph.network, task, tol).reshape(self.scores.values.shape)

    def _resolves(self, radius: float) -> bool:
        """Whether each source has a node within this radius."""
        moves = distance(self.nodes.points[self.scores.carriers], self.scores.sources.points, self.period)
        return bool(len(moves)) and moves.max() < radius

    def _against(self, graph: Graph, radius: float) -> Equation | None:
        """None if the equation is 0 = 0. A method without sources is held against its solution alone."""
        scores = self.scores
        task = self._task(graph, radius)
        sides = _sides(task)
        strength = math.nan
        residual = 0.0
        harmonic = False
        if sides is not None:
            applied, source = sides(graph.network, task, scores.values)
            size = lp_norm(source, 2, graph.masses)
            if not size:
                return None
            strength = float(graph.inner(applied, source / size).sum() / size)
            residual = ratio(lp_norm(applied, 2, graph.masses, minus=strength * source), abs(strength) * size)
            residual = math.inf if math.isnan(residual) else residual
            elsewhere = lp_norm(applied, 2, graph.masses, without=scores.labelled)
            harmonic = elsewhere < HARMONIC * lp_norm(applied, 2, graph.masses)
            if residual < EXACT and graph.weak_cut is None:
                return Equation(strength, strength, residual, 0.0, 0.0, harmonic, radius, None)

        solution = scores.values if self.own_solution else self._solution(graph, task, SOLUTION_TOL)
        fit = self.match(solution[self.rows]).fit
        centred = solution - self.nodes.mean(solution)
        if sides is None and math.isnan(fit.amplitude):  # The solution is a constant, which any fit would reach.
            fit = Fit(1.0, np.zeros_like(fit.shift))
            centred = solution
        fitted = fit.undone(scores.values)

        def gap(labelled: bool) -> float:
            missed = scores.norm(fitted, 1, labelled, minus=solution)
            return ratio(missed, scores.norm(centred, 1, labelled)) if missed else 0.0

        return Equation(fit.amplitude, strength, residual, gap(True), gap(False), harmonic, radius, solution)

    @cached_property
    def loads(self) -> tuple[Array, Array] | None:
        """The nodes that carry Dirac sources, and the weights (nodes, columns) on them. None if there are none."""
        sources = self.scores.sources
        if not isinstance(sources, Sources) or not self.problem.method.has_sources:
            return None
        carriers, slots = np.unique(self.scores.carriers, return_inverse=True)
        weights = np.zeros((len(carriers), self.scores.values.shape[1]))
        np.add.at(weights, slots, sources.weights.reshape(len(sources), -1))
        return (carriers, weights) if weights.any() else None
