"""References without a mesh, against oracles, closed forms, the finite elements and the equation itself."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special

import poissonref as pr
from poissonref.continuum.separable.solve import solve as solve_separably

ORACLES = Path(__file__).parents[1] / "data" / "oracles"
EXACT = 1e-10


def cube(dim, periodic=False):
    return pr.Box([0] * dim, [1] * dim, periodic=periodic)


def pair(first, second):
    return pr.Sources([first, second], [1, -1])


def area(dim):
    return 2 * math.pi ** (dim / 2) / math.gamma(dim / 2)


def fundamental(offsets, dim):
    return np.linalg.norm(offsets, axis=-1) ** (2 - dim) / ((dim - 2) * area(dim))


def directions(count, dim):
    normals = np.random.default_rng(0).normal(size=(count, dim))
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def misfit(values, truth):
    return abs(values - truth).max() / abs(truth).mean()


@pytest.mark.parametrize(
    "name",
    ["dimensions/" + name for name in ("ball4", "sphere3", "box5_exp", "torus8_wavy", "torus2_uniform")]
    + ["interval_exp", "square_exp", "square_edge_and_corner", "cube_exp"]
    + ["disk_rim", "ball_uniform", "circle_uniform", "sphere_uniform"],
)
def test_the_oracles(name):
    table = np.loadtxt(ORACLES / f"{name}.csv", delimiter=",", skiprows=1)
    reference = solve_separably(pr.Problem.load(ORACLES / f"{name}.toml"), EXACT, 0, "biweight")
    assert misfit(reference(table[:, :-1]), table[:, -1]) < EXACT


@pytest.mark.slow
@pytest.mark.parametrize(
    ("periodic", "density", "limit"),
    [
        (False, "where(x < 0.4, 3, 1) * (1 + abs(y - 1.3))", pr.Limit(1, 2)),
        ([True, False], "(2 + sin(2*pi*x)) * exp(y)", pr.Limit(-0.5, 1)),
    ],
)
def test_the_finite_elements_agree(periodic, density, limit):
    sources = pr.Sources.from_classes([[0.02, 1.4], [0.7, 1], [0.45, 1.8]], ["a", "b", "c"])
    problem = pr.Problem(pr.Box([0, 1], [1, 2.5], periodic=periodic), sources, density, limit)
    x = problem.sample(300)
    separable = solve_separably(problem, EXACT, 0, "biweight")(x)
    assert abs(separable - pr.solve(problem, tol=1e-7)(x)).mean() < 1e-7 * abs(separable).mean()


@pytest.mark.slow
def test_the_finite_elements_agree_in_a_solid():
    box = pr.Box([-1, 2, 0], [1, 3.5, 1])
    problem = pr.Problem(box, pair([0, 2.5, 0.5], [1, 3, 0.2]), "(2 + x) * exp(-y/2) * (2 + sin(3*z))")
    x = problem.sample(300)
    separable = solve_separably(problem, EXACT, 0, "biweight")(x)
    assert abs(separable - pr.solve(problem, tol=1e-4)(x)).mean() < 1e-4 * abs(separable).mean()


@pytest.mark.parametrize("dim", [4, 7, 10])
@pytest.mark.parametrize("faces", [0, 1, 3])
def test_each_face_at_a_source_doubles_it(dim, faces):
    z = np.array([2.0] * faces + [0.7] * (dim - faces))
    reference = pr.solve(pr.Problem(pr.Box([-1] * dim, [2] * dim), pair(z, np.zeros(dim))))
    x = z - abs(directions(6, dim)) * np.geomspace(1e-6, 1e-14, 6)[:, None]
    size = 2**faces * 3.0 ** (2 * dim)
    assert reference(x) == pytest.approx(size * fundamental(x - z, dim), rel=EXACT)
    radii = np.linalg.norm(x - z, axis=1, keepdims=True)
    assert abs(reference.gradient(x) * radii ** (dim - 1) * area(dim) / size + (x - z) / radii).max() < EXACT
    assert reference([z, np.zeros(dim)]).tolist() == [np.inf, -np.inf]
    assert np.isnan(reference.gradient([z])).all()


def test_a_source_beside_a_seam_and_a_wall():
    z = np.array([1e-9, 2e-9, 0.5, 0.5, 0.5, 0.5])
    reference = pr.solve(pr.Problem(cube(6, [True] + [False] * 5), pair(z, [0.5] * 6)))
    x = np.array([[1 - 2.0**-30, 1e-9, 0.5, 0.5, 0.5, 0.5]])
    near = x - np.eye(6)[0]
    assert reference(x) == pytest.approx(
        fundamental(near - z, 6) + fundamental(near * [1, -1, 1, 1, 1, 1] - z, 6), EXACT
    )


def test_the_two_ends_of_a_periodic_axis_are_one_source():
    ends = [[0, 0.5, 0.5, 0.5], [1, 0.5, 0.5, 0.5]]
    reference = pr.solve(pr.Problem(cube(4, True), pr.Sources([*ends, [0.3] * 4], [2, -1, -1])))
    assert reference(ends).tolist() == [np.inf, np.inf]
    assert pr.solve(pr.Problem(cube(4, True), pair(*ends)))([[0.1] * 4]) == 0


def test_an_exponential_density_gives_bessels_function():
    rates = np.array([3, 0, 0, 0, 0, 0, 0, 0, -2, 0])
    z = np.full(10, 0.5)
    reference = pr.solve(pr.Problem(cube(10), pair(z, [0.1] * 10), "exp(3*x1 - 2*x9)"))
    x = z + np.vstack([directions(4, 10), np.eye(10)[[0, 8]]]) * np.array([[1e-2, 1e-3, 1e-7, 1e-12, 1e-2, 3e-3]]).T
    r = np.linalg.norm(x - z, axis=1)
    k = np.linalg.norm(rates)
    yukawa = (k / r) ** 4 * special.kv(4, k * r) / (2 * np.pi) ** 5
    mass = special.exprel(rates).prod()
    assert reference(x) == pytest.approx(mass**2 * np.exp(-(x + z) @ rates) * yukawa, rel=EXACT)


@pytest.mark.parametrize("gap", [0, 1e-7])
def test_a_jump_reflects_and_refracts(gap):
    z = np.array([0.5, 0.3 + gap, 0.5, 0.5, 0.5])
    reference = pr.solve(pr.Problem(cube(5), pair(z, [0.1] * 5), "where(y < 0.3, 3, 1)"))
    x = z + 4e-7 * directions(12, 5)
    offsets = x - z
    mirrored = np.where(np.arange(5) == 1, (x - 0.3) + (z - 0.3), offsets)
    same_side = fundamental(offsets, 5) - 0.8 * fundamental(mirrored, 5)
    truth = 1.6**2 * np.where(x[:, 1] > 0.3, same_side, 0.2 * fundamental(offsets, 5))
    assert reference(x) == pytest.approx(truth, rel=EXACT)


@pytest.mark.slow
def test_walls_are_mirrors():
    density = "(2 + cos(pi*x1)) * exp(cos(2*pi*x4))"
    places = np.array([[0.1, 0.3, 0.9, 0.02], [0.97, 0.6, 0.2, 0.5]])
    mirrored = np.vstack([places * signs for signs in itertools.product([1, -1], [1], [1], [1, -1])])
    in_box = pr.solve(pr.Problem(cube(4), pair(*places), density))
    torus = pr.Box([-1, 0, 0, -1], [1] * 4, periodic=[True, False, False, True])
    on_torus = pr.solve(pr.Problem(torus, pr.Sources(mirrored, [1, -1] * 4), density))
    x = in_box.problem.sample(50)
    assert misfit(on_torus(x) / 16, in_box(x)) < EXACT


def test_a_long_thin_box_is_a_line_between_its_sources():
    box = pr.Box([0, 0, 0, 0], [1000, 0.1, 0.2, 0.1])
    reference = pr.solve(pr.Problem(box, pair([250, 0, 0.1, 0.03], [750, 0.1, 0.2, 0.1])), tol=EXACT)
    x = reference.problem.sample(100)
    x = x[abs(abs(x[:, 0] - 500) - 250) > 3]
    assert misfit(reference(x), 2**2 / 0.002 * (500 - x[:, 0]).clip(-250, 250)) < EXACT


ROUND = [pr.Ball([1, 2, 0, 0, -3], 2), pr.Ball([0] * 10, 1), pr.Sphere([1, 0, 0, 2, 0, 0], 3)]
PROBLEMS = [(domain, None) for domain in ROUND] + [
    (pr.Box([1, 0, 0, -2], [3, 1, 1, -1], periodic=[False, True, False, False]), "x * (1.2 + sin(2*pi*y)) / x4^2"),
    pytest.param(cube(4), lambda x: np.exp(-12 * ((x - 0.4) ** 2).sum(axis=1)), marks=pytest.mark.slow),
]


@pytest.mark.parametrize(("domain", "density"), PROBLEMS)
def test_reciprocity_and_the_equation(domain, density):
    a, b, c, d, x = pr.Problem(domain, pair(*domain.scattered(2)), density).sample(5, seed=1)
    problem = pr.Problem(domain, pr.Sources([a, b, c, d], [[1, 0], [-1, 0], [0, 1], [0, -1]]), density)
    reference = pr.solve(problem, tol=EXACT)
    assert np.diff(reference([c, d])[:, 0]) == pytest.approx(np.diff(reference([a, b])[:, 1]), rel=EXACT)

    # Differences of fourth order, on the sphere of a function that is constant along its rays.
    step = 1e-3
    stencil = np.array([1, -8, 8, -1]) / (12 * step)
    around = x + step * np.array([-2, -1, 1, 2])[:, None, None] * np.eye(domain.ambient)
    near = domain.nearest(around.reshape(-1, domain.ambient))
    slopes = np.tensordot(stencil, reference(near).reshape(4, domain.ambient, 2), 1)
    assert misfit(reference.gradient([x])[0], slopes) < 1e-7
    fluxes = (problem.density(near)[:, None, None] ** 2 * reference.gradient(near)).reshape(4, *slopes.shape[:1] * 2, 2)
    terms = np.einsum("s,skkc->kc", stencil, fluxes)
    assert (abs(terms.sum(axis=0)) < 1e-7 * abs(terms).sum(axis=0)).all()


@pytest.mark.parametrize("dim", [4, 9])
def test_a_source_on_the_rim_of_a_ball(dim):
    z = np.eye(dim)[0]
    reference = pr.solve(pr.Problem(pr.Ball([0] * dim, 1), pair(z, [0.1] * dim)))
    rim = z + directions(8, dim) * np.geomspace(1e-4, 1, 8)[:, None]
    rim /= np.linalg.norm(rim, axis=1, keepdims=True)
    gradients = reference.gradient(rim)
    assert (abs((gradients * rim).sum(axis=1)) < EXACT * np.linalg.norm(gradients, axis=1)).all()
    x = z * (1 - 2.0**-45)
    assert reference([x]) == pytest.approx(2 * (area(dim) / dim) ** 2 * fundamental(x - z, dim), rel=EXACT)


def test_the_centring_of_a_ball():
    """With both sources on an axis, the mean is an integral over a half disk."""
    reference = pr.solve(pr.Problem(pr.Ball([0] * 4, 1), pair([0, 0, 0, 0], [0.5, 0, 0, 0])), radius=0.45)
    nodes, weights = np.polynomial.legendre.leggauss(120)
    r, angle = np.meshgrid((nodes + 1) / 2, np.pi * (nodes + 1) / 2)
    values = reference(np.outer(r * np.cos(angle), [1, 0, 0, 0]) + np.outer(r * np.sin(angle), [0, 1, 0, 0]))
    volumes = (np.outer(weights, weights) * r**3 * np.sin(angle) ** 2).ravel()
    assert abs(volumes @ values) < 1e-7 * (volumes @ abs(values))


@pytest.mark.parametrize(("limit", "start"), [(pr.Limit(), 0.1), (pr.Limit(0.5, 1), 1e-4), (pr.Limit(0, 3), 0.1)])
def test_the_mean_over_the_other_axes_solves_a_problem_on_a_line(limit, start):
    """That holds the constant too, so it tests the centring."""
    box = cube(4, [False, True, True, True])
    reference = pr.solve(pr.Problem(box, pair([start, 0.2, 0.3, 0.4], [1, 0.5, 0.5, 0.5]), "1 + 2*x", limit))
    grid = np.indices([10] * 3).reshape(3, -1).T / 10
    mean = reference(np.column_stack([np.full(len(grid), 0.55), grid])).mean()

    def fall(x):
        return integrate.quad(lambda s: (0.5 + s) ** -limit.coefficient, start, x)[0]

    weighted = integrate.quad(lambda x: fall(x) * (0.5 + x) ** limit.centring, start, 1)[0]
    mass = integrate.quad(lambda x: (0.5 + x) ** limit.centring, 0, 1)[0]
    assert mean == pytest.approx(weighted / mass - fall(0.55), abs=EXACT / 100)


@pytest.mark.parametrize("domain", [cube(4), cube(10, True), pr.Ball([0.5] * 7, 0.5)])
@pytest.mark.parametrize("radius", [1e-6, 0.3])
def test_a_mollified_source(domain, radius):
    """The uniform mollifier's potential is a parabola, and at the centre of its ball u has the mean of the rest."""
    dim = domain.dim
    z = np.array([0.3] + [0.5] * (dim - 1))
    problem = pr.Problem(domain, pair(z, [0.7] + [0.5] * (dim - 1)))
    mollified = pr.solve(problem, radius=radius, profile="uniform")
    x = z - abs(directions(4, dim)) * radius * np.array([[0.6, 0.9, 0.999, 0.9999]]).T
    x[:, 0] = (x[:, 0] + z[0]) / 2
    r = np.linalg.norm(x - z, axis=1)
    parabola = (dim / (dim - 2) - (r / radius) ** 2) / (2 * area(dim) * radius ** (dim - 2))
    truth = pr.solve(problem)(x) + domain.measure**2 * (parabola - fundamental(x - z, dim))
    assert mollified(x) == pytest.approx(truth, rel=EXACT)

    step = 1e-3 * radius * np.eye(dim)
    ahead, behind = mollified(z + step), mollified(z - step)
    load = domain.measure**2 * dim / (area(dim) * radius**dim)
    assert (2 * mollified([z]) - ahead - behind).sum() == pytest.approx(load * step[0, 0] ** 2, rel=1e-5)
    slopes = (mollified(x[0] + step) - mollified(x[0] - step)) / (2 * step[0, 0])
    assert misfit(mollified.gradient(x[:1])[0], slopes) < 1e-5


def test_a_mollified_source_on_a_sphere():
    """Between opposite sources, the flux through each parallel is the load above it."""
    sphere = pr.Sphere([0] * 5, 2)
    reference = pr.solve(pr.Problem(sphere, pair([2, 0, 0, 0, 0], [-2, 0, 0, 0, 0])), radius=1.5)
    rim = 2 * math.asin(1.5 / 4)

    def load(angle):
        return integrate.quad(lambda s: (1 - (4 * math.sin(s / 2) / 1.5) ** 2) ** 2 * math.sin(s) ** 3, 0, angle)[0]

    def slope(angle):
        return sphere.measure**2 * load(min(angle, rim)) / load(rim) / (area(4) * (2 * math.sin(angle)) ** 3)

    for angle in (0.01, 0.5, 1.2):
        x = [[2 * math.cos(angle), 0, 2 * math.sin(angle), 0, 0]]
        assert np.linalg.norm(reference.gradient(x)) == pytest.approx(slope(angle), rel=EXACT)
        assert reference(x) == pytest.approx(2 * integrate.quad(slope, angle, np.pi / 2, points=[rim])[0], rel=EXACT)


def test_many_labels_in_classes_add_up():
    points = cube(5).scattered(60)
    sources = pr.Sources.from_classes(points, np.arange(60) % 3)
    problem = pr.Problem(cube(5), sources)
    x = problem.sample(7, seed=1)
    each = pr.solve(problem.replace(sources=pr.Sources(points, np.eye(60) - 1 / 60)))(x)
    assert misfit(pr.solve(problem)(x), each @ sources.weights) < EXACT


def test_sources_that_nearly_cancel_raise_the_estimate():
    def solved(gap, tol=None):
        return pr.solve(pr.Problem(cube(4), pair([0.5 - gap, 0.4, 0.3, 0.2], [0.5 + gap, 0.4, 0.3, 0.2])), tol)

    close = solved(2.0**-26, 1e-4)
    x = close.problem.sample(200)
    truth = solved(2.0**-20)(x) / 64
    assert abs(close(x) - truth).mean() / abs(truth).mean() < close.error_estimate
    with pytest.raises(pr.ConvergenceError, match="nearly cancel"):
        solved(2.0**-26, EXACT)
