"""u = constant + Σᵢ cᵢ G(·, zᵢ) with Σᵢ cᵢ = 0, where the cᵢ make u = g at the labelled points."""

import abc
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from ...base.arrays import Array
from ...base.errors import ConvergenceError
from ...base.periodic import distance
from ...geometry.charts.simplex import bernstein
from ...problem.problem import Problem
from ..driver.discretisation import Discretisation, Solved
from ..evaluation.solution import Solution
from ..singular.angles import ON, barycentric_gradients
from ..solver.held import HeldSystem
from .functions import RadialSum
from .profiles import RadialProfile
from .setting import AtPoints

MOST_LABELS = 1000
"""Each costs a solve, on a mesh that grows with their number."""

_RIPPLE = 0.3  # The error at a label, as a share of how much the difference of two degrees varies in its cell.
_IMBALANCE = 0.002  # The rounding of the charges' sum, as a share of that which the estimate allows a polynomial.


class Potentials(NamedTuple):
    """Σᵢ chargesᵢ G(·, zᵢ) = R + Σᵢ chargesᵢ strengthsᵢ χᵢS, for each column of charges. S is zero on its label."""

    remainders: Array  # (unknowns, columns)
    profile: RadialProfile
    strengths: Array  # (labels,)
    system: HeldSystem


class Interpolation(AtPoints, abc.ABC):
    """A subclass says what G is."""

    energy_blame = 0.3  # The charges make u = g, and their error is that of the energy.

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        count = len(self.places)
        if count > MOST_LABELS:
            raise ConvergenceError(
                f"The reference cannot be computed: the limit of {problem.method.title} costs a solve for each "
                f"labelled point, and takes up to {MOST_LABELS:,} of them. Use fewer than these {count:,}."
            )
        self.columns += count
        self._dipoles = self._close_pairs()
        self._clearances = self._distances_to_obstacles()

    @abc.abstractmethod
    def potentials(self, on: Discretisation, charges: Array) -> Potentials:
        """For charges (labels, columns). The sum of each column is taken out again in proportion to ρ."""

    def solve(self, on: Discretisation) -> Solved:
        space = on.space
        mesh = space.subdivision
        dipoles = self._dipoles
        lone = np.eye(len(dipoles), 1)  # Its potential shows what the rounding of the charges does.
        potentials = self.potentials(on, np.hstack([lone, dipoles]))

        holders, at = mesh.descend(self.located.roots, self.located.points)
        basis = bernstein(space.dim, space.degree, at)
        at_labels = np.einsum("in,inc->ic", basis, potentials.remainders[space.cell_dofs[holders]])
        grounded = potentials.remainders - at_labels[0]  # Zero at the first label.

        # Each dipole has an equation, for the difference of u between its two labels.
        matrix = dipoles.T @ at_labels[:, 1:]
        moments = np.linalg.solve(matrix, dipoles.T @ self.values)
        charges = dipoles @ moments
        unknowns = self.values[0] + grounded[:, 1:] @ moments
        coefficients = unknowns[space.cell_dofs]
        remainder = Solution.of_polynomials(mesh, space.degree, coefficients.mT)
        strengths = potentials.strengths[:, None] * charges
        u = RadialSum(remainder, self.places, self.places.owners(mesh), potentials.profile, strengths)
        if on.coarser is None:
            return Solved(coefficients, potentials.system, u.values, extra=u)

        # An error of R at a label acts like a wrong label. Two degrees can agree at one point by chance, so their
        # difference is taken over the label's whole cell.
        difference = coefficients[holders] - on.raised(on.coarser, on.coarser.coefficients[holders])
        is_slow = self._clearances < mesh.sizes[holders]  # Then R keeps a part of r^λ, and gains little by a degree.
        shares = _RIPPLE / min(potentials.profile.power, 1.0) * np.where(is_slow, space.degree, 1)
        wrong_labels = shares[:, None] * np.ptp(on.at_gauss(difference), axis=1)
        responses = lone.T + grounded[:, 1:] @ np.linalg.solve(matrix, dipoles.T)  # Of R, to each label.
        norms = _norms(on, unknowns)
        effects = _norms(on, responses)[:, :, None] * wrong_labels / np.where(norms > 0, norms, np.inf)[:, None]
        errors = np.bincount(holders, effects.max(axis=(0, 2)), len(mesh))

        sizes = _norms(on, grounded) @ np.vstack([_IMBALANCE * abs(charges).sum(axis=0), abs(moments)])
        return Solved(coefficients, potentials.system, u.values, errors=errors, sizes=sizes, extra=u)

    def _distances_to_obstacles(self) -> Array:
        """How far each label is at least from a wall that it is not on, or from a jump. S takes no account of them."""
        roots, at, x, _ = self.located
        mesh = self.domain.mesh
        to_facets = at[:, : mesh.dim + 1] / np.linalg.norm(barycentric_gradients(mesh, roots, at), axis=2)
        field = self.problem.density_field
        if field and field.may_jump:
            return to_facets.min(axis=1)
        to_wall = self.domain.find_boundary(x).distance
        return np.where(to_wall > ON, to_wall, np.where(to_facets > ON, to_facets, np.inf).min(axis=1))

    def _close_pairs(self) -> Array:
        """(labels, labels − 1): charges ±1 along a shortest tree. Those of close labels then keep their digits."""
        x = self.places.x
        # Any order of the lengths gives the same tree, and SciPy would take a tiny one for no edge.
        lengths = 1 + distance(x[:, None], x, self.domain.unit_period)
        plus, minus = minimum_spanning_tree(np.triu(lengths, 1)).nonzero()
        each = np.eye(len(x))
        return each[:, plus] - each[:, minus]


def _norms(on: Discretisation, unknowns: Array) -> Array:
    """About the L¹ norms (measures, columns) of polynomials."""
    space = on.space
    shares = space.add_up(np.repeat(on.cell_shares / space.Nbfun, space.Nbfun, axis=0))
    return shares.T @ abs(unknowns)
