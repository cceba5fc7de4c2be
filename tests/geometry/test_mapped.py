"""Mapped domains, against the same sets given in other ways."""

import pickle

import numpy as np
import pytest
from exact import relative_l1, unit_ball, unit_sphere
from scipy.integrate import quad

import poissonref as pr

TURN = 2 * np.pi
CYLINDER = ["cos(x)", "sin(x)", "y"]
SQUARE = pr.Box([0, 0], [1, 1])
SPHERE = pr.Sphere([0, 0, 0], 1)


def strip(start, stop):
    return pr.Box([start, 0], [stop, 1])


def dipole(domain):
    return pr.Problem(domain, pr.Sources(domain.scattered(2), [1, -1]))


@pytest.mark.parametrize(
    ("domain", "formulas", "measure", "rims"),
    [
        (pr.Box([0], [40]), ["cos(x)", "sin(x)", "3*x/4"], 50, True),
        (pr.Box([0], [1]), ["cos(2*pi*x)", "sin(2*pi*x)"], TURN, False),
        (pr.Box([0, 0], [TURN, TURN]), ["(2+cos(y))*cos(x)", "(2+cos(y))*sin(x)", "sin(y)"], 2 * TURN**2, False),
        (pr.Box([0, 0, 0], [1, 1, 1]), ["x + y", "2*y", "z"], 2, True),
        (strip(-1, 2), ["x", "y", "abs(x)"], 3 * np.sqrt(2), True),
        (pr.Ball([0, 0], 1), ["2*x", "y", 5], TURN, True),
        (pr.Polygon([[0, 0], [2, 0], [2, 1], [1, 1], [2, 1.0001], [2, 2], [0, 2]]), ["2*x", "y"], 7.9999, True),
        (SPHERE, ["2*x", "y", "z"], TURN * (1 + 2 * TURN / 27**0.5), False),
    ],
)
def test_the_measure_and_whether_there_is_a_boundary(domain, formulas, measure, rims):
    image = pr.Mapped(domain, formulas)
    assert image.measure == pytest.approx(measure, rel=1e-11)
    assert np.isfinite(image.boundary_distance(image.scattered(1))[0]) == rims
    assert image.contains(image.scattered(500)).all()


def test_a_glued_interval_has_the_solution_of_the_circle():
    problem = dipole(pr.Mapped(pr.Box([0], [TURN]), ["cos(x)", "sin(x)"]))
    x = problem.sample(1000)
    assert relative_l1(pr.solve(problem, 1e-10)(x), unit_sphere(x, problem.sources)) < 1e-10


def test_a_glued_box_has_the_solution_of_the_annulus():
    sources = pr.Sources([[1.5, 0], [1.2, -0.3]], [1, -1])  # One is on the seam.
    glued = pr.Problem(pr.Mapped(pr.Box([1, 0], [2, TURN]), ["x*cos(y)", "x*sin(y)"]), sources, "where(y > 0.5, 2, 1)")
    whole = pr.Problem(pr.Implicit("1 < hypot(x, y) < 2", [-2, -2], [2, 2]), sources, "where(y > 0.5, 2, 1)")
    x = glued.sample(2000)
    assert relative_l1(pr.solve(glued)(x), pr.solve(whole, 1e-7)(x)) < 1e-6


@pytest.mark.parametrize("seed", range(2))
def test_a_sheet_that_is_rolled_without_stretching_keeps_its_solution(seed):
    rng = np.random.default_rng(seed)
    sides = rng.uniform([5, 0.3], [40, 8])
    tightness = rng.uniform(0.5, 10)

    def rolled(points):
        """Along the involute of a circle, whose length is t² / 2."""
        t = np.sqrt(1 + 2 * tightness * points[:, 0])
        spiral = (1 - 1j * t) * np.exp(1j * t) / tightness
        return np.column_stack([spiral.real, points[:, 1], spiral.imag])

    places = rng.random((3, 2)) * sides
    places[0, 1] *= 10 ** rng.uniform(-6, 0)
    flat = pr.Problem(pr.Box([0, 0], sides), pr.Sources(places, [1, 1, -2]))
    roll = pr.Problem(pr.Mapped(flat.domain, rolled), pr.Sources(rolled(places), [1, 1, -2]))
    reference = pr.solve(roll, 10 ** rng.uniform(-8, -4))
    x = flat.sample(3000)
    assert relative_l1(reference(rolled(x)), pr.solve(flat, 1e-10)(x)) < min(
        reference.tol, 3 * reference.error_estimate
    )


def test_a_moebius_strip_has_one_rim():
    formulas = ["(1 + y*cos(x/2))*cos(x)", "(1 + y*cos(x/2))*sin(x)", "y*sin(x/2)"]
    band = pr.Mapped(pr.Box([0, -0.4], [TURN, 0.4]), formulas)
    assert band.boundary_distance([[1, 0, 0]]) == pytest.approx(0.4)


def test_a_disk_that_a_callable_maps_onto_itself():
    def swirl(points):
        z = points @ [1, 1j]
        z = (z + 0.3) / (1 + 0.3 * z) * np.exp(1j * abs(z) ** 2)
        return np.column_stack([z.real, z.imag])

    disk = pickle.loads(pickle.dumps(pr.Mapped(pr.Ball([0, 0], 1), swirl)))
    problem = pr.Problem(disk, pr.Sources([[0.6, 0.8], [-0.2, 0.1]], [1, -1]))
    reference = pr.solve(problem, 1e-8)
    x = problem.sample(4000)
    assert relative_l1(reference(x), unit_ball(x, problem.sources)) < min(1e-8, 3 * reference.error_estimate)
    assert (x**2).sum(axis=1).mean() == pytest.approx(0.5, abs=0.02)


def test_a_narrow_bump_is_found():
    bump = pr.Mapped(SQUARE, ["x", "y", "0.002*exp(-((x - 0.313)^2 + (y - 0.47)^2)/1e-6)"])
    excess = quad(lambda r: TURN * r * (np.hypot(1, 4 * r * np.exp(-(r**2))) - 1), 0, 8)[0]
    assert bump.measure - 1 == pytest.approx(1e-6 * excess, rel=1e-6)


def test_the_error_of_the_geometry_is_in_the_estimate_and_is_saved(tmp_path):
    """So far from the origin, the values of the map have only ten digits."""
    problem = dipole(pr.Mapped(pr.Box([0], [3]), ["1e6 + cos(x)", "sin(x)"]))
    reference = pr.solve(problem)
    assert reference.error_estimate >= problem.domain.misfit > 1e-10
    reference.save(tmp_path / "arc.npz")
    loaded = pr.Reference.load(tmp_path / "arc.npz")
    x = problem.sample(100)
    assert np.array_equal(loaded(x), reference(x))
    with pytest.raises(pr.ConvergenceError, match="follow the domain only to"):
        pr.solve(loaded.problem, 1e-10)


def test_labels_with_few_digits_in_a_problem_file(tmp_path):
    text = (
        f"[domain]\nshape = 'box'\nlower = [0, 0]\nupper = [{TURN}, 1]\nmap = {CYLINDER}\n[labels]\nvalues = [1, -1]\n"
    )
    (tmp_path / "a.toml").write_text(text + "points = [[0.5403, 0.8415, 0.5], [-1, 0, 0.2]]")
    points = pr.Problem.load(tmp_path / "a.toml").sources.points
    assert np.hypot(points[:, 0], points[:, 1]) == pytest.approx(1, abs=1e-12)
    (tmp_path / "a.toml").write_text(text + "points = [[0.5503, 0.8415, 0.5], [-1, 0, 0.2]]")
    with pytest.raises(pr.InputError, match="outside the domain"):
        pr.Problem.load(tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("domain", "formulas", "message"),
    [
        (pr.Box([0, 0], [1, TURN]), ["x*cos(y)", "x*sin(y)"], "collapses"),
        (SQUARE, ["x + y", "x + y"], "collapses"),
        (SPHERE, ["x", "y", "0"], "folds"),
        (strip(-1, 1.3), ["x^2", "y"], "folds"),
        (strip(-1, 1.3), ["abs(x)", "y"], "folds"),
        (pr.Box([-1], [1.3]), ["x^2", "x^3"], "folds"),
        (strip(0, 7), CYLINDER, "overlap"),
        (strip(0, 6.35), CYLINDER, "overlap"),
        (pr.Box([1, 0], [2, 7]), ["x*cos(y)", "x*sin(y)"], "overlap"),
        (strip(-2, 2.1), ["x^2", "x^3 - x", "y"], "overlap"),
        (pr.Box([-2], [2.1]), ["x^2", "x^3 - x/100"], "overlap"),
        (pr.Box([0], [2 * TURN]), ["cos(x)", "sin(x)"], "overlap"),
        (pr.Box([0], [TURN]), ["sin(2*x)", "sin(x)"], "overlap"),
        (strip(0, TURN), ["cos(x)", "sin(x)", "y + x/20"], "point for point"),
        (strip(0, 6.28), CYLINDER, "nearly meet"),
        (strip(0, 6.2832), CYLINDER, "nearly meet"),
        (pr.Box([0], [1]), ["x", "where(x > 0.3, 1, 0)"], "jumps"),
        (pr.Box([0], [1]), ["x", "sqrt(x)"], "infinite slope"),
        (SQUARE, ["x", "log(y)"], "not finite"),
        (SQUARE, ["x"], "at least 2"),
        (SQUARE, ["x", "y", "x", "y"], "at most 3"),
        (SQUARE, ["x", "z"], "z"),
        (SQUARE, "x, y", "list of formulas"),
        (SQUARE, lambda points: points.T, "column_stack"),
        ("square", ["x", "y"], "must be a Box"),
    ],
)
def test_refusals(domain, formulas, message):
    with pytest.raises(pr.InputError, match=message):
        pr.Mapped(domain, formulas)


@pytest.mark.parametrize(("formulas", "area"), [(["x", "y/1000"], np.pi / 1000), (["x + 1000*y", "y"], np.pi)])
def test_the_two_sides_of_a_thin_image_are_no_seam(formulas, area):
    assert pr.Mapped(pr.Ball([0, 0], 1), formulas).measure == pytest.approx(area, rel=1e-10)
