"""Boxes whose ends are identified."""

import itertools

import numpy as np
import pytest

import poissonref as pr
from poissonref.base.periodic import distance, wrapped
from poissonref.problem.identity.likeness import same_problem

BAND = pr.Box([1, -2, 0], [3, -1, 4], periodic=[True, False, False])


def test_the_distance_is_the_least_over_all_copies():
    period = np.array([2, np.inf, 0.7])
    x, y = np.random.default_rng(0).uniform(-2, 2, (2, 200, 3))
    shifts = [np.array([2 * i, 0, 0.7 * k]) for i, k in itertools.product(range(-6, 7), repeat=2)]
    least = np.min([np.linalg.norm(x - y + shift, axis=1) for shift in shifts], axis=0)
    assert distance(x, y, period) == pytest.approx(least)
    assert distance(x, wrapped(x, 0.25, period), period).max() < 1e-15
    assert wrapped(np.array([[-1e-20], [1.0], [0.1]]), 0, np.ones(1)).tolist() == [[0], [0], [0.1]]


def test_a_point_beyond_a_seam_is_its_copy_in_the_box():
    assert BAND.period.tolist() == [2, np.inf, np.inf]
    assert pr.Box([0], [1]).period is None
    assert BAND.contains([[7.5, -1.5, 1], [2, 0, 1]]).tolist() == [True, False]
    assert BAND.nearest([[7.5, 0, 1], [3, -1, 1]]) == pytest.approx(np.array([[1.5, -1, 1], [3, -1, 1]]))


def test_a_seam_is_no_boundary():
    assert BAND.boundary_distance([[1, -1.75, 2], [3, -1.5, 0.1], [9, 2, 8]]) == pytest.approx([0.25, 0.1, 5])
    assert pr.Box([0, 0], [1, 1], periodic=True).boundary_distance([[0, 0]]) == [np.inf]


@pytest.mark.parametrize("periodic", [[0, 1], [True], "yes", 1.0, None, [True, [False]]])
def test_only_truth_values_are_flags(periodic):
    with pytest.raises(pr.InputError, match="periodic must be"):
        pr.Box([0, 0], [1, 1], periodic)


def test_the_seams_tell_problems_apart(tmp_path):
    path = tmp_path / "band.toml"
    path.write_text(
        'domain = {shape = "box", lower = [0, 0], upper = [1, 1], periodic = [true, false]}\n'
        "labels = {points = [[0.25, 0.5], [0.5, 0.5]], values = [1, -1]}"
    )
    band = pr.Problem.load(path)
    for periodic in (False, True, [False, True], [True, False]):
        other = pr.Problem(pr.Box([0, 0], [1, 1], periodic), band.sources)
        is_same = periodic == [True, False]
        assert (other.fingerprint == band.fingerprint) == is_same
        assert same_problem(band, other) == is_same


def test_a_map_does_its_own_gluing():
    with pytest.raises(pr.InputError, match="Leave `periodic` out"):
        pr.Mapped(BAND, ["x", "y", "z"])
