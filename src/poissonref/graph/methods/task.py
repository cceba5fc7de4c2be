"""What a method is asked to solve on a graph, and what its file must hold."""

from typing import Any, NamedTuple, Protocol

from ...base.arrays import Array, as_positive
from ...base.errors import InputError
from ...problem.labels.measure import Measure
from ...problem.labels.sources import Sources
from ...problem.method import Method
from ...problem.problem import Problem
from ..network import Network
from ..nodes.label_units import as_labels, require_same_region

FINEST = 1e-16
"""No solver in double precision can do better."""


class Task(NamedTuple):
    """A method with its labels. If a `problem` is known, they are its own. Sources are mollified at `radius`."""

    method: Method
    labels: Sources | Measure
    problem: Problem | None = None
    radius: float = 0.0
    profile: Any = "biweight"


class GraphMethod(Protocol):
    """The file of a method. It must have `solve`, and may have three more functions.

    `equation(network, task, values)` gives both sides of the method's equation, if that is linear and values meet it
    up to a constant. The diagnosis then needs no solve to see that they do. `predict(network, task, tol)` gives each
    node's column, if the largest value will not do. `solve_source(network, f, tol)` says that the equation is
    laplacian(u) = f, and solves it for any f. The splits of the error need that.
    """

    def solve(self, network: Network, task: Task, tol: float) -> Array:
        """The values on the nodes, with the columns of the labels, to a relative error of `tol`."""


def task_on(
    network: Network, method: Method, given: Sources | Measure | Problem, radius: Any = 0.0, profile: Any = "biweight"
) -> Task:
    """The task, if the labels suit the graph and the mollifier suits the method."""
    radius = as_positive(radius, "radius", zero=True)
    if profile != "biweight" and not radius:
        raise InputError("A mollifier profile needs a radius. Give one, or omit the profile.")
    if radius and not method.has_sources:
        raise InputError(f"A radius mollifies sources, and {method.title} has none. Leave it out.")
    if isinstance(given, Problem):
        if method != given.method and not given.is_given_by_points:
            raise InputError(
                f"The problem is one of {given.method.title}, and is not given by labelled points, which "
                f"{method.title} needs. Use graph.solve(problem)."
            )
        require_dimension(network, given)
        require_same_region(network.places, given)
        return Task(method, given.sources, given, radius, profile)
    for points in (given.points, *(vertices for vertices, _ in getattr(given, "polylines", ()))):
        if len(points):
            as_labels(network.places, points)
    return Task(method, given, None, radius, profile)


def require_dimension(network: Network, problem: Problem) -> None:
    """Raise unless the graph is scaled for the problem's dimension."""
    dim = network.kind.dim
    if network.places.points is not None and problem.domain.dim != dim:
        raise InputError(
            f"The problem's domain has dimension {problem.domain.dim} and the graph has dim = {dim}, which scales its "
            f"weights. Build the graph with dim={problem.domain.dim}."
        )


def as_tolerance(tol: float) -> float:
    """A relative error that a solver can aim at."""
    tol = as_positive(tol, "tol")
    if not FINEST <= tol < 1:
        raise InputError(f"tol is a relative error, from 1e-16 to below 1, not {tol!r}.")
    return tol
