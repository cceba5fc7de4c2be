import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import poissonref as pr
from poissonref.cli.main import main
from poissonref.problem.files.printed import restored

DISK = pr.Ball([0, 0], 1)


def saved(points, form):
    return points.astype(np.float32).astype(float) if form == "float32" else np.char.mod(form, points).astype(float)


@pytest.mark.parametrize("form", ["%.4f", "%.5g", "%.7e", "float32", "%.18e"])
def test_a_rounded_solution_scores_as_the_exact_one(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    labels = f"[labels]\npoints = [[{-2 / 3}, {1 / 70}], [{1 / 7}, {-1 / 9}]]\nvalues = [1, -1]\n"
    Path("p.toml").write_text(f'[domain]\nshape = "ball"\ncenter = [0, 0]\nradius = 1\n{labels}')
    problem, angles = pr.Problem.load("p.toml"), np.arange(100.0)
    points = np.vstack([problem.sample(2000, include_labels=True), np.column_stack([np.cos(angles), np.sin(angles)])])
    values = pr.Graph(points, 0.2).poisson(problem)
    np.savetxt("u.txt", np.column_stack([saved(points, form), values]))
    result = CliRunner().invoke(main, "compare p.toml --solution u.txt --json", catch_exceptions=False)
    figures = json.loads(result.stdout)
    assert figures["nodes_on_sources"] == 2
    assert figures["error"] == pytest.approx(pr.compare(pr.solve(problem), points, values).error(), rel=2e-4)


def test_rounded_labels_land_on_the_sphere(tmp_path):
    labels = "[labels]\npoints = [[0.5774, 0.5774, 0.5774], [0, 0, -1]]\nvalues = [1, -1]\n"
    (tmp_path / "p.toml").write_text(f'[domain]\nshape = "sphere"\ncenter = [0, 0, 0]\nradius = 1\n{labels}')
    points = pr.Problem.load(tmp_path / "p.toml").sources.points
    assert points == pytest.approx(np.array([[3**-0.5] * 3, [0, 0, -1]]), abs=1e-12)


@pytest.mark.parametrize("point", [[1.000001, 0], [1.0001, 0], [0.71, 0.71], [0.7072, 0.7072], [1e20, 0]])
def test_rounding_excuses_no_point_that_is_really_outside(point):
    with pytest.raises(pr.InputError, match="table: point 2 of 2.*outside"):
        restored(np.array([[0.5, 0.5], point]), DISK, "table")


def test_a_coarse_lattice_is_not_moved_onto_a_source():
    points = np.array([[0.1, 0.2], [0.3, 0.3]])
    assert np.array_equal(restored(points, DISK, "table", np.array([[0.30001, 0.3]])), points)
