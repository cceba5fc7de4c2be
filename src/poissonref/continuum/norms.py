"""Integrals of powers of solutions and of their gradients, through the singularities."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array, net_weights
from ..base.compiled import in_parallel, serial_blas
from ..base.errors import InputError
from ..geometry.charts.simplex import gauss_rule
from ..geometry.charts.subdivision import Subdivision, each_with_each
from ..geometry.domain import Domain
from .angles import singular_hinges
from .polar import Demands, near, polar_rules
from .solution import Solution

_FINEST = (1e-7, 1e-7, 1e-5)  # The accuracy of the polar rules in each dimension, unless the solutions have less.


def graded_mesh(domain: Domain, solutions: list[Solution], cells: int, mild: bool) -> tuple[Subdivision, Array]:
    """The finest solution's mesh, at least as fine as `cells` even cells and with the sources apart, and the sources.

    For a `mild` integrand, close sources may share a cell once the mesh has grown by a few cells for each.
    """
    mesh = max((solution.mesh for solution in solutions), key=len)
    mesh = mesh.refined((1, 2, 3)[mesh.dim - 1] * (mesh.volumes.sum() / cells) ** (1 / mesh.dim))
    centres = np.unique(np.vstack([solution.terms.centres for solution in solutions]), axis=0)
    centres = centres[domain.find(centres, 1e-13).roots >= 0]  # Not the mirror images.
    tree, most = cKDTree(centres), len(mesh) + (cells + 2 * len(centres) if mild else 200_000)
    while len(centres) > 1 and len(mesh) < most:
        second = tree.query(mesh.centres, [2])[0][:, 0]
        finer = mesh.refined(np.where(second < (1.0, 1.0, 0.6)[mesh.dim - 1] * mesh.sizes, 0.6 * mesh.sizes, math.inf))
        if finer is mesh:
            break
        mesh = finer
    return mesh, centres


def _over_rule(
    domain: Domain,
    solutions: list[Solution],
    order: int,
    accuracy: float,
    power: float,
    mild: bool,
    work: Callable[..., Any],
) -> list[Any]:
    """Call work(roots, barycentric points, positions, weights) on the pieces of a rule for distance^−power."""
    mesh, centres = graded_mesh(domain, solutions, 2000, mild)
    radius = max(solution.terms.radius for solution in solutions)
    demands = Demands(accuracy, order, radius, 3, 1e-7 * min(radius or 1.0, 1.0), power)
    every, close = np.arange(len(mesh)), np.zeros(len(mesh), bool)
    owners = np.zeros(len(mesh), np.int32)
    if len(centres):
        owners[:] = cKDTree(centres).query(mesh.centres)[1]
        close = near(mesh, every, centres, owners, demands)
    points, weights = gauss_rule(mesh.dim, order)

    def apply(cells: Array, at: Array, shares: Array) -> Any:
        x, _, volume = mesh.frames(cells, at)
        return work(*mesh.ascend(cells, at), x, volume * shares)

    def on_cells(start: int, stop: int) -> list[Any]:
        plain, polar = every[start:stop][~close[start:stop]], every[start:stop][close[start:stop]]
        rules = polar_rules(mesh, polar, centres[owners[polar]], demands)
        results = [apply(polar[rule.pairs], rule.points, rule.weights) for rule in rules]
        return [apply(*each_with_each(plain, points), np.tile(weights, len(plain))), *results]

    with serial_blas:
        return [item for part in in_parallel(on_cells, len(mesh), chunk=16384 // len(weights) + 1) for item in part]


def graded_rule(domain: Domain, solution: Solution, order: int) -> tuple[Array, Array]:
    """Positions and weights, in unit coordinates."""
    x, weights = zip(
        *_over_rule(domain, [solution], order, _FINEST[domain.dim - 1], 0.0, False, lambda *piece: piece[2:]),
        strict=True,
    )
    return np.concatenate(x), np.concatenate(weights)


def integrate_powers(
    domain: Domain, solutions: list[Solution], p: float, gradient: bool, tol: float
) -> tuple[Array, float]:
    """∫ |u/size|ᵖ (+ |∇u/size|ᵖ) dx for each column of the first solution minus the second, if any, and the size."""
    dim, signed = domain.dim, list(zip((1, -1), solutions, strict=False))
    power = p * max(dim - (1 if gradient else 2), 0)
    singular = _singular_columns(signed)
    if dim == 2 and singular.any() and not gradient and p > 16:
        raise InputError(f"With p = {p:g} the norm lies closer to the sources than floats resolve. Use p ≤ 16.")
    if (
        gradient
        and not (singular.all() and power >= dim)
        and p * (1 - (least := singular_hinges(domain)[1].min(initial=1))) > 1.5
    ):
        raise InputError(
            f"At a re-entrant corner the gradient grows like r^{least - 1:.2f}, so its norm for p = {p:g} is infinite "
            f"or cannot be resolved. Use p ≤ {1.5 / (1 - least):.2g}."
        )

    def work(roots: Array, at: Array, x: Array, weights: Array) -> tuple[Any, float]:
        places = [(sign, solution, (*solution.mesh.descend(roots, at), x)) for sign, solution in signed]
        parts: list[Any] = [abs(sum(sign * solution.values(*place) for sign, solution, place in places))]
        if gradient:
            slopes = sum(sign * solution.gradients(*place) for sign, solution, place in places)
            parts.append(np.linalg.norm(slopes, axis=1) / domain.scale)
        size = max(part.max(initial=1e-300) for part in parts)
        return sum(weights @ (part / size) ** p for part in parts), size

    order, accuracy = (5 if dim < 3 else 4) - (tol > 1e-4), max(_FINEST[dim - 1], 0.1 * tol)
    pieces = _over_rule(
        domain,
        solutions,
        order,
        accuracy,
        power if singular.any() and power < dim else 0.0,
        p == 1 and not gradient,
        work,
    )
    size = max(size for _, size in pieces)
    total = sum(part * (local / size) ** p for part, local in pieces) * domain.scale**dim
    return np.where(singular & (power >= dim), math.inf, total), size


def _singular_columns(signed: list[tuple[int, Solution]]) -> Array:
    """Whether each column keeps a Dirac singularity that the other solution does not cancel."""
    centres = np.vstack([solution.terms.centres for _, solution in signed])
    weights = np.vstack([sign * solution.terms.weights * (solution.terms.radius == 0) for sign, solution in signed])
    return np.asarray(net_weights(centres, weights, 1e-7)[1].any(axis=0))
