"""A planar domain, meshed again so that its cells follow the jumps and kinks of formulas."""

from collections.abc import Sequence

import numpy as np

from ...base.arrays import Array
from ...formulas.formula import Formula
from ..charts.atlas import Atlas
from ..charts.locate import EXACT
from ..charts.simplex import padded
from ..frame import Frame
from ..meshing.facets import other_corners
from .arcs import BOUNDARY, Arcs, follow, joined, straight, through
from .levels import accuracy_in, sides_of, switches_across, traced_switches
from .network import network
from .seams import matched
from .tracing import Level
from .triangles import fill


def fitted_plane(
    atlas: Atlas, frame: Frame, formulas: Sequence[Formula], segments: Array | None = None
) -> tuple[Atlas, float] | None:
    """The new atlas, and how far its edges may be from the curves. It is None if nothing switches inside.

    It also follows any `segments` (n, 2, 2), which run along the axes.
    """
    with np.errstate(all="ignore"):
        levels, on_levels = traced_switches(formulas, frame)
    lines, on_lines = _along_axes(np.zeros((0, 2, 2)) if segments is None else segments, frame, len(levels))
    if not levels and not lines:
        return None

    def is_inside(points: Array) -> Array:
        return atlas.locator(padded(points, 3), EXACT).roots >= 0

    def is_wanted(arcs: Arcs) -> Array:
        left, right = sides_of(arcs)
        switches = arcs.owners >= len(levels)
        for formula in formulas:
            switches |= switches_across(formula, frame, left, right)
        return switches & is_inside(left) & is_inside(right)

    with np.errstate(all="ignore"):
        arcs = joined([_boundary(atlas, accuracy_in(frame)), on_levels, on_lines])
        arcs = network(arcs, levels + lines, is_wanted)
        if (arcs.owners == BOUNDARY).all():
            return None
        period = atlas.seams.period if atlas.seams else None
        if period is not None:
            arcs = matched(arcs, frame.unit(frame.bounds)[:, :2], period)
        triangles, is_kept = fill(arcs, is_inside, period)
    return triangles.atlas(is_kept), float(arcs.errors.max())


def _along_axes(segments: Array, frame: Frame, first_owner: int) -> tuple[list[Level], Arcs]:
    """The lines that hold the segments, as levels, and the segments as their arcs."""
    starts, ends = ((segments - frame.origin) / frame.scale).transpose(1, 0, 2)
    across = (starts[:, 0] != ends[:, 0]).astype(int)
    places = starts[np.arange(len(starts)), across]
    distinct, owners = np.unique(np.column_stack([across, places]), axis=0, return_inverse=True)

    def line(axis: int, place: float) -> Level:
        return Level(lambda x: x[:, axis] - place)

    errors = np.full(len(starts), accuracy_in(frame))
    arcs = straight(starts, ends)._replace(owners=first_owner + owners.ravel(), errors=errors)
    return [line(int(axis), place) for axis, place in distinct], arcs


def _boundary(atlas: Atlas, accuracy: float) -> Arcs:
    """With any seams."""
    if atlas.seams:
        atlas = Atlas(**atlas.to_arrays())
    starts, ends = atlas.points[atlas.boundary_vertices.T, :2]
    if len(atlas.planes):  # The unit circle.
        return follow(lambda x, _: x / np.linalg.norm(x, axis=1, keepdims=True), starts, ends, BOUNDARY, accuracy)

    roots, opposite = atlas.boundary_facets
    corners = np.eye(4)[other_corners(2)[opposite]]

    def on_facets(t: Array) -> Array:
        at = np.column_stack([1 - t, t]) @ corners
        return atlas.mesh.frames(np.repeat(roots, len(t)), at.reshape(-1, 4)).x[:, :2].reshape(len(roots), -1, 2)

    return through(on_facets, BOUNDARY, accuracy)._replace(starts=starts, ends=ends)
