"""A density from values on a regular grid, or from an image."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, Immutable, as_count, as_finite, as_positive, format_point, frozen
from ...base.errors import InputError
from ...base.names import excerpt, suggest
from ...base.public import public
from ...geometry.domain import Domain
from ...io.files import PathLike
from ...io.reading import input_file
from .images import read_array, read_image
from .splines import Scheme, build, scheme_by_axis, smooth_scheme

INTERPOLATIONS = ("spline", "linear")

_MOST_LANDMARKS = 1000  # Every fit is checked at each of them.
_STRAIGHT = 1e-13  # Of the greatest value. A second difference below this is rounding, and no kink.


@public
class GridDensity(Immutable):
    """A density from its values on a regular grid over a box that holds the domain.

    Smooth values are joined by a spline of degree 5, and any others linearly along each axis. Where all are positive
    that is done to log ρ, unless the spline is fitted by least squares.

    Parameters
    ----------
    values
        An array with one axis for each coordinate, so that `values[i, j]` is ρ(xᵢ, yⱼ).
    lower, upper
        The corners of the box. The first and last values along an axis lie on its sides.
    pixels
        Whether the values lie at the centres of equal cells that fill the box, as those of a histogram do.
    interpolation
        "spline" or "linear". By default it is chosen from the values.
    intervals
        Smooths the values, by the least-squares spline with this many pieces along each axis.
    rounding
        How far each value may be off. If a spline of few pieces comes so close to all, the coarsest one is taken.

    Attributes
    ----------
    interpolation, intervals
        As given, or as they were chosen. Values that are smooth along some axes only get "spline × linear" or the like.

    Examples
    --------
    >>> x = np.linspace(0, 1, 33)
    >>> density = pr.GridDensity(1 + np.outer(x, x**2), [0, 0], [1, 1])
    >>> density.interpolation, density([[0.3, 0.7]]).round(6)
    ('spline', array([1.147]))
    """

    def __init__(
        self,
        values: ArrayLike,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        pixels: bool = False,
        interpolation: str | None = None,
        intervals: int | None = None,
        rounding: float = 0.0,
    ) -> None:
        self.values = frozen(np.array(as_finite(values, "The values of the density")))
        self.lower = frozen(np.array(as_finite(lower, "The lower corner"), ndmin=1))
        self.upper = frozen(np.array(as_finite(upper, "The upper corner"), ndmin=1))
        self.pixels = bool(pixels)
        shape = self.values.shape
        if not (self.lower.shape == self.upper.shape == (len(shape),) and (self.lower < self.upper).all()):
            raise InputError(
                f"Values of shape {shape} need a box with lower < upper in {len(shape)} coordinates, not "
                f"{format_point(self.lower)} and {format_point(self.upper)}. Give one axis for each coordinate."
            )
        if min(shape) < 2:
            raise InputError(f"A grid needs at least two values along each axis, but has the shape {shape}.")
        self._scheme = self._chosen(interpolation, intervals, as_positive(rounding, "The rounding", zero=True))
        self.interpolation = self._scheme.interpolation
        self.intervals = self._scheme.intervals

    def _chosen(self, interpolation: str | None, intervals: int | None, rounding: float) -> Scheme:
        if interpolation not in (None, *INTERPOLATIONS):
            raise InputError(
                f"Unknown interpolation {excerpt(interpolation)}. {suggest(interpolation, INTERPOLATIONS)}"
            )
        is_positive = bool(self.values.min() > 0)
        if intervals is not None:
            if interpolation == "linear":
                raise InputError("Only a spline has a number of intervals. Leave out either that or the interpolation.")
            return Scheme("spline", as_count(intervals, "The number of intervals"), False)
        if interpolation == "linear":
            return Scheme("linear", None, is_positive)
        smooth = smooth_scheme(self.values, self._axes, self.lower, self.upper, rounding)
        if smooth is None and interpolation is None and not rounding:
            return scheme_by_axis(self.values, self._axes, self.lower, self.upper)
        return smooth or Scheme(interpolation or "linear", None, is_positive)

    @classmethod
    def read(
        cls,
        path: PathLike,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        black: float | None = None,
        white: float | None = None,
        **options: Any,
    ) -> GridDensity:
        """The density in an image, or in a .npy file of `values`.

        An image fills the box as it is shown, with x to the right and y upwards. ρ is linear in its grey, which may
        be off by one level.

        Parameters
        ----------
        path
            A .npy file, or an image that Pillow reads, in shades of grey or in two colours, of which the darker
            counts as black and the other as white.
        lower, upper
            The corners of the box.
        black, white
            The density at those two shades, which an image needs unless its pixels are floats, or signed or 32-bit
            integers. Those are the density's values.
        **options
            As for `GridDensity`.

        Returns
        -------
        GridDensity
        """
        file = input_file(path)
        try:
            brightest = None
            if file.suffix.lower() == ".npy":
                values = read_array(file)
            else:
                rows, brightest = read_image(file)
                values = rows[::-1].T
                options.setdefault("pixels", True)
            if brightest is not None:
                if black is None or white is None:
                    raise InputError("An image needs `black` and `white`, the densities at those shades. Give both.")
                black = as_positive(black, "The density at black", zero=True)
                white = as_positive(white, "The density at white", zero=True)
                values = black * (1 - values / brightest) + white * (values / brightest)
                options.setdefault("rounding", abs(white - black) / brightest)
            elif black is not None or white is not None:
                raise InputError("It holds the values themselves, and no shades. Leave out `black` and `white`.")
            return cls(values, lower, upper, **options)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None

    def __call__(self, points: ArrayLike) -> Array:
        """The density, not normalised.

        Parameters
        ----------
        points
            Points of the box, of shape (n, d).

        Returns
        -------
        numpy.ndarray
            n values.
        """
        values = self._spline(np.clip(points, self.lower, self.upper))
        return np.exp(values) if self._scheme.logarithmic else values

    def __repr__(self) -> str:
        pieces = f" of {self.intervals} intervals" if self.intervals else ""
        return f"<{' × '.join(map(str, self.values.shape))} values, {self.interpolation}{pieces}>"

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key not in ("_spline", "_axes")}

    def to_arrays(self) -> dict[str, Any]:
        """Everything that defines it.

        Returns
        -------
        dict
            The values, their box and how they are joined.
        """
        grid = {"values": self.values, "lower": self.lower, "upper": self.upper, "pixels": self.pixels}
        return grid | self._scheme._asdict()

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> GridDensity:
        """The inverse of `to_arrays`. Nothing is chosen again.

        Parameters
        ----------
        arrays
            What `to_arrays` gave.

        Returns
        -------
        GridDensity
        """
        density = cls(
            arrays["values"], arrays["lower"], arrays["upper"], pixels=arrays["pixels"], interpolation="linear"
        )
        scheme = Scheme(*(arrays[key] for key in Scheme._fields))
        vars(density).update(_scheme=scheme, interpolation=scheme.interpolation, intervals=scheme.intervals)
        return density

    def landmarks_in(self, domain: Domain) -> Array:
        """The nodes at which the values bend most. The grid must cover the domain.

        Parameters
        ----------
        domain
            That of the problem.

        Returns
        -------
        numpy.ndarray
            Of shape (n, d).
        """
        if domain.ambient != len(self.lower):
            raise InputError(
                f"The density has values of shape {self.values.shape}, but the domain has {domain.ambient} "
                "coordinates. Give one axis for each."
            )
        # The bounds of a curved domain may be loose.
        points = domain.triangulation()[0] if domain.has_mesh else np.array(domain.bounds)
        is_outside = (abs(points - points.clip(self.lower, self.upper)) > domain.slack * domain.scale).any(axis=1)
        if is_outside.any():
            raise InputError(
                f"The density's grid, from {format_point(self.lower)} to {format_point(self.upper)}, does not reach "
                f"the point {format_point(points[is_outside.argmax()])} of the domain. Let it cover the domain."
            )
        bends = sum(self._bends(axis) for axis in range(self.values.ndim)).ravel()  # type: ignore[union-attr]
        count = min(_MOST_LANDMARKS, len(bends) - 1)
        sharpest = np.append(np.argpartition(-bends, count)[:count], self.values.argmin())
        indices = np.unravel_index(np.unique(sharpest), self.values.shape)
        return np.column_stack([nodes[index] for nodes, index in zip(self._axes, indices, strict=True)])

    def kinks(self, axis: int) -> tuple[list[Array], Array]:
        """Where the slope along an axis jumps.

        Parameters
        ----------
        axis
            The number of a coordinate.

        Returns
        -------
        nodes : list of numpy.ndarray
            The places of the grid's lines along each axis, from side to side of the box.
        is_kink : numpy.ndarray
            Whether it does at each node of that grid. A spline has no kinks.
        """
        is_kink = self._bends(axis) > _STRAIGHT * abs(self._levels).max()
        is_kink &= self._scheme.is_linear_along(axis)
        smooth = tuple(other for other in range(self.values.ndim) if not self._scheme.is_linear_along(other))
        is_kink |= is_kink.any(axis=smooth, keepdims=True)  # A spline carries a kink all along its axis.
        nodes = self._axes
        if self.pixels:
            nodes = [np.r_[low, inner, high] for low, inner, high in zip(self.lower, nodes, self.upper, strict=True)]
            is_kink = np.pad(is_kink, 1, "edge")
        np.moveaxis(is_kink, axis, 0)[[0, -1]] = False
        return nodes, is_kink

    @property
    def _levels(self) -> Array:
        return np.log(self.values) if self._scheme.logarithmic else self.values

    def _bends(self, axis: int) -> Array:
        """The sizes of the second differences, with the values held constant beyond the ends."""
        levels = self._levels
        return abs(np.diff(levels, 2, axis, prepend=levels.take([0], axis), append=levels.take([-1], axis)))

    @functools.cached_property
    def _axes(self) -> list[Array]:
        sides = zip(self.lower, self.upper, self.values.shape, strict=True)
        if self.pixels:
            return [np.linspace(low, high, 2 * count + 1)[1::2] for low, high, count in sides]
        return [np.linspace(low, high, count) for low, high, count in sides]

    @functools.cached_property
    def _spline(self) -> Any:
        return build(self._scheme, self.values, self._axes, self.lower, self.upper)
