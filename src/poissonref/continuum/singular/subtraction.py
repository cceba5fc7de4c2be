"""Choosing the terms of S: one for each atom, and then images and copies. A poor choice costs only refinement."""

import math

import numpy as np

from ...base.arrays import Array
from ...base.periodic import half_period, periodic_tree
from ...geometry.charts.locate import Located
from ...geometry.domain import Domain
from .angles import conductances
from .coefficient import Coefficient
from .copies import with_copies
from .images import mirror_images
from .polar import near, polar_rules
from .potential import Terms, demands_of_load, make_patches, mollifier
from .taylor import taylor_factors

_MODERATE = 4.0  # A term reaches no further than to where a part of P has changed by about this much.
_FLAT = 1e-3  # A P that is less steep does not limit the reach within the domain.
_NEIGHBOURS = 48  # Each term reaches only as far as this many other sources, so that the work is linear in them,
_MANY = 72  # once there are more sources than this. Below it the cut-offs cost more than they save.
_RISE = 100.0  # A term reaches no further than to where a is this many times as large as at its atom.
_RADII = 3.0 ** np.arange(-15, 1)  # The distances at which that is looked for.
_AROUND_BALL = 1.5  # In radii. A term reaches at least so far, so that χ = 1 on the whole mollifier.
_WHOLE_DOMAIN = 2.0  # Its longest side. A term that reaches so far needs no cut-off.

# A mollifier's mass is integrated on at least so many cells, with this accuracy and Gauss order.
_MASS_CELLS = 64
_MASS_ACCURACY = 1e-9
_MASS_ORDER = 10
_ANY_ORDER = 1000  # With such an order, only the cells that a ball touches are near it.


def choose_terms(
    domain: Domain, coefficient: Coefficient, atoms: Located, weights: Array, radius: float, table: Array
) -> tuple[Terms, Array]:
    """The terms, and how far each reaches.

    Near an atom of weight g at z, u is g Φ(x − z) / (θ a(z)), where the domain fills the share θ of the angle there.
    """
    count = len(weights)
    terms = Terms(domain.dim, radius, table, atoms.x, np.zeros((count, 9)), weights)
    if not count:
        return terms, np.zeros(0)

    taylor = taylor_factors(domain, coefficient, atoms) if coefficient.field else terms.taylor
    reaches = _reaches(domain, coefficient, atoms.x, taylor, radius)
    if radius:
        is_cut = domain.find_boundary(atoms.x, radius).roots >= 0
        is_partial = is_cut | (domain.dim < domain.ambient)
        shares = np.ones(count)
        shares[is_partial] = _mollifier_masses(domain, terms, atoms.x[is_partial])
        around = shares * coefficient(atoms.x)
    else:
        is_cut = np.zeros(count, bool)
        around = conductances(domain.mesh, atoms, coefficient)
    strengths = weights / around[:, None]

    images, parents = mirror_images(domain, atoms, np.flatnonzero(~is_cut))
    centres, originals = with_copies(np.vstack([atoms.x, images]), domain.unit_period)
    origins = np.append(np.arange(count), parents)[originals]
    return terms._replace(centres=centres, taylor=taylor[origins], weights=strengths[origins]), reaches[origins]


def reaches_among_many(domain: Domain, x: Array) -> Array:
    """How far the terms of atoms at x may reach for the sake of the work."""
    if len(x) <= _MANY:
        return np.full(len(x), math.inf)
    return periodic_tree(x, domain.unit_period).query(x, [_NEIGHBOURS])[0][:, 0]


def _reaches(domain: Domain, coefficient: Coefficient, x: Array, taylor: Array, radius: float) -> Array:
    slope = np.linalg.norm(taylor[:, :3], axis=1)
    curvature = abs(taylor[:, 3:]).max(axis=1)
    reaches = _MODERATE / np.maximum(np.maximum(slope, np.sqrt(curvature)), _FLAT)
    reaches = np.minimum(reaches, reaches_among_many(domain, x))
    reaches = np.minimum(reaches, half_period(domain.unit_period))  # Beyond that, a copy is closer.
    reaches = _short_of_denser_parts(domain, coefficient, x, reaches)
    reaches = np.maximum(reaches, _AROUND_BALL * radius)
    return np.where(reaches > _WHOLE_DOMAIN, math.inf, reaches)


def _short_of_denser_parts(domain: Domain, coefficient: Coefficient, x: Array, reaches: Array) -> Array:
    """The reaches, cut where a has risen far above its value at the atom.

    A term is in proportion to 1/a at its atom. Outside a dip it would dwarf u, and R would have to cancel it.
    """
    ceilings = _RISE * coefficient(x)
    rows = np.flatnonzero(ceilings < coefficient.greatest)
    axes = np.eye(3)[: domain.ambient]
    reaches = reaches.copy()
    for radius in _RADII:
        rows = rows[radius < reaches[rows]]
        if not len(rows):
            break
        beside = (x[rows, None] + radius * np.vstack([axes, -axes])).reshape(-1, 3)
        around = domain.find(domain.into_box(beside)).x
        has_risen = coefficient(around).reshape(len(rows), -1).max(axis=1) > ceilings[rows]
        reaches[rows[has_risen]] = radius
    return reaches


def _mollifier_masses(domain: Domain, terms: Terms, centres: Array) -> Array:
    """The mass that each mollifier has inside the domain."""
    masses = np.zeros(len(centres))
    if not len(centres):
        return masses
    centres, originals = with_copies(centres, domain.unit_period)
    mesh = domain.mesh.even(_MASS_CELLS)
    demands = demands_of_load(terms, _MASS_ACCURACY, _MASS_ORDER)
    patches = make_patches(mesh, centres, np.full(len(centres), _AROUND_BALL * terms.radius))
    touches = near(mesh, patches.cells, centres, patches.terms, demands._replace(order=_ANY_ORDER))
    cells = patches.cells[touches]
    owners = patches.terms[touches]
    for rule in polar_rules(mesh, cells, centres[owners], demands):
        x, _, volume = mesh.frames(cells[rule.pairs], rule.points)
        values = mollifier(terms, x - centres[owners[rule.pairs]])
        masses += np.bincount(originals[owners[rule.pairs]], values * volume * rule.weights, len(masses))
    return masses
