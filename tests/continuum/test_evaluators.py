"""What computed and exact references have in common."""

import json
import math
from pathlib import Path

import meshio
import numpy as np
import pytest

import poissonref as pr

DISK = pr.Problem(pr.Ball([0, 0], 1), pr.Sources([[0.5, 0], [-0.5, 0]], [1, -1]))
DIRECT = "((x + 0.5)**2 + y**2) / ((x - 0.5)**2 + y**2)"
IMAGES = "((x + 2)**2 + y**2) / ((x - 2)**2 + y**2)"
FORMULA = f"pi / 4 * log({DIRECT} * {IMAGES})"


@pytest.fixture(scope="module")
def computed():
    return pr.solve(DISK, 1e-8)


@pytest.fixture(scope="module")
def exact():
    return pr.Reference.exact(DISK, FORMULA)


@pytest.mark.parametrize("which", ["computed", "exact"])
def test_a_grid_gets_nan_outside_the_domain(which, request, exact):
    reference = request.getfixturevalue(which)
    grid = np.stack(np.meshgrid(*[np.linspace(-1.5, 1.5, 13)] * 2), axis=-1).reshape(-1, 2)
    inside = np.hypot(*grid.T) <= 1
    values = reference(grid, outside="nan")
    assert np.array_equal(np.isnan(values), ~inside)
    assert values[inside] == pytest.approx(exact(grid[inside]), abs=1e-6)
    slopes = reference.gradient(grid, outside="nan")
    assert np.isnan(slopes[~inside]).all()
    assert np.array_equal(slopes[inside], reference.gradient(grid[inside]), equal_nan=True)
    assert np.isnan(reference([[5, 5]], outside="nan")).all()
    assert reference.gradient(np.zeros((0, 2)), outside="nan").shape == (0, 2)
    with pytest.raises(pr.InputError, match="outside the domain"):
        reference(grid)
    with pytest.raises(pr.InputError, match='"raise" or "nan"'):
        reference(grid, outside="clip")


def test_single_precision_points_of_the_boundary_are_not_outside(computed, exact):
    angles = np.linspace(0, 6, 50)
    rim = np.column_stack([np.cos(angles), np.sin(angles)])
    values = computed(np.vstack([rim, [[2, 2]]]).astype(np.float32), outside="nan")
    assert values[:-1] == pytest.approx(exact(rim), abs=1e-5)


def test_an_exact_reference_has_norms_and_a_rule(computed, exact):
    assert exact.norm(2) == pytest.approx(computed.norm(2), rel=1e-7)
    assert computed.norm(1, exact) < computed.error_estimate * computed.norm(1)
    points, weights = exact.quadrature()
    assert weights.sum() == pytest.approx(math.pi)
    assert weights @ exact(points) ** 2 == pytest.approx(computed.norm(2) ** 2, rel=1e-6)
    with pytest.raises(pr.InputError, match="strength of the singularities"):
        exact.norm(1.9, gradient=True)


def test_the_sobolev_norm_of_a_smooth_exact_reference():
    problem = pr.Problem(pr.Box([0, 0], [2, 1]), pr.Measure(density="pi**2 * cos(pi*x) / 4"))
    assert pr.Reference.exact(problem, "cos(pi*x)").norm(2, gradient=True) ** 2 == pytest.approx(1 + math.pi**2)


def test_an_exact_reference_is_written_for_paraview(computed, exact, tmp_path):
    exact.save(tmp_path / "u.vtu")
    grid = meshio.read(tmp_path / "u.vtu")
    expected = computed(grid.points[:, :2])
    finite = np.isfinite(expected)
    assert grid.point_data["u"][finite] == pytest.approx(expected[finite], abs=1e-6)


def keys_of(path):
    def keys(record):
        return {key: keys(value) for key, value in record.items()} if isinstance(record, dict) else None

    with np.load(path) as archive:
        return keys(json.loads(archive["header"].item()))


def test_the_present_version_has_the_keys_of_its_stored_example(tmp_path):
    """A change here needs a new version of the format."""
    stored = Path(__file__).parents[1] / "data" / "flat-reference-format-3.npz"
    pr.Reference.load(stored).save(tmp_path / "again.npz")
    assert keys_of(tmp_path / "again.npz") == keys_of(stored)


@pytest.mark.parametrize("as_callable", [False, True])
def test_the_norm_of_an_exact_reference_sees_a_narrow_peak(as_callable):
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Measure(density="0"))
    peak = "exp(-((x - 0.437)^2 + (y - 0.612)^2) / 1e-6)"
    if as_callable:
        peak = lambda x: np.exp(-((x - [0.437, 0.612]) ** 2).sum(axis=1) / 1e-6)  # noqa: E731
    reference = pr.Reference.exact(problem, peak)
    assert reference.norm(1) == pytest.approx(math.pi * 1e-6, rel=1e-5)
    assert reference.norm(2, gradient=True) ** 2 == pytest.approx(math.pi * (1 + 1e-6 / 2), rel=1e-4)
