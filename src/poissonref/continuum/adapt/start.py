"""The first mesh and degree, and the most cells that memory allows."""

import math
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError
from ...geometry.charts.subdivision import Subdivision
from ...problem.fields.field import WEIGHTLESS
from ...problem.fields.rim import layered
from ..setting import Setting
from .attempt import DEGREE_GAPS
from .near_corners import parted_from_corners
from .tails import with_gentle_slopes
from .thin import ThinFeature, follow_thin_features

_ENTRIES = 1.0e8  # In all cell matrices together. The solver needs about 25 bytes for each.
_SOLID_ENTRIES = 1.15e8  # Above `_LOW_DEGREE` in a solid. With the overdraft, that stays just under 6 GB.
OVERDRAFT = 1.5  # A last refinement may pass that by this factor.
_CELL_OVERHEAD = 60  # What a cell takes besides its matrix, in such entries,
_COLUMN_OVERHEAD = 3  # and what each further column takes for each of the cell's unknowns.
_LARGE_MESH = 4  # A mesh of the user's may take this many times as much, at a degree up to `_LOW_DEGREE`.
_LOW_DEGREE = 4
_HIGHEST = 10  # Beyond this, Bernstein polynomials lose more digits to rounding than they gain.
_SOLID_DEGREES = (6, 8)  # The cheapest in a solid up to six digits, and from eight on.
_SHARP = 0.8  # An edge whose singularity r^λ has a lower λ needs several rings of cells.
_FIRST_CELLS = (4, 32, 48)  # By dimension. With fewer, the two degrees can agree by chance.
_MORE_SOLID_CELLS = 200  # These save a round in a solid,
_MANY_DIGITS = 5  # from this many digits on.
_FIRST_UNKNOWNS = 30_000  # On a larger mesh the first degree is lower, since small cells may not need more.
# A coast has small cells because of its corners. There a low degree only leads to rings of cells that are not needed.
_REENTRANT = 0.9  # A corner r^λ with a lower λ is wider than 200°.
_UNKNOWNS_A_CORNER = 400  # About what the rings around one will take.
_ROOM_FOR_RINGS = 4  # They make the mesh about this many times as large.
_FIRST_MISFIT = 10.0  # Of the density on the first mesh, in units of tol. A Gauss rule does far better than a fit.
_LEAST_MISFIT = 1e-13  # Below this, a misfit is rounding.
_FIRST_EVALUATIONS = 500_000  # Of the density, to fit the first mesh to it. The estimate asks for anything more.


class Start(NamedTuple):
    mesh: Subdivision
    degree: int
    top: int  # The degree that suits the tolerance.
    unfollowed: ThinFeature | None


def most_cells(setting: Setting, degree: int) -> float:
    """The cells that fit in memory."""
    size = math.comb(degree + setting.domain.dim, degree)
    entries = setting.matrices * size**2 + _CELL_OVERHEAD + _COLUMN_OVERHEAD * size * (setting.columns - 1)
    most = _ENTRIES / entries
    if degree <= _LOW_DEGREE:
        most = float(np.clip(2 * len(setting.domain.mesh), most, _LARGE_MESH * most))
    elif setting.domain.dim == 3:
        most = _SOLID_ENTRIES / entries
    return min(most, setting.memory.entries(degree) / entries)


def start(setting: Setting, tol: float) -> Start:
    """A mesh that shows the density and the source density, so that the first estimate means something."""
    mesh = setting.domain.mesh
    dim = mesh.dim
    digits = -math.log10(tol)
    top = max(_suitable_degree(setting, digits), setting.least_degree)

    for_corners = _UNKNOWNS_A_CORNER * (setting.hinges[1] < _REENTRANT).sum() if dim == 2 else 0

    def affordable(degree: int) -> bool:
        unknowns = len(mesh) * degree**dim / math.factorial(dim)
        room = most_cells(setting, degree) / len(mesh)
        return (unknowns <= _FIRST_UNKNOWNS and room >= 2) or (unknowns <= for_corners and room >= _ROOM_FOR_RINGS)

    degree = next(filter(affordable, range(top, 2, -1)), 2)
    if len(mesh) > most_cells(setting, degree):
        raise InputError(
            f"A mesh of {len(mesh):,} cells with {setting.columns:,} columns is past the solver's "
            f"limit of about {min(10, setting.memory.free / 1e9):.2g} GB of memory. Use a coarser mesh, or solve for "
            "fewer columns at a time."
        )
    mesh = mesh.even(_MORE_SOLID_CELLS if dim == 3 and digits >= _MANY_DIGITS else _FIRST_CELLS[dim - 1])
    mesh = setting.spread_for_sources(mesh, most_cells(setting, degree) / 4)
    unfollowed = []
    for field in filter(None, [setting.problem.density_field, *setting.source_fields]):
        if field.is_linear_on_roots and not field.vanishes:  # The roots show all of it.
            continue
        budget = min(_FIRST_EVALUATIONS, setting.memory.evaluations)
        mesh = layered(field, mesh, degree + 1, setting.integrands, tol, most_cells(setting, degree) / 2)
        gentle = with_gentle_slopes(field, mesh, setting.limit, most_cells(setting, degree))
        has_tails = gentle is not mesh or (field.positive and len(field.zeros.tails) > 0)
        depth = WEIGHTLESS if has_tails else 0.0  # They have their cells by now.
        misfit = max(_FIRST_MISFIT * tol, _LEAST_MISFIT)
        mesh = field.resolved(misfit, gentle, degree + 1, budget=budget, depth=depth).mesh
        mesh, feature = follow_thin_features(field, mesh, setting.limit, tol, most_cells(setting, degree))
        unfollowed += [feature] if feature else []
    mesh = setting.first_mesh(mesh, degree, tol)
    mesh = parted_from_corners(setting, mesh, tol, most_cells(setting, degree) / 2)
    return Start(mesh, degree, top, max(unfollowed, key=lambda feature: feature.error, default=None))


def _suitable_degree(setting: Setting, digits: float) -> int:
    """About one degree for each digit in the solution that checks, and the gap on top."""
    dim = setting.domain.dim
    if dim < 3:
        return min(max(round(digits), 2) + DEGREE_GAPS[dim - 1] + setting.further_degrees, _HIGHEST)
    if (setting.hinges[1] < _SHARP).any():
        # A cell's cost grows like degree⁶, and sharp edges need many small cells. One degree less and steeper rings
        # halve the time and the memory. A degree for each cell could save little more: most cells lie in the rings,
        # and those are as long as the others, so they need the degree too.
        return int(np.clip(round(digits + 1), _LOW_DEGREE, _SOLID_DEGREES[0]))
    highest = np.clip(round(digits), *_SOLID_DEGREES)
    return int(np.clip(round(digits + 2), _LOW_DEGREE, highest))
