"""A mesh of flat cells, cut by those levels that are planes."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from ...base.arrays import Array
from ...formulas.formula import evaluate
from ...formulas.switches import Steps
from ..charts.atlas import Atlas
from ..charts.seams import WIDEST
from ..charts.simplex import padded
from ..domain import Domain
from ..shapes.box import Box
from .cut import Cut
from .polytopes import FIRST_FREE_BIT, Polytope, box, halved, simplex, simplices

_ARITHMETIC = ("+", "-", "*", "/", "negative", "square")
_TRIALS = 64  # The points at which a level is held against a plane.
_ROUNDINGS = 8  # Of a position's uncertainty. A level that stays so close to a plane is that plane.
_THINNEST = 1e-11  # Two planes that are closer leave cells between them that rounding would fold.
_SNAP = 1e-9  # A vertex that is so close to a plane was meant to lie on it,
_SNAP_IN_WALL = 1e-6  # unless that is more than this share of the distance to the next plane.
_MOST_POLYTOPES = 6000  # Beyond a few for each root. Each gives about six tetrahedra, and memory holds no more.
_FOR_EACH_ROOT = 4
_MEASURE_KEPT = 1e-9  # The new cells add up to the old ones at least so well, unless rounding has mixed up a face.


def cut_flat_cells(domain: Domain, levels: Sequence[Steps]) -> Cut | None:
    """The roots, cut by the levels that are planes. It is None if there are none, or if the roots are curved."""
    planes = [plane for level in levels if (plane := _as_plane(domain, level)) is not None]
    if not planes or domain.mesh.chart.bulge.any():
        return None
    cut = _cut_by(planes, domain)
    return cut._replace(error=None) if cut and len(planes) < len(levels) else cut


def _as_plane(domain: Domain, level: Steps) -> Array | None:
    """(n, c) with |n| = 1 if the level is zero where n·x + c is, in unit coordinates."""
    if any(isinstance(step, str) and step not in _ARITHMETIC for step in level):
        return None  # It could hide a narrow bump between the points that are tried.
    ambient = domain.ambient
    corners = np.vstack([np.zeros(ambient), np.eye(ambient), -np.eye(ambient)])
    x = np.vstack([corners, np.random.default_rng(0).uniform(-1, 1, (_TRIALS, ambient))])
    values = evaluate(level, list((domain.origin + domain.scale * x).T))
    slopes = (values[1 : ambient + 1] - values[ambient + 1 : len(corners)]) / 2
    steepness = np.linalg.norm(slopes)
    misfit = abs(values - values[0] - x @ slopes).max()
    if not misfit < _ROUNDINGS * _rounding(domain) * steepness:
        return None
    return np.append(padded(slopes, 3), values[0]) / steepness


def _cut_by(planes: Sequence[Array], domain: Domain) -> Cut | None:
    """It is None if the planes are too many, or too close together."""
    distinct, least_gap = _distinct(domain, planes)
    if least_gap < _THINNEST:
        return None
    snap = max(min(_SNAP + domain.uncertainty, _SNAP_IN_WALL * least_gap), _rounding(domain))
    atlas = domain.atlas
    points = atlas.points
    is_crossed = np.zeros(len(atlas.cells), bool)
    for plane in distinct:
        heights = _heights(points, plane)[atlas.cells]
        is_crossed |= (heights.max(axis=1) > snap) & (heights.min(axis=1) < -snap)

    whole_cells = atlas.cells[~is_crossed]
    polytopes: list[Polytope] = [simplex(cell) for cell in atlas.cells[is_crossed].tolist()]
    cuts = distinct
    if isinstance(domain, Box) and domain.dim == 3 and is_crossed.any():  # Its diagonals need not be kept.
        points, whole = box(points.min(axis=0), points.max(axis=0))
        polytopes = [whole]
        whole_cells = whole_cells[:0]
        cuts = [*distinct, *_even_divisions(atlas, distinct)]

    for number, plane in enumerate(cuts):
        heights = _heights(points, plane)
        heights[abs(heights) <= snap] = 0
        points, polytopes = halved(points, polytopes, heights, 1 << (FIRST_FREE_BIT + number))
        if len(polytopes) > _MOST_POLYTOPES + _FOR_EACH_ROOT * len(atlas.cells):
            return None

    misses = (abs(_heights(points, plane)) for plane in distinct)
    error = max((float(miss[miss <= snap].max(initial=0)) for miss in misses), default=0.0)
    if not polytopes:
        return Cut(atlas, error)
    result = Atlas(points, np.vstack([whole_cells, simplices(points, polytopes, domain.dim)]))
    volumes = _volumes(result)
    is_sound = volumes.min() > 0 and math.isclose(volumes.sum(), _volumes(atlas).sum(), rel_tol=_MEASURE_KEPT)
    return Cut(result, error) if is_sound else None


def _rounding(domain: Domain) -> float:
    """Of a position in unit coordinates, by arithmetic alone."""
    return 4 * float(np.spacing(abs(np.array(domain.bounds)).max() + domain.scale)) / domain.scale


def _heights(points: Array, plane: Array) -> Array:
    return points @ plane[:3] + plane[3]


def _volumes(atlas: Atlas) -> Array:
    """Up to a factor."""
    edges = atlas.points[atlas.cells[:, 1:]] - atlas.points[atlas.cells[:, :1]]
    if atlas.dim == 3:
        return abs(np.linalg.det(edges))
    return np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)


def _distinct(domain: Domain, planes: Sequence[Array]) -> tuple[list[Array], float]:
    """Each plane once, and about the least distance between two of them that run side by side."""
    kept = np.zeros((0, 4))
    least_gap = math.inf
    for plane in planes:
        gap = np.minimum(abs(kept - plane).sum(axis=1), abs(kept + plane).sum(axis=1)).min(initial=math.inf)
        if gap > _rounding(domain):
            kept = np.vstack([kept, plane])
            least_gap = min(least_gap, gap)
    return list(kept), least_gap


def _even_divisions(atlas: Atlas, planes: Sequence[Array]) -> list[Array]:
    """More planes across a box, so that no part between the given ones is much longer than its roots are."""
    divisions = []
    for axis, normal in enumerate(np.eye(3)):
        grid = np.unique(atlas.points[:, axis])
        given = [-plane[3] * plane[axis] for plane in planes if abs(plane[axis]) == 1]
        stops = np.unique(np.clip([grid[0], grid[-1], *given], grid[0], grid[-1]))
        for low, high in itertools.pairwise(stops):
            parts = max(round((high - low) / (grid[1] - grid[0])), 1)
            if atlas.seams and (high - low) / parts > WIDEST * atlas.seams.period[axis]:
                parts += 1
            divisions += [np.append(normal, -place) for place in np.linspace(low, high, parts + 1)[1:-1]]
    return divisions
