import functools

import numpy as np
import pytest
from comparison_cases import reference
from scipy import sparse
from scipy.sparse.linalg import cg

import poissonref as pr
from poissonref.testing import assert_converges

CORNERS = pr.Sources.from_classes([[0.25, 0.25], [0.75, 0.3], [0.45, 0.8]], [0, 1, 2])
SQUARE = pr.Problem(pr.Box([0, 0], [1, 1]), CORNERS, "exp(x + y/2)")
"""One of the three standard problems, which alone must show each fault."""


def correct(points, eps, sources, kernel="uniform"):
    assert (points[: len(sources)] == sources.points).all()
    return pr.Graph(points, eps, kernel).poisson(sources)


def iterative(points, eps, sources, screening=0.0, rtol=1e-9):
    graph = pr.Graph(points, eps)
    matrix = (sparse.diags_array(graph.degree) - graph.matrix()) * graph.scale + screening * sparse.eye_array(graph.n)
    u = np.column_stack([cg(matrix, source, rtol=rtol)[0] for source in graph.source(sources).T])
    return u - graph.mean(u)


@pytest.mark.parametrize(("seed", "kernel"), [(0, "uniform"), (1, "epanechnikov"), (2, "gaussian"), (31, "uniform")])
def test_a_correct_solver_passes(seed, kernel):
    results = assert_converges(functools.partial(correct, kernel=kernel), "poissonref" if seed % 2 else None, seed=seed)
    assert {run.nodes.graph.kernel.name for runs in results.values() for run in runs} == {kernel}
    assert {name: [run.n for run in runs] for name, runs in results.items()} == dict.fromkeys(
        ["interval", "disk", "square"], [1000, 6000]
    )


@pytest.mark.parametrize("convention", ["paper", pr.conventions.paper, pr.conventions.Convention(scale=0.5)])
def test_each_way_to_state_a_convention(convention):
    results = assert_converges(
        lambda *given: 2 * correct(*given), convention, problems={"one": reference("disk").problem}
    )
    assert results["one"][-1].amplitude == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("solver", "convention", "message"),
    [
        (lambda *given: 2 * correct(*given), None, "factor near 2"),
        (lambda *given: -correct(*given), None, "wrong sign"),
        (lambda *given: (u := correct(*given)) - u.mean(axis=0), None, "wrong centring"),
        (lambda points, eps, sources: pr.Graph(points, eps).poisson(sources, tol=0.2), "poissonref", "not converged"),
        (lambda points, eps, sources: pr.Graph(points, eps, alpha=1).poisson(sources), None, "coefficient 1 better"),
        (lambda points, eps, sources: pr.Graph(points, eps).laplace(sources.points, sources.weights), None, "spikes"),
        (lambda *given: 1.02 * correct(*given), None, "factor of 1.02"),
        (functools.partial(iterative, rtol=1e-2), None, "not converged"),
        (functools.partial(iterative, screening=0.1), None, "not converged"),
        (lambda points, eps, sources: pr.Graph(points, eps, alpha=0.05).poisson(sources), None, "not converged"),
        (functools.partial(correct, kernel=lambda t: 1 - t), None, "another kernel, state it"),
        (lambda *given: np.nan * correct(*given), None, "unusable.*NaN"),
    ],
)
def test_a_faulty_solver_fails_with_the_diagnosis(solver, convention, message):
    with pytest.raises(AssertionError, match=message):
        assert_converges(solver, convention, problems={"square": SQUARE})


def test_a_stated_kernel_passes_and_so_does_single_precision():
    disk = {"disk": reference("disk").problem}
    assert_converges(functools.partial(correct, kernel=np.cos), pr.Convention(kernel=np.cos), problems=disk)
    results = assert_converges(lambda *given: iterative(*given, rtol=1e-5).astype("f4"))
    assert max(runs[-1].relative_error() for runs in results.values()) < 0.15


def test_a_tolerance_that_is_given_bounds_the_error():
    with pytest.raises(AssertionError, match="above the tolerance of 0.01"):
        assert_converges(correct, problems={"disk": reference("disk").problem}, tolerance=0.01)


@pytest.mark.parametrize(("drift", "message"), [(30_000, "does not fall"), (15_000, "above the tolerance of 0.15")])
def test_on_an_unknown_graph_the_error_must_be_small_and_fall(drift, message):
    problem = reference("disk").problem.replace(limit=pr.Limit(0, 1))
    exact = pr.solve(problem)

    def drifting(points, eps, sources):
        return np.nan_to_num(exact(points), posinf=0, neginf=0) * (1 + len(points) / drift)

    with pytest.raises(AssertionError, match=message):
        assert_converges(drifting, problems={"disk": problem}, sizes=(300, 3000))


@pytest.mark.parametrize(
    "options", [{"sizes": [1000, 1000]}, {"problems": {}}, {"convention": pr.conventions.paper(0.1)}, {"tolerance": 0}]
)
def test_a_test_that_could_check_nothing_is_refused(options):
    with pytest.raises(pr.InputError):
        assert_converges(correct, **options)
