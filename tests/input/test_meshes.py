import pickle

import numpy as np
import pytest
import skfem
from mesh_making import block, dimension, grid
from scipy.spatial import ConvexHull, Delaunay

import poissonref as pr

FIRST_ORDER = ["line", "triangle", "quad", "tetra", "hexahedron", "wedge", "pyramid"]
SECOND_ORDER = ["triangle6", "quad8", "quad9", "tetra10", "hexahedron20", "hexahedron27"]
SECOND_ORDER += ["wedge15", "wedge18", "pyramid13", "pyramid14"]
SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]]


def geometry(domain):
    return domain.to_arrays()


def under_graph(points, height):
    """The unit box mapped to the region between 0 and `height` in its last coordinate."""
    return np.column_stack([points[:, :-1], points[:, -1] * height])


@pytest.mark.parametrize("name", FIRST_ORDER + ["line3"] + SECOND_ORDER)
def test_a_box_with_moved_inner_nodes_is_a_conforming_straight_mesh(name):
    points, cells = grid(name, 3)
    inner = ((points > 0) & (points < 1)).all(axis=1, keepdims=True)
    mesh = pr.Mesh(points + inner * 0.03 * np.sin(5 * points[:, ::-1]), {name: cells})
    dim = dimension(name)
    assert (mesh.dim, mesh.ambient, mesh.measure) == (dim, dim, pytest.approx(1, abs=1e-13))
    assert len(mesh.boundary_facets[0]) == {1: 2, 2: 12, 3: 108}[dim]
    assert not len(geometry(mesh)["control"])


@pytest.mark.parametrize("name", SECOND_ORDER)
def test_a_quadratic_map_is_kept_exactly(name):
    points, cells = grid(name)
    points[:, -1] += 0.3 * points[:, 0] ** 2 + 0.2 * points[:, -1] * points[:, 0]
    mesh = pr.Mesh(points, {name: cells})
    assert mesh.measure == pytest.approx(1.1, abs=1e-12)
    top = np.array([[0.3] * (mesh.dim - 1) + [1 + 0.027 + 0.06]])
    up = 1e-6 * np.eye(mesh.dim)[-1]
    assert mesh.contains(np.concatenate([top - up, top + up])).tolist() == [True, False]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "height", "volume"),
    [
        ("hexahedron", lambda x, y: 1 + x * y, 5 / 4),
        ("pyramid", lambda x, y: 1 + x * y, 5 / 4),
        ("hexahedron20", lambda x, y: 1 + x * x * y, 7 / 6),
        ("pyramid13", lambda x, y: 1 + x * x * y, 7 / 6),
        ("hexahedron27", lambda x, y: 1 + (x * y) ** 2, 10 / 9),
        ("pyramid14", lambda x, y: 1 + (x * y) ** 2, 10 / 9),
    ],
)
def test_warped_faces_keep_their_full_degree(name, height, volume, seed):
    points, cells = grid(name, 2, seed)
    mesh = pr.Mesh(under_graph(points, height(*points.T[:2])), {name: cells})
    assert mesh.measure == pytest.approx(volume, abs=1e-11)


def test_curves_and_warped_surfaces_have_their_true_measure():
    x, cells = grid("line3", 3)
    assert pr.Mesh(np.hstack([x, x**2 / 2]), {"line3": cells}).measure == pytest.approx((2**0.5 + np.arcsinh(1)) / 2)
    points, cells = grid("quad")
    saddle = pr.Mesh(np.column_stack([points, points.prod(axis=1)]), {"quad": cells})
    t, w = np.polynomial.legendre.leggauss(20)
    assert saddle.measure == pytest.approx(w @ np.sqrt(1 + ((t + 1) / 2) ** 2 + ((t[:, None] + 1) / 2) ** 2) @ w / 4)


@pytest.mark.parametrize("name", ["tetra10", "hexahedron20", "wedge18", "pyramid14"])
def test_another_format_s_order_of_middle_nodes_is_recognised(name):
    points, cells = grid(name)
    points[:, 2] += 0.2 * points[:, 2] * points[:, 0]
    cells[:, -2:] = cells[:, [-1, -2]]
    assert pr.Mesh(points, {name: cells}).measure == pytest.approx(1.1, abs=1e-12)


@pytest.mark.parametrize("name", ["line", "triangle", "quad9", "tetra", "hexahedron"])
@pytest.mark.parametrize(
    ("dtype", "noise", "shift"), [(float, 0, 0), (float, 1e-13, 0), (">f4", 1e-7, 0), (float, 0, 1e7)]
)
def test_an_untidy_mesh_equals_the_clean_one(name, dtype, noise, shift):
    rng = np.random.default_rng(1)
    points, cells = grid(name, 3)
    cells = np.concatenate([cells, cells[:2]])
    if name in ("line", "triangle", "tetra"):
        cells = rng.permuted(cells, axis=1)
    soup = points[cells.ravel()] + shift
    soup = np.concatenate([soup + noise * rng.uniform(-1, 1, soup.shape), np.full((1, dimension(name)), 1e12)])
    soup = np.pad(soup, [(0, 0), (0, 3 - dimension(name))], constant_values=7).astype(dtype)
    blocks = [("vertex", [[0]]), ("line", [[0, 1]]), (name, np.arange(cells.size).reshape(cells.shape))]
    mesh = pr.Mesh(soup, blocks)
    assert (mesh.ambient, mesh.measure) == (dimension(name), pytest.approx(1, abs=1e-6))
    assert len(geometry(mesh)["points"]) == 4 ** dimension(name)
    assert not len(geometry(mesh)["control"])


def test_the_dropped_coordinates_are_remembered():
    assert pr.Mesh(SQUARE, [[0, 1, 2]]).dropped == ()
    assert pr.Mesh([[0, 0, 0.3], [1, 0, 0.3], [0, 1, 0.3], [5, 5, 5]], [[0, 1, 2]]).dropped == (0.3,)
    assert pr.Mesh([[0, 2, -1], [1, 2, -1]], [[0, 1]]).dropped == (2, -1)
    assert pr.Mesh([[7, 0, 0], [7, 1, 0], [7, 0, 1]], [[0, 1, 2]]).dropped == ()


def test_the_finest_cells_of_a_graded_mesh_are_not_welded():
    x = np.r_[0, 0.5 ** np.arange(45)[::-1]]
    assert len(geometry(pr.Mesh(x, np.c_[:45, 1:46]))["cells"]) == 45


def test_concave_and_collapsed_cells():
    assert pr.Mesh([[0, 0], [2, 0], [0.5, 0.5], [0, 2]], [[1, 2, 3, 0]]).measure == pytest.approx(1)
    assert pr.Mesh(SQUARE, [[0, 1, 2, 2], [0, 2, 3, 3]]).measure == pytest.approx(1)
    ell = np.array([[2, 0], [2, 1], [1, 1], [1, 2], [0, 2], [0, 0]]) @ [[0.6, 0, 0.8], [0, 1, 0]]
    assert pr.Mesh(ell, {"polygon": [range(6)]}).measure == pytest.approx(3)
    points, wedges = grid("wedge")
    assert pr.Mesh(points, wedges[:, [0, 1, 2, 2, 3, 4, 5, 5]]).measure == pytest.approx(1)
    for name, columns in [("pyramid", [0, 1, 2, 3, 4, 4, 4, 4]), ("tetra", [0, 1, 2, 2, 3, 3, 3, 3])]:
        points, cells = grid(name)
        assert pr.Mesh(points, cells[:, columns]).measure == pytest.approx(1)


def test_a_moebius_strip_needs_no_orientation():
    t, side = np.meshgrid(np.linspace(0, 2 * np.pi, 41), [-0.1, 0.1], indexing="ij")
    radius = 1 + side * np.cos(t / 2)
    points = np.stack([radius * np.cos(t), radius * np.sin(t), side * np.sin(t / 2)], axis=2).reshape(-1, 3)
    mesh = pr.Mesh(points, {"quad": 2 * np.arange(40)[:, None] + [0, 1, 3, 2]})
    assert len(mesh.boundary_facets[0]) == 80


def crossed_diagonals():
    points = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0.5, 0.5, 1], [0.5, 0.5, -1]]
    return points, [[0, 1, 2, 4], [0, 2, 3, 4], [0, 1, 3, 5], [1, 2, 3, 5]]


def overlapping_ramp():
    t = np.linspace(0, 7, 15)
    points = np.stack([r * np.c_[np.cos(t), np.sin(t)] for r in (1, 2)], axis=1).reshape(-1, 2)
    return points, 2 * np.arange(14)[:, None] + [0, 1, 3, 2]


CURVED = [[0, 0], [1, 0], [0, 1], [0.5, 0], [0.55, 0.55], [0, 0.5]]


@pytest.mark.parametrize(
    ("points", "cells", "message"),
    [
        (SQUARE, {}, "empty"),
        ([], [], "empty"),
        (SQUARE, {"vertex": [[0]], "triangle": np.empty((0, 3), int)}, "empty"),
        ([0, 1, 2, 3], [[0, 1], [2, 3]], r"disconnected: it has 2 pieces.*\(0.5\)"),
        (SQUARE, [[0, 1], [0, 2], [0, 3]], r"non-manifold: 3 cells.*\(0, 0\)"),
        (SQUARE + [[2, 1], [2, 2]], [[0, 1, 2], [2, 4, 5]], r"non-manifold.*\(1, 1\)"),
        (SQUARE + [[0.5, 0.5]], [[0, 1, 2], [0, 4, 3], [4, 2, 3]], r"non-conforming.*\(0.5, 0.5\)"),
        (SQUARE + [[0.333333, 0.333334]], [[0, 1, 2], [0, 4, 3], [4, 2, 3]], "non-conforming"),
        (*crossed_diagonals(), "non-conforming"),
        (*overlapping_ramp(), "non-conforming: it overlaps"),
        (CURVED + [[1, 1]], {"triangle6": [range(6)], "triangle": [[1, 2, 6]]}, "non-conforming"),
        (CURVED + [[1, 1]], {"triangle6": [range(6)], "triangle": [[1, 4, 6], [4, 2, 6]]}, "non-conforming"),
        ([[0, 0], [1, 1], [2, 2]], [[0, 1, 2]], r"degenerate.*\(1, 1\)"),
        (SQUARE, [[0, 1, 2], [0, 2, 2]], "degenerate"),
        (SQUARE, [[0, 1, 3, 2]], "degenerate"),
        (SQUARE, [[0, 1, 2], [0, 1, 3]], r"degenerate: it is folded at \(0.5, 0\)"),
        ([0, 2, 1], [[0, 1], [1, 2]], "degenerate"),
        (SQUARE, {"tetra": [[0, 1, 2, 3]]}, "degenerate"),
        ([[1, 1]] * 4, [[0, 1, 2, 3]], "degenerate"),
        (CURVED[:4] + [[0.1, 0.1], [0, 0.5]], [range(6)], "degenerate: the curved cell"),
        (SQUARE, [[1, 2, 4]], "point 4, but there are 4"),
        (SQUARE, [[0, 1, -1]], "point -1"),
        (SQUARE, [[0, 1, 2.5]], "whole numbers"),
        (SQUARE, {"triangel": [[0, 1, 2]]}, "Did you mean 'triangle'"),
        (SQUARE, {"triangle": [[0, 1, 2, 3]]}, "cannot have 4 nodes"),
        (SQUARE, {"triangle9": [[0] * 9]}, "complete cells of one order"),
        ([[0, 0], [1, np.nan], [1, 1]], [[0, 1, 2]], "NaN"),
        ([[0, 0], [1, 1e300], [1, 1]], [[0, 1, 2]], "units"),
    ],
)
def test_refusals_name_the_fault_and_its_place(points, cells, message):
    with pytest.raises(pr.InputError, match=message):
        pr.Mesh(points, cells)


def test_solids_that_touch_along_an_edge_are_non_manifold():
    points, cells = grid("hexahedron", 3)
    box = np.floor(3 * points[cells].mean(axis=1))
    removed = (box == [0, 0, 1]).all(axis=1) | (box == [1, 1, 1]).all(axis=1)
    with pytest.raises(pr.InputError, match="non-manifold"):
        pr.Mesh(points, cells[~removed])


@pytest.mark.parametrize(
    "kind", ["MeshLine", "MeshTri", "MeshQuad", "MeshTet", "MeshHex", "MeshTri2", "MeshQuad2", "MeshTet2", "MeshHex2"]
)
def test_scikit_fem_meshes_have_the_measure_that_it_integrates(kind):
    mesh = getattr(skfem, kind.rstrip("2"))().refined()
    if kind.endswith("2"):
        mesh = getattr(skfem, kind).from_mesh(mesh)
    mesh = mesh.morphed(lambda x: x[0] * (1 + 0.3 * x[-1] ** 2))
    volume = skfem.Basis(mesh, mesh.elem(), intorder=5).dx.sum()
    domain = pickle.loads(pickle.dumps(pr.Mesh.from_skfem(mesh)))
    assert domain.measure == pytest.approx(volume, rel=1e-10)


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("seed", range(5))
def test_slivers_and_needles_of_a_delaunay_mesh_are_no_fault(dim, seed):
    points = np.random.default_rng(seed).random((400, dim))
    corner = points[points.sum(axis=1).argmax()]
    points = np.concatenate([points, [corner + 1e-6 * (np.eye(dim)[0] - np.eye(dim)[1])]])
    assert pr.Mesh(points, Delaunay(points).simplices).measure == pytest.approx(ConvexHull(points).volume)


def mapped(name, sides, place):
    """A grid under a map that may pinch it, with the points where the map puts them."""
    points, cells = block(name, sides)
    return np.column_stack(place(*points.T)), {name: cells}


def globe(latitude, longitude):
    ring = np.sin(np.pi * latitude)  # It is 1e-16 at the south pole, and not zero.
    return ring * np.cos(2 * np.pi * longitude), ring * np.sin(2 * np.pi * longitude), np.cos(np.pi * latitude)


def polar(radius, angle, *height):
    return radius * np.cos(2 * np.pi * angle), radius * np.sin(2 * np.pi * angle), *height


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize(
    ("name", "sides", "place"),
    [("triangle", [7, 12], globe), ("quad", [7, 12], globe), ("triangle", [3, 12], polar), ("tetra", [2, 8, 2], polar)],
)
def test_cells_that_collapse_at_a_pole_are_dropped(name, sides, place, shift, dtype):
    points, cells = mapped(name, sides, place)
    domain = pr.Mesh((points + shift).astype(dtype), cells)
    hull = ConvexHull(points)
    assert domain.measure == pytest.approx(hull.area if place is globe else hull.volume, rel=1e-6)
    pole = np.full((1, domain.ambient), float(shift))
    pole[:, 2:] += -1 if place is globe else 0.5
    assert domain.boundary_distance(pole)[0] > 0.4  # No pinhole or slit is left there.


def test_a_repeated_number_is_dropped_only_between_two_cells():
    assert pr.Mesh(SQUARE, [[0, 1, 2], [0, 2, 3], [0, 2, 2]]).measure == pytest.approx(1)
    assert pr.Mesh([0, 1, 3], [[0, 1], [1, 1], [1, 2]]).measure == pytest.approx(3)
    with pytest.raises(pr.InputError, match="degenerate"):
        pr.Mesh([*SQUARE, [0.5, 0.5]], [[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 4, 4]])
