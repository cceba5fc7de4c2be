"""`compare`, studies, commands and `assert_converges` on the methods without sources."""

import functools

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import poissonref as pr
from poissonref.cli.main import main

SQUARE = pr.Box([0, 0], [1, 1])


def strips(low=0, high=1):
    """Between two labelled strips, a uniform density gives a straight line."""
    regions = [pr.Region("x <= 0.2", low), pr.Region("x >= 0.8", high)]
    exact = f"{low} + {high - low} * min(max((x - 0.2) / 0.6, 0), 1)"
    return pr.Problem(SQUARE, method="laplace", regions=regions, exact=exact)


def test_the_figures_of_labelled_regions():
    problem = strips()
    graph = pr.Graph(problem.sample(3000), 0.08)
    values = graph.solve(problem)
    comparison = pr.compare(pr.solve(problem), graph, values)
    x = graph.points[:, 0]
    is_free = abs(x - 0.5) < 0.3
    truth = np.clip((x - 0.2) / 0.6, 0, 1)
    assert comparison.error(labelled=False) == pytest.approx(abs(values - truth)[is_free].mean())
    assert comparison.error_over_spread == pytest.approx(abs(values - truth).mean() / abs(truth - truth.mean()).mean())
    assert comparison.disagreement == pytest.approx(np.mean((values > 0.5) != (x > 0.5)))
    assert comparison.by_label_distance(2)["upper_edge"][-1] == pytest.approx(0.3, abs=0.02)
    assert not comparison.findings and "W₁" not in str(comparison) and "source" not in str(comparison)


def test_an_offset_of_the_labels_hides_no_fault():
    problem = strips(1000, 1001)
    points = problem.sample(2000)
    shuffled = np.random.default_rng(0).permutation(pr.solve(problem)(points))
    assert "shape" in pr.compare(pr.solve(problem), points, shuffled).findings
    graph = pr.Graph(points, 0.1)
    assert "centring" in pr.compare(pr.solve(problem), graph, graph.solve(problem) + 0.1).findings


def test_a_graph_that_forgets_its_labels_is_told():
    labels = pr.Sources.from_labels([[0.25, 0.5], [0.75, 0.5]], [1, 0])
    problem = pr.Problem(SQUARE, labels, method="higher-order")
    graph = pr.Graph(problem.sample(4000, include_labels=True), 0.25)
    findings = pr.compare(pr.solve(problem, 1e-3), graph, graph.solve(problem)).findings
    assert "nε^4" in findings["labels"] and "Use a smaller eps: eps = 0.17" in findings["labels"]


@functools.cache
def even_graph():
    return pr.Graph(strips().sample(1500), 0.1)


def compared(problem, graph=None, change=lambda values: values, **options):
    graph = graph or even_graph()
    return pr.compare(pr.solve(problem, 1e-4), graph, change(graph.solve(problem)), **options)


def regression(data, tau):
    return pr.Problem(SQUARE, method=pr.Method("regression", data=data, tau=tau))


@pytest.mark.parametrize("name", pr.conventions.NAMES)
def test_no_constant_of_the_laplacian_changes_a_solution_that_its_labels_hold(name):
    assert compared(strips(), convention=name).error() == compared(strips()).error()


def test_a_constant_of_the_laplacian_that_no_factor_undoes_is_refused():
    distance = pr.Problem(SQUARE, method="eikonal", regions=[pr.Region("x <= 0.2", 0)], exact="max(x - 0.2, 0)")
    for problem, convention in [(regression("x", 0.1), "paper"), (distance, "unscaled")]:
        with pytest.raises(pr.InputError, match="no factor undoes"):
            pr.compare(pr.solve(problem, 1e-2), even_graph(), np.zeros(even_graph().n), convention)
    in_percent = compared(strips(), change=lambda values: 100 * values, convention=pr.Convention(scale=0.01))
    assert in_percent.error() == pytest.approx(compared(strips()).error())


def test_rounding_decides_no_class_where_the_solution_rests_on_the_threshold():
    regions = [pr.Region("x <= 0.1", 0.1), pr.Region("abs(x - 0.5) <= 0.2", 0.4), pr.Region("x >= 0.9", 0.7)]
    problem = pr.Problem(SQUARE, method="laplace", regions=regions)
    assert compared(problem).disagreement == 0


@pytest.mark.parametrize("problem", [pr.Problem(SQUARE, method="laplace", boundary=0.3), regression(0.3, 1)])
def test_a_constant_solution_has_no_shape_and_no_classes_and_is_still_checked(problem):
    right = compared(problem)
    assert not right.findings and np.isnan([right.amplitude, right.shape_error(), right.disagreement]).all()
    assert "convergence" in compared(problem, change=lambda values: values + 0.01).findings


def test_large_labels_make_no_false_finding_and_hide_no_error():
    assert not compared(strips(1000, 1001), change=lambda values: 1000.5 + (values - 1000.5) * 1.0001).findings
    assert "centring" in compared(strips(1000, 1001), change=lambda values: 1.005 * values).findings
    assert set(compared(strips(), change=lambda values: 1 - values).findings) == {"sign", "reference"}
    plain = compared(strips()).error_over_spread
    assert compared(strips(10**10, 10**10 + 1)).error_over_spread == pytest.approx(plain, rel=1e-3)
    with pytest.raises(AssertionError, match="above the tolerance"):
        pr.testing.assert_converges(own_solver, problems={"a": strips(1000, 1001)}, sizes=(200, 500), tolerance=0.01)


def own_solver(points, eps, problem):
    return pr.Graph(points, eps).solve(problem)


def test_the_cause_of_a_large_error_is_the_methods_own():
    sentence = compared(regression("cos(pi*x)", 100)).findings["mean"]
    assert f"shifts it by {abs(np.cos(np.pi * even_graph().points[:, 0]).mean()):.2g}" in sentence

    wide = pr.Graph(even_graph().points, 0.3)
    unscaled = pr.Graph.from_weights(wide.matrix(), wide.points, limit=wide.limit)
    comparison = compared(strips(), unscaled)
    assert comparison.error_over_spread > 0.1 and "scale" not in comparison.findings


def test_laplace_learning_forgets_points_on_a_curve_and_no_solver_is_blamed():
    problem = pr.Problem(pr.Box([0], [2]), pr.Sources.from_labels([0.3, 1.5], [0, 1]), "1 + x", method="laplace")
    assert "nε^2" in compared(problem, pr.Graph(problem.sample(1500), 0.1)).findings["labels"]
    runs = pr.testing.assert_converges(
        lambda points, eps, _: own_solver(points, eps, problem), problems={"line": problem}, sizes=(500, 2000)
    )
    assert list(runs["line"][-1].findings) == ["labels"]


def test_a_study_goes_on_when_the_largest_component_misses_a_region():
    study = pr.run_study(strips(), n=300, eps=[0.03, 0.2], trials=1, largest_component=True, workers=1, progress=False)
    assert study.trials["status"].tolist() == ["split", "ok"]


@pytest.mark.parametrize("centre", [[0, 0], [0, 0, 0]])
def test_on_a_curve_or_a_surface_a_solution_shows_only_the_edge_of_a_region(centre):
    problem = pr.Problem(pr.Sphere(centre, 1), method="laplace", regions=[pr.Region("y <= -0.5", "x")], exact="x")
    axes = pr.solve(problem).plot(Figure().add_subplot(projection="3d" if len(centre) == 3 else None))
    heights = np.concatenate([line.get_data_3d()[1] if len(centre) == 3 else line.get_ydata() for line in axes.lines])
    assert np.nanmax(abs(heights + 0.5)) < 0.04


FILES = {
    "laplace": 'method.name = "laplace"\nlabels.boundary = "x*x - y*y"',
    "regression": 'method = {name = "regression", data = "cos(pi*x)", tau = 0.05}',
    "spectrum": 'method = {name = "spectrum", count = 4}',
}
MEANT = {
    "laplace": {"amplitude", "shape_error", "unlabelled_error"},
    "regression": {"amplitude", "shape_error"},
    "spectrum": {"eigenvalue_error"},
}


def problem_file(name, folder):
    path = folder / "problem.toml"
    study = 'study = {n = [400, 3200], eps = "1.2 * n**(-1/3)", trials = 2, tol = 1e-3}'
    path.write_text(f'domain = {{shape = "box", lower = [0, 0], upper = [1, 1]}}\n{study}\n{FILES[name]}')
    return path


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_the_commands_take_each_method(name, tmp_path):
    def run(command, *options):
        return CliRunner().invoke(main, [command, str(path), *map(str, options)], catch_exceptions=False)

    path = problem_file(name, tmp_path)
    assert "Nothing looks wrong" in run("compare", "--n", 5000, "--tol", 1e-4, "--plot", tmp_path / "a.png").output
    assert "predicts no classes" in run("compare", "--regions", tmp_path / "b.png").output
    assert ("0, 9.8696" in run("solve", "--out", tmp_path / "u.npz").output) == (name == "spectrum")

    for _ in range(2):  # The second run checks the stored trials.
        assert run("study", "--out", tmp_path / "study", "--workers", 1).exit_code == 0
    summary = pd.read_csv(tmp_path / "study" / "summary.csv")
    assert set(summary) & set().union(*MEANT.values(), ["disagreement"]) == MEANT[name]
    assert summary["error"][1] < 0.8 * summary["error"][0]
    assert (tmp_path / "study" / "figures" / "eigenvalues-n.png").exists() == (name == "spectrum")


@pytest.mark.parametrize("name", FILES)
def test_assert_converges_tells_a_right_solver_from_a_wrong_one(name, tmp_path):
    options = {"problems": {name: pr.Problem.load(problem_file(name, tmp_path))}, "sizes": (500, 2000)}

    def right(points, eps, problem):
        return pr.Graph(points, eps, "epanechnikov").solve(problem)

    assert pr.testing.assert_converges(right, **options)[name][-1].convention.kernel == "epanechnikov"
    with pytest.raises(AssertionError, match="does not converge"):
        pr.testing.assert_converges(lambda points, eps, problem: right(points, 0.7 * eps, problem), **options)


def test_regions_are_drawn_in_the_colours_of_their_classes():
    figure = Figure()
    axes = strips().plot(figure.add_subplot())
    filled = [drawn for drawn in axes.collections if getattr(drawn, "filled", False)]
    assert [drawn.get_paths()[0].vertices[:, 0].mean() < 0.5 for drawn in filled] == [True, False]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["low label", "high label"]
