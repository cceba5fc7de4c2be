"""The commands build the graph that their options describe, and hold it against that graph's own limit."""

import json
from pathlib import Path

import numpy as np
import pandas
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

import poissonref as pr
from poissonref.cli.main import main

LABELS = "[labels]\npoints = [[0.25, 0.5], [0.75, 0.5]]\nvalues = [1, -1]\n"
SLOPE = f'density = "1 + x"\n[domain]\nshape = "box"\nlower = [0, 0]\nupper = [1, 1]\n{LABELS}'
INTERVAL = '[domain]\nshape = "box"\nlower = [0]\nupper = [1]\n[labels]\npoints = [0.25, 0.75]\nvalues = [1, -1]\n'
RAMP = "(abs(x - 0.75) - abs(x - 0.25)) / 2"
"""The solution of −u″ = δ(x − 1/4) − δ(x − 3/4) with mean zero."""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("slope.toml").write_text(SLOPE)


@pytest.fixture(scope="module")
def knn_reference():
    """In the plane, a kNN graph tends to −Δu = f with ∫ρu = 0."""
    sources = pr.Sources([[0.25, 0.5], [0.75, 0.5]], [1, -1])
    return pr.solve(pr.Problem(pr.Box([0, 0], [1, 1]), sources, "1 + x", limit=pr.Limit(0, 1)))


def run(line, code=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def figures(line):
    return json.loads(run(f"{line} --json").stdout)


def dense_solution(weights, points, height):
    """Σ_y w_xy (u(x) − u(y)) = ±height on the nodes nearest to the two labels, with Σ deg · u = 0."""
    degree = weights.sum(axis=1)
    source = np.zeros(len(points))
    source[cdist([[0.25, 0.5], [0.75, 0.5]], points).argmin(axis=1)] = height, -height
    return np.linalg.solve(np.diag(degree) - weights + np.outer(degree, degree) / degree.sum(), source)


def ramp(x):
    return np.clip(0.5 - x, -0.25, 0.25)


@pytest.mark.parametrize(
    ("symmetrise", "join"), [("either", np.maximum), ("both", np.minimum), ("mean", lambda a, b: (a + b) / 2)]
)
def test_each_symmetrisation_gives_the_error_of_its_dense_matrix(symmetrise, join, knn_reference):
    n, k = 500, 30
    points = knn_reference.problem.sample(n, 0)
    ranks = cdist(points, points).argsort(axis=1).argsort(axis=1)
    directed = ((ranks >= 1) & (ranks <= k)).astype(float)
    scale = 2 / (np.pi / 4 * (n - 1) * (k / (n * np.pi)) ** 2)  # 2 / (σ (n − 1) h⁴).
    values = dense_solution(join(directed, directed.T), points, n / scale)

    got = figures(f"compare slope.toml --n {n} --k {k} --symmetrise {symmetrise}")
    assert got["error"] == pytest.approx(abs(values - knn_reference(points)).mean(), rel=1e-6)
    assert got["eps"] is None


@pytest.mark.parametrize(
    ("kernel", "option", "settings"),
    [
        ("gaussian", "", {"kernel": "gaussian", "symmetrise": "mean"}),
        ("symgaussian", "--kernel symgaussian", {"kernel": "gaussian", "bandwidth": "geometric"}),
        ("uniform", "--kernel uniform", {}),
    ],
)
def test_a_solution_on_graphlearning_s_knn_graph_scores_as_ours_does(kernel, option, settings, knn_reference):
    graphlearning = pytest.importorskip("graphlearning")
    points = knn_reference.problem.sample(500, 0)
    weights = graphlearning.weightmatrix.knn(points, 40, kernel=kernel).toarray()
    np.savez("u.npz", points=points, u=dense_solution(weights, points, 1))
    own = pr.Graph.knn(points, 40, **settings).solve(knn_reference.problem)

    got = figures(f"compare slope.toml --solution u.npz --convention graphlearning --k 40 {option}")
    assert got["error"] == pytest.approx(abs(own - knn_reference(points)).mean(), rel=1e-6)
    assert got["convention"] == "graphlearning"


def test_graphlearning_s_convention_needs_the_size_of_the_graph():
    np.savetxt("u.txt", np.random.default_rng(0).random((50, 3)))
    assert "--eps or --k" in run("compare slope.toml --solution u.txt --convention graphlearning", 2).stderr


def test_the_regions_show_the_share_of_nodes_with_the_other_sign(monkeypatch):
    Path("line.toml").write_text(INTERVAL)
    x = (np.arange(200) + 0.5) / 200
    np.savetxt("u.txt", np.column_stack([x, ramp(x - 0.1)]))  # It changes sign at 0.6, and not at 0.5.
    drawn = []
    save = Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda figure, *a, **k: (drawn.append(figure), save(figure, *a, **k)))

    got = figures("compare line.toml --solution u.txt --regions regions.png")
    assert got["disagreement"] == pytest.approx(0.1)
    titles = [axes.get_title() for axes in drawn[0].axes if axes.get_title()]
    assert titles == ["Continuum", "Graph", "Another class on 10% of the nodes"]
    assert Path("regions.png").read_bytes().startswith(b"\x89PNG")
    assert "same file" in run("compare line.toml --regions a.png --plot a.png", 2).stderr


@pytest.mark.parametrize("factor", [1, 2])
def test_the_exact_key_takes_the_place_of_the_solve(factor):
    """A formula that is twice the solution shows that it is the formula which is used."""
    Path("exact.toml").write_text(f'exact = "{factor} * {RAMP}"\n{INTERVAL}')
    problem = pr.Problem.load("exact.toml")
    graph = pr.Graph(problem.sample(2000, 0), 0.05)
    error = abs(graph.solve(problem) - factor * ramp(graph.points[:, 0])).mean()

    got = figures("compare exact.toml --n 2000 --eps 0.05")
    assert got["error"] == pytest.approx(error, rel=1e-9)
    assert got["reference_error"] == 0
    assert got["amplitude"] == pytest.approx(1 / factor, rel=0.1)


def test_a_study_uses_the_exact_key_and_points_out_the_graph_keys_that_it_runs_without():
    tables = '[graph]\neps = 0.3\nkernel = "gaussian"\n[study]\nn = [1000]\neps = 0.05\ntrials = 1\n'
    Path("study.toml").write_text(f'exact = "2 * {RAMP}"\n{INTERVAL}{tables}')
    result = run("study study.toml --out results --workers 1")

    assert 'A study does not read [graph], so it runs without kernel = "gaussian". ' in result.stderr
    assert "does not read [graph]" in Path("results/report.html").read_text(encoding="utf-8")
    (trial,) = pandas.read_csv("results/trials.csv").itertuples()
    assert (trial.eps, trial.kernel) == (0.05, "uniform")
    assert trial.amplitude == pytest.approx(0.5, rel=0.15)
