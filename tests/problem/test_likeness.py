"""A stored problem is recognised through rounding, and told from one that differs by very little."""

import numpy as np
import pytest
from symmetric_cases import by_an_ulp, circle, exactly, quad_ring

import poissonref as pr
from poissonref.problem.identity.likeness import same_problem

SQUARE = pr.Box([0, 0], [1, 1])
PLACES = np.array([[0.3, 0.5], [0.7, 0.4]])
PAIR = pr.Sources(PLACES, [1, -1])
ON_RING = pr.Sources([[1.5, 0], [-1.5, 0]], [1, -1])


def moved(row):
    def nudge(points, step):
        points = exactly(points)
        points[row] *= 1 + step
        return points

    return nudge


FAMILIES = {
    "label": lambda h: pr.Problem(SQUARE, pr.Sources(PLACES + h, [1, -1])),
    "weight": lambda h: pr.Problem(SQUARE, pr.Sources(PLACES, [1 + h, -1 - h])),
    "side": lambda h: pr.Problem(pr.Box([0, 0], [1, 1 + h]), PAIR),
    "radius": lambda h: pr.Problem(pr.Ball([0, 0], 1 + h), PAIR),
    "vertex": lambda h: pr.Problem(pr.Polygon(moved(3)(circle(8), -h)), PAIR),
    "curved edge": lambda h: pr.Problem(quad_ring(lambda x: moved(25)(x, h), 8, curved=True), ON_RING),
    "limit": lambda h: pr.Problem(SQUARE, PAIR, limit=pr.Limit(1 + h, 1)),
    "formula": lambda h: pr.Problem(SQUARE, PAIR, f"1 + {0.3 + h}*x"),
    "callable": lambda h: pr.Problem(SQUARE, PAIR, lambda x: 1 + (0.3 + h) * x[:, 0]),
    "jump": lambda h: pr.Problem(pr.Box([0], [1]), pr.Sources([0.1, 0.9], [1, -1]), lambda x: 1.0 + (x > 0.3 + h)),
    "polyline": lambda h: pr.Problem(SQUARE, pr.Measure(polylines=[(PLACES + h, 1)], rho=-1)),
    "source density": lambda h: pr.Problem(SQUARE, pr.Measure(density=lambda x: (1 + h) * (x[:, 0] - x[:, 1]))),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_rounding_is_forgiven_and_a_billionth_is_not(name):
    stored, rounded, other = (FAMILIES[name](step) for step in (0.0, 3e-16, 1e-9))
    assert same_problem(stored, rounded)
    assert not same_problem(stored, other)
    assert stored.fingerprint == rounded.fingerprint != FAMILIES[name](1e-4).fingerprint


def test_a_domain_is_the_same_under_another_mesh_but_not_with_a_pinhole():
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    square = pr.Problem(SQUARE, PAIR)
    assert same_problem(square, pr.Problem(pr.Polygon(by_an_ulp(0)(corners)), PAIR))
    assert not same_problem(square, pr.Problem(pr.Polygon(corners, [corners * 1e-4 + 0.123]), PAIR))


def test_a_narrow_peak_that_was_added_is_seen():
    def peaked(x):
        return 1 + x[:, 0] + 1e9 * np.exp(-((x - 0.31) ** 2).sum(axis=1) / 1e-12)

    plain = pr.Problem(SQUARE, PAIR, lambda x: 1 + x[:, 0])
    other = pr.Problem(SQUARE, PAIR, peaked, landmarks=[[0.31, 0.31]])
    assert not same_problem(plain, other)
    assert plain.fingerprint != other.fingerprint
