"""A graph Laplacian, ready to be solved by the method that its weights need."""

import math
from functools import cached_property

import numpy as np

from ...base.arrays import Array
from ...base.compiled import serial_blas
from ...base.errors import ConvergenceError
from ..memory import fits
from ..weights.weights import Weights
from .across_cuts import BYTES_AN_ENTRY, AcrossCuts
from .conjugate_gradients import ConjugateGradients
from .weak_cuts import WeakCut, weakest_cut

BATCH_VALUES = 2**25
"""Columns are solved together up to this many values, which bounds the working memory."""

OPPOSITE = 1e-15
"""Two loads that cancel to this share of their size differ by rounding alone, as those of two classes do."""


class System:
    """A u = Σ_y s(x) W_xy s(y) (u(x) − u(y)) + leak(x) u(x), for a `factor` s that is 1 if None.

    Without a leak A is singular, and loads must sum to zero. A node with s = 0 is held at u = 0. `names` are the
    numbers by which the caller knows the nodes.

    Conjugate gradients are quick, but cannot see a cluster that hangs by very light edges: its level can be far off
    while the residual is tiny. A graph with such a `weak_cut` goes to `AcrossCuts`, and so does one on which they fail.
    """

    def __init__(self, weights: Weights, names: Array, factor: Array | None = None, leak: Array | None = None) -> None:
        self._names = names
        self._factor = factor
        self._leak = leak
        self._take(weights.for_solving(factor))
        if self.weak_cut is not None and self._weights is not weights:  # Estimated links can make a cut seem weak.
            self._take(weights)

    def _take(self, weights: Weights) -> None:
        """Use these weights, with their degrees, their coarse level and its weakest cut."""
        factor = self._factor
        self._weights = weights
        self._degree = weights.row_sums if factor is None else factor * weights.multiply(factor[None])[0]
        with serial_blas:
            self._level = weights.coarsen(factor, self._leak)
        self.weak_cut: WeakCut | None = weakest_cut(self._level, self._degree, self._leak, self._names)

    def solve(self, load: Array, tol: float) -> tuple[Array, int]:
        """u with A u = load for each row of `load`, and the number of iterations.

        The estimated error of each value is at most `tol` times the largest value. The relative residual is at most
        `tol` too, unless rounding the exact solution to floats would already break that.
        """
        size = np.maximum(load.max(axis=1), -load.min(axis=1))
        if len(load) == 2 and abs(load[0] + load[1]).max() <= OPPOSITE * size[0]:
            u, iterations = self.solve(load[:1], tol)
            return np.vstack([u, -u]), iterations

        u = np.zeros(load.shape)
        iterations = 0
        columns = np.flatnonzero(size)
        value_count = len(columns) * load.shape[1]
        batches = min(len(columns), math.ceil(value_count / BATCH_VALUES))
        for batch in np.array_split(columns, batches) if batches else ():
            with serial_blas:
                values, steps = self._solve_batch(load[batch] / size[batch, None], tol)
            values *= size[batch, None]
            u[batch] = values
            iterations = max(iterations, steps)
        return u, iterations

    def _solve_batch(self, load: Array, tol: float) -> tuple[Array, int]:
        if self.weak_cut is None:
            try:
                return self._conjugate_gradients.solve(load, tol)
            except ConvergenceError:
                if not self._edges_fit():
                    raise
        elif not self._edges_fit():
            raise ConvergenceError(
                f"The graph has a weak cut: {self.weak_cut}. Solving across it needs every edge in memory, and they "
                "do not fit. Use fewer nodes, or a kernel that does not fall so far."
            )
        return self._across_cuts.solve(load, tol)

    def _edges_fit(self) -> bool:
        return "_across_cuts" in vars(self) or fits(BYTES_AN_ENTRY * self._weights.count_entries())

    @cached_property
    def _conjugate_gradients(self) -> ConjugateGradients:
        return ConjugateGradients(self._weights, self._factor, self._leak, self._degree, self._level)

    @cached_property
    def _across_cuts(self) -> AcrossCuts:
        return AcrossCuts(self._weights.uncoarsened(self._factor).links, self._leak, self._names)
