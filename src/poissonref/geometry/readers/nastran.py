"""Nastran bulk data, in small, large and free fields."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...base.arrays import Array
from ..meshing.cell_types import CELL_TYPES
from .contents import Damaged, RawMesh, Unsupported, blocks_of, by_tags, cartesian, reordered
from .scanning import integers, reals, with_includes

# The types that a card may stand for, by how many of its nodes it gives. Further fields hold angles and offsets.
_CARDS = {
    "CBAR CBEAM CBEND CROD CONROD CTUBE CBUSH CBUSH1D CGAP": ["line"],
    "CTRIA3 CTRIAR CTRAX3 CTPSTN CPLSTN3 CPLSTS3": ["triangle"],
    "CTRIA6 CTRIAX CTRIAX6 CTRAX6 CPLSTN6 CPLSTS6": ["triangle", "triangle6"],
    "CQUAD4 CQUADR CSHEAR CQUADX4 CPLSTN4 CPLSTS4": ["quad"],
    "CQUAD8 CQUADX8 CPLSTN8 CPLSTS8": ["quad", "quad8"],
    "CQUAD CQUAD9 CQUADX": ["quad", "quad8", "quad9"],
    "CTETRA": ["tetra", "tetra10"],
    "CPYRA CPYRAM": ["pyramid", "pyramid13"],
    "CPENTA": ["wedge", "wedge15"],
    "CHEXA": ["hexahedron", "hexahedron20"],
}
_TYPES = {
    card: {len(CELL_TYPES[name].nodes): name for name in names}
    for cards, names in _CARDS.items()
    for card in cards.split()
}
_CONNECTORS = ("CBUSH", "CBUSH1D", "CGAP")  # One end may be the ground.
_MIDDLES = {"hexahedron": "01 12 23 30 04 15 26 37 45 56 67 74", "wedge": "01 12 20 03 14 25 34 45 53"}
_OTHER_CELLS = re.compile(r"C(TR[IAMPS]|QU|QD|TET|PY|PEN|HEX|IHEX|WEDGE|PLST|BEAM|HACA|IF)|[ES]?GRID[A-Z]|EGRID|GRIDG")
_SYSTEMS = ("CORD2R", "CORD2C", "CORD2S")

_INCLUDE = re.compile(r"""^[ \t]*include[ \t]+(?P<name>'[^']*'|"[^"]*"|\S+).*""", re.MULTILINE | re.IGNORECASE)
_BEGIN = re.compile(r"^[ \t]*BEGIN\b([^$\n]*)", re.MULTILINE)
_END = re.compile(r"^[ \t]*ENDDATA", re.MULTILINE)
_MARK = re.compile(r"[+*]([A-Z].*)?")
_BARE_EXPONENT = re.compile(r"(?<=[\d.])(?=[-+])")


def read(file: Path) -> RawMesh:
    text = with_includes(file, _INCLUDE, lambda _, other: other).upper()
    text, *after_end = _END.split(text, maxsplit=1)
    begins = list(_BEGIN.finditer(text))
    if other := [begin[1] for begin in begins if begin[1].strip() != "BULK"]:
        raise Unsupported(f"a model in several parts (BEGIN {other[0].strip()})")
    if begins and not after_end:
        raise Damaged("it has BEGIN BULK but no ENDDATA")

    grids = []
    systems = {}
    default_system = ""
    rows = defaultdict(list)
    for card, fields in _cards(text[begins[0].end() :] if begins else text):
        if card == "GRID":
            grids.append(fields[:5])
        elif card in _TYPES:
            if element := _element(card, fields):
                rows[element[0]].append(element[1])
        elif card in _SYSTEMS:
            systems[int(fields[0])] = (card[-1], int(fields[1] or 0), _reals([*fields, *[""] * 3][2:11]).reshape(3, 3))
        elif card == "GRDSET":
            default_system = fields[1]
        elif _OTHER_CELLS.match(card):
            raise Unsupported(f"Nastran's {card} cards")

    points = _reals([word for grid in grids for word in grid[2:]]).reshape(-1, 3)
    given_in = integers([grid[1] or default_system or "0" for grid in grids])
    for system in np.unique(given_in).tolist():
        points[given_in == system] = _in_basic(points[given_in == system], system, systems)
    cells = [reordered(name, block, _MIDDLES) for name, block in blocks_of(rows)]
    mesh = by_tags(integers([grid[0] for grid in grids]), points, cells)
    return mesh._replace(open_end="" if after_end else "it does not end with ENDDATA")


def _cards(text: str) -> Iterator[tuple[str, list[str]]]:
    """The name of each card, and the data fields of all its lines."""
    card = ""
    fields: list[str] = []
    awaited = ""  # The name that the last line gave to its continuation.
    for line in [*text.split("\n"), "ENDDATA"]:
        line = line.partition("$")[0].rstrip()
        if not line or line.startswith(("//", "#")):
            continue
        first, data, mark = _fields(line)
        if first.startswith("=") or ("=" in line and (first == "GRID" or first in _TYPES)):
            raise Unsupported("Nastran's replication of cards with =")
        continues = not first or first[0] in "+*"
        follows = continues and first[1:].strip() in ("", awaited)
        if awaited and not follows and _lacks_fields(card, fields):
            raise Unsupported(f"a {card} card whose continuation {awaited} does not follow it", "Sort the bulk data.")
        if continues:
            fields += data
        else:
            if card:
                yield card, fields + [""] * (8 - len(fields))
            card = first.rstrip("*_ ")  # meshio marks solids of second order with an underscore.
            fields = data
        awaited = mark[1:].strip() if mark.startswith(("+", "*")) else ""


def _lacks_fields(card: str, fields: list[str]) -> bool:
    """Whether a further line of this card could matter to the mesh."""
    needed = 2 + max(_TYPES[card]) if card in _TYPES else 5 if card == "GRID" else 11 if card in _SYSTEMS else 0
    return len(fields) < needed


def _fields(line: str) -> tuple[str, list[str], str]:
    """The first field of a line, its eight small or four large data fields, and the mark of its continuation."""
    if "," in line[:72]:
        first, *data = (word.strip() for word in line.split(","))
        count = 4 if "*" in first else 8
        mark = data.pop() if len(data) == count + 1 and not data[-1][:1].isdigit() else ""
        if _MARK.fullmatch(data[-1]):
            mark = data.pop()
        return first, data + [""] * (count - len(data)), mark
    line = line.expandtabs(8)
    first = line[:8].strip()
    width = 16 if "*" in first else 8
    return first, [line[start : start + width].strip() for start in range(8, 72, width)], line[72:80].strip()


def _element(card: str, fields: list[str]) -> tuple[str, list[int]] | None:
    types = _TYPES[card]
    first = 1 if card == "CONROD" else 2  # It alone names no property.
    nodes = [int(word or 0) for word in fields[first : first + max(types)]]
    if card in ("CTRIAX6", "CTRAX6"):  # The nodes go round the triangle.
        nodes = nodes[::2] + nodes[1::2]
    while nodes and not nodes[-1]:
        nodes.pop()
    if len(nodes) in types and all(nodes):
        return types[len(nodes)], nodes
    if card in _CONNECTORS:
        return None
    if len(nodes) < min(types) or not all(nodes[: min(types)]):
        raise Damaged(f"the {card} {fields[0]} lacks a corner")
    raise Unsupported(f"a {card} with only some of its middle nodes", "Give all of them, or none.")


def _reals(words: list[str]) -> Array:
    """A blank field is zero, and an exponent needs no letter, as in 1.5-3."""
    return reals([_BARE_EXPONENT.sub("E", word) or "0" for word in words])


def _in_basic(points: Array, system: int, systems: dict[int, tuple[str, int, Array]]) -> Array:
    """A system is given by its origin, a point on its z axis and one in its xz plane, themselves in another system."""
    if system == 0:
        return points
    if system not in systems:
        raise Unsupported(
            f"points in the coordinate system {system}, which no CORD2R, CORD2C or CORD2S defines",
            "Export them in the basic system.",
        )
    kind, parent, anchors = systems[system]
    others = {key: value for key, value in systems.items() if key != system}
    origin, on_axis, in_plane = _in_basic(anchors, parent, others)
    z = on_axis - origin
    y = np.cross(z, in_plane - origin)
    axes = np.array([np.cross(y, z), y, z])
    return origin + cartesian(points, kind) @ (axes / np.linalg.norm(axes, axis=1, keepdims=True))
