import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from comparison_cases import PAIR, PROBLEMS, SQUARE, graph_of, reference, solved

import poissonref as pr
from poissonref.comparison.scores import source_distance as carried
from poissonref.comparison.scores.norms import lp_norm


def plain_norm(array, p, weights=None):
    sizes = abs(array).reshape(len(array), -1)
    return sizes.max() if p == math.inf else np.average((sizes**p).sum(axis=1), weights=weights) ** (1 / p)


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("include_labels", [False, True])
def test_errors_follow_their_definition(name, include_labels):
    exact, graph, values = solved(name, include_labels=include_labels)
    comparison, sources, u = pr.compare(exact, graph, values), exact.problem.sources, exact(graph.points)
    carriers = np.linalg.norm(graph.points[:, None] - sources.points, axis=2).argmin(axis=0)
    on_source = np.arange(len(sources) if include_labels else 0)
    assert comparison.on_source.tolist() == on_source.tolist()
    for labelled, left_out in [(True, on_source), (False, carriers)]:
        kept = np.delete(np.arange(graph.n), left_out)
        for p in (1, 1.3, 2, 7, math.inf):
            error = plain_norm(values[kept] - u[kept], p)
            assert comparison.error(p, labelled) == pytest.approx(error, rel=1e-12)
            assert comparison.relative_error(p, labelled) == pytest.approx(error / plain_norm(u[kept], p), rel=1e-12)
    moved = pr.Sources(graph.points[carriers], sources.weights)
    moves = np.linalg.norm(moved.points - sources.points, axis=1)
    assert comparison.source_distance == pytest.approx((abs(sources.weights).T @ moves).sum(), abs=1e-15)
    assert comparison.relative_error() < 0.3
    assert comparison.reference_error == exact.error_estimate


def test_norms_over_many_chunks_and_at_extreme_sizes():
    rng = np.random.default_rng(0)
    values, masses, without = rng.normal(size=(100_000, 2)), rng.random(100_000), np.array([0, 32_768, 99_999])
    values[without] = np.inf
    kept = np.delete(np.arange(len(values)), without)
    for p in (1, 2, 3.5, 100):
        expected = plain_norm(values[kept], p, masses[kept])
        for size in (1, 1e-250, 1e250):
            assert lp_norm(size * values, p, masses, without=without) / size == pytest.approx(expected, rel=1e-12)


def test_the_fit_is_reported_and_never_applied():
    exact, graph, _ = solved("classes")
    u, shift = exact(graph.points), np.array([0.5, -0.25, 2])
    values = 3 * u + shift
    values[graph.nearest(exact.problem.sources.points)] = 1e6
    comparison = pr.compare(exact, graph.points, values)
    assert comparison.amplitude == pytest.approx(3, rel=1e-12)
    assert comparison.shift == pytest.approx(shift)
    assert comparison.shape_error() < 1e-12
    assert comparison.error() == pytest.approx(plain_norm(values - u, 1))


def test_nodes_with_masses_give_the_integral():
    exact = reference("slope")
    points, masses = exact.problem.quadrature(3000)
    comparison = pr.compare(exact, pr.Graph(points, 0.2, masses=masses), exact(points) + np.exp(-points[:, 0]))
    assert comparison.error() == pytest.approx(1 / (2 * 0.565159104), rel=1e-3)  # π / ∫exp(x) = 1 / 2I₁(1).


def test_a_mollified_reference_leaves_no_node_out():
    exact, graph, _ = solved("disk", include_labels=True)
    comparison = pr.compare(pr.solve(exact.problem, 1e-4, radius=0.3), graph, graph.poisson(exact.problem, radius=0.3))
    assert len(comparison.on_source) == 0
    assert comparison.relative_error() < 0.1
    assert comparison.diagnosis == ()


def test_the_order_of_the_nodes_does_not_matter_and_the_input_may_change_afterwards():
    exact, graph, values = solved("classes")
    order = np.random.default_rng(0).permutation(graph.n)
    points, shuffled = graph.points[order], values[order]
    comparison = pr.compare(exact, points, shuffled)
    points[:], shuffled[:] = 0, 0
    original = pr.compare(exact, graph, values)
    for name in ("amplitude", "source_distance", "disagreement"):
        assert getattr(comparison, name) == pytest.approx(getattr(original, name))
    assert comparison.error(2, labelled=False) == pytest.approx(original.error(2, labelled=False))


def test_flat_arrays_on_an_interval_and_single_precision_on_a_sphere():
    exact, graph, values = solved("interval")
    assert pr.compare(exact, graph.points[:, 0].tolist(), values).error() == pr.compare(exact, graph, values).error()
    exact, graph, values = solved("sphere")
    single = pr.compare(exact, graph.points.astype(np.float32), values.astype(np.float32))
    assert single.error() == pytest.approx(pr.compare(exact, graph, values).error(), rel=1e-4)
    assert single.diagnosis == ()


def test_table_notebook_dict_and_pickle():
    exact, graph, values = solved("disk", include_labels=True)
    comparison = pr.compare(exact, graph, 2 * values, p=[1, 1.5])
    text, figures = str(comparison), json.loads(json.dumps(comparison.to_dict(), allow_nan=False))
    for shown in (comparison.error(), comparison.error(1.5, labelled=False), comparison.amplitude):
        assert f"{shown:.4g}" in text
        assert f"<td>{shown:.4g}</td>" in comparison._repr_html_()
    assert "2 on a Dirac source" in text
    assert "factor near 2" in text
    assert (figures["n"], figures["eps"], figures["nodes_on_sources"]) == (graph.n, graph.eps, 2)
    assert (figures["error"], figures["relative_error"]) == (comparison.error(), comparison.relative_error())
    assert figures["norms"]["1.5"]["unlabelled_error"] == comparison.error(1.5, labelled=False)
    assert {"amplitude", "source_distance", "reference_error"} <= figures.keys()
    assert pickle.loads(pickle.dumps(comparison)).to_dict() == figures
    with pytest.raises(AttributeError, match="immutable"):
        comparison.amplitude = 1
    with pytest.raises(ValueError, match="read-only"):
        comparison.values[0] = 1


@pytest.mark.parametrize("weights", [[1, -1], [0, 0]])
@pytest.mark.parametrize("n", [1, 2, 3, 500])
def test_figures_that_do_not_exist_are_null(weights, n):
    exact = pr.solve(reference("disk").problem.replace(sources=pr.Sources(PAIR.points, weights)), 1e-3)
    with np.errstate(all="raise"):
        comparison = pr.compare(exact, exact.problem.sample(n), np.zeros(n))
        figures = json.loads(json.dumps(comparison.to_dict(), allow_nan=False))
    assert "nan" not in str(comparison)
    assert figures["relative_error"] == (1 if any(weights) else None)


def test_a_reference_for_another_limit_or_dimension_is_refused():
    exact, graph, values = solved("slope")
    for other in (pr.Graph.knn(graph.points, 20), pr.Graph(graph.points, graph.eps, alpha=0.5)):
        with pytest.raises(pr.InputError, match=r"limit=graph\.limit"):
            pr.compare(exact, other, values)
    with pytest.raises(pr.InputError, match="no known continuum limit"):
        pr.compare(exact, pr.Graph.from_weights(graph.matrix(), graph.points), values)
    with pytest.raises(pr.InputError, match="no coordinates"):
        pr.compare(exact, pr.Graph.from_weights(graph.matrix()), values)
    exact, graph, values = solved("sphere")
    with pytest.raises(pr.InputError, match="dimension 3.*dim=2"):
        pr.compare(exact, pr.Graph(graph.points, graph.eps), values)
    with pytest.raises(pr.InputError, match="dimensions differ"):
        pr.compare(reference("disk"), graph, values)


def test_other_graphs_meet_their_own_limits():
    problem = reference("slope").problem
    for graph in (pr.Graph.knn(problem.sample(8000), 80), graph_of(problem, 8000, alpha=0.5)):
        exact = pr.solve(problem.replace(limit=graph.limit), 1e-4)
        values = graph.poisson(PAIR)
        comparison = pr.compare(exact, graph, values)
        assert comparison.relative_error() < 0.15
        assert comparison.diagnosis == pr.compare(exact, graph.points, values).diagnosis == ()
        with pytest.raises(pr.InputError, match="limit"):
            pr.compare(exact, graph.points, values, pr.conventions.poissonref(0.1))


def test_bad_input():
    exact, graph, values = solved("disk")
    for arguments, options, cause in [
        ((exact.problem, graph, values), {}, r"solve\(problem\)"),
        ((exact, graph, values[1:]), {}, "shape"),
        ((exact, graph, np.column_stack([values, -values])), {}, "from_classes"),
        ((exact, graph, np.where(np.arange(graph.n) == 7, np.nan, values)), {}, "row 7 holds NaN"),
        ((exact, 2 * graph.points, values), {}, "outside the domain"),
        ((exact, np.empty((0, 2)), []), {}, "at least 1"),
        ((exact, graph, values, pr.conventions.paper), {}, "name or a Convention"),
        ((exact, graph, values), {"p": 0.5}, "p must be"),
        ((exact, graph, values), {"p": []}, "p must be"),
        ((exact, graph, values), {"sources": pr.Sources([[0, 0], [3, 0]], [1, -1])}, "outside the domain"),
    ]:
        with pytest.raises(pr.InputError, match=cause):
            pr.compare(*arguments, **options)
    for p in (0, math.nan, "2", True):
        with pytest.raises(pr.InputError, match="p must be"):
            pr.compare(exact, graph, values).error(p)


def test_labels_that_approximate_a_measure_report_their_distance_from_it():
    # Unit mass along a segment against an atom. m equal pieces, each on its midpoint, are length / 4m away.
    measure = pr.Measure([[0.2, 0.5]], [-1], polylines=[([[0.7, 0.1], [0.7, 0.9]], 1)])
    exact, errors = pr.solve(pr.Problem(SQUARE, measure), 1e-3), []
    for m in (1, 8):
        points = np.array([[0.2, 0.5], *([0.7, 0.1 + 0.8 * (k + 0.5) / m] for k in range(m))])
        labels = pr.Sources(points, [-1, *[1 / m] * m])
        graph = graph_of(exact.problem.replace(sources=labels), 8000, 150, include_labels=True)
        comparison = pr.compare(exact, graph, graph.poisson(labels), sources=labels)
        assert abs(comparison.source_distance - 0.2 / m) <= comparison.source_distance.error_bound < 1e-3
        assert "±" in str(comparison)
        assert comparison.diagnosis == ()
        errors.append(comparison.error())
    assert errors[1] < errors[0]


def test_a_density_on_the_nodes_has_a_bounded_distance():
    exact = pr.solve(pr.Problem(pr.Box([0], [1]), pr.Measure(density="cos(pi*x)")), 1e-4)
    for n in (2000, 8000):
        graph = graph_of(exact.problem, n, 200)
        comparison = pr.compare(exact, graph, graph.poisson(exact.problem))
        order, x = graph.points[:, 0].argsort(), np.linspace(0, 1, 200_001)
        running = np.append(0, np.cumsum(graph.source(exact.problem)[order]) / n)
        true = abs(running[np.searchsorted(graph.points[order, 0], x)] - np.sin(np.pi * x) / np.pi).mean()
        assert abs(comparison.source_distance - true) <= comparison.source_distance.error_bound < 1e-3
        assert comparison.diagnosis == ()


def test_the_bracket_for_very_many_labels_holds_the_exact_distance():
    rng = np.random.default_rng(0)
    sources, points = pr.Sources.from_labels(rng.random((200, 2)), rng.normal(size=200)), rng.random((1000, 2))
    nodes = pr.compare(reference("corner"), points, np.zeros(1000)).nodes
    carriers = points[nodes.nearest(sources.points)]
    bracket = carried._bracketed(sources, carriers, None)
    assert abs(bracket - pr.wasserstein(sources, pr.Sources(carriers, sources.weights))) <= bracket.error_bound
    assert bracket.error_bound < 0.2 * bracket


def test_the_usual_table_imports_no_heavy_library():
    script = """
import sys, poissonref as pr
problem = pr.Problem(pr.Ball([0, 0], 1), pr.Sources([[-0.5, 0], [0.5, 0]], [1, -1]))
graph = pr.Graph(problem.sample(2000), 0.2)
str(pr.compare(pr.solve(problem, 1e-3), graph, graph.poisson(problem)))
print(*{"ot", "matplotlib", "pandas", "sklearn"} & sys.modules.keys())
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


def test_a_graph_keeps_the_rounding_of_single_precision_nodes():
    exact = pr.solve(pr.Problem(pr.Box([0, 0], [0.7, 1.1]), pr.Sources([[0.2, 0.3], [0.5, 0.8]], [1, -1])), 1e-3)
    points = (np.indices((30, 40)).reshape(2, -1).T * [0.7 / 29, 1.1 / 39]).astype(np.float32)
    assert pr.compare(exact, pr.Graph(points, 0.1), exact(points)).error() == 0
