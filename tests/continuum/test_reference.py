"""What a Reference can do: values, gradients, norms and files."""

import json
import math
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import meshio
import numpy as np
import psutil
import pytest
from exact import ORACLES, unit_ball, unit_sphere
from scipy.integrate import quad

import poissonref as pr
from poissonref.geometry.meshing.orienting import oriented

PROBLEM = pr.Problem(pr.Ball([0, 0], 1), pr.Sources([[-0.5, 0], [0.4, 0.6]], [1, -1]))


@pytest.fixture(scope="module")
def reference():
    return pr.solve(PROBLEM, 1e-9)


def test_points_outside_by_rounding_only_are_accepted(reference):
    assert reference([[1 + 1e-12, 0]]) == pytest.approx(reference([[1, 0]]))
    assert reference(np.zeros((0, 2))).shape == (0,)
    with pytest.raises(pr.InputError, match=r"\(1.001, 0\) in row 1 is outside the domain by 0.001"):
        reference([[0, 0], [1.001, 0]])
    with pytest.raises(pr.InputError, match="NaN"):
        reference([[0, np.nan]])
    with pytest.raises(pr.InputError, match="shape"):
        reference(np.zeros((4, 3)))


def test_gradients_against_closed_forms(reference):
    x, step = 0.99 * PROBLEM.sample(300), 1e-6 * np.eye(2)
    truth = [(unit_ball(x + h, PROBLEM.sources) - unit_ball(x - h, PROBLEM.sources)) / 2e-6 for h in step]
    assert reference.gradient(x) == pytest.approx(np.transpose(truth), abs=1e-5)

    sphere = pr.Problem(pr.Sphere([0, 0, 0], 1), pr.Sources([[0, 0, 1], [0.6, 0, -0.8]], [1, -1]))
    x = sphere.sample(300)
    gradient, tangent = pr.solve(sphere, 1e-8).gradient(x), np.cross(x, [1, 2, 3])
    truth = (unit_sphere(x + 1e-6 * tangent, sphere.sources) - unit_sphere(x - 1e-6 * tangent, sphere.sources)) / 2e-6
    assert (gradient * tangent).sum(axis=1) == pytest.approx(truth, abs=1e-3)
    assert abs((gradient * x).sum(axis=1)).max() < 1e-10


@pytest.mark.parametrize(("dim", "p", "gradient"), [(2, 1, False), (2, 7, False), (2, 1.9, True), (3, 2.8, False)])
def test_norms_integrate_the_singularity(dim, p, gradient):
    domain = pr.Ball([0] * dim, 2)
    reference = pr.solve(pr.Problem(domain, pr.Measure([[0] * dim], [1], rho=-1)))
    area = 2 * np.pi * (dim - 1)
    height = domain.measure**2 / area / 2 ** (dim - 2)

    def integrand(t):  # Of the distance over the radius, times a power that cancels the singularity.
        u = t**2 / 2 - np.log(t) - 3 / 4 if dim == 2 else 1 / t + t**2 / 2 - 9 / 5
        return (abs(height * u) ** p + gradient * (height * (1 / t - t) / 2) ** p) * t ** (dim - 1 - power)

    power = dim - 1 - p * (dim - 2 + gradient)
    integral = quad(lambda t: integrand(max(t, 1e-30)), 0, 1, weight="alg", wvar=(power, 0), limit=500)[0]
    assert reference.norm(p, gradient=gradient) == pytest.approx((area * 2**dim * integral) ** (1 / p), rel=5e-5)
    assert reference.norm(2, gradient=True) == np.inf


def test_the_norm_of_a_difference(reference):
    moved = pr.solve(PROBLEM.replace(sources=pr.Sources([[-0.5, 0], [0.4, 0.59]], [1, -1])), 1e-9)
    dipole = pr.solve(PROBLEM.replace(sources=pr.Sources([[0.4, 0.59], [0.4, 0.6]], [1, -1])), 1e-9)
    assert reference.norm(1.5, moved, gradient=True) == pytest.approx(dipole.norm(1.5, gradient=True), rel=1e-5)
    assert reference.norm(2, pr.solve(PROBLEM), gradient=True) < 1e-3
    points, weights = reference.quadrature()
    assert weights.sum() == pytest.approx(np.pi) and abs(weights @ reference(points)) < 1e-7
    with pytest.raises(pr.InputError, match="same domain"):
        reference.norm(1, pr.solve(pr.Problem(pr.Ball([0, 0], 2), PROBLEM.sources)))


def saved_cases():
    yield pr.Problem.load(ORACLES / "lshape.toml"), 0
    yield pr.Problem.load(ORACLES / "sphere_uniform.toml"), 0.1
    classes = pr.Sources.from_classes([[0.1], [0.5], [0.9]], ["é", "<b>", "array"])
    yield pr.Problem(pr.Box([0], [1]), classes, lambda p: 2 + np.sin(9 * p), pr.Limit(1, 1)), 0
    measure = pr.Measure([[0, 0]], [1], lambda p: p[:, 1] ** 3, [([[0, 0.1], [0.2, 0.5]], 1)], rho=-2)
    yield pr.Problem(pr.Ball([0, 0], 1), measure, lambda p: np.exp(p[:, 0])), 0


@pytest.mark.parametrize(("problem", "radius"), list(saved_cases()))
def test_saved_and_pickled_references_are_identical(problem, radius, tmp_path):
    reference, x = pr.solve(problem, 1e-4, radius, (lambda t: 2 - t) if radius else "biweight"), problem.sample(500)
    reference.save(tmp_path / "a.npz")
    pr.Reference.load(tmp_path / "a.npz").save(tmp_path / "b.npz")
    for copy in pr.Reference.load(tmp_path / "b.npz"), pickle.loads(pickle.dumps(reference)):
        assert np.array_equal(copy(x), reference(x)) and np.array_equal(copy.gradient(x), reference.gradient(x))
        assert (copy.tol, copy.radius, copy.error_estimate) == (1e-4, radius, reference.error_estimate)
        assert (copy.problem.limit, copy.problem.sources.classes) == (problem.limit, problem.sources.classes)
        assert copy.problem.density(x) == pytest.approx(problem.density(x), rel=1e-9)
        assert pr.solve(copy.problem, 1e-4, radius, copy.profile)(x) == pytest.approx(reference(x), rel=1e-2, abs=1e-2)


def test_format_1_still_opens():
    reference = pr.Reference.load(ORACLES.parent / "reference-format-1.npz")
    x = reference.problem.sample(2000)
    assert abs(reference(x) - unit_ball(x, PROBLEM.sources)).mean() < 1e-3


def test_damaged_foreign_and_newer_files_are_refused(reference, tmp_path):
    path = tmp_path / "u.npz"
    reference.save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    middle = len(whole) // 2
    for damaged in b"", b"text", whole[:middle], whole[:middle] + bytes(range(64)) + whole[middle + 64 :]:
        path.write_bytes(damaged)
        with pytest.raises(pr.InputError, match="empty|not a whole"):
            pr.Reference.load(path)
    np.savez(path, header=np.array({}, dtype=object))
    with pytest.raises(pr.InputError, match="not a whole"):
        pr.Reference.load(path)
    np.savez(path, **{**arrays, "header": json.dumps({**json.loads(arrays["header"].item()), "version": 99})})
    with pytest.raises(pr.InputError, match="version 99"):
        pr.Reference.load(path)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_file(reference, tmp_path, monkeypatch, failure):
    def fail(stream, **arrays):
        stream.write(b"half")
        raise failure

    (path := tmp_path / "u.npz").write_bytes(b"earlier")
    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises((pr.InputError, KeyboardInterrupt)):
        reference.save(path)
    assert path.read_bytes() == b"earlier" and list(tmp_path.iterdir()) == [path]


def test_vtu_holds_finite_values_under_the_class_names(tmp_path):
    problem = PROBLEM.replace(sources=pr.Sources.from_classes([[0, 0], [0.4, 0.6]], ['"é"', "<b>"]))
    pr.solve(problem).save(tmp_path / "u.vtu")
    grid = meshio.read(tmp_path / "u.vtu")
    x, values = grid.points[:, :2], grid.point_data["u_<b>"]
    assert set(grid.point_data) == {'u_"é"', "u_<b>", "density"} and np.isfinite(values).all()
    assert values[x.any(axis=1)] == pytest.approx(unit_ball(x[x.any(axis=1)], problem.sources)[:, 1], abs=1e-4)


def vtu_of(domain, folder, density=None):
    """The file of a reference that needs no solve."""
    problem = pr.Problem(domain, density=density, method=pr.Method("regression", data="1", tau=1), exact="1")
    pr.solve(problem).save(folder / "u.vtu")
    return meshio.read(folder / "u.vtu")


@pytest.mark.parametrize(("centre", "measure"), [([5, 0], np.pi), ([0, 5, 0], 4 * np.pi / 3)])
def test_vtu_of_a_closed_curve_or_surface_faces_outwards(centre, measure, tmp_path):
    grid = vtu_of(pr.Sphere(centre, 1), tmp_path)
    cones = np.linalg.det(grid.points[grid.cells[0].data, : len(centre)] - centre) / math.factorial(len(centre))
    assert cones.min() > 0 and cones.sum() == pytest.approx(measure, rel=1e-3)


def test_a_band_with_one_side_is_oriented_up_to_one_seam():
    cells = np.sort((np.arange(9)[:, None] + [0, 1, 2]) % 9)  # A strip of an odd number of triangles has a twist.
    turned = oriented(np.random.default_rng(0).random((9, 3)), cells)
    edges = turned[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    assert len(edges) - len(np.unique(edges, axis=0)) == 1


def test_vtu_lies_in_the_plane_of_its_mesh_and_has_clean_jumps(tmp_path):
    plate = pr.Mesh([[0, 0, 7], [1, 0, 7], [1, 1, 7], [0, 1, 7]], {"quad": [[0, 1, 2, 3]]})
    grid = vtu_of(plate, tmp_path, "where(x < 0.5, 3, 1)")
    centres = grid.points[grid.cells[0].data].mean(axis=1)
    assert (grid.points[:, 2] == 7).all()
    assert grid.cell_data["cell_density"][0] == pytest.approx(np.where(centres[:, 0] < 0.5, 1.5, 0.5))


def solved_values(_):
    return pr.solve(PROBLEM)(PROBLEM.sample(40_000))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forked_processes_agree_exactly(capfd):
    expected = solved_values(0)
    capfd.readouterr()  # A solve that has to compile shows its progress.
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(solved_values, range(3)))
    with multiprocessing.get_context("fork").Pool(1) as processes:
        results += processes.map(solved_values, [0])
    assert all(np.array_equal(result, expected) for result in results)
    assert capfd.readouterr().err == ""


def test_the_slope_at_a_source_on_an_end_is_one_sided():
    reference = pr.solve(pr.Problem(pr.Box([0], [1]), pr.Sources([0, 1], [1, -1])))
    assert reference.gradient([0, 0.5, 1])[:, 0] == pytest.approx([-1, -1, -1])


def test_norms_that_cannot_be_resolved_are_refused(reference):
    with pytest.raises(pr.InputError, match="p ≤ 16"):
        reference.norm(40)
    with pytest.raises(pr.InputError, match="re-entrant"):
        pr.solve(pr.Problem.load(ORACLES / "lshape.toml"), 1e-3, radius=0.3).norm(8, gradient=True)


def test_repeated_solves_keep_no_memory():
    def resident_after(count):
        for _ in range(count):
            pr.solve(pr.Problem.load(ORACLES / "lshape.toml"))
        return psutil.Process().memory_info().rss

    settled = resident_after(3)
    assert resident_after(12) < settled + 40e6
