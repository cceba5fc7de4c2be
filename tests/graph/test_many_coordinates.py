"""Unstored graphs in four to ten coordinates, against dense linear algebra and SciPy's count of neighbours."""

import itertools
import pickle

import numpy as np
import pytest
from graph_truth import KERNELS, Dense, assert_close, assert_links_add_up_the_weights
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import betainc

import poissonref as pr
from poissonref.graph.weights import marked


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("dim", "eps", "is_cramped"), [(4, 0.6, False), (7, 0.95, True), (10, 1.3, False)])
def test_against_dense_linear_algebra(dim, eps, is_cramped, kernel, monkeypatch):
    if is_cramped:  # As on a large graph: many chunks, of which only some are kept, and many aggregates.
        limits = {"CHUNK_MARKS": 1, "MARKS_A_NODE": 1, "KEPT_BYTES": 3000, "BATCH_VALUES": 1, "DENSE_GROUPS": 1}
        for name, value in (limits | {"STREAMED_EDGES": 5000}).items():
            monkeypatch.setattr(marked, name, value)
    rng = np.random.default_rng(dim)
    points = 40 + rng.random((270, dim))
    points[-3:] = points[:3]
    extra = {"alpha": 0.5, "masses": rng.uniform(0.5, 2, 270)} if dim < 10 else {}
    graph = pr.Graph(points, eps, kernel, storage="unstored", **extra)
    dense = Dense.epsilon(points, eps, kernel, **extra)
    assert not graph.stored

    u = rng.normal(size=(270, 3))
    assert_close(graph.laplacian(u), dense.scale * dense.unnormalised @ u, 1e-12)
    assert_close(pickle.loads(pickle.dumps(graph)).heat(u), dense.walk @ u, 1e-12)
    assert_close(graph.sum_at(points[:21], u), dense.sums[:21] @ u, 1e-12)
    assert_close(graph.matrix().toarray(), dense.weights, 1e-12)
    assert graph.neighbours == pytest.approx(np.count_nonzero(dense.weights) / 270 - 1)
    assert_links_add_up_the_weights(graph)
    assert_close(graph.poisson(pr.Sources(points[:2], [1, -1])), dense.poisson(dense.atoms([0, 1], [1, -1])), 1e-7)
    assert_close(graph.laplace(points[:3], u[:3]), dense.laplace([0, 1, 2], u[:3]), 1e-7)


@pytest.mark.parametrize("period", [None, 0.4])
def test_a_lattice_has_all_its_ties(period):
    steps = np.array(list(itertools.product(range(4), repeat=4)))
    offsets = abs(steps[:, None] - steps)
    squares = ((offsets if period is None else np.minimum(offsets, 4 - offsets)) ** 2).sum(axis=2)
    for eps, joined in ((0.2, squares <= 4), (0.2 - 1e-10, squares < 4)):
        graph = pr.Graph(7.7 + 0.1 * steps, eps, storage="unstored", period=period)
        assert np.array_equal(graph.matrix().toarray() > 0, joined)


def test_far_clusters_keep_their_edges_and_pieces():
    """At 1e9, single precision cannot tell the points of a cluster apart."""
    rng = np.random.default_rng(0)
    points = rng.random((300, 5)) + rng.choice([0, 1e4, -1e9], (300, 1))
    joined = cdist(points, points) <= 0.5
    graph = pr.Graph(points, 0.5, storage="unstored")
    assert np.array_equal(graph.matrix().toarray() > 0, joined)
    assert np.array_equal(graph.components, connected_components(joined)[1])


@pytest.mark.parametrize("period", [None, 1])
def test_a_graph_in_the_theorems_range_is_not_stored(period):
    points = np.random.default_rng(0).random((9000, 4))
    graph = pr.Graph(points, 0.5, period=period)
    counts = KDTree(points, boxsize=period).query_ball_point(points[:200], 0.5, return_length=True)
    assert not graph.stored
    assert_close(graph.degree[:200] / graph.kernel(0) * 0.5**4, counts, 1e-12)
    assert pr.Graph(points, 0.15, period=period).stored


@pytest.mark.slow
def test_the_convolved_heat_kernel_in_five_dimensions():
    """Two balls whose centres are t radii apart share the fraction I(1 − t²/4; 3, ½) of their volume."""
    cube = pr.Problem(pr.Box([-1] * 5, [1] * 5), pr.Sources(np.eye(5)[:2] / 2, [1, -1]))
    t = np.linspace(0, 2, 21)
    found = pr.convolved_heat_kernel(cube, np.zeros(5), np.outer(0.3 * t, np.eye(5)[0]), 0.3, 2)
    assert_close(found, betainc(3, 0.5, 1 - t**2 / 4) * 2**5 / (8 * np.pi**2 / 15 * 0.3**5), 1e-3)
