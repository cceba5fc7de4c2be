"""Correct solutions that are far from their limit: the finding names the cause, and its advice works."""

import functools
import re

import numpy as np
import pytest
from comparison_cases import SQUARE, reference, solved

import poissonref as pr
from poissonref.comparison.bandwidth.default import default_graph
from poissonref.comparison.bandwidth.stiffness import stiffness

PAIR = pr.Sources([[0.25, 0.3], [0.75, 0.3]], [1, -1])


def slit(gap):
    a, b = 0.5 - gap / 2, 0.5 + gap / 2
    return pr.Problem(pr.Polygon([[0, 0], [a, 0], [a, 0.8], [b, 0.8], [b, 0], [1, 0], [1, 1], [0, 1]]), PAIR)


def dumbbell(neck=0.04):
    a, b = 0.5 - neck / 2, 0.5 + neck / 2
    half = [[0, 0], [1, 0], [1, a], [1.3, a], [1.3, 0], [2.3, 0]]
    other = [[2.3, 1], [1.3, 1], [1.3, b], [1, b], [1, 1], [0, 1]]
    return pr.Problem(pr.Polygon(half + other), pr.Sources([[0.5, 0.5], [1.8, 0.5]], [1, -1]))


def open_tube(gap=0.04):
    angle, j = np.linspace(gap / 2, 2 * np.pi - gap / 2, 60), np.arange(59)
    ring = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
    tube = pr.Mesh(np.r_[ring, ring + [0, 0, 1]], {"quad": np.c_[j, j + 1, j + 61, j + 60]})
    return pr.Problem(tube, pr.Sources(ring[[10, 50]] + [0, 0, 0.5], [1, -1]))


PROBLEMS = {
    "slit": lambda: slit(0.02),
    "hairline": lambda: slit(1e-5),
    "tube": open_tube,
    "valley": lambda: pr.Problem(SQUARE, PAIR, "1 - 0.9*exp(-((x - 0.5)/0.01)^2)"),
    "dumbbell": dumbbell,
    "plate": lambda: pr.Problem(pr.Box([0, 0, 0], [1, 1, 0.03]), pr.Sources(np.c_[PAIR.points, [0.01] * 2], [1, -1])),
    "strip": lambda: pr.Problem(pr.Box([0, 0], [1, 0.01]), pr.Sources([[0.2, 0], [0.8, 0]], [1, -1])),
    "dipole": lambda: pr.Problem(SQUARE, pr.Sources([[0.5, 0.5], [0.53, 0.5]], [1, -1])),
    "square": lambda: pr.Problem(SQUARE, PAIR),
}


def exact(name, limit=None):
    return solved_once(name, limit or pr.Limit())


@functools.cache
def solved_once(name, limit):
    return pr.solve(PROBLEMS[name]().replace(limit=limit), 1e-3)


def compared(name, graph):
    return pr.compare(exact(name, graph.limit), graph, graph.poisson(exact(name).problem.sources))


def graph_on(name, eps, n=20_000):
    problem = exact(name).problem
    return pr.Graph(problem.sample(n), eps, dim=problem.domain.dim)


@pytest.mark.parametrize(
    ("name", "eps", "words"),
    [
        ("slit", 0.05, r"domain, as at \(0.5, .*below 0.02,"),
        ("slit", 0.2, r"domain, as at \(0.5, .*below 0.02,"),
        ("hairline", 0.05, "below 1e-05,"),
        ("tube", 0.12, r"domain, as at \(1, 0, .*below 0.04,"),
        ("valley", 0.05, r"density, as at \(0.5, "),
    ],
)
def test_edges_across_a_gap(name, eps, words):
    comparison = compared(name, graph_on(name, eps))
    assert list(comparison.findings) == ["gap"]
    assert re.search(words, comparison.findings["gap"])
    assert comparison.amplitude < 0.6


def test_a_gap_under_other_kinds_of_graph():
    ball = graph_on("slit", 0.05, 10_000)
    matrix = pr.Graph.from_weights(ball.matrix(), ball.points, scale=ball.scale, limit=ball.limit)
    for graph in (pr.Graph.knn(ball.points, 60), pr.Graph(ball.points, 0.08, "gaussian", alpha=1), matrix):
        assert list(compared("slit", graph).findings) == ["gap"]


@pytest.mark.parametrize(
    ("name", "eps", "finding", "way"),
    [
        ("dumbbell", 0.07, "bandwidth", "smaller"),
        ("dumbbell", 0.025, "neighbours", "larger"),
        ("plate", 0.08, "bandwidth", "smaller"),
        ("strip", 0.03, "bandwidth", "smaller"),
        ("square", 0.7, "bandwidth", "smaller"),
    ],
)
def test_the_advice_on_eps_lowers_the_error(name, eps, finding, way):
    comparison = compared(name, graph_on(name, eps))
    assert list(comparison.findings) == [finding]
    advised = float(re.search(rf"Use a {way} eps: eps = (\S+) gives", comparison.findings[finding])[1])
    assert (advised < eps) == (way == "smaller")
    assert compared(name, graph_on(name, advised)).relative_error() < 0.9 * comparison.relative_error()


def test_balls_as_long_as_a_neck_are_not_told_to_grow_over_it():
    assert "smaller eps" in compared("dumbbell", graph_on("dumbbell", 0.22)).findings["bandwidth"]


def test_the_advice_on_k():
    graph = pr.Graph.knn(exact("strip").problem.sample(5000), 300)
    assert "Use a smaller k: k = 133" in compared("strip", graph).findings["bandwidth"]


def test_labels_that_are_closer_than_the_nodes():
    assert "include_labels" in compared("dipole", graph_on("dipole", 0.06, 3000)).findings["labels"]


@pytest.mark.parametrize("factor", [1e-3, 0.5, 1.4, 1e6])
@pytest.mark.parametrize("name", ["disk", "slope", "sphere"])
def test_a_matrix_with_the_wrong_scale_is_told_the_right_one(name, factor):
    truth, ball, _ = solved(name)
    graph = pr.Graph.from_weights(ball.matrix(), ball.points, ball.dim, scale=factor * ball.scale, limit=ball.limit)
    sentence = pr.compare(truth, graph, graph.poisson(truth.problem)).findings["scale"]
    assert float(re.search(r"a scale near ([^,]+),", sentence)[1]) == pytest.approx(ball.scale, rel=0.1)


def test_cut_balls_in_a_matrix_are_not_taken_for_a_wrong_scale():
    ball = graph_on("plate", 0.08, 8000)
    graph = pr.Graph.from_weights(ball.matrix(), ball.points, scale=ball.scale, limit=ball.limit)
    assert list(compared("plate", graph).findings) == ["bandwidth"]


def test_the_energy_of_balls_wider_than_a_strip():
    """Over a strip of width t, ∫z₁² in a ball of radius ε ≫ t is 8t / 3πε of that over the whole ball."""
    measured = stiffness(exact("strip"), graph_on("strip", 0.05))
    assert measured.smooth == pytest.approx(8 * 0.01 / (3 * np.pi * 0.05), rel=0.05)
    assert measured.neighbours == pytest.approx(2 * 0.05 * 20_000, rel=0.05)
    assert measured.short_cuts < 0.01 * measured.smooth


@pytest.mark.parametrize(
    "density", ["1 + 0.9*cos(8*pi*x)", "1 + 0.5*cos(12*pi*x)*cos(12*pi*y)", "1.01 - exp(-((x-0.3)^2 + (y-0.7)^2)/0.01)"]
)
def test_a_sample_with_the_right_means_from_another_density(density):
    graph = pr.Graph(pr.Problem(SQUARE, PAIR, density).sample(20_000), 0.07)
    assert "sample" in compared("square", graph).findings


@pytest.mark.parametrize(("name", "side"), [("square", 30), ("square", 200), ("cube", 16), ("interval", 2000)])
def test_a_lattice_is_as_good_as_a_sample(name, side):
    truth = exact(name) if name == "square" else reference(name)
    dim = truth.problem.domain.dim
    points = (np.indices([side] * dim).reshape(dim, -1).T + 0.5) / side
    points = np.sqrt(1 + 3 * points) - 1 if name == "interval" else points  # The quantiles of its density 1 + x.
    assert "sample" not in pr.compare(truth, points, truth(points)).findings


@pytest.mark.parametrize("name", ["slit", "dumbbell", "plate"])
def test_bare_points_with_a_large_error_have_a_finding_that_asks_for_the_graph(name):
    graph = graph_on(name, 0.07)
    comparison = pr.compare(exact(name), graph.points, graph.poisson(exact(name).problem))
    assert re.search("[Gg]ive .*eps|convention with eps", " ".join(comparison.diagnosis))


@pytest.mark.parametrize("n", [3, 15, 60])
def test_a_few_nodes_with_a_large_error_have_a_finding(n):
    truth = exact("square")
    points = truth.problem.sample(n)
    comparison = pr.compare(truth, points, 1.35 * truth(points))
    assert comparison.findings and "Nothing looks wrong" not in str(comparison)


def test_the_table_never_calls_a_large_error_fine():
    assert "No fault was found, but an error of 2" in str(pr.compare(*solved("cube")))
    spiked = compared("square", graph_on("square", 0.1))
    assert spiked.relative_error(2) > 0.3 and "The error for p = 2 is large" in str(spiked)


@pytest.mark.parametrize(
    ("name", "most", "error"), [("slit", 0.02, 0.2), ("tube", 0.045, 0.25), ("strip", 0.005, 0.25)]
)
def test_the_default_bandwidth_respects_gaps_and_thickness(name, most, error):
    problem = exact(name).problem
    graph = default_graph(problem, problem.sample(30_000), {}, lambda _: exact(name))
    assert graph.eps <= most
    assert compared(name, graph).relative_error() < error


@pytest.mark.parametrize("name", ["square", "hairline"])
def test_the_default_bandwidth_stays_if_a_smaller_one_would_not_help(name):
    problem = exact(name).problem
    graph = default_graph(problem, problem.sample(30_000), {}, lambda _: exact(name))
    assert graph.neighbours == pytest.approx(30_000**0.45, rel=0.08)


def test_another_density_is_found_among_many_labels_and_in_masses():
    places = np.random.default_rng(0).random((150, 2))
    labels = pr.Sources.from_labels(places, places[:, 0])
    reference = pr.solve(pr.Problem(pr.Box([0, 0], [1, 1]), labels), 1e-2)
    other = pr.Problem(pr.Box([0, 0], [1, 1]), labels, "exp(3*x)")
    for problem in (reference.problem, other):
        points, masses = problem.quadrature(3000)
        for graph in (pr.Graph(problem.sample(3000), 0.15), pr.Graph(points, 0.15, masses=masses)):
            assert ("sample" in pr.compare(reference, graph, graph.poisson(labels)).findings) == (problem is other)


def test_noise_under_a_rippled_source_is_not_blamed_on_the_bandwidth():
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Measure(density="cos(8*pi*x)"))
    graph = pr.Graph(problem.sample(20_000), 0.05)
    assert list(pr.compare(pr.solve(problem, 1e-2), graph, graph.poisson(problem)).findings) == ["neighbours"]


def test_labels_at_the_ends_of_an_interval_are_no_spikes():
    problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0, 1], [1, -1]))
    for seed in range(4):
        points = problem.sample(2000, seed=seed, include_labels=True)
        assert not pr.compare(pr.solve(problem), points, pr.Graph(points, 0.1, "gaussian").poisson(problem)).findings
