"""The forms of `forms.py` on one space. They are assembled together, since they share the geometry and the density."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.simplex import bernstein_at_gauss, gauss_rule
from ...geometry.charts.subdivision import each_with_each
from ..elements.space import Space
from ..equation import Equation
from ..singular.polar import near
from ..singular.potential import Patches, jets_at
from .atoms import atom_load
from .crowds import add_crowds, in_crowds
from .kernels import cell_flux, cell_stiffness
from .lines import line_rule
from .near_sources import near_sources


class WeakForm(NamedTuple):
    """The discrete problem, in unit coordinates."""

    stiffness: Array  # (cells, N, N) ∫ a ∇u·∇v
    load: Array  # (unknowns, columns) ⟨f, v⟩ − ∫ a ∇(χS)·∇v
    centring: Array  # (unknowns,) ∫ b v
    cell_centring: Array  # (cells,) ∫ b
    singular_mean: Array  # (columns,) ∫ b χS
    mass: float  # ∫ ρ
    shares: Array  # (cells, 2, points): the share of the volume, and of the mass, at each point of the Gauss rule.


def weak_form(equation: Equation, space: Space, patches: Patches, accuracy: float) -> WeakForm:
    """Assemble. The singular integrals are taken to `accuracy`."""
    mesh = space.subdivision
    limit = equation.limit
    terms = equation.terms
    source = equation.problem.source_field
    demands = equation.demands(accuracy, space.order)
    is_close = near(mesh, patches.cells, terms.centres, patches.terms, demands)
    far = patches.only(~is_close)
    points, weights = gauss_rule(space.dim, space.order)
    basis = bernstein_at_gauss(space.dim, space.degree, space.order)

    stiffness = np.empty((len(mesh), space.Nbfun, space.Nbfun))
    cell_loads = np.empty((len(mesh), space.Nbfun, terms.weights.shape[1]))
    integrals = np.empty((len(mesh), space.Nbfun, 2))  # Of the basis against b and against ρ.
    shares = np.empty((len(mesh), 2, len(weights)))

    def on_cells(cells: Array) -> Array:
        shape = (len(cells), len(weights))
        owners, at = each_with_each(cells, points)
        x, duals, volume = mesh.frames(owners, at)
        rho = equation.density(x)
        dx = volume * np.tile(weights, len(cells))
        a_dx = dx * rho**limit.coefficient
        b_dx = dx * rho**limit.centring
        jets = jets_at(terms, far, owners, at, x, duals)

        cell_stiffness(space, duals, a_dx, out=stiffness[cells[0] : cells[-1] + 1])
        cell_loads[cells] = -cell_flux(space, duals, a_dx, jets)
        if source:
            cell_loads[cells, :, 0] += (dx * source(x) * equation.domain.scale**space.dim).reshape(shape) @ basis
        integrals[cells, :, 0] = b_dx.reshape(shape) @ basis
        integrals[cells, :, 1] = (dx * rho).reshape(shape) @ basis
        shares[cells, 0] = dx.reshape(shape)
        shares[cells, 1] = (dx * rho).reshape(shape)
        return b_dx @ jets[:, 0]

    far_mean = sum(mesh.in_chunks(on_cells, len(weights)))
    is_crowded = in_crowds(space, terms, patches, is_close, demands)
    crowd_mean = add_crowds(equation, space, patches.only(is_crowded), cell_loads)
    close_load, close_mean = near_sources(equation, space, patches, is_close & ~is_crowded, demands)
    centring, masses = space.add_up(integrals).T

    load = space.add_up(cell_loads) + close_load
    if not terms.radius:
        load += atom_load(space, equation.atoms.roots, equation.atoms.points, equation.weights)
    if measure := equation.measure:
        load[:, 0] += measure.rho * masses / masses.sum()
        if measure.polylines:
            load += atom_load(space, *line_rule(equation.domain, mesh, measure, space.degree))

    return WeakForm(
        stiffness=stiffness,
        load=load,
        centring=centring,
        cell_centring=integrals[:, :, 0].sum(axis=1),
        singular_mean=far_mean + crowd_mean + close_mean,
        mass=float(masses.sum()),
        shares=shares / shares.sum(axis=(0, 2), keepdims=True),
    )
