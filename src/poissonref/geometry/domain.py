"""What every domain can do."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, Immutable, as_count, as_finite, as_points, format_point, frozen
from ..base.compiled import in_parallel
from ..base.errors import InputError
from ..base.public import public
from ..base.rounding import COARSEST, SINGLE, is_printed_single, is_single, to_single
from ..pictures.shapes import draw_shape
from .charts.chart import control_points, degree_of, make_chart
from .charts.locate import Located, Locator
from .charts.simplex import gauss_rule, lattice, padded
from .charts.subdivision import Subdivision
from .meshing.soundness import pair_facets

MAX_CELLS = 20_000_000

# How far outside a point may be, in unit coordinates. One on a curve or a surface is never exact, and has often been
# printed.
_SLACK = 2e-9
_SURFACE_SLACK = 2e-6


@public
class Domain(Immutable):
    """A curve, a planar region, a surface or a solid.

    `points` and `cells` are a conforming simplicial mesh with each row of `cells` ascending. `nodes` gives curved
    cells their positions at the points of a lattice, and `rounding` is the uncertainty of the coordinates.

    `dropped` holds the constant last coordinates of a flat mesh, which `ambient` does not count. Points may be given
    with them or without, and are returned without.

    All computing is done in unit coordinates, (x − origin) / scale, so no result depends on units or position.
    """

    dropped: tuple[float, ...] = ()

    def __init__(self, points: Array, cells: Array, nodes: Array | None = None, rounding: float = 0.0) -> None:
        lower, upper = points.min(axis=0), points.max(axis=0)
        origin, scale = (lower + upper) / 2, float((upper - lower).max() / 2)
        control = np.zeros((0, 0, 0))
        if nodes is not None:
            control = control_points(padded((nodes - origin) / scale, 3), cells.shape[1] - 1)
            hull = origin + scale * control.transpose(0, 2, 1).reshape(-1, 3)[:, : len(origin)]
            lower, upper = np.minimum(lower, hull.min(axis=0)), np.maximum(upper, hull.max(axis=0))
        unit = padded((points - origin) / scale, 3)
        self._define(origin, scale, np.array([lower, upper]), unit, cells, control, np.zeros((0, 3)), rounding)

    def _define(
        self,
        origin: Array,
        scale: float,
        bounds: Array,
        points: Array,
        cells: Array,
        control: Array,
        planes: Array,
        rounding: float,
    ) -> None:
        if not 1e-30 < scale < 1e30:
            raise InputError(f"The domain has a size of {2 * scale:.3g}, outside 1e-30 to 1e30. Use other units.")
        self.origin, self.scale = frozen(origin), float(scale)
        self.bounds = (frozen(bounds[0]), frozen(bounds[1]))
        self.dim, self.ambient = cells.shape[1] - 1, len(origin)
        self.diameter = float(np.linalg.norm(bounds[1] - bounds[0]))
        self._mesh = (np.array(points, order="C"), np.array(cells, np.int64, order="C"), control, planes)
        self._rounding = float(rounding)
        coordinates = rounding + 8 * np.finfo(float).eps * float(abs(bounds).max())
        self.slack = (_SLACK if self.dim == self.ambient else _SURFACE_SLACK) + coordinates / scale

    def to_arrays(self) -> dict[str, Any]:
        """Everything that defines the geometry."""
        mesh = dict(zip(("points", "cells", "control", "planes"), self._mesh, strict=True))
        frame = {"origin": self.origin, "scale": self.scale, "bounds": np.array(self.bounds)}
        return {**frame, **mesh, "rounding": self._rounding}

    @staticmethod
    def from_arrays(arrays: dict[str, Any], dropped: Sequence[float] = ()) -> Domain:
        """The inverse of `to_arrays`."""
        domain = Domain.__new__(Domain)
        domain._define(**arrays)
        domain.__dict__["dropped"] = tuple(dropped)
        return domain

    def same_as(self, other: Domain) -> bool:
        """Whether the two have the same geometry on the same mesh."""
        return all(map(np.array_equal, self.to_arrays().values(), other.to_arrays().values()))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key not in ("mesh", "_locator", "_boundary")}

    def __repr__(self) -> str:
        return f"{type(self).__name__}(dim={self.dim}, {len(self._mesh[1])} cells, measure={self.measure:.6g})"

    @functools.cached_property
    def mesh(self) -> Subdivision:
        """The roots, in unit coordinates."""
        return Subdivision.of_roots(make_chart(*self._mesh), *self._mesh[:2])

    @functools.cached_property
    def _locator(self) -> Locator:
        return Locator(self.mesh.chart)

    @functools.cached_property
    def measure(self) -> float:
        """The length, area or volume."""
        mesh = self.mesh
        if not mesh.chart.bulge.any():
            total = mesh.volumes.sum()
        elif self.dim == self.ambient and not len(mesh.chart.planes):
            total = mesh.integrals(self.dim * (mesh.chart.degree - 1) // 2 + 1).sum()  # The Jacobian is a polynomial.
        else:
            total = mesh.even(128).integrals(12 if len(mesh) < 10_000 else 6).sum()
        return float(total * self.scale**self.dim)

    @functools.cached_property
    def boundary_facets(self) -> tuple[Array, Array]:
        """The facets on the boundary: the root of each, and the number of the root's vertex opposite to it."""
        cells = self._mesh[1]
        facets = np.concatenate([np.delete(cells, j, axis=1) for j in range(self.dim + 1)])
        order = np.lexsort(facets.T)
        differs = np.diff(facets[order], axis=0).any(axis=1)
        opposite, roots = np.divmod(order[np.append(differs, True) & np.append(True, differs)], len(cells))
        return frozen(roots), frozen(opposite)

    @property
    def boundary_vertices(self) -> Array:
        """The ascending vertices of each of `boundary_facets`."""
        roots, opposite = self.boundary_facets
        return self._mesh[1][roots][np.arange(self.dim + 1) != opposite[:, None]].reshape(-1, self.dim)

    @functools.cached_property
    def _boundary(self) -> Locator | None:
        points, _, control, planes = self._mesh
        roots, opposite = self.boundary_facets
        if not len(roots):
            return None
        if len(control):
            indices = lattice(self.dim, degree_of(control.shape[2], self.dim))
            # With another vertex dropped, the remaining multi-indices are still in the order of their own lattice.
            on_facet = [np.flatnonzero(indices[:, j] == 0) for j in range(self.dim + 1)]
            control = np.take_along_axis(control[roots], np.array(on_facet)[opposite][:, None, :], axis=2)
        return Locator(make_chart(points, self.boundary_vertices, control, planes))

    def to_unit(self, points: Array) -> Array:
        """Unit coordinates (n, 3) of points (n, ambient)."""
        x = np.zeros((len(points), 3))
        for axis in range(self.ambient):  # Clipped, so that squared distances stay finite.
            np.divide((points[:, axis] - self.origin[axis]).clip(-1e100, 1e100), self.scale, out=x[:, axis])
        return x

    def from_unit(self, x: Array) -> Array:
        """The inverse of `to_unit`, for points of the domain."""
        rows = np.multiply(x.T[: self.ambient], self.scale, order="C")
        rows += self.origin[:, None]
        return rows.clip(self.bounds[0][:, None], self.bounds[1][:, None], out=rows).T

    def find(self, x: Array, reach: float = math.inf) -> Located:
        """Locate points given in unit coordinates."""
        return self._locator(x, reach)

    def find_boundary(self, x: Array, reach: float = math.inf) -> Located:
        """Locate the closest points of the boundary, in unit coordinates. Roots count `boundary_facets`."""
        if self._boundary is None:
            return Located(np.full(len(x), -1), np.zeros((len(x), 4)), x, np.full(len(x), math.inf))
        return self._boundary(x, reach)

    def as_points(self, points: ArrayLike, name: str = "The point") -> Array:
        """Checked points (n, ambient). They may lie outside the domain, but not off the plane of a flat mesh."""
        clean, offsets = self.split_dropped(points, name + "s")
        if offsets.size and len(rows := np.flatnonzero(self._off_plane(offsets))):
            row = rows[0]
            point = format_point(np.append(clean[row], offsets[row] + self.dropped[: offsets.shape[1]]))
            raise InputError(
                f"{name} {point} in row {row} is outside the domain by {math.hypot(*offsets[row]):.3g}"
                f"{_and_others(len(rows))}. {self.flat_advice()}"
            )
        return clean

    def split_dropped(self, points: ArrayLike, name: str = "The points") -> tuple[Array, Array]:
        """Checked points of shape (n, ambient), and their offsets from the `dropped` coordinates that they have."""
        width = self.ambient
        if self.dropped:
            shape = as_finite(points, name).shape
            is_one_point = len(shape) == 1 and self.ambient > 1
            if (len(shape) == 2 or is_one_point) and 0 < shape[-1] - self.ambient <= len(self.dropped):
                width = shape[-1]
        whole = as_points(points, name, width)
        offsets = whole[:, self.ambient :] - self.dropped[: width - self.ambient]
        return np.ascontiguousarray(whole[:, : self.ambient]), offsets

    def _off_plane(self, offsets: Array) -> Array:
        """Whether each point misses the dropped coordinates by more than rounding."""
        rounding = self._rounding + SINGLE * abs(np.array(self.dropped[: offsets.shape[1]]))
        return np.asarray((abs(offsets) > _SURFACE_SLACK * self.scale + rounding).any(axis=1))

    def flat_advice(self) -> str:
        """For a message: the cause and the remedy for a point off the plane or the line of a flat mesh."""
        place = " and ".join(f"{'xyz'[axis]} = {value:.10g}" for axis, value in enumerate(self.dropped, self.ambient))
        return (
            f"The mesh is flat: it has dimension {self.dim} and lies in {place}. Give points there, or mesh the solid."
        )

    def dimension_advice(self, point: Array) -> str | None:
        """For a message: the cause and the remedy for a point that is near a curve or a surface, but not on it."""
        if self.dim == self.ambient or math.dist(point, point.clip(*self.bounds)) > self.diameter:
            return None
        kind = "curve" if self.dim == 1 else "surface"
        body = "region" if self.ambient == 2 else "solid"
        is_closed = self.dim == self.ambient - 1 and not len(self.boundary_facets[0])
        relation = f"only the boundary of the {body} that it encloses" if is_closed else f"not a {body}"
        return (
            f"The domain is a {kind}, of dimension {self.dim}, and so {relation}. Give a mesh of the {body} for points "
            f"inside it, or move the points onto the {kind} with domain.nearest(points)."
        )

    def _each(self, points: Array, work: Callable[[Array], Array]) -> Array:
        parts = in_parallel(lambda start, stop: work(self.to_unit(points[start:stop])), len(points))
        return np.concatenate(parts) if parts else work(np.zeros((0, 3)))

    def _find_rounded(self, clean: Array, given: object, start: int, stop: int) -> Located:
        """Locate a run of the points. They may be outside by `slack`, and by their own rounding."""
        x = self.to_unit(clean[start:stop])
        located = self._locator(x, self.slack)
        missed = np.flatnonzero(located.roots < 0)
        if len(missed):
            errors = self._single_errors(clean[start:stop], missed, given)
            if errors.any():
                rounded = errors.any(axis=1)
                errors = padded(errors[rounded] / self.scale, 3)
                _locate_rounded(self._locator, x, missed[rounded], errors, self.slack, located)
        return located

    def _single_errors(self, points: Array, rows: Array, given: object) -> Array:
        """How far single precision may have moved each coordinate in these rows of the points."""
        bounds = np.array(self.bounds)
        rounding = SINGLE * float(abs(bounds).max())
        is_fine = rounding <= COARSEST * self.diameter
        # The domain may be the rounded one, as a box between float32 corners is.
        if is_single(points, given) or (is_fine and (is_single(bounds) or is_printed_single(points))):
            return np.full((len(rows), self.ambient), rounding)
        chosen = points.take(rows, axis=0)
        return rounding * is_fine * (to_single(chosen) == chosen)

    def locate(self, points: ArrayLike, name: str, work: Callable[[Located], Any]) -> list[Any]:
        """Call `work` on runs of the located points, in threads. A point outside is an InputError that uses `name`."""
        clean = self.as_points(points, name)
        self._locator  # noqa: B018  Built here once, and not in each thread.

        def run(start: int, stop: int) -> Any:
            located = self._find_rounded(clean, points, start, stop)
            return work(located) if (located.roots >= 0).all() else None

        results = in_parallel(run, len(clean)) or [run(0, 0)]
        if any(result is None for result in results):
            rows = np.flatnonzero(~self.contains(points))
            point = clean[rows[0]]
            gap = math.dist(self.nearest(point[None])[0], point)
            advice = (
                self.dimension_advice(point)
                or "Check the units, or move such points inside with domain.nearest(points)."
            )
            raise InputError(
                f"{name} {format_point(point)} in row {rows[0]} is outside the domain by {gap:.3g}"
                f"{_and_others(len(rows))}. {advice}"
            )
        return results

    def contains(self, points: ArrayLike) -> Array:
        """Whether each point is in the domain, up to rounding."""
        clean, offsets = self.split_dropped(points)
        parts = in_parallel(lambda start, stop: self._find_rounded(clean, points, start, stop).roots >= 0, len(clean))
        inside = np.concatenate([np.zeros(0, bool), *parts])
        return inside & ~self._off_plane(offsets) if offsets.size else inside

    def admitted(self, points: ArrayLike, name: str) -> Array:
        """Checked points of the domain. If single precision has taken any outside, they are moved to the closest."""
        clean = self.as_points(points, name)
        gaps = self.locate(points, name, lambda located: located.distance.max(initial=0))
        return self.nearest(clean) if max(gaps) > self.slack else clean

    def nearest(self, points: ArrayLike) -> Array:
        """The closest point of the domain to each point."""
        clean = self.split_dropped(points)[0]
        found = self._each(clean, lambda x: np.column_stack(self.find(x)[2:]))
        return np.where(found[:, 3:] == 0, clean, self.from_unit(found))

    def boundary_distance(self, points: ArrayLike) -> Array:
        """The Euclidean distance of each point from the boundary, or inf where there is none."""
        clean, offsets = self.split_dropped(points)
        distance = self.scale * self._each(clean, lambda x: self.find_boundary(x).distance)
        return functools.reduce(np.hypot, offsets.T, distance)

    def triangulation(self, cells: int = 5000) -> tuple[Array, Array]:
        """The points and simplices of a mesh with at least this many cells, with its vertices on the geometry."""
        mesh = self.mesh.even(as_count(cells, "The number of cells", most=MAX_CELLS))
        return self.from_unit(mesh.points), mesh.cells.copy()

    def outline(self, cells: int = 5000) -> Array:
        """The boundary of `triangulation(cells)`.

        Parameters
        ----------
        cells
            The least number of cells of that mesh.

        Returns
        -------
        numpy.ndarray
            The corners of each piece, with the shape (pieces, dim, ambient).
        """
        points, simplices = self.triangulation(cells)
        facets = pair_facets(points, simplices)
        return points[facets.vertices[facets.boundary]]

    def plot(self, ax: Any = None) -> Any:
        """Draw the domain. What lies in space is shown on 3D axes, or in projection on flat ones.

        Parameters
        ----------
        ax
            Matplotlib axes. By default they are those of a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return draw_shape(self, ax)

    def quadrature(self, cells: int = 1000, order: int = 3) -> tuple[Array, Array]:
        """The points and weights of a Gauss rule with `order` points a direction, on at least this many cells."""
        mesh = self.mesh.even(as_count(cells, "The number of cells", most=MAX_CELLS))
        points, weights = gauss_rule(self.dim, as_count(order, "The order", most=40))
        x, _, volume = mesh.frames_on(np.arange(len(mesh)), points)
        return self.from_unit(x), volume * np.tile(weights, len(mesh)) * self.scale**self.dim


def _locate_rounded(locator: Locator, x: Array, rows: Array, errors: Array, slack: float, located: Located) -> None:
    """Fill in those `rows` of `located` that are outside by no more than the `errors` of their coordinates explain."""
    retried = locator(x[rows], slack + float(np.linalg.norm(errors, axis=1).max()))
    reached = np.flatnonzero(retried.roots >= 0)
    gaps = retried.distance[reached]
    normals = (x[rows[reached]] - retried.x[reached]) / gaps[:, None]
    kept = reached[gaps <= slack + (abs(normals) * errors[reached]).sum(axis=1)]
    for whole, part in zip(located, retried, strict=True):
        whole[rows[kept]] = part[kept]


def _and_others(count: int) -> str:
    return f", and so are {count - 1} more" if count > 1 else ""
