"""Meshes and quadrature rules that are graded at the sources."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Array
from ...base.compiled import in_parallel, serial_blas
from ...geometry.charts.simplex import gauss_rule
from ...geometry.charts.subdivision import Subdivision, each_with_each
from ..singular.angles import ON
from ..singular.polar import near, polar_rules
from ..singular.rays import Demands
from .evaluator import Evaluator

FINEST = (1e-7, 1e-7, 1e-5)  # The accuracy of the polar rules in each dimension, unless the solutions have less.

_CELLS = 2000  # |u| has a kink where u changes sign. On so many cells that costs about 1e-6.
_EDGES = (1, 2, 3)  # By dimension, about the longest edge of a simplex of measure 1.
_APART = (1.0, 1.0, 0.6)  # By dimension, in cell sizes. A polar rule sees one source, so the next must be so far away.
_SHRINK = 0.6  # A cell that is too close to two sources is refined to this share of its size.
_MOST_ADDED = 200_000  # Cells. That separates tens of thousands of sources within seconds.
_FLOOR = 1e-7  # Of the radius, or of the domain. Closer to a source, positions keep only half of their digits.
_PROFILE_POINTS = 3  # The potential of a mollifier is two orders smoother than its profile.
_POINTS_A_CHUNK = 16384  # So many fit in the cache.


def finest(evaluators: list[Evaluator]) -> Evaluator:
    """The one whose mesh is refined for the rule."""
    return max(evaluators, key=lambda evaluator: len(evaluator.mesh))


def graded_mesh(evaluators: list[Evaluator], cells: int, mild: bool) -> tuple[Subdivision, Array]:
    """The finest of their meshes, at least as fine as `cells` even cells and with the sources apart, and the sources.

    For a `mild` integrand, close sources may share a cell once the mesh has grown by a few cells for each.
    """
    domain = finest(evaluators).domain
    mesh = finest(evaluators).mesh
    dim = domain.dim
    mesh = mesh.refined(_EDGES[dim - 1] * (mesh.volumes.sum() / cells) ** (1 / dim))
    centres = np.unique(np.vstack([evaluator.singularities.centres for evaluator in evaluators]), axis=0)
    centres = centres[domain.find(domain.into_box(centres), ON).roots >= 0]  # With copies, but no mirror images.

    tree = cKDTree(centres)
    most = len(mesh) + (cells + 2 * len(centres) if mild else _MOST_ADDED)
    while len(centres) > 1 and len(mesh) < most:
        to_second = tree.query(mesh.centres, [2])[0][:, 0]
        finer = mesh.refined(np.where(to_second < _APART[dim - 1] * mesh.sizes, _SHRINK * mesh.sizes, math.inf))
        if finer is mesh:
            break
        mesh = finer
    return mesh, centres


def over_graded_rule(
    evaluators: list[Evaluator],
    work: Callable[[Array, Array, Array, Array], Any],
    order: int,
    accuracy: float,
    power: float = 0.0,
    mild: bool = False,
) -> list[Any]:
    """Call work(roots, barycentric points, positions, weights) on the pieces of a rule for distance^−power."""
    mesh, centres = graded_mesh(evaluators, _CELLS, mild)
    radius = max(evaluator.singularities.radius for evaluator in evaluators)
    demands = Demands(accuracy, order, radius, _PROFILE_POINTS, _FLOOR * min(radius or 1.0, 1.0), power)
    nearest_source = np.zeros(len(mesh), np.int32)
    is_close = np.zeros(len(mesh), bool)
    if len(centres):
        nearest_source[:] = cKDTree(centres).query(mesh.centres)[1]
        is_close = near(mesh, np.arange(len(mesh)), centres, nearest_source, demands)
    points, weights = gauss_rule(mesh.dim, order)

    def apply(cells: Array, at: Array, shares: Array) -> Any:
        x, _, volume = mesh.frames(cells, at)
        return work(*mesh.ascend(cells, at), x, volume * shares)

    def on_cells(start: int, stop: int) -> list[Any]:
        cells = np.arange(start, stop)
        plain = cells[~is_close[cells]]
        polar = cells[is_close[cells]]
        results = [apply(*each_with_each(plain, points), np.tile(weights, len(plain)))]
        for rule in polar_rules(mesh, polar, centres[nearest_source[polar]], demands):
            results.append(apply(polar[rule.pairs], rule.points, rule.weights))
        return results

    with serial_blas:
        chunks = in_parallel(on_cells, len(mesh), chunk=_POINTS_A_CHUNK // len(weights) + 1)
    return [result for chunk in chunks for result in chunk]


def graded_rule(evaluator: Evaluator, order: int) -> tuple[Array, Array]:
    """Points and weights, in the user's units."""
    domain = evaluator.domain
    pieces = over_graded_rule([evaluator], lambda _, __, x, dx: (x, dx), order, FINEST[domain.dim - 1])
    x, weights = map(np.concatenate, zip(*pieces, strict=True))
    return domain.from_unit(x), weights * domain.scale**domain.dim
