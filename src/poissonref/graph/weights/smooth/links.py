"""The weights between aggregates, from a few lumps of each: estimates, and bounds from below.

A quick product has a small error in every weight between nearby nodes, however light that weight is. The bounds tell
whether the graph is knit so tightly that those errors cannot matter.
"""

import numpy as np
from scipy import sparse

from ....base.arrays import Array
from ....base.periodic import periodic_tree, shortest
from ...kernels import Kernel
from ..weights import link_aggregates
from .series import PROBES

LUMPS = 8
"""An aggregate is cut into so many runs of nodes, which halves it along each axis in space."""

PAIRS_A_BLOCK = 1024
"""The lumps of so many pairs of aggregates stay in the cache."""

SAMPLE = 64
"""So many aggregates tell how many neighbours one has."""

MOST_OVERESTIMATE = 4
"""No estimate is more than this many times its bound from below, so that none hides a weak cut."""

SLOPES = np.geomspace(1e-3, 1e4, 57)
"""Those of the lines that are tried under the kernel, as a function of t² with a peak of 1."""

RUNG = 4
"""Needs within this factor of each other are tested together."""


class Neighbourhoods:
    """The aggregates of some points, whose unit is ε, and the pairs of them that come within `extent` of each other."""

    def __init__(self, points: Array, period: Array | None, aggregates: Array, kernel: Kernel, extent: float) -> None:
        self._aggregates = aggregates.astype(np.intp)
        self._period = period
        self._extent = extent
        sizes = np.bincount(self._aggregates)
        self.count = len(sizes)

        self._centres = np.column_stack([np.bincount(self._aggregates, x) / sizes for x in points.T])
        self._offsets = points - self._centres[self._aggregates]
        self._radii = np.zeros(self.count)
        np.maximum.at(self._radii, self._aggregates, np.linalg.norm(self._offsets, axis=1))

        ranks = np.empty(len(points), np.intp)
        ranks[np.argsort(self._aggregates, kind="stable")] = np.arange(len(points))
        ranks -= (sizes.cumsum() - sizes)[self._aggregates]
        self._lumps = self._aggregates * LUMPS + ranks * LUMPS // sizes[self._aggregates]

        squares = np.linspace(0, 1, PROBES)
        values = kernel.profile(np.sqrt(squares))
        self._values = np.append(values, 0)
        self._floor = np.append(_convex_floor(squares, values), 0)

    def find_pairs(self, most_lump_pairs: float) -> bool:
        """List the pairs, unless their lumps would make more pairs than this."""
        tree = periodic_tree(self._centres, self._period)
        radius = self._extent + 2 * self._radii.max()
        partners = tree.query_ball_point(tree.data[:: 1 + self.count // SAMPLE], radius, return_length=True)
        if self.count * partners.mean() / 2 * LUMPS**2 > most_lump_pairs:
            return False

        first, second = tree.query_pairs(radius, output_type="ndarray").T
        steps = shortest(self._centres[first] - self._centres[second], self._period)
        gaps = np.linalg.norm(steps, axis=1) - self._radii[first] - self._radii[second]
        near = gaps <= self._extent
        self._first = first[near]
        self._second = second[near]
        self._in_reach = np.flatnonzero(gaps[near] <= 1)
        self._near = self._symmetric(np.ones(near.sum())) + sparse.eye_array(self.count)
        return True

    def masses(self, values: Array) -> Array:
        """The sum of the values over each aggregate."""
        return np.bincount(self._aggregates, values, self.count)

    def nearby(self, values: Array) -> Array:
        """For each node, the sum of non-negative values over at least all nodes within the extent."""
        return (self._near @ self.masses(values))[self._aggregates]

    def links(self, factor: Array, least_weight: float) -> sparse.csr_array | None:
        """Estimates of Σ factor · W · factor between aggregates, or None if the graph is not tightly knit.

        It is so if each near pair is joined by a path whose links are all as heavy as the pair's own link would be
        with `least_weight` between all of their nodes. A pair with little in common can then do without that link.
        """
        estimates, bounds = self._estimates_and_bounds(factor)
        masses = self.masses(factor)
        needs = least_weight * masses[self._first] * masses[self._second]
        if not self._has_paths(bounds, needs):
            return None
        return self._symmetric(np.clip(estimates, bounds, MOST_OVERESTIMATE * bounds))

    def _estimates_and_bounds(self, factor: Array) -> tuple[Array, Array]:
        """For each pair. A lump stands at its mean, and by Jensen's inequality its variance gives the bound."""

        def on_lumps(values: Array) -> Array:
            return np.bincount(self._lumps, factor * values, self.count * LUMPS).reshape(self.count, LUMPS)

        masses = on_lumps(np.ones(len(factor)))
        divisors = np.where(masses > 0, masses, 1)
        means = np.array([on_lumps(x) / divisors for x in self._offsets.T])
        variances = np.maximum(on_lumps((self._offsets**2).sum(axis=1)) / divisors - (means**2).sum(axis=0), 0)

        results = np.zeros((2, len(self._first)))
        for start in range(0, len(self._in_reach), PAIRS_A_BLOCK):
            pairs = self._in_reach[start : start + PAIRS_A_BLOCK]
            first = self._first[pairs]
            second = self._second[pairs]
            steps = shortest(self._centres[first] - self._centres[second], self._period)
            squares = np.zeros((len(pairs), LUMPS, LUMPS))
            for step, mean in zip(steps.T, means, strict=True):
                squares += ((mean[first] + step[:, None])[:, :, None] - mean[second][:, None]) ** 2
            mean_squares = squares + variances[first][:, :, None] + variances[second][:, None]
            products = masses[first][:, :, None] * masses[second][:, None]
            results[0, pairs] = np.einsum("pij,pij->p", products, _look_up(self._values, squares))
            results[1, pairs] = np.einsum("pij,pij->p", products, _look_up(self._floor, mean_squares))
        return results[0], results[1]

    def _has_paths(self, links: Array, needs: Array) -> bool:
        """Whether each pair is joined by a path of links that are all at least its need."""
        from scipy.sparse.csgraph import connected_components

        unmet = np.flatnonzero(links < needs)
        while len(unmet):
            least = needs[unmet].max()
            _, pieces = connected_components(self._symmetric(1.0 * (links >= least)), connection="strong")
            unmet = unmet[pieces[self._first[unmet]] != pieces[self._second[unmet]]]
            if (needs[unmet] >= least / RUNG).any():
                return False
        return True

    def _symmetric(self, values: Array) -> sparse.csr_array:
        """The matrix with these values for the pairs, and no entries for zeros."""
        kept = values > 0
        return link_aggregates([(self._second[kept], self._first[kept], values[kept])], self.count)


def _convex_floor(squares: Array, values: Array) -> Array:
    """A convex and falling function of t² that is nowhere above the cut kernel: the highest of some lines under it."""
    falling = np.minimum.accumulate(values)
    falling[-1] = 0
    slopes = SLOPES[:, None] * values.max()
    heights = (falling + slopes * squares).min(axis=1, keepdims=True)
    return np.maximum((heights - slopes * squares).max(axis=0), 0)


def _look_up(table: Array, squares: Array) -> Array:
    """The entry at the next larger t², from a table on [0, 1] with one more entry for all that lies beyond."""
    return table.take((squares * (PROBES - 1)).astype(np.intp) + 1, mode="clip")
