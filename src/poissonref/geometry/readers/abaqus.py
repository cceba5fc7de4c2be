"""Abaqus input files, with their parts, instances and included files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.names import excerpt
from .contents import Cells, Damaged, RawMesh, Unsupported, by_tags, cartesian, joined, reordered, type_with
from .scanning import UNENDED_LINE, integers, reals, with_includes

# The number in the name of an element is its number of nodes, but in that of a beam it is the order.
_SOLID = re.compile(r"(?:[A-Z]*(?:C|COH|GK)3D|SC|CSS)(\d+)")
_FACE = re.compile(r"(?:CPS|CPEG?|CG?AX|[A-Z]*C(?:OH)?(?:2D|AX)|(?:SF)?M3D|R3D|STRI|D?S|WARP2D)(\d)")
_TRUSS = re.compile(r"(?:T[23]D|[A-Z]*C1D|RB?2D|RB3D|RAX)([23])")
_BEAM = re.compile(r"(?:(?:B|PIPE|ELBOW)[23]|D?SAX|MG?AX)([123])")
_WITHOUT_EXTENT = re.compile(r"MASS|ROTARYI|HEATCAP|SPRING|DASHPOT|CONN|DCOUP|D?GAP|JOINT|IT[ST]|PC3D")
_MIDDLES = {"hexahedron": "01 12 23 30 45 56 67 74 04 15 26 37 01234567 0123 4567 0145 1256 2367 0347"}
_GENERATORS = ("NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY", "IMPORT", "SYMMETRICMODELGENERATION")
_EXPLICIT = "Write the file again from Abaqus/CAE, which lists every node and element."

_COMMENT = re.compile(r"^[ \t]*\*\*.*\n?", re.MULTILINE)
_KEYWORD = re.compile(r"\n[ \t]*\*((?:.*,[ \t]*\n(?=[ \t]*[a-zA-Z]))*.*)")  # A comma continues the line.
_INCLUDE = re.compile(
    r"^[ \t]*\*(?:include|(?P<data>node|element))[ \t]*,(?:.*,)?[ \t]*input[ \t]*=(?P<name>[^,\n]*).*",
    re.MULTILINE | re.IGNORECASE,
)


class Section(NamedTuple):
    keyword: str  # In upper case and without spaces, as are the parameters.
    parameters: dict[str, str]
    data: str


class Part:
    """The nodes and elements that share one numbering."""

    def __init__(self) -> None:
        self.nodes: dict[int, list[float]] = {}
        self.cells: Cells = []

    def mesh(self) -> RawMesh:
        return by_tags(list(self.nodes), np.array(list(self.nodes.values())).reshape(-1, 3), self.cells)


def read(file: Path) -> RawMesh:
    text = with_includes(file, _INCLUDE, lambda line, other: f"{line[0]}\n{other}" if line["data"] else other)
    model = Part()
    parts: dict[str, Part] = {}
    instances = []
    current = model
    opened: list[Section] = []
    section = Section("", {}, "")
    for section in _sections(text):
        keyword, parameters, data = section
        if keyword in _GENERATORS or (keyword == "SYSTEM" and data.strip()):
            raise Unsupported(f"Abaqus's *{keyword}", _EXPLICIT)
        if keyword == "NODE":
            _add_nodes(current, section)
        elif keyword == "ELEMENT":
            current.cells += _elements(parameters["TYPE"], data, by_meshio="written by meshio" in text[:100])
        elif keyword in ("PART", "ASSEMBLY", "INSTANCE"):
            opened.append(section)
            current = model if keyword == "ASSEMBLY" else Part()
        elif keyword in ("ENDPART", "ENDASSEMBLY", "ENDINSTANCE"):
            start = opened.pop()
            if start.keyword == "PART":
                parts[start.parameters.get("NAME", "")] = current
            elif start.keyword == "INSTANCE":
                instances.append(_instance(start, current, parts))
            current = model
    if opened:
        raise Damaged(f"its *{opened[-1].keyword} has no end")
    if not instances:
        instances = [part.mesh() for part in parts.values() if part.cells]
        if len(instances) > 1:
            raise Unsupported("several parts without an *INSTANCE that places them", "Add the assembly.")
    stops_in_a_cell = section.keyword == "ELEMENT" and text.rpartition("\n")[2].strip()[:1].isdigit()
    return joined([*instances, model.mesh()])._replace(open_end=UNENDED_LINE if stops_in_a_cell else "")


def _sections(text: str) -> Iterator[Section]:
    _, *pieces = _KEYWORD.split("\n" + _COMMENT.sub("", text))
    for line, data in zip(pieces[::2], pieces[1::2], strict=True):
        keyword, *items = re.sub(r'[\s"]', "", line).upper().split(",")
        yield Section(keyword, dict(item.partition("=")[::2] for item in items), data)


def _rows(data: str) -> list[list[str]]:
    if "<" in data:
        raise Unsupported("nodes or elements that depend on a *PARAMETER", _EXPLICIT)
    return [line.split(",") for line in data.split("\n") if line.strip(" \t,")]


def _add_nodes(part: Part, section: Section) -> None:
    rows = _rows(section.data)
    if any(len(row) == 1 for row in rows):
        raise Damaged("a node has no coordinates, or no commas between them")
    words = [word.strip() or "0" for row in rows for word in [*row[1:], "", ""][:3]]
    points = reals(words).reshape(-1, 3)
    system = section.parameters.get("SYSTEM", "R")
    if system not in ("R", "C", "S"):
        raise Unsupported(f"*NODE with SYSTEM={system}", _EXPLICIT)
    if system == "S":  # Abaqus gives the longitude and then the latitude.
        points = np.column_stack([points[:, 0], 90 - points[:, 2], points[:, 1]])
    tags = integers([row[0] for row in rows]).tolist()
    for tag in part.nodes.keys() & tags:  # The last definition counts.
        del part.nodes[tag]
    part.nodes.update(zip(tags, cartesian(points, system).tolist(), strict=True))


def _elements(kind: str, data: str, by_meshio: bool) -> Cells:
    if _WITHOUT_EXTENT.match(kind):
        return []
    rows = _rows(data)
    if beam := _BEAM.match(kind):  # A further node may give its orientation.
        if by_meshio and kind == "B33H":  # Its name for a line with three nodes, of which the middle one comes last.
            return [("line3", _table(rows, 3, kind))]
        size = 3 if beam[1] == "2" else 2
        name = type_with(1, size)
        rows = [row[: 1 + size] for row in rows]
    else:
        name, size = _type(kind)
    if name is None:
        raise Unsupported(f"Abaqus elements of the type {excerpt(kind)}")
    cells = _table(rows, size, kind)
    if (cells == 0).any() and size > 20:
        raise Unsupported(f"{kind} elements with some of their nodes left out")
    return [("line3", cells[:, [0, 2, 1]]) if name == "line3" else reordered(name, cells, _MIDDLES)]


def _type(kind: str) -> tuple[str | None, int]:
    """Our name for a type of element, and its number of nodes."""
    for dim, pattern in ((3, _SOLID), (2, _FACE), (1, _TRUSS)):
        if found := pattern.match(kind):
            return type_with(dim, int(found[1])), int(found[1])
    return None, 0


def _table(rows: list[list[str]], size: int, kind: str) -> Array:
    """The nodes of each element. One may go on over several lines, but no line holds parts of two."""
    rows = [[word for word in row if word.strip()] if not row[-1].strip() else row for row in rows]
    ends = np.cumsum([0, *map(len, rows)])
    whole = np.isin(np.arange(0, ends[-1] + size + 1, size + 1), ends)
    if len(rows) > 1 and not whole[1]:  # Some types have further nodes, or a choice of how many.
        raise Unsupported(f"{kind} elements with other than {size} nodes")
    if not whole.all():
        raise Damaged(f"an element of the type {kind} does not have {size} nodes")
    return integers([word for row in rows for word in row]).reshape(-1, size + 1)[:, 1:]


def _instance(section: Section, own: Part, parts: dict[str, Part]) -> RawMesh:
    """The mesh of an instance, or else of its part, moved and then turned as the data lines say."""
    if "PART" not in section.parameters:
        raise Unsupported("an *INSTANCE that is imported from another analysis", _EXPLICIT)
    part = parts.get(section.parameters["PART"])
    if part is None and not own.cells:
        raise Damaged(f"it has an instance of the part {excerpt(section.parameters['PART'])}, but no such part")
    if part is not None:
        own.nodes = part.nodes | own.nodes
        own.cells = part.cells + own.cells
    points, cells, _ = own.mesh()
    for row in _rows(section.data):
        values = reals([word.strip() or "0" for word in [*row, *[""] * 7][:7]])
        if not values[3:].any() and len(row) < 7:
            points = points + values[:3]
        elif values[6]:
            from scipy.spatial.transform import Rotation

            centre = values[:3]
            axis = values[3:6] - centre
            turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * values[6], degrees=True)
            points = centre + turn.apply(points - centre)
    return RawMesh(points, cells)
