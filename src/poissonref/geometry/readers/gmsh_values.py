"""The physical groups of a Gmsh file, and its data on nodes and elements."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from .contents import Cells, Damaged
from .gmsh import Sections, read_sections
from .scanning import Cursor, content_of

PHYSICAL = "gmsh:physical"

_NAME = re.compile(rb'(\d+)\s+(\d+)\s+"([^"]*)"')
_STRING = re.compile(rb'\s*"([^"]*)"')


class Arrays(NamedTuple):
    """Each array is NaN where the file gives no value."""

    points: Array
    cells: Cells
    on_points: dict[str, Array]
    on_cells: dict[str, Array]
    names: dict[tuple[int, int], str]


def read_gmsh_arrays(file: Path, wanted: str | None) -> Arrays:
    """The arrays of the file. Only the `wanted` one is filled."""
    sections = read_sections(Cursor(content_of(file)))
    mesh = sections.mesh
    element_tags, groups = np.concatenate(sections.layout.labels).T
    listed = b"".join(content for name, content in sections.others if name == b"PhysicalNames")
    names = {(int(dim), int(tag)): name.decode(errors="replace") for dim, tag, name in _NAME.findall(listed)}

    if wanted in (None, PHYSICAL):
        cells, physical = _in_groups(sections, groups)
        return Arrays(mesh.points, cells, {}, {PHYSICAL: physical}, names)
    on_points: dict[str, Array] = {}
    on_cells = {PHYSICAL: groups}
    kinds = {b"NodeData": (on_points, sections.node_tags), b"ElementData": (on_cells, element_tags)}
    for kind, content in sections.others:
        if kind in kinds:
            _add_data(Cursor(content), sections.layout.cursor.order, wanted, *kinds[kind])
    return Arrays(mesh.points, mesh.cells, on_points, on_cells, names)


def _in_groups(sections: Sections, groups: Array) -> tuple[Cells, Array]:
    """The cells, each once for every physical group that it is in, and the numbers of those groups."""
    layout = sections.layout
    if not layout.entities:  # Before version 4, the file itself repeats such cells.
        return sections.mesh.cells, groups
    content = next((content for name, content in sections.others if name == b"Entities"), None)
    of_entity = {} if content is None else _entities(Cursor(content, layout.cursor.order), layout)
    cells: Cells = []
    numbers = [np.zeros(0)]
    for block, entity in zip(sections.mesh.cells, layout.entities, strict=True):
        for number in of_entity.get(entity, []):
            cells.append(block)
            numbers.append(np.full(len(block[1]), abs(number)))
    return cells, np.concatenate(numbers)


def _entities(cursor: Cursor, layout: Any) -> dict[tuple[int, int], list[int]]:
    """The physical groups of each entity, by its dimension and tag."""
    size_type = layout.size_type
    groups = {}
    for dim, count in enumerate(cursor.array(4, size_type).tolist()):
        for _ in range(count):
            tag = cursor.integer()
            cursor.array(6 if dim else layout.numbers_of_a_point, float)
            groups[dim, tag] = cursor.array(cursor.integer(size_type), "i4").tolist()
            if dim:
                cursor.array(cursor.integer(size_type), "i4")  # The entities that bound it.
    return groups


def _add_data(cursor: Cursor, order: str | None, wanted: str | None, arrays: dict[str, Array], tags: Array) -> None:
    """One section: strings, reals and integers as text, and then rows of a tag and values. A partition has its own."""
    strings = [cursor.match(_STRING) for _ in range(cursor.integer())]
    if not strings or not strings[0]:
        raise Damaged("a section of data has no name")
    name = strings[0][1].decode(errors="replace")
    values = arrays.setdefault(name, np.full(len(tags), np.nan))
    if name != wanted:
        return
    cursor.array(cursor.integer(), float)
    step, components, count = [int(cursor.word()) for _ in range(int(cursor.word()))][:3]
    if components != 1:
        raise InputError(f"Its array {name!r} has {components} components. A density has one.")
    if order:
        cursor.line()
        cursor.order = order
        rows = cursor.array(count, [("tag", "i4"), ("value", "f8")])
        given_tags, given = rows["tag"], rows["value"]
    else:
        given_tags, given = cursor.table(count, 2, float).T

    by_tag = np.argsort(given_tags)
    places = by_tag[np.searchsorted(given_tags[by_tag], tags).clip(max=count - 1)]
    is_given = given_tags[places] == tags
    if (is_given & np.isfinite(values) & (values != given[places])).any():
        raise InputError(f"Its array {name!r} has other values again at step {step}. Export one time step.")
    values[is_given] = given[places[is_given]]
