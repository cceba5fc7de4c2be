"""The factorisation in panels, the shared rule near many sources, and the rounds that refinement takes."""

import numpy as np
import pytest
from exact import relative_l1, unit_ball

import poissonref as pr
from poissonref.base.compiled import limit_threads
from poissonref.continuum.adapt.junctions import find_junctions
from poissonref.continuum.adapt.subtracting import SubtractingAttempt
from poissonref.continuum.assembly import crowds
from poissonref.continuum.assembly.discrete import weak_form
from poissonref.continuum.elements.mapping import Geometry
from poissonref.continuum.elements.mesh import exact_mesh
from poissonref.continuum.elements.space import Space
from poissonref.continuum.equation import Equation
from poissonref.continuum.singular.potential import make_patches
from poissonref.continuum.solver.panels import Panels

DOMAINS = {
    "disk": pr.Ball([0, 0], 1),
    "sphere": pr.Sphere([0, 0, 0], 1),
    "torus": pr.Box([0, 0], [1, 1], periodic=True),
    "hole": pr.Polygon([[0, 0], [2, 0], [2, 1], [0, 1]], holes=[[[0.5, 0.3], [1.2, 0.4], [0.9, 0.7]]]),
}


def space_on(domain, cells, degree):
    return Space.of_degree(exact_mesh(Geometry(domain, domain.mesh.even(cells), in_unit_coordinates=True)), degree)


@pytest.mark.parametrize("degree", [4, 7])
@pytest.mark.parametrize("name", DOMAINS)
def test_panels_invert_the_sum_of_any_cell_matrices(name, degree):
    """No conjugate gradients follow here, which would hide a wrong factor."""
    rng = np.random.default_rng(degree)
    space = space_on(DOMAINS[name], 30, degree)
    roots = rng.normal(size=(space.nelems, 2 * space.Nbfun, space.Nbfun))
    roots -= roots.mean(axis=2, keepdims=True)
    stiffness = 10 ** rng.uniform(-2, 2, (space.nelems, 1, 1)) * roots.mT @ roots
    leaks = rng.random(space.N) * (rng.random(space.N) < 0.1)
    x = rng.normal(size=(space.N, 3))
    loads = space.add_up(stiffness @ x[space.cell_dofs]) + leaks[:, None] * x
    assert Panels(space, stiffness, leaks).solve(loads) == pytest.approx(x, abs=1e-9)


@pytest.mark.parametrize(("dim", "count", "accuracy"), [(2, 100, 1e-9), (3, 8, 1e-5)])
def test_the_shared_rule_gives_the_load_of_the_polar_rules(dim, count, accuracy, monkeypatch):
    rng = np.random.default_rng(dim)
    sources = pr.Sources.from_classes(rng.random((count, dim)), np.arange(count) % 3)
    equation = Equation(pr.Problem(pr.Box([0] * dim, [1] * dim), sources, "exp(x - y)"), 0, "biweight")
    space = space_on(equation.domain, 48, 4)
    patches = make_patches(space.subdivision, equation.terms.centres, equation.reaches)
    shared = weak_form(equation, space, patches, accuracy)
    monkeypatch.setattr(crowds, "_CROWD", np.inf)
    polar = weak_form(equation, space, patches, accuracy)
    assert 0 < abs(shared.load - polar.load).max() < 10 * accuracy
    assert shared.singular_mean == pytest.approx(polar.singular_mean, abs=10 * accuracy)


@pytest.fixture
def rounds(monkeypatch):
    made = []
    solve = SubtractingAttempt._solve
    monkeypatch.setattr(SubtractingAttempt, "_solve", lambda *given: made.append(1) or solve(*given))
    return made


def test_an_atom_just_inside_a_curved_wall_takes_two_rounds(rounds):
    problem = pr.Problem(DOMAINS["disk"], pr.Sources([[0.5988, -0.7984], [-0.2, 0.3]], [1, -1]))
    x = problem.sample(2000)
    assert relative_l1(pr.solve(problem, 1e-8)(x), unit_ball(x, problem.sources)) < 1e-8
    assert len(rounds) == 2


def test_blunt_corners_take_two_rounds(rounds):
    turns = 2 * np.pi * np.arange(32) / 32
    polygon = pr.Polygon(np.column_stack([np.cos(turns), np.sin(turns)]))
    pr.solve(pr.Problem(polygon, pr.Sources([[0.3, 0.1], [-0.4, -0.2]], [1, -1])), 1e-7)
    assert len(rounds) == 2


def junctions_of(density):
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Sources([[0.45, 0.5], [0.85, 0.2]], [1, -1]), density).fitted
    return find_junctions(Equation(problem, 0.0, "biweight"), problem.domain.mesh)


@pytest.mark.parametrize("radius", [0.15, 0.2, 0.25, 0.3])
def test_a_smooth_jump_has_no_junction(radius):
    assert not len(junctions_of(f"where((x - 0.4)^2 + (y - 0.55)^2 < {radius}^2, 4, 1)").cells)


def test_the_mild_corner_of_a_jump_is_a_junction():
    """A right angle with coefficients in the ratio K has cos(πλ/2) = (K − 1) / 2(K + 1)."""
    powers = junctions_of("where(x < 0.3 and y < 0.4, 1.5, 1)").powers
    assert len(powers)
    assert powers == pytest.approx(2 / np.pi * np.arccos(1.25 / 6.5), abs=0.04)


def test_a_solve_does_not_depend_on_the_threads():
    problem = pr.Problem(
        DOMAINS["disk"], pr.Sources([[0.5, 0.1], [-0.2, 0.3]], [1, -1]), "where(x < 0 < y, 3, 1 + x/2)"
    )
    x = problem.sample(200)
    results = []
    for count in (1, 2):
        with limit_threads(count):
            reference = pr.solve(problem, 1e-5)
        results.append([reference.error_estimate, *reference(x)])
    assert results[0] == results[1]


def test_a_fan_of_very_many_triangles_is_solved():
    """The polygon is within 2·10⁻⁶ of the disk. The fill along its rim is too faint for `Panels` to find."""
    count = 1500
    rim = np.arange(count)
    turns = 2 * np.pi * rim / count
    points = np.vstack([np.column_stack([np.cos(turns), np.sin(turns)]), [0, 0]])
    fan = pr.Mesh(points, {"triangle": np.column_stack([rim, np.roll(rim, 1), np.full(count, count)])})
    problem = pr.Problem(fan, pr.Sources([[0.3, 0.1], [-0.4, 0.2]], [1, -1]))
    x = problem.sample(1000)
    assert relative_l1(pr.solve(problem, 1e-4)(x), unit_ball(x, problem.sources)) < 1e-4
