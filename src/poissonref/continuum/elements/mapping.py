"""The exact geometry as a scikit-fem `Mapping`."""

import math
from typing import NamedTuple

import numpy as np
import skfem

from ...base.arrays import Array
from ...base.errors import ConvergenceError
from ...base.periodic import shortest
from ...geometry.charts.simplex import padded
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain

_NEWTON_STEPS = 40  # A few are enough inside a cell. Off a curve or a surface the method converges only linearly.
_SETTLED = 1e-14  # A step of this length, in unit coordinates, is rounding.


class Geometry(NamedTuple):
    """Cells of a domain, and the coordinates in which scikit-fem sees them: the user's, or three unit ones."""

    domain: Domain
    cells: Subdivision
    in_unit_coordinates: bool

    @property
    def scale(self) -> float:
        """The length of a unit."""
        return 1.0 if self.in_unit_coordinates else self.domain.scale

    @property
    def origin(self) -> Array:
        """Where the unit coordinates are zero. It has an entry for each coordinate that is seen."""
        return np.zeros(3) if self.in_unit_coordinates else self.domain.origin

    def seen(self, x: Array) -> Array:
        """(coordinates, …) from unit coordinates (…, 3)."""
        return np.moveaxis(self.origin + self.scale * x[..., : len(self.origin)], -1, 0)

    def unit(self, seen: Array) -> Array:
        """The inverse of `seen`."""
        return padded((np.moveaxis(seen, 0, -1) - self.origin) / self.scale, 3)


class _Frames(NamedTuple):
    """The geometry at points X of cells `tind`, with the shape (…, cells, points)."""

    X: Array
    tind: Array
    x: Array  # F(X)
    duals: Array  # duals[i, j] = ∂Xᵢ/∂xⱼ
    stretch: Array  # |det DF|


class ExactMapping(skfem.Mapping):
    """x = F(X), from the reference cell onto each cell, and x = G(X), from the reference facet onto each facet.

    On a curve or a surface x has more coordinates than X. Then `invDF` is the pseudo-inverse of DF, so gradients are
    tangential, `detDF` is √det(DFᵀDF), and normals are tangent to the domain. Arguments and results have scikit-fem's
    names and shapes: X is (dim, points) or (dim, cells, points), `tind` are cells and `find` are facets.
    """

    def __init__(self, mesh: skfem.Mesh, geometry: Geometry) -> None:
        self.mesh = mesh
        self.geometry = geometry
        self.dim = geometry.cells.dim
        self._latest: _Frames | None = None

    def F(self, X: Array, tind: Array | None = None) -> Array:
        return self._frames(X, tind).x

    def invF(self, x: Array, tind: Array | None = None) -> Array:
        """By Newton's method from each cell's middle. On a periodic box, x stands for its copy at the cell."""
        cells = np.repeat(self._cells(tind), x.shape[2])
        target = self.geometry.unit(x).reshape(-1, 3)
        at = padded(np.full((len(cells), self.dim + 1), 1 / (self.dim + 1)))
        if seams := self.geometry.cells.seams:
            middles = self.geometry.cells.centres[cells]
            target = middles + shortest(target - middles, seams.period)
        for _ in range(_NEWTON_STEPS):
            position, duals, _ = self.geometry.cells.frames(cells, at)
            duals = duals[:, : self.dim]
            step = np.einsum("nik,nk->ni", duals, target - position)
            at[:, 1 : self.dim + 1] += step
            at[:, 0] -= step.sum(axis=1)
            if (abs(step) <= _SETTLED * np.linalg.norm(duals, axis=2)).all():
                return at[:, 1 : self.dim + 1].T.reshape(self.dim, *x.shape[1:])
        raise ConvergenceError("The map of a curved cell cannot be inverted at a point. Give points in their cells.")

    def DF(self, X: Array, tind: Array | None = None) -> Array:
        return np.linalg.pinv(self.invDF(X, tind).transpose(2, 3, 0, 1)).transpose(2, 3, 0, 1)

    def invDF(self, X: Array, tind: Array | None = None) -> Array:
        return self._frames(X, tind).duals

    def detDF(self, X: Array, tind: Array | None = None) -> Array:
        frames = self._frames(X, tind)
        if len(frames.x) > self.dim:
            return frames.stretch
        return frames.stretch * np.sign(np.linalg.det(frames.duals.transpose(2, 3, 0, 1)))

    def G(self, X: Array, find: Array | None = None) -> Array:
        inside, tind, _ = self._in_cells(X, find)
        return self.F(inside, tind)

    def detDG(self, X: Array, find: Array | None = None) -> Array:
        """|det DF| |∇λ|, where λ is zero on the facet and 1 at the opposite vertex: a volume divided by a height."""
        inside, tind, find = self._in_cells(X, find)
        return self._frames(inside, tind).stretch * np.linalg.norm(self._inwards(inside, tind, find), axis=0)

    def normals(self, X: Array, tind: Array, find: Array, t2f: Array) -> Array:
        inwards = self._inwards(X, tind, find)
        return -inwards / np.linalg.norm(inwards, axis=0)

    def _cells(self, tind: Array | None) -> Array:
        return np.arange(len(self.geometry.cells)) if tind is None else np.array(tind, np.int64)

    def _frames(self, X: Array, tind: Array | None) -> _Frames:
        """The latest is kept, since a basis asks for the same once for each of its functions."""
        tind = self._cells(tind)
        latest = self._latest
        if latest is not None and np.array_equal(latest.X, X) and np.array_equal(latest.tind, tind):
            return latest

        shape = (len(tind), X.shape[-1])
        at = np.zeros((*shape, 4))
        at[..., 0] = 1 - X.sum(axis=0)
        at[..., 1 : self.dim + 1] = np.moveaxis(X, 0, -1)
        geometry = self.geometry
        x, duals, volume = geometry.cells.frames(np.repeat(tind, shape[1]), at.reshape(-1, 4))
        duals = duals.reshape(*shape, 3, 3)[..., : self.dim, : len(geometry.origin)] / geometry.scale
        self._latest = latest = _Frames(
            X=np.array(X),
            tind=tind,
            x=geometry.seen(x.reshape(*shape, 3)),
            duals=np.ascontiguousarray(duals.transpose(2, 3, 0, 1)),
            stretch=volume.reshape(shape) * math.factorial(self.dim) * geometry.scale**self.dim,
        )
        return latest

    def _matches(self, tind: Array, find: Array) -> Array:
        """matches[i, j, facet] says whether vertex i of its cell is vertex j of the facet."""
        return self.mesh.t[:, None, tind] == self.mesh.facets[None, :, find]

    def _in_cells(self, X: Array, find: Array | None) -> tuple[Array, Array, Array]:
        """Points of the reference facet as points of a cell of each facet. Also returns the cells and the facets."""
        find = np.arange(self.mesh.nfacets) if find is None else np.asarray(find)
        tind = self.mesh.f2t[0, find]
        X = X[:, None] if X.ndim == 2 else X
        barycentric = np.concatenate([1 - X.sum(axis=0, keepdims=True), X])
        inside = (self._matches(tind, find)[1:, :, :, None] * barycentric).sum(axis=1)
        return inside, tind, find

    def _inwards(self, X: Array, tind: Array, find: Array) -> Array:
        """∇λ for the barycentric coordinate λ of the vertex that is opposite to each facet."""
        is_opposite = np.where(self._matches(tind, find).any(axis=1), 0.0, 1.0)
        on_reference_cell = is_opposite[1:] - is_opposite[0]
        return np.einsum("ijkl,ik->jkl", self.invDF(X, tind), on_reference_cell)
