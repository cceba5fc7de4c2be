"""The quadratic P by which a variable coefficient bends the fundamental solution near a source."""

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.locate import Located
from ...geometry.charts.simplex import lattice, padded
from ...geometry.domain import Domain
from .coefficient import Coefficient

_STEP = 1e-3  # The stencil's share of the root. Second derivatives then lose as much to rounding as to the next degree.
_MISFIT = 1e-5  # Of its range. A logarithm that a cubic misses by more has a jump or a kink at the source,
_NOISE = 1e-11  # unless it is only by this much, which is rounding.


def taylor_factors(domain: Domain, coefficient: Coefficient, atoms: Located) -> Array:
    """P = √(a(z)/a(x)) · (1 + κ²r² / 2(4 − d)) to second order, with κ² = Δ√a / √a at z, as `Terms.taylor`.

    With w = √a u the equation is −Δw + κ²w = f/√a, whose fundamental solution begins like this. Where a is not smooth,
    P = 1.
    """
    gradient, half_hessian, is_smooth = _derivatives_of_logarithm(domain, coefficient, atoms)
    kappa_squared = (gradient**2).sum(axis=1) - 2 * np.trace(half_hessian, axis1=1, axis2=2)
    form = half_hessian + gradient[:, :, None] * gradient[:, None] / 2
    form += kappa_squared[:, None, None] * np.eye(3) / (2 * (4 - domain.dim))
    squares = form[:, [0, 1, 2], [0, 1, 2]]
    mixed = 2 * form[:, [0, 0, 1], [1, 2, 2]]
    return np.hstack([gradient, squares, mixed]) * is_smooth[:, None]


def _derivatives_of_logarithm(domain: Domain, coefficient: Coefficient, atoms: Located) -> tuple[Array, Array, Array]:
    """The gradient and half the Hessian of −log √a at each atom, and whether it is smooth there.

    The weak form is exact for any P, so they need only be close. They come from a cubic fit inside the atom's root.
    """
    mesh = domain.mesh
    dim = domain.dim
    count = len(atoms.x)
    stencil = padded(lattice(dim, 4) / 4)
    points = atoms.points[:, None] * (1 - _STEP) + _STEP * stencil
    x = mesh.frames(np.repeat(atoms.roots, len(stencil)), points.reshape(-1, 4)).x
    logs = -0.5 * coefficient.power * np.log(coefficient.density(x)).reshape(count, -1)
    logs -= logs.mean(axis=1, keepdims=True)

    duals = mesh.frames(atoms.roots, atoms.points).duals[:, :dim]
    local = (x.reshape(count, -1, 3) - atoms.x[:, None]) @ duals.mT / _STEP
    powers = lattice(dim, 3)[:, 1:]
    design = (local[:, :, None, :] ** powers).prod(axis=3)
    cubic = np.linalg.pinv(design) @ logs[:, :, None]
    misfit = abs(design @ cubic - logs[:, :, None]).max(axis=(1, 2))

    def factor_of(power: Array) -> Array:
        return cubic[:, (powers == power).all(axis=1), 0].ravel() / _STEP ** power.sum()

    units = np.eye(dim, dtype=int)
    slopes = [factor_of(e) for e in units]
    halves = np.array([[factor_of(e + f) * (1 + e @ f) / 2 for f in units] for e in units])
    gradient = np.einsum("in,nik->nk", slopes, duals)
    half_hessian = np.einsum("ijn,nik,njl->nkl", halves, duals, duals)
    return gradient, half_hessian, misfit < _MISFIT * np.ptp(logs, axis=1) + _NOISE
