"""Periodic graphs against dense linear algebra, and against the Fourier series of a lattice."""

import itertools
import pickle

import numpy as np
import pytest
from graph_truth import KERNELS, PROFILES, Dense, assert_close, assert_links_add_up_the_weights, distances
from matplotlib.figure import Figure
from scipy.sparse.csgraph import minimum_spanning_tree

import poissonref as pr
from poissonref.graph.kinds.sizes import size_by_rule

INF = np.inf
PERIODS = [[0.7], [1, 1.3], [INF, 0.9], [1.1, 1.1, 1.1], [1, INF, 1.2], [1, 1.2, INF, 1]]
TORUS = pr.Problem(pr.Box([0, 0], [1, 1], periodic=True), pr.Sources([[0.01, 0.5], [0.6, 0.99]], [1, -1]))


def scattered(rng, count, period):
    """Points of an off-centre cell, each moved into some other copy of it."""
    lengths = np.where(np.isfinite(period), period, 0.8)
    copies = rng.integers(-3, 4, (count, len(period))) * np.isfinite(period)
    return 5.3 + (rng.random((count, len(period))) ** 1.3 + copies) * lengths


def lattice(side, dim):
    return np.array(list(itertools.product(np.arange(side) / side, repeat=dim)))


@pytest.mark.parametrize("storage", ["stored", "unstored"])
@pytest.mark.parametrize(("case", "kernel"), list(itertools.product(range(len(PERIODS)), KERNELS)))
def test_against_dense_linear_algebra(case, kernel, storage):
    period = np.array(PERIODS[case])
    dim = len(period)
    rng = np.random.default_rng(case)
    points = scattered(rng, 150, period)
    eps = period.min() * (0.5 if dim > 2 or kernel == "uniform" else 0.3)
    extra = {"alpha": 0.5, "masses": rng.uniform(0.5, 2, 150)} if case % 2 else {}
    graph = pr.Graph(points, eps, kernel, storage=storage, period=period, **extra)
    dense = Dense.epsilon(points, eps, kernel, period=period, **extra)
    assert graph.stored == (storage == "stored")
    assert np.array_equal(graph.points, points)

    u = rng.normal(size=(150, 2))
    assert_close(graph.matrix().toarray(), dense.weights, 1e-12)
    assert_close(graph.laplacian(u), dense.scale * dense.unnormalised @ u, 1e-12)
    assert_close(graph.sum_at(points, u), dense.sums @ u, 1e-12)
    assert graph.neighbours == pytest.approx(np.count_nonzero(dense.weights) / 150 - 1)
    assert_links_add_up_the_weights(graph)

    labels = pr.Sources.from_labels(scattered(rng, 3, period), [1, -2, 1])
    nodes = distances(labels.points, points, period).argmin(axis=1)
    assert_close(graph.poisson(labels), dense.poisson(dense.atoms(nodes, labels.weights)), 1e-7)
    assert_close(graph.laplace(labels.points, [1, -2, 1]), dense.laplace(nodes, [1, -2, 1]), 1e-7)


@pytest.mark.parametrize("storage", ["stored", "unstored"])
@pytest.mark.parametrize("kernel", ["uniform", "gaussian", "epanechnikov", np.cos])
@pytest.mark.parametrize(
    ("side", "dim", "number"), [(30, 1, float), (10, 2, float), (10, 2, np.float32), (6, 3, float)]
)
def test_opposite_nodes_of_a_lattice_are_joined_once(side, dim, number, kernel, storage):
    unit = lattice(side, dim)
    points = (0.1 + 0.6 * (unit + np.random.default_rng(0).integers(-1, 2, unit.shape))).astype(number)
    graph = pr.Graph(points, 0.3, kernel, storage=storage, period=0.7 - 0.1)
    steps = distances(np.rint(side * unit), np.rint(side * unit), side)
    profile = np.vectorize(PROFILES.get(kernel, kernel))
    expected = np.where(steps <= side / 2, profile(2 * steps / side), 0) * graph.kernel(0) / 0.3**dim
    tol = 1e-12 if number is float else 1e-5
    assert_close(graph.matrix().toarray(), expected, tol)
    assert_close(graph.degree, expected.sum(axis=1), tol)
    assert_close(graph.degree_at(points), expected.sum(axis=1), tol)
    assert graph.neighbours == np.count_nonzero(expected[0]) - 1
    if number is float:
        assert_links_add_up_the_weights(graph)


@pytest.mark.parametrize("eps", [0.03, 0.2, 0.5])
def test_a_large_lattice_has_the_solution_of_its_fourier_series(eps):
    side = 120
    points = lattice(side, 2)
    graph = pr.Graph(points, eps, period=1)
    stencil = distances(np.zeros((1, 2)), np.rint(side * points), side).reshape(side, side) <= eps * side
    symbol = graph.scale * (stencil.sum() - np.fft.fft2(stencil).real) / (np.pi * eps**2)
    symbol[0, 0] = INF
    expected = np.fft.ifft2(np.fft.fft2(graph.source(TORUS).reshape(side, side)) / symbol).real
    assert_close(graph.solve(TORUS), expected.ravel(), 1e-7)


def test_the_untruncated_gaussian_is_summed_over_all_copies():
    points = np.random.default_rng(0).random((100, 1))
    copies = np.exp(-40 * ((points - points.T + np.arange(-3, 4)[:, None, None]) / 0.5) ** 2).sum(axis=0)
    weights = pr.Graph(points, 0.5, "untruncated", period=1).matrix().toarray()
    assert_close(weights / weights[0, 0], copies, 1e-13)
    wave = np.cos(2 * np.pi * lattice(200, 1)[:, 0])
    expected = np.expm1(-2 * np.pi**2 * 1e-3) / 1e-3 * wave
    assert_close(pr.singer_operator(lattice(200, 1), wave, 1e-3, period=1), expected, 1e-10)
    assert pr.singer_graph(points, 1e-3, period=1).period == [1]


@pytest.mark.parametrize("period", [[1.0], [INF, 0.9], [1, 1.2, INF, 1], [1.0] * 12])
@pytest.mark.parametrize("symmetrise", ["either", "mean", "both"])
def test_knn_graphs(period, symmetrise):
    points = scattered(np.random.default_rng(1), 120, np.array(period))
    lengths = distances(points, points, np.array(period))
    radii = np.sort(lengths, axis=1)[:, [9]]
    directed = np.where((lengths > 0) & (lengths <= radii), np.exp(-4 * (lengths / radii) ** 2), 0)
    expected = {"either": np.max, "mean": np.mean, "both": np.min}[symmetrise]([directed, directed.T], axis=0)
    graph = pr.Graph.knn(points, 9, kernel="gaussian", symmetrise=symmetrise, period=period)
    assert_close(graph.matrix().toarray(), expected, 1e-11)


@pytest.mark.parametrize("period", [[1, INF], [1, 1], [1, 1, INF, INF]])
def test_one_far_node_leaves_the_neighbours_of_the_others(period):
    points = np.random.default_rng(2).random((200, len(period)))
    points[0, -1] = -1e15
    period = np.array(period)
    lengths = distances(*[np.fmod(points, period)] * 2, period)[1:]
    directed = (lengths > 0) & (lengths <= np.sort(lengths, axis=1)[:, [5]])
    joined = pr.Graph.knn(points, 5, period=period).matrix().toarray()[1:, 1:] > 0
    assert np.array_equal(joined, directed[:, 1:] | directed[:, 1:].T)


@pytest.mark.parametrize("count", [3, 300])
@pytest.mark.parametrize("dim", [1, 2, 4])
def test_the_nearest_node_is_the_lowest_of_equals(dim, count):
    rng = np.random.default_rng(dim)
    points = rng.permutation(lattice(4, dim))
    targets = rng.integers(-32, 32, (count, dim)) / 16
    ball = pr.Graph(points, 0.3, period=1)
    for graph in (ball, pr.Graph.knn(points, 2, period=1), pr.Graph.from_weights(ball.matrix(), points, period=1)):
        assert np.array_equal(graph.nearest(targets), distances(targets, points, 1).argmin(axis=1))


def test_mollifiers_and_the_proper_weight_cross_the_seams():
    points = TORUS.sample(500)
    graph = pr.Graph(points, 0.2, period=1)
    lengths = distances(points, TORUS.sources.points, 1)
    bumps = np.maximum(1 - (lengths / 0.3) ** 2, 0) ** 2
    assert_close(graph.source(TORUS, radius=0.3), bumps / bumps.mean(axis=0) @ [1, -1], 1e-12)

    to_labels = distances(points, points[lengths.argmin(axis=0)], 1).min(axis=1)
    radius = np.sqrt(2 / 12) / 4
    expected = np.sqrt(1 + (radius / np.maximum(to_labels, radius / 500)) ** 2)
    assert_close(graph.proper_weight(TORUS.sources.points), expected, 1e-12)


@pytest.mark.parametrize("period", [[1.0], [1, 1.3], [1, INF, 1.2], [1, 1.2, INF, 1]])
def test_the_joining_eps_is_the_longest_edge_of_a_spanning_tree(period):
    points = scattered(np.random.default_rng(2), 150, np.array(period))
    longest = minimum_spanning_tree(distances(points, points, np.array(period))).max()
    graph = pr.Graph(points, longest / 2, period=period)
    with pytest.raises(pr.SplitGraphError) as caught:
        graph.laplace(points[:2], [0, 1])
    assert caught.value.joining_eps == pytest.approx(longest)
    assert np.array_equal(graph.largest_component()[0].period, period)


def test_the_heat_kernels_wrap_around():
    circle = pr.Problem(pr.Box([0], [1], periodic=True), pr.Sources([0.25, 0.75], [1, -1]))
    x = np.linspace(0, 1, 21)
    waves = np.arange(1, 200)
    expected = 1 + 2 * np.cos(2 * np.pi * np.outer(x - 0.9, waves)) @ np.sinc(2 * 0.3 * waves) ** 4
    assert_close(pr.convolved_heat_kernel(circle, [0.9], x, 0.3, 4), expected, 1e-3)
    assert_close(pr.averaged_heat_kernel(circle, [0.9], x, 0.3, 4), expected, 1e-3)


def test_the_kind_keeps_the_period():
    points = TORUS.sample(100)
    graph = pr.Graph(points, 0.3, period=[1, INF])
    assert "period=(1, inf)" in repr(graph)
    for other in (pr.Graph.of(graph.kind.replace(alpha=0), points), pickle.loads(pickle.dumps(graph))):
        assert np.array_equal(other.period, [1, INF])
        assert np.array_equal(other.degree, graph.degree)
    assert np.array_equal(pr.Graph.of(graph.kind, points, period=2).period, [2, 2])
    assert pr.Graph(points, 0.3, period=INF).period is None
    assert graph.kind.widened(2).eps == 0.5
    assert graph.kind.widened(2).widened(2) is None


def test_named_scales_stop_at_half_a_period():
    theorem = (np.log(100) / 100) ** (1 / 6)
    assert size_by_rule("eps", "theorem", 100, TORUS.domain) == 0.5 < theorem
    assert size_by_rule("eps", "theorem / 2", 100, TORUS.domain) == pytest.approx(theorem / 2)
    assert size_by_rule("eps", "60 / n", 100, TORUS.domain) == 0.6


def test_no_edge_is_drawn_through_the_cell():
    graph = pr.Graph(scattered(np.random.default_rng(0), 60, np.ones(2)), 0.25, period=1)
    edges, dots = graph.plot(ax=Figure().subplots()).collections
    lengths = np.linalg.norm(np.diff(edges.get_segments(), axis=1), axis=2)
    assert lengths.sum() == pytest.approx(
        np.triu(distances(graph.points, graph.points, 1) * graph.matrix().sign().toarray()).sum()
    )
    assert 0 <= dots.get_offsets().min() < dots.get_offsets().max() < 1


SQUARE = lattice(5, 2)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("Use eps = 0.5 or less", lambda: pr.Graph(SQUARE, 0.500001, period=[3, 1])),
        ("Use eps = 0.5 or less", lambda: pr.Graph(SQUARE, 0.6, "untruncated", period=1)),
        ("Use radius = 0.5", lambda: pr.Graph(SQUARE, 0.3, period=1).source(TORUS, radius=0.6)),
        ("80 eps", lambda: pr.singer_graph(SQUARE, 0.01, period=1)),
        ("each of the 2", lambda: pr.Graph(SQUARE, 0.3, period=[1])),
        ("each of the 2", lambda: pr.Graph(SQUARE, 0.3, period=True)),
        ("each of the 2", lambda: pr.Graph.knn(SQUARE, 3, period=[1, None])),
        ("positive, not 0", lambda: pr.Graph(SQUARE, 0.3, period=[1, 0])),
        ("positive, not nan", lambda: pr.Graph(SQUARE, 0.3, period=np.nan)),
        ("Pass points", lambda: pr.Graph.from_weights(np.ones((2, 2)), period=1)),
        ("graph has no period", lambda: pr.Graph(SQUARE, 0.3).solve(TORUS)),
        (r"graph has the period \(1, inf\)", lambda: pr.Graph.knn(SQUARE, 4, period=[1, INF]).poisson(TORUS)),
        (
            "domain has no period",
            lambda: pr.Graph(SQUARE, 0.3, period=1).solve(pr.Problem(pr.Box([0, 0], [1, 1]), TORUS.sources)),
        ),
        ("far outside", lambda: pr.Graph(SQUARE, 0.3, period=[1, INF]).laplace([[0, 0], [0, 50]], [0, 1])),
        ("No eps up to half", lambda: pr.Graph([[0, 0], [0.5, 0.5]], 0.3, period=1).solve(TORUS)),
    ],
)
def test_refusals(message, call):
    with pytest.raises(pr.InputError, match=message):
        call()
