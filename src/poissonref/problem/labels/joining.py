"""Labels on points, on regions and on the boundary, brought to the same columns and held against the method."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...base.arrays import as_count, format_point
from ...base.errors import InputError
from ...base.names import class_key, excerpt
from ...formulas.columns import Columns
from ...geometry.domain import Domain
from ..method import Method
from .measure import Measure
from .regions import MAX_REGIONS, Region, differ, region_labels
from .sources import NoPoints, Sources, labelled, one_hot

if TYPE_CHECKING:
    from ..problem import Problem

_PROBES = 2000  # Regions that overlap in more than about one part in so many of the domain are refused at once.


class Labels(NamedTuple):
    """All three have the same columns."""

    sources: Sources | Measure
    regions: tuple[Region, ...]
    boundary: Columns | None


def joined_labels(
    domain: Domain, method: Method, sources: Sources | Measure | None, regions: Any, boundary: Any
) -> Labels:
    """The labels of a problem. Its sources are in the domain already."""
    regions = _as_regions(regions)
    if boundary is not None and not isinstance(boundary, Columns):
        boundary = Columns(boundary, "The label of the boundary")
    _require_fit_for(method, sources, has_sets=bool(regions) or boundary is not None)
    if not method.has_labels:
        if method.data:
            method.data.require_coordinates(domain.ambient)
        return Labels(NoPoints(domain.ambient, method.shape), (), None)
    if not regions and boundary is None:
        assert sources is not None
        return Labels(sources, (), None)

    assert not isinstance(sources, Measure)
    if any(region.class_name is not None for region in regions):
        sources, regions = _with_common_classes(domain, sources, regions)
    functions = [region.values for region in regions] + ([boundary] if boundary else [])
    if sources is None:
        sources = NoPoints(domain.ambient, functions[0].shape)
    for function in functions:
        function.require_coordinates(domain.ambient)
        _require_columns(function, math.prod(sources.weights.shape[1:]))
    _require_agreement(domain, sources, regions, boundary)
    return Labels(sources, regions, boundary)


def among_classes(sources: Sources, classes: Sequence[Any] | None) -> Sources:
    """The labelled points with a column for each of the classes, of which regions may have brought some."""
    if sources.classes is None or classes is None or not len(sources):
        return sources.ordered(classes)
    known = set(map(class_key, sources.classes))
    missing = [name for name in classes if class_key(name) not in known]
    if missing and len(known) + len(missing) == len(classes):
        values = np.pad(sources.values, ((0, 0), (0, len(missing))))
        sources = labelled(sources.points, values, [*sources.classes, *missing])
    return sources.ordered(classes)


def for_solver(problem: "Problem") -> "Sources | Measure | Problem":
    """What another library's solver is handed: the labelled points, or the whole problem if there is more to it."""
    return problem.sources if problem.is_given_by_points else problem


def period_for(solver: Callable[..., Any], domain: Domain) -> dict[str, Any]:
    """The keyword that gives a solver the period of a periodic box, if it has a parameter of that name."""
    is_wanted = domain.period is not None and "period" in inspect.signature(solver).parameters
    return {"period": domain.period} if is_wanted else {}


def _as_regions(given: Any) -> tuple[Region, ...]:
    regions = [given] if isinstance(given, Region) else [] if given is None else given
    if not isinstance(regions, Sequence) or not all(isinstance(region, Region) for region in regions):
        raise InputError(f"regions must be a list of Region(inside, value), not {excerpt(given)}.")
    as_count(len(regions), "The number of regions", least=0, most=MAX_REGIONS)
    return tuple(regions)


def _require_fit_for(method: Method, sources: Sources | Measure | None, has_sets: bool) -> None:
    has_points = sources is not None and not isinstance(sources, NoPoints)
    if not method.has_labels and (has_points or has_sets):
        raise InputError(f"The method {method.name!r} takes no labels. Leave them out.")
    if method.has_sources and has_sets:
        raise InputError(
            f"Labels on regions or the boundary hold the solution fixed, and those of {method.title} are sources. "
            "Choose a method such as 'laplace', or give a Measure whose density lives on the regions."
        )
    if method.has_labels and not (has_points or has_sets):
        others = "a Measure" if method.has_sources else "regions or a boundary value"
        raise InputError(f"The method {method.name!r} needs labels. Give labelled points, or {others}.")


def _with_common_classes(
    domain: Domain, sources: Sources | None, regions: tuple[Region, ...]
) -> tuple[Sources, tuple[Region, ...]]:
    """One column for each class of the points and the regions, which holds the indicator of that class."""
    of_points = () if sources is None else sources.classes
    if of_points is None or any(region.class_name is None for region in regions):
        raise InputError("Some labels have classes and others values. Give all of them classes, or all of them values.")
    every_name: Any = [*of_points, *(region.class_name for region in regions)]
    names, indicators = one_hot(every_name, len(every_name), None)
    with_values = tuple(map(Region, (region.inside for region in regions), indicators[len(of_points) :]))
    if sources is None or not len(sources):
        return NoPoints(domain.ambient, (len(names),), names), with_values
    return labelled(sources.points, sources.values @ indicators[: len(of_points)], names), with_values


def _require_columns(function: Columns, columns: int) -> None:
    if len(function.formulas) != columns:
        raise InputError(
            f"{function.name} has {len(function.formulas)} column(s), and the other labels have {columns}. Give each "
            "label one value for each class, or give the regions classes."
        )


def _require_agreement(domain: Domain, sources: Sources, regions: Sequence[Region], boundary: Columns | None) -> None:
    """No place may have two different labels."""
    columns = math.prod(sources.weights.shape[1:])
    points = sources.points
    values = sources.values.reshape(len(points), columns)
    size = abs(values).max(initial=0)
    probes = domain.scattered(_PROBES)
    region_labels(regions, probes, columns)

    is_held, labels = region_labels(regions, points, columns)
    clashes = is_held & differ(labels, values, size)
    where = "in a region"
    if boundary and not clashes.any():
        if np.isinf(domain.boundary_distance(probes[:1])).all():
            raise InputError("The domain has no boundary to label. Label points or regions.")
        on_boundary = domain.boundary_distance(points) <= domain.slack * domain.scale
        clashes[on_boundary] = differ(boundary(points[on_boundary]), values[on_boundary], size)
        where = "on the boundary"
    if clashes.any():
        raise InputError(
            f"The labelled point {format_point(points[clashes.argmax()])} lies {where}, which has another label "
            "there. Move the point, or give both the same label."
        )
