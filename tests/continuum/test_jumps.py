"""Densities that jump or kink in the plane, and implicit domains."""

import conformal
import numpy as np
import pytest
from exact import ORACLES, oracle, relative_l1
from scipy.integrate import quad

import poissonref as pr
from poissonref.formulas.formula import Formula

SQUARE = pr.Box([0, 0], [1, 1])
PAIR = pr.Sources([[0.2, 0.3], [0.8, 0.65]], [1, -1])
OTHER = pr.Sources([[0.1, 0.9], [0.7, 0.15]], [1, -1])
ACROSS = pr.Measure(polylines=[([[0, 0], [0, 1]], 1), ([[1, 0], [1, 1]], -1)])


@pytest.mark.parametrize("name", ["square_inclusion", "two_moons", "disk_quadrants", "peanut", "two_disks"])
def test_stored_solutions(name):
    reference = pr.solve(pr.Problem.load(ORACLES / "domains" / f"{name}.toml"), 1e-7)
    points, truth = oracle(f"domains/{name}")
    assert relative_l1(reference(points), truth) < max(reference.error_estimate, 3e-9)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 6, 9, 11])
@pytest.mark.parametrize("make", [conformal.inclusion, conformal.implicit])
def test_seeded_shapes_have_an_honest_estimate(make, seed):
    problem, truth = make(seed)
    reference = pr.solve(problem, 10.0 ** -np.random.default_rng(seed).integers(3, 8))
    assert conformal.relative_error(reference, truth, problem.sample(500)) < reference.error_estimate


@pytest.mark.parametrize("width", [1e-3, 1e-6, 1e-9])
def test_a_wall_adds_its_resistance(width):
    depth = width**0.5
    reference = pr.solve(pr.Problem(SQUARE, ACROSS, f"where(abs(x - 0.43) < {width / 2}, {depth}, 1)"))
    drop = (1 - width + width * depth) ** 2 * (2 - width)
    assert reference([[0, 0.5], [1, 0.3]]) @ [1, -1] == pytest.approx(drop, rel=reference.error_estimate + 1e-14)


@pytest.mark.parametrize("root", ["sqrt(abs(x - 0.4))", "cbrt(x - 0.4)", "x^0.2", "sqrt(max(0, x - 0.4))"])
def test_a_steep_root_is_solved_on_few_cells(root):
    density = Formula(f"1 + {root}")

    def integral(power, end):
        return quad(lambda x: density(x) ** power, 0, end, points=[min(end, 0.4)], epsabs=1e-11, limit=200)[0]

    x = np.linspace(0, 1, 11)
    drops = integral(1, 1) ** 2 * np.array([integral(-2, end) for end in x[1:]])
    reference = pr.solve(pr.Problem(SQUARE, ACROSS, density.text))
    u = reference(np.column_stack([x, x[::-1] ** 2]))
    assert relative_l1(u[0] - u[1:], drops) < reference.error_estimate
    assert reference.to_skfem()[0].nelems < 2000


def test_a_wall_that_rounding_hides_is_not_solved_beyond_its_width():
    problem = pr.Problem(SQUARE, ACROSS, "where(abs(x - 0.43) < 5e-10, 3e-5, 1)")
    with pytest.raises(pr.ConvergenceError):
        pr.solve(problem, 1e-9)


@pytest.mark.parametrize(
    "density",
    [
        "where(abs(x - 0.5 - 0.1*y) < 1e-5, 0.003, 1)",
        "where(abs(y - 0.5 - 0.1*x) < 1e-4, 100, 1)",
        "1 + 3*(hypot(x - 0.3, y - 0.5) < 0.2 or hypot(x - 0.7, y - 0.5) < 0.2)",
        "1 + floor(3*x) + abs(y - x*x)",
        "2 + sign(sin(5*x) + sin(5*y))",
        "max(0.1, 1 - 3*hypot(x - 0.4, y - 0.5))",
        "2 + atan2(y - 0.5, x - 0.5) / 4",
        "1 + (x > 0.2) + (2*x > 0.4) + (y < 1)",
    ],
)
def test_reciprocity(density):
    problem = pr.Problem(SQUARE, PAIR, density)
    u, v = pr.solve(problem, 1e-5), pr.solve(problem.replace(sources=OTHER), 1e-5)
    assert u(OTHER.points) @ OTHER.weights == pytest.approx(v(PAIR.points) @ PAIR.weights, rel=3e-5)


def test_a_source_density_may_jump():
    reference = pr.solve(pr.Problem(pr.Ball([0, 0], 1), pr.Measure(density="where(hypot(x, y) < 0.5, 3, -1)")))
    assert reference([[0, 0], [1, 0]]) @ [1, -1] == pytest.approx(np.pi**2 * np.log(2) / 2, rel=1e-9)


def test_crossing_jumps_of_a_high_contrast_are_refused_by_name():
    with pytest.raises(pr.ConvergenceError, match=r"jumps of the density meet at \(0.5, 0.5\)"):
        pr.solve(pr.Problem(SQUARE, PAIR, "where((x - 0.5) * (y - 0.5) > 0, 100, 1)"))


def test_the_density_is_normalised_exactly():
    problem = pr.Problem(SQUARE, PAIR, "where(hypot(x - 0.4, y - 0.55) < 0.25, 4, 1)")
    assert problem.density([[0, 0]]) == pytest.approx(1 / (1 + 3 * np.pi / 16), rel=1e-12)


def test_references_on_different_fitted_meshes_are_saved_and_subtracted(tmp_path):
    first, second = (pr.solve(pr.Problem(SQUARE, ACROSS, f"where(x < {cut}, 2, 1)")) for cut in (0.3, 0.6))
    first.save(tmp_path / "u.npz")
    first.save(tmp_path / "u.vtu")
    x = first.problem.sample(100)
    loaded = pr.Reference.load(tmp_path / "u.npz")
    assert np.array_equal(loaded(x), first(x))
    line = np.column_stack([(np.arange(20_000) + 0.5) / 20_000, np.full(20_000, 0.5)])
    assert loaded.norm(2, second) == pytest.approx(np.sqrt(np.mean((first(line) - second(line)) ** 2)), rel=1e-5)


@pytest.mark.parametrize(
    ("inside", "area"),
    [
        ("x^2 + y^2 < 1", np.pi),
        ("max(abs(x), abs(y)) - 1", 4),
        ("0 < y < sqrt(1 - x^2)", np.pi / 2),
        ("0 < x < 1 and 0 < y < x^2", 1 / 3),
        ("hypot(x, y) < 1 and not (abs(y) < 1e-6 and x > 0)", np.pi - 2e-6),
        ("hypot(x - 0.3, y) < 1e-4", np.pi * 1e-8),
        ("abs(x)^(2/3) + abs(y)^(2/3) <= 1", 3 * np.pi / 8),
        (lambda x: abs(x).max(axis=1) - 0.5, 1),
        ("hypot(max(abs(x) - 0.7, 0), max(abs(y) - 0.4, 0)) + min(max(abs(x) - 0.7, abs(y) - 0.4), 0)", 1.12),
        ("0 < y < -x*log(x)", 1 / 4),
        ("(x^2 + y^2 - 0.16)^3 < 108 * 0.2^4 * y^2", 0.48 * np.pi),
    ],
)
@pytest.mark.slow
def test_an_implicit_domain_has_its_area(inside, area):
    assert pr.Implicit(inside, [-1, -1], [1, 1]).measure == pytest.approx(area, rel=1e-11)


@pytest.mark.parametrize(
    ("inside", "words"),
    [
        ("x > 2", "empty"),
        ("y < 0.5", "leaves its box"),
        ("hypot(x, y) < 1.01", "leaves its box"),
        ("hypot(abs(x) - 0.5, y) < 0.3", "2 pieces"),
        ("(x^2 + y^2)^2 < 0.9 * (x^2 - y^2)", "2 pieces"),
        ("hypot(x, y) < 0.9 and not (x * y > 0 and abs(x) < 0.3 and abs(y) < 0.3)", "touches itself"),
        ("x and y", "condition"),
        ("z < 1", "unknown name"),
        (lambda x: x[:, 0] < 0, "negative inside"),
    ],
)
def test_a_bad_implicit_domain_is_refused_by_name(inside, words):
    with pytest.raises(pr.InputError, match=words):
        pr.Implicit(inside, [-1, -1], [1, 1])


def test_the_whole_experiment_runs_on_an_implicit_domain_with_a_jump(tmp_path):
    domain = pr.Implicit("hypot(x, y) < 1 and hypot(x - 0.1, y) > 0.3", [-1, -1], [1, 1])
    problem = pr.Problem(domain, pr.Sources([[-0.6, 0.1], [0.7, 0]], [1, -1]), "where(hypot(x, y - 0.65) < 0.25, 2, 1)")
    points = problem.sample(20_000)
    share = np.mean(np.hypot(points[:, 0], points[:, 1] - 0.65) < 0.25)
    assert share == pytest.approx(2 * 0.0625 / (0.91 + 0.0625), abs=0.01)
    graph = pr.Graph(points, 0.08)
    comparison = pr.compare(pr.solve(problem), graph, graph.solve(problem))
    assert comparison.relative_error() < 0.15
    assert not comparison.findings
    result = pr.stability(problem, pr.Sources([[-0.6, 0.15], [0.7, 0]], [1, -1]))
    assert result.ratio < result.constant
    assert result.growth == 0


def hat(r):
    return f"1 - 0.9999 * (abs({r} - 0.4317 + 1e-5) + abs({r} - 0.4317 - 1e-5) - 2*abs({r} - 0.4317)) / 2e-5"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dim", "wall"),
    [(2, hat("x")), (3, hat("hypot(x, y, z)")), (2, "1 - 0.999 * (x*x - 0.863401*x + 0.4317*0.431701 < 0)")],
)
def test_a_wall_whose_terms_cancel_is_not_dropped(dim, wall):
    """Each would raise u by a third or more."""
    problem = pr.Problem(pr.Box([0] * dim, [1] * dim), pr.Sources([[0.1] * dim, [0.8] * dim], [1, -1]), wall)
    with pytest.raises(pr.ConvergenceError, match="layer"):
        pr.solve(problem)


@pytest.mark.parametrize(
    ("inside", "area"),
    [
        ("abs(x) < 1 and -1 < y < 1 - 1.5*exp(-((x - 0.3)/0.01)^2)", 4 - 0.015 * np.pi**0.5),
        ("abs(x) < 1 and -1 < y < 1 - 1e-3*exp(-((x - 0.3)/1e-4)^2)", 4 - 1e-7 * np.pi**0.5),
        ("0 < y < 1/x and 0 < x < 2 and y < 2", 1 + np.log(4)),
        ("0 < y < tan(x) and 0 < x < 1", -np.log(np.cos(1))),
        ("0 < y < cbrt(x) and x < 1", 0.75),
        ("y + cbrt(x) > 0 and y < 0 and x < 1", 0.75),
        ("-1 < y < sqrt(1 - x^2)", 2 + np.pi / 2),
        ("hypot(x, y) < 0.5 + 0.1*cos(3*atan2(y, x))", 0.255 * np.pi),
    ],
)
def test_notches_poles_and_undefined_parts(inside, area):
    assert pr.Implicit(inside, [-2, -2], [2, 2]).measure == pytest.approx(area, rel=1e-10)


def test_a_cardioid_has_its_cusp_in_the_right_place():
    """The disk's solution, carried over by z = (1 + w)²/5. A tip that is off by δ changes u by about δ."""
    cardioid = pr.Implicit("(x^2 + y^2 - 0.4*x)^2 < 0.16 * (x^2 + y^2)", [-0.2, -0.6], [0.9, 0.6])
    problem = pr.Problem(cardioid, pr.Sources([[-0.03, 0.2], [0.1, -0.3]], [1, -1]))
    reference = pr.solve(problem)
    x = problem.sample(500)
    w, poles = (np.sqrt(5 * (points @ [1, 1j])) - 1 for points in (x, problem.sources.points))
    greens = -np.log(abs((w[:, None] - poles) * (1 - w[:, None] * poles.conj()))) / (2 * np.pi)
    exact = (0.24 * np.pi) ** 2 * greens @ [1, -1]
    u = reference(x)
    assert relative_l1(u - u.mean(), exact - exact.mean()) < reference.error_estimate


def test_a_cusp_of_an_unknown_order_counts_in_the_estimate():
    notched = pr.Implicit("hypot(x, y) < 1 and not (x > 0 and abs(y) < x^2.2)", [-1, -1], [1, 1])
    with pytest.raises(pr.ConvergenceError, match="follow the domain only"):
        pr.solve(pr.Problem(notched, pr.Sources([[0.2, 0.5], [0.2, -0.5]], [1, -1])))


def test_a_wave_that_runs_on_far_beyond_a_narrow_box_is_followed():
    problem = pr.Problem(pr.Box([0, 0], [0.5, 4]), pr.Measure(density="0"), "where(y > 2 + 0.3*sin(4*pi*x), 3, 1)")
    assert problem.density([[0.1, 1]]) == pytest.approx(1 / 4, rel=1e-11)


def test_an_ellipse_needs_few_arcs():
    ellipse = pr.Implicit("hypot(x, 5*y) < 1", [-1, -1], [1, 1])
    assert ellipse.measure == pytest.approx(np.pi / 5, rel=1e-12)
    assert len(ellipse.boundary_vertices) < 50


def test_a_small_second_piece_is_found():
    with pytest.raises(pr.InputError, match="2 pieces"):
        pr.Implicit("exp(-(x^2 + y^2)) + exp(-((x - 1.2)^2 + (y - 0.3)^2)/0.002^2) > 0.5", [-2, -2], [2, 2])


def test_a_sum_of_many_conditions_under_a_kink_is_followed():
    disks = " + ".join(f"(hypot(x - {(k % 4 + 0.5) / 4}, y - {(k // 4 + 0.5) / 4}) < 0.1)" for k in range(12))
    problem = pr.Problem(SQUARE, PAIR, f"min(3, 1 + {disks})")
    assert problem.density([[0, 0]]) == pytest.approx(1 / (1 + 0.12 * np.pi), rel=1e-11)
