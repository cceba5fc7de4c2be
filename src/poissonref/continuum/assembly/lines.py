"""Quadrature along polylines, cut where they pass from one cell into another."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import gauss_rule
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain
from ...problem.labels.measure import Measure
from ..singular.angles import barycentric_gradients

_OVERLAP = 1e-9  # A piece may leave its cell by this share, so that one along a facet still makes progress.
_CURVED_ROOM = 0.8  # In a curved cell the way out is only estimated, so a piece takes this share of it.
_SHORT = 1e-6  # Of its cell's size. The kink of v inside so short a piece adds the square of that to the error.


class _Segments(NamedTuple):
    """The points middle + t · half with −1 ≤ t ≤ 1, in unit coordinates."""

    middles: Array
    halves: Array
    masses: Array

    def part(self, low: Array, high: Array) -> _Segments:
        """The parts low ≤ t ≤ high that have any mass."""
        share = (high - low) / 2
        kept = share * self.masses != 0
        middles = self.middles + ((low + high) / 2)[:, None] * self.halves
        return _Segments(middles[kept], (share[:, None] * self.halves)[kept], (share * self.masses)[kept])


def line_rule(domain: Domain, mesh: Subdivision, measure: Measure, degree: int) -> tuple[Array, Array, Array]:
    """The roots, barycentric points and masses (n, 1) of a rule for polynomials of this degree on the cells."""
    starts, ends, masses = measure.segments()
    halves = (domain.to_unit(ends) - domain.to_unit(starts)) / 2
    left = _Segments(domain.to_unit((starts + ends) / 2), halves, masses)
    done = []
    while len(left.masses):
        low, high = _within_cell_of_middle(domain, mesh, left)
        done.append(left.part(low, high))
        ones = np.ones(len(low))
        left = _joined([left.part(-ones, low), left.part(high, ones)])

    pieces = _joined(done)
    points, weights = gauss_rule(1, degree // 2 + 2)  # One point more than a flat cell needs.
    t = 2 * points[:, 1:2] - 1
    x = (pieces.middles[:, None] + t * pieces.halves[:, None]).reshape(-1, 3)
    found = domain.find(domain.into_box(x))
    return found.roots, found.points, np.outer(pieces.masses, weights).reshape(-1, 1)


def _within_cell_of_middle(domain: Domain, mesh: Subdivision, segments: _Segments) -> tuple[Array, Array]:
    """The range of t in which each segment stays in the cell of its middle."""
    found = domain.find(domain.into_box(segments.middles))
    cells, at = mesh.descend(found.roots, found.points)
    room = np.maximum(at[:, : mesh.dim + 1], 0) + _OVERLAP
    room *= np.where(mesh.chart.bulge[found.roots] > 0, _CURVED_ROOM, 1.0)[:, None]
    rates = np.einsum("nik,nk->ni", barycentric_gradients(mesh, cells, at), segments.halves)  # dλ/dt
    low = -1 / np.maximum((rates / room).max(axis=1), 1)
    high = 1 / np.maximum((-rates / room).max(axis=1), 1)
    is_short = np.linalg.norm(segments.halves, axis=1) < _SHORT * mesh.sizes[cells]
    return np.where(is_short, -1.0, low), np.where(is_short, 1.0, high)


def _joined(parts: list[_Segments]) -> _Segments:
    return _Segments(*map(np.concatenate, zip(*parts, strict=True)))
