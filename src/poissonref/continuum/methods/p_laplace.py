"""The limit of p-Laplace learning: div(ρᶜ|∇u|^(p−2)∇u) = 0, with u = g on the labels and zero flux elsewhere.

c is `Limit.coefficient_for(p)`, which is 2 for an ε-graph. Each column is a problem of its own.
"""

import numpy as np

from ...base.arrays import Array
from ...base.errors import ConvergenceError, InputError
from ...base.ties import TINY
from ...geometry.charts.simplex import Polynomials, lattice, padded, to_bernstein
from ...geometry.charts.subdivision import Subdivision, each_with_each
from ...problem.limit import Limit
from ...problem.problem import Problem
from ..adapt.start import most_cells
from ..driver.discretisation import Discretisation, Solved
from ..driver.run import solve_weakly
from ..held.weak_problem import HeldProblem
from ..nonlinear.newton import Minimum, Stalled, minimise
from ..nonlinear.points import LabelledPoints
from ..nonlinear.slopes import Slopes, Tips
from ..reference import Reference
from ..singular.profile import Profile
from .laplace import Laplace, without_points

DEFAULT_TOLERANCES = {1: 1e-4, 2: 1e-4, 3: 1e-4}
"""By dimension. The solution is not smooth where its gradient vanishes, so each further digit is dear."""

P_RANGE = (1.5, 10.0)
"""Beyond it, the weights |∇u|^(p−2) within one cell differ by more digits than a float has."""

_SAFETY = 2.0  # Where the gradient vanishes, the error falls so slowly with the degree that it nears their difference.


class PLaplace(HeldProblem):
    """∫ a |∇u|^(p−2) ∇u·∇v = 0 for all v that vanish on the labels, in two dimensions.

    The energy at a corner falls with the size of the cells at about the rate of p = 2, so the hinges are Laplace's.
    """

    matrices = 4.0

    def __init__(self, problem: Problem, p: float) -> None:
        super().__init__(problem)
        self.p = p
        self.points = LabelledPoints(self, p)
        self._latest: tuple[Subdivision, Polynomials] | None = None

    def first_mesh(self, mesh: Subdivision, degree: int, tol: float) -> Subdivision:
        return self.points.graded(super().first_mesh(mesh, degree, tol), tol, most_cells(self, degree))

    def solve(self, on: Discretisation) -> Solved:
        space = on.space
        mesh = space.subdivision
        held = self.labels.on(space)
        at_vertices = lattice(2, space.degree).argmax(axis=0)
        tips = self.points.tips(mesh, held.is_held[space.cell_dofs[:, at_vertices]])
        rows, inner = np.nonzero(tips.inner_rows(space.degree))
        in_tips = space.cell_dofs[tips.cells[rows], inner]
        held.is_held[in_tips] = True
        held.values[in_tips] = self.points.values[tips.owners[rows]]

        slopes = Slopes(on, tips)
        start = np.where(held.is_held[:, None], held.values, self._guess(on, slopes, tips, held.is_held, held.values))
        unknowns, tangent = self._columns(on, slopes, held.is_held, start)
        self._latest = (mesh, Polynomials(unknowns[space.cell_dofs].mT, 2, space.degree))

        # The sum of the columns' tangents only has to say which cells cause the error.
        solved = self.solved(on, held, unknowns, on.system(tangent, held.is_held))
        solved.coefficients[tips.cells] = self.points.values[tips.owners, None]  # No polynomial follows r^γ there.
        return solved._replace(changes=_SAFETY * _change(on, solved), noise=self.points.error + on.accuracy)

    def _guess(self, on: Discretisation, slopes: Slopes, tips: Tips, is_held: Array, values: Array) -> Array:
        """The latest solution, or at first a linear one that is right for a layered density and for the cones r^γ."""
        space = on.space
        if self._latest is None:
            weight = on.a ** (1 / (self.p - 1) - 1) * self.points.distances(on.x) ** -tips.power
            return on.system(slopes.matrix(np.eye(2)[:, :, None, None] * weight), is_held).solve(values=values)
        mesh, polynomials = self._latest
        nodes = padded(lattice(2, space.degree) / space.degree)
        cells, at = mesh.descend(*space.subdivision.ascend(*each_with_each(np.arange(len(on.dx)), nodes)))
        at /= at.sum(axis=1, keepdims=True)  # In a small cell, rounding spoils that sum.
        at_nodes = polynomials(cells, at).reshape(len(on.dx), len(nodes), -1)
        return space.join(at_nodes[:, :1] + to_bernstein(2, space.degree) @ (at_nodes - at_nodes[:, :1]))

    def _columns(self, on: Discretisation, slopes: Slopes, is_held: Array, start: Array) -> Minimum:
        """The solutions side by side, and the sum of their tangents."""
        first, tangent = self._column(on, slopes, is_held, start[:, 0])
        has_two_classes = len(self.problem.sources.classes or ()) == 2
        if has_two_classes and (start[is_held].sum(axis=1) == 1).all():  # They share the whole.
            return Minimum(np.column_stack([first, 1 - first]), tangent)
        columns = [first]
        for column in start.T[1:]:
            found = self._column(on, slopes, is_held, column)
            columns.append(found.unknowns)
            tangent += found.tangent
        return Minimum(np.column_stack(columns), tangent)

    def _column(self, on: Discretisation, slopes: Slopes, is_held: Array, start: Array) -> Minimum:
        """The equation is the same for any multiple of u plus a constant, so the labels are brought to [0, 1]."""
        least = start[is_held].min()
        spread = np.ptp(start[is_held])
        if not spread:
            return Minimum(np.full(len(start), least), slopes.matrix(np.eye(2)[:, :, None, None] + 0 * on.a))
        shares = on.space.add_up(np.repeat(on.cell_shares / on.space.Nbfun, on.space.Nbfun, axis=0)).T

        def size(u: Array) -> float:
            return float(np.clip((shares @ abs(u + least / spread)).min(), TINY, 1.0))

        u, tangent = minimise(on, slopes, self.p, is_held, (start - least) / spread, size)
        return Minimum(np.where(is_held, start, least + spread * u), tangent)


def _change(on: Discretisation, solved: Solved) -> Array | float:
    """The relative distance of each column from the coarser one."""
    if on.coarser is None:
        return 0.0
    u = solved.coefficients
    everywhere = np.ones((len(u), u.shape[2]), bool)
    distances = on.norms(u - on.raised(on.coarser, on.coarser.coefficients), everywhere)
    return (distances / np.maximum(on.norms(u, everywhere), TINY)).max(axis=0)


def solve(problem: Problem, tol: float, radius: float, profile: Profile) -> Reference:
    return solve_stated(problem, stated(problem), tol)


def stated(problem: Problem) -> HeldProblem:
    """The weak problem, whose own limit has the power of ρ that it needs."""
    if reason := obstacle(problem):
        raise InputError(reason)
    p = problem.method.parameters["p"]
    power = problem.limit.coefficient_for(p)
    if problem.domain.dim == 1 or p == 2:
        # On a curve ρᶜ|u′|^(p−1) is constant between two labels, and so is its root, which is linear in u.
        return Laplace(problem.replace(limit=Limit(power / (p - 1), problem.limit.centring)))
    return PLaplace(problem.replace(limit=Limit(power, problem.limit.centring)), p)


def solve_stated(problem: Problem, weak: HeldProblem, tol: float) -> Reference:
    try:
        return solve_weakly(problem, weak, tol)
    except Stalled:
        raise ConvergenceError(
            f"The reference did not reach tol = {tol:g}: Newton's method stalled, since the weights |∇u|^(p−2) differ "
            "too much. Ask for a larger tol, take p nearer to 2, or smooth any jumps of the labels."
        ) from None


def obstacle(problem: Problem) -> str | None:
    """Why the limit is not computed, if it is not."""
    p = problem.method.parameters["p"]
    dim = problem.domain.dim
    title = problem.method.title
    otherwise = "If you know the limit, give the problem an `exact` formula. The graph side still runs."
    if p <= dim and len(problem.sources.points):
        return (
            f"With labelled points in {dim} dimensions, {title} has a useful limit only for p > {dim}, and p is {p:g}: "
            f"a point has no capacity, so the graph solution tends to {without_points(problem)}, with a spike at each "
            "point. Take a larger p, or label small regions in their place. The graph side still runs."
        )
    if not P_RANGE[0] <= p <= P_RANGE[1]:
        return f"The limit of {title} is computed for p from {P_RANGE[0]:g} to {P_RANGE[1]:g}, not {p:g}. {otherwise}"
    if dim > 2 and p != 2:
        return f"The limit of {title} is computed on curves, planar domains and surfaces, not in solids. {otherwise}"
    return None
