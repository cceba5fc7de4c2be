"""`compare`, which checks its input and makes the comparison that suits the method."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import as_scalar
from ..base.errors import InputError
from ..base.public import public
from ..continuum.reference import Reference
from ..graph.graph import Graph
from ..problem.labels.sources import Sources
from .comparison import Comparison
from .conventions.convention import Convention
from .conventions.reading import read_convention
from .scores.nodes import Nodes
from .scores.norms import as_exponent
from .spectra.comparison import SpectralComparison


@public
def compare(
    reference: Reference,
    nodes: Graph | ArrayLike,
    values: ArrayLike,
    convention: Convention | str | None = None,
    *,
    sources: Sources | None = None,
    p: float | Iterable[float] | None = None,
    eigenvalues: ArrayLike | None = None,
) -> Comparison:
    """The errors ‖values − u‖ = ((1/n) Σ |values − u|ᵖ)^(1/p) against a reference u, and their diagnosis.

    Nothing is fitted to make the errors smaller.

    Parameters
    ----------
    reference
        From `solve` or `Reference.exact`.
    nodes
        A `Graph`, whose limit and dimension must be the reference's, or the points of another solver.
    values
        Of shape (n,), or (n, classes) with the classes in sorted order or named.
    convention
        A `Convention` or its name: how that solver scales and centres its output, and what its graph is.
    sources
        The labels that the solver was given, if they only approximate the reference's sources.
    p
        The norms to print and to diagnose: by default 1 and 2, and only 1 from four dimensions on, where u
        is not in L².
    eigenvalues
        For a spectrum, those of the columns of `values`. By default they are `values.eigenvalues`, or else the
        Rayleigh quotients on the graph.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Sources([[0.25, 0.5], [0.75, 0.5]], [1, -1]))
    >>> graph = pr.Graph(problem.sample(20_000), eps=0.06)
    >>> comparison = pr.compare(pr.solve(problem), graph, graph.solve(problem))
    >>> comparison.relative_error() < 0.1, comparison.diagnosis
    (True, ())
    """
    if not isinstance(reference, Reference):
        raise InputError(f"compare takes a Reference first, not {type(reference).__name__}. Pass solve(problem).")
    if callable(convention):
        raise InputError(f"The convention must be a name or a Convention. Call {convention!r} with the solver's graph.")
    stated = read_convention(convention, {})
    is_only_a_name = convention is None or isinstance(convention, str)  # Its default kernel then says nothing.
    described = {} if is_only_a_name and isinstance(nodes, Graph) else stated.graph
    if sources is not None:
        if not isinstance(sources, Sources):
            raise InputError(f"sources must be the Sources that the solver was given, not {type(sources).__name__}.")
        sources = cast(Sources, reference.problem.replace(sources=sources).sources)  # Placed in the domain, or refused.
    if p is None:
        p = (1, 2) if reference.problem.domain.dim < 4 else 1
    exponents = _as_exponents(p)
    placed = Nodes(reference.problem, nodes, described)
    if reference.problem.method.has_eigenvalues:
        eigenvalues = getattr(values, "eigenvalues", None) if eigenvalues is None else eigenvalues
        return SpectralComparison(reference, placed, values, stated, sources, exponents, eigenvalues=eigenvalues)
    if eigenvalues is not None:
        raise InputError(f"There are no eigenvalues in {reference.problem.method.title}. Leave them out.")
    return Comparison(reference, placed, values, stated, sources, exponents)


def _as_exponents(given: Any) -> tuple[float, ...]:
    """One p or several, each once and in the order given."""
    p = as_scalar(given)
    listed = p if isinstance(p, Iterable) and np.size(p) else [p]  # type: ignore[arg-type]
    return tuple(dict.fromkeys(map(as_exponent, listed)))
