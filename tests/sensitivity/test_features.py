"""The stability constant of densities with narrow features and jumps."""

import math

import pytest
from scipy.integrate import solve_ivp

import poissonref as pr
from poissonref.sensitivity.corners import steepest_corners
from poissonref.sensitivity.sketch import Sketch

DISK = pr.Ball([0, 0], 1)
SQUARE = pr.Box([0, 0], [1, 1])
PAIR = pr.Sources([[0.1, 0.1], [0.6, 0.7]], [1, -1])
UNIFORM_DISK = 8 * math.pi / 3


def unmoved(domain, density):
    return pr.stability(pr.Problem(domain, PAIR, density), PAIR, tol=0.1)


@pytest.mark.parametrize("width", [1e-3, 1e-6])
def test_a_dip_on_an_interval(width):
    """A dipole at z makes a step of height 1/ρ(z)², and the centred step has the mean size 2z(1 − z)."""
    labels = pr.Sources([0.1, 0.9], [1, -1])
    problem = pr.Problem(pr.Box([0], [1]), labels, f"1 - 0.8*exp(-((x - 0.2345)/{width})^2)")
    result = pr.stability(problem, labels)
    assert result.constant == pytest.approx(2 * 0.2345 * 0.7655 / 0.2**2, rel=2e-3 + 8 * width)
    assert result.worst_move == pytest.approx(0.2345, abs=width)


@pytest.mark.slow
def test_a_narrow_dip_at_the_centre_of_the_disk():
    """A uniform slope outside the dip becomes g(r) r cos θ, and the constant grows by g(0)/g(∞)."""

    def equation(r, state):
        g, slope = state
        dip = 0.7 * math.exp(-(r**2))
        log_slope = 4 * r * dip / (1 - dip)  # Of a.
        return slope, -3 * slope / r - log_slope * (slope + g / r)

    far = solve_ivp(equation, [1e-6, 100], [1, 0], rtol=1e-8).y[0, -1]
    result = unmoved(DISK, "1 - 0.7*exp(-(x^2 + y^2)/0.001^2)")
    assert result.constant == pytest.approx(UNIFORM_DISK / far, rel=5e-3)
    assert result.resolution == result.growth == 0


@pytest.mark.slow
def test_a_small_round_inclusion_that_conducts_less():
    """Inside it the slope is 2/(1 + a) times that around it."""
    result = unmoved(DISK, "0.75 - 0.25*sign(0.003^2 - x^2 - y^2)")
    assert result.constant == pytest.approx(UNIFORM_DISK * 2 / (1 + 0.5**2), rel=0.02)
    assert result.growth == 0


@pytest.mark.slow
def test_the_search_cannot_tell_whether_the_jump_of_a_callable_has_corners():
    result = unmoved(SQUARE, lambda x: 1 + 0.2 * (x[:, 0] + 0.3 * x[:, 1] > 0.57))
    assert "jumps inside cells" in "".join(result._notes())
    assert math.isnan(result.growth)


def test_the_stairs_that_cells_make_of_a_straight_jump_are_no_corners():
    assert not steepest_corners(Sketch(pr.Problem(SQUARE, PAIR, "1.5 + 0.5*sign(x + 0.3*y - 0.57)")), 1e-3)


def test_the_search_looks_inside_a_wall_that_the_mesh_catches_only_in_pieces():
    places = Sketch(pr.Problem(SQUARE, PAIR, "1 - 0.25*(sign(x - 0.43) - sign(x - 0.4301))")).places()
    steepest = max(places, key=lambda place: place.steepness)
    assert 0.43 < steepest.centre[0] < 0.4301
    assert steepest.size < 5e-5
    assert abs(steepest.direction[0]) > 0.99


def test_crossing_jumps_are_a_corner():
    corner, *_ = steepest_corners(Sketch(pr.Problem(SQUARE, PAIR, "2 + sign(x - 0.5)*sign(y - 0.5)")), 1e-3)
    assert corner.point == pytest.approx(0.5)
    assert corner.growth == pytest.approx(1 - 4 / math.pi * math.atan(1 / 3), abs=0.005)


def test_the_constant_is_never_below_the_given_move_even_if_the_search_is_blind(monkeypatch):
    before, after = (pr.Sources([z, 0.9], [1, -1]) for z in (0.2344, 0.2346))
    problem = pr.Problem(pr.Box([0], [1]), before, "1 - 0.8*exp(-((x - 0.2345)/0.001)^2)")

    def blind(problem):
        sketch = Sketch(pr.Problem(problem.domain, problem.sources))
        sketch.problem = problem
        return sketch

    monkeypatch.setattr("poissonref.sensitivity.stability.Sketch", blind)
    result = pr.stability(problem, after)
    assert 8 < result.ratio <= result.constant
