"""Weighted kNN graphs: their weights by brute force, and their limit."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import poissonref as pr

PROFILES = {"uniform": np.ones_like, "epanechnikov": lambda t: 1 - t**2, "gaussian": lambda t: np.exp(-4 * t**2)}
JOINS = {"either": np.maximum, "mean": lambda a, b: (a + b) / 2, "both": np.minimum}


@pytest.mark.parametrize("dim", [1, 2, 5])
def test_the_weights_are_those_of_the_definition(dim):
    points, k = np.random.default_rng(dim).random((150, dim)), 12
    distances = cdist(points, points)
    radii = np.sort(distances, axis=1)[:, k]
    is_neighbour = (distances <= radii[:, None]) & (distances > 0)
    widths = {"own": radii[:, None], "geometric": np.sqrt(np.outer(radii, radii))}
    for kernel, symmetrise, bandwidth in itertools.product(PROFILES, JOINS, widths):
        directed = is_neighbour * np.maximum(PROFILES[kernel](distances / widths[bandwidth]), 0)
        graph = pr.Graph.knn(points, k, kernel=kernel, symmetrise=symmetrise, bandwidth=bandwidth)
        assert abs(graph.matrix().toarray() - JOINS[symmetrise](directed, directed.T)).max() <= 1e-12


@pytest.fixture(scope="module")
def limit():
    """On the sphere no boundary hides a wrong constant, and this density tells the powers of ρ apart."""
    labels = pr.Sources([[0, 0, 1], [0.6, 0, -0.8]], [1, -1])
    return pr.solve(pr.Problem(pr.Sphere([0, 0, 0], 1), labels, "exp(z)", pr.Limit(0, 1)), 1e-3)


@pytest.mark.parametrize(
    ("kernel", "symmetrise", "bandwidth", "alpha"),
    [
        ("uniform", "mean", "own", 0),
        ("gaussian", "mean", "own", 1),
        ("gaussian", "either", "geometric", 0),
        ("epanechnikov", "either", "own", 0),
        ("uniform", "both", "own", 0),
    ],
)
def test_the_solution_tends_to_its_limit_in_amplitude_and_centring(limit, kernel, symmetrise, bandwidth, alpha):
    def compared(n, k):
        points = limit.problem.sample(n, include_labels=True)
        graph = pr.Graph.knn(points, k, 2, kernel=kernel, symmetrise=symmetrise, bandwidth=bandwidth, alpha=alpha)
        return pr.compare(limit, graph, graph.solve(limit.problem))

    coarse, fine = compared(2000, 25), compared(20_000, 160)
    assert fine.shape_error() < 0.7 * coarse.shape_error()
    # To take the larger or the smaller of two weights changes the constant by up to 1.6/√k.
    assert fine.amplitude == pytest.approx(1, abs=0.04 if symmetrise == "mean" else 1.6 / 160**0.5)
    assert abs(fine.shift) < 0.03 * fine.norm(fine.exact)


def test_a_problem_of_another_dimension_is_refused(limit):
    with pytest.raises(pr.InputError, match="dim=2"):
        pr.Graph.knn(limit.problem.sample(200), 20).solve(limit.problem)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"symmetrise": "max"}, "Unknown symmetrise"), ({"bandwidth": "geometrical"}, "Did you mean 'geometric'")],
)
def test_unknown_settings_are_refused(options, message):
    with pytest.raises(pr.InputError, match=message):
        pr.Graph.knn(np.arange(9.0), 2, **options)


@pytest.mark.parametrize("unit", [1e-160, 1e-200])
def test_distances_whose_squares_underflow_are_refused(unit):
    with pytest.raises(pr.InputError, match="underflow"):
        pr.Graph.knn(unit * np.random.default_rng(0).random((50, 2)), 3)
