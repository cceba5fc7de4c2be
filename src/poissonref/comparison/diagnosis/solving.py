"""Faults of the solver that show in its values: an early stop, another shape, the wrong sign or the wrong constant."""

import numpy as np

from ..scores.norms import lp_norm, ratio
from ..table import percent
from .evidence import EXACT, Equation, Evidence, Match
from .wording import inputs_of

MOSTLY_UNDECIDED = 0.9
"""With ties at a larger share of the nodes, the others are too few to show that a solver has converged."""

OFF_CENTRE = 0.01
"""The offset that a solution of its graph may have. Self-weights in the centring make less difference than this."""

ROUGHLY_CENTRED = 0.03
"""The same for values that do not solve their graph, if its degrees or the solver's own centring are known."""

ZERO_MEAN = 1e-6
"""A plain mean below this share of the values' size is no chance: the solver has subtracted it."""

BOUNDARY_DOUBT = 0.05
NOISY_DOUBT = 0.2
"""Without the degrees, their deficit at the boundary looks like an offset, and so does their noise.

The doubt starts at the first, and grows twice as fast as the shape error. For a large shape error it is the second
and half of that error, so that a plain offset is still found.
"""


def wrong_sign(factor: float) -> str | None:
    if not factor < 0:
        return None
    return (
        f"The values have the wrong sign: they are {factor:.3g} times what they should be. Check the sign of the "
        "Laplacian and the order of the classes."
    )


def unsolved(evidence: Evidence, equation: Equation) -> tuple[str, str | None]:
    """The finding on values that do not solve the graph. With ties, the solver's graph may rightly be another."""
    kind = evidence.nodes.kind
    assert kind is not None
    is_undecided = kind.undecided_nodes(evidence.nodes.points)
    if is_undecided.mean() > MOSTLY_UNDECIDED:
        return "ties", (
            f"{percent(is_undecided.mean())} of the nodes are in a tie for a place among the nearest, which each "
            f"program breaks in its own way. So the values cannot be held to the graph equation. They are "
            f"{percent(equation.gap)} from the solution on this package's graph. To test the solver, give its own "
            "weights with Graph.from_weights, or use points without ties."
        )
    if is_undecided.any() and evidence.residual_without(is_undecided) < EXACT:
        return "convergence", None
    seams = "" if evidence.period is None else " On this periodic box, its edges must cross the seams."
    return "convergence", _not_converged(equation, inputs_of(evidence.problem.method)) + seams


def _not_converged(equation: Equation, inputs: str) -> str:
    residual = f"its relative residual is {equation.residual:.2g} and " if equation.residual else ""
    return (
        f"The values do not solve the graph equation: even after the best factor and shift, {residual}"
        f"they are {percent(equation.gap)} from its solution in ℓ¹. The solver has not "
        f"converged, or its graph or {inputs} are not the ones stated."
    )


def unrelated(evidence: Evidence, match: Match) -> str:
    doubt = " Edges across a gap can do this too: give eps to test for them." if evidence.nodes.graph is None else ""
    return (
        f"The values do not have the shape of the reference: the best factor and shift leave an error of "
        f"{percent(match.shape)}. Check that they are in the order of the points, and that the labels and the order "
        f"of the classes are the problem's.{doubt}"
    )


def off_centre(evidence: Evidence, solved: bool) -> str | None:
    """Any weights that tend to the right ones are a correct centring: the degrees, or their limit."""
    nodes = evidence.nodes
    values = evidence.scores.values
    plain_mean = nodes.mean(values)
    size = lp_norm(values - plain_mean, 1, nodes.masses)
    means = [nodes.mean(values, weights) for weights in (nodes.degree, nodes.limit_degree)]
    offset = min(ratio(abs(mean).sum(), size) for mean in means)
    by_plain_mean = abs(plain_mean).sum() < ZERO_MEAN * size
    if not offset > _allowed_offset(evidence, solved, by_plain_mean):
        return None
    remedy = (
        'Their plain mean is zero, so state centring="mean"'
        if by_plain_mean
        else 'Subtract it, or state centring="none"'
    )
    return (
        f"The values have the wrong centring: their degree-weighted mean should be zero, and is {offset:.1%} of their "
        f"mean size. {remedy} in the convention."
    )


def _allowed_offset(evidence: Evidence, solved: bool, by_plain_mean: bool) -> float:
    if solved:
        return OFF_CENTRE
    if by_plain_mean or evidence.nodes.graph is not None:
        return ROUGHLY_CENTRED
    noise = evidence.limit.shape
    return min(BOUNDARY_DOUBT + 2 * noise, NOISY_DOUBT + noise / 2)


def shifted(evidence: Evidence) -> str | None:
    """Without sources the labels fix the constant, so the values must have that of the graph's solution.

    The shift of a fit will not do: with large labels, a factor that is all but 1 makes that large.
    """
    equation = evidence.equation
    assert equation is not None and equation.solution is not None
    offset = abs(evidence.nodes.mean(evidence.scores.values - equation.solution)).max()
    if not offset > OFF_CENTRE * np.ptp(equation.solution):
        return None
    given = inputs_of(evidence.problem.method)
    return f"The values are shifted by {offset:.3g} from the solution of the graph equation. Check the {given}."
