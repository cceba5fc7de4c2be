"""A sphere, meshed again so that its cells follow the jumps and kinks of formulas.

Stereographic projection turns all of it but a cap into a disk, which is meshed as any planar domain. The cap lies where
nothing switches, and becomes a fan of cells around the pole.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ...formulas.formula import Formula, enclose
from ...formulas.switches import levels
from ..charts.atlas import Atlas
from ..charts.chart import control_points
from ..charts.simplex import gauss_rule, lattice, padded
from ..charts.subdivision import HALVING, Subdivision
from ..domain import Domain
from ..meshing.facets import other_corners
from ..shapes.round import Ball
from .arcs import Unmeshable
from .fitting import fitted_plane

_CAPS = (
    0.5,
    0.25,
    0.1,
    0.03,
)  # The angular radii that are tried. A smaller cap crowds the rest into the disk's middle.
_POLES = 2000  # The places that are tried for each.
_DEGREE = 10  # Polynomials of this degree follow the projection to about 1e-12,
_REACH = 0.3  # on cells of this share of the distance to its complex poles.
_MOST_MISFIT = 1e-10
_CHECKS = 4  # The order of the Gauss rule at whose points that is checked.
_VARIABLE = re.compile(r"\b(x[123]?|y|z)\b")
_AXES = {"x": 0, "x1": 0, "y": 1, "x2": 1, "z": 2, "x3": 2}


class _Projection(NamedTuple):
    """From the unit disk onto the unit sphere without a cap."""

    pole: Array
    axes: Array  # (2, 3), orthonormal and across the pole.
    stretch: float

    def __call__(self, x: Array) -> Array:
        w = self.stretch * x[..., :2] @ self.axes
        return self.pole + 2 * (w - self.pole) / (1 + (w**2).sum(axis=-1, keepdims=True))

    def onto_cap(self, x: Array) -> Array:
        """From the unit disk onto the cap. On the circle it is the same."""
        return _Projection(-self.pole, self.axes, 1 / self.stretch)(x)

    def pulled_back(self, formula: Formula, domain: Domain) -> Formula:
        """The formula as a function on the disk."""

        def coordinate(match: re.Match[str]) -> str:
            axis = _AXES[match[0]]
            pole = domain.scale * self.pole[axis]
            first, second = 2 * domain.scale * self.stretch * self.axes[:, axis]
            above = f"{first:.17g}*x + {second:.17g}*y + {-2 * pole:.17g}"
            return f"({domain.origin[axis] + pole:.17g} + ({above}) / (1 + {self.stretch**2:.17g}*(x**2 + y**2)))"

        return Formula(_VARIABLE.sub(coordinate, formula.text))


def fitted_sphere(domain: Domain, formulas: Sequence[Formula]) -> tuple[Atlas, float] | None:
    """As `fitted_plane`."""
    projection = _clear_of(domain, formulas)
    disk = Ball([0, 0], 1)
    try:
        on_disk = [projection.pulled_back(formula, domain) for formula in formulas]
    except InputError:
        raise Unmeshable("its formula is too long", np.zeros(2)) from None
    found = fitted_plane(disk.atlas, disk.frame, on_disk)
    if found is None:
        return None
    mesh = _small_enough(found[0].mesh, projection.stretch)
    rim = Atlas(mesh.points, mesh.cells).boundary_facets

    def positions(at: Array) -> Array:
        """(cells, points, 3) on the sphere, with the fan last."""
        in_disk = mesh.frames_on(np.arange(len(mesh)), at).x.reshape(len(mesh), len(at), 3)
        return np.vstack([projection(in_disk), projection.onto_cap(_fan(mesh, *rim, at))])

    points = np.vstack([projection(mesh.points), projection.pole])
    rim_ends = mesh.cells[rim[0][:, None], other_corners(2)[rim[1]]]
    cells = np.vstack([mesh.cells, np.column_stack([rim_ends, np.full(len(rim_ends), len(mesh.points))])])

    # Only the departure from the flat cell is interpolated, so that its rounding is in proportion to a small root.
    nodes = lattice(2, _DEGREE) / _DEGREE
    flat = nodes @ points[cells]
    departures = positions(padded(nodes)) - flat
    departures[:, (nodes == 1).any(axis=1)] = 0
    atlas = Atlas(points, cells, np.ascontiguousarray(flat.mT + control_points(departures, 2)))

    checks = gauss_rule(2, _CHECKS)[0]
    misfit = float(abs(atlas.mesh.frames_on(np.arange(len(cells)), checks).x - positions(checks).reshape(-1, 3)).max())
    if not misfit < _MOST_MISFIT:
        raise Unmeshable("polynomials do not follow its cells", np.zeros(2))
    return atlas, misfit + 2 * projection.stretch * found[1]


def _clear_of(domain: Domain, formulas: Sequence[Formula]) -> _Projection:
    """One whose cap no level crosses, by interval arithmetic."""
    found = [level for formula in formulas for level in levels(formula, *domain.bounds)]
    poles = domain.mesh.frames(*domain.atlas.spread(_POLES)).x
    centres = domain.from_unit(poles).T
    for radius in _CAPS:
        box = list(zip(centres - radius * domain.scale, centres + radius * domain.scale, strict=True))
        is_clear = np.ones(len(poles), bool)
        for level in found:
            low, high = enclose(level, box)
            is_clear &= (low > 0) | (high < 0)
        if is_clear.any():
            pole = poles[is_clear.argmax()]
            pole /= np.linalg.norm(pole)
            return _Projection(pole, np.linalg.svd(pole[None]).Vh[1:], 1 / math.tan(radius / 2))
    raise Unmeshable("it has detail all over the sphere", np.zeros(2))


def _small_enough(mesh: Subdivision, stretch: float) -> Subdivision:
    while True:
        allowed = _REACH * np.hypot(1 / stretch, np.linalg.norm(mesh.centres, axis=1))
        finer = mesh.refined(np.where(mesh.sizes > allowed, np.maximum(allowed, HALVING * mesh.sizes), np.inf))
        if finer is mesh:
            return mesh
        mesh = finer


def _fan(mesh: Subdivision, cells: Array, opposite: Array, at: Array) -> Array:
    """(facets, points, 3): barycentric points of the triangle between each of these facets and the disk's centre."""
    corners = np.eye(4)[other_corners(2)[opposite]]
    ends = mesh.points[mesh.cells[cells[:, None], other_corners(2)[opposite]]]
    t = (1 + at[:, 1] - at[:, 0]) / 2
    along = np.column_stack([1 - t, t])
    on_arcs = mesh.frames(np.repeat(cells, len(at)), (along @ corners).reshape(-1, 4)).x.reshape(len(cells), -1, 3)
    blend = np.divide(at[:, 0] * at[:, 1], t * (1 - t), out=np.zeros(len(at)), where=at[:, 0] * at[:, 1] > 0)
    return at[:, :2] @ ends + blend[:, None] * (on_arcs - along @ ends)
