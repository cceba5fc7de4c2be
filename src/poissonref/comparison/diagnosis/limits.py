"""Whether the values belong to another limit, with another power of the density as its coefficient."""

import contextlib
import math
import weakref
from typing import NamedTuple

from ...base.errors import ConvergenceError, InputError
from ...continuum.reference import Reference
from ...continuum.solve import solve
from ...problem.limit import Limit
from .evidence import Evidence, Match

POWERS = {2.0: "ρ²", 1.0: "ρ", 0.0: "1"}

LEAST_SHAPE_ERROR = 0.02
"""Values that are nearer to the problem's own limit need no other."""

CURVE_NOISE = 3
"""On a curve, sampling noise is itself a smooth change of the coefficient, of up to this many times 1/√n."""

MUCH_NEARER = 0.5
"""Another limit must bring the shape error down to this share, since the best of several always gains a little."""

RIGHT_SIZE = (0.7, 1.4)
POSSIBLE_SIZE = (0.5, 2)
"""Noise can mimic another shape on a curve. So values of the right size stay with their limit, unless the other's
amplitude is possible too."""

RIVAL_TOL = 5e-3
"""Well below the least shape error."""

_rivals: "weakref.WeakKeyDictionary[Reference, dict[float, Reference]]" = weakref.WeakKeyDictionary()


class Rival(NamedTuple):
    """The finding of another limit, and how the values fit that."""

    sentence: str
    match: Match


def other_limit(evidence: Evidence) -> Rival | None:
    """The power of ρ whose solution has the values' shape, if it is much nearer than the problem's own."""
    problem = evidence.problem
    own = evidence.limit
    on_a_curve = problem.domain.dim == 1
    noise = (CURVE_NOISE if on_a_curve else 1) / math.sqrt(evidence.nodes.n)
    if problem.uniform or not own.shape > max(LEAST_SHAPE_ERROR, noise):
        return None

    places = evidence.nodes.places[evidence.rows]
    rivals = _other_references(evidence.scores.reference)
    matches = {power: evidence.match(rival(places).reshape(len(places), -1)) for power, rival in rivals.items()}
    power, best = min(matches.items(), key=lambda item: item[1].shape, default=(0.0, own))
    if not best.shape < MUCH_NEARER * own.shape:
        return None
    if on_a_curve and _has_amplitude(own, *RIGHT_SIZE) and not _has_amplitude(best, *POSSIBLE_SIZE):
        return None

    current = POWERS.get(problem.limit.coefficient, f"ρ^{problem.limit.coefficient:.3g}")
    sentence = (
        f"The values fit the limit with coefficient {POWERS[power]} better than that with {current}: their shape error "
        f"is {best.shape:.1%} against {own.shape:.1%}, at an amplitude of {best.fit.amplitude:.3g}. Normalised weights "
        "and kNN graphs have other limits: solve the problem with limit=graph.limit."
    )
    return Rival(sentence, best)


def _has_amplitude(match: Match, lower: float, upper: float) -> bool:
    return lower < match.fit.amplitude < upper


def _other_references(reference: Reference) -> dict[float, Reference]:
    """Rough solutions for the other powers, kept for as long as the reference lives."""
    if reference not in _rivals:
        problem = reference.problem
        found = {}
        for power in sorted(POWERS.keys() - {problem.limit.coefficient}):
            with contextlib.suppress(ConvergenceError, InputError):
                other = problem.replace(limit=Limit(power, power))
                found[power] = solve(other, tol=RIVAL_TOL, radius=reference.radius, profile=reference.profile)
        _rivals[reference] = found
    return _rivals[reference]
