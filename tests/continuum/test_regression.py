"""The limit of Laplacian regression, against an oracle and closed forms."""

import math

import numpy as np
import pytest
from method_cases import (
    CUBE,
    INTERVAL,
    SQUARE,
    Case,
    assert_honest,
    error_beside_a_zero,
    oracle,
    regression,
    smoothed_beside_a_zero,
    smoothed_mode,
    smoothed_profile,
)

import poissonref as pr


def test_the_oracle():
    problem, table = oracle("regression_square")
    reference = pr.solve(problem, 1e-8)
    assert abs(reference(table[:, :2]) - table[:, 2]).sum() < reference.error_estimate * abs(table[:, 2]).sum()
    assert reference.error_estimate <= 1e-8


@pytest.mark.parametrize(("tau", "power"), [(1e6, 1), (1e-2, 1), (1e-8, 1), (1e-12, 2), (1e-6, 3), (1e-20, 6)])
@pytest.mark.parametrize("step", [None, 0.37])
def test_layers_on_an_interval(tau, power, step):
    assert_honest(smoothed_profile(INTERVAL, tau, power, step), 1e-7)


@pytest.mark.parametrize(("tau", "power", "step", "tol"), [(1e-8, 1, 0.37, 1e-5), (1e-12, 2, None, 3e-7)])
def test_layers_in_the_plane(tau, power, step, tol):
    assert_honest(smoothed_profile(SQUARE, tau, power, step), tol)


@pytest.mark.parametrize("tau", [1e20, 1e300])
def test_a_huge_tau_leaves_the_mean(tau):
    assert_honest(Case(regression(SQUARE, "x*y", tau, 1, "1 + x"), lambda p: np.full(len(p), 5 / 18)), 1e-9)


def test_a_low_power_beside_a_zero_of_the_density():
    case = smoothed_beside_a_zero(CUBE)
    reference = pr.solve(case.problem, 3e-3)
    assert error_beside_a_zero(case, reference) < reference.error_estimate <= 3e-3


def test_a_layer_that_both_degrees_would_miss(monkeypatch):
    case = smoothed_profile(INTERVAL, 1e-16, 2)
    assert_honest(case, 1e-8)
    monkeypatch.setattr("poissonref.continuum.driver.layers._MOST_LAYERS", 0)
    reference = pr.solve(case.problem, 1e-8)
    assert abs(reference([0.0]) - case.truth(np.zeros((1, 1)))) > 5e-5


MODES = {
    "sphere": (pr.Sphere([0, 0, 0], 2), "x*y", lambda x, y, z: x * y, 6 / 4, 300.0, 2),
    "circle": (pr.Sphere([0, 0], 3), "x", lambda x, y: x, 1 / 9, 1e6, 3),
    "cube": (CUBE, "cos(pi*z)", lambda x, y, z: np.cos(np.pi * z), math.pi**2, 0.1, 1),
    "torus": (pr.Box([0, 0], [1, 2], periodic=True), "sin(pi*y)", lambda x, y: np.sin(np.pi * y), math.pi**2, 0.1, 2),
}


@pytest.mark.parametrize("name", MODES)
def test_an_eigenfunction_is_scaled(name):
    assert_honest(smoothed_mode(*MODES[name]), 1e-4)


def test_a_variable_density_is_normalised(tmp_path):
    """On [0, 3], ρ = eˣ/m and u = cos πx give Lu = eˣ (π² cos πx + 2π sin πx) / m."""
    data = "cos(pi*x) + 0.2*exp(x)*(pi^2*cos(pi*x) + 2*pi*sin(pi*x))/(e^3 - 1)"
    case = Case(regression(pr.Box([0], [3]), data, 0.2, 1, "7*exp(x)"), lambda p: np.cos(np.pi * p[:, 0]))
    reference = assert_honest(case, 1e-9)
    reference.save(tmp_path / "u.npz")
    opened = pr.Reference.load(tmp_path / "u.npz")
    assert opened.problem.method == case.problem.method
    assert opened([0.4]) == reference([0.4])


def test_data_that_jump_at_a_seam():
    """The data x on a circle of length 1 are a saw, whose smoothing is x − sinh(k(x − ½)) / 2 sinh(k/2)."""
    problem = regression(pr.Box([0], [1], periodic=True), "x", 1 / 300**2, 1)
    assert_honest(Case(problem, lambda p: p[:, 0] - np.sinh(300 * (p[:, 0] - 0.5)) / (2 * math.sinh(150))), 1e-7)
