"""Labelled points on a two-dimensional domain.

The mesh is bisected around each until its cells are far smaller than `tol`, and the nearest vertex stands for it.
"""

import math

import numpy as np

from ...base.arrays import Array, format_point
from ...base.errors import ConvergenceError
from ...base.periodic import periodic_tree
from ...geometry.charts.bisection import edges_of
from ...geometry.charts.subdivision import SMALLEST, Subdivision
from ...problem.labels.sources import Sources
from ..held.weak_problem import HeldProblem
from ..singular.angles import ON, barycentric_gradients, cell_shares
from .jumps import JUMP, jumping_facets
from .slopes import Tips

_DEPTH = 1e-3  # The size of the tips over tol times the reach, for each point. It keeps values near a few points good,
_SHALLOWEST = 0.1  # and with many points it stops here.
_SMALLEST_TIP = 2 * SMALLEST
_MOST_ERROR = 0.5  # The share of tol that moving the points may take.
_WIDEST_TIP = math.radians(35)  # Over such an angle, a cubic follows r^γ along the far edge to about four digits.
_MOST_NARROWINGS = 6  # Two or three do, unless a root is very flat.
_VERY_NEAR = 1e-5  # A jump that is further from a point is clear of its tips.


class LabelledPoints:
    """The points of a problem. Labels at one place are averaged, as on a graph.

    Moving a point by a share of its reach changes u by about that share. `error` is what `graded` has cost that way.
    """

    def __init__(self, weak: HeldProblem, p: float) -> None:
        self.power = (p - 2) / (p - 1)
        self.error = 0.0
        self._vertices = np.zeros(0, int)
        self._setting = weak
        self._domain = domain = weak.domain
        sources = weak.problem.sources
        assert isinstance(sources, Sources)
        places, slots = np.unique(domain.into_box(domain.to_unit(sources.points)), axis=0, return_inverse=True)
        totals = np.zeros((len(places), weak.columns))
        np.add.at(totals, slots.ravel(), sources.values.reshape(-1, weak.columns))
        self.values = totals / np.bincount(slots.ravel(), minlength=len(places))[:, None]
        self._at = domain.find(places)
        self._tree = periodic_tree(self._at.x, domain.unit_period)
        self._reach = self._reaches(weak) if len(places) else np.zeros(0)

    def _reaches(self, weak: HeldProblem) -> Array:
        """The distance to another label. A wall, a jump or a corner at the distance δ changes u by δ^γ."""
        roots = self._domain.mesh
        at = self._at
        on_it = ON + self._domain.uncertainty + weak.labels.facet_error

        def nearest(distances: Array, counts: Array | bool) -> Array:
            return np.where(counts & (distances > on_it), distances, 1.0).min(axis=1)

        to_facets = at.points[:, :3] / np.linalg.norm(barycentric_gradients(roots, at.roots, at.points), axis=2)
        vertices = roots.cells[at.roots]
        to_vertices = np.linalg.norm(roots.points[vertices] - at.x[:, None], axis=2)
        is_wall = jumping_facets(weak)
        is_wall[self._domain.boundary_facets] = True
        on_held = np.zeros(len(roots.points), bool)
        on_held[roots.glued_cells[weak.labels.facets.sum(axis=1, keepdims=True) > weak.labels.facets]] = True

        to_walls = np.minimum(nearest(to_facets, is_wall[at.roots]), nearest(to_vertices, True))
        to_held = np.minimum(
            nearest(to_facets, weak.labels.facets[at.roots]), nearest(to_vertices, on_held[roots.glued_cells[at.roots]])
        )
        to_points = self._tree.query(at.x, k=2)[0][:, 1]
        return np.minimum.reduce([to_walls ** (1 - self.power), to_held, to_points])

    def graded(self, mesh: Subdivision, tol: float, most: float) -> Subdivision:
        """The mesh with tips that suit `tol`, or a refusal. Each point is moved to its vertex, for all later meshes."""
        at = self._at
        if not len(at.x):
            return mesh
        depth = min(_DEPTH * len(at.x), _SHALLOWEST)
        sizes = np.maximum(depth * tol * self._reach, _SMALLEST_TIP)
        mesh = mesh.refined(foci=(at.roots, at.points, sizes), most=most)
        if len(mesh) >= most:
            raise ConvergenceError(
                f"The reference cannot reach tol = {tol:g}: the cells around {len(sizes):,} labelled points would not "
                "fit in memory. Ask for a larger tol, or label fewer points."
            )

        holders, within = mesh.descend(at.roots, at.points)
        errors = mesh.sizes[holders] / np.minimum(self._reach, self._to_hidden_jumps(mesh, holders) ** (1 - self.power))
        self.error = float(errors.max())
        if self.error > _MOST_ERROR * tol:
            place = format_point(self._domain.from_unit(at.x)[errors.argmax()])
            raise ConvergenceError(
                f"The reference cannot reach tol = {tol:g}: the solution depends on more digits of the labelled point "
                f"{place} than the mesh holds. Ask for a larger tol. If the point is very near another label, the "
                "boundary or a jump of the density, put it exactly there or further away, and give such a density as "
                "a formula."
            )
        self._vertices = mesh.glued_cells[holders, within.argmax(axis=1)]
        return self._with_narrow_tips(mesh)

    def _to_hidden_jumps(self, mesh: Subdivision, holders: Array) -> Array:
        """About the distance from each point to a jump that the roots do not follow, if one is very near, or 1."""
        found = np.ones(len(holders))
        field = self._setting.problem.density_field
        if field and field.facet_error is None:
            rho = self._setting.density(mesh.centres)
            distances, nearest = self._tree.query(mesh.centres)
            is_beyond = (distances < _VERY_NEAR) & (abs(rho / rho[holders][nearest] - 1) > JUMP)
            np.minimum.at(found, nearest[is_beyond], distances[is_beyond])
        return found

    def _with_narrow_tips(self, mesh: Subdivision) -> Subdivision:
        """Smaller tips would leave the error on their far edges as it is, but narrower ones lower it."""
        for _ in range(_MOST_NARROWINGS):
            cells, apexes = np.nonzero(np.isin(mesh.glued_cells, self._vertices))
            is_wide = 2 * math.pi * cell_shares(mesh, cells, np.eye(4)[apexes]) > _WIDEST_TIP
            if not is_wide.any():
                break
            marked = np.zeros(mesh.lengths.shape, bool)
            marked[cells[is_wide]] = (edges_of(2) != apexes[is_wide, None, None]).all(axis=2)
            mesh = mesh.split(marked, keep_shapes=False)[0]
        return mesh

    def tips(self, mesh: Subdivision, is_taken: Array) -> Tips:
        """The cells at the points' vertices, but for those that `is_taken` (cells, 3) marks as held already."""
        owners = np.full(len(mesh.points), -1)
        owners[self._vertices] = np.arange(len(self._vertices))
        at_corners = owners[mesh.glued_cells]
        cells, apexes = np.nonzero((at_corners >= 0) & ~is_taken)
        return Tips(cells, apexes, at_corners[cells, apexes], self.power)

    def distances(self, x: Array) -> Array:
        """From each position to the nearest point, or 1 if that is less."""
        if not len(self.values):
            return np.ones(x.shape[:-1])
        return np.minimum(self._tree.query(x)[0], 1.0)
