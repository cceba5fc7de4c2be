"""The next mesh, from each cell's share of the error."""

import math
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.bisection import edges_of
from ...geometry.charts.subdivision import SMALLEST, Subdivision
from ..setting import Setting
from .junctions import Junctions

REENTRANT = 1.0  # An edge of a solid whose singularity r^λ has a λ below this gets thin cells.
_SHARP_JUNCTION = 0.6
_FEW_CELLS = 300  # In a solid with fewer, the cells at a sharp edge are also bisected, as they are still long.
_ONE_BISECTION = 0.99  # A cell that has to shrink to this share has only its longest edge split.
_BESIDE_RINGS = 0.7  # A planar cell at a corner shrinks to no less, since the rings make it far smaller anyway.
_STEEP_POWER = 0.4  # With a lower λ the errors of the rings hardly fall inwards, so those of steep ones would add up.
_RING_SAFETY = 8.0  # The cells of a steep ring are to have this many times less error than they may.


class _Pace(NamedTuple):
    """How much one round may do."""

    overshoot: float  # Errors at atoms and corners are taken to be this much larger, since rings of cells are cheap.
    ignored: float  # A cell waits if its excess is below this share of the greatest.
    shrinking: float  # The least ratio of a cell's new size to its old one.
    halvings: int  # The most times that the cells at a corner are halved.
    steep_degree: int  # From this degree on, the inner rings around a corner shrink by 4 or more, and not by 2.
    outer_rings: int  # These matter most, and only halve.
    steepest: int  # The most halvings that one ring stands for.


# In the plane, cells cost less than rounds.
_PLANAR = _Pace(overshoot=2, ignored=0, shrinking=0.3, halvings=24, steep_degree=7, outer_rings=2, steepest=5)
# In a solid, halving multiplies the cells by 8, and each ring around an edge has more cells than the one before.
_SOLID = _Pace(overshoot=1, ignored=1e-4, shrinking=0.55, halvings=5, steep_degree=4, outer_rings=1, steepest=2)


def finer(
    setting: Setting, mesh: Subdivision, junctions: Junctions, excess: Array, rates: Array, degree: int, most: float
) -> Subdivision:
    """Refine the cells whose error is `excess` times too large and falls like size^rates, up to about `most` cells.

    At sources, corners, sharp edges and junctions the rate is known and low, so many levels are added at once.
    """
    solid = mesh.dim == 3
    pace = _SOLID if solid else _PLANAR
    excess = np.maximum(excess, 1e-300)
    marked = excess > max(1.0, pace.ignored * excess.max())
    sizes = np.where(marked, mesh.sizes * np.clip(excess ** (-1 / rates), pace.shrinking, _ONE_BISECTION), math.inf)

    at = setting.foci.points
    holders = mesh.descend(at.roots, at.points)[0]
    shrunk = setting.sizes_at_foci(mesh.sizes[holders], pace.overshoot * excess[holders])
    foci = (at.roots, at.points, np.where(marked[holders], np.maximum(shrunk, setting.foci.least), math.inf))

    gradings = []
    for base, ends, powers, sharp in [
        (setting.domain.mesh, *setting.hinges, REENTRANT),
        (mesh, junctions.ends, junctions.powers, _SHARP_JUNCTION),
    ]:
        kept = powers < (sharp if solid else math.inf)
        if kept.any():
            grading = _Grading(base, ends[kept], powers[kept])
            cells = grading.plan(mesh, np.where(marked, excess * pace.overshoot, 0), pace.halvings)
            # The rings do the work there, so those cells shrink little or not at all.
            least = (_ONE_BISECTION if len(mesh) < _FEW_CELLS else 1) if solid else _BESIDE_RINGS
            sizes[cells] = np.maximum(sizes[cells], least * mesh.sizes[cells])
            gradings.append(grading)

    mesh = mesh.refined(sizes, foci, most)
    for grading in gradings:
        mesh = grading.apply(mesh, pace, degree, most)
    return mesh


class _Grading:
    """Rings of cells around singular hinges, which are vertices or edges of the mesh `base`."""

    def __init__(self, base: Subdivision, ends: Array, powers: Array) -> None:
        self._base = base
        # An edge's own vertices count as hinges too, so that each point of the mesh lies on at most one.
        keys = ends[:, [[0, 1], [0, 0], [1, 1]]] @ [len(base.points), 1]
        self._keys, parts = np.unique(keys, return_inverse=True)
        self._edges, *self._vertices = parts.reshape(-1, 3).T
        self._powers = np.full(len(self._keys), math.inf)
        np.minimum.at(self._powers, parts.reshape(-1, 3), powers[:, None])
        self._halvings = np.zeros(len(self._keys) + 1)  # The last is for points on no hinge.

    def plan(self, mesh: Subdivision, excess: Array, most: int) -> Array:
        """Choose the number of rings from the errors, which fall like size^2λ. Returns the cells that ask for any."""
        on = self._hinges_at(*self._supports(mesh))
        cells, corners = np.nonzero((excess > 0)[:, None] & (on >= 0))
        hinges = on[cells, corners]
        halvings = self._halvings
        np.maximum.at(halvings, hinges, np.log2(excess[cells]) / (2 * self._powers[hinges]))
        # An edge is graded at least as far as one of its ends, and a vertex as far as each of its edges.
        halvings[self._edges] = np.maximum(halvings[self._edges], halvings[self._vertices,].min(axis=0))
        for vertices in self._vertices:
            np.maximum.at(halvings, vertices, halvings[self._edges])
        np.minimum(halvings, most, out=halvings)
        return cells

    def apply(self, mesh: Subdivision, pace: _Pace, degree: int, most: float) -> Subdivision:
        """Add the rings, by splitting the edges that leave each hinge and not those along it.

        In a solid this makes long thin cells, which follow the singularity with far fewer unknowns than round ones.
        """
        first, second = edges_of(mesh.dim).T
        done = 0
        while len(mesh) < most:
            vertices, support = self._supports(mesh)
            depth = self._halvings[self._hinges_at(vertices, support)]
            along = self._hinges_at(vertices, support[:, first] | support[:, second]) >= 0
            marked = (np.maximum(depth[:, first], depth[:, second]) > done) & ~along & (mesh.lengths > 4 * SMALLEST)
            if not marked.any():
                break
            # After the outer rings, a corner is the lower end of each of its edges.
            is_gentle = done < pace.outer_rings or degree < pace.steep_degree
            steps = 1 if is_gentle else self._steepness(done, pace, degree)
            mesh = mesh.split(marked, 0.5**steps, keep_shapes=done == 0 and mesh.dim == 2)[0]
            done += steps
        return mesh

    def _steepness(self, done: int, pace: _Pace, degree: int) -> int:
        """The halvings for which the next inner ring stands. The less error is left, the steeper it may be.

        A ring whose radii have the ratio σ keeps the share ((1 − √σ) / (1 + √σ))^2p of it, at the check's degree p.
        """
        left = self._halvings[:-1] - done
        excess = (2.0 ** (2 * self._powers * left.clip(0))).max()
        if (self._powers[left > 0] < _STEEP_POWER).any():
            return 2
        for steps in range(min(pace.steepest, math.ceil(left.max())), 2, -1):
            root = 0.5 ** (steps / 2)
            if _RING_SAFETY * excess * ((1 - root) / (1 + root)) ** (2 * degree - 4) <= 1:
                return steps
        return 2

    def _supports(self, mesh: Subdivision) -> tuple[Array, Array]:
        """The vertices of the base cell that holds each cell, and which of them each of the cell's vertices needs."""
        base = self._base
        size = mesh.dim + 1
        if len(base) == len(base.children):  # The roots themselves.
            return base.glued_cells[mesh.roots], mesh.corners[:, :size, :size] > 0
        holders = base.descend(mesh.roots, mesh.corners[:, :size].mean(axis=1))[0]
        inverses = base.inverses[holders]
        rounding = 16 * np.finfo(float).eps * abs(inverses).max(axis=2)[:, None]
        return base.glued_cells[holders], (mesh.corners @ inverses.mT > rounding)[:, :size, :size]

    def _hinges_at(self, vertices: Array, support: Array) -> Array:
        """The hinge, or −1, that holds some points of each cell, from the `vertices` of the base that they need."""
        count = len(self._base.points)
        lowest = np.where(support, vertices[:, None], count).min(axis=2)
        highest = (support * vertices[:, None]).max(axis=2)
        wanted = lowest * count + highest
        found = np.minimum(np.searchsorted(self._keys, wanted), len(self._keys) - 1)
        return np.where((self._keys[found] == wanted) & (support.sum(axis=2) <= 2), found, -1)
