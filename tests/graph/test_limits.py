"""Graph solutions against their continuum limits, the heat kernel's approximations, and Singer's operator."""

import numpy as np
import pytest
from graph_truth import assert_close
from scipy.spatial.distance import cdist

import poissonref as pr
from poissonref.graph.analysis.heat_kernels import averaged_heat_kernel, convolved_heat_kernel
from poissonref.graph.analysis.singer import singer_graph, singer_operator

SQUARE = pr.Box([0, 0], [1, 1])
LABELS = pr.Sources([[0.3, 0.4], [0.7, 0.6]], [1, -1])


@pytest.fixture(scope="module")
def sloped():
    return pr.Problem(SQUARE, LABELS, "exp(1.5 * x)")


def fit(values, exact):
    """The amplitude, the offset relative to the solution's size, and the relative ℓ¹ error, away from the spikes."""
    kept = abs(values - exact) < np.quantile(abs(values - exact), 0.999)
    amplitude, offset = np.polyfit(exact[kept], values[kept], 1)
    return amplitude, offset / abs(exact).mean(), abs(values - exact).mean() / abs(exact).mean()


def reference(problem, points, **options):
    return pr.solve(problem, tol=1e-4, **options)(points)


def test_the_amplitude_tends_to_one_and_with_the_printed_laplacian_to_two():
    """On the unit disk the Neumann function is known, and ρ = 1/π."""
    labels, amplitudes = pr.Sources([[-0.5, 0], [0.5, 0]], [1, -1]), []
    for n, eps in ((2000, 0.12), (16_000, 0.08), (128_000, 0.055)):
        graph = pr.Graph(pr.Problem(pr.Ball([0, 0], 1), labels).sample(n, seed=1), eps)
        z = graph.points @ [1, 1j]
        exact = np.pi / 2 * np.log(abs((z - 0.5) * (z - 2) / ((z + 0.5) * (z + 2))))
        amplitudes.append(fit(graph.poisson(labels), exact)[0])
    assert abs(amplitudes[2] - 1) < min(0.025, abs(amplitudes[0] - 1) / 3)
    coarse = pr.Graph(graph.points[:16_000], 0.08)
    printed = pr.Graph.from_weights(coarse.matrix(), coarse.points, scale=1 / (0.25 * 0.08**2 * (coarse.n - 1)))
    u = printed.poisson(labels)
    assert_close(u, 2 * coarse.poisson(labels), 1e-7)
    gradient = coarse.gradient(u)
    assert coarse.inner(u, printed.laplacian(u)) == pytest.approx(coarse.field_inner(gradient, gradient) / 2)


def test_pwll_weight_tends_to_its_limit_and_the_printed_source_has_no_solution(sloped):
    graph = pr.Graph(sloped.sample(100_000, seed=2), 0.04)
    limit = sloped.replace(sources=pr.Measure(LABELS.points, [1, 1], rho=-2))
    gamma = graph.poisson_weight(LABELS.points)
    amplitude, _, error = fit(gamma, reference(limit, graph.points))
    assert abs(amplitude - 1) < 0.05
    assert error < 0.08
    assert_close(graph.poisson(limit), gamma, 1e-7)
    with pytest.raises(pr.InputError, match="unbalanced"):
        graph.poisson((graph.heat_kernel(LABELS.points, 0) - 1 / graph.n).sum(axis=1))


def assert_limit(problem, graph, amplitude):
    """The solution over `amplitude` fits the graph's limit, and not one with another coefficient or centring."""
    u, limit = graph.poisson(LABELS) / amplitude, graph.limit
    found, offset, error = fit(u, reference(problem.replace(limit=limit), graph.points))
    assert abs(found - 1) < 0.05
    assert abs(offset) < 0.03
    assert error < 0.06
    for wrong in (pr.Limit(limit.coefficient + 1, limit.centring), pr.Limit(limit.coefficient, limit.centring + 1)):
        assert fit(u, reference(problem.replace(limit=wrong), graph.points))[2] > 2 * error


@pytest.mark.parametrize(("alpha", "kernel"), [(0.5, "uniform"), (1, "epanechnikov")])
def test_normalised_weights_tend_to_their_own_limit(sloped, alpha, kernel):
    graph = pr.Graph(sloped.sample(60_000, seed=3), 0.04, kernel, alpha=alpha)
    assert graph.limit == pr.Limit(2 - 2 * alpha, 2 - 2 * alpha)
    assert_limit(sloped, graph, 1)


def test_the_knn_graph_tends_to_its_own_limit(sloped):
    """Its excess stiffness is of the order 1/√k + √(k/n), which halves here, so the limit can be extrapolated."""
    exact = pr.solve(sloped.replace(limit=pr.Limit(0, 1)), tol=1e-4)

    def stiffness(graph):
        return 1 / fit(graph.poisson(LABELS), exact(graph.points))[0]

    graph = pr.Graph.knn(sloped.sample(64_000, seed=3), 100)
    coarse = np.mean([stiffness(pr.Graph.knn(points, 25)) for points in np.split(graph.points, 16)])
    assert 2 * stiffness(graph) - coarse == pytest.approx(1, abs=0.03)
    assert_limit(sloped, graph, 1 / stiffness(graph))


def test_knn_in_one_dimension_has_the_coefficient_one_over_rho():
    """With ρ = (1 + 2x)/2 and the flux ρ⁻¹u′ = −1 between the labels, u is an affine function of the distribution."""
    errors = []
    for n, k in ((2000, 100), (8000, 200)):
        quantiles, ends = (np.arange(n) + 0.5) / n, [n // 5, 3 * n // 4]
        graph = pr.Graph.knn((np.sqrt(1 + 8 * quantiles) - 1) / 2, k)
        exact = -np.clip(quantiles, *quantiles[ends])
        errors.append(fit(graph.poisson(pr.Sources(graph.points[ends], [1, -1])), exact - exact.mean())[2])
    assert errors[1] < min(0.04, 0.6 * errors[0])


def test_the_nonlocal_problem_converges_in_eps_on_a_quadrature_rule(sloped):
    points, masses = sloped.quadrature(30_000)
    exact = reference(sloped, points)
    errors = [
        fit(pr.Graph(points, eps, "epanechnikov", masses=masses).poisson(LABELS), exact)[2] for eps in (0.2, 0.05)
    ]
    assert errors[1] < min(0.02, errors[0] / 4)


@pytest.mark.parametrize("known", [True, False], ids=["given density", "estimated density"])
def test_mollified_sources_tend_to_the_mollified_solution(sloped, known):
    points, masses = sloped.quadrature(40_000)
    graph = pr.Graph(points, 0.04, "epanechnikov", masses=masses)
    change = graph.poisson(sloped if known else LABELS, radius=0.25) - graph.poisson(LABELS, radius=0.1)
    exact = reference(sloped, points, radius=0.25) - reference(sloped, points, radius=0.1)
    assert abs(change - exact).mean() < 0.05 * abs(exact).mean()


def test_a_general_measure(sloped):
    measure = pr.Measure([[0.8, 0.8]], [1], density="-6 * y**2", polylines=[([[0.2, 0.1], [0.5, 0.3]], 1)])
    problem = sloped.replace(sources=measure)
    graph = pr.Graph(problem.sample(100_000, seed=4), 0.04)
    assert fit(graph.poisson(problem), reference(problem, graph.points))[2] < 0.06


@pytest.mark.parametrize(("dim", "n", "eps"), [(1, 20_000, 0.01), (2, 100_000, 0.025), (3, 100_000, 0.07)])
@pytest.mark.parametrize("kernel", ["uniform", "epanechnikov"])
def test_heat_steps_move_the_solution_by_the_predicted_distance(dim, n, eps, kernel):
    labels = pr.Sources(np.outer([0.3, 0.7], np.ones(dim)), [1, -1])
    problem = pr.Problem(pr.Box([0] * dim, [1] * dim), labels, "1 + x")
    graph = pr.Graph(problem.sample(n, seed=5), eps, kernel)
    u = graph.poisson(labels)
    for steps in (4, 12):
        predicted = steps * graph.kernel.sigma * eps**2 * (1 / problem.density(labels.points)).sum() / 2
        assert graph.norm(u - graph.heat(u, steps), 1) == pytest.approx(predicted, rel=0.1)


@pytest.mark.parametrize("steps", [1, 2, 6])
def test_the_heat_kernel_tends_to_the_average_and_for_small_eps_to_the_convolution(steps):
    problem = pr.Problem(pr.Box(0, 1), pr.Sources([0.4, 0.9], [1, -1]), "exp(3 * x)")
    points, misses = problem.sample(200_000, seed=6, include_labels=True), []
    for eps in (0.16, 0.04):
        graph = pr.Graph(points, eps, "epanechnikov")
        kernel = graph.heat_kernel(0.4, steps)
        arguments = problem, 0.4, points, eps, steps, "epanechnikov"
        assert graph.norm(kernel - averaged_heat_kernel(*arguments), 1) < 0.02
        misses.append(graph.norm(kernel - convolved_heat_kernel(*arguments), 1))
    assert misses[1] < max(misses[0] / 3, 0.02)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_convolutions_against_the_overlap_of_two_balls_and_their_moments(dim):
    problem = pr.Problem(pr.Box([0] * dim, [1] * dim), pr.Sources(np.eye(2, dim), [1, -1]))
    s = np.linspace(0, 1, 2001)
    lens = [
        (1 - s) / 2,
        2 * (np.arccos(s) - s * np.sqrt(1 - s * s)) / np.pi**2,
        3 * (2 + s) * (1 - s) ** 2 / (8 * np.pi),
    ]
    origin, axis = np.zeros(dim), np.eye(dim)[0]
    assert_close(convolved_heat_kernel(problem, origin, np.outer(2 * s, axis), 1, 2), lens[dim - 1], 1e-3)
    for steps in (3, 10, 400):
        r = s * min(steps, 5 * np.sqrt(steps))
        shells = convolved_heat_kernel(problem, origin, np.outer(r, axis), 1, steps) * r ** (dim - 1)
        shells *= (2, 2 * np.pi, 4 * np.pi)[dim - 1]
        assert np.trapezoid(shells, r) == pytest.approx(1, rel=1e-3)
        assert np.trapezoid(shells * r * r, r) == pytest.approx(steps * dim / (dim + 2), rel=1e-3)


def test_the_two_approximations_agree_in_the_plane_for_a_constant_density():
    problem, points = pr.Problem(SQUARE, LABELS), np.random.default_rng(7).random((500, 2))
    arguments = problem, [0.5, 0.5], points, 0.1, 4, "gaussian"
    assert_close(averaged_heat_kernel(*arguments, nodes=20_000), convolved_heat_kernel(*arguments), 0.01)


@pytest.mark.parametrize("coordinates", [3, 5])
@pytest.mark.parametrize("self_term", [True, False])
def test_singers_operator_is_the_untruncated_one(coordinates, self_term):
    points = np.pad(np.random.default_rng(8).normal(size=(900, 3)), ((0, 0), (0, coordinates - 3)))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    f, eps = points[:, :2] ** 2, 0.01
    weights = np.exp(-cdist(points, points, "sqeuclidean") / (2 * eps)) - (not self_term) * np.eye(900)
    expected = (weights @ f / weights.sum(axis=1, keepdims=True) - f) / eps
    assert_close(singer_operator(points, f, eps, self_term=self_term), expected, 1e-12)
    assert_close(singer_operator(points, f[:, 0], eps, nodes=[5, 2], self_term=self_term), expected[[5, 2], 0], 1e-12)
    if self_term:
        graph = singer_graph(points, eps, dim=2)
        assert_close(graph.degree, weights.sum(axis=1) / (2 * np.pi * eps), 1e-12)
        assert_close(-graph.random_walk_laplacian(f) / eps, expected, 1e-12)


def test_singers_bias_on_the_circle_has_slope_one():
    angle = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    points, f = np.column_stack([np.cos(angle), np.sin(angle)]), np.cos(3 * angle)
    bias = [abs(singer_operator(points, f, eps) + 4.5 * f).max() for eps in (1e-2, 1e-3)]
    assert bias[0] / bias[1] == pytest.approx(10, rel=0.03)
