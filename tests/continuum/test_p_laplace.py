"""The limit of both p-Laplacians, against oracles, closed forms and tighter solves."""

import math

import numpy as np
import pytest
from method_cases import CUBE, INTERVAL, SQUARE, Case, assert_honest, laplace, oracle
from p_laplace_cases import DISK, ELL, cone, cone_in, layers, p_laplace, poles, ring, saddle

import poissonref as pr
from poissonref.continuum import forms
from poissonref.continuum.driver.discretisation import Discretisation
from poissonref.continuum.elements.mapping import Geometry
from poissonref.continuum.elements.mesh import exact_mesh
from poissonref.continuum.elements.space import Space
from poissonref.continuum.methods.p_laplace import stated
from poissonref.continuum.nonlinear.newton import Law
from poissonref.continuum.nonlinear.slopes import Slopes
from poissonref.continuum.solve import exact_for

KNN = pr.Limit(0, 1)
TORUS = pr.Box([0, 0], [1, 1], periodic=True)


@pytest.mark.parametrize("name", ["p_laplace_radial", "p_laplace_square"])
def test_the_oracles(name):
    problem, table = oracle(name)
    reference = pr.solve(problem)
    assert abs(reference(table[:, :2]) - table[:, 2]).sum() < reference.error_estimate * abs(table[:, 2]).sum()
    assert reference.error_estimate <= reference.tol == 1e-4


def wall(p):
    def density(x):
        return np.where((x > 0.4) & (x < 0.6), 0.01, 1)

    return layers(p, SQUARE, "where(0.4 < x < 0.6, 0.01, 1)", density, jumps=[0.4, 0.6])


CASES = {
    "interval": (lambda: layers(4, INTERVAL, "1 + 5*x", lambda x: 1 + 5 * x), 1e-7),
    "interval, kNN": (lambda: layers(1.5, INTERVAL, "exp(3*x)", lambda x: np.exp(3 * x), -0.5, pr.Limit(-1, 1)), 1e-7),
    "wall, p = 1.5": (lambda: wall(1.5), 1e-6),
    "wall, p = 10": (lambda: wall(10), 1e-6),
    "ring, p = 1.5": (lambda: ring(1.5, 0.2), 1e-4),
    "ring, kNN": (lambda: ring(10, 0.05, 1.0, KNN), 1e-4),
    "saddle, p = 1.5": (lambda: saddle(1.5), 1e-3),
    "saddle, p = 10": (lambda: saddle(10), 1e-4),
    "point on a wall": (lambda: cone_in(2.2, SQUARE, (0.41, 0)), 1e-4),
    "point in a corner": (lambda: cone_in(3, ELL, (0.5, 0.5)), 1e-3),
    "point on a jump": (lambda: cone_in(2.2, SQUARE, (0.41, 0.53), "where(x > 0.41, 5, 1)"), 1e-3),
    "sphere": (lambda: poles(3), 1e-3),
}


@pytest.mark.parametrize("name", CASES)
def test_closed_forms(name):
    make, tol = CASES[name]
    assert_honest(make(), tol)


@pytest.mark.parametrize("p", [2.01, 2.2, 10])
def test_values_and_slopes_near_a_point(p):
    centre = np.array([300.0, -100.0])
    case = cone(p, centre, radius=50, low=-2, high=1)
    reference = assert_honest(case, 1e-4)
    radii = np.array([1e-4, 1e-3, 1e-2, 0.1])
    points = centre + 50 * radii[:, None] * [0.6, 0.8]
    assert reference(points) == pytest.approx(case.truth(points), abs=2e-4)
    power = (p - 2) / (p - 1)
    assert reference.gradient(points) @ [0.6, 0.8] == pytest.approx(-3 / 50 * power * radii ** (power - 1), rel=0.01)
    assert reference([centre]) == pytest.approx(1, abs=1e-6)


def test_norms_of_the_gradient_are_right_or_refused():
    """u = 1 − √r has ∫u² = π/15 and ∫|∇u|² = π/2."""
    reference = pr.solve(cone(3).problem)
    assert reference.norm(2, gradient=True) ** 2 == pytest.approx(math.pi / 15 + math.pi / 2, rel=1e-4)
    with pytest.raises(pr.InputError, match="Use p ≤ 2"):
        reference.norm(4, gradient=True)


def test_the_game_takes_a_steep_density_that_is_continuous():
    def density(x):
        return 1.01 + np.tanh(300 * (x - 0.4321))

    case = layers(4, INTERVAL, "1.01 + tanh(300*(x - 0.4321))", density)
    game = p_laplace(4, INTERVAL, [0.1, 0.9], [0, 1], lambda points: density(points[:, 0]), name="game")
    assert_honest(case._replace(problem=game), 1e-3)


def test_p_2_is_laplace_learning():
    labels = {"density": "1 + x", "regions": [("hypot(x - 0.3, y - 0.4) <= 0.1", 1), ("x >= 0.9", 0)]}
    linear = pr.solve(laplace(SQUARE, **labels), 1e-4)
    points = linear.problem.sample(200)
    assert np.array_equal(pr.solve(p_laplace(2, SQUARE, **labels))(points), linear(points))
    assert abs(pr.solve(p_laplace(2.0001, SQUARE, **labels))(points) - linear(points)).mean() < 1e-4


def test_points_on_a_circle_are_joined_linearly():
    angles = np.array([0.3, 2.0, 4.5])
    problem = p_laplace(1.5, pr.Sphere([0, 0], 1), np.column_stack([np.cos(angles), np.sin(angles)]), [1, -2, 0.5])

    def truth(points):
        return np.interp(np.arctan2(points[:, 1], points[:, 0]), angles, [1, -2, 0.5], period=2 * math.pi)

    assert_honest(Case(problem, truth), 1e-9)


@pytest.mark.slow
def test_a_seam_does_not_matter():
    places = np.array([[0, 0], [0.3, 0.4]])
    on_seams, shifted = (pr.solve(p_laplace(2.5, TORUS, places + by, [1, 0]), 1e-3) for by in (0, 0.37))
    points = on_seams.problem.sample(300)
    assert abs(on_seams(points) - shifted(points + 0.37)).mean() < 5e-4


def test_classes_are_solved_one_by_one_and_saved(tmp_path):
    """The first and the last are mirror images. The game has the same limit."""
    labels = pr.Sources.from_classes([[0.2, 0.3], [0.5, 1], [0.8, 0.3]], ["a", "b", "c"])
    reference = pr.solve(pr.Problem(SQUARE, labels, "1 + y", KNN, method=pr.Method("game", p=3)), 1e-2)
    points = reference.problem.sample(200)
    values = reference(points)
    assert abs(values[:, 0] - reference(points * [-1, 1] + [1, 0])[:, 2]).mean() < 3e-3
    assert reference(labels.points) == pytest.approx(np.eye(3), abs=1e-9)
    alone = pr.solve(p_laplace(3, SQUARE, labels.points, [0, 1, 0], "1 + y", KNN), 1e-2)
    assert abs(values[:, 1] - alone(points)).mean() < 3e-3

    reference.save(tmp_path / "u.npz")
    opened = pr.Reference.load(tmp_path / "u.npz")
    assert np.array_equal(opened(points), values)
    assert (opened.problem.limit, opened.problem.method) == (KNN, pr.Method("game", p=3))


def test_points_that_are_held_already_or_given_twice():
    """Those on the rim change nothing, and two in the centre count as their mean."""
    case = cone(4)
    problem = p_laplace(4, DISK, [[0, 0], [0.6, 0.8], [0, 0]], [0.5, 0, 1.5], boundary=0)
    assert_honest(case._replace(problem=problem), 1e-2)


@pytest.mark.slow
@pytest.mark.parametrize("p", [1.5, 10])
def test_a_reentrant_corner_and_dead_ends(p):
    problem = p_laplace(p, ELL, density="1 + x", regions=[("hypot(x - 0.8, y - 0.25) <= 0.1", 1), ("y >= 0.9", 0)])
    assert_honest(Case(problem, pr.solve(problem, 1e-5)), 1e-3)


@pytest.mark.parametrize("domain", [DISK, pr.Sphere([0, 0, 0], 1)])
def test_the_kernels_assemble_the_stated_forms(domain):
    p = 3.5
    weak = stated(p_laplace(p, domain, [np.eye(domain.ambient)[0]], [1], "2 + x"))
    space = Space.of_degree(exact_mesh(Geometry(weak.domain, weak.domain.mesh, in_unit_coordinates=True)), 2)
    on = Discretisation(weak, space, 1e-4, 1e-6)
    slopes = Slopes(on, weak.points.tips(weak.domain.mesh, np.ones(weak.domain.mesh.cells.shape, bool)))
    u = np.random.default_rng(0).normal(size=space.N)
    fields = {"a": on.a, "p": p, "u": space.interpolate(u)}
    law = Law(p, flat=1e-9)
    assert slopes.vector(law.flux(slopes.of(u))) == pytest.approx(forms.p_flux.assemble(space, **fields))
    tangent = slopes.matrix(law.tangent(slopes.of(u))) @ np.eye(space.N)
    assert tangent == pytest.approx(forms.p_tangent.assemble(space, **fields).toarray(), abs=1e-9)


TWO = ([[0.3, 0.4], [0.7, 0.6]], [1, 0])
REFUSED = {
    "only for p > 2, and p is 2": lambda: p_laplace(2, SQUARE, *TWO),
    "the other labels alone": lambda: p_laplace(1.5, SQUARE, *TWO, boundary=0),
    "from 1.5 to 10, not 11": lambda: p_laplace(11, SQUARE, *TWO),
    "from 1.5 to 10, not 1.4": lambda: p_laplace(1.4, SQUARE, boundary="x"),
    "not in solids": lambda: p_laplace(4, CUBE, boundary="x"),
    "where the density vanishes": lambda: p_laplace(4, SQUARE, [[0, 0.5], [0.5, 0.5]], [1, 0], "x"),
    "tends to another limit": lambda: p_laplace(4, SQUARE, *TWO, "where(x > 0.5, 2, 1)", name="game"),
    "Smooth the jump": lambda: p_laplace(
        3, INTERVAL, [0.1, 0.9], [1, 0], lambda points: 1.0 + (points[:, 0] > 0.4321), name="game"
    ),
    "Lipschitz learning. If you know it, give the problem an `exact`": lambda: pr.Problem(
        SQUARE, method="lipschitz", boundary="x"
    ),
    "eikonal equation. If you know it, give the problem an `exact`": lambda: pr.Problem(
        SQUARE, method="eikonal", boundary=0
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(pr.InputError, match=message):
        pr.solve(REFUSED[message]())


def test_a_point_on_a_jump_that_no_mesh_follows_is_refused():
    """For p near 2, its capacity would depend on the side to which rounding puts it."""
    problem = p_laplace(2.2, SQUARE, *TWO, lambda points: np.where(points[:, 0] > 0.3, 2.0, 1.0))
    with pytest.raises(pr.ConvergenceError, match="more digits of the labelled point"):
        pr.solve(problem, 1e-2)


@pytest.mark.parametrize(
    ("method", "is_taken"), [("lipschitz", True), (pr.Method("game", p=50), True), (pr.Method("game", p=4), False)]
)
def test_a_formula_serves_the_graph_s_limit_if_nothing_else_can(method, is_taken):
    problem = pr.Problem(SQUARE, None, "1 + y", method=method, boundary="x", exact="x")
    assert pr.solve(problem)([[0.3, 0.5]]) == pytest.approx(0.3)
    assert (exact_for(problem, KNN, is_only_limit=True) is not None) == is_taken
