"""Checks of curved simplices, given by the positions of a lattice of nodes on each."""

import numpy as np

from ...base.arrays import Array
from ..charts.simplex import bernstein, derivatives, lattice, to_bernstein
from .facets import Facets
from .refusals import hanging, refuse
from .soundness import orientations

_BATCH = 256  # Cells whose samples fit in the cache.
_FACET_BATCH = 16 * _BATCH  # A facet is only compared at its nodes.
_MOST_STEPS = 8  # Of the lattice on which the Jacobian is sampled, which then has 165 points in a solid.
_FOLDED = 1e-6  # Of the mean Jacobian. It may reach zero, as at a collapsed corner, but not fall below by this.
_FLAT = 1e-14  # A mean Jacobian below this share of the cell's size to the power dim is rounding.
_MISMATCH = 1e-6  # Of a facet's size. Its two sides may differ by this, as printed coordinates do.
_STRAIGHT = 1e-11  # A bend below this share of a cell's size is left over from arithmetic.
_ROUNDINGS = 4  # A node of the lattice is a combination of about this many rounded coordinates.


def curved_orientations(nodes: Array, dim: int, degree: int) -> Array:
    """The mean orientation of each cell. A cell whose Jacobian vanishes inside it, or changes sign, is refused."""
    steps = min(2 * degree + 1, _MOST_STEPS)
    samples = lattice(dim, steps) / steps
    slopes = (bernstein(dim, degree - 1, samples) @ derivatives(dim, degree)).swapaxes(0, 1)
    interpolation = to_bernstein(dim, degree)
    derivative = slopes.reshape(len(samples) * dim, -1) @ interpolation
    means = []
    for cells in np.split(nodes, range(_BATCH, len(nodes), _BATCH)):
        offsets = (cells - cells[:, :1]).transpose(1, 2, 0).reshape(nodes.shape[1], -1)
        edges = (derivative @ offsets).reshape(len(samples), dim, -1, len(cells))
        directions = orientations(edges.transpose(3, 0, 1, 2))
        mean = directions.mean(axis=1)
        scale = np.ptp(offsets, axis=0).reshape(-1, len(cells)).max(axis=0) ** dim
        squares = (mean**2).sum(axis=1)
        least = np.einsum("csa,ca->cs", directions, mean).min(axis=1)
        folded = (least < -_FOLDED * squares) | (np.sqrt(squares) <= _FLAT * scale)
        if folded.any():
            raise refuse(
                "degenerate",
                "the curved cell at {} is flat or folds over itself",
                cells[folded.argmax()],
                "Check the order of its nodes, or mesh that part more finely.",
            )
        means.append(mean)
    return np.concatenate(means)


def require_matching_facets(nodes: Array, facets: Facets, degree: int, rounding: float) -> None:
    """Two cells that share the corners of a facet must bend it alike."""
    noise = 2 * _ROUNDINGS * rounding
    for pairs in np.split(facets.shared, range(_FACET_BATCH, len(facets.shared), _FACET_BATCH)):
        first, second = (facet_nodes(nodes, side, facets.vertices.shape[1], degree) for side in pairs.T)
        gaps = abs(first - second)
        if gaps.max(initial=0) <= noise:
            continue
        apart = gaps.max(axis=(1, 2)) > _MISMATCH * np.ptp(first, axis=1).max(axis=1) + noise
        if apart.any():
            raise hanging(first[apart.argmax()])


def has_straight_outline(nodes: Array, facets: Facets, degree: int, rounding: float) -> bool:
    """Whether straight simplices on the same vertices have the same outline, however the cells bend within it."""
    dim = facets.vertices.shape[1]
    if dim < nodes.shape[2] and not _all_flat(nodes, lattice(dim, degree), rounding):
        return False
    return dim == 1 or _all_flat(facet_nodes(nodes, facets.boundary, dim, degree), lattice(dim - 1, degree), rounding)


def facet_nodes(nodes: Array, facets: Array, dim: int, degree: int) -> Array:
    """The nodes on each of these facets, in the order of the facet's own lattice."""
    columns = np.array([np.flatnonzero(indices == 0) for indices in lattice(dim, degree).T])
    cells, opposite = np.divmod(facets, dim + 1)
    return nodes.reshape(-1, nodes.shape[2]).take(cells[:, None] * nodes.shape[1] + columns[opposite], axis=0)


def _all_flat(nodes: Array, indices: Array, rounding: float) -> bool:
    """Whether the nodes of each simplex lie in the line or plane of its corners."""
    corners = nodes[:, indices.argmax(axis=0)]
    offsets = nodes - corners[:, :1]
    basis = np.linalg.qr((corners[:, 1:] - corners[:, :1]).swapaxes(1, 2)).Q
    departures = abs(offsets - offsets @ basis @ basis.swapaxes(1, 2)).max(axis=(1, 2))
    return bool((departures <= _STRAIGHT * abs(offsets).max(axis=(1, 2)) + _ROUNDINGS * rounding).all())
