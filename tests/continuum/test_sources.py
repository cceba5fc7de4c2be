"""Mollified sources and general measures."""

import numpy as np
import pytest
from exact import relative_l1, unit_ball

import poissonref as pr

DISK, SQUARE = pr.Ball([0, 0], 1), pr.Box([0, 0], [1, 1])
PAIR, PROBES = pr.Sources([[0.3, 0.35], [0.7, 0.6]], [1, -1]), pr.Sources([[0.1, 0.85], [0.9, 0.1]], [1, -1])
WAVY = "2 + sin(5*x)*cos(4*y)"


def gauss(count, low, high):
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return low + (high - low) * (nodes + 1) / 2, weights * (high - low) / 2


def ball_average(function, centre, radius, profile, angles=(0, 2 * np.pi)):
    (t, dt), (angle, da) = gauss(40, 0, 1), gauss(60, *angles)
    points = centre + radius * t[:, None, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    weights = np.outer(profile(t) * t * dt, da).ravel()
    return weights @ function(points.reshape(-1, 2)) / weights.sum()


def biweight(t):
    return (1 - t**2) ** 2


@pytest.mark.parametrize(("dim", "radius"), [(1, 0.2), (1, 1e-3), (2, 0.2), (2, 1e-2), (2, 1e-3), (3, 0.2)])
def test_the_mollification_error_has_its_closed_form(dim, radius):
    domain = pr.Box([0] * dim, [2] * dim)
    problem = pr.Problem(domain, pr.Sources(np.array([[0.7, 0.8, 1], [1.3, 1.1, 0.9]])[:, :dim], [1.5, -1.5]))
    tol = 1e-4 if dim == 3 else 1e-10
    error = pr.solve(problem, tol).norm(1, pr.solve(problem, tol, radius=radius))
    assert error == pytest.approx(3 * radius**2 * domain.measure**2 / (2 * (dim + 6)), rel=1e-3)


@pytest.mark.parametrize(
    ("radius", "profile", "shape"),
    [
        (0.2, "biweight", biweight),
        (1e-4, "biweight", biweight),
        (0.1, "uniform", np.ones_like),
        (0.2, "bump", lambda t: np.exp(-1 / (1 - t**2))),
        (0.15, lambda t: 1 - t, lambda t: 1 - t),
    ],
)
def test_mollified_values_are_averages_of_a_dirac_solution(radius, profile, shape):
    problem = pr.Problem(SQUARE, PAIR, WAVY)
    mollified, dirac = pr.solve(problem, 1e-7, radius, profile), pr.solve(problem.replace(sources=PROBES), 1e-9)
    averages = [ball_average(dirac, centre, radius, shape) for centre in PAIR.points]
    assert mollified(PROBES.points) @ PROBES.weights == pytest.approx(averages @ PAIR.weights, rel=3e-7)


def test_the_mollification_error_has_slope_two_with_a_variable_density():
    problem = pr.Problem(SQUARE, PAIR, WAVY)
    dirac = pr.solve(problem, 1e-8)
    coarse, fine = (dirac.norm(1, pr.solve(problem, 1e-8, radius)) for radius in (0.04, 0.01))
    assert np.log(coarse / fine) / np.log(4) == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("radius", [1e-3, 0.2])
def test_a_ball_that_crosses_the_boundary_is_cut_and_keeps_its_mass(radius):
    sources = pr.Sources([[0.5, 0], [0, 0]], [1, -1])
    problem = pr.Problem(SQUARE, sources, WAVY)
    dirac = pr.solve(problem.replace(sources=PROBES), 1e-9)
    edge = ball_average(dirac, sources.points[0], radius, biweight, (0, np.pi))
    corner = ball_average(dirac, sources.points[1], radius, biweight, (0, np.pi / 2))
    assert pr.solve(problem, 1e-8, radius)(PROBES.points) @ PROBES.weights == pytest.approx(edge - corner, rel=3e-7)


def test_mollifying_on_a_sphere_changes_nothing_outside_the_caps():
    problem = pr.Problem(pr.Sphere([0, 0, 0], 1), pr.Sources([[0, 0, 1], [0.6, 0, -0.8]], [1, -1]))
    x = problem.sample(2000)
    x = x[(np.linalg.norm(x[:, None] - problem.sources.points, axis=2) > 0.3).all(axis=1)]
    assert relative_l1(pr.solve(problem, 1e-7, 0.3)(x), pr.solve(problem, 1e-7)(x)) < 2e-7


def test_a_source_density_against_a_manufactured_solution():
    domain = pr.Box([0, 0], [2, 1])  # ρ = (1 + x) / 4 and u = cos(πx) cos(πy)
    source = "((1 + x)**2 * 2*pi**2 * cos(pi*x) + 2*(1 + x) * pi * sin(pi*x)) * cos(pi*y) / 16"
    problem = pr.Problem(domain, pr.Measure(density=source), "1 + x")
    x = problem.sample(2000)
    assert relative_l1(pr.solve(problem, 1e-9)(x), np.cos(np.pi * x).prod(axis=1)) < 1e-9


def test_an_atom_against_the_sampling_density():
    problem = pr.Problem(DISK, pr.Measure([[0, 0]], [1], rho=-1))
    r = np.linalg.norm(x := problem.sample(2000), axis=1)
    assert relative_l1(pr.solve(problem, 1e-8)(x), np.pi / 2 * (r**2 / 2 - np.log(r) - 3 / 4)) < 1e-8


def test_a_polyline_is_the_sum_of_its_points():
    vertices = np.array([[-0.8, 0.1], [0.2, 0.3], [0.3, 0.9]])
    problem = pr.Problem(DISK, pr.Measure([[0, -0.5]], [2], polylines=[(vertices, -2)]))
    (t, dt), lengths = gauss(400, 0, 1), np.linalg.norm(np.diff(vertices, axis=0), axis=1)
    points = (vertices[:-1, None] + t[:, None] * np.diff(vertices, axis=0)[:, None]).reshape(-1, 2)
    atoms = pr.Sources([[0, -0.5], *points], [2, *np.outer(-2 * lengths / lengths.sum(), dt).ravel()])
    x = problem.sample(3000)
    x = x[np.linalg.norm(x[:, None] - points, axis=2).min(axis=1) > 0.015]
    assert relative_l1(pr.solve(problem, 1e-5)(x), unit_ball(x, atoms)) < 1e-5


def test_a_line_along_the_edges_of_the_mesh():
    lines = [([[0.25, 0], [0.25, 1]], 1), ([[1, 0], [1, 1]], -1)]
    problem = pr.Problem(SQUARE, pr.Measure(polylines=lines))
    x = problem.sample(500)
    assert relative_l1(pr.solve(problem, 1e-8)(x), 0.75**2 / 2 - np.maximum(x[:, 0] - 0.25, 0)) < 1e-8


def test_labels_that_coincide_cancel_or_weigh_nothing():
    points = [[0.3, 0.35], [0.3, 0.35], [0.7, 0.6], [0.5, 0.5], [0.1, 0.1], [0.1, 0.1]]
    reference = pr.solve(pr.Problem(SQUARE, pr.Sources(points, [0.25, 0.75, -1, 0, 2, -2])))
    assert reference(points) == pytest.approx(pr.solve(pr.Problem(SQUARE, PAIR))(points))
    assert list(reference(points)[:3]) == [np.inf, np.inf, -np.inf]
    nothing = pr.solve(pr.Problem(SQUARE, pr.Sources.from_labels(PAIR.points, [3, 3]), WAVY))
    assert not nothing(points).any() and nothing.error_estimate == 0 and nothing.norm() == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"tol": 0}, "positive"),
        ({"tol": 2}, "below 1"),
        ({"radius": -1}, "non-negative"),
        ({"profile": "bump"}, "needs a radius"),
        ({"radius": 1e-14}, "diameter"),
        ({"radius": 0.1, "profile": "cosine"}, "Unknown profile"),
        ({"radius": 0.1, "profile": lambda t: 1.0 * (t < 0.5)}, "smooth"),
        ({"radius": 0.1, "profile": lambda t: t - 0.5}, "non-negative"),
    ],
)
def test_bad_arguments(arguments, words):
    with pytest.raises(pr.InputError, match=words):
        pr.solve(pr.Problem(SQUARE, PAIR), **arguments)


def test_a_dipole_midway_between_two_walls_takes_no_more_cells_than_one_beside_it():
    def cells(y):
        dipole = pr.Sources([[0, y], [0, y + 0.001]], [1, -1])
        return len(pr.solve(pr.Problem(pr.Box([0, 0], [10, 1]), dipole, "1 + 3*x*x"), 1e-3).evaluator.mesh)

    assert cells(0.4995) < 2 * cells(0.35)
