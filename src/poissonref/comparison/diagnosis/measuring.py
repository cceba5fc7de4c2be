"""Faults of the measurement itself: a reference that is too coarse or may be wrong, and a norm that has no limit."""

import math

import numpy as np

from ..scores.norms import ratio
from ..scores.scores import Scores
from ..table import percent
from .evidence import LARGE_ERROR, NOTICEABLE, SIGMAS

ROUNDING = 1e-14
"""Values with a smaller relative error are the reference itself."""

FINER = 10
ADVISED_FINER = 100
"""A reference must be 10 times as accurate as the error that it measures, to leave one digit. The advice leaves two."""


def doubtful_formula(scores: Scores) -> str | None:
    """An exact reference is taken on trust, so a large error may be its own."""
    if not scores.reference.is_exact or not scores.diagnosed_error > NOTICEABLE:
        return None
    nodes = scores.nodes
    if scores.problem.method.has_sources:
        finite = np.where(np.isfinite(scores.exact), scores.exact, 0.0)
        offset = ratio(abs(nodes.mean(finite, nodes.limit_degree)).sum(), scores.norm(finite))
        if offset > NOTICEABLE + SIGMAS / math.sqrt(nodes.n):
            return (
                f"The exact solution is not centred: its mean with the weight ρ^{scores.problem.limit.centring:g} "
                f"should be zero, and is {percent(offset)} of its mean size. Subtract that constant."
            )
    if not scores.diagnosed_error > LARGE_ERROR:
        return None
    return "The reference is an exact solution that nothing has checked. Make sure that it solves this problem's limit."


def coarse_reference(scores: Scores) -> str | None:
    error = scores.relative_error()
    if not ROUNDING < error < FINER * scores.reference_error:
        return None
    return (
        f"The reference is too coarse for the error being measured: its own relative error is about "
        f"{scores.reference_error:.1e}, and the values differ from it by {error:.1e}. "
        f"Use tol={error / ADVISED_FINER:.0e}."
    )


def norm_without_limit(scores: Scores, exponents: tuple[float, ...]) -> str | None:
    """Near a source spread over a set of codimension m, u is unbounded for m = 2, and in Lᵖ only for p < m/(m − 2)."""
    dim = scores.problem.domain.dim
    codimension = _codimension_of_sources(scores)
    critical = codimension / (codimension - 2) if codimension > 2 else math.inf
    beyond = [f"{p:g}" for p in exponents if p >= critical]
    if codimension < 2 or not beyond:
        return None
    return (
        f"The ℓᵖ norm has no limit for p = {', '.join(beyond)}: in {dim} dimensions the solution is in Lᵖ only for "
        f"p < {critical:.3g}, so the nodes nearest to the sources decide this error. Use a smaller p, or a radius."
    )


def _codimension_of_sources(scores: Scores) -> int:
    """That of the thinnest part of the sources: d for atoms, d − 1 for polylines, and 0 for a bounded source."""
    problem = scores.problem
    if problem.method.has_sources and problem.sources.weights.any() and not scores.reference.radius:
        return problem.domain.dim
    return problem.domain.dim - 1 if getattr(problem.sources, "polylines", ()) else 0
