"""Kratos's MDPA."""

import re
from collections import defaultdict
from pathlib import Path

from ...base.names import excerpt
from .contents import Cells, Damaged, RawMesh, Unsupported, by_tags, reordered, type_with
from .scanning import integers, table, text_of, word_rows

# Words in the name of an element that give its dimension. The first that fits counts.
_DIMENSIONS = [
    (re.compile("Tetrahedra|Hexahedra|Prism|Pyramid|SolidShell"), 3),
    (re.compile("Triangle|Quadrilateral|Shell|Membrane|Surface"), 2),
    (re.compile("Line(?!ar)|Beam|Truss|Cable|Spring"), 1),
]
_MIDDLES = {
    "hexahedron": "01 12 23 30 04 15 26 37 45 56 67 74 0123 0145 1256 2367 0347 4567 01234567",
    "wedge": "01 12 20 03 14 25 34 45 53 0134 1245 0235",
}
_BLOCK = re.compile(r"\n[ \t]*Begin[ \t]+(Nodes|Elements|Conditions|Geometries)\b[ \t]*(\w*)")


def read(file: Path) -> RawMesh:
    text = re.sub("//.*", "", text_of(file))
    if len(re.findall(r"\bBegin\b", text)) != len(re.findall(r"\bEnd\b", text)):
        raise Damaged("a block has no End")
    _, *pieces = _BLOCK.split("\n" + text)
    nodes = []
    cells: Cells = []
    for block, name, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        rows = word_rows(body.partition("End")[0], "//")
        if block == "Nodes":
            nodes += rows
        else:
            cells += _cells(block, name, rows)
    if text.rstrip().rpartition("\n")[2].split()[:1] != ["End"]:
        raise Damaged("it does not end with the End of a block")
    return by_tags(table(nodes, 0, 1, integers).ravel(), table(nodes, 1, 4), cells)


def _cells(block: str, name: str, rows: list[list[str]]) -> Cells:
    first = 1 if block == "Geometries" else 2  # After its number, and the number of its properties.
    by_size = defaultdict(list)
    for row in rows:
        by_size[len(row) - first].append(row)
    if len(by_size) > 1:
        raise Damaged(f"the rows of {name} differ in length")
    return [
        reordered(_type(block, name, size), table(alike, first, first + size, integers), _MIDDLES)
        for size, alike in by_size.items()
    ]


def _type(block: str, name: str, size: int) -> str:
    """Without a telling word, an element fills the space in its name, as in Element2D4N, and a condition bounds it."""
    if size == 1:
        return "vertex"
    dims = [dim for words, dim in _DIMENSIONS if words.search(name)][:1]
    if not dims:
        highest = (2 if "2D" in name else 3) - (block == "Conditions")
        dims = list(range(highest, 0, -1))
    for dim in dims:
        if found := type_with(dim, size):
            return found
    raise Unsupported(f"Kratos's {excerpt(name)} with {size} nodes")
