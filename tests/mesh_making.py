"""Grids of every kind of cell, made without the package's own tables."""

import itertools

import numpy as np

# VTK's order: the corners, and then the corners whose mean gives each further node.
HEX = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
MIDDLES = {
    "line": [(0, 1)],
    "triangle": [(0, 1), (1, 2), (2, 0)],
    "quad": [(0, 1), (1, 2), (2, 3), (3, 0), (0, 1, 2, 3)],
    "tetra": [(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)],
    "hexahedron": [(0, 1), (1, 2), (2, 3), (3, 0), (4, 5), (5, 6), (6, 7), (7, 4), (0, 4), (1, 5), (2, 6), (3, 7)]
    + [(0, 3, 4, 7), (1, 2, 5, 6), (0, 1, 4, 5), (2, 3, 6, 7), (0, 1, 2, 3), (4, 5, 6, 7), tuple(range(8))],
    "wedge": [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (0, 3), (1, 4), (2, 5)]
    + [(0, 1, 3, 4), (1, 2, 4, 5), (0, 2, 3, 5)],
    "pyramid": [(0, 1), (1, 2), (2, 3), (3, 0), (0, 4), (1, 4), (2, 4), (3, 4), (0, 1, 2, 3)],
}
# The cells of one box, by its corners. Number 8 is its centre.
IN_A_BOX = {
    "line": [(0, 1)],
    "triangle": [(0, 1, 2), (0, 2, 3)],
    "quad": [(0, 1, 2, 3)],
    "tetra": [(0, 1, 2, 6), (0, 2, 3, 6), (0, 3, 7, 6), (0, 7, 4, 6), (0, 4, 5, 6), (0, 5, 1, 6)],
    "hexahedron": [tuple(range(8))],
    "wedge": [(0, 1, 2, 4, 5, 6), (0, 2, 3, 4, 6, 7)],
    "pyramid": [(0, 1, 2, 3, 8), (4, 5, 6, 7, 8), (0, 1, 5, 4, 8), (1, 2, 6, 5, 8), (2, 3, 7, 6, 8), (3, 0, 4, 7, 8)],
}


def dimension(name):
    return {"line": 1, "triangle": 2, "quad": 2}.get(name.rstrip("0123456789"), 3)


def grid(name, side=2, seed=0):
    """The unit interval, square or cube in cells of this type, with the points numbered at random."""
    return block(name, [side] * dimension(name), seed)


def block(name, sides, seed=0):
    """`grid` with its own number of boxes along each axis."""
    family, dim = name.rstrip("0123456789"), dimension(name)
    corners = np.array([*HEX, (0.5, 0.5, 0.5)])[np.array(IN_A_BOX[family]), :dim]
    middles = np.stack([corners[:, list(group)].mean(axis=1) for group in MIDDLES[family]], axis=1)
    nodes = np.concatenate([corners, middles], axis=1)[:, : int(name[len(family) :] or corners.shape[1])]
    boxes = np.array(list(itertools.product(*map(range, sides))))
    points, cells = np.unique((boxes[:, None, None] + nodes).reshape(-1, dim), axis=0, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(points))
    return points[order] / sides, np.argsort(order)[cells].reshape(-1, nodes.shape[1])
