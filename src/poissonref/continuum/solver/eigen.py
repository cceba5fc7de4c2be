"""The lowest eigenpairs of K u = λ M u, apart from the constants, by locally optimal block iteration (LOBPCG).

A block that starts at random finds each copy of a repeated eigenvalue, which ARPACK's single vector may miss. SciPy's
LOBPCG has a block of fixed size, and stops by a residual that does not see the parts where the density is low.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from .held import HeldSystem
from .matrices import CellMatrices

_LEAST_GUARDS = 3  # Vectors beyond those that are wanted. The rate is set by the first eigenvalue outside the block.
_GUARDS = 0.25  # As a share of those that are wanted.
_FIRST_GUARD = 1e-3  # Its accuracy. It shows that no eigenvalue lies just above the others.
_GROWN = 1e6  # Once a lower mode would have grown so much beside that guard,
_OF_GAP = 0.1  # it is enough that it makes up less than this share. Guards in a dense cluster converge slowly.
_DEPENDENT = 1e-12  # A direction with this share of the greatest square length is rounding.
_PATIENCE = 25  # Steps in which the error must halve.
_FAR_APART = 1e3  # Below a gap of this ratio, eigenvalues are separated again, without the rounding of those above.
_SHIFT = 0.1  # Of the block's greatest eigenvalue, once that has fallen below the shift.
_FAINT = 1e-6  # Of the mean weight.
_INNER = 1e-2  # The accuracy of the solves in inverse iteration.


class Eigenpairs(NamedTuple):
    """Ascending, with vectors (unknowns, pairs) that are orthonormal by M."""

    values: Array
    vectors: Array
    errors: Array  # Relative, of the iteration alone.
    system: HeldSystem  # For K + shift · M.
    shift: float


def lowest_eigenpairs(
    stiffness: CellMatrices,
    mass: CellMatrices,
    solver: Callable[[CellMatrices], HeldSystem],
    wanted: Callable[[Array], int],
    accuracy: float,
    shift: float,
    known: Array,
) -> Eigenpairs:
    """`wanted` says from the values so far how many pairs are needed. `known` (unknowns, any) are guesses."""
    block = _Block(stiffness, mass, solver, wanted, accuracy, shift, known)
    # The optimal steps are blind to parts that weigh less than rounding, as tails do. Inverse iteration is not.
    for improve in (block.optimal_step, block.inverse_step):
        best = np.inf
        idle = 0
        while not block.has_converged and idle < _PATIENCE:
            improve()
            idle += 1
            if block.unrest < best / 2:
                best = block.unrest
                idle = 0
    return block.result()


class _Block:
    """Ritz pairs, and the `steps` towards eigenvectors that the preconditioner suggests."""

    def __init__(
        self,
        stiffness: CellMatrices,
        mass: CellMatrices,
        solver: Callable[[CellMatrices], HeldSystem],
        wanted: Callable[[Array], int],
        accuracy: float,
        shift: float,
        known: Array,
    ) -> None:
        self._stiffness = stiffness
        self._mass = mass
        self._solver = solver
        self._wanted = wanted
        self._accuracy = accuracy
        self._random = np.random.default_rng(stiffness.space.N)
        self._lumped = mass @ np.ones((stiffness.space.N, 1))
        self._set_shift(shift)
        self._vectors = self._weighted = known[:, :0]
        self._growth = 1.0
        self._count = max(known.shape[1], wanted(np.zeros(0)))
        self._take(self._orthonormal(known) if known.size else known)

    def optimal_step(self) -> None:
        """The best block among the vectors, their steps and their last moves."""
        is_active = self._errors > np.minimum(self._targets, _FIRST_GUARD)
        moves = [] if self._moves is None else [self._moves[:, is_active]]
        further = self._orthonormal(np.hstack([self._steps[:, is_active], *moves]))
        basis = np.hstack([self._vectors, further])
        size = self._vectors.shape[1]
        mixtures = _ascending(basis.T @ np.hstack([self._images, self._stiffness @ further]))[:, :size]
        self._take(basis @ mixtures, moves=further @ mixtures[size:])

    def inverse_step(self) -> None:
        improved = self._vectors - self._system.solve(self._residuals, accuracy=_INNER)
        self._vectors = self._weighted = improved[:, :0]
        self._take(self._orthonormal(improved))

    def result(self) -> Eigenpairs:
        vectors = self._vectors[:, : self._count]
        values = self._stiffness.energies(vectors[self._mass.space.cell_dofs]).sum(axis=0)
        order = np.argsort(values, kind="stable")
        return Eigenpairs(values[order], vectors[:, order], self._errors[order], self._system, self._shift)

    def _set_shift(self, shift: float) -> None:
        self._shift = shift
        self._system = self._solver(self._stiffness + shift * self._mass)

    def _take(self, vectors: Array, moves: Array | None = None) -> None:
        """Make these orthonormal vectors the block, with enough guards beside them."""
        self._vectors = vectors
        self._moves = moves
        missing = self._count + max(_LEAST_GUARDS, int(_GUARDS * self._count)) - vectors.shape[1]
        if missing > 0:
            self._weighted = self._mass @ vectors if vectors.size else vectors
            self._vectors = np.hstack([vectors, self._orthonormal(self._noise(missing))])
            self._moves = None
            self._growth = 1.0
        self._images = self._stiffness @ self._vectors
        self._separate(self._vectors.shape[1])
        self._weighted = self._mass @ self._vectors
        values = np.einsum("nk,nk->k", self._vectors, self._images)
        if values[-1] < self._shift:
            self._set_shift(_SHIFT * values[-1])
        self._count = min(self._wanted(values), len(values))
        self._judge(values)

    def _noise(self, count: int) -> Array:
        """Smoothed white noise. It holds as much of a mode that lives where the density is low as of any other.

        In the faintest parts it is kept lower, or removing it would take long. A mode there still shows by volume.
        """
        space = self._mass.space
        volumes = space.add_up(np.repeat(space.subdivision.volumes, space.Nbfun))
        masses = np.maximum(self._lumped, _FAINT * self._lumped.sum() * volumes / volumes.sum())
        load = self._lumped / np.sqrt(masses) * self._random.standard_normal((space.N, count))
        load -= self._lumped * load.sum(axis=0) / self._lumped.sum()
        return self._system.free.precondition(load)

    def _separate(self, count: int) -> None:
        """Turn the first so many vectors into Ritz vectors."""
        vectors = self._vectors[:, :count]
        images = self._images[:, :count]
        mixtures = _ascending(vectors.T @ images)
        vectors[:] = vectors @ mixtures
        images[:] = images @ mixtures
        if self._moves is not None:
            self._moves[:, :count] = self._moves[:, :count] @ mixtures
        values = np.einsum("nk,nk->k", vectors, images)
        below = np.flatnonzero(values[1:] > _FAR_APART * abs(values[:-1])) + 1
        if len(below):
            images[:, : below[-1]] = self._stiffness @ vectors[:, : below[-1]]
            self._separate(below[-1])

    def _judge(self, values: Array) -> None:
        """A step is the error of its vector, times the relative gap to the eigenvalues outside the block."""
        free = self._system.free
        self._residuals = self._images - self._weighted * values
        self._steps = self._outside(free.precondition(self._residuals))
        sizes = free.norms(self._steps)
        lengths = np.sqrt(abs(self._lumped[:, 0]) @ self._steps**2)
        of_values = abs(np.einsum("nk,nk->k", self._residuals, self._steps) / values)
        errors = np.max([*(sizes / free.norms(self._vectors)), lengths, of_values], axis=0)

        is_wanted = np.arange(len(values)) < self._count
        gaps = np.maximum((values[-1] - values) / (values[-1] + self._shift), np.finfo(float).eps)
        self._errors = np.where(is_wanted, errors / gaps, errors)
        last, guard = values[[self._count - 1, min(self._count, len(values) - 1)]] + self._shift
        self._growth = min(self._growth * guard / last, _GROWN)
        of_guards = max(_FIRST_GUARD, _OF_GAP * (1 - last / guard) * (self._growth == _GROWN))
        self._targets = np.where(is_wanted, self._accuracy, of_guards)
        is_left = (self._errors > self._targets)[: self._count + 1]
        self.has_converged = self._count < len(values) and not is_left.any()
        self.unrest = float((np.maximum(sizes.max(axis=0), errors) / self._targets)[: self._count + 1].max())

    def _outside(self, vectors: Array) -> Array:
        """Their parts that are orthogonal to the constants and to the block."""
        vectors = vectors - self._lumped.T @ vectors / self._lumped.sum()
        return vectors - self._vectors @ (self._weighted.T @ vectors)

    def _orthonormal(self, vectors: Array) -> Array:
        """A basis of what they add to the block. The second pass mends the rounding of the first."""
        for _ in range(2):
            if not vectors.size:
                break
            vectors = self._outside(vectors)
            gram = vectors.T @ (self._mass @ vectors)
            scales = 1 / np.sqrt(np.maximum(np.diag(gram), np.finfo(float).tiny))
            squares, axes = np.linalg.eigh(scales[:, None] * gram * scales)
            kept = squares > _DEPENDENT * squares[-1]
            vectors = vectors @ (scales[:, None] * axes[:, kept] / np.sqrt(squares[kept]))
        return vectors


def _ascending(matrix: Array) -> Array:
    """The eigenvectors of a matrix that is symmetric but for rounding."""
    return np.linalg.eigh((matrix + matrix.T) / 2).eigenvectors
