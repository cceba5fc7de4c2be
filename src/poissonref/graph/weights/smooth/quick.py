"""The weights of an ε-graph with a wide smooth kernel, whose products are quick wherever that is safe."""

import math

import numpy as np
from scipy import sparse

from ....base.arrays import Array
from ....base.compiled import serial_blas
from ....base.lanes import WIDTH
from ...kernels import BELL, OTHER, strong_length
from ..unstored import OVERCORRECTION, WEAK_WEIGHT, UnstoredWeights
from ..weights import Coarsening, Weights
from .links import Neighbourhoods
from .splitting import Splitting, split

LEAST_EDGES = 5e7
LEAST_NEIGHBOURS = 500
"""With fewer, the exact product is so cheap that fitting the kernel and checking the graph would not be repaid."""

EDGES_A_LUMP_PAIR = 4
LUMP_PAIRS_A_NODE = 4000
"""More pairs of lumps would take longer than a quick solve, or their aggregates' links more memory."""

TRUSTED = 1e-9
"""A quick sum is used only if even the worst case of its error is at most this share of Σ w |u|."""

GRID_ROUNDING = 1e-15
"""A Fourier transform spreads this share of the largest sum over all nodes."""

COLUMNS = 10
"""Columns that are multiplied together share their weights, but each takes about 150 bytes a node."""

CHECKED_LEAVES = 4
"""The degrees of so many leaves are also computed exactly, which shows a callable's value at a lattice's distances."""

SPARSE_SHARE = 0.02
"""The rows of up to this share of the leaves are listed in less time than a quick product takes."""


def quickened(exact: UnstoredWeights) -> "QuickWeights | None":
    """The same weights with quick products, if the kernel is wide and smooth and the graph is tightly knit."""
    kernel = exact.kernel
    edges = exact.forecast_entries()
    if kernel.shape not in (BELL, OTHER) or edges < max(LEAST_EDGES, LEAST_NEIGHBOURS * exact.n):
        return None
    if not strong_length(kernel, WEAK_WEIGHT) or (unfolded := exact.unfolded()) is None:
        return None
    tree, owners, places = unfolded
    with serial_blas:
        splitting = split(tree, kernel, exact.reach, exact.census)
    if splitting is None:
        return None

    scale = math.sqrt(exact.reach.inverse)
    points = (exact.tree.sorted_points() - exact.tree.corners()[0])[:, : tree.coordinates] * scale
    period = None if exact.tree.period is None else exact.tree.period * scale
    neighbourhoods = Neighbourhoods(points, period, exact.aggregates, kernel, splitting.extent)
    if not neighbourhoods.find_pairs(min(edges / EDGES_A_LUMP_PAIR, LUMP_PAIRS_A_NODE * exact.n)):
        return None
    weights = QuickWeights(exact, _Products(splitting, owners, places, float(kernel.profile(0.0))), neighbourhoods)
    return weights if weights.is_sound() else None


class _Products:
    """u ↦ W u by a splitting, whose points are copies of their `owners`. The nodes themselves are at `places`."""

    def __init__(self, splitting: Splitting, owners: Array, places: Array, loop: float) -> None:
        self.error = splitting.error
        self._parts = splitting.parts
        self._owners = owners
        self._places = places
        self._loop = loop

    def __call__(self, u: Array, out: Array | None = None) -> Array:
        out = np.multiply(u, -self._loop, out=out)
        with serial_blas:
            for start in range(0, len(u), COLUMNS):
                copies = u[start : start + COLUMNS].take(self._owners, axis=1)
                for part in self._parts:
                    out[start : start + COLUMNS] += part(copies).take(self._places, axis=1)
        return out


class _OverExact(Weights):
    """Weights that leave all but products and the coarse level to the `exact` ones."""

    stored = False
    finest_tol = TRUSTED

    def __init__(self, exact: UnstoredWeights, products: _Products) -> None:
        self.n = exact.n
        self._exact = exact
        self._products = products

    def exact(self) -> Weights:
        return self._exact

    def matrix(self) -> sparse.csr_array:
        return self._exact.matrix()

    def count_entries(self) -> int:
        return self._exact.count_entries()

    def forecast_entries(self) -> float:
        return self._exact.forecast_entries()

    def _aggregate(self) -> Array:
        return self._exact.aggregates


class _Unchecked(_OverExact):
    """For the solver of one system, which has been checked as a whole: a fixed matrix, and estimated links."""

    def __init__(self, exact: UnstoredWeights, products: _Products, links: sparse.csr_array) -> None:
        super().__init__(exact, products)
        self._level = Coarsening.by_constants(exact.aggregates, links, OVERCORRECTION)

    def multiply(self, u: Array, out: Array | None = None) -> Array:
        return self._products(u, out)

    def _coarsen(self, factor: Array | None, leak: Array | None) -> Coarsening:
        return self._level


class QuickWeights(_OverExact):
    """W, with each product checked at each node. One that the check does not pass is computed exactly."""

    def __init__(self, exact: UnstoredWeights, products: _Products, neighbourhoods: Neighbourhoods) -> None:
        super().__init__(exact, products)
        self._neighbourhoods = neighbourhoods
        self._plain = self._unchecked(np.ones(self.n))

    def is_sound(self) -> bool:
        """Whether the graph is connected and tightly knit, and all degrees are accurate."""
        if self._plain is None or self._plain.pieces.any():
            return False
        self.pieces = self._plain.pieces
        self.row_sums = self._plain.row_sums
        ones = np.ones((1, self.n))
        if not (self._errors(ones[0], self.row_sums) <= TRUSTED * self.row_sums).all():
            return False
        for leaf in np.linspace(0, (self.n - 1) // WIDTH, CHECKED_LEAVES).astype(int):
            nodes = slice(leaf * WIDTH, (leaf + 1) * WIDTH)
            degrees = self._exact.rows(range(leaf, leaf + 1)).multiply(ones)[0]
            if (abs(degrees - self.row_sums[nodes]) > TRUSTED * degrees).any():
                return False
        return True

    def for_solving(self, factor: Array | None) -> Weights:
        if factor is None:
            assert self._plain is not None
            return self._plain
        weights = self._unchecked(factor)
        if weights is None:
            return self._exact
        sums = weights.multiply(factor[None])[0]
        is_accurate = (self._errors(factor, sums) <= TRUSTED * sums) | (factor == 0)
        return weights if is_accurate.all() else self._exact

    def multiply(self, u: Array, out: Array | None = None) -> Array:
        sums = self._from_few_leaves(u)
        if sums is None:
            sums = self._checked_product(u)
        if sums is None:
            return self._exact.multiply(u, out)
        if out is None:
            return sums
        out[:] = sums
        return out

    def _coarsen(self, factor: Array | None, leak: Array | None) -> Coarsening:
        return self._exact.coarsen(factor, leak)

    def _unchecked(self, factor: Array) -> _Unchecked | None:
        links = self._neighbourhoods.links(factor, least_weight=self._products.error / TRUSTED)
        return None if links is None else _Unchecked(self._exact, self._products, links)

    def _errors(self, sizes: Array, sums: Array) -> Array:
        """A bound on the error of W u at each node, from |u| and W |u|."""
        return self._products.error * self._neighbourhoods.nearby(sizes) + GRID_ROUNDING * sums.max()

    def _checked_product(self, u: Array) -> Array | None:
        """W u, if it is accurate beside W |u| at every node. That takes a second column for each with both signs."""
        sizes = abs(u)
        if not all(self._neighbourhoods.nearby(size).all() for size in sizes):
            return None  # Some sums are exactly zero.
        mixed = (u.min(axis=1) < 0) & (u.max(axis=1) > 0)
        sums, of_mixed = np.split(self._products(np.vstack([u, sizes[mixed]])), [len(u)])
        of_sizes = np.where(u.max(axis=1, keepdims=True) > 0, sums, -sums)
        of_sizes[mixed] = of_mixed
        for size, of_size in zip(sizes, of_sizes, strict=True):
            if not (self._errors(size, of_size) <= TRUSTED * of_size).all():
                return None
        return sums

    def _from_few_leaves(self, u: Array) -> Array | None:
        """W u exactly, if u is zero outside a few leaves. By symmetry, their rows are the columns that it needs."""
        leaves = np.unique(np.flatnonzero(u.any(axis=0)) // WIDTH)
        if len(leaves) > SPARSE_SHARE * self.n / WIDTH:
            return None
        sums = np.zeros(u.shape)
        for leaf in leaves.tolist():
            rows = self._exact.rows(range(leaf, leaf + 1))
            for lane, values in enumerate(u[:, leaf * WIDTH : (leaf + 1) * WIDTH].T):
                if values.any():
                    entries = slice(rows.starts[lane], rows.starts[lane + 1])
                    np.add.at(sums.T, rows.columns[entries], rows.values[entries, None] * values)
        return sums
