"""A flat mesh takes its own three-column points, and a mesh of too low a dimension is named as such."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import poissonref as pr
from poissonref.cli.main import main
from poissonref.io.tables import read_solution

HEIGHT = 0.1
CORNERS = np.array([[0, 0, HEIGHT], [1, 0, HEIGHT], [1, 1, HEIGHT], [0, 1, HEIGHT]])
MESH = pr.Mesh(CORNERS, {"triangle": [[0, 1, 2], [0, 2, 3]]})
PAIR = np.array([[0.2, 0.3], [0.7, 0.6]])
DATA = Path(__file__).parents[1] / "data"


def lifted(points, height=HEIGHT):
    return np.column_stack([points, np.full(len(points), height)])


@pytest.fixture(scope="module")
def reference():
    return pr.solve(pr.Problem(MESH, pr.Sources(lifted(PAIR), [1, -1]), "1 + x", landmarks=CORNERS), 1e-3)


def test_points_may_have_the_constant_coordinate(reference, tmp_path):
    problem = reference.problem
    points = problem.sample(50)
    assert np.array_equal(problem.sources.points, PAIR)
    reference.save(tmp_path / "u.npz")
    copies = [pr.Reference.load(tmp_path / "u.npz"), pickle.loads(pickle.dumps(reference))]
    members = [reference.gradient, problem.density, problem.source_density, MESH.nearest, MESH.boundary_distance]
    for function in [reference, *copies, *members]:
        assert np.array_equal(function(lifted(points)), function(points))
        assert np.array_equal(function(lifted(points)[0]), function(points[0]))
        assert function(lifted(points).astype("f4")) == pytest.approx(function(points), rel=1e-4, abs=1e-6)
    assert MESH.contains([[0.5, 0.5, HEIGHT], [0.5, 0.5, 0], [2, 0.5, HEIGHT]]).tolist() == [True, False, False]
    assert MESH.boundary_distance([[0.3, 0.5, HEIGHT + 0.4]]) == pytest.approx(0.5)


def test_a_measure_and_a_line_take_their_own_points():
    measure = pr.Measure(lifted(PAIR), [1, 1], polylines=[(lifted(PAIR), -2)])
    posed = pr.Problem(MESH, measure).sources
    assert np.array_equal(posed.points, PAIR) and np.array_equal(posed.polylines[0][0], PAIR)
    ends = [[0, 2, 3], [1, 2, 3]]
    line = pr.solve(pr.Problem(pr.Mesh(ends, {"line": [[0, 1]]}), pr.Sources(ends, [1, -1])))
    assert line(ends) == pytest.approx([0.5, -0.5])


def test_graphs_and_sources_with_two_or_three_columns_go_together(reference):
    problem = reference.problem
    points = problem.sample(800, include_labels=True)
    flat = pr.Graph(points, 0.15)
    values = flat.poisson(problem)
    expected = pr.compare(reference, flat, values)
    labels = pr.Sources(lifted(PAIR), [1, -1])
    assert pr.wasserstein(problem, labels) == 0
    assert pr.compare(reference, lifted(points), values, sources=labels).error() == expected.error()
    for graph in (flat, pr.Graph(lifted(points), 0.15, dim=2)):
        for sources in (problem, problem.sources, labels):
            assert graph.poisson(sources) == pytest.approx(values, abs=1e-6)
        comparison = pr.compare(reference, graph, values)
        assert (comparison.error(), comparison.findings) == (expected.error(), expected.findings)
    assert comparison.split_bias_noise(50)["error"] == pytest.approx(expected.split_bias_noise(50)["error"], abs=1e-6)


@pytest.mark.parametrize("header", ["x,y,z", "Points:0,Points:1,Points:2", None])
def test_files_have_three_columns(reference, header, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("flat.obj").write_text("".join(f"v {x} {y} {z}\n" for x, y, z in CORNERS) + "f 1 2 3\nf 1 3 4\n")
    start = 'density = "1 + x"\n[domain]\nmesh = "flat.obj"\n[labels]\n'
    Path("inline.toml").write_text(f"{start}points = {lifted(PAIR).tolist()}\nvalues = [1, -1]")
    Path("table.toml").write_text(f'{start}file = "labels.csv"')
    points = lifted(reference.problem.sample(100))
    points[::2, 2] += 1e-16
    for name, last, table in [
        ("labels", ",value", np.column_stack([lifted(PAIR), [1, -1]])),
        ("u", ",u", np.column_stack([points, reference(points)])),
        ("at", "", points),
    ]:
        np.savetxt(f"{name}.csv", table, delimiter=",", header=header + last if header else "", comments="")
    assert np.array_equal(pr.Problem.load("table.toml").sources.points, PAIR)
    result = CliRunner().invoke(main, "compare inline.toml --solution u.csv --tol 1e-3 --json")
    assert json.loads(result.stdout)["relative_error"] < 2e-3
    CliRunner().invoke(main, "solve inline.toml --at at.csv --out out.csv --tol 1e-3")
    assert np.loadtxt("out.csv", delimiter=",", skiprows=1) == pytest.approx(
        np.loadtxt("u.csv", delimiter=",", skiprows=1 if header else 0), abs=2e-3
    )


@pytest.mark.parametrize("text", ["0,5,7\n1,5,8\n2,5,9", "1,0,7\n2,1,8\n3,2,9", "1,0,5,7\n2,1,5,8\n3,2,5,9"])
def test_an_index_is_told_from_the_nodes_of_a_line(text, tmp_path):
    (tmp_path / "u.csv").write_text(text)
    points, values = read_solution(tmp_path / "u.csv", 1, spare=1)
    assert (points[:, 0].tolist(), values.tolist()) == ([0, 1, 2], [7, 8, 9])


def test_saved_flat_references_of_each_version_open():
    first, second = (pr.Reference.load(DATA / f"flat-reference-format-{version}.npz") for version in (1, 2))
    assert first(PAIR) == pytest.approx(second(lifted(PAIR, 2)))
    assert first([[0.5, 0.5], [0, 1]]) == pytest.approx([0, 0], abs=1e-2)  # By symmetry.


TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n"


@pytest.mark.parametrize(
    ("domain", "labels", "words"),
    [
        ('mesh = "closed.obj"', [[0.2, 0.2, 0.2], [0.1, 0.3, 0.1]], "surface.*solid that it encloses"),
        ('mesh = "flat.obj"', [[0.2, 0.2, 0.2], [0.1, 0.3, 70]], "flat.*z = 0"),
        ('shape = "sphere"\ncenter = [0, 0]\nradius = 1', [[0.2, 0.2], [0, 0]], "curve.*region that it encloses"),
    ],
)
def test_a_domain_of_too_low_a_dimension_is_not_blamed_on_units(domain, labels, words, tmp_path):
    (tmp_path / "closed.obj").write_text(TETRAHEDRON)
    (tmp_path / "flat.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    file = tmp_path / "p.toml"
    file.write_text(f"[domain]\n{domain}\n[sources]\ndensity = 0")
    shape = pr.Problem.load(file).domain
    file.write_text(f"[domain]\n{domain}\n[labels]\npoints = {labels}\nvalues = [1, -1]")
    for door in (lambda: pr.Problem.load(file), lambda: pr.Problem(shape, pr.Sources(labels, [1, -1]))):
        with pytest.raises(pr.InputError, match=words) as raised:
            door()
        assert "units" not in str(raised.value).removeprefix(str(file))


def test_labels_far_from_a_surface_may_be_in_other_units():
    with pytest.raises(pr.InputError, match="units"):
        pr.Problem(pr.Sphere([0, 0, 0], 1), pr.Sources(1000 * np.eye(3), [1, -1, 0]))
