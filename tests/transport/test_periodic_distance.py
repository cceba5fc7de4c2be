"""W₁ with a period, against POT on the matrix of all distances."""

import numpy as np
import ot
import pytest

import poissonref as pr
from poissonref.transport import plan


def matrix_of_distances(x, y, period):
    gaps = abs(x[:, None] - y) % period
    return np.linalg.norm(np.minimum(gaps, period - gaps), axis=2)


@pytest.mark.parametrize("period", [[3.0], [1.0, 0.3], [1.0, np.inf], [0.5, np.inf, 2.0], [1.0] * 6])
@pytest.mark.parametrize("count", [3, 40, 600])
def test_the_distance_is_that_of_the_dense_problem(period, count):
    rng = np.random.default_rng(count)
    points = rng.uniform(-2, 2, (2, count, len(period)))
    a, b = (pr.Sources.from_labels(x, rng.normal(size=count)) for x in points)
    x = np.vstack(points)
    weights = np.append(a.weights, -b.weights)
    costs = matrix_of_distances(x[weights > 0], x[weights < 0], np.array(period))
    dense = ot.emd2(weights[weights > 0], -weights[weights < 0], costs, numItermax=10**7)
    assert pr.wasserstein(a, b, period=period) == pytest.approx(dense, rel=1e-11)


def test_mass_that_goes_half_way_round_takes_both_ways():
    x, y = np.random.default_rng(0).random((2, 500, 2)) * [0.3, 1]
    y += [0.5, 0]
    period = np.ones(2)
    arcs, flows = plan.optimal_plan(np.vstack([x, y]), np.repeat([1, -1], 500), period)
    costs = matrix_of_distances(x, y, period)
    assert flows @ costs[arcs[:, 0], arcs[:, 1] - 500] == pytest.approx(500 * ot.emd2([], [], costs), rel=1e-12)


def test_a_problem_brings_its_period():
    before = pr.Sources([[0.99, 0], [0.5, 0.5]], [1, -1])
    after = pr.Sources([[0.02, 0.96], [0.5, -1.5]], [1, -1])
    torus = pr.Problem(pr.Box([0, 0], [1, 1], periodic=True), before)
    assert pr.wasserstein(torus, after) == pr.wasserstein(after, torus) == pytest.approx(0.05)
    with pytest.raises(pr.InputError, match=r"both the period \(1, 1\) and no period"):
        pr.wasserstein(torus, pr.Problem(pr.Box([0, 0], [1, 1]), before))


def test_a_density_gathers_from_both_sides_of_a_circle():
    circle = pr.Problem(pr.Box([0], [1], periodic=True), pr.Measure([0.1], [1], rho=-1))
    distance = pr.wasserstein(circle, pr.Sources([0.1], [0]))
    assert abs(distance - 0.25) <= distance.error_bound < 1e-3
