"""What every domain can do."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, Immutable, as_count, as_finite, as_points, frozen
from ..base.compiled import in_parallel
from ..base.errors import InputError
from ..base.periodic import wrapped
from ..base.public import public
from ..base.rounding import SINGLE
from ..pictures.shapes import draw_shape
from .charts.atlas import Atlas
from .charts.locate import Located
from .charts.simplex import gauss_rule
from .charts.subdivision import Subdivision
from .frame import Frame
from .membership import Closest, flat_advice, outside_error, run_inside, search_rounded
from .meshing.facets import pair_facets

MAX_CELLS = 20_000_000
MAX_ORDER = 40

# How far outside a point may be, in unit coordinates. One on a curve or a surface is never exact, and has often been
# printed.
_SLACK = 2e-9
_SURFACE_SLACK = 2e-6
_ULPS = 8  # The roundings of a coordinate on its way into unit coordinates and back, with room to spare.
_SIZES = (1e-30, 1e30)  # The tenth power of such a size is still a float.
_FARTHEST = 1e100  # Coordinates are clipped here, so that squared distances stay finite.


@public
class Domain(Immutable):
    """A set Ω of dimension `dim` with `ambient` coordinates: a curve, a planar region, a surface or a solid.

    A `Box`, `Ball` or `Sphere` may have up to ten coordinates, and has a mesh up to three.

    Users make a `Box`, `Ball`, `Sphere`, `Polygon`, `Implicit`, `Mapped` or `Mesh`. A shape needs no mesh: it
    overrides `measure`, `closest`, `boundary_gaps` and `uniform_points`. Whatever it leaves out is answered by its
    `atlas`, if it has one.

    All computing is done in unit coordinates, (x − origin) / scale, so no result depends on units or position.

    Parameters
    ----------
    dim
        The intrinsic dimension.
    frame
        The origin and the scale, and a box that holds Ω.
    atlas
        The mesh, if Ω is given by one.
    rounding
        The uncertainty of its coordinates.
    dropped
        The constant last coordinates of a flat mesh.
    misfit
        The relative error of an atlas that only approximates Ω. It is a part of every reference's error estimate.
    periodic
        For a box, whether each axis has its two ends identified.

    Attributes
    ----------
    dim, ambient : int
        The intrinsic dimension, and the number of coordinates.
    dropped : tuple of float
        `ambient` does not count these. Points may be given with them or without, and are returned without.
    bounds, diameter
        The corners of a box that holds Ω, and the length of its diagonal.
    period : numpy.ndarray or None
        The period of each coordinate, and inf where there is none. It is None if no axis is periodic.

    Examples
    --------
    >>> circle = pr.Sphere([0, 0], 1)
    >>> circle.dim, circle.ambient, round(circle.measure, 6)
    (1, 2, 6.283185)
    """

    period: Array | None
    periodic: tuple[bool, ...]

    def __init__(
        self,
        dim: int,
        frame: Frame,
        atlas: Atlas | None = None,
        rounding: float = 0.0,
        dropped: Sequence[float] = (),
        misfit: float = 0.0,
        periodic: Sequence[bool] = (),
    ) -> None:
        if not _SIZES[0] < frame.scale < _SIZES[1]:
            raise InputError(f"The domain has a size of {2 * frame.scale:.3g}, outside 1e-30 to 1e30. Use other units.")
        lower, upper = frame.bounds
        self.dim = dim
        self.ambient = len(frame.origin)
        self.dropped = tuple(dropped)
        self.origin = frozen(frame.origin)
        self.scale = float(frame.scale)
        self.bounds = (frozen(lower), frozen(upper))
        self.diameter = float(np.linalg.norm(upper - lower))
        self.misfit = float(misfit)
        self.periodic = tuple(map(bool, periodic)) or (False,) * self.ambient
        self.period = frozen(np.where(self.periodic, upper - lower, math.inf)) if any(self.periodic) else None
        self._given_atlas = atlas and atlas.glued(self.unit_period)
        self._rounding = float(rounding)

        self.uncertainty = rounding / frame.scale + _ULPS * frame.rounding  # Of a position, in unit coordinates.
        self.slack = (_SLACK if self.dim == self.ambient else _SURFACE_SLACK) + self.uncertainty

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "atlas"}

    def __repr__(self) -> str:
        cells = f", {len(self.atlas.cells)} cells" if self.has_mesh else ""
        return f"{type(self).__name__}(dim={self.dim}{cells}, measure={self.measure:.6g})"

    # What a shape states. Its mesh answers for it by default.

    @functools.cached_property
    def measure(self) -> float:
        """|Ω|: the length, area or volume."""
        return float(self.atlas.measure(self.ambient) * self.scale**self.dim)

    def closest(self, x: Array, reach: float = math.inf) -> Closest:
        """The point y of Ω that minimises |x − y|, and that distance, all in unit coordinates.

        Parameters
        ----------
        x
            Points as `to_unit` gives them.
        reach
            Of a point that is farther than this, it is enough to say so by any larger distance.

        Returns
        -------
        Closest
        """
        found = self.find(x, reach)
        return Closest(found.x, found.distance)

    def boundary_gaps(self, x: Array) -> Array:
        """dist(x, ∂Ω) in unit coordinates, which is inf if there is no boundary.

        Parameters
        ----------
        x
            Points as `to_unit` gives them.

        Returns
        -------
        numpy.ndarray
        """
        if self.period is None:
            return self.find_boundary(x).distance
        return self._gaps_to_walls(x)

    def _gaps_to_walls(self, x: Array) -> Array:
        """`boundary_gaps` of a box."""
        has_walls = ~np.array(self.periodic)
        lower, upper = self.to_unit(np.array(self.bounds))[:, : self.ambient][:, has_walls]
        between = x[:, : self.ambient][:, has_walls]
        depths = np.minimum(between - lower, upper - between)
        outside = np.linalg.norm(np.minimum(depths, 0), axis=1)
        return np.where(outside > 0, outside, depths.min(axis=1, initial=math.inf))

    def uniform_points(self, count: int, rng: np.random.Generator) -> Array:
        """Independent points with the density 1 / |Ω|. `Problem.sample` uses them if there is no mesh to draw on.

        Parameters
        ----------
        count
            The number of points.
        rng
            The source of randomness.

        Returns
        -------
        numpy.ndarray
            Of shape (count, ambient), in the user's coordinates.
        """
        raise InputError(f"A {type(self).__name__} draws no points itself. Use Problem.sample.")

    @property
    def has_mesh(self) -> bool:
        """Whether there is an `atlas`. Asking does not make it."""
        return self._given_atlas is not None

    @functools.cached_property
    def atlas(self) -> Atlas:
        """The first mesh of Ω with its exact maps. A shape makes it on first use."""
        self.require_mesh("This")
        assert self._given_atlas is not None
        return self._given_atlas

    def require_mesh(self, subject: str, remedy: str = "") -> None:
        """Raise an InputError unless the domain has a mesh.

        Parameters
        ----------
        subject
            What needs one, as the start of a sentence.
        remedy
            What to do instead.
        """
        if not self.has_mesh:
            remedy = remedy or "It can be sampled, and graphs on it can be compared with solve or Reference.exact."
            raise InputError(
                f"{subject} needs a mesh, and a {type(self).__name__} with {self.ambient} coordinates has none. "
                + remedy
            )

    @property
    def unit_period(self) -> Array | None:
        """`period` in unit coordinates, with as many entries as `to_unit` gives."""
        if self.period is None:
            return None
        return np.pad(self.period / self.scale, (0, max(3 - self.ambient, 0)), constant_values=math.inf)

    def into_box(self, x: Array) -> Array:
        """Points in unit coordinates, moved by whole periods into the box. The upper end of an axis goes to the lower.

        Parameters
        ----------
        x
            Points as `to_unit` gives them. Without a period they are returned as they are.

        Returns
        -------
        numpy.ndarray
        """
        period = self.unit_period
        if period is None:
            return x
        lower, upper = self.to_unit(np.array(self.bounds))
        is_at_end = (x == upper) & np.isfinite(period)  # By rounding, that need not be lower + period.
        return wrapped(np.where(is_at_end, lower, x), lower, period)

    # Points.

    def contains(self, points: ArrayLike) -> Array:
        """Whether x ∈ Ω, up to the rounding of x.

        Parameters
        ----------
        points
            Of shape (n, ambient).

        Returns
        -------
        numpy.ndarray
            n truth values.

        Examples
        --------
        >>> pr.Ball([0, 0], 1).contains([[0.6, 0.8], [0.8, 0.8]])
        array([ True, False])
        """
        clean, offsets = self.split_dropped(points)

        def are_inside(start: int, stop: int) -> Array:
            return search_rounded(self, self.closest, clean[start:stop], points)[1]

        inside = np.concatenate([np.zeros(0, bool), *in_parallel(are_inside, len(clean))])
        return inside & ~self._is_off_plane(offsets) if offsets.size else inside

    def nearest(self, points: ArrayLike) -> Array:
        """The point y of Ω that minimises |x − y|. A point of Ω is returned as it is.

        Parameters
        ----------
        points
            The points x, of shape (n, ambient).

        Returns
        -------
        numpy.ndarray
            Of shape (n, ambient).

        Examples
        --------
        >>> pr.Sphere([0, 0], 1).nearest([[3, 4]])
        array([[0.6, 0.8]])
        """
        clean = self.split_dropped(points)[0]
        # Stored studies know a label that was moved inside by its every bit, and those bits are the mesh's.
        search = self.find if self.has_mesh else self.closest

        def project(start: int, stop: int) -> Array:
            run = clean[start:stop]
            found = search(self.to_unit(run))
            return np.where(found.distance[:, None] == 0, run, self.from_unit(found.x))

        return np.concatenate([clean[:0], *in_parallel(project, len(clean))])

    def boundary_distance(self, points: ArrayLike) -> Array:
        """The Euclidean distance dist(x, ∂Ω), which is inf if there is no boundary.

        Parameters
        ----------
        points
            Of shape (n, ambient), inside or outside.

        Returns
        -------
        numpy.ndarray
            n distances.

        Examples
        --------
        >>> pr.Box([0, 0], [2, 1]).boundary_distance([[1, 0.25], [3, 0.5]]).round(12)
        array([0.25, 1.  ])
        """
        clean, offsets = self.split_dropped(points)
        parts = in_parallel(lambda start, stop: self.boundary_gaps(self.to_unit(clean[start:stop])), len(clean))
        in_plane = self.scale * np.concatenate([np.zeros(0), *parts])
        return functools.reduce(np.hypot, offsets.T, in_plane)

    def admitted(self, points: ArrayLike, name: str) -> Array:
        """Checked points of Ω. If single precision has taken any outside, they are moved to the closest.

        Parameters
        ----------
        points
            Of shape (n, ambient).
        name
            What to call a point that is refused, such as "The source point".

        Returns
        -------
        numpy.ndarray
        """
        clean = self.as_points(points, name)
        gaps = run_inside(self, self.closest, points, name, lambda found: found.distance.max(initial=0))
        return self.nearest(clean) if max(gaps) > self.slack else clean

    def as_points(self, points: ArrayLike, name: str = "The point") -> Array:
        """Checked points. They may lie outside Ω, but not off the plane of a flat mesh.

        Parameters
        ----------
        points
            With the `dropped` coordinates or without.
        name
            What to call a point that is refused.

        Returns
        -------
        numpy.ndarray
            Of shape (n, ambient).
        """
        clean, offsets = self.split_dropped(points, name + "s")
        if offsets.size and len(rows := np.flatnonzero(self._is_off_plane(offsets))):
            offset = offsets[rows[0]]
            point = np.append(clean[rows[0]], offset + self.dropped[: len(offset)])
            raise outside_error(name, point, rows, math.hypot(*offset), flat_advice(self))
        return clean

    def split_dropped(self, points: ArrayLike, name: str = "The points") -> tuple[Array, Array]:
        """Checked points, split into their first `ambient` coordinates and the rest.

        A point beyond an end of a periodic axis is replaced by its copy in the box.

        Parameters
        ----------
        points
            With the `dropped` coordinates or without.
        name
            What to call them if they are refused.

        Returns
        -------
        points : numpy.ndarray
            Of shape (n, ambient).
        offsets : numpy.ndarray
            How far the further coordinates are from `dropped`.
        """
        width = self.ambient
        if self.dropped:
            shape = as_finite(points, name).shape
            is_one_point = len(shape) == 1 and self.ambient > 1
            if (len(shape) == 2 or is_one_point) and 0 < shape[-1] - self.ambient <= len(self.dropped):
                width = shape[-1]
        whole = as_points(points, name, width)
        offsets = whole[:, self.ambient :] - self.dropped[: width - self.ambient]
        return np.ascontiguousarray(self._wrapped(whole[:, : self.ambient])), offsets

    def _wrapped(self, points: Array) -> Array:
        """A point at the upper end of an axis stays there, so that a picture or a grid keeps its last row."""
        if self.period is None:
            return points
        lower, upper = self.bounds
        return np.where((lower <= points) & (points <= upper), points, wrapped(points, lower, self.period))

    def _is_off_plane(self, offsets: Array) -> Array:
        """Whether each point misses the dropped coordinates by more than rounding."""
        constants = np.array(self.dropped[: offsets.shape[1]])
        rounding = self._rounding + SINGLE * abs(constants)
        return np.asarray((abs(offsets) > _SURFACE_SLACK * self.scale + rounding).any(axis=1))

    def scattered(self, count: int) -> Array:
        """Points all over Ω and in general position, at which to try a function. They are the same at each call.

        Parameters
        ----------
        count
            The number of points.

        Returns
        -------
        numpy.ndarray
            Of shape (count, ambient).
        """
        if self._given_atlas is None:
            return self.uniform_points(count, np.random.default_rng(0))
        return self.from_unit(self.mesh.frames(*self.atlas.spread(count)).x)

    def to_unit(self, points: Array) -> Array:
        """The unit coordinates (x − origin) / scale.

        Parameters
        ----------
        points
            Of shape (n, ambient).

        Returns
        -------
        numpy.ndarray
            With zeros appended, if there are fewer than three columns.
        """
        x = np.zeros((len(points), max(self.ambient, 3)))
        for axis in range(self.ambient):
            offsets = (points[:, axis] - self.origin[axis]).clip(-_FARTHEST, _FARTHEST)
            np.divide(offsets, self.scale, out=x[:, axis])
        return x

    def from_unit(self, x: Array) -> Array:
        """origin + scale · x, kept within `bounds`. For points of Ω it is the inverse of `to_unit`.

        Parameters
        ----------
        x
            Unit coordinates.

        Returns
        -------
        numpy.ndarray
            Of shape (n, ambient).
        """
        lower, upper = self.bounds
        rows = np.multiply(x.T[: self.ambient], self.scale, order="C")
        rows += self.origin[:, None]
        return rows.clip(lower[:, None], upper[:, None], out=rows).T

    # What needs a mesh.

    def triangulation(self, cells: int = 5000) -> tuple[Array, Array]:
        """A conforming mesh of flat simplices of about one size, whose vertices lie in Ω.

        Parameters
        ----------
        cells
            The least number of cells.

        Returns
        -------
        points : numpy.ndarray
            Of shape (vertices, ambient).
        simplices : numpy.ndarray
            The vertices of each cell, of shape (cells, dim + 1).

        Examples
        --------
        >>> points, simplices = pr.Box([0], [1]).triangulation(4)
        >>> points.shape, simplices.shape
        ((5, 1), (4, 2))
        """
        mesh = self._even_mesh(cells)
        return self.from_unit(mesh.points), mesh.cells.copy()

    def outline(self, cells: int = 5000) -> Array:
        """∂Ω and any seams, as the boundary of `triangulation(cells)`.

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

    def quadrature(self, cells: int = 1000, order: int = 3) -> tuple[Array, Array]:
        """A Gauss rule ∫f dx ≈ Σ wᵢ f(xᵢ) on the exact geometry.

        Parameters
        ----------
        cells
            The least number of cells.
        order
            The number of points along each direction of a cell. On flat cells the rule is exact to degree 2·order − 1.

        Returns
        -------
        points : numpy.ndarray
            The xᵢ, of shape (n, ambient).
        weights : numpy.ndarray
            The wᵢ.

        Examples
        --------
        >>> points, weights = pr.Box([0, 0], [1, 2]).quadrature()
        >>> round(float(weights @ points[:, 1] ** 3), 12)
        4.0
        """
        mesh = self._even_mesh(cells)
        points, weights = gauss_rule(self.dim, as_count(order, "The order", most=MAX_ORDER))
        all_points = np.empty((len(mesh), len(weights), self.ambient))
        all_weights = np.empty((len(mesh), len(weights)))

        def fill(run: Array) -> None:
            x, _, volume = mesh.frames_on(run, points)
            all_points[run] = self.from_unit(x).reshape(len(run), len(weights), -1)
            all_weights[run] = volume.reshape(len(run), -1) * weights * self.scale**self.dim

        mesh.in_chunks(fill, len(weights))
        return all_points.reshape(-1, self.ambient), all_weights.ravel()

    def _even_mesh(self, cells: int) -> Subdivision:
        self.require_mesh("A triangulation, an outline or a Gauss rule", "Problem.quadrature gives a rule without one.")
        return self.mesh.even(as_count(cells, "The number of cells", most=MAX_CELLS))

    def plot(self, ax: Any = None) -> Any:
        """Draw the domain. What lies in space is shown on 3D axes, or in projection on flat ones.

        With more than three coordinates, it shows the section through its centre along the first two axes.

        Parameters
        ----------
        ax
            Matplotlib axes. By default they are those of a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return draw_shape(self, ax)

    @property
    def mesh(self) -> Subdivision:
        """The cells of the first mesh, which are called roots, in unit coordinates."""
        return self.atlas.mesh

    @property
    def boundary_facets(self) -> tuple[Array, Array]:
        """The facets on ∂Ω: the root of each, and the number of the root's vertex opposite to it."""
        return self.atlas.boundary_facets

    @property
    def boundary_vertices(self) -> Array:
        """The ascending vertices of each of `boundary_facets`."""
        return self.atlas.boundary_vertices

    def find(self, x: Array, reach: float = math.inf) -> Located:
        """The closest point of Ω, with its root and its barycentric coordinates there.

        Parameters
        ----------
        x
            Unit coordinates.
        reach
            A point that is farther than this gets the root −1.

        Returns
        -------
        Located
        """
        return self.atlas.locator(x, reach)

    def find_boundary(self, x: Array, reach: float = math.inf) -> Located:
        """The closest point of ∂Ω, with its place among `boundary_facets` as the root.

        Parameters
        ----------
        x, reach
            As for `find`.

        Returns
        -------
        Located
        """
        return self.atlas.find_boundary(x, reach)

    def locate(self, points: ArrayLike, name: str, work: Callable[[Located], Any]) -> list[Any]:
        """Find points of Ω in the roots, and work on runs of them in threads.

        Parameters
        ----------
        points
            In the user's coordinates.
        name
            What to call a point that is refused because it is outside.
        work
            Is called with the `Located` of each run.

        Returns
        -------
        list
            What `work` returned for each run.
        """
        return run_inside(self, self.atlas.locator, points, name, work)

    def to_arrays(self) -> dict[str, Any]:
        """Everything that defines the geometry.

        Returns
        -------
        dict
            The frame, the atlas, the rounding and the misfit, and `periodic` if any axis is. A shape with more than
            three coordinates gives its name as `shape`, and the arguments that make it.
        """
        self.require_mesh("Saving or hashing a domain")
        frame = {"origin": self.origin, "scale": self.scale, "bounds": np.array(self.bounds)}
        seams = {} if self.period is None else {"periodic": np.array(self.periodic)}
        return {**frame, **self.atlas.to_arrays(), "rounding": self._rounding, "misfit": self.misfit, **seams}

    @staticmethod
    def from_arrays(arrays: dict[str, Any], dropped: Sequence[float] = ()) -> Domain:
        """The inverse of `to_arrays`.

        Parameters
        ----------
        arrays
            What `to_arrays` gave.
        dropped
            The constant last coordinates of a flat mesh.

        Returns
        -------
        Domain
        """
        if "shape" in arrays:
            from .shapes.meshless import shape_from_arrays

            return shape_from_arrays(arrays)
        frame = Frame(arrays["origin"], arrays["scale"], arrays["bounds"])
        atlas = Atlas(arrays["points"], arrays["cells"], arrays["control"], arrays["planes"])
        return Domain(
            atlas.dim, frame, atlas, arrays["rounding"], dropped, arrays["misfit"], arrays.get("periodic", ())
        )

    @property
    def frame(self) -> Frame:
        """The origin, the scale and the bounds together."""
        return Frame(self.origin, self.scale, np.array(self.bounds))

    def with_atlas(self, atlas: Atlas) -> Domain:
        """The same set in the same unit coordinates, with other roots.

        Parameters
        ----------
        atlas
            It must cover Ω up to rounding.

        Returns
        -------
        Domain
        """
        return Domain(self.dim, self.frame, atlas, self._rounding, self.dropped, self.misfit, self.periodic)

    def same_as(self, other: Domain) -> bool:
        """Whether the two have the same geometry on the same mesh, in every bit.

        Parameters
        ----------
        other
            Another domain.

        Returns
        -------
        bool
        """
        if self.periodic != other.periodic:
            return False
        return all(map(np.array_equal, self.to_arrays().values(), other.to_arrays().values()))
