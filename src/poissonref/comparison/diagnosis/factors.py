"""The likely origin of a wrong constant factor."""

import itertools
import math

from ...graph.kernels import Kernel
from ..conventions import convention as conventions
from ..scores.scores import Scores

ROUGH = math.log(1.35)


def describe_factor(scores: Scores, factor: float, exact: bool) -> str:
    """A sentence on values that are `factor` times too large, `exact`ly or only as well as a fit to the limit tells."""
    nodes = scores.nodes
    target = "the solution of the graph equation" if exact else "the reference"
    if not scores.problem.method.has_sources:  # No constant of the Laplacian matters then.
        return f"The values are off by a factor of {factor:.4g} from {target}. Check the values of the labels."
    tolerance = 2e-3 + 2 / nodes.n if exact else ROUGH
    powers = {
        f"{prefix}{name}": sign * log
        for name, log in _suspects(scores).items()
        for prefix, sign in [("", 1), ("1/", -1)]
    }
    misses = {name: abs(log - math.log(factor)) for name, log in powers.items()}
    fitting = _fitting_conventions(scores, factor, tolerance)
    if exact and not fitting and min(misses.values()) > tolerance:
        for (first, a), (second, b) in itertools.combinations_with_replacement(powers.items(), 2):
            misses[f"{first} · {second}"] = abs(a + b - math.log(factor))
    best = min(misses.values())
    names = [name for name, miss in misses.items() if miss <= min(tolerance, best + 1e-9)]
    sentence = f"The values are off by a factor {'near ' + ' or '.join(names[:3]) if names else f'of {factor:.4g}'}: "
    sentence += f"they are {factor:.4g} times {target}."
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


def _suspects(scores: Scores) -> dict[str, float]:
    """The logarithms of the constants that are most often missing."""
    domain, graph = scores.problem.domain, scores.nodes.graph
    suspects = {"2": math.log(2), "n": math.log(scores.n)}
    if graph is None:
        suspects["σ (of the uniform kernel)"] = math.log(Kernel("uniform", domain.dim).sigma)
    else:
        suspects |= graph.kind.log_constants()
    if scores.problem.uniform:
        suspects["ρ (as if the coefficient were ρ, not ρ²)"] = -math.log(domain.measure)
    return {name: log for name, log in suspects.items() if abs(log) > 0.01}


def _fitting_conventions(scores: Scores, factor: float, tolerance: float) -> list[str]:
    """The named conventions under which the solver's output would have the right size."""
    nodes = scores.nodes
    needed = scores.convention.factor(nodes) / factor
    known = [conventions.named(name) for name in conventions.NAMES]
    testable = [each for each in known if each.scaled_laplacian or nodes.graph is not None]
    return [each.name for each in testable if abs(math.log(abs(needed) / each.factor(nodes))) <= tolerance]
