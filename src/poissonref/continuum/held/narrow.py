"""Points on the narrow features of a label, which every Gauss rule might miss."""

import numpy as np

from ...base.arrays import Array
from ...formulas.formula import Formula
from ...geometry.charts.bisection import edges_of
from ...geometry.domain import Domain
from .pieces import Pieces

_HALVINGS = 32  # In each direction. A narrower feature changes no digit that can be asked for.
_PURSUED = 512  # The parts that are halved at each step.
_BEND = 0.5  # A curved part leaves the box of its vertices by less than this share of its size.


def narrow_places(domain: Domain, formula: Formula, pieces: Pieces) -> tuple[Array, Array]:
    """Roots, and barycentric points in them, on these pieces of the roots.

    A piece is halved while interval arithmetic says that a part of the formula may change quickly in it.
    """
    found = [(pieces.cells[:0], np.zeros((0, 4)))]
    landmarks = formula.landmarks(*domain.bounds, jumps=False)
    if not landmarks.narrow or pieces.dim == 0:
        return found[0]
    mesh = pieces.mesh
    roots = pieces.cells
    corners = np.eye(4)[pieces.corners]
    first, second = edges_of(pieces.dim).T
    rng = np.random.default_rng(0)
    for _ in range(_HALVINGS * pieces.dim):
        x = mesh.frames(np.repeat(roots, pieces.dim + 1), corners.reshape(-1, 4)).x.reshape(len(roots), -1, 3)
        lengths = np.linalg.norm(x[:, first] - x[:, second], axis=2)
        margins = _BEND * (mesh.chart.bulge[roots] > 0) * lengths.max(axis=1)
        centres = domain.from_unit((x.min(axis=1) + x.max(axis=1)) / 2)
        half = domain.scale * (np.ptp(x, axis=1) / 2 + margins[:, None])[:, : domain.ambient]
        widths = formula.on_boxes(centres, half, jumps=False).widths
        is_quick = (widths > landmarks.allowed[:, None])[:-1].any(axis=0)  # The last is the logarithm of the whole.
        kept = rng.permutation(np.flatnonzero(is_quick))[:_PURSUED]
        if not len(kept):
            break

        longest = lengths[kept].argmax(axis=1)
        each = np.arange(len(kept))
        halves = np.array([corners[kept]] * 2)
        middles = (corners[kept, first[longest]] + corners[kept, second[longest]]) / 2
        halves[0, each, first[longest]] = halves[1, each, second[longest]] = middles
        roots = np.tile(roots[kept], 2)
        corners = np.concatenate(halves)
        found.append((roots, corners.mean(axis=1)))
    all_roots, points = map(np.concatenate, zip(*found, strict=True))
    return all_roots, points
