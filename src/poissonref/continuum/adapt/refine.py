"""Refinement until the estimate meets the tolerance."""

from typing import TypeVar

import numpy as np

from ...base.arrays import Array
from ...base.progress import StatusLine
from ...geometry.charts.subdivision import Subdivision, threshold
from ..setting import Setting
from ..solver.system import Breakdown
from .attempt import DEGREE_GAPS, Attempt
from .grading import REENTRANT, finer
from .outlook import Outlook
from .start import OVERDRAFT, most_cells, start

AnAttempt = TypeVar("AnAttempt", bound=Attempt)

_ROUNDS = 60
_LOOSEST = 0.1  # Two degrees that differ by more may both be much further from the solution than from each other.

# The accuracy of the singular integrals and of the linear solver.
_FIRST_QUADRATURE = 0.01  # As a share of tol, before the cancellation is known,
_QUADRATURE = 0.1  # and afterwards as a share of tol / cancellation.
_QUADRATURE_SLACK = 3.0  # A round is not repeated to gain less than this factor.
_FINEST_QUADRATURE = 1e-15
_TIGHTENING = 4.0  # An estimate that does not fall may be held up by them, and they are made this much finer,
_TIGHTEST = 0.01  # down to this share of what seems to be needed.

# The aim of a round.
_AIM = (0.6, 0.6, 1.0)  # By dimension, as a share of tol. In a solid a miss costs less than too many cells.
_LARGE_SOLID = 5000  # With more cells, a round takes seconds.
_NEAR_MISS = 2.0  # After an estimate below this many times tol, such a round adds few cells,
_SAFE_AIM = 0.7  # so it aims this much lower, in order to be the last.
_MANY_FOCI = 50  # With more in a solid, their polar rules cost more than the cells do,
_AIM_AMONG_MANY = 0.5  # so a miss is dear, and a round aims this much lower.
_MOST_GROWTH = 2.3  # Rings go round all cells at an edge for the sake of one, so a round that adds more overshoots.
_FAR_OFF = 0.01  # Above this estimate, a few cells spoil the whole solution, and the others' shares mean little.
_FAR_OFF_GAIN = 30.0  # A round then aims only to lower the estimate by this factor.
_WORST_PLACES = 0.03  # With an estimate above 1, only cells with this share of the greatest error are refined.
_CHEAP = 100_000  # Below this many cells times degree^dim, and outside solids, cells cost less than rounds,
_OVERSHOOT = 2.0  # so errors are taken to be this much larger than they are.
# By dimension. A cell's error falls like size^(degree + 1), but bisection in the plane mostly goes further than asked.
_RATE_ABOVE_DEGREE = (1, 3, 1)
_CUT = 0.3  # A cell with this share of its error from roughness converges as slowly as one that a jump cuts.
_CROWDED = 0.3  # If this share of the cells needs refining, a higher degree is cheaper.
_RETREAT = (3.0, 3.0, 1.5)  # By dimension. A mesh that would not fit is made again for errors this much smaller,
_WORTHWHILE = 1.1  # unless it then grows by less than this factor.


def refine(kind: type[AnAttempt], setting: Setting, tol: float) -> AnAttempt:
    """The first attempt of this kind whose estimate is at most `tol`."""
    tol = min(tol, _LOOSEST)
    with StatusLine(f"Solving to tol = {tol:g}") as status:
        return _refine(kind, setting, tol, status)


def _refine(kind: type[AnAttempt], setting: Setting, tol: float, status: StatusLine) -> AnAttempt:
    mesh, degree, top, unfollowed = start(setting, tol)
    outlook = Outlook(setting, tol)
    outlook.check_geometry()
    outlook.check_unfollowed(unfollowed)
    unseen = unfollowed.error if unfollowed else 0.0
    accuracy = _FIRST_QUADRATURE * tol
    so_far = ""
    for round_number in range(_ROUNDS):
        this_round = f"Solving to tol = {tol:g}: round {round_number + 1}, {len(mesh):,} cells of degree {degree}"
        status.text = this_round + so_far
        try:
            attempt = kind(setting, mesh, degree, tol, max(accuracy, _FINEST_QUADRATURE), unseen)
        except (Breakdown, np.linalg.LinAlgError):
            raise outlook.breakdown() from None
        so_far = f", estimate {attempt.estimate:.1e}"
        status.text = this_round + so_far
        needed = _QUADRATURE * tol / attempt.cancellation
        outlook.check_classes(attempt)
        if attempt.estimate <= tol and accuracy <= _QUADRATURE_SLACK * needed:
            return attempt
        if round_number == 0 and attempt.estimate > _FAR_OFF:
            setting, mesh = attempt.fresh_start(most_cells(setting, degree) / 2)
            if setting is not attempt.setting:
                accuracy = min(accuracy, needed)
                continue
        outlook.record(attempt)
        if accuracy > _QUADRATURE_SLACK * needed * max(attempt.estimate / tol, 1):  # Too coarse to judge the mesh.
            accuracy = needed
            continue
        outlook.check(attempt)
        if not outlook.falling:
            accuracy /= _TIGHTENING
        accuracy = float(np.clip(accuracy, _TIGHTEST * needed, needed))
        mesh, degree = _next(attempt, tol, top, late=outlook.late)
        if mesh is attempt.mesh and degree == attempt.degree:
            raise outlook.stuck(attempt)
        del attempt
    raise outlook.refusal(f"{_ROUNDS} rounds of refinement were not enough")


def _next(attempt: Attempt, tol: float, top: int, late: bool) -> tuple[Subdivision, int]:
    """The next mesh and degree. A `late` round shows that the solution is less smooth than the degree supposes."""
    setting = attempt.setting
    mesh = attempt.mesh
    degree = attempt.degree
    shares, rough = attempt.blame
    aim = _AIM[mesh.dim - 1] * (tol - attempt.floor if attempt.floor < tol else attempt.floor)
    is_large_solid = mesh.dim == 3 and len(mesh) > _LARGE_SOLID
    if is_large_solid and attempt.estimate < _NEAR_MISS * tol:
        aim *= _SAFE_AIM
    if mesh.dim == 3 and len(setting.foci.points.x) > _MANY_FOCI:
        aim *= _AIM_AMONG_MANY
    if attempt.estimate > _FAR_OFF:
        aim = max(aim, attempt.estimate / _FAR_OFF_GAIN)
    level = threshold(shares, aim * max(shares.sum() / attempt.estimate, 1))
    may_rise = degree < top and len(mesh) < most_cells(setting, degree + 1)
    if may_rise and (shares > level).mean() > _CROWDED:
        return mesh, _higher(attempt, top)
    cheap = mesh.dim < 3 and len(mesh) * degree**mesh.dim < _CHEAP
    excess = (_OVERSHOOT if cheap else 1) * shares / level
    rate = (attempt.lower + 1) / 2 if late else attempt.lower + _RATE_ABOVE_DEGREE[mesh.dim - 1]
    rates = np.full(len(mesh), float(rate))
    cut = rough > _CUT * shares
    if cut.any():
        part = max(shares[cut].sum() / shares.sum(), _CUT)
        excess[cut] = _excess_along_jumps(shares[cut], part * aim, mesh.dim)
        rates[cut] = mesh.dim
    if attempt.estimate > 1:  # Nothing is known yet but the worst places.
        excess[shares < _WORST_PLACES * shares.max()] = 0
    most = OVERDRAFT * most_cells(setting, degree)
    refined = finer(setting, mesh, attempt.junctions, excess, rates, degree, most)

    enough = most
    is_reentrant = (setting.hinges[1] < REENTRANT).any()
    is_edged_solid = mesh.dim == 3 and is_reentrant and not cut.any()
    at_junctions = shares[np.unique(attempt.junctions.cells)].sum() / shares.sum()
    is_smooth_plane = mesh.dim == 2 and at_junctions < _CUT and not (is_reentrant or cut.any())
    if (is_edged_solid or is_smooth_plane) and may_rise and len(refined) > len(mesh) * _dearer(degree, mesh.dim):
        return mesh, _higher(attempt, top)
    if is_edged_solid and is_large_solid:
        enough = min(most, _MOST_GROWTH * len(mesh))
    while len(refined) > enough:  # Then only the worst cells get their way.
        excess = excess / _RETREAT[mesh.dim - 1]
        fewer = finer(setting, mesh, attempt.junctions, excess, rates, degree, most)
        if len(fewer) < _WORTHWHILE * len(mesh):
            return (refined if len(refined) <= most else mesh), degree
        refined = fewer
    return refined, degree


def _higher(attempt: Attempt, top: int) -> int:
    """The next degree whose check has a higher degree too, if it fits. Any other would repeat the estimate."""
    wanted = min(attempt.lower + 1 + DEGREE_GAPS[attempt.mesh.dim - 1], top)
    return wanted if len(attempt.mesh) < most_cells(attempt.setting, wanted) else attempt.degree + 1


def _dearer(degree: int, dim: int) -> float:
    """How many times more entries a cell's matrix has at the next degree.

    Where refining would multiply the cells by more, as in a machined part with edges everywhere, the degree rises.
    """
    return ((degree + 1 + dim) / (degree + 1)) ** 2


def _excess_along_jumps(shares: Array, aim: float, dim: int) -> Array:
    """The errors of cut cells over the error τ that each of their children may have, for a total of `aim`.

    A cut cell's error falls like size^dim, but its cut children multiply like size^(1 − dim).
    """
    return shares / (aim / (shares ** ((dim - 1) / dim)).sum()) ** dim
