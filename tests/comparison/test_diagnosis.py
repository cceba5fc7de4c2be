import math

import numpy as np
import pytest
from comparison_cases import PAIR, correct_runs, graph_of, is_large, is_misjudged, reference, solved
from scipy.sparse.linalg import LinearOperator, cg

import poissonref as pr

NAMES = ["interval", "disk", "slope", "classes", "sphere", "cube"]


def views(graph):
    """The three ways to describe the nodes, from the most to the least informative."""
    return [(graph, None), (graph.points, pr.conventions.poissonref(graph.eps, graph.kernel)), (graph.points, None)]


def findings(exact, graph, values):
    return [pr.compare(exact, nodes, values, convention).findings for nodes, convention in views(graph)]


@pytest.mark.slow
def test_correct_runs_raise_an_alarm_only_for_a_large_error():
    """scripts/check_diagnosis.py goes on to 200 runs."""
    runs = list(correct_runs(45))
    assert [comparison.diagnosis for run in runs for comparison in run if is_misjudged(comparison)] == []
    assert 0 < sum(is_large(with_graph) for with_graph, _ in runs) < 0.05 * len(runs)


def test_harmless_differences_raise_no_alarm():
    exact, graph, values = solved("disk")
    rounded = np.array([float(f"{value:.6g}") for value in values])
    for harmless in (rounded, values - values.mean(), values * graph.n / (graph.n - 1)):
        assert findings(exact, graph, harmless) == [{}, {}, {}]
    assert pr.compare(exact, graph.points, exact(graph.points)).diagnosis == ()


@pytest.mark.parametrize("name", NAMES)
def test_missing_constants(name):
    exact, graph, values = solved(name)
    constants = {"2": 2, "n": graph.n, "ε^d": graph.eps**graph.dim, "σ": graph.kernel.sigma}
    for symbol, constant in constants.items():
        for prefix, factor in [("", constant), ("1/", 1 / constant)]:
            *with_graph, bare = findings(exact, graph, factor * values)
            for found in with_graph:
                assert list(found) == ["factor"]
                assert f"factor near {prefix}{symbol}" in found["factor"]
                assert f"{factor:.4g} times" in found["factor"]
            assert list(bare) == ["factor"]
            if symbol in "2n":
                assert f"factor near {prefix}{symbol}:" in bare["factor"]


def test_products_of_constants_and_forgotten_conventions():
    exact, graph, values = solved("slope")
    assert "near 2 · n:" in findings(exact, graph, 2 * graph.n * values)[0]["factor"]
    assert "factor of 1.07:" in findings(exact, graph, 1.07 * values)[0]["factor"]
    assert "paper convention" in findings(exact, graph, 2 * values)[2]["factor"]
    assert "unscaled convention" in findings(exact, graph, graph.scale * values)[0]["factor"]
    assert "poissonref convention" in pr.compare(exact, graph, values, "paper").findings["factor"]


@pytest.mark.parametrize("name", NAMES)
def test_sign_centring_and_several_faults_at_once(name):
    exact, graph, values = solved(name)
    offset = 0.6 * abs(values).mean()
    for planted, expected in [
        (-values, ["sign"]),
        (values + offset, ["centring"]),
        (-graph.n * (values + offset), ["sign", "factor", "centring"]),
    ]:
        assert [list(found) for found in findings(exact, graph, planted)] == [expected] * 3


def test_a_plain_mean_of_zero_is_named_where_the_density_varies():
    exact, graph, values = solved("slope")
    for found in findings(exact, graph, values - values.mean()):
        assert list(found) == ["centring"]
        assert "plain mean is zero" in found["centring"]


@pytest.mark.parametrize("name", ["interval", "slope", "sphere"])
def test_a_solver_that_stopped_early(name):
    exact, graph, _ = solved(name)
    source, walk = graph.source(exact.problem), np.zeros(graph.n)
    for _ in range(15):
        walk = graph.heat(walk) + source / (graph.scale * graph.degree)
    krylov = cg(LinearOperator((graph.n, graph.n), graph.laplacian, dtype=float), source, maxiter=6)[0]
    for early in (walk, krylov - graph.mean(krylov)):
        for found in findings(exact, graph, early)[:2]:
            assert "not converged" in found["convergence"]
            assert not found.keys() & {"factor", "spikes"}


def test_too_few_neighbours():
    exact = reference("disk")
    graph = graph_of(exact.problem, 4000, 7).largest_component()[0]
    for found in findings(exact, graph, graph.poisson(PAIR)):
        assert "too few neighbours" in found["neighbours"]
    weak = graph_of(exact.problem, 4000, 24, "gaussian")
    assert list(findings(exact, weak, weak.poisson(PAIR))[0]) == ["neighbours"]
    split = graph_of(exact.problem, 4000, 3)
    assert f"{split.components.max() + 1} pieces" in findings(exact, split, np.ones(split.n))[0]["neighbours"]


@pytest.mark.parametrize("name", NAMES)
def test_spikes(name):
    exact, graph, values = solved(name)
    sources = exact.problem.sources
    for found in findings(exact, graph, graph.laplace(sources.points, sources.weights + 0.5)):
        assert list(found) == ["spikes"]
        assert "Laplace learning" in found["spikes"]
    for factor, seen in [(3, 2), (60, 3)]:  # Without eps, only a much taller spike is certainly too tall.
        spiked = values.copy()
        spiked[graph.nearest(sources.points)] *= factor
        for found in findings(exact, graph, spiked)[:seen]:
            assert "spikes" in found
            assert not found.keys() & {"convergence", "factor"}


def test_rescaled_laplace_learning_has_spikes_of_the_wrong_heights():
    exact, graph, _ = solved("classes")
    values = 7 * graph.laplace(exact.problem.sources.points, exact.problem.sources.weights)
    assert list(findings(exact, graph, values)[0]) == ["spikes"]


@pytest.mark.parametrize("name", ["interval", "slope", "classes"])
@pytest.mark.parametrize(("alpha", "coefficient"), [(0.5, "ρ"), (1, "1")])
def test_another_coefficient(name, alpha, coefficient):
    exact = reference(name)
    graph = graph_of(exact.problem, 20_000, 200, alpha=alpha)
    found = pr.compare(exact, graph.points, graph.poisson(exact.problem)).findings
    assert list(found) == ["limit"]
    assert f"coefficient {coefficient} better than that with ρ²" in found["limit"]


def test_on_a_uniform_density_another_coefficient_is_a_factor():
    exact, graph, values = solved("disk")
    assert "coefficient were ρ" in findings(exact, graph, values / math.pi)[0]["factor"]


def test_noise_on_a_line_is_not_taken_for_another_limit():
    problem = pr.Problem(pr.Box([2], [5]), pr.Sources.from_classes([2.5, 3, 4.7], ["b", "a", "c"]), "x")
    points = problem.sample(3000)
    assert pr.compare(pr.solve(problem), points, pr.Graph(points, 0.1).poisson(problem)).diagnosis == ()


def test_noise_far_from_close_labels_is_not_taken_for_a_factor():
    problem = pr.Problem(pr.Box([0, 0], [5, 1]), pr.Sources([[0.3, 0.4], [0.7, 0.6]], [1, -1]), "1 + x/5")
    exact = pr.solve(problem, 1e-4)
    for seed in range(12):
        points = problem.sample(10_000, seed)
        assert "factor" not in pr.compare(exact, points, pr.Graph(points, 0.12).poisson(problem)).findings


def test_a_bandwidth_in_the_wrong_units():
    exact = reference("disk")
    graph = pr.Graph(exact.problem.sample(500), 1e3)
    assert "Check its units" in pr.compare(exact, graph, graph.poisson(exact.problem)).findings["bandwidth"]


def test_points_from_another_density():
    _, graph, values = solved("disk")
    for found in findings(reference("slope"), graph, values):
        assert list(found) == ["sample", "limit"]


def test_values_in_another_order():
    exact, graph, values = solved("classes")
    for planted in (values[::-1], np.zeros_like(values), values[:, [1, 2, 0]]):
        for found in findings(exact, graph, planted):
            assert "order of the classes" in found.get("shape", found.get("spikes"))
            assert not found.keys() & {"factor", "sign"}


def test_a_reference_that_is_too_coarse():
    fine, graph, _ = solved("slope")
    coarse = pr.solve(fine.problem, tol=0.1)
    assert list(pr.compare(coarse, graph.points, fine(graph.points)).findings) == ["reference"]
    assert pr.compare(coarse, graph.points, (1 + 20 * coarse.error_estimate) * coarse(graph.points)).diagnosis == ()


@pytest.mark.parametrize(
    ("name", "largest_sound", "unsound"), [("cube", 2.9, 3), ("disk", 50, math.inf), ("sphere", 50, math.inf)]
)
def test_a_norm_without_a_limit(name, largest_sound, unsound):
    assert pr.compare(*solved(name), p=largest_sound).diagnosis == ()
    (sentence,) = pr.compare(*solved(name), p=[1, unsound]).diagnosis
    assert f"no limit for p = {unsound:g}" in sentence


def test_every_norm_has_a_limit_on_an_interval():
    assert pr.compare(*solved("interval"), p=math.inf).diagnosis == ()
