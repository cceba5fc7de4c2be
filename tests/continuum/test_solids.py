"""Solids with thin walls or many re-entrant edges, against series and against the planar problem."""

import numpy as np
import pytest
from exact import exponential_box, relative_l1
from scipy.special import k0

import poissonref as pr
from poissonref.continuum.adapt.grading import finer
from poissonref.continuum.adapt.junctions import find_junctions
from poissonref.continuum.adapt.subtracting import SubtractingAttempt
from poissonref.continuum.elements.mapping import Geometry
from poissonref.continuum.elements.mesh import exact_mesh
from poissonref.continuum.elements.space import Space
from poissonref.continuum.equation import Equation
from poissonref.continuum.evaluation.computed import ComputedSolution
from poissonref.continuum.singular import thin_walls
from poissonref.continuum.solver import system, thin_cells

L_OUTLINE = [[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]
L_SHAPE = pr.Polygon(L_OUTLINE)


def extruded(plan, height, layers=1):
    """The prism over a planar domain's own mesh."""
    base = plan.from_unit(plan.mesh.points)
    points = np.vstack([np.column_stack([base, np.full(len(base), z)]) for z in np.linspace(0, height, layers + 1)])
    prisms = np.hstack([plan.mesh.cells, plan.mesh.cells + len(base)])
    cells = prisms[:, [[0, 1, 2, 3], [1, 2, 3, 4], [2, 3, 4, 5]]].reshape(-1, 4)
    return pr.Mesh(points, np.vstack([cells + layer * len(base) for layer in range(layers)]))


def plate_with_a_hole(facets):
    """An L with a faceted hole, which has one sharp corner and many blunt ones."""
    angles = 2 * np.pi * np.arange(facets) / facets
    hole = 0.5 + 0.25 * np.column_stack([np.cos(angles), np.sin(angles)])
    return pr.Polygon(L_OUTLINE, [hole])


@pytest.mark.parametrize("depths", [(0.3, 0.5), (0, 1)], ids=["inside", "on the sides"])
def test_a_thin_slab_meets_its_series_on_few_cells(depths):
    sides = (2, 1, 0.01)
    sources = pr.Sources([[0.5, 0.4, depths[0] * sides[2]], [1.4, 0.7, depths[1] * sides[2]]], [1, -1])
    problem = pr.Problem(extruded(pr.Box([0, 0], sides[:2]), sides[2]), sources, "exp(x/2)")
    reference = pr.solve(problem, 1e-3)
    x = problem.sample(2000)
    x = x[(abs(x[:, :1] - sources.points[:, 0]) > 0.03).all(axis=1)]
    assert relative_l1(reference(x), exponential_box(x, sources, sides, 0.5)) < reference.error_estimate
    assert reference.to_skfem()[0].nelems < 500


def test_a_thin_plate_has_the_planar_solution_away_from_its_sources(tmp_path):
    thickness = 0.01
    planar = pr.Problem(L_SHAPE, pr.Sources([[1.6, 0.4], [0.3, 1.5]], [1, -1]))
    sources = pr.Sources(np.column_stack([planar.sources.points, [0.005, 0.004]]), [1, -1])
    plate = pr.Problem(extruded(L_SHAPE, thickness), sources)
    reference = pr.solve(plate, 1e-3)
    x = plate.sample(5000)
    assert relative_l1(reference(x), thickness * pr.solve(planar)(x[:, :2])) < reference.error_estimate

    reference.save(tmp_path / "plate.npz")
    assert np.array_equal(pr.Reference.load(tmp_path / "plate.npz")(x), reference(x))


@pytest.mark.parametrize("tol", [1e-2, 1e-3])
@pytest.mark.parametrize("depth", [0, 0.07], ids=["at its end", "along it"])
def test_a_source_on_a_reentrant_edge_meets_the_series_in_the_height(depth, tol):
    """The mean over the height is planar. Each other mode is that of a wedge, since it dies before the next wall."""
    height = 0.25
    sources = pr.Sources([[1, 1, depth], [2, 0, 0.1]], [1, -1])
    prism = pr.Problem(extruded(L_SHAPE, height), sources)
    x = prism.sample(3000)
    exact = height * pr.solve(pr.Problem(L_SHAPE, pr.Sources(sources.points[:, :2], [1, -1])))(x[:, :2])
    waves = np.pi * np.arange(1, 200)[:, None] / height
    for z, strength in zip(sources.points, [1 / (1.5 * np.pi), -1 / (0.5 * np.pi)], strict=True):
        modes = np.cos(waves * z[2]) * np.cos(waves * x[:, 2]) * k0(waves * np.hypot(*(x - z)[:, :2].T))
        exact += prism.domain.measure**2 * strength * 2 / height * modes.sum(axis=0)
    reference = pr.solve(prism, tol)
    assert relative_l1(reference(x), exact) < reference.error_estimate


@pytest.mark.parametrize("height", [-0.5, -0.1, 0.0, 0.3])
def test_lumped_images_have_the_potential_of_the_whole_row(height):
    heights, counts = thin_walls._lumped_images(thin_walls._Wall(np.eye(3)[2], 1.0, height), length=50)
    k = np.r_[-80:0, 1:81]
    row = k + (-1.0) ** k * height
    assert [counts @ heights**power for power in range(3)] == pytest.approx(
        [(row**power).sum() for power in range(3)], abs=1e-6
    )
    r = np.geomspace(0.1, 100, 20)[:, None]
    assert 1 / np.hypot(r, heights) @ counts == pytest.approx((1 / np.hypot(r, row)).sum(axis=1), rel=0.01)


def test_no_image_lies_in_another_part_of_the_solid():
    """A channel with two thin flanges, one above the other."""
    outline = [[0, 0], [2, 0], [2, 0.01], [0.01, 0.01], [0.01, 0.05], [2, 0.05], [2, 0.2], [0, 0.2]]
    channel = extruded(pr.Polygon(outline), 2)
    problem = pr.Problem(channel, pr.Sources([[1.2, 0.004, 0.7], [1, 0.1, 1]], [1, -1]))
    plain = Equation(problem, 0, "biweight")
    images = thin_walls.with_rows_of_images(plain).terms.centres[len(plain.terms.centres) :]
    assert len(images) > 4
    assert channel.find(images).distance.min() > 0


def test_flat_cells_take_few_steps(monkeypatch):
    problem = pr.Problem(extruded(L_SHAPE, 0.01), pr.Measure(density="x - y"))
    equation = Equation(problem, 0, "biweight")
    mesh = problem.domain.mesh.even(100)
    monkeypatch.setattr(system, "_STEPS", 15)
    assert SubtractingAttempt(equation, mesh, 4, 1e-4, 1e-6, 0.0).estimate < 0.1
    monkeypatch.setattr(thin_cells, "_FLAT", np.inf)
    with pytest.raises(pr.ConvergenceError):
        SubtractingAttempt(equation, mesh, 4, 1e-4, 1e-6, 0.0)


def test_faces_are_kept_only_while_the_factors_fit(monkeypatch):
    slab = extruded(L_SHAPE, 0.01)
    space = Space.of_degree(exact_mesh(Geometry(slab, slab.mesh.even(100), in_unit_coordinates=True)), 4)
    assert thin_cells.faces_to_keep(space).any()
    monkeypatch.setattr(thin_cells, "_MOST_FILL", 1000)
    assert thin_cells.faces_to_keep(space) is None


def test_blunt_and_sharp_edges_together_have_the_planar_solution():
    plan = plate_with_a_hole(12)
    source = pr.Measure(density="x - y")
    solid = pr.Problem(extruded(plan, 0.4), source)
    reference = pr.solve(solid, 3e-4)
    x = solid.sample(5000)
    planar = 0.4**2 * pr.solve(pr.Problem(plan, source))(x[:, :2])
    assert relative_l1(reference(x), planar) < reference.error_estimate


@pytest.mark.parametrize("degree", [4, 5])
def test_judging_each_edge_by_its_own_angle_lowers_the_estimate_and_keeps_it_honest(degree, monkeypatch):
    plan = plate_with_a_hole(12)
    source = pr.Measure(density="x - y")
    solid = pr.Problem(extruded(plan, 0.4), source)
    equation = Equation(solid, 0, "biweight")
    attempt = SubtractingAttempt(equation, solid.domain.mesh, degree, 1e-6, 1e-8, 0.0)
    reference = pr.Reference(solid, ComputedSolution(solid.domain, attempt.solution), 1, 0, "biweight", 1)
    x = solid.sample(5000)
    assert relative_l1(reference(x), 0.4**2 * pr.solve(pr.Problem(plan, source))(x[:, :2])) < attempt.estimate

    monkeypatch.setattr("poissonref.continuum.adapt.attempt._FEW_SHARP", 0)
    assert attempt.estimate < SubtractingAttempt(equation, solid.domain.mesh, degree, 1e-6, 1e-8, 0.0).estimate


def test_a_slab_of_slightly_flat_cells_has_no_needles():
    """To factorise them would be to factorise the whole solid."""
    plate = pr.Box([0, 0, 0], [1, 1, 0.02], periodic=True)
    assert (plate.mesh.sizes > 4 * plate.mesh.lengths.min(axis=1)).all()
    space = Space.of_degree(exact_mesh(Geometry(plate, plate.mesh, in_unit_coordinates=True)), 2)
    assert not thin_cells.find_needles(space).any()


def test_factorising_the_needles_saves_steps(monkeypatch):
    problem = pr.Problem(extruded(L_SHAPE, 1), pr.Measure(density="x - y"))
    equation = Equation(problem, 0, "biweight")
    mesh = problem.domain.mesh
    for _ in range(2):
        everywhere = np.full(len(mesh), 30.0)
        mesh = finer(equation, mesh, find_junctions(equation, mesh), everywhere, np.full(len(mesh), 1e9), 4, np.inf)
    monkeypatch.setattr(system, "_DIRECT", (0, 0, 0))
    steps = []
    precondition = system.System.precondition
    monkeypatch.setattr(system.System, "precondition", lambda *given: steps.append(1) or precondition(*given))

    estimate = SubtractingAttempt(equation, mesh, 3, 1e-4, 1e-7, 0.0).estimate
    with_needles = len(steps)
    steps.clear()
    monkeypatch.setattr(thin_cells, "_NEEDLE", np.inf)
    assert SubtractingAttempt(equation, mesh, 3, 1e-4, 1e-7, 0.0).estimate == pytest.approx(estimate, rel=0.05)
    assert with_needles < 0.9 * len(steps)
