"""The references of a study: one that the user gives, and the others from the folder or solved now."""

from collections.abc import Callable
from typing import Any

from ...base.errors import InputError
from ...continuum.reference import Reference
from ...continuum.solve import exact_for, has_same_solution, solve_limit
from ...problem.identity.likeness import same_problem
from ...problem.limit import Limit
from ...problem.problem import Problem
from ..audit.snapshot import take_snapshot
from ..folder.store import Store
from ..identity import digest, installation
from ..plan import Trial
from .experiment import Experiment, Target


class References:
    """Fills the experiment's references as they are needed."""

    def __init__(self, experiment: Experiment, store: Store, say: Callable[[str], None]) -> None:
        self._experiment = experiment
        self._store = store
        self._say = say
        self._problem_key = _exact_key(experiment.problem)
        self.given = list(experiment.references.values())

    def of(self, trial: Trial) -> Reference:
        """From the folder if this installation solved it there, and otherwise solved now."""
        known = self._experiment.references
        target = self._experiment.target(trial)
        if target not in known:
            key = digest([self._problem_key, *target, installation()])
            known[target] = self._store.reference(key) or self._solved(target, key)
        return known[target]

    def _solved(self, target: Target, key: str) -> Reference:
        details = [f"radius {target.radius:g}"] if target.radius else []
        details += [f"the limit with {target.limit}"] if len(self._experiment.limits) > 1 else []
        self._say("Solving the reference" + (f" for {' and '.join(details)}." if details else "."))
        problem = self._experiment.problem.replace(limit=target.limit)
        reference = solve_limit(problem, tol=target.tol, radius=target.radius)
        self._store.keep_reference(key, reference)
        return reference


def adopt_reference(experiment: Experiment, given: Any) -> list[str]:
    """Let the user's reference, or else the problem's `exact` formula, serve the trials that it is for.

    Returns a note if other trials are left to a computed reference.
    """
    if given is None:
        return _adopt_formula(experiment)
    plan = experiment.plan
    reference = _as_reference(experiment, given)
    served = [limit for limit in experiment.limits if has_same_solution(reference.problem, limit)]
    if not served or reference.radius not in plan.radius:
        wanted = " or ".join(f"pr.{limit!r}" for limit in experiment.limits)
        raise InputError(
            f"The reference has radius {reference.radius:g} and pr.{reference.problem.limit!r}, so no trial could use "
            f"it: they have radius {' or '.join(f'{radius:g}' for radius in plan.radius)} and {wanted}. Make it for "
            "problem.replace(limit=...)."
        )
    for limit in served:
        experiment.references[Target(limit, reference.radius, plan.tol)] = _with_limit(reference, limit)
    if len(served) == len(experiment.limits) and len(plan.radius) == 1:
        return []
    return [
        f"The given reference serves the trials with radius {reference.radius:g} and the limit with "
        f"{reference.problem.limit}. The others are held against computed references."
    ]


def _adopt_formula(experiment: Experiment) -> list[str]:
    problem = experiment.problem
    plan = experiment.plan
    if problem.exact is None:
        return []
    for limit in experiment.limits if 0 in plan.radius else []:
        if reference := exact_for(problem, limit, is_only_limit=len(experiment.limits) == 1):
            experiment.references[Target(limit, 0.0, plan.tol)] = reference
    if len(experiment.references) == len(experiment.limits) * len(plan.radius):
        return []
    return [
        f"The problem's exact formula is for radius 0 and the limit with {problem.limit}. Other trials are held "
        "against computed references."
    ]


def _as_reference(experiment: Experiment, given: Any) -> Reference:
    """A bare formula is for the study's only limit, and among several for the problem's own."""
    problem = experiment.problem
    if not isinstance(given, Reference):
        limit = experiment.limits[0] if len(experiment.limits) == 1 else problem.limit
        return Reference.exact(problem.replace(limit=limit), given)
    posed = problem.replace(limit=given.problem.limit)
    is_same = given.problem.fingerprint == posed.fingerprint or same_problem(given.problem, posed)
    if not is_same or given.problem.sources.classes != posed.sources.classes:
        raise InputError(f"The reference solves {given.problem!r}, which is not the study's problem. Make it for that.")
    return given


def _with_limit(reference: Reference, limit: Limit) -> Reference:
    if reference.problem.limit == limit:
        return reference
    problem = reference.problem.replace(limit=limit)
    return Reference(
        problem, reference.evaluator, reference.tol, reference.radius, reference.profile, reference.error_estimate
    )


def _exact_key(problem: Problem) -> str:
    """A hash of every bit. A reference will not do for sources an ulp away, since nodes that lie on them would not."""
    fields = (problem.density_field, problem.source_field)
    functions = [
        field and (field.text or (field.data.to_arrays() if field.data else field.function)) for field in fields
    ]
    polylines = getattr(problem.sources, "polylines", ())
    atoms = [problem.sources.points, problem.sources.weights, problem.sources.classes]
    return digest([problem.fingerprint, take_snapshot([problem.domain.to_arrays(), atoms, polylines, functions])])
