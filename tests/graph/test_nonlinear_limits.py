"""The nonlinear methods tend to the limits that the manual states, on each kind of graph."""

import numpy as np
import pytest

import poissonref as pr

STRIPS = [pr.Region("x <= 0.1", 0), pr.Region("x >= 0.9", 1)]
RATE = 2  # The density is exp(RATE · x).


def between_strips(slope_power):
    """The formula from 0 to 1 whose slope is proportional to ρ^slope_power."""
    rate = RATE * slope_power or 1e-6
    return f"min(max((exp({rate}*(x - 0.1)) - 1) / (exp({rate}*0.8) - 1), 0), 1)"


def midway(graph, u):
    return u[abs(graph.points[:, 0] - 0.5) < 0.02].mean()


def slope_power(method, limit, lipschitz):
    """ρᶜ|u′|^(p−1) is constant."""
    if method.name == "lipschitz":
        return lipschitz
    p = method.parameters["p"]
    return -limit.coefficient_for(p) / (p - 1)


METHODS = [pr.Method("p-laplace", p=4), pr.Method("game", p=4), pr.Method("lipschitz")]


@pytest.mark.slow
@pytest.mark.parametrize(("method", "predicted"), list(zip(METHODS, [0.434, 0.434, 0.401], strict=True)), ids=repr)
def test_knn_graphs_midway_between_two_strips(method, predicted):
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), density=f"exp({RATE}*x)", method=method, regions=STRIPS)
    graph = pr.Graph.knn(problem.sample(8000, seed=0), 60)
    exact = between_strips(slope_power(method, graph.limit, lipschitz=1 / 2))
    assert pr.Reference.exact(problem, exact)([0.5, 0.5]) == pytest.approx(predicted, abs=1e-3)
    assert midway(graph, graph.solve(problem)) == pytest.approx(predicted, abs=0.015)


@pytest.mark.parametrize("method", [*METHODS, pr.Method("p-laplace", p=1.5)], ids=repr)
@pytest.mark.parametrize(("kernel", "alpha"), [("uniform", 0), ("gaussian", 0.3), ("epanechnikov", 1)])
def test_eps_graphs_between_two_strips(method, kernel, alpha):
    """The nodes of a quadrature rule leave only the bias, which is of the order of ε."""
    problem = pr.Problem(pr.Box([0], [1]), density=f"exp({RATE}*x)", method=method, regions=STRIPS)
    x = (np.arange(1000) + 0.5) / 1000
    graph = pr.Graph(x, 0.0205, kernel, alpha=alpha, masses=np.exp(RATE * x))
    exact = between_strips(slope_power(method, graph.limit, lipschitz=2 * alpha))
    reference = pr.Reference.exact(problem.replace(limit=graph.limit), exact)
    assert pr.compare(reference, graph, graph.solve(problem)).relative_error() < 0.025


def test_the_eikonal_solution_tends_to_the_hyperbolic_distance():
    """With ρ = y / 1.5, the equation ρ|∇u| = 1 is that of the half-plane's metric, 1.5 times as long."""
    disk = "hypot(x, y - 1.5*cosh(0.1)) <= 1.5*sinh(0.1)"  # The hyperbolic radius 0.1 around (0, 1.5).
    exact = "1.5 * max(log(c + sqrt(c^2 - 1)) - 0.1, 0)".replace("c", "(1 + (x^2 + (y - 1.5)^2) / (3*y))")
    problem = pr.Problem(pr.Box([-0.5, 1], [0.5, 2]), density="y", method="eikonal", regions=[pr.Region(disk, 0)])
    reference = pr.Reference.exact(problem, exact)
    errors = []
    for n, eps in [(2500, 0.09), (25_000, 0.04)]:
        graph = pr.Graph(problem.sample(n, seed=0), eps)
        errors.append(pr.compare(reference, graph, graph.solve(problem)).relative_error())
    assert errors[1] < 0.5 * errors[0]
    assert errors[1] < 0.12  # The error is of the order of ε.


@pytest.mark.parametrize("p", [1, 3])
@pytest.mark.parametrize("settings", [{"eps": 0.01}, {"eps": 0.01, "alpha": 0.3}, {"k": 100, "kernel": "gaussian"}])
def test_the_eikonal_slope_on_each_kind(p, settings):
    """ρ^(c−1)|u′|ᵖ = 1, on points at the quantiles of ρ."""
    x = np.log1p((np.arange(8000) + 0.5) / 8000 * np.expm1(RATE)) / RATE
    graph = pr.Graph.knn(x, **settings) if "k" in settings else pr.Graph(x, **settings)
    method = pr.Method("eikonal", p=p)
    problem = pr.Problem(pr.Box([0], [1]), density=f"exp({RATE}*x)", method=method, regions=STRIPS[:1])
    u = graph.solve(problem)
    slope = (np.interp(0.61, x, u) - np.interp(0.59, x, u)) / 0.02
    assert problem.density(0.6) ** (graph.limit.coefficient_for(p) - 1) * slope**p == pytest.approx(1, abs=0.05)
