"""Meshes that touch themselves, which are kept, and meshes that pass through themselves, which are refused."""

import itertools

import numpy as np
import pytest
import shapely
from mesh_making import block, dimension
from scipy.spatial.transform import Rotation

import poissonref as pr
from poissonref.geometry.meshing.contacts import Tolerances, contacts
from poissonref.geometry.meshing.near_pairs import NO_PATCH, near_pairs

TURN = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix()
SOLIDS = ["tetra", "hexahedron", "wedge", "pyramid", "tetra10", "hexahedron20", "wedge18"]


def ring(name, turns, rise=0.0, cells=12):
    """A bar or strip that is bent round the z axis between the radii 1 and 2, and rises by `rise` in one turn."""
    points, cells = block(name, [cells, 1, 1][: dimension(name)])
    angle = 2 * np.pi * turns * points[:, 0]
    plane = (1 + points[:, 1:2]) * np.column_stack([np.cos(angle), np.sin(angle)])
    return np.column_stack([plane, points[:, 2:] + rise * turns * points[:, :1]]), {name: cells}


def is_refused(points, cells):
    try:
        pr.Mesh(points, cells)
    except pr.InputError as error:
        assert "non-conforming" in str(error)
        return True
    return False


@pytest.mark.parametrize("name", SOLIDS)
@pytest.mark.parametrize("rise", [0, 0.06, 0.99])
def test_a_solid_that_passes_through_itself_is_refused(name, rise):
    assert is_refused(*ring(name, 1.13, rise))


@pytest.mark.parametrize("name", SOLIDS)
def test_a_solid_that_passes_close_over_itself_is_kept(name):
    assert not is_refused(*ring(name, 1.13, 1.1))
    assert not is_refused(*ring(name, 0.999))


@pytest.mark.parametrize("name", ["triangle", "quad", "triangle6", "quad9"])
def test_a_planar_mesh_may_not_overlap_itself_in_any_plane(name):
    for turns in (0.999, 1.13):
        points, cells = ring(name, turns)
        assert is_refused(points, cells) == (turns > 1)
        assert is_refused(points @ TURN[:2], cells) == (turns > 1)


def test_tetrahedra_that_go_round_an_edge_more_than_once():
    for degrees in (350, 400):
        angles = np.radians(np.linspace(0, degrees, 6))
        points = [[0, 0, -1], [0, 0, 1], *np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])]
        assert is_refused(points, [[0, 1, k, k + 1] for k in range(2, 7)]) == (degrees > 360)


@pytest.mark.parametrize("name", ["quad9", "hexahedron27"])
@pytest.mark.parametrize("bulge", [0.24, 0.26])
def test_curved_cells_are_held_to_their_true_shape(name, bulge):
    """The ends of a C face each other across a gap of 0.25, and one bulges into it. No corner comes near another."""
    points, cells = block(name, [3, 3, 1][: dimension(name)])
    points[:, :2] *= 3
    centres = points[cells].mean(axis=1)
    cells = cells[(centres[:, 0] < 1) | (abs(centres[:, 1] - 1.5) > 0.5)]
    points[:, 1] = np.interp(points[:, 1], [0, 1, 2, 3], [0, 1, 1.25, 3])
    tip = np.isclose(points, [2.5, 1, 0.5][: dimension(name)]).all(axis=1)
    points[tip, 1] += bulge
    points[np.isclose(points[:, 1], 1.25), 0] *= 0.97  # So that no two nodes face each other.
    assert is_refused(points, {name: cells}) == (bulge > 0.25)
    assert is_refused(points @ TURN[: dimension(name)], {name: cells}) == (bulge > 0.25)


@pytest.mark.parametrize("name", ["tetra10", "hexahedron27"])
def test_a_shell_that_is_far_thinner_than_its_cells_bulge_is_kept(name):
    points, cells = block(name, [3, 2, 1])
    points[:, 2] = 0.002 * points[:, 2] + (points[:, 0] - 0.5) ** 2 - (points[:, 1] - 0.5) ** 2
    assert pr.Mesh(points @ TURN, {name: cells}).measure == pytest.approx(0.002)


@pytest.mark.parametrize("seed", range(30))
def test_a_random_bar_is_refused_when_its_shadow_overlaps(seed):
    """The truth is shapely's: the cells of a flat ribbon overlap if their union is smaller than their sum."""
    rng = np.random.default_rng(seed)
    heading = np.cumsum(rng.normal(0.27, 0.12, 26).clip(-0.5, 0.5))
    middle = np.cumsum(np.exp(1j * heading))
    sides = np.stack([middle + side * np.exp(1j * (heading + 0.12)) for side in (-0.4j, 0.4j)], axis=1).ravel()
    plane = np.column_stack([sides.real, sides.imag])
    quads = 2 * np.arange(25)[:, None] + [0, 2, 3, 1]
    shadows = shapely.polygons(plane[quads])
    overlaps = shapely.union_all(shadows).area < shapely.area(shadows).sum() - 1e-9
    solid = np.concatenate([np.column_stack([plane, np.full(len(plane), z)]) for z in (0, 1)]) @ TURN
    assert is_refused(plane, quads) == overlaps
    assert is_refused(solid, np.hstack([quads, quads + len(plane)])) == overlaps


@pytest.mark.parametrize("name", ["line", "line3", "triangle", "quad", "triangle6"])
def test_a_curve_or_surface_may_not_cross_a_distant_part_of_itself(name):
    points, cells = block(name, [23, 2][: dimension(name)])
    for end, crosses in ((0.9, False), (1.5, True)):
        t = -1.4 + (end + 1.4) * points[:, 0]
        loop = np.column_stack([t**2, t**3 - t, points[:, 1:] * (1 + 0.1 * t[:, None])])
        assert is_refused(loop, {name: cells}) == crosses
        assert is_refused(loop @ TURN[: loop.shape[1]], {name: cells}) == crosses


def test_a_wrinkle_is_let_pass():
    points, cells = block("triangle", [30, 2])
    t = 4 * points[:, 0] - 2.03
    for length, refused in ((10, True), (1000, False)):
        tails = length * np.sign(t) * (abs(t) > 1.9)
        assert is_refused(np.column_stack([t**2, t**3 - t + tails, points[:, 1]]), {"triangle": cells}) == refused


def crossing_pairs(corners):
    """By brute force: the pairs of triangles of which one has an edge that pierces the other well inside it."""
    sides = corners[:, 1:] - corners[:, :1]
    found = set()
    for start, stop in itertools.combinations(range(3), 2):
        for index, triangle in enumerate(corners):
            edge = np.broadcast_to(triangle[start] - triangle[stop], (len(corners), 1, 3))
            matrices = np.concatenate([sides, edge], axis=1).swapaxes(1, 2)
            regular = np.flatnonzero(abs(np.linalg.det(matrices)) > 1e-12)
            u, v, t = np.linalg.solve(matrices[regular], (triangle[start] - corners[regular, 0])[..., None])[..., 0].T
            pierced = regular[np.min([u, v, 1 - u - v, t, 1 - t], axis=0) > 1e-6]
            found |= {(min(index, other), max(index, other)) for other in pierced}
    return found


@pytest.mark.parametrize("kind", ["small", "slivers", "fan"])
def test_the_search_and_the_test_of_pairs_agree_with_brute_force(kind):
    rng = np.random.default_rng(0)
    points = rng.random((201, 1, 3)) + rng.normal(size=(201, 3, 3)) * (0.1 if kind != "slivers" else 0.03)
    if kind == "slivers":
        points[:, 0] += 5
    points = points.reshape(-1, 3)
    cells = np.arange(len(points)).reshape(-1, 3)
    if kind == "fan":
        cells[:, 0] = 0
    found = set()
    for first, second in near_pairs(points, cells, np.full(len(cells), 1e-13), np.full(len(cells), NO_PATCH)):
        for rows, _ in contacts(points[cells[first]], points[cells[second]], 2, 1, Tolerances(1e-13, 0)):
            found |= set(map(tuple, np.sort([first[rows], second[rows]], axis=0).T))
    assert len(found) > 20
    assert found == crossing_pairs(points[cells])


def test_the_pairs_in_a_slanted_cone_of_slivers_grow_no_faster_than_its_cells():
    angles = np.linspace(0, 2 * np.pi, 1000, endpoint=False)
    points = np.array([*np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]), [0, 0, 0], [0, 0, 2]]) @ TURN
    cells = np.array([[k, (k + 1) % 1000, hub] for hub in (1000, 1001) for k in range(1000)])
    batches = near_pairs(points, cells, np.full(2000, 1e-13), np.full(2000, NO_PATCH))
    assert sum(len(first) for first, _ in batches) < 15 * len(cells)


def areas(points, triangles):
    edges = np.asarray(points, dtype=float)[triangles[:, 1:]] - np.asarray(points)[triangles[:, :1]]
    return np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1).sum() / 2


def curled(end):
    """A sheet that is curled like a 6, so that its end comes back to the line x = 1, z = 0, or to a point of it."""
    profile = np.array([[0, 0], [1, 0], [2, 0], [2, 1], [1, 1], [1, 0]], dtype=float)
    points, cells = block("triangle", [5, 2])
    x, z = profile[np.rint(5 * points[:, 0]).astype(int)].T
    lifted = (points[:, 0] == 1) & (points[:, 1] > 0) & (end == "point")
    return np.column_stack([x, points[:, 1], z + 0.3 * lifted]), cells


@pytest.mark.parametrize("end", ["point", "line"])
@pytest.mark.parametrize("dtype", [float, np.float32])
def test_a_surface_that_touches_itself_keeps_its_numbering(end, dtype):
    points, cells = curled(end)
    mesh = pr.Mesh((points @ TURN).astype(dtype), cells)
    assert mesh.measure == pytest.approx(areas(points, cells), rel=1e-6)
    assert len(mesh.boundary_facets[0]) == 14
    with pytest.raises(pr.InputError, match="non-manifold"):  # A soup has no numbering to go by.
        pr.Mesh(points[cells.ravel()], np.arange(cells.size).reshape(-1, 3))


def test_the_solution_on_a_curled_sheet_is_that_on_the_flat_one():
    flat = pr.solve(pr.Problem(pr.Box([0, 0], [5, 1]), pr.Sources([[0.5, 0.3], [4.5, 0.6]], [1, -1])))
    bent = pr.solve(pr.Problem(pr.Mesh(*curled("line")), pr.Sources([[0.5, 0.3, 0], [1, 0.6, 0.5]], [1, -1])))
    assert bent([[1.5, 0.5, 0], [1, 0.2, 0.1]]) == pytest.approx(flat([[1.5, 0.5], [4.9, 0.2]]), rel=1e-3)


def test_a_crack_closes_in_a_surface_that_also_touches_itself():
    points, cells = curled("point")
    on_crack = np.flatnonzero((points == [2, 1, 1]).all(axis=1))[0]
    beyond = points[cells][:, :, 0].min(axis=1) < 2
    cells[beyond[:, None] & (cells == on_crack)] = len(points)
    mesh = pr.Mesh(np.concatenate([points, points[[on_crack]]]), cells)
    assert len(mesh.boundary_facets[0]) == 14


def test_a_torus_that_is_pinched_to_a_point_keeps_its_two_sides():
    points, cells = block("triangle", [8, 6])
    u, v = 2 * np.pi * points.T
    radius = 1 + 0.5 * np.cos(v)
    points = np.column_stack([radius * np.cos(u), radius * np.sin(u), 0.5 * np.sin(v)]).round(12)
    points[np.isclose(radius, 0.5) & np.isclose(np.sin(u), 0)] = 0
    mesh = pr.Mesh(points, cells)
    assert len(mesh.boundary_facets[0]) == 0  # Both seams have closed.
    assert len(mesh.to_arrays()["points"]) == 8 * 6


def test_a_planar_mesh_may_touch_itself_at_a_vertex_but_not_overlap_there():
    points, cells = ring("triangle", 0.9, cells=9)
    end = np.isclose(np.arctan2(points[:, 1], points[:, 0]), -0.2 * np.pi) & (np.hypot(*points.T) > 1.5)
    points[end] = [2, 0]
    assert len(pr.Mesh(points, cells).boundary_facets[0]) == 20

    # A path of squares that crosses itself in one square, which is split along a different diagonal each time.
    left = [[-2, 1], [0, 1], [1, 1], [3, 1], [3, 2], [1, 2], [1, 1], [1, 0], [1, -1]]
    right = [[-2, 0], [0, 0], [1, 0], [4, 0], [4, 3], [0, 3], [0, 1], [0, 0], [0, -1]]
    cells = [row for k in range(8) for row in ([k, k + 9, k + 10], [k, k + 10, k + 1])]
    with pytest.raises(pr.InputError, match="non-manifold"):
        pr.Mesh(left + right, cells)


def test_curved_neighbours_may_form_a_cusp_but_not_cross():
    """The boundary edges at the tip of a notch share a corner, and one bends towards the other."""
    for bend, crosses in ((0.049, False), (0.3, True)):
        angle = (2 * np.pi - 0.2) * np.linspace(0, 1, 7)
        fan = np.column_stack([np.cos(angle), np.sin(angle)])
        triangles = [[0, k, k + 1] for k in range(1, 7)]
        corners = np.array([[0, 0], *fan])[triangles]
        nodes = np.concatenate([corners, (corners + np.roll(corners, -1, axis=1)) / 2], axis=1)
        nodes[0, 3, 1] -= bend
        assert is_refused(nodes.reshape(-1, 2), {"triangle6": np.arange(36).reshape(6, 6)}) == crosses


def test_a_warped_face_may_not_meet_two_flat_triangles():
    points = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1.2], [0, 1, 1], [0.5, 0.5, 2]]
    with pytest.raises(pr.InputError, match="warped quadrilateral face meets flat triangles"):
        pr.Mesh(points, {"hexahedron": [range(8)], "tetra": [[5, 7, 4, 8], [5, 7, 6, 8]]})
    assert pr.Mesh(points, {"hexahedron": [range(8)], "pyramid": [range(4, 9)]}).dim == 3


def test_a_warped_face_may_not_meet_triangles_deep_within_a_solid():
    points, cells = block("hexahedron", [3, 3, 3])
    points[np.isclose(points, 2 / 3).all(axis=1), 2] += 0.05
    middle = np.isclose(points[cells].mean(axis=1), 0.5, atol=0.1).all(axis=1)
    corners = cells[middle][0]
    walls = corners[[[0, 1, 2, 3], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]]
    top = np.roll(corners[4:], 1 - corners[4:].argmin())  # Starts beside the lowest vertex, so has the other diagonal.
    centre = len(points)
    filling = {
        "pyramid": np.insert(walls, 4, centre, axis=1),
        "tetra": [[*top[:3], centre], [top[0], *top[2:], centre]],
    }
    with pytest.raises(pr.InputError, match="warped quadrilateral face meets flat triangles"):
        pr.Mesh([*points, [0.5] * 3], {"hexahedron": cells[~middle], **filling})
