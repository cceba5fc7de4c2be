"""Rows of mirror images for the atoms in a thin wall of a solid.

Between two close walls u is the potential of an endless row of images, and varies like log r, not like 1/r. Without
them R is singular down to the wall's thickness. Cells follow that badly, since bisecting a flat cell also doubles the
layers across the wall. As with any term of S, a poor choice costs only refinement.
"""

import copy
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...base.arrays import Array
from ..equation import Equation
from .angles import ON, barycentric_gradients

_THIN = 1 / 8  # Of the size of the atom's root. The cells soon follow a wall that is thicker.
_PROBES = 2.0 ** np.arange(1, 6)  # In heights of that root, the distances at which the wall's two sides are looked for.
_PARALLEL = 0.99  # The cosine from which they count as parallel.
_LENGTH = 0.5  # Of a row on each side, as a share of the root's size. What is left is smooth on that scale.
_CLEAR = 0.8  # An image must be outside by this share of its distance from the wall, or it is near another part.
_SAME = 1e-3  # Of the thickness. An image that is this close to a term of S is that term.
_GROWTH = 3  # From each lump of images to the next. Two points stand for a lump to about half a per cent.


class _Wall(NamedTuple):
    """The wall around an atom."""

    normal: Array
    thickness: float
    height: float  # Of the atom above the middle.


def with_rows_of_images(equation: Equation) -> Equation:
    """The same equation, with further terms in S if any atom lies in a thin wall."""
    domain = equation.domain
    terms = equation.terms
    if domain.dim < 3 or domain.period is not None:  # The terms of a periodic box are listed with their copies.
        return equation
    rows = [_row(equation, atom, wall) for atom, wall in _walls(equation)]
    if not rows:
        return equation
    centres, shares, parents, same = map(np.concatenate, zip(*rows, strict=True))
    is_new = KDTree(terms.centres).query(centres)[0] > same
    parents = parents[is_new]

    extended = copy.copy(equation)
    extended.reaches = np.append(equation.reaches, equation.reaches[parents])
    extended.terms = terms._replace(
        centres=np.vstack([terms.centres, centres[is_new]]),
        taylor=np.vstack([terms.taylor, terms.taylor[parents]]),
        weights=np.vstack([terms.weights, shares[is_new, None] * terms.weights[parents]]),
    )
    return extended


def _walls(equation: Equation) -> Iterator[tuple[int, _Wall]]:
    """The atoms in thin walls, each with its wall. A flat root shows which way to look."""
    domain = equation.domain
    atoms = equation.atoms
    gradients = barycentric_gradients(domain.mesh, atoms.roots, atoms.points)
    slopes = np.linalg.norm(gradients, axis=2)
    thickest = _THIN * domain.mesh.sizes[atoms.roots]
    for atom in np.flatnonzero(1 / slopes.max(axis=1) < thickest):
        x = atoms.x[atom]
        across = gradients[atom, slopes[atom].argmax()] / slopes[atom].max() ** 2  # The root's least height.
        top = _side(equation, x, _PROBES[:, None] * across)
        bottom = _side(equation, x, -_PROBES[:, None] * across)
        if top is None or bottom is None or top.normal @ bottom.normal > -_PARALLEL:
            continue
        thickness = top.gap + bottom.gap
        radius = equation.terms.radius
        is_cut = radius > max(min(top.gap, bottom.gap), 0)  # A mollifier that is cut has no simple images.
        if ON < thickness < thickest[atom] and not is_cut:
            yield int(atom), _Wall(top.normal, thickness, height=(bottom.gap - top.gap) / 2)


class _Side(NamedTuple):
    """A piece of the boundary, as seen from an atom."""

    normal: Array  # Outwards.
    gap: float


def _side(equation: Equation, x: Array, steps: Array) -> _Side | None:
    """The boundary that is crossed by the first of these steps from x that leaves the domain."""
    feet = equation.domain.find(x + steps)
    outside = np.flatnonzero(feet.distance > _SAME * np.linalg.norm(steps, axis=1))
    if not len(outside):
        return None
    first = outside[0]
    normal = (x + steps[first] - feet.x[first]) / feet.distance[first]
    return _Side(normal, gap=float((feet.x[first] - x) @ normal))


def _row(equation: Equation, atom: int, wall: _Wall) -> tuple[Array, Array, Array, Array]:
    """The images of an atom. With each go its share of the atom's strength, the atom, and the distance `_SAME`."""
    domain = equation.domain
    length = min(_LENGTH * domain.mesh.sizes[equation.atoms.roots[atom]], equation.reaches[atom])
    heights, counts = _lumped_images(wall, length)
    centres = equation.atoms.x[atom] + np.outer(heights - wall.height, wall.normal)
    is_clear = domain.find(centres).distance > _CLEAR * (abs(heights) - wall.thickness / 2)
    is_on_a_side = wall.thickness / 2 - abs(wall.height) <= ON  # Then its strength is doubled already.
    shares = counts[is_clear] / (2 if is_on_a_side else 1)
    return centres[is_clear], shares, np.full(len(shares), atom), np.full(len(shares), _SAME * wall.thickness)


def _lumped_images(wall: _Wall, length: float) -> tuple[Array, Array]:
    """Heights above the wall's middle, and the number of images that each stands for.

    With the thickness t and the atom at h, image k lies at kt + (−1)ᵏh. The first two on each side are exact. The
    others form lumps that grow with their distance, and each becomes two points with its mean and its variance.
    """
    t = wall.thickness
    h = wall.height
    heights = [k * t + (-1) ** k * h for k in (-2, -1, 1, 2)]
    counts = [1.0] * len(heights)
    first = _GROWTH
    while first * t < length:
        count = (_GROWTH - 1) * first
        for sign in (-1, 1):
            mean = sign * (first + (count - 1) / 2) * t
            spread = math.sqrt((count**2 - 1) / 12 * t**2 + h**2 + sign * t * h)
            heights += [mean - spread, mean + spread]
            counts += [count / 2] * 2
        first *= _GROWTH
    return np.array(heights), np.array(counts)
