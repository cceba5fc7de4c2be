"""The solver on large and awkward graphs, and beside GraphLearning."""

import numpy as np
import pytest
from graph_truth import Dense, assert_close
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

import poissonref as pr


def iterations(graph):
    load = np.zeros((1, graph.n))
    load[0, [0, -1]] = 1, -1
    return graph.network.system.solve(load, 1e-8)[1]


def square(u):
    return u[:, :2], 1


def spiral(u):
    angle = 2 * np.pi * np.sqrt(1 + 24 * u[:, 0])
    return (angle + 3 * u[:, 1])[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), 1500


def uneven(u):
    return u[:, :2] * np.where(u[:, 2:] < 0.3, 0.2, 1), 1


def sphere(u):
    z, angle = 2 * u[:, 0] - 1, 2 * np.pi * u[:, 1]
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z]), 4 * np.pi


@pytest.mark.parametrize("shape", [square, spiral, uneven, sphere])
@pytest.mark.parametrize(("storage", "neighbours"), [("stored", 40), ("unstored", 150)])
def test_the_iteration_count_is_flat_in_n(shape, storage, neighbours):
    counts = []
    for n in (5000, 50_000):
        points, area = shape(np.random.default_rng(n).random((n, 3)))
        counts.append(iterations(pr.Graph(points, np.sqrt(neighbours * area / (np.pi * n)), dim=2, storage=storage)))
    assert counts[1] <= min(counts[0] + 6, 27)


@pytest.mark.parametrize(("dim", "eps"), [(1, 0.05), (2, 0.15), (3, 0.3)])
@pytest.mark.parametrize("kernel", ["uniform", "epanechnikov", "gaussian"])
def test_many_neighbours_are_not_stored_and_give_the_same_result(dim, eps, kernel):
    rng = np.random.default_rng(dim)
    points, u = rng.random((5000, dim)) ** 2, rng.normal(size=(5000, 2))
    unstored, stored = (pr.Graph(points, eps, kernel, storage=way) for way in ("unstored", "stored"))
    assert_close(unstored.laplacian(u), stored.laplacian(u), 1e-13)
    assert_close(unstored.laplacian(u[:, 0]), stored.laplacian(u[:, 0]), 1e-13)
    assert abs(unstored.network.weights.coarsen(None, None).links - contracted(stored, unstored)).max() < 1e-7
    assert not pr.Graph(points, 3 * eps, kernel).stored


def contracted(stored, unstored):
    members = sparse.csr_array((np.ones(stored.n), (np.arange(stored.n), unstored.network.weights.aggregates)))
    links = members.T @ stored.network.weights.matrix() @ members
    return links - sparse.diags_array(links.diagonal())


def test_the_theorems_range_counts_every_neighbour():
    points = np.random.default_rng(0).random((100_000, 2))
    graph = pr.Graph(points, 0.22)
    counts = KDTree(points).query_ball_point(points[:300], 0.22, return_length=True)
    assert not graph.stored
    assert_close(graph.degree[:300] * np.pi * 0.22**2, counts, 1e-14)


def test_a_callable_kernel_streams_in_blocks():
    points = np.random.default_rng(1).random((5000, 2))
    labels = pr.Sources(points[:2], [1, -1])
    streamed = pr.Graph(points, 0.2, lambda t: 1 - t * t, storage="unstored")
    assert_close(streamed.poisson(labels), pr.Graph(points, 0.2, "epanechnikov").poisson(labels), 1e-7)


@pytest.mark.parametrize("storage", ["stored", "unstored"])
def test_two_clusters_that_share_one_edge(storage):
    rng = np.random.default_rng(2)
    line = np.concatenate([[0, 0.999], -0.01 - rng.random(400), 1.01 + rng.random(400)])[:, None]
    dense = Dense.epsilon(line, 1.0)
    found = pr.Graph(line, 1.0, storage=storage).poisson(pr.Sources(line[[5, 700]], [1, -1]))
    assert_close(found, dense.poisson(dense.atoms([5, 700], np.array([1, -1]))), 1e-7)


@pytest.mark.parametrize("kind", ["uneven weights", "tree", "expander", "solid"])
def test_awkward_matrices_match_a_direct_solve(kind):
    rng, n = np.random.default_rng(3), 12_000
    later = np.arange(1, n)
    upper = sparse.csr_array((np.ones(n - 1), ((later * rng.random(n - 1) ** 2).astype(int), later)), (n, n))
    if kind == "expander":
        upper = upper + sparse.triu(sparse.random_array((n, n), density=2 / n, rng=rng), 1)
    elif kind != "tree":
        upper = sparse.triu(pr.Graph.knn(rng.random((n, 3 if kind == "solid" else 2)), 7).matrix(), format="csr")
        upper.data = np.exp(4 * rng.normal(size=upper.nnz)) if kind == "uneven weights" else upper.data
    graph = pr.Graph.from_weights(upper + upper.T)
    laplacian = sparse.diags_array(graph.degree) - upper - upper.T
    source = np.zeros(n)
    source[[0, -1]] = n, -n
    u = graph.poisson(pr.Sources([0, n - 1], [1, -1]))
    assert np.linalg.norm(laplacian @ u - source) < 1e-8 * np.linalg.norm(source)
    if kind in ("uneven weights", "tree"):
        expected = spsolve(laplacian.tocsc()[1:-1, 1:-1], -laplacian[1:-1, [0]].toarray().ravel())
        assert_close(graph.laplace([0, n - 1], [1, 0])[1:-1], expected, 1e-6)


@pytest.mark.parametrize("kernel", ["uniform", "gaussian"])
def test_solutions_agree_with_graphlearning(kernel):
    gl = pytest.importorskip("graphlearning")
    n, eps, nodes, classes = 1500, 0.1, np.arange(9), np.arange(9) % 3
    points = np.random.default_rng(4).random((n, 2))
    weights, graph = gl.weightmatrix.epsilon_ball(points, eps, kernel=kernel), pr.Graph(points, eps, kernel)
    sigma = np.pi / 4 if kernel == "uniform" else np.pi * (1 - 5 * np.exp(-4)) / 32
    theirs = gl.ssl.poisson(weights, tol=1e-11).fit(nodes, classes) * sigma * n * (n - 1) * eps**4 / 2
    ours = graph.poisson(pr.Sources.from_classes(points[nodes], classes))
    assert_close(ours - np.average(ours, axis=0, weights=graph.neighbour_degree), theirs, 1e-7)
    for reweight in (None, "wnll"):
        model = gl.ssl.laplace(weights, reweighting=reweight or "none", tol=1e-11)
        theirs = model.fit(nodes, classes)
        assert_close(graph.laplace(points[nodes], np.eye(3)[classes], reweight), theirs, 1e-7)
        assert_close(pr.Graph.from_weights(weights).laplace(nodes, np.eye(3)[classes], reweight), theirs, 1e-7)
        assert np.array_equal(graph.predict(points[nodes], classes, reweight or "laplace"), model.predict())
