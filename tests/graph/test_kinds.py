"""Nearest-neighbour graphs, given weights, many coordinates, ties, units, pickles and threads."""

import itertools
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graph_truth import KERNELS, Dense, assert_close, kernel_constants
from scipy import sparse
from scipy.spatial.distance import cdist

import poissonref as pr
from poissonref.base.compiled import limit_threads
from poissonref.graph.kernels import Kernel
from poissonref.graph.neighbours.cloud import nearest_nodes


def embedded(rng, n, coordinates, noise=0.0):
    """A unit square, turned into many coordinates and moved far from the origin."""
    axes = np.linalg.qr(rng.normal(size=(coordinates, 2)))[0]
    return rng.random((n, 2)) @ axes.T + 1000 + noise * rng.normal(size=(n, coordinates))


@pytest.mark.parametrize("dim", [1, 2, 3, 7])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_constants_of_a_kernel(kernel, dim):
    integral, sigma = kernel_constants(kernel, dim)
    assert Kernel(kernel, dim).sigma == pytest.approx(sigma, rel=1e-12)
    assert np.exp(Kernel(kernel, dim).log_integral) == pytest.approx(integral, rel=1e-12)
    assert Kernel(kernel, dim)(1.001) == 0


@pytest.mark.parametrize(("coordinates", "noise"), [(2, 0), (3, 0), (6, 0.01), (40, 0.03), (1000, 0), (1000, 0.002)])
def test_the_knn_graph(coordinates, noise):
    points, k, n = embedded(np.random.default_rng(1), 400, coordinates, noise), 9, 400
    among = cdist(points, points).argsort(axis=1).argsort(axis=1) <= k
    dense = Dense((among | among.T) - np.eye(n), scale=8 / (np.pi * (n - 1) * (k / (n * np.pi)) ** 2))
    graph = pr.Graph.knn(points, k, dim=2)
    assert np.array_equal(graph.matrix().toarray(), dense.weights)
    assert graph.limit == pr.Limit(0, 1)
    expected = dense.poisson(dense.atoms([3, 8], np.array([1, -1])))
    assert_close(graph.poisson(pr.Sources(points[[3, 8]], [1, -1])), expected, 1e-7)
    assert_close(graph.laplace(points[[3, 8]], [1, -1]), dense.laplace([3, 8], np.array([1, -1])), 1e-7)


def test_a_knn_graph_with_more_duplicates_than_neighbours():
    matrix = pr.Graph.knn(np.repeat(np.arange(20.0), 10), 3).matrix()
    assert not matrix.diagonal().any()
    assert matrix.sum(axis=1).min() >= 3


@pytest.mark.parametrize(("coordinates", "noise", "eps"), [(4, 0.01, 0.2), (30, 0.02, 0.3), (1000, 0, 0.1)])
@pytest.mark.parametrize("kernel", ["uniform", "gaussian"])
def test_an_epsilon_graph_in_many_coordinates(coordinates, noise, eps, kernel):
    points = embedded(np.random.default_rng(2), 700, coordinates, noise)
    graph, dense = pr.Graph(points, eps, kernel, dim=2), Dense.epsilon(points, eps, kernel, dim=2)
    assert_close(graph.matrix().toarray(), dense.weights, 1e-10)
    expected = dense.poisson(dense.atoms([3, 8], np.array([1, -1])))
    assert_close(graph.poisson(pr.Sources(points[[3, 8]], [1, -1])), expected, 1e-7)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.coo_array, sparse.lil_array])
def test_given_weights_solve_the_unscaled_equation(form):
    rng = np.random.default_rng(3)
    weights = np.triu(rng.random((120, 120)) * (rng.random((120, 120)) < 0.1))
    dense = Dense(1e-7 * (weights + weights.T))
    graph, u = pr.Graph.from_weights(form(dense.weights)), rng.normal(size=120)
    assert (graph.points, graph.limit, graph.dim) == (None, None, None)
    assert_close(graph.degree, dense.degree, 1e-14)
    assert_close(graph.laplacian(u), dense.unnormalised @ u, 1e-13)
    expected = dense.poisson(dense.atoms([5, 70], np.array([1, -1])))
    assert_close(graph.poisson(pr.Sources.from_labels([5, 70], [3, 1])), expected, 1e-7)
    assert_close(graph.laplace([5, 70], [3, 1]), dense.laplace([5, 70], np.array([3, 1])), 1e-7)
    damped = dense.weights / np.sqrt(np.outer(dense.degree, dense.degree))
    assert_close(pr.Graph.from_weights(form(dense.weights), alpha=0.5).matrix().toarray(), damped, 1e-13)


def test_an_exported_matrix_gives_the_same_graph_in_the_callers_order():
    points = np.random.default_rng(4).random((35_000, 2))
    graph, labels = pr.Graph(points, 0.014, "epanechnikov"), pr.Sources([[0.2, 0.2], [0.7, 0.6]], [1, -1])
    matrix = graph.matrix()
    copy = pr.Graph.from_weights(matrix, points, scale=graph.scale, limit=graph.limit)
    assert_close(copy.poisson(labels), graph.poisson(labels), 1e-7)
    assert abs(copy.matrix() - matrix).max() < 1e-14 * matrix.max()


@pytest.mark.parametrize("storage", ["stored", "unstored"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("dim", "side", "steps"), [(1, 300, 40), (2, 24, 5), (2, 24, 13), (3, 8, 3)])
def test_ties_on_a_lattice_are_edges_whatever_its_spacing(dim, side, steps, kernel, storage):
    whole = np.array(list(itertools.product(range(side), repeat=dim)), dtype=float)
    expected = Dense.epsilon(whole, steps, kernel).degree
    for spacing, shift in ((1, 0), (0.1, 0), (1 / 3, -7)):
        graph = pr.Graph(whole * spacing + shift, steps * spacing, kernel, storage=storage)
        assert_close(graph.degree * spacing**dim, expected, 1e-12)


def test_a_pair_just_beyond_eps_is_no_edge():
    assert pr.Graph(np.arange(50.0), 2 * (1 - 1e-12)).neighbours == 2 * 49 / 50


@pytest.mark.parametrize("storage", ["stored", "unstored"])
@pytest.mark.parametrize(("unit", "shift"), [(1e-9, 0), (1e12, 0), (1, 2**20)])
def test_units_and_origin_do_not_matter(unit, shift, storage):
    points = np.random.default_rng(5).integers(2**30, size=(1500, 2)) / 2**30
    solutions = []
    for place, length in ((points, 1), (points * unit + shift, unit)):
        graph = pr.Graph(place, 0.3 * length, "epanechnikov", storage=storage)
        poisson = graph.poisson(pr.Sources(place[:2], [1, -1])) / length**4
        solutions.append([poisson, *(graph.laplace(place[:2], [1, -1], way) for way in ("poisson", "properly"))])
    for first, second in zip(*solutions, strict=True):
        assert_close(second, first, 1e-6)


@pytest.mark.parametrize("n", [2, 3, 16, 17, 33])
@pytest.mark.parametrize("storage", ["stored", "unstored"])
def test_tiny_graphs_and_coincident_points(n, storage):
    for points in (np.random.default_rng(n).random((n, 2)), np.repeat([[0.0, 0], [1, 0]], [1, n - 1], axis=0)):
        graph, dense = pr.Graph(points, 2, storage=storage), Dense.epsilon(points, 2)
        expected = dense.poisson(dense.atoms([0, 1], np.array([1, -1])))
        assert_close(graph.poisson(pr.Sources(points[:2], [1, -1])), expected, 1e-7)
        assert_close(graph.laplace(points[:2], [2, 5]), dense.laplace([0, 1], np.array([2, 5])), 1e-7)


def test_labels_that_share_a_node():
    points = np.random.default_rng(6).random((200, 2))
    graph, shared = pr.Graph(points, 0.3), points[[0, 0, 1]]
    assert_close(graph.poisson(pr.Sources(shared, [3, -2, -1])), graph.poisson(pr.Sources(points[:2], [1, -1])), 1e-14)
    assert_close(graph.laplace(shared, [1, 3, 0]), graph.laplace(points[:2], [2, 0]), 1e-14)
    assert not graph.poisson(pr.Sources.from_labels(points[[0, 0, 0]], [0.1, 0.2, 0.7])).any()
    assert np.array_equal(graph.laplace(points[:1], [4], "poisson"), np.full(200, 4))
    assert np.array_equal(graph.laplace(points, points, "poisson"), points)


@pytest.mark.parametrize(("coordinates", "count"), [(1, 5), (2, 5), (2, 300), (3, 300), (12, 30), (12, 300)])
def test_the_nearest_node_is_the_first_of_equals(coordinates, count):
    rng = np.random.default_rng(7)
    nodes, targets = rng.integers(6, size=(900, coordinates)) * 1.0, rng.integers(12, size=(count, coordinates)) / 2
    expected = cdist(targets, nodes, "sqeuclidean").argmin(axis=1)
    assert np.array_equal(nearest_nodes(nodes, targets), expected)
    assert np.array_equal(pr.Graph(nodes, 1).nearest(targets), expected)
    assert np.array_equal(pr.Graph.knn(nodes, 3).nearest(targets), expected)


@pytest.mark.parametrize("method", ["poisson", "laplace", "wnll", "properly", "pwll"])
def test_every_method_labels_two_clusters_on_every_kind_of_graph(method):
    rng = np.random.default_rng(8)
    bridge = np.column_stack([np.linspace(1, 2, 12), np.full(12, 0.5)])
    points = np.vstack([rng.random((200, 2)), rng.random((200, 2)) + [2, 0], bridge])
    graph = pr.Graph(points, 0.3)
    for kind in (graph, pr.Graph.knn(points, 12), pr.Graph.from_weights(graph.matrix(), points)):
        predicted = kind.predict(points[[0, 200]], ["west", "east"], method)
        assert predicted[:400].tolist() == ["west"] * 200 + ["east"] * 200


def dipole(graph):
    return graph.poisson(pr.Sources(graph.points[:2], [1, -1]))


@pytest.mark.parametrize("storage", ["stored", "unstored"])
def test_a_graph_is_immutable_and_pickles_with_its_callable(storage):
    points = np.random.default_rng(9).random((300, 2))
    graph = pr.Graph(points, 0.3, lambda t: 1 - t, storage=storage)
    u = dipole(graph)
    points[:] = 0
    copy = pickle.loads(pickle.dumps(graph))
    assert np.array_equal(dipole(copy), u)
    assert repr(copy) == f"Graph(n=300, eps=0.3, kernel=callable, dim=2, {storage})"
    for array in (graph.points, graph.degree, copy.points, copy.degree):
        assert not array.flags.writeable
    with pytest.raises(AttributeError):
        graph.eps = 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("storage", ["stored", "unstored"])
def test_threads_and_forks_give_the_same_bits(storage):
    points = np.random.default_rng(10).random((60_000, 2))
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    with limit_threads(1):
        expected = dipole(pr.Graph(points, 0.013, storage=storage))
    graph = pr.Graph(points, 0.013, storage=storage)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(dipole, [graph] * 2))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        results.append(pool.apply(dipole, (graph,)))
    assert all(np.array_equal(u, expected) for u in results)
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002


INTERRUPTED = """
import signal, time, numpy as np, poissonref as pr
points = np.random.default_rng(0).random((100_000, 2))
pr.Graph.knn(points[:500], 5)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for delay in (0.1, 0.2):
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        while True:
            pr.Graph.knn(points, 100)
    except KeyboardInterrupt:
        time.sleep(0.2)
print(pr.Graph.knn(points[:500], 5).n)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.slow
def test_the_interpreter_survives_an_interrupted_search():
    result = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout) == (0, "500\n")
