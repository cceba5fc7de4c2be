"""Conjugate gradients for graph Laplacians, for all columns together."""

from functools import cached_property
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.compiled import compiled, in_parallel
from ...base.errors import ConvergenceError
from ..memory import fits
from ..rows import NOTHING
from ..weights.weights import Coarsening, Weights
from .coarse import CoarseCorrection

PATIENCE = 60
"""Aggregates need 10 to 30 iterations unless the weights are very uneven. After this many, multigrid takes over."""

MAX_ITERATIONS = 1000
MAX_RESTARTS = 3
"""A solve that needs more has met rounding or a cut that it cannot see, and more would not help."""

MARGIN = 0.95
"""The iteration aims at this share of the tolerance, since the residual that it updates drifts from the true one."""

MULTIGRID_BYTES = 100.0
"""What multigrid on the whole matrix takes for each entry."""

CHUNK = 50_000
"""The nodes that a thread sweeps at a time. Fewer are not worth handing over."""


class ConjugateGradients:
    """The solver of a `System` without weak cuts, preconditioned by the diagonal and a solve on the aggregates."""

    def __init__(
        self, weights: Weights, factor: Array | None, leak: Array | None, degree: Array, level: Coarsening
    ) -> None:
        self._weights = weights
        self._factor = factor
        self._leak = leak
        self._diagonal = degree if leak is None else degree + leak
        self._inverse = np.divide(1, self._diagonal, out=np.zeros(weights.n), where=self._diagonal > 0)
        self._coarse = CoarseCorrection(level, self._diagonal, leak)

    def solve(self, load: Array, tol: float) -> tuple[Array, int]:
        """u with A u = load, and the number of iterations. Three measures must be below `tol` in each column.

        They are the relative residual; the same with each row divided by its diagonal, so that heavy rows cannot hide
        light ones; and the estimated error. All are computed again from the result, so that they include rounding.
        """
        initial = self._norms(load)[:2]
        coarse = self._coarse
        run = _Run(load)
        self._iterate(run, coarse, initial, MARGIN * tol, PATIENCE)
        if run.iterations == PATIENCE:
            coarse = self._thorough
            run = _Run(load, spent=PATIENCE)
            self._iterate(run, coarse, initial, MARGIN * tol, MAX_ITERATIONS)

        for restart in range(MAX_RESTARTS + 1):
            self._apply(run.u, run.residual)
            np.subtract(load, run.residual, out=run.residual)
            coarse(run.residual, run.scratch)
            residual = float(np.sqrt((self._norms(run.residual)[:2] / initial).max()))
            error = float(self._errors(run).max())
            if residual <= tol and error <= tol:
                return run.u, run.iterations
            if restart == MAX_RESTARTS or run.iterations >= MAX_ITERATIONS or not np.isfinite(residual + error):
                break
            self._iterate(run, coarse, initial, tol / 2, MAX_ITERATIONS)
        raise ConvergenceError(
            f"The graph solver reached a relative residual of {residual:.2g} and a relative error of {error:.2g} in "
            f"{run.iterations} iterations, and not {tol:.2g}. Raise tol, or use more neighbours."
        )

    @cached_property
    def _thorough(self) -> CoarseCorrection:
        """Multigrid on the whole matrix, if that fits in memory."""
        if not fits(MULTIGRID_BYTES * self._weights.count_entries()):
            return self._coarse
        return CoarseCorrection(self._weights.uncoarsened(self._factor), self._diagonal, self._leak)

    def _iterate(self, run: "_Run", coarse: CoarseCorrection, initial: Array, tol: float, limit: int) -> None:
        """Go on until the three measures are below `tol`, or the run has had `limit` iterations."""
        columns = len(run.u)
        direction = np.zeros_like(run.u)
        norms = self._norms(run.residual)
        previous = np.ones(columns)
        while run.iterations < limit:
            energy = norms[2] + coarse(run.residual, run.scratch)  # r · M⁻¹r, for the preconditioner M.
            active = (norms[:2] > tol**2 * initial).any(axis=0)
            if not active.all():
                active |= self._errors(run) > tol
            active &= energy > 0
            if not active.any():
                return
            beta = np.divide(energy, previous, out=np.zeros(columns), where=active)
            self._sweep(_redirect, direction, beta, run.residual, self._inverse, run.scratch)
            curvature = self._apply(direction, run.scratch)
            if not (curvature[active] > 0).all():
                return
            step = np.divide(energy, curvature, out=np.zeros(columns), where=active)
            norms = self._sweep(_advance, run.u, run.residual, step, direction, run.scratch, self._inverse)
            previous = np.where(active, energy, np.inf)
            run.longest_step = np.maximum(run.longest_step, step)
            run.iterations += 1

    def _errors(self, run: "_Run") -> Array:
        """The estimated largest error of each column, over its largest value. `scratch` holds the coarse correction.

        The error is A⁻¹r, and the preconditioner stands in for A⁻¹. A step longer than 1 has shown by how much the
        preconditioner can fall short of it.
        """
        arguments = run.u, run.residual, self._inverse, run.scratch
        corrections, values = np.max(in_parallel(_largest, self._weights.n, *arguments, chunk=CHUNK), axis=0)
        return np.divide(run.longest_step * corrections, values, out=np.full(len(values), np.inf), where=values > 0)

    def _apply(self, u: Array, out: Array) -> Array:
        """Write A u to `out`, and return u · A u."""
        self._weights.multiply(u if self._factor is None else u * self._factor, out)
        return self._sweep(_complete, u, out, self._diagonal, NOTHING if self._factor is None else self._factor)

    def _norms(self, residual: Array) -> Array:
        """Σ r², Σ (r/d)² and Σ r²/d for each column, where d is the diagonal."""
        return self._sweep(_norms, residual, self._inverse)

    def _sweep(self, loop: Any, *arguments: Any) -> Array:
        """Run a loop over the nodes, and add up what its chunks return."""
        return np.add.reduce(in_parallel(loop, self._weights.n, *arguments, chunk=CHUNK))


class _Run:
    """The state of an iteration from u = 0, after `spent` iterations on an earlier try."""

    def __init__(self, load: Array, spent: int = 0) -> None:
        self.u = np.zeros_like(load)
        self.residual = load.copy()
        self.scratch = np.empty_like(load)
        self.longest_step = np.ones(len(load))
        self.iterations = spent


@compiled
def _largest(start: int, stop: int, u: Array, residual: Array, inverse: Array, coarse: Array) -> Array:
    """The largest size of the preconditioned residual, and that of u."""
    largest = np.empty((2, len(u)))
    for c in range(len(u)):
        correction = value = 0.0
        for i in range(np.uint64(start), np.uint64(stop)):
            if inverse[i] > 0:
                correction = max(correction, abs(residual[c, i] * inverse[i] + coarse[c, i]))
                value = max(value, abs(u[c, i]))
        largest[0, c] = correction
        largest[1, c] = value
    return largest


@compiled(fastmath={"reassoc", "contract"})
def _norms(start: int, stop: int, residual: Array, inverse: Array) -> Array:
    """Σ r², Σ (r/d)² and Σ r²/d."""
    norms = np.empty((3, len(residual)))
    for c in range(len(residual)):
        plain = scaled = mixed = 0.0
        for i in range(np.uint64(start), np.uint64(stop)):
            r = residual[c, i]
            z = r * inverse[i]
            plain += r * r
            scaled += z * z
            mixed += r * z
        norms[0, c] = plain
        norms[1, c] = scaled
        norms[2, c] = mixed
    return norms


@compiled
def _redirect(
    start: int, stop: int, direction: Array, beta: Array, residual: Array, inverse: Array, coarse: Array
) -> int:
    """direction ← M⁻¹r + β · direction. It returns zero, since a sweep adds up what its chunks return."""
    for c in range(len(direction)):
        b = beta[c]
        for i in range(np.uint64(start), np.uint64(stop)):
            z = residual[c, i] * inverse[i] + coarse[c, i]
            direction[c, i] = z + b * direction[c, i] if inverse[i] > 0 else 0.0
    return 0


@compiled(fastmath={"reassoc", "contract"})
def _complete(start: int, stop: int, u: Array, image: Array, diagonal: Array, factor: Array) -> Array:
    """Turn `image` from W (factor · u) into A u, and return u · A u."""
    products = np.empty(len(u))
    scaled = len(factor) > 0
    for c in range(len(u)):
        product = 0.0
        for i in range(np.uint64(start), np.uint64(stop)):
            value = diagonal[i] * u[c, i] - (factor[i] * image[c, i] if scaled else image[c, i])
            image[c, i] = value
            product += value * u[c, i]
        products[c] = product
    return products


@compiled
def _advance(
    start: int, stop: int, u: Array, residual: Array, step: Array, direction: Array, image: Array, inverse: Array
) -> Array:
    """u ← u + step · direction and r ← r − step · A direction. Return the `_norms` of the new r."""
    for c in range(len(u)):
        a = step[c]
        for i in range(np.uint64(start), np.uint64(stop)):
            u[c, i] += a * direction[c, i]
            residual[c, i] -= a * image[c, i]
    return _norms(start, stop, residual, inverse)
