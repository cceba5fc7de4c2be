"""Faults of eigenpairs: vectors that are not the graph's lowest, and eigenvalues that are not those of the vectors."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...graph.graph import Graph
from ...graph.methods import on_graph
from ...graph.methods.task import task_on
from ...problem.method import NORMALISATIONS, Method
from ..conventions.convention import Convention
from ..scores.norms import ratio
from ..spectra.pairing import DEPENDENT
from ..spectra.scores import SpectralScores
from ..table import percent
from .evidence import SOLUTION_TOL, SOLVED_GAP, SOLVED_RESIDUAL, Equation, Evidence
from .factors import PLAUSIBLE, SOLVED_SLACK
from .spikes import LEAST_NODES

SPIKE = 0.1
"""An eigenvector with this share of its square on one node, beyond what the limit has there, belongs to that node."""


class SpectralEvidence(Evidence):
    """The `gap` of its equation is that between the Rayleigh quotients of the values and the graph's eigenvalues."""

    scores: SpectralScores

    @cached_property
    def own_eigenvalues(self) -> Array:
        graph = self.nodes.graph
        assert graph is not None
        return self.scores.eigenvalues if self.own_solution else self.solution_on(graph, SOLUTION_TOL).eigenvalues

    @cached_property
    def gaps(self) -> Array:
        """For each column. That of the zero is relative to the next eigenvalue."""
        own = self.own_eigenvalues
        return abs(self.scores.rayleigh_quotients - own) / np.maximum(own, own[1])

    @cached_property
    def equation(self) -> Equation | None:
        if self.nodes.graph is None or self.pieces > 1:
            return None
        gap = residual = 0.0
        if not self.own_solution:
            gap = math.inf if self.are_dependent else float(self.gaps.max())
            residual = self.residual_for(self.problem.method)
        return Equation(1.0, 1.0, residual, gap, gap, harmonic=False, radius=0.0, solution=None)

    @cached_property
    def are_dependent(self) -> bool:
        """One vector that stands twice for a repeated eigenvalue has the right Rayleigh quotient both times."""
        cosines = self._on_the_graph("cosines", self.problem.method)
        return bool(np.linalg.eigvalsh(cosines)[0] < DEPENDENT)

    def residual_for(self, method: Method) -> float:
        """‖laplacian(u) − λmu‖ / ‖laplacian(u)‖ over all columns, in the normalisation of this method."""
        applied, multiple = self._on_the_graph("equation", method)
        return ratio(float(np.linalg.norm(applied - multiple)), float(np.linalg.norm(applied)))

    def _on_the_graph(self, function: str, method: Method) -> Any:
        """What that function of the method's file gives for the values."""
        graph = self.nodes.graph
        assert graph is not None
        task = task_on(graph.network, self.problem.method, self.problem)._replace(method=method)
        return getattr(on_graph(method), function)(graph.network, task, self.scores.values)

    @cached_property
    def graph_error(self) -> float:
        if self.equation is None or not self.equation.solved:
            return math.nan
        return max(self.scores.relative_error(), self.scores.error_of_eigenvalues(self.own_eigenvalues))

    def solution_on(self, graph: Graph, tol: float) -> Any:
        return graph.solve(self.problem, tol=tol)

    def distance_from_limit(self, values: Any) -> float:
        arguments = (self.scores.reference, self.nodes, values, Convention(), None)
        return SpectralScores(*arguments, eigenvalues=values.eigenvalues).diagnosed_error


def faults_of_eigenpairs(evidence: SpectralEvidence) -> Iterator[tuple[str, str | None]]:
    equation = evidence.equation
    if equation is None:
        yield "factor", _off_the_limit(evidence.scores)
    elif not equation.solved:
        yield _not_the_lowest(evidence, equation)
    else:
        yield "factor", _off_the_graph(evidence)
        yield "localised", _localised(evidence.scores)


def _localised(scores: SpectralScores) -> str | None:
    """A spike on one node is nearly an eigenvector, for the Laplacian's diagonal entry there. The limit has no such."""
    if scores.n < LEAST_NODES or scores.nodes.masses is not None:
        return None
    shares = ((scores.values**2).max(axis=0) - (scores.exact**2).max(axis=0)) / scores.n
    if not (shares > SPIKE).any():
        return None
    column = int((shares > SPIKE).argmax())
    return (
        f"Eigenvector {column} is a spike: a single node holds {percent(shares[column])} of its square. The graph has "
        f"such eigenvectors from the eigenvalue {scores.eigenvalues[column]:.3g} on, and the limit has none. Use fewer "
        "eigenpairs, more nodes with a smaller bandwidth, or a normalised Laplacian."
    )


def _not_the_lowest(evidence: SpectralEvidence, equation: Equation) -> tuple[str, str]:
    method = evidence.problem.method
    if evidence.are_dependent:
        return "convergence", (
            "The columns are not independent: one is zero, or repeats others. The solver has missed an eigenvector."
        )
    if equation.residual < SOLVED_RESIDUAL:
        column = int((evidence.gaps >= SOLVED_GAP).argmax())
        return "convergence", (
            f"The columns are eigenvectors of the graph, but not its lowest in order: column {column} has the "
            f"eigenvalue {evidence.scores.rayleigh_quotients[column]:.4g}, where the graph has "
            f"{evidence.own_eigenvalues[column]:.4g}. The zero counts as the first, and a solver may have missed one."
        )
    for name in NORMALISATIONS:
        other = Method(method.name, **method.parameters | {"normalisation": name})
        if other != method and evidence.residual_for(other) < SOLVED_RESIDUAL:
            return "normalisation", (
                f"The columns are eigenvectors of the {name} Laplacian, and the problem has the "
                f"{method.parameters['normalisation']} one. Give the method normalisation={name!r}."
            )
    return "convergence", (
        f"The columns are not eigenvectors of the graph: their relative residual is {equation.residual:.2g}. The "
        "solver has not converged, or its graph is not the one stated."
    )


def _off_the_graph(evidence: SpectralEvidence) -> str | None:
    ratios = evidence.scores.eigenvalues[1:] / evidence.own_eigenvalues[1:]
    if abs(ratios - 1).max() <= SOLVED_SLACK + 2 / evidence.nodes.n:
        return None
    if np.ptp(ratios) > SOLVED_SLACK * abs(ratios).max():
        return (
            f"The eigenvalues are up to {percent(abs(ratios - 1).max())} from those of their own vectors. Check them."
        )
    return (
        f"The eigenvalues are {ratios.mean():.4g} times those of the graph's Laplacian. Check the constant in front "
        "of it, which is graph.scale."
    )


def _off_the_limit(scores: SpectralScores) -> str | None:
    factor = float(np.median(scores.eigenvalues[1:] / scores.exact_eigenvalues[1:]))
    if math.isnan(factor) or 1 / PLAUSIBLE < factor < PLAUSIBLE:
        return None
    return (
        f"The eigenvalues are about {factor:.3g} times the limit's. Check the constant in front of the Laplacian. Give "
        "the graph, or eps in a convention, to test for a bandwidth that is too large."
    )
