"""Whether points are in a domain up to their rounding, and what to say about those that are not."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, format_point
from ..base.compiled import in_parallel
from ..base.errors import InputError
from ..base.rounding import COARSEST, SINGLE, is_printed_single, is_single, to_single
from .charts.locate import EXACT, Located
from .charts.simplex import padded

if TYPE_CHECKING:
    from .domain import Domain

_FEW_POINTS = 1000  # So few are never shared between threads.


class Closest(NamedTuple):
    """The closest points of a domain, in unit coordinates."""

    x: Array  # The point itself if it is inside.
    distance: Array

    @classmethod
    def of(cls, x: Array, projections: Array) -> Closest:
        """From the projections of the points x onto a domain. A point that moves only by rounding is inside."""
        distance = lengths(projections - x)
        inside = distance < EXACT
        return cls(np.where(inside[:, None], x, projections), np.where(inside, 0.0, distance))

    @classmethod
    def of_solid(cls, x: Array, is_outside: Array, project: Callable[[Array], Array]) -> Closest:
        """The same where most points are inside, so that only the others need to be projected."""
        found = cls(x.copy(), np.zeros(len(x)))
        if is_outside.any():
            outside = x[is_outside]
            found.x[is_outside], found.distance[is_outside] = cls.of(outside, project(outside))
        return found


Found = TypeVar("Found", Closest, Located)


def lengths(vectors: Array) -> Array:
    """The length of each row. With few columns, this is several times quicker than `np.linalg.norm`."""
    squares = np.zeros(len(vectors))
    for column in vectors.T:
        squares += column * column
    return np.sqrt(squares)


def search_rounded(
    domain: Domain, search: Callable[[Array, float], Found], points: Array, given: object
) -> tuple[Found, Array]:
    """What `search(x, reach)` finds for checked points, and whether each is in the domain.

    A point may be outside by the domain's `slack`, and by its own rounding. `given` is what the points were made from.
    """
    x = domain.to_unit(points)
    found = search(x, domain.slack)
    inside = found.distance <= domain.slack
    if inside.all():
        return found, inside

    missed = np.flatnonzero(~inside)
    errors = _single_precision_errors(domain, points, missed, given)
    is_rounded = errors.any(axis=1)
    if not is_rounded.any():
        return found, inside

    rows = missed[is_rounded]
    errors = padded(errors[is_rounded] / domain.scale, x.shape[1])
    reach = domain.slack + float(np.linalg.norm(errors, axis=1).max())
    retried = search(x[rows], reach)
    reached = np.flatnonzero(retried.distance <= reach)

    # Only the part of an error along the normal can take a point outside.
    gaps = retried.distance[reached]
    normals = (x[rows[reached]] - retried.x[reached]) / gaps[:, None]
    explained = (abs(normals) * errors[reached]).sum(axis=1)
    kept = reached[gaps <= domain.slack + explained]
    for whole, part in zip(found, retried, strict=True):
        whole[rows[kept]] = part[kept]
    inside[rows[kept]] = True
    return found, inside


def _single_precision_errors(domain: Domain, points: Array, rows: Array, given: object) -> Array:
    """How far single precision may have moved each coordinate in these rows of the points."""
    bounds = np.array(domain.bounds)
    rounding = SINGLE * float(abs(bounds).max())
    is_fine = rounding <= COARSEST * domain.diameter
    # The domain may be the rounded one, as a box between float32 corners is.
    if is_single(points, given) or (is_fine and (is_single(bounds) or is_printed_single(points))):
        return np.full((len(rows), domain.ambient), rounding)
    chosen = points.take(rows, axis=0)
    return rounding * is_fine * (to_single(chosen) == chosen)


def run_inside(
    domain: Domain, search: Callable[[Array, float], Found], points: ArrayLike, name: str, work: Callable[[Found], Any]
) -> list[Any]:
    """Call `work` on what `search` finds for runs of the points, in threads. A point outside is refused as `name`."""
    clean = domain.as_points(points, name)
    if len(clean) > _FEW_POINTS:
        search(domain.to_unit(clean[:0]), 0.0)  # What the search needs is built here once, and not in each thread.

    def run(start: int, stop: int) -> Any:
        found, inside = search_rounded(domain, search, clean[start:stop], points)
        return work(found) if inside.all() else None

    results = in_parallel(run, len(clean)) or [run(0, 0)]
    if all(result is not None for result in results):
        return results

    rows = np.flatnonzero(~domain.contains(points))
    point = clean[rows[0]]
    gap = math.dist(domain.nearest(point[None])[0], point)
    advice = dimension_advice(domain, point)
    advice = advice or "Check the units, or move such points inside with domain.nearest(points)."
    raise outside_error(name, point, rows, gap, advice)


def outside_error(name: str, point: Array, rows: Array, gap: float, advice: str) -> InputError:
    """The refusal of the points in these rows. The first of them is `point`, and is outside by `gap`."""
    others = f", and so are {len(rows) - 1} more" if len(rows) > 1 else ""
    return InputError(
        f"{name} {format_point(point)} in row {rows[0]} is outside the domain by {gap:.3g}{others}. {advice}"
    )


def flat_advice(domain: Domain) -> str:
    """The cause and the remedy for a point off the plane or the line of a flat mesh."""
    constants = enumerate(domain.dropped, domain.ambient)
    place = " and ".join(f"{'xyz'[axis]} = {value:.10g}" for axis, value in constants)
    return f"The mesh is flat: it has dimension {domain.dim} and lies in {place}. Give points there, or mesh the solid."


def dimension_advice(domain: Domain, point: Array) -> str | None:
    """The cause and the remedy for a point that is near a curve or a surface, but not on it."""
    is_far = math.dist(point, point.clip(*domain.bounds)) > domain.diameter
    if domain.dim == domain.ambient or is_far:
        return None
    kind = "curve" if domain.dim == 1 else "surface"
    body = "region" if domain.ambient == 2 else "solid"
    encloses = domain.dim == domain.ambient - 1 and math.isinf(domain.boundary_distance(point[None])[0])
    relation = f"only the boundary of the {body} that it encloses" if encloses else f"not a {body}"
    return (
        f"The domain is a {kind}, of dimension {domain.dim}, and so {relation}. Give a mesh of the {body} for points "
        f"inside it, or move the points onto the {kind} with domain.nearest(points)."
    )
