"""A problem in unit coordinates, as the weak form needs it, and the singular terms to subtract from its solution."""

import functools
import itertools
import math

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array, net_weights
from ..geometry.charts.locate import Located
from ..geometry.charts.simplex import lattice, padded
from ..geometry.charts.subdivision import Subdivision
from ..problem.labels.measure import Measure
from ..problem.problem import Problem
from .angles import ON, angle_shares, barycentric_gradients, singular_hinges
from .memory import Memory
from .polar import Demands, near, polar_rules
from .potential import Terms, make_patches, mollifier
from .profile import Profile, profile_table

_NEIGHBOURS = 48  # With more sources than this, each term reaches only as far as this many others.
_RISE = 100.0  # A term reaches no further than to where a is this many times as large as at its atom.
_RADII = 3.0 ** np.arange(-15, 1)  # The distances at which that is looked for.
_WALL = 0.25  # A source is mirrored in a wall that is closer than this.


class Equation:
    """−div(a∇u) = f with a = ρ^α, where ρ is scaled to be near 1. The solver normalises it afterwards."""

    def __init__(self, problem: Problem, radius: float, profile: Profile) -> None:
        self.problem, self.domain, self.limit = problem, problem.domain, problem.limit
        self.measure = problem.sources if isinstance(problem.sources, Measure) else None
        field, dim = problem.density_field, self.domain.dim
        self.typical = float(np.median(field.probes.values)) if field else 1.0
        self.memory = Memory()  # Once, before the solver's own arrays take their share.
        self.hinges = singular_hinges(self.domain)
        self.atoms, self.weights = self._merged_atoms()
        table, count = profile_table(profile, dim), len(self.weights)
        self.terms = Terms(dim, radius / self.domain.scale, table, self.atoms.x, np.zeros((count, 9)), self.weights)
        self.reaches = np.full(count, math.inf)
        if count:
            self._subtract()

    def density(self, x: Array) -> Array:
        field = self.problem.density_field
        return field(x) / self.typical if field else np.ones(len(x))

    @functools.cached_property
    def greatest_coefficient(self) -> float:
        """The greatest a at the density's probes."""
        field = self.problem.density_field
        return float(((field.probes.values / self.typical) ** self.limit.coefficient).max()) if field else 1.0

    def demands(self, accuracy: float, order: int) -> Demands:
        """What a polar rule has to integrate for the load."""
        terms = self.terms
        floor = math.sqrt(accuracy) if terms.dim == 2 else 0.0  # Only there has the integrand a logarithm.
        return Demands(accuracy, order, terms.radius, min(terms.table.shape[1] // 3, 30), floor, terms.dim - 1.0)

    def _merged_atoms(self) -> tuple[Located, Array]:
        """The distinct atoms that carry any weight, and their weights (atoms, columns)."""
        sources, domain = self.problem.sources, self.domain
        given = sources.weights if sources.weights.ndim == 2 else sources.weights[:, None]
        found = domain.find(domain.to_unit(sources.points.reshape(-1, domain.ambient)))
        first, weights = net_weights(found.x + 0.0, given, 1e-15)
        kept = weights.any(axis=1)
        return Located(*(array[first[kept]] for array in found)), weights[kept]

    def _subtract(self) -> None:
        """Choose the terms: one for each atom, and then the mirror images."""
        atoms, radius = self.atoms, self.terms.radius
        taylor = self._taylor() if self.problem.density_field else self.terms.taylor
        steepness = np.maximum(np.linalg.norm(taylor[:, :3], axis=1), np.sqrt(abs(taylor[:, 3:]).max(axis=1)))
        reaches = 4 / np.maximum(steepness, 1e-3)  # P stays moderate.
        if len(reaches) > 1.5 * _NEIGHBOURS:
            reaches = np.minimum(reaches, cKDTree(atoms.x).query(atoms.x, [_NEIGHBOURS])[0][:, 0])
        reaches = np.maximum(self._short_of_denser_parts(reaches), 1.5 * radius)
        reaches[reaches > 2] = math.inf

        mirrored = np.arange(len(reaches))
        if radius:
            cut = self.domain.find_boundary(atoms.x, radius).roots >= 0
            shares, mirrored = np.ones(len(cut)), mirrored[~cut]
            cut |= self.domain.dim < self.domain.ambient
            shares[cut] = self._mollifier_masses(atoms.x[cut])
        else:
            shares = angle_shares(self.domain.mesh, atoms)
        weights = self.weights / (shares * self.density(atoms.x) ** self.limit.coefficient)[:, None]
        images, parents = self._images(mirrored)
        origins = np.append(np.arange(len(reaches)), parents)
        centres = np.vstack([atoms.x, images])
        self.terms = self.terms._replace(centres=centres, taylor=taylor[origins], weights=weights[origins])
        self.reaches = reaches[origins]

    def _short_of_denser_parts(self, reaches: Array) -> Array:
        """The reaches, cut where a has risen far above its value at the atom.

        A term is in proportion to 1/a at its atom. Outside a dip it would dwarf u, and R would have to cancel it.
        """
        power = self.limit.coefficient
        x = self.atoms.x
        ceilings = _RISE * self.density(x) ** power
        rows = np.flatnonzero(ceilings < self.greatest_coefficient)
        axes = np.eye(3)[: self.domain.ambient]
        reaches = reaches.copy()
        for radius in _RADII:
            rows = rows[radius < reaches[rows]]
            if not len(rows):
                break
            around = self.domain.find((x[rows, None] + radius * np.vstack([axes, -axes])).reshape(-1, 3)).x
            risen = (self.density(around) ** power).reshape(len(rows), -1).max(axis=1) > ceilings[rows]
            reaches[rows[risen]] = radius
        return reaches

    def _taylor(self) -> Array:
        """P = √(a(z)/a(x)) · (1 + κ²r² / 2(4 − d)) to second order, with κ² = Δ√a / √a at z.

        With w = √a u the equation is −Δw + κ²w = f/√a, whose fundamental solution begins like this. The weak form is
        exact for any P, so the derivatives of a need only be close: they come from a cubic fit near z.
        """
        mesh, atoms, dim = self.domain.mesh, self.atoms, self.domain.dim
        count, stencil, step = len(atoms.x), padded(lattice(dim, 4) / 4), 1e-3
        points = atoms.points[:, None] * (1 - step) + step * stencil
        x = mesh.frames(np.repeat(atoms.roots, len(stencil)), points.reshape(-1, 4)).x
        logs = -0.5 * self.limit.coefficient * np.log(self.density(x)).reshape(count, -1)
        logs -= logs.mean(axis=1, keepdims=True)
        duals = mesh.frames(atoms.roots, atoms.points).duals[:, :dim]
        local = (x.reshape(count, -1, 3) - atoms.x[:, None]) @ duals.transpose(0, 2, 1) / step
        powers = lattice(dim, 3)[:, 1:]
        design = (local[:, :, None, :] ** powers).prod(axis=3)
        fitted = np.linalg.pinv(design) @ logs[:, :, None]
        smooth = abs(design @ fitted - logs[:, :, None]).max(axis=(1, 2)) < 1e-5 * np.ptp(logs, axis=1) + 1e-11

        def coefficient(power: Array) -> Array:
            return fitted[:, (powers == power).all(axis=1), 0].ravel() / step ** power.sum()

        eye = np.eye(dim, dtype=int)
        gradient = np.einsum("in,nik->nk", [coefficient(e) for e in eye], duals)
        halves = np.array([[coefficient(e + f) * (1 + e @ f) / 2 for f in eye] for e in eye])
        half_hessian = np.einsum("ijn,nik,njl->nkl", halves, duals, duals)
        kappa = (gradient**2).sum(axis=1) - 2 * np.trace(half_hessian, axis1=1, axis2=2)
        form = half_hessian + gradient[:, :, None] * gradient[:, None] / 2
        form += kappa[:, None, None] * np.eye(3) / (2 * (4 - dim))
        taylor = np.hstack([gradient, form[:, [0, 1, 2], [0, 1, 2]], 2 * form[:, [0, 0, 1], [1, 2, 2]]])
        return taylor * smooth[:, None]

    def _mollifier_masses(self, centres: Array) -> Array:
        """The mass that each mollifier has inside the domain."""
        if not len(centres):
            return np.zeros(0)
        mesh: Subdivision = self.domain.mesh.even(64)
        demands = self.demands(1e-9, 10)
        patches = make_patches(mesh, centres, np.full(len(centres), 1.5 * self.terms.radius))
        kept = near(mesh, patches.cells, centres, patches.terms, demands._replace(order=1000))
        cells, owners, masses = patches.cells[kept], patches.terms[kept], np.zeros(len(centres))
        for rule in polar_rules(mesh, cells, centres[owners], demands):
            x, _, volume = mesh.frames(cells[rule.pairs], rule.points)
            values = mollifier(self.terms, x - centres[owners[rule.pairs]])
            masses += np.bincount(owners[rule.pairs], values * volume * rule.weights, len(centres))
        return masses

    def _images(self, rows: Array) -> tuple[Array, Array]:
        """The mirror images of atoms in up to `dim` close and perpendicular walls, and the atom of each."""
        domain, mesh = self.domain, self.domain.mesh
        x, reach = self.atoms.x[rows], np.minimum(_WALL, 0.3 * mesh.sizes[self.atoms.roots[rows]])
        normals, gaps = np.zeros((domain.dim, len(x), 3)), np.zeros((domain.dim, len(x)))
        for wall in range(domain.dim if domain.dim > 1 else 0):
            # Seen from a point moved away from the walls that are known, the next wall is the closest.
            eye = x + 1.01 * reach[:, None] * normals.sum(axis=0)
            foot = domain.find_boundary(eye, _WALL)
            seen = np.flatnonzero((foot.roots >= 0) & (foot.distance < reach))
            roots, opposite = (array[foot.roots[seen]] for array in domain.boundary_facets)
            at = np.zeros((len(seen), 4))
            at[np.arange(4) != opposite[:, None]] = foot.points[seen, :3].ravel()
            normal = barycentric_gradients(mesh, roots, at)[np.arange(len(seen)), opposite]
            normal /= np.linalg.norm(normal, axis=1, keepdims=True)
            facing = ((eye - foot.x)[seen] * normal).sum(axis=1) >= 0.99 * foot.distance[seen] - ON
            good = facing & (abs((normals[:, seen] * normal).sum(axis=2)) < 1e-6).all(axis=0)
            normals[wall, seen[good]] = normal[good]
            gaps[wall, seen[good]] = ((x - foot.x)[seen] * normal).sum(axis=1)[good]
        images, parents = [np.zeros((0, 3))], [np.zeros(0, int)]
        for count in range(1, domain.dim + 1):
            for walls in map(list, itertools.combinations(range(domain.dim), count)):
                chosen = np.flatnonzero((gaps[walls] > ON).all(axis=0))
                shift = (gaps[walls, :, None] * normals[walls]).sum(axis=0)[chosen]
                outside = domain.find(x[chosen] - 2 * shift).distance > 0.8 * np.linalg.norm(shift, axis=1)
                images.append((x[chosen] - 2 * shift)[outside])
                parents.append(rows[chosen[outside]])
        return np.vstack(images), np.concatenate(parents)
