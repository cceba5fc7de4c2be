"""A problem's labels on its fitted roots, and from them the held unknowns of any space."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...base.arrays import Array
from ...base.groups import groups_of_rows
from ...geometry.charts.simplex import bernstein, gauss_rule, lattice, padded
from ...geometry.charts.subdivision import HALVING, Subdivision
from ...geometry.meshing.facets import pair_facets
from ...problem.problem import Problem, fitted_to
from ..elements.space import Space
from .checks import region_of_each_root, require_holdable
from .interpolation import interpolation
from .narrow import narrow_places
from .pieces import LabelValues, Pieces

_JUMP = 1e-6  # Of the labels' size. Values at one vertex that differ by less are one value.
_GRADED = 4.0  # A cell is at most this many times as large as a region, plus its distance from that.


class Held(NamedTuple):
    """The labels in one space."""

    is_held: Array  # (unknowns,)
    values: Array  # (unknowns, columns), which are zero where nothing is held.
    cells: Array  # Those in regions,
    coefficients: Array  # and the label on each by itself, since it may jump from one to the next.
    misfits: Array  # (all cells, columns): each one's share in the mean distance of the polynomials from the labels.

    def on_cells(self, space: Space, unknowns: Array) -> Array:
        """The coefficients (cells, N, columns) of a solution."""
        coefficients = unknowns[space.cell_dofs]
        coefficients[self.cells] = self.coefficients
        return coefficients


class HeldLabels:
    """`problem` is the given one, on roots that follow the regions to within `facet_error`.

    `is_free` marks the roots outside the regions, and `facets` (roots, dim + 1) those of their facets that are held.
    Labelled points count only on a curve.
    """

    def __init__(self, given: Problem) -> None:
        labels = [region.values for region in given.regions] + ([given.boundary] if given.boundary else [])
        formulas = [formula for label in labels for formula in label.formulas]
        problem, fitted = fitted_to(given, [region.condition for region in given.regions], formulas)
        self.problem = problem
        self.columns = math.prod(problem.sources.weights.shape[1:])
        self.facet_error = max(fitted.region_error, fitted.formula_error or 0.0, fitted.density_error or 0.0)
        self._values = LabelValues(problem.domain, labels, self.columns, self.facet_error)

        roots = problem.domain.mesh
        self._regions = region_of_each_root(problem, self.columns)
        self.is_free = self._regions < 0
        on_boundary = np.zeros(roots.cells.shape, bool)
        on_boundary[problem.domain.boundary_facets] = problem.boundary is not None
        self._boundary = on_boundary & self.is_free[:, None]  # As on a graph, a region keeps its own label there.
        require_holdable(problem, self._values, self._pieces(roots)[1])

        pairs = pair_facets(roots.points, roots.glued_cells).shared
        faces_a_region = np.zeros(roots.cells.size, bool)
        faces_a_region[pairs] = ~self.is_free[pairs[:, ::-1] // (roots.dim + 1)]
        self.facets = self._boundary | (faces_a_region.reshape(roots.cells.shape) & self.is_free[:, None])

    def _pieces(self, mesh: Subdivision) -> tuple[Pieces, Pieces]:
        """The cells in regions, and the labelled facets of the boundary outside them."""
        in_regions = Pieces.of_cells(mesh, self._regions[mesh.roots])
        return in_regions, Pieces.of_facets(mesh, mesh.facets_within(self._boundary), len(self.problem.regions))

    @property
    def jumps(self) -> Array:
        """Whether the labels have several values at each vertex of the roots."""
        roots = self.problem.domain.mesh
        least = np.full((len(roots.points), self.columns), np.inf)
        greatest = -least
        size = np.zeros(self.columns)
        for pieces in self._pieces(roots):
            values = self._values.on(pieces, np.eye(4)[: pieces.dim + 1])
            vertices = roots.glued_cells[pieces.cells[:, None], pieces.corners]
            np.minimum.at(least, vertices, values)
            np.maximum.at(greatest, vertices, values)
            size = np.maximum(size, abs(values).max(axis=(0, 1), initial=0))
        return (greatest - least > _JUMP * size.max()).any(axis=1)

    def graded(self, mesh: Subdivision, most: float) -> Subdivision:
        """The mesh with small cells around small regions. In a large cell, u would converge like 1 / log(degree)."""
        roots = self.problem.domain.mesh
        if mesh.dim == 1 or self.is_free.all():
            return mesh
        parts = groups_of_rows(len(roots.points), roots.glued_cells[~self.is_free])
        parts = np.unique(parts[roots.glued_cells[~self.is_free]].ravel(), return_inverse=True)[1]
        x = roots.points[roots.cells[~self.is_free].ravel()]
        lower = np.full((parts.max() + 1, 3), np.inf)
        upper = -lower
        np.minimum.at(lower, parts, x)
        np.maximum.at(upper, parts, x)
        diameters = np.linalg.norm(upper - lower, axis=1)[parts]
        tree = KDTree(x)
        while True:
            distances, nearest = tree.query(mesh.points)
            allowed = _GRADED * (distances + diameters[nearest])
            at_twins = np.full(len(mesh.points), np.inf)
            np.minimum.at(at_twins, mesh.glued_cells, allowed[mesh.cells])
            is_large = mesh.sizes > at_twins[mesh.glued_cells].min(axis=1)
            finer = mesh.refined(np.where(is_large, HALVING * mesh.sizes, np.inf), most=most)
            if finer is mesh:
                return mesh
            mesh = finer

    def on(self, space: Space) -> Held:
        """The labels in this space. Where pieces with different labels meet, the unknowns take the mean."""
        mesh = space.subdivision
        sums = np.zeros((space.N, self.columns))
        counts = np.zeros(space.N)
        misfits = np.zeros((len(mesh), self.columns))
        shares = self._shares(mesh)
        found = []
        for pieces in self._pieces(mesh):
            rule = interpolation(pieces.dim, space.degree)
            values = self._values.on(pieces, rule.points)
            moments = rule.to_moments @ values
            dofs = space.cell_dofs[pieces.cells[:, None], pieces.lattice_rows(space.degree)]
            np.add.at(sums, dofs, moments)
            np.add.at(counts, dofs, 1)
            own = values[:, :1] + rule.to_coefficients @ (rule.to_moments @ (values - values[:, :1]))
            np.add.at(misfits, pieces.cells, shares[pieces.cells, None] * self._misfits(pieces, own, space.degree))
            found.append((pieces, dofs, moments, own))

        unknowns = np.zeros(sums.shape)
        for pieces, dofs, moments, own in found:
            to_coefficients = interpolation(pieces.dim, space.degree).to_coefficients
            unknowns[dofs] = own + to_coefficients @ (sums[dofs] / counts[dofs, None] - moments)
        is_held = counts > 0
        if mesh.dim == 1:
            self._hold_points(space, is_held, unknowns)
        in_regions, _, _, own = found[0]
        return Held(is_held, unknowns, in_regions.cells, own, misfits)

    def _hold_points(self, space: Space, is_held: Array, unknowns: Array) -> None:
        """Each is a vertex of the roots. Labels that share one are averaged, as on a graph."""
        domain = self.problem.domain
        sources = self.problem.sources
        located = domain.find(domain.to_unit(sources.points))
        cells, at = space.subdivision.descend(located.roots, located.points)
        dofs, slots = np.unique(space.cell_dofs[cells, np.where(at[:, 1] > 0.5, -1, 0)], return_inverse=True)
        totals = np.zeros((len(dofs), self.columns))
        np.add.at(totals, slots, getattr(sources, "values", sources.weights).reshape(len(slots), self.columns))
        unknowns[dofs] = totals / np.bincount(slots)[:, None]
        is_held[dofs] = True

    def _shares(self, mesh: Subdivision) -> Array:
        """About how much of u depends on the label in each cell: by its volume, or by its part of the held facets."""
        touches = np.zeros(len(mesh.points), bool)
        rim = Pieces.of_facets(mesh, mesh.facets_within(self.facets), 0)
        vertices = mesh.glued_cells[rim.cells[:, None], rim.corners]
        touches[vertices] = True
        areas = (mesh.volumes / mesh.lengths.min(axis=1)) * (touches[mesh.glued_cells].sum(axis=1) >= mesh.dim)
        return np.maximum(mesh.volumes / mesh.volumes.sum(), areas / (areas.sum() or 1.0))

    def _misfits(self, pieces: Pieces, coefficients: Array, degree: int) -> Array:
        """(pieces, columns): the mean distance from the label at other points, with a share for each narrow place."""
        checks = padded(lattice(pieces.dim, degree + 2) / (degree + 2))
        checks = np.vstack([checks, gauss_rule(pieces.dim, degree + 2)[0]])
        fitted = coefficients[:, :1] + bernstein(pieces.dim, degree, checks) @ (coefficients - coefficients[:, :1])
        misfits = abs(fitted - self._values.on(pieces, checks)).mean(axis=1)

        mesh = pieces.mesh
        for owner, dim, roots, points in self._narrow_places:
            if dim != pieces.dim:
                continue
            cells, at = mesh.descend(roots, points)
            first = np.searchsorted(pieces.cells, cells)
            rows = np.minimum(first[:, None] + np.arange(mesh.dim + 1), len(pieces.cells) - 1)  # Pieces of that cell.
            within = np.take_along_axis(at[:, None], pieces.corners[rows], axis=2)
            closeness = np.where(pieces.cells[rows] == cells[:, None], within.sum(axis=2), 0)
            best = np.arange(len(cells)), closeness.argmax(axis=1)
            is_on = np.isclose(closeness[best], 1)
            rows = rows[best][is_on]
            fitted = np.einsum("ni,nik->nk", bernstein(dim, degree, within[best][is_on]), coefficients[rows])
            distances = abs(fitted - self._values.at(owner, mesh, cells[is_on], at[is_on]))
            np.maximum.at(misfits, rows, distances / len(checks))
        return misfits

    @functools.cached_property
    def _narrow_places(self) -> list[tuple[int, int, Array, Array]]:
        """For each formula that has any: its label, the dimension of its pieces, and roots with points in them."""
        domain = self.problem.domain
        found = [
            (owner, pieces.dim, *narrow_places(domain, formula, pieces.only(pieces.owners == owner)))
            for pieces in self._pieces(domain.mesh)
            for owner in np.unique(pieces.owners)
            for formula in self._values.labels[owner].formulas
            if formula.used
        ]
        return [places for places in found if len(places[2])]
