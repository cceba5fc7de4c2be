"""Quadrature along polylines, cut where they pass from one cell into another."""

import numpy as np

from ..base.arrays import Array
from ..geometry.charts.simplex import gauss_rule
from ..geometry.charts.subdivision import Subdivision
from ..geometry.domain import Domain
from ..problem.labels.measure import Measure
from .angles import barycentric_gradients


def line_rule(domain: Domain, mesh: Subdivision, measure: Measure, order: int) -> tuple[Array, Array, Array]:
    """The roots, barycentric points and masses (n, 1) of a Gauss rule on each piece."""
    starts, ends, masses = measure.segments()
    middles, halves = domain.to_unit((starts + ends) / 2), (domain.to_unit(ends) - domain.to_unit(starts)) / 2
    pieces = []
    while len(masses):
        # Keep the part middle + t · half, low ≤ t ≤ high, that lies in the middle's cell, and go on with both ends.
        found = domain.find(middles)
        cells, at = mesh.descend(found.roots, found.points)
        rates = np.einsum("nik,nk->ni", barycentric_gradients(mesh, cells, at), halves)
        room = np.maximum(at[:, : mesh.dim + 1], 0) + 1e-9
        room *= np.where(mesh.chart.bulge[found.roots] > 0, 0.8, 1.0)[:, None]  # The rates are not constant there.
        low, high = -1 / np.maximum((rates / room).max(axis=1), 1), 1 / np.maximum((-rates / room).max(axis=1), 1)
        short = np.linalg.norm(halves, axis=1) < 1e-6 * mesh.sizes[cells]
        low[short], high[short] = -1, 1
        pieces.append(_part(middles, halves, masses, low, high))
        ones = np.ones(len(masses))
        rest = zip(_part(middles, halves, masses, -ones, low), _part(middles, halves, masses, high, ones), strict=True)
        middles, halves, masses = map(np.concatenate, rest)
    middles, halves, masses = map(np.concatenate, zip(*pieces, strict=True))
    points, weights = gauss_rule(1, order)
    found = domain.find((middles[:, None] + (2 * points[:, 1:2] - 1) * halves[:, None]).reshape(-1, 3))
    return found.roots, found.points, np.outer(masses, weights).reshape(-1, 1)


def _part(middles: Array, halves: Array, masses: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The parts low ≤ t ≤ high that have any mass."""
    share = (high - low) / 2
    kept = share * masses != 0
    return (
        (middles + ((low + high) / 2)[:, None] * halves)[kept],
        (share[:, None] * halves)[kept],
        (share * masses)[kept],
    )
