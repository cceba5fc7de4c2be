"""The quick products of wide smooth kernels against dense linear algebra, and the cases that must not take them."""

import pickle

import numpy as np
import pytest
from graph_truth import assert_close, distances

import poissonref as pr
from poissonref.graph.weights.smooth import quick, splitting
from poissonref.graph.weights.smooth.grid import GridSums
from poissonref.graph.weights.smooth.quick import QuickWeights
from poissonref.graph.weights.smooth.series import is_smooth

N = 1003  # The last leaf is not full.
PROFILES = {
    "gaussian": lambda t: np.exp(-4 * t * t),
    "untruncated": lambda t: np.exp(-40 * t * t),
    "cosine": lambda t: np.cos(np.pi * t / 2),
    "tip": lambda t: np.exp(-2 * t),
    "open": lambda t: (t < 1) / (1 + t * t),
}


@pytest.fixture(autouse=True)
def _quick_at_any_size(monkeypatch):
    """Small graphs take the quick products, and in the plane a grid."""
    for name in ("LEAST_EDGES", "LEAST_NEIGHBOURS"):
        monkeypatch.setattr(quick, name, 0)
    monkeypatch.setattr(quick, "EDGES_A_LUMP_PAIR", 1e-3)
    monkeypatch.setattr(quick, "LUMP_PAIRS_A_NODE", 1e6)
    monkeypatch.setattr(QuickWeights, "finest_tol", 1e-10)  # So that the solver's own error hides none of theirs.
    monkeypatch.setattr(splitting, "BELL_COST", 100)
    monkeypatch.setattr(splitting, "SPREADING_COST", -1e9)


def graph_of(points, eps, name, **options):
    return pr.Graph(points, eps, name if name in ("gaussian", "untruncated") else PROFILES[name], **options)


def dense(points, eps, profile, period=None):
    """W without its diagonal or any constant."""
    t = distances(points, points, period) / eps
    weights = np.where(t <= 1, profile(np.minimum(t, 1)), 0)
    np.fill_diagonal(weights, 0)
    return weights


def product(graph, u):
    network = graph.network
    return network.outward(network.weights.multiply(network.inward(u)[0]), u.ndim)


def assert_each_sum_is_accurate(graph, weights, u, tol=1e-11):
    assert (abs(product(graph, u) - weights @ u) <= tol * (weights @ abs(u))).all()


def assert_solves(graph, weights, tol=1e-9):
    """Poisson learning between the first two nodes, up to its scale and a constant."""
    load = np.zeros(graph.n)
    load[:2] = 1, -1
    laplacian = np.diag(weights.sum(axis=1)) - weights
    expected = np.linalg.solve(laplacian + laplacian.max() / graph.n, load)
    found = graph.poisson(pr.Sources(graph.points[:2], [1, -1]), tol=1e-10)
    assert_close(*((u - u[1]) / (u[0] - u[1]) for u in (found, expected)), tol)


def cloud(shape, rng):
    if shape == "sphere":
        points = rng.normal(size=(N, 3))
        return points / np.linalg.norm(points, axis=1, keepdims=True) / 2
    if shape == "clusters":
        return np.vstack([rng.random((N - 600, 2)), 0.3 + 0.04 * rng.normal(size=(600, 2))])
    points = rng.random((N, {"line": 1, "cube": 3}.get(shape, 2)))
    points[-5:] = points[5:10]
    return points + (1e5 if shape == "far" else 0)


@pytest.mark.parametrize(
    ("shape", "name", "eps", "period"),
    [
        ("square", "gaussian", 0.6, None),
        ("square", "untruncated", 0.6, None),
        ("square", "tip", 0.7, None),
        ("square", "open", 3.0, None),
        ("square", "cosine", 0.45, [1, 1]),
        ("far", "cosine", 0.5, None),
        ("clusters", "open", 0.5, None),
        ("line", "gaussian", 0.2, None),
        ("line", "cosine", 0.3, [1]),
        ("cube", "gaussian", 0.45, [1, 1, 1]),
        ("cube", "tip", 0.7, None),
        ("sphere", "untruncated", 0.9, None),
    ],
)
def test_products_and_solutions(shape, name, eps, period):
    rng = np.random.default_rng(0)
    points = cloud(shape, rng)
    graph = graph_of(points, eps, name, period=period)
    weights = dense(points, eps, PROFILES[name], period)
    inner = graph.network.weights
    assert isinstance(inner, QuickWeights)
    assert isinstance(inner._products._parts[0], GridSums) == (points.shape[1] < 3)

    u = rng.normal(size=(N, 2)) + np.array([0, -9])
    assert inner._checked_product(graph.network.inward(u)[0]) is not None
    assert_each_sum_is_accurate(graph, weights, u)
    assert_solves(graph, weights)
    assert graph.network.system._weights is inner.for_solving(None)


@pytest.fixture
def square():
    points = cloud("square", np.random.default_rng(1))
    return graph_of(points, 0.4, "cosine"), dense(points, 0.4, PROFILES["cosine"])


def test_small_and_zero_sums_keep_their_accuracy(square):
    graph, weights = square
    x = graph.points[:, 0]
    spike = np.eye(N)[:, 3]
    for u in (spike, 1.0 * (x < 0.3), np.exp(-60 * x), np.exp(-60 * x) * np.sin(99 * x), 1 + 1e14 * spike):
        assert_each_sum_is_accurate(graph, weights, u, 1e-9)


def test_many_columns_and_a_copy(square):
    graph, weights = square
    assert_each_sum_is_accurate(pickle.loads(pickle.dumps(graph)), weights, np.random.default_rng(2).random((N, 11)))


def test_estimated_links_are_near_the_true_ones_and_bounds_below_them(square):
    inner = square[0].network.weights
    factor = np.random.default_rng(3).uniform(0.2, 5, N)
    true = inner.coarsen(factor, None).links.toarray()
    near = inner._neighbourhoods
    estimates, bounds = (near._symmetric(values).toarray() for values in near._estimates_and_bounds(factor))
    assert (bounds <= true * (1 + 1e-12)).all()
    assert_close(estimates, true, 0.1)


@pytest.mark.parametrize("steepness", [1, 40])
def test_masses_and_alpha(steepness):
    points = cloud("square", np.random.default_rng(4))
    options = {"alpha": 0.5, "masses": np.exp(-steepness * points[:, 0])}
    graph, stored = (graph_of(points, 0.4, "cosine", storage=storage, **options) for storage in ("auto", "stored"))
    assert graph.degree == pytest.approx(stored.degree, rel=1e-10, abs=0)
    assert_close(*(g.laplace(points[:3], [0, 1, 3], tol=1e-10) for g in (graph, stored)), 1e-8)
    is_quick = graph.network.system._weights is not graph.network.weights._exact
    assert is_quick == (steepness == 1)


def test_the_spectrum(square):
    graph, _ = square
    stored = graph_of(graph.points, 0.4, "cosine", storage="stored")
    found, expected = graph.spectrum(3), stored.spectrum(3)
    assert_close(found.eigenvalues, expected.eigenvalues, 1e-10)
    assert_close(found, expected, 1e-6)


@pytest.mark.parametrize("alpha", [0, 1])
def test_a_fine_tolerance_is_met(alpha):
    """The quick degree of the far node is off by over 1e-12."""
    points = 0.6 * cloud("cube", np.random.default_rng(10))
    points[0] = 0.82, 0.3, 0.3
    graph, stored = (graph_of(points, 1.0, "untruncated", alpha=alpha, storage=name) for name in ("auto", "stored"))
    assert isinstance(graph.network.weights, QuickWeights)
    sources = pr.Sources(points[:2], [1, -1])
    for solve in (
        lambda g: g.poisson(sources, tol=1e-13),
        lambda g: g.poisson(sources, steps=2, tol=1e-13),
        lambda g: g.poisson_weight(points[:2], tol=1e-13),
        lambda g: g.laplace(points[:3], [0, 1, 3], tol=1e-13),
    ):
        assert_close(solve(graph), solve(stored), 2e-13)


ROUGH = {
    "kink": lambda t: np.minimum(1, 1.5 - t),
    "small step": lambda t: 1 - t * t / 2 + 1e-9 * (t < 0.3217),
    "spike": lambda t: 1 + np.exp(-(((t - 0.41237) / 2e-7) ** 2)),
    "cusp": lambda t: 2 - np.sqrt(t),
    "steep rim": lambda t: np.sqrt(1 - t * t),
    "duplicates": lambda t: 1.0 + (t == 0),
    "ripple": lambda t: 1 + 1e-6 * np.cos(900 * t),
}


@pytest.mark.parametrize("name", ROUGH)
def test_a_rough_kernel_is_summed_exactly(name):
    points = cloud("cube" if name == "ripple" else "square", np.random.default_rng(5))[-200:]
    assert not isinstance(pr.Graph(points, 0.7, ROUGH[name]).network.weights, QuickWeights)


def test_a_pole_that_only_near_duplicates_meet():
    points = np.random.default_rng(5).random((N, 2))
    points[700] = points[800] + 1e-9

    def profile(t):
        return 1 + np.divide(1e-8, t, out=np.zeros_like(t), where=t > 1e-9) ** 8

    graph = pr.Graph(points, 0.5, profile)
    assert graph.neighbour_degree / graph.network.unit == pytest.approx(dense(points, 0.5, profile).sum(axis=1))


def test_a_value_that_only_a_lattice_meets():
    points = np.indices((20, 20)).reshape(2, -1).T / 20

    def profile(t):
        return 1 - t * t / 2 + (abs(t - 0.1 * 2**0.5) < 1e-12)

    graph = pr.Graph(points, 0.5, profile)
    assert not isinstance(graph.network.weights, QuickWeights)
    assert isinstance(pr.Graph(points, 0.5, lambda t: 1 - t * t / 2).network.weights, QuickWeights)


@pytest.mark.parametrize(("name", "gap"), [("untruncated", 0.8), ("cosine", 1 - 1e-9)])
def test_a_light_node_keeps_its_degree(name, gap):
    points = cloud("square", np.random.default_rng(6))
    points[20] = points[points[:, 0].argmax()] + [0.5 * gap, 0]
    graph = graph_of(points, 0.5, name)
    expected = dense(points, 0.5, PROFILES[name]).sum(axis=1)
    assert expected[20] < 1e-8
    assert graph.neighbour_degree / graph.network.unit == pytest.approx(expected, rel=1e-6, abs=0)


def test_clusters_that_a_grid_would_join():
    points = 0.2 * np.random.default_rng(7).random((N, 2))
    points[::2, 0] += 0.2 + 0.401
    assert graph_of(points, 0.4, "gaussian").components.max() == 1


def test_two_clusters_with_a_faint_bridge():
    """Each node has a large degree, but errors in the many weights across the gap would outweigh the bridge."""
    points = 0.02 * np.random.default_rng(8).random((N, 2))
    points[::2, 0] += 0.38
    graph = graph_of(points, 0.5, "untruncated")
    assert not isinstance(graph.network.weights, QuickWeights)


def test_singers_operator():
    points = cloud("square", np.random.default_rng(9))
    f = np.sin(3 * points[:, 0]) + points[:, 1] ** 2
    weights = np.exp(-(distances(points, points) ** 2) / (2 * 0.005))
    assert_close(pr.singer_operator(points, f, 0.005), (weights @ f / weights.sum(axis=1) - f) / 0.005, 1e-10)


def test_a_larger_graph_finds_a_narrower_spike():
    def profile(t):
        return 1.0 + (abs(t - (0.25 + 2.0**-22)) < 1e-7)  # Halfway between two of the fewest samples.

    assert is_smooth(profile, 1e-12, edges=1e8)
    assert not is_smooth(profile, 1e-12, edges=5e9)
