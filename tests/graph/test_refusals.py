"""Bad input, split graphs and graphs that do not fit."""

import pickle
import re

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist

import poissonref as pr
from poissonref.graph import memory
from poissonref.graph.analysis.singer import singer_operator
from poissonref.graph.neighbours.pieces import SplitGraphError

POINTS = np.random.default_rng(0).random((60, 2))
LABELS = pr.Sources(POINTS[:2], [1, -1])
RING = np.roll(np.eye(5), 1, axis=0) + np.roll(np.eye(5), -1, axis=0)


def graph():
    return pr.Graph(POINTS, 0.5)


REFUSALS = [
    ("NaN", lambda: pr.Graph([[0, 0], [1, np.nan]], 1)),
    ("shape", lambda: pr.Graph(np.zeros((4, 2, 2)), 1)),
    ("at least 2", lambda: pr.Graph([[0, 0]], 1)),
    ("at least 2", lambda: pr.Graph([], 1)),
    ("past the limit", lambda: pr.Graph(np.broadcast_to(0.0, (10**12, 2)), 1)),
    ("past the limit", lambda: pr.Graph(np.zeros((3, 1001)), 1, dim=2)),
    ("eps must be", lambda: pr.Graph(POINTS, 0)),
    ("eps must be", lambda: pr.Graph(POINTS, np.inf)),
    ("range of floats", lambda: pr.Graph(np.zeros((3, 1000)), 0.01)),
    ("more than the 2 coordinates", lambda: pr.Graph(POINTS, 1, dim=3)),
    ("Unknown kernel", lambda: pr.Graph(POINTS, 1, "box")),
    ("non-negative", lambda: pr.Graph(POINTS, 1, lambda t: 0.5 - t)),
    ("finite", lambda: pr.Graph(POINTS, 1, lambda t: 1 / t)),
    ("zero on", lambda: pr.Graph(POINTS, 1, lambda t: 0 * t)),
    ("real number", lambda: pr.Graph(POINTS, 1, lambda t: "one")),
    ("real number", lambda: pr.Graph(POINTS, 1, lambda t, s: 1)),
    ("vanishes near", lambda: pr.Graph(POINTS, 1, lambda t: t, storage="unstored").poisson(LABELS)),
    ("storage", lambda: pr.Graph(POINTS, 1, storage="disk")),
    ("at most 10 coordinates", lambda: pr.Graph(np.eye(11), 1, storage="unstored")),
    ("masses must be positive", lambda: pr.Graph(POINTS, 1, masses=np.arange(60))),
    ("masses must have shape", lambda: pr.Graph(POINTS, 1, masses=[1, 2])),
    ("alpha", lambda: pr.Graph(POINTS, 1, alpha=50)),
    ("smaller k", lambda: pr.Graph.knn(POINTS, 60)),
    ("whole number", lambda: pr.Graph.knn(POINTS, 2.5)),
    ("square", lambda: pr.Graph.from_weights(np.ones((2, 3)))),
    (r"symmetric, but W\[0, 1\]", lambda: pr.Graph.from_weights(sparse.csr_array(np.triu(RING)))),
    (r"non-negative, but W\[0, 1\]", lambda: pr.Graph.from_weights(-RING)),
    ("NaN", lambda: pr.Graph.from_weights(sparse.csr_array(RING) * np.nan)),
    ("real numbers", lambda: pr.Graph.from_weights(sparse.csr_array(RING * 1j))),
    ("60 points for 5 rows", lambda: pr.Graph.from_weights(RING, POINTS)),
    ("5 is not one", lambda: pr.Graph.from_weights(RING).laplace([0, 5], [1, 2])),
    ("0.5 is not one", lambda: pr.Graph.from_weights(RING).laplace([0.5], [1])),
    ("node indices", lambda: pr.Graph.from_weights(RING).poisson(LABELS)),
    ("needs coordinates", lambda: pr.Graph.from_weights(RING).laplace([0], [1], "properly")),
    ("Node 5 is isolated", lambda: pr.Graph.from_weights(np.pad(RING, (0, 1))).heat(np.ones(6), 1)),
    ("Only an ε-graph", lambda: pr.Graph.knn(POINTS, 5).degree_at(POINTS)),
    (r"shape \(60,\)", lambda: graph().laplacian(np.ones(59))),
    ("NaN", lambda: graph().heat(np.full(60, np.nan), 1)),
    ("steps", lambda: graph().heat(np.ones(60), -1)),
    ("at least 1", lambda: graph().norm(np.ones(60), 0.5)),
    ("unbalanced", lambda: graph().poisson(np.ones(60))),
    ("unbalanced", lambda: graph().poisson(pr.Measure(POINTS[:1], [1], rho=-2))),
    (r"shape \(n, 2\)", lambda: graph().poisson(pr.Sources(np.eye(3), [1, -1, 0]))),
    ("No node lies within", lambda: graph().poisson(pr.Sources([[0, 0], [1, 1]], [1, -1]), radius=1e-6)),
    ("Use steps", lambda: graph().poisson(np.zeros(60), radius=0.1)),
    ("needs a radius", lambda: graph().poisson(LABELS, profile="uniform")),
    ("Pass the Problem", lambda: graph().poisson(pr.Measure(density="x - 0.5"))),
    ("dim=1", lambda: graph().poisson(pr.Problem(pr.Sphere([0, 0], 1), pr.Sources(np.eye(2), [1, -1])))),
    ("tol", lambda: graph().poisson(LABELS, tol=1)),
    ("Unknown reweight", lambda: graph().laplace(POINTS[:2], [1, 2], "proper")),
    ("positive number", lambda: graph().laplace(POINTS[:2], [1, 2], np.zeros(60))),
    ("no labelled points", lambda: graph().laplace([], [])),
    ("label values", lambda: graph().laplace(POINTS[:2], [1, 2, 3])),
    ("Unknown method", lambda: graph().predict(POINTS[:2], [1, 2], "nearest")),
    ("isolated", lambda: singer_operator(POINTS, POINTS, 1e-7, self_term=False)),
]


@pytest.mark.parametrize(("words", "call"), REFUSALS, ids=[words for words, _ in REFUSALS])
def test_bad_input_is_refused_by_its_cause(words, call):
    with pytest.raises(pr.InputError, match=words):
        call()


@pytest.mark.parametrize(
    ("coordinates", "eps", "kernel", "storage"),
    [
        (1, 0.004, "uniform", "stored"),
        (2, 1e-5, "gaussian", "unstored"),
        (2, 0.06, "epanechnikov", "unstored"),
        (2, 0.06, "uniform", "stored"),
        (3, 0.13, "gaussian", "stored"),
        (3, 0.13, np.cos, "unstored"),
        (5, 0.25, "uniform", "auto"),
        (30, 0.5, "uniform", "auto"),
    ],
)
def test_a_split_graph_names_its_pieces_and_the_eps_that_joins_them(coordinates, eps, kernel, storage):
    points = np.random.default_rng(coordinates).random((500, coordinates)) ** 2
    distances, labels = cdist(points, points), pr.Sources(points[:2], [1, -1])
    count, components = connected_components(distances <= eps)
    split = pr.Graph(points, eps, kernel, storage=storage)
    assert np.array_equal(split.components, components)
    with pytest.raises(SplitGraphError, match=f"into {count} pieces") as raised:
        split.poisson(labels)
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.pieces == count
    assert error.joining_eps == pytest.approx(minimum_spanning_tree(sparse.csr_array(distances)).max())
    advised = float(re.search(r"eps = (\S+)", str(error))[1])
    assert advised < 1.002 * error.joining_eps
    assert np.isfinite(pr.Graph(points, advised, kernel, storage=storage).poisson(labels)).all()


@pytest.mark.parametrize("coordinates", [2, 20])
def test_far_clusters_are_joined_across_their_gaps(coordinates):
    rng = np.random.default_rng(2)
    points = np.repeat(50 * rng.random((6, coordinates)), 80, axis=0) + 0.1 * rng.random((480, coordinates))
    with pytest.raises(SplitGraphError, match="6 pieces.*the smallest has 80 nodes") as raised:
        pr.Graph(points, 0.5).poisson(np.zeros(480))
    assert raised.value.joining_eps == pytest.approx(minimum_spanning_tree(cdist(points, points)).max())


def test_one_isolated_node_is_named_and_can_be_dropped():
    points = np.insert(POINTS, 7, [5, 5], axis=0)
    split = pr.Graph(points, 0.5)
    with pytest.raises(SplitGraphError, match="2 pieces.*node 7 is isolated"):
        split.laplace(points[:2], [0, 1])
    largest, nodes = split.largest_component()
    assert np.array_equal(nodes, np.delete(np.arange(61), 7))
    assert np.array_equal(largest.poisson(LABELS), graph().poisson(LABELS))


def test_other_kinds_of_graph_split_too():
    points = np.vstack([POINTS[:20] + 9, POINTS])
    knn = pr.Graph.knn(points, 6)
    for split, remedy in ((knn, "k above 6"), (pr.Graph.from_weights(knn.matrix(), points), "Add edges")):
        with pytest.raises(SplitGraphError, match=remedy):
            split.poisson(LABELS)
        largest, nodes = split.largest_component()
        assert np.array_equal(nodes, np.arange(20, 80))
        assert np.array_equal(largest.degree, knn.degree[20:])


@pytest.mark.parametrize("storage", ["stored", "unstored"])
def test_pairs_of_zero_weight_are_no_edges(storage):
    line = np.linspace(0, 1, 11)
    for kernel, eps in (("epanechnikov", 0.1), (lambda t: 1.0 * (t < 0.5), 0.15)):
        with pytest.raises(SplitGraphError, match="11 pieces") as raised:
            pr.Graph(line, eps, kernel, storage=storage).poisson(pr.Sources([0, 1], [1, -1]))
        assert not pr.Graph(line, 1.001 * raised.value.joining_eps, kernel, storage=storage).components.any()


def test_a_graph_that_does_not_fit_is_left_unstored_or_refused(monkeypatch):
    points = np.random.default_rng(1).random((50_000, 2))
    assert pr.Graph(points, 0.02, "gaussian").stored
    monkeypatch.setattr(memory, "available_memory", lambda: 4e7)
    unstored = pr.Graph(points, 0.02, "gaussian")
    assert not unstored.stored
    for call in (
        unstored.matrix,
        lambda: pr.Graph(points, 0.1, storage="stored"),
        lambda: pr.Graph(np.tile(points, 2), 0.1, storage="stored"),
        lambda: pr.Graph.knn(points, 500),
        lambda: pr.Graph(np.tile(points, (10, 1)), 0.02),
        lambda: unstored.poisson(pr.Sources.from_classes(points[:500], np.arange(500))),
    ):
        with pytest.raises(pr.InputError, match="GB of memory"):
            call()


def test_a_solve_that_cannot_converge_raises():
    graph = pr.Graph(np.random.default_rng(0).random((300, 2)), 0.2, "gaussian")
    with pytest.raises(pr.ConvergenceError, match="did not reach tol = 1e-16"):
        graph.poisson(pr.Sources(graph.points[:2], [1, -1]), tol=1e-16)
