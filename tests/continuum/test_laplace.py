"""The limit of Laplace learning and WNLL, against oracles and closed forms."""

import math

import meshio
import numpy as np
import pytest
from method_cases import (
    CUBE,
    INTERVAL,
    SQUARE,
    Case,
    annulus,
    assert_honest,
    bump_on_a_side,
    caps,
    harmonic,
    laplace,
    oracle,
    slab_in_a_box,
    stepped_disk,
    strips,
    valleys,
    wedge,
)

import poissonref as pr
from poissonref.continuum.methods.laplace import Laplace


@pytest.mark.parametrize("name", ["laplace_boundary", "laplace_regions"])
def test_the_oracles(name):
    problem, table = oracle(name)
    reference = pr.solve(problem, 1e-7)
    assert abs(reference(table[:, :2]) - table[:, 2]).sum() < reference.error_estimate * abs(table[:, 2]).sum()
    assert reference.error_estimate <= 1e-7


def across_a_seam():
    """On a torus, u rises between the strips and falls again across the seam."""
    torus = pr.Box([0, 0], [1, 1], periodic=True)
    problem = laplace(torus, regions=[("0.1 <= x <= 0.2", 0), ("0.5 <= x <= 0.8", 1)])
    return Case(problem, lambda p: np.interp(p[:, 0], [0.1, 0.2, 0.5, 0.8], [0, 0, 1, 1], period=1))


def folded_sheet():
    """A surface of two flat halves, on which u is linear in the length along it."""
    corners = [[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 0], [4, 0, 4], [4, 1, 4]]
    sheet = pr.Mesh(corners, [[0, 1, 2], [1, 2, 3], [2, 3, 4], [3, 4, 5]])
    problem = laplace(sheet, regions=[("x <= 0.5", 1), ("z >= 2", 4)])
    return Case(problem, lambda p: np.interp(p[:, 0], [0.5, 1, 2.5], [1, 1.5, 4]))


CASES = {
    "interval": (lambda: strips(INTERVAL, 0.2, 0.7, 2), 1e-10),
    "another limit": (lambda: strips(SQUARE, 0.2, 0.7, 3, power=0.5), 1e-8),
    "cube": (lambda: strips(CUBE, 0.2, 0.7, 2), 1e-4),
    "tiny region": (lambda: annulus(1e-4), 1e-5),
    "far and large": (lambda: annulus(20, (300, -100), 50, power=-0.7), 1e-9),
    "mixed corner": (lambda: wedge(3.0), 1e-6),
    "mixed corner, loosely": (lambda: wedge(2.0), 1e-2),
    "label that jumps": (lambda: stepped_disk(0.3), 1e-6),
    "region on a labelled boundary": (lambda: slab_in_a_box(0.25), 1e-5),
    "valleys on a curve": (lambda: valleys(INTERVAL, 1e-10), 1e-8),
    "valleys in the plane": (lambda: valleys(SQUARE, 1e-9), 1e-8),
    "ball": (lambda: harmonic(pr.Ball([0, 0, 0], 1), "x*y + z", lambda x, y, z: x * y + z), 1e-3),
    "caps": (lambda: caps(0.999, 0.0, (0.6, 0, 0.8), (3, -2, 10), 5.0), 1e-5),
    "torus": (across_a_seam, 1e-8),
    "surface": (folded_sheet, 1e-8),
}


@pytest.mark.parametrize("name", CASES)
def test_closed_forms(name):
    make, tol = CASES[name]
    assert_honest(make(), tol)


@pytest.mark.parametrize(("angle", "power"), [(math.pi, 0.5), (2.0, math.pi / 4), (0.6, math.pi / 1.2)])
def test_a_mixed_corner_has_its_power(angle, power):
    region = "x <= 0 and y <= 0" if angle == math.pi else f"{math.cos(angle)}*y >= {math.sin(angle)}*x"
    corners = [[-1, -1], [0, -1], [0, 0], [1, 0], [1, 1], [-1, 1]] if angle == math.pi else None
    domain = pr.Polygon(corners) if corners else pr.Box([-1, 0], [1, 1])
    weak = Laplace(laplace(domain, regions=[(region, 1)]))
    ends, powers = weak.hinges
    at_origin = np.linalg.norm(weak.domain.from_unit(weak.domain.mesh.points[ends[:, 0]]), axis=1) < 1e-9
    assert powers[at_origin].min() == pytest.approx(power, rel=0.01)


@pytest.mark.slow
def test_a_narrow_label_is_found():
    assert_honest(bump_on_a_side(0.37, 1e-4), 1e-2)


def test_a_density_that_no_mesh_follows_is_counted():
    def density(points):
        return np.where(points[:, 0] < 0.4321, 1.0, 3.0)

    problem = laplace(SQUARE, density, regions=[("x <= 0.1", 0), ("x >= 0.9", 1)])
    resistances = np.cumsum([0, 0.3321, 0.4679 / 9])
    assert_honest(Case(problem, lambda p: np.interp(p[:, 0], [0.1, 0.4321, 0.9], resistances / resistances[-1])), 0.03)


@pytest.mark.parametrize("method", ["laplace", "wnll"])
def test_points_hold_on_a_curve(method):
    angles = np.array([0.3, 2.0, 4.5])
    labels = pr.Sources.from_labels(np.column_stack([np.cos(angles), np.sin(angles)]), [1.0, -2.0, 0.5])
    problem = pr.Problem(pr.Sphere([0, 0], 1), labels, method=method)

    def truth(points):
        return np.interp(np.arctan2(points[:, 1], points[:, 0]), angles, [1, -2, 0.5], period=2 * math.pi)

    assert_honest(Case(problem, truth), 1e-9)


def test_points_regions_and_the_boundary_mix_on_a_curve():
    labels = pr.Sources.from_labels([0.2], [3.0])
    problem = laplace(INTERVAL, sources=labels, boundary="x", regions=[("0.5 <= x <= 0.6", "-x")])
    assert_honest(Case(problem, lambda p: np.interp(p[:, 0], [0, 0.2, 0.5, 0.6, 1], [0, 3, -0.5, -0.6, 1])), 1e-9)


@pytest.fixture(scope="module")
def three_classes():
    """Two of the regions touch, so the solution jumps between them."""
    insides = {"b": "x <= 0.2 and y < 0.5", "a": "x <= 0.2 and y >= 0.5", "c": "hypot(x - 0.9, y - 0.5) <= 0.2"}
    regions = [pr.Region(inside, class_name=name) for name, inside in insides.items()]
    return pr.solve(pr.Problem(SQUARE, method="laplace", regions=regions), 1e-5)


def test_classes_share_the_whole(three_classes):
    points = three_classes.problem.sample(500)
    values = three_classes(points)
    assert values.sum(axis=1) == pytest.approx(1, abs=1e-6)
    assert abs(values[:, 0] - three_classes(points * [1, -1] + [0, 1])[:, 1]).mean() < 1e-5
    assert three_classes([[0.199, 0.5001], [0.199, 0.4999]]) == pytest.approx(np.eye(3)[:2], abs=1e-12)


def test_it_is_an_ordinary_reference(three_classes, tmp_path):
    points = np.vstack([three_classes.problem.sample(100), [[0.1, 0.5001], [0.1, 0.4999]]])
    three_classes.save(tmp_path / "u.npz")
    opened = pr.Reference.load(tmp_path / "u.npz")
    assert np.array_equal(opened(points), three_classes(points))
    assert opened.problem.sources.classes == ("a", "b", "c")
    assert list(map(repr, opened.problem.regions)) == list(map(repr, three_classes.problem.regions))

    basis, remainder, rest = three_classes.to_skfem()
    assert basis.probes(points.T) @ remainder + rest(points) == pytest.approx(three_classes(points), abs=1e-10)
    assert three_classes.norm(1) == pytest.approx(1, abs=1e-5)
    three_classes.save(tmp_path / "u.vtu")
    assert {"u_a", "u_b", "u_c"} <= set(meshio.read(tmp_path / "u.vtu").point_data)


def test_the_gradient_and_a_saved_boundary(tmp_path):
    pr.solve(laplace(pr.Box([2, 1], [5, 2]), boundary="x^2 - y^2")).save(tmp_path / "u.npz")
    opened = pr.Reference.load(tmp_path / "u.npz")
    assert opened.problem.boundary.texts == "x^2 - y^2"
    assert opened.gradient([[3, 1.5]]) == pytest.approx(np.array([[6, -3]]))


POINT = pr.Sources.from_labels([[0.5, 0.5], [0.6, 0.6]], [1.0, 0.0])
REFUSED = {
    "tends to a constant": lambda: laplace(SQUARE, sources=POINT),
    "for the other labels alone": lambda: laplace(SQUARE, sources=POINT, boundary=0),
    "tends slowly to a constant": lambda: pr.Problem(SQUARE, POINT, method="wnll"),
    "holds no part": lambda: laplace(SQUARE, regions=[("x <= 0.1", 0), ("x >= 1", 1)]),
    "too narrow for any mesh": lambda: laplace(SQUARE, regions=[("x <= 0.1 or hypot(x - 0.6, y - 0.3) <= 1e-8", 0)]),
    "has a part at": lambda: laplace(
        pr.Sphere([0, 0, 0], 1), regions=[("z > 0.5 or hypot(x - 0.6, y - 0.8, z) < 1e-9", 0)]
    ),
    "different labels": lambda: laplace(SQUARE, regions=[("x <= 0.500001", 0), ("x >= 0.5", 1)]),
    "labelled point at .* vanishes": lambda: laplace(INTERVAL, "x", sources=pr.Sources.from_labels([0, 1], [1.0, 0.0])),
    "jumps along the boundary itself": lambda: laplace(SQUARE, boundary="where(x <= 0, 1, 0)"),
    "vanishes along the labelled boundary": lambda: laplace(SQUARE, "x", boundary="y"),
    "must be finite": lambda: laplace(SQUARE, boundary="1/x"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(pr.InputError, match=message):
        pr.solve(REFUSED[message]())


def test_a_region_that_no_mesh_follows_is_refused():
    with pytest.raises(pr.ConvergenceError, match="no mesh follows the borders"):
        pr.solve(laplace(CUBE, boundary=0, regions=[("hypot(x - 0.5, y - 0.5, z - 0.5) <= 0.2 and z < 0.6", 1)]))


def test_regions_with_different_labels_may_meet_in_a_cusp():
    regions = [("hypot(x - 0.3, y - 0.5) <= 0.2", 1), ("hypot(x - 0.7, y - 0.5) <= 0.2", 0)]
    reference = pr.solve(laplace(SQUARE, regions=regions), 1e-5)
    assert reference([[0.5, 0.1], [0.5, 0.55]]) == pytest.approx(0.5, abs=1e-4)


def test_a_radius_is_refused():
    with pytest.raises(pr.InputError, match="has none"):
        pr.solve(laplace(SQUARE, boundary="x"), radius=0.1)
