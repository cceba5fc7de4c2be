"""The limits of the spectrum, against oracles, Dauge's benchmark and closed forms."""

import math

import numpy as np
import pytest
from method_cases import CUBE, INTERVAL, SQUARE, ball_eigenvalues, box_eigenvalues, laplace, oracle, spectrum

import poissonref as pr

DAUGE = [0, 1.475621824, 3.534031367, math.pi**2, math.pi**2, 11.389479398]


def assert_eigenvalues(reference, truth):
    assert reference.eigenvalues[0] == 0
    assert reference.eigenvalues[1:] == pytest.approx(truth[1:], rel=reference.error_estimate, abs=0)
    assert reference.error_estimate <= reference.tol


@pytest.mark.parametrize("name", ["spectrum_disk", "spectrum_lshape"])
def test_the_oracles(name):
    problem, eigenvalues = oracle(name)
    reference = pr.solve(problem, 1e-8)
    assert_eigenvalues(reference, eigenvalues)
    if name == "spectrum_lshape":
        assert reference.eigenvalues[:6] == pytest.approx(DAUGE, abs=1e-9)


CASES = {
    "interval": (pr.Box([-7], [13]), box_eigenvalues([20], 30), 1e-8),
    "circle": (pr.Sphere([1, 2], 2), np.array([0, 1, 1, 4]) / 4, 1e-8),
    "disk": (pr.Ball([5, 5], 0.01), 1e4 * ball_eigenvalues(2, 7), 1e-4),
    "torus": (pr.Box([0, 0], [1, 2], periodic=True), box_eigenvalues([1, 2], 6, periodic=True), 1e-4),
    "cube": (CUBE, box_eigenvalues([1, 1, 1], 5), 1e-3),
}


@pytest.mark.parametrize("name", CASES)
def test_closed_forms(name):
    domain, truth, tol = CASES[name]
    assert_eigenvalues(pr.solve(spectrum(domain, len(truth)), tol), truth)


def test_a_long_spectrum_needs_no_more_than_its_first_mesh():
    reference = pr.solve(spectrum(pr.Box([0, 0], [1, 1.1]), 20), 1e-4)
    assert_eigenvalues(reference, box_eigenvalues([1, 1.1], 20))
    assert len(reference.evaluator.mesh) <= 128


def test_a_loose_tolerance_needs_few_cells():
    reference = pr.solve(spectrum(pr.Box([0, 0], [1, 2.1]), 40), 0.1)
    assert_eigenvalues(reference, box_eigenvalues([1, 2.1], 40))
    assert len(reference.evaluator.mesh) < 500


def test_a_cut_eigenspace_is_offered_whole(tmp_path):
    pr.solve(spectrum(pr.Sphere([0, 0, 0], 1), 5, "unnormalised")).save(tmp_path / "u.npz")
    reference = pr.Reference.load(tmp_path / "u.npz")
    assert_eigenvalues(reference, np.array([0, 2, 2, 2, 6]) / (4 * math.pi))
    assert [space.columns for space in reference.eigenspaces] == [range(1), range(1, 4), range(4, 9)]

    points = reference.problem.sample(200)
    last = reference.eigenspaces[-1](points)
    assert np.array_equal(reference(points)[:, 4], last[:, 0])
    assert (last**2).sum(axis=1) == pytest.approx(5, rel=1e-4)  # The addition theorem.
    xy = points[:, 0] * points[:, 1]
    assert last @ np.linalg.lstsq(last, xy)[0] == pytest.approx(xy, abs=1e-4)


@pytest.mark.parametrize(
    ("normalisation", "limit", "density", "outer"),
    [
        ("unnormalised", (1, 1), "exp(2*x)", 0),
        ("random-walk", (2, 2), "exp(x)", 0),
        ("symmetric", (2, 2), "exp(x)", 0.5),
    ],
)
def test_each_normalisation(normalisation, limit, density, outer):
    """On [0, 2] each gives −u″ − 2u′ = λu."""
    problem = spectrum(pr.Box([0], [2]), 4, normalisation, density, pr.Limit(*limit))
    reference = pr.solve(problem, 1e-9)
    k = np.arange(1, 4) * math.pi / 2
    assert_eigenvalues(reference, np.append(0, 1 + k**2))

    x, weights = problem.domain.quadrature(50, order=8)
    u = np.exp(outer * x) * np.hstack([np.ones_like(x), np.exp(-x) * (np.cos(k * x) + np.sin(k * x) / k)])
    u /= np.sqrt((weights * problem.density(x)) @ u**2)
    assert (weights @ abs(reference(x) - u) < reference.error_estimate * (weights @ abs(u))).all()


def test_hermite_functions_are_right_in_the_tails():
    reference = pr.solve(spectrum(pr.Box([-9], [9]), 4, density="exp(-x^2/2)"), 1e-6)
    assert reference.eigenvalues == pytest.approx([0, 2, 4, 6], rel=1e-6)
    x = np.linspace(-7, 7, 29)
    assert abs(reference(x)[:, 2]) == pytest.approx(abs(2 * x**2 - 1) / 3, rel=1e-5)


def test_clusters_that_are_barely_joined():
    """They act as three masses on two springs."""
    density = "where(0.3 < x < 0.4, 1e-8, where(0.6 < x < 0.7, 1e-6, 1))"
    reference = pr.solve(spectrum(SQUARE, 3, density=density), 1e-4)
    weak = 1e-16 / 0.1 * (1 / 0.3 + 1 / 0.5)
    strong = 1e-12 / 0.1 * (1 / 0.2 + 1 / 0.3)
    assert reference.eigenvalues[1:] == pytest.approx([weak, strong], rel=3e-4, abs=0)


def test_a_mode_where_the_density_is_low_is_not_missed():
    """Unnormalised, the faint end has the lowest modes. It sees the rest as a held end."""
    reference = pr.solve(spectrum(INTERVAL, 3, "unnormalised", "where(x < 0.9, 1, 1e-9)"), 1e-6)
    assert reference.eigenvalues[1:] == pytest.approx(
        1e-9 / 0.9 * (np.array([0.5, 1.5]) * math.pi / 0.1) ** 2, rel=1e-6
    )


def test_a_faint_cluster_behind_a_valley_is_not_missed():
    density = "where(x < 0.8, 1, where(x < 0.9, 1e-12, 1e-10))"
    reference = pr.solve(spectrum(INTERVAL, 3, density=density), 1e-6)
    assert reference.eigenvalues[1:] == pytest.approx([1e-4 / 0.1**2, (math.pi / 0.8) ** 2], rel=1e-3)


def test_refusals():
    with pytest.raises(pr.InputError, match="continuous spectrum"):
        pr.solve(spectrum(INTERVAL, 3, "unnormalised", "x^2"))
    with pytest.raises(pr.InputError, match="no integral"):
        pr.solve(spectrum(INTERVAL, 3, "symmetric", "x^2", pr.Limit(0, 0)))
    with pytest.raises(pr.InputError, match="no eigenvalues"):
        pr.solve(laplace(INTERVAL, boundary="x")).eigenvalues  # noqa: B018
