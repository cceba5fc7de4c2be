import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import poissonref as pr

pytestmark = pytest.mark.usefixtures("no_report")


def own(points, eps, sources):
    return pr.Graph(points, eps).poisson(sources)


def journal(folder):
    return (folder / "journal.jsonl").read_bytes()


def test_every_row_equals_the_same_steps_done_by_hand(square):
    kernels = ["uniform", "gaussian"]
    study = pr.run_study(
        square, n=600, eps=[0.2, 0.3], kernel=kernels, p=[1, 2], radius=[0, 0.1], heat_steps=[0, 1, 3], trials=1, seed=7
    )
    references = {radius: pr.solve(square, radius=radius) for radius in (0, 0.1)}
    points = square.sample(600, seed=[7, 600, 0])
    assert len(study.trials) == 48
    for row in study.trials.itertuples():
        graph, reference = pr.Graph(points, row.eps, row.kernel), references[row.radius]
        values = graph.heat(graph.poisson(square, radius=row.radius), row.heat_steps)
        assert row.error == pytest.approx(np.mean(abs(values - reference(points)) ** row.p) ** (1 / row.p), rel=1e-6)


def test_more_sizes_and_trials_reuse_what_is_there(square, tmp_path, monkeypatch):
    table = {"n": [300, 500, 900], "eps": 0.25, "trials": 3}
    fresh = pr.run_study(square, tmp_path / "fresh", **table)
    pr.run_study(square, tmp_path / "grown", **table | {"n": [900, 300], "trials": 2})
    monkeypatch.setattr(
        "poissonref.study.running.references.solve_limit", lambda *_, **__: pytest.fail("solved the reference again")
    )
    grown = pr.run_study(square, tmp_path / "grown", **table)
    assert journal(tmp_path / "grown").count(b"\n") == 9
    assert (tmp_path / "grown/trials.csv").read_bytes() == (tmp_path / "fresh/trials.csv").read_bytes()
    assert grown.fit() == fresh.fit()


def test_the_tables_show_the_present_plan_and_the_journal_keeps_the_rest(square, tmp_path):
    for eps in (0.25, 0.3, 0.25):
        pr.run_study(square, tmp_path, n=300, eps=eps, trials=2)
        assert list(pd.read_csv(tmp_path / "trials.csv")["eps"]) == [eps, eps]
    assert journal(tmp_path).count(b"\n") == 4


def test_another_problem_is_refused(square, tmp_path):
    pr.run_study(square, tmp_path, n=300, trials=1)
    with pytest.raises(pr.InputError, match="different problem"):
        pr.run_study(pr.Problem(square.domain, square.sources, "1 + x"), tmp_path, n=300, trials=1)


def test_split_graphs_are_counted_and_may_keep_their_largest_piece(square, tmp_path):
    table = {"n": 400, "eps": 0.085, "trials": 8}
    samples = [square.sample(400, seed=[0, 400, trial]) for trial in range(8)]
    pieces = [connected_components(cdist(points, points) <= 0.085)[1] for points in samples]
    split = np.array([labels.max() > 0 for labels in pieces])
    assert 0 < split.sum() < 8

    study = pr.run_study(square, tmp_path, **table)
    assert list(study.trials["status"] == "split") == list(study.trials["error"].isna()) == list(split)
    assert f"{split.sum()} of 8 graphs were split" in (tmp_path / "report.html").read_text(encoding="utf-8")

    trimmed = pr.run_study(square, tmp_path, largest_component=True, **table)
    assert list(trimmed.trials["nodes"]) == [np.bincount(labels).max() for labels in pieces]
    assert trimmed.trials["error"].notna().all()
    assert "largest component" in trimmed.notes[0]
    assert journal(tmp_path).count(b"\n") == 8 + split.sum()
    assert pr.run_study(square, tmp_path, **table).trials.equals(study.trials)


def test_a_solver_that_does_not_converge_is_counted(square):
    def stubborn(points, eps, sources):
        if len(points) > 300:
            raise pr.ConvergenceError("stalled")
        return own(points, eps, sources)

    study = pr.run_study(square, solver=stubborn, n=[300, 400], trials=3)
    assert list(study.summary["unconverged"]) == [0, 3]
    assert "3 of 6 graphs the solver did not converge" in str(study)


def test_graphlearning_scores_as_our_solver_does(square):
    graphlearning = pytest.importorskip("graphlearning")

    def theirs(points, eps, sources, kernel):
        weights = graphlearning.weightmatrix.epsilon_ball(points, eps, kernel=kernel)
        return graphlearning.ssl.poisson(weights, tol=1e-10).fit(np.arange(2), np.array([0, 1]))

    problem = square.replace(sources=pr.Sources.from_classes(square.sources.points, [0, 1]))
    table = {"n": [500, 1000], "eps": 0.2, "kernel": ["gaussian", "uniform"], "trials": 1, "include_labels": True}
    study = pr.run_study(problem, solver=theirs, convention=pr.conventions.graphlearning, **table)
    np.testing.assert_allclose(study.trials["error"], pr.run_study(problem, **table).trials["error"], rtol=1e-3)


def test_the_reference_is_tightened_for_small_errors(square):
    problem = pr.Problem(square.domain, square.sources, "2 + sin(9*x) * cos(7*y)")
    exact = pr.solve(problem, tol=1e-7)
    study = pr.run_study(
        problem, solver=lambda points, *_: (1 + 3e-4) * exact(points), n=500, eps=0.3, trials=1, tol=1e-2
    )
    assert study.trials["relative_error"][0] == pytest.approx(3e-4, rel=0.01)
    assert study.trials["reference_error"][0] <= 3e-6 < pr.solve(problem, tol=1e-2).error_estimate


def test_a_reference_that_cannot_be_tightened_is_reported(square):
    exact = pr.solve(square, tol=1e-9)
    study = pr.run_study(square, solver=lambda points, *_: exact(points), n=100, eps=0.5, trials=1)
    assert "reference's own error" in study.notes[0]


def test_a_study_is_an_immutable_value_with_a_slope(square, capsys):
    study = pr.run_study(square, n=[500, 2000, 8000], eps="2 * connectivity", trials=4)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "12 of 12 trials" in printed.err
    assert "left" in printed.err
    means = study.trials.groupby("n")["error"].mean()
    assert study.fit().slope == pytest.approx(np.polyfit(np.log(means.index), np.log(means), 1)[0])
    assert study.fit().high < 0 < study.fit("eps").low
    assert str(pickle.loads(pickle.dumps(study))) == str(study)
    with pytest.raises(pr.InputError, match="0 lines"):
        study.fit("radius")


@pytest.mark.parametrize("convention", ["paper", pr.conventions.paper, pr.conventions.Convention(scale=0.5)])
def test_a_convention_may_be_a_name_a_function_or_an_object(square, convention):
    def doubled(points, eps, sources, kernel):
        return 2 * pr.Graph(points, eps, kernel).poisson(sources)

    table = {"n": 300, "kernel": lambda t: 1 - t, "trials": 1}
    study = pr.run_study(square, solver=doubled, convention=convention, **table)
    assert study.trials["error"][0] == pytest.approx(pr.run_study(square, **table).trials["error"][0])


def test_a_solver_on_another_kind_of_graph_is_measured_against_its_own_limit(square):
    problem = pr.Problem(square.domain, square.sources, "1 + 3*x", pr.Limit(0, 1))
    with pytest.raises(pr.InputError, match="own solver"):
        pr.run_study(problem, n=500)
    study = pr.run_study(
        problem, solver=lambda points, _, sources: pr.Graph.knn(points, 150).poisson(sources), n=6000, trials=1
    )
    assert study.trials["relative_error"][0] < 0.2
