"""The lowest eigenpairs of laplacian(u) = λ m u. The symmetric normalisation gives √m · u in place of u.

m is 1 for the unnormalised Laplacian. Otherwise it is the degree, in the unit in which it tends to ρ^(b−1), where b is
the centring of the graph's limit.
"""

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ..network import Network
from ..operators.calculus import inner, laplacian, norm
from ..solver.eigen.lowest import lowest_pairs
from ..solver.eigen.pencil import Pencil
from .eigenvectors import Eigenvectors
from .labelled_sets import nodes_in
from .task import Task

SIGN_LEVEL = 0.618
"""A column is positive at the first node where it has this share of its largest size. The largest itself would tie on
a symmetric cloud, and a round share on a lattice."""


def solve(network: Network, task: Task, tol: float) -> Eigenvectors:
    count = task.method.parameters["count"]
    if count > network.n:
        raise InputError(f"A graph of {network.n} nodes has no {count} eigenpairs. Use a smaller count.")
    network.require_connected()
    m = masses(network, task)
    inertia = network.inner_masses * m[network.order]  # The nodes' own masses make the problem symmetric.
    pencil = Pencil(network.weights, network.order, network.inner_factor, inertia / inertia.mean())
    values, vectors = lowest_pairs(pencil, count - 1, tol)

    eigenvalues = np.append(0.0, values * (network.scale * network.unit / inertia.mean()))
    columns = np.column_stack([np.ones(network.n), network.outward(vectors, 2)])
    if _is_symmetric(task):
        columns *= np.sqrt(m)[:, None]
    return Eigenvectors(columns * (_signs(columns) / norm(network, columns, 2)), eigenvalues)


def masses(network: Network, task: Task) -> Array:
    """m at the nodes."""
    if task.method.parameters["normalisation"] == "unnormalised":
        return np.ones(network.n)
    m = network.degree / network.degree_unit
    limit = network.kind.limit
    if not network.kind.is_stated or limit is None:
        return m

    # Given weights have no known unit. It is the one in which m has the mean of its limit.
    expected = np.ones(network.n)
    if limit.centring != 1:
        user = "A normalised spectrum of given weights with a limit"
        if task.problem is None:
            raise InputError(f"{user} needs the density, for the unit of the degrees. Use graph.solve(problem).")
        expected = task.problem.density(nodes_in(network, task.problem, user)) ** (limit.centring - 1)
    return m * (np.average(expected, weights=network.masses) / np.average(m, weights=network.masses))


def equation(network: Network, task: Task, values: Array) -> tuple[Array, Array]:
    """laplacian(u) and λ m u, where λ is each column's Rayleigh quotient. Any eigenvectors meet it, low or not."""
    _, applied, weighted = _sides(network, task, values)
    return applied, rayleigh_quotients(network, task, values) * weighted


def rayleigh_quotients(network: Network, task: Task, values: Array) -> Array:
    """⟨u, laplacian(u)⟩ / ⟨u, m u⟩ for each column of `values`, of any scale. It is zero for a column of zeros."""
    sizes = abs(np.asarray(values)).max(axis=0)
    u, applied, weighted = _sides(network, task, values / np.where(sizes > 0, sizes, 1))
    return inner(network, u, applied) / np.where(sizes > 0, inner(network, u, weighted), 1)


def cosines(network: Network, task: Task, values: Array) -> Array:
    """Of the angles between the columns, in the product ⟨u, m v⟩ for which eigenvectors are orthogonal."""
    u, _, weighted = _sides(network, task, values)
    products = u.T @ (weighted if network.masses is None else network.masses[:, None] * weighted)
    lengths = np.sqrt(products.diagonal())
    lengths[lengths == 0] = 1
    return products / np.outer(lengths, lengths)


def _sides(network: Network, task: Task, values: Array) -> tuple[Array, Array, Array]:
    """u, laplacian(u) and m u, for columns in the task's normalisation."""
    m = masses(network, task)[:, None]
    u = np.asarray(values)
    if _is_symmetric(task):
        network.require_degrees()
        u = u / np.sqrt(m)
    return u, laplacian(network, u), m * u


def _is_symmetric(task: Task) -> bool:
    return task.method.parameters["normalisation"] == "symmetric"


def _signs(columns: Array) -> Array:
    sizes = abs(columns)
    first = (sizes >= SIGN_LEVEL * sizes.max(axis=0)).argmax(axis=0)
    return np.sign(columns[first, np.arange(columns.shape[1])])
