"""Tensor-product splines through values on a grid, and the choice of one that suits the values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...base.arrays import Array

if TYPE_CHECKING:
    from scipy.interpolate import NdBSpline

DEGREE = 5
"""With four continuous derivatives, the solver's cells need not follow the knots."""

_RESOLVED = 1e-3  # Exact values are smooth if a spline with half as many coefficients matches them to this share.
_NOISE = 1e-7  # Of the greatest value. Single precision leaves so much of a zero.
_FEWEST_NODES = 2 * (DEGREE + 1)  # Along an axis. Fewer cannot show that they are smooth.
_FEWEST_LEVELS = 16  # An image with fewer shades is a drawing, whose steps are meant.
MOST_INTERVALS = 64  # A rounded image that needs more has features of a few pixels, or noise.
_NODES_AN_INTERVAL = 4  # At least, so that least squares average the rounding away.
_BY_AXIS = " × "
_SAME_SIZE = 2.0  # A spline must also stay within this factor of the darkest pixels.


class Scheme(NamedTuple):
    """How values are joined. A spline without a number of `intervals` passes through them all.

    `interpolation` is "spline" or "linear", or one of them for each axis, as in "spline × linear".
    """

    interpolation: str
    intervals: int | None
    logarithmic: bool

    def is_linear_along(self, axis: int) -> bool:
        names = self.interpolation.split(_BY_AXIS)
        return names[axis % len(names)] == "linear"


def build(
    scheme: Scheme, values: Array, axes: Sequence[Array], lower: Array, upper: Array, halved: bool = False
) -> NdBSpline:
    """The function on the box, or its logarithm. `axes` are the places of the values.

    A `halved` spline has half as many intervals as there are values, along each axis.
    """
    from scipy.interpolate import NdBSpline, make_interp_spline, make_lsq_spline

    coefficients = np.log(values) if scheme.logarithmic else values
    knots = []
    degrees = []
    for axis, (nodes, low, high) in enumerate(zip(axes, lower, upper, strict=True)):
        degree = min(DEGREE, len(nodes) - 1)
        intervals = len(nodes) // 2 if halved else scheme.intervals
        rows = np.moveaxis(coefficients, axis, 0)
        if scheme.is_linear_along(axis):
            if nodes[0] > low:  # The outer half of a border pixel keeps its value.
                nodes = np.r_[low, nodes, high]
                rows = np.concatenate([rows[:1], rows, rows[-1:]])
            spline = make_interp_spline(nodes, rows, 1)
        elif intervals is None or intervals + degree >= len(nodes):
            spline = make_interp_spline(nodes, rows, degree)
        else:
            breaks = np.linspace(low, high, intervals + 1)
            spline = make_lsq_spline(nodes, rows, np.pad(breaks, degree, "edge"), degree)
        coefficients = np.moveaxis(spline.c, 0, axis)
        knots.append(spline.t)
        degrees.append(spline.k)
    return NdBSpline(tuple(knots), np.ascontiguousarray(coefficients), tuple(degrees))


def smooth_scheme(values: Array, axes: Sequence[Array], lower: Array, upper: Array, rounding: float) -> Scheme | None:
    """A spline, if the values are those of a smooth function, each off by no more than `rounding`."""

    def fitted(intervals: int | None, logarithmic: bool) -> Array:
        spline = build(Scheme("spline", intervals, logarithmic), values, axes, lower, upper, halved=intervals is None)
        at_nodes = _on_grid(spline, axes)
        return np.exp(at_nodes.clip(max=np.log(np.finfo(float).max))) if logarithmic else at_nodes

    nodes = min(values.shape)
    if nodes < _FEWEST_NODES:
        return None
    is_positive = bool(values.min() > 0)
    if not rounding:
        if is_positive and (abs(fitted(None, True) - values) <= _RESOLVED * values).all():
            return Scheme("spline", None, True)
        allowed = _RESOLVED * abs(values) + _NOISE * abs(values).max()
        at_nodes = fitted(None, False)
        is_smooth = (abs(at_nodes - values) <= allowed).all() and not _has_tail(values)
        return Scheme("spline", None, False) if is_smooth else None

    if not is_positive or len(np.unique(values)) < _FEWEST_LEVELS:
        return None
    most = min(MOST_INTERVALS, nodes // _NODES_AN_INTERVAL)
    for intervals in 2 ** np.arange(most.bit_length()):
        at_nodes = fitted(intervals, False)
        is_alike = (at_nodes < _SAME_SIZE * values) & (values < _SAME_SIZE * at_nodes)
        if (is_alike & (abs(at_nodes - values) <= rounding)).all():
            return Scheme("spline", int(intervals), False)
    return None


def scheme_by_axis(values: Array, axes: Sequence[Array], lower: Array, upper: Array) -> Scheme:
    """For values that are not smooth as a whole: a spline along each axis on which they are, and linear on the others.

    Only positive values qualify, since the spline of their logarithm cannot make them negative.
    """
    if not values.min() > 0:
        return Scheme("linear", None, False)
    levels = np.log(values)
    names = ["linear"] * values.ndim
    for axis in np.flatnonzero(np.array(values.shape) >= _FEWEST_NODES):
        trial = _BY_AXIS.join("spline" if other == axis else "linear" for other in range(values.ndim))
        fit = _on_grid(build(Scheme(trial, None, True), values, axes, lower, upper, halved=True), axes)
        if np.ptp(levels, axis=axis).max() > _RESOLVED >= abs(fit - levels).max():
            names[axis] = "spline"
    return Scheme(_BY_AXIS.join(names) if len(set(names)) > 1 else "linear", None, True)


def _has_tail(values: Array) -> bool:
    """Whether some value inside is so small that the ripples of a spline could make it negative."""
    inner = values[(slice(1, -1),) * values.ndim]
    return bool(inner.min() >= 0 and inner.min() < _NOISE * inner.max())


def _on_grid(spline: NdBSpline, axes: Sequence[Array]) -> Array:
    """The values at all nodes, one axis at a time."""
    from scipy.interpolate import BSpline

    values = spline.c
    for axis, nodes in enumerate(axes):
        values = BSpline(spline.t[axis], values, spline.k[axis], axis=axis)(nodes)
    return values
