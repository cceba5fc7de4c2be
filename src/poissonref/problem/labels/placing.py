"""Sources on a domain: inside it, in its coordinates, and of total zero."""

import numpy as np

from ...base.arrays import as_points
from ...base.errors import InputError
from ...base.rounding import sum_rounding
from ...geometry.domain import Domain
from ..fields.field import Field
from .measure import Measure
from .sources import Sources

_BALANCED = 1e-9  # The share of a measure's size that its total may have, for parts that were typed as decimals.
_POINTS_ON_LINES = 10_000  # A polyline is checked at this many points, since it may leave between its vertices.


def placed_sources(sources: Sources, domain: Domain) -> Sources:
    """The sources in the domain's coordinates, and inside it."""
    if not len(sources):
        return sources
    given = sources.points.astype(np.float32) if sources.single_precision else sources.points
    points = domain.admitted(given, "The source point")
    if np.array_equal(points, sources.points):
        return sources
    return Sources(points, sources.weights, sources.classes, values=sources.values)


def placed_measure(measure: Measure, domain: Domain) -> Measure:
    """The measure in the domain's coordinates, and inside it."""
    points = domain.admitted(measure.points, "The source point") if len(measure.points) else measure.points
    polylines = []
    for given, mass in measure.polylines:
        vertices = domain.as_points(given, "The polyline point")
        if domain.contains(vertices).all():  # Otherwise the points along it are refused, below.
            vertices = domain.admitted(vertices, "The polyline point")
        if domain.period is not None:  # The line runs straight between the vertices as they are given.
            vertices = np.where(domain.periodic, as_points(given, coordinates=domain.ambient), vertices)
        polylines.append((vertices, mass))
    placed = Measure(points, measure.weights, measure.density, polylines, measure.rho)
    if polylines:
        domain.admitted(placed.line_atoms(_POINTS_ON_LINES)[0], "The polyline point")

    before = [measure.points, *(vertices for vertices, _ in measure.polylines)]
    after = [points, *(vertices for vertices, _ in polylines)]
    is_unmoved = all(map(np.array_equal, before, after))
    return measure if is_unmoved else placed


def balanced_measure(measure: Measure, density: Field | None) -> Measure:
    """The measure, without the imbalance that single precision leaves. Any other is an InputError.

    `density` is the measure's own density, on the domain.
    """
    spread = spread_size = spread_error = 0.0
    if density is not None:
        unit_volume = density.domain.scale**density.domain.dim
        spread, spread_size, spread_error = np.array(density.integrals) * unit_volume
    masses = measure.masses
    total = masses.sum() + spread
    size = abs(masses).sum() + spread_size
    if abs(total) <= _BALANCED * size + spread_error:
        return measure
    if abs(total) > sum_rounding(masses) * abs(masses).sum() + spread_error:
        raise InputError(
            f"The sources are unbalanced: the measure has a total of {total:.6g}, and the Neumann problem needs "
            f"zero. Change a part by that much, or spread the difference with rho={measure.rho - total:.12g}."
        )

    masses -= total * abs(masses) / abs(masses).sum()
    weights, line_masses, rho = np.split(masses, [len(measure.weights), -1])
    polylines = [(vertices, mass) for (vertices, _), mass in zip(measure.polylines, line_masses, strict=True)]
    return Measure(measure.points, weights, measure.density, polylines, rho[0])
