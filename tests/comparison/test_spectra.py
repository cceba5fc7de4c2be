"""Eigenvalues, and eigenvectors as subspaces."""

import functools
import json

import numpy as np
import pytest
from scipy.linalg import subspace_angles

import poissonref as pr

SQUARE = pr.Box([0, 0], [1, 1])


@functools.cache
def case(count=6, normalisation="unnormalised", density=None):
    problem = pr.Problem(
        SQUARE, density=density, method=pr.Method("spectrum", count=count, normalisation=normalisation)
    )
    graph = pr.Graph(problem.sample(3000), 0.1)
    return pr.solve(problem, tol=1e-5), graph, graph.solve(problem)


def cosines(points, modes):
    return np.column_stack([np.cos(np.pi * np.multiply(mode, points)).prod(axis=1) for mode in modes])


MODES = [(0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2)]


@pytest.mark.parametrize("count", [6, 5, 2])
def test_any_basis_of_an_eigenspace_is_exact_even_if_the_count_cuts_it(count):
    reference, graph, _ = case(count)
    mixing = np.diag([3.0, 1, 1, -0.01, 1, 1])
    mixing[1:3, 1:3] = [[2, 1], [-1, 4]]
    mixing[4:, 4:] = [[0.6, 1], [0.8, -1]]
    values = (cosines(graph.points, MODES) @ mixing)[:, :count]
    eigenvalues = np.pi**2 * np.square(MODES).sum(axis=1)[:count]
    comparison = pr.compare(reference, graph.points, values, eigenvalues=eigenvalues * 1.01)
    assert comparison.relative_error() < 1e-4
    assert comparison.eigenvalue_error == pytest.approx(0.01, abs=1e-5)
    np.testing.assert_allclose(comparison.reference_at(graph.points), comparison.exact)


def test_the_error_is_that_of_the_principal_angles():
    reference, graph, values = case()
    comparison = pr.compare(reference, graph, values)
    assert comparison.groups == [range(1), range(1, 3), range(3, 4), range(4, 6)]
    functions = cosines(graph.points, MODES)
    for group in comparison.groups:
        chords = 2 * np.sin(subspace_angles(values[:, group], functions[:, group]) / 2)
        assert np.linalg.norm(comparison.eigenvector_errors()[group]) == pytest.approx(np.linalg.norm(chords), abs=1e-4)
    assert not comparison.findings
    assert "amplitude" not in str(comparison) and "class" not in str(comparison)
    assert json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["eigenvalues"] == values.eigenvalues.tolist()


def test_a_vector_that_is_given_twice_or_out_of_place_is_an_error():
    reference, graph, _ = case()
    functions = cosines(graph.points, MODES)
    assert pr.compare(reference, graph.points, functions[:, [0, 1, 1, 3, 4, 5]]).eigenvector_errors().max() > 0.7
    assert pr.compare(reference, graph.points, functions[:, [0, 1, 3, 2, 4, 5]]).eigenvector_errors()[3] > 1.3


def test_faults_of_a_solver_are_named():
    reference, graph, values = case(4, "random-walk", "1 + 2*x")
    plain = np.array(values)

    def findings(columns, **stated):
        return pr.compare(reference, graph, columns, **stated).findings

    assert pr.compare(reference, graph, -plain).eigenvalues == pytest.approx(values.eigenvalues, abs=1e-6)
    assert not findings(values) and not findings(plain.astype(np.float32))
    assert "2 times" in findings(plain, eigenvalues=2 * values.eigenvalues)["factor"]
    assert "not its lowest" in findings(case(5, "random-walk", "1 + 2*x")[2][:, 1:])["convergence"]
    assert "'symmetric'" in findings(plain * np.sqrt(graph.degree)[:, None])["normalisation"]
    assert "not eigenvectors" in findings(reference(graph.points))["convergence"]
    with pytest.raises(pr.InputError, match="must ascend"):
        findings(plain[:, ::-1], eigenvalues=values.eigenvalues[::-1])
    with pytest.raises(pr.InputError, match="no factor undoes"):
        pr.compare(reference, graph, values, "unscaled")


def test_a_vector_given_twice_for_a_repeated_eigenvalue_is_the_solvers_fault():
    reference, _, _ = case(2)
    steps = (np.arange(18) + 0.5) / 18
    lattice = pr.Graph(np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2), 0.15)
    assert "not independent" in pr.compare(reference, lattice, lattice.spectrum(2) * [0, 1]).findings["convergence"]
    twice = lattice.spectrum(6)[:, [0, 1, 1, 3, 4, 5]]
    assert "not independent" in pr.compare(case()[0], lattice, twice).findings["convergence"]


def test_a_study_takes_a_solvers_eigenvalues_on_the_kernel_that_it_has_used():
    def solver(points, eps, problem):
        return np.array(pr.Graph(points, eps, "gaussian").solve(problem))

    def error(**options):
        study = pr.run_study(case(2)[0].problem, n=400, eps=0.3, trials=1, workers=1, progress=False, **options)
        return study.trials["eigenvalue_error"][0]

    assert error(solver=solver, reference=case(2)[0]) == pytest.approx(error(kernel="gaussian", reference=case(2)[0]))


def test_a_bandwidth_that_spoils_the_eigenvalues_is_found():
    reference, graph, _ = case()
    wide = pr.Graph(graph.points, 0.4)
    comparison = pr.compare(reference, wide, wide.solve(reference.problem))
    assert comparison.eigenvalue_error > 0.3 and "Use a smaller eps" in comparison.findings["bandwidth"]


def test_an_eigenvector_that_belongs_to_one_node_is_found():
    problem = pr.Problem(pr.Box([0], [1]), density="0.05 + x", method=pr.Method("spectrum", count=8))
    graph = pr.Graph(problem.sample(500), 0.15)
    assert "is a spike" in pr.compare(pr.solve(problem), graph, graph.solve(problem)).findings["localised"]
