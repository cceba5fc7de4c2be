"""Whether the values belong to another limit, with another power of the density as its coefficient."""

import contextlib
import math
import weakref

from ...base.errors import ConvergenceError, InputError
from ...continuum.reference import Reference
from ...continuum.solve import solve
from ...problem.limit import Limit
from .evidence import Evidence, Match

POWERS = {2.0: "ρ²", 1.0: "ρ", 0.0: "1"}

_rivals: "weakref.WeakKeyDictionary[Reference, dict[float, Reference]]" = weakref.WeakKeyDictionary()


def other_limit(evidence: Evidence) -> tuple[str, Match] | None:
    """The power of ρ whose solution has the values' shape, if it is much nearer than the problem's own."""
    problem, own = evidence.problem, evidence.limit
    # On a curve, sampling noise is itself a smooth change of the coefficient.
    noise = (3 if problem.domain.dim == 1 else 1) / math.sqrt(evidence.nodes.n)
    if problem.uniform or not own.shape > max(0.02, noise):
        return None
    places = evidence.nodes.places[evidence.rows]
    rivals = _other_references(evidence.scores.reference)
    matches = {power: evidence.match(rival(places).reshape(len(places), -1)) for power, rival in rivals.items()}
    power, best = min(matches.items(), key=lambda item: item[1].shape, default=(0.0, own))
    if not best.shape < 0.5 * own.shape:
        return None
    if problem.domain.dim == 1 and 0.7 < own.fit.amplitude < 1.4 and not 0.5 < best.fit.amplitude < 2:
        return None  # Noise can mimic a shape there, but hardly with the right size as well.
    current = POWERS.get(problem.limit.coefficient, f"ρ^{problem.limit.coefficient:.3g}")
    return (
        f"The values fit the limit with coefficient {POWERS[power]} better than that with {current}: their shape error "
        f"is {best.shape:.1%} against {own.shape:.1%}, at an amplitude of {best.fit.amplitude:.3g}. Normalised weights "
        "and kNN graphs have other limits: solve the problem with limit=graph.limit."
    ), best


def _other_references(reference: Reference) -> dict[float, Reference]:
    """Rough solutions for the other powers, kept for as long as the reference lives."""
    if reference not in _rivals:
        problem, found = reference.problem, {}
        for power in sorted(POWERS.keys() - {problem.limit.coefficient}):
            with contextlib.suppress(ConvergenceError, InputError):
                other = problem.replace(limit=Limit(power, power))
                found[power] = solve(other, tol=5e-3, radius=reference.radius, profile=reference.profile)
        _rivals[reference] = found
    return _rivals[reference]
