import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import poissonref as pr
from poissonref.problem.files.problem_file import read_problem_file
from poissonref.problem.files.schema import StudyTable
from poissonref.study.plan import setting_names

DOMAIN = '[domain]\nshape = "box"\nlower = [0, 0]\nupper = [2, 1]\n'
LABELS = "[labels]\npoints = [[0.5, 0.5], [1.5, 0.5]]\nvalues = [3, 1]\n"
GOOD = f'density = "1 + x"\n{DOMAIN}{LABELS}[graph]\nn = 1e3\neps = 0.2\n[study]\nn = [100]\neps = "n**-0.2"\n'
MEASURE = f"""{DOMAIN}[sources]
points = [[0.5, 0.5]]
weights = [2]
density = "x"
rho = -1
[[sources.polylines]]
vertices = [[1, 0], [1, 1]]
mass = -3
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, **options):
        (tmp_path / "problem.toml").write_text(text, **{"encoding": "utf-8"} | options)
        return tmp_path / "problem.toml"

    return save


def test_a_file_is_the_problem_made_in_python(saved):
    made = pr.Problem(pr.Box([0, 0], [2, 1]), pr.Sources([[0.5, 0.5], [1.5, 0.5]], [1, -1]), "1 + x")
    path = saved(GOOD, encoding="utf-8-sig", newline="\r\n")
    assert pr.Problem.load(path).fingerprint == made.fingerprint
    file = read_problem_file(path)
    assert (file.graph, file.study) == ({"n": 1000, "eps": 0.2}, {"n": [100], "eps": "n**-0.2"})


def test_a_general_measure(saved):
    measure = pr.Measure([[0.5, 0.5]], [2], "x", [([[1, 0], [1, 1]], -3)], rho=-1)
    assert pr.Problem.load(saved(MEASURE)).fingerprint == pr.Problem(pr.Box([0, 0], [2, 1]), measure).fingerprint


def test_named_files_are_found_beside_the_problem_file(saved, tmp_path):
    (tmp_path / "part.off").write_text("OFF\n3 1 0\n0 0 0\n2 0 0\n0 1 0\n3 0 1 2\n")
    (tmp_path / "labels.csv").write_text("class;x;y\nété;0,1;0,2\nb;0,3;0,1\n", encoding="utf-8")
    file = read_problem_file(saved('domain.mesh = "part.off"\nlabels.file = "labels.csv"'))
    assert (file.problem["domain"].measure, file.problem["sources"].classes) == (pytest.approx(1), ("b", "été"))
    assert [path.name for path in file.inputs] == ["problem.toml", "part.off", "labels.csv"]


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[1] / "data" / "oracles").glob("*.toml")), ids=lambda p: p.stem
)
def test_the_oracles_files_are_read(path):
    labels = tomllib.loads(path.read_text())["labels"]
    sources = read_problem_file(path).problem["sources"]
    assert sources.points.tolist() == labels["points"]
    assert sources.weights == pytest.approx(np.array(labels["values"]) - np.mean(labels["values"]))


def test_the_study_table_has_the_settings_of_a_study():
    assert set(StudyTable.model_fields) == set(setting_names())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("density", "densty", "Unknown key 'densty'.*Did you mean 'density'"),
        ("[labels]", "[label]", "Did you mean 'labels'"),
        ("upper", "uper", r"in \[domain\]. Did you mean 'upper'"),
        ("eps = 0.2", "epsilon = 0.2", "Did you mean 'eps'"),
        ("n = [100]", "n = [100]\ntrails = 3", "Did you mean 'trials'"),
        ("n = [100]", "n = [100]\nscheduler = 'x'", "Unknown key"),
        ("eps = 0.2", 'density = "x"', "Move it to the top"),
        ("upper = [2, 1]", "radius = 1", "cannot have the key 'radius' with the shape 'box'"),
        ("upper = [2, 1]", "", "needs the key 'upper'"),
        ('"box"', '"bal"', "Did you mean 'ball'"),
        ('"box"', '"box"\nmesh = "a.msh"', "with a mesh"),
        ("[3, 1]", "[3, true]", "labels.values must be a list of numbers, but holds True"),
        ("[3, 1]", '[3, "1"]', "labels.values"),
        ("[3, 1]", "[3, nan]", "NaN"),
        ("[3, 1]", "[3]", r"shape \(2,\)"),
        ("[3, 1]", "[3, 1]\nclasses = [1, 2]", "cannot have the key 'values'"),
        ("values = [3, 1]", 'classes = [1, "a"]', "all numbers or all text"),
        ("[1.5, 0.5]", "[2.5, 0.5]", "outside"),
        ("[1.5, 0.5]", "[1.5]", "labels.points"),
        (LABELS, "", r"needs a \[labels\] table"),
        (LABELS, '[labels]\nfile = "absent.csv"\n', "Cannot read .*absent.csv"),
        (DOMAIN, "", "'domain' is missing"),
        (DOMAIN, "domain = 3\n", "should be a table"),
        ('"1 + x"', "1 + x", "not valid TOML.*line 1"),
        ('"1 + x"', '"1 + q"', "unknown name 'q'"),
        ('"1 + x"', '"x - 1"', "positive"),
        ('"1 + x"', "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("density =", "version = 2\ndensity =", "version 2"),
        (GOOD, "", "empty"),
    ],
    ids=lambda value: value[:16],
)
def test_faults_are_named(saved, old, new, message):
    with pytest.raises(pr.InputError, match=message):
        pr.Problem.load(saved(GOOD.replace(old, new)))


VALUES = ["0", "-1", "1e400", "inf", "1e-320", "9" * 400, "true", '""', '"x"', '"\\u0000"', "[]", "[[]]", "{}", "[{}]"]
VALUES += ["[1]", "[1, 2]", "[[1, 2]]", "[[[0, 0]]]", "[[0, 0], [0, 0]]", "[1e308, -1e308]", "2024-01-01", '["a", "b"]']
OTHERS = [
    '[domain]\nshape = "ball"\ncenter = [1, 1]\nradius = 1\n' + LABELS.replace("values", "classes"),
    '[domain]\nshape = "polygon"\nvertices = [[0, 0], [4, 0], [0, 4]]\nholes = []\n' + LABELS,
    '[domain]\nshape = "sphere"\ncenter = [1, 0.5]\nradius = 0.5\n' + LABELS,
    '[domain]\nmesh = "a.msh"\n[labels]\nfile = "a.csv"',
]


@settings(max_examples=500, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from([GOOD, MEASURE, *OTHERS]), st.data())
def test_any_edit_is_a_problem_or_an_input_error(saved, text, data):
    lines = text.splitlines()
    row = data.draw(st.integers(0, len(lines) - 1))
    value = data.draw(st.sampled_from([None, *VALUES]))
    lines[row] = "" if value is None else f"{lines[row].partition('=')[0].strip('[] ')} = {value}"
    try:
        problem = pr.Problem.load(saved("\n".join(lines)))
    except pr.InputError:
        return
    assert problem.domain.measure > 0 and np.isfinite(problem.sources.weights).all()
