"""Labels and data with a large common offset are solved as accurately as those without it."""

import numpy as np
import pytest
from exact import relative_l1
from method_cases import INTERVAL, laplace, regression, smoothed_profile, stepped_disk
from point_cases import antipodes, higher_order_in_box, interval

import poissonref as pr


def raised_labels(case, offset):
    labels = case.problem.sources
    return case.problem.replace(pr.Sources.from_labels(labels.points, labels.values + offset))


def raised_boundary(case, offset):
    return laplace(case.problem.domain, boundary=f"{offset} + {case.problem.boundary.texts}")


def raised_data(case, offset):
    return regression(INTERVAL, f"{offset} + where(x > 0.37, 1, 0)", 1e-6, 1)


CASES = {
    "laplace": (lambda: stepped_disk(0.3), raised_boundary, 1e-4),
    "regression": (lambda: smoothed_profile(INTERVAL, 1e-6, 1, 0.37), raised_data, 1e-6),
    "properly": (lambda: interval("properly", [2.3, 3.1, 5.0], [1, -1, 0.5]), raised_labels, 1e-6),
    "pwll": (lambda: antipodes("pwll"), raised_labels, 3e-2),
    "higher-order": (lambda: higher_order_in_box([2, 1], [[0, 0], [0.7, 0.6]], [1, -2]), raised_labels, 1e-5),
}


@pytest.mark.parametrize("name", CASES)
def test_the_variation_meets_the_tolerance(name, tmp_path):
    make, raised, tol = CASES[name]
    case = make()
    offset = -1e5
    problem = raised(case, offset)
    pr.solve(problem, tol).save(tmp_path / "u.npz")
    reference = pr.Reference.load(tmp_path / "u.npz")
    points = problem.sample(200)
    assert relative_l1(reference(points) - offset, case.truth(points)) < tol
    assert reference.problem.fingerprint == problem.fingerprint


def test_each_column_has_its_own_offset():
    ends = [("x <= 0.25", [300, 0, 7]), ("x >= 0.75", [301, -1, 7])]
    labels = pr.Sources.from_labels([0.5], [[302, 1, 7]])
    reference = pr.solve(laplace(INTERVAL, sources=labels, regions=ends))
    assert reference([0.1, 0.375, 0.625]) == pytest.approx(np.array([[300, 0, 7], [301, 0.5, 7], [301.5, 0, 7]]))
