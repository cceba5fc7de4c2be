"""Spectra that are hard to find, and the array that holds them."""

import copy
import decimal
import itertools
import pickle

import numpy as np
import pytest
from exact_graphs import as_decimals, count_below, exact_laplacian, exact_solve
from graph_truth import assert_close
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

import poissonref as pr
from poissonref.base.compiled import limit_threads
from poissonref.graph.methods import spectrum
from poissonref.graph.methods.task import task_on
from poissonref.graph.solver.eigen import lowest

RANDOM = np.random.default_rng(0).random((700, 2))


def assert_eigenpairs(graph, found, expected):
    np.testing.assert_allclose(found.eigenvalues, expected, rtol=1e-9, atol=1e-13 * expected[-1])
    np.testing.assert_allclose(found.T @ found / graph.n, np.eye(len(expected)), atol=1e-9)
    residuals = graph.norm(graph.laplacian(found) - found.eigenvalues * found)
    assert (residuals <= 1e-8 * found.eigenvalues + 1e-14 * expected[-1]).all()


@pytest.mark.parametrize("side, dim, count", [(24, 2, 14), (9, 3, 9), (5, 4, 12)])
def test_no_repeated_eigenvalue_of_a_periodic_lattice_is_missed(side, dim, count):
    graph = pr.Graph(np.indices([side] * dim).reshape(dim, -1).T, 1, period=[side] * dim)
    of_a_ring = 2 - 2 * np.cos(2 * np.pi * np.arange(side) / side)
    sums = np.sort([sum(terms) for terms in itertools.product(of_a_ring, repeat=dim)])
    assert_eigenpairs(graph, graph.spectrum(count), sums[:count] * graph.scale * graph.matrix().max())


def test_a_complete_graph_and_a_star_have_one_eigenvalue_many_times():
    complete = pr.Graph.from_weights(np.ones((450, 450)))
    assert_eigenpairs(complete, complete.spectrum(5), np.array([0, 450, 450, 450, 450]))
    weights = np.zeros((450, 450))
    weights[0] = weights[:, 0] = 1
    star = pr.Graph.from_weights(weights)
    assert_eigenpairs(star, star.spectrum(4), np.array([0, 1, 1, 1]))


@pytest.mark.parametrize("eps, count, tol", [(0.5, 12, 1e-8), (0.3, 25, 0.5), (0.09, 2, 1e-12), (0.2, 120, 1e-8)])
def test_no_eigenvector_is_missed_that_sits_on_a_few_nodes(eps, count, tol):
    graph = pr.Graph(RANDOM, eps, storage="unstored")
    expected = np.linalg.eigvalsh(graph.laplacian(np.eye(graph.n)))[1:count]
    np.testing.assert_allclose(graph.spectrum(count, tol=tol).eigenvalues[1:], expected, rtol=min(tol, 1e-9))


def test_all_the_eigenpairs_of_a_tiny_graph_are_found():
    assert_close(pr.Graph.from_weights([[0, 3], [3, 0]]).spectrum(2).eigenvalues, [0, 6], 1e-14)
    hanging = pr.Graph.from_weights([[0, 1, 0], [1, 0, 1e-30], [0, 1e-30, 0]])
    np.testing.assert_allclose(hanging.spectrum(3).eigenvalues, [0, 1.5e-30, 2], rtol=1e-8)


@pytest.fixture(params=["dense", "iterated"])
def either_solver(request, monkeypatch):
    if request.param == "iterated":
        monkeypatch.setattr(lowest, "DENSE_NODES", 0)
        monkeypatch.setattr(lowest, "DENSE_NODES_A_VECTOR", 2)


def chain_of_clusters(links, size=6):
    weights = np.kron(np.eye(len(links) + 1), 1 - np.eye(size)) * np.exp(
        -cdist(*[RANDOM[: size * (len(links) + 1)]] * 2)
    )
    for number, link in enumerate(links):
        weights[size * number, size * (number + 1) + 1] = weights[size * (number + 1) + 1, size * number] = link
    return weights


def assert_exact_eigenvalues(weights, masses, found):
    with decimal.localcontext(prec=250):
        laplacian = exact_laplacian(weights)
        for number, value in enumerate(found.eigenvalues[1:], 1):
            below, above = (count_below(laplacian, masses, value * (1 + side * 1e-8)) for side in (-1, 1))
            assert below <= number < above


@pytest.mark.parametrize(
    "links, count",
    [([1e-7, 1e-3, 0.1], 6), ([1e-12, 1e-12, 1e-12], 3), ([1e-20, 1e-90, 1e-14], 5), ([1e-30] * 5 + [1e-40], 2)],
)
def test_weakly_joined_clusters_have_their_tiny_eigenvalues_to_all_digits(either_solver, links, count):
    weights = chain_of_clusters(links)
    found = pr.Graph.from_weights(weights).spectrum(count)
    assert_exact_eigenvalues(weights, np.ones(len(weights)), found)
    np.testing.assert_allclose(found.T @ found / len(weights), np.eye(count), atol=1e-9)


@pytest.mark.parametrize("outliers", [[[4, 0]], [[2.5, 0], [4.2, 0], [6, 0]], [[3, 0], [3, 1.7]]])
def test_a_random_walk_has_the_right_values_at_outliers(either_solver, outliers):
    points = np.vstack([RANDOM[:25], outliers])
    weights = np.exp(-15 * cdist(points, points) ** 2) - np.eye(len(points))
    degree = weights.sum(axis=1)
    found = pr.Graph.from_weights(weights).spectrum(4, "random-walk")
    assert_exact_eigenvalues(weights, degree, found)
    with decimal.localcontext(prec=250):
        for value, u in zip(found.eigenvalues[1:], found.T[1:], strict=True):
            shifted = exact_laplacian(weights) - np.diag(as_decimals(value * degree))
            exact = as_decimals(u)
            for _ in range(3):  # Inverse iteration.
                exact = exact_solve(shifted, as_decimals(degree) * exact)
            assert_close(u, (exact / exact[abs(u).argmax()]).astype(float) * u[abs(u).argmax()], 1e-7)


def test_the_result_depends_neither_on_the_threads_nor_on_the_storage():
    points = np.random.default_rng(1).random((5000, 2)) * [1.3, 1]
    with limit_threads(1):
        serial = pr.Graph(points, 0.06).spectrum(4)
    with limit_threads(2):
        threaded = pr.Graph(points, 0.06).spectrum(4)
    assert (serial == threaded).all() and (serial.eigenvalues == threaded.eigenvalues).all()
    assert_close(pr.Graph(points, 0.06, storage="unstored").spectrum(4), serial, 1e-7)
    assert (serial[:, 0] == 1).all() and serial.eigenvalues[0] == 0


def test_the_eigenvalues_never_stay_with_other_columns():
    found = pr.Graph(RANDOM[:50], 0.4).spectrum(3)
    for same in (pickle.loads(pickle.dumps(found)), copy.copy(found), copy.deepcopy(found)):
        assert (same == found).all() and (same.eigenvalues == found.eigenvalues).all() and not same.flags.writeable
    others = found[:, ::-1], found.T, found + 1, found @ np.ones((3, 3)), found.take([2, 1, 0], axis=1), found.copy()
    for other in others:
        assert not hasattr(other, "eigenvalues") and not hasattr(pickle.loads(pickle.dumps(other)), "eigenvalues")
    assert type(found.sum()) is np.float64 and type(found * 2) is type(found[:, 1]) is np.ndarray
    with pytest.raises(ValueError, match="read-only"):
        found[:] = found[:, ::-1]


@pytest.mark.parametrize("normalisation", ["unnormalised", "random-walk", "symmetric"])
def test_another_solvers_vectors_give_their_eigenvalues_and_meet_the_equation(normalisation):
    graph = pr.Graph(RANDOM[:100], 0.3)
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), method=pr.Method("spectrum", count=4, normalisation=normalisation))
    m = np.ones(100) if normalisation == "unnormalised" else graph.degree / 100
    values, vectors = eigh(graph.laplacian(np.eye(100)), np.diag(m), subset_by_index=[0, 3])
    vectors *= [1, -1e200, 3, 1e-200] * (np.sqrt(m)[:, None] if normalisation == "symmetric" else np.ones(4))
    task = task_on(graph.network, problem.method, problem)
    assert_close(spectrum.rayleigh_quotients(graph.network, task, vectors), values, 1e-12)
    assert_close(*spectrum.equation(graph.network, task, vectors), 1e-10)


def test_given_weights_with_a_limit_need_the_density_for_a_random_walk():
    graph = pr.Graph.from_weights(np.ones((5, 5)), RANDOM[:5], limit=pr.Limit())
    with pytest.raises(pr.InputError, match="needs the density"):
        graph.spectrum(2, "random-walk")
