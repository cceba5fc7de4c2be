"""Newton's method for equations with a comparison principle, and a proof of its error.

The equation at a free node x is F(x) = 0, where F grows with each rise u(y) − u(x). So a function with F ≤ 0 lies above
the solution, and one with F ≥ 0 below it. Two such functions are found close to the result, by solving with a small
source of each sign. They bound its error, however the steps were computed.

Those sources are below the rounding of the values. So each function is held as the sum of two floats.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ....base.arrays import Array
from ....base.compiled import serial_blas
from ....base.errors import ConvergenceError
from ...network import Network
from ..laplace import Pinned, harmonic, pinned
from ..task import Task
from .edges import stored_weights
from .stars import Stars
from .steps import Steps
from .unit_labels import extend_columns

EDGE_BYTES = 220.0
"""What an edge takes in the equation's terms and in multigrid."""

START_TOLERANCE = 1e-6
"""Of Laplace learning, which is the first iterate."""

MAX_STEPS = 100
"""Usual graphs take 5 to 20 steps, and a p near 1 several times as many."""

HALVINGS = 5
"""A step that raises the residual is halved so often at most. At a kink no step lowers it, and one must be taken."""

SMALL_STEP = 1e-3
"""After a step of this share of the labels' range, the linearised equation is much as it was."""

ROUNDING = 8 * np.finfo(float).eps
"""The error in F, relative to the size of its terms."""

STRONGEST = 1e-3
"""A source of this share of the terms is far above their rounding, and leaves the equation much as it is."""

ATTEMPTS = 4
"""Sources whose solutions lie too far apart are made smaller so often."""


class Linearised(NamedTuple):
    """An equation at some function."""

    residual: Array  # F, on the free nodes.
    size: Array  # Of the terms that F adds up. It is positive.
    coefficients: Array  # On the edges: ∂F/∂rise, or what Newton's method should take for it.
    memory: tuple[Array, ...] = ()  # For the equation's own use at the next iterate.


Equation = Callable[[Stars, Array, float, Linearised | None], Linearised]
"""From the stars, their rises, a `blur` and the last iterate's result.

The equation may be changed for rises below `blur`, if that moves its solution by at most n times as much.
"""


class _Iterate(NamedTuple):
    """The function `leading` + `trailing`, and the equation there."""

    leading: Array
    trailing: Array
    state: Linearised


def solve_by_newton(network: Network, task: Task, equation: Equation, tol: float, is_symmetric: bool = False) -> Array:
    """The solution with the task's labels, within `tol` of their range. See `Steps` for `is_symmetric`."""
    weights = stored_weights(network, task.method.title, EDGE_BYTES)

    def extend(given: Array) -> Array:
        u = _with_plateaus(weights, given)
        free = np.flatnonzero(np.isnan(u))
        if not len(free):
            return u
        held = np.flatnonzero(~np.isnan(u))
        start = harmonic(network, Pinned(network.order[held], u[held]), START_TOLERANCE)[network.order]
        with serial_blas:
            return _Newton(Stars(network, weights, free), equation, tol, is_symmetric).solve(start)

    return extend_columns(network, pinned(network, task), extend)


def _with_plateaus(weights: sparse.csr_array, given: Array) -> Array:
    """The labels, extended to each connected set of free nodes that has only one label around it."""
    from scipy.sparse.csgraph import connected_components

    free = np.flatnonzero(np.isnan(given))
    rows = weights[free]
    count, pieces = connected_components(rows[:, free], connection="strong")
    around = given[rows.indices]
    lowest = np.full(count, np.nan)
    highest = np.full(count, np.nan)
    np.fmin.at(lowest, pieces, np.fmin.reduceat(around, rows.indptr[:-1]))
    np.fmax.at(highest, pieces, np.fmax.reduceat(around, rows.indptr[:-1]))
    u = given.copy()
    u[free] = np.where(lowest == highest, lowest, np.nan)[pieces]
    return u


class _Newton:
    """A quarter of `tol` goes to the blur, and the bounds are aimed at another quarter."""

    def __init__(self, stars: Stars, equation: Equation, tol: float, is_symmetric: bool) -> None:
        self._stars = stars
        self._equation = equation
        self._tol = tol
        self._blur = tol / (4 * stars.n)
        self._linear = Steps(stars, is_symmetric)

    def solve(self, start: Array) -> Array:
        u = self._converged(self._at(start, np.zeros_like(start), None))
        # The source is a `strength` times the size of each node's terms, since their rounding is in that proportion.
        response = self._linear.solve(u.state.coefficients, u.state.size, is_like_last=True)
        strength = min(self._tol / (4 * abs(response).max()), STRONGEST)
        error = np.inf
        for _ in range(ATTEMPTS):
            if not strength > 2 * ROUNDING:
                raise self._refusal(f"rounding alone may leave {8 * ROUNDING * abs(response).max():.2g}")
            error = self._distance_to_bounds(u, strength, response)
            if error <= 3 / 4 * self._tol:
                return u.leading
            if error == np.inf:
                break
            strength *= self._tol / (4 * error)
        raise self._refusal("it found no bounds that close, since some clusters hang from the rest too loosely")

    def _refusal(self, cause: str) -> ConvergenceError:
        return ConvergenceError(
            f"The graph solver could not show that its relative error is below {self._tol:.2g}: {cause}. Raise tol, "
            "take a p between 1.5 and 10, or use weights that differ less."
        )

    def _converged(self, u: _Iterate) -> _Iterate:
        """Steps for F = 0, until one is within the tolerance."""
        length = np.inf
        for _ in range(MAX_STEPS):
            step = self._linear.solve(u.state.coefficients, u.state.residual, is_like_last=length < SMALL_STEP)
            length = abs(step).max()
            if length <= self._tol / 8 or (abs(u.state.residual) <= ROUNDING * u.state.size).all():
                return self._moved(u, step)
            if not np.isfinite(length):
                break
            u = self._damped(u, step)
        raise self._refusal(f"its last step was {length:.2g} of the labels' range")

    def _damped(self, u: _Iterate, step: Array) -> _Iterate:
        """The step, or a part that lowers the residual. An equation with a memory shortens its own steps."""
        residual = np.linalg.norm(u.state.residual)
        for _ in range(HALVINGS):
            trial = self._moved(u, step)
            if u.state.memory or np.linalg.norm(trial.state.residual) < residual:
                break
            step = step / 2
        return trial

    def _distance_to_bounds(self, u: _Iterate, strength: float, response: Array) -> float:
        """The largest height above u of a supersolution, or depth below it of a subsolution.

        The search for the first also removes what is left of u's residual, so the second is sought from there.
        """
        bound = self._moved(u, strength * response)
        distance = 0.0
        for sign in (1, -1):
            for _ in range(MAX_STEPS):
                state = bound.state
                if (sign * state.residual <= -ROUNDING * state.size).all():
                    break
                excess = state.residual + sign * strength * state.size
                is_rounding = abs(excess) <= ROUNDING * state.size
                excess[is_rounding] = 0  # In large terms, it would drown the rows of small ones.
                bound = self._moved(bound, self._linear.solve(state.coefficients, excess, is_like_last=True))
            else:
                return np.inf
            distance = max(distance, float((sign * ((bound.leading - u.leading) + bound.trailing)).max()))
            if sign > 0:
                bound = self._moved(bound, -2 * strength * response)
        return distance

    def _moved(self, u: _Iterate, step: Array) -> _Iterate:
        """u + step. Knuth's two-sum gives what rounding takes from the leading part."""
        change = u.trailing + self._stars.extended(step)
        leading = u.leading + change
        taken = leading - u.leading
        trailing = (u.leading - (leading - taken)) + (change - taken)
        return self._at(leading, trailing, u.state)

    def _at(self, leading: Array, trailing: Array, last: Linearised | None) -> _Iterate:
        rises = self._stars.rises(leading)
        rises += self._stars.rises(trailing)
        return _Iterate(leading, trailing, self._equation(self._stars, rises, self._blur, last))
