"""Densities that vanish on the boundary or fade away in Gaussian tails."""

import pickle

import numpy as np
import pytest
from exact import ORACLES, oracle, relative_l1
from scipy.integrate import quad

import poissonref as pr

LINE = pr.Box([0], [1])
SQUARE = pr.Box([0, 0], [1, 1])
DISK = pr.Ball([0, 0], 1)
PAIR = pr.Sources([[0.3, 0.1], [0.6, 0.5]], [1, -1])


@pytest.mark.parametrize(("name", "tol"), [("disk_vanishing", 1e-7), ("square_valley", 1e-7)])
def test_stored_cases(name, tol):
    points, truth = oracle(f"domains/{name}")
    reference = pr.solve(pr.Problem.load(ORACLES / "domains" / f"{name}.toml"), tol)
    assert relative_l1(reference(points), truth) <= reference.error_estimate <= tol
    assert len(reference.evaluator.solution.mesh) < 2000  # Round cells along the valley would be 8,000.


def across_layers(rho, t, start, stop, limit, area=lambda t: 1.0):
    """u at t when a unit flux goes from the layer `start` to the layer `stop`, and all depends on t in [0, 1] alone."""

    def integral(function, low, high):
        return quad(function, low, high, epsabs=0, epsrel=1e-11, limit=200)[0]

    def weight(low, high, power):
        return integral(lambda s: area(s) * rho(s) ** power, low, high)

    def slope(s):
        return (mass / rho(s)) ** limit.coefficient / area(s)

    mass = weight(0, start, 1) + weight(start, stop, 1) + weight(stop, 1, 1)
    inside = weight(0, start, limit.centring)
    total = inside + weight(start, stop, limit.centring) + weight(stop, 1, limit.centring)
    mean = integral(lambda s: slope(s) * (inside + weight(start, s, limit.centring)), start, stop) / total
    return np.array([integral(slope, s, stop) for s in np.clip(t, start, stop)]) - mean


@pytest.mark.parametrize(
    ("text", "rho", "limit"),
    [
        ("x*(1 - x)", lambda x: x * (1 - x), (2, 2)),
        ("x*(1 - x)", lambda x: x * (1 - x), (-1, 1)),
        ("sqrt(x*(1 - x))", lambda x: np.sqrt(x * (1 - x)), (2, 2)),
        ("sqrt(x*(1 - x))", lambda x: np.sqrt(x * (1 - x)), (1 / 3, 1)),
        ("1 + cos(pi*x)", lambda x: 1 + np.cos(np.pi * x), (2, 2)),
        ("-x*log(x)", lambda x: -x * np.log(x), (2, 2)),
        ("exp(-((x - 0.5)/0.015)^2)", lambda x: np.exp(-(((x - 0.5) / 0.015) ** 2)), (2, 2)),
        (lambda p: np.exp(-(((p[:, 0] - 0.5) / 0.015) ** 2)), lambda x: np.exp(-(((x - 0.5) / 0.015) ** 2)), (2, 2)),
    ],
)
def test_an_interval_against_quadrature(text, rho, limit):
    problem = pr.Problem(LINE, pr.Sources([0.48, 0.53], [1, -1]), text, pr.Limit(*limit))
    x = np.linspace(0, 1, 101)
    truth = across_layers(rho, x, 0.48, 0.53, problem.limit)
    assert relative_l1(pr.solve(problem, 1e-8)(x), truth) < 1e-8


@pytest.mark.parametrize("limit", [(2, 2), (1, 1)])
def test_a_square_root_along_two_sides(limit):
    lines = pr.Measure(polylines=[([[0.25, 0], [0.25, 1]], 1), ([[0.5, 0], [0.5, 1]], -1)])
    problem = pr.Problem(SQUARE, lines, "sqrt(x*(1 - x))", pr.Limit(*limit))
    points = SQUARE.scattered(100)
    truth = across_layers(lambda x: np.sqrt(x * (1 - x)), points[:, 0], 0.25, 0.5, problem.limit)
    assert relative_l1(pr.solve(problem)(points), truth) < 1e-6


@pytest.mark.parametrize(("dim", "mass", "tol"), [(2, 2 * np.pi / 3, 1e-7), (3, np.pi**2 / 4, 1e-3)])
def test_a_hemisphere_over_a_ball(dim, mass, tol):
    """With a = 1 − r², u = x solves −div(a∇u) = 2x."""
    text = "sqrt(1 - x^2 - y^2" + " - z^2" * (dim == 3) + ")"
    problem = pr.Problem(pr.Ball([0] * dim, 1), pr.Measure(density="2*x"), text)
    points = problem.domain.scattered(500)
    assert relative_l1(pr.solve(problem, tol)(points), mass**2 * points[:, 0]) < tol


def test_what_rounding_makes_negative_counts_as_zero():
    problem = pr.Problem(DISK, PAIR, "sqrt(1 - x^2 - y^2)")
    angles = np.linspace(0, 7, 500)
    rim = np.column_stack([np.cos(angles), np.sin(angles)])
    assert (1 - rim[:, 0] ** 2 - rim[:, 1] ** 2 < 0).any()
    assert abs(problem.density(rim)).max() < 1e-7
    assert problem.density([[0, 0]]) == pytest.approx(3 / (2 * np.pi), rel=1e-8)
    assert (problem.sample(40_000) ** 2).sum(axis=1).mean() == pytest.approx(0.4, abs=0.006)


def test_a_mixture_that_underflows_is_normalised_and_sampled():
    text = "exp(-((x - 0.3)^2 + (y - 0.1)^2)/2e-4) + 3*exp(-((x - 0.6)^2 + (y - 0.5)^2)/2e-4)"
    problem = pickle.loads(pickle.dumps(pr.Problem(SQUARE, PAIR, text)))
    assert problem.density([[0.3, 0.1]]) == pytest.approx(1 / (8e-4 * np.pi), rel=1e-8)
    assert (problem.sample(20_000)[:, 0] > 0.45).mean() == pytest.approx(0.75, abs=0.012)
    with pytest.raises(pr.ConvergenceError, match="125 powers of ten below its peak.*Add a background"):
        pr.solve(problem)


def test_a_valley_that_underflows_is_refused_on_an_interval():
    problem = pr.Problem(LINE, pr.Sources([0, 1], [1, -1]), "exp(-4000*x^2) + exp(-4000*(1 - x)^2)")
    with pytest.raises(pr.ConvergenceError, match="powers of ten below its peak"):
        pr.solve(problem)


@pytest.mark.parametrize(
    "text",
    [
        "(x - 0.5)^2 + (y - 0.25)^2",
        "x + y - 1e-4",
        "max(x - 0.1, 0)",
        "1/x",
        "where(x > 0.31 and y < 0.1, 0, exp(-4000*((x - 0.3)^2 + (y - 0.1)^2)))",
        lambda p: 1.0 * (p[:, 0] < 0.9),
    ],
)
def test_a_zero_inside_or_a_pole_is_refused(text):
    with pytest.raises(pr.InputError, match="must be positive and finite"):
        pr.Problem(SQUARE, PAIR, text)


@pytest.mark.parametrize(
    "sources",
    [
        pr.Sources([[0, 0], [np.cos(0.3), np.sin(0.3)]], [1, -1]),
        pr.Measure([[0, 0]], [1], polylines=[([[0.5, 0], [1, 0]], -1)]),
    ],
)
def test_a_source_where_the_density_vanishes_is_refused(sources):
    with pytest.raises(pr.InputError, match="lies where the density vanishes"):
        pr.Problem(DISK, sources, "sqrt(1 - x^2 - y^2)")


def test_ill_posed_problems_are_refused():
    with pytest.raises(pr.InputError, match="solution has no bound"):
        pr.solve(pr.Problem(DISK, pr.Measure(density="x"), "1 - x^2 - y^2"))
    for limit in (pr.Limit(-1, 1), pr.Limit(2, -1)):
        with pytest.raises(pr.InputError, match="negative power.*ill-posed"):
            pr.solve(pr.Problem(DISK, PAIR, "1 - x^2 - y^2", limit))


def test_the_stability_constant_is_finite_only_if_the_coefficient_vanishes_slowly():
    """On an interval a dipole at z has the ratio (z·(mass to its right) + (1 − z)·(mass to its left)) / a(z)."""
    before = pr.Sources([0.3, 0.6], [1, -1])
    after = pr.Sources([0.35, 0.6], [1, -1])
    steep = pr.stability(pr.Problem(LINE, before, "x"), after)
    with pytest.warns(UserWarning, match="where the density vanishes"):
        assert (steep.constant, steep.growth) == (np.inf, 1)
    assert "inf" in str(steep)
    # With ρ² = 9x/4, that is 4(1 + z − 2z²)/9, which is greatest at z = 1/4.
    assert pr.stability(pr.Problem(LINE, before, "sqrt(x)"), after).constant == pytest.approx(0.5, rel=2e-3)
