"""Other solvers on kNN graphs, in a comparison and in the convergence test."""

import functools

import numpy as np
import pytest

import poissonref as pr
from poissonref.testing import assert_converges

LABELS = pr.Sources.from_classes([[0.25, 0.3], [0.75, 0.6]], [0, 1])
PROBLEM = pr.Problem(pr.Box([0, 0], [1, 1]), LABELS, "1 + x", pr.Limit(0, 1))
ABOUT_THE_EQUATION = {"convergence", "factor", "centring", "spikes", "limit", "shape"}


@pytest.fixture(scope="module")
def reference():
    return pr.solve(PROBLEM, 1e-3)


def graphlearning(points, kernel, **options):
    gl = pytest.importorskip("graphlearning")
    weights = gl.weightmatrix.knn(points, 30, kernel=kernel)
    return gl.ssl.poisson(weights, **options).fit(np.arange(2), np.arange(2))


@pytest.mark.parametrize("kernel", ["gaussian", "symgaussian", "uniform"])
def test_each_of_graphlearnings_graphs_is_diagnosed_sharply(reference, kernel):
    points = PROBLEM.sample(3000, include_labels=True)
    convention = pr.conventions.graphlearning(k=30, kernel=kernel)

    def findings(values):
        return set(pr.compare(reference, points, values, convention).findings) & ABOUT_THE_EQUATION

    tight = graphlearning(points, kernel, tol=1e-10)
    assert (findings(tight), findings(1.05 * tight)) == (set(), {"factor"})
    assert "convergence" in findings(graphlearning(points, kernel, solver="gradient_descent"))


def test_a_convention_with_k_gives_the_problems_its_limit():
    def solver(points, eps, sources, k, factor=1):
        return factor * pr.Graph.knn(points, k, kernel="gaussian", symmetrise="mean").poisson(sources)

    convention = pr.Convention(k=20, symmetrise="mean")
    results = assert_converges(solver, convention, sizes=(300, 1500))
    assert results["square"][-1].problem.limit == pr.Limit(0, 1)
    with pytest.raises(AssertionError, match="factor of 1.05"):
        assert_converges(functools.partial(solver, factor=1.05), convention, sizes=(300, 1500))


@pytest.mark.parametrize(
    ("limit", "build"),
    [
        (pr.Limit(0, 1), lambda points, eps: pr.Graph.knn(points, int(len(points) * np.pi * eps**2))),
        (pr.Limit(0, 1), lambda points, eps: pr.Graph.knn(points, 60, kernel="gaussian", symmetrise="mean")),
        (pr.Limit(0, 0), lambda points, eps: pr.Graph(points, eps, "epanechnikov", alpha=1)),
    ],
)
@pytest.mark.slow
def test_a_usual_graph_is_recognised_from_the_values(limit, build):
    def test(factor):
        def solver(points, eps, sources):
            return factor * build(points, eps).poisson(sources)

        return assert_converges(solver, problems={"one": PROBLEM.replace(limit=limit)}, sizes=(400, 2500))["one"][-1]

    assert test(1).nodes.graph is not None
    with pytest.raises(AssertionError, match="factor of 1.1"):
        test(1.1)


def test_a_narrow_kernel_gets_a_wider_ball():
    def solver(points, eps, sources):
        return pr.Graph(points, eps, "untruncated").poisson(sources)

    problems = {"one": PROBLEM.replace(limit=pr.Limit())}
    assert not assert_converges(solver, pr.Convention(kernel="untruncated"), problems=problems)["one"][-1].findings


def on_tied_points(points, **options):
    import graphlearning

    sources = pr.Sources.from_classes([[0.251, 0.503], [0.752, 0.504]], [0, 1])
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), sources, limit=pr.Limit(0, 1))
    labelled = np.linalg.norm(points - sources.points[:, None], axis=2).argmin(axis=1)
    model = graphlearning.ssl.poisson(graphlearning.weightmatrix.knn(points, 10), **options)
    values = model.fit(labelled, np.arange(2))
    return pr.compare(pr.solve(problem, 1e-3), points, values, pr.conventions.graphlearning(k=10)).findings


def test_a_few_ties_neither_fail_a_solver_nor_excuse_it():
    sample = np.random.default_rng(0).random((2000, 2))
    points = np.vstack([sample, sample[:40]])
    assert not {"convergence", "ties"} & on_tied_points(points, tol=1e-10).keys()
    assert "convergence" in on_tied_points(points, tol=1e-2)


def test_on_a_lattice_the_ties_are_named():
    lattice = (np.indices((41, 41)).reshape(2, -1).T + 0.5) / 41
    findings = on_tied_points(lattice, tol=1e-10)
    assert "ties" in findings
    assert "convergence" not in findings
