"""Products over the axes: which densities are taken for one, how they are sampled, and how hard they may be."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import poissonref as pr
from poissonref.continuum.separable.solve import solve as solve_separably


def problem_with(density, dim=4, **options):
    labels = pr.Sources([[0.4] * dim, [0.55] * dim], [1, -1])
    return pr.Problem(pr.Box([0] * dim, [1] * dim), labels, density, **options)


@pytest.mark.parametrize(
    "density",
    [
        "exp(-(hypot(x1, x2) / 2)^2) / (1 + x4)",
        "2^(x - 3*y) * sqrt((1 + z) * (2 + x4))",
        "((x - 2) * (y - 3))^3 * exp(log(1 + z) / 2 - (x4 - x))",
        "exp(-2 * sqrt(x^2 + x4^2)^2) * where(0.3 < y < 0.3001, 50, 1)",
        "1 + x1 + x2 + x1*x2",
        "exp(x1) + x2 * exp(x1)",
        lambda x: (1 + (x[:, 0] > 0.3)) * np.exp(abs(x[:, 3] - 0.7)),
    ],
)
def test_a_product_is_its_factors(density):
    problem = problem_with(density)
    x = problem.sample(1000)
    assert problem.density_field.product(x) == pytest.approx(problem.density_field.at(x), rel=1e-12)


def bump(points, centre, width):
    return 1 + 1e-6 * np.exp(-((points - centre) ** 2).sum(axis=1) / width**2)


@pytest.mark.parametrize(
    ("density", "landmarks"),
    [
        ("1 + x + y", None),
        ("exp(x*y)", None),
        ("exp(-(x + y)^2)", None),
        ("(1 + x) * (1 + 1e-9 * exp(-1e12 * ((x - 0.3)^2 + (y - 0.2)^2)))", None),
        ("where(x < 1e-9 and y < 1e-9, 2, 1)", None),
        ("1 + (x*y*z*x4)^500", None),
        ("exp(x) + 1e-6 * max(0, 0.002 - (x - 0.3)^2 - (y - 0.2)^2 - (z - 0.7)^2 - (x4 - 0.9)^2)", None),
        (lambda x: bump(x, 0.3, 0.03), None),
        (lambda x: bump(x, 0.55, 1e-5), None),
        (lambda x: bump(x, 0.123, 1e-5), [[0.123] * 4]),
    ],
)
def test_any_other_density_is_refused(density, landmarks):
    with pytest.raises(pr.InputError, match="not a product.*Reference.exact"):
        pr.solve(problem_with(density, landmarks=landmarks))


@pytest.mark.parametrize(
    ("density", "message"),
    [
        ("x4^3", "factor in x4 vanishes too fast"),
        ("exp(-500 * (y - 0.5)^2)", "factor in x2 .* falls by too many"),
        ("2 + sin(1e5 * z)", "factor in x3 cannot be resolved"),
        ("(x - 1/3)^2 + 1e-30", "rounding blurs the density's factor in x1"),
    ],
)
def test_a_factor_that_cannot_be_solved_for_is_named(density, message):
    with pytest.raises(pr.ConvergenceError, match=message):
        pr.solve(problem_with(density))


def test_a_factor_may_vanish_at_the_walls():
    """With ρ ∝ sin(πx), ρu solves Helmholtz's equation with zero values at those walls: a series of sines."""
    problem = problem_with("sin(pi*x1)")
    x = np.column_stack([[1e-7, 0.01, 0.4, 0.8, 1 - 1e-5], np.linspace([0.1, 0, 1], [0.9, 0.8, 0.2], 5) ** 2])
    step = 0.2
    times = np.exp(np.arange(-9, 2, step))
    waves = np.pi * np.arange(1, 200)
    decay = np.exp(-np.outer(times, waves**2))

    def green(z):
        modes = np.sin(np.outer(waves, x[:, 0])) * np.sin(waves * z)[:, None]
        kernel = np.exp(np.pi**2 * times)[:, None] * (decay @ modes) / modes[0]
        for along in x.T[1:]:
            kernel *= 1 + 2 * decay @ (np.cos(np.outer(waves, along)) * np.cos(waves * z)[:, None])
        return step * times @ kernel

    reference = pr.solve(problem, tol=1e-10)
    assert reference(x) == pytest.approx((green(0.4) - green(0.55)) * 8 / np.pi**2, rel=1e-10)


def test_a_concentrated_product_is_sampled_and_normalised():
    squares = " + ".join(f"(x{axis} - 0.47)^2" for axis in range(1, 9))
    problem = problem_with(f"exp(-2000 * ({squares})) * x9 * where(0.2 < x10 < 0.2 + 1e-7, 1e7 + 1, 1)", dim=10)
    x = problem.sample(20_000)
    shares = np.random.default_rng(0).random((20_000, 10))
    assert x[:, :8] == pytest.approx(0.47 + special.ndtri(shares[:, :8]) / np.sqrt(4000), abs=1e-10)
    assert x[:, 8] == pytest.approx(np.sqrt(shares[:, 8]), abs=1e-10)
    assert stats.binomtest(int((abs(x[:, 9] - 0.2 - 5e-8) < 5e-8).sum()), len(x)).pvalue > 0.01
    assert problem.density([[0.47] * 10]) == pytest.approx((2000 / np.pi) ** 4 * 0.47, rel=1e-8)


@pytest.mark.parametrize(
    ("domain", "density", "mass"),
    [
        (pr.Box([0] * 5, [1, 1, 1, 1, 2]), "1 + exp(x*x5)", 2 + special.expi(2) - np.euler_gamma - np.log(2)),
        (pr.Ball([0] * 4, 1), "1 + x4^2", np.pi**2 / 2 * 7 / 6),
        (pr.Sphere([0] * 4, 1), "1 + x4^2", 2 * np.pi**2 * 5 / 4),
    ],
)
def test_another_density_is_normalised(domain, density, mass):
    x = domain.scattered(2)
    problem = pr.Problem(domain, pr.Sources(x, [1, -1]), density)
    assert problem.density(x) == pytest.approx(problem.density_field.at(x) / mass, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("density", "breaks"),
    [
        ("exp(-100 * (x - 0.5)^2)", []),
        ("exp(15*x)", []),
        ("1e-3 + exp(-200 * (x - 0.2)^2) + exp(-200 * (x - 0.8)^2)", []),
        ("where(abs(x - 0.5) < 1e-3, 0.03, 1) + sqrt(x) / 100", [0.499, 0.501]),
    ],
)
def test_the_estimate_holds_at_high_contrast(density, breaks):
    """On a line, the flux between the sources is 1."""
    problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0.25, 0.7], [1, -1]), density)
    reference = solve_separably(problem, 1e-10, 0, "biweight")
    x = np.union1d(np.linspace(0.26, 0.69, 10), breaks)
    rho = problem.density_field.function
    pieces = np.union1d([0, 1], breaks)

    def integrals(function, ends):
        return np.array(
            [integrate.quad(function, *each, epsabs=0, epsrel=1e-13)[0] for each in zip(ends, ends[1:], strict=False)]
        )

    falls = integrals(rho, pieces).sum() ** 2 * integrals(lambda s: rho(s) ** -2, x)
    values = reference(x)
    assert abs(np.diff(values) + falls).mean() < reference.error_estimate * abs(values).mean()
