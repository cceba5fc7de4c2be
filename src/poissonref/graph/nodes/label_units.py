"""The refusal of labels that are in other units than the nodes. Their nearest nodes would give a wrong solution."""

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, format_point
from ...base.errors import InputError
from ...base.given_period import describe_period, is_same_period
from ...base.periodic import periodic_axes, shortest
from ...problem.problem import Problem
from .places import SAMPLE, Places, bounding_box, diagonal, with_constants

FEW = 10
"""A cloud of few nodes falls short of its domain, by about this many diameters over n."""

TINY = 0.02
"""Labels within this share of the cloud's size from the origin may be in units 50 times as large, or more."""

SHRUNK = 0.5
"""A sample spans more than this share of the middle half of its density."""


def as_labels(places: Places, points: ArrayLike) -> Array:
    """Points that are near enough to go to their nearest nodes, or node indices if the graph has no coordinates."""
    if places.points is None:
        return places.nearest(points)
    labels = places.as_points(points)
    if not len(labels):
        return labels
    row = _far_label(places, labels)
    if row is not None:
        raise _other_units(places, f"The label {format_point(labels[row])} in row {row} is far outside the nodes")
    if _have_shrunk(places, labels):
        spread = diagonal(bounding_box(labels))
        raise _other_units(
            places, f"The labels span only {spread:.3g}, and all go to one node at the edge of the nodes"
        )
    return labels


def require_same_region(places: Places, problem: Problem) -> None:
    """Raise if the nodes are in other units than the problem. Its labels are in its domain, and may lie anywhere."""
    domain = problem.domain
    if places.points is None:
        return
    further = places.points.shape[1] - domain.ambient
    if not 0 <= further <= len(domain.dropped):
        return  # The sources themselves are refused.
    _require_same_period(places, domain.period, further)
    corners = with_constants(np.array(domain.bounds), domain.dropped[:further])
    labels = with_constants(problem.sources.points.reshape(-1, domain.ambient), domain.dropped[:further])
    is_beyond = np.median(_gaps(places.some_points(), corners, places.period)) > domain.diameter
    if is_beyond or (_far_label(places, labels) is not None and _is_shrunk_sample(places, problem)):
        reach = f"{format_point(corners[0])} to {format_point(corners[1])}"
        raise _other_units(places, f"The problem and its labels lie in a domain from {reach}, far from the nodes")


def _require_same_period(places: Places, period: Array | None, further: int) -> None:
    """Raise unless the nodes have the domain's period. They may have `further` coordinates, which have none."""
    if period is not None:
        period = np.append(period, np.full(further, np.inf))
    if not is_same_period(places.period, period):
        raise InputError(
            f"The problem's domain has {describe_period(period)} and the graph has {describe_period(places.period)}, "
            "so their distances differ. Build the graph with period=problem.domain.period."
        )


def _far_label(places: Places, labels: Array) -> int | None:
    """The first label that is further from the cloud's box than that is wide. A sparse tail does not reach so far."""

    def beyond(box: Array) -> Array:
        return _gaps(labels, box, places.period) > diagonal(box) * (1 + FEW / places.n) + places.reach

    if not beyond(bounding_box(places.some_points())).any():
        return None
    far = beyond(places.box())
    return int(far.argmax()) if far.any() else None


def _have_shrunk(places: Places, labels: Array) -> bool:
    """Whether distinct labels huddle at the origin, which is not inside the cloud, and share one node."""
    if abs(labels).max() > TINY * abs(places.some_points()).max() or not np.ptp(labels, axis=0).any():
        return False
    lower, upper = places.box()
    margin = TINY * (upper - lower)
    around_origin = (lower + margin <= 0) & (upper - margin >= 0)
    around_origin[periodic_axes(places.period)] = True  # The ends of a period are no edge.
    return not around_origin.all() and not np.ptp(places.nearest(labels))


def _is_shrunk_sample(places: Places, problem: Problem) -> bool:
    """Whether the cloud is too small to be a sample. That of a peaked density is small, and far from most labels."""
    quartiles = np.quantile(problem.sample(SAMPLE), [0.25, 0.75], axis=0)
    return places.n >= FEW and diagonal(places.box()) < SHRUNK * diagonal(quartiles)


def _other_units(places: Places, fault: str) -> InputError:
    lower, upper = map(format_point, places.box())
    return InputError(
        f"{fault}, which reach from {lower} to {upper}. Give the labels and the nodes in the same units, with the "
        "same origin and order of coordinates."
    )


def _gaps(points: Array, box: Array, period: Array | None) -> Array:
    """The distance of each point from the box, or from its nearest copy."""
    if period is not None:
        points = box.mean(axis=0) + shortest(points - box.mean(axis=0), period)
    return np.hypot.reduce(abs(points - points.clip(box[0], box[1])), axis=1)
