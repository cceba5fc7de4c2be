"""Mirror images of sources that are close to the boundary. Without them R would be nearly singular there."""

import itertools

import numpy as np

from ...base.arrays import Array
from ...geometry.charts.locate import Located
from ...geometry.domain import Domain
from .angles import ON, barycentric_gradients

_CLOSE = 0.25  # A source is mirrored in a wall that is closer than this,
_CLOSE_IN_CELL = 0.3  # and than this share of its root's size. From further away the cells follow it themselves.
_PAST = 1.01  # A step of this many reaches takes a point out of reach of a wall.
_SQUARELY = 0.99  # The cosine from which a point lies in front of a wall, and not beside its end.
_PERPENDICULAR = 1e-6  # The cosine up to which two walls make a right angle.
_ROOM = 1.4  # In gaps to the wall. If the opposite wall is nearer, one image without the other would do no good.
_CLEAR = 0.8  # An image must be outside by this share of its distance from the walls, or it is in or near another part.


def mirror_images(domain: Domain, atoms: Located, rows: Array) -> tuple[Array, Array]:
    """The images of these atoms in up to `dim` close and perpendicular walls, and the atom of each image."""
    x = atoms.x[rows]
    normals, gaps = _walls(domain, x, np.minimum(_CLOSE, _CLOSE_IN_CELL * domain.mesh.sizes[atoms.roots[rows]]))
    images = [np.zeros((0, 3))]
    parents = [np.zeros(0, int)]
    for count in range(1, domain.dim + 1):
        for walls in map(list, itertools.combinations(range(domain.dim), count)):
            chosen = np.flatnonzero((gaps[walls] > ON).all(axis=0))
            shift = (gaps[walls, :, None] * normals[walls]).sum(axis=0)[chosen]
            mirrored = x[chosen] - 2 * shift
            is_clear = domain.find(mirrored).distance > _CLEAR * np.linalg.norm(shift, axis=1)
            images.append(mirrored[is_clear])
            parents.append(rows[chosen[is_clear]])
    return np.vstack(images), np.concatenate(parents)


def _walls(domain: Domain, x: Array, reach: Array) -> tuple[Array, Array]:
    """The inward normals (dim, n, 3) of the walls within reach, and the distances (dim, n). Both are 0 for no wall."""
    normals = np.zeros((domain.dim, len(x), 3))
    gaps = np.zeros((domain.dim, len(x)))
    if domain.dim == 1:  # An image of |x − z| is linear on the domain.
        return normals, gaps
    for wall in range(domain.dim):
        # Seen from a point moved away from the walls that are known, the next wall is the closest.
        eye = x + _PAST * reach[:, None] * normals.sum(axis=0)
        foot = domain.find_boundary(eye, _CLOSE)
        seen = np.flatnonzero((foot.roots >= 0) & (foot.distance < reach))
        normal = _inward_normals(domain, foot.roots[seen], foot.points[seen])
        is_facing = ((eye - foot.x)[seen] * normal).sum(axis=1) >= _SQUARELY * foot.distance[seen] - ON
        is_perpendicular = (abs((normals[:, seen] * normal).sum(axis=2)) < _PERPENDICULAR).all(axis=0)
        is_wall = is_facing & is_perpendicular
        normals[wall, seen[is_wall]] = normal[is_wall]
        gaps[wall, seen[is_wall]] = ((x - foot.x)[seen] * normal).sum(axis=1)[is_wall]

    # Midway between two walls, the ends of a dipole would get different images, and R would have to undo those.
    walls, atoms = np.nonzero(gaps > ON)
    opposite = x[atoms] + _ROOM * gaps[walls, atoms, None] * normals[walls, atoms]
    is_midway = domain.find(domain.into_box(opposite)).distance > (1 - _SQUARELY) * gaps[walls, atoms]
    gaps[walls[is_midway], atoms[is_midway]] = 0
    return normals, gaps


def _inward_normals(domain: Domain, facets: Array, points: Array) -> Array:
    """At barycentric points of the domain's `boundary_facets`."""
    roots, opposite = (array[facets] for array in domain.boundary_facets)
    at = np.zeros((len(facets), 4))
    at[np.arange(4) != opposite[:, None]] = points[:, :3].ravel()
    gradients = barycentric_gradients(domain.mesh, roots, at)[np.arange(len(facets)), opposite]
    return gradients / np.linalg.norm(gradients, axis=1, keepdims=True)
