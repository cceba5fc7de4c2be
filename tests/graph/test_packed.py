"""Stored graphs with weights of 1 that are held as marks, against dense linear algebra."""

import pickle

import numpy as np
import pytest
from graph_truth import Dense, assert_close, assert_links_add_up_the_weights
from scipy.sparse.csgraph import connected_components

import poissonref as pr
from poissonref.graph.neighbours import tree_marks
from poissonref.graph.weights.packed import panels, weights


@pytest.fixture(autouse=True)
def as_on_a_large_graph(monkeypatch):
    monkeypatch.setattr(weights, "FEWEST_EDGES", 0)
    monkeypatch.setattr(tree_marks, "CHUNK", 5)
    monkeypatch.setattr(tree_marks, "USUAL_MARKS", 1)
    monkeypatch.setattr(panels, "CHUNK_MARKS", 300)


def packed_graph(*arguments, **options):
    graph = pr.Graph(*arguments, storage="stored", **options)
    assert isinstance(graph.network.weights, weights.PackedWeights)
    return graph


@pytest.mark.parametrize("is_plain", [True, False])
@pytest.mark.parametrize(("n", "dim", "eps"), [(5, 2, 0.9), (320, 1, 0.05), (333, 2, 0.15), (401, 3, 0.3)])
def test_against_dense_linear_algebra(n, dim, eps, is_plain):
    rng = np.random.default_rng(n)
    points = rng.random((n, dim))
    points[-1] = points[-2]
    extra = {} if is_plain else {"alpha": 0.5, "masses": np.exp(2 * rng.normal(size=n))}
    graph = packed_graph(points, eps, **extra)
    dense = Dense.epsilon(points, eps, **extra)

    u = rng.normal(size=(n, 3))
    assert_close(pickle.loads(pickle.dumps(graph)).laplacian(u), dense.scale * dense.unnormalised @ u, 1e-12)
    assert graph.neighbours == pytest.approx(np.count_nonzero(dense.weights) / n - 1)
    assert_links_add_up_the_weights(graph)
    assert_close(graph.poisson(pr.Sources(points[:2], [1, -1])), dense.poisson(dense.atoms([0, 1], [1, -1])), 1e-7)
    assert_close(graph.laplace(points[:3], u[:3]), dense.laplace([0, 1, 2], u[:3]), 1e-7)


@pytest.mark.parametrize(("eps", "period"), [(0.02, None), (0.06, None), (0.06, 1), (0.45, 1)])
def test_edges_and_pieces(eps, period):
    points = np.random.default_rng(0).random((403, 2))
    offsets = abs(points[:, None] - points)
    joined = np.linalg.norm(np.minimum(offsets, 1 - offsets) if period else offsets, axis=2) <= eps
    graph = packed_graph(points, eps, period=period)
    assert np.array_equal(graph.heat(np.eye(403)) > 0, joined)
    assert np.array_equal(graph.components, connected_components(joined)[1])
    assert_links_add_up_the_weights(graph)


def test_the_interpolation_is_a_step_of_the_lazy_walk():
    rng = np.random.default_rng(1)
    held = packed_graph(rng.random((300, 2)), 0.15).network.weights
    factor = rng.uniform(0.5, 2, 300)
    leak = rng.random(300)
    level = held.coarsen(factor, leak)
    steps = factor[:, None] * held.matrix().toarray() * factor
    steps += np.diag(steps.max(axis=1))
    indicators = np.eye(level.links.shape[0])
    expected = steps @ indicators[level.aggregates] / (steps.sum(axis=1) + leak)[:, None]

    found = np.empty(expected.T.shape)
    level.interpolation.prolong(indicators, found)
    assert_close(found.T, expected, 1e-7)
    assert np.array_equal(level.interpolation.restrict(np.eye(300)), found.T)
