"""Polynomials through the images of a lattice on each cell, and how well they serve."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.ties import TINY
from ..charts.bisection import edges_of
from ..charts.simplex import bernstein, derivatives, gauss_rule, lattice, padded, to_bernstein
from ..charts.subdivision import Subdivision
from ..meshing.soundness import heights, orientations
from .function import Map

_NODES_AT_ONCE = 200_000  # Their frames take 20 MB.
_MAGNIFICATION = (
    50  # Interpolation on an even lattice turns the rounding of the values into about this many times more.
)
_JACOBIAN_STEPS = 6  # Of the lattice on which the derivatives are looked at.


class Interpolants(NamedTuple):
    """One row for each cell. Lengths are in the user's units of the image."""

    nodes: Array  # (cells, N, ambient) the images of the lattice.
    lengths: Array  # (cells, edges) along the curved edges.
    height: Array  # The least of the flat simplex on the corners.
    error: Array  # The greatest distance from the map that was seen.
    rounding: Array  # How much of that the digits of the map explain.
    bend: Array  # How far its derivatives are from the flat simplex's edges, as a share of its size.
    evenness: Array  # The least component of its Jacobian along that of the flat simplex, which counts as 1.
    jacobian: Array  # Its least value over its greatest. With a change of sign in a region or solid, it is negative.


def interpolated(function: Map, mesh: Subdivision, cells: Array, degree: int) -> Interpolants:
    """The interpolants of this degree on these cells."""
    step = _NODES_AT_ONCE // len(lattice(mesh.dim, degree))
    parts = [_batch(function, mesh, cells[start : start + step], degree) for start in range(0, len(cells), step)]
    return Interpolants(*map(np.concatenate, zip(*parts, strict=True)))


def departures(nodes: Array, dim: int, degree: int) -> Array:
    """The nodes less those of the flat simplex on their corners. These are small, and so lose less to rounding."""
    indices = lattice(dim, degree)
    offsets = nodes - nodes[:, :1]
    return offsets - indices / degree @ offsets[:, indices.argmax(axis=0)]


def _batch(function: Map, mesh: Subdivision, cells: Array, degree: int) -> Interpolants:
    dim = mesh.dim
    indices = lattice(dim, degree)
    x = mesh.frames_on(cells, padded(indices / degree)).x
    nodes = function(x).reshape(len(cells), len(indices), -1)
    corners = nodes[:, indices.argmax(axis=0)]
    edges = corners[:, 1:] - corners[:, :1]
    coefficients = to_bernstein(dim, degree) @ departures(nodes, dim, degree)

    checks = gauss_rule(dim, degree // 2 + 2)[0]
    offsets = function(mesh.frames_on(cells, checks).x).reshape(len(cells), len(checks), -1) - nodes[:, :1]
    misses = offsets - checks[:, 1 : dim + 1] @ edges - bernstein(dim, degree, checks) @ coefficients
    error = np.linalg.norm(misses, axis=2).max(axis=1)

    # A value is rounded itself, and so is the point at which it is taken.
    lengths = _edge_lengths(nodes, dim, degree)
    domain = function.domain
    lengths_before = domain.scale * _edge_lengths(x.reshape(len(cells), -1, 3), dim, degree)
    stretch = (lengths / lengths_before).max(axis=1)
    magnitude = abs(nodes).max(axis=(1, 2)) + stretch * abs(np.array(domain.bounds)).max()
    rounding = _MAGNIFICATION * np.finfo(float).eps * magnitude

    samples = lattice(dim, _JACOBIAN_STEPS) / _JACOBIAN_STEPS
    to_slopes = (bernstein(dim, degree - 1, samples) @ derivatives(dim, degree)).swapaxes(0, 1)
    slopes = (to_slopes.reshape(-1, len(indices)) @ coefficients).reshape(len(cells), len(samples), dim, -1)
    bend = np.linalg.norm(slopes, axis=3).max(axis=(1, 2)) / (lengths.max(axis=1) + TINY)

    flat = orientations(edges)
    directions = orientations(edges[:, None] + slopes)
    evenness = np.einsum("csa,ca->cs", directions, flat).min(axis=1) / ((flat**2).sum(axis=1) + TINY)
    jacobians = np.linalg.norm(directions, axis=2)
    if dim == nodes.shape[2]:
        jacobians *= np.sign((directions * directions[:, :1]).sum(axis=2))
    jacobian = jacobians.min(axis=1) / (jacobians.max(axis=1) + TINY)
    own_corners = np.arange(len(cells) * (dim + 1)).reshape(len(cells), -1)
    height = heights(corners.reshape(own_corners.size, -1), own_corners)[0]
    return Interpolants(nodes, lengths, height, error, rounding, bend, evenness, jacobian)


def _edge_lengths(nodes: Array, dim: int, degree: int) -> Array:
    indices = lattice(dim, degree)
    paths = [np.flatnonzero(indices[:, ends].sum(axis=1) == degree) for ends in edges_of(dim)]
    return np.linalg.norm(np.diff(nodes[:, paths], axis=2), axis=3).sum(axis=2)
