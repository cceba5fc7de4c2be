"""A seam is no place: every figure is the same wherever it lies. And the period reaches every graph by itself."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import poissonref as pr
from poissonref.cli.main import main
from poissonref.comparison.breakdowns.splits import matching_radius

TORUS = pr.Box([0, 0], [1, 1], periodic=True)
CIRCLE = pr.Box([0], [1], periodic=True)
LABELS = np.array([[0.9999, 0.0001], [0.4, 0.7]])
PROBLEM = pr.Problem(TORUS, pr.Sources(LABELS, [1, -1]))
POINTS = PROBLEM.sample(3000)


@pytest.fixture(scope="module")
def reference():
    return pr.solve(PROBLEM, 1e-5)


def test_a_shift_changes_no_figure():
    def figures(shift):
        problem = pr.Problem(TORUS, pr.Sources(LABELS + shift, [1, -1]))
        graph = pr.Graph(POINTS + shift, 0.1, period=1)
        comparison = pr.compare(pr.solve(problem), graph.points, graph.solve(problem), pr.Convention(eps=0.1))
        assert comparison.diagnosis == ()
        bands = comparison.by_label_distance(bins=4).to_dict()
        moved = pr.Sources(LABELS + shift + [[0.01, -0.01], [0, 0]], [1, -1])
        stability = pr.stability(problem, moved, graph, tol=1e-5)
        assert stability.distance == pytest.approx(0.01 * 2**0.5)
        others = [comparison.source_distance, matching_radius(graph, 1), stability.ratio, stability.graph_ratio]
        return [comparison.error(), *bands["error"], *bands["nodes"], *others]

    assert figures(0) == pytest.approx(figures(np.array([0.5, 0.3])), rel=1e-4)


def test_the_heat_kernel_has_its_width_at_half_a_period():
    graph = pr.Graph(POINTS[:1000], 0.5, period=1)
    assert matching_radius(graph, 1) == pytest.approx(0.5 * 2**0.5, rel=0.02)


def test_the_default_heat_steps_fit_into_half_a_period(reference):
    """A step of the uniform kernel is as wide as a mollifier of radius √2 ε, so two fit here and three do not."""
    graph = pr.Graph(POINTS[:1000], 0.22, period=1)
    comparison = pr.compare(reference, graph, graph.solve(PROBLEM))
    assert "by 2 heat steps" in str(comparison.split_by_step())
    with pytest.raises(pr.InputError, match="Give steps=2, or a radius of at most 0.5"):
        comparison.split_by_step(steps=3)


def test_a_mollified_label_is_not_said_to_have_moved():
    problem = pr.Problem(TORUS, pr.Sources([[0.49, 0.5], [0.51, 0.5]], [1, -1]))
    graph = pr.Graph(POINTS[:100], 0.45, period=1)
    comparison = pr.compare(pr.solve(problem, 1e-3, radius=0.3), graph, graph.solve(problem, radius=0.3))
    assert list(comparison.findings) == ["bandwidth"]


def test_a_node_on_the_other_side_of_a_seam_is_on_the_source():
    problem = pr.Problem(pr.Box([0.1, 0], [0.8, 1], periodic=True), pr.Sources([[0.8, 0.5], [0.4, 0.2]], [1, -1]))
    nodes = np.vstack([[0.1 + 1e-9, 0.5], problem.sample(100)])
    assert pr.compare(pr.solve(problem, 1e-2), nodes, np.zeros(101)).on_source.tolist() == [0]


@pytest.mark.parametrize("period", [None, 2, [1, np.inf]])
def test_a_graph_with_another_period_is_refused(reference, period):
    with pytest.raises(pr.InputError, match=r"period=problem\.domain\.period"):
        pr.compare(reference, pr.Graph(POINTS, 0.1, period=period), np.zeros(3000))


def test_a_solver_that_ignores_the_seams_is_told(reference):
    values = pr.Graph(POINTS, 0.1).poisson(PROBLEM.sources)
    assert (
        "must cross the seams" in pr.compare(reference, POINTS, values, pr.Convention(eps=0.1)).findings["convergence"]
    )


def test_a_stated_eps_above_half_a_period_is_refused(reference):
    with pytest.raises(pr.InputError, match="more than half"):
        pr.compare(reference, POINTS, np.zeros(3000), pr.Convention(eps=0.6))
    with pytest.raises(pr.InputError, match="^eps = 0.6 is more than half"):
        pr.run_study(PROBLEM, n=[100], eps=0.6)


def periodic_solver(points, eps, sources, period):
    return pr.Graph(points, eps, period=period).poisson(sources)


def test_studies_pass_the_period_on():
    settings = {"n": [1000], "eps": 0.15, "trials": 1, "tol": 1e-3, "workers": 1, "progress": False}
    own = pr.run_study(PROBLEM, **settings).trials
    theirs = pr.run_study(PROBLEM, solver=periodic_solver, **settings).trials
    assert own["relative_error"][0] == pytest.approx(theirs["relative_error"][0])
    assert own["neighbours"][0] == pytest.approx(1000 * np.pi * 0.15**2, rel=0.03)  # A boundary would take 12%.


@pytest.mark.slow
def test_assert_converges_passes_the_period_on():
    problems = {"circle": pr.Problem(CIRCLE, pr.Sources([0.05, 0.7], [1, -1]))}
    pr.testing.assert_converges(periodic_solver, problems=problems)
    with pytest.raises(AssertionError, match="seams"):
        pr.testing.assert_converges(lambda x, eps, sources: pr.Graph(x, eps).poisson(sources), problems=problems)


def test_the_default_eps_of_the_command_stops_at_half_a_period(tmp_path):
    path = tmp_path / "tube.toml"
    path.write_text(
        'domain = {shape = "box", lower = [0, 0], upper = [1, 0.111], periodic = [false, true]}\n'
        "labels = {points = [[0.2, 0], [0.8, 0.05]], values = [1, -1]}"
    )
    result = CliRunner().invoke(main, ["compare", str(path), "--n", "500", "--json"], catch_exceptions=False)
    figures = json.loads(result.stdout)
    assert figures["eps"] == 0.0555
    assert figures["relative_error"] < 0.3


def test_the_stability_constant_of_the_circle():
    result = pr.stability(pr.Problem(CIRCLE, pr.Sources([0.99, 0.5], [1, -1])), pr.Sources([0.01, 0.5], [1, -1]))
    assert result.ratio == pytest.approx((1 - 0.02) / 4, rel=1e-5)  # The change is a sawtooth.
    assert result.constant == pytest.approx(1 / 4, rel=2e-3)
