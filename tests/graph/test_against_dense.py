"""Every operator, for every kernel and storage, against dense linear algebra."""

import itertools

import numpy as np
import pytest
from graph_truth import KERNELS, Dense, assert_close, dense_weights
from scipy.spatial.distance import cdist

import poissonref as pr

CASES = list(itertools.product((1, 2, 3), KERNELS, ("stored", "unstored")))
EXTRAS = [{}, {"alpha": 0.5}, {"masses": True}, {"alpha": 1, "masses": True}]


@pytest.fixture(scope="module", params=range(len(CASES)), ids=lambda k: "{}-{!s:.12}-{}".format(*CASES[k]))
def pair(request):
    """A graph on a skewed cloud with duplicates, its dense twin and a generator."""
    (dim, kernel, storage), rng = CASES[request.param], np.random.default_rng(request.param)
    points = rng.random((rng.integers(210, 300), dim)) ** 1.5
    points[-5:] = points[:5]
    eps = rng.uniform(0.4, 0.9) if dim > 1 else rng.uniform(0.1, 0.5)
    extra = dict(EXTRAS[(request.param // 2 + dim) % 4])
    if "masses" in extra:
        extra["masses"] = rng.uniform(0.1, 3, len(points))
    graph = pr.Graph(points, eps, kernel, storage=storage, **extra)
    assert graph.stored == (storage == "stored")
    return graph, Dense.epsilon(points, eps, kernel, **extra), rng


@pytest.mark.parametrize("columns", [(), (1,), (4,)])
def test_operators(pair, columns):
    graph, dense, rng = pair
    u = rng.normal(size=(graph.n, *columns))
    assert_close(graph.degree, dense.degree, 1e-12)
    assert_close(graph.neighbour_degree, dense.degree - dense.sums.diagonal(), 1e-12)
    assert_close(graph.laplacian(u), dense.scale * dense.unnormalised @ u, 1e-12)
    assert_close(graph.unnormalised_laplacian(u), dense.unnormalised @ u, 1e-12)
    assert_close(graph.random_walk_laplacian(u), u - dense.walk @ u, 1e-12)
    assert_close(graph.adjoint_laplacian(u), u - (dense.sums / dense.degree) @ u, 1e-12)
    assert_close(graph.heat(u, 3), np.linalg.matrix_power(dense.walk, 3) @ u, 1e-12)
    assert_close(graph.sum_at(graph.points, u), dense.sums @ u, 1e-12)
    assert np.array_equal(graph.heat(u, 0), u)


def test_matrix_and_neighbours(pair):
    graph, dense, _ = pair
    assert_close(graph.matrix().toarray(), dense.weights, 1e-12)
    assert graph.matrix().nnz == np.count_nonzero(dense.weights)
    assert graph.neighbours == pytest.approx(np.count_nonzero(dense.weights) / graph.n - 1, rel=1e-12)


def test_identities_of_the_calculus(pair):
    graph, dense, rng = pair
    u, v = rng.normal(size=(2, graph.n))
    assert graph.inner(u, v) == pytest.approx(dense.masses @ (u * v))
    assert graph.norm(u, 3) == pytest.approx((dense.masses @ abs(u) ** 3) ** (1 / 3))
    assert graph.norm(u) ** 2 == pytest.approx(graph.inner(u, u))
    assert graph.norm(u, np.inf) == abs(u).max()
    assert graph.mean(u) == pytest.approx(np.average(u, weights=dense.degree * dense.masses))
    assert graph.mean(graph.heat(u, 2)) == pytest.approx(graph.mean(u))
    assert_close(graph.gradient(u, scaled=False).toarray(), np.sqrt(dense.weights) * (u[:, None] - u), 1e-9)
    energy = graph.field_inner(graph.gradient(u), graph.gradient(v))
    assert graph.inner(u, graph.laplacian(v)) == pytest.approx(energy, rel=1e-9)
    assert graph.energy(u, v) == pytest.approx(energy, rel=1e-9)
    assert graph.inner(graph.random_walk_laplacian(u), v) == pytest.approx(graph.inner(u, graph.adjoint_laplacian(v)))
    assert_close(graph.adjoint_laplacian(u), graph.degree * graph.random_walk_laplacian(u / graph.degree), 1e-12)


def test_huge_values_leave_the_laplacian_elsewhere():
    """The adjoint divides by the degrees, so light nodes give it such values."""
    rng = np.random.default_rng(0)
    points = rng.random((200, 1))
    masses = np.exp(-60 * points[:, 0])
    graph = pr.Graph(points, 0.05, masses=masses)
    dense = Dense.epsilon(points, 0.05, masses=masses)
    u = rng.normal(size=200)
    assert_close(graph.adjoint_laplacian(u), u - (dense.sums / dense.degree) @ u, 1e-12)
    assert graph.laplacian(u / masses) == pytest.approx(dense.scale * dense.unnormalised @ (u / masses), rel=1e-9)


@pytest.mark.parametrize("classes", [2, 5])
def test_poisson_learning(pair, classes):
    graph, dense, rng = pair
    labels = pr.Sources.from_classes(rng.random((11, graph.dim)), np.arange(11) % classes)
    nodes = cdist(labels.points, graph.points).argmin(axis=1)
    assert np.array_equal(graph.nearest(labels.points), nodes)
    u = graph.poisson(labels)
    assert_close(u, dense.poisson(dense.atoms(nodes, labels.weights)), 1e-7)
    assert (graph.residual(u, labels) < 2e-8).all()
    assert graph.residual(2 * u, labels) == pytest.approx(1)


def test_the_heat_kernel_as_a_source_gives_the_heat_flow_of_the_solution(pair):
    graph, dense, _ = pair
    labels = pr.Sources(graph.points[[7, 90]], [1, -1])
    kernel = np.linalg.matrix_power(dense.sums / dense.degree, 4) @ dense.atoms([7, 90], np.eye(2))
    assert_close(graph.heat_kernel(labels.points, 4), kernel, 1e-12)
    assert_close(graph.heat_kernel(labels.points[:1], 4), kernel[:, 0], 1e-12)
    smoothed = graph.heat(graph.poisson(labels, tol=1e-12), 4)
    assert_close(graph.poisson(labels, steps=4), smoothed, 1e-6)
    assert_close(graph.poisson(kernel @ [1, -1]), smoothed, 1e-6)


@pytest.mark.parametrize("reweight", [None, "wnll", "poisson", "properly"])
def test_laplace_learning(pair, reweight):
    graph, dense, rng = pair
    nodes, values = np.array([0, 17, 60, 200]), rng.normal(size=(4, 3))
    if reweight == "wnll":
        strength = np.where(np.isin(np.arange(graph.n), nodes), graph.n / 4, 1)
        strength = np.add.outer(strength, strength)
    elif reweight == "poisson":
        gamma = dense.poisson(dense.atoms(nodes, np.ones(4)) - 4)
        assert_close(graph.poisson_weight(graph.points[nodes]), gamma, 1e-7)
        gamma += 1e-5 * dense.masses @ (gamma - gamma.min()) - gamma.min()
        strength = np.outer(gamma, gamma)
    elif reweight == "properly":
        radius = np.sqrt(np.trace(np.atleast_2d(np.cov(graph.points.T, aweights=dense.masses, ddof=0)))) / 4
        distances = np.maximum(cdist(graph.points, graph.points[nodes]).min(axis=1), radius / graph.n)
        strength = np.sqrt(np.outer(1 + (radius / distances) ** 2, 1 + (radius / distances) ** 2))
    else:
        strength = 1
    assert_close(graph.laplace(graph.points[nodes], values, reweight), dense.laplace(nodes, values, strength), 1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("coordinates", [1, 2, 3, 5])
def test_the_degree_at_other_points(kernel, coordinates):
    rng = np.random.default_rng(coordinates)
    points, others = rng.random((700, coordinates)), rng.uniform(-0.5, 1.5, (150, coordinates))
    expected = dense_weights(others, points, 0.6, kernel, coordinates).sum(axis=1)
    assert_close(pr.Graph(points, 0.6, kernel).degree_at(others), expected, 1e-12)
