"""Awkward meshes of a given number of cells, as points and cells. Triangles and their points come shuffled."""

import numpy as np
import skfem

import poissonref as pr


def _shuffled(points, cells):
    rng = np.random.default_rng(0)
    order = rng.permutation(len(points))
    return points[order], rng.permutation(np.argsort(order)[cells])


def _triangles(x, y):
    mesh = skfem.MeshTri.init_tensor(x, y)
    return _shuffled(mesh.p.T, mesh.t.T)


def _ticks(cells):
    return np.linspace(0, 1, round((cells / 2) ** 0.5) + 1)


def _warped(points):
    return points + 0.1 * np.sin(3 * np.roll(points, -1, axis=1)) * np.cos(2 * np.roll(points, 1, axis=1))


def even(cells):
    """The unit square."""
    return _triangles(_ticks(cells), _ticks(cells))


def thin(cells):
    """A bent strip of 1 by 1,000."""
    across = max(round((cells / 2000) ** 0.5), 1)
    points, triangles = _triangles(np.linspace(0, 1, cells // (2 * across) + 1), np.linspace(0, 1e-3, across + 1))
    return (1 + points[:, 1:]) * np.column_stack([np.cos(points[:, 0]), np.sin(points[:, 0])]), triangles


def graded(cells):
    """The unit square, with widths that shrink like a cube towards two sides."""
    return _triangles(_ticks(cells) ** 3, _ticks(cells) ** 3)


def surface(cells):
    """A wavy sheet in space."""
    points, triangles = even(cells)
    return np.column_stack([points, 0.1 * np.sin(7 * points[:, 0]) * np.cos(5 * points[:, 1])]), triangles


def hexahedra(cells):
    """A warped cube, as a mesh of scikit-fem."""
    mesh = skfem.MeshHex.init_tensor(*[np.linspace(0, 1, round(cells ** (1 / 3)) + 1)] * 3)
    return skfem.MeshHex(_warped(mesh.p.T).T.copy(), mesh.t)


def _of_third_order(points, cells, edges, faces):
    """The warped mesh. Each node is the mean of three corners."""
    triples = [[a, a, a] for a in range(cells.shape[1])]
    for a, b in edges:
        triples += [[a, a, b], [a, b, b]]
    corners = np.sort(cells[:, triples + faces], axis=2).reshape(-1, 3)
    keys = np.ravel_multi_index(corners.T, [len(points)] * 3)
    _, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return _warped(points[corners[first]].mean(axis=1)), numbers.reshape(len(cells), -1)


def cubic_triangles(cells):
    """A warped square, with Gmsh's order of nodes."""
    return _of_third_order(*even(cells), [(0, 1), (1, 2), (2, 0)], [[0, 1, 2]])


def cubic_tetrahedra(cells):
    """A warped cube, with Gmsh's order of nodes."""
    mesh = skfem.MeshTet.init_tensor(*[np.linspace(0, 1, round((cells / 6) ** (1 / 3)) + 1)] * 3)
    edges = [(0, 1), (1, 2), (2, 0), (3, 0), (3, 2), (3, 1)]
    return _of_third_order(mesh.p.T, mesh.t.T, edges, [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]])


def corners_only(points, cells):
    """The flat simplices under curved ones."""
    used, numbers = np.unique(cells[:, : points.shape[1] + 1], return_inverse=True)
    return points[used], numbers


def two_sources(points, cells):
    """In cells near the two ends."""
    centres = points[cells].mean(axis=1)
    return pr.Sources(centres[np.argsort(centres[:, :2] @ [1, 2])[[len(cells) // 3, -len(cells) // 20]]], [1, -1])


def posed_on(points, cells):
    return pr.Problem(pr.Mesh(points, {"triangle": cells}), two_sources(points, cells))
