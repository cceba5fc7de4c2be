"""The published rates that a figure shows as slope guides."""

from fractions import Fraction
from typing import NamedTuple

from ...problem.problem import Problem

PAPER = "Bungert et al. (2024), arXiv:2407.06783"


class Guide(NamedTuple):
    """The ℓ¹ error of the plain ε-graph is bounded by a power of ε, up to logarithms."""

    exponent: Fraction
    source: str  # For a legend, which a reader of another paper must understand.
    place: str


def guides_for(problem: Problem) -> list[Guide]:
    """For Poisson learning, the bound (1.7), and for a constant density (1.8) as σ → 0."""
    if problem.method.name != "poisson":
        return []
    dim = problem.domain.dim
    general = Guide(Fraction(1, dim + 2), f"bound of {PAPER}", f"(1.7) of {PAPER}")
    constant = Guide(Fraction(2, dim + 4), "their bound for a constant density", "(1.8), for a constant density")
    return [general, constant] if problem.uniform else [general]
