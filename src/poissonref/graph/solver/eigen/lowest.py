"""The lowest eigenpairs of a connected graph's Laplacian, by the method that its size and its weights need."""

import numpy as np

from ....base.arrays import Array
from ....base.compiled import serial_blas
from ....base.errors import ConvergenceError
from ...memory import fits, require_memory
from ..conjugate_gradients import MULTIGRID_BYTES
from .block import Block, orthonormalise
from .faint import resolve_faint
from .light_nodes import settle_light_nodes
from .pencil import Pencil, Preconditioner

LOOSEST = 1e-7
"""An eigenvector that the block has missed shows in the residuals, but only in small ones. So none may be larger."""

LEAST_SPARE = 3
SPARE_SHARE = 0.25
"""The last wanted vector converges by its gap to the first eigenvalue past the block, so the block has spare ones."""

DENSE_NODES = 400
DENSE_NODES_A_VECTOR = 8
"""Up to this many nodes, or so many for each vector of the block, LAPACK is quicker than any iteration."""

SMOOTHINGS = 6
"""Random vectors pass through the preconditioner this often. That is inverse iteration on the aggregates, and cheap."""

STEPS = 60
ROUNDS = 6
"""A round usually ends after 15 to 30 steps. One that runs out of them is followed by one with more spare vectors."""

VECTOR_BYTES = 100.0
"""What each value of each vector of the block takes, with its directions, their images and the start."""


def lowest_pairs(pencil: Pencil, count: int, tol: float) -> tuple[Array, Array]:
    """The `count` lowest eigenvalues above zero, and their eigenvectors u, one a row, with u · B u = 1.

    Each pair has ‖S y − λ y‖ ≤ tol · λ. Where rounding forbids that, the resolvent at λ has such a residual.
    """
    tol = min(tol, LOOSEST)
    width = min(count + max(LEAST_SPARE, round(SPARE_SHARE * count)), pencil.n - 1)
    with serial_blas:
        values, vectors = _dense(pencil, width) if _is_small(pencil, width) else _iterated(pencil, count, width, tol)
        if tol * values[0] < pencil.rounding:
            values, vectors = resolve_faint(pencil, values, vectors, count, tol)
        return values[:count], settle_light_nodes(pencil, values[:count], vectors[:count], tol)


def _is_small(pencil: Pencil, width: int) -> bool:
    return pencil.n <= max(DENSE_NODES, DENSE_NODES_A_VECTOR * width)


def _dense(pencil: Pencil, width: int) -> tuple[Array, Array]:
    from scipy.linalg import eigh

    matrix = pencil.dense()
    past_the_spectrum = 3 * pencil.diagonal.max()
    matrix += past_the_spectrum * np.outer(pencil.constant, pencil.constant)
    values, vectors = eigh(matrix, driver="evd")  # The drivers for a subset can fail on repeated eigenvalues.
    return values[:width], np.ascontiguousarray(vectors[:, :width].T)


def _iterated(pencil: Pencil, count: int, width: int, tol: float) -> tuple[Array, Array]:
    def bounds(values: Array) -> Array:
        return np.maximum(tol * values, pencil.rounding)

    precondition = Preconditioner(pencil, thorough=False)
    random = np.random.default_rng(0)
    vectors = np.empty((0, pencil.n))
    slow_rounds = 0
    for _ in range(ROUNDS):
        what = f"{count + 1} eigenpairs on {pencil.n:,} nodes"
        require_memory(VECTOR_BYTES * width * pencil.n, what, "Use a smaller count, or fewer nodes.")
        if len(vectors) < width:
            vectors = np.vstack([vectors, _smooth_noise(pencil, precondition, random, width - len(vectors))])
        block = Block(pencil, vectors)
        has_converged = block.converge(count, bounds, precondition, STEPS)
        vectors = block.vectors.copy()
        del block

        block = Block(pencil, vectors)  # The updates drift, so the residuals are computed again.
        if block.converge(count, bounds, precondition, steps=0):
            return block.values, block.vectors
        if not has_converged:
            slow_rounds += 1
            width = min(2 * width - count, pencil.n - 1)
            if _is_small(pencil, width):
                return _dense(pencil, width)
            if slow_rounds == 2 and fits(MULTIGRID_BYTES * pencil.weights.count_entries()):
                precondition = Preconditioner(pencil, thorough=True)
    reached = tol * (block.residual_norms / bounds(block.values))[: count + 1].max()
    raise ConvergenceError(
        f"The graph's eigenpairs reached a relative residual of {reached:.2g}, and not {tol:.2g}. The last of them may "
        "lie in a large cluster of eigenvalues. Use another count or normalisation."
    )


def _smooth_noise(pencil: Pencil, precondition: Preconditioner, random: np.random.Generator, count: int) -> Array:
    """Vectors that are mostly made of the lowest eigenvectors, and have a part of each."""
    rows = random.uniform(-1, 1, (1 + count, pencil.n))
    rows[0] = pencil.constant
    for _ in range(SMOOTHINGS):
        orthonormalise(rows, known=1)
        precondition(rows[1:].copy(), np.zeros(count), rows[1:])
    return rows[1:]
