"""`solve` on corners, thin layers, crossing jumps and deep valleys: it is right, or it names the obstacle.

`scripts/check_estimate.py` runs the seeded families at length. The seeds here are among the quick ones.
"""

import numpy as np
import pytest
from exact import relative_l1
from layers import layered, profile
from seeded import FAMILIES, comb
from singular import quadrants, wedge

import poissonref as pr

SQUARE = pr.Box([0, 0], [1, 1])
PAIR = pr.Sources([[0.2, 0.3], [0.8, 0.55]], [1, -1])
SEEDS = {
    "corner": [1, 4, 6, 7, 9, 10, 13],
    "crossing": [2, 16, 20, 22, 33, 49],
    "layer": [0, 10, 23, 27, 30, 34, 35, 54, 57, 58, 69, 77],
}


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr("poissonref.continuum.adapt.start._ENTRIES", 2e6)


def assert_honest(problem, solution, tol):
    reference = pr.solve(problem, tol)
    points = pr.Problem(problem.domain, problem.sources).sample(2000)
    assert relative_l1(reference(points), solution(points)) <= reference.error_estimate <= tol


@pytest.mark.parametrize(("family", "seed"), [(family, seed) for family, seeds in SEEDS.items() for seed in seeds])
def test_the_estimate_covers_the_error(family, seed):
    case = FAMILIES[family](seed)
    reference = pr.solve(case.problem, case.tol)
    assert case.error(reference) <= reference.error_estimate <= case.tol


@pytest.mark.parametrize("width", [1e-4, 1e-7])
def test_a_wall_counts_by_its_resistance_and_not_by_its_volume(width):
    assert_honest(*layered("interval", *profile("wall", 0.43, width, width**0.5)), tol=1e-3)


@pytest.mark.slow
def test_a_reentrant_corner_with_an_uneven_density():
    assert_honest(*wedge(5.5, slope=(0.8, -0.5)), tol=1e-2)


def test_a_wall_that_cannot_be_resolved_is_named(little_memory):
    problem, _ = layered("square", *profile("wall", 0.43, 1e-12, 1e-6))
    with pytest.raises(pr.ConvergenceError, match=r"has a layer about \S+ thick at \(0\.43"):
        pr.solve(problem)


def test_a_callables_wall_that_cannot_be_followed_is_named(little_memory):
    problem, _ = layered("square", *profile("wall", 0.43, 1e-5, 3e-3), as_callable=True)
    with pytest.raises(pr.ConvergenceError, match="too thin to follow"):
        pr.solve(problem, 0.05)


def test_a_crossing_that_no_cells_resolve_is_named():
    with pytest.raises(pr.ConvergenceError, match=r"jumps of the density meet at \(0, 0\)"):
        pr.solve(quadrants(contrast=100)[0], 0.05)


def test_a_valley_whose_first_meshes_are_far_off_is_solved():
    assert_honest(*layered("square", *profile("bump", 0.5, 0.1, 1e-2)), tol=1e-3)


def test_a_comb_is_solved():
    """Its potential drops between the sources by no more than in the spine alone, and no less than with full gaps."""
    reference = pr.solve(pr.Problem(comb(80, 12), pr.Sources([[4.5, 2], [75.3, 6.4]], [1, -1])), 1e-3)
    resistance = np.diff(reference([[64, 4], [16, 4]])).item() / reference.problem.domain.measure**2
    assert 48 / 12 < resistance < 48 / 8


def two_clusters(variance):
    return f"exp(-((x + 1)^2 + y^2)/{2 * variance}) + exp(-((x - 1)^2 + y^2)/{2 * variance})"


def test_two_classes_that_share_a_far_cluster_are_told_apart():
    """Their difference solves the problem with their two labels alone, and is far smaller than either column."""
    labels = [[-1.15, 0.05], [-0.9, -0.1], [1, 0]]
    box = pr.Box([-2, -1], [2, 1])
    problem = pr.Problem(box, pr.Sources.from_classes(labels, list("abc")), two_clusters(0.22**2))
    points = problem.sample(2000)
    points = points[points[:, 0] < 0]
    values = pr.solve(problem, 1e-3)(points)
    lead = pr.solve(problem.replace(sources=pr.Sources(labels[:2], [1, -1])), 1e-4)(points)
    assert abs(values).mean() > 1e4 * abs(lead).mean()
    assert relative_l1(values[:, 0] - values[:, 1], lead) < 0.02


def test_a_lead_that_rounding_hides_is_refused_by_the_names_of_its_classes():
    labels = pr.Sources.from_classes([-1.15, -0.9, 1], list("abc"))
    with pytest.raises(pr.ConvergenceError, match="cannot tell the classes 'a' and 'b' apart"):
        pr.solve(pr.Problem(pr.Box([-2], [2]), labels, "exp(-16*exp(-(x/0.3)^2))"))


@pytest.mark.parametrize("depth", [1e-5, 1e-9])
def test_the_flux_across_a_deep_valley_keeps_its_digits(depth):
    density = f"exp({np.log(depth)}*exp(-((s - 0.5)/0.1)^2))"
    assert_honest(*layered("interval", density, np.linspace(0, 1, 11)), tol=1e-4)


def test_a_dipole_in_a_tiny_dip_needs_few_cells(little_memory):
    """The terms of its two atoms differ in strength. Left to reach far, they would need four times this memory."""
    dipole = pr.Sources([[0.1, 0], [0.1 + 1e-6, 0]], [1, -1])
    disk = pr.Ball([0, 0], 1)
    in_dip = pr.solve(pr.Problem(disk, dipole, "1 - 0.5*exp(-((x - 0.1)^2 + y^2)/3e-5^2)"), 1e-3)
    plain = pr.solve(pr.Problem(disk, dipole), 1e-4)
    points = disk.quadrature(200)[0]
    factor = in_dip.norm(1) / plain.norm(1)
    assert relative_l1(in_dip(points), factor * plain(points)) < 2e-3
    assert 1 < factor < 4
