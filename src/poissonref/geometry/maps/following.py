"""Refinement until a polynomial on each cell follows a map."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.ties import TIE, TINY
from ..charts.atlas import Atlas
from ..charts.simplex import Polynomials, lattice, to_bernstein
from ..charts.subdivision import Subdivision
from ..meshing.facets import pair_facets
from .function import Map, folded, too_rough
from .interpolants import Interpolants, departures, interpolated

_DEGREES = (1, 2, 3, 4, 6, 8, 10)  # Beyond these, an even lattice loses more to rounding than the degree gains.
_PLANAR_DEGREE = 8  # That of the arcs along which a planar region is meshed again for a density that jumps.

# A cell's misfit is its error over its height. All are brought to the aim while there are few cells, and after that
# only to what is enough, since each cell slows every solve. The last two are by dimension.
_AIM = 1e-12
_FEW_CELLS = (2000, 1000, 300)
_ENOUGH = (1e-11, 1e-10, 1e-7)
_SAFETY = 2.0  # The error is greater between the points at which it is seen.

_FAITHFUL = 1e-4  # Of its height. With a smaller error, a cell that folds shows a fold of the map.
# Points are located from the flat simplex, so a cell must be much like that.
_MOST_BEND = 0.5
_LEAST_EVENNESS = 0.3
_COLLAPSED = 1e-7  # No sound map has a Jacobian that falls to this share within a cell that a polynomial follows.
_THINNEST = 1e-12  # Of a cell's size. A lower height is rounding.
_SMALLEST = 1e-9  # In unit coordinates. A map that needs shorter edges is not smooth.
_ROUNDS = 120  # Each bisects the cells once, so this takes a solid below that size.
_MOST_NEW_CELLS = (100_000, 40_000, 10_000)  # By dimension. Each takes some seconds to reach.
_PROBES = 2**17  # A callable has no formula to show its narrow features, so it is tried at this many points.
_FORMULA_PROBES = 2**13


class Followed(NamedTuple):
    """A mesh of the domain, and the polynomials on it."""

    mesh: Subdivision
    degree: int
    cells: Interpolants
    error: float  # The greatest distance of their image from the true one.
    misfit: float  # The relative change of the geometry, which bounds that of a solution.


class _Probes(NamedTuple):
    """Points that may lie on features between those of the cells."""

    roots: Array
    points: Array
    images: Array


def follow(function: Map, atlas: Atlas, mesh: Subdivision) -> Followed:
    """Bisect `mesh`, which has the roots of `atlas`, until every cell is followed."""
    probes = _probes(function, atlas)
    degree, cells = _first_interpolants(function, mesh, probes)
    most = 2 * len(mesh) + _MOST_NEW_CELLS[mesh.dim - 1]
    for _ in range(_ROUNDS):
        _require_no_fold(function, mesh, cells)
        marked = _unfinished(mesh, cells)
        if not marked.any():
            cells = _with_errors_at(probes, mesh, degree, cells)
            marked = _unfinished(mesh, cells)
        if not marked.any():
            return _with_figures(mesh, degree, cells)
        if len(mesh) > most or mesh.lengths[marked].min() < _SMALLEST:
            break
        mesh, cells = _bisected(function, mesh, degree, cells, marked)

    marked = _unfinished(mesh, cells)
    smallest = np.where(marked, mesh.lengths.min(axis=1), np.inf).argmin()
    vanishes = (cells.jacobian < _LEAST_EVENNESS) | (_is_flat(cells) & (cells.bend <= _MOST_BEND))
    is_fold = len(mesh) <= most and _is_faithful(cells)[marked].all() and vanishes[smallest]
    raise (folded if is_fold else too_rough)(function.place(mesh.centres[smallest]))


def _first_interpolants(function: Map, mesh: Subdivision, probes: _Probes) -> tuple[int, Interpolants]:
    """At the lowest degree that needs no refinement, or else at the highest."""
    for degree in _DEGREES:
        cells = interpolated(function, mesh, np.arange(len(mesh)), degree)
        if (_misfits(cells) <= _AIM).all():
            cells = _with_errors_at(probes, mesh, degree, cells)
        is_planar = mesh.dim == cells.nodes.shape[2] == 2
        if (_misfits(cells) <= _AIM).all() or (is_planar and degree == _PLANAR_DEGREE):
            break
    return degree, cells


def _misfits(cells: Interpolants) -> Array:
    return np.maximum(cells.error - cells.rounding, 0) / (cells.height + TINY)


def _is_faithful(cells: Interpolants) -> Array:
    return cells.error <= _FAITHFUL * cells.height + cells.rounding


def _shape_the_image(mesh: Subdivision, cells: Interpolants) -> Array:
    """The cells whose errors count. A region or a solid is known by its boundary, whatever the map does inside."""
    if mesh.dim < cells.nodes.shape[2]:
        return np.ones(len(mesh), bool)
    return np.isin(np.arange(len(mesh)), pair_facets(mesh.points, mesh.cells).boundary // (mesh.dim + 1))


def _is_flat(cells: Interpolants) -> Array:
    return cells.height <= _THINNEST * cells.lengths.max(axis=1)


def _is_uneven(cells: Interpolants) -> Array:
    return (cells.bend > _MOST_BEND) | (cells.evenness < _LEAST_EVENNESS) | _is_flat(cells)


def _unfinished(mesh: Subdivision, cells: Interpolants) -> Array:
    allowed = _AIM if len(mesh) < _FEW_CELLS[mesh.dim - 1] else _ENOUGH[mesh.dim - 1]
    is_off = (_misfits(cells) > allowed) & _shape_the_image(mesh, cells)
    return is_off | ~_is_faithful(cells) | _is_uneven(cells)


def _require_no_fold(function: Map, mesh: Subdivision, cells: Interpolants) -> None:
    is_collapsed = _is_flat(cells) & (cells.bend <= _THINNEST)
    folds = _is_faithful(cells) & ((cells.jacobian <= _COLLAPSED) | is_collapsed)
    if folds.any():
        raise folded(function.place(mesh.centres[folds.argmax()]))


def _bisected(
    function: Map, mesh: Subdivision, degree: int, cells: Interpolants, marked: Array
) -> tuple[Subdivision, Interpolants]:
    """Edges are measured in the image, except on a ball or a sphere, where its own rays are the hardest to follow."""
    lengths = mesh.lengths if len(mesh.chart.planes) else cells.lengths
    is_longest = lengths >= (1 - TIE) * lengths.max(axis=1, keepdims=True)
    mesh, parents = mesh.split(is_longest & marked[:, None], lengths=lengths)
    is_new = np.bincount(parents)[parents] > 1
    cells = Interpolants(*(column[parents] for column in cells))
    for column, new in zip(cells, interpolated(function, mesh, np.flatnonzero(is_new), degree), strict=True):
        column[is_new] = new
    return mesh, cells


def _probes(function: Map, atlas: Atlas) -> _Probes:
    roots, points = atlas.spread(_FORMULA_PROBES if function.formulas else _PROBES)
    if len(landmarks := function.landmarks()):
        found = atlas.locator(landmarks)
        roots = np.concatenate([roots, found.roots])
        points = np.vstack([points, found.points])
    return _Probes(roots, points, function(atlas.mesh.frames(roots, points).x))


def _with_errors_at(probes: _Probes, mesh: Subdivision, degree: int, cells: Interpolants) -> Interpolants:
    dim = mesh.dim
    owners, points = mesh.descend(probes.roots, probes.points)
    corners = cells.nodes[:, lattice(dim, degree).argmax(axis=0)]
    coefficients = to_bernstein(dim, degree) @ departures(cells.nodes, dim, degree)
    flat = np.einsum("pk,pka->pa", points[:, : dim + 1], (corners - corners[:, :1])[owners])
    bent = Polynomials(coefficients.mT, dim, degree)(owners, points)
    error = cells.error.copy()
    np.maximum.at(error, owners, np.linalg.norm(probes.images - corners[owners, 0] - flat - bent, axis=1))
    return cells._replace(error=error)


def _with_figures(mesh: Subdivision, degree: int, cells: Interpolants) -> Followed:
    """The worst misfit counts in full. Rounding is worst in the smallest cells, and counts by their measure."""
    counted = _shape_the_image(mesh, cells)
    measures = cells.height * cells.lengths.max(axis=1) ** (mesh.dim - 1)
    mean = np.average(counted * cells.error / cells.height, weights=measures)
    misfit = max(_misfits(cells)[counted].max(), mean)
    return Followed(mesh, degree, cells, _SAFETY * float(cells.error[counted].max()), _SAFETY * float(misfit))
