"""Functions of one variable as a Chebyshev series on each piece of an interval.

SciPy's `PPoly` holds powers, which lose digits at these degrees, and its `BPoly` is some ten times slower.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from .arrays import Array
from .compiled import bare


class Rule(NamedTuple):
    """Chebyshev points in (−1, 1), and the matrices that act on values there."""

    nodes: Array
    to_series: Array  # (coefficients, nodes)
    integrals: Array  # (nodes + 1, nodes): from −1 to each node, and then to 1.

    @property
    def weights(self) -> Array:
        """Those of the integral from −1 to 1."""
        return self.integrals[-1]

    def on(self, breaks: Array) -> Array:
        """(pieces, nodes): the nodes of each piece."""
        return breaks[:-1, None] + np.diff(breaks)[:, None] * (self.nodes + 1) / 2


@functools.cache
def chebyshev_rule(count: int) -> Rule:
    """The rule with this many points."""
    nodes = chebyshev.chebpts1(count)
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, count - 1))
    integrals = chebyshev.chebvander(np.append(nodes, 1.0), count) @ chebyshev.chebint(to_series, lbnd=-1)
    return Rule(nodes, to_series, integrals)


class Piecewise(NamedTuple):
    """Several functions on the same pieces. Beyond the ends they keep their values there."""

    breaks: Array  # Ascending.
    series: Array  # (pieces, coefficients, functions)

    def __call__(self, x: Array, pieces: Array | None = None) -> Array:
        """(n, functions) at the points x. `pieces` says in which each lies, which decides its side of a break."""
        if pieces is None:
            pieces = self.pieces_of(x)
        starts = self.breaks[pieces]
        widths = self.breaks[pieces + 1] - starts
        return self.at(pieces, (2 * (x - starts) / widths - 1).clip(-1, 1))

    def pieces_of(self, x: Array) -> Array:
        """The piece of each point. A break belongs to the piece that starts there."""
        return np.searchsorted(self.breaks[1:-1], x, side="right")

    def at(self, pieces: Array, places: Array) -> Array:
        """(n, functions) at places in [−1, 1] of these pieces."""
        values = np.zeros((len(places), self.series.shape[2]))
        _sum_series(np.require(self.series, requirements=["C", "W"]), np.ascontiguousarray(pieces), places, values)
        return values

    def on_nodes(self, breaks: Array, rule: Rule) -> Array:
        """(pieces, nodes, functions) at the nodes of finer pieces, none of which crosses a break."""
        nodes = rule.on(breaks)
        pieces = np.repeat(self.pieces_of(breaks[:-1]), len(rule.nodes))
        return self(nodes.ravel(), pieces).reshape(*nodes.shape, -1)


@bare
def _sum_series(series: Array, pieces: Array, places: Array, values: Array) -> None:
    for point in range(len(places)):
        piece = pieces[point]
        s = places[point]
        before = s  # T₋₁ = T₁.
        current = 1.0
        for degree in range(series.shape[1]):
            for function in range(series.shape[2]):
                values[point, function] += current * series[piece, degree, function]
            before, current = current, 2 * s * current - before
