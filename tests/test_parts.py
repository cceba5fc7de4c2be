"""A kind of graph and a method are added by the steps in docs/architecture.md, and work through every door."""

import sys
import types

import numpy as np
import pytest

import poissonref as pr
from poissonref.graph import kinds
from poissonref.graph.methods import laplace
from poissonref.problem import graph_settings, method

LABELS = pr.Sources.from_labels([0, 1], [0, 1])


@pytest.fixture
def doubled_laplace(monkeypatch):
    module = types.ModuleType("poissonref.graph.methods.doubled")
    module.__spec__ = types.SimpleNamespace()
    module.solve = lambda network, task, tol: task.method.parameters["factor"] * laplace.solve(network, task, tol)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    statement = method.Statement("doubled Laplace learning", "held", {"factor": method.Parameter(method.as_positive)})
    monkeypatch.setitem(method.METHODS, "doubled", statement)


def test_a_new_method_is_solved_compared_and_studied(doubled_laplace, tmp_path):
    (tmp_path / "p.toml").write_text(
        'exact = "2*x"\ndomain = {shape = "box", lower = [0], upper = [1]}\n'
        'method = {name = "doubled", factor = 2}\nlabels = {points = [0, 1], values = [0, 1]}'
    )
    problem = pr.Problem.load(tmp_path / "p.toml")
    graph = pr.Graph(problem.sample(400, seed=[0, 400, 0]), 0.1)
    values = graph.solve(problem)
    assert values == pytest.approx(2 * graph.laplace([0, 1], [0, 1]))
    error = pr.compare(pr.solve(problem), graph, values).error()
    assert error == pytest.approx(abs(values - 2 * graph.points[:, 0]).mean())
    assert pr.run_study(problem, n=400, eps=0.1, trials=1, progress=False).trials["error"][0] == pytest.approx(error)


@pytest.mark.parametrize(
    ("name", "parameters", "reweighting"),
    [("laplace", {}, None), ("wnll", {}, "wnll"), ("pwll", {}, "poisson"), ("properly", {"radius": 0.2}, "properly")],
)
def test_solve_gives_each_method(name, parameters, reweighting):
    labels = pr.Sources.from_labels([[0.2, 0.3], [0.8, 0.6], [0.5, 0.9]], [0, 1, 5])
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), labels, method=pr.Method(name, **parameters))
    graph = pr.Graph(problem.sample(300), 0.2)
    reweighting = graph.proper_weight(labels.points, **parameters) if parameters else reweighting
    expected = graph.laplace(labels.points, [0, 1, 5], reweighting)
    assert graph.solve(problem) == pytest.approx(expected)


def test_a_limit_that_is_not_computed_is_refused(doubled_laplace):
    with pytest.raises(pr.InputError, match="Reference.exact"):
        pr.solve(pr.Problem(pr.Box([0], [1]), LABELS, method="doubled"))


def test_every_setting_of_a_kind_can_be_stated_everywhere():
    names = {name for kind in kinds.KINDS for name in kind.setting_names}
    assert names == set(graph_settings.SETTINGS) <= set(pr.Convention.__dataclass_fields__)


def test_an_exact_reference_is_evaluated_differentiated_and_stored(tmp_path):
    problem = pr.Problem(pr.Sphere([0, 0, 0], 1), pr.Measure(density="z"))
    reference = pr.Reference.exact(problem, "8 * pi**2 * z")  # −ρ²Δz = 2ρ²z, with ρ = 1/4π.
    computed, points = pr.solve(problem), problem.sample(50)
    assert reference(points) == pytest.approx(computed(points), abs=0.05)
    assert reference.gradient(points) == pytest.approx(8 * np.pi**2 * ([0, 0, 1] - points * points[:, 2:]), abs=1e-3)
    reference.save(tmp_path / "exact.npz")
    assert np.array_equal(pr.Reference.load(tmp_path / "exact.npz")(points), reference(points))


def test_a_formula_that_is_not_centred_is_pointed_out():
    problem = pr.Problem(pr.Box([0], [1]), LABELS)
    graph = pr.Graph(problem.sample(4000), 0.05)
    findings = [
        pr.compare(pr.Reference.exact(problem, u), graph, graph.solve(problem)).findings for u in ("x/2 - 1/4", "x/2")
    ]
    assert not findings[0] and "not centred" in findings[1]["reference"]
