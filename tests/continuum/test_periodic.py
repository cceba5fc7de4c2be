"""References on periodic boxes, against oracles, closed forms, reflections of plain boxes, and shifts."""

import itertools
import pickle

import meshio
import numpy as np
import pytest
import skfem
from exact import ORACLES
from matplotlib.figure import Figure
from scipy.integrate import cumulative_simpson
from skfem.models import laplace, mass

import poissonref as pr
from poissonref.continuum.elements.mapping import Geometry
from poissonref.continuum.elements.mesh import exact_mesh
from poissonref.continuum.elements.space import Space
from poissonref.continuum.separable.solve import solve as solve_separably

TORUS = pr.Box([0, 0], [1, 1], periodic=True)
SHIFT = np.array([0.37, 0.11])
X = "where(x < 0.37, x + 0.63, x - 0.37)"  # The coordinates before that shift.
Y = "where(y < 0.11, y + 0.89, y - 0.11)"


def error(values, truth):
    return abs(values - truth).mean() / abs(truth).mean()


def points_of(box):
    return box.uniform_points(3000, np.random.default_rng(0))


@pytest.mark.parametrize("name", ["torus2_uniform", "torus2_diagonal"])
@pytest.mark.parametrize("tol", [1e-3, 1e-8])
def test_the_oracles(name, tol):
    table = np.loadtxt(ORACLES / "dimensions" / f"{name}.csv", delimiter=",", skiprows=1)
    reference = pr.solve(pr.Problem.load(ORACLES / "dimensions" / f"{name}.toml"), tol)
    assert error(reference(table[:, :2]), table[:, 2]) <= reference.error_estimate <= tol


@pytest.mark.parametrize(
    ("dim", "density", "tol"),
    [
        (1, "exp(sin(pi*x))", 1e-9),
        (2, "exp(sin(pi*x)) * (3 + cos(4*pi*y/3))", 1e-6),
        pytest.param(3, None, 1e-4, marks=pytest.mark.slow),
        pytest.param(3, "(3 + sin(pi*x)) * (4 + cos(2*pi*z))", 1e-3, marks=pytest.mark.slow),
    ],
)
def test_the_separable_reference_agrees_on_tori(dim, density, tol):
    box = pr.Box([-1, 2, 0][:dim], [1, 3.5, 1][:dim], periodic=True)
    labels = np.array([[1, 2, 1], [0.3, 3.499, 0.5], [-0.4, 2.7, 0.01]])[:, :dim]
    problem = pr.Problem(box, pr.Sources.from_classes(labels, ["a", "b", "c"]), density)
    x = points_of(box)[:300]
    reference = pr.solve(problem, tol)
    assert error(reference(x), solve_separably(problem, 1e-10, 0, "biweight")(x)) < tol


@pytest.mark.parametrize("place", [0, 1, 0.999, -2.25])
def test_the_circle_has_a_parabola(place):
    reference = pr.solve(pr.Problem(pr.Box([0], [1], periodic=True), pr.Measure([place], [1], rho=-1)), 1e-11)
    x = np.linspace(-1, 2, 300) + 0.002
    t = (x - place) % 1
    assert error(reference(x), (t * t - t + 1 / 6) / 2) < 1e-11
    assert reference.gradient(x)[:, 0] == pytest.approx(t - 0.5, abs=1e-7)


def test_mollifiers_across_a_seam_at_which_the_density_jumps():
    problem = pr.Problem(pr.Box([2], [4], periodic=True), pr.Sources([2.1, 3.5], [1, -1]), "x")
    x = np.linspace(2, 4, 40_001)

    def integral(f):
        return cumulative_simpson(f, x=x, initial=0)

    def bump(centre):
        t = ((x - centre + 1) % 2 - 1) / 0.7
        return np.maximum(1 - t * t, 0) ** 2 * 15 / 16 / 0.7

    a = (x / 6) ** 2
    flux = -integral(bump(2.1) - bump(3.5))
    u = integral((flux - integral(flux / a)[-1] / integral(1 / a)[-1]) / a)
    u -= integral(a * u)[-1] / integral(a)[-1]
    assert error(pr.solve(problem, 1e-8, radius=0.7)(x), u) < 1e-8


@pytest.mark.parametrize(
    ("upper", "periodic", "labels", "density", "tol"),
    [
        ([1, 0.7], [True, True], [[1, 0.7], [1 - 1e-7, 1e-3]], "exp(cos(pi*x) * cos(pi*y/0.7))", 1e-6),
        ([1, 0.7], [True, False], [[1, 0.7], [0.999, 1e-3]], "exp(cos(pi*x) + y)", 1e-6),
        ([1, 1], [True, True], [[1, 0.7], [0.3, 0.3]], "where((abs(x) - 1)**2 + (abs(y) - 0.9)**2 < 0.2, 10, 1)", 1e-5),
        ([50, 0.5], [True, True], [[50, 0.2], [0.3, 0.3]], None, 1e-6),
        ([0.5, 0.5, 0.5], [True, True, True], [[0.5, 0.5, 0.5], [0.5, 0, 0.2]], None, 1e-3),
        ([0.5, 0.5, 1], [True, False, False], [[0.5, 0.5, 0], [0.2, 0.1, 0.5]], "where(abs(x) < 0.3, 2, 1)", 1e-2),
    ],
)
def test_a_plain_box_is_half_of_a_symmetric_periodic_one(upper, periodic, labels, density, tol):
    upper = np.array(upper)
    signs = np.array(list(itertools.product(*[(1, -1) if flag else (1,) for flag in periodic])))
    mirrored = pr.Sources((signs[:, None] * labels).reshape(-1, len(upper)), np.tile([1, -1], len(signs)))
    whole = pr.solve(pr.Problem(pr.Box(-upper * periodic, upper, periodic), mirrored, density), tol)
    half = pr.solve(pr.Problem(pr.Box(0 * upper, upper), pr.Sources(labels, [1, -1]), density), tol / 10)
    x = points_of(half.problem.domain)
    assert error(whole(x * signs[-1]), len(signs) ** 2 * half(x)) < whole.error_estimate + half.error_estimate


@pytest.mark.parametrize(
    ("labels", "density", "radius"),
    [
        ([[1e-4, 0.5], [-1e-4, 0.5]], None, 0),
        ([[0, 0], [0.3, 0.99]], "2 + sin(2*pi*{x})", 0.5),
        ([[0, 0.3], [1, 1]], "exp({x} + {y} - 3*{x}*{y})", 0),  # It jumps at both seams.
        ([[0.2, 0.3], [0.6, 0.7]], "where({x}**2 + ({y} - 0.5)**2 < 0.04, 3, 1)", 0),
    ],
)
def test_a_shift_of_everything_changes_nothing(labels, density, radius):
    def solved(shift, x, y):
        problem = pr.Problem(TORUS, pr.Sources(np.add(labels, shift), [1, -1]), density and density.format(x=x, y=y))
        return pr.solve(problem, 1e-5, radius)

    plain = solved(0, "x", "y")
    shifted = solved(SHIFT, X, Y)
    x = points_of(TORUS)
    assert error(plain(x), shifted(x + SHIFT)) < plain.error_estimate + shifted.error_estimate
    assert plain.norm(2) == pytest.approx(shifted.norm(2), rel=1e-4)


def test_a_mollifier_that_a_wall_and_a_seam_cut_keeps_its_mass():
    band = pr.Box([0, 0], [1, 1], periodic=[True, False])
    labels = np.array([[0.02, 0.05], [0.1, 0.7]])
    shift = [0.5, 0]
    at_seam, inside = (pr.solve(pr.Problem(band, pr.Sources(z, [1, -1])), radius=0.2) for z in (labels, labels + shift))
    x = points_of(band)
    assert error(at_seam(x), inside(x + shift)) < 1e-6


def test_a_polyline_may_run_across_a_seam():
    once_around = pr.Measure(polylines=[([[0.3, 0.2], [1.3, 1.2]], 1)], rho=-1)
    x = points_of(TORUS)
    t = (x[:, 1] - x[:, 0] + 0.1) % 1
    assert error(pr.solve(pr.Problem(TORUS, once_around), 1e-3)(x), (t * t - t + 1 / 6) / 4) < 1e-3


def test_a_polyline_is_drawn_on_both_sides_of_a_seam():
    problem = pr.Problem(TORUS, pr.Measure(polylines=[([[0.7, 0.2], [1.3, 0.5]], 1)], rho=-1))
    lines = problem.plot(Figure().subplots()).lines
    ends = np.array([line.get_xdata()[[0, -1]] for line in lines])
    assert ends == pytest.approx(np.array([[0.7, 1], [0, 0.3]]), abs=2e-3)


def test_labels_at_both_ends_of_an_axis_are_one():
    problem = pr.Problem(TORUS, pr.Sources([[0, 0.5], [1, 0.5]], [1, -1]))
    assert not pr.solve(problem)(points_of(TORUS)).any()


def test_a_source_on_a_seam_is_a_pole_at_both_ends():
    box = pr.Box([0.1, 0], [0.8, 1], periodic=True)
    reference = pr.solve(pr.Problem(box, pr.Sources([[0.8, 0.5], [0.1, 0]], [1, -1])), 1e-2)
    assert reference([[0.8, 0.5], [0.1, 0.5], [0.8, 1]]).tolist() == [np.inf, np.inf, -np.inf]


def test_a_mollifier_may_not_overlap_itself():
    with pytest.raises(pr.InputError, match=r"Use radius = 0\.5 or less"):
        pr.solve(pr.Problem(TORUS, pr.Sources([[0, 0], [0.5, 0.5]], [1, -1])), radius=0.6)


def test_an_exact_solution_has_its_gradient_on_a_seam():
    problem = pr.Problem(TORUS, pr.Measure(density="4*pi**2 * sin(2*pi*x)"))
    exact = pr.Reference.exact(problem, "sin(2*pi*x)")
    assert exact.gradient([[0, 1], [1, 0.3]]) == pytest.approx(np.array([[2 * np.pi, 0]] * 2), abs=1e-6)
    assert pr.solve(problem).norm(other=exact) < 1e-6


@pytest.mark.parametrize("periodic", [[True], [True, True], [False, True], [True, False, True]])
def test_stock_forms_are_periodic(periodic):
    box = pr.Box([0] * len(periodic), [1] * len(periodic), periodic)
    cells = box.mesh.bisected(np.arange(len(box.mesh)) % 5 == 0)
    mesh = exact_mesh(Geometry(box, cells, in_unit_coordinates=False))
    space = Space.of_degree(mesh, 3)
    wave = space.project(lambda x: np.sin(2 * np.pi * x[-1]))
    rayleigh = wave @ laplace.assemble(space) @ wave / (wave @ mass.assemble(space) @ wave)
    assert rayleigh == pytest.approx(4 * np.pi**2, rel=0.02)
    assert len(mesh.boundary_facets()) == 0 or mass.assemble(space.boundary()).sum() == pytest.approx(2)
    assert (len(mesh.boundary_facets()) == 0) == all(periodic)
    if len(periodic) == 2:
        sides = [skfem.InteriorFacetBasis(mesh, space.elem, side=side).interpolate(wave) for side in (0, 1)]
        assert abs(sides[0] - sides[1]).max() < 1e-12


@pytest.mark.parametrize("density", ["where(hypot(x - 0.1, y - 0.5) < 0.3, 2, 1)", lambda x: 2 + x[:, 0]])
@pytest.mark.slow
def test_a_reference_stays_periodic_in_every_form(density, tmp_path):
    reference = pr.solve(pr.Problem(TORUS, pr.Sources([[1, 0.4], [0.5, 0.99]], [1, -1]), density), 1e-3)
    x = 3 * points_of(TORUS)[:50] - 1
    reference.save(tmp_path / "u.npz")
    for copy in (pr.Reference.load(tmp_path / "u.npz"), pickle.loads(pickle.dumps(reference))):
        assert np.array_equal(copy(x), reference(x))
        assert copy.norm(other=reference) < 1e-12
        basis, remainder, singular = copy.to_skfem()
        assert basis.probes(x.T) @ remainder + singular(x) == pytest.approx(reference(x), abs=1e-12)

    reference.save(tmp_path / "u.vtu")
    grid = meshio.read(tmp_path / "u.vtu")
    corners = grid.points[grid.cells[0].data, :2]
    assert np.linalg.det(corners[:, 1:] - corners[:, :1]).sum() / 2 == pytest.approx(1, rel=1e-3)
