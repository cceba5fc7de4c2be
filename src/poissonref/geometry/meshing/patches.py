"""Parts of a surface within which no two triangles can cross."""

import numpy as np

from ...base.arrays import Array
from ...base.groups import groups
from .facets import Facets
from .near_pairs import NO_PATCH
from .rows import row_keys
from .soundness import orientations

# Three axes in general position, so that no face of a machined part is seen edge-on or ties between two of them.
_AXES = np.linalg.qr([[0.93, -0.21, 0.17], [0.29, 0.88, -0.31], [-0.11, 0.37, 0.91]]).Q


def patches(points: Array, triangles: Array, edges: Facets) -> Array:
    """A label for each triangle, such that two with the same label cannot cross. `NO_PATCH` promises nothing.

    A patch is a connected part of the surface that faces one way along an axis. If the shadow of its outline along
    that axis is a simple curve, the patch is the graph of a function. A smooth surface has only a few.
    """
    import shapely

    turned = (points - points[0]) @ _AXES
    normals = orientations(turned[triangles[:, 1:]] - turned[triangles[:, :1]])
    axis = abs(normals).argmax(axis=1)
    facing = np.sign(normals[np.arange(len(axis)), axis])
    owners, opposite = np.divmod(edges.shared, 3)
    sides = facing[owners] * (1 - 2 * (opposite % 2))  # The side of the edge on which the triangle's shadow lies.
    linked = (axis[owners[:, 0]] == axis[owners[:, 1]]) & (sides[:, 0] * sides[:, 1] < 0)
    patch = groups(len(triangles), *owners[linked].T)

    outline = np.concatenate([edges.boundary, edges.shared[~linked].ravel()])
    outline = outline[np.argsort(patch[outline // 3], kind="stable")]
    ends = edges.vertices[outline]
    owner = patch[outline // 3].astype(np.int64)
    across = (axis[outline // 3, None, None] + [1, 2]) % 3
    shadows = np.take_along_axis(turned[ends], across, axis=2)
    simple = shapely.is_simple(shapely.multilinestrings(shapely.linestrings(shadows), indices=owner))
    # Segments may meet at their ends and still be simple, so an outline could cross itself at a point it visits twice.
    _, visits = np.unique(row_keys(np.column_stack([np.repeat(owner, 2), ends.ravel()])), return_index=True)
    places = np.column_stack([np.repeat(owner, 2), shadows.reshape(-1, 2)])[visits]
    places = places[np.lexsort(places.T)]
    simple[places[1:][(places[1:] == places[:-1]).all(axis=1), 0].astype(np.int64)] = False
    return np.where(simple[patch], patch, NO_PATCH)
