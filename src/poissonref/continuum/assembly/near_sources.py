"""The form `singular_flux`, the mollifiers' load and ∫ b χS, where a cell needs a polar rule for a term."""

import numpy as np

from ...base.arrays import Array
from ...base.compiled import bare, in_parallel
from ...geometry.charts.simplex import derivatives, elevation, lattice, multinomials, padded
from ...geometry.charts.subdivision import Subdivision
from ..elements.space import Space
from ..equation import Equation
from ..singular.copies import originals
from ..singular.polar import Rule, polar_rules
from ..singular.potential import Patches, jets_at, mollifier
from ..singular.rays import Demands
from .atoms import weighted_sum
from .kernels import reference_flux

_MOLLIFIER = 3  # Its place among the four integrands. The flux has the first `dim`.
_BLOCK = 128  # The powers of so many points fit in the fastest cache.
_PAIRS_A_CHUNK = (4096, 64, 64)  # By dimension, some milliseconds of work from degree 4 on.


def near_sources(
    equation: Equation, space: Space, patches: Patches, is_close: Array, demands: Demands
) -> tuple[Array, Array]:
    """The load (unknowns, columns) and ∫ b χS (columns,), from the pairs of `patches` that `is_close` marks."""
    dim = space.dim
    degree = space.degree
    terms = equation.terms
    cells = patches.cells[is_close]
    owners = patches.terms[is_close]
    tested = degree if terms.radius else degree - 1  # A mollifier's load needs v itself, and the flux only ∂ᵢv.
    moments, means = _moments(equation, space.subdivision, tested, cells, owners, patches.masks[is_close], demands)

    slopes = (elevation(dim, degree - 1, tested) @ derivatives(dim, degree)).reshape(-1, space.Nbfun)
    fluxes = moments[:, :dim].reshape(len(cells), len(slopes)) @ slopes
    load = weighted_sum(space, cells, -fluxes, terms.weights[owners])

    if terms.radius:
        in_box = originals(len(terms.centres), equation.domain.unit_period)[owners]
        is_atom = in_box < len(equation.weights)  # Not a mirror image.
        atoms = in_box[is_atom]
        vectors = moments[is_atom, _MOLLIFIER]
        masses = np.bincount(atoms, vectors.sum(axis=1), len(equation.weights))  # A cut mollifier keeps its mass.
        load += weighted_sum(space, cells[is_atom], vectors, (equation.weights / masses[:, None])[atoms])
    return load, means @ terms.weights[owners]


def _moments(
    equation: Equation, mesh: Subdivision, degree: int, cells: Array, owners: Array, masks: Array, demands: Demands
) -> tuple[Array, Array]:
    """For each pair, with a term of weight 1: the integrands' moments (pairs, 4, N) of this degree, and ∫ b χS."""
    limit = equation.limit
    terms = equation.terms._replace(weights=np.ones((len(equation.terms.weights), 1)))
    one_term_each = Patches(np.arange(len(cells) + 1), owners, masks)
    moments = np.zeros((len(cells), 4, len(lattice(mesh.dim, degree))))
    means = np.zeros(len(cells))

    def on_pairs(start: int, stop: int) -> None:
        for rule in polar_rules(mesh, cells[start:stop], terms.centres[owners[start:stop]], demands):
            pairs = start + rule.pairs
            x, duals, volume = mesh.frames(cells[pairs], rule.points)
            rho = equation.density(x)
            dx = volume * rule.weights
            jets = jets_at(terms, one_term_each, pairs, rule.points, x, duals)

            integrands = np.zeros((len(x), 4))
            reference_flux(duals, jets.T, dx * rho**limit.coefficient, mesh.dim, integrands[None])
            if terms.radius:
                integrands[:, _MOLLIFIER] = dx * mollifier(terms, x - terms.centres[owners[pairs]])

            done = slice(start + rule.first, start + rule.first + len(rule.starts) - 1)
            moments[done] = bernstein_moments(mesh.dim, degree, rule, integrands)
            means[done] = np.add.reduceat(dx * rho**limit.centring * jets[:, 0, 0], rule.starts[:-1])

    in_parallel(on_pairs, len(cells), chunk=_PAIRS_A_CHUNK[mesh.dim - 1] * max(1, 16 // (degree + 1) ** 2))
    return moments, means


def bernstein_moments(dim: int, degree: int, rule: Rule, integrands: Array) -> Array:
    """(pairs, 4, N): the sums of four weighted integrands (n, 4) times each basis function, for each pair of a rule."""
    indices = padded(lattice(dim, degree)).astype(np.int64)
    moments = np.zeros((len(rule.starts) - 1, 4, len(indices)))
    _add_moments(indices, rule.starts, rule.points, integrands, np.empty((4, degree + 2, _BLOCK)), moments)
    return moments * multinomials(dim, degree)


@bare(fastmath={"contract", "reassoc"})
def _add_moments(indices: Array, starts: Array, points: Array, integrands: Array, table: Array, out: Array) -> None:
    """out[pair, j, α] += Σ integrands[:, j] λ^α over the points of each pair."""
    last = table.shape[1] - 1  # table[j] holds the powers of λⱼ for a block of points, and then integrand j.
    for pair in range(len(starts) - 1):
        for first in range(starts[pair], starts[pair + 1], _BLOCK):
            count = min(_BLOCK, starts[pair + 1] - first)
            for j in range(4):
                for i in range(count):
                    table[j, 0, i] = 1.0
                    table[j, 1, i] = points[first + i, j]
                    table[j, last, i] = integrands[first + i, j]
                for power in range(2, last):
                    for i in range(count):
                        table[j, power, i] = table[j, power - 1, i] * table[j, 1, i]

            for row in range(len(indices)):
                a, b, c, d = indices[row, 0], indices[row, 1], indices[row, 2], indices[row, 3]
                sum_0 = sum_1 = sum_2 = sum_3 = 0.0
                for i in range(count):
                    monomial = table[0, a, i] * table[1, b, i] * table[2, c, i] * table[3, d, i]
                    sum_0 += monomial * table[0, last, i]
                    sum_1 += monomial * table[1, last, i]
                    sum_2 += monomial * table[2, last, i]
                    sum_3 += monomial * table[3, last, i]
                out[pair, 0, row] += sum_0
                out[pair, 1, row] += sum_1
                out[pair, 2, row] += sum_2
                out[pair, 3, row] += sum_3
