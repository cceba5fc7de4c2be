"""Tecplot's text format, with ordered and finite-element zones."""

import math
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.names import excerpt
from ..meshing.cell_types import CELL_TYPES
from .contents import Damaged, RawMesh, Unsupported, at_all_times, grid_cells, joined, require_count
from .scanning import numbers, text_of

_TYPES = {"LINESEG": "line", "TRIANGLE": "triangle", "QUADRILATERAL": "quad", "TETRAHEDRON": "tetra"}
_TYPES |= {"BRICK": "hexahedron"}
_RECORD = re.compile(r"\n[ \t]*(TITLE|VARIABLES|ZONE|TEXT|GEOMETRY|CUSTOMLABELS|FILETYPE|DATASETAUXDATA|VARAUXDATA)\b")
_SETTING = re.compile(r"""[\s,]*(?:AUXDATA\s+)?([A-Z][\w.]*)\s*=\s*("(?:\\.|[^"\\])*"|'[^']*'|\([^)]*\)|[^\s,]+)""")
_VARIABLE = re.compile(r'"((?:\\.|[^"\\])*)"|([^\s,="]+)')
_AXIS = re.compile(r"\s*'?(?:COORDINATE)?([XYZ])'?\s*(?:[(\[].*)?")
_RANGES = re.compile(r"\[([^\]]*)\]\s*(?:=\s*(\w+))?")
_REPEAT = re.compile(r"(\d+)\*(\S+)")
_MAX_REPEATS = 10**8  # More numbers than a mesh within the limits has.


class Zone(NamedTuple):
    variables: dict[int, Array]
    cells: tuple[str, Array]


def read(file: Path) -> RawMesh:
    text = text_of(file).upper()
    if text.startswith("#!TDV"):
        raise Unsupported("Tecplot's binary format", "Write the data as text.")
    _, *records = _RECORD.split("\n" + re.sub(r"(?m)^[ \t]*#.*", "", text))
    names: list[str] = []
    zones: list[Zone] = []
    times = defaultdict(list)
    for keyword, body in zip(records[::2], records[1::2], strict=True):
        if keyword == "TITLE" and (variables := re.search(r'"[\s,]*VARIABLES\b', body)):
            keyword = "VARIABLES"
            body = body[variables.end() :]
        if keyword == "VARIABLES":
            names = [quoted or bare for quoted, bare in _VARIABLE.findall(body)]
        elif keyword == "ZONE":
            axes = _axes(names)
            settings, data = _settings(body)
            zones.append(_zone(settings, data, len(names), zones))
            points = np.column_stack([zones[-1].variables[axis] for axis in axes])
            times[settings.get("SOLUTIONTIME")].append(RawMesh(points, [zones[-1].cells]))
    if not zones:
        raise Damaged("it has no ZONE, as a Tecplot file does")
    static = times.pop(None, [])
    steps = [joined(static + step) for step in times.values()]
    return at_all_times(steps, "zones at several SOLUTIONTIMEs") if steps else joined(static)


def _axes(names: list[str]) -> list[int]:
    """The variables that are the coordinates."""
    found: dict[str, int] = {}
    for index, name in enumerate(names):
        if axis := _AXIS.fullmatch(name):
            found.setdefault(axis[1], index)
    if not {"X", "Y"} <= found.keys():
        raise Unsupported("Tecplot VARIABLES among which none is named X or Y", "Name the coordinates X, Y and Z.")
    return [found[axis] for axis in sorted(found)]


def _settings(body: str) -> tuple[dict[str, str], str]:
    """The header of a zone, and the numbers after it."""
    settings = {}
    position = 0
    while setting := _SETTING.match(body, position):
        if "AUXDATA" not in body[position : setting.start(1)]:
            settings[setting[1]] = setting[2]
        position = setting.end()
    return settings, body[position:].replace(",", " ").lstrip()


def _listed(text: str, count: int) -> dict[int, str]:
    """The value that a list like ([1-3,5]=2, [4]) gives to each variable in it, counting from 0."""
    found: dict[int, str] = {}
    for ranges, value in _RANGES.findall(text):
        for span in ranges.split(","):
            ends = span.split("-")
            found |= dict.fromkeys(range(int(ends[0]) - 1, min(int(ends[-1]), count)), value)
    return found


def _zone(settings: dict[str, str], data: str, count: int, earlier: list[Zone]) -> Zone:
    kind = settings.get("ZONETYPE", settings.get("ET", "ORDERED")).removeprefix("FE")
    if kind == "ORDERED":
        shape = [int(settings.get(axis, 1)) for axis in "IJK"]
        cells = grid_cells(shape)
        node_count = math.prod(shape)
        cell_count = len(cells[1])
        if settings.get("F", "").startswith("FE") or not settings.keys() & set("IJK"):
            raise Unsupported("a zone that gives neither I, J and K nor its type of element", "Add them.")
    elif kind in _TYPES:
        counts = [settings.get("N", settings.get("NODES")), settings.get("E", settings.get("ELEMENTS"))]
        if None in counts:
            raise Unsupported("a zone that does not give its numbers of nodes and elements", "Add N= and E=.")
        node_count, cell_count = (int(value or 0) for value in counts)
    else:
        raise Unsupported(f"zones of the type {excerpt('FE' + kind)}")

    variables = _shared_variables(settings, count, earlier)
    variables |= dict.fromkeys(_listed(settings.get("PASSIVEVARLIST", ""), count), np.broadcast_to(0.0, node_count))
    own = [index for index in range(count) if index not in variables]
    values = numbers(_repeated(data).encode(), float)
    by_point = _is_by_point(settings, data, len(own))
    in_cells = set() if by_point else _cell_centred(settings, count)
    sizes = [cell_count if index in in_cells else node_count for index in own]

    connected_as = settings.get("CONNECTIVITYSHAREZONE") or ("0" if "FECONNECT" in settings.get("D", "") else None)
    corners = 0 if kind == "ORDERED" or connected_as else CELL_TYPES[_TYPES[kind]].corners
    needed = sum(sizes) + cell_count * corners
    if len(values) < needed or "FACENEIGHBORCONNECTIONS" not in settings:
        require_count("numbers in a zone", needed, len(values))
    values, nodes = np.split(values[:needed], [sum(sizes)])
    columns = values.reshape(node_count, len(own)).T if by_point else np.split(values, np.cumsum(sizes)[:-1])
    variables |= dict(zip(own, columns, strict=False))
    if connected_as:
        cells = earlier[int(connected_as) - 1].cells
    elif corners:
        if (nodes % 1 != 0).any():
            raise Damaged("the number of a node is not whole")
        cells = _TYPES[kind], nodes.astype(np.int64).reshape(-1, corners) - 1
    return Zone(variables, cells)


def _shared_variables(settings: dict[str, str], count: int, earlier: list[Zone]) -> dict[int, Array]:
    """The variables that a zone takes from an earlier one, which is the last unless it names another."""
    sources = _listed(settings.get("VARSHARELIST", ""), count)
    sources |= {int(number) - 1: "" for number in re.findall(r"\d+", settings.get("D", ""))}
    return {index: earlier[int(source or 0) - 1].variables[index] for index, source in sources.items()}


def _cell_centred(settings: dict[str, str], count: int) -> set[int]:
    location = settings.get("VARLOCATION", "")
    places = _listed(location, count) or dict(enumerate(re.findall(r"\w+", location)))
    centred = {index for index, place in places.items() if place == "CELLCENTERED"}
    return centred | set(range(int(settings.get("NV", count)), count))


def _is_by_point(settings: dict[str, str], data: str, count: int) -> bool:
    """Versions of Tecplot differ on the default, so a zone that does not say must have a line for each point."""
    packing = settings.get("DATAPACKING", settings.get("F"))
    if packing is None and count and len(data.partition("\n")[0].split()) != count:
        raise Unsupported(
            "a zone without DATAPACKING whose lines are not its points", "Add DATAPACKING=BLOCK or POINT."
        )
    return packing is None or packing.endswith("POINT")


def _repeated(data: str) -> str:
    """The text with 3*0.5 written out as 0.5 0.5 0.5."""
    if "*" not in data:
        return data
    if sum(int(times) for times, _ in _REPEAT.findall(data)) > _MAX_REPEATS:
        raise Damaged("it repeats a number more often than any mesh needs")
    return _REPEAT.sub(lambda repeat: f"{repeat[2]} " * int(repeat[1]), data)
