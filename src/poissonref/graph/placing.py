"""Points that are given to a graph: their coordinates, and the refusal of labels that cannot belong to its nodes.

Each label goes to its nearest node, however far that is. Labels in other units would give a solution without meaning.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, as_finite, as_points, format_point
from ..base.errors import InputError
from ..problem.problem import Problem

if TYPE_CHECKING:
    from .network import Network

_FLAT = 2e-6  # A coordinate that varies by less than this share of the cloud's size is constant, as on a surface.
_SAMPLE = 256  # So many nodes settle the usual case, without a pass over all of them.
_FEW = 10  # A cloud of few nodes falls short of its domain, by about this many diameters over n.
_TINY = 0.02  # Labels within this share of the cloud's size from the origin may be in units 50 times as large, or more.
_SHRUNK = 0.5  # A sample spans more than this share of the middle half of its density.


def in_coordinates_of(nodes: Array, points: ArrayLike) -> Array:
    """The points, with as many coordinates as the nodes. A constant last coordinate may be on one side only.

    A flat mesh has its points with three coordinates, and its samples with two. Either goes with either.
    """
    given = as_finite(points, "The points")
    width = nodes.shape[1]
    if given.ndim == 2 and given.size and given.shape[1] != width and max(given.shape[1], width) <= 3:
        tolerance = _FLAT * _diameter(_box(_sample(nodes)))
        if given.shape[1] < width:
            constants = nodes[:, given.shape[1] :]
            if np.ptp(constants, axis=0).max() <= tolerance:
                return _padded(given, constants[0])
        else:
            constants = given[:, width:]
            level = constants[0] if len(given) > 1 else 0.0  # One point alone is constant in every coordinate.
            if abs(constants - level).max() <= tolerance:
                return np.ascontiguousarray(given[:, :width])
    return as_points(given, "The points", width)


def require_near(graph: "Network", labels: Array) -> None:
    """Raise if labels lie far outside the cloud, or have shrunk to one spot at its edge."""
    if graph.points is None or not len(labels):
        return
    row = _far_label(graph, labels)
    if row is not None:
        raise _other_units(graph, f"The label {format_point(labels[row])} in row {row} is far outside the nodes")
    if _have_shrunk(graph, labels):
        spread = _diameter(_box(labels))
        raise _other_units(graph, f"The labels span only {spread:.3g}, and all go to one node at the edge of the nodes")


def require_same_region(graph: "Network", problem: Problem) -> None:
    """Raise if the nodes are in other units than the problem. Its labels are in its domain, and may lie anywhere."""
    domain = problem.domain
    if graph.points is None or not domain.ambient <= graph.points.shape[1] <= domain.ambient + len(domain.dropped):
        return  # The sources themselves are refused.
    dropped = domain.dropped[: graph.points.shape[1] - domain.ambient]
    corners = _padded(np.array(domain.bounds), dropped)
    labels = _padded(problem.sources.points.reshape(-1, domain.ambient), dropped)
    is_beyond = np.median(_gaps(_sample(graph.points), corners)) > domain.diameter
    if is_beyond or (_far_label(graph, labels) is not None and _is_shrunk_sample(graph, problem)):
        reach = f"{format_point(corners[0])} to {format_point(corners[1])}"
        raise _other_units(graph, f"The problem and its labels lie in a domain from {reach}, far from the nodes")


def cloud_box(graph: "Network") -> Array:
    """The lower and upper corner of the nodes, or of the whole cloud if they are one piece of it."""
    assert graph.points is not None
    return _box(graph.points) if graph.whole_box is None else graph.whole_box


def _far_label(graph: "Network", labels: Array) -> int | None:
    """The first label that is further from the cloud's box than that is wide. A sparse tail does not reach so far."""
    assert graph.points is not None

    def beyond(box: Array) -> Array:
        return _gaps(labels, box) > _diameter(box) * (1 + _FEW / graph.n) + (graph.eps or 0.0)

    if not beyond(_box(_sample(graph.points))).any():
        return None
    far = beyond(cloud_box(graph))
    return int(far.argmax()) if far.any() else None


def _have_shrunk(graph: "Network", labels: Array) -> bool:
    """Whether distinct labels huddle at the origin, which is not inside the cloud, and share one node."""
    assert graph.points is not None
    if abs(labels).max() > _TINY * abs(_sample(graph.points)).max() or not np.ptp(labels, axis=0).any():
        return False
    lower, upper = cloud_box(graph)
    margin = _TINY * (upper - lower)
    around_origin = (lower + margin <= 0) & (upper - margin >= 0)
    return not around_origin.all() and not np.ptp(graph.nearest(labels))


def _is_shrunk_sample(graph: "Network", problem: Problem) -> bool:
    """Whether the cloud is too small to be a sample. That of a peaked density is small, and far from most labels."""
    quartiles = np.quantile(problem.sample(_SAMPLE), [0.25, 0.75], axis=0)
    return graph.n >= _FEW and _diameter(cloud_box(graph)) < _SHRUNK * _diameter(quartiles)


def _other_units(graph: "Network", fault: str) -> InputError:
    lower, upper = map(format_point, cloud_box(graph))
    return InputError(
        f"{fault}, which reach from {lower} to {upper}. Give the labels and the nodes in the same units, with the "
        "same origin and order of coordinates."
    )


def _padded(points: Array, constants: ArrayLike) -> Array:
    return np.hstack([points, np.tile(constants, (len(points), 1))])


def _sample(nodes: Array) -> Array:
    return nodes[:: len(nodes) // _SAMPLE + 1]


def _box(points: Array) -> Array:
    return np.array([points.min(axis=0), points.max(axis=0)])


def _diameter(box: Array) -> float:
    return float(np.hypot.reduce(abs(box[1] - box[0])))


def _gaps(points: Array, box: Array) -> Array:
    """The distance of each point from the box."""
    return np.hypot.reduce(abs(points - points.clip(box[0], box[1])), axis=1)
