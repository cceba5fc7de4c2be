"""Studies over several kinds of graph, with given references, and with solvers that build other graphs."""

import functools

import numpy as np
import pytest

import poissonref as pr

pytestmark = pytest.mark.usefixtures("no_report")

QUIET = {"trials": 1, "progress": False}
LINE = pr.Problem(pr.Box([0], [2]), pr.Sources([0, 2], [1, -1]))  # ρ = 1/2, so u = ρ^−c (1 − x).


@pytest.fixture(scope="module")
def sloped(square):
    return pr.Problem(square.domain, square.sources, "1 + 3*x")


def nearest_solver(points, eps, sources):
    return pr.Graph.knn(points, 20).poisson(sources)


def test_each_row_is_its_own_graph_against_its_own_limit(sloped):
    table = {"eps": 0.2, "k": [25, "sqrt(n)"], "alpha": [0, 1], "symmetrise": ["either", "mean"], "kernel": "gaussian"}
    trials = pr.run_study(sloped, n=900, tol=1e-4, **table, **QUIET).trials
    assert trials["graph"].value_counts().to_dict() == {"kNN graph": 8, "ε-graph": 2}
    assert set(trials["k"].dropna()) == {25, 30}
    points = sloped.sample(900, seed=[0, 900, 0])
    references = {
        limit: pr.solve(sloped.replace(limit=limit), 1e-4) for limit in (pr.Limit(), pr.Limit(0, 0), pr.Limit(0, 1))
    }
    for row in trials.itertuples():
        if row.graph == "ε-graph":
            graph = pr.Graph(points, row.eps, "gaussian", alpha=row.alpha)
        else:
            graph = pr.Graph.knn(points, row.k, kernel="gaussian", symmetrise=row.symmetrise, alpha=row.alpha)
        comparison = pr.compare(references[graph.limit], graph, graph.poisson(sloped))
        assert (row.error, row.neighbours) == pytest.approx((comparison.error(), graph.neighbours), rel=1e-6)
        assert (row.findings, row.disagreement) == (", ".join(comparison.findings), comparison.disagreement)


def test_a_folder_takes_another_kind_and_a_stated_default_makes_no_new_trial(sloped, tmp_path):
    pr.run_study(sloped, tmp_path, n=400, k=30, **QUIET)
    both = pr.run_study(sloped, tmp_path, n=400, k=30, eps=0.25, alpha=0, symmetrise="either", **QUIET)
    assert len(both.trials) == 2
    assert (tmp_path / "journal.jsonl").read_bytes().count(b"\n") == 2


def test_lines_are_picked_by_their_graph_and_findings_are_summed_up(square):
    study = pr.run_study(square, n=[400, 800, 1600], eps="theorem", k=[10, "2*sqrt(n)"], trials=2, progress=False)
    means = study.summary.query("k == 10")["error"]
    assert study.fit(k=10).slope == pytest.approx(np.polyfit(np.log([400, 800, 1600]), np.log(means), 1)[0])
    assert study.fit(eps="theorem") == study.fit(graph="ε-graph") != study.fit(k="2*sqrt(n)")
    assert study.fit("k").slope == pytest.approx(2 * study.fit(k="2*sqrt(n)").slope, rel=0.05)
    few = study.findings.query("graph == 'kNN graph' and finding == 'neighbours'").iloc[0]
    assert few["trials"] == study.trials.query("k > 0")["findings"].str.contains("neighbours").sum() >= 6
    assert "Use a larger k" in str(study) and "Use a larger k" in study._repr_html_()


@pytest.mark.parametrize("limit", [None, pr.Limit(0, 1)])
@pytest.mark.parametrize("table", [{}, {"eps": "0.001 * theorem"}])
def test_a_graph_that_the_solver_does_not_build_is_not_described(square, limit, table):
    study = pr.run_study(square.replace(limit=limit), solver=nearest_solver, n=[300, 600], **table, **QUIET)
    assert study.trials["status"].tolist() == ["ok", "ok"]
    assert study.trials[["eps", "neighbours"]].isna().all(axis=None)
    assert set(study.slopes["against"]) == {"n"}
    assert "ε =" not in str(study)


@pytest.mark.parametrize(
    ("solver", "options"),
    [
        (lambda points, k, sources: pr.Graph.knn(points, k).poisson(sources), {"k": 20}),
        (lambda points, eps, sources, k: pr.Graph.knn(points, k).poisson(sources), {"k": 20}),
        (nearest_solver, {"convention": pr.conventions.poissonref(k=20)}),
    ],
)
def test_a_users_knn_solver_scores_as_our_own(sloped, solver, options):
    ours = pr.run_study(sloped, n=500, k=20, tol=1e-3, **QUIET).trials
    theirs = pr.run_study(sloped, solver=solver, n=500, tol=1e-3, **options, **QUIET).trials
    assert theirs.drop(columns="kernel").equals(ours.drop(columns="kernel"))


def test_a_solver_that_cannot_receive_k_is_refused(square):
    with pytest.raises(pr.InputError, match="parameter named k"):
        pr.run_study(square, solver=nearest_solver, n=300, k=[10, 20])


def test_a_users_usual_kernel_is_no_finding_but_a_factor_is(square):
    def findings(factor):
        def solver(points, eps, sources):
            return factor * pr.Graph(points, eps, "gaussian").poisson(sources)

        return pr.run_study(square, solver=solver, n=4000, eps=0.15, **QUIET).trials["findings"][0]

    assert (findings(1), findings(1.05)) == ("", "factor")


@pytest.mark.parametrize(
    "reference", ["4 * (1 - x)", lambda x: 4 * (1 - x[:, 0]), pr.Reference.exact(LINE, "4 * (1 - x)"), pr.solve(LINE)]
)
def test_a_given_reference_stands_in_for_solve(reference, tmp_path, monkeypatch):
    computed = pr.run_study(LINE, n=500, eps=0.2, **QUIET).trials["error"]
    monkeypatch.setattr("poissonref.study.running.references.solve_limit", lambda *_, **__: pytest.fail("solved"))
    for _ in range(2):
        given = pr.run_study(LINE, tmp_path, reference=reference, n=500, eps=0.2, **QUIET).trials["error"]
        assert given[0] == pytest.approx(computed[0], rel=1e-5)


def test_another_formula_does_not_reuse_the_errors_of_the_first(tmp_path):
    table = {"n": 500, "eps": 0.2, "trials": 3, "progress": False}
    pr.run_study(LINE, tmp_path, reference="4 * (1 - x)", **table)
    resumed = pr.run_study(LINE, tmp_path, reference="5 * (1 - x)", **table)
    assert resumed.trials.equals(pr.run_study(LINE, reference="5 * (1 - x)", **table).trials)


def test_a_formula_serves_only_its_own_limit(square):
    table = {"n": 2000, "eps": 0.1, "k": 100, **QUIET}
    study = pr.run_study(LINE, reference="4 * (1 - x)", **table)
    assert study.trials["error"].tolist() == pytest.approx(pr.run_study(LINE, **table).trials["error"], rel=1e-4)
    assert "The others are held against computed references" in study.notes[0]
    with pytest.raises(pr.InputError, match="no trial could use it"):
        pr.run_study(LINE, reference=pr.Reference.exact(LINE, "4 * (1 - x)"), n=500, k=50)
    with pytest.raises(pr.InputError, match="not the study's problem"):
        pr.run_study(square, reference=pr.solve(LINE), n=500)


def test_another_method_runs_against_its_formula():
    problem = pr.Problem(pr.Box([0], [1]), pr.Sources.from_labels([0, 1], [0, 1]), method="laplace", exact="x")
    trials = pr.run_study(problem, n=800, eps=0.1, **QUIET).trials
    points = problem.sample(800, seed=[0, 800, 0])
    values = pr.Graph(points, 0.1).laplace([0, 1], [0, 1])
    assert trials["error"][0] == pytest.approx(abs(values - points[:, 0]).mean())
    assert trials["disagreement"][0] == pytest.approx(((values > 0.5) != (points[:, 0] > 0.5)).mean())


SLOPED = pr.Problem(pr.Box([0], [1]), pr.Sources([0, 1], [1, -1]), "1 + x", exact="2.25/(1+x) - 2.25*1.5/(7/3)")


@pytest.mark.parametrize("graph", [{"eps": 0.05, "alpha": 0.25}, {"k": 100}])
def test_an_exact_formula_never_serves_another_limit(graph):
    without = pr.Problem(SLOPED.domain, SLOPED.sources, "1 + x")
    studies = [pr.run_study(problem, n=2000, trials=1, progress=False, **graph) for problem in (SLOPED, without)]
    assert studies[0].trials["error"].tolist() == studies[1].trials["error"].tolist()
    assert "exact formula" in str(studies[0])


def knn_solver(points, eps, sources, k=30):
    return pr.Graph.knn(points, k).poisson(sources)


class KnnSolver:
    def __call__(self, points, eps, sources):
        return knn_solver(points, None, sources)


@functools.wraps(knn_solver)
def decorated(*arguments):
    return knn_solver(*arguments)


@pytest.mark.parametrize("solver", [functools.partial(knn_solver, k=20), KnnSolver(), KnnSolver().__call__, decorated])
def test_any_callable_that_ignores_eps_is_given_no_eps_graph(solver):
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Sources([[0.25, 0.5], [0.75, 0.5]], [1, -1]))
    trials = pr.run_study(problem, solver=solver, eps=0.01, n=500, trials=1, progress=False).trials
    assert trials["status"].tolist() == ["ok"]
    assert trials["neighbours"].isna().all()


def test_a_kernel_may_have_the_name_that_the_convention_gives_it():
    import graphlearning

    problem = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Sources.from_classes([[0.25, 0.5], [0.75, 0.5]], [0, 1]))

    def solver(points, k, sources, kernel):
        model = graphlearning.ssl.poisson(graphlearning.weightmatrix.knn(points, k, kernel=kernel), tol=1e-10)
        nodes = np.linalg.norm(points - sources.points[:, None], axis=2).argmin(axis=1)
        return model.fit(nodes, np.arange(2))

    table = {"n": 1500, "k": 40, "kernel": "symgaussian", "trials": 1, "progress": False}
    study = pr.run_study(problem, solver=solver, convention="graphlearning", **table)
    assert "convergence" not in study.trials["findings"][0]
    with pytest.raises(pr.InputError, match="Unknown kernel"):
        pr.run_study(problem, **table)
