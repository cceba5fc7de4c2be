"""Whether the values are off by a constant factor, and its likely origin."""

import itertools
import math

from ...graph.kernels import Kernel
from ..conventions.named import NAMES, named
from ..scores.scores import Scores
from .evidence import Evidence
from .wording import inputs_of

SOLVED_SLACK = 0.01
"""Values that solve their graph may be off by this share, and by 2/n for a scale with n in place of n − 1."""

RIGHT_STRENGTH = 0.3
"""A solver that stopped early is too small as a whole, but has sources within this of the right strength."""

PLAUSIBLE = 1.4
"""A correct solution can be this factor from its limit. It is about halfway, in logarithm, to a missing 2."""

SHAPE_SLACK = 0.6
MOST_DISPLACEMENT = 0.25
"""That factor grows with this share of the shape error, and with the move of the sources to their nodes up to here."""

EXACTLY = 2e-3
ROUGHLY = math.log(1.35)
"""How near in logarithm a constant must be to the factor, if that is from the graph equation or from the limit."""

TIED = 1e-9
MOST_NAMES = 3
"""Constants that fit equally well, up to rounding, are all named, as far as a sentence can hold them."""

NEARLY_ONE = 0.01
"""A constant whose logarithm is smaller explains no factor."""


def is_off(evidence: Evidence, factor: float) -> bool:
    """Whether the factor is further from 1 than that of a correct solution can be."""
    equation = evidence.equation
    if equation is not None and equation.solved:
        return abs(factor - 1) > SOLVED_SLACK + 2 / evidence.nodes.n
    if equation is not None and abs(abs(equation.strength) - 1) < RIGHT_STRENGTH:
        return False
    if equation is None and 1 / PLAUSIBLE < abs(evidence.scores.amplitude) < PLAUSIBLE:
        return False  # Far from sources that are close together, little but noise is left to fit.
    slack = SHAPE_SLACK * evidence.limit.shape + min(evidence.displacement, MOST_DISPLACEMENT)
    return abs(math.log(factor)) > math.log(PLAUSIBLE) + slack


def describe_factor(scores: Scores, factor: float, exact: bool) -> str:
    """A sentence on values that are `factor` times too large, `exact`ly or only as well as a fit to the limit tells."""
    nodes = scores.nodes
    target = "the solution of the graph equation" if exact else "the reference"
    if not scores.problem.method.has_sources:  # No constant of the Laplacian acts as a factor then.
        given = inputs_of(scores.problem.method)
        return f"The values are off by a factor of {factor:.4g} from {target}. Check the {given}."
    tolerance = EXACTLY + 2 / nodes.n if exact else ROUGHLY
    fitting = _fitting_conventions(scores, factor, tolerance)
    names = _fitting_constants(scores, factor, tolerance, products=exact and not fitting)
    size = f"near {' or '.join(names)}" if names else f"of {factor:.4g}"
    sentence = f"The values are off by a factor {size}: they are {factor:.4g} times {target}."

    other_cause = "a very sparse graph, or a bandwidth wider than a neck" if factor > 1 else "edges across a gap"
    if fitting:
        doubt = f" So could {other_cause}: give eps to rule that out." if nodes.graph is None else ""
        return f"{sentence} The {' or '.join(fitting)} convention would account for that.{doubt}"
    if nodes.graph is None and not names:
        root = min(factor, 1 / factor) ** (1 / scores.problem.domain.dim)
        return (
            f"{sentence} That would be ε^d or its inverse for ε = {root:.3g}, or could come from {other_cause}. Give a "
            "convention with eps to test it."
        )
    if nodes.graph is None:
        return (
            f"{sentence} Check the Laplacian's constant. A convention with eps would also test for an early stop, and "
            f"for {other_cause}."
        )
    return f"{sentence} Check the constant in front of the Laplacian, or state it in a convention."


def _fitting_constants(scores: Scores, factor: float, tolerance: float, products: bool) -> list[str]:
    """The suspects or their inverses that come nearest to the factor. If none does, `products` of two are tried."""
    logs = {}
    for name, log in _suspects(scores).items():
        logs[name] = log
        logs[f"1/{name}"] = -log
    misses = {name: abs(log - math.log(factor)) for name, log in logs.items()}
    if products and min(misses.values()) > tolerance:
        for first, second in itertools.combinations_with_replacement(logs, 2):
            misses[f"{first} · {second}"] = abs(logs[first] + logs[second] - math.log(factor))
    allowed = min(tolerance, min(misses.values()) + TIED)
    return [name for name, miss in misses.items() if miss <= allowed][:MOST_NAMES]


def _suspects(scores: Scores) -> dict[str, float]:
    """The logarithms of the constants that are most often missing."""
    domain = scores.problem.domain
    graph = scores.nodes.graph
    suspects = {"2": math.log(2), "n": math.log(scores.n)}
    if graph is None:
        suspects["σ (of the uniform kernel)"] = math.log(Kernel("uniform", domain.dim).sigma)
    else:
        suspects |= graph.kind.log_constants()
    if scores.problem.uniform:
        suspects["ρ (as if the coefficient were ρ, not ρ²)"] = -math.log(domain.measure)
    return {name: log for name, log in suspects.items() if abs(log) > NEARLY_ONE}


def _fitting_conventions(scores: Scores, factor: float, tolerance: float) -> list[str]:
    """The named conventions under which the solver's output would have the right size."""
    nodes = scores.nodes
    needed = scores.convention.factor(nodes) / factor
    known = [named(name) for name in NAMES]
    testable = [each for each in known if each.scaled_laplacian or nodes.graph is not None]
    return [each.name for each in testable if abs(math.log(abs(needed) / each.factor(nodes))) <= tolerance]
