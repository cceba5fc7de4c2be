import json
import math
import pickle

import numpy as np
import pytest
from comparison_cases import L_SHAPE, PAIR, SQUARE, graph_of, reference
from scipy.integrate import cumulative_trapezoid

import poissonref as pr
from poissonref.problem.method import METHODS
from poissonref.sensitivity.moves import move_ratios

INTERVAL = pr.Box([0], [1])


def unmoved(domain, density=None, **options):
    sources = pr.Sources(domain.nearest(np.array(domain.bounds) + 0.01), [1, -1])
    return pr.stability(pr.Problem(domain, sources, density), sources, **options)


def test_the_unit_interval():
    result = pr.stability(pr.Problem(INTERVAL, pr.Sources([0.2, 0.9], [3, -3])), pr.Sources([0.3, 0.9], [3, -3]))
    # The change is 3 (clip(x, 0.2, 0.3) − its mean), and that mean is 0.275.
    assert result.distance == pytest.approx(0.3)
    assert result.change == pytest.approx(3 * 2 * (0.7 * 0.025 + 0.025**2 / 2), rel=1e-5)
    assert result.ratio == result.change / result.distance
    assert 0.5 <= result.constant < 0.5003
    assert result.worst_move == pytest.approx(0.5, abs=0.01)
    assert result.resolution == result.growth == 0


@pytest.mark.parametrize(
    ("domain", "constant"),
    [
        (pr.Ball([1e3, -5], 2), 2**5 * 8 * math.pi / 3),  # A dipole at the centre: (1/r + r) cos θ / 2πρ².
        (pr.Box([0, 0], [20, 1]), 20**3 / 2),  # The interval again.
        (pr.Sphere([0, 0], 1), 2 * math.pi**3),  # A saw-tooth.
        (pr.Sphere([0, 0, 0], 1), 16 * math.pi**2),  # cot(θ/2) cos φ / 4πρ².
    ],
    ids=["disk", "strip", "circle", "sphere"],
)
def test_constants_in_closed_form(domain, constant):
    result = unmoved(domain)
    assert constant <= result.constant < 1.001 * constant
    assert result.distance == result.change == 0
    assert math.isnan(result.ratio)


def test_a_varying_density_on_the_interval():
    # A dipole at z makes a step of height 1/ρ(z)², centred with the weight ρ².
    z = np.linspace(0, 1, 10_001)
    rho = (1.2 + np.sin(9 * z)) / (1.2 + (1 - math.cos(9)) / 9)
    below = cumulative_trapezoid(rho**2, z, initial=0) / np.trapezoid(rho**2, z)
    ratios = (z * (1 - below) + (1 - z) * below) / rho**2
    result = unmoved(INTERVAL, "1.2 + sin(9*x)")
    assert result.constant == pytest.approx(ratios.max(), rel=1e-3)
    assert result.worst_move == pytest.approx(z[ratios.argmax()], abs=0.005)


@pytest.mark.parametrize(("name", "resolution"), [("slope", None), ("l-shape", 0.02)])
@pytest.mark.slow
def test_no_random_move_exceeds_the_constant_and_the_worst_one_reaches_it(name, resolution):
    problem, rng = reference(name).problem, np.random.default_rng(0)
    result = pr.stability(problem, problem.sources, resolution=resolution)
    starts = np.vstack([problem.sample(12, rng), result.worst_move[0] + 0.03 * rng.normal(size=(12, 2))])
    steps = 10 ** rng.uniform(-1.7, 0, (24, 1)) * rng.normal(size=(24, 2))
    moves = problem.domain.nearest(np.hstack([starts, starts + steps]).reshape(-1, 2)).reshape(-1, 2, 2)
    moves = moves[np.linalg.norm(moves[:, 0] - moves[:, 1], axis=1) > (resolution or 1e-6)]
    assert move_ratios(problem, moves).max() <= result.constant
    for _ in range(3):
        moved = pr.Sources(problem.sample(4, rng), [1, -0.5, 0.25, -0.75])
        assert pr.stability(problem, moved, tol=1e-3).ratio <= result.constant

    before, after = (pr.Sources([z, problem.sources.points[0]], [1, -1]) for z in result.worst_move)
    worst = pr.stability(problem.replace(sources=before), after, tol=1e-4)
    assert 0.99 * result.constant < worst.ratio <= result.constant


@pytest.mark.slow
def test_a_reentrant_corner_has_no_constant_for_all_moves():
    coarse, fine = (unmoved(L_SHAPE, resolution=length) for length in (8e-3, 1e-3))
    assert fine.growth == pytest.approx(1 / 3)
    assert fine.constant / coarse.constant == pytest.approx(8 ** (1 / 3), rel=0.01)
    assert fine.worst_move == pytest.approx(1, abs=1e-3)
    assert "re-entrant corner" in str(fine)

    before, after = (pr.Sources([z, [0, 0]], [1, -1]) for z in ([1, 1.0005], [1.0005, 1]))
    result = pr.stability(pr.Problem(L_SHAPE, before), after, tol=1e-3)
    with pytest.warns(UserWarning, match="No constant holds for all moves"):
        assert result.ratio <= result.constant
    assert result.resolution < result.distance


@pytest.mark.slow
def test_the_worst_move_may_cross_a_narrow_gap():
    jaws = [[2, 0.99], [1.9, 0.99], [1.8, 0.8], [0.5, 0.8], [0.5, 1.2], [1.8, 1.2], [1.87, 1.01], [2, 1.01]]
    result = unmoved(pr.Polygon([[0, 0], [2, 0], *jaws, [2, 2], [0, 2]]), resolution=0.01)
    across = move_ratios(result.problem, np.array([[[2, 0.99], [2, 1.01]]]))[0]
    assert across <= result.constant < 1.01 * across
    assert sorted(result.worst_move[:, 1]) == pytest.approx([0.99, 1.01])


def test_a_tiny_move_keeps_its_relative_accuracy():
    before, after = (pr.Sources([z, [0.5, 0]], [1, -1]) for z in ([0, 0], [1e-7, 0]))
    assert pr.stability(pr.Problem(pr.Ball([0, 0], 1), before), after).ratio == pytest.approx(8 * math.pi / 3, rel=1e-3)


@pytest.mark.slow
def test_the_change_on_a_graph_and_with_classes():
    problem = reference("classes").problem
    moved = pr.Sources(problem.sources.points + [0.1, 0.05], problem.sources.weights)
    graph = graph_of(problem, 20_000, 150)
    result = pr.stability(problem, moved, graph, tol=1e-4)
    assert result.graph_change == pytest.approx(abs(graph.poisson(problem) - graph.poisson(moved)).sum(axis=1).mean())
    assert result.graph_ratio == result.graph_change / result.distance
    points, weights = SQUARE.quadrature(5000)
    difference = reference("classes")(points) - pr.solve(problem.replace(sources=moved), 1e-5)(points)
    assert result.change == pytest.approx(weights @ abs(difference).sum(axis=1), rel=1e-3)
    figures = json.loads(json.dumps(pickle.loads(pickle.dumps(result)).to_dict(), allow_nan=False))
    assert figures["ratio"] < figures["constant"]
    assert f"{result.graph_change:.4g}" in str(result)


def test_a_measure_against_its_atoms():
    # Uniform mass against an atom at ½: the difference of the solutions has the slope x − (x > ½).
    problem = pr.Problem(INTERVAL, pr.Measure([0.0], [-1], density="1"))
    result = pr.stability(problem, pr.Sources([0.0, 0.5], [-1, 1]))
    assert abs(result.distance - 0.25) <= result.distance.error_bound < 1e-3
    assert result.change == pytest.approx(1 / (18 * math.sqrt(3)), rel=1e-4)


def test_the_bound_on_a_distance_from_a_density_holds_and_falls():
    centre = pr.Sources([[0, 0], [1, 0]], [1, -1])
    problem = pr.Problem(pr.Ball([0, 0], 1), pr.Measure([[1, 0]], [-1], rho=1))
    coarse, fine = (pr.wasserstein(problem, centre, atoms=count) for count in (100, 3000))
    for distance in (coarse, fine):
        assert abs(distance - 2 / 3) <= distance.error_bound
    assert fine.error_bound < coarse.error_bound / 3
    assert pr.wasserstein(problem.replace(sources=centre), problem.sources, 100) == pytest.approx(coarse)
    with pytest.raises(pr.InputError, match="needs a domain"):
        pr.wasserstein(problem.sources, centre)


def test_bad_input():
    problem = reference("disk").problem
    for arguments, options, cause in [
        ((reference("disk"), PAIR), {}, "takes a Problem"),
        ((problem, PAIR.points), {}, "must be Sources"),
        ((problem, pr.Sources([[0, 0], [2, 0]], [1, -1])), {}, "outside the domain"),
        ((problem, PAIR, pr.Graph.knn(problem.sample(100), 10)), {}, "limit"),
        ((problem, PAIR), {"resolution": -1}, "positive"),
        ((problem, PAIR), {"resolution": 5}, "too long"),
    ]:
        with pytest.raises(pr.InputError, match=cause):
            str(pr.stability(*arguments, **options))


@pytest.mark.slow
def test_the_search_climbs_the_flat_summit_of_a_ball():
    """A dipole at the centre has the potential (1/r² + 2r) cos θ / 4πρ²."""
    before, after = (pr.Sources([[0.5, 0, 0], z], [1, -1]) for z in ([0, 0.5, 0], [0, 0, 0.5]))
    result = pr.stability(pr.Problem(pr.Ball([0, 0, 0], 1), before), after, tol=1e-2)
    assert result.constant == pytest.approx(4 * np.pi**2 / 3, rel=1e-3)


@pytest.mark.parametrize("name", [name for name in METHODS if name != "poisson"])
def test_a_method_whose_labels_are_not_sources_is_refused_by_name(name):
    examples = {"p": 3, "data": "x", "tau": 0.1}
    method = pr.Method(name, **{key: examples[key] for key in METHODS[name].parameters.keys() & examples})
    labels = pr.Sources.from_labels([0.2, 0.9], [1, -1])
    problem = pr.Problem(INTERVAL, labels if method.has_labels else None, method=method)
    with pytest.raises(pr.InputError, match=f"moving sources, and {method.title} has none"):
        pr.stability(problem, labels)
