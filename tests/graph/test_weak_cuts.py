"""Graphs whose clusters hang together by very light edges, against elimination in 400 decimal digits."""

import decimal

import numpy as np
import pytest
from graph_truth import assert_close
from scipy import sparse
from scipy.spatial.distance import cdist

import poissonref as pr
from poissonref.graph.solver import system

RING = np.roll(np.eye(5), 1, axis=0) + np.roll(np.eye(5), -1, axis=0)


def eliminated(weights, held, load=None):
    """u with Σ w (u(x) − u(y)) = load, and the values `held` at the first nodes. Both may hold decimals.

    Only loads are ever subtracted, so floats do too if those have one sign.
    """
    weights, steps = weights.copy(), []
    load = 0 * weights[0] if load is None else load.copy()
    for k in range(len(weights) - 1, len(held) - 1, -1):
        degree = weights[k, :k].sum()
        shares = weights[k, :k] / degree
        steps.append((k, shares, load[k] / degree))
        weights[:k, :k] += np.outer(weights[k, :k], shares)
        load[:k] += shares * load[k]
    u = 0 * load
    u[: len(held)] = held
    for k, shares, rise in reversed(steps):
        u[k] = shares @ u[:k] + rise
    return u


def exact_poisson(weights, load):
    """The centred solution, as decimals, for a load of whole numbers."""
    weights, load = (np.vectorize(decimal.Decimal)(np.asarray(array, float)) for array in (weights, load))
    u = eliminated(weights, [decimal.Decimal(0)], load)
    return u - weights.sum(axis=1) @ u / weights.sum()


@pytest.fixture(autouse=True)
def many_digits():
    with decimal.localcontext(prec=400):
        yield


def blobs(seed, n=48, count=4, sharpness=None):
    """Gaussian weights on Gaussian blobs. Node i is in blob i mod `count`."""
    rng = np.random.default_rng(seed)
    points = rng.uniform(-6, 6, (count, 2))[np.arange(n) % count] + rng.normal(size=(n, 2))
    return points, np.exp(-(sharpness or rng.uniform(0.2, 6)) * cdist(points, points) ** 2)


@pytest.mark.parametrize("seed", range(30))
def test_every_method_is_right_on_blobs(seed):
    points, weights = blobs(seed)
    graph, n = pr.Graph.from_weights(weights, points), len(points)
    labels = np.array([0, 1, 0.3])
    assert_close(graph.laplace(points[:3], labels), eliminated(weights, labels), 2e-8)

    gamma = np.exp(seed / 5 * np.random.default_rng(seed).normal(size=n))
    assert_close(graph.laplace(points[:3], labels, gamma), eliminated(weights * np.outer(gamma, gamma), labels), 2e-8)

    strengths = np.r_[2, -3, 0, 0, 1, np.zeros(n - 5)]
    expected = exact_poisson(weights, n * strengths).astype(float)
    assert_close(graph.poisson(pr.Sources(points, strengths)), expected, 2e-8)
    assert_close(graph.poisson(n * strengths), expected, 2e-8)


@pytest.mark.parametrize("link", [1e-5, 1e-13, 1e-17, 1e-200])
def test_two_rings_differ_by_the_resistance_between_them(link):
    weights = np.kron(np.eye(2), RING) + link * np.ones((10, 10))
    load = np.r_[10, np.zeros(8), -10]
    found = pr.Graph.from_weights(weights).poisson(pr.Sources([0, 9], [1, -1]))
    assert_close(found, exact_poisson(weights, load).astype(float), 1e-8)
    assert found[0] - found[9] == pytest.approx(10 / (25 * link), rel=1e-3)


def test_multigrid_is_right_on_a_graph_too_large_to_factorise():
    points, weights = blobs(3, n=1200, count=3, sharpness=4)
    assert_close(pr.Graph.from_weights(weights).laplace([0, 1], [0, 1]), eliminated(weights, [0, 1]), 2e-8)


def test_a_light_node_does_not_hide_the_cut_that_it_bridges():
    weights = np.zeros((41, 41))
    weights[1:21, 1:21] = weights[21:, 21:] = 1
    weights[0, 1:] = weights[1:, 0] = 1e-14
    found = pr.Graph.from_weights(weights).laplace([1, 2, 0], [0, 1, 0.9])
    assert np.allclose(found[21:], 0.9, rtol=1e-8)
    assert np.allclose(pr.Graph.from_weights(weights).laplace([1, 2, 3], [0, 0, 1])[21:], 1 / 3, rtol=1e-8)


@pytest.mark.parametrize("storage", ["stored", "unstored"])
@pytest.mark.parametrize("alpha", [0, 1])
def test_a_gap_under_the_tail_of_a_gaussian_kernel(storage, alpha):
    points = np.random.default_rng(0).random((300, 2))
    points[:3] = [0.1, 0.2], [0.4, 0.9], [0.3, 0.1]
    points[:, 0] += 0.45 * (points[:, 0] > 0.5)
    graph = pr.Graph(points, 0.5, "untruncated", alpha=alpha, storage=storage)
    assert_close(graph.laplace(points[:3], [0, 1, 1]), eliminated(graph.matrix().toarray(), [0, 1, 1]), 2e-8)


def test_heat_steps_carry_their_share_across_the_cut():
    weights = np.kron(np.eye(2), RING)
    weights[0, 5] = weights[5, 0] = 1e-30
    graph, load = pr.Graph.from_weights(weights), np.r_[10, 0, -10, np.zeros(7)]
    expected = (weights / weights.sum(axis=1, keepdims=True)) @ exact_poisson(weights, load).astype(float)
    assert_close(graph.poisson(load, steps=1), expected, 1e-10)


def test_classes_that_balance_in_each_cluster_put_no_load_on_the_cut():
    weights = np.kron(np.eye(2), RING) + 1e-40 * (1 + np.outer(np.arange(10), np.arange(10)))
    nodes, classes = [0, 1, 2, 5, 7, 9], [0, 1, 2, 0, 1, 2]
    load = np.zeros(10)
    load[nodes] = 3 * np.equal(classes, 0) - 1
    found = pr.Graph.from_weights(weights).poisson(pr.Sources.from_classes(nodes, classes))
    assert_close(found[:, 0], exact_poisson(weights, load).astype(float) * 10 / 3, 1e-10)


def test_classes_that_share_a_distant_cluster_are_told_apart():
    points, weights = blobs(1, n=45, count=3, sharpness=12)
    nodes, classes = [0, 3, 6, 1], [0, 1, 2, 3]
    loads = np.zeros((4, 45))
    loads[:, nodes] = 4 * np.eye(4) - 1
    values = np.array([exact_poisson(weights, load) for load in loads])
    assert abs(values[0] - values[1]).max() < decimal.Decimal("1e-16") * abs(values[0]).max()
    assert np.array_equal(pr.Graph.from_weights(weights).predict(nodes, classes), values.argmax(axis=0))


def test_weights_that_vary_at_random_over_many_decades(capfd):
    rng = np.random.default_rng(0)
    upper = sparse.triu(pr.Graph.knn(rng.random((1300, 3)), 12).matrix(), format="csr")
    upper.data = np.exp(15 * rng.normal(size=upper.nnz))
    weights = upper + upper.T
    assert_close(pr.Graph.from_weights(weights).laplace([0, 1], [0, 1]), eliminated(weights.toarray(), [0, 1]), 2e-8)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_tol_bounds_the_error_of_every_value(dim, tol):
    points = np.random.default_rng(dim).random((4000, dim))
    graph = pr.Graph(points, (0.005, 0.05, 0.13)[dim - 1], "epanechnikov")
    labels = pr.Sources(points[:2], [1, -1])
    assert_close(graph.poisson(labels, tol=tol), graph.poisson(labels, tol=1e-11), 1.5 * tol)
    assert_close(*(graph.laplace(points[:2], [1, -1], tol=t) for t in (tol, 1e-11)), 1.5 * tol)


@pytest.mark.parametrize(
    ("link", "load", "cause"),
    [(1e-300, [1, 0, -1], "too small to compute with"), (1e-20, [1, -1 + 1e-11, -1e-11], "nearly cancel")],
)
def test_what_floats_cannot_decide_is_refused_with_the_cut(link, load, cause):
    weights = np.kron(np.diag([1, 2]), RING) + link * np.ones((10, 10))
    with pytest.raises(pr.ConvergenceError, match=f"{cause}.*weak cut: a cluster of 5 nodes, among them node 0"):
        pr.Graph.from_weights(weights).poisson(pr.Sources([0, 1, 9], load))


def test_a_weak_cut_in_a_graph_too_large_to_store_is_named(monkeypatch):
    monkeypatch.setattr(system, "fits", lambda size: False)
    weights = np.kron(np.diag([2, 1]), RING) + 1e-14 * np.ones((10, 10))
    with pytest.raises(pr.ConvergenceError, match="weak cut: a cluster of 5 nodes, among them node 5.*memory"):
        pr.Graph.from_weights(weights).laplace([0, 1], [0, 1])


@pytest.mark.parametrize("place", [-9, -12])
def test_classes_are_told_apart_when_another_is_labelled_on_an_outlier(place):
    points = np.array([[0, 0], [4, 0], [2, 3.5]])[np.arange(900) % 3] + np.random.default_rng(0).normal(size=(900, 2))
    points[:3] = [[place, 0], [4, 0], [2, 3.5]]
    graph = pr.Graph.from_weights(np.exp(-((points[:, None] - points) ** 2).sum(axis=2)), points)
    difference = graph.poisson(pr.Sources(points[1:3], [1, -1]))  # No flux passes the weak link.
    assert np.array_equal(graph.predict(points[:3], [0, 1, 2])[1:], np.where(difference > 0, 1, 2)[1:])
