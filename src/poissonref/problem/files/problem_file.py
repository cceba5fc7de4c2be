"""Problem files: from the validated tables to a domain and its sources."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...base.arrays import Array, as_points
from ...base.errors import InputError
from ...formulas.formula import Formula
from ...geometry.domain import Domain
from ...geometry.readers.files import read_domain
from ...geometry.shapes.box import Box
from ...geometry.shapes.implicit import Implicit
from ...geometry.shapes.mapped import Mapped
from ...geometry.shapes.polygon import Polygon
from ...geometry.shapes.round import Ball, Sphere
from ...io.files import PathLike
from ...io.reading import input_file, read_text
from ...io.tables import read_labels
from ..data.grid import GridDensity
from ..data.on_mesh import MeshDensity
from ..fields.field import Function
from ..labels.measure import Measure
from ..labels.regions import Region
from ..labels.sources import Sources
from ..method import Method
from .printed import restored
from .schema import DensityTable, DomainTable, LabelsTable, SourcesTable, validate

MAX_BYTES = 2**23

_SHAPES: dict[str, Any] = {"box": Box, "ball": Ball, "sphere": Sphere, "polygon": Polygon, "implicit": Implicit}


@dataclass(frozen=True)
class ProblemFile:
    """The contents of a problem file. `problem` holds the arguments of a `Problem`, and `inputs` every file read.

    `graph` and `study` hold the keys that were given.
    """

    problem: dict[str, Any]
    graph: dict[str, Any]
    study: dict[str, Any] | None
    inputs: tuple[Path, ...]


def read_problem_file(path: PathLike) -> ProblemFile:
    """Read a TOML problem file and the files that it names, which are found relative to it."""
    file = input_file(path, MAX_BYTES)
    text = read_text(file)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "its lists are nested too deeply" if isinstance(error, RecursionError) else error
        raise InputError(f"{file} is not valid TOML: {cause}. Correct it; text and formulas need quotes.") from None
    try:
        tables = validate(document)
        density: Function | None = None if tables.density is None else Formula(str(tables.density)).text
        method = Method(**tables.method.model_dump())
        domain = _domain(tables.domain, file.parent)
        if tables.density_table is not None:
            density = _data(tables.density_table, tables.domain, domain, file.parent)
        labels: dict[str, Any] = {}
        if tables.labels is not None:
            labels = _labels(tables.labels, file.parent, domain)
        elif tables.sources is not None:
            labels = {"sources": _measure(tables.sources, domain)}
    except InputError as error:
        raise InputError(f"{file}: {error}") from None

    label_file = None if tables.labels is None else tables.labels.file
    grid_file = None if tables.density_table is None else tables.density_table.file
    named = [file.parent / name for name in (tables.domain.mesh, label_file, grid_file) if name]
    graph = tables.graph.model_dump(exclude_unset=True)
    study = None if tables.study is None else tables.study.model_dump(exclude_unset=True)
    problem = {"domain": domain, "sources": None, "density": density, "method": method, "exact": tables.exact}
    return ProblemFile(problem | labels, graph, study, (file, *named))


def read_sources(path: PathLike, domain: Domain) -> Sources:
    """The sources of a table of labels."""
    points, values, classes = read_labels(path, domain.ambient, len(domain.dropped))
    return _labelled(restored(points, domain, str(path)), values, classes)


def _domain(table: DomainTable, folder: Path) -> Domain:
    if table.mesh is not None:
        domain: Domain = read_domain(folder / table.mesh)
    else:
        arguments = table.model_dump(exclude_unset=True, exclude={"map"})
        domain = _SHAPES[arguments.pop("shape")](**arguments)
    return domain if table.map is None else Mapped(domain, table.map)


def _data(table: DensityTable, shape: DomainTable, domain: Domain, folder: Path) -> GridDensity | MeshDensity:
    options = table.model_dump(exclude_unset=True)
    if table.file is None:
        if shape.mesh is None:
            raise InputError("[density] has values on the mesh, but [domain] names no `mesh` file. Name one.")
        return MeshDensity.read(folder / shape.mesh, **options)
    # The bounds of any other shape are only some box around it.
    if not isinstance(domain, Box | Ball) and not {"lower", "upper"} <= options.keys():
        raise InputError("[density] needs `lower` and `upper`, the corners of its grid, unless on a box or a ball.")
    corners: dict[str, Any] = dict(zip(("lower", "upper"), domain.bounds, strict=True))
    return GridDensity.read(folder / options.pop("file"), **(corners | options))


def _labels(table: LabelsTable, folder: Path, domain: Domain) -> dict[str, Any]:
    """The arguments of a `Problem` that hold its labels."""
    sources = None
    if table.file is not None:
        sources = read_sources(folder / table.file, domain)
    elif table.points is not None:
        sources = _labelled(_points(table.points, "labels.points", domain), table.values, table.classes)
    regions = [Region(region.inside, region.value, class_name=region.class_name) for region in table.regions]
    return {"sources": sources, "regions": regions, "boundary": table.boundary}


def _points(given: Any, key: str, domain: Domain) -> Array:
    flat, offsets = domain.split_dropped(given, key)
    width = flat.shape[1] + offsets.shape[1]
    return restored(as_points(given, key, width), domain, key)


def _labelled(points: Array, values: Any, classes: Any) -> Sources:
    return Sources.from_labels(points, values) if classes is None else Sources.from_classes(points, classes)


def _measure(table: SourcesTable, domain: Domain) -> Sources | Measure:
    points = None if table.points is None else _points(table.points, "sources.points", domain)
    if points is not None and table.model_fields_set == {"points", "weights"}:
        return Sources(points, table.weights)
    density = None if table.density is None else str(table.density)
    polylines = [(line.vertices, line.mass) for line in table.polylines]
    return Measure(points, table.weights, density, polylines, table.rho)
