"""The error as a sum of terms, by passing through intermediate problems."""

import itertools
import math
from typing import Any

import numpy as np

from ...base.arrays import Array, as_count, as_positive
from ...base.errors import InputError
from ...base.periodic import distance, half_period
from ...continuum.solve import solve
from ...geometry.charts.simplex import padded
from ...graph.graph import Graph
from ...graph.kernels import log_ball_volume
from ...graph.methods import on_graph
from ...problem.labels.sources import Sources
from ...problem.problem import Problem
from ..scores.norms import ratio
from ..scores.scores import Scores
from ..table import norm_name
from .breakdown import Breakdown

STEPS = 4
"""The default number of heat steps, which mollify over about two bandwidths."""

TERM_TOL = 1e-3
"""The terms are differences, so their error should be this share of the error being split, and need be no smaller."""

MAX_QUADRATURE = 3_000_000
"""A larger quadrature takes minutes and gigabytes."""

LEAST_NEIGHBOURS = 50
"""With fewer, the quadrature is as noisy as the sample that it is meant to be compared with."""

LEAST_BALLS = 4
"""A domain that is no larger than a ball still gets the nodes of this many."""

COARSER = 4
"""A second quadrature with a quarter of the nodes shows the error of the first."""

NEGLIGIBLE_MASS = 1e-6
"""The mass of a source as a node of the quadrature, over the least of the others."""

TRIED_NODES = 32
"""The steps from so many nodes give the width of the heat kernel to about a per cent."""

GRAPH_TOL = 1e-8
"""The default of `Graph.solve`, which the other stages have."""


def split_by_step(scores: Scores, steps: int | None, radius: float | None, p: float) -> Breakdown:
    """values → the graph's solution → mollified on the graph → mollified in the continuum → sources on nodes → u."""
    graph = _graph_with_sources(scores)
    reference = scores.reference
    if not isinstance(scores.sources, Sources) or reference.radius:
        raise InputError(
            "This split mollifies Dirac sources itself. Compare with a reference of radius 0, and for a Measure pass "
            "the labels that approximate it as sources=."
        )
    if steps is not None and radius is not None:
        raise InputError("Give either steps or a radius to mollify on the graph, not both.")
    on_nodes = Sources(scores.nodes.points[scores.carriers], scores.sources.weights, scores.sources.classes)
    moved = scores.problem.replace(sources=on_nodes)
    solution = graph.solve(moved)
    if radius is None:
        steps, radius = _steps_and_radius(graph, steps)
        smooth = graph.heat(solution, steps)
        note = f"Mollified by {steps} heat step{'s' * (steps > 1)} on the graph, and in the continuum at radius "
        note += f"{radius:.3g}, which has the same variance."
    else:
        radius = as_positive(radius, "radius")
        smooth = graph.solve(moved, radius=radius)
        note = f"Mollified at radius {radius:.3g} on both sides."

    tol = max(reference.tol, TERM_TOL * min(1, scores.relative_error(1, labelled=False)))
    stages = {
        "solver": solution,
        "mollifying on the graph": smooth,
        "discrete to continuum": solve(moved, tol, radius=radius)(scores.nodes.places),
        "mollifying in the continuum": solve(moved, tol)(scores.nodes.places),
        "moving the sources": scores.exact,
    }
    return _telescoped(scores, "error by step of the proof", stages, p, [note])


def _graph_with_sources(scores: Scores) -> Graph:
    method = scores.problem.method
    if not method.has_sources:
        raise InputError(f"This split moves and mollifies sources, and {method.title} has none.")
    if not hasattr(on_graph(method), "solve_source"):
        raise InputError(f"This split follows the proof for laplacian(u) = f, and {method.title} has another equation.")
    return scores.nodes.required_graph("This split")


def _steps_and_radius(graph: Graph, given: int | None) -> tuple[int, float]:
    """The heat steps and their `matching_radius`. By default they are no more than half a period has room for."""
    widest = half_period(graph.period)
    one_step = matching_radius(graph, 1)
    most = (widest / one_step) ** 2 if one_step else math.inf
    steps = max(int(min(STEPS, most)), 1) if given is None else as_count(given, "steps")
    radius = one_step * math.sqrt(steps)
    if radius > widest:
        fewer = f"steps={int(most)}, or " if most >= 1 else ""
        raise InputError(
            f"With steps={steps}, heat spreads on this graph as far as a mollifier of radius {radius:.3g}, which is "
            f"more than half the shortest period. Give {fewer}a radius of at most {widest:.10g}."
        )
    return steps, radius


def matching_radius(graph: Graph, steps: int) -> float:
    """The radius r at which the biweight mollifier, of variance d r² / (d + 6), is as wide as the heat kernel."""
    dim = graph.dim or 1
    one_step = np.median(_squared_steps(graph))  # σ ε² d, on an ε-graph.
    return math.sqrt(steps * one_step * (dim + 6) / dim)


def _squared_steps(graph: Graph) -> Array:
    """The mean of |y − x|² over one heat step from each node x. With a period it has to be measured node by node."""
    points = np.asarray(graph.points)
    if graph.period is not None:
        tried = np.random.default_rng(0).choice(graph.n, TRIED_NODES)
        squares = np.column_stack([distance(points, points[node], graph.period) ** 2 for node in tried])
        return graph.heat(squares)[tried].diagonal()
    x = points - points.mean(axis=0)
    squares = (x * x).sum(axis=1)
    means = graph.heat(np.column_stack([x, squares]))
    return means[:, -1] - 2 * (x * means[:, :-1]).sum(axis=1) + squares


def split_bias_noise(scores: Scores, neighbours: int, p: float) -> Breakdown:
    """values → the graph's solution → the nonlocal problem at n = ∞ → u."""
    graph = _graph_with_sources(scores)
    reference = scores.reference
    domain = scores.problem.domain
    radius = graph.kind.radius
    if radius is None:
        raise InputError(f"Only an ε-graph has a nonlocal problem at n = ∞, and this is {graph!r}.")
    neighbours = as_count(neighbours, "neighbours", least=LEAST_NEIGHBOURS)
    balls = domain.measure / math.exp(log_ball_volume(domain.dim)) / radius**domain.dim
    balls = max(balls, LEAST_BALLS)
    count = math.ceil(neighbours * balls)
    if count > MAX_QUADRATURE:
        fewer = int(MAX_QUADRATURE / balls)
        raise InputError(
            f"At eps = {radius:g}, a quadrature with {neighbours:,} neighbours has {count:,} nodes, past the "
            f"limit of {MAX_QUADRATURE:,}. "
            + (f"Use neighbours={fewer}." if fewer >= LEAST_NEIGHBOURS else "Use a larger eps.")
        )
    problem = scores.problem.replace(sources=scores.sources)
    mollifier: dict[str, Any] = {"radius": reference.radius, "profile": reference.profile}
    fine = _at_infinity(problem, graph, count, mollifier)
    coarse = _at_infinity(problem, graph, count // COARSER, mollifier)
    stages = {"solver": graph.solve(problem, **mollifier), "sampling noise": fine, "bias at n = ∞": scores.exact}
    doubt = scores.norm((fine - coarse).reshape(scores.n, -1), p, labelled=False)
    note = f"With a quarter of the quadrature's nodes, the solution at n = ∞ changes by {doubt:.2g}."
    return _telescoped(scores, "error as bias and noise", stages, p, [note])


def _at_infinity(problem: Problem, graph: Graph, count: int, mollifier: dict) -> Array:
    """The solution of the nonlocal problem at the graph's nodes, without the Dirac masses that it has at the sources.

    Off the sources, u = D⁻¹W u, and that function solves the equation with the bounded source W D⁻¹ δ. So no source
    has to move to a node, and the equation itself extends the solution from the quadrature to any point.
    """
    assert graph.points is not None
    points, masses = _stratified(problem, count)
    sources = problem.sources
    atoms = np.empty((0, points.shape[1])) if mollifier["radius"] else sources.points.reshape(-1, points.shape[1])
    # The sources join the quadrature as nodes of negligible mass, which come first and so win any tie.
    points = np.concatenate([atoms, points])
    masses = np.concatenate([np.full(len(atoms), NEGLIGIBLE_MASS * masses.min()), masses])
    limit = Graph.of(graph.kind, points, masses)
    source = limit.source(problem, **mollifier).reshape(limit.n, -1)
    jumps = source / (limit.scale * limit.degree[:, None])
    bounded_source = limit.source(source, steps=1)
    method: Any = on_graph(problem.method)
    regular = method.solve_source(limit.network, bounded_source, GRAPH_TOL)
    solution = limit.sum_at(graph.points, regular + jumps) / limit.degree_at(graph.points)[:, None]
    if mollifier["radius"] or not isinstance(sources, Sources):
        # A bounded source is felt at the node itself too.
        jumps[: len(atoms)] = 0
        solution += jumps[limit.nearest(graph.points)]
    return solution


def _stratified(problem: Problem, count: int) -> tuple[Array, Array]:
    """One random point in each of at least `count` even cells, with its mass.

    On a regular grid every ball would miscount its rim in the same way, and that would look like a bias.
    """
    if not problem.domain.has_mesh:
        return problem.quadrature(count)
    mesh = problem.domain.mesh.even(count)
    inside = np.random.default_rng(count).dirichlet(np.ones(mesh.dim + 1), len(mesh))
    x, _, volumes = mesh.frames(np.arange(len(mesh)), padded(inside))
    points = problem.domain.from_unit(x)
    return points, volumes * problem.density(points)


def _telescoped(scores: Scores, title: str, stages: dict[str, Array], p: float, notes: list[str]) -> Breakdown:
    """Each stage is named for the term that leads to it from the stage before. The first starts from the values."""
    chain = [scores.values, *(stage.reshape(scores.n, -1) for stage in stages.values())]
    with np.errstate(invalid="ignore"):
        terms = dict(zip(stages, (before - after for before, after in itertools.pairwise(chain)), strict=True))
    for term in terms.values():
        term[scores.labelled] = 0
        term[~np.isfinite(term)] = 0  # A duplicate of a labelled node lies on the moved source.
    errors = [scores.norm(term, p, labelled=False) for term in terms.values()] + [scores.error(p, labelled=False)]
    size = scores.norm(scores.exact, p, labelled=False)
    columns = {"error": errors, "relative_error": [ratio(error, size) for error in errors]}
    notes = [*notes, "The labelled nodes are left out. The terms add up node by node, so their norms bound the total."]
    return Breakdown(scores, f"{norm_name(p)} {title}", ("term", [*terms, "total"]), columns, terms, notes)
