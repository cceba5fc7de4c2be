"""Higher-order learning, regression and spectra on every kind of graph, against dense linear algebra and limits."""

import decimal
import math

import numpy as np
import pytest
from exact_graphs import as_decimals, exact_laplacian, exact_solve
from graph_truth import Dense, assert_close
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

import poissonref as pr

N = 500
SQUARE = pr.Box([2, -1], [3, 0])
POINTS = pr.Problem(SQUARE, density="x - 1", method="spectrum").sample(N, seed=3)
MASSES = np.random.default_rng(0).uniform(0.2, 2, N)
GAUSSIAN_MEAN = (1 - math.exp(-4)) / 4  # Of exp(−4t²) over the unit disk.

# Each graph, and the unit of its degrees.
KINDS = {
    "eps": (lambda: pr.Graph(POINTS, 0.14), N),
    "unstored": (lambda: pr.Graph(POINTS, 0.4, "epanechnikov", storage="unstored"), N),
    "alpha": (lambda: pr.Graph(POINTS, 0.2, "gaussian", alpha=1), 1 / N),
    "masses": (lambda: pr.Graph(POINTS, 0.2, alpha=0.25, masses=MASSES), N**0.5),
    "periodic": (lambda: pr.Graph(POINTS, 0.14, period=[1, 1]), N),
    "knn": (lambda: pr.Graph.knn(POINTS, 12, kernel="gaussian", symmetrise="mean"), 12 * GAUSSIAN_MEAN),
    "knn, alpha": (lambda: pr.Graph.knn(POINTS, 12, alpha=1), 1 / 12),
    "weights": (lambda: pr.Graph.from_weights(7 * np.exp(-30 * cdist(POINTS, POINTS)), POINTS, scale=3), 1),
}


class Case:
    def __init__(self, name):
        build, self.degree_unit = KINDS[name]
        self.graph = build()
        self.domain = pr.Box([2, -1], [3, 0], periodic=name == "periodic")
        self.dense = Dense(self.graph.matrix().toarray(), self.graph.scale, self.graph.masses)
        self.laplacian = self.graph.scale * self.dense.unnormalised
        self.eigenvalues, self.vectors = self.eigenpairs(np.ones(N))

    def eigenpairs(self, m):
        masses = self.dense.masses
        values, vectors = eigh(masses[:, None] * self.laplacian, np.diag(masses * m))
        values[0] = 0
        return values, vectors

    def filtered(self, gains):
        """The matrix that multiplies each eigenvector by its gain."""
        return (self.vectors * gains) @ (self.vectors.T * self.dense.masses)

    def least_energy(self, held, labels, power):
        root = self.eigenvalues[:, None] ** (power / 2) * self.vectors.T * self.dense.masses
        u = np.zeros((N, *labels.shape[1:]))
        u[held] = labels
        free = np.setdiff1d(np.arange(N), held)
        u[free] = np.linalg.lstsq(root[:, free], -root @ u)[0]
        return u


QUICK_KINDS = ("masses", "knn")


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK_KINDS)) for name in KINDS]
)
def case(request):
    return Case(request.param)


@pytest.fixture(scope="module")
def plain():
    return Case("eps")


@pytest.mark.parametrize("normalisation", ["unnormalised", "random-walk", "symmetric"])
def test_spectra_equal_dense_linear_algebra(case, normalisation):
    m = np.ones(N) if normalisation == "unnormalised" else case.dense.degree / case.degree_unit
    values, vectors = case.eigenpairs(m)
    vectors = vectors[:, :6] * (np.sqrt(m)[:, None] if normalisation == "symmetric" else 1)
    vectors /= np.sqrt(case.dense.masses @ vectors**2)

    method = pr.Method("spectrum", count=6, normalisation=normalisation)
    found = case.graph.solve(pr.Problem(case.domain, method=method))
    np.testing.assert_allclose(found.eigenvalues, values[:6], rtol=1e-10)
    assert_close(found, vectors * np.sign((found * vectors).sum(axis=0)), 1e-7)


@pytest.mark.parametrize("power", [1, 2])
def test_regression_equals_dense_linear_algebra(case, power):
    tau = 0.02**power
    data = ["5 + sin(2*pi*x)", "where(sin(2*pi*y) > 0.3, 1, 0)"]
    problem = pr.Problem(case.domain, method=pr.Method("regression", data=data, tau=tau, power=power))
    x, y = 2 * np.pi * POINTS.T
    matrix = np.eye(N) + tau * np.linalg.matrix_power(case.laplacian, power)
    expected = np.linalg.solve(matrix, np.column_stack([5 + np.sin(x), np.sin(y) > 0.3]))
    assert_close(case.graph.solve(problem) - expected.mean(axis=0), expected - expected.mean(axis=0), 2e-8)


@pytest.mark.parametrize("power", [1, 3, 6])
@pytest.mark.parametrize("time", [1e-25, 1e-4, 3.0, 1e5, 1e30])
def test_regression_is_accurate_for_any_tau(plain, time, power):
    noise = np.random.default_rng(1).normal(size=N)
    expected = plain.filtered(1 / (1 + (time * plain.eigenvalues) ** power)) @ noise
    assert_close(plain.graph.regression(noise, time**power, power), expected, 1e-8)


def test_higher_order_learning_of_classes_at_points_equals_dense_linear_algebra(case):
    labels = pr.Sources.from_classes(POINTS[:5], list("abcab"))
    found = case.graph.solve(pr.Problem(case.domain, labels, method="higher-order"))
    assert_close(found, case.least_energy(np.arange(5), labels.values, 2), 1e-8)


def test_higher_order_learning_on_regions_equals_dense_linear_algebra(case):
    regions = [pr.Region("hypot(x - 2.3, y + 0.3) < 0.2", ["x", 1]), pr.Region("hypot(x - 2.7, y + 0.7) < 0.2", [2, 0])]
    found = case.graph.solve(pr.Problem(case.domain, method=pr.Method("higher-order", power=3), regions=regions))
    first, second = cdist([[2.3, -0.3], [2.7, -0.7]], POINTS) < 0.2
    labels = np.column_stack([np.where(first, POINTS[:, 0], 2), first])
    held = np.flatnonzero(first | second)
    assert_close(found, case.least_energy(held, labels[held], 3), 1e-8)


@pytest.mark.parametrize("count, power, tol", [(1, 2, 1e-8), (4, 1, 1e-8), (4, 6, 1e-8), (60, 2, 1e-3), (3, 2, 1e-11)])
def test_higher_order_learning_meets_its_tolerance(plain, count, power, tol):
    held = np.argsort(cdist(POINTS[:1], POINTS)[0])[:count]  # Close labels are the hardest.
    values = np.cos(np.arange(count))
    problem = pr.Problem(
        SQUARE, pr.Sources.from_labels(POINTS[held], values), method=pr.Method("higher-order", power=power)
    )
    assert_close(plain.graph.solve(problem, tol=tol), plain.least_energy(held, values, power), tol)


def two_clusters(link):
    """Two cliques of twelve nodes, with a weight of `link` between their first nodes."""
    weights = np.kron(np.eye(2), np.exp(-cdist(POINTS[:12], POINTS[:12])))
    weights[0, 12] = weights[12, 0] = link
    return weights


@pytest.mark.parametrize("link", [1e-5, 1e-12, 1e-60])
def test_regression_and_higher_order_learning_are_right_across_a_weak_cut(link):
    weights = two_clusters(link)
    graph = pr.Graph.from_weights(weights, POINTS[:24])
    data = np.cos(np.arange(24.0))
    held = [3, 5, 20]
    with decimal.localcontext(prec=200):
        squared = exact_laplacian(weights) @ exact_laplacian(weights)
        identity = as_decimals(np.eye(24))
        smooth = exact_solve(identity + decimal.Decimal(link**-2) * squared, as_decimals(data))
        squared[held] = identity[held]
        least = exact_solve(squared, identity[:, held] @ as_decimals(data[held]))
    assert_close(graph.regression(data, link**-2, 2), smooth.astype(float), 1e-7)
    problem = pr.Problem(SQUARE, pr.Sources.from_labels(POINTS[held], data[held]), method="higher-order")
    assert_close(graph.solve(problem), least.astype(float), 1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_a_loose_tolerance_holds_for_a_high_power_and_very_uneven_weights(seed):
    points = np.random.default_rng(seed).normal(size=(30, 2))
    weights = np.exp(-3 * cdist(points, points) ** 2)
    values = np.cos(np.arange(12.0))
    with decimal.localcontext(prec=150):
        matrix = np.linalg.matrix_power(exact_laplacian(weights), 6)
        matrix[:12] = as_decimals(np.eye(12, 30))
        expected = exact_solve(matrix, as_decimals(np.eye(30, 12) @ values)).astype(float)
    labels = pr.Sources.from_labels(POINTS[:12], values)
    problem = pr.Problem(SQUARE, labels, method=pr.Method("higher-order", power=6))
    assert_close(pr.Graph.from_weights(weights, POINTS[:30]).solve(problem, tol=0.01), expected, 0.01)


def test_what_cannot_be_solved_is_refused_with_its_cause(plain):
    labels = pr.Sources.from_labels(POINTS[[3, 5]], [0, 1])
    higher = pr.Problem(SQUARE, labels, method="higher-order")
    with pytest.raises(pr.ConvergenceError, match="weak cut.*no label there"):
        pr.Graph.from_weights(two_clusters(1e-30), POINTS[:24]).solve(higher)
    split = pr.Graph(POINTS, 0.03)
    for solve in (split.spectrum, lambda: split.regression(np.ones(N), 1), lambda: split.solve(higher)):
        with pytest.raises(pr.SplitGraphError):
            solve()
    for solve in (plain.graph.spectrum, lambda tol: plain.graph.solve(higher, tol=tol)):
        with pytest.raises(pr.ConvergenceError):
            solve(tol=1e-16)
    with pytest.raises(pr.InputError, match="tau must be"):
        plain.graph.regression(np.ones(N), 0)
    with pytest.raises(pr.InputError, match="4 nodes has no 10 eigenpairs"):
        pr.Graph([0, 1, 2, 3], 1).spectrum()


# On [0, 1] with ρ ∝ exp(x), the solutions of −(ρᵃu′)′ = λρᵇu are those of a fine finite-volume scheme.
CELLS = (np.arange(400) + 0.5) / 400


def limit_laplacian(coefficient, mass):
    def density(x):
        return np.exp(x) / (math.e - 1)

    differences = np.diff(np.eye(len(CELLS)), axis=0) * len(CELLS)
    stiffness = differences.T * density((CELLS[1:] + CELLS[:-1]) / 2) ** coefficient @ differences
    return stiffness, density(CELLS) ** mass


QUANTILES = np.log1p((np.arange(4000) + 0.5) / 4000 * (math.e - 1))
LINE_GRAPHS = {
    "eps": lambda: pr.Graph(QUANTILES, 0.01, "epanechnikov"),
    "alpha": lambda: pr.Graph(QUANTILES, 0.01, "epanechnikov", alpha=0.75),
    "knn": lambda: pr.Graph.knn(QUANTILES, 150, kernel="epanechnikov", symmetrise="mean"),
    "stated": lambda: pr.Graph.from_weights(
        5 * (graph := LINE_GRAPHS["eps"]()).matrix(), QUANTILES, scale=graph.scale / 5, limit=graph.limit
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LINE_GRAPHS)
def test_each_method_tends_to_the_limit_of_its_kind_of_graph(name):
    graph = LINE_GRAPHS[name]()

    def solved(method, labels=None):
        return graph.solve(pr.Problem(pr.Box([0], [1]), labels, "exp(x)", method=method), tol=1e-5)

    def at_nodes(values):
        return np.interp(QUANTILES, CELLS, values)

    stiffness, weight = limit_laplacian(graph.limit.coefficient, graph.limit.centring)
    values, vectors = eigh(stiffness, np.diag(weight), subset_by_index=[1, 2])
    _, density = limit_laplacian(1, 1)
    found = solved(pr.Method("spectrum", count=3, normalisation="symmetric"))
    np.testing.assert_allclose(found.eigenvalues[1:], values, rtol=0.02)
    expected = abs(at_nodes(vectors[:, 0] * np.sqrt(weight / density)))
    assert graph.norm(abs(found[:, 1]) - expected / graph.norm(expected)) < 0.03

    laplacian = stiffness / density[:, None]
    expected = np.linalg.solve(np.eye(len(CELLS)) + 0.01 * laplacian @ laplacian, CELLS)
    assert_close(solved(pr.Method("regression", data="x", tau=0.01, power=2)), at_nodes(expected), 0.01)

    held = [80, 200, 320]
    matrix = laplacian @ laplacian
    matrix[held] = np.eye(len(CELLS))[held]
    expected = np.linalg.solve(matrix, np.eye(len(CELLS))[:, held] @ [0, 1, -1])
    assert_close(solved("higher-order", pr.Sources.from_labels(CELLS[held], [0, 1, -1])), at_nodes(expected), 0.03)
