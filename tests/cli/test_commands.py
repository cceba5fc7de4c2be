import json
import subprocess
import sys
from pathlib import Path

import meshio
import numpy as np
import pandas
import pytest
from click.testing import CliRunner

import poissonref as pr
from poissonref.cli import BREAKDOWNS
from poissonref.cli.main import main

ORACLES = Path(__file__).parents[1] / "data" / "oracles"
SQUARE = '[domain]\nshape = "box"\nlower = [0, 0]\nupper = [1, 1]\n'
LABELS = "[labels]\npoints = [[0.25, 0.5], [0.75, 0.5]]\nvalues = [1, -1]\n"
PROBLEM = f'density = "1 + x"\n{SQUARE}{LABELS}[graph]\nn = 3000\neps = 0.12\n'
CLASSES = f'{SQUARE}[labels]\npoints = [[0.2, 0.2], [0.8, 0.3], [0.5, 0.8]]\nclasses = ["été", "=b", "x"]\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.toml").write_text(PROBLEM)
    Path("classes.toml").write_text(CLASSES, encoding="utf-8")
    Path("points.csv").write_text("x,y\n0.1,0.2\n0.6,0.9\n")


def run(line, code=0):
    result = CliRunner().invoke(main, line.split() if isinstance(line, str) else line, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def figures(line):
    return json.loads(run(f"{line} --json").stdout, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("options", "make"),
    [
        ("", lambda p: pr.Graph(p.sample(3000, 0), 0.12)),
        ("--n 2e3 --eps 0.2 --kernel gaussian --seed 4", lambda p: pr.Graph(p.sample(2000, 4), 0.2, "gaussian")),
        ("--eps n**-0.25 --include-labels", lambda p: pr.Graph(p.sample(3000, 0, True), 3000**-0.25)),
        ("--k 40", lambda p: pr.Graph.knn(p.sample(3000, 0), 40)),
        ("--alpha 0.5", lambda p: pr.Graph(p.sample(3000, 0), 0.12, alpha=0.5)),
    ],
)
def test_compare_reports_what_the_library_computes(options, make):
    problem = pr.Problem.load("p.toml")
    graph = make(problem)
    truth = pr.compare(pr.solve(problem.replace(limit=graph.limit)), graph, graph.poisson(problem))
    got = figures(f"compare p.toml {options}")
    expected = [graph.n, truth.error(), truth.relative_error(), truth.amplitude, truth.source_distance]
    keys = ["n", "error", "relative_error", "amplitude", "source_distance"]
    assert [got[key] for key in keys] == pytest.approx(expected, rel=1e-9)
    assert got["eps"] == (graph.eps and pytest.approx(graph.eps))
    assert 0 < got["reference_error"] <= 1e-6


@pytest.mark.parametrize("name", BREAKDOWNS)
def test_breakdowns_are_those_of_the_library(name):
    problem = pr.Problem.load("classes.toml")
    graph = pr.Graph(problem.sample(2000, 0), 0.2)
    truth = getattr(pr.compare(pr.solve(problem, 1e-4), graph, graph.poisson(problem)), BREAKDOWNS[name])()
    assert figures(f"compare classes.toml --n 2000 --eps 0.2 --tol 1e-4 --by {name}")[f"by_{name}"] == truth.to_dict()


def test_the_built_in_problem_is_close_to_its_limit_and_can_be_drawn():
    got = figures("compare --plot a.png --p 1.5")
    assert (got["n"], got["diagnosis"], list(got["norms"])) == (100_000, [], ["1.5"])
    assert got["relative_error"] < 0.06
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("density", "domain", "points"),
    [
        ("1", 'shape = "box"\nlower = [0]\nupper = [1e-6]', "[[2e-7], [7e-7]]"),
        ("1", 'shape = "box"\nlower = [0, 0]\nupper = [60, 1]', "[[10, 0.5], [40, 0.5]]"),
        ("1", 'shape = "sphere"\ncenter = [0, 0]\nradius = 900', "[[900, 0], [0, 900]]"),
        ("1 + 1e5*exp(-(x*x + y*y)*1e3)", 'shape = "ball"\ncenter = [0, 0]\nradius = 1', "[[0.5, 0], [0, 0]]"),
    ],
)
@pytest.mark.parametrize("n", [2, 50, 4000])
@pytest.mark.slow
def test_the_default_eps_connects_the_graph(density, domain, points, n):
    Path("q.toml").write_text(
        f'density = "{density}"\n[domain]\n{domain}\n[labels]\npoints = {points}\nvalues = [1, 0]'
    )
    got = figures(f"compare q.toml --n {n} --tol 1e-2")
    problem = pr.Problem.load("q.toml")
    assert not pr.Graph(problem.sample(n, 0), got["eps"], dim=problem.domain.dim).components.any()


def test_another_solver_s_table_scores_as_its_convention_says():
    problem = pr.Problem.load("p.toml")
    graph = pr.Graph(problem.sample(3000, 0), 0.12)
    values, own = graph.poisson(problem), figures("compare p.toml")["error"]
    for convention, factor in [("poissonref", 1), ("paper", 2), ("unscaled", graph.scale)]:
        np.savetxt("u.txt", np.column_stack([graph.points, factor * values]))
        assert figures(f"compare p.toml --solution u.txt --convention {convention}")["error"] == pytest.approx(own)
    np.savetxt("u.txt", np.column_stack([graph.points, 2 * values]))
    assert "factor" in run("compare p.toml --solution u.txt").stdout
    knn = pr.Graph.knn(graph.points, 40)
    np.savez("u.npz", points=knn.points, u=knn.poisson(problem))
    assert figures("compare p.toml --solution u.npz --k 40")["error"] == pytest.approx(
        figures("compare p.toml --k 40")["error"]
    )


def test_solve_meets_an_oracle_which_compare_then_scores():
    problem, oracle = (str(ORACLES / f"lshape.{suffix}") for suffix in ("toml", "csv"))
    run(["solve", problem, "--at", oracle, "--out", "u.csv"])
    got, truth = (pandas.read_csv(file, dtype=str).map(float) for file in ("u.csv", oracle))
    assert got[["x", "y"]].equals(truth[["x", "y"]])
    assert abs(got.u - truth.u).sum() < 1e-6 * abs(truth.u).sum()
    scored = json.loads(run(["compare", problem, "--solution", oracle, "--json"]).stdout)
    assert (scored["eps"], scored["n"]) == (None, 200)
    assert scored["relative_error"] < 1e-6


def test_classes_survive_the_round_trip():
    np.save("points.npy", np.random.default_rng(0).random((500, 2)))
    run("solve classes.toml --at points.npy --out u.csv")
    assert Path("u.csv").read_text(encoding="utf-8").splitlines()[0] == "x,y,'=b,x,été"
    assert figures("compare classes.toml --solution u.csv")["relative_error"] < 1e-12


def test_solve_writes_files_to_reload_and_to_view():
    run("solve p.toml --radius 0.1 --tol 1e-5 --out r.npz")
    reference = pr.Reference.load("r.npz")
    assert (reference.radius, reference.tol) == (0.1, 1e-5)
    run("solve p.toml --out r.vtu")
    assert "u" in meshio.read("r.vtu").point_data


def test_stability_on_the_unit_interval():
    line = 'domain = {shape = "box", lower = [0], upper = [1]}\nlabels = {points = [0.2, 0.8], values = [1, -1]}'
    Path("a.toml").write_text(line)
    Path("b.toml").write_text(line.replace("0.2", "0.3"))
    Path("b.csv").write_text("x,value\n0.3,1\n0.8,-1\n")
    got = figures("stability a.toml b.csv")
    assert got == figures("stability a.toml b.toml")
    assert (got["distance"], got["constant"], got["graph_change"]) == (
        pytest.approx(0.1),
        pytest.approx(0.5, 1e-3),
        None,
    )
    assert figures("stability a.toml b.csv --n 20000")["graph_change"] == pytest.approx(got["change"], rel=0.1)
    assert "another domain" in run("stability a.toml p.toml", 2).stderr


def test_study_writes_its_trials_and_report():
    Path("s.toml").write_text(PROBLEM + '[study]\nn = [500, 1000]\neps = "2*n**-0.3"\ntrials = 2\n')
    run("study s.toml --out results --workers 1")
    trials = pandas.read_csv("results/trials.csv")
    assert sorted(zip(trials.n, trials.trial, strict=True)) == [(500, 0), (500, 1), (1000, 0), (1000, 1)]
    assert Path("results/report.html").stat().st_size > 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare absent.toml", "Cannot read absent.toml"),
        ("compare --n 1e12", "limit"),
        ("compare --n 2.5", "whole number"),
        ("compare --n nan", "whole number"),
        ("compare --n 100 --eps -1", "positive"),
        ("compare --n 100 --eps 9**9**9**9", "not finite"),
        ("compare --n 100 --seed -1", "seed"),
        ("compare --n 100 --tol 0", "tol"),
        ("compare --n 100 --p 0.5", "from 1"),
        ("compare --kernel gausian", "gaussian"),
        ("compare p.toml --eps 0.001", "disconnected"),
        ("compare --k 5 --eps 0.1", "only one"),
        ("compare --convention paper", "--solution"),
        ("compare --solution points.csv", "PROBLEM"),
        ("compare p.toml --solution points.csv", "no column u"),
        ("compare p.toml --solution points.csv --n 5", "--n is for sampling"),
        ("compare p.toml --solution points.csv --convention graphlerning", "Did you mean 'graphlearning'"),
        ("compare --plot a.doc", "must end in"),
        ("compare --plot absent/a.png", "does not exist"),
        ("solve p.toml --out u.csv", "--at"),
        ("solve p.toml --at points.csv --out u.npz", "--at"),
        ("solve p.toml --profile uniform --out u.npz", "--radius"),
        ("solve p.toml --at points.csv --out ./points.csv", "never overwritten"),
        ("study p.toml --out results", "no [study] table"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line, 2)
    assert message in result.stderr.splitlines()[-1]
    assert (result.stdout, result.stderr.count("Error")) == ("", 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_files_that_the_problem_names_are_not_overwritten_even_through_a_link():
    Path("labels.csv").write_text("x,y,value\n0.2,0.5,1\n0.7,0.5,0\n")
    Path("q.toml").write_text(f'{SQUARE}[labels]\nfile = "labels.csv"')
    Path("link.csv").symlink_to("labels.csv")
    assert "never overwritten" in run("solve q.toml --at points.csv --out link.csv", 2).stderr


def test_failure_to_converge_exits_with_1():
    Path("q.toml").write_text(
        'domain = {shape = "box", lower = 0, upper = 1}\nlabels = {points = [0, 1], values = [1, 0]}'
    )
    result = run("solve q.toml --tol 1e-17 --out r.npz", 1)
    assert "did not reach" in result.stderr and not Path("r.npz").exists()


def test_an_interrupt_exits_with_130(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(pr.Problem, "sample", interrupt)
    assert run("compare", 130).stderr.endswith("Interrupted.\n")


def test_a_graph_that_cannot_fit_is_refused_before_sampling(monkeypatch):
    monkeypatch.setattr("poissonref.graph.memory.available_memory", lambda: 4e9)
    monkeypatch.setattr(pr.Problem, "sample", lambda *_: pytest.fail("It sampled."))
    assert "GB of memory" in run("compare --n 1e8", 2).stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full.")
def test_a_full_disk_under_standard_output_is_one_message():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "poissonref", "compare", "p.toml", "--json"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert result.returncode == 2 and "No space" in result.stderr and "Traceback" not in result.stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "poissonref", "compare", "--help"]
    result = subprocess.run(command, capture_output=True, check=True)
    assert b"--solution" in result.stdout
    assert not any(name in result.stderr for name in (b"numpy", b"numba", b"scipy", b"pydantic"))


def test_a_terminal_without_unicode_gets_the_table():
    result = CliRunner(charset="cp1252").invoke(main, ["compare", "p.toml"], catch_exceptions=False)
    assert result.exit_code == 0
    assert b"fitted amplitude" in result.stdout_bytes and b"\\u03b5 = 0.12" in result.stdout_bytes
