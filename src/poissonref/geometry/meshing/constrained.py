"""Constrained Delaunay triangles, from pythoncdt."""

from typing import Any

import numpy as np

from ...base.arrays import Array


class CrossingEdges(Exception):
    """Two of the edges that a mesh must have cross each other."""


def constrained_delaunay(points: Array, edges: Array) -> Array:
    """Triangles that fill the convex hull of the points, and have these edges."""
    mesh = _triangulation(points, edges)
    mesh.erase_super_triangle()
    return _triangles(mesh)


def refined_region(points: Array, edges: Array, angle: float, shortest: float, most: int) -> tuple[Array, Array]:
    """The points, and the anticlockwise triangles, of the region that the edges enclose. The given points come first.

    At `most` so many points are added, until no triangle has a smaller `angle` unless it has a side below `shortest`.
    """
    import pythoncdt as cdt

    mesh = _triangulation(points, edges)
    outside = mesh.collect_outer_triangles_and_holes()
    mesh.refine_triangles(most, cdt.RefinementCriterion.SMALLEST_ANGLE, angle, outside, shortest)
    mesh.finalize_triangulation(outside)
    vertices = mesh.vertices_array()
    return np.column_stack([vertices["x"], vertices["y"]]), _triangles(mesh)


def _triangulation(points: Array, edges: Array) -> Any:
    import pythoncdt as cdt

    mesh: Any = cdt.Triangulation(cdt.VertexInsertionOrder.AUTO, cdt.IntersectingConstraintEdges.NOT_ALLOWED, 0.0)
    mesh.insert_vertices(np.ascontiguousarray(points))
    try:
        mesh.insert_edges(np.ascontiguousarray(edges, np.uint32))
    except RuntimeError:
        raise CrossingEdges from None
    return mesh


def _triangles(mesh: Any) -> Array:
    return mesh.triangles_array()["vertices"].astype(np.int64)
