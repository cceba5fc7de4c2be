"""The atlas of the image of a domain."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ..charts.atlas import Atlas
from ..charts.simplex import lattice, padded, to_bernstein
from ..frame import Frame, around_control_points
from ..meshing.facets import pair_facets
from ..meshing.soundness import folded_facets, orientations
from .following import Followed, follow
from .function import Map, folded, overlapping
from .interpolants import departures
from .overlaps import overlap
from .seams import glued, seam_width
from .start import first_atlas


class Image(NamedTuple):
    frame: Frame
    atlas: Atlas
    error: float  # The greatest distance from the true image, in the user's units.
    misfit: float  # The relative change of the geometry.


def image_of(function: Map) -> Image:
    """Polynomial cells that follow the map. One that is not smooth and one-to-one, but for its seams, is refused."""
    roots = first_atlas(function)
    followed = follow(function, roots, glued(roots.mesh, function))
    mesh = followed.mesh
    nodes = followed.cells.nodes
    rounding = float(followed.cells.rounding.max())
    frame, atlas = _framed(followed)
    ambient = len(frame.origin)

    facets = pair_facets(frame.origin + frame.scale * atlas.points[:, :ambient], atlas.cells)
    corners = atlas.points[atlas.cells, :ambient]
    if len(folds := folded_facets(orientations(corners[:, 1:] - corners[:, :1]), facets)):
        raise folded(function.place(mesh.centres[folds[0] // (mesh.dim + 1)]))
    width = seam_width(nodes, followed.degree, facets, rounding)
    place = overlap(atlas, (nodes - frame.origin) / frame.scale, followed.degree, facets, rounding / frame.scale)
    if place is not None:
        raise overlapping(frame.origin + frame.scale * place[:ambient])
    return Image(frame, atlas, followed.error + width, followed.misfit + width / frame.scale)


def _framed(followed: Followed) -> tuple[Frame, Atlas]:
    mesh = followed.mesh
    degree = followed.degree
    nodes = followed.cells.nodes
    frame = Frame.between(nodes.min(axis=(0, 1)), nodes.max(axis=(0, 1)))
    indices = lattice(mesh.dim, degree)
    points: Array = np.zeros((len(mesh.points), 3))
    points[mesh.cells] = frame.unit(nodes[:, indices.argmax(axis=0)])
    if degree == 1:
        return frame, Atlas(points, mesh.cells)

    bends = departures(nodes, mesh.dim, degree)
    bends[abs(bends).max(axis=(1, 2)) <= followed.cells.rounding] = 0  # Flat cells are quicker to solve on.
    control = indices / degree @ points[mesh.cells] + padded(to_bernstein(mesh.dim, degree) @ bends / frame.scale, 3)
    control = np.ascontiguousarray(control.mT)
    return around_control_points(frame, control), Atlas(points, mesh.cells, control)
