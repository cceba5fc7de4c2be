"""The nonlinear methods on graphs against their references: `compare`, studies, commands and `assert_converges`."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from method_cases import SQUARE
from p_laplace_cases import p_laplace

import poissonref as pr
from poissonref.cli.main import main

DISKS = [("hypot(x - 0.1, y - 0.2) <= 0.2", 0), ("hypot(x - 0.9, y - 0.7) <= 0.2", 1)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["p-laplace", "game"])
def test_each_kind_of_graph_tends_to_its_own_limit(name):
    problem = p_laplace(3, SQUARE, density="exp(2*x)", regions=DISKS, name=name)
    points = problem.sample(3000)
    graphs = [pr.Graph(points, 0.07), pr.Graph.knn(points, 40)]
    references = [pr.solve(problem.replace(limit=graph.limit), 1e-3) for graph in graphs]
    for graph, own, other in zip(graphs, references, references[::-1], strict=True):
        values = graph.solve(problem, tol=1e-4)
        error = pr.compare(own, graph, values).error()
        assert error < 0.04
        assert abs(values - other(points)).mean() > 3 * error


@pytest.mark.slow
def test_only_the_variational_method_forgets_its_labels():
    def findings(name):
        problem = p_laplace(3, SQUARE, [[0.25, 0.5], [0.75, 0.5]], [1, 0], name=name)
        graph = pr.Graph(problem.sample(700, include_labels=True), 0.25)
        return pr.compare(pr.solve(problem, 1e-2), graph, graph.solve(problem, tol=1e-4)).findings

    assert "nε^3" in findings("p-laplace")["labels"]
    assert "labels" not in findings("game")


STRIPS = 'labels.regions = [{inside = "x <= 0.2", value = 0}, {inside = "x >= 0.8", value = 1}]'
FILES = {
    "p-laplace": f'density = "1 + x"\nmethod = {{name = "p-laplace", p = 3}}\n{STRIPS}',
    "game": f'density = "1 + x"\nmethod = {{name = "game", p = 3}}\n{STRIPS}',
    "lipschitz": f'density = "1 + x"\nexact = "min(max((x - 0.2)/0.6, 0), 1)"\nmethod.name = "lipschitz"\n{STRIPS}',
    "eikonal": 'exact = "max(x - 0.2, 0)"\nmethod.name = "eikonal"\nlabels.regions = [{inside = "x<=0.2", value = 0}]',
}


def problem_file(name, folder):
    path = folder / "problem.toml"
    study = 'study = {n = [300, 2400], eps = "1.2 * n**(-1/3)", trials = 2, tol = 1e-3}'
    path.write_text(f'domain = {{shape = "box", lower = [0, 0], upper = [1, 1]}}\n{study}\n{FILES[name]}')
    return path


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_the_commands_take_each_method(name, tmp_path):
    def run(command, *options):
        result = CliRunner().invoke(main, [command, str(path), *map(str, options)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    path = problem_file(name, tmp_path)
    assert re.search("Nothing looks wrong|No fault was found", run("compare", "--n", 1000, "--eps", 0.12))
    if name == "eikonal":  # The others differ from Laplace learning only in their solvers, and a report is dear.
        run("study", "--out", tmp_path / "study", "--workers", 1)
        errors = pd.read_csv(tmp_path / "study" / "summary.csv")["error"]
        assert errors[1] < 0.8 * errors[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_assert_converges_tells_a_right_solver_from_a_wrong_one(name, tmp_path):
    options = {"problems": {name: pr.Problem.load(problem_file(name, tmp_path))}, "sizes": (300, 1200)}

    def right(points, eps, problem):
        return pr.Graph(points, eps).solve(problem)

    pr.testing.assert_converges(right, **options)
    with pytest.raises(AssertionError, match="does not converge"):
        pr.testing.assert_converges(lambda points, eps, problem: np.square(right(points, eps, problem)), **options)
