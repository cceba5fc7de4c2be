"""The errors of eigenvalues and eigenvectors."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from ...base.arrays import Array, as_finite, frozen
from ...base.errors import InputError
from ...graph.methods import on_graph
from ...graph.methods.task import task_on
from ..scores.norms import Fit, lp_norm
from ..scores.scores import Scores
from .pairing import groups_of, pairing

TIED = 1e-6
"""Of the largest eigenvalue. Repeated ones may be out of order by this much, as after single precision."""


class SpectralScores(Scores):
    """Each column of `values` is scaled to a mean square of 1, and `exact` holds the eigenfunctions that face them."""

    def __init__(self, *arguments: Any, eigenvalues: Any = None) -> None:
        super().__init__(*arguments)
        count = self.values.shape[1]
        self.stated_eigenvalues = None if eigenvalues is None else frozen(_as_eigenvalues(eigenvalues, count))
        self.exact_eigenvalues = self.reference.eigenvalues

    def _paired(self, values: Array) -> tuple[Array, Array]:
        masses = self.nodes.masses
        sizes = np.array([lp_norm(column, 2, masses) for column in values.T])
        vectors = values / np.where(sizes > 0, sizes, 1)
        functions = self._eigenfunctions(self.nodes.places)
        self._groups = groups_of(np.concatenate([space.eigenvalues for space in self.reference.eigenspaces]))
        turn = pairing(vectors, functions, self._groups, np.full(self.n, 1 / self.n) if masses is None else masses)

        # Each vector takes the sign of the eigenfunction that it is most like.
        signs = np.where(turn.max(axis=0) >= -turn.min(axis=0), 1.0, -1.0)
        self._turn = turn * signs
        return vectors * signs, functions @ self._turn

    def _eigenfunctions(self, points: Array) -> Array:
        return np.hstack([space(points) for space in self.reference.eigenspaces])

    def reference_at(self, points: Array) -> Array:
        return self._eigenfunctions(points) @ self._turn

    @property
    def groups(self) -> list[range]:
        """The columns that are compared together, as a subspace. The last may go on past the columns."""
        return [group for group in self._groups if group.start < self.values.shape[1]]

    @cached_property
    def rayleigh_quotients(self) -> Array:
        """Those of the values on their graph, and NaN if that is not known."""
        graph = self.nodes.graph
        if graph is None:
            return frozen(np.full(self.values.shape[1], math.nan))
        method: Any = on_graph(self.problem.method)
        task = task_on(graph.network, self.problem.method, self.problem)
        return frozen(method.rayleigh_quotients(graph.network, task, self.values))

    @property
    def eigenvalues(self) -> Array:
        """The solver's eigenvalues. If it gave none, they are the Rayleigh quotients of its vectors."""
        return self.rayleigh_quotients if self.stated_eigenvalues is None else self.stated_eigenvalues

    @property
    def eigenvalue_error(self) -> float:
        """The mean of |λ − λ*| / λ* over the eigenvalues after the zero, where the λ* are the limit's."""
        return self.error_of_eigenvalues(self.eigenvalues)

    def error_of_eigenvalues(self, eigenvalues: Array) -> float:
        """`eigenvalue_error` for other eigenvalues."""
        return float(np.mean(abs(eigenvalues[1:] / self.exact_eigenvalues[1:] - 1)))

    def eigenvector_errors(self, p: float = 2) -> Array:
        """The ℓᵖ error of each eigenvector. In ℓ² that is about its angle to the eigenspace."""
        pairs = zip(self.values.T, self.exact.T, strict=True)
        return np.array([self.norm(vector, p, minus=function) for vector, function in pairs])

    @cached_property
    def spread(self) -> float:
        return self.norm(self.exact)

    @property
    def diagnosed_error(self) -> float:
        return float(np.fmax(self.relative_error(), self.eigenvalue_error))

    @cached_property
    def _fit(self) -> Fit:
        """Eigenvectors have no amplitude."""
        return Fit(math.nan, np.full(self.values.shape[1], math.nan))


def _as_eigenvalues(given: Any, count: int) -> Array:
    values = as_finite(given, "The eigenvalues")
    if values.shape != (count,):
        raise InputError(f"The eigenvalues must have shape ({count},), one for each column, not {values.shape}.")
    if (np.diff(values) < -TIED * abs(values).max()).any():
        raise InputError(
            "The eigenvalues must ascend, from the zero of the Laplacian, with the columns in the same order. Sort "
            "both. For the eigenvalues μ of a transition matrix, give a multiple of 1 − μ."
        )
    return values
